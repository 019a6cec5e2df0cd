// SPDX-License-Identifier: GPL-2.0
/*
 * A user's name may wait for LDAP, and an environment for the memory lock of a stuck process. So
 * each stage of a lookup has its own helper thread, which ends when it has nothing to do. One that
 * is stuck is left behind, and another goes on with the next process.
 */
#include "jobs/lookup.h"

#include "base/clock.h"
#include "base/map.h"
#include "jobs/proc.h"

#define STUCK_MS 1000
#define MAX_HELPERS 8 /* of one stage */
/* So that a new process comes with its job. This stage takes no lock that a job can hold for long. */
#define JOB_WAIT_MS 50
#define FIRST_JOB_WAIT_MS 400
#define FIRST_WAIT_MS 100

enum stage {
	STAGE_JOB,
	STAGE_USER,
	STAGE_RANK,
	NR_STAGES
};

struct entry {
	struct nvl_proc proc;
	s64 listed_ms;
	char user[NVL_TEXT_SIZE];
	s64 rank;
	bool listed; /* in the latest sample */
	bool due[NR_STAGES];
	bool busy[NR_STAGES]; /* while any is set, a helper points to this */
};

struct helpers {
	struct nvl_job_lookup *lookup;
	unsigned int count;
	s64 progress_ms; /* when one of them last began something; 0 after one has ended */
};

struct nvl_job_lookup {
	char *root;
	bool patient;
	pthread_mutex_t lock; /* covers all that follows; never held while a file is read */
	pthread_cond_t progress;
	unsigned int refs; /* the owner's, and one for each helper */
	struct entry **entries;
	size_t nr_entries;
	struct nvl_map by_pid;
	struct helpers helpers[NR_STAGES];
};

static const struct {
	enum nvl_gap_cause cause;
	const char *reason;
} gaps[] = {
	[NVL_PROC_PENDING] = { NVL_GAP_FAILED, "/proc has not answered yet" },
	[NVL_PROC_ENDED] = { NVL_GAP_FAILED, "a process ended before it was looked up" },
	[NVL_PROC_HIDDEN] = { NVL_GAP_REFUSED,
			      "/proc hides a process; if it is mounted with hidepid, join the group in its gid option" },
	[NVL_PROC_UNREADABLE] = { NVL_GAP_FAILED, "a process's files in /proc cannot be read" },
	[NVL_PROC_PID_NAMESPACE] = { NVL_GAP_REFUSED,
				     "this container has its own PIDs; run it in the host's PID namespace" },
	[NVL_PROC_CGROUP_NAMESPACE] = { NVL_GAP_REFUSED,
					"this container sees only part of a process's cgroup; run it in the host's cgroup namespace" },
	[NVL_PROC_UNCLEAR] = { NVL_GAP_FAILED,
			       "a process is under Slurm or Kubernetes, but not in a cgroup that proves its job" },
};

/* Drops the lock too. */
static void put_lookup(struct nvl_job_lookup *lookup)
{
	bool last = !--lookup->refs;

	pthread_mutex_unlock(&lookup->lock);
	if (!last)
		return;
	nvl_map_clear(&lookup->by_pid, free);
	free(lookup->entries);
	free(lookup->root);
	free(lookup);
}

static struct entry *find_due(const struct nvl_job_lookup *lookup, enum stage stage)
{
	struct entry **found = array_find(entry, lookup->entries, lookup->nr_entries,
					  (*entry)->due[stage] && !(*entry)->busy[stage]);

	return found ? *found : NULL;
}

/* These three are entered with the lock, and drop it to read. */
static void look_up_job(struct nvl_job_lookup *lookup, struct entry *entry)
{
	struct nvl_proc proc = entry->proc;
	s64 listed_ms = entry->listed_ms;

	pthread_mutex_unlock(&lookup->lock);
	nvl_proc_identify(lookup->root, &proc, listed_ms);
	pthread_mutex_lock(&lookup->lock);

	if (proc.start_ms != entry->proc.start_ms) {
		entry->user[0] = '\0';
		entry->rank = NVL_UNKNOWN;
		entry->due[STAGE_RANK] = proc.start_ms != NVL_UNKNOWN;
	}
	entry->proc = proc;
	/* A name that was not found is asked for again: its server may have been down. */
	entry->due[STAGE_USER] = proc.uid != NVL_UNKNOWN && !entry->user[0];
}

