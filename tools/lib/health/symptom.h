/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Private to the health library, which works in three steps, one domain at a time: the rules list
 * symptoms, causes.c groups them under causes, and finding.c writes a finding for each cause.
 */
#ifndef NVL_HEALTH_SYMPTOM_H
#define NVL_HEALTH_SYMPTOM_H

#include "base/map.h"
#include "health/ack_match.h"
#include "health/rules.h"

#define CHECK_REPORTER "check the BMC or NMX-T that reports this "
#define LONG_AGO (-(1LL << 62))

/* Spans compare only on the same clock. */
struct span {
	enum {
		SPAN_UNKNOWN,
		SPAN_COMMON, /* the snapshot is at 0 */
		SPAN_UPTIME, /* of the symptom's host */
	} clock;
	s64 first_ms; /* LONG_AGO if it began before anyone looked */
	s64 last_ms;
};

struct symptom {
	enum rule_id rule;
	enum symptom_group group; /* these three start as the rule's */
	int priority;
	const char *action;
	enum nvl_verdict severity;
	double weight; /* among symptoms of one severity and priority */

	const struct nvl_node *node;
	const struct nvl_device *dev; /* NULL if the host lists no device at @pci */
	const struct nvl_port *port;
	const char *pci;
	int link; /* NVLink index, or -1 */

	struct span when;
	char stamp[48]; /* the time as a saved log gave it, or "" */
	struct nvl_xid xid; /* its code is 0 unless the symptom is a message of the driver */
	bool noted; /* it became a note, not a finding */
	const char *cleared_by; /* "a reboot"; NULL while the symptom counts */
	char summary[NVL_SENTENCE_SIZE / 2];
	char detail[NVL_SENTENCE_SIZE + 128]; /* more evidence, if there is any */

	const struct symptom *origin; /* an earlier symptom of its host, of which it is an effect */
	s64 incident_ms; /* when its first origin began */
	struct cause *cause;
	struct symptom *next; /* of the same cause */
};

struct cause {
	enum rule_id rule;
	enum nvl_scope scope;
	const struct symptom *lead; /* gives the place, and whatever is left empty below */
	const struct symptom *companion; /* a second fault to name with the lead, or NULL */
	bool inferred;
	bool hostless; /* a switch or domain that is no part of one host */
	char switches[NVL_SENTENCE_SIZE]; /* their names, by commas */
	char summary[128];
	const char *note; /* a sentence to add to the evidence */
	const char *action;
	struct symptom *members; /* in the end, by device and worst first */
	const struct symptom *evidence; /* the members before secondary errors were added */
	struct cause *next;
};

struct context {
	struct nvl_health *health;
	const struct nvl_snapshot *snap;
	const struct nvl_thresholds *limits;
	const struct nvl_domains *domains;
	const struct nvl_domain *domain; /* the one being judged, or NULL */
	bool logs_only; /* nothing but saved logs is known of that domain */
	struct symptom *symptoms;
	size_t nr_symptoms;
	struct nvl_ack_matches acks;
	struct nvl_ack *new_ack; /* one that is being made, and its tray; or NULL */
	const struct nvl_node *new_ack_node;
};

#define for_each_member(member, cause) \
	for (const struct symptom *member = (cause)->members; member; member = member->next)
#define for_each_domain_node(node, domain) array_for_each(node, (domain)->nodes, (domain)->nr_nodes)

/* @fmt gives the summary. The next call may move the symptom. */
struct symptom *nvl_symptom_add(const struct subject *at, enum rule_id rule,
				enum nvl_verdict severity, const char *fmt, ...) __printf(4, 5);
/* Say something that is no fault, such as a mode that explains sleeping links. Repeats count once. */
void nvl_note_add(const struct context *ctx, enum rule_id rule, const char *fmt, ...)
	__printf(3, 4);
/* Give it the group and priority of another rule. */
void nvl_symptom_treat_as(struct symptom *symptom, enum rule_id rule);
void nvl_symptom_set_age(struct symptom *symptom, s64 age_ms);
bool nvl_symptom_timed(const struct symptom *symptom);
bool nvl_symptoms_same_clock(const struct symptom *a, const struct symptom *b);
/* Whether two symptoms could belong to one incident. They could, if their times do not compare. */
bool nvl_symptoms_close(const struct context *ctx, const struct symptom *a,
			const struct symptom *b);
