/* SPDX-License-Identifier: GPL-2.0 */
/* The words for the model's enums and counters: the same in sysfs, JSON and metrics. */
#ifndef NVL_MODEL_NAMES_H
#define NVL_MODEL_NAMES_H

#include "base/util.h"
#include "uapi/nvlfabric.h"

/* A list of words, or the "name" column of a descriptor table. */
struct nvl_names {
	const char *const *first;
	unsigned int count;
	unsigned int stride;
};

/* clang-format off */
#define NVL_NAMES_OF(words) { words, ARRAY_SIZE(words), sizeof(*(words)) }
#define NVL_NAMES_OF_TABLE(table) { &(table)[0].name, ARRAY_SIZE(table), sizeof(*(table)) }
/* clang-format on */
#define NVL_NAMES(names, ...)                                       \
	static const char *const names##_words[] = { __VA_ARGS__ }; \
	const struct nvl_names names = NVL_NAMES_OF(names##_words)

extern const struct nvl_names nvl_node_states, nvl_sensor_kinds, nvl_sensor_states, nvl_event_kinds,
	nvl_readings, nvl_gap_causes, nvl_blames, nvl_service_states, nvl_verdicts, nvl_ack_kinds,
	nvl_job_kinds, nvl_link_layers, nvl_pairings, nvl_throttle_reasons;

/* nvl_name(&nvl_port_states, port->state); "unknown" for a value out of range. */
const char *nvl_name(const struct nvl_names *names, unsigned int value);
/* The value of @word, or -1. */
int nvl_name_value(const struct nvl_names *names, const char *word);

enum nvl_counter_class {
	NVL_COUNTER_TRAFFIC,
	NVL_COUNTER_ERROR,
	NVL_COUNTER_SIGNAL, /* grows on healthy links too */
};

struct nvl_counter_info {
	unsigned int id; /* NVLFABRIC_A_COUNTER_* */
	const char *name;
	enum nvl_counter_class class;
	const char *help;
};

extern const struct nvl_counter_info nvl_counter_table[];
extern const size_t nvl_nr_counters;

#define nvl_for_each_counter(info) array_for_each(info, nvl_counter_table, nvl_nr_counters)

const struct nvl_counter_info *nvl_counter_by_name(const char *name);

#endif
