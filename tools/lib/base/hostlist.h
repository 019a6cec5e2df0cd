/* SPDX-License-Identifier: GPL-2.0 */
/* Lists of hosts as Slurm writes them: "tray[01-09,12],r[0-1]_n[1-4]". */
#ifndef NVL_BASE_HOSTLIST_H
#define NVL_BASE_HOSTLIST_H

#include "base/error.h"

typedef int nvl_host_visit(const char *name, void *context, struct nvl_error *err);

/*
 * Visit each name in order, until a visit fails. Commas or spaces separate the names, and brackets with
 * a colon inside are an IPv6 address, left as it is. Each name takes one from *@budget, so that a
 * short line cannot ask for endless work. Gives -EINVAL for a mistake, -E2BIG past the budget.
 */
int nvl_hostlist_expand(const char *list, size_t *budget, nvl_host_visit *visit, void *context,
			struct nvl_error *err);

/* Whether two host names are equal but for case, or one is the other's first label. */
bool nvl_same_host_name(const char *a, const char *b);

#endif
