// SPDX-License-Identifier: GPL-2.0
#include "source/saved/logs.h"

#include <stdlib.h>

#include "base/map.h"
#include "base/hostlist.h"
#include "source/saved/document.h"
#include "source/saved/shell.h"

/* Every Xid is below this. SXids share its slots, which at worst hides a mention of one. */
#define CODE_SLOTS 1024
/* The driver names a GPU in the first line of some messages, and its fault in the next two. */
#define CONTINUED_LINES 2

/* Where one host's messages go for now. */
struct open_log {
	struct saved_sample *sample;
	const struct saved_stream *stream;
	size_t section;
	size_t number;
	char pci[32]; /* of the message that is being continued */
	int lines_left;
};

/* The first message that another program's line holds, in one host's log. */
struct quote {
	char host[NVL_TEXT_SIZE];
	char text[NVL_SENTENCE_SIZE];
	s64 count;
};

struct saved_logs {
	struct nvl_log_search search;
	struct saved_silent *silent;
	struct saved_stream *stream; /* of the line being searched */
	struct saved_stream *document_stream;
	struct saved_document document;
	struct nvl_map by_host;
	struct nvl_map files; /* those that grep or tail names, by path */
	char file[NVL_TEXT_SIZE];
	bool found; /* in this line */

	bool has_kernel_log;
	struct nvl_map quotes_by_host;
	struct quote **quotes;
	size_t nr_quotes;
	bool parsed[CODE_SLOTS];
	char *mentions[CODE_SLOTS]; /* the first line that speaks of that Xid in other words */
};

/* One line on its way to the logs of its hosts. */
struct delivery {
	struct saved_logs *logs;
	enum nvl_log_content content;
	struct nvl_log_line *line;
};

static const struct saved_file *find_file(struct saved_logs *logs, const char *path)
{
	struct saved_stream *stream = logs->stream;
	void **slot = nvl_map_slot(&logs->files, path);

	*slot = *slot ?: saved_store_add_file(stream->store, path, stream->file->order);
	return *slot;
}

/* With no @host, a file that the text names tells the hosts apart, as it would by itself. */
static struct open_log *open_log(struct saved_logs *logs, const char *host, const char *path)
{
	struct saved_stream *stream = logs->stream;
	struct saved_store *store = stream->store;
	struct saved_sample *report = saved_stream_in_report(stream) ? stream->sample : NULL;
	bool by_file = !report && !*host && *path;
	struct open_log *log =
		by_file ?
			nvl_map_obtain(&logs->by_host, nvl_textf(":%s", path).text, sizeof(*log)) :
			nvl_map_obtain(&logs->by_host, report ? stream->name : host, sizeof(*log));

	if (log->sample && log->stream == stream && log->section == stream->section)
		return log;
	*log = (struct open_log){ report, stream, stream->section, store->nr_logs };
	if (!report)
		log->sample = saved_store_add_sample(
			store, by_file ? find_file(logs, path) : stream->file, host);
	else if (*host && !report->name)
		report->name = xstrdup(host);
	*array_add(store->logs, store->nr_logs) = log->sample;
	store->size++;
	return log;
}

static void continue_message(struct open_log *log, struct nvl_log_line *line)
{
	if (skip_prefix(line->text, "The NVIDIA GPU ") && line->pci[0]) {
		nvl_text_set(log->pci, line->pci);
		log->lines_left = CONTINUED_LINES;
	} else if (log->lines_left) {
		log->lines_left--;
		if (!line->pci[0])
			nvl_text_set(line->pci, log->pci);
	}
}

static bool is_from_service(enum nvl_log_content content, const struct nvl_log_line *line)
{
	return (content == NVL_LOG_MESSAGE || content == NVL_LOG_ORDINARY) &&
	       (line->kind == NVL_EVENT_FABRIC_MANAGER_MESSAGE ||
		line->kind == NVL_EVENT_IMEX_MESSAGE || line->relayed);
}

