/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Private to the health library, which works in three steps, one domain at a time: the rules list
 * symptoms, causes.c groups them under causes, and finding.c writes a finding for each cause.
 */
#ifndef NVL_HEALTH_SYMPTOM_H
#define NVL_HEALTH_SYMPTOM_H

#include "health/health.h"
#include "health/logline.h"
#include "model/domain.h"

/* Symptoms are grouped by these. Later ones make a better lead for a finding. */
enum family {
	FAMILY_CLEARED, /* an Xid that a recovery has since undone */
	FAMILY_BLIND, /* data is missing */
	FAMILY_ECHO, /* likely the effect of a fault elsewhere */
	FAMILY_FABRIC,
	FAMILY_NOISE, /* a link works, but badly */
	FAMILY_GPU,
	FAMILY_DOWN, /* a link does not work */
	FAMILY_SWITCH,
	FAMILY_LOST,
};

/* Spans compare only on the same clock: the common one, or one host's time since boot. */
struct span {
	const char *clock; /* NULL if the time is unknown; CLOCK_COMMON; or the host's name */
	s64 first_ms; /* LONG_AGO if it began before anyone looked */
	s64 last_ms;
};

#define CLOCK_COMMON "\n"
#define LONG_AGO (-(1LL << 62))

struct symptom {
	const char *rule;
	enum family family;
	enum nvl_verdict severity;
	double weight; /* among symptoms of one severity and family */

	const char *host;
	const char *pci;
	const struct nvl_node *node; /* these three are NULL for a saved log, or if not known */
	const struct nvl_device *dev;
	const struct nvl_port *port;
	int link; /* NVLink index, or -1 */

	struct span when;
	char stamp[NVL_STAMP_SIZE]; /* the time as a saved log gave it, or "" */
	struct nvl_xid xid; /* its code is 0 unless the symptom is a message of the driver */
	char summary[96];
	char detail[160]; /* more evidence, if there is any */
	const char *action;

	struct cause *cause;
	struct symptom *next; /* of the same cause */
};

struct cause {
	enum nvl_scope scope;
	const struct symptom *lead; /* gives the place, and whatever is left empty below */
	bool inferred;
	bool hostless; /* a switch or domain that is no part of one host */
	const char *rule;
	char suspect[NVL_TEXT_SIZE];
	char summary[128];
	const char *note; /* a sentence to add to the evidence */
	const char *action;
	struct symptom *members; /* in the end, by device and gravest first */
	const struct symptom *witnesses; /* the tail of that list that is older than any echo */
	struct cause *next;
};

/* One domain under examination, or one stretch of saved logs. */
struct exam {
	const struct nvl_thresholds *limits;
	const struct nvl_domain *domain; /* NULL for saved logs */
	s64 now_ms; /* wall clock; on CLOCK_COMMON a snapshot is at 0 */
	struct symptom *symptoms;
	size_t nr_symptoms;
	struct cause *causes;
};

#define for_each_symptom(symptom, exam) \
	array_for_each(symptom, (exam)->symptoms, (exam)->nr_symptoms)
#define for_each_member(member, cause) \
	for (const struct symptom *member = (cause)->members; member; member = member->next)

/* The next nvl_symptom_add() may move it. @dev and @port may be NULL. */
struct symptom *nvl_symptom_add(struct exam *exam, const struct nvl_node *node,
				const struct nvl_device *dev, const struct nvl_port *port);
void nvl_symptom_set(struct symptom *symptom, const char *rule, enum family family,
		     enum nvl_verdict severity, const char *action, const char *fmt, ...)
	__printf(6, 7);
void nvl_symptom_set_xid(struct symptom *symptom, const struct nvl_xid *xid, s64 count);
void nvl_symptom_set_age(struct symptom *symptom, s64 age_ms);
/* Whether two symptoms could belong to one incident. They could, if their times do not compare. */
bool nvl_symptoms_close(const struct exam *exam, const struct symptom *a, const struct symptom *b);
bool nvl_symptoms_same_device(const struct symptom *a, const struct symptom *b);
bool nvl_symptom_outranks(const struct symptom *a, const struct symptom *b);

/* Growth within the window: of times down, and of the errors that a link itself is to blame for. */
double nvl_link_downs(const struct nvl_port *port);
double nvl_link_errors(const struct nvl_counters *set, char *list, size_t size);

/* The rules. */
void nvl_examine_links(struct exam *exam, const struct nvl_node *node,
		       const struct nvl_device *dev);
void nvl_examine_gpu_lag(struct exam *exam);
void nvl_examine_gpu(struct exam *exam, const struct nvl_node *node, const struct nvl_device *dev);
void nvl_examine_events(struct exam *exam, const struct nvl_node *node);
/* After the other rules of the host, since it says less where they found a failure. */
void nvl_examine_saved(struct exam *exam, const struct nvl_node *node);
enum nvl_verdict nvl_imex_severity(const struct nvl_imex *imex);
void nvl_judge_imex(struct nvl_health *health, const struct nvl_domain *domain);
/* Returns how many of the domain's vacancies are trays that strayed into another domain. */
s64 nvl_examine_membership(struct exam *exam, const struct nvl_domains *domains);

void nvl_find_causes(struct exam *exam);
/* Find the causes, add their findings to @health, and empty @exam. */
void nvl_exam_conclude(struct exam *exam, struct nvl_health *health);

void nvl_place_set(struct nvl_place *place, const struct nvl_node *node,
		   const struct nvl_device *dev, const struct nvl_port *port);
struct nvl_finding *nvl_finding_add(struct nvl_health *health, const char *rule,
				    enum nvl_scope scope, enum nvl_verdict severity);
void nvl_judge_problems(struct nvl_health *health, const struct nvl_snapshot *snap);
/* Put the findings in order and set the verdict. */
void nvl_health_finish(struct nvl_health *health);

#endif
