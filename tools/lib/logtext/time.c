// SPDX-License-Identifier: GPL-2.0
#include "logtext/time.h"

#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"

#define BLANKS " \t"
#define NO_ZONE INT64_MIN

static const char *read_fraction(const char *at, s64 *ms)
{
	if ((*at != '.' && *at != ',') || !isdigit((u8)at[1]))
		return at;
	at++;
	for (s64 unit = 100; isdigit((u8)*at); at++, unit /= 10)
		*ms += unit * (*at - '0');
	return at;
}

static const char *read_zone(const char *at, s64 *offset_ms)
{
	struct tm zone = {};
	const char *end = *at == 'Z'		   ? at + 1 :
			  *at == '+' || *at == '-' ? strptime(at, "%z", &zone) :
						     NULL;
	size_t letters = *at == ' ' ? strspn(at + 1, "ABCDEFGHIJKLMNOPQRSTUVWXYZ") : 0;

	if (end) {
		*offset_ms = zone.tm_gmtoff * MSEC_PER_SEC;
		return end;
	}
	if (letters != 3 || (strncmp(at, " UTC ", 5) && strncmp(at, " GMT ", 5)))
		return at;
	*offset_ms = 0;
	return at + 1 + letters;
}

/* @offset_ms is what the date's own zone gave, or NO_ZONE. */
static s64 to_utc(const struct nvl_log_clock *clock, s64 local_ms, s64 offset_ms)
{
	if (offset_ms == NO_ZONE)
		offset_ms = clock->utc_offset_at ? clock->utc_offset_at(local_ms) :
						   clock->utc_offset_ms;
	return local_ms - offset_ms;
}

/* What a date begins with. strptime() is slow to find that a word is no day or month. */
enum date_start {
	START_NONE,
	START_YEAR,
	START_NAME_YEAR,
	START_NAME_NAME,
	START_NAME_DAY
};

static bool is_year(const char *at)
{
	return count_digits(at) == 4 && (at[4] == '-' || at[4] == '/');
}

static enum date_start date_start(const char *at)
{
	const char *next = at;

	if (is_year(at))
		return START_YEAR;
	while (isalpha((u8)*next))
		next++;
	if (next == at || !isblank((u8)*next))
		return START_NONE;
	next += strspn(next, BLANKS);
	return is_year(next)	  ? START_NAME_YEAR :
	       isdigit((u8)*next) ? START_NAME_DAY :
				    START_NAME_NAME;
}

static int two_digits(const char *at)
{
	return isdigit((u8)at[0]) && isdigit((u8)at[1]) ? (at[0] - '0') * 10 + at[1] - '0' : -1;
}

/* The lines of a log mostly share their minute, and strptime() and timegm() are slow. */
static const char *read_iso_date(const char *at, const struct nvl_log_clock *clock, s64 *time_ms)
{
	static __thread char minute[sizeof("2026-03-01T14:05:")];
	static __thread s64 minute_ms;
	const size_t len = sizeof(minute) - 1;
	s64 offset = NO_ZONE;
	const char *end;
	int seconds;

	if (!minute[0] || strncmp(at, minute, len)) {
		struct tm date = {};

		if (strptime(at, "%Y-%m-%dT%H:%M:", &date) != at + len)
			return NULL;
		memcpy(minute, at, len);
		minute_ms = timegm(&date) * MSEC_PER_SEC;
	}
	seconds = two_digits(at + len);
	if (seconds < 0)
		return NULL;
	*time_ms = minute_ms + seconds * MSEC_PER_SEC;
	end = read_zone(read_fraction(at + len + 2, time_ms), &offset);
	*time_ms = to_utc(clock, *time_ms, offset);
	return end;
}

static const char *read_date(const char *at, const struct nvl_log_clock *clock, s64 *time_ms)
{
	static const struct {
		enum date_start start;
		const char *text;
	} formats[] = {
		{ START_YEAR, "%Y-%m-%d %H:%M:%S" },
		{ START_YEAR, "%Y/%m/%d %H:%M:%S" },
		{ START_NAME_YEAR, "%a %Y-%m-%d %H:%M:%S" },
		{ START_NAME_NAME, "%a %b %d %H:%M:%S %Y" },
		{ START_NAME_DAY, "%b %d %H:%M:%S" },
		{ START_NAME_DAY, "%b %d %Y %H:%M:%S" },
	};
	time_t tomorrow = (clock->now_ms + NVL_DAY_MS) / MSEC_PER_SEC;
	enum date_start start = date_start(at);

	if (start == START_NONE)
		return NULL;
	if (start == START_YEAR && strnlen(at, 11) == 11 && at[10] == 'T')
		return read_iso_date(at, clock, time_ms);
	array_for_each(format, formats, ARRAY_SIZE(formats)) {
		s64 fraction = 0, offset = NO_ZONE;
		const char *end, *zoned;
		struct tm date = {};

		if (format->start != start)
			continue;
		/* Only this kind may lack the year, and gmtime_r() is slow. */
		if (start == START_NAME_DAY)
			gmtime_r(&tomorrow, &date);
		end = strptime(at, format->text, &date);
		if (!end)
			continue;
		/* Syslog gives no year: take the latest that is not in the future. */
		if (start == START_NAME_DAY && !strstr(format->text, "%Y") &&
		    timegm(&(struct tm){ date.tm_sec, date.tm_min, date.tm_hour, date.tm_mday,
					 date.tm_mon, date.tm_year }) > tomorrow)
			date.tm_year--;
		end = read_fraction(end, &fraction);
		zoned = read_zone(end, &offset);
		/* journalctl -o short-full always names the zone; it is taken for the local one. */
		if (zoned == end && start == START_NAME_YEAR && *end == ' ')
			zoned = end + 1 + strcspn(end + 1, BLANKS);
		*time_ms = to_utc(clock, timegm(&date) * MSEC_PER_SEC + fraction, offset);
		return zoned;
	}
	return NULL;
}

/* "171167.620236" since boot, or since 1970. */
static const char *read_seconds(const char *at, enum nvl_log_time *kind, s64 *time_ms)
{
	size_t digits = count_digits(at);
	const char *end;

	if (!digits || digits > 11)
		return NULL;
	*time_ms = strtoll(at, NULL, 10) * MSEC_PER_SEC;
	*kind = digits >= 10 ? NVL_LOG_WALL : NVL_LOG_UPTIME;
	end = read_fraction(at + digits, time_ms);
	return end != at + digits && strchr(BLANKS "]", *end) ? end : NULL;
}

const char *nvl_log_time_read(const char *at, const struct nvl_log_clock *clock,
			      enum nvl_log_time *kind, s64 *time_ms)
{
	*kind = NVL_LOG_WALL;
	return read_date(at, clock, time_ms) ?: read_seconds(at, kind, time_ms);
}
