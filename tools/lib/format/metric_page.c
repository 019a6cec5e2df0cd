// SPDX-License-Identifier: GPL-2.0
#include "format/metric_page.h"

#include "format/metric_table.h"

/* end_labels() turns the first comma into a brace. */
static void begin_label(struct nvl_buffer *out, const char *name)
{
	nvl_buffer_add(out, ",");
	nvl_buffer_add(out, name);
	nvl_buffer_add(out, "=");
}

void nvl_label_add(struct nvl_buffer *out, const char *name, const char *value)
{
	if (!*value)
		return;
	begin_label(out, name);
	nvl_buffer_add_quoted(out, value);
}

void nvl_label_add_count(struct nvl_buffer *out, const char *name, s64 value)
{
	if (value < 0)
		return;
	begin_label(out, name);
	nvl_buffer_add(out, "\"");
	nvl_buffer_add_u64(out, value);
	nvl_buffer_add(out, "\"");
}

void nvl_metric_begin(struct nvl_exposition *page, const char *name, const char *help)
{
	page->name = name;
	page->help = help;
}

void nvl_series_begin(struct nvl_exposition *page, bool simulated)
{
	struct nvl_buffer *out = &page->out;

	if (page->help) {
		bool counter = !strcmp(strrchr(page->name, '_'), NVL_METRIC_COUNTER_SUFFIX);

		nvl_buffer_add(out, "# HELP ");
		nvl_buffer_add(out, page->name);
		nvl_buffer_add(out, " ");
		nvl_buffer_add(out, page->help);
		nvl_buffer_add(out, "\n# TYPE ");
		nvl_buffer_add(out, page->name);
		nvl_buffer_add(out, counter ? " counter\n" : " gauge\n");
		page->help = NULL;
	}
	nvl_buffer_add(out, page->name);
	page->labels_start = out->len;
	page->simulated = simulated;
}

static void end_labels(struct nvl_exposition *page)
{
	struct nvl_buffer *out = &page->out;

	if (page->simulated)
		nvl_buffer_add(out, ",simulated=\"true\"");
	if (page->replayed)
		nvl_buffer_add(out, ",replayed=\"true\"");
	if (out->len > page->labels_start) {
		out->text[page->labels_start] = '{';
		nvl_buffer_add(out, "}");
	}
	nvl_buffer_add(out, " ");
}

void nvl_series_end_count(struct nvl_exposition *page, u64 value)
{
	end_labels(page);
	nvl_buffer_add_u64(&page->out, value);
	nvl_buffer_add(&page->out, "\n");
}

void nvl_series_end(struct nvl_exposition *page, double value)
{
	if (value >= 0 && value < 1e15 && value == trunc(value)) {
		nvl_series_end_count(page, (u64)value);
		return;
	}
	end_labels(page);
	nvl_buffer_add_real(&page->out, value);
	nvl_buffer_add(&page->out, "\n");
}
