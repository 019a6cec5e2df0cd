/* SPDX-License-Identifier: GPL-2.0 */
/* What "check" and "explain" share: their output and their exit codes. */
#ifndef NVLCTL_VERDICT_H
#define NVLCTL_VERDICT_H

#include "base/args.h"
#include "health/health.h"

/* Rows for a verb's table of options. */
#define VERDICT_JSON_OPTION                   \
	{                                     \
		"json", NULL, "print JSON", 0 \
	}
#define VERDICT_ALL_OPTION                                            \
	{                                                             \
		"all", NULL, "list every finding and every victim", 0 \
	}

/* Print @health as @args ask, free it, and return the exit code. */
int verdict_print(const struct nvl_args *args, struct nvl_health *health);

#endif
