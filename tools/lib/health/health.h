/* SPDX-License-Identifier: GPL-2.0 */
/* From one snapshot, with its history written into it, to a verdict. No I/O, no state. */
#ifndef NVL_HEALTH_HEALTH_H
#define NVL_HEALTH_HEALTH_H

#include "catalog/xid.h"
#include "health/thresholds.h"
#include "model/domain.h"
#include "model/saved_info.h"
#include "model/selection.h"

/* The kind of part that a finding blames. */
enum nvl_scope {
	NVL_SCOPE_LINK,
	NVL_SCOPE_GPU,
	NVL_SCOPE_TRAY, /* a host */
	NVL_SCOPE_SWITCH,
	NVL_SCOPE_DOMAIN,
	NVL_SCOPE_SENSOR,
	NVL_SCOPE_SOURCE, /* our own data, not the machine */
};

extern const struct nvl_names nvl_scopes;

/* Names as in the snapshot. What is unknown or does not apply is "" or NVL_UNKNOWN. */
struct nvl_place {
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	char pci[32];
	char port[32]; /* "nvlink5" */
	s64 tray;
	s64 slot;
	s64 module_id;
};

/* "tray03 gpu1 nvlink5" */
void nvl_place_name(char *name, size_t size, const struct nvl_place *place);

/* A part that shows a symptom of another's fault. */
struct nvl_victim {
	struct nvl_place at;
	char message[2 * NVL_TEXT_SIZE]; /* for a screen; see nvl_victim_message() */
	const char *full_message;
	s64 age_ms; /* since its symptom began */
	bool only_warns; /* its own links and GPU are sound, so it does not fail its host */
};

/* The acknowledgement that covers a finding. Everything is 0 or "" if none does. */
struct nvl_acknowledged {
	s64 until_ms; /* on the wall clock of the host that stores it */
	s64 left_ms;
	char part[NVL_TEXT_SIZE]; /* "tray14/gpu3/nvlink11" */
	char reason[NVL_TEXT_SIZE];
	char user[NVL_TEXT_SIZE];
};

struct nvl_finding {
	enum nvl_verdict severity; /* never pass */
	const char *rule; /* "link-down" */
	char key[NVL_SENTENCE_SIZE]; /* the same while the fault lasts: "gpu-lost:tray03/gpu1" */
	enum nvl_scope scope;
	bool cleared; /* the suspect has been reset since, so only its victims still count */
	bool elsewhere; /* in a verdict on a selection, whose GPUs are only its victims */
	bool inferred; /* the suspect follows from assumed wiring or from a pattern */
	char domain[NVL_TEXT_SIZE]; /* the id of struct nvl_domain, or "" */
	char rack_name[NVL_TEXT_SIZE]; /* that domain's name, or "" */
	char rack_label[NVL_TEXT_SIZE]; /* and its nvl_domain_label(), if it has a name */
	struct nvl_place at; /* has no node if a remote switch or a domain is at fault */
	char suspect[NVL_SENTENCE_SIZE]; /* "tray03 gpu1 nvlink5", "switch5" */
	char summary[NVL_SENTENCE_SIZE]; /* follows the suspect: "down for 42 s (Xid 149)" */
	char message[768]; /* the evidence, for a screen; see nvl_finding_message() */
	const char *full_message; /* NULL if the message is whole; else the verdict owns it */
	char action[NVL_SENTENCE_SIZE];
	struct nvl_xid xid; /* the driver's message; its code is 0 if there is none */
	s64 age_ms; /* since it began */
	char began[64]; /* the same as a time of day, or as a saved log gave it */
	double weight; /* orders findings of one severity */
	struct nvl_acknowledged acknowledged;
	bool past; /* it rests only on the past: nothing shows the fault now, or did lately */
	s64 quiet_ms; /* the age of its latest evidence; unknown if a symptom is present now */
	char repair_part[NVL_TEXT_SIZE]; /* if past, the PART for "nvlctl ack --repaired", or "" */
	struct nvl_victim *victims; /* earliest first */
	size_t nr_victims;
};

/* All the evidence, however long. JSON, tickets and stored incidents take these. */
static inline const char *nvl_finding_message(const struct nvl_finding *finding)
{
	return finding->full_message ?: finding->message;
}

static inline const char *nvl_victim_message(const struct nvl_victim *victim)
{
	return victim->full_message ?: victim->message;
}

struct nvl_domain_verdict {
	char id[NVL_TEXT_SIZE];
	enum nvl_verdict verdict;
	char name[NVL_TEXT_SIZE]; /* or "" */
	char label[NVL_TEXT_SIZE];
};

#define NVL_MAX_NOTES 16

/* What a reader of the verdict should know, though it is no fault. */
struct nvl_note {
	const char *rule;
	char text[NVL_SENTENCE_SIZE];
};

enum nvl_check_result {
	NVL_CHECK_PASSED, /* the rule had present data, and found nothing */
	NVL_CHECK_FOUND,
	NVL_CHECK_NOT_APPLICABLE, /* the hardware, the source or the saved text has no such data */
	NVL_CHECK_NOT_RUN, /* on some host or GPU that it applies to; never in a pass */
};

extern const struct nvl_names nvl_check_results;

struct nvl_check {
	const char *rule;
	enum nvl_check_result result;
	char reason[2 * NVL_SENTENCE_SIZE];
};