static void look_up_user(struct nvl_job_lookup *lookup, struct entry *entry)
{
	s64 uid = entry->proc.uid;
	struct nvl_long_text name;

	pthread_mutex_unlock(&lookup->lock);
	name = nvl_user_name(lookup->root, uid);
	pthread_mutex_lock(&lookup->lock);

	array_for_each(other, lookup->entries, lookup->nr_entries) {
		if ((*other)->proc.uid != uid || (*other)->user[0])
			continue;
		nvl_text_set((*other)->user, name.text);
		(*other)->due[STAGE_USER] = false;
	}
}

static void look_up_rank(struct nvl_job_lookup *lookup, struct entry *entry)
{
	struct nvl_proc proc = entry->proc;
	s64 rank;

	pthread_mutex_unlock(&lookup->lock);
	rank = nvl_proc_rank(lookup->root, &proc);
	pthread_mutex_lock(&lookup->lock);

	if (proc.start_ms == entry->proc.start_ms)
		entry->rank = rank;
}

static void *help(void *arg)
{
	static void (*const work[])(struct nvl_job_lookup *, struct entry *) = {
		[STAGE_JOB] = look_up_job,
		[STAGE_USER] = look_up_user,
		[STAGE_RANK] = look_up_rank,
	};
	struct helpers *helpers = arg;
	struct nvl_job_lookup *lookup = helpers->lookup;
	enum stage stage = helpers - lookup->helpers;
	struct entry *entry;

	pthread_mutex_lock(&lookup->lock);
	while ((entry = find_due(lookup, stage))) {
		helpers->progress_ms = nvl_monotonic_ms();
		entry->due[stage] = false;
		entry->busy[stage] = true;
		work[stage](lookup, entry);
		entry->busy[stage] = false;
	}
	helpers->count--;
	helpers->progress_ms = 0;
	pthread_cond_broadcast(&lookup->progress);
	put_lookup(lookup);
	return NULL;
}

static bool has_working_helper(const struct helpers *helpers)
{
	return helpers->progress_ms && nvl_monotonic_ms() - helpers->progress_ms < STUCK_MS;
}

/* True if it started one. */
static bool start_helper(struct nvl_job_lookup *lookup, enum stage stage)
{
	struct helpers *helpers = &lookup->helpers[stage];

	if (has_working_helper(helpers) || helpers->count == MAX_HELPERS ||
	    !find_due(lookup, stage))
		return false;
	lookup->refs++;
	helpers->count++;
	helpers->progress_ms = nvl_monotonic_ms();
	pthread_detach(nvl_thread_start(help, helpers));
	return true;
}

static void wait_for_stage(struct nvl_job_lookup *lookup, enum stage stage, s64 deadline_ms)
{
	while (has_working_helper(&lookup->helpers[stage]) &&
	       nvl_cond_wait_until(&lookup->progress, &lookup->lock, deadline_ms))
		;
}

static void **entry_slot(struct nvl_job_lookup *lookup, s64 pid)
{
	return nvl_map_slot(&lookup->by_pid, nvl_textf("%lld", pid).text);
}

/* In each new list, a PID may stand for another process than in the last. */
static void note_process(struct nvl_job_lookup *lookup, s64 pid, s64 listed_ms)
{
	void **slot = entry_slot(lookup, pid);
	struct entry *entry = *slot;

	if (!entry) {
		entry = xzalloc(sizeof(*entry));
		entry->proc = nvl_proc_unknown(pid);
		entry->rank = NVL_UNKNOWN;
		*array_add(lookup->entries, lookup->nr_entries) = *slot = entry;
	}
	entry->listed = true;
	entry->due[STAGE_JOB] |= listed_ms > entry->listed_ms;
	entry->listed_ms = max(entry->listed_ms, listed_ms);
}

