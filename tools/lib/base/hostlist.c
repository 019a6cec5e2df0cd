// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdio.h>
#include <string.h>

#include "base/text.h"
#include "base/hostlist.h"

#define SEPARATORS ", \t\r\n"
#define MAX_DIGITS 18
#define TOO_LONG "a name is longer than the limit of 255 bytes"

struct range {
	s64 first, last;
	int width;
};

/* Fixed text, then optional ranges of numbers. "r[0-1]_n[1-4]" is an item of two segments. */
struct segment {
	const char *text;
	int text_len;
	struct range *ranges;
	size_t nr_ranges;
};

struct item {
	struct segment *segments;
	size_t nr_segments;
};

static const char *parse_number(const char *text, s64 *number, int *width)
{
	text += strspn(text, " \t");
	*width = (int)strspn(text, "0123456789");
	if (!*width || *width > MAX_DIGITS)
		return NULL;
	*number = strtoll(text, NULL, 10);
	return text + *width + strspn(text + *width, " \t");
}

/* @text follows the "[". Returns what is problem, or NULL. */
static const char *parse_ranges(struct segment *segment, const char *text)
{
	static const char usage[] = "brackets hold numbers and ranges, as in tray[01-09,12]";
	int last_width;

	do {
		struct range *range = array_add(segment->ranges, segment->nr_ranges);

		text = parse_number(text, &range->first, &range->width);
		range->last = range->first;
		if (text && *text == '-')
			text = parse_number(text + 1, &range->last, &last_width);
		if (!text)
			return usage;
		if (range->last < range->first)
			return "a range goes from the lower number to the higher";
	} while (*text++ == ',');

	return text[-1] == ']' ? NULL : usage;
}

/* Leaves *@cursor after the item. Returns what is problem, or NULL. */
static const char *parse_item(struct item *item, const char **cursor)
{
	const char *text = *cursor, *problem = NULL;

	while (!problem && *text && !strchr(SEPARATORS, *text)) {
		struct segment *segment = array_add(item->segments, item->nr_segments);
		const char *close;

		segment->text = text;
		text += strcspn(text, SEPARATORS "[]");
		segment->text_len = (int)(text - segment->text);
		if (*text == ']')
			return "a ']' has no '[' before it";
		if (item->nr_segments >= NVL_TEXT_SIZE)
			return TOO_LONG;
		if (*text != '[')
			break;

		close = strchr(text, ']');
		if (!close)
			return "a '[' is not closed";
		if (memchr(text, ':', close - text))
			segment->text_len = (int)(close + 1 - segment->text);
		else
			problem = parse_ranges(segment, text + 1);
		text = close + 1;
	}
	*cursor = text;
	return problem;
}

static double count_names(struct item *item)
{
	double names = 1;

	array_for_each(segment, item->segments, item->nr_segments) {
		double choices = 0;

		array_for_each(range, segment->ranges, segment->nr_ranges)
			choices += (double)(range->last - range->first + 1);
		if (segment->nr_ranges)
			names *= choices;
	}
	return names;
}

struct expansion {
	size_t *budget;
	nvl_host_visit *visit;
	void *context;
	struct nvl_error *err;
	char name[NVL_TEXT_SIZE];
};

/* Visit every name that continues the first @len bytes of the name with the segments of @rest. */
static int expand(struct expansion *state, size_t len, struct item rest)
{
	struct segment *segment = rest.segments;
	int ret = 0;

	if (len >= sizeof(state->name))
		return nvl_fail(state->err, EINVAL, TOO_LONG);
	if (!rest.nr_segments) {
		--*state->budget;
		return state->visit(state->name, state->context, state->err);
	}
	rest = (struct item){ segment + 1, rest.nr_segments - 1 };
	len += snprintf(state->name + len, sizeof(state->name) - len, "%.*s", segment->text_len,
			segment->text);
	if (!segment->nr_ranges || len >= sizeof(state->name))
		return expand(state, len, rest);
	array_for_each(range, segment->ranges, segment->nr_ranges)
		for (s64 number = range->first; !ret && number <= range->last; number++)
			ret = expand(state,
				     len + snprintf(state->name + len, sizeof(state->name) - len,
						    "%0*lld", range->width, number),
				     rest);
	return ret;
}

int nvl_hostlist_expand(const char *list, size_t *budget, nvl_host_visit *visit, void *context,
			struct nvl_error *err)
{
	struct expansion state = { budget, visit, context, err };
	int ret = 0;

	for (list += strspn(list, SEPARATORS); !ret && *list; list += strspn(list, SEPARATORS)) {
		const char *start = list, *problem;
		struct item item = {};

		problem = parse_item(&item, &list);
		/* A URL is not repeated: it may hold a password. */
		if (problem)
			ret = nvl_fail(err, EINVAL, "'%.60s' is not a list of hosts: %s",
				       strpbrk(start, "@?") ? "..." : start, problem);
		else if (count_names(&item) > (double)*budget)
			ret = nvl_fail(err, E2BIG, "the list has too many names");
		else
			ret = expand(&state, 0, item);
		array_for_each(segment, item.segments, item.nr_segments)
			free(segment->ranges);
		free(item.segments);
	}
	return ret;
}

bool nvl_same_host_name(const char *a, const char *b)
{
	size_t len_a = strlen(a), len_b = strlen(b), len = min(len_a, len_b);

	if (!len || strncasecmp(a, b, len) != 0)
		return false;
	return len_a == len_b || (!memchr(a, '.', len) && (len_a > len ? a : b)[len] == '.');
}
