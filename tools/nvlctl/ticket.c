// SPDX-License-Identifier: GPL-2.0
/* Collects a ticket from the rack as it is, the journals and the recordings, whichever there are. */
#include "ticket.h"

#include <errno.h>
#include <string.h>

#include "base/clock.h"
#include "health/ack_match.h"
#include "model/narrow.h"
#include "recordings.h"
#include "sampling/select.h"
#include "source/replay/walk.h"
#include "verb.h"

#define DEFAULT_SPAN_MS (30 * NVL_DAY_MS)
/* Around an incident: the warnings that led up to it, and the reset that ended it. */
#define BEFORE_MS NVL_HISTORY_MS
#define AFTER_MS (60 * MSEC_PER_SEC)

/* Journals alone are enough, and so is a rack that has none, unless an incident is asked for. */
static int read_sources(struct ticket *ticket, const struct nvl_settings *settings,
			struct nvl_error *err)
{
	int unread = verb_snapshot_patient(settings, &ticket->rack, err), ret;

	if (unread)
		ticket->rack = NULL;
	if (unread == -EINVAL)
		return unread;
	ret = journals_open(&ticket->journals, settings, ticket->rack, ticket->span_ms,
			    &ticket->no_journals);
	if (!ret) {
		ticket->no_journals.text[0] = '\0';
		return 0;
	}
	if (!unread && ticket->of_incident)
		return nvl_fail(err, -ret, "%s", ticket->no_journals.text);
	return unread;
}

static void add_name(struct nvl_snapshot *names, const char *name)
{
	if (*name && !nvl_node_find(names, name))
		nvl_node_add(names, name);
}

/* A tray that has been taken out is known only to the journals. */
static int find_tray(struct ticket *ticket, const char *name, struct nvl_error *err)
{
	const struct nvl_incidents *incidents = &ticket->journals.incidents;
	struct nvl_snapshot *names = nvl_snapshot_new();
	int ret;

	for (size_t i = 0; ticket->rack && i < ticket->rack->nr_nodes; i++)
		add_name(names, ticket->rack->nodes[i].name);
	nvl_for_each_answer(answer, &incidents->answers)
		if (answer->reply)
			add_name(names, answer->node);
	nvl_for_each_incident(incident, incidents)
		add_name(names, incident->finding.at.node);
	nvl_text_set(ticket->tray.node, name);
	ret = nvl_part_resolve(&ticket->tray, names, err);
	nvl_snapshot_free(names);
	return ret;
}

static void add_fault(struct ticket *ticket, const struct nvl_incident *incident)
{
	struct nvl_snapshot *rack = nvl_incident_snapshot(&ticket->journals.incidents, incident);
	struct ticket_fault *fault = &ticket->faults[ticket->nr_faults++];
	const struct nvl_node *node = nvl_node_find(rack, ticket->tray.node);

	fault->incident = incident;
	if (node && node->nr_devices)
		fault->then = nvl_snapshot_narrow(rack, &ticket->tray);
	nvl_snapshot_free(rack);
}

static int choose_incident(struct ticket *ticket, const char *id, const char *node,
			   struct nvl_error *err)
{
	const struct nvl_incident *incident;
	const struct nvl_finding *finding;
	int ret = nvl_incident_find(&ticket->journals.incidents, id, &incident, err);

	if (!ret && node)
		ret = find_tray(ticket, node, err);
	if (ret)
		return ret;
	finding = &incident->finding;
	if (node && !nvl_incident_concerns(incident, &ticket->tray))
		return nvl_fail(err, EINVAL, "incident %s, of %s, does not concern %s",
				incident->id, finding->suspect, ticket->tray.node);
	if (!node)
		nvl_text_set(ticket->tray.node, finding->at.node[0] || !finding->nr_victims ?
							finding->at.node :
							finding->victims->at.node);
	add_fault(ticket, incident);
	return 0;
}

static void list_incidents(struct ticket *ticket)
{
	const struct nvl_incidents *all = &ticket->journals.incidents;

	for (size_t i = all->count; ticket->tray.node[0] && i--;)
		if (all->list[i].began_ms <= ticket->time_ms &&
		    nvl_incident_concerns(&all->list[i], &ticket->tray))
			*array_add(ticket->incidents, ticket->nr_incidents) = &all->list[i];
}

/* The tray's own latest failures, or its warnings where there is room. */
static void choose_faults(struct ticket *ticket, bool failures)
{
	array_for_each(incident, ticket->incidents, ticket->nr_incidents) {
		const struct nvl_finding *finding = &(*incident)->finding;

		if (ticket->nr_faults < TICKET_MAX_FAULTS &&
		    !strcmp(finding->at.node, ticket->tray.node) &&
		    (finding->severity == NVL_VERDICT_FAIL) == failures)
			add_fault(ticket, *incident);
	}
}

static void judge_now(struct ticket *ticket, const struct nvl_thresholds *limits)
{
	const struct nvl_node *node = nvl_node_find(ticket->rack, ticket->tray.node);
	const struct nvl_domain *domain;
	struct nvl_domains domains;

	if (!node)
		return;
	ticket->now = nvl_snapshot_excerpt(ticket->rack, &ticket->tray);
	/* As for check --node: a failed source that is no other host's may hide a fault. */
	array_for_each(problem, ticket->rack->problems, ticket->rack->nr_problems)
		if (!nvl_host_find(ticket->rack, problem->node) && strcmp(problem->source, "peers"))
			nvl_text_set(problem->node, node->name);
	nvl_domains_build(&domains, ticket->rack);
	domain = nvl_domain_of_node(&domains, node);
	if (domain && domain->name[0])
		nvl_text_set(ticket->rack_name, domain->name);
	nvl_health_judge_domains(&ticket->health, ticket->rack, &domains, limits);
	nvl_domains_free(&domains);
	nvl_health_narrow(&ticket->health, node->name);
	nvl_totals_init(&ticket->health.totals);
	nvl_totals_add_node(&ticket->health.totals, node);
}

