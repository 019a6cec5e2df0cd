// SPDX-License-Identifier: GPL-2.0
#include "health/logs.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "health/symptom.h"

/* Repeats of a message with no long pause between them. */
struct burst {
	enum nvl_log_time time;
	s64 first_ms;
	s64 last_ms;
	s64 count;
	char stamp[sizeof(((struct nvl_log_line *)NULL)->stamp)];
};

struct kind {
	char *host;
	char pci[sizeof(((struct nvl_log_line *)NULL)->pci)];
	struct nvl_xid xid;
	struct burst bursts[NVL_LOGS_MAX_BURSTS];
	size_t nr_bursts;
};

struct nvl_logs {
	struct nvl_thresholds limits;
	void *index; /* of the kinds, for tsearch() */
	struct kind **kinds;
	size_t nr_kinds;
	struct nvl_snapshot *problems;
	s64 events;
};

struct nvl_logs *nvl_logs_new(const struct nvl_thresholds *limits)
{
	struct nvl_logs *logs = xzalloc(sizeof(*logs));

	logs->limits = *limits;
	logs->problems = nvl_snapshot_new();
	return logs;
}

static void free_kind(void *kind)
{
	free(((struct kind *)kind)->host);
	free(kind);
}

void nvl_logs_free(struct nvl_logs *logs)
{
	tdestroy(logs->index, free_kind);
	free(logs->kinds);
	nvl_snapshot_free(logs->problems);
	free(logs);
}

static int compare_kinds(const void *left, const void *right)
{
	const struct kind *a = left, *b = right;

	return strcmp(a->host, b->host)						 ?:
		       strcmp(a->pci, b->pci)					 ?:
		       (a->xid.code > b->xid.code) - (a->xid.code < b->xid.code) ?:
		       (int)a->xid.class - (int)b->xid.class			 ?:
		       (int)a->xid.severity - (int)b->xid.severity		 ?:
		       a->xid.link - b->xid.link				 ?:
		       a->xid.subcode - b->xid.subcode;
}

static s64 incident_ms(const struct nvl_logs *logs)
{
	return (s64)(logs->limits.incident_seconds * MSEC_PER_SEC);
}

/* The burst that @line belongs to; NULL if it is older than all that there is room for. */
static struct burst *find_burst(const struct nvl_logs *logs, struct kind *kind,
				const struct nvl_log_line *line)
{
	struct burst *oldest = kind->bursts;

	for (struct burst *burst = oldest; burst < kind->bursts + kind->nr_bursts; burst++) {
		if (burst->time == line->time &&
		    line->time_ms >= burst->first_ms - incident_ms(logs) &&
		    line->time_ms <= burst->last_ms + incident_ms(logs))
			return burst;
		if (burst->last_ms < oldest->last_ms)
			oldest = burst;
	}
	if (kind->nr_bursts < NVL_LOGS_MAX_BURSTS)
		oldest = &kind->bursts[kind->nr_bursts++];
	else if (line->time_ms < oldest->first_ms)
		return NULL;
	*oldest = (struct burst){ line->time, line->time_ms, line->time_ms };
	return oldest;
}

bool nvl_logs_add(struct nvl_logs *logs, const struct nvl_log_line *line, const char *host)
{
	struct kind key = { .host = (char *)(line->host[0] ? line->host : host), .xid = line->xid };
	struct kind **found, *kind;
	struct burst *burst;

	/* A later reset does not undo what a saved log is read for: the cause. */
	if (line->xid.class == NVL_XID_RECOVERED)
		return true;
	nvl_text_set(key.pci, line->pci);
	if (key.xid.class == NVL_XID_ECHO) {
		key.xid.link = -1;
		key.xid.subcode = -1;
	}

	found = tfind(&key, &logs->index, compare_kinds);
	if (!found && logs->nr_kinds == NVL_LOGS_MAX_KINDS)
		return false;
	if (found) {
		kind = *found;
	} else {
		kind = xzalloc(sizeof(*kind));
		*kind = key;
		kind->host = xstrdup(key.host);
		*array_add(logs->kinds, logs->nr_kinds) = kind;
		if (!tsearch(kind, &logs->index, compare_kinds))
			abort();
	}

	logs->events++;
	burst = find_burst(logs, kind, line);
	if (!burst)
		return true;
	if (!burst->count++ || line->time_ms < burst->first_ms) {
		burst->first_ms = line->time_ms;
		nvl_text_set(burst->stamp, line->stamp);
	}
	burst->last_ms = max(burst->last_ms, line->time_ms);
	return true;
}

