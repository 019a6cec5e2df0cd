// SPDX-License-Identifier: GPL-2.0
/* Snapshots through JSON, differences and recordings. */
#include <errno.h>

#include "format/delta.h"
#include "format/metrics.h"
#include "format/recording.h"
#include "model/rates.h"
#include "support.h"

static int parse(const char *text, struct nvl_snapshot **snap, struct nvl_error *err)
{
	return nvl_json_parse_snapshot(text, strlen(text), snap, err);
}

static char *text_of(const struct nvl_snapshot *snap)
{
	return nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL);
}

static void json_round_trips(void **state)
{
	static const char *const scenarios[] = {
		"gb200-nvl72:link-down+tray-silent+gpu-lost",
		"dgx-h100:idle+link-flapping",
		"gh200-quad:offload",
		"dgx-a100:link-degrading",
	};

	array_for_each(scenario, scenarios, ARRAY_SIZE(scenarios)) {
		struct nvl_snapshot *snap = sim_snapshot(*scenario, 3, SOME_TIME_MS), *back;
		char *text = text_of(snap), *again;
		struct nvl_error err;

		assert_int_equal(parse(text, &back, &err), 0);
		again = text_of(back);
		assert_true(!strcmp(again, text));
		free(text);
		free(again);
		nvl_snapshot_free(snap);
		nvl_snapshot_free(back);
	}
}

#define WITH_PORTS(ports)                                                                         \
	"{\"schema\":1,\"nodes\":[{\"name\":\"n\",\"devices\":[{\"name\":\"d\",\"ports\":[" ports \
	"]}]}]}"

static void later_keys_and_words_are_ignored_and_absent_stays_unknown(void **state)
{
	struct nvl_snapshot *snap;
	struct nvl_error err;
	struct nvl_port *port;

	assert_int_equal(
		parse(WITH_PORTS("{\"kind\":\"optical\",\"index\":0},"
				 "{\"new\":[],\"index\":3,\"kind\":\"nvlink\",\"state\":\"odd\","
				 "\"counters\":{\"new\":1,\"tx_bytes\":18446744073709551615}}"),
		      &snap, &err),
		0);
	assert_int_equal(snap->nodes->state, NVL_NODE_STALE);
	assert_int_equal(snap->nodes->devices->nr_ports, 1);
	port = snap->nodes->devices->ports;
	assert_int_equal(port->state, NVL_PORT_STATE_UNKNOWN);
	assert_int_equal(port->generation, NVL_UNKNOWN);
	assert_true(isnan(port->tx_bytes_per_sec));
	assert_int_equal(port->counters->present, 1ULL << NVLFABRIC_A_COUNTER_TX_BYTES);
	assert_true(port->counters->values[NVLFABRIC_A_COUNTER_TX_BYTES] == UINT64_MAX);
	nvl_snapshot_free(snap);
}

static void bad_json_is_refused_with_its_cause(void **state)
{
	static const char *const rows[][2] = {
		{ "", "cut short" },
		{ "<html>", "not JSON" },
		{ "{\"schema\":1,\"nodes\":[]} x", "not JSON" },
		{ "[]", "not a snapshot" },
		{ "{\"schema\":2,\"nodes\":[]}", "newer" },
		{ "{\"schema\":1,\"nodes\":{}}", "\"nodes\" is not a list" },
		{ "{\"schema\":1,\"nodes\":[{}]}", "no name" },
		{ "{\"schema\":1,\"nodes\":[{\"name\":\"n\",\"sensors\":[{\"name\":\"s\"},{\"name\":\"s\"}]}]}",
		  "two sensors are named s" },
		{ WITH_PORTS("{\"kind\":\"c2c\",\"index\":128}"), "below 128" },
		{ WITH_PORTS("{\"kind\":\"c2c\",\"index\":1},{\"kind\":\"c2c\",\"index\":1}"),
		  "twice" },
		{ WITH_PORTS("{\"kind\":\"c2c\",\"index\":1,\"tx_bytes_per_sec\":-1}"),
		  "in range" },
		{ WITH_PORTS("{\"kind\":\"c2c\",\"index\":1,\"raw_ber\":1e999}"), "in range" },
		{ WITH_PORTS("{\"kind\":\"c2c\",\"counters\":{\"rx_bytes\":-1}}"), "rx_bytes" },
	};

	array_for_each(row, rows, ARRAY_SIZE(rows)) {
		struct nvl_snapshot *snap;
		struct nvl_error err;

		assert_true(parse((*row)[0], &snap, &err) < 0);
		assert_null(snap);
		assert_contains(err.text, (*row)[1]);
	}
}

