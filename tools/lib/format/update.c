// SPDX-License-Identifier: GPL-2.0
/*
 * Each moving member is one string of words, a word for each object. As JSON arrays, a rack's
 * rates alone would cost an allocation each, and half of what nvltop may spend.
 */
#include "format/update.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>

#define UNKNOWN_WORD "-"
#define ROOT_KEY "snapshot"

static u64 mix(u64 digest, u64 value)
{
	digest = (digest ^ value) * 0x9e3779b97f4a7c15ULL;
	return digest ^ digest >> 32;
}

/* Which counters are known is part of a base, so that an update need not list the others. */
static u64 mix_counters(u64 digest, const struct nvl_counters *counters, bool moving)
{
	for (u64 left = moving ? 0 : counters->present; left; left &= left - 1)
		digest = mix(digest, counters->values[__builtin_ctzll(left)]);
	return mix(digest, counters->present);
}

static u64 mix_object(u64 digest, const struct nvl_field *table, struct nvl_object object,
		      enum nvl_json_detail detail)
{
	for_each_member(field, table) {
		struct nvl_value value;

		if (field->moves || (field->bulky && detail == NVL_JSON_BRIEF))
			continue;
		if (field->type == NVL_FIELD_COUNTERS) {
			digest = mix_counters(digest, *nvl_field_counters(field, object.data),
					      field->bulky);
			continue;
		}
		/* Even an unknown struct counts: a member that moves can make it known. */
		value = field->type == NVL_FIELD_STRUCT ?
				(struct nvl_value){ NVL_VALUE_CHILDREN, .count = 1 } :
				nvl_field_value(field, object);
		for (size_t i = 0; value.kind == NVL_VALUE_CHILDREN && i < value.count; i++)
			digest = mix_object(digest, field->fields,
					    nvl_object_child(object, field, i), detail);
		while (value.kind == NVL_VALUE_TEXT && *value.text)
			digest = mix(digest, (u8)*value.text++);
		digest = mix(mix(digest, value.kind + 1),
			     value.kind == NVL_VALUE_TEXT ? 0 : value.count);
	}
	return digest;
}

struct nvl_short_text nvl_base_digest(const struct nvl_snapshot *snap, enum nvl_json_detail detail)
{
	struct nvl_object root = { (void *)snap };
	struct nvl_short_text base;

	nvl_text_setf(base.text, "%016llx", mix_object(detail, nvl_snapshot_fields, root, detail));
	return base;
}

struct writer {
	struct nvl_buffer *out;
	enum nvl_json_detail detail;
	u64 bit; /* of the next column; 0 past the 64th, and those are always written */
	u64 blank_before;
	u64 blank;
};

/* Which counters are known is part of the base. Another blank column is written once. */
static bool leaves_out_blank(struct writer *writer, const struct nvl_field *field, u64 bit)
{
	writer->blank |= bit;
	return field->type == NVL_FIELD_COUNTER || writer->blank_before & bit;
}

static void write_words(struct writer *writer, const struct nvl_field *field,
			const struct nvl_column *column)
{
	struct nvl_value value = nvl_field_value(field, column->rows[0]), next = {};
	u64 bit = field->type == NVL_FIELD_COUNTER ? 0 : writer->bit;
	struct nvl_buffer *out = writer->out;
	size_t run;

	if (bit)
		writer->bit <<= 1;
	for (size_t row = 0; row < column->count; row += run, value = next) {
		for (run = 1; row + run < column->count; run++) {
			next = nvl_field_value(field, column->rows[row + run]);
			if (!nvl_value_equal(value, next))
				break;
		}
		if (!value.kind && run == column->count && leaves_out_blank(writer, field, bit))
			return;
		if (!row)
			nvl_buffer_key(out, field->name);
		nvl_buffer_add_bytes(out, row ? " " : "\"", 1);
		if (value.kind == NVL_VALUE_COUNT)
			nvl_buffer_add_u64(out, value.count);
		else if (value.kind == NVL_VALUE_REAL)
			nvl_buffer_add_real(out, value.real);
		else
			nvl_buffer_add(out, value.kind ? value.text : UNKNOWN_WORD);
		if (run > 1) {
			nvl_buffer_add(out, "*");
			nvl_buffer_add_u64(out, run);
		}
	}
	nvl_buffer_add(out, "\"");
}

