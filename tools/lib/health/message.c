// SPDX-License-Identifier: GPL-2.0
/* Evidence of any length. The verdict owns the texts, so a finding can be moved or dropped. */
#include <stdio.h>
#include <string.h>

#include "health/symptom.h"

void nvl_message_append(struct nvl_health *health, const char **text, const char *fmt, ...)
{
	char *more, *joined;
	va_list args;

	va_start(args, fmt);
	if (vasprintf(&more, fmt, args) < 0)
		abort();
	va_end(args);
	joined = xasprintf("%s%s", *text ?: "", more);
	free(more);
	*array_add(health->texts, health->nr_texts) = joined;
	*text = joined;
}

void nvl_message_list_add(struct message_list *list, const char *item, bool brief)
{
	size_t len = strlen(item);
	void **seen = nvl_map_slot(&list->seen, item);

	/* Searching all of it would be slow for a storm of messages. */
	if (*seen || (list->text && memmem(list->text, list->brief_len, item, len)))
		return;
	*seen = list;
	list->text = xrealloc(list->text, list->len + len + sizeof("; "), 1);
	list->len += sprintf(list->text + list->len, "%s%s", list->count++ ? "; " : "", item);
	if (brief) {
		list->brief_len = list->len;
		list->brief_count = list->count;
	}
}

void nvl_message_list_write(struct message_list *list, const char *end, struct nvl_health *health,
			    char *brief, size_t size, const char **full)
{
	size_t more = list->count - list->brief_count;
	char *text = xasprintf("%.*s%s%s", (int)list->brief_len, list->text,
			       more ? nvl_textf("; and %zu more", more).text : "", end);

	nvl_text_shorten(brief, size, text);
	if (more || strlen(text) >= size)
		nvl_message_append(health, full, "%s%s", list->text, end);
	free(text);
	free(list->text);
	nvl_map_clear(&list->seen, NULL);
	*list = (struct message_list){};
}

void nvl_finding_add_sentence(struct nvl_health *health, struct nvl_finding *finding,
			      const char *sentence)
{
	char *brief = xasprintf("%s %s", finding->message, sentence);

	nvl_message_append(health, &finding->full_message, "%s %s",
			   finding->full_message ? "" : finding->message, sentence);
	nvl_text_shorten(finding->message, sizeof(finding->message), brief);
	free(brief);
}