static void walk_recordings(struct nvl_period *period, const struct nvl_settings *settings)
{
	struct nvl_timeline timeline = {};
	struct nvl_error ignored;

	if (!recordings_open(&timeline, settings, &ignored))
		nvl_timeline_walk(&timeline, period);
	nvl_timeline_close(&timeline);
}

static void read_period(struct ticket *ticket, const struct nvl_source_config *config)
{
	const struct nvl_incident *first = ticket->faults[0].incident;
	struct nvl_period *period = &ticket->period;
	bool in_journal;

	period->part = ticket->tray;
	period->to_ms = ticket->time_ms;
	if (ticket->of_incident && first->ended_ms != NVL_UNKNOWN)
		period->to_ms = min(first->ended_ms + AFTER_MS, period->to_ms);
	period->from_ms = period->to_ms - config->window_ms;
	array_for_each(fault, &ticket->faults[0], ticket->nr_faults)
		period->from_ms = min(period->from_ms, fault->incident->began_ms - BEFORE_MS);

	in_journal = !ticket->no_journals.text[0] &&
		     journals_read_period(&ticket->journals, period, true);
	if (!in_journal && ticket->now && !ticket->now->nodes->saved)
		walk_recordings(period, config->settings);
	array_for_each(fault, &ticket->faults[0], ticket->nr_faults)
		journals_add_stored_events(&ticket->journals, fault->incident, period);
	if (ticket->now) {
		s64 from_ms = period->from_ms;

		/* A fatal Xid stays in the snapshot however old it is, and belongs in the ticket. */
		period->from_ms = ticket->of_incident ? from_ms : 0;
		nvl_period_add_events(period, ticket->now->nodes, ticket->now->time_ms);
		period->from_ms = from_ms;
	}
	nvl_period_finish(period, false);
}

static void read_past(struct ticket *ticket)
{
	const struct nvl_finding *finding = ticket_finding(ticket);
	s64 span_ms = ticket->span_ms == NVL_UNKNOWN ? DEFAULT_SPAN_MS : ticket->span_ms;
	struct nvl_part part = ticket->tray;

	if (finding && finding->scope == NVL_SCOPE_LINK && finding->at.device[0] &&
	    !strcmp(finding->at.node, part.node)) {
		nvl_text_set(part.device, finding->at.device);
		nvl_text_set(part.port, finding->at.port);
	}
	if (ticket->no_journals.text[0] || !part.node[0])
		nvl_error_set(&ticket->no_past, "no journal was read");
	else if (!journals_read_past(&ticket->journals, &part, ticket->period.to_ms - span_ms,
				     &ticket->past, &ticket->no_past))
		ticket->no_past.text[0] = '\0';
}

/* Collected histories are as of their last sample or write, however long ago that was. */
static s64 find_time(const struct ticket *ticket, const struct nvl_args *args)
{
	const struct nvl_incidents *incidents = &ticket->journals.incidents;
	s64 time_ms = ticket->rack ? ticket->rack->time_ms : 0;

	if (nvl_arg(args, "at"))
		return time_ms;
	nvl_for_each_answer(answer, &incidents->answers)
		if (answer->reply)
			time_ms = max(time_ms, answer->time_ms - answer->clock_error_ms);
	nvl_for_each_incident(incident, incidents)
		time_ms = max(time_ms, incident->began_ms);
	return time_ms;
}

int ticket_collect(struct ticket *ticket, const struct nvl_settings *settings,
		   struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	const char *id = nvl_arg(args, "incident"), *node = nvl_arg(args, "node");
	struct nvl_source_config config;
	int ret;

	*ticket = (struct ticket){
		.of_incident = id,
		.span_ms = id || nvl_arg(args, "replay") ? NVL_UNKNOWN : DEFAULT_SPAN_MS,
	};
	ret = nvl_source_configure(&config, settings, err);
	ret = ret   ?:
		      nvl_arg_duration(args, "since", MSEC_PER_SEC, 3650 * NVL_DAY_MS,
				       &ticket->span_ms, err);
	ret = ret ?: read_sources(ticket, settings, err);
	if (!ret)
		ret = id ? choose_incident(ticket, id, node, err) : find_tray(ticket, node, err);
	if (ret)
		return ret;

	ticket->time_ms = find_time(ticket, args);
	nvl_text_set(ticket->rack_name, ticket->journals.incidents.rack_name);
	list_incidents(ticket);
	if (!id) {
		choose_faults(ticket, true);
		choose_faults(ticket, false);
	}
	judge_now(ticket, &settings->limits);
	read_period(ticket, &config);
	read_past(ticket);
	ticket->simulated = ticket->journals.incidents.simulated || ticket->period.simulated ||
			    (ticket->rack && nvl_snapshot_simulated(ticket->rack));
	return 0;
}

void ticket_free(struct ticket *ticket)
{
	nvl_link_past_free(&ticket->past);
	nvl_period_free(&ticket->period);
	array_for_each(fault, &ticket->faults[0], ticket->nr_faults)
		nvl_snapshot_free(fault->then);
	free(ticket->incidents);
	journals_close(&ticket->journals);
	nvl_health_free(&ticket->health);
	nvl_snapshot_free(ticket->now);
	nvl_snapshot_free(ticket->rack);
}
