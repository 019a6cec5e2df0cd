// SPDX-License-Identifier: GPL-2.0
/*
 * From Slurm's blocks to candidates. slurm.conf maps a node's name to its host name and address,
 * and may put the node in a block, which overrides the topology file.
 */
#include <ctype.h>
#include <errno.h>
#include <string.h>

#include "base/map.h"
#include "discovery/candidates.h"
#include "base/hostlist.h"
#include "discovery/slurm.h"

/* Of all lists together. Slurm itself takes 65,536 nodes. */
#define MAX_NAMES (1 << 20)
#define SEPARATORS ", \t"

struct names {
	char **list;
	size_t count;
};

struct search {
	struct nvl_candidates *found;
	const char *host_name;
	size_t budget;
	/* By node name, for the nodes that slurm.conf gives another host name or an address. */
	struct nvl_map host_names, addresses;
	struct nvl_map placements; /* by node name: the NodeName line that gives its Topology= */
	struct nvl_map topologies; /* those that are made of blocks */
	struct nvl_map our_blocks; /* by "TOPOLOGY:BLOCK" */
};

static int add_name(const char *name, void *context, struct nvl_error *err)
{
	struct names *names = context;

	*array_add(names->list, names->count) = xstrdup(name);
	return 0;
}

static void names_free(struct names *names)
{
	array_for_each(name, names->list, names->count)
		free(*name);
	free(names->list);
}

static int expand(struct search *search, const char *list, struct names *names,
		  struct nvl_error *err)
{
	int ret = list ? nvl_hostlist_expand(list, &search->budget, add_name, names, err) : 0;

	if (ret == -E2BIG)
		nvl_error_set(err, "more names than the limit of %d", MAX_NAMES);
	return ret;
}

/* For a list that has been counted against the limit already. */
static int expand_again(const char *list, struct names *names, struct nvl_error *err)
{
	size_t budget = MAX_NAMES;

	return nvl_hostlist_expand(list, &budget, add_name, names, err);
}

/* Slurm's node names ignore case. */
static struct nvl_long_text key_of(const char *name)
{
	struct nvl_long_text key = {};

	for (size_t i = 0; name[i] && i < sizeof(key.text) - 1; i++)
		key.text[i] = (char)tolower((u8)name[i]);
	return key;
}

/* The first line that names a node counts. */
static void remember(struct nvl_map *map, const char *name, const char *value)
{
	void **slot = nvl_map_slot(map, key_of(name).text);

	*slot = *slot ?: xstrdup(value);
}

static void mark(struct nvl_map *map, const char *key, const struct nvl_slurm_entry *entry)
{
	void **slot = nvl_map_slot(map, key);

	*slot = *slot ?: (void *)entry;
}

static const char *look_up(const struct nvl_map *map, const char *name)
{
	return (const char *)nvl_map_get(map, key_of(name).text) ?: name;
}

/* Slurm pairs the lists in order, and lets a single name stand for all. */
static const char *nth(const struct names *names, size_t i, const char *fallback)
{
	return names->count ? names->list[names->count == 1 ? 0 : i] : fallback;
}

static int add_node_line(struct search *search, const struct nvl_slurm_entry *entry,
			 struct nvl_error *err)
{
	struct names names = {}, hosts = {}, addresses = {};
	int ret;

	if (!entry->host_names && !entry->addresses && !entry->topology)
		return 0;
	ret = expand(search, entry->nodes, &names, err);
	ret = ret ?: expand(search, entry->host_names, &hosts, err);
	ret = ret ?: expand(search, entry->addresses, &addresses, err);
	if (!ret && ((hosts.count > 1 && hosts.count < names.count) ||
		     (addresses.count > 1 && addresses.count < names.count)))
		ret = nvl_fail(err, EINVAL, "NodeHostname or NodeAddr lists too few for %zu nodes",
			       names.count);

	for (size_t i = 0; !ret && i < names.count; i++) {
		const char *host_name = nth(&hosts, i, names.list[i]);

		remember(&search->host_names, names.list[i], host_name);
		remember(&search->addresses, names.list[i], nth(&addresses, i, host_name));
		if (entry->topology)
			mark(&search->placements, key_of(names.list[i]).text, entry);
	}
	names_free(&names);
	names_free(&hosts);
	names_free(&addresses);
	return ret;
}

/* Cut the next "TOPOLOGY:UNIT" off *@cursor, which may be NULL. False at the end. */
static bool next_unit(const char **cursor, struct nvl_long_text *unit)
{
	size_t len;

	if (!*cursor)
		return false;
	*cursor += strspn(*cursor, SEPARATORS);
	len = strcspn(*cursor, SEPARATORS);
	*unit = nvl_textf("%.*s", (int)len, *cursor);
	*cursor += len;
	return len;
}

static struct nvl_long_text topology_of(const struct nvl_long_text *unit)
{
	return nvl_textf("%.*s", (int)strcspn(unit->text, ":"), unit->text);
}

/* A block with no name is told apart by its place in memory. */
static struct nvl_long_text unit_of(const struct nvl_slurm_entry *block)
{
	return block->block ? nvl_textf("%s:%s", block->topology, block->block) :
			      nvl_textf("%p", block);
}

