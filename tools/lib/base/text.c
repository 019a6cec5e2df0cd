// SPDX-License-Identifier: GPL-2.0
#include "base/text.h"

#include <ctype.h>
#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "base/vector.h"

/* mbrtowc() would follow the user's locale, and the model's text is UTF-8 in every one. */
static size_t decode_utf8(const u8 *text, u32 *code)
{
	static const u32 min_code[] = { [2] = 0x80, [3] = 0x800, [4] = 0x10000 };
	size_t len = text[0] >= 0xf0 ? 4 : text[0] >= 0xe0 ? 3 : 2;

	if (text[0] < 0xc0 || text[0] > 0xf4)
		return 0;
	*code = text[0] & (0x7f >> len);
	for (size_t i = 1; i < len; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < min_code[len] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return len;
}

/* Controls, line and paragraph separators, and the marks that reorder what follows them. */
static bool acts_on_terminal(u32 code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069);
}

bool nvl_text_copy(char *dst, size_t size, const char *src)
{
	size_t used = 0, room = size ? strnlen(src, size - 1) : 0;
	bool complete;

	for (; used + sizeof(nvl_bytes) <= room;
	     used += sizeof(nvl_bytes), src += sizeof(nvl_bytes)) {
		nvl_bytes bytes = nvl_bytes_load(src);

		if (nvl_bytes_any((bytes < ' ') | (bytes > '~')))
			break;
		memcpy(dst + used, &bytes, sizeof(bytes));
	}
	while (used + 1 < size && *src >= ' ' && *src <= '~')
		dst[used++] = *src++;
	while (*src) {
		u32 code = (u8)*src;
		size_t len = code < 0x80 ? 1 : decode_utf8((const u8 *)src, &code);
		bool safe = len && !acts_on_terminal(code);

		if (used + (safe ? len : 1) >= size)
			break;
		if (!safe) {
			dst[used++] = '?';
			src += len ?: 1;
			continue;
		}
		while (len--)
			dst[used++] = *src++;
	}
	complete = !*src;
	dst[used] = '\0';
	return complete;
}

void nvl_text_shorten(char *dst, size_t size, const char *src)
{
	if (nvl_text_copy(dst, size, src))
		return;
	nvl_text_copy(dst, size - strlen("..."), src);
	memcpy(dst + strlen(dst), "...", sizeof("..."));
}

void nvl_text_vformat(char *dst, size_t size, const char *fmt, va_list args)
{
	char raw[4096];

	vsnprintf(raw, sizeof(raw), fmt, args);
	nvl_text_copy(dst, size, raw);
}

void nvl_text_format(char *dst, size_t size, const char *fmt, ...)
{
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(dst, size, fmt, args);
	va_end(args);
}

struct nvl_long_text nvl_textf(const char *fmt, ...)
{
	struct nvl_long_text out;
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(out.text, sizeof(out.text), fmt, args);
	va_end(args);
	return out;
}

bool __nvl_text_is(const char *text, const char *const *words)
{
	while (*words && strcmp(text, *words))
		words++;
	return *words;
}

char *nvl_text_trim(char *text)
{
	size_t len;

	while (isspace((u8)*text))
		text++;
	for (len = strlen(text); len && isspace((u8)text[len - 1]); len--)
		text[len - 1] = '\0';
	return text;
}

bool nvl_text_has_word(const char *text, const char *word)
{
	for (const char *at = text; (at = strcasestr(at, word)); at++)
		if ((at == text || !isalnum((u8)at[-1])) && !isalnum((u8)at[strlen(word)]))
			return true;
	return false;
}

bool nvl_parse_s64(const char *text, s64 *value)
{
	char *end;
	s64 parsed;

	errno = 0;
	parsed = strtoll(text, &end, 10);
	if (errno || end == text || *end)
		return false;
	*value = parsed;
	return true;
}

