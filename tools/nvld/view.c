// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <sys/random.h>
#include <unistd.h>

#include "base/clock.h"
#include "view.h"

void view_init(struct view *view, const struct nvl_source_config *config)
{
	u64 random[2] = { nvl_wall_ms(), getpid() };

	/* Early in boot there may be no randomness yet; the time and the pid then have to do. */
	if (getrandom(random, sizeof(random), GRND_NONBLOCK) < 0)
		random[0] ^= (u64)nvl_monotonic_ns() << 32;
	nvl_text_setf(view->instance, "%016llx%016llx", random[0], random[1]);
	view->host_name = config->host_name;
	view->interval_ms = config->interval_ms;
}

static struct nvl_snapshot *no_sample(const struct view *view, const char *reason)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();

	snap->time_ms = nvl_wall_ms();
	snap->clock_ms = nvl_monotonic_ms();
	nvl_node_silence(nvl_node_add(snap, view->host_name), NVL_NODE_DOWN, reason);
	return snap;
}

/* Beside this host there may be BMCs that stand for no host. */
static struct nvl_node *put_own_first(const struct view *view, struct nvl_snapshot *snap)
{
	struct nvl_node *named = nvl_node_find(snap, view->host_name);

	if (named && named != snap->nodes) {
		struct nvl_node first = snap->nodes[0];

		snap->nodes[0] = *named;
		*named = first;
	}
	return snap->nodes;
}

struct nvl_snapshot *view_snapshot(const struct view *view, s64 window_ms)
{
	struct nvl_snapshot *snap;
	struct nvl_error err;
	struct nvl_node *own;
	int ret = nvl_sampler_get(view->sampler, window_ms, &snap, &err);

	if (ret) {
		snap = no_sample(view, ret == -EAGAIN ? "the first sample has not ended" : err.text);
	} else if (!snap->nr_nodes) {
		nvl_snapshot_free(snap);
		snap = no_sample(view, "the source shows no host");
	}

	snap->whole_domains = false;
	own = put_own_first(view, snap);
	nvl_text_set(own->instance, view->instance);
	nvl_text_set(own->version, NVL_VERSION);
	own->interval_ms = view->interval_ms;
	return snap;
}
