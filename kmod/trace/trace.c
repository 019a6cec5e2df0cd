// SPDX-License-Identifier: GPL-2.0
/* A tracepoint for each event. */
#include "trace/trace.h"

#define CREATE_TRACE_POINTS
#include "trace/tracepoints.h"

static void notify(const struct nvl_event *event)
{
	const struct nvl_sample *sample = nvl_device_sample(event->dev);
	char port[NVL_NAME_SIZE];

	switch (event->type) {
	case NVL_EVENT_CREATE:
		trace_nvlfabric_device_create(event->dev);
		break;
	case NVL_EVENT_DELETE:
		trace_nvlfabric_device_delete(event->dev);
		break;
	case NVL_EVENT_STATE:
		trace_nvlfabric_device_change(event->dev, sample->device.state,
					      event->previous_state);
		break;
	case NVL_EVENT_FABRIC:
		trace_nvlfabric_fabric_change(event->dev, &sample->fabric, event->previous_state,
					      event->previous_health);
		break;
	case NVL_EVENT_PORT:
		nvl_port_name(port, &sample->ports[event->position]);
		trace_nvlfabric_port_change(event->dev, port, sample->ports[event->position].state,
					    event->previous_state);
		break;
	}
}

static struct nvl_observer observer = {
	.notify = notify,
};

void nvl_trace_init(void)
{
	nvl_observer_add(&observer);
}

void nvl_trace_exit(void)
{
	nvl_observer_remove(&observer);
}
