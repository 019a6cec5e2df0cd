// SPDX-License-Identifier: GPL-2.0
#include "format/delta.h"

#include <stdlib.h>
#include <string.h>

#include "model/rates.h"

/* Each key costs a pass over its column, so a made-up delta must not name millions. */
#define MAX_KEYS 256

/* Counters that move on every link in every sample. Written each time, they would triple a file. */
static bool held_until_key(const struct nvl_field *field)
{
	return field->type == NVL_FIELD_COUNTER && !(NVL_BYTE_COUNTERS >> field->counter_id & 1) &&
	       field->counter_class != NVL_COUNTER_ERROR;
}

static void write_add(struct nvl_buffer *out, const s64 *steps, size_t count)
{
	nvl_buffer_key(out, "add");
	for (size_t i = 0; i < count; i++) {
		nvl_buffer_add_bytes(out, i ? "," : "[", 1);
		if (steps[i] < 0)
			nvl_buffer_add(out, "-");
		nvl_buffer_add_u64(out, steps[i] < 0 ? -(u64)steps[i] : (u64)steps[i]);
	}
	nvl_buffer_add(out, "]");
}

/* The two columns have the same length, and their rows are compared one to one. */
static void diff_member(struct nvl_buffer *out, const struct nvl_field *field,
			const struct nvl_column *before, const struct nvl_column *after)
{
	size_t member = nvl_buffer_open(out, field->name), part = nvl_buffer_open(out, "put");
	s64 *steps = xrealloc(NULL, after->count, sizeof(*steps)), step;
	struct nvl_column old_children = {}, new_children = {};
	bool held = held_until_key(field), grew = false;
	size_t nr_steps = 0;

	for (size_t row = 0; row < after->count; row++) {
		struct nvl_value old = nvl_field_value(field, before->rows[row]);
		struct nvl_value new = nvl_field_value(field, after->rows[row]);

		/* A held counter that falls was reset, which cannot wait: it is put. */
		if (old.kind == NVL_VALUE_COUNT && new.kind == NVL_VALUE_COUNT && !field->bits &&
		    !__builtin_sub_overflow(new.count, old.count, &step) && !(held && step < 0)) {
			grew |= step && !held;
			steps[nr_steps++] = step;
		} else if (!nvl_value_equal(old, new)) {
			nvl_buffer_comma(out);
			nvl_buffer_add(out, "\"");
			nvl_buffer_add_u64(out, row);
			nvl_buffer_add(out, "\":");
			nvl_json_write_field(out, field, after->rows[row], NVL_JSON_FULL);
		} else if (new.kind == NVL_VALUE_CHILDREN) {
			nvl_column_add(&old_children, before->rows[row], field);
			nvl_column_add(&new_children, after->rows[row], field);
		}
	}
	nvl_buffer_close(out, part);
	if (grew)
		write_add(out, steps, nr_steps);
	if (new_children.count) {
		size_t items = field->type == NVL_FIELD_LIST ? nvl_buffer_open(out, "items") : 0;

		part = nvl_buffer_open(out, "keys");
		for_each_member(child, field->fields)
			diff_member(out, child, &old_children, &new_children);
		nvl_buffer_close(out, part);
		if (items)
			nvl_buffer_close(out, items);
	}
	nvl_buffer_close(out, member);
	free(steps);
	free(old_children.rows);
	free(new_children.rows);
}

/* For the root's two members that no table lists, because they follow from the others. */
static void diff_derived(struct nvl_buffer *out, const char *key, const char *old, const char *new)
{
	if (!strcmp(old, new))
		return;
	nvl_buffer_key(out, key);
	nvl_buffer_add(out, "{\"put\":{\"0\":");
	nvl_buffer_add(out, new);
	nvl_buffer_add(out, "}}");
}

