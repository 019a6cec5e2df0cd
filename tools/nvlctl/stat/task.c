// SPDX-License-Identifier: GPL-2.0
#include "task.h"

/* The launcher that is nearest to the command comes first: each may be run by a later one. */
static const struct launcher {
	const char *rank;
	const char *size;
} launchers[] = {
	{ "RANK", "LOCAL_WORLD_SIZE" }, /* torchrun */
	{ "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE" },
	{ "PMI_RANK", "PMI_SIZE" },
	{ "SLURM_PROCID", "SLURM_STEP_NUM_TASKS" },
};

static s64 number_in(const char *variable)
{
	s64 number;

	return nvl_parse_s64(getenv(variable) ?: "", &number) && number >= 0 ? number : NVL_UNKNOWN;
}

s64 task_rank(void)
{
	array_for_each(launcher, launchers, ARRAY_SIZE(launchers))
		if (number_in(launcher->rank) != NVL_UNKNOWN &&
		    (number_in(launcher->size) > 1 ||
		     (launcher == launchers && number_in("WORLD_SIZE") > 1)))
			return number_in(launcher->rank);
	return NVL_UNKNOWN;
}

s64 task_slurm_job(void)
{
	return number_in("SLURM_JOB_ID");
}
