// SPDX-License-Identifier: GPL-2.0
/*
 * Disguises identifiers in text, with the stand-ins that the capture has. They are found by their
 * labels and not only by the values that we read, because where the two differ, or where we read
 * none, nvidia-smi's must not get out either.
 */
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "selftest.h"
#include "values.h"

#define UUID_PREFIX "GPU-"
#define MIG_PREFIX "MIG-"
#define MIN_KNOWN_LENGTH 8 /* a shorter serial number could be any count */

/* A label matches if it ends in one of these. The first match counts. */
static const struct label {
	const char *ending;
	enum identifier kind;
} labels[] = {
	{ "Chassis Serial Number", ID_CHASSIS },
	{ "Serial Number", ID_SERIAL },
	{ "ClusterUUID", ID_CLUSTER },
	{ "UUID", ID_GPU_UUID },
	{ "GUID", ID_GUID },
	{ "PDI", ID_PDI },
	{ "Hostname", ID_SERIAL },
	{ "Host Name", ID_SERIAL },
};

struct redactor {
	struct disguise *disguise;
	FILE *out;
	bool in_process; /* after a process's id, and before its memory */
	bool in_name; /* a process's name may have line breaks in it */
};

static const char *replacement_of(struct disguise *disguise, const char *word)
{
	if ((!strncmp(word, UUID_PREFIX, strlen(UUID_PREFIX)) ||
	     !strncmp(word, MIG_PREFIX, strlen(MIG_PREFIX))) &&
	    strspn(word + strlen(UUID_PREFIX), "0123456789abcdefABCDEF") >= MIN_KNOWN_LENGTH)
		return disguise_value(disguise, ID_GPU_UUID, word);

	for (enum identifier kind = ID_NONE; kind < NR_IDENTIFIERS; kind++)
		if (kind != ID_PROCESS && strlen(word) >= MIN_KNOWN_LENGTH &&
		    disguise_known(disguise, kind, word))
			return disguise_known(disguise, kind, word);
	return word;
}

static void redact_words(struct redactor *redactor, const char *text)
{
	while (*text) {
		size_t length = 0;
		char *word;

		while (isalnum((unsigned char)text[length]) || text[length] == '-')
			length++;
		if (!length) {
			fputc(*text++, redactor->out);
			continue;
		}
		word = xasprintf("%.*s", (int)length, text);
		fputs(replacement_of(redactor->disguise, word), redactor->out);
		free(word);
		text += length;
	}
}

/* "N/A" and sentences such as "Insufficient Permissions" stand in place of an identifier. */
static enum identifier identifier_of(const char *label, const char *value)
{
	size_t length = strlen(label);

	if (!strcmp(value, "N/A"))
		return ID_NONE;
	if (!strcmp(label, "Name"))
		return ID_PROCESS;
	if (strchr(value, ' ') && !strpbrk(value, "0123456789"))
		return ID_NONE;
	array_for_each(row, labels, ARRAY_SIZE(labels))
		if (length >= strlen(row->ending) &&
		    !strcasecmp(label + length - strlen(row->ending), row->ending))
			return row->kind;
	return ID_NONE;
}

/* A line of -q is "label : value". In the other commands' lines, a UUID follows other text. */
static void redact_line(struct redactor *redactor, const char *line, const char *newline)
{
	const char *colon = strchrnul(line, ':'), *label, *value;
	char *before = xasprintf("%.*s", (int)(colon - line), line);
	char *after = xstrdup(*colon ? colon + 1 : "");
	enum identifier kind;

	label = nvl_text_trim(before);
	value = nvl_text_trim(after);
	kind = identifier_of(label, value);
	if (!strcmp(label, "Used GPU Memory"))
		redactor->in_process = redactor->in_name = false;

	if (!redactor->in_name) {
		if (kind == ID_NONE || !*value)
			redact_words(redactor, line);
		else
			fprintf(redactor->out, "%.*s: %s", (int)(colon - line), line,
				disguise_value(redactor->disguise, kind, value));
		fputs(newline, redactor->out);
	}
	redactor->in_process |= !strcmp(label, "Process ID");
	redactor->in_name |= redactor->in_process && kind == ID_PROCESS;
	free(before);
	free(after);
}

static void redact_text(struct disguise *disguise, struct json_object *string)
{
	char *copy = xstrdup(json_object_get_string(string)), *rest = copy, *result = NULL;
	size_t length;
	struct redactor redactor = { disguise, open_memstream(&result, &length) };

	while (rest) {
		const char *line = strsep(&rest, "\n");

		redact_line(&redactor, line, rest ? "\n" : "");
	}
	fclose(redactor.out);
	json_object_set_string(string, result);
	free(result);
	free(copy);
}

static void redact_value(struct disguise *disguise, enum identifier kind,
			 struct json_object *string)
{
	char *copy = xstrdup(json_object_get_string(string));

	json_object_set_string(string, disguise_value(disguise, kind, copy));
	free(copy);
}

void selftest_redact(struct disguise *disguise, struct json_object *results)
{
	for_each_item(difference, member(member(results, "comparison"), "differences")) {
		enum identifier kind = rule_of(member_text(difference, "name"))->identifier;

		if (kind == ID_NONE)
			continue;
		for_each_item(ours, member(difference, "ours"))
			redact_value(disguise, kind, ours);
		redact_value(disguise, kind, member(difference, "nvidia_smi"));
	}
	for_each_item(run, member(results, "nvidia_smi"))
		if (member(run, "output"))
			redact_text(disguise, member(run, "output"));
}
