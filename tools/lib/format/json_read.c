// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <limits.h>
#include <string.h>

#include "base/map.h"
#include "format/json.h"

/* Of any document: its objects and lists, and its values. */
#define FEW_PARTS 65536UL
#define MAX_PARTS 1000000UL
#define MAX_VALUES 10000000UL

struct reader {
	struct nvl_error *err;
	size_t objects;
	struct nvl_map sensors; /* the names in the current node */
};

/*
 * json-c takes 800 bytes for a "{}" and 80 for a "0,", so a reply of 8 MiB could cost gigabytes.
 * No real document comes near one object or list in 32 bytes.
 */
static int check_bulk(const char *text, size_t len, struct nvl_error *err)
{
	size_t max_parts = min(FEW_PARTS + len / 32, MAX_PARTS), parts = 0, values = 0;
	bool quoted = false;

	for (size_t i = 0; len > 2 * FEW_PARTS && i < len; i++) {
		if (text[i] == '\\')
			i++;
		else if (text[i] == '"')
			quoted = !quoted;
		else if (!quoted && (text[i] == '}' || text[i] == ']'))
			parts++;
		else if (!quoted && text[i] == ',')
			values++;
	}
	if (parts > max_parts)
		return nvl_fail(
			err, EBADMSG,
			"JSON with more objects and lists than the limit of %zu for its size",
			max_parts);
	if (values > MAX_VALUES)
		return nvl_fail(err, EBADMSG, "JSON with more values than the limit of %lu",
				MAX_VALUES);
	return 0;
}

int nvl_json_parse(const char *text, size_t len, struct json_object **root, struct nvl_error *err)
{
	struct json_tokener *tokener;
	enum json_tokener_error status;
	size_t end;

	if (len >= INT_MAX)
		return nvl_fail(err, EFBIG, "JSON of 2 GiB or more");
	if (check_bulk(text, len, err))
		return -EBADMSG;
	tokener = json_tokener_new_ex(NVL_JSON_MAX_DEPTH + 1);
	/* Strict parsing also refuses anything after the document. */
	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT);
	*root = json_tokener_parse_ex(tokener, text ?: "", len);
	status = json_tokener_get_error(tokener);
	end = json_tokener_get_parse_end(tokener);
	json_tokener_free(tokener);

	if (*root)
		return 0;
	if (status == json_tokener_error_depth)
		return nvl_fail(err, EBADMSG, "JSON nested deeper than the limit of %d",
				NVL_JSON_MAX_DEPTH);
	if (status == json_tokener_continue)
		return nvl_fail(err, EBADMSG, "JSON cut short after %zu bytes", len);
	if (status == json_tokener_success)
		return nvl_fail(err, EBADMSG, "JSON that holds only null");
	return nvl_fail(err, EBADMSG, "not JSON: %s at byte %zu", json_tokener_error_desc(status),
			end);
}

static int wrong(struct reader *reader, const char *key, const char *expected)
{
	return nvl_fail(reader->err, EBADMSG, "\"%s\" is not %s", key, expected);
}

static int too_long(struct reader *reader, const struct nvl_field *field, size_t size)
{
	return wrong(reader, field->name,
		     nvl_textf("within the limit of %zu bytes", size - 1).text);
}

static int read_number(struct reader *reader, const struct nvl_field *field,
		       struct json_object *value, double *into)
{
	const double lowest = field->type == NVL_FIELD_RATE ? 0 : -NVL_FIELD_MAX_NUMBER;
	double number = json_object_get_double(value);

	if ((!json_object_is_type(value, json_type_int) &&
	     !json_object_is_type(value, json_type_double)) ||
	    !(number >= lowest && number <= NVL_FIELD_MAX_NUMBER))
		return wrong(reader, field->name, "a number in range");
	*into = number;
	return 0;
}

static int read_text(struct reader *reader, const struct nvl_field *field,
		     struct json_object *value, char *into)
{
	size_t size = field->text_size ?: NVL_TEXT_SIZE;