/* Whether an update has an object of columns for this member. */
static bool has_columns(const struct nvl_field *field, enum nvl_json_detail detail)
{
	return field->type == NVL_FIELD_STRUCT || (field->bulky && detail == NVL_JSON_FULL);
}

static bool has_words(const struct nvl_field *field)
{
	return field->moves || field->type == NVL_FIELD_COUNTER;
}

/* A struct's columns lie inside those of its parent, and a list's come after them. */
static void write_columns(struct writer *writer, const char *key, const struct nvl_field *table,
			  const struct nvl_column *column)
{
	struct nvl_buffer *out = writer->out;
	struct nvl_column children;
	size_t mark;

	if (!column->count)
		return;
	mark = nvl_buffer_open(out, key);
	nvl_for_each_field(field, table) {
		if (has_words(field)) {
			write_words(writer, field, column);
		} else if (has_columns(field, writer->detail)) {
			children = nvl_column_children(column, field);
			write_columns(writer, field->name, field->fields, &children);
			free(children.rows);
		}
	}
	nvl_buffer_close(out, mark);
	for_each_member(list, nvl_lists(table)) {
		children = nvl_column_children(column, list);
		write_columns(writer, list->name, list->fields, &children);
		free(children.rows);
	}
}

u64 nvl_update_write(struct nvl_buffer *out, const struct nvl_snapshot *snap,
		     enum nvl_json_detail detail, u64 blank)
{
	struct writer writer = { out, detail, .bit = 1, .blank_before = blank };
	struct nvl_object root = { (void *)snap };

	nvl_json_write_head(out, snap);
	nvl_buffer_add(out, ",\"update\":{");
	write_columns(&writer, ROOT_KEY, nvl_snapshot_fields, &(struct nvl_column){ &root, 1 });
	nvl_buffer_add(out, "}");
	return writer.blank;
}

char *nvl_update_line(const struct nvl_snapshot *snap, enum nvl_json_detail detail,
		      const char *base)
{
	struct nvl_buffer out = {};

	nvl_update_write(&out, snap, detail, 0);
	return nvl_json_finish_line(&out, base);
}

/* The readers of words return where the word ends, or NULL if it is not a valid one. */
static const char *read_integer(const char *text, u64 limit, u64 *result)
{
	const char *start = text;
	u64 value = 0;

	for (; *text >= '0' && *text <= '9'; text++)
		if (__builtin_mul_overflow(value, 10, &value) ||
		    __builtin_add_overflow(value, *text - '0', &value))
			return NULL;
	*result = value;
	return text > start && value <= limit ? text : NULL;
}

static const char *read_name(const char *text, const struct nvl_names *names, u64 *value)
{
	size_t len = strcspn(text, " *");

	/* A later release's word is the one for unknown, which comes first. */
	for (*value = names->count - 1; *value; --*value)
		if (!strncmp(text, nvl_name(names, *value), len) && !nvl_name(names, *value)[len])
			break;
	return len ? text + len : NULL;
}

/* An enum's value is given as a count. */
static const char *read_word(const char *text, const struct nvl_field *field,
			     struct nvl_value *value)
{
	char *end;

