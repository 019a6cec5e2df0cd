// SPDX-License-Identifier: GPL-2.0
#include "result_json.h"

#include <errno.h>

#include "base/json_path.h"

#define RESULT_SCHEMA 1
#define LARGEST_NUMBER 1e24
#define LARGEST_COUNT 9e18

/* A lower bound has a key of its own, so that no script can take it for the total. */
static const char *const byte_keys[2][NR_DIRECTIONS] = {
	{ "tx_bytes", "rx_bytes" },
	{ "tx_bytes_at_least", "rx_bytes_at_least" },
};
static const char *const error_keys[2] = { "errors", "errors_at_least" };

static const struct path_key {
	const char *name;
	size_t offset;
} path_keys[] = {
	{ "mean_tx_bytes_per_sec", offsetof(struct path_figures, mean[TX]) },
	{ "mean_rx_bytes_per_sec", offsetof(struct path_figures, mean[RX]) },
	{ "p95_tx_bytes_per_sec", offsetof(struct path_figures, p95[TX]) },
	{ "p95_rx_bytes_per_sec", offsetof(struct path_figures, p95[RX]) },
	{ "peak_tx_bytes_per_sec", offsetof(struct path_figures, peak[TX]) },
	{ "peak_rx_bytes_per_sec", offsetof(struct path_figures, peak[RX]) },
	{ "capacity_bytes_per_sec", offsetof(struct path_figures, capacity) },
	{ "measured_ms", offsetof(struct path_figures, measured_ms) },
};

static double *path_member(const struct path_figures *path, const struct path_key *key)
{
	return (double *)((char *)path + key->offset);
}

static void add_ratio(struct json_object *object, const char *key, double ratio)
{
	nvl_json_add_double(object, key, round(ratio * 10000) / 10000);
}

static struct json_object *add_object(struct json_object *object, const char *key)
{
	struct json_object *member = json_object_new_object();

	nvl_json_add(object, key, member);
	return member;
}

static void write_path(struct json_object *object, const struct path_figures *path)
{
	nvl_json_add_text(object, "accuracy", nvl_name(&accuracy_names, path->accuracy));
	for_each_direction(dir)
		nvl_json_add_double(object, byte_keys[path->accuracy == ACCURACY_AT_LEAST][dir],
				    round(path->bytes[dir]));
	array_for_each(key, path_keys, ARRAY_SIZE(path_keys))
		nvl_json_add_double(object, key->name, round(*path_member(path, key)));
	add_ratio(object, "mean_capacity_ratio", ratio_of(busier(path->mean), path->capacity));
	add_ratio(object, "peak_capacity_ratio", ratio_of(busier(path->peak), path->capacity));
	if (path->shared)
		nvl_json_add(object, "shared", json_object_new_boolean(true));
}

static void write_figures(struct json_object *object, const struct figures *figures)
{
	struct json_object *member;

	for_each_path(path)
		write_path(path == NVL_PATH_NVLINK ? object :
						     add_object(object, nvl_name(&nvl_paths, path)),
			   &figures->paths[path]);
	add_ratio(object, "nvlink_sent_ratio", figures_nvlink_share(figures));
	add_ratio(object, "imbalance_ratio", figures->imbalance);

	nvl_json_add_double(object, error_keys[figures->errors_at_least], figures->errors);
	if (figures->error_counters.present) {
		member = add_object(object, "error_counters");
		nvl_for_each_counter(info)
			if (nvl_counter_known(&figures->error_counters, info->id))
				nvl_json_add_double(member, info->name,
						    figures->error_counters.values[info->id]);
	}
	add_ratio(object, "adapter_errors", figures->adapter_errors);
	nvl_json_add_double(object, "xids", figures->xids);

	for (size_t i = 0; i < NR_ACTIVITIES; i++)
		add_ratio(object, activity_keys[i],
			  i == ACTIVITY_CLOCK ? round(figures->activity[i]) : figures->activity[i]);
	if (isnan(figures->throttled[0]))
		return;
	member = add_object(object, "throttled_ratios");
	for (size_t i = 0; i < NR_THROTTLE_REASONS; i++)
		if (figures->throttled[i] > 0)
			add_ratio(member, nvl_name(&nvl_throttle_reasons, i),
				  fmax(figures->throttled[i], 0.0001));
}

