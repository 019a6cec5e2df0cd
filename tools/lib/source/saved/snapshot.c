// SPDX-License-Identifier: GPL-2.0
/* From one sample of each host, and the hosts' logs, to a snapshot. */
#include <stdlib.h>
#include <string.h>

#include "model/fields.h"
#include "model/node.h"
#include "source/saved/hosts.h"
#include "source/saved/wiring.h"

static int compare_gpus(const void *left, const void *right)
{
	return ((const struct saved_gpu *)left)->index - ((const struct saved_gpu *)right)->index;
}

/* Outputs of single GPUs, or a lost GPU, can leave a guess on an index that another one owns. */
static void number_gpus(struct saved_sample *sample)
{
	for_each_gpu(gpu, sample)
		for_each_gpu(other, sample)
			if (other != gpu && other->index == gpu->index &&
			    (gpu->index_guessed || (!other->index_guessed && other < gpu)))
				gpu->index = -1;
	saved_sample_number_gpus(sample);
	array_sort(sample->gpus, sample->nr_gpus, compare_gpus);
}

static void add_gpu(struct nvl_node *node, const struct saved_gpu *gpu, bool alone)
{
	struct nvl_device *dev = nvl_device_add_copy(node, &gpu->dev);

	nvl_text_setf(dev->name, "gpu%d", gpu->index);
	/* With no list to place it in, a lost GPU's number would be a pure guess. */
	if (alone && gpu->index_guessed && !gpu->parts && dev->pci[0])
		nvl_text_set(dev->name, dev->pci);
	/* A known window also keeps the sampler from making a history of this one state. */
	dev->window_ms = 0;
	if (gpu->errors_ms != NVL_UNKNOWN && gpu->growth_since_ms != NVL_UNKNOWN)
		dev->window_ms = max(gpu->errors_ms - gpu->growth_since_ms, 0LL);
	nvl_device_sort_ports(dev);
	nvl_for_each_port(port, dev) {
		port->recent.tx_bytes_per_sec = port->tx_bytes_per_sec;
		port->recent.rx_bytes_per_sec = port->rx_bytes_per_sec;
	}
	if (dev->state == NVL_DEVICE_STATE_MIG)
		while (dev->nr_ports)
			nvl_port_clear(&dev->ports[--dev->nr_ports]);
}

static void add_state(struct nvl_node *node, const struct saved_sample *saved, bool in_rack)
{
	struct saved_sample sample;

	/* A host that was saved once is both the earliest and the latest, so work on a copy. */
	saved_sample_init(&sample);
	saved_sample_fill(&sample, saved, false);
	number_gpus(&sample);
	saved_resolve_states(&sample);
	saved_resolve_peers(&sample, in_rack);

	node->time_ms = sample.time_ms;
	node->gpus_attached = sample.gpus_attached;
	nvl_text_set(node->driver_version, sample.driver_version ?: "");
	nvl_text_set(node->reason, sample.failure ?: "");
	if (sample.imex)
		node->imex = nvl_imex_copy(sample.imex);
	for_each_gpu(gpu, &sample)
		add_gpu(node, gpu, sample.nr_gpus == 1);
	saved_sample_clear(&sample);
}

struct ranked {
	const struct nvl_burst *burst;
	size_t repeats; /* later bursts of the same message */
};

/* If not all fit in a node, keep each message's latest burst, and failures before warnings. */
static int compare_ranked(const void *left, const void *right)
{
	const struct ranked *a = left, *b = right;
	int worse = compare(b->burst->message->xid.severity, a->burst->message->xid.severity);

	return compare(a->repeats, b->repeats) ?: worse ?: compare(a->burst, b->burst);
}

/* Not by nvl_event_add(), which keeps only the latest events. */
static struct nvl_event *add_event(struct nvl_node *node, const struct nvl_burst *burst)
{
	const struct nvl_message *message = burst->message;
	struct nvl_device *dev = nvl_device_find_pci(node, message->pci);
	struct nvl_event *event = array_add(node->events, node->nr_events);

	nvl_fields_init(nvl_event_fields, event);
	event->kind = message->kind;
	event->duration_ms = burst->last_ms - burst->first_ms;
	event->code = message->xid.code ?: NVL_UNKNOWN;
	event->count = burst->count;
	if (burst->time == NVL_LOG_WALL)
		event->time_ms = burst->first_ms;
	else
		event->uptime_ms = burst->first_uptime_ms;
	nvl_text_set(event->pci, message->pci);
	nvl_event_set_text(event, message->text);
	if (message->kind == NVL_EVENT_XID && message->xid.link >= 0)
		nvl_text_setf(event->port, "nvlink%d", message->xid.link);
	if (dev) {
		nvl_text_set(event->device, dev->name);
		dev->xids = max(dev->xids, 0LL) + (message->xid.code ? burst->count : 0);
	}
	return event;
}

static bool same_message(const struct nvl_message *a, const struct nvl_message *b)
{
	return !strcmp(a->pci, b->pci) && a->xid.code == b->xid.code && a->xid.id == b->xid.id &&
	       a->xid.link == b->xid.link;
}

static void add_events(struct nvl_node *node, const struct nvl_burst *bursts, size_t count)
{
	struct ranked *ranked = xzalloc(count * sizeof(*ranked));

	for (size_t i = 0; i < count; i++) {
		ranked[i].burst = &bursts[i];
		if (i && same_message(bursts[i].message, bursts[i - 1].message))
			ranked[i].repeats = ranked[i - 1].repeats + 1;
	}
	qsort(ranked, count, sizeof(*ranked), compare_ranked);
	array_for_each(entry, ranked, min(count, (size_t)NVL_MAX_EVENTS))
		add_event(node, entry->burst);
	free(ranked);
}

