// SPDX-License-Identifier: GPL-2.0
/*
 * From symptoms to causes. The widest explanation that fits goes first and claims its symptoms:
 * the domain, a tray, a GPU, a switch, and last a single link.
 */
#include <stdlib.h>
#include <string.h>

#include "health/search.h"
#include "model/wiring.h"

/* The share of a domain's GPUs that makes a fault the domain's. */
#define NEARLY_ALL(count, total) ((count) >= 2 && (count)*10 >= (total)*9)

/* The symptom that shows that a GPU has several links and that none of them works, or NULL. */
static struct symptom *cut_off(const struct part *part)
{
	struct symptom *lead = nvl_part_worst(part, GROUP_DOWN);
	unsigned int wired = 0;

	if (!lead || !lead->dev || lead->dev->type != NVL_DEVICE_TYPE_GPU)
		return NULL;
	nvl_for_each_port(port, lead->dev) {
		if (!nvl_port_info(port)->fabric)
			continue;
		if (nvl_port_working(port))
			return NULL;
		wired += port->state != NVL_PORT_STATE_UNUSED;
	}
	return wired >= 2 && nvl_part_count_links(part, GROUP_DOWN) >= wired ? lead : NULL;
}

/* A fault that stops the whole GPU. A warning about its memory does not. */
static struct symptom *stopped(const struct part *part)
{
	struct symptom *lead = nvl_part_worst(part, GROUP_LOST);

	if (!lead || !names_device(lead))
		return NULL;
	return lead->severity == NVL_VERDICT_FAIL || lead->rule == RULE_GPU_LOST ? lead : NULL;
}

static struct symptom *lost(const struct part *part)
{
	struct symptom *lead = stopped(part);

	return lead && (lead->rule == RULE_GPU_LOST || lead->rule == RULE_GPU_FIRMWARE) ? lead :
											  NULL;
}

static struct symptom *link_down(const struct part *part)
{
	return nvl_part_count_links(part, GROUP_DOWN) ? nvl_part_worst(part, GROUP_DOWN) : NULL;
}

typedef struct symptom *(*part_test)(const struct part *part);

static size_t count_parts(const struct part *parts, size_t count, part_test test)
{
	size_t found = 0;

	array_for_each(part, parts, count)
		found += !!test(part);
	return found;
}

/* One cause for all the parts that pass @test, of which there must be one. */
static struct cause *claim_parts(struct search *search, const struct part *parts, size_t count,
				 part_test test)
{
	struct cause *cause = NULL;

	array_for_each(part, parts, count) {
		struct symptom *lead = test(part);

		if (!lead)
			continue;
		cause = cause ?: nvl_cause_add(search, lead);
		nvl_cause_claim_part(cause, part, ANY_FAULT);
	}
	return cause;
}

static void blame_domain(struct search *search)
{
	size_t count = count_parts(search->parts, search->nr_parts, cut_off);
	struct cause *cause;

	if (!NEARLY_ALL(count, search->live_gpus) ||
	    (search->live_hosts < 2 && !search->single_host))
		return;
	cause = claim_parts(search, search->parts, search->nr_parts, cut_off);
	nvl_cause_set_rule(cause, RULE_DOMAIN_DOWN);
	cause->hostless = !search->single_host;
	nvl_text_setf(cause->summary, "has no link up on %zu of %zu GPUs", count,
		      search->live_gpus);
	cause->note =
		"No one GPU or link is to blame. A switch firmware update does this on purpose.";
	cause->action = "check the switches' power, firmware and fabric manager";
}

static void blame_tray(struct search *search, const struct host *host, part_test test,
		       enum rule_id rule, const char *what)
{
	struct cause *cause;

	if (host->gpus < 2 || count_parts(host->parts, host->count, test) < host->gpus)
		return;
	cause = claim_parts(search, host->parts, host->count, test);
	nvl_cause_set_rule(cause, rule);
	cause->scope = NVL_SCOPE_TRAY;
	nvl_text_setf(cause->summary, "%s all %zu GPUs", what, host->gpus);
	if (test == lost)
		cause->action = NULL;
	else if (search->live_hosts < 2)
		cause->note = "With no other tray in view, the switches may be at fault instead.";
}

static const struct nvl_device *far_device(const struct symptom *symptom)
{
	if (!symptom->port || !symptom->port->peer.name[0])
		return NULL;
	return nvl_wiring_gpu(symptom->node, symptom->port) ?:
		       nvl_device_find(symptom->node, symptom->port->peer.name);
}

