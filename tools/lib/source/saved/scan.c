// SPDX-License-Identifier: GPL-2.0
/* Sorts the lines of one text by host and by output, into samples of the store. */
#include <stdlib.h>

#include "base/map.h"
#include "source/saved/logs.h"
#include "source/saved/shell.h"

struct saved_scan {
	struct saved_store *store;
	size_t first_sample;
	struct nvl_error problem;
	struct saved_stream plain; /* the lines that have no label */
	struct nvl_map by_label;
	struct saved_stream **labelled;
	size_t nr_labelled;
	struct saved_logs *logs;
	struct saved_silent silent;

	struct saved_date date; /* the last one without a label */
	size_t nr_dates;
	bool has_table; /* of plain nvidia-smi */
	bool after_rule;
	char heading[NVL_TEXT_SIZE]; /* a host's name, if another rule follows it */
};

struct saved_scan *saved_scan_new(struct saved_store *store, const struct saved_file *file)
{
	struct saved_scan *scan = xzalloc(sizeof(*scan));

	scan->store = store;
	scan->first_sample = store->nr_samples;
	scan->logs = saved_logs_new(&scan->silent);
	saved_stream_init(&scan->plain, store, file, &scan->problem);
	return scan;
}

/* Any line may begin with a word and a colon. It is a label once an output follows it. */
static struct saved_stream *find_stream(struct saved_scan *scan, char **line, size_t len)
{
	struct saved_stream *stream;
	struct saved_date date;
	char *rest;

	if (!len)
		return &scan->plain;
	rest = *line + len + 1;
	rest += strspn(rest, " \t");
	(*line)[len] = '\0';
	stream = nvl_map_get(&scan->by_label, *line);
	if (!stream && !nvl_text_is(*line, "Date", "Timestamp") &&
	    !saved_is_log_line(rest, strlen(rest)) &&
	    (saved_format_find(rest) || saved_report_starts(rest) ||
	     saved_date_parse(rest, &date))) {
		stream = nvl_map_obtain(&scan->by_label, *line, sizeof(*stream));
		saved_stream_init(stream, scan->store, scan->plain.file, &scan->problem);
		stream->labelled = true;
		*array_add(scan->labelled, scan->nr_labelled) = stream;
		if (scan->nr_labelled > SAVED_MAX_HOSTS)
			saved_stream_stop(stream, "hosts", SAVED_MAX_HOSTS);
	}
	if (stream && !stream->name[0])
		nvl_text_set(stream->name, *line);
	(*line)[len] = ':';
	if (stream)
		*line = rest;
	return stream ?: &scan->plain;
}

static void restart(struct saved_scan *scan, const char *host)
{
	saved_logs_flush(scan->logs);
	saved_logs_set_file(scan->logs, "");
	saved_stream_restart(&scan->plain, host);
}

static bool read_command(struct saved_scan *scan, struct saved_stream *stream, const char *line)
{
	char host[NVL_TEXT_SIZE];
	const char *command = stream == &scan->plain ? saved_read_prompt(line, host) : NULL;

	/* "root@tray03: [12.5] NVRM: Xid ..." may look like a prompt. */
	if (command && ((saved_stream_in_report(stream) && !*host) || strstr(line, "Xid (PCI:0")))
		return false;
	if (command && (strcmp(host, stream->name) || saved_stream_in_report(stream)))
		restart(scan, host);
	else if (command || saved_is_command(line))
		saved_stream_end_section(stream);
	else
		return false;
	stream->states_asked = saved_asks_link_states(command ?: line);
	stream->service = nvl_log_service_named(command ?: line);
	stream->after_smi = strstr(command ?: line, "nvidia-smi");
	if (command)
		array_for_each(other, scan->labelled, scan->nr_labelled)
			saved_stream_end_section(*other);
	return true;
}

/* dshbak and clush -b */
static bool read_host_heading(struct saved_scan *scan, const char *line)
{
	bool rule = saved_is_host_rule(line), after_rule = scan->after_rule;

	scan->after_rule = rule && !scan->heading[0];
	if (rule && scan->heading[0]) {
		restart(scan, scan->heading);
		saved_silent_expect(&scan->silent, scan->heading);
	}
	scan->heading[0] = '\0';
	if (after_rule)
		saved_read_host_heading(line, scan->heading);
	return rule;
}

/* Returns what is left of the line: Ansible may begin a host's output beside its heading. */
static char *read_result_heading(struct saved_scan *scan, char *line)
{
	struct saved_result result;
	char path[NVL_TEXT_SIZE];

	if (saved_read_file_heading(line, path)) {
		restart(scan, nvl_textf("%s", scan->plain.name).text);
		saved_logs_set_file(scan->logs, path);
		scan->plain.service = nvl_log_service_named(path);
		return NULL;
	}
	if (!saved_read_result_heading(line, &result))
		return line;
	restart(scan, result.host);
	saved_silent_label(&scan->silent, line, 0);
	if (result.has_output)
		saved_silent_expect(&scan->silent, result.host);
	saved_silent_read(&scan->silent, &scan->plain, "", line);
	return line[result.length] ? line + result.length : NULL;
}

static bool read_date(struct saved_scan *scan, struct saved_stream *stream, const char *line)
{
	struct saved_date date;

	if (!saved_date_parse(line, &date))
		return false;
	saved_stream_set_date(stream, &date);
	if (stream == &scan->plain) {
		scan->date = date;
		scan->nr_dates++;
	}
	return true;
}