	if (!json_object_is_type(value, json_type_string))
		return wrong(reader, field->name, "text");
	if (!nvl_text_copy(into, size, json_object_get_string(value)))
		return too_long(reader, field, size);
	return 0;
}

static bool is_word_list(struct json_object *value)
{
	if (!json_object_is_type(value, json_type_array))
		return false;
	for (size_t i = 0; i < json_object_array_length(value); i++)
		if (!json_object_is_type(json_object_array_get_idx(value, i), json_type_string))
			return false;
	return true;
}

static s64 read_bits(const struct nvl_names *bits, struct json_object *list)
{
	s64 mask = 0;

	for (size_t i = 0; i < json_object_array_length(list); i++) {
		const char *word = json_object_get_string(json_object_array_get_idx(list, i));
		int bit = nvl_name_value(bits, word);

		mask |= 1LL << (bit < 0 ? (int)bits->count - 1 : bit);
	}
	return mask;
}

static int read_words(struct reader *reader, const struct nvl_field *field,
		      struct json_object *list, char *into)
{
	struct nvl_buffer text = {};
	bool fits;

	for (size_t i = 0; i < json_object_array_length(list); i++) {
		nvl_buffer_add(&text, i ? " " : "");
		nvl_buffer_add(&text, json_object_get_string(json_object_array_get_idx(list, i)));
	}
	fits = nvl_text_copy(into, NVL_TEXT_SIZE, nvl_buffer_text(&text));
	free(text.text);
	return fits ? 0 : too_long(reader, field, NVL_TEXT_SIZE);
}

static int read_fields(struct reader *reader, struct json_object *object,
		       const struct nvl_field *table, void *into);

static int read_field(struct reader *reader, const struct nvl_field *field,
		      struct json_object *value, void *into)
{
	int word;

	if ((field->bits || field->words) && !is_word_list(value))
		return wrong(reader, field->name, "a list of words");
	if (field->words)
		return read_words(reader, field, value, into);
	if (field->bits) {
		*(s64 *)into = read_bits(field->bits, value);
		return 0;
	}
	switch (field->type) {
	case NVL_FIELD_TEXT:
		return read_text(reader, field, value, into);
	case NVL_FIELD_HEAP_TEXT:
		*(char **)into = xzalloc(field->text_size);
		return read_text(reader, field, value, *(char **)into);
	case NVL_FIELD_S64:
		if (!nvl_json_is_count(value) ||
		    json_object_get_int64(value) > NVL_FIELD_MAX_INTEGER)
			return wrong(reader, field->name, "a whole number in range");
		*(s64 *)into = json_object_get_int64(value);
		return 0;
	case NVL_FIELD_DOUBLE:
	case NVL_FIELD_RATE:
		return read_number(reader, field, value, into);
	case NVL_FIELD_BOOL:
		if (!json_object_is_type(value, json_type_boolean))
			return wrong(reader, field->name, "true or false");
		*(bool *)into = json_object_get_boolean(value);
		return 0;
	case NVL_FIELD_ENUM:
	case NVL_FIELD_STATE:
		if (!json_object_is_type(value, json_type_string))
			return wrong(reader, field->name, "text");
		word = nvl_name_value(field->names, json_object_get_string(value));
		if (word >= 0)
			*(unsigned int *)into = word;
		return 0;
	case NVL_FIELD_COUNTER:
		if (!nvl_json_is_count(value))
			return wrong(reader, field->name, "a whole number from 0");
		nvl_counter_set(into, field->counter_id, json_object_get_uint64(value));
		return 0;
	case NVL_FIELD_COUNTERS:
	case NVL_FIELD_STRUCT:
		if (!json_object_is_type(value, json_type_object))
			return wrong(reader, field->name, "an object");
		if (field->type == NVL_FIELD_COUNTERS)
			into = nvl_counters_edit(into);
		return read_fields(reader, value, field->fields, into);
	case NVL_FIELD_LIST: /* read_lists() takes these, once their parent has its name */
		break;
	}
	return 0;
}