struct json_object *result_to_json(const struct result *result)
{
	struct json_object *root = json_object_new_object(), *list;

	nvl_json_add_text(root, "format", RESULT_FORMAT);
	nvl_json_add_s64(root, "schema", RESULT_SCHEMA);
	nvl_json_add(root, "simulated", json_object_new_boolean(result->simulated));
	nvl_json_add_text(root, "command", result->command);
	nvl_json_add_s64(root, "exit_code", result->exit_code);
	nvl_json_add_s64(root, "signal", result->signal);
	nvl_json_add_s64(root, "task", result->task);
	nvl_json_add_s64(root, "start_ms", result->start_ms);
	nvl_json_add_s64(root, "elapsed_ms", result->elapsed_ms);
	nvl_json_add_s64(root, "interval_ms", result->interval_ms);
	nvl_json_add_s64(root, "hosts_missing", result->hosts_missing ?: NVL_UNKNOWN);
	write_figures(add_object(root, "total"), &result->total);

	list = nvl_json_add_array(root, "gpus");
	for_each_gpu(gpu, result) {
		struct json_object *object = nvl_json_append_object(list);

		nvl_json_add_text(object, "node", gpu->node);
		nvl_json_add_text(object, "device", gpu->device);
		nvl_json_add_text(object, "uuid", gpu->uuid);
		nvl_json_add_text(object, "model", gpu->model);
		write_figures(object, &gpu->figures);
		add_ratio(object, "versus_median_ratio", gpu->versus_median);
	}
	list = nvl_json_add_array(root, "notes");
	array_for_each(note, result->notes, result->nr_notes)
		json_object_array_add(list, json_object_new_string(note->text));
	return root;
}

char *result_to_line(const struct result *result)
{
	struct json_object *root = result_to_json(result);
	char *line = xasprintf("%s\n", nvl_json_text(root));

	json_object_put(root);
	return line;
}

struct reader {
	int ret; /* of the first mistake */
	struct nvl_error *err;
};

static void refuse(struct reader *reader, const char *key, const char *expected)
{
	if (!reader->ret)
		reader->ret = nvl_fail(reader->err, EBADMSG, "\"%s\" is not %s", key, expected);
}

static struct json_object *read_typed(struct reader *reader, struct json_object *object,
				      const char *key, enum json_type type, const char *expected)
{
	struct json_object *value = nvl_json_at(object, key);

	if (!value || json_object_is_type(value, type))
		return value;
	refuse(reader, key, expected);
	return NULL;
}

static struct json_object *read_object(struct reader *reader, struct json_object *object,
				       const char *key)
{
	return read_typed(reader, object, key, json_type_object, "an object");
}

static bool read_flag(struct reader *reader, struct json_object *object, const char *key)
{
	return json_object_get_boolean(
		read_typed(reader, object, key, json_type_boolean, "true or false"));
}

static const char *read_text(struct reader *reader, struct json_object *object, const char *key)
{
	return json_object_get_string(read_typed(reader, object, key, json_type_string, "text")) ?:
												   "";
}

static double read_within(struct reader *reader, struct json_object *object, const char *key,
			  double lowest, double highest)
{
	struct json_object *value = nvl_json_at(object, key);
	double number = json_object_get_double(value);

	if (!value)
		return NAN;
	if ((json_object_is_type(value, json_type_int) ||
	     json_object_is_type(value, json_type_double)) &&
	    number >= lowest && number <= highest)
		return number;
	refuse(reader, key, "a number in range");
	return NAN;
}

static double read_number(struct reader *reader, struct json_object *object, const char *key)
{
	return read_within(reader, object, key, 0, LARGEST_NUMBER);
}

static s64 read_count(struct reader *reader, struct json_object *object, const char *key,
		      double highest)
{
	double number = read_within(reader, object, key, 0, highest);

	return isnan(number) ? NVL_UNKNOWN : (s64)number;
}

static void read_path(struct reader *reader, struct json_object *object, struct path_figures *path)
{
	int accuracy = nvl_name_value(&accuracy_names, read_text(reader, object, "accuracy"));

	if (accuracy < 0) {
		refuse(reader, "accuracy",
		       "one of exact, bracketed, estimated, at-least, unknown, absent");
		return;
	}
	path->accuracy = accuracy;
	path->shared = read_flag(reader, object, "shared");
	for_each_direction(dir) {
		const char *key = byte_keys[accuracy == ACCURACY_AT_LEAST][dir];

		path->bytes[dir] = read_number(reader, object, key);
		if (isnan(path->bytes[dir]) && path_complete(path))
			refuse(reader, key, "there");
	}
	array_for_each(key, path_keys, ARRAY_SIZE(path_keys))
		*path_member(path, key) = read_number(reader, object, key->name);
}