static void a_senseless_value_is_left_out_and_costs_no_other(void **state)
{
	struct nvl_snapshot *snap = sim_snapshot("dgx-h100", 0, SOME_TIME_MS), *back;
	struct nvl_device *gpu = snap->nodes->devices;
	struct nvl_error err;
	char *text;

	gpu->temperature_celsius = -1e300;
	gpu->memory_used_bytes = INT64_MAX;
	gpu->ports->tx_bytes_per_sec = 0x1p64;
	/* The sum of a thousand racks makes sense. */
	gpu->ports->rx_bytes_per_sec = 64.8e15;
	text = text_of(snap);
	assert_int_equal(parse(text, &back, &err), 0);
	gpu = back->nodes->devices;
	assert_true(isnan(gpu->temperature_celsius));
	assert_int_equal(gpu->memory_used_bytes, NVL_UNKNOWN);
	assert_true(isnan(gpu->ports->tx_bytes_per_sec));
	assert_true(gpu->ports->rx_bytes_per_sec == 64.8e15);
	free(text);
	nvl_snapshot_free(snap);
	nvl_snapshot_free(back);
}

static int parse_nested(size_t depth)
{
	struct json_object *root = NULL;
	char *text = xzalloc(2 * depth);
	struct nvl_error err;
	int ret;

	memset(text, '[', depth);
	memset(text + depth, ']', depth);
	ret = nvl_json_parse(text, 2 * depth, &root, &err);
	json_object_put(root);
	free(text);
	return ret;
}

static void nesting_is_limited_to_32(void **state)
{
	assert_int_equal(parse_nested(32), 0);
	assert_int_equal(parse_nested(34), -EBADMSG);
	assert_int_equal(parse_nested(1000000), -EBADMSG);
}

static void delta_that_does_not_fit_is_refused(void **state)
{
	static const char *const deltas[] = {
		"[]",
		"{\"put\":{\"0\":1}}",
		"{\"keys\":{\"n\":{\"add\":[1,2]}}}",
		"{\"keys\":{\"n\":{\"add\":[]}}}",
		"{\"keys\":{\"n\":{\"put\":{\"1\":5}}}}",
		"{\"keys\":{\"list\":{\"items\":{\"put\":{\"0\":null}}}}}",
	};

	array_for_each(text, deltas, ARRAY_SIZE(deltas)) {
		struct json_object *document = json_tokener_parse("{\"n\":1,\"list\":[1]}");
		struct json_object *delta = json_tokener_parse(*text);

		assert_false(nvl_delta_apply(document, delta));
		json_object_put(document);
		json_object_put(delta);
	}
}

/* Forget the counters that a recording holds back between key frames. */
static void keep_exact_counters(struct nvl_snapshot *snap)
{
	u64 exact = NVL_BYTE_COUNTERS;

	nvl_for_each_counter(info)
		exact |= (u64)(info->class == NVL_COUNTER_ERROR) << info->id;
	nvl_for_each_node(node, snap)
		nvl_for_each_device(dev, node)
			nvl_for_each_port(port, dev)
				nvl_counters_drop(&port->counters, ~exact);
}

static void recording_round_trips_through_faults(void **state)
{
	struct nvl_sim_config config = { .onset_ms = SOME_TIME_MS + 10500 };
	struct nvl_encoder *encoder = nvl_encoder_new();
	struct nvl_decoder *decoder = nvl_decoder_new();
	struct nvl_rates *rates = nvl_rates_new();
	unsigned int keys = 0;
	struct nvl_error err;
	struct nvl_sim *sim;

	assert_int_equal(
		nvl_sim_parse(&config, "dgx-b200:link-flapping+gpu-lost+counter-reset", &err), 0);
	assert_int_equal(nvl_sim_new(&config, &sim, &err), 0);
	for (s64 second = 0; second < 40; second++) {
		struct nvl_snapshot *snap = nvl_sim_snapshot(sim, SOME_TIME_MS + 1000 * second),
				    *back;
		const struct nvl_snapshot *decoded;
		struct nvl_frame_head head;
		struct nvl_frame frame;
		char *expected, *got;

		nvl_rates_apply(rates, snap);
		frame = nvl_encode(encoder, snap);
		assert_int_equal(nvl_decoder_peek(decoder, frame, &head, &err), 0);
		assert_int_equal(head.time_ms, snap->time_ms);
		assert_int_equal(nvl_decode(decoder, frame, &decoded, &err), 0);
		back = nvl_snapshot_copy(decoded);
		if (head.after_ms == NVL_UNKNOWN) {
			keys++;
		} else {
			keep_exact_counters(snap);
			keep_exact_counters(back);
		}
		/* The totals are summed from rates that JSON has rounded. */
		expected = text_of(snap);
		got = text_of(back);
		assert_true(!strcmp(strstr(got, "\"nodes\":[{"), strstr(expected, "\"nodes\":[{")));
		free(expected);
		free(got);
		nvl_snapshot_free(snap);
		nvl_snapshot_free(back);
	}
	assert_int_equal(keys, 2);
	nvl_sim_free(sim);
	nvl_rates_free(rates);
	nvl_decoder_free(decoder);
	nvl_encoder_free(encoder);
}