void nvl_logs_add_problem(struct nvl_logs *logs, const char *file, const char *message)
{
	nvl_problem_add(logs->problems, file, message);
}

struct item {
	const struct kind *kind;
	const struct burst *burst;
	struct span when;
};

static int compare_items(const void *left, const void *right)
{
	const struct item *a = left, *b = right;

	return (a->when.first_ms > b->when.first_ms) - (a->when.first_ms < b->when.first_ms);
}

/* Returns whether all the items are on one clock. */
static bool list_items(const struct nvl_logs *logs, struct item **items, size_t *count)
{
	bool one_clock = true;

	array_for_each(kind, logs->kinds, logs->nr_kinds) {
		for (size_t i = 0; i < (*kind)->nr_bursts; i++) {
			const struct burst *burst = &(*kind)->bursts[i];
			struct span when = { NULL, burst->first_ms, burst->last_ms };

			if (burst->time != NVL_LOG_NO_TIME)
				when.clock = burst->time == NVL_LOG_WALL ? CLOCK_COMMON :
									   (*kind)->host;

			*array_add(*items, *count) = (struct item){ *kind, burst, when };
			one_clock = one_clock && when.clock &&
				    !strcmp(when.clock, (*items)->when.clock);
		}
	}
	if (*items)
		qsort(*items, *count, sizeof(**items), compare_items);
	return one_clock;
}

static int compare_repeats(const void *left, const void *right)
{
	const struct nvl_finding *a = left, *b = right;
	int order = strcmp(a->suspect, b->suspect);

	order = order ?: strcmp(a->rule, b->rule);
	order = order ?: (int)b->severity - (int)a->severity;
	order = order ?: (a->weight < b->weight) - (a->weight > b->weight);
	return order ?: strcmp(a->began, b->began);
}

/* A part that fails in the same way in several incidents gets one finding, for the gravest. */
static void merge_repeats(struct nvl_health *health)
{
	struct nvl_finding *list = health->findings;
	size_t kept = 0;

	if (!list)
		return;
	qsort(list, health->nr_findings, sizeof(*list), compare_repeats);
	for (size_t i = 0, next; i < health->nr_findings; i = next) {
		size_t used = strlen(list[i].message);

		for (next = i + 1;
		     next < health->nr_findings && !strcmp(list[next].suspect, list[i].suspect) &&
		     !strcmp(list[next].rule, list[i].rule);
		     next++)
			free(list[next].victims);
		if (next - i > 1)
			nvl_text_format(list[i].message + used, sizeof(list[i].message) - used,
					" It happened at %zu or more separate times.", next - i);
		list[kept++] = list[i];
	}
	health->nr_findings = kept;
}

void nvl_logs_judge(struct nvl_health *health, const struct nvl_logs *logs, s64 lines)
{
	struct exam exam = { .limits = &logs->limits };
	struct item *items = NULL;
	s64 latest = LONG_AGO;
	size_t count = 0;
	bool one_clock = list_items(logs, &items, &count);

	*health = (struct nvl_health){ .window_ms = NVL_UNKNOWN,
				       .log_lines = lines,
				       .log_events = logs->events };
	array_for_each(item, items, count) {
		struct symptom *symptom;

		/* A pause ends an incident. */
		if (one_clock && item->when.first_ms > latest + incident_ms(logs))
			nvl_exam_conclude(&exam, health);
		latest = max(latest, item->when.last_ms);

		symptom = nvl_symptom_add(&exam, NULL, NULL, NULL);
		symptom->host = item->kind->host;
		symptom->pci = item->kind->pci;
		symptom->when = item->when;
		symptom->stamp = item->burst->stamp;
		nvl_symptom_set_xid(symptom, &item->kind->xid, item->burst->count);
	}
	nvl_exam_conclude(&exam, health);
	free(items);

	merge_repeats(health);
	nvl_judge_problems(health, logs->problems);
	nvl_health_finish(health);
}
