// SPDX-License-Identifier: GPL-2.0
#include "find.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define PCI_DOMAIN_PADDING "0000" /* nvidia-smi prints eight digits, Linux four */

/* "gpu1" is not "gpu12", but "gpu" is both. */
static bool names(const char *word, const char *name)
{
	size_t len = strlen(word);

	return !strncasecmp(word, name, len) &&
	       !(isdigit((unsigned char)word[len - 1]) && isdigit((unsigned char)name[len]));
}

static bool names_pci(const char *word, const char *pci)
{
	const char *colon = strchr(word, ':');

	if (colon == word + 8 && !strncmp(word, PCI_DOMAIN_PADDING, 4))
		word += 4;
	return strcasestr(pci, word);
}

static bool word_matches(struct part part, const char *word)
{
	const struct nvl_device *dev = part.dev;
	/* A few characters would turn up in some UUID or other by chance. */
	bool specific = strlen(word) >= 4;

	if (strcasestr(part.node->name, word))
		return true;
	if (!dev)
		return false;
	if (names(word, dev->name) || names(word, nvl_name(&nvl_device_states, dev->state)))
		return true;
	if (specific && (names_pci(word, dev->pci) || strcasestr(dev->uuid, word) ||
			 strcasestr(dev->serial, word)))
		return true;
	return part.port && (names(word, nvl_port_name(part.port).text) ||
			     names(word, nvl_name(&nvl_port_states, part.port->state)));
}

bool part_matches(struct part part, const char *query)
{
	char copy[NVL_TEXT_SIZE], *rest;

	nvl_text_set(copy, query);
	for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		if (!word_matches(part, word))
			return false;
	return true;
}

struct matches {
	struct part *parts;
	size_t count;
};

static bool try_part(struct matches *matches, struct part part, const char *query)
{
	if (!part_matches(part, query))
		return false;
	*array_add(matches->parts, matches->count) = part;
	return true;
}

/* A host that matches counts once, not once more for each of its links. */
static void search_node(struct matches *matches, const struct nvl_node *node, const char *query)
{
	if (try_part(matches, (struct part){ node }, query))
		return;
	nvl_for_each_device(dev, node) {
		if (try_part(matches, (struct part){ node, dev }, query))
			continue;
		nvl_for_each_port(port, dev)
			try_part(matches, (struct part){ node, dev, port }, query);
	}
}

static int select_domain(struct scene *scene, const char *query, int nth)
{
	const char **ids = NULL;
	size_t count = 0;

	nvl_for_each_domain(domain, &scene->domains)
		if (strcasestr(domain->id, query) || strcasestr(domain->name, query))
			*array_add(ids, count) = domain->id;
	if (count)
		scene_select_domain(scene, ids[nth % count]);
	free(ids);
	return (int)count;
}

int find_select(struct scene *scene, const char *query, int nth)
{
	struct matches matches = {};

	if (!query[strspn(query, " ")])
		return 0;
	nvl_for_each_domain(domain, &scene->domains)
		array_for_each(node, domain->nodes, domain->nr_nodes)
			search_node(&matches, *node, query);
	if (!matches.count)
		return select_domain(scene, query, nth);
	scene_select(scene, matches.parts[nth % matches.count]);
	free(matches.parts);
	return (int)matches.count;
}
