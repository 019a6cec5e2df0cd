/* SPDX-License-Identifier: GPL-2.0 */
/* Lines of text that fit 80 columns. */
#ifndef NVL_FORMAT_WRAP_H
#define NVL_FORMAT_WRAP_H

#include <stdio.h>

#include "base/util.h"

/* A line of items with two spaces between them. It goes on, indented, where one does not fit. */
struct nvl_wrap {
	FILE *out;
	int indent;
	int column; /* 0 until something is printed */
};

void nvl_wrap_add(struct nvl_wrap *line, const char *fmt, ...) __printf(2, 3);
void nvl_wrap_end(struct nvl_wrap *line); /* prints nothing for a line with no items */

/* @lead and then @text, broken between words. Later lines begin with @indent spaces. */
void nvl_wrap_print(FILE *out, const char *lead, int indent, const char *text);

#endif