/* Whether @symptom is on a link that ends, or may end, on the GPU of @lead. */
static bool faces_gpu(const struct context *ctx, const struct symptom *symptom,
		      const struct symptom *lead)
{
	const struct nvl_system *system = ctx->domain->system;

	if (far_device(symptom))
		return far_device(symptom) == lead->dev;
	/* A link that is down may no longer know its far end. */
	if (symptom->port)
		return symptom->port->peer.type != NVL_DEVICE_TYPE_SWITCH && symptom->link >= 0 &&
		       (!system || !system->switches) && nvl_symptoms_close(ctx, symptom, lead);
	/* NVIDIA's catalogue says that the peer can cause an Xid 74. */
	return symptom->xid.code == 74 && nvl_symptoms_close(ctx, symptom, lead);
}

static void claim_facing_gpu(const struct context *ctx, struct cause *cause,
			     const struct host *host)
{
	for_each_host_part(part, host)
		for_each_symptom(symptom, part)
			if (unclaimed(symptom, GROUP_DOWN | GROUP_NOISE) &&
			    faces_gpu(ctx, symptom, cause->lead))
				nvl_cause_claim(cause, symptom);
}

static void claim_far_ends(struct cause *cause, const struct host *host)
{
	/* New members go to the head of the list, so this loop does not visit them. */
	for_each_member(near, cause) {
		const struct nvl_device *far = far_device(near);

		if (!far)
			continue;
		for_each_host_part(part, host)
			for_each_symptom(symptom, part)
				if (symptom->dev == far && symptom->port &&
				    unclaimed(symptom, GROUP_DOWN | GROUP_NOISE) &&
				    (near->port->peer.port < 0 ?
					     far_device(symptom) == near->dev :
					     symptom->port->index == near->port->peer.port &&
						     symptom->port->kind == near->port->kind))
					nvl_cause_claim(cause, symptom);
	}
}

static void blame_gpus(struct search *search, const struct host *host, part_test test)
{
	for_each_host_part(part, host) {
		unsigned int links = nvl_part_count_links(part, GROUP_DOWN);
		struct cause *cause;

		if (!test(part))
			continue;
		cause = claim_parts(search, part, 1, test);
		if (test == cut_off) {
			nvl_cause_set_rule(cause, RULE_GPU_LINKS_DOWN);
			nvl_text_setf(cause->summary, "has 0 of %u links up", links);
			cause->action = "reset the GPU; if they stay down, have it serviced";
		}
		/* A GPU that hangs and then falls off the bus needs more than a reset. */
		for_each_member(member, cause)
			if (member->group == GROUP_LOST && member->xid.needs_reboot &&
			    cause->lead->xid.kind && !cause->lead->xid.needs_reboot)
				cause->action = member->action;
		claim_facing_gpu(search->ctx, cause, host);
	}
}

static void blame_links(struct search *search, const struct host *host, const struct part *part)
{
	const unsigned int any = GROUP_DOWN | GROUP_NOISE;
	unsigned int down = nvl_part_count_links(part, GROUP_DOWN);
	unsigned int noisy = nvl_part_count_links(part, GROUP_NOISE);
	struct symptom *lead;

	while ((lead = nvl_part_worst(part, GROUP_DOWN) ?: nvl_part_worst(part, GROUP_NOISE))) {
		bool is_down = lead->group == GROUP_DOWN;
		/* Links rarely fail together by chance; noise on a few of them is common. */
		bool many = lead->link >= 0 && (is_down ? down >= 2 : noisy >= 6);
		struct cause *cause = nvl_cause_add(search, lead);

		if (many) {
			cause->rule = is_down ? RULE_GPU_LINKS_DOWN : lead->rule;
			cause->scope = NVL_SCOPE_GPU;
			nvl_text_setf(cause->summary, "has %u links %s", is_down ? down : noisy,
				      is_down ? "down" : "in trouble");
			nvl_cause_claim_part(cause, part, any);
		}
		for_each_symptom(symptom, part)
			if (unclaimed(symptom, any) && symptom->link == lead->link &&
			    symptom->port == lead->port)
				nvl_cause_claim(cause, symptom);
		claim_far_ends(cause, host);
	}
}

/*
 * What else a GPU shows belongs to the fault that it already has, unless it is worse. Its secondary
 * errors wait unless that fault is serious, since another host may have caused them.
 */
