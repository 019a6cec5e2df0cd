/* SPDX-License-Identifier: GPL-2.0 */
/* Gives this host's GPU processes their jobs, users and ranks. One thread at a time may use it. */
#ifndef NVL_JOBS_LOOKUP_H
#define NVL_JOBS_LOOKUP_H

#include "config/config.h"
#include "model/snapshot.h"

struct nvl_job_lookup;

/* A program that may take only one sample is @patient: its first waits a moment for the lookups. */
struct nvl_job_lookup *nvl_job_lookup_new(const struct nvl_config *config, bool patient);
void nvl_job_lookup_free(struct nvl_job_lookup *lookup); /* takes NULL */

/*
 * Fill in what is known of the processes of @node, a sample that is being built, and begin to look
 * up the new ones. A GPU on which some process's job is unknown gets a gap.
 */
void nvl_job_lookup_apply(struct nvl_job_lookup *lookup, struct nvl_node *node);

#endif