/* Whether the node's own line overrides its place in @block's topology. */
static bool is_placed(const struct search *search, const char *name,
		      const struct nvl_slurm_entry *block)
{
	const struct nvl_slurm_entry *line = nvl_map_get(&search->placements, key_of(name).text);
	struct nvl_long_text unit;

	for (const char *cursor = line ? line->topology : NULL; next_unit(&cursor, &unit);)
		if (!strcmp(topology_of(&unit).text, block->topology))
			return true;
	return false;
}

static bool is_this_host(const struct search *search, const char *name)
{
	return nvl_same_host_name(look_up(&search->host_names, name), search->host_name) ||
	       nvl_same_host_name(name, search->host_name);
}

static int find_our_placement(struct search *search, const struct nvl_slurm_entry *line,
			      struct nvl_error *err)
{
	struct nvl_long_text unit;
	struct names names = {};
	int ret = line->topology ? expand_again(line->nodes, &names, err) : 0;

	if (array_find(name, names.list, names.count, is_this_host(search, *name)))
		for (const char *cursor = line->topology; next_unit(&cursor, &unit);)
			if (nvl_map_get(&search->topologies, topology_of(&unit).text))
				mark(&search->our_blocks, unit.text, line);
	names_free(&names);
	return ret;
}

static int find_our_block(struct search *search, const struct nvl_slurm_entry *block,
			  struct nvl_error *err)
{
	struct names names = {};
	int ret = expand(search, block->nodes, &names, err);

	if (array_find(name, names.list, names.count,
		       is_this_host(search, *name) && !is_placed(search, *name, block)))
		mark(&search->our_blocks, unit_of(block).text, block);
	names_free(&names);
	return ret;
}

/* @entry is a block or a NodeName line. */
static int add_members(struct search *search, const struct nvl_slurm_entry *entry, bool is_block,
		       struct nvl_error *err)
{
	const struct nvl_origin origin = { NVL_ORIGIN_SLURM, entry->file, entry->line };
	struct nvl_address address;
	struct names names = {};
	int ret = expand_again(entry->nodes, &names, err);

	for (size_t i = 0; !ret && i < names.count; i++) {
		const char *name = names.list[i];

		if (is_block && is_placed(search, name, entry))
			continue;
		ret = nvl_address_parse(&address, look_up(&search->addresses, name), err) ?:
			      nvl_candidates_add(search->found, &address,
						 look_up(&search->host_names, name), &origin, err);
	}
	names_free(&names);
	return ret;
}

static int add_block_if_ours(struct search *search, const struct nvl_slurm_entry *block,
			     struct nvl_error *err)
{
	if (!nvl_map_get(&search->our_blocks, unit_of(block).text))
		return 0;
	return add_members(search, block, true, err);
}

static int add_placed_if_ours(struct search *search, const struct nvl_slurm_entry *line,
			      struct nvl_error *err)
{
	struct nvl_long_text unit;

	for (const char *cursor = line->topology; next_unit(&cursor, &unit);)
		if (nvl_map_get(&search->our_blocks, unit.text))
			return add_members(search, line, false, err);
	return 0;
}

static int add_each(struct search *search, struct nvl_slurm_entries *entries,
		    int (*add)(struct search *, const struct nvl_slurm_entry *, struct nvl_error *),
		    struct nvl_error *err)
{
	array_for_each(entry, entries->list, entries->count)
		if (add(search, entry, err))
			return nvl_fail(err, EBADMSG, "%s:%u: %s", entry->file, entry->line,
					err->text);
	return 0;
}

int nvl_candidates_add_slurm(struct nvl_candidates *found, const char *dir, const char *host_name,
			     struct nvl_error *err)
{
	struct search search = { .found = found, .host_name = host_name, .budget = MAX_NAMES };
	char *yaml = xasprintf("%s/topology.yaml", dir);
	char *conf = xasprintf("%s/topology.conf", dir);
	char *main_conf = xasprintf("%s/slurm.conf", dir);
	struct nvl_slurm_entries blocks = {}, nodes = {};
	int ret = 0;

	if (nvl_watch_add(&found->watch, yaml))
		ret = nvl_slurm_read_yaml(&blocks, yaml, err);
	else if (nvl_watch_add(&found->watch, conf))
		ret = nvl_slurm_read_blocks(&blocks, conf, &found->watch, err);

	if (!ret && blocks.count && nvl_watch_add(&found->watch, main_conf))
		ret = nvl_slurm_read_nodes(&nodes, main_conf, &found->watch, err);
	array_for_each(block, blocks.list, ret ? 0 : blocks.count)
		mark(&search.topologies, block->topology, block);
	ret = ret ?: add_each(&search, &nodes, add_node_line, err);
	ret = ret ?: add_each(&search, &nodes, find_our_placement, err);
	ret = ret ?: add_each(&search, &blocks, find_our_block, err);
	ret = ret ?: add_each(&search, &blocks, add_block_if_ours, err);
	ret = ret ?: add_each(&search, &nodes, add_placed_if_ours, err);

	nvl_map_clear(&search.placements, NULL);
	nvl_map_clear(&search.topologies, NULL);
	nvl_map_clear(&search.our_blocks, NULL);
	nvl_map_clear(&search.host_names, free);
	nvl_map_clear(&search.addresses, free);
	nvl_slurm_entries_free(&nodes);
	nvl_slurm_entries_free(&blocks);
	free(main_conf);
	free(conf);
	free(yaml);
	return ret;
}
