/* SPDX-License-Identifier: GPL-2.0 */
/* A snapshot's jobs as plain text. */
#ifndef NVL_FORMAT_JOB_REPORT_H
#define NVL_FORMAT_JOB_REPORT_H

#include <stdio.h>

#include "model/selection.h"

/*
 * nvl_report() of the selected GPUs of @snap, and then their jobs: a row for each job, or if
 * @selection is active, for each GPU. With --job or --mine, only @all_links brings the hosts.
 * Hints are printed apart.
 */
void nvl_report_selection(FILE *out, const struct nvl_snapshot *snap,
			  const struct nvl_selection *selection, bool all_links);

#endif
