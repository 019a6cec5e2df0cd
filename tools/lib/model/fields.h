/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The members of the snapshot's structs as tables, for code that treats them all alike: making
 * them unknown, merging them, and JSON. A new member is one row in fields.c.
 */
#ifndef NVL_MODEL_FIELDS_H
#define NVL_MODEL_FIELDS_H

#include "model/snapshot.h"

/*
 * A value past these is unknown: it is never written, and a reader refuses it. They are far above
 * any real figure, a fleet's sums included, and low enough that two can be added.
 */
#define NVL_FIELD_MAX_WHOLE (INT64_MAX / 2)
#define NVL_FIELD_MAX_NUMBER 1e18

enum nvl_field_type {
	NVL_FIELD_TEXT,
	NVL_FIELD_S64,
	NVL_FIELD_DOUBLE,
	NVL_FIELD_RATE, /* a double that is never negative and is written whole */
	NVL_FIELD_BOOL,
	NVL_FIELD_ENUM, /* 0 is "unknown", and is left out */
	NVL_FIELD_STATE, /* an enum that is always written */
	NVL_FIELD_COUNTERS,
	NVL_FIELD_STRUCT,
};

/* A table ends with an empty row. */
struct nvl_field {
	const char *name;
	enum nvl_field_type type;
	size_t offset;
	const struct nvl_names *names; /* of an enum */
	const struct nvl_field *fields; /* of a struct */
	bool moves; /* a number or enum that may differ in every sample; see format/update.h */
};

extern const struct nvl_field nvl_port_fields[], nvl_process_fields[], nvl_device_fields[],
	nvl_sensor_fields[], nvl_event_fields[], nvl_imex_fields[], nvl_node_fields[],
	nvl_totals_fields[], nvl_summary_fields[], nvl_problem_fields[], nvl_snapshot_fields[];

#define nvl_for_each_field(field, table) \
	for (const struct nvl_field *field = (table); field->name; field++)

static inline void *nvl_field_of(const struct nvl_field *field, const void *object)
{
	return (char *)object + field->offset;
}

/* Make every member of a zeroed @object unknown. */
void nvl_fields_init(const struct nvl_field *table, void *object);
bool nvl_field_known(const struct nvl_field *field, const void *object);
/* Give each unknown member of @into its value in @from. */
void nvl_fields_fill(const struct nvl_field *table, void *into, const void *from);

#endif
