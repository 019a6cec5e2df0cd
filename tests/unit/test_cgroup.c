// SPDX-License-Identifier: GPL-2.0
/* Which cgroups prove a job, and which only look as if they did. */
#include "jobs/cgroup.h"
#include "support.h"

#define UID "1b2c3d4e-0000-4000-8000-0123456789ab"
#define SYSTEMD_UID "1b2c3d4e_0000_4000_8000_0123456789ab"
#define HASH "0123456789abcdef0123456789abcdef"
#define SCOPE "0::/system.slice/slurmstepd.scope"
#define POD_SLICE "kubepods-burstable-pod" SYSTEMD_UID ".slice"
#define POD "0::/kubepods.slice/kubepods-burstable.slice/" POD_SLICE
#define DELEGATED "0::/user.slice/user-1000.slice/user@1000.service"

static struct nvl_cgroup parse(const char *text)
{
	char *copy = xstrdup(text);
	struct nvl_cgroup found = nvl_cgroup_parse(copy);

	free(copy);
	return found;
}

#define expect(owner, id, ...) __expect(owner, id, (const char *const[]){ __VA_ARGS__, NULL })

static void __expect(enum nvl_cgroup_owner owner, const char *id, const char *const *texts)
{
	for (; *texts; texts++) {
		struct nvl_cgroup found = parse(*texts);

		if (found.owner != owner || strcmp(found.job.id, id) != 0)
			fail_msg("%s gives owner %d and id '%s'", *texts, found.owner,
				 found.job.id);
	}
}

static void slurm_jobs(void **state)
{
	expect(NVL_CGROUP_SLURM, "4711", SCOPE "/job_4711/step_0/user/task_0\n",
	       SCOPE "/job_4711/step_extern/user/task_special",
	       "0::/system.slice/tray03_slurmstepd.scope/job_4711/step_0/user/task_0",
	       "0::/slurm.slice/slurm_3_slurmstepd.scope/job_4711/step_0/user/task_0",
	       "0::/../../system.slice/slurmstepd.scope/job_4711/step_0/user/task_0",
	       "4:cpu,cpuacct:/slurm_tray03.example.org/uid_1000/job_4711/step_0/task_1",
	       "7:pids:/system.slice/slurmd.service\n6:freezer:/slurm/uid_1000/job_4711/step_0\n0::/\n");
	assert_string_equal(parse("6:freezer:/slurm/uid_0/job_1/step_batch\n"
				  "3:cpuset:/slurm/uid_0/job_1\n")
				    .step,
			    "batch");
}

static void a_sluid_keeps_the_way_to_its_number(void **state)
{
	struct nvl_cgroup found = parse(SCOPE "/sEKNKTV3WPV500/step_3/user/task_0\n");

	assert_string_equal(found.job.id, "sEKNKTV3WPV500");
	assert_string_equal(found.sluid_path, "/system.slice/slurmstepd.scope/sEKNKTV3WPV500");
	assert_string_equal(found.step, "3");
}

static void pods(void **state)
{
	expect(NVL_CGROUP_POD, UID, POD, POD "/crio-0a1b.scope/container",
	       "0::/kubepods.slice/kubepods-pod" SYSTEMD_UID ".slice/docker-0a1b.scope",
	       "4:memory:/kubepods/besteffort/pod" UID "/0a1b", "0::/kubepods/pod" UID "/0a1b",
	       "0::/kubelet/kubepods/burstable/pod" UID "/0a1b",
	       "0::/kubelet.slice/kubelet-kubepods.slice/kubelet-kubepods-burstable.slice/kubelet-" POD_SLICE,
	       "4:memory:/system.slice/containerd.service/" POD_SLICE ":cri-containerd:0a1b",
	       "4:memory:/" POD_SLICE ":cri-containerd:0a1b", "0::/../../" POD_SLICE "/0a1b.scope",
	       "0::/../../pod" UID "/0a1b", "0::/../../../burstable/pod" UID "/0a1b");
	expect(NVL_CGROUP_POD, HASH, "0::/kubepods/burstable/pod" HASH "/0a1b",
	       "0::/kubepods.slice/kubepods-pod" HASH ".slice/0a1b.scope");
}

static void a_users_own_cgroups_are_no_jobs(void **state)
{
	expect(NVL_CGROUP_NO_JOB, "", "0::/", "0::/system.slice/docker-0a1b.scope",
	       DELEGATED "/job_123", DELEGATED "/pod" UID, DELEGATED "/kubepods/pod" UID,
	       DELEGATED "/kubepods.slice/" POD_SLICE, DELEGATED "/slurm/uid_0/job_123/step_0",
	       DELEGATED "/system.slice/slurmstepd.scope/job_123/step_0",
	       DELEGATED "/a:/slurm/uid_0/job_123", "0::/../../user.slice/" POD_SLICE,
	       "0::/job_123", "0::/pod" UID);
}

static void the_outermost_job_counts(void **state)
{
	expect(NVL_CGROUP_SLURM, "7", SCOPE "/job_7/step_0/user/task_0/job_123",
	       SCOPE "/job_7/step_0/user/task_0/kubepods/pod" UID,
	       "6:freezer:/slurm/uid_1000/job_7/step_0/slurm/uid_0/job_123");
	expect(NVL_CGROUP_POD, UID, POD "/0a1b.scope/system.slice/slurmstepd.scope/job_123/step_0",
	       POD "/0a1b.scope/kubepods/pod" HASH);
	/* Only the host's root can put a pod's process at the top of another hierarchy. */
	expect(NVL_CGROUP_SLURM, "7",
	       "7:pids:/kubepods/pod" UID "\n6:freezer:/slurm/uid_0/job_7\n");
}

static void what_proves_nothing_is_not_taken_for_no_job(void **state)
{
	expect(NVL_CGROUP_UNCLEAR, "", "0::/system.slice/slurmd.service", SCOPE "/system", SCOPE,
	       SCOPE "/job_", SCOPE "/job_12x", SCOPE "/job_12345678901", SCOPE "/sEKNKTV3WPV50",
	       SCOPE "/sEKNKTV3WPV50U", "6:freezer:/slurm/job_7", "0::/kubepods/pod123/0a1b",
	       "0::/kubepods/pod" UID "x", "0::/docker/0a1b/kubepods/pod" UID,
	       "0::/system.slice/docker-0a1b.scope/system.slice/slurmstepd.scope/job_7");
	expect(NVL_CGROUP_UNREADABLE, "", "", "\n", "0::", "/slurm/uid_0/job_7");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(slurm_jobs),
		cmocka_unit_test(a_sluid_keeps_the_way_to_its_number),
		cmocka_unit_test(pods),
		cmocka_unit_test(a_users_own_cgroups_are_no_jobs),
		cmocka_unit_test(the_outermost_job_counts),
		cmocka_unit_test(what_proves_nothing_is_not_taken_for_no_job),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
