// SPDX-License-Identifier: GPL-2.0
/* Cuts a verdict down to the GPUs that a user selected, and says where it may have missed some. */
#include <string.h>

#include "base/clock.h"
#include "health/coverage.h"
#include "model/narrow.h"

/* PyTorch lets a job wait this long for a rank that has died, before it ends the others. */
#define DYING_MS (600 * MSEC_PER_SEC)

struct chosen {
	const struct nvl_snapshot *snap;
	const struct nvl_selection *selection;
	struct nvl_map hosts; /* the selected ones, by name */
};

static struct chosen choose(const struct nvl_snapshot *snap, const struct nvl_selection *selection)
{
	struct chosen chosen = { snap, selection };

	nvl_for_each_node(node, snap)
		if (nvl_selection_has_host(selection, node))
			*nvl_map_slot(&chosen.hosts, node->name) = node;
	return chosen;
}

/* A selected GPU, or anything on its host that is no GPU. */
static bool has_place(const void *context, const struct nvl_place *at)
{
	const struct chosen *chosen = context;
	const struct nvl_node *node = nvl_map_get(&chosen->hosts, at->node);
	const struct nvl_device *dev = nvl_device_find(node, at->device);

	return node && (!dev || dev->type != NVL_DEVICE_TYPE_GPU ||
			nvl_selection_has_gpu(chosen->selection, node, dev));
}

/* Whether the selection could match a GPU of a host that is not in view. */
static bool is_open_ended(const struct nvl_selection *selection)
{
	if (selection->host[0])
		return false;
	return !selection->nr_gpus || array_find(pattern, selection->gpus, selection->nr_gpus,
						 !pattern->host[0] && !pattern->uuid[0]);
}

/* A finding that names no host may be about any, and then about a selected one. */
static bool may_hide_gpus(const struct chosen *chosen, const struct nvl_finding *finding)
{
	if (finding->at.node[0] || finding->nr_victims || nvl_finding_acknowledged(finding))
		return false;
	if (finding->rule == nvl_rules[RULE_TRAYS_MISSING].name ||
	    !strncmp(finding->suspect, "peers:", strlen("peers:")))
		return is_open_ended(chosen->selection);
	return finding->scope == NVL_SCOPE_SOURCE;
}

static bool is_jobs_error(const struct nvl_finding *finding)
{
	return finding->rule == nvl_rules[RULE_APPLICATION_XID].name;
}

/* A job's error on several GPUs is one finding about their tray, which others may share. */
static bool is_neighbours_error(const struct chosen *chosen, const struct nvl_finding *finding)
{
	return is_jobs_error(finding) && finding->scope == NVL_SCOPE_TRAY && finding->nr_victims &&
	       !array_find(victim, finding->victims, finding->nr_victims,
			   has_place(chosen, &victim->at));
}

static enum nvl_verdict verdict_for(const void *context, const struct nvl_finding *finding)
{
	if (is_neighbours_error(context, finding))
		return NVL_VERDICT_PASS;
	if (may_hide_gpus(context, finding))
		return finding->severity;
	return nvl_finding_verdict_for(finding, has_place, context);
}

bool nvl_finding_touches(const struct nvl_finding *finding, const struct nvl_snapshot *snap,
			 const struct nvl_selection *selection)
{
	struct chosen chosen;
	bool touches;

	if (!nvl_selection_active(selection))
		return true;
	chosen = choose(snap, selection);
	touches = (has_place(&chosen, &finding->at) && !is_neighbours_error(&chosen, finding)) ||
		  verdict_for(&chosen, finding);
	nvl_map_clear(&chosen.hosts, NULL);
	return touches;
}

/* A finding about a gap lists the hosts that share it. */
static void select_gap_hosts(const struct chosen *chosen, struct nvl_finding *finding)
{
	size_t kept = 0;

	if (!array_find(host, finding->victims, finding->nr_victims, has_place(chosen, &host->at)))
		return;
	nvl_for_each_victim(host, finding)
		if (has_place(chosen, &host->at))
			finding->victims[kept++] = *host;
	finding->nr_victims = kept;
	nvl_text_setf(finding->suspect, "%zu hosts", kept);
	if (kept == 1)
		nvl_gap_finding_narrow(finding, finding->victims);
}

