// SPDX-License-Identifier: GPL-2.0
/* Many racks through Prometheus: sums for all of them, and links for the one in view. */
#include <errno.h>
#include <string.h>

#include "source/prometheus/fleet.h"
#include "source/prometheus/rack.h"
#include "source/source.h"

#define MAX_CHOICES 5

struct prom_source {
	struct nvl_source source;
	struct prom_api api;
	struct prom_rack rack;
	struct nvl_own_rack own;
	const struct nvl_thresholds *limits;
	const char *only; /* --domain, or NULL */
	char focus[NVL_TEXT_SIZE];
};

static const struct nvl_option prom_options[] = {
	{ "prometheus", "URL", "many racks, from the Prometheus that scrapes their daemons" },
	{ "prometheus-login", "FILE", "log in with the USER:PASSWORD or the token in FILE" },
	{ "prometheus-ca", "FILE", "trust the authorities in FILE, not the system's" },
	{ "domain", "RACK",
	  "only this rack of Prometheus's, link by link: its name, or its id's start" },
	{},
};

static void prom_close(struct nvl_source *source)
{
	struct prom_source *self = container_of(source, struct prom_source, source);

	prom_rack_clear(&self->rack);
	prom_api_close(&self->api);
	nvl_own_rack_free(&self->own);
	free(self);
}

static int prom_open(const struct nvl_source_config *config, struct nvl_source **source,
		     struct nvl_error *err)
{
	struct prom_source *self = xzalloc(sizeof(*self));
	int ret = prom_api_open(&self->api, config->settings, err);

	ret = ret ?: nvl_own_rack_load(&self->own, config->settings, err);
	if (ret) {
		prom_close(&self->source);
		return ret;
	}
	self->only = nvl_arg(config->settings->args, "domain");
	self->limits = &config->settings->limits;
	self->own.place = config->place;
	*source = &self->source;
	return 0;
}

static bool has_id(const struct nvl_summary *summary, const char *text)
{
	return !strcasecmp(summary->id, text);
}

static bool has_name(const struct nvl_summary *summary, const char *text)
{
	return *text && !strcasecmp(summary->rack_name, text);
}

static bool has_id_prefix(const struct nvl_summary *summary, const char *text)
{
	return !strncasecmp(summary->id, text, strlen(text));
}

/* With no match, the racks; else the ids of those that match, since their names do not help. */
static int explain_no_match(const struct nvl_snapshot *snap, const char *text, size_t matches,
			    bool (*fits)(const struct nvl_summary *summary, const char *text),
			    struct nvl_error *err)
{
	char choices[NVL_TEXT_SIZE] = "";
	size_t count = 0;

	array_for_each(summary, snap->summaries, snap->nr_summaries)
		if ((!matches || fits(summary, text)) && count++ < MAX_CHOICES)
			nvl_text_join(choices, ", ", "%s",
				      !matches && summary->rack_name[0] ? summary->rack_name :
									  summary->id);
	return nvl_fail(err, ENOENT, "%zu of its domains match --domain %s; choose from %s%s",
			matches, text, choices,
			count > MAX_CHOICES ? " and the others in \"nvlctl show\"" : "");
}

/* A name must be whole: rack1 is not short for rack10. */
static int keep_only(struct nvl_snapshot *snap, const char *text, struct nvl_error *err)
{
	static bool (*const ways[])(const struct nvl_summary *summary,
				    const char *text) = { has_id, has_name, has_id_prefix };
	const struct nvl_summary *found = NULL;
	size_t matches = 0, way = 0, kept = 0;

	for (; !matches && way < ARRAY_SIZE(ways); way++) {
		array_for_each(summary, snap->summaries, snap->nr_summaries) {
			if (ways[way](summary, text)) {
				found = summary;
				matches++;
			}
		}
	}
	if (matches != 1)
		return explain_no_match(snap, text, matches, ways[way - 1], err);
	snap->summaries[0] = *found;
	snap->nr_summaries = 1;
	array_for_each(risk, snap->risks, snap->nr_risks)
		if (!strcmp(risk->domain, snap->summaries->id))
			snap->risks[kept++] = *risk;
	snap->nr_risks = kept;
	return 0;
}

/* In a fleet of one rack, that rack is always in focus. */
static struct nvl_summary *focused_rack(const struct prom_source *self, struct nvl_snapshot *snap)
{
	return array_find(summary, snap->summaries, snap->nr_summaries,
			  snap->nr_summaries == 1 || !strcmp(summary->id, self->focus));
}

/* What the reader's own settings added to the summary holds for the rack's hosts too. */
static void pass_on_declaration(const struct nvl_summary *rack, struct nvl_snapshot *snap)
{
	bool named = array_find(node, snap->nodes, snap->nr_nodes, node->rack_name[0]);
	bool sized = array_find(node, snap->nodes, snap->nr_nodes, node->rack_trays > 0);

	nvl_for_each_node(node, snap) {
		if (!named)
			nvl_text_set(node->rack_name, rack->rack_name);
		if (!sized)
			node->rack_trays = rack->rack_trays;
	}
}

/* If this fails, the summaries of all racks are still shown. */
static void read_focused_rack(struct prom_source *self, struct nvl_snapshot *snap)
{
	struct nvl_summary *rack = focused_rack(self, snap);
	struct nvl_error err;

	if (!rack) {
		prom_rack_clear(&self->rack);
	} else if (prom_rack_read(&self->rack, &self->api, rack->id, snap, &err)) {
		prom_api_name_server(&self->api, &err);
		nvl_problem_add(snap, self->source.type->name, err.text);
	} else if (snap->nr_nodes) {
		/* Its hosts replace its summary. */
		pass_on_declaration(rack, snap);
		*rack = snap->summaries[--snap->nr_summaries];
	}
}

static int prom_read(struct nvl_source *source, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct prom_source *self = container_of(source, struct prom_source, source);
	int ret;

	self->api.warning.text[0] = '\0';
	nvl_own_rack_follow(&self->own);
	ret = prom_fleet_read(&self->api, &self->own, self->limits, snap, err);
	if (!ret && self->only)
		ret = keep_only(snap, self->only, err);
	if (ret) {
		prom_api_name_server(&self->api, err);
		return ret;
	}

	read_focused_rack(self, snap);
	if (self->api.warning.text[0])
		nvl_problem_add(snap, source->type->name, self->api.warning.text);
	snap->whole_domains = true;
	return 0;
}

static int prom_control(struct nvl_source *source, const struct nvl_request *request,
			struct nvl_error *err)
{
	struct prom_source *self = container_of(source, struct prom_source, source);

	/* Focusing on one of its hosts keeps the focus on the rack. */
	if (request->kind == NVL_REQUEST_FOCUS && !prom_rack_has_node(&self->rack, request->text))
		nvl_text_set(self->focus, request->text);
	return 0;
}

static const struct nvl_source_type prom_type = {
	.name = "prometheus",
	.role = NVL_SOURCE_REMOTE,
	.rank = 90,
	.options = prom_options,
	.nr_selectors = ARRAY_SIZE(prom_options) - 1,
	.slow = true,
	.open = prom_open,
	.read = prom_read,
	.control = prom_control,
	.close = prom_close,
};
NVL_SOURCE(prom_type);
