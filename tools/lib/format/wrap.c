// SPDX-License-Identifier: GPL-2.0
#include "format/wrap.h"

#include <string.h>

#include "base/text.h"

#define WIDTH 80

static void add(struct nvl_wrap *line, int gap, const char *text, int len)
{
	if (line->column > line->indent && line->column + gap + len > WIDTH)
		nvl_wrap_end(line);
	if (!line->column)
		gap = line->indent;
	fprintf(line->out, "%*s%.*s", gap, "", len, text);
	line->column += gap + len;
}

void nvl_wrap_add(struct nvl_wrap *line, const char *fmt, ...)
{
	char text[NVL_SENTENCE_SIZE];
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(text, sizeof(text), fmt, args);
	va_end(args);
	add(line, 2, text, (int)strlen(text));
}

void nvl_wrap_end(struct nvl_wrap *line)
{
	if (line->column)
		fputc('\n', line->out);
	line->column = 0;
}

void nvl_wrap_print(FILE *out, const char *lead, int indent, const char *text)
{
	struct nvl_wrap line = { out, indent, (int)strlen(lead) };

	fputs(lead, out);
	while (*text) {
		size_t len = strcspn(text, " ");

		add(&line, 1, text, (int)len);
		text += len + strspn(text + len, " ");
	}
	nvl_wrap_end(&line);
}
