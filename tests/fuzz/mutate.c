// SPDX-License-Identifier: GPL-2.0
/*
 * Nearly every change of a byte spoils JSON, and the input then gets no further than the syntax.
 * This changes one value of one line, and leaves a valid document.
 */
#include <json-c/json.h>
#include <stdlib.h>
#include <string.h>

#include "fuzz.h"
#include "linkage.h"

/* Where a value sits: under a key, or if that is NULL at an index. */
struct place {
	struct json_object *parent;
	const char *key;
	size_t index;
	struct json_object *value;
};

struct places {
	struct place *list;
	size_t count;
};

static const char *const odd_values[] = {
	"null",
	"true",
	"[]",
	"{}",
	"[{}]",
	"[null]",
	"\"\"",
	"\"\\u001b[2J\\n\"",
	"\"\\\"\\\\\"",
	"\"NaN\"",
	"\"+Inf\"",
	"\"-1\"",
	"\"1e308\"",
	"0",
	"1",
	"-1",
	"127",
	"128",
	"255",
	"256",
	"0.5",
	"1e-320",
	"1e15",
	"1e308",
	"-1e308",
	"2147483647",
	"4294967295",
	"4611686018427387903",
	"9223372036854775807",
	"18446744073709551615",
	"-9223372036854775808",
};

static void gather(struct places *places, struct json_object *parent)
{
	if (json_object_is_type(parent, json_type_array)) {
		for (size_t i = 0; i < json_object_array_length(parent); i++) {
			struct json_object *value = json_object_array_get_idx(parent, i);

			*array_add(places->list, places->count) =
				(struct place){ parent, NULL, i, value };
			gather(places, value);
		}
	} else if (json_object_is_type(parent, json_type_object)) {
		json_object_object_foreach(parent, key, value) {
			*array_add(places->list, places->count) =
				(struct place){ parent, key, 0, value };
			gather(places, value);
		}
	}
}

static struct json_object *copy_of(struct json_object *value)
{
	struct json_object *copy = NULL;

	json_object_deep_copy(value, &copy, NULL);
	return copy;
}

/* libFuzzer's own mutations know what the code lately compared. */
static struct json_object *variation_of(struct json_object *value, unsigned int *seed)
{
	char text[2 * NVL_TEXT_SIZE];
	size_t len;

	if (json_object_is_type(value, json_type_int)) {
		u64 number = json_object_get_uint64(value);

		if (rand_r(seed) % 2)
			return json_object_new_uint64(number + rand_r(seed) % 9 - 4);
		LLVMFuzzerMutate((u8 *)&number, sizeof(number), sizeof(number));
		return json_object_new_uint64(number);
	}
	if (!json_object_is_type(value, json_type_string))
		return json_tokener_parse(odd_values[rand_r(seed) % ARRAY_SIZE(odd_values)]);
	len = strnlen(json_object_get_string(value), sizeof(text));
	memcpy(text, json_object_get_string(value), len);
	return json_object_new_string_len(text, LLVMFuzzerMutate((u8 *)text, len, sizeof(text)));
}

static void put(const struct place *place, struct json_object *value)
{
	if (place->key)
		json_object_object_add(place->parent, place->key, value);
	else
		json_object_array_put_idx(place->parent, place->index, value);
}

static void change(const struct place *place, const struct place *other, unsigned int *seed)
{
	switch (rand_r(seed) % 8) {
	case 0:
		if (place->key)
			json_object_object_del(place->parent, place->key);
		else
			json_object_array_del_idx(place->parent, place->index, 1);
		break;
	case 1:
		put(place, copy_of(other->value));
		break;
	case 2:
		if (!place->key)
			json_object_array_add(place->parent, copy_of(place->value));
		else if (other->key)
			json_object_object_add(place->parent, other->key, copy_of(other->value));
		break;
	case 3:
	case 4:
		put(place, json_tokener_parse(odd_values[rand_r(seed) % ARRAY_SIZE(odd_values)]));
		break;
	default:
		put(place, variation_of(place->value, seed));
	}
}

size_t fuzz_mutate_json(u8 *data, size_t size, size_t max_size, unsigned int seed)
{
	size_t at = size ? rand_r(&seed) % size : 0, new_size = 0, len;
	u8 *before = memrchr(data, '\n', at), *start = before ? before + 1 : data;
	u8 *end = memchr(data + at, '\n', size - at) ?: data + size;
	char *line = strndup((char *)start, end - start);
	struct json_object *root = json_tokener_parse(line);
	struct places places = {};
	const char *text;

	gather(&places, root);
	if (places.count) {
		const struct place *place = &places.list[rand_r(&seed) % places.count];

		change(place, &places.list[rand_r(&seed) % places.count], &seed);
		text = json_object_to_json_string_length(root, JSON_C_TO_STRING_NOSLASHESCAPE,
							 &len);
		if (size - (end - start) + len <= max_size) {
			new_size = size - (end - start) + len;
			memmove(start + len, end, data + size - end);
			memcpy(start, text, len);
		}
	}
	free(places.list);
	json_object_put(root);
	free(line);
	return new_size;
}
