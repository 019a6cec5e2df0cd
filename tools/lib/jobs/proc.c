// SPDX-License-Identifier: GPL-2.0
/* A process's files are opened through its folder, which cannot pass to the next owner of its PID. */
#include "jobs/proc.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pwd.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "jobs/cgroup.h"
#include "klog/probe.h"

/* The kernel gives its first namespaces fixed numbers. */
#define HOST_PID_NAMESPACE "pid:[4026531836]"
#define HOST_CGROUP_NAMESPACE "cgroup:[4026531835]"
#define HOST_USER_NAMESPACE "user:[4026531837]"
#define OVERFLOW_UID 65534 /* stands for each user whom our user namespace does not map */

#define MAX_CGROUP_BYTES (16 * PATH_MAX) /* a path in each hierarchy */
#define MAX_ENVIRONMENT_BYTES (6 << 20) /* the most that execve() takes */
#define PASSWD_BYTES 16384
#define FIELDS_BEFORE_START_TIME 20 /* in "stat", from the end of the name */

/* Launchers nest, and children inherit: torchrun under srun has all its workers in one Slurm task. */
static const char *const rank_variables[] = { "RANK", "OMPI_COMM_WORLD_RANK", "PMIX_RANK",
					      "PMI_RANK", "SLURM_PROCID" };

/* Not with O_PATH, which gets past hidepid and then fails on each file. */
static int open_folder(char *path)
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_CLOEXEC), ret = fd < 0 ? -errno : fd;

	free(path);
	return ret;
}

static int open_process(const char *root, s64 pid)
{
	return open_folder(xasprintf("%s/proc/%lld", root, pid));
}

static FILE *open_file(int folder, const char *name)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	FILE *file = fd < 0 ? NULL : fdopen(fd, "r");

	if (fd >= 0 && !file)
		close(fd);
	return file;
}

/* As much as fits; nothing after an error. A stuck fread() would hold a lock that exit() takes. */
static char *read_text(int folder, const char *name, char *text, size_t size)
{
	int fd = openat(folder, name, O_RDONLY | O_CLOEXEC | O_NOCTTY);
	ssize_t got = 0;
	size_t len = 0;

	while (fd >= 0 && (got = read(fd, text + len, size - 1 - len)) > 0)
		len += got;
	if (fd >= 0)
		close(fd);
	text[got < 0 ? 0 : len] = '\0';
	return text;
}

static s64 leading_number(const char *text)
{
	char *end;
	s64 number = strtoll(text, &end, 10);

	return end > text && number >= 0 ? number : NVL_UNKNOWN;
}

/* The name in brackets is the process's own choice, and may hold brackets and spaces. */
static s64 read_start_ms(int folder)
{
	char text[1024];
	const char *at = strrchr(read_text(folder, "stat", text, sizeof(text)), ')');
	s64 ticks;

	for (int i = 0; at && i < FIELDS_BEFORE_START_TIME; i++)
		at = strchr(at + 1, ' ');
	ticks = at ? leading_number(at) : NVL_UNKNOWN;
	if ((u64)ticks > LLONG_MAX / MSEC_PER_SEC)
		return NVL_UNKNOWN;
	return ticks * MSEC_PER_SEC / sysconf(_SC_CLK_TCK);
}

/* The real one. The folder's owner will not do: it is root for a process that cannot be dumped. */
static s64 read_uid(int folder)
{
	char text[1024];
	const char *line = strstr(read_text(folder, "status", text, sizeof(text)), "\nUid:");

	return line ? leading_number(line + strlen("\nUid:")) : NVL_UNKNOWN;
}

/* A kernel that lacks a kind of namespace has no link for it. */
static bool in_host_namespace(const char *root, const char *kind, const char *host)
{
	char *path = xasprintf("%s/proc/self/ns/%s", root, kind), link[64] = "";
	bool same = readlink(path, link, sizeof(link) - 1) < 0 || !strcmp(link, host);

	free(path);
	return same;
}

/*
 * Older drivers give the host's PIDs, and newer ones those of the caller's namespace. Only in the
 * host's namespace do both mean the same. The /proc of any other has no "self" for us.
 */
static enum nvl_proc_status check_view(const char *root)
{
	int self = open_folder(xasprintf("%s/proc/self", root));