static int read_fields(struct reader *reader, struct json_object *object,
		       const struct nvl_field *table, void *into)
{
	const struct nvl_field *next = table;

	json_object_object_foreach(object, key, value) {
		const struct nvl_field *field = nvl_field_find(table, &next, key);
		int ret;

		if (!field || !value)
			continue;
		ret = read_field(reader, field, value, nvl_field_of(field, into));
		if (ret)
			return ret;
	}
	return 0;
}

static void *add_item(const struct nvl_field *list, void *parent)
{
	size_t *count = nvl_list_count(list, parent);
	void **items = nvl_field_of(list, parent);
	struct nvl_node *node;
	void *item;

	if (list->fields == nvl_event_fields)
		return nvl_event_add(parent, NVL_EVENT_UNKNOWN);
	if (list->fields == nvl_summary_fields)
		return nvl_summary_add(parent, "");
	if (list->fields == nvl_node_fields) {
		node = nvl_node_add(parent, "");
		/* A state that we do not know must not pass for live. */
		node->state = NVL_NODE_STALE;
		return node;
	}
	*items = __array_grow(*items, *count, list->item_size);
	item = (char *)*items + (*count)++ * list->item_size;
	nvl_fields_init(list->fields, item);
	return item;
}

static int check_port(const struct nvl_device *dev, const struct nvl_port *port,
		      struct nvl_error *err)
{
	if (port->index < 0 || port->index >= NVL_MAX_PORTS)
		return nvl_fail(err, EBADMSG, "a port of %s has no index below %d", dev->name,
				NVL_MAX_PORTS);
	if (nvl_port_find(dev, port->kind, port->index) != port)
		return nvl_fail(err, EBADMSG, "%s has %s twice", dev->name,
				nvl_port_name(port).text);
	return 0;
}

/* Other code finds these objects by name, so each needs one. It is the first row of its table. */
static int check_name(struct reader *reader, const struct nvl_field *table, void *parent,
		      void *item)
{
	const char *name = nvl_field_of(&table[0], item);
	void **seen;

	if (table == nvl_port_fields)
		return check_port(parent, item, reader->err);
	if (table == nvl_node_fields) {
		nvl_map_clear(&reader->sensors, NULL);
		if (!*name)
			return nvl_fail(reader->err, EBADMSG, "a node has no name");
	} else if (table == nvl_device_fields) {
		if (!*name)
			return nvl_fail(reader->err, EBADMSG, "a device has no name");
		if (nvl_device_find(parent, name) != item)
			return nvl_fail(reader->err, EBADMSG, "two devices are named %s", name);
	} else if (table == nvl_adapter_fields) {
		if (!*name)
			return nvl_fail(reader->err, EBADMSG, "an adapter has no name");
	} else if (table == nvl_sensor_fields) {
		seen = nvl_map_slot(&reader->sensors, name);
		if (*seen)
			return nvl_fail(reader->err, EBADMSG, "two sensors are named %s", name);
		*seen = parent;
	}
	return 0;
}

static int read_lists(struct reader *reader, struct json_object *object,
		      const struct nvl_field *table, void *parent);

static int read_item(struct reader *reader, struct json_object *object,
		     const struct nvl_field *list, void *parent)
{
	void *item;

	if (!json_object_is_type(object, json_type_object))
		return wrong(reader, list->name, "a list of objects");
	if (list->fields == nvl_port_fields) {
		const char *kind = json_object_get_string(json_object_object_get(object, "kind"));

		if (!kind)
			return nvl_fail(reader->err, EBADMSG, "a port of %s has no kind",
					((struct nvl_device *)parent)->name);
		/* A later release's kind of port must not be counted among the NVLinks. */
		if (nvl_name_value(&nvl_port_kinds, kind) < 0)
			return 0;
	}
	item = add_item(list, parent);
	if (read_fields(reader, object, list->fields, item) ||
	    check_name(reader, list->fields, parent, item))
		return -EBADMSG;
	return read_lists(reader, object, list->fields, item);
}

