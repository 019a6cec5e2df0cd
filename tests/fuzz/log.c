// SPDX-License-Identifier: GPL-2.0
/* A saved kernel log, read and judged as "nvlctl explain" does. */
#include <fcntl.h>
#include <unistd.h>

#include "fuzz.h"
#include "health/logs.h"
#include "source/klog/lines.h"

static void run(char *input, size_t size)
{
	const struct nvl_log_clock clock = { .now_ms = 1772366400000LL, .utc_offset_ms = 3600000 };
	static struct nvl_lines lines;
	struct nvl_thresholds limits;
	struct nvl_health health;
	struct nvl_log_line line;
	struct nvl_logs *logs;
	const char *text;
	s64 count = 0;
	ssize_t len;

	nvl_thresholds_init(&limits);
	logs = nvl_logs_new(&limits);
	lines.fd = open(fuzz_file("input.log", input, size), O_RDONLY | O_CLOEXEC);
	do {
		len = nvl_lines_fill(&lines);
		for (; (text = nvl_lines_next(&lines, !len)); count++) {
			if (nvl_log_line_parse(&line, text, &clock))
				nvl_logs_add(logs, &line, "");
			else
				nvl_log_line_plausible(text);
		}
	} while (len > 0);
	close(lines.fd);

	nvl_logs_judge(&health, logs, count);
	nvl_logs_free(logs);
	fuzz_check_health(&health);
}

static const struct fuzz_target log_target = { "log", run };
FUZZ_TARGET(log_target);
