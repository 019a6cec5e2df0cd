// SPDX-License-Identifier: GPL-2.0
/* The text of /proc/PID/cgroup, whose deeper names are a user's choice. */
#include <string.h>

#include "fuzz.h"
#include "jobs/cgroup.h"

/* The input as the names below @cgroup must not change whose that is. */
static void check_below(const char *cgroup, const char *input, const char *id)
{
	char *text = xasprintf("0::%s/%.*s", cgroup, (int)strcspn(input, "\n"), input);
	struct nvl_cgroup found = nvl_cgroup_parse(text);

	if (strcmp(found.job.id, id) != 0)
		fuzz_fail("a name below %s gave the job '%s'", cgroup, found.job.id);
	free(text);
}

static void run(char *input, size_t size)
{
	const char *path = strchr(input, '/') ? strchr(input, '/') + 1 : input;
	struct nvl_cgroup found;

	check_below("/user.slice", path, "");
	check_below("/system.slice/docker-0a1b.scope", path, "");
	check_below("/system.slice/slurmstepd.scope/job_7", path, "7");
	check_below("/kubepods/pod0123456789abcdef0123456789abcdef", path,
		    "0123456789abcdef0123456789abcdef");

	found = nvl_cgroup_parse(input);
	if (!found.job.kind != !found.job.id[0] ||
	    !found.job.kind != (found.owner < NVL_CGROUP_POD))
		fuzz_fail("a job's kind, id and owner disagree");
	if (found.job.id[strspn(found.job.id, "0123456789abcdef-sABCDEFGHJKMNPQRSTVWXYZ")])
		fuzz_fail("a job's id is '%s'", found.job.id);
}

static const struct fuzz_target cgroup_target = { "cgroup", run };
FUZZ_TARGET(cgroup_target);
