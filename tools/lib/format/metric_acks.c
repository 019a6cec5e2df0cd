// SPDX-License-Identifier: GPL-2.0
/*
 * An acknowledgement may name another tray, whose daemon has never heard of it. PromQL can only
 * test labels for equality, so each symptom is written once for every finding that it may become:
 * on its link, GPU or tray, and with each verdict that is no worse.
 */
#include "format/metric_acks.h"

#include <stdlib.h>

#include "base/clock.h"
#include "base/map.h"
#include "health/health.h"
#include "model/names.h"

/* Rules that are one fault on a link. nvlfabric.rules.yml gives each finding the same class. */
#define CLASS_DOWN "link-down"
#define CLASS_NOISE "link-noise"

struct ack_writer {
	struct nvl_exposition *page;
	const struct nvl_node *holder;
	const char *domain;
	const struct nvl_ack *ack;
	struct nvl_map written; /* the labels of the series so far */
};

static void begin_series(const struct ack_writer *writer)
{
	nvl_series_begin(writer->page, writer->holder->simulated);
	nvl_label_add(&writer->page->out, "domain", writer->domain);
	nvl_label_add_count(&writer->page->out, "sequence", writer->ack->sequence);
	nvl_label_add(&writer->page->out, "host", writer->ack->node);
}

static void write_mute(struct ack_writer *writer, const struct nvl_buffer *labels)
{
	bool *written = nvl_map_obtain(&writer->written, labels->text, sizeof(*written));

	if (*written)
		return;
	*written = true;
	begin_series(writer);
	nvl_buffer_add(&writer->page->out, labels->text);
	nvl_series_end_count(writer->page, 1);
}

static void write_place(struct ack_writer *writer, const struct nvl_ack_cover *cover,
			const char *class, const char *device, const char *port)
{
	for (enum nvl_verdict verdict = NVL_VERDICT_WARN; verdict <= NVL_VERDICT_UNKNOWN;
	     verdict++) {
		struct nvl_buffer labels = {};

		if (nvl_verdict_worse(verdict, cover->severity) != cover->severity)
			continue;
		nvl_label_add(&labels, "device", device);
		nvl_label_add(&labels, "port", port);
		nvl_label_add(&labels, "uuid", cover->uuid[0] ? cover->uuid : writer->ack->uuid);
		nvl_label_add(&labels, "class", class);
		nvl_label_add(&labels, "verdict", nvl_name(&nvl_verdicts, verdict));
		nvl_buffer_text(&labels);
		write_mute(writer, &labels);
		free(labels.text);
	}
}

static void write_class(struct ack_writer *writer, const struct nvl_ack_cover *cover,
			const char *class)
{
	write_place(writer, cover, class, cover->device, cover->port);
	if (!writer->ack->port[0])
		write_place(writer, cover, class, cover->device, "");
	if (!writer->ack->device[0])
		write_place(writer, cover, class, "", "");
}

/* A link that stops is worse than one that is only noisy. */
static void write_cover(struct ack_writer *writer, const struct nvl_ack_cover *cover)
{
	if (nvl_text_is(cover->rule, "link-down", "c2c-down", "link-flapping"))
		write_class(writer, cover, CLASS_DOWN);
	write_class(writer, cover, cover->port[0] ? CLASS_NOISE : cover->rule);
}

bool nvl_ack_is_exported(const struct nvl_node *holder, const struct nvl_ack *ack)
{
	return !array_find(earlier, holder->acks, ack - holder->acks,
			   earlier->sequence == ack->sequence);
}

void nvl_write_ack_metrics(struct nvl_exposition *page, const struct nvl_node *holder,
			   const char *domain)
{
	struct ack_writer writer = { page, holder, domain };

	nvl_metric_begin(page, "nvlfabric_ack_left_seconds",
			 "Time until an acknowledgement expires, unless a later record ends it.");
	nvl_for_each_ack(ack, holder) {
		s64 left_ms = nvl_ack_left_ms(holder, ack);

		if (!left_ms || !nvl_ack_is_exported(holder, ack))
			continue;
		writer.ack = ack;
		begin_series(&writer);
		nvl_label_add(&page->out, "device", ack->device);
		nvl_label_add(&page->out, "port", ack->port);
		nvl_series_end(page, (double)left_ms / MSEC_PER_SEC);
	}

	nvl_metric_begin(
		page, "nvlfabric_ack_mute_info",
		"A place, class and verdict of the findings that an acknowledgement covers.");
	nvl_for_each_ack(ack, holder) {
		if (!nvl_ack_left_ms(holder, ack) || !nvl_ack_is_exported(holder, ack))
			continue;
		writer.ack = ack;
		nvl_for_each_cover(cover, ack)
			if (!cover->victims)
				write_cover(&writer, cover);
		nvl_map_clear(&writer.written, free);
	}
}
