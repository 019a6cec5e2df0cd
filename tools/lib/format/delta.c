// SPDX-License-Identifier: GPL-2.0
#include "format/delta.h"

#include <stdlib.h>

#include "format/json.h"

/* Each key costs a pass over its column, so a made-up delta must not name millions. */
#define MAX_KEYS 256

/* One place in a column: its value in each document, or NULL where it is absent. */
struct pair {
	struct json_object *before;
	struct json_object *after;
};

struct pairs {
	struct pair *list;
	size_t count;
};

static bool is_object(struct json_object *value)
{
	return json_object_is_type(value, json_type_object);
}

static bool is_array(struct json_object *value)
{
	return json_object_is_type(value, json_type_array);
}

static bool growth_of(const struct pair *pair, s64 *growth)
{
	return nvl_json_is_count(pair->before) && nvl_json_is_count(pair->after) &&
	       !__builtin_sub_overflow(json_object_get_uint64(pair->after),
				       json_object_get_uint64(pair->before), growth);
}

/* Attach @part to *@parent, which is made when it first gets one. */
static void attach(struct json_object **parent, const char *key, struct json_object *part)
{
	*parent = *parent ?: json_object_new_object();
	json_object_object_add(*parent, key, part);
}

static struct json_object *diff_column(const struct pairs *column, bool held,
				       bool (*is_held)(const char *key));

static void gather_keys(struct json_object *names, struct json_object *object)
{
	json_object_object_foreach(object, key, value)
		if (value && !json_object_object_get_ex(names, key, NULL))
			json_object_object_add(names, key, NULL);
}

static struct json_object *diff_objects(const struct pairs *objects,
					bool (*is_held)(const char *key))
{
	struct pairs column = { xrealloc(NULL, objects->count, sizeof(struct pair)),
				objects->count };
	struct json_object *names = json_object_new_object(), *keys = NULL;
	struct json_object_iter name;

	array_for_each(pair, objects->list, objects->count) {
		gather_keys(names, pair->before);
		gather_keys(names, pair->after);
	}
	json_object_object_foreachC(names, name) {
		struct json_object *delta;

		for (size_t i = 0; i < column.count; i++) {
			column.list[i].before =
				json_object_object_get(objects->list[i].before, name.key);
			column.list[i].after =
				json_object_object_get(objects->list[i].after, name.key);
		}
		delta = diff_column(&column, is_held(name.key), is_held);
		if (delta)
			attach(&keys, name.key, delta);
	}
	json_object_put(names);
	free(column.list);
	return keys;
}

static void add_elements(struct pairs *elements, const struct pair *arrays)
{
	for (size_t i = 0; i < json_object_array_length(arrays->before); i++)
		*array_add(elements->list, elements->count) = (struct pair){
			json_object_array_get_idx(arrays->before, i),
			json_object_array_get_idx(arrays->after, i),
		};
}

static struct json_object *diff_column(const struct pairs *column, bool held,
				       bool (*is_held)(const char *key))
{
	struct json_object *delta = NULL, *put = NULL, *part;
	struct pairs objects = {}, elements = {};
	s64 *growths = NULL, growth;
	size_t nr_growths = 0;
	bool grew = false;

	array_for_each(pair, column->list, column->count) {
		char place[24];

		/* A held counter that falls was reset, which cannot wait: it is put. */
		if (growth_of(pair, &growth) && !(held && growth < 0)) {
			grew |= growth && !held;
			*array_add(growths, nr_growths) = growth;
		} else if (is_object(pair->before) && is_object(pair->after)) {
			*array_add(objects.list, objects.count) = *pair;
		} else if (is_array(pair->before) && is_array(pair->after) &&
			   json_object_array_length(pair->before) ==
				   json_object_array_length(pair->after)) {
			add_elements(&elements, pair);
		} else if (nvl_json_is_count(pair->before) ||
			   !json_object_equal(pair->before, pair->after)) {
			nvl_text_setf(place, "%td", pair - column->list);
			attach(&put, place, json_object_get(pair->after));
		}
	}

	if (put)
		attach(&delta, "put", put);
	if (grew) {
		part = json_object_new_array_ext(nr_growths);
		array_for_each(step, growths, nr_growths)
			json_object_array_add(part, json_object_new_int64(*step));
		attach(&delta, "add", part);
	}
	part = objects.count ? diff_objects(&objects, is_held) : NULL;
	if (part)
		attach(&delta, "keys", part);
	part = elements.count ? diff_column(&elements, false, is_held) : NULL;
	if (part)
		attach(&delta, "items", part);
	free(growths);
	free(objects.list);
	free(elements.list);
	return delta;
}

struct json_object *nvl_delta_make(struct json_object *before, struct json_object *after,
				   bool (*is_held)(const char *key))
{
	struct pair whole[] = { { before, after } };
	struct json_object *delta = diff_column(&(struct pairs){ whole, 1 }, false, is_held);

	return delta ?: json_object_new_object();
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
	struct cell whole[] = { { .value = document } };

	return apply_column(&(struct cells){ whole, 1 }, delta);
}