static int deliver(const char *host, void *context, struct nvl_error *err)
{
	const struct delivery *delivery = context;
	struct saved_logs *logs = delivery->logs;
	struct nvl_log_line *line = delivery->line;
	struct open_log *log = open_log(logs, host, line->file[0] ? line->file : logs->file);
	struct saved_sample *sample = log->sample;

	if (!is_from_service(delivery->content, line))
		sample->has_log = true;
	else if (line->kind == NVL_EVENT_IMEX_MESSAGE)
		sample->has_imex_log = true;
	else
		sample->has_fabric_manager_log = true;
	if (delivery->content != NVL_LOG_FOREIGN && line->kind == NVL_EVENT_DRIVER_MESSAGE)
		continue_message(log, line);
	if (delivery->content != NVL_LOG_MESSAGE)
		return 0;
	sample->has_messages = true;
	if (!nvl_messages_add(logs->stream->store->messages, line, log->number))
		saved_stream_stop(logs->stream, "different messages", NVL_MESSAGES_MAX);
	return 0;
}

static const char *host_of(const struct saved_stream *stream, const struct nvl_log_line *line)
{
	/* A label goes before the name in the line, unless it is only the number of a task. */
	bool own =
		saved_stream_in_report(stream) ||
		(line->host[0] && (!stream->labelled || !stream->name[count_digits(stream->name)]));

	return own ? line->host : stream->name;
}

static void deliver_to_hosts(struct saved_logs *logs, enum nvl_log_content content,
			     struct nvl_log_line *line)
{
	struct saved_stream *stream = logs->stream;
	struct delivery delivery = { logs, content, line };
	const char *host = host_of(stream, line);
	size_t budget = SAVED_MAX_HOSTS;
	struct nvl_error err;

	saved_silent_answered(logs->silent, stream);
	saved_silent_heard(logs->silent, line->host);
	if (!strpbrk(host, "[,"))
		deliver(host, &delivery, NULL);
	else if (nvl_hostlist_expand(host, &budget, deliver, &delivery, &err))
		saved_stream_complain(stream, "has a list of hosts that cannot be read (%s)",
				      err.text);
}

static void note_broken(struct saved_logs *logs, const struct nvl_log_line *line, const char *text)
{
	char **mention = &logs->mentions[line->mentioned % CODE_SLOTS];

	if (line->mentioned)
		*mention = *mention ?: xasprintf("%.1000s", text);
	else
		saved_stream_complain(logs->stream,
				      "has Xid lines that are cut short or wrapped (\"%.1000s\"); "
				      "save the log to a file instead",
				      text);
}

static void note_quote(struct saved_logs *logs, const char *host, const char *text)
{
	struct quote *quote = nvl_map_obtain(&logs->quotes_by_host,
					     logs->nr_quotes < SAVED_MAX_HOSTS ? host : "",
					     sizeof(*quote));

	if (quote->count++)
		return;
	nvl_text_set(quote->host, host);
	nvl_text_set(quote->text, text);
	*array_add(logs->quotes, logs->nr_quotes) = quote;
}

static void take_other(struct saved_logs *logs, struct nvl_log_line *line, const char *text)
{
	if (line->writer == NVL_LOG_BY_KERNEL || skip_prefix(text, "Linux version ")) {
		saved_window_cover(&logs->stream->store->window, line);
		logs->has_kernel_log = logs->stream->has_log = true;
		deliver_to_hosts(logs, NVL_LOG_FOREIGN, line);
	} else if (!line->writer && !saved_stream_in_report(logs->stream)) {
		saved_silent_read(logs->silent, logs->stream, line->host, text);
	}
}

static void take(struct nvl_log_search *search, enum nvl_log_content content,
		 struct nvl_log_line *line, const char *text)
{
	struct saved_logs *logs = container_of(search, struct saved_logs, search);
	struct saved_stream *stream = logs->stream;
	bool service = is_from_service(content, line);

