// SPDX-License-Identifier: GPL-2.0
#include "source/nmx/text.h"

#include <ctype.h>
#include <string.h>

#include "base/text.h"

#define BLANKS " \t\r"

size_t nmx_name_length(const char *line)
{
	size_t len = 0;

	while (isalnum((u8)line[len]) || line[len] == '_' || line[len] == ':')
		len++;
	return isdigit((u8)*line) ? 0 : len;
}

static char *skip_blanks(char *text)
{
	return text + strspn(text, BLANKS);
}

/* Undo the escapes of the value at @text, and end it. Gives what follows its quote, or NULL. */
static char *unquote(char *text)
{
	char *out = text + strcspn(text, "\"\\");

	for (char *in = out; *in; in++) {
		if (*in == '"') {
			*out = '\0';
			return in + 1;
		}
		if (*in == '\\' && in[1] && *++in == 'n')
			*in = '\n';
		*out++ = *in;
	}
	return NULL;
}

/* From after the "{" to after the "}", or NULL. */
static char *parse_labels(char *at, const char *const *names, const char **values, size_t count)
{
	for (at = skip_blanks(at); *at != '}'; at = skip_blanks(at + (*at == ','))) {
		char *name = at, *end = at + nmx_name_length(at), *value = skip_blanks(end);

		if (end == name || *value != '=')
			return NULL;
		value = skip_blanks(value + 1);
		at = *value == '"' ? unquote(++value) : NULL;
		if (!at)
			return NULL;
		*end = '\0';
		for (size_t i = 0; i < count; i++)
			if (*name == *names[i] && !strcmp(name, names[i]))
				values[i] = value;
		at = skip_blanks(at);
		if (*at != ',' && *at != '}')
			return NULL;
	}
	return at + 1;
}

const char *nmx_series_parse(char *rest, const char *const *names, const char **values,
			     size_t nr_labels, struct nmx_series *series)
{
	const char *stamp;
	char *state;

	for (size_t i = 0; i < nr_labels; i++)
		values[i] = "";
	rest = skip_blanks(rest);
	if (*rest == '{')
		rest = parse_labels(rest + 1, names, values, nr_labels);
	if (!rest)
		return "its labels are not name=\"value\", ...";

	series->value = strtok_r(rest, BLANKS, &state);
	if (!series->value)
		return "it has no value";
	stamp = strtok_r(NULL, BLANKS, &state);
	series->stamped = stamp;
	if (stamp && (!nvl_parse_s64(stamp, &series->time_ms) || strtok_r(NULL, BLANKS, &state)))
		return "what follows its value is no timestamp";
	return NULL;
}