static void read_figures(struct reader *reader, struct json_object *object, struct figures *figures)
{
	struct json_object *member = read_object(reader, object, "error_counters");

	for_each_path(path)
		read_path(reader,
			  path == NVL_PATH_NVLINK ?
				  object :
				  read_object(reader, object, nvl_name(&nvl_paths, path)),
			  &figures->paths[path]);
	figures->imbalance = read_number(reader, object, "imbalance_ratio");
	figures->errors_at_least = nvl_json_at(object, error_keys[true]);
	figures->errors = read_number(reader, object, error_keys[figures->errors_at_least]);
	nvl_for_each_counter(info) {
		double growth = read_number(reader, member, info->name);

		if (growth > 0)
			nvl_counter_set(&figures->error_counters, info->id,
					fmin(growth, LARGEST_COUNT));
	}
	figures->adapter_errors = read_number(reader, object, "adapter_errors");
	figures->xids = read_number(reader, object, "xids");
	for (size_t i = 0; i < NR_ACTIVITIES; i++)
		figures->activity[i] = read_number(reader, object, activity_keys[i]);
	member = read_object(reader, object, "throttled_ratios");
	for (size_t i = 0; member && i < NR_THROTTLE_REASONS; i++)
		figures->throttled[i] =
			fmax(read_number(reader, member, nvl_name(&nvl_throttle_reasons, i)), 0);
}

static void read_gpu(struct reader *reader, struct json_object *object, struct gpu_result *gpu)
{
	nvl_text_set(gpu->node, read_text(reader, object, "node"));
	nvl_text_set(gpu->device, read_text(reader, object, "device"));
	nvl_text_set(gpu->uuid, read_text(reader, object, "uuid"));
	nvl_text_set(gpu->model, read_text(reader, object, "model"));
	if (!gpu->device[0])
		refuse(reader, "gpus", "a list of objects that each have a \"device\"");
	read_figures(reader, object, &gpu->figures);
	gpu->versus_median = read_within(reader, object, "versus_median_ratio", -1, LARGEST_NUMBER);
}

int result_from_json(struct result *result, struct json_object *root, struct nvl_error *err)
{
	struct reader reader = { 0, err };
	struct json_object *list = read_typed(&reader, root, "gpus", json_type_array, "a list");

	result_init(result);
	if (read_number(&reader, root, "schema") > RESULT_SCHEMA)
		return nvl_fail(err, EPROTO, "it is from a later release; upgrade nvlctl");
	if (!list)
		refuse(&reader, "gpus", "there");
	result->simulated = read_flag(&reader, root, "simulated");
	nvl_text_set(result->command, read_text(&reader, root, "command"));
	result->exit_code = read_count(&reader, root, "exit_code", UINT8_MAX);
	result->signal = read_count(&reader, root, "signal", UINT8_MAX);
	result->task = read_count(&reader, root, "task", LARGEST_COUNT);
	result->start_ms = read_count(&reader, root, "start_ms", LARGEST_COUNT / 2);
	result->elapsed_ms = read_count(&reader, root, "elapsed_ms", LARGEST_COUNT / 2);
	result->interval_ms = read_count(&reader, root, "interval_ms", LARGEST_COUNT);
	result->hosts_missing = max(read_count(&reader, root, "hosts_missing", INT32_MAX), 0LL);
	read_figures(&reader, read_object(&reader, root, "total"), &result->total);
	for (size_t i = 0; !reader.ret && i < nvl_json_length(list); i++)
		read_gpu(&reader, nvl_json_item(list, i), result_add_gpu(result));

	list = read_typed(&reader, root, "notes", json_type_array, "a list");
	for (size_t i = 0; i < nvl_json_length(list); i++)
		if (json_object_is_type(nvl_json_item(list, i), json_type_string))
			result_note(result, "%s", json_object_get_string(nvl_json_item(list, i)));
	return reader.ret;
}
