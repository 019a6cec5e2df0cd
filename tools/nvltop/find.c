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

/* One or two letters are within most names. */
static bool is_within(const char *word, const char *name)
{
	if (isdigit((unsigned char)*word) || strlen(word) < 3)
		return names(word, name);
	return strcasestr(name, word);
}

static bool names_job(const char *word, const struct nvl_job *job, const char *user)
{
	return names(word, job->id) || is_within(word, job->name) || names(word, user);
}

/* "down" means the state, and not "download.py". */
static bool is_state(const char *word)
{
	for (unsigned int state = 0; state < nvl_port_states.count; state++)
		if (!strcasecmp(word, nvl_name(&nvl_port_states, state)))
			return true;
	return false;
}

static bool names_process(const char *word, const struct nvl_process *process)
{
	s64 pid;

	return !is_state(word) &&
	       (names_job(word, &process->job, process->user) || is_within(word, process->name) ||
		(nvl_parse_s64(word, &pid) && pid >= 0 && pid == process->pid));
}

/* Of the processes, only those in the job of @member count, unless that is NULL. */
static bool word_matches(struct part part, const struct nvl_process *member, const char *word)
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
	if (array_find(process, dev->processes, dev->nr_processes,
		       (!member || nvl_same_job(process, member)) && names_process(word, process)))
		return true;
	return part.port && (names(word, nvl_port_name(part.port).text) ||
			     names(word, nvl_name(&nvl_port_states, part.port->state)));
}

/* With @group, the words are about that job alone, and not about @part. */
static bool words_match(struct part part, const struct nvl_process *member,
			const struct nvl_job_group *group, const char *query)
{
	char copy[NVL_TEXT_SIZE], *rest;

	nvl_text_set(copy, query);
	for (char *word = strtok_r(copy, " ", &rest); word; word = strtok_r(NULL, " ", &rest))
		if (!(group ? names_job(word, group->job, group->user) :
			      word_matches(part, member, word)))
			return false;
	return true;
}

bool part_matches(struct part part, const char *query)
{
	return words_match(part, NULL, NULL, query);
}

bool job_matches(const struct nvl_job_group *group, const char *query)
{
	return words_match((struct part){}, NULL, group, query);
}

bool job_gpu_matches(const struct nvl_job_gpu *gpu, const char *query)
{
	return words_match((struct part){ gpu->node, gpu->dev }, gpu->process, NULL, query);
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

	nvl_for_each_domain(domain, &scene->domains)
		array_for_each(node, domain->nodes, domain->nr_nodes)
			search_node(&matches, *node, query);
	if (!matches.count)
		return select_domain(scene, query, nth);
	scene_select(scene, matches.parts[nth % matches.count]);
	free(matches.parts);
	return (int)matches.count;
}
