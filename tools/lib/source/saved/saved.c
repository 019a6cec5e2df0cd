// SPDX-License-Identifier: GPL-2.0
#include "source/saved/saved.h"

#include <stdlib.h>

#include "base/clock.h"
#include "health/logs.h"
#include "source/saved/files.h"
#include "source/saved/snapshot.h"

struct nvl_saved {
	struct nvl_thresholds limits;
	struct saved_store store;
	struct saved_hosts hosts;
	struct saved_series *series; /* of each host; NULL while files may still be added */
	struct nvl_snapshot *latest;
	struct nvl_snapshot *earliest;
};

struct nvl_saved *nvl_saved_new(const struct nvl_thresholds *limits)
{
	struct nvl_saved *saved = xzalloc(sizeof(*saved));

	if (limits)
		saved->limits = *limits;
	else
		nvl_thresholds_init(&saved->limits);
	saved_store_init(&saved->store, (s64)(saved->limits.incident_seconds * MSEC_PER_SEC));
	return saved;
}

void nvl_saved_free(struct nvl_saved *saved)
{
	if (!saved)
		return;
	nvl_snapshot_free(saved->latest);
	nvl_snapshot_free(saved->earliest);
	free(saved->series);
	saved_hosts_free(&saved->hosts);
	saved_store_clear(&saved->store);
	free(saved);
}

int nvl_saved_add(struct nvl_saved *saved, const char *path, const char *log_host,
		  struct nvl_error *err)
{
	return saved_read_path(&saved->store, path, log_host, err);
}

int nvl_saved_add_text(struct nvl_saved *saved, const char *name, const char *text, size_t length,
		       struct nvl_error *err)
{
	return saved_read_text(&saved->store, name, text, length, err);
}

static void sort_by_host(struct nvl_saved *saved)
{
	if (saved->series)
		return;
	saved_hosts_build(&saved->hosts, &saved->store);
	saved->series = xzalloc((saved->hosts.count + 1) * sizeof(*saved->series));
	for (size_t i = 0; i < saved->hosts.count; i++)
		saved->series[i] = saved_series_build(saved->hosts.list[i]);
}

const struct nvl_snapshot *nvl_saved_latest(struct nvl_saved *saved)
{
	sort_by_host(saved);
	if (!saved->latest)
		saved->latest =
			saved_snapshot_build(&saved->store, &saved->hosts, saved->series, false);
	return saved->latest;
}

const struct nvl_snapshot *nvl_saved_earliest(struct nvl_saved *saved)
{
	sort_by_host(saved);
	array_for_each(series, saved->series, saved->hosts.count)
		if (series->earliest != series->latest && !saved->earliest)
			saved->earliest = saved_snapshot_build(&saved->store, &saved->hosts,
							       saved->series, true);
	return saved->earliest;
}

static void judge_logs(struct nvl_saved *saved, struct nvl_health *health)
{
	const struct saved_store *store = &saved->store;
	const char **hosts = xzalloc((store->nr_logs + 1) * sizeof(*hosts));
	struct nvl_bursts bursts;

	for (size_t i = 0; i < store->nr_logs; i++)
		hosts[i] = store->logs[i]->name ?: store->logs[i]->file->log_host;
	nvl_messages_list(store->messages, hosts, &bursts);
	nvl_logs_judge(health, &bursts, store->nr_lines, store->problems, &saved->limits);
	free(bursts.list);
	free(hosts);
}

void nvl_saved_judge(struct nvl_saved *saved, struct nvl_health *health)
{
	array_for_each(sample, saved->store.samples, saved->store.nr_samples) {
		if (saved_sample_has_state(*sample)) {
			nvl_health_judge(health, nvl_saved_latest(saved), &saved->limits);
			return;
		}
	}
	judge_logs(saved, health);
}

struct nvl_snapshot *nvl_saved_parse(const char *text, size_t length, struct nvl_error *err)
{
	struct nvl_saved *saved = nvl_saved_new(NULL);
	struct nvl_snapshot *snap = NULL;

	if (!nvl_saved_add_text(saved, "nvidia-smi's output", text, length, err))
		snap = nvl_snapshot_copy(nvl_saved_latest(saved));
	nvl_saved_free(saved);
	return snap;
}
