// SPDX-License-Identifier: GPL-2.0
#include "format/period.h"

#include <string.h>

#include "base/clock.h"
#include "format/json.h"

/* Events of one kind and code, or of one change of state, wherever they were. */
struct like_events {
	size_t seen;
	size_t total;
	s64 folded;
	struct nvl_map hosts;
	size_t nr_hosts;
};

static bool is_xid(const struct nvl_event *event)
{
	return event->kind == NVL_EVENT_XID || event->kind == NVL_EVENT_SXID;
}

struct nvl_sentence nvl_event_title(const struct nvl_event *event)
{
	struct nvl_sentence name;

	if (is_xid(event))
		nvl_text_setf(name.text, "%s %lld", event->kind == NVL_EVENT_XID ? "Xid" : "SXid",
			      event->code);
	else
		nvl_text_setf(name.text, "%s%s%s%s%s", nvl_name(&nvl_event_kinds, event->kind),
			      event->from[0] ? " " : "", event->from, event->to[0] ? " -> " : "",
			      event->to);
	return name;
}

static void print_event(FILE *out, const char *node, const struct nvl_event *event, s64 time_ms)
{
	struct nvl_short_text when = nvl_time_text(time_ms);
	const char *text = nvl_event_text(event);

	if (event->uptime_ms != NVL_UNKNOWN)
		nvl_text_setf(when.text, "[%.3f]", (double)event->uptime_ms / MSEC_PER_SEC);
	fprintf(out, "%s %s %s", when.text, node, event->device[0] ? event->device : "-");
	if (is_xid(event))
		fprintf(out, " %s (PCI:%s): %lld, %s",
			event->kind == NVL_EVENT_XID ? "Xid" : "SXid", event->pci, event->code,
			*text ? text : "(NVML gives no text)");
	else
		fprintf(out, "%s%s %s%s%s", event->port[0] ? " " : "", event->port,
			nvl_event_title(event).text, *text ? ": " : "", text);
}

void nvl_event_print(FILE *out, const char *node, const struct nvl_event *event)
{
	print_event(out, node, event, event->time_ms);
	if (event->count > 1)
		fprintf(out, " (%lld times)", event->count);
	fputc('\n', out);
}

static void print_group(FILE *out, const struct nvl_period_event *group)
{
	print_event(out, group->node, &group->event, group->first_ms);
	if (group->count > 1 && group->last_ms > group->first_ms)
		fprintf(out, " (%lld times, until %s)", group->count,
			nvl_time_text(group->last_ms).text);
	else if (group->count > 1)
		fprintf(out, " (%lld times)", group->count);
	fputc('\n', out);
}

static void free_like(void *value)
{
	nvl_map_clear(&((struct like_events *)value)->hosts, NULL);
	free(value);
}

static void print_events(FILE *out, const struct nvl_period *period, size_t few)
{
	struct nvl_map kinds = {};

	array_for_each(group, period->events, period->nr_events) {
		struct like_events *like =
			nvl_map_obtain(&kinds, nvl_event_title(&group->event).text, sizeof(*like));
		void **host;

		if (like->total++ < few)
			continue;
		like->folded += group->count;
		host = nvl_map_slot(&like->hosts, group->node);
		like->nr_hosts += !*host;
		*host = like;
	}
	array_for_each(group, period->events, period->nr_events) {
		struct nvl_sentence name = nvl_event_title(&group->event);
		struct like_events *like = nvl_map_get(&kinds, name.text);

		if (like->seen++ < few || like->total == few + 1)
			print_group(out, group);
		else if (like->seen == few + 1)
			fprintf(out, "%s and %lld more of %s, on %zu host%s (--json lists them)\n",
				nvl_time_text(group->first_ms).text, like->folded, name.text,
				like->nr_hosts, like->nr_hosts == 1 ? "" : "s");
	}
	nvl_map_clear(&kinds, free_like);
	if (period->events_omitted)
		fprintf(out, "%lld more events are left out: ask for a shorter time\n",
			period->events_omitted);
}

static void print_growth(FILE *out, const struct nvl_period_link *link)
{
	const char *before = ": ";

	fprintf(out, "%s %s %s", link->at.node, link->at.device, link->at.port);
	nvl_for_each_counter(info) {
		if (!nvl_counter_known(&link->growth, info->id))
			continue;
		fprintf(out, "%s%s +%llu", before, info->name, link->growth.values[info->id]);
		before = ", ";
	}
	fputs(link->reset ? " (across a reset of its counters)\n" : "\n", out);
}

void nvl_period_print(FILE *out, const struct nvl_period *period, size_t few)
{
	size_t links = min(period->nr_links, 4 * few), silences = min(period->nr_silences, 4 * few);

	print_events(out, period, few);
	array_for_each(silence, period->silences, silences)
		fprintf(out, "%s %s gave no sample for %s\n", nvl_time_text(silence->from_ms).text,
			silence->node, nvl_duration_text(silence->to_ms - silence->from_ms).text);
	if (silences < period->nr_silences)
		fprintf(out, "and %zu more times without samples (--json lists them)\n",
			period->nr_silences - silences);
	array_for_each(link, period->links, links)
		print_growth(out, link);
	if (links < period->nr_links)
		fprintf(out, "and errors on %zu more links (--json lists them)\n",
			period->nr_links - links);
}

static void add_event(struct json_object *object, const struct nvl_period_event *group)
{
	nvl_json_add_text(object, "node", group->node);
	nvl_for_each_field(field, nvl_event_fields)
		if (!nvl_text_is(field->name, "seq", "age_ms", "count", "text", "full_text"))
			nvl_json_add(object, field->name,
				     nvl_json_from_field(field, &group->event));
	nvl_json_add_text(object, "text", nvl_event_text(&group->event));
	nvl_json_add_s64(object, "count", group->count);
	nvl_json_add_s64(object, "first_ms", group->first_ms);
	nvl_json_add_s64(object, "last_ms", group->last_ms);
}

static void add_link(struct json_object *object, const struct nvl_period_link *link)
{
	struct json_object *growth = json_object_new_object();

	nvl_json_add_text(object, "node", link->at.node);
	nvl_json_add_text(object, "device", link->at.device);
	nvl_json_add_text(object, "port", link->at.port);
	nvl_for_each_counter(info)
		if (nvl_counter_known(&link->growth, info->id))
			nvl_json_add(growth, info->name,
				     json_object_new_uint64(link->growth.values[info->id]));
	nvl_json_add(object, "growth", growth);
	if (link->reset)
		nvl_json_add(object, "reset", json_object_new_boolean(true));
}

struct json_object *nvl_json_from_period(const struct nvl_period *period)
{
	struct json_object *root = json_object_new_object(), *array;

	nvl_json_add_s64(root, "from_ms", period->from_ms > 0 ? period->from_ms : NVL_UNKNOWN);
	nvl_json_add_s64(root, "to_ms", period->to_ms);
	array = nvl_json_add_array(root, "events");
	array_for_each(group, period->events, period->nr_events)
		add_event(nvl_json_append_object(array), group);
	nvl_json_add_s64(root, "events_omitted", period->events_omitted);

	array = nvl_json_add_array(root, "silences");
	array_for_each(silence, period->silences, period->nr_silences) {
		struct json_object *object = nvl_json_append_object(array);

		nvl_json_add_text(object, "node", silence->node);
		nvl_json_add_s64(object, "from_ms", silence->from_ms);
		nvl_json_add_s64(object, "to_ms", silence->to_ms);
	}

	array = nvl_json_add_array(root, "links");
	array_for_each(link, period->links, period->nr_links)
		add_link(nvl_json_append_object(array), link);
	return root;
}
