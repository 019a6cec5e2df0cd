/* SPDX-License-Identifier: GPL-2.0 */
/* Acknowledgements and repairs on the rack of rack.h, made as "nvlctl ack" makes them. */
#ifndef NVL_TESTS_ACKS_H
#define NVL_TESTS_ACKS_H

#include "health/acks.h"
#include "model/part.h"
#include "rack.h"

static inline struct nvl_ack *declare(enum nvl_ack_kind kind, size_t holder, const char *text)
{
	const struct nvl_node *node;
	struct nvl_domains domains;
	struct nvl_error err;
	struct nvl_part part;
	struct nvl_ack ack;

	assert_int_equal(nvl_part_parse(&part, text, &err), 0);
	nvl_ack_init(&ack);
	ack.kind = kind;
	ack.sequence = ++last_seq;
	ack.time_ms = SOME_TIME_MS;
	ack.until_ms = ack.time_ms + DAY_MS;
	ack.age_ms = 0;
	nvl_text_set(ack.node, part.node);
	nvl_text_set(ack.device, part.device);
	nvl_text_set(ack.port, part.port);
	nvl_text_set(ack.reason, "RMA-123");
	nvl_text_set(ack.chassis_serial, nvl_node_chassis(&snap->nodes[holder]));
	node = nvl_node_find(snap, part.node);
	if (node && node->nr_devices) {
		ack.tray = nvl_node_position(node)->tray;
		nvl_text_set(ack.uuid, (nvl_device_find(node, part.device) ?: node->devices)->uuid);
	}
	if (node)
		nvl_ack_note_symptoms(&ack, node, snap, NULL);
	nvl_domains_build(&domains, snap);
	nvl_ack_note_vacancies(&ack, nvl_domain_of_node(&domains, &snap->nodes[holder]));
	nvl_domains_free(&domains);
	*nvl_ack_add(&snap->nodes[holder]) = ack;
	return &snap->nodes[holder].acks[snap->nodes[holder].nr_acks - 1];
}

static inline void let_pass(s64 span_ms)
{
	nvl_for_each_node(node, snap) {
		nvl_node_age(node, span_ms);
		nvl_node_edit(node);
		if (node->state == NVL_NODE_LIVE)
			node->age_ms = 0;
	}
}

static inline void grow(struct nvl_port *port, unsigned int id, u64 count)
{
	nvl_counter_set(nvl_counters_edit(&port->recent.growth), id,
			port->recent.growth->values[id] + count);
	port->recent.error_age_ms = 0;
}

static inline void retrain(struct nvl_port *port, u64 count)
{
	grow(port, NVLFABRIC_A_COUNTER_LINK_RECOVERIES, count);
}

static inline void fail_link(struct nvl_port *port)
{
	port->state = NVL_PORT_STATE_DOWN;
	port->recent.state_age_ms = 0;
}

static inline void set_sensor(size_t tray, enum nvl_sensor_kind kind, enum nvl_sensor_state state)
{
	struct nvl_node *node = &snap->nodes[tray];

	nvl_for_each_sensor(sensor, node) {
		if (sensor->kind == kind) {
			sensor->state = state;
			return;
		}
	}
	fail_msg("%s has no such sensor", node->name);
}

#endif