	if (content == NVL_LOG_FOREIGN) {
		take_other(logs, line, text);
		return;
	}
	/* Such as the command that searched for the driver's lines. */
	if (content == NVL_LOG_ORDINARY && line->quoted)
		return;
	logs->found |= !line->mentioned;
	saved_window_cover(&stream->store->window, line);
	if (line->writer == NVL_LOG_BY_PROGRAM && (!service || line->quoted)) {
		if (content != NVL_LOG_ORDINARY)
			note_quote(logs,
				   saved_stream_in_report(stream) ? "" : host_of(stream, line),
				   text);
		return;
	}
	if (content != NVL_LOG_ORDINARY && !saved_window_admit(&stream->store->window, line))
		content = NVL_LOG_ORDINARY;
	else if (content == NVL_LOG_BROKEN_XID || line->cut)
		note_broken(logs, line, text);
	if (line->mentioned)
		return;
	if (content == NVL_LOG_MESSAGE)
		logs->parsed[line->xid.code % CODE_SLOTS] = true;
	/* The two services' files look alike, and few of their lines say whose they are. */
	if (service && line->kind == NVL_EVENT_IMEX_MESSAGE && !line->writer)
		stream->service = stream->service ?: line->kind;
	logs->has_kernel_log |= !service;
	stream->has_log = true;
	deliver_to_hosts(logs, content, line);
}

static void expect_host(struct nvl_log_search *search, const char *host)
{
	saved_silent_expect(container_of(search, struct saved_logs, search)->silent, host);
}

struct saved_logs *saved_logs_new(struct saved_silent *silent)
{
	struct saved_logs *logs = xzalloc(sizeof(*logs));

	logs->silent = silent;
	logs->search.found = take;
	logs->search.asked = expect_host;
	return logs;
}

static void set_stream(struct saved_logs *logs, struct saved_stream *stream)
{
	logs->stream = stream;
	logs->search.clock = &stream->clock;
	logs->search.service = stream->service ?: stream->file->service;
}

void saved_logs_flush(struct saved_logs *logs)
{
	if (!logs->document.tokener)
		return;
	set_stream(logs, logs->document_stream);
	saved_document_end(&logs->document, &logs->search);
}

bool saved_logs_read(struct saved_logs *logs, struct saved_stream *stream, char *line,
		     bool unfinished)
{
	logs->found = false;
	set_stream(logs, stream);
	if (!stream->labelled && !saved_stream_in_report(stream)) {
		logs->document_stream = stream;
		line = saved_document_read(&logs->document, &logs->search, line, unfinished);
	}
	if (line && (nvl_log_line_may_matter(line) ||
		     (*line == '{' && strstr(line, "\"MESSAGE\":[")) || logs->search.service))
		nvl_log_search_text(&logs->search, line);
	return logs->found;
}

void saved_logs_read_other(struct saved_logs *logs, struct saved_stream *stream, char *line)
{
	if (logs->document.tokener)
		return;
	set_stream(logs, stream);
	nvl_log_search_text(&logs->search, line);
}

void saved_logs_set_file(struct saved_logs *logs, const char *path)
{
	nvl_text_set(logs->file, path);
}

/* Lines that name no host may be any host's. */
static bool has_own_log(const struct saved_logs *logs, const char *host)
{
	return logs->has_kernel_log &&
	       (!*host || nvl_map_get(&logs->by_host, host) || nvl_map_get(&logs->by_host, ""));
}

/* Where a host's own log is given, the true messages are in it. */
static void end_quotes(struct saved_logs *logs, struct saved_stream *stream)
{
	array_for_each(quote, logs->quotes, logs->nr_quotes) {
		if (has_own_log(logs, (*quote)->host))
			stream->store->nr_quoted += (*quote)->count;
		else
			saved_stream_complain(stream,
					      "has a message only as another program quotes it "
					      "(\"%.1000s\"); give the kernel's log of that host",
					      (*quote)->text);
	}
	free(logs->quotes);
	nvl_map_clear(&logs->quotes_by_host, free);
}

void saved_logs_end(struct saved_logs *logs, struct saved_stream *stream)
{
	saved_logs_flush(logs);
	if (logs->document.too_long)
		saved_stream_complain(
			stream, "has a JSON value past the limit of %d MiB; give one record a line",
			SAVED_MAX_DOCUMENT >> 20);
	end_quotes(logs, stream);
	for (size_t code = 0; code < CODE_SLOTS; code++) {
		if (logs->mentions[code] && !logs->parsed[code])
			saved_stream_complain(stream,
					      "speaks of an Xid in a form that is not read "
					      "(\"%.1000s\"); give the driver's own line",
					      logs->mentions[code]);
		free(logs->mentions[code]);
	}
	nvl_map_clear(&logs->by_host, free);
	nvl_map_clear(&logs->files, NULL);
	free(logs);
}
