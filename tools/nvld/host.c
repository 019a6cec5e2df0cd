// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>

#include "adapters/watch.h"
#include "host.h"
#include "netlink/feed.h"
#include "sampling/select.h"
#include "status.h"

struct host {
	struct nvl_source source;
	struct nvl_source *chosen;
	const char *name;
	s64 interval_ms;
	struct nvl_feed *feed;
	struct nvl_adapter_watch *adapters; /* until the source has it */
	struct nvl_rack_settings rack;
	bool sampled; /* ever */
	struct status sampling;
	struct status feeding;
};

static struct host *to_host(struct nvl_source *source)
{
	return container_of(source, struct host, source);
}

struct host *host_open(const struct nvl_source_config *config)
{
	struct host *host = xzalloc(sizeof(*host));

	host->name = config->host_name;
	host->interval_ms = config->interval_ms;
	host->feed = nvl_feed_open();
	return host;
}

void host_watch_adapters(struct host *host, const struct nvl_config *config)
{
	host->adapters = nvl_adapter_watch_open(config, host->interval_ms);
	nvl_adapter_watch_prepare(host->adapters);
}

void host_close(struct host *host)
{
	if (!host)
		return;
	if (host->chosen)
		nvl_source_close(host->chosen);
	nvl_adapter_watch_close(host->adapters);
	nvl_feed_close(host->feed);
	nvl_rack_settings_free(&host->rack);
	free(host);
}

/* Beside this host there may be BMCs that stand for no host. */
static struct nvl_node *put_own_first(const struct host *host, struct nvl_snapshot *snap)
{
	struct nvl_node *named = nvl_node_find(snap, host->name);

	if (named && named != snap->nodes) {
		struct nvl_node first = snap->nodes[0];

		snap->nodes[0] = *named;
		*named = first;
	}
	return snap->nodes;
}

static int read_chosen(struct host *host, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct nvl_snapshot *sample, empty = *snap;
	int ret = nvl_source_read(host->chosen, &sample, err);
	const char *no_data;

	if (!ret) {
		*snap = *sample;
		*sample = empty;
		nvl_snapshot_free(sample);
		if (!snap->nr_nodes)
			ret = nvl_fail(err, ENODATA, "the source shows no host");
	}
	no_data = ret ? NULL : status_no_data_reason(put_own_first(host, snap));
	if (no_data)
		nvl_error_set(err, "%s", no_data);
	status_update(&host->sampling, "sampling", no_data ? -ENODATA : ret, err);
	return ret;
}

/* The daemon serves just as well without the module, so this only ever logs. */
static void exchange_with_module(struct host *host, struct nvl_node *own)
{
	struct nvl_error err;
	int ret = nvl_feed_complete(host->feed, own, &err);

	if (ret != -ENOENT)
		ret = nvl_feed_host(host->feed, own, host->interval_ms, &err) ?: ret;
	status_update(&host->feeding, "feeding the module", ret, &err);
}

/* A replayed host keeps what was recorded, unless the file says otherwise. */
static void declare_rack(struct host *host, struct nvl_node *own)
{
	struct nvl_error err;

	if (nvl_rack_settings_follow(&host->rack, &err) < 0)
		nvl_log("keeping the rack's earlier name and size: %s", err.text);
	if (host->rack.name[0])
		nvl_text_set(own->rack_name, host->rack.name);
	if (host->rack.trays > 0)
		own->rack_trays = host->rack.trays;
}

static int host_read(struct nvl_source *source, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct host *host = to_host(source);
	int ret = read_chosen(host, snap, err);
	struct nvl_node *own;

	/* The sampler then goes on showing the last sample, as stale. */
	if (ret && host->sampled)
		return ret;
	if (ret)
		nvl_node_silence(nvl_node_add(snap, host->name), NVL_NODE_DOWN, err->text);
	host->sampled = !ret;

	snap->whole_domains = false;
	own = put_own_first(host, snap);
	nvl_node_edit(own);
	declare_rack(host, own);
	/* The module has no way to say that a value is a recorded one. */
	if (host->sampled && !snap->replayed)
		exchange_with_module(host, own);
	return 0;
}

static int host_control(struct nvl_source *source, const struct nvl_request *request,
			struct nvl_error *err)
{
	return nvl_source_control(to_host(source)->chosen, request, err);
}

static void host_source_close(struct nvl_source *source)
{
	host_close(to_host(source));
}

static const struct nvl_source_type host_type = {
	.name = "nvld",
	.read = host_read,
	.control = host_control,
	.close = host_source_close,
};

int host_start(struct host *host, const struct nvl_source_config *config,
	       struct nvl_source **source, struct nvl_error *err)
{
	int ret = nvl_rack_settings_load(&host->rack, config->settings, err);

	ret = ret ?: nvl_source_select(config, &host->chosen, err);
	if (ret) {
		host_close(host);
		return ret;
	}
	nvl_source_init(&host->source, &host_type);
	/* Here they are paired after the module has named the GPUs. */
	host->source.adapters = host->adapters;
	host->adapters = NULL;
	nvl_adapter_watch_start(host->source.adapters);
	*source = &host->source;
	return 0;
}
