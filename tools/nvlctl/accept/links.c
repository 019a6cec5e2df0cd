// SPDX-License-Identifier: GPL-2.0
/* That every wired link of a GPU stays up, and that none of its error counters grows. */
#include <stdio.h>

#include "burn_in.h"
#include "model/rates.h"

#define INSPECT "inspect the link's connectors and cable; nvlctl history shows its past"

static struct accept_link *add_link(struct accept_gpu *gpu, const struct nvl_port *port)
{
	struct accept_link *link = array_add(gpu->links, gpu->nr_links);

	link->kind = port->kind;
	link->index = port->index;
	link->capacity = link->effective_ber = link->symbol_ber = link->raw_ber = NAN;
	return link;
}

/* False if the counter is not in both samples, or has fallen. */
static bool growth_of(const struct accept_link *link, const struct nvl_port *port, unsigned int id,
		      u64 *growth)
{
	*growth = port->counters->values[id] - link->last.values[id];
	return nvl_counter_known(&link->last, id) && nvl_counter_known(port->counters, id) &&
	       port->counters->values[id] >= link->last.values[id];
}

/* Returns whether any grew. */
static bool count_errors(struct accept_link *link, const struct nvl_port *port)
{
	bool grew = false;

	nvl_for_each_counter(info) {
		u64 growth;

		if (info->class != NVL_COUNTER_ERROR || !growth_of(link, port, info->id, &growth))
			continue;
		nvl_counter_set(&link->errors, info->id, link->errors.values[info->id] + growth);
		grew |= growth > 0;
	}
	return grew;
}

static void report_errors(struct burn_in *test, const char *name, const struct accept_link *link)
{
	char list[NVL_SENTENCE_SIZE] = "";
	struct accept_finding *finding;

	nvl_for_each_counter(info)
		if (link->errors.values[info->id])
			snprintf(list + strlen(list), sizeof(list) - strlen(list), "%s%s +%llu",
				 list[0] ? ", " : "", info->name, link->errors.values[info->id]);
	finding = accept_report(test, NEED_NO_ERRORS, NVL_VERDICT_FAIL, "errors", name,
				"has new errors: %s", list);
	nvl_text_set(finding->action, INSPECT);
}

static void report_down(struct burn_in *test, const char *name, const struct accept_link *link,
			const char *state)
{
	struct accept_finding *finding =
		accept_report(test, NEED_LINKS_UP, NVL_VERDICT_FAIL, "down", name, "is %s", state);

	if (link->downs)
		nvl_text_setf(finding->summary, "went down %lld time%s", link->downs,
			      link->downs == 1 ? "" : "s");
	nvl_text_set(finding->action, INSPECT);
}

void accept_note_down(struct burn_in *test, const struct accept_host *host, struct accept_gpu *gpu,
		      const struct nvl_event *event)
{
	struct accept_link *link = array_find(known, gpu->links, gpu->nr_links,
					      !strcmp(accept_port_name(known).text, event->port));

	if (!link || !nvl_text_is(event->from, "up", "sleep") ||
	    !nvl_text_is(event->to, "down", "training", "disabled"))
		return;
	link->downs++;
	report_down(test, accept_link_name(host, gpu, link).text, link, event->to);
}

/* A counter that is missing for a time is compared with its last value when it is back. */
static void remember(struct accept_link *link, const struct nvl_port *port)
{
	link->last.present &= ~NVL_BYTE_COUNTERS;
	for (u64 left = port->counters->present; left; left &= left - 1)
		nvl_counter_set(&link->last, __builtin_ctzll(left),
				port->counters->values[__builtin_ctzll(left)]);
	link->basis = port->traffic_basis;
	link->effective_ber = fmax(link->effective_ber, port->effective_ber);
	link->symbol_ber = fmax(link->symbol_ber, port->symbol_ber);
	link->raw_ber = fmax(link->raw_ber, port->raw_ber);
}

static void check_link(struct burn_in *test, const struct accept_host *host,
		       const struct accept_gpu *gpu, struct accept_link *link,
		       const struct nvl_port *port, s64 span_ms)
{
	u64 tx, rx;

	link->capacity = fmax(link->capacity, port->capacity_bytes_per_sec);
	if (nvl_port_failed(port))
		report_down(test, accept_link_name(host, gpu, link).text, link,
			    nvl_name(&nvl_port_states, port->state));
	if (count_errors(link, port))
		report_errors(test, accept_link_name(host, gpu, link).text, link);
	if (span_ms && link->basis == port->traffic_basis &&
	    growth_of(link, port, NVLFABRIC_A_COUNTER_TX_BYTES, &tx) &&
	    growth_of(link, port, NVLFABRIC_A_COUNTER_RX_BYTES, &rx))
		accept_add_traffic(test, link, tx, rx, span_ms);
	remember(link, port);
}

/* What an NVLink must give for a pass, and does not; or NULL. */
static const char *lacks(const struct accept_link *link, const struct nvl_port *port)
{
	if (!port || !(nvl_port_working(port) || nvl_port_failed(port)))
		return "state";
	if (nvl_port_failed(port))
		return NULL;
	if ((port->counters->present & NVL_BYTE_COUNTERS) != NVL_BYTE_COUNTERS)
		return "byte counters";
	if (!nvl_port_counts_errors(port))
		return "error counters";
	return port->state == NVL_PORT_STATE_UP && !(link->capacity > 0) ? "speed" : NULL;
}

static void check_data(struct burn_in *test, const struct accept_host *host,
		       const struct accept_gpu *gpu, const struct nvl_device *dev)
{
	array_for_each(link, gpu->links, gpu->nr_links) {
		const char *what = lacks(link, nvl_port_find(dev, link->kind, link->index));
		struct accept_finding *finding;

		if (!what || !accept_is_nvlink(link))
			continue;
		finding = accept_report_gap(test, NEED_OBSERVED, "data",
					    nvl_textf("%s %s", host->name, dev->name).text,
					    "gives no %s for %s", what,
					    accept_port_name(link).text);
		nvl_text_set(finding->action,
			     "read the GPUs through nvld or --source nvml, with MIG off");
		return;
	}
}

void accept_check_links(struct burn_in *test, const struct accept_host *host,
			struct accept_gpu *gpu, const struct nvl_device *dev, s64 span_ms)
{
	nvl_for_each_port(port, dev) {
		struct accept_link *link;

		if (port->state == NVL_PORT_STATE_UNUSED)
			continue;
		link = array_find(known, gpu->links, gpu->nr_links,
				  known->kind == port->kind && known->index == port->index);
		check_link(test, host, gpu, link ?: add_link(gpu, port), port, span_ms);
	}
	check_data(test, host, gpu, dev);
}
