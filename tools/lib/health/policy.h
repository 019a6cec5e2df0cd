/* SPDX-License-Identifier: GPL-2.0 */
/* Private to the health library: how acknowledgements and repairs change the findings. */
#ifndef NVL_HEALTH_POLICY_H
#define NVL_HEALTH_POLICY_H

#include "health/ack_match.h"
#include "health/symptom.h"

/* evidence.c */
/* The age of the last message or growth behind @symptom. NVL_UNKNOWN if it is a present state. */
s64 nvl_evidence_age(const struct symptom *symptom);
/* Whether @member of @cause only shows the harm that the suspect has done. */
bool nvl_is_effect(const struct cause *cause, const struct symptom *member);
const char *nvl_symptom_device(const struct symptom *symptom); /* or its PCI address, or "" */
struct nvl_short_text nvl_symptom_port(const struct symptom *symptom); /* "nvlink5", or "" */
/* Whether the symptom's host or GPU was reset more than @after_ms and less than @before_ms ago. */
bool nvl_was_reset(const struct symptom *symptom, s64 after_ms, s64 before_ms);

/* covers.c */
bool nvl_ack_lists_symptom(const struct nvl_ack *ack, const struct symptom *symptom);
bool nvl_ack_lists_effect(const struct nvl_ack *ack, const struct symptom *symptom);
/* Add to the covers of the context's new_ack, if there is one. */
void nvl_note_cause(const struct context *ctx, const struct cause *cause,
		    const struct nvl_finding *finding);
void nvl_note_findings(const struct context *ctx);
/* Of a finding that no symptom is behind, on @host: one of its own, or one that it shares. */
bool nvl_ack_lists_finding(const struct nvl_ack *ack, const struct nvl_finding *finding);

/* acknowledge.c */
void nvl_acknowledge_cause(const struct context *ctx, const struct cause *cause,
			   struct nvl_finding *finding);
/* Mark the findings that have no symptoms, and take all the marked ones out of the domains' verdicts. */
void nvl_acknowledge_rest(const struct context *ctx);

/* repairs.c */
/* Clear those symptoms of the domain that a repair has followed. */
void nvl_apply_repairs(const struct context *ctx);
void nvl_mark_past(const struct context *ctx, const struct cause *cause,
		   struct nvl_finding *finding);

/* The findings that a rule of no group writes. */
static inline bool nvl_finding_has_no_symptoms(const struct nvl_finding *finding)
{
	return finding->scope == NVL_SCOPE_SENSOR || finding->scope == NVL_SCOPE_SOURCE;
}

#endif
