/* SPDX-License-Identifier: GPL-2.0 */
/* What "check", its --accept and "explain" share: a verdict, its output and its exit code. */
#ifndef NVLCTL_VERDICT_H
#define NVLCTL_VERDICT_H

#include "base/args.h"
#include "health/health.h"
#include "hints/hints.h"

/* Rows for a verb's table of options. */
#define VERDICT_JSON_OPTION                   \
	{                                     \
		"json", NULL, "print JSON", 0 \
	}
#define VERDICT_ALL_OPTION                                            \
	{                                                             \
		"all", NULL, "list every finding and every victim", 0 \
	}

/* The verdict on @snap, or if @only is not NULL, on that host of it. */
void verdict_judge(struct nvl_health *health, struct nvl_snapshot *snap,
		   const struct nvl_thresholds *limits, const char *only);
/* Scripts get a first line, and JSON, even when there is nothing to judge. */
void verdict_judge_nothing(struct nvl_health *health, const char *why);
/* Print @health, and @hints unless NULL, as @args ask. Free @health, and return the exit code. */
int verdict_print(const struct nvl_args *args, struct nvl_health *health,
		  const struct nvl_hints *hints);

#endif
