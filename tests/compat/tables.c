// SPDX-License-Identifier: GPL-2.0
/* Prints what the library's tables name, as JSON: its settings, its words and a full snapshot. */
#include <stdlib.h>

#include "config/config.h"
#include "format/json.h"
#include "format/metric_table.h"
#include "health/health.h"

static struct json_object *words;

static void add_words(const char *parent, const char *key, const struct nvl_names *names)
{
	char line[NVL_TEXT_SIZE];

	/* The metrics give a word by its number. */
	for (unsigned int value = 0; value < names->count; value++) {
		nvl_text_setf(line, "%s.%s %s %u", parent, key, nvl_name(names, value), value);
		json_object_array_add(words, json_object_new_string(line));
	}
}

/* Make every member known, and leave alone the states that already say "working". */
static void fill(const char *name, const struct nvl_field *table, void *object)
{
	nvl_for_each_field(field, table) {
		void *value = nvl_field_of(field, object);

		if (field->names || field->bits)
			add_words(name, field->name, field->names ?: field->bits);
		if (field->type == NVL_FIELD_STRUCT)
			fill(field->name, field->fields, value);
		else if (nvl_field_known(field, object))
			continue;
		else if (field->type == NVL_FIELD_TEXT)
			nvl_text_copy(value, field->text_size ?: NVL_TEXT_SIZE, field->name);
		else if (field->type == NVL_FIELD_HEAP_TEXT)
			*(char **)value = xstrdup(field->name);
		else if (field->type == NVL_FIELD_S64)
			*(s64 *)value = 1;
		else if (field->type == NVL_FIELD_BOOL)
			*(bool *)value = true;
		else if (field->type == NVL_FIELD_ENUM)
			*(unsigned int *)value = 1;
		else if (field->type == NVL_FIELD_COUNTERS)
			nvl_for_each_counter(info)
				nvl_counter_set(nvl_counters_edit(value), info->id, 1);
		else
			*(double *)value = 1;
	}
}

static struct nvl_snapshot *full_snapshot(void)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node = nvl_node_add(snap, "tray");
	struct nvl_device *gpu = nvl_device_add(node, NVL_DEVICE_TYPE_GPU, "gpu0");
	struct nvl_port *port = nvl_port_add(gpu, NVL_PORT_KIND_NVLINK, 0);

	gpu->state = NVL_DEVICE_STATE_OK;
	port->state = NVL_PORT_STATE_UP;
	fill("snapshot", nvl_snapshot_fields, snap);
	fill("node", nvl_node_fields, node);
	fill("device", nvl_device_fields, gpu);
	fill("port", nvl_port_fields, port);
	fill("process", nvl_process_fields, nvl_process_add(gpu));
	fill("adapter", nvl_adapter_fields, nvl_adapter_add(node, "rdma0", 1));
	fill("event", nvl_event_fields, nvl_event_add(node, NVL_EVENT_XID));
	fill("summary", nvl_summary_fields, nvl_summary_add(snap, "rack"));
	fill("problem", nvl_problem_fields, array_add(snap->problems, snap->nr_problems));
	array_for_each(metric, nvl_metric_table, nvl_nr_metrics) {
		struct nvl_sensor *sensor;

		if (!metric->unit)
			continue;
		sensor = nvl_sensor_add(node, NVL_SENSOR_OTHER, metric->unit);
		nvl_text_set(sensor->unit, metric->unit);
		fill("sensor", nvl_sensor_fields, sensor);
	}
	return snap;
}

int main(void)
{
	size_t nr_sections = __stop_nvl_config_sections - __start_nvl_config_sections;
	struct json_object *root = json_object_new_object(), *settings = json_object_new_array();
	struct nvl_snapshot *snap;
	char line[NVL_TEXT_SIZE], *text;

	array_for_each(section, __start_nvl_config_sections, nr_sections) {
		for (const char *const *key = (*section)->keys; *key; key++) {
			nvl_text_setf(line, "[%s] %s", (*section)->name, *key);
			json_object_array_add(settings, json_object_new_string(line));
		}
	}
	words = json_object_new_array();
	add_words("finding", "scope", &nvl_scopes);
	snap = full_snapshot();

	nvl_json_add(root, "settings", settings);
	nvl_json_add(root, "words", words);
	text = nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
	nvl_json_add(root, "snapshot", json_tokener_parse(text));
	free(text);
	nvl_json_print(root);
	nvl_snapshot_free(snap);
	return 0;
}
