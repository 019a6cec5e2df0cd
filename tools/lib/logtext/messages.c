// SPDX-License-Identifier: GPL-2.0
#include "logtext/messages.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"

/* Of each kind of message, this many bursts are kept: the first and the latest. */
#define MAX_BURSTS 4
/* Past so many different messages with no number in one log, those like them are counted as one. */
#define MAX_TEXTS 64
/* How many bursts of a message are compared when looking for a copy. */
#define MAX_COMPARED 64
/* The journal rounds to seconds, and stamps a message a little after the kernel does. */
#define STAMP_SLACK_MS (2 * MSEC_PER_SEC)
#define ZONE_STEP_MS (900 * MSEC_PER_SEC)

struct tally {
	struct nvl_message message;
	size_t log;
	s64 count;
	struct nvl_burst bursts[MAX_BURSTS];
	size_t nr_bursts;
};

struct nvl_messages {
	s64 pause_ms;
	void *index; /* of the tallies, for tsearch() */
	struct tally **tallies;
	size_t nr_tallies;
	size_t *texts; /* for each log, how often a new message with no number came */
	size_t nr_logs;
};

struct nvl_messages *nvl_messages_new(s64 pause_ms)
{
	struct nvl_messages *messages = xzalloc(sizeof(*messages));

	messages->pause_ms = pause_ms;
	return messages;
}

static void free_tally(void *tally)
{
	free(((struct tally *)tally)->message.text);
	free(tally);
}

void nvl_messages_free(struct nvl_messages *messages)
{
	tdestroy(messages->index, free_tally);
	free(messages->tallies);
	free(messages->texts);
	free(messages);
}

static int compare_messages(const struct nvl_message *a, const struct nvl_message *b)
{
	return strcmp(a->pci, b->pci) ?: nvl_xid_compare(&a->xid, &b->xid);
}

static int compare_tallies(const void *left, const void *right)
{
	const struct tally *a = left, *b = right;

	return compare(a->log, b->log) ?: compare_messages(&a->message, &b->message);
}

/* The first burst may show the cause, and the latest ones what is still wrong. */
static struct nvl_burst *find_evictable(struct tally *tally, s64 time_ms)
{
	struct nvl_burst *first = tally->bursts, *second = NULL;

	array_for_each(burst, &tally->bursts[0], tally->nr_bursts)
		if (burst->first_ms < first->first_ms)
			first = burst;
	if (time_ms < first->first_ms)
		return first;
	array_for_each(burst, &tally->bursts[0], tally->nr_bursts)
		if (burst != first && (!second || burst->first_ms < second->first_ms))
			second = burst;
	return second && time_ms >= second->first_ms ? second : NULL;
}

/* The burst that @line belongs to; NULL if there is no room for it. */
static struct nvl_burst *find_burst(struct tally *tally, const struct nvl_log_line *line,
				    s64 pause_ms)
{
	struct nvl_burst *place;

	array_for_each(burst, &tally->bursts[0], tally->nr_bursts)
		if (burst->time == line->time && line->time_ms >= burst->first_ms - pause_ms &&
		    line->time_ms <= burst->last_ms + pause_ms)
			return burst;
	place = tally->nr_bursts < MAX_BURSTS ? &tally->bursts[tally->nr_bursts++] :
						find_evictable(tally, line->time_ms);
	if (!place)
		return NULL;
	*place = (struct nvl_burst){
		.message = &tally->message,
		.log = tally->log,
		.time = line->time,
		.last_ms = line->time_ms,
		.last_uptime_ms = NVL_UNKNOWN,
	};
	return place;
}

/* A storm of texts must not end the reading, since a fault may follow it. */
static bool is_one_too_many(struct nvl_messages *messages, const struct nvl_xid *xid, size_t log)
{
	if (xid->code || xid->severity == NVL_VERDICT_FAIL || xid->class == NVL_XID_RECOVERED)
		return false;
	while (messages->nr_logs <= log)
		*array_add(messages->texts, messages->nr_logs) = 0;
	return ++messages->texts[log] > MAX_TEXTS || messages->nr_tallies > NVL_MESSAGES_MAX / 2;
}

static struct tally *find_tally(struct nvl_messages *messages, const struct nvl_log_line *line,
				size_t log)
{
	struct tally key = { { .kind = line->kind, .xid = line->xid }, log };
	struct tally **found, *tally;

	nvl_text_set(key.message.pci, line->pci);
	if (line->xid.class == NVL_XID_SECONDARY) {
		key.message.xid.link = -1;
		key.message.xid.subcode = -1;
	}
	found = tfind(&key, &messages->index, compare_tallies);
	if (!found && is_one_too_many(messages, &line->xid, log)) {
		key.message.pci[0] = '\0';
		key.message.xid.id = 0;
		key.message.xid.links = 0;
		key.message.xid.link = key.message.xid.subcode = -1;
		found = tfind(&key, &messages->index, compare_tallies);
	}
	if (found)
		return *found;
	if (messages->nr_tallies == NVL_MESSAGES_MAX)
		return NULL;

	tally = xzalloc(sizeof(*tally));
	*tally = key;
	tally->message.text = xstrdup(line->text);
	*array_add(messages->tallies, messages->nr_tallies) = tally;
	if (!tsearch(tally, &messages->index, compare_tallies))
		abort();
	return tally;
}

