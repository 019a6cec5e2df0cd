// SPDX-License-Identifier: GPL-2.0
#include "words.h"

#include <string.h>

#include "base/clock.h"

#define INDENT 2

const char *const direction_labels[NR_DIRECTIONS] = { "TX", "RX" };

static bool continues_character(char byte)
{
	return (byte & 0xc0) == 0x80;
}

void print_wrapped(FILE *out, const char *fmt, ...)
{
	char paragraph[2 * NVL_SENTENCE_SIZE];
	const char *text = paragraph;
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(paragraph, sizeof(paragraph), fmt, args);
	va_end(args);
	for (int indent = 0; *text; indent = INDENT) {
		int len = strnlen(text, REPORT_WIDTH - indent);
		const char *space = text[len] ? memrchr(text, ' ', len + 1) : NULL;

		if (space && space > text + INDENT)
			len = space - text;
		while (continues_character(text[len]))
			len--;
		fprintf(out, "%*s%.*s\n", indent, "", len, text);
		text += len + strspn(text + len, " ");
	}
}

static struct nvl_short_text number_text(double value, const char *fmt, ...) __printf(2, 3);

static struct nvl_short_text number_text(double value, const char *fmt, ...)
{
	struct nvl_short_text out = { "-" };
	va_list args;

	va_start(args, fmt);
	if (isfinite(value))
		nvl_text_vformat(out.text, sizeof(out.text), fmt, args);
	va_end(args);
	return out;
}

struct nvl_short_text percent_text(double ratio)
{
	if (ratio > 0 && ratio < 0.005)
		return number_text(ratio, "<1%%");
	return ratio >= 9.995 ? number_text(ratio, ">999%%") :
				number_text(ratio, "%.0f%%", 100 * ratio);
}

struct nvl_short_text change_text(double ratio)
{
	if (fabs(ratio) < 0.005)
		return number_text(ratio, "0%%");
	return ratio >= 9.995 ? number_text(ratio, ">999%%") :
				number_text(ratio, "%+.0f%%", 100 * ratio);
}

struct nvl_short_text count_text(double count)
{
	return count < 1e6 ? number_text(count, "%.0f", ceil(count)) :
			     number_text(count, "%.1e", count);
}

struct nvl_short_text clock_text(double hertz)
{
	return number_text(hertz, "%.0f MHz", hertz / 1e6);
}

struct nvl_short_text elapsed_text(double ms)
{
	double seconds = round(ms / MSEC_PER_SEC);

	if (!(ms >= 0))
		return number_text(NAN, "-");
	if (seconds < 600)
		return number_text(ms, "%.*f s", seconds < 10 ? 3 : 1, ms / MSEC_PER_SEC);
	return number_text(ms, "%.0f:%02.0f:%02.0f", floor(seconds / 3600),
			   floor(fmod(seconds, 3600) / 60), fmod(seconds, 60));
}

struct nvl_long_text gpus_text(const struct result *result)
{
	size_t hosts = result_count_hosts(result);

	if (!hosts)
		return nvl_textf("no GPU");
	if (hosts > 1)
		return nvl_textf("%zu GPUs on %zu hosts", result->nr_gpus, hosts);
	return nvl_textf("%zu GPU%s on %s", result->nr_gpus, result->nr_gpus > 1 ? "s" : "",
			 result->gpus->node);
}

struct nvl_long_text ending_text(const struct result *result)
{
	if (result->signal != NVL_UNKNOWN)
		return nvl_textf("killed by signal %lld (%s)", result->signal,
				 strsignal(result->signal));
	if (result->exit_code != NVL_UNKNOWN)
		return nvl_textf("exit code %lld", result->exit_code);
	return (struct nvl_long_text){};
}