static void recorded_time_rises_when_the_clock_is_set_back(void **state)
{
	struct nvl_encoder *encoder = nvl_encoder_new();
	struct nvl_decoder *decoder = nvl_decoder_new();
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_frame_head head;
	struct nvl_error err;

	snap->time_ms = SOME_TIME_MS;
	nvl_encode(encoder, snap);
	snap->time_ms -= 3600000;
	snap->clock_ms += 1000;
	assert_int_equal(nvl_decoder_peek(decoder, nvl_encode(encoder, snap), &head, &err), 0);
	assert_int_equal(head.time_ms, SOME_TIME_MS + 1000);
	nvl_snapshot_free(snap);
	nvl_decoder_free(decoder);
	nvl_encoder_free(encoder);
}

static void history_losses_are_metrics_only_when_known(void **state)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node = nvl_node_add(snap, "tray");
	struct nvl_health health = {};
	char *page = nvl_metrics_text(snap, &health, NULL, 0);

	assert_null(strstr(page, "nvlfabric_history_"));
	assert_null(strstr(page, "nvlfabric_journal_"));
	free(page);

	node->history.samples_lost = 7;
	node->history.journal_losses = 0;
	nvl_problem_add(snap, "history", "No space left on device");
	page = nvl_metrics_text(snap, &health, NULL, 0);
	assert_contains(page, "# TYPE nvlfabric_history_lost_samples_total counter\n"
			      "nvlfabric_history_lost_samples_total{domain=\"tray\"} 7\n");
	assert_contains(page, "\nnvlfabric_journal_losses_total{domain=\"tray\"} 0\n");
	assert_contains(page, "\nnvlfabric_problem_info{source=\"history\"} 1\n");
	free(page);
	nvl_snapshot_free(snap);
}

static void add_event(struct nvl_node *node, enum nvl_event_kind kind, s64 age_ms, const char *uuid)
{
	struct nvl_event *event = nvl_event_add(node, kind);

	event->age_ms = age_ms;
	nvl_text_set(event->device, *uuid ? "gpu0" : "");
	nvl_text_set(event->uuid, uuid);
}

static void event_metrics_give_the_latest_of_the_host_and_of_each_gpu(void **state)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node = nvl_node_add(snap, "tray");
	struct nvl_health health = {};
	char *page;

	add_event(node, NVL_EVENT_REBOOT, 9000, "");
	add_event(node, NVL_EVENT_GPU_RESET, 8000, "GPU-old");
	add_event(node, NVL_EVENT_REBOOT, 7000, "");
	add_event(node, NVL_EVENT_DRIVER_RELOAD, 6000, "");
	add_event(node, NVL_EVENT_GPU_RESET, 5000, "GPU-new");
	nvl_node_age(node, 500);
	page = nvl_metrics_text(snap, &health, NULL, 0);
	assert_contains(
		page,
		"gauge\n"
		"nvlfabric_event_age_seconds{kind=\"gpu-reset\",device=\"gpu0\",uuid=\"GPU-old\"} 8.5\n"
		"nvlfabric_event_age_seconds{kind=\"reboot\"} 7.5\n"
		"nvlfabric_event_age_seconds{kind=\"driver-reload\"} 6.5\n"
		"nvlfabric_event_age_seconds{kind=\"gpu-reset\",device=\"gpu0\",uuid=\"GPU-new\"} 5.5\n");
	free(page);
	nvl_snapshot_free(snap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(json_round_trips),
		cmocka_unit_test(later_keys_and_words_are_ignored_and_absent_stays_unknown),
		cmocka_unit_test(bad_json_is_refused_with_its_cause),
		cmocka_unit_test(a_senseless_value_is_left_out_and_costs_no_other),
		cmocka_unit_test(nesting_is_limited_to_32),
		cmocka_unit_test(delta_that_does_not_fit_is_refused),
		cmocka_unit_test(recording_round_trips_through_faults),
		cmocka_unit_test(recorded_time_rises_when_the_clock_is_set_back),
		cmocka_unit_test(history_losses_are_metrics_only_when_known),
		cmocka_unit_test(event_metrics_give_the_latest_of_the_host_and_of_each_gpu),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
