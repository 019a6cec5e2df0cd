/* SPDX-License-Identifier: GPL-2.0 */
/*
 * States are recorded as words, so that a filter can say state == "down". Strings have a fixed
 * size, because the macros for dynamic ones differ between kernels; a long node name is cut.
 */
/* clang-format off */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM nvlfabric

#if !defined(NVL_TRACE_TRACEPOINTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define NVL_TRACE_TRACEPOINTS_H

#include <linux/tracepoint.h>

#include "core/device.h"

#define NVL_TRACE_NODE_SIZE 64
#define NVL_TRACE_WORD_SIZE 12

#define nvl_trace_copy(field, text) strscpy_pad(__entry->field, text, sizeof(__entry->field))

DECLARE_EVENT_CLASS(nvlfabric_device,
	TP_PROTO(const struct nvl_device *dev),
	TP_ARGS(dev),
	TP_STRUCT__entry(
		__array(char, node, NVL_TRACE_NODE_SIZE)
		__array(char, device, NVL_NAME_SIZE)
		__array(char, source, NVL_TRACE_WORD_SIZE)
	),
	TP_fast_assign(
		nvl_trace_copy(node, dev->node);
		nvl_trace_copy(device, dev->name);
		nvl_trace_copy(source, nvl_device_source_name(dev));
	),
	TP_printk("node=%s device=%s source=%s", __entry->node, __entry->device, __entry->source)
);

DEFINE_EVENT(nvlfabric_device, nvlfabric_device_create,
	TP_PROTO(const struct nvl_device *dev),
	TP_ARGS(dev)
);

DEFINE_EVENT(nvlfabric_device, nvlfabric_device_delete,
	TP_PROTO(const struct nvl_device *dev),
	TP_ARGS(dev)
);

TRACE_EVENT(nvlfabric_device_change,
	TP_PROTO(const struct nvl_device *dev, u32 state, u32 previous_state),
	TP_ARGS(dev, state, previous_state),
	TP_STRUCT__entry(
		__array(char, node, NVL_TRACE_NODE_SIZE)
		__array(char, device, NVL_NAME_SIZE)
		__array(char, source, NVL_TRACE_WORD_SIZE)
		__array(char, state, NVL_TRACE_WORD_SIZE)
		__array(char, previous_state, NVL_TRACE_WORD_SIZE)
	),
	TP_fast_assign(
		nvl_trace_copy(node, dev->node);
		nvl_trace_copy(device, dev->name);
		nvl_trace_copy(source, nvl_device_source_name(dev));
		nvl_trace_copy(state, nvl_device_state_names[state]);
		nvl_trace_copy(previous_state, nvl_device_state_names[previous_state]);
	),
	TP_printk("node=%s device=%s state=%s previous_state=%s source=%s",
		  __entry->node, __entry->device, __entry->state, __entry->previous_state,
		  __entry->source)
);

TRACE_EVENT(nvlfabric_fabric_change,
	TP_PROTO(const struct nvl_device *dev, const struct nvl_fabric_values *fabric,
		 u32 previous_state, u32 previous_health),
	TP_ARGS(dev, fabric, previous_state, previous_health),
	TP_STRUCT__entry(
		__array(char, node, NVL_TRACE_NODE_SIZE)
		__array(char, device, NVL_NAME_SIZE)
		__array(char, source, NVL_TRACE_WORD_SIZE)
		__array(char, state, NVL_TRACE_WORD_SIZE)
		__array(char, previous_state, NVL_TRACE_WORD_SIZE)
		__array(char, health, NVL_TRACE_WORD_SIZE)
		__array(char, previous_health, NVL_TRACE_WORD_SIZE)
	),
	TP_fast_assign(
		nvl_trace_copy(node, dev->node);
		nvl_trace_copy(device, dev->name);
		nvl_trace_copy(source, nvl_device_source_name(dev));
		nvl_trace_copy(state, nvl_fabric_state_names[fabric->state]);
		nvl_trace_copy(previous_state, nvl_fabric_state_names[previous_state]);
		nvl_trace_copy(health, nvl_fabric_health_names[fabric->health]);
		nvl_trace_copy(previous_health, nvl_fabric_health_names[previous_health]);
	),
	TP_printk("node=%s device=%s state=%s previous_state=%s health=%s previous_health=%s source=%s",
		  __entry->node, __entry->device, __entry->state, __entry->previous_state,
		  __entry->health, __entry->previous_health, __entry->source)
);

TRACE_EVENT(nvlfabric_port_change,
	TP_PROTO(const struct nvl_device *dev, const char *port, u32 state, u32 previous_state),
	TP_ARGS(dev, port, state, previous_state),
	TP_STRUCT__entry(
		__array(char, node, NVL_TRACE_NODE_SIZE)
		__array(char, device, NVL_NAME_SIZE)
		__array(char, source, NVL_TRACE_WORD_SIZE)
		__array(char, port, NVL_NAME_SIZE)
		__array(char, state, NVL_TRACE_WORD_SIZE)
		__array(char, previous_state, NVL_TRACE_WORD_SIZE)
	),
	TP_fast_assign(
		nvl_trace_copy(node, dev->node);
		nvl_trace_copy(device, dev->name);
		nvl_trace_copy(source, nvl_device_source_name(dev));
		nvl_trace_copy(port, port);
		nvl_trace_copy(state, nvl_port_state_names[state]);
		nvl_trace_copy(previous_state, nvl_port_state_names[previous_state]);
	),
	TP_printk("node=%s device=%s port=%s state=%s previous_state=%s source=%s",
		  __entry->node, __entry->device, __entry->port, __entry->state,
		  __entry->previous_state, __entry->source)
);

#endif /* NVL_TRACE_TRACEPOINTS_H */

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH trace
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE tracepoints
#include <trace/define_trace.h>
