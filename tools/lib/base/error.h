/* SPDX-License-Identifier: GPL-2.0 */
/* A failure is reported as a negative errno and one sentence for the user. */
#ifndef NVL_BASE_ERROR_H
#define NVL_BASE_ERROR_H

#include "base/util.h"

#define NVL_EXIT_ERROR 1
#define NVL_EXIT_USAGE 2

struct nvl_error {
	/* The cause and what to do, on one line, safe for a terminal. It may quote a log line. */
	char text[1280];
};

void nvl_error_set(struct nvl_error *err, const char *fmt, ...) __printf(2, 3);

/* Set the sentence and yield -@code. The arguments may include err->text itself. */
#define nvl_fail(err, code, ...)                 \
	({                                       \
		int __code = (code);             \
		nvl_error_set(err, __VA_ARGS__); \
		-__code;                         \
	})

/* Print "program: sentence" on standard error, with outside text made safe. */
void nvl_log(const char *fmt, ...) __printf(1, 2);

#endif
