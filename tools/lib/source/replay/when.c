// SPDX-License-Identifier: GPL-2.0
/* Times as users type them, resolved against a timeline. */
#include <errno.h>
#include <string.h>
#include <time.h>

#include "base/clock.h"
#include "source/replay/timeline.h"

/* "03:12" names a whole minute, and "03:12:40" a second. A recording may start within either. */
static s64 precision_of(const char *text)
{
	const char *minutes = strchr(text, ':');

	return minutes && minutes[1 + strspn(minutes + 1, "0123456789")] != ':' ?
		       60 * MSEC_PER_SEC :
		       MSEC_PER_SEC;
}

/* What follows the minutes: ":SS", ".fff" and a zone, each if present. */
static bool finish_time(const char *rest, struct tm *fields, s64 *time_ms)
{
	const char *after_seconds = strptime(rest, ":%S", fields);
	s64 fraction_ms = 0, scale = 100;
	int day = fields->tm_mday;

	rest = after_seconds ?: rest;
	if (after_seconds && (*rest == '.' || *rest == ','))
		for (rest++; *rest >= '0' && *rest <= '9'; rest++, scale /= 10)
			fraction_ms += (*rest - '0') * scale;
	rest += strspn(rest, " ");

	if (!*rest) {
		fields->tm_isdst = -1;
		*time_ms = mktime(fields) * MSEC_PER_SEC;
	} else {
		s64 offset;

		rest = strptime(strcasecmp(rest, "UTC") && strcmp(rest, "z") ? rest : "Z", "%z",
				fields);
		if (!rest || *rest)
			return false;
		offset = fields->tm_gmtoff;
		*time_ms = (timegm(fields) - offset) * MSEC_PER_SEC;
	}
	*time_ms += fraction_ms;
	/* Both functions would turn 30 February into March. */
	return fields->tm_mday == day;
}

static bool parse_date_and_time(const char *text, s64 *time_ms)
{
	struct tm fields = {};
	const char *rest = strptime(text, "%Y-%m-%d", &fields);

	if (!rest || !*rest || !strchr("Tt ", *rest))
		return false;
	rest = strptime(rest + 1, "%H:%M", &fields);
	return rest && finish_time(rest, &fields, time_ms);
}

/* How many days of the timeline hold this time of day; 0 also for text that is no such time. */
static int parse_time_of_day(const struct nvl_timeline *timeline, const char *text, s64 *time_ms)
{
	int found = 0;

	/* A zone can put it on the local day before or after. */
	for (s64 day_ms = timeline->start_ms - NVL_DAY_MS;
	     day_ms < timeline->end_ms + 2 * NVL_DAY_MS && found < 2; day_ms += NVL_DAY_MS) {
		time_t seconds = day_ms / MSEC_PER_SEC;
		struct tm fields;
		const char *rest;
		s64 candidate_ms;

		localtime_r(&seconds, &fields);
		fields.tm_sec = 0;
		rest = strptime(text, "%H:%M", &fields);
		if (!rest || !finish_time(rest, &fields, &candidate_ms))
			return 0;
		if (candidate_ms > timeline->start_ms - precision_of(text) &&
		    candidate_ms <= timeline->end_ms && (!found || candidate_ms != *time_ms)) {
			*time_ms = candidate_ms;
			found++;
		}
	}
	return found;
}

static bool parse_relative(const struct nvl_timeline *timeline, const char *text, s64 *time_ms)
{
	s64 span_ms;

	if (!strcasecmp(text, "start") || !strcasecmp(text, "end")) {
		*time_ms = strcasecmp(text, "end") ? timeline->start_ms : timeline->latest_ms;
		return true;
	}
	if (!*text || !strchr("+-@", *text) || !nvl_parse_duration(text + 1, &span_ms))
		return false;
	*time_ms = *text == '+' ? timeline->start_ms + span_ms :
		   *text == '-' ? timeline->latest_ms - span_ms :
				  span_ms;
	return true;
}

int nvl_timeline_arg(const struct nvl_timeline *timeline, const struct nvl_args *args,
		     const char *name, s64 *time_ms, struct nvl_error *err)
{
	struct nvl_short_text start = nvl_time_text(timeline->start_ms);
	struct nvl_short_text end = nvl_time_text(timeline->end_ms);
	const char *text = nvl_arg(args, name);
	s64 parsed_ms = 0;
	int found = 1;

	if (!text)
		return 0;
	if (!parse_relative(timeline, text, &parsed_ms) && !parse_date_and_time(text, &parsed_ms))
		found = parse_time_of_day(timeline, text, &parsed_ms);
	if (found > 1)
		return nvl_fail(err, EINVAL,
				"--%s %s comes more than once between %s and %s: add the date",
				name, text, start.text, end.text);
	if (!found)
		return nvl_fail(
			err, EINVAL,
			"--%s takes a time from %s to %s, or start, end, +90s or -5m, not '%s'; a time with no zone is local",
			name, start.text, end.text, text);
	if (parsed_ms <= timeline->start_ms - precision_of(text) || parsed_ms > timeline->end_ms)
		return nvl_fail(err, EINVAL, "--%s %s is %s, outside the recording: %s to %s", name,
				text, nvl_time_text(parsed_ms).text, start.text, end.text);
	*time_ms = max(parsed_ms, timeline->start_ms);
	return 0;
}

int nvl_time_arg(const struct nvl_args *args, const char *name, s64 *time_ms, struct nvl_error *err)
{
	const char *text = nvl_arg(args, name);
	s64 parsed_ms, age_ms;

	if (!text)
		return 0;
	/* A number with no unit may be meant as a year. */
	if (text[strspn(text, "-0123456789")] && nvl_parse_duration(text + (*text == '-'), &age_ms))
		parsed_ms = nvl_wall_ms() - age_ms;
	else if (!parse_date_and_time(text, &parsed_ms) &&
		 !parse_date_and_time(nvl_textf("%s 00:00", text).text, &parsed_ms))
		return nvl_fail(
			err, EINVAL,
			"--%s takes 2026-03-01, 2026-03-01T14:05Z or an age such as 2h, not '%s'; a time with no zone is local",
			name, text);
	*time_ms = max(parsed_ms, 0LL);
	return 0;
}