	*value = (struct nvl_value){ NVL_VALUE_COUNT };
	if (field->names)
		return read_name(text, field->names, &value->count);
	if (text[0] == UNKNOWN_WORD[0] && !isdigit((u8)text[1])) {
		value->kind = NVL_VALUE_UNKNOWN;
		return text + 1;
	}
	if (field->type == NVL_FIELD_COUNTER)
		return read_integer(text, UINT64_MAX, &value->count);
	if (field->type == NVL_FIELD_S64)
		return read_integer(text, NVL_FIELD_MAX_INTEGER, &value->count);
	if (field->type == NVL_FIELD_RATE)
		return read_integer(text, (u64)NVL_FIELD_MAX_NUMBER, &value->count);
	*value = nvl_number_value(strtod(text, &end));
	return end > text && value->kind ? end : NULL;
}

static void store(const struct nvl_field *field, void *member, struct nvl_value value)
{
	if (field->names)
		*(unsigned int *)member = value.count;
	else if (field->type == NVL_FIELD_S64)
		*(s64 *)member = value.kind ? (s64)value.count : NVL_UNKNOWN;
	else if (field->type == NVL_FIELD_COUNTER && value.kind)
		nvl_counter_set(member, field->counter_id, value.count);
	else if (field->type == NVL_FIELD_COUNTER)
		((struct nvl_counters *)member)->present &= ~(1ULL << field->counter_id);
	else if (value.kind == NVL_VALUE_COUNT)
		*(double *)member = (double)(s64)value.count;
	else
		*(double *)member = value.kind ? value.real : NAN;
}

static bool read_words(const char *text, const struct nvl_field *field,
		       const struct nvl_column *column)
{
	size_t row = 0;

	while (*text) {
		struct nvl_value value;
		u64 run = 1;

		text = read_word(text, field, &value);
		if (text && *text == '*')
			text = read_integer(text + 1, column->count, &run);
		if (!text || (*text && *text++ != ' ') || row + run > column->count)
			return false;
		while (run--)
			store(field, nvl_field_of(field, column->rows[row++].data), value);
	}
	return row == column->count;
}

static int read_columns(struct json_object *columns, const char *key, const struct nvl_field *table,
			const struct nvl_column *column, struct nvl_error *err)
{
	const struct nvl_field *next = table;
	int ret = 0;

	if (!json_object_is_type(columns, json_type_object))
		return nvl_fail(err, EBADMSG, "the update of %s is not an object", key);
	json_object_object_foreach(columns, name, value) {
		const struct nvl_field *field = nvl_field_find(table, &next, name);

		if (!field || !value)
			continue;
		if (has_columns(field, NVL_JSON_FULL)) {
			struct nvl_column children;

			for (size_t i = 0; field->type == NVL_FIELD_COUNTERS && i < column->count;
			     i++)
				nvl_counters_edit(nvl_field_counters(field, column->rows[i].data));
			children = nvl_column_children(column, field);
			ret = read_columns(value, key, field->fields, &children, err);
			free(children.rows);
		} else if (!has_words(field) || !json_object_is_type(value, json_type_string) ||
			   !read_words(json_object_get_string(value), field, column)) {
			ret = nvl_fail(err, EBADMSG, "the update's \"%s\" does not fit the %zu %s",
				       field->name, column->count, key);
		}
		if (ret)
			return ret;
	}
	return 0;
}

static int read_list(struct json_object *update, const char *key, const struct nvl_field *table,
		     const struct nvl_column *column, struct nvl_error *err)
{
	struct json_object *columns = json_object_object_get(update, key);
	int ret = columns ? read_columns(columns, key, table, column, err) : 0;

	for (const struct nvl_field *list = nvl_lists(table); list->name && !ret; list++) {
		struct nvl_column children = nvl_column_children(column, list);

		ret = read_list(update, list->name, list->fields, &children, err);
		free(children.rows);
	}
	return ret;
}

int nvl_update_apply(struct nvl_snapshot *snap, struct json_object *update, struct nvl_error *err)
{
	struct nvl_object root = { snap };

	nvl_for_each_node(node, snap)
		nvl_node_edit(node);
	return read_list(update, ROOT_KEY, nvl_snapshot_fields, &(struct nvl_column){ &root, 1 },
			 err);
}
