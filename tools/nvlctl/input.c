// SPDX-License-Identifier: GPL-2.0
/* The snapshot that a verb works on. */
#include "sampling/guard.h"
#include "sampling/select.h"
#include "sampling/watch.h"
#include "verb.h"

static int take_snapshot(const struct nvl_settings *settings, bool waits_for_peers, bool watches,
			 struct nvl_snapshot **snap, struct nvl_error *err)
{
	struct nvl_source_config config;
	struct nvl_sampler *sampler;
	struct nvl_guard guard;
	int ret = nvl_source_configure(&config, settings, err);

	config.waits_for_peers = waits_for_peers;
	if (!ret)
		ret = nvl_sampler_open(&config, &sampler, err);
	if (ret)
		return ret;
	nvl_guard_start(&guard, sampler);
	ret = watches ? nvl_sampler_watch(sampler, config.window_ms, true, snap, err) :
			nvl_sampler_report(sampler, config.window_ms, snap, err);
	nvl_guard_stop(&guard);
	return ret;
}

int verb_snapshot(const struct nvl_settings *settings, struct nvl_snapshot **snap,
		  struct nvl_error *err)
{
	return take_snapshot(settings, false, false, snap, err);
}

int verb_snapshot_patient(const struct nvl_settings *settings, struct nvl_snapshot **snap,
			  struct nvl_error *err)
{
	return take_snapshot(settings, true, false, snap, err);
}

int verb_snapshot_watched(const struct nvl_settings *settings, struct nvl_snapshot **snap,
			  struct nvl_error *err)
{
	return take_snapshot(settings, false, true, snap, err);
}