static bool is_in_use(const struct entry *entry)
{
	return entry->listed || array_find(busy, entry->busy, NR_STAGES, *busy);
}

static void drop_unused(struct nvl_job_lookup *lookup)
{
	size_t kept = 0;

	if (!array_find(entry, lookup->entries, lookup->nr_entries, !is_in_use(*entry)))
		return;
	nvl_map_clear(&lookup->by_pid, NULL);
	array_for_each(entry, lookup->entries, lookup->nr_entries) {
		if (is_in_use(*entry))
			*entry_slot(lookup, (*entry)->proc.pid) = lookup->entries[kept++] = *entry;
		else
			free(*entry);
	}
	lookup->nr_entries = kept;
}

static void note_processes(struct nvl_job_lookup *lookup, const struct nvl_node *node)
{
	array_for_each(entry, lookup->entries, lookup->nr_entries)
		(*entry)->listed = false;
	nvl_for_each_device(dev, node)
		nvl_for_each_process(process, dev)
			note_process(lookup, process->pid, dev->processes_listed_ms);
	drop_unused(lookup);
}

/* No rule needs a job, so the gap counts as covered. */
static void add_gap(struct nvl_device *dev, enum nvl_proc_status status)
{
	nvl_gap_add(dev, NVL_READING_JOBS, gaps[status].cause, true, "%s", gaps[status].reason);
}

static void describe(struct nvl_device *dev, struct nvl_process *process, const struct entry *entry)
{
	const struct nvl_proc *proc = &entry->proc;

	/* A GPU that no longer answers keeps an old list, whose PIDs other GPUs may have again. */
	if (proc->start_ms > dev->processes_listed_ms) {
		add_gap(dev, NVL_PROC_ENDED);
		return;
	}
	process->job = proc->job;
	process->rank = entry->rank;
	if (entry->user[0])
		nvl_text_set(process->user, entry->user);
	else if (proc->uid != NVL_UNKNOWN)
		nvl_text_setf(process->user, "%lld", proc->uid);
	if (proc->status != NVL_PROC_KNOWN)
		add_gap(dev, proc->status);
}

static void advance(struct nvl_job_lookup *lookup)
{
	s64 deadline_ms = nvl_monotonic_ms() + (lookup->patient ? FIRST_JOB_WAIT_MS : JOB_WAIT_MS);

	if (start_helper(lookup, STAGE_JOB))
		wait_for_stage(lookup, STAGE_JOB, deadline_ms);
	start_helper(lookup, STAGE_USER);
	start_helper(lookup, STAGE_RANK);
	if (!lookup->patient)
		return;
	deadline_ms = nvl_monotonic_ms() + FIRST_WAIT_MS;
	wait_for_stage(lookup, STAGE_USER, deadline_ms);
	wait_for_stage(lookup, STAGE_RANK, deadline_ms);
	lookup->patient = false;
}

void nvl_job_lookup_apply(struct nvl_job_lookup *lookup, struct nvl_node *node)
{
	pthread_mutex_lock(&lookup->lock);
	note_processes(lookup, node);
	advance(lookup);
	nvl_for_each_device(dev, node)
		nvl_for_each_process(process, dev)
			describe(dev, process, *entry_slot(lookup, process->pid));
	pthread_mutex_unlock(&lookup->lock);
}

struct nvl_job_lookup *nvl_job_lookup_new(const struct nvl_config *config, bool patient)
{
	struct nvl_job_lookup *lookup = xzalloc(sizeof(*lookup));

	lookup->root = nvl_config_file(config, "services", "host_root", "");
	lookup->patient = patient;
	pthread_mutex_init(&lookup->lock, NULL);
	pthread_cond_init(&lookup->progress, NULL);
	lookup->refs = 1;
	array_for_each(helpers, lookup->helpers, NR_STAGES)
		helpers->lookup = lookup;
	return lookup;
}

void nvl_job_lookup_free(struct nvl_job_lookup *lookup)
{
	if (!lookup)
		return;
	pthread_mutex_lock(&lookup->lock);
	lookup->nr_entries = 0; /* so that the helpers begin nothing more */
	put_lookup(lookup);
}