bool nvl_messages_add(struct nvl_messages *messages, const struct nvl_log_line *line, size_t log)
{
	struct nvl_burst *burst;
	struct tally *tally;

	/* A later reset does not undo what a saved log is read for: the cause. */
	if (line->xid.class == NVL_XID_RECOVERED && line->xid.code)
		return true;
	tally = find_tally(messages, line, log);
	if (!tally)
		return false;

	tally->count += line->repeats;
	burst = find_burst(tally, line, messages->pause_ms);
	if (!burst)
		return true;
	if (!burst->count || line->time_ms < burst->first_ms) {
		burst->first_ms = line->time_ms;
		burst->first_uptime_ms = line->uptime_ms;
		nvl_text_set(burst->stamp, line->stamp);
	}
	burst->count += line->repeats;
	burst->last_ms = max(burst->last_ms, line->time_ms);
	burst->last_uptime_ms = max(burst->last_uptime_ms, line->uptime_ms);
	return true;
}

static int compare_origins(const struct nvl_burst *a, const struct nvl_burst *b)
{
	return strcmp(a->host, b->host) ?: compare_messages(a->message, b->message);
}

/* Those with a date come first, so that theirs is the time that stays. */
static int compare_bursts(const void *left, const void *right)
{
	const struct nvl_burst *a = left, *b = right;
	int order = compare_origins(a, b);

	order = order ?: compare(b->time, a->time);
	order = order ?: compare(b->first_ms / STAMP_SLACK_MS, a->first_ms / STAMP_SLACK_MS);
	return order ?: compare(a->log, b->log);
}

static bool same_dates(const struct nvl_burst *a, const struct nvl_burst *b)
{
	s64 apart_ms = llabs(a->first_ms - b->first_ms);

	if (a->first_ms <= b->last_ms + STAMP_SLACK_MS &&
	    b->first_ms <= a->last_ms + STAMP_SLACK_MS)
		return true;
	/* One of the logs may name no time zone, and be read in the wrong one. */
	return apart_ms < NVL_DAY_MS &&
	       (apart_ms + STAMP_SLACK_MS) % ZONE_STEP_MS <= 2 * STAMP_SLACK_MS;
}

enum match {
	MATCH_NO,
	MATCH_POSSIBLE, /* their clocks cannot be compared */
	MATCH_YES,
};

static enum match match(const struct nvl_burst *kept, const struct nvl_burst *other)
{
	if (kept->log == other->log)
		return MATCH_NO;
	if (other->time == NVL_LOG_WALL)
		return same_dates(kept, other) ? MATCH_YES : MATCH_NO;
	if (kept->first_uptime_ms == NVL_UNKNOWN || other->first_uptime_ms == NVL_UNKNOWN)
		return MATCH_POSSIBLE;
	return kept->first_uptime_ms <= other->last_uptime_ms &&
			       other->first_uptime_ms <= kept->last_uptime_ms ?
		       MATCH_YES :
		       MATCH_NO;
}

/* The burst among @kept that @other is a copy of, or NULL. */
static struct nvl_burst *find_original(struct nvl_burst *kept, size_t count,
				       const struct nvl_burst *other)
{
	struct nvl_burst *possible = NULL;

	array_for_each(burst, kept, min(count, (size_t)MAX_COMPARED)) {
		enum match found = match(burst, other);

		if (found == MATCH_YES)
			return burst;
		if (found == MATCH_POSSIBLE && !possible)
			possible = burst;
	}
	return possible;
}

static void merge_copy(struct nvl_burst *kept, const struct nvl_burst *copy)
{
	/* A ring buffer or a rotated file may have lost the start of a storm. */
	if (copy->time == kept->time && copy->count > kept->count) {
		s64 last_ms = max(kept->last_ms, copy->last_ms);

		*kept = *copy;
		kept->last_ms = last_ms;
	}
	kept->count = max(kept->count, copy->count);
	if (kept->first_uptime_ms == NVL_UNKNOWN) {
		kept->first_uptime_ms = copy->first_uptime_ms;
		kept->last_uptime_ms = copy->last_uptime_ms;
	}
}

/* That a service has started is kept only because it may clear a failure before it. */
static bool is_fault(const struct nvl_message *message)
{
	return message->xid.class != NVL_XID_RECOVERED;
}

static void drop_copies(struct nvl_bursts *bursts)
{
	struct nvl_burst *list = bursts->list;
	size_t kept = 0, first_alike = 0;

	array_sort(list, bursts->count, compare_bursts);
	array_for_each(burst, list, bursts->count) {
		struct nvl_burst *original;

		if (kept && compare_origins(&list[first_alike], burst))
			first_alike = kept;
		original = find_original(&list[first_alike], kept - first_alike, burst);
		if (original) {
			if (is_fault(burst->message))
				bursts->messages -= min(original->count, burst->count);
			merge_copy(original, burst);
		} else {
			list[kept++] = *burst;
		}
	}
	bursts->count = kept;
}

void nvl_messages_list(const struct nvl_messages *messages, const char *const *hosts,
		       struct nvl_bursts *bursts)
{
	*bursts = (struct nvl_bursts){};
	array_for_each(slot, messages->tallies, messages->nr_tallies) {
		const struct tally *tally = *slot;

		if (!hosts[tally->log])
			continue;
		bursts->messages += is_fault(&tally->message) ? tally->count : 0;
		for (size_t i = 0; i < tally->nr_bursts; i++) {
			struct nvl_burst *burst = array_add(bursts->list, bursts->count);

			*burst = tally->bursts[i];
			burst->host = hosts[tally->log];
		}
	}
	drop_copies(bursts);
}
