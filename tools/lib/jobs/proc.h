/* SPDX-License-Identifier: GPL-2.0 */
/*
 * What a host's files say about one process. Any of this may block. @root is where the host's file
 * system is mounted, or "".
 */
#ifndef NVL_JOBS_PROC_H
#define NVL_JOBS_PROC_H

#include "model/snapshot.h"

/* Whether a process's job is known, be it none; and if not, why. */
enum nvl_proc_status {
	NVL_PROC_PENDING,
	NVL_PROC_KNOWN,
	NVL_PROC_ENDED,
	NVL_PROC_HIDDEN,
	NVL_PROC_UNREADABLE,
	NVL_PROC_PID_NAMESPACE,
	NVL_PROC_CGROUP_NAMESPACE,
	NVL_PROC_UNCLEAR,
};

struct nvl_proc {
	s64 pid;
	s64 start_ms; /* since boot; it tells processes with the same PID apart */
	enum nvl_proc_status status;
	s64 uid;
	struct nvl_job job;
	bool in_batch_script; /* so not one of Slurm's tasks */
};

static inline struct nvl_proc nvl_proc_unknown(s64 pid)
{
	return (struct nvl_proc){ .pid = pid, .start_ms = NVL_UNKNOWN, .uid = NVL_UNKNOWN };
}

/*
 * Make @proc describe the process that had its PID at @listed_ms, on the clock of nvl_boot_ms().
 * If it already does, only the start time is read.
 */
void nvl_proc_identify(const char *root, struct nvl_proc *proc, s64 listed_ms);
s64 nvl_proc_rank(const char *root, const struct nvl_proc *proc);
/* "" if it has none. */
struct nvl_long_text nvl_user_name(const char *root, s64 uid);

#endif