/* "date; pdsh ..." dates the output of every host. */
static void share_date(const struct saved_scan *scan, struct saved_stream *stream)
{
	if (stream == &scan->plain || stream->dates_seen == scan->nr_dates)
		return;
	stream->dates_seen = scan->nr_dates;
	saved_stream_set_date(stream, &scan->date);
}

static void check_unread(struct saved_stream *stream, const char *line)
{
	/* Any word may stand in a log. */
	if ((!stream->has_log || stream->after_smi) && saved_has_fault_word(line))
		saved_stream_complain(
			stream,
			"may show a fault in a layout that is not read (\"%.1000s\"); "
			"give the whole output of nvidia-smi -q and nvlink -s",
			line);
}

/* @unheard: the line's label is that of a host that has given nothing so far. */
static void read_output(struct saved_scan *scan, struct saved_stream *stream, char *line,
			bool unfinished, bool unheard)
{
	bool outside = !saved_stream_in_report(stream);

	if (outside)
		saved_silent_read(&scan->silent, stream, "", line);
	if (outside && stream == &scan->plain && read_host_heading(scan, line))
		return;
	/* IMEX prints a date of its own, in the middle of its output. */
	if (outside && stream->format != &saved_imex_text_format && read_date(scan, stream, line))
		return;
	if (outside)
		share_date(scan, stream);
	if (saved_stream_read(stream, line, unfinished) || !outside) {
		scan->has_table |= stream->format == &saved_table_format;
		/* Any JSON begins as IMEX's does. */
		if (outside &&
		    (stream->format != &saved_imex_json_format || strstr(line, "\"connections\"")))
			saved_silent_answered(&scan->silent, stream);
		if (!outside || *line != '{')
			return;
	}
	if (!stream->has_log || unheard)
		saved_logs_read_other(scan->logs, stream, line);
	stream->service = saved_read_unit_heading(line) ?: stream->service;
	check_unread(stream, line);
}

/* Whether only messages are of interest, until a line comes that begins with no time. */
static bool is_within_log(const struct saved_stream *stream)
{
	return stream->has_log && !stream->service && !stream->file->service && !stream->format &&
	       !stream->after_smi;
}

static bool is_passed_over(const struct saved_stream *stream, const char *line)
{
	return is_within_log(stream) && saved_is_log_line(line, strlen(line)) &&
	       !nvl_log_line_may_matter(line);
}

size_t saved_scan_skip(struct saved_scan *scan, const char *text, size_t length,
		       const char **quiet_end)
{
	const char *at = text, *end;

	if (!is_within_log(&scan->plain))
		return 0;
	if (!*quiet_end || *quiet_end < text)
		*quiet_end = text + nvl_log_quiet_length(text, length);
	while ((end = memchr(at, '\n', *quiet_end - at)) && saved_is_log_line(at, end - at)) {
		scan->store->nr_lines++;
		at = end + 1;
	}
	return at - text;
}

static void read_line(struct saved_scan *scan, char *line, bool unfinished)
{
	struct saved_stream *stream = &scan->plain;
	size_t label;
	bool unheard;

	/* Quoted in a mail or a ticket. */
	if (*line == '>')
		line += strspn(line, "> \t");
	/* Such a line is no heading, prompt or output. */
	if (is_within_log(stream) && saved_is_log_line(line, strlen(line))) {
		saved_silent_label(&scan->silent, line, 0);
		saved_logs_read(scan->logs, stream, line, unfinished);
		return;
	}
	if (!saved_stream_in_report(stream))
		line = read_result_heading(scan, line);
	if (!line)
		return;

	label = saved_stream_in_report(stream) ? 0 : saved_label_length(line);
	unheard = saved_silent_label(&scan->silent, line, label);
	stream = find_stream(scan, &line, label);
	if (label && !unheard && stream == &scan->plain && line[label + 1] &&
	    is_passed_over(stream, line + label + 2))
		return;
	if (!unfinished)
		nvl_text_trim(line);
	if (!*line || read_command(scan, stream, line) ||
	    saved_logs_read(scan->logs, stream, line, unfinished))
		return;
	nvl_text_trim(line);
	if (!saved_report_read(stream, line))
		read_output(scan, stream, line, unfinished, unheard);
	else if (saved_stream_in_report(stream))
		saved_silent_answered(&scan->silent, stream);
}

void saved_scan_line(struct saved_scan *scan, char *line, bool unfinished)
{
	scan->store->nr_lines++;
	read_line(scan, line, unfinished);
	if (scan->store->size > SAVED_MAX_SIZE)
		saved_stream_stop(&scan->plain, "links and outputs", SAVED_MAX_SIZE);
}

static void end_stream(struct saved_stream *stream)
{
	/* A text that ends right after the command may have lost its output. */
	stream->states_asked &= !!stream->format;
	saved_stream_end_section(stream);
}

bool saved_scan_end(struct saved_scan *scan, struct nvl_error *problem)
{
	bool understood;

	saved_logs_end(scan->logs, &scan->plain);
	saved_silent_end(&scan->silent, &scan->plain);
	end_stream(&scan->plain);
	array_for_each(stream, scan->labelled, scan->nr_labelled)
		end_stream(*stream);
	understood = scan->store->nr_samples > scan->first_sample;
	if (!understood && scan->has_table)
		saved_stream_complain(&scan->plain,
				      "is the table of plain nvidia-smi, which says nothing of "
				      "NVLink; give the output of nvidia-smi -q and nvlink -s");
	*problem = scan->problem;
	free(scan->labelled);
	nvl_map_clear(&scan->by_label, free);
	free(scan);
	return understood;
}