static int read_lists(struct reader *reader, struct json_object *object,
		      const struct nvl_field *table, void *parent)
{
	for_each_member(list, nvl_lists(table)) {
		struct json_object *array = json_object_object_get(object, list->name);
		size_t count;

		if (!array)
			continue;
		if (!json_object_is_type(array, json_type_array))
			return wrong(reader, list->name, "a list");
		count = json_object_array_length(array);
		if (count > list->max_items)
			return nvl_fail(reader->err, EBADMSG, "%zu %s, past the limit of %zu",
					count, list->name, list->max_items);
		reader->objects += count;
		if (reader->objects > NVL_JSON_MAX_OBJECTS)
			return nvl_fail(reader->err, EBADMSG, "more than the limit of %d objects",
					NVL_JSON_MAX_OBJECTS);
		for (size_t i = 0; i < count; i++)
			if (read_item(reader, json_object_array_get_idx(array, i), list, parent))
				return -EBADMSG;
	}
	return 0;
}

static int read_snapshot(struct reader *reader, struct json_object *root, struct nvl_snapshot *snap)
{
	int ret = read_fields(reader, root, nvl_snapshot_fields, snap);

	if (!ret)
		ret = read_lists(reader, root, nvl_snapshot_fields, snap);
	nvl_map_clear(&reader->sensors, NULL);

	/* The label must survive even if only the document as a whole carries it. */
	if (json_object_get_boolean(json_object_object_get(root, "simulated")) &&
	    !nvl_snapshot_simulated(snap))
		nvl_for_each_node(node, snap)
			node->simulated = true;
	return ret;
}

int nvl_json_to_snapshot(struct json_object *root, struct nvl_snapshot **snap,
			 struct nvl_error *err)
{
	struct json_object *schema = json_object_object_get(root, "schema");
	struct reader reader = { err };
	int ret;

	*snap = NULL;
	if (nvl_json_is_count(schema) && json_object_get_int64(schema) > NVL_JSON_SCHEMA)
		return nvl_fail(
			err, EPROTO,
			"snapshot schema %s is newer than this program's %d: upgrade nvlfabric here",
			json_object_get_string(schema), NVL_JSON_SCHEMA);
	if (!nvl_json_is_count(schema) || !json_object_object_get(root, "nodes"))
		return nvl_fail(err, EBADMSG, "not a snapshot: it lacks \"schema\" or \"nodes\"");

	*snap = nvl_snapshot_new();
	ret = read_snapshot(&reader, root, *snap);
	if (ret) {
		nvl_snapshot_free(*snap);
		*snap = NULL;
		nvl_error_set(err, "bad snapshot: %s", err->text);
	}
	return ret;
}

int nvl_json_parse_snapshot(const char *text, size_t len, struct nvl_snapshot **snap,
			    struct nvl_error *err)
{
	struct json_object *root;
	int ret = nvl_json_parse(text, len, &root, err);

	*snap = NULL;
	if (ret)
		return ret;
	ret = nvl_json_to_snapshot(root, snap, err);
	json_object_put(root);
	return ret;
}

int nvl_json_parse_ack(const char *text, size_t len, struct nvl_ack *ack, struct nvl_error *err)
{
	struct reader reader = { err };
	struct json_object *root;
	int ret = nvl_json_parse(text, len, &root, err);

	nvl_ack_init(ack);
	if (ret)
		return ret;
	if (!json_object_is_type(root, json_type_object))
		ret = nvl_fail(err, EBADMSG, "not a JSON object");
	ret = ret ?: read_fields(&reader, root, nvl_ack_fields, ack);
	ret = ret ?: read_lists(&reader, root, nvl_ack_fields, ack);
	if (ret)
		nvl_ack_clear(ack);
	json_object_put(root);
	return ret;
}