bool nvl_symptoms_same_device(const struct symptom *a, const struct symptom *b);
bool nvl_symptom_outranks(const struct symptom *a, const struct symptom *b);

/* risk.c. Growth within the window: of times down, and of the errors that are a link's own. */
double nvl_link_downs(const struct nvl_port *port);
double nvl_link_errors(const struct nvl_counters *set);
void nvl_symptom_list_errors(struct symptom *symptom, const struct nvl_counters *set);
/* A new row among the links to watch, in its order; or NULL if @score is too low for them. */
struct nvl_risk *nvl_risk_insert(struct nvl_health *health, double score);

static inline double counter_or_zero(const struct nvl_counters *set, unsigned int id)
{
	return nvl_counter_known(set, id) ? (double)set->values[id] : 0;
}

/* coverage.c, in the order of their use */
void nvl_coverage_begin(const struct context *ctx);
void nvl_coverage_add_domain(const struct context *ctx);
void nvl_coverage_finish(const struct context *ctx);

/* narrow.c */
/* Set the summary and the message of a finding about a gap, from nvl_gap_text(). */
void nvl_gap_finding_describe(struct nvl_finding *finding, const char *text);
/* Turn a finding about a gap, which lists the hosts that share it, into one about @host alone. */
void nvl_gap_finding_narrow(struct nvl_finding *finding, const struct nvl_victim *host);
/* Keep only the hosts that have a value in @names. */
void nvl_coverage_keep(struct nvl_coverage *coverage, const struct nvl_map *names);
/* Keep only the checks and gaps of @node. */
void nvl_coverage_narrow(struct nvl_health *health, const char *node);
void nvl_coverage_free(struct nvl_coverage *coverage); /* takes NULL */

/* slowdown.c */
bool nvl_gpu_is_slowed(const struct subject *at); /* whether that rule finds anything */

/* services.c */
enum nvl_verdict nvl_imex_severity(const struct nvl_imex *imex);

/* causes.c. Reorders @symptoms. Free each cause of the list. */
struct cause *nvl_find_causes(const struct context *ctx, struct symptom *symptoms, size_t count);

/* message.c. Pieces of evidence, each once, of which screens get the first few. Starts zeroed. */
struct message_list {
	char *text;
	size_t len;
	size_t count;
	size_t brief_len;
	size_t brief_count;
	struct nvl_map seen;
};

void nvl_message_list_add(struct message_list *list, const char *item, bool brief);
/* Write @list and @end into @brief, and into *@full if that says more. Empties the list. */
void nvl_message_list_write(struct message_list *list, const char *end, struct nvl_health *health,
			    char *brief, size_t size, const char **full);
/* Point *@text, which may be NULL, at a longer text that @health owns. */
void nvl_message_append(struct nvl_health *health, const char **text, const char *fmt, ...)
	__printf(3, 4);
/* Add to both forms of a finding's message. */
void nvl_finding_add_sentence(struct nvl_health *health, struct nvl_finding *finding,
			      const char *sentence);

/* finding.c */
void nvl_place_set(struct nvl_place *place, const struct nvl_node *node,
		   const struct nvl_device *dev, const struct nvl_port *port);
/* For a rule of no group. @host and @part, which may be "", go into the key. */
struct nvl_finding *nvl_finding_add(const struct context *ctx, enum rule_id rule,
				    enum nvl_verdict severity, const char *host, const char *part);
void nvl_finding_blame_domain(struct nvl_finding *finding);
void nvl_write_findings(const struct context *ctx, const struct cause *cause);

/* verdict.c */
typedef bool place_test(const void *context, const struct nvl_place *at);
typedef enum nvl_verdict finding_test(const void *context, const struct nvl_finding *finding);

/* What the finding means for the places that @has accepts: see nvl_health_node_verdict(). */
enum nvl_verdict nvl_finding_verdict_for(const struct nvl_finding *finding, place_test *has,
					 const void *context);
/* Give each finding its severity by @verdict_for, and keep only what bears on those places. */
void nvl_health_keep(struct nvl_health *health, finding_test *verdict_for, place_test *has,
		     const void *context);
/* Put the findings in order and set the verdict. */
void nvl_health_finish(struct nvl_health *health);

#endif