	if (self < 0)
		return NVL_PROC_HIDDEN;
	close(self);
	return in_host_namespace(root, "pid", HOST_PID_NAMESPACE) ? NVL_PROC_KNOWN :
								    NVL_PROC_PID_NAMESPACE;
}

/*
 * "slurmstepd: [4711.0]", or "slurmstepd-wlm: [4711.0]" on Debian. Any process can take such a
 * title, so only root's counts.
 */
static bool read_step_title(const char *root, s64 pid, struct nvl_job *job)
{
	char title[64], number[11], dot;
	int folder = open_process(root, pid);
	bool found;

	if (folder < 0)
		return false;
	found = !read_uid(folder) &&
		sscanf(read_text(folder, "cmdline", title, sizeof(title)),
		       "slurmstepd%*[^ ] [%10[0-9]%c", number, &dot) == 2 &&
		dot == '.';
	if (found)
		nvl_text_set(job->id, number);
	close(folder);
	return found;
}

/* A step's slurmstepd has a cgroup beside those of the tasks. */
static void find_job_number(const char *root, const struct nvl_cgroup *cgroup, struct nvl_job *job)
{
	char *path = xasprintf("%s/sys/fs/cgroup%s/step_%s/slurm/cgroup.procs", root,
			       cgroup->sluid_path, cgroup->step);
	char text[256], *rest = read_text(AT_FDCWD, path, text, sizeof(text));
	const char *line;

	while ((line = strsep(&rest, "\n")) && rest &&
	       !read_step_title(root, leading_number(line), job))
		;
	free(path);
}

/* The kubelet names each pod's log folder "NAMESPACE_NAME_UID". No part can hold an underscore. */
static void find_pod_name(const char *root, struct nvl_job *job)
{
	char *path = xasprintf("%s/var/log/pods", root);
	DIR *folder = opendir(path);
	const struct dirent *entry;

	free(path);
	if (!folder)
		return;
	while ((entry = readdir(folder))) {
		const char *text = entry->d_name;
		const char *name = strchr(text, '_'), *uid = strrchr(text, '_');

		if (name != uid && !strcmp(uid + 1, job->id))
			nvl_text_setf(job->name, "%.*s/%.*s", (int)(name - text), text,
				      (int)(uid - name - 1), name + 1);
	}
	closedir(folder);
}

static enum nvl_proc_status read_job(const char *root, int folder, struct nvl_proc *proc)
{
	char *text = xrealloc(NULL, MAX_CGROUP_BYTES, 1);
	struct nvl_cgroup cgroup =
		nvl_cgroup_parse(read_text(folder, "cgroup", text, MAX_CGROUP_BYTES));

	free(text);
	proc->job = cgroup.job;
	proc->in_batch_script = nvl_text_is(cgroup.step, "batch", "interactive");
	if (cgroup.sluid_path[0])
		find_job_number(root, &cgroup, &proc->job);
	if (cgroup.owner == NVL_CGROUP_POD)
		find_pod_name(root, &proc->job);

	if (cgroup.job.kind)
		return NVL_PROC_KNOWN;
	if (cgroup.owner == NVL_CGROUP_UNREADABLE)
		return NVL_PROC_UNREADABLE;
	if (!in_host_namespace(root, "cgroup", HOST_CGROUP_NAMESPACE))
		return NVL_PROC_CGROUP_NAMESPACE;
	return cgroup.owner == NVL_CGROUP_UNCLEAR ? NVL_PROC_UNCLEAR : NVL_PROC_KNOWN;
}

static enum nvl_proc_status read_process(const char *root, int folder, struct nvl_proc *proc,
					 s64 listed_ms)
{
	s64 start_ms = read_start_ms(folder);

	if (start_ms == NVL_UNKNOWN)
		return NVL_PROC_UNREADABLE;
	if (start_ms > listed_ms)
		return NVL_PROC_ENDED;
	if (start_ms == proc->start_ms && proc->status != NVL_PROC_UNREADABLE)
		return proc->status;

	proc->start_ms = start_ms;
	proc->uid = read_uid(folder);
	if (proc->uid == OVERFLOW_UID && !in_host_namespace(root, "user", HOST_USER_NAMESPACE))
		proc->uid = NVL_UNKNOWN;
	return read_job(root, folder, proc);
}

