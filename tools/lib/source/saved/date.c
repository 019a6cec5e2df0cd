// SPDX-License-Identifier: GPL-2.0
#include "source/saved/date.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "model/snapshot.h"

#define DIGITS "0123456789"
#define FIRST_YEAR 2010
#define LAST_YEAR 2099
#define LONGEST_DATE 48

bool saved_zone_parse(const char *word, s64 *utc_offset_ms)
{
	/* CST, IST and BST each name several zones. */
	static const struct {
		const char *name;
		int hours;
	} zones[] = {
		{ "UTC", 0 },  { "GMT", 0 },  { "CET", 1 },  { "CEST", 2 }, { "EET", 2 },
		{ "EEST", 3 }, { "MSK", 3 },  { "HKT", 8 },  { "JST", 9 },  { "KST", 9 },
		{ "EST", -5 }, { "EDT", -4 }, { "MST", -7 }, { "MDT", -6 }, { "PST", -8 },
		{ "PDT", -7 }, { "CDT", -5 },
	};
	struct tm zone = {};
	const char *end = strptime(word, "%z", &zone);

	if (end && !*end) {
		*utc_offset_ms = zone.tm_gmtoff * MSEC_PER_SEC;
		return true;
	}
	array_for_each(row, zones, ARRAY_SIZE(zones)) {
		if (!strcmp(word, row->name)) {
			*utc_offset_ms = row->hours * 3600 * MSEC_PER_SEC;
			return true;
		}
	}
	return false;
}

static bool is_year(const char *text)
{
	long year = strtol(text, NULL, 10);

	return strspn(text, DIGITS) == 4 && year >= FIRST_YEAR && year <= LAST_YEAR;
}

/* Take the zone out of @text, since strptime() knows no names and the year may follow it. */
static void cut_zone(char *text, struct saved_date *date)
{
	char *time = strchr(text, ':'), *zone, saved;
	size_t len;

	if (!time)
		return;
	zone = time + strspn(time, DIGITS ":.,");
	zone += strspn(zone, " ");
	if (!strncmp(zone, "AM", 2) || !strncmp(zone, "PM", 2))
		zone += 2 + strspn(zone + 2, " ");
	len = strcspn(zone, " ");
	if (!len || len > strlen("+00:00") || !(isupper((u8)*zone) || strchr("+-", *zone)))
		return;
	saved = zone[len];
	zone[len] = '\0';
	date->has_zone = saved_zone_parse(zone, &date->utc_offset_ms);
	zone[len] = saved;
	memset(zone, ' ', len);
}

/* The same for a fraction of a second, which it returns. */
static s64 cut_fraction(char *text)
{
	char *point = strpbrk(strrchr(text, ':') ?: "", ".,"), *at = point;
	s64 ms = 0;

	if (!point)
		return 0;
	for (s64 unit = 100; isdigit((u8)at[1]); unit /= 10)
		ms += unit * (*++at - '0');
	memset(point, ' ', at + 1 - point);
	return ms;
}

bool saved_date_parse(const char *text, struct saved_date *date)
{
	static const char *const layouts[] = {
		"%a %b %d %T %Y ",
		"%a %b %d %I:%M:%S %p %Y ",
		"%a %d %b %Y %I:%M:%S %p ",
		"%a %d %b %Y %T ",
		"%a %d %b %T %Y ",
		"%a, %d %b %Y %T ",
		"%Y-%m-%dT%H:%M:%S ",
		"%Y-%m-%d %T ",
		"%m/%d/%Y %T ",
	};
	char copy[LONGEST_DATE + 1];
	s64 fraction_ms;

	if (strnlen(text, sizeof(copy)) > LONGEST_DATE || strchr(text, ':') == strrchr(text, ':'))
		return false;
	*date = (struct saved_date){};
	nvl_text_set(copy, text);
	cut_zone(copy, date);
	fraction_ms = cut_fraction(copy);

	array_for_each(layout, layouts, ARRAY_SIZE(layouts)) {
		struct tm parts = {};
		const char *end = strptime(copy, *layout, &parts);

		if (!end || *end || parts.tm_year + 1900 < FIRST_YEAR ||
		    parts.tm_year + 1900 > LAST_YEAR)
			continue;
		date->local_ms = timegm(&parts) * MSEC_PER_SEC + fraction_ms;
		return true;
	}
	return false;
}

s64 saved_date_year_end(const char *text)
{
	for (; *(text += strcspn(text, DIGITS)); text += strspn(text, DIGITS)) {
		struct tm end = { .tm_mon = 11, .tm_mday = 30, .tm_hour = 23, .tm_min = 59 };

		if (!is_year(text))
			continue;
		end.tm_year = (int)strtol(text, NULL, 10) - 1900;
		return timegm(&end) * MSEC_PER_SEC;
	}
	return NVL_UNKNOWN;
}
