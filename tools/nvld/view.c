// SPDX-License-Identifier: GPL-2.0
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "journal/acks.h"
#include "view.h"

void view_init(struct view *view, const struct nvl_source_config *config,
	       const struct nvl_thresholds *limits)
{
	u64 random[2] = { nvl_wall_ms(), getpid() };

	/* Early in boot there may be no randomness yet; the clocks and the pid then have to do. */
	if (getrandom(random, sizeof(random), GRND_NONBLOCK) < 0)
		random[1] |= (u64)nvl_monotonic_ns() << 32;
	nvl_text_setf(view->instance, "%016llx%016llx", random[0], random[1]);
	view->limits = limits;
	view->host_name = config->host_name;
	view->interval_ms = config->interval_ms;
	view->job_labels = nvl_arg(config->args, "job-labels");
}

void view_label(const struct view *view, struct nvl_snapshot *snap)
{
	struct nvl_node *own = snap->nodes;

	nvl_text_set(own->instance, view->instance);
	nvl_text_set(own->version, NVL_VERSION);
	own->interval_ms = view->interval_ms;
	array_for_each(problem, snap->problems, snap->nr_problems)
		nvl_text_set(problem->node, own->name);
	nvl_history_list_acks(view->history, own);
	if (view->archive)
		nvl_archive_report(view->archive, snap);
	if (view->journal)
		nvl_journal_writer_report(view->journal, snap);
}

static struct nvl_snapshot *take_snapshot(const struct view *view, s64 window_ms)
{
	struct nvl_snapshot *snap;
	struct nvl_error err;

	if (nvl_sampler_get(view->sampler, window_ms, &snap, &err)) {
		snap = nvl_snapshot_new();
		snap->time_ms = nvl_wall_ms();
		snap->clock_ms = nvl_monotonic_ms();
		nvl_node_silence(nvl_node_add(snap, view->host_name), NVL_NODE_DOWN,
				 "its first sample has not ended");
	}
	view_label(view, snap);
	return snap;
}

struct nvl_snapshot *view_snapshot(const struct view *view, s64 window_ms)
{
	bool unread = view->journal && nvl_journal_writer_unread(view->journal);
	struct nvl_snapshot *snap = take_snapshot(view, window_ms);

	if (!unread || nvl_journal_writer_unread(view->journal))
		return snap;
	/* The journal arrived meanwhile, so @snap may have neither its events nor the problem. */
	nvl_snapshot_free(snap);
	return take_snapshot(view, window_ms);
}