static void claim_side_effects(const struct part *part)
{
	struct cause *cause = nvl_part_cause(part);
	bool serious;

	if (!cause || cause->lead->group & (GROUP_SERVICE | GROUP_APPLICATION | GROUP_UNRECOGNIZED |
					    GROUP_SLOWDOWN))
		return;
	serious = cause->lead->group == GROUP_DOWN || cause->lead->severity == NVL_VERDICT_FAIL;
	for_each_symptom(symptom, part)
		if (serious ? unclaimed(symptom, GROUP_GPU | GROUP_FABRIC | GROUP_SECONDARY) :
			      unclaimed(symptom, GROUP_GPU | GROUP_FABRIC) &&
				      symptom->severity != NVL_VERDICT_FAIL)
			nvl_cause_claim(cause, symptom);
}

static size_t count_alike(const struct part *parts, size_t count, const struct symptom *lead)
{
	size_t found = 0;

	array_for_each(part, parts, count) {
		const struct symptom *other = nvl_part_worst(part, lead->group);

		found += other && other->dev && other->rule == lead->rule;
	}
	return found;
}

/* A warning that many GPUs share must not hide the failure of one of them. */
static void claim_group(struct cause *cause, const struct part *part, const struct symptom *lead)
{
	for_each_symptom(symptom, part)
		if (unclaimed(symptom, lead->group) && (symptom->severity != NVL_VERDICT_FAIL ||
							cause->lead->severity == NVL_VERDICT_FAIL))
			nvl_cause_claim(cause, symptom);
}

static void claim_alike(struct cause *cause, const struct part *parts, size_t count,
			const struct symptom *lead)
{
	array_for_each(part, parts, count)
		for_each_symptom(symptom, part)
			if (symptom == lead || (unclaimed(symptom, lead->group) && symptom->dev &&
						symptom->rule == lead->rule))
				claim_group(cause, part, lead);
}

static struct cause *failed_part(const struct search *search)
{
	for_each_cause(cause, search)
		if (cause->lead->group & (GROUP_DOWN | GROUP_SWITCH | GROUP_LOST) &&
		    !cause->lead->cleared_by && cause->lead->severity == NVL_VERDICT_FAIL)
			return cause;
	return NULL;
}

/* A symptom that all the GPUs of a tray or domain share is a fault of that tray or domain. */
static void blame_alike(struct search *search, const struct host *host, const struct part *part,
			struct symptom *lead)
{
	size_t everywhere = lead->dev ? count_alike(search->parts, search->nr_parts, lead) : 0;
	size_t here = lead->dev ? count_alike(host->parts, host->count, lead) : 0;
	struct cause *cause = failed_part(search);

	if (cause && lead->rule == RULE_FABRIC_HEALTH && everywhere * 2 >= search->live_gpus) {
		claim_alike(cause, search->parts, search->nr_parts, lead);
	} else if (NEARLY_ALL(everywhere, search->live_gpus) && search->live_hosts >= 2) {
		cause = nvl_cause_add(search, lead);
		cause->scope = NVL_SCOPE_DOMAIN;
		cause->hostless = !search->single_host;
		claim_alike(cause, search->parts, search->nr_parts, lead);
	} else if (here >= 2 && here == host->gpus) {
		cause = nvl_cause_add(search, lead);
		cause->scope = NVL_SCOPE_TRAY;
		claim_alike(cause, host->parts, host->count, lead);
	} else {
		cause = nvl_cause_add(search, lead);
		if (!names_device(lead))
			cause->scope = NVL_SCOPE_TRAY;
		else if (lead->group == GROUP_UNRECOGNIZED)
			cause->scope = NVL_SCOPE_GPU;
		nvl_cause_claim_part(cause, part, lead->group);
	}
}

static void blame_rest(struct search *search, unsigned int groups)
{
	for_each_host(host, search) {
		for_each_host_part(part, host) {
			struct symptom *lead;

			while ((lead = nvl_part_worst(part, groups))) {
				blame_alike(search, host, part, lead);
				claim_side_effects(part);
			}
		}
	}
}

/* GPUs cannot register with the fabric while their host's Fabric Manager does not work. */
static void claim_registrations(const struct host *host)
{
	struct cause *cause = NULL;

	for_each_host_part(part, host)
		for_each_symptom(symptom, part)
			if (symptom->cause && symptom->severity == NVL_VERDICT_FAIL &&
			    (symptom->rule == RULE_FABRIC_MANAGER_ERROR ||
			     symptom->rule == RULE_FABRIC_MANAGER_DOWN))
				cause = symptom->cause;
	if (!cause)
		return;
	for_each_host_part(part, host)
		for_each_symptom(symptom, part)
			if (symptom->rule == RULE_FABRIC_STATE ||
			    symptom->rule == RULE_FABRIC_STATUS ||
			    symptom->rule == RULE_FABRIC_MANAGER)
				nvl_cause_claim(cause, symptom);
}

