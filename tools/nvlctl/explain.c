// SPDX-License-Identifier: GPL-2.0
/* nvlctl explain: findings from saved kernel logs. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "config/config.h"
#include "config/thresholds.h"
#include "health/logs.h"
#include "source/klog/lines.h"
#include "verb.h"
#include "verdict.h"

struct reader {
	struct nvl_logs *logs;
	struct nvl_log_clock clock;
	s64 nr_lines;
	struct nvl_lines lines;
};

/* Read as text, these would seem to hold no errors. */
static const char *not_text(const char *start)
{
	static const char *const signatures[][2] = {
		{ "\x1f\x8b", "is compressed; pipe it through zcat" },
		{ "\x28\xb5\x2f\xfd", "is compressed; pipe it through zstdcat" },
		{ "\xfd\x37zXZ", "is compressed; pipe it through xzcat" },
		{ "\xff\xfe", "is UTF-16; pipe it through iconv -f UTF-16" },
		{ "\xfe\xff", "is UTF-16; pipe it through iconv -f UTF-16" },
		{ "LPKSHHRH", "is a binary journal; pipe in journalctl --file FILE" },
	};

	for (size_t i = 0; i < ARRAY_SIZE(signatures); i++)
		if (!strncmp(start, signatures[i][0], strlen(signatures[i][0])))
			return signatures[i][1];
	return NULL;
}

/* Xid 149 ends with the words that give its cause. A pager or a narrow terminal cuts them off. */
static bool is_cut_short(const struct nvl_log_line *line)
{
	return line->kind == NVL_EVENT_XID && line->xid.code == 149 && line->xid.subcode < 0;
}

/* Returns what is wrong with the file, or NULL. */
static const char *read_log(struct reader *reader, const char *host)
{
	s64 before = reader->nr_lines;
	struct nvl_log_line line;
	bool plausible = false, cut = false;
	const char *text;
	ssize_t len;

	do {
		len = nvl_lines_fill(&reader->lines);
		if (len < 0)
			return strerror((int)-len);
		if (reader->nr_lines == before && not_text(reader->lines.buffer))
			return not_text(reader->lines.buffer);

		while ((text = nvl_lines_next(&reader->lines, !len))) {
			reader->nr_lines++;
			if (!nvl_log_line_parse(&line, text, &reader->clock)) {
				plausible = plausible || nvl_log_line_plausible(text);
				continue;
			}
			if (!nvl_logs_add(reader->logs, &line, host))
				return "has too many different messages; explain fewer hosts at once";
			plausible = true;
			cut = cut || is_cut_short(&line);
		}
	} while (len);

	if (reader->nr_lines == before)
		return "is empty";
	if (cut)
		return "has Xid lines that are cut short or wrapped; save the log to a file instead";
	return plausible ? NULL :
			   "does not look like a kernel log; give dmesg, journalctl -k or kern.log";
}

static void read_file(struct reader *reader, const char *path, const char *host)
{
	bool piped = !strcmp(path, "-");
	int fd = piped ? STDIN_FILENO : open(path, O_RDONLY | O_CLOEXEC);
	const char *problem;

	reader->lines.fd = fd;
	reader->lines.start = reader->lines.end;
	problem = fd < 0 ? strerror(errno) : read_log(reader, host);
	if (problem)
		nvl_logs_add_problem(reader->logs, piped ? "standard input" : path, problem);
	if (fd >= 0 && !piped)
		close(fd);
}

/* dmesg names no host, so with several files each stands for one: "logs/tray03.dmesg" for tray03. */
static void name_host(char host[NVL_TEXT_SIZE], const struct nvl_args *args, size_t index)
{
	static const char *const endings[] = { ".log", ".txt", ".dmesg" };
	const char *path = args->operands[index], *name = basename(path);

	for (size_t i = 0; i < args->nr_operands; i++)
		if (i != index && !strcmp(basename(args->operands[i]), basename(path)))
			name = path;
	nvl_text_copy(host, NVL_TEXT_SIZE, name);
	array_for_each(ending, endings, ARRAY_SIZE(endings)) {
		char *dot = strrchr(host, '.');

		if (dot && dot != host && !strcmp(dot, *ending))
			*dot = '\0';
	}
}

static int explain_run(const struct nvl_args *args, struct nvl_error *err)
{
	struct nvl_thresholds limits;
	struct nvl_health health;
	struct reader *reader;
	int ret;

	if (!args->nr_operands && isatty(STDIN_FILENO))
		return nvl_fail(err, EINVAL, "name a log, or pipe one in: dmesg | nvlctl explain");
	ret = nvl_thresholds_load(&limits, args, err);
	if (ret)
		return ret;

	reader = xzalloc(sizeof(*reader));
	reader->logs = nvl_logs_new(&limits);
	reader->clock = nvl_log_clock_now();
	if (!args->nr_operands)
		read_file(reader, "-", "");
	for (size_t i = 0; i < args->nr_operands; i++) {
		char host[NVL_TEXT_SIZE] = "";

		if (args->nr_operands > 1)
			name_host(host, args, i);
		read_file(reader, args->operands[i], host);
	}

	nvl_logs_judge(&health, reader->logs, reader->nr_lines);
	nvl_logs_free(reader->logs);
	free(reader);
	return verdict_print(args, &health);
}

static const struct nvl_option explain_options[] = {
	VERDICT_JSON_OPTION, VERDICT_ALL_OPTION, NVL_THRESHOLD_OPTION, NVL_OPTION_CONFIG, {},
};

static const struct verb explain_verb = {
	.name = "explain",
	.summary = "Find the cause in saved kernel logs, or in standard input",
	.operands = "[FILE...]",
	.options = explain_options,
	.error_exit = NVL_VERDICT_UNKNOWN,
	.run = explain_run,
};

VERB(explain_verb);
