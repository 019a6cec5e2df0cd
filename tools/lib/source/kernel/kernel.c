// SPDX-License-Identifier: GPL-2.0
/* This host as the module has it, over netlink. */
#include <errno.h>

#include "netlink/dump.h"
#include "source/source.h"

struct kernel_source {
	struct nvl_source source;
	struct nvl_link link;
};

#define FIRST_GENERATION_WITH_FABRIC 4
#define FIRST_GENERATION_WITH_BER 5

static void add_missing(struct nvl_device *dev, enum nvl_reading reading, bool missing)
{
	if (missing)
		nvl_gap_add(dev, reading, NVL_GAP_FAILED, false,
			    "the module has no such value; nvld, as the source, can say why");
}

/* The module carries values and no gaps, so it cannot tell a failed query from one not supported. */
static void add_gaps(struct nvl_device *dev)
{
	nvl_for_each_port(port, dev) {
		add_missing(dev, NVL_READING_C2C, port->kind == NVL_PORT_KIND_C2C && !port->state);
		if (port->kind != NVL_PORT_KIND_NVLINK || port->state != NVL_PORT_STATE_UP)
			continue;
		add_missing(dev, NVL_READING_ERROR_COUNTERS, !nvl_port_counts_errors(port));
		add_missing(dev, NVL_READING_FABRIC,
			    port->generation >= FIRST_GENERATION_WITH_FABRIC && !dev->fabric.state);
		add_missing(dev, NVL_READING_BER,
			    port->generation >= FIRST_GENERATION_WITH_BER &&
				    isnan(port->effective_ber) && isnan(port->symbol_ber));
	}
}

static int kernel_read(struct nvl_source *source, struct nvl_snapshot *snap, struct nvl_error *err)
{
	struct kernel_source *kernel = container_of(source, struct kernel_source, source);
	struct nvl_node *host;
	struct nvl_dump dump;
	int ret = nvl_dump_read(&kernel->link, NVL_DUMP_HOST, &dump, err);

	if (ret)
		return ret;
	host = dump.snap->nodes;
	nvl_for_each_device(dev, host)
		if (dev->source == NVL_DATA_SOURCE_NVML && dev->state == NVL_DEVICE_STATE_OK)
			add_gaps(dev);
	if (dump.traffic_hidden)
		nvl_gap_add(
			host, NVL_READING_TRAFFIC, NVL_GAP_REFUSED, false,
			"it is for root only: use sudo or nvld's socket, or load the module with public_counters=1");
	if (host->nr_devices) {
		nvl_text_set(host->name, source->host_name);
		host->age_ms = 0;
		host->time_ms = snap->time_ms;
		nvl_node_add_shared(snap, host);
	} else {
		ret = nvl_fail(
			err, ENODEV,
			"the module lists no device: this host has no NVLink GPU on its PCI bus, and no nvld feeds it");
	}
	nvl_snapshot_free(dump.snap);
	return ret;
}

static int kernel_open(const struct nvl_source_config *config, struct nvl_source **source,
		       struct nvl_error *err)
{
	struct kernel_source *kernel = xzalloc(sizeof(*kernel));

	nvl_link_open(&kernel->link);
	*source = &kernel->source;
	return 0;
}

static void kernel_close(struct nvl_source *source)
{
	struct kernel_source *kernel = container_of(source, struct kernel_source, source);

	nvl_link_close(&kernel->link);
	free(kernel);
}

static const struct nvl_source_type kernel_source_type = {
	.name = "kernel",
	.role = NVL_SOURCE_LOCAL,
	.rank = 20,
	.reads_hardware = true,
	.open = kernel_open,
	.read = kernel_read,
	.close = kernel_close,
};

NVL_SOURCE(kernel_source_type);