bool nvl_parse_double(const char *text, double *value)
{
	/* glibc hands out one static object for "C". */
	locale_t plain = newlocale(LC_ALL_MASK, "C", NULL);
	double parsed;
	char *end;

	parsed = strtod_l(text, &end, plain);
	freelocale(plain);
	if (end == text || *end || !isfinite(parsed))
		return false;
	*value = parsed;
	return true;
}

bool nvl_parse_count(const char *text, u64 *count)
{
	double number;

	if (!nvl_parse_double(text, &number) || number < 0 || number >= 0x1p64)
		return false;
	*count = text[strspn(text, "0123456789")] ? (u64)number : strtoull(text, NULL, 10);
	return true;
}

bool nvl_parse_duration(const char *text, s64 *ms)
{
	static const struct {
		const char *word;
		double ms;
	} units[] = {
		{ "", 1e3 },	  { "ms", 1 },	      { "s", 1e3 },
		{ "m", 60e3 },	  { "min", 60e3 },    { "h", 3600e3 },
		{ "d", 86400e3 }, { "day", 86400e3 }, { "days", 86400e3 },
	};
	size_t len = strspn(text, "0123456789.");
	const char *word = text + len + strspn(text + len, " ");
	char digits[16];
	double count;

	if (len >= sizeof(digits))
		return false;
	nvl_text_copy(digits, len + 1, text);
	if (!nvl_parse_double(digits, &count))
		return false;
	array_for_each(unit, units, ARRAY_SIZE(units)) {
		if (!strcasecmp(word, unit->word) && count * unit->ms < 1e15) {
			*ms = llround(count * unit->ms);
			return true;
		}
	}
	return false;
}

/* Three significant digits, in decimal units. */
static struct nvl_short_text scaled_text(double value, const char *unit)
{
	static const char *const prefixes[] = { "", "k", "M", "G", "T", "P", "E" };
	struct nvl_short_text out = { "-" };
	size_t step = 0;
	int decimals;

	if (isnan(value))
		return out;
	for (; value >= 999.5 && step + 1 < ARRAY_SIZE(prefixes); step++)
		value /= 1000;
	decimals = !step || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
	nvl_text_setf(out.text, "%.*f %s%s", decimals, value, prefixes[step], unit);
	return out;
}

struct nvl_short_text nvl_rate_text(double bytes_per_sec)
{
	return scaled_text(bytes_per_sec, "B/s");
}

struct nvl_short_text nvl_bytes_text(double bytes)
{
	return scaled_text(bytes, "B");
}

struct nvl_short_text nvl_number_text(double value, const char *unit)
{
	struct nvl_short_text out = { "-" };

	if (!isnan(value))
		nvl_text_setf(out.text, "%.0f%s", value, unit);
	return out;
}

struct nvl_short_text nvl_duration_text(s64 ms)
{
	struct nvl_short_text out = { "-" };
	s64 seconds = ms / MSEC_PER_SEC;

	if (ms < 0)
		return out;
	if (seconds < 10 && ms % MSEC_PER_SEC >= 100)
		nvl_text_setf(out.text, "%lld.%lld s", seconds, ms % MSEC_PER_SEC / 100);
	else if (seconds < 120)
		nvl_text_setf(out.text, "%lld s", seconds);
	else if (seconds < 2 * 3600)
		nvl_text_setf(out.text, "%lld min", seconds / 60);
	else if (seconds < 2 * 86400)
		nvl_text_setf(out.text, "%lld h", seconds / 3600);
	else
		nvl_text_setf(out.text, "%lld days", seconds / 86400);
	return out;
}

struct nvl_short_text nvl_time_text(s64 wall_ms)
{
	struct nvl_short_text out = { "-" };
	time_t seconds = wall_ms / MSEC_PER_SEC;
	struct tm utc;

	if (wall_ms >= 0 && gmtime_r(&seconds, &utc))
		strftime(out.text, sizeof(out.text), "%Y-%m-%dT%H:%M:%SZ", &utc);
	return out;
}