static enum nvl_proc_status why_missing(const char *root, int error)
{
	if (error == -EPERM || error == -EACCES)
		return NVL_PROC_HIDDEN;
	if (error != -ENOENT && error != -ESRCH)
		return NVL_PROC_UNREADABLE;
	return nvl_probe_sees_all_processes(root) ? NVL_PROC_ENDED : NVL_PROC_HIDDEN;
}

void nvl_proc_identify(const char *root, struct nvl_proc *proc, s64 listed_ms)
{
	enum nvl_proc_status status = proc->uid == NVL_UNKNOWN ? check_view(root) : NVL_PROC_KNOWN;
	int folder;

	if (status == NVL_PROC_KNOWN) {
		folder = open_process(root, proc->pid);
		status = folder < 0 ? why_missing(root, folder) :
				      read_process(root, folder, proc, listed_ms);
		if (folder >= 0)
			close(folder);
	}
	/* The driver lists a process until it has freed its memory, which can be after its end. */
	if (status == NVL_PROC_ENDED && proc->start_ms != NVL_UNKNOWN)
		return;
	if (status == NVL_PROC_HIDDEN || status == NVL_PROC_UNREADABLE)
		*proc = nvl_proc_unknown(proc->pid);
	proc->status = status;
}

/* The next variable, cut to @size. False at the end, or once *@left bytes have been read. */
static bool next_variable(FILE *file, size_t *left, char *text, size_t size)
{
	size_t len = 0;
	int c = EOF;

	while (*left && (c = getc_unlocked(file)) != EOF) {
		--*left;
		if (!c)
			break;
		if (len < size - 1)
			text[len++] = (char)c;
	}
	text[len] = '\0';
	return !c;
}

/* An environment holds secrets, so it passes through two buffers that are wiped. Closes @file. */
static s64 read_rank(FILE *file, size_t nr_variables)
{
	size_t left = MAX_ENVIRONMENT_BYTES;
	char buffer[BUFSIZ], text[64];
	s64 rank = NVL_UNKNOWN, number;

	setvbuf(file, buffer, _IOFBF, sizeof(buffer));
	while (nr_variables && next_variable(file, &left, text, sizeof(text))) {
		char *value = text;
		const char *name = strsep(&value, "=");
		const char *const *known =
			array_find(each, &rank_variables[0], nr_variables, !strcmp(*each, name));

		if (known && value && nvl_parse_s64(value, &number) && (u64)number <= INT_MAX) {
			rank = number;
			nr_variables = known - rank_variables;
		}
	}
	fclose(file);
	explicit_bzero(buffer, sizeof(buffer));
	explicit_bzero(text, sizeof(text));
	return rank;
}

s64 nvl_proc_rank(const char *root, const struct nvl_proc *proc)
{
	int folder = open_process(root, proc->pid);
	FILE *file;

	if (folder < 0)
		return NVL_UNKNOWN;
	file = read_start_ms(folder) == proc->start_ms ? open_file(folder, "environ") : NULL;
	close(folder);
	/* A batch script has SLURM_PROCID=0, and so has every process that it starts without srun. */
	return file ? read_rank(file, ARRAY_SIZE(rank_variables) - proc->in_batch_script) :
		      NVL_UNKNOWN;
}

/* A container's own accounts would give the host's numbers the wrong names. */
static struct passwd *find_host_account(const char *root, s64 uid, struct passwd *account,
					char *buffer)
{
	char *path = xasprintf("%s/etc/passwd", root);
	FILE *file = open_file(AT_FDCWD, path);
	struct passwd *found = NULL;

	free(path);
	if (!file)
		return NULL;
	while (!fgetpwent_r(file, account, buffer, PASSWD_BYTES, &found) && found->pw_uid != uid)
		;
	fclose(file);
	return found;
}

struct nvl_long_text nvl_user_name(const char *root, s64 uid)
{
	char *buffer = xrealloc(NULL, PASSWD_BYTES, 1);
	struct passwd account, *found = NULL;
	struct nvl_long_text name;

	if (root[0] && strcmp(root, "/") != 0)
		found = find_host_account(root, uid, &account, buffer);
	else
		getpwuid_r(uid, &account, buffer, PASSWD_BYTES, &found);
	nvl_text_set(name.text, found ? found->pw_name : "");
	free(buffer);
	return name;
}
