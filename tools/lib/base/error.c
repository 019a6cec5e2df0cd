// SPDX-License-Identifier: GPL-2.0
#include "base/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>

#include "base/text.h"

void nvl_error_set(struct nvl_error *err, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(err->text, sizeof(err->text), fmt, args);
	va_end(args);
}

void nvl_log(const char *fmt, ...)
{
	char line[2048];
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(line, sizeof(line), fmt, args);
	va_end(args);
	fprintf(stderr, "%s: %s\n", program_invocation_short_name, line);
}
