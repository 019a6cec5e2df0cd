/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The members and lists of the snapshot's structs as tables, for code that treats them all alike:
 * making them unknown, merging them, JSON, updates and recordings. A new member or list is one row
 * in fields.c.
 */
#ifndef NVL_MODEL_FIELDS_H
#define NVL_MODEL_FIELDS_H

#include <string.h>

#include "model/snapshot.h"

/*
 * A value past these is unknown: it is never written, and a reader refuses it. They are far above
 * any real figure, a fleet's sums included, and low enough that two can be added.
 */
#define NVL_FIELD_MAX_INTEGER (INT64_MAX / 2)
#define NVL_FIELD_MAX_NUMBER 1e18

enum nvl_field_type {
	NVL_FIELD_TEXT,
	NVL_FIELD_HEAP_TEXT, /* a pointer, or NULL: for a long text that few objects have */
	NVL_FIELD_S64,
	NVL_FIELD_DOUBLE,
	NVL_FIELD_RATE, /* a double that is never negative and is written as an integer */
	NVL_FIELD_BOOL,
	NVL_FIELD_ENUM, /* 0 is "unknown", and is left out */
	NVL_FIELD_STATE, /* an enum that is always written */
	NVL_FIELD_COUNTER, /* one member of a set of counters */
	NVL_FIELD_COUNTERS, /* a pointer to a set; see model/counters.h */
	NVL_FIELD_STRUCT,
	NVL_FIELD_LIST,
};

/* A table has its lists after its other fields, and ends with an empty row. */
struct nvl_field {
	const char *name;
	enum nvl_field_type type;
	size_t offset;
	const struct nvl_names *names; /* of an enum */
	const struct nvl_field *fields; /* of a struct, a set of counters or a list's items */
	/* Two members that are arrays of words in JSON. */
	const struct nvl_names *bits; /* of an s64 that is a mask; the last word is for any other */
	bool words; /* a text that holds them by spaces */
	bool moves; /* a number or enum that may differ in every sample; see format/update.h */
	bool age; /* an s64 that is read through nvl_age_ms() */
	bool bulky; /* left out of a brief snapshot */
	bool always; /* a list that is written even when it is empty */
	unsigned int counter_id;
	enum nvl_counter_class counter_class;
	size_t text_size; /* where it is not NVL_TEXT_SIZE */
	size_t count_offset; /* of a list's length */
	size_t item_size;
	size_t max_items; /* that a reader accepts */
};

extern const struct nvl_field nvl_port_fields[], nvl_process_fields[], nvl_device_fields[],
	nvl_sensor_fields[], nvl_event_fields[], nvl_imex_fields[], nvl_ack_fields[],
	nvl_node_fields[], nvl_totals_fields[], nvl_summary_fields[], nvl_problem_fields[],
	nvl_adapter_fields[], nvl_snapshot_fields[];

#define for_each_member(field, table) \
	for (const struct nvl_field *field = (table); field->name; field++)
/* Every member but the lists. */
#define nvl_for_each_field(field, table)              \
	for (const struct nvl_field *field = (table); \
	     field->name && field->type != NVL_FIELD_LIST; field++)

/* The rest of @table, from its first list on. */
const struct nvl_field *nvl_lists(const struct nvl_field *table);

/*
 * The row of @table that is called @name, or NULL. Our writers keep a table's order, so the search
 * starts at *@next, which it moves on. Begin with @table there.
 */
const struct nvl_field *nvl_field_find(const struct nvl_field *table, const struct nvl_field **next,
				       const char *name);

static inline void *nvl_field_of(const struct nvl_field *field, const void *object)
{
	return (char *)object + field->offset;
}

static inline const struct nvl_counters **nvl_field_counters(const struct nvl_field *field,
							     const void *object)
{
	return nvl_field_of(field, object);
}

static inline size_t *nvl_list_count(const struct nvl_field *list, const void *object)
{
	return (size_t *)((char *)object + list->count_offset);
}

/* A struct of the model, and the host that its ages count from. NULL gives ages as stored. */
struct nvl_object {
	void *data;
	const struct nvl_node *node;
};

/* The struct or set that @parent holds in @field, or item @index of that list. */
struct nvl_object nvl_object_child(struct nvl_object parent, const struct nvl_field *field,
				   size_t index);

/* A member as the encodings see it, whatever its C type. */
struct nvl_value {
	enum {
		NVL_VALUE_UNKNOWN,
		NVL_VALUE_COUNT, /* an integer from 0 up */
		NVL_VALUE_REAL, /* any other number */
		NVL_VALUE_TEXT,
		NVL_VALUE_TRUE,
		NVL_VALUE_CHILDREN, /* a struct, or a list; count says how many */
	} kind;
	union {
		u64 count;
		double real;
		const char *text;
	};
};

struct nvl_value __nvl_field_value(const struct nvl_field *field, struct nvl_object object);

/* Most of a snapshot's values are counters, so they are read without a call. */
static inline struct nvl_value nvl_field_value(const struct nvl_field *field,
					       struct nvl_object object)
{
	if (field->type != NVL_FIELD_COUNTER)
		return __nvl_field_value(field, object);
	if (!nvl_counter_known(object.data, field->counter_id))
		return (struct nvl_value){};
	return (struct nvl_value){
		NVL_VALUE_COUNT,
		.count = ((const struct nvl_counters *)object.data)->values[field->counter_id]
	};
}

static inline bool nvl_value_equal(struct nvl_value a, struct nvl_value b)
{
	return a.kind == b.kind &&
	       (a.count == b.count || (a.kind == NVL_VALUE_TEXT && !strcmp(a.text, b.text)));
}

bool nvl_field_known(const struct nvl_field *field, const void *object);
struct nvl_value nvl_number_value(double number);

/* Objects of one kind, in the order of the snapshot: all its ports, say. Free the rows. */
struct nvl_column {
	struct nvl_object *rows;
	size_t count;
	size_t room;
};

/* Append what @parent holds in @field: the struct, or each item of the list. */
void nvl_column_add(struct nvl_column *column, struct nvl_object parent,
		    const struct nvl_field *field);
/* The same for every row of @parents. */
struct nvl_column nvl_column_children(const struct nvl_column *parents,
				      const struct nvl_field *field);

/* Make every member of a zeroed @object unknown. */
void nvl_fields_init(const struct nvl_field *table, void *object);
/* Give each unknown member of @into its value in @from. Lists are left alone. */
void nvl_fields_fill(const struct nvl_field *table, void *into, const void *from);
/* The same for a device, whose PCIe rates bring their flag along. */
void nvl_device_fill(struct nvl_device *into, const struct nvl_device *from);

/* For a port alone: copy its counters after a struct assignment, and free them. */
void nvl_port_unshare(struct nvl_port *port);
void nvl_port_clear(struct nvl_port *port);

/* These three reach the lists of @object at every depth. */
size_t nvl_lists_count_items(const struct nvl_field *table, const void *object);
/* Replace the lists, which @object shares after a struct assignment, with copies. */
void nvl_lists_copy(const struct nvl_field *table, void *object);
void nvl_lists_clear(const struct nvl_field *table, void *object);

#endif