/* What a GPU that is left out failed to give stops no check of the selected ones. */
static void recount_misses(struct host_coverage *host, const struct nvl_node *narrow, bool replayed)
{
	struct nvl_snapshot *alone = nvl_snapshot_new();
	struct host_coverage *fresh;
	struct nvl_health health;

	alone->replayed = replayed;
	nvl_node_add_shared(alone, narrow);
	nvl_health_judge(&health, alone, NULL);
	fresh = health.coverage->hosts;
	free(host->misses);
	host->misses = array_dup(fresh->misses, fresh->nr_misses);
	host->nr_misses = fresh->nr_misses;
	host->missed = fresh->missed;
	for (size_t rule = 0; rule < NR_RULES; rule++)
		host->found[rule] &= fresh->found[rule];
	nvl_health_free(&health);
	nvl_snapshot_free(alone);
}

static void select_coverage(struct nvl_health *health, const struct chosen *chosen)
{
	struct nvl_snapshot *narrow = nvl_snapshot_select(chosen->snap, chosen->selection);

	nvl_totals_init(&health->totals);
	nvl_for_each_node(node, narrow) {
		const struct nvl_node *whole = nvl_map_get(&chosen->hosts, node->name);

		nvl_totals_add_node(&health->totals, node);
		if (node->nr_devices < whole->nr_devices)
			recount_misses(&health->coverage->hosts[whole - chosen->snap->nodes], node,
				       narrow->replayed);
	}
	nvl_coverage_keep(health->coverage, &chosen->hosts);
	nvl_snapshot_free(narrow);
}

static void add_doubt(struct nvl_finding *doubts, const struct nvl_node *node,
		      const struct nvl_device *dev, const char *why)
{
	struct nvl_victim *host = array_add(doubts->victims, doubts->nr_victims);

	nvl_place_set(&host->at, node, dev, NULL);
	nvl_text_shorten(host->message, sizeof(host->message), why);
	host->age_ms = NVL_UNKNOWN;
}

/* A fault that has no date is older than the watch of its GPU, and nothing more is known. */
static bool may_be_recent(s64 age_ms, const struct nvl_device *dev)
{
	return age_ms < 0 ? dev->window_ms < DYING_MS : age_ms <= DYING_MS;
}

static bool has_suffered(const struct nvl_finding *fault, const struct nvl_node *node,
			 const struct nvl_device *dev)
{
	if (!strcmp(fault->at.node, node->name) &&
	    (!strcmp(fault->at.device, dev->name) ||
	     (fault->scope == NVL_SCOPE_TRAY && !is_jobs_error(fault))))
		return true;
	return array_find(victim, fault->victims, fault->nr_victims,
			  !strcmp(victim->at.device, dev->name) &&
				  !strcmp(victim->at.node, node->name));
}

/* A fault ends the processes on its GPUs, and so takes those out of the selection. */
static void doubt_emptied_gpu(struct nvl_finding *doubts, const struct chosen *chosen,
			      const struct nvl_finding *fault, const struct nvl_node *node,
			      const struct nvl_device *dev)
{
	s64 age_ms = fault->quiet_ms < 0 ? fault->age_ms : fault->quiet_ms;
	struct nvl_long_text when = {};
	struct nvl_sentence why;

	if (dev->nr_processes || !may_be_recent(age_ms, dev) || !has_suffered(fault, node, dev) ||
	    !nvl_selection_allows(chosen->selection, node, dev))
		return;
	if (age_ms >= 0)
		when = nvl_textf(" %s ago", nvl_duration_text(age_ms).text);
	nvl_text_setf(why.text, "it has no process, and had a fault%s: %s %s", when.text,
		      fault->suspect, fault->summary);
	add_doubt(doubts, node, dev, why.text);
}

/* A job's own error is common, and is doubted only where it can explain something. */
static void doubt_emptied_gpus(struct nvl_finding *doubts, const struct chosen *chosen,
			       const struct nvl_finding *fault, bool found)
{
	if (nvl_finding_acknowledged(fault) ||
	    (fault->severity != NVL_VERDICT_FAIL &&
	     (!is_jobs_error(fault) || (found && !nvl_map_get(&chosen->hosts, fault->at.node)))))
		return;
	nvl_for_each_node(node, chosen->snap)
		nvl_for_each_device(dev, node)
			if (node->state == NVL_NODE_LIVE)
				doubt_emptied_gpu(doubts, chosen, fault, node, dev);
}

