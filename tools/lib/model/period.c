// SPDX-License-Identifier: GPL-2.0
#include "model/period.h"

#include <string.h>

#include "model/narrow.h"

/* An event is dated before the sample that first shows it: a log line may be read this late. */
#define LATE_MS 5000
#define LEFT_OUT ((void *)-1)

/* A host's last sample. */
struct host {
	struct nvl_snapshot *sample; /* of that host alone */
	s64 time_ms;
	s64 live_ms; /* when it last answered; 0 if it never has */
	bool silent;
};

/* The maps hold an index plus one, since the lists move. */
static size_t index_of(void *value)
{
	return (uintptr_t)value - 1;
}

static void *value_of(size_t index)
{
	return (void *)(uintptr_t)(index + 1);
}

/* Not by its text or link, which the kernel log may add later. Release 0.1 has no numbers. */
static void **find_seen(struct nvl_period *period, const struct nvl_node *node,
			const struct nvl_event *event, s64 seq)
{
	struct nvl_sentence key;

	nvl_text_setf(key.text, "%s/%d/%lld/%lld/%lld/%s/%s", node->name, event->kind, seq,
		      event->time_ms, event->code, event->pci[0] ? event->pci : event->device,
		      seq == NVL_UNKNOWN ? event->port : "");
	return nvl_map_slot(&period->seen, key.text);
}

void nvl_period_exclude(struct nvl_period *period, const struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap) {
		nvl_for_each_event(event, node) {
			*find_seen(period, node, event, event->seq) = LEFT_OUT;
			*find_seen(period, node, event, NVL_UNKNOWN) = LEFT_OUT;
		}
	}
}

static void *count_event(struct nvl_period *period, const struct nvl_node *node,
			 const struct nvl_event *event, s64 at_ms)
{
	char *key = xasprintf("%s/%s/%s/%s/%d/%lld/%s/%s/%s", node->name, event->device, event->pci,
			      event->port, event->kind, event->code, event->from, event->to,
			      nvl_event_text(event));
	void *known = nvl_map_get(&period->groups, key);
	struct nvl_period_event *group;

	if (!known && period->nr_events < NVL_PERIOD_MAX_EVENTS) {
		known = *nvl_map_slot(&period->groups, key) = value_of(period->nr_events);
		group = array_add(period->events, period->nr_events);
		nvl_text_set(group->node, node->name);
		group->event = *event;
		group->first_ms = group->last_ms = at_ms;
	}
	free(key);
	if (!known) {
		period->events_omitted++;
		return LEFT_OUT;
	}
	group = &period->events[index_of(known)];
	group->count += min(max(event->count, 1LL), (s64)INT32_MAX);
	group->first_ms = min(group->first_ms, at_ms);
	group->last_ms = max(group->last_ms, at_ms);
	return known;
}

static void add_event(struct nvl_period *period, const struct nvl_node *node,
		      const struct nvl_event *event, s64 at_ms)
{
	void **seen = find_seen(period, node, event, event->seq);

	if (*seen == LEFT_OUT || *find_seen(period, node, event, NVL_UNKNOWN) == LEFT_OUT)
		return;
	if (*seen) {
		struct nvl_period_event *group = &period->events[index_of(*seen)];

		if (group->event.text[0] || !event->text[0])
			return;
		group->count--;
	}
	*seen = count_event(period, node, event, at_ms);
}

void nvl_period_add_events(struct nvl_period *period, const struct nvl_node *node, s64 time_ms)
{
	period->simulated |= node->simulated;
	nvl_for_each_event(event, node) {
		s64 age_ms = nvl_age_ms(node, event->age_ms);
		bool dated = age_ms != NVL_UNKNOWN && time_ms != NVL_UNKNOWN && age_ms <= time_ms;
		s64 at_ms = dated ? time_ms - age_ms : event->time_ms;

		if (dated && (at_ms < period->from_ms - LATE_MS || at_ms > period->to_ms))
			continue;
		if (nvl_part_overlaps(&period->part, node->name, event->device, event->port))
			add_event(period, node, event, at_ms);
	}
}

static struct nvl_period_link *obtain_link(struct nvl_period *period, const struct nvl_node *node,
					   const struct nvl_device *dev,
					   const struct nvl_port *port)
{
	struct nvl_part at;
	void **slot;

	nvl_text_set(at.node, node->name);
	nvl_text_set(at.device, dev->name);
	nvl_text_set(at.port, nvl_port_name(port).text);
	if (!nvl_part_covers(&period->part, at.node, at.device, at.port))
		return NULL;
	slot = nvl_map_slot(&period->link_index, nvl_part_text(&at).text);
	if (!*slot) {
		*slot = value_of(period->nr_links);
		array_add(period->links, period->nr_links)->at = at;
	}
	return &period->links[index_of(*slot)];
}

static void grow(struct nvl_period_link *link, unsigned int id, u64 count)
{
	if (link && count)
		nvl_counter_set(&link->growth, id, link->growth.values[id] + count);
}

void nvl_period_add_growth(struct nvl_period *period, const struct nvl_node *node)
{
	nvl_for_each_device(dev, node)
		nvl_for_each_port(port, dev)
			nvl_for_each_counter(info)
				if (nvl_counter_known(port->recent.growth, info->id))
					grow(obtain_link(period, node, dev, port), info->id,
					     port->recent.growth->values[info->id]);
}