/* With @earliest, a host that was saved twice has only the logs in its earliest sample's file. */
static struct nvl_bursts list_bursts(const struct saved_store *store, bool earliest)
{
	const char **names = xzalloc((store->nr_logs + 1) * sizeof(*names));
	struct nvl_bursts bursts;

	for (size_t i = 0; i < store->nr_logs; i++) {
		const struct saved_sample *sample = store->logs[i];
		const struct saved_host *host = sample->host;

		if (!earliest || host->earliest == host->latest ||
		    sample->file == host->earliest->file)
			names[i] = host->name;
	}
	nvl_messages_list(store->messages, names, &bursts);
	free(names);
	return bursts;
}

static void add_logs(struct nvl_snapshot *snap, struct nvl_bursts bursts)
{
	for (size_t first = 0, end = 0; first < bursts.count; first = end) {
		struct nvl_node *node = nvl_node_find(snap, bursts.list[first].host);

		while (end < bursts.count && bursts.list[end].host == bursts.list[first].host)
			end++;
		if (node)
			add_events(node, &bursts.list[first], end - first);
	}
	free(bursts.list);
}

static void set_times(struct nvl_snapshot *snap)
{
	snap->time_ms = NVL_UNKNOWN;
	nvl_for_each_node(node, snap) {
		snap->time_ms = max(snap->time_ms, node->time_ms);
		nvl_for_each_event(event, node)
			snap->time_ms = max(snap->time_ms, event->time_ms);
	}
	nvl_for_each_node(node, snap)
		nvl_for_each_event(event, node)
			if (event->time_ms >= 0)
				event->age_ms = snap->time_ms - event->time_ms;
	snap->replay_start_ms = snap->time_ms;
	snap->replay_end_ms = snap->time_ms;
}

static struct nvl_logs logs_of(const struct saved_host *host)
{
	struct nvl_logs logs = {};

	array_for_each(sample, host->samples, host->nr_samples) {
		logs.kernel |= (*sample)->has_log;
		logs.fabric_manager |= (*sample)->has_fabric_manager_log;
		logs.imex |= (*sample)->has_imex_log;
	}
	return logs;
}

static void add_host(struct nvl_snapshot *snap, const struct saved_host *host,
		     const struct saved_sample *sample, size_t nr_hosts)
{
	bool has_messages =
		array_find(each, host->samples, host->nr_samples, (*each)->has_messages);
	struct nvl_node *node;

	/* A quiet log beside other hosts' output adds nothing, as it would not by itself. */
	if (!sample && !has_messages && nr_hosts > 1)
		return;
	node = nvl_node_add(snap, host->name);
	node->saved = true;
	node->logs = logs_of(host);
	if (sample)
		add_state(node, sample, nr_hosts > 1);
	nvl_for_each_device(dev, node)
		dev->xids = node->logs.kernel ? 0 : NVL_UNKNOWN;
}

static int compare_nodes(const void *left, const void *right)
{
	return strverscmp(((const struct nvl_node *)left)->name,
			  ((const struct nvl_node *)right)->name);
}

struct nvl_snapshot *saved_snapshot_build(const struct saved_store *store,
					  const struct saved_hosts *hosts, bool earliest)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();

	snap->replayed = true;
	nvl_problems_add_copies(snap, store->problems);
	array_for_each(host, hosts->list, min(hosts->count, (size_t)SAVED_MAX_HOSTS))
		add_host(snap, *host, earliest ? (*host)->earliest : (*host)->latest, hosts->count);
	if (hosts->count > SAVED_MAX_HOSTS)
		nvl_problem_add(
			snap, "saved output",
			nvl_textf("has too many hosts (the limit is %d)", SAVED_MAX_HOSTS).text);
	array_sort(snap->nodes, snap->nr_nodes, compare_nodes);
	/* Like daemons named as peers, several hosts' outputs are meant as a rack. */
	snap->whole_domains = snap->nr_nodes > 1;
	add_logs(snap, list_bursts(store, earliest));
	set_times(snap);
	nvl_for_each_node(node, snap)
		nvl_events_sort(node);
	return snap;
}

/* With no message at all, one nameless host shows which logs were read. */
static void add_quiet_logs(struct nvl_snapshot *snap, const struct saved_hosts *hosts)
{
	struct nvl_node *node = nvl_node_add(snap, "");

	node->saved = true;
	array_for_each(host, hosts->list, hosts->count) {
		struct nvl_logs logs = logs_of(*host);

		node->logs.kernel |= logs.kernel;
		node->logs.fabric_manager |= logs.fabric_manager;
		node->logs.imex |= logs.imex;
	}
}

struct nvl_snapshot *saved_snapshot_of_logs(const struct saved_store *store,
					    const struct saved_hosts *hosts, s64 *messages)
{
	struct nvl_bursts bursts = list_bursts(store, false);
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node = NULL;

	array_for_each(burst, bursts.list, bursts.count) {
		if (!node || burst->host != burst[-1].host) {
			node = nvl_node_add(snap, burst->host);
			node->saved = true;
			node->logs = logs_of(store->logs[burst->log]->host);
		}
		nvl_text_set(add_event(node, burst)->stamp, burst->stamp);
	}
	/* A finding in one host's dmesg needs no stand-in name before its PCI address. */
	if (node && hosts->count == 1 && !hosts->list[0]->named)
		nvl_text_set(node->name, store->nr_files > 1 ? hosts->list[0]->file->hint : "");
	if (!node && hosts->count)
		add_quiet_logs(snap, hosts);
	nvl_problems_add_copies(snap, store->problems);
	set_times(snap);
	*messages = bursts.messages;
	free(bursts.list);
	return snap;
}
