// SPDX-License-Identifier: GPL-2.0
#include "source/saved/silent.h"

#include <stdlib.h>

#include "base/hostlist.h"
#include "source/saved/shell.h"

#define MAX_NAMED 8

struct saved_asked {
	char name[NVL_TEXT_SIZE];
	bool is_host; /* a mere label may be any word before a colon */
	bool answered;
	bool failed;
};

static struct saved_asked *obtain(struct saved_silent *silent, const char *name)
{
	struct saved_asked *host = nvl_map_get(&silent->by_name, name);

	if (host || silent->nr_hosts >= SAVED_MAX_HOSTS * 4UL)
		return host;
	host = nvl_map_obtain(&silent->by_name, name, sizeof(*host));
	nvl_text_set(host->name, name);
	*array_add(silent->hosts, silent->nr_hosts) = host;
	return host;
}

void saved_silent_expect(struct saved_silent *silent, const char *name)
{
	struct saved_asked *host = obtain(silent, name);

	if (host)
		host->is_host = true;
}

bool saved_silent_label(struct saved_silent *silent, const char *line, size_t len)
{
	char name[NVL_TEXT_SIZE];

	silent->label = NULL;
	if (!len || !nvl_log_is_host(line, len)) {
		silent->has_unlabelled |= !!*line;
		return false;
	}
	nvl_text_copy(name, len + 1, line);
	silent->label = obtain(silent, name);
	return silent->label && !silent->label->answered;
}

void saved_silent_heard(struct saved_silent *silent, const char *name)
{
	struct saved_asked *host = silent->nr_hosts && *name ? nvl_map_get(&silent->by_name, name) :
							       NULL;

	if (host)
		host->answered = true;
}

void saved_silent_answered(struct saved_silent *silent, const struct saved_stream *stream)
{
	silent->any_answered = true;
	saved_silent_heard(silent, stream->name);
	if (silent->label)
		silent->label->answered = true;
}

/* What a parallel shell says of one host or several. */
struct outcome {
	struct saved_silent *silent;
	bool failed; /* whatever the host gave may be incomplete */
};

static int take_outcome(const char *name, void *context, struct nvl_error *err)
{
	const struct outcome *outcome = context;
	struct saved_asked *host = obtain(outcome->silent, name);

	if (host) {
		host->is_host = true;
		host->failed |= outcome->failed;
	}
	return 0;
}

void saved_silent_read(struct saved_silent *silent, const struct saved_stream *stream,
		       const char *name, const char *line)
{
	struct outcome outcome = { silent, saved_says_not_run(line) };
	size_t budget = SAVED_MAX_HOSTS, label = saved_label_length(line);
	char named[NVL_TEXT_SIZE];
	struct nvl_error err;

	if (!saved_read_failed_hosts(line, named)) {
		if (!outcome.failed)
			return;
		if (label && nvl_log_is_host(line, label))
			nvl_text_copy(named, label + 1, line);
		else
			nvl_text_set(named, *name ? name : stream->name);
	}
	if (*named && nvl_hostlist_expand(named, &budget, take_outcome, &outcome, &err))
		take_outcome(named, &outcome, NULL);
	if (outcome.failed && !silent->error[0])
		nvl_text_setf(silent->error, "%s%s%.120s", stream->labelled ? stream->name : "",
			      stream->labelled ? ": " : "", line);
}

static size_t stem_length(const char *name)
{
	size_t len = 0;

	while (isalpha((u8)name[len]))
		len++;
	return len;
}

/* A label counts as a host if it is like that of a host that answered, as "tray04" is like "tray03". */
static bool is_silent(const struct saved_silent *silent, const struct saved_asked *host)
{
	size_t len = stem_length(host->name);

	if (host->failed)
		return true;
	if (host->answered)
		return false;
	if (host->is_host || !silent->has_unlabelled)
		return silent->any_answered;
	return host->name[len] &&
	       array_find(other, silent->hosts, silent->nr_hosts,
			  (*other)->answered && stem_length((*other)->name) == len &&
				  !strncmp((*other)->name, host->name, len));
}

void saved_silent_end(struct saved_silent *silent, struct saved_stream *stream)
{
	char names[NVL_TEXT_SIZE] = "", lacking[2 * NVL_TEXT_SIZE] = "";
	size_t count = 0;

	array_for_each(host, silent->hosts, silent->nr_hosts)
		if (is_silent(silent, *host) && count++ < MAX_NAMED)
			nvl_text_join(names, ", ", "%s", (*host)->name);
	if (count)
		nvl_text_setf(lacking, "has no log or output from %zu host%s (%s%s)", count,
			      count > 1 ? "s" : "", names, count > MAX_NAMED ? ", ..." : "");
	if (silent->error[0])
		saved_stream_complain(
			stream, "%s a command %sdid not run (%s); repair that, and run it again",
			count ? nvl_textf("%s:", lacking).text : "lacks the output of",
			count ? "" : "that ", silent->error);
	else if (count)
		saved_stream_complain(stream, "%s; give every host's whole log, with no grep",
				      lacking);
	nvl_map_clear(&silent->by_name, free);
	free(silent->hosts);
}
