// SPDX-License-Identifier: GPL-2.0
#include "record.h"

#include "format/json.h"
#include "text.h"

#define RECORD_FORMAT "nvlfabric-acceptance"

static const char *const state_names[] = {
	[BURN_IN_RUNNING] = "running",
	[BURN_IN_FINISHED] = "finished",
	[BURN_IN_STOPPED] = "stopped",
	[BURN_IN_INTERRUPTED] = "interrupted",
};

static struct json_object *add_object(struct json_object *parent, const char *key)
{
	struct json_object *object = json_object_new_object();

	nvl_json_add(parent, key, object);
	return object;
}

static double rounded(double ratio)
{
	return round(ratio * 1e4) / 1e4;
}

static void add_traffic(struct json_object *object, const struct accept_link *link)
{
	nvl_json_add_s64(object, "measured_ms", link->measured_ms);
	if (!link->measured_ms)
		return;
	if (accept_is_nvlink(link))
		nvl_json_add_s64(object, "loaded_ms", link->loaded_ms);
	nvl_json_add(object, "tx_bytes", json_object_new_uint64(link->tx_bytes));
	nvl_json_add(object, "rx_bytes", json_object_new_uint64(link->rx_bytes));
	nvl_json_add_double(object, "tx_load_ratio",
			    rounded(accept_link_load(link, link->tx_bytes)));
	nvl_json_add_double(object, "rx_load_ratio",
			    rounded(accept_link_load(link, link->rx_bytes)));
}

static void add_link(struct json_object *object, const struct accept_link *link)
{
	struct json_object *errors;

	nvl_json_add_text(object, "name", accept_port_name(link).text);
	nvl_json_add_text(object, "kind", nvl_name(&nvl_port_kinds, link->kind));
	nvl_json_add_double(object, "capacity_bytes_per_sec", link->capacity);
	add_traffic(object, link);
	nvl_json_add_s64(object, "downs", link->downs);
	nvl_json_add_double(object, "max_effective_ber", link->effective_ber);
	nvl_json_add_double(object, "max_symbol_ber", link->symbol_ber);
	nvl_json_add_double(object, "max_raw_ber", link->raw_ber);
	errors = add_object(object, "error_growth");
	nvl_for_each_counter(info)
		if (nvl_counter_known(&link->errors, info->id))
			nvl_json_add(errors, info->name,
				     json_object_new_uint64(link->errors.values[info->id]));
}

static void add_gpu(struct json_object *object, const struct accept_gpu *gpu)
{
	struct json_object *ports;

	nvl_for_each_field(field, nvl_device_fields)
		if (nvl_text_is(field->name, "name", "model", "pci", "uuid", "serial",
				"vbios_version", "nvlink_firmware_version", "chassis_serial",
				"slot", "tray", "module_id"))
			nvl_json_add(object, field->name, nvl_json_from_field(field, &gpu->first));
	ports = nvl_json_add_array(object, "ports");
	array_for_each(link, gpu->links, gpu->nr_links)
		add_link(nvl_json_append_object(ports), link);
}

static void add_host(struct json_object *object, const struct accept_host *host)
{
	struct json_object *devices;

	nvl_json_add_text(object, "name", host->name);
	nvl_json_add_text(object, "rack", host->rack);
	nvl_json_add_text(object, "driver_version", host->driver_version);
	nvl_json_add_text(object, "version", host->version);
	nvl_json_add_text(object, "boot_id", host->boot_id);
	devices = nvl_json_add_array(object, "devices");
	for_each_gpu(gpu, host)
		add_gpu(nvl_json_append_object(devices), gpu);
}

static void add_findings(struct json_object *root, const struct burn_in *test)
{
	struct json_object *findings = nvl_json_add_array(root, "findings");
	struct json_object *gaps = nvl_json_add_array(root, "tolerated_gaps");

	array_for_each(finding, test->findings, test->nr_findings) {
		struct json_object *object =
			nvl_json_append_object(finding->tolerated ? gaps : findings);

		nvl_json_add_text(object, "requirement",
				  nvl_name(&requirement_names, finding->requirement));
		nvl_json_add_text(object, "severity", nvl_name(&nvl_verdicts, finding->severity));
		nvl_json_add_text(object, "suspect", finding->suspect);
		nvl_json_add_text(object, "summary", finding->summary);
		nvl_json_add_text(object, "message", finding->evidence);
		nvl_json_add_text(object, "action", finding->action);
		nvl_json_add_s64(object, "time_ms", finding->first_ms);
	}
	nvl_json_add(root, "findings_left_out", json_object_new_boolean(test->findings_left_out));
}

static void add_times(struct json_object *root, const struct burn_in *test)
{
	nvl_json_add_text(root, "began", nvl_time_text(test->started_ms).text);
	nvl_json_add_text(root, "ended", nvl_time_text(test->latest_ms).text);
	nvl_json_add_s64(root, "began_ms", test->started_ms);
	nvl_json_add_s64(root, "ended_ms", test->latest_ms);
	nvl_json_add_s64(root, "window_ms", test->window_ms);
	nvl_json_add_s64(root, "watched_ms", test->elapsed_ms);
	nvl_json_add_s64(root, "unobserved_ms", test->unobserved_ms);
}

static void add_criteria(struct json_object *root, const struct burn_in *test)
{
	struct json_object *thresholds = add_object(root, "thresholds");
	struct json_object *results = add_object(root, "requirements");

	array_for_each(info, nvl_threshold_table, nvl_nr_thresholds) {
		double value = nvl_threshold_get(test->limits, info);

		if (isinf(value))
			nvl_json_add_text(thresholds, info->name, "off");
		else
			nvl_json_add_double(thresholds, info->name, value);
	}
	for (enum requirement requirement = 0; requirement < NR_REQUIREMENTS; requirement++)
		nvl_json_add_text(results, nvl_name(&requirement_names, requirement),
				  nvl_name(&nvl_verdicts, accept_result(test, requirement)));
	nvl_json_add(root, "nvlink_firmware_unsupported",
		     json_object_new_boolean(test->firmware_unsupported));
}

struct json_object *record_json(const struct burn_in *test)
{
	struct json_object *root = json_object_new_object(), *list;

	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add_text(root, "format", RECORD_FORMAT);
	nvl_json_add_text(root, "version", NVL_VERSION);
	nvl_json_add(root, "simulated", json_object_new_boolean(test->simulated));
	nvl_json_add(root, "replayed", json_object_new_boolean(test->replayed));
	nvl_json_add_text(root, "verdict", nvl_name(&nvl_verdicts, accept_verdict(test)));
	nvl_json_add_text(root, "headline", text_headline(test).text);
	nvl_json_add_text(root, "state", state_names[test->state]);
	nvl_json_add_text(root, "node", test->only);
	add_times(root, test);
	add_criteria(root, test);
	add_findings(root, test);

	list = nvl_json_add_array(root, "absent");
	array_for_each(absence, test->absent, test->nr_absent) {
		struct json_object *object = nvl_json_append_object(list);

		nvl_json_add_text(object, "name", absence->name);
		nvl_json_add_text(object, "reason", absence->reason);
	}
	list = nvl_json_add_array(root, "nodes");
	for_each_host(host, test)
		add_host(nvl_json_append_object(list), host);
	return root;
}