static void list_doubts(struct nvl_finding *doubts, const struct nvl_health *health,
			const struct chosen *chosen, bool found)
{
	nvl_for_each_finding(fault, health)
		doubt_emptied_gpus(doubts, chosen, fault, found);
	array_for_each(fault, health->cleared, health->nr_cleared)
		doubt_emptied_gpus(doubts, chosen, fault, found);
	nvl_for_each_node(node, chosen->snap) {
		const char *why = nvl_selection_host_doubt(chosen->selection, node);

		if (why && !health->coverage->hosts[node - chosen->snap->nodes].acknowledged)
			add_doubt(doubts, node, NULL, why);
	}
}

/* @missing says why some item of the selection matches nothing, or is NULL. */
static void report_doubts(struct nvl_health *health, const struct nvl_selection *selection,
			  const struct nvl_finding *doubts, const char *missing)
{
	const struct context ctx = { health };
	struct nvl_finding *finding =
		nvl_finding_add(&ctx, RULE_NO_DATA, NVL_VERDICT_UNKNOWN, "", "selection");
	const struct nvl_victim *first = doubts->victims;
	struct nvl_subject place;

	finding->scope = NVL_SCOPE_SOURCE;
	finding->victims = doubts->victims;
	finding->nr_victims = doubts->nr_victims;
	nvl_text_set(finding->suspect, selection->text);
	if (missing) {
		size_t len = strlen(selection->text);
		const char *rest = missing;

		/* The reason begins with the selection, unless it is about one item of it. */
		if (!strncmp(missing, selection->text, len) && missing[len] == ' ')
			rest += len + 1;
		else
			nvl_text_setf(finding->suspect, "%s:", selection->text);
		nvl_text_setf(finding->summary, "%.*s", (int)strcspn(rest, ";"), rest);
		nvl_text_setf(finding->message, "%s.", missing);
	} else {
		nvl_place_name(place.text, sizeof(place.text), &first->at);
		nvl_text_setf(finding->summary, "may also have used %s: %s", place.text,
			      first->message);
		nvl_text_set(finding->message,
			     "a GPU is selected by its processes, so one may be left out.");
	}
	nvl_text_set(
		finding->action,
		nvl_selection_by_process(selection) ?
			"name the trays with --gpus; nvlctl incidents names the jobs that faults hit" :
			"choose among the GPUs that nvlctl show lists");
}

/* A job may go on where this reader sees no processes, and has no reason to. */
static void note_view(struct nvl_health *health, const struct chosen *chosen)
{
	const struct nvl_snapshot *snap = chosen->snap;

	if (snap->nr_nodes == 1 && !snap->whole_domains && is_open_ended(chosen->selection) &&
	    *nvl_node_cluster_uuid(snap->nodes))
		nvl_note_add(&(struct context){ health }, RULE_NO_DATA,
			     "only %s is in view; other trays are not judged", snap->nodes->name);
	if (snap->nr_summaries > 1)
		nvl_note_add(
			&(struct context){ health }, RULE_NO_DATA,
			"racks that are known only by their sums are not judged; --domain opens one");
}

void nvl_health_select(struct nvl_health *health, const struct nvl_snapshot *snap,
		       const struct nvl_selection *selection)
{
	struct nvl_finding doubts = {};
	struct chosen chosen;
	struct nvl_error why;
	bool found;

	if (!nvl_selection_active(selection))
		return;
	nvl_text_set(health->selection, selection->text);
	chosen = choose(snap, selection);
	found = !nvl_selection_resolve(selection, snap, &why);
	if (nvl_selection_by_process(selection)) {
		list_doubts(&doubts, health, &chosen, found);
		note_view(health, &chosen);
	}

	select_coverage(health, &chosen);
	nvl_for_each_finding(finding, health) {
		if (finding->scope == NVL_SCOPE_SOURCE)
			select_gap_hosts(&chosen, finding);
		else
			finding->elsewhere =
				finding->nr_victims &&
				(finding->cleared || !has_place(&chosen, &finding->at));
	}
	nvl_health_keep(health, verdict_for, has_place, &chosen);
	if (!found || doubts.nr_victims)
		report_doubts(health, selection, &doubts, found ? NULL : why.text);
	nvl_health_finish(health);
	nvl_map_clear(&chosen.hosts, NULL);
}
