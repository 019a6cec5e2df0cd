// SPDX-License-Identifier: GPL-2.0
/*
 * Whoever is given a cgroup can make any name below it. So a path is read from its root, only
 * through folders that are never handed to a user, and the first job on the way is the answer.
 */
#include "jobs/cgroup.h"

#include <fnmatch.h>
#include <string.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdef"
#define SLUID_DIGITS DIGITS "ABCDEFGHJKMNPQRSTVWXYZ"
#define SLUID_LENGTH 13
#define MAX_NUMBER_LENGTH 10
#define UUID_LENGTH 36
#define HASH_LENGTH 32 /* of a static pod's UID */

static bool matches(const char *name, const char *pattern)
{
	return !fnmatch(pattern, name, 0);
}

static const char *next_name(char **rest)
{
	return strsep(rest, "/") ?: "";
}

/* The length of @text if it has only these characters, or else 0. */
static size_t length_in(const char *text, const char *characters)
{
	size_t len = strspn(text, characters);

	return text[len] ? 0 : len;
}

/* The number in "job_4711", or NULL. */
static const char *number_in(const char *name, const char *prefix)
{
	size_t len;

	if (strncmp(name, prefix, strlen(prefix)) != 0)
		return NULL;
	name += strlen(prefix);
	len = length_in(name, DIGITS);
	return len && len <= MAX_NUMBER_LENGTH ? name : NULL;
}

/* @rest is "job_4711/step_0/..." or "sEKNKTV3WPV500/step_0/...", below the cgroup @parent. */
static enum nvl_cgroup_owner read_slurm_job(struct nvl_cgroup *found, const char *parent,
					    char *rest)
{
	const char *name = next_name(&rest), *step = next_name(&rest);
	const char *id = number_in(name, "job_");

	if (!id) {
		if (name[0] != 's' || length_in(name + 1, SLUID_DIGITS) != SLUID_LENGTH)
			return NVL_CGROUP_UNCLEAR;
		id = name;
		nvl_text_setf(found->sluid_path, "%s/%s", parent, name);
	}
	found->job.kind = NVL_JOB_SLURM;
	nvl_text_set(found->job.id, id);
	if (matches(step, "step_*"))
		nvl_text_set(found->step, step + strlen("step_"));
	return NVL_CGROUP_SLURM;
}

/* @text begins with the UID, in which systemd's names have underscores for dashes. */
static bool read_pod_uid(struct nvl_job *job, const char *text, const char *ending)
{
	size_t len = strspn(text, HEX_DIGITS "-_");

	if ((len != UUID_LENGTH && len != HASH_LENGTH) || !matches(text + len, ending))
		return false;
	job->kind = NVL_JOB_POD;
	nvl_text_copy(job->id, len + 1, text);
	for (char *c = job->id; (c = strchr(c, '_'));)
		*c = '-';
	return true;
}

/*
 * The cgroupfs driver makes "pod<uid>". The systemd driver makes "kubepods-burstable-pod<uid>.slice",
 * and a runtime that uses cgroupfs under it adds ":cri-containerd:<id>".
 */
static bool read_pod(struct nvl_job *job, const char *name, bool among_pods)
{
	const char *last_word = strstr(name, "-pod");

	if (among_pods && matches(name, "pod*"))
		return read_pod_uid(job, name + strlen("pod"), "");
	return last_word && matches(name, "*kubepods-*") &&
	       read_pod_uid(job, last_word + strlen("-pod"), ".slice*");
}

/* From inside a cgroup namespace, ".." stands for the folders that both paths share. */
static bool holds_pods(const char *name, bool among_pods)
{
	return nvl_text_is(name, "kubepods", "..") ||
	       (among_pods && nvl_text_is(name, "burstable", "besteffort"));
}

/* systemd delegates services and scopes, but never a slice. */
static bool is_never_delegated(const char *name)
{
	return matches(name, "*.slice") || nvl_text_is(name, "kubelet", "containerd.service");
}

/* A slurmd that is built to share its host adds its node's name. */
static bool is_slurm_v1(const char *name)
{
	return !strcmp(name, "slurm") || (matches(name, "slurm_*") && !matches(name, "*.scope") &&
					  !matches(name, "*.service") && !matches(name, "*.slice"));
}

static bool mentions_scheduler(const char *text)
{
	return text && (strstr(text, "slurm") || strstr(text, "kubepods"));
}

static enum nvl_cgroup_owner read_path(struct nvl_cgroup *found, char *rest)
{
	char parent[NVL_TEXT_SIZE] = "";
	bool among_pods = false;

	for (;;) {
		const char *name = next_name(&rest);

		nvl_text_setf(parent, "%s/%s", parent, name);
		if (!strcmp(name, "user.slice"))
			return NVL_CGROUP_NO_JOB;
		if (read_pod(&found->job, name, among_pods))
			return NVL_CGROUP_POD;
		if (!strcmp(name, "slurmstepd.scope") || matches(name, "*_slurmstepd.scope"))
			return read_slurm_job(found, parent, rest);
		if (is_slurm_v1(name))
			return number_in(next_name(&rest), "uid_") ?
				       read_slurm_job(found, parent, rest) :
				       NVL_CGROUP_UNCLEAR;

		among_pods = holds_pods(name, among_pods);
		if (!among_pods && !is_never_delegated(name))
			return mentions_scheduler(parent) || mentions_scheduler(rest) ?
				       NVL_CGROUP_UNCLEAR :
				       NVL_CGROUP_NO_JOB;
	}
}

/* Each line is "ID:CONTROLLERS:/PATH". The kernel allows no line break in a cgroup's name. */
struct nvl_cgroup nvl_cgroup_parse(char *text)
{
	struct nvl_cgroup best = {};
	char *line;

	while ((line = strsep(&text, "\n"))) {
		struct nvl_cgroup found = {};

		strsep(&line, ":");
		strsep(&line, ":");
		if (!line || line[0] != '/')
			continue;
		found.owner = read_path(&found, line + 1);
		if (found.owner > best.owner || (found.owner == best.owner && found.step[0]))
			best = found;
	}
	return best;
}
