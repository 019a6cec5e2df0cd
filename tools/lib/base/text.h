/* SPDX-License-Identifier: GPL-2.0 */
/* Sanitising text from outside, and parsing and printing numbers. */
#ifndef NVL_BASE_TEXT_H
#define NVL_BASE_TEXT_H

#include <stdarg.h>

#include "base/util.h"

/* Room for any name or other text from outside: 255 bytes and the terminator. */
#define NVL_TEXT_SIZE 256
/* Room for a log message, of which the kernel keeps no more, or for a sentence with such names. */
#define NVL_SENTENCE_SIZE 1024

/*
 * Copy @src, turning control characters, direction overrides and broken UTF-8 into '?', and cut
 * it between characters if it is too long. False if it was cut. All text enters the model this
 * way, so whatever is in a snapshot can go to a terminal as it is.
 */
bool nvl_text_copy(char *dst, size_t size, const char *src);
/* The same, but a text that was cut ends in "...". @src is not @dst. */
void nvl_text_shorten(char *dst, size_t size, const char *src);
void nvl_text_format(char *dst, size_t size, const char *fmt, ...) __printf(3, 4);
void nvl_text_vformat(char *dst, size_t size, const char *fmt, va_list args) __printf(3, 0);

/* The same, for arrays. */
#define nvl_text_set(array, src) nvl_text_copy(array, sizeof(array), src)
#define nvl_text_setf(array, ...) nvl_text_format(array, sizeof(array), __VA_ARGS__)

/* Append an item to the list in @array, after @separator unless it is the first. */
#define nvl_text_join(array, separator, fmt, ...) \
	nvl_text_setf(array, "%s%s" fmt, array, (array)[0] ? (separator) : "", __VA_ARGS__)

/* Whether @text equals one of the words that follow it. */
#define nvl_text_is(text, ...) __nvl_text_is(text, (const char *const[]){ __VA_ARGS__, NULL })
bool __nvl_text_is(const char *text, const char *const *words);

/* Strip white space from both ends, in place. */
char *nvl_text_trim(char *text);

/* Whether @text contains @word as a separate word, in any case: "B200" is not in "GB200". */
bool nvl_text_has_word(const char *text, const char *word);

/* Whole-string, locale-free parsing. False for anything else, NaN and infinity included. */
bool nvl_parse_s64(const char *text, s64 *value);
bool nvl_parse_double(const char *text, double *value);
/* A number that fits 64 bits unsigned, rounded down. It is exact if it is written in digits. */
bool nvl_parse_count(const char *text, u64 *count);
/* Seconds, or a number with ms, s, m, min, h or d. */
bool nvl_parse_duration(const char *text, s64 *ms);

/* Returned by value, so that one printf() can hold several: nvl_rate_text(x).text */
struct nvl_short_text {
	char text[32];
};

struct nvl_long_text {
	char text[NVL_TEXT_SIZE];
};

struct nvl_sentence {
	char text[NVL_SENTENCE_SIZE];
};

struct nvl_long_text nvl_textf(const char *fmt, ...) __printf(1, 2);
struct nvl_short_text nvl_rate_text(double bytes_per_sec); /* "41.2 GB/s"; "-" for NaN */
struct nvl_short_text nvl_bytes_text(double bytes); /* "912 TB"; "-" for NaN */
struct nvl_short_text nvl_number_text(double value, const char *unit); /* "87%"; "-" for NaN */
struct nvl_short_text nvl_duration_text(s64 ms); /* "0.3 s", "42 s", "21 min"; "-" if negative */
struct nvl_short_text nvl_time_text(s64 wall_ms); /* "2026-03-01T12:00:00Z" */

#endif