#define NVL_MAX_RISKS 10

struct nvl_risk {
	struct nvl_place at;
	double score;
	char reason[128];
	char domain[NVL_TEXT_SIZE]; /* its id */
};

/* Holds no pointer into the snapshot. */
struct nvl_health {
	enum nvl_verdict verdict;
	struct nvl_finding *findings; /* those that count and then the others, worst first */
	size_t nr_findings;
	struct nvl_finding *cleared; /* faults that a reset has cleared; evidence only */
	size_t nr_cleared;
	struct nvl_domain_verdict *domains; /* in the order of nvl_domains_build() */
	size_t nr_domains;
	struct nvl_risk risks[NVL_MAX_RISKS]; /* the working links likeliest to fail next */
	size_t nr_risks;
	s64 hosts_unranked; /* of a fleet: hosts whose links could not be among them */
	struct nvl_note notes[NVL_MAX_NOTES];
	size_t nr_notes;
	char **texts; /* that the full messages point to */
	size_t nr_texts;

	/* What the verdict covers. */
	char only[NVL_TEXT_SIZE]; /* the host that it was narrowed to, or "" */
	char selection[NVL_TEXT_SIZE]; /* or the GPUs: "job 4711" */
	struct nvl_coverage *coverage; /* for nvl_health_checks() */
	struct nvl_totals totals;
	s64 window_ms; /* the shortest history of any GPU */
	s64 log_lines; /* of saved logs; NVL_UNKNOWN unless only logs were judged */
	s64 log_events;
	bool simulated;
	bool replayed;
	struct nvl_saved_info saved;
};

#define nvl_for_each_finding(finding, health) \
	array_for_each(finding, (health)->findings, (health)->nr_findings)
#define nvl_for_each_victim(victim, finding) \
	array_for_each(victim, (finding)->victims, (finding)->nr_victims)

static inline bool nvl_finding_acknowledged(const struct nvl_finding *finding)
{
	return finding->acknowledged.left_ms > 0;
}

static inline bool nvl_health_narrowed(const struct nvl_health *health)
{
	return health->only[0] || health->selection[0];
}

/* Whether it counts in the verdict. An acknowledged one does so only in a narrowed verdict. */
static inline bool nvl_finding_counts(const struct nvl_health *health,
				      const struct nvl_finding *finding)
{
	return nvl_health_narrowed(health) || !nvl_finding_acknowledged(finding);
}

/* @limits may be NULL, for the defaults. */
void nvl_health_judge(struct nvl_health *health, const struct nvl_snapshot *snap,
		      const struct nvl_thresholds *limits);
/* The same, for a caller that has built the snapshot's @domains already. */
void nvl_health_judge_domains(struct nvl_health *health, const struct nvl_snapshot *snap,
			      const struct nvl_domains *domains,
			      const struct nvl_thresholds *limits);
/* The same for hosts that have only events, from so many @lines of logs. No message is a pass. */
void nvl_health_judge_logs(struct nvl_health *health, const struct nvl_snapshot *snap,
			   const struct nvl_thresholds *limits, s64 lines, s64 messages);
void nvl_health_free(struct nvl_health *health);

/* The result of every rule, in the order of their table. Free the list. */
struct nvl_check *nvl_health_checks(const struct nvl_health *health, size_t *count);

static inline bool nvl_health_of_logs(const struct nvl_health *health)
{
	return health->log_lines >= 0;
}

/* Whether a daemon is failing to keep its history, which leaves its live data good. */
bool nvl_problem_is_history_loss(const struct nvl_problem *problem);

/* Fail, then unknown, then warn, then pass. */
enum nvl_verdict nvl_verdict_worse(enum nvl_verdict a, enum nvl_verdict b);
/* Unknown for an id that the snapshot did not hold. */
enum nvl_verdict nvl_health_domain_verdict(const struct nvl_health *health, const char *id);
/* Its nvl_domain_label(), and its name or "". */
const char *nvl_health_domain_label(const struct nvl_health *health, const char *id);
const char *nvl_health_domain_name(const struct nvl_health *health, const char *id);

/*
 * The verdict on one host. Its own faults count, and those of a switch or domain that it suffers
 * from on its own links. Being the victim of any other fault is a warning at most.
 */
enum nvl_verdict nvl_health_node_verdict(const struct nvl_health *health, const char *node);
/* Keep only what bears on that host, with that verdict. */
void nvl_health_narrow(struct nvl_health *health, const char *node);
/*
 * The same for the GPUs of @selection, if it is active. @snap is what was judged. The verdict is
 * unknown, or worse, if some item matches nothing, or if a GPU that is left out may belong to it.
 */
void nvl_health_select(struct nvl_health *health, const struct nvl_snapshot *snap,
		       const struct nvl_selection *selection);
/* Whether a finding, also one of the past, names a GPU that is selected now, or its host. */
bool nvl_finding_touches(const struct nvl_finding *finding, const struct nvl_snapshot *snap,
			 const struct nvl_selection *selection);

/*
 * How likely a link is to fail next, as an order and not a probability: 0 for a clean link, under
 * 20 for old counts and weak signs, 20 to 99 for what is growing, 100 for a link that is down. NaN
 * where nothing is known. @reason, which may be NULL, gets the largest contribution.
 */
double nvl_link_risk(const struct nvl_device *dev, const struct nvl_port *port, char *reason,
		     size_t size);

#endif