/* One job's error shows on all its GPUs, so each host has one finding. */
static void blame_application(struct search *search, const struct host *host)
{
	struct symptom *lead = NULL;
	struct cause *cause;
	size_t gpus = 0;

	for_each_host_part(part, host) {
		gpus += !!nvl_part_worst(part, GROUP_APPLICATION);
		for_each_symptom(symptom, part)
			if (unclaimed(symptom, GROUP_APPLICATION) &&
			    symptom->rule == RULE_APPLICATION_XID &&
			    (!lead || nvl_symptom_leads(symptom, lead)))
				lead = symptom;
	}
	if (!lead)
		return;
	cause = nvl_cause_add(search, lead);
	if (gpus > 1 || !names_device(lead))
		cause->scope = NVL_SCOPE_TRAY;
	for_each_host_part(part, host)
		nvl_cause_claim_part(cause, part, GROUP_APPLICATION);
}

/* The messages that are no fault of the hardware. */
static void blame_software(struct search *search)
{
	blame_rest(search, GROUP_SERVICE);
	for_each_host(host, search) {
		claim_registrations(host);
		blame_application(search, host);
	}
	blame_rest(search, GROUP_UNRECOGNIZED);
}

static void blame_faults(struct search *search)
{
	nvl_search_index(search);
	nvl_find_origins(search->ctx, search->symptoms, search->count);
	blame_domain(search);
	for_each_host(host, search) {
		blame_tray(search, host, lost, RULE_GPU_LOST, "has lost");
		blame_gpus(search, host, stopped);
		blame_tray(search, host, cut_off, RULE_TRAY_ISOLATED, "has no link up on");
		blame_gpus(search, host, cut_off);
	}
	nvl_blame_switches(search);
	for_each_host(host, search) {
		if (host->gpus > 2 && !search->single_host)
			blame_tray(search, host, link_down, RULE_TRAY_LINKS_DOWN,
				   "has links down on");
		/* Where the two ends of a link disagree, the one that blames itself comes first. */
		for_each_host_part(part, host)
			if (find_symptom(symptom, part, symptom->xid.class == NVL_XID_LINK_DOWN))
				blame_links(search, host, part);
		for_each_host_part(part, host)
			blame_links(search, host, part);
	}
	for_each_part(part, search)
		claim_side_effects(part);
	blame_rest(search, GROUP_LOST | GROUP_GPU);
	blame_software(search);
	nvl_defer_route_errors(search);
	nvl_claim_route_errors(search, failed_part(search));
	blame_rest(search, GROUP_FABRIC);
	blame_rest(search, GROUP_NO_DATA);
	nvl_claim_later_faults(search);
}

static int compare_cleared(const void *a, const void *b)
{
	return !((const struct symptom *)a)->cleared_by - !((const struct symptom *)b)->cleared_by;
}

/* Cleared symptoms have causes of their own, which may still explain other GPUs' errors. */
struct cause *nvl_find_causes(const struct context *ctx, struct symptom *symptoms, size_t count)
{
	struct cause *causes = NULL;
	struct search searches[] = { { ctx, &causes, symptoms }, { ctx, &causes } };

	array_for_each(symptom, symptoms, count)
		searches[!symptom->cleared_by].count++;
	if (searches[0].count)
		qsort(symptoms, count, sizeof(*symptoms), compare_cleared);
	searches[1].symptoms = symptoms + searches[0].count;

	blame_faults(&searches[0]);
	blame_faults(&searches[1]);
	for_each_cause(cause, searches)
		cause->evidence = cause->members;
	for (size_t i = ARRAY_SIZE(searches); i--;) {
		nvl_blame_secondary_errors(&searches[i]);
		nvl_claim_effects(&searches[i]);
		blame_rest(&searches[i], HARDWARE | GROUP_NOISE);
		blame_software(&searches[i]);
		blame_rest(&searches[i], GROUP_FABRIC);
		blame_rest(&searches[i], GROUP_SLOWDOWN);
		free(searches[i].parts);
		free(searches[i].hosts);
	}

	/* Link the members again, in the order of the symptoms. */
	for_each_cause(cause, searches)
		cause->members = NULL;
	while (count--) {
		struct symptom *symptom = &symptoms[count];

		if (!symptom->cause || (symptom->cleared_by && !symptom->cause->lead->cleared_by))
			continue;
		symptom->next = symptom->cause->members;
		symptom->cause->members = symptom;
	}
	return causes;
}