static void compare_counters(struct nvl_period *period, const struct nvl_node *node,
			     const struct nvl_device *dev, const struct nvl_port *port,
			     const struct nvl_port *old, bool replaced)
{
	nvl_for_each_counter(info) {
		u64 before = old->counters->values[info->id];
		u64 now = port->counters->values[info->id];
		struct nvl_period_link *link;

		if (info->class != NVL_COUNTER_ERROR || before == now ||
		    !nvl_counter_known(old->counters, info->id) ||
		    !nvl_counter_known(port->counters, info->id))
			continue;
		link = obtain_link(period, node, dev, port);
		if (!link)
			return;
		link->reset |= replaced || now < before;
		/* Another GPU brings its own old counts. */
		grow(link, info->id, replaced ? 0 : now < before ? now : now - before);
	}
}

static void compare_samples(struct nvl_period *period, const struct nvl_node *before,
			    const struct nvl_node *node)
{
	nvl_for_each_device(dev, node) {
		const struct nvl_device *old_dev = nvl_device_find(before, dev->name);

		nvl_for_each_port(port, dev) {
			const struct nvl_port *old =
				nvl_port_find(old_dev, port->kind, port->index);

			if (old)
				compare_counters(period, node, dev, port, old,
						 old_dev->uuid[0] && dev->uuid[0] &&
							 strcmp(old_dev->uuid, dev->uuid));
		}
	}
}

void nvl_period_add_silence(struct nvl_period *period, const char *node, s64 from_ms, s64 to_ms)
{
	struct nvl_period_silence *silence;

	if (!nvl_part_overlaps(&period->part, node, "", "") ||
	    array_find(known, period->silences, period->nr_silences,
		       known->to_ms == to_ms && !strcmp(known->node, node)))
		return;
	silence = array_add(period->silences, period->nr_silences);
	nvl_text_set(silence->node, node);
	silence->from_ms = from_ms;
	silence->to_ms = to_ms;
}

/* Until a host that has started again has read its GPUs, its older sample is the one to compare. */
static bool has_counters(const struct nvl_node *node)
{
	nvl_for_each_device(dev, node)
		if (dev->type == NVL_DEVICE_TYPE_GPU && dev->nr_ports && nvl_device_reporting(dev))
			return true;
	return false;
}

static void add_host_sample(struct nvl_period *period, const struct nvl_node *node, s64 time_ms)
{
	struct host *host = nvl_map_obtain(&period->hosts, node->name, sizeof(*host));

	nvl_period_add_events(period, node, time_ms);
	if (time_ms < host->time_ms)
		return;
	host->time_ms = time_ms;
	if (node->state != NVL_NODE_LIVE) {
		host->silent = true;
		return;
	}
	if (host->silent && host->live_ms)
		nvl_period_add_silence(period, node->name, host->live_ms, time_ms);
	host->silent = false;
	host->live_ms = time_ms;
	if (!has_counters(node))
		return;
	if (host->sample)
		compare_samples(period, host->sample->nodes, node);
	nvl_snapshot_free(host->sample);
	host->sample = nvl_snapshot_new();
	nvl_node_add_shared(host->sample, node);
}

void nvl_period_add_sample(struct nvl_period *period, const struct nvl_snapshot *snap, s64 time_ms)
{
	nvl_for_each_node(node, snap)
		if (nvl_part_overlaps(&period->part, node->name, "", ""))
			add_host_sample(period, node, time_ms);
}

static int compare_events(const void *left, const void *right)
{
	const struct nvl_period_event *a = left, *b = right;
	int order = compare(a->first_ms, b->first_ms) ?: strverscmp(a->node, b->node);

	order = order ?: compare(a->event.seq, b->event.seq);
	return order ?: compare(a->event.uptime_ms, b->event.uptime_ms);
}

static int compare_links(const void *left, const void *right)
{
	const struct nvl_period_link *a = left, *b = right;

	return strverscmp(nvl_part_text(&a->at).text, nvl_part_text(&b->at).text);
}

static void free_host(void *value)
{
	nvl_snapshot_free(((struct host *)value)->sample);
	free(value);
}

static void clear_maps(struct nvl_period *period)
{
	nvl_map_clear(&period->seen, NULL);
	nvl_map_clear(&period->groups, NULL);
	nvl_map_clear(&period->link_index, NULL);
	nvl_map_clear(&period->hosts, free_host);
}

void nvl_period_finish(struct nvl_period *period, bool only_reset)
{
	size_t events = 0, links = 0;

	array_for_each(group, period->events, period->nr_events)
		if (group->count > 0)
			period->events[events++] = *group;
	period->nr_events = events;
	array_sort(period->events, period->nr_events, compare_events);
	array_for_each(link, period->links, period->nr_links)
		if (link->growth.present && (link->reset || !only_reset))
			period->links[links++] = *link;
	period->nr_links = links;
	array_sort(period->links, period->nr_links, compare_links);
	clear_maps(period);
}

void nvl_period_free(struct nvl_period *period)
{
	clear_maps(period);
	free(period->events);
	free(period->links);
	free(period->silences);
	*period = (struct nvl_period){};
}