void nvl_delta_write(struct nvl_buffer *out, const struct nvl_snapshot *before,
		     const struct nvl_snapshot *after)
{
	struct nvl_object old = { (void *)before }, new = { (void *)after };
	struct nvl_buffer old_domains = {}, new_domains = {};
	size_t keys;

	nvl_json_write_domains(&old_domains, before);
	nvl_json_write_domains(&new_domains, after);
	nvl_buffer_add(out, "{");
	keys = nvl_buffer_open(out, "keys");
	diff_derived(out, "simulated", nvl_snapshot_simulated(before) ? "true" : "false",
		     nvl_snapshot_simulated(after) ? "true" : "false");
	diff_derived(out, "domains", nvl_buffer_text(&old_domains), nvl_buffer_text(&new_domains));
	for_each_member(field, nvl_snapshot_fields)
		diff_member(out, field, &(struct nvl_column){ &old, 1 },
			    &(struct nvl_column){ &new, 1 });
	nvl_buffer_close(out, keys);
	nvl_buffer_add(out, "}");
	free(old_domains.text);
	free(new_domains.text);
}

static bool is_object(struct json_object *value)
{
	return json_object_is_type(value, json_type_object);
}

static bool is_array(struct json_object *value)
{
	return json_object_is_type(value, json_type_array);
}

/* One place in a column of the document that is being changed. */
struct cell {
	struct json_object *parent;
	size_t index; /* in the parent, if that is an array */
	struct json_object *value; /* NULL if absent, or once it has been put */
};

struct cells {
	struct cell *list;
	size_t count;
	const char *key; /* in the parents, if they are objects */
};

static bool apply_column(const struct cells *column, struct json_object *delta);

static bool apply_put(const struct cells *column, struct json_object *put)
{
	json_object_object_foreach(put, place, value) {
		struct cell *cell;
		s64 index;

		if (!nvl_parse_s64(place, &index) || (u64)index >= column->count)
			return false;
		cell = &column->list[index];
		cell->value = NULL;
		if (!cell->parent || (!column->key && !value))
			return false;
		if (!column->key)
			json_object_array_put_idx(cell->parent, cell->index,
						  json_object_get(value));
		else if (value)
			json_object_object_add(cell->parent, column->key, json_object_get(value));
		else
			json_object_object_del(cell->parent, column->key);
	}
	return true;
}

static bool apply_add(const struct cells *column, struct json_object *add)
{
	size_t used = 0;

	array_for_each(cell, column->list, column->count) {
		struct json_object *step;

		if (!nvl_json_is_count(cell->value))
			continue;
		step = json_object_array_get_idx(add, used++);
		if (!json_object_is_type(step, json_type_int))
			return false;
		json_object_set_uint64(cell->value, json_object_get_uint64(cell->value) +
							    json_object_get_int64(step));
	}
	return used == json_object_array_length(add);
}

static bool apply_keys(const struct cells *column, struct json_object *keys)
{
	struct cells members = { xrealloc(NULL, column->count, sizeof(struct cell)) };
	bool fits = json_object_object_length(keys) <= MAX_KEYS;

	json_object_object_foreach(keys, key, delta) {
		if (!fits)
			break;
		members.count = 0;
		members.key = key;
		array_for_each(cell, column->list, column->count)
			if (is_object(cell->value))
				members.list[members.count++] =
					(struct cell){ cell->value, 0,
						       json_object_object_get(cell->value, key) };
		fits = apply_column(&members, delta);
	}
	free(members.list);
	return fits;
}

static bool apply_items(const struct cells *column, struct json_object *delta)
{
	struct cells elements = {};
	bool fits;

	array_for_each(cell, column->list, column->count)
		for (size_t i = 0;
		     is_array(cell->value) && i < json_object_array_length(cell->value); i++)
			*array_add(elements.list, elements.count) =
				(struct cell){ cell->value, i,
					       json_object_array_get_idx(cell->value, i) };
	fits = apply_column(&elements, delta);
	free(elements.list);
	return fits;
}

static bool apply_column(const struct cells *column, struct json_object *delta)
{
	struct json_object *put = json_object_object_get(delta, "put");
	struct json_object *add = json_object_object_get(delta, "add");
	struct json_object *keys = json_object_object_get(delta, "keys");
	struct json_object *items = json_object_object_get(delta, "items");

	return is_object(delta) && (!put || (is_object(put) && apply_put(column, put))) &&
	       (!add || (is_array(add) && apply_add(column, add))) &&
	       (!keys || (is_object(keys) && apply_keys(column, keys))) &&
	       (!items || apply_items(column, items));
}

bool nvl_delta_apply(struct json_object *document, struct json_object *delta)
{
	struct cell root[] = { { .value = document } };

	return apply_column(&(struct cells){ root, 1 }, delta);
}
