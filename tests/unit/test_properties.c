// SPDX-License-Identifier: GPL-2.0
/* What holds of any snapshot. They are drawn from the field tables, so a new member is covered. */
#include <errno.h>

#include "format/delta.h"
#include "format/findings.h"
#include "format/metrics.h"
#include "format/report.h"
#include "format/update.h"
#include "model/merge.h"
#include "model/rates.h"
#include "format/recording.h"
#include "support.h"

#define TX NVLFABRIC_A_COUNTER_TX_BYTES

static unsigned int seed;

static int restart_seed(void **state)
{
	seed = 1;
	return 0;
}

static unsigned int below(unsigned int bound)
{
	return rand_r(&seed) % bound;
}

/* Of every magnitude up to @bits. */
static u64 any_number(unsigned int bits)
{
	u64 number = (u64)rand_r(&seed) << 33 ^ (u64)rand_r(&seed) << 16 ^ rand_r(&seed);

	return number >> (64 - bits + below(bits));
}

static void draw_text(char *text, size_t size)
{
	static const char *const pieces[] = { "a", "7", " ", "\"", "\\", "/", "{", "é", "𝄞", "%s" };
	char raw[4 * 80 + 1] = "", *end = raw;

	for (unsigned int count = below(8) ? below(4) : 80; count; count--)
		end = stpcpy(end, pieces[below(ARRAY_SIZE(pieces))]);
	nvl_text_copy(text, size, raw);
}

static void draw_value(const struct nvl_field *field, void *value)
{
	bool known = below(4);
	char digits[32];

	if (field->names) {
		*(unsigned int *)value = below(field->names->count);
	} else if (field->bits) {
		*(s64 *)value = known ? below(2) * below(1 << field->bits->count) : NVL_UNKNOWN;
	} else if (field->type == NVL_FIELD_TEXT) {
		draw_text(value, field->text_size ?: NVL_TEXT_SIZE);
	} else if (field->type == NVL_FIELD_HEAP_TEXT) {
		free(*(char **)value);
		*(char **)value = known ? xzalloc(NVL_TEXT_SIZE) : NULL;
		if (known)
			draw_text(*(char **)value, NVL_TEXT_SIZE);
	} else if (field->type == NVL_FIELD_S64) {
		*(s64 *)value = known ? (s64)any_number(62) : NVL_UNKNOWN;
	} else if (field->type == NVL_FIELD_RATE) {
		*(double *)value = known ? any_number(59) : NAN;
	} else if (field->type == NVL_FIELD_DOUBLE) {
		nvl_text_setf(digits, "%de%d", (int)below(2000000) - 1000, (int)below(40) - 35);
		*(double *)value = known ? strtod(digits, NULL) : NAN;
	} else if (field->type == NVL_FIELD_BOOL) {
		*(bool *)value = below(2);
	} else {
		nvl_counters_clear(value);
		nvl_for_each_counter(info)
			if (known && below(2))
				nvl_counter_set(nvl_counters_edit(value), info->id, any_number(64));
	}
}

static void draw(const struct nvl_field *table, void *object)
{
	nvl_for_each_field(field, table) {
		if (field->type == NVL_FIELD_STRUCT)
			draw(field->fields, nvl_field_of(field, object));
		else
			draw_value(field, nvl_field_of(field, object));
	}
}

static void draw_gap(const struct nvl_field *table, struct nvl_gap **gaps, size_t *count)
{
	for_each_member(list, nvl_lists(table))
		if (!strcmp(list->name, "gaps") && below(2))
			draw(list->fields, array_add(*gaps, *count));
}

static void draw_device(struct nvl_device *dev, unsigned int number)
{
	draw(nvl_device_fields, dev);
	nvl_text_setf(dev->name, "gpu%u", number);
	for (unsigned int index = below(3); index < 4; index++) {
		struct nvl_port *port = nvl_port_add(dev, NVL_PORT_KIND_NVLINK, 0);

		draw(nvl_port_fields, port);
		port->index = index;
	}
	if (below(2))
		draw(nvl_process_fields, nvl_process_add(dev));
	draw_gap(nvl_device_fields, &dev->gaps, &dev->nr_gaps);
}

static struct nvl_snapshot *any_snapshot(void)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();

	draw(nvl_snapshot_fields, snap);
	for (unsigned int host = below(3); host < 3; host++) {
		struct nvl_node *node = nvl_node_add(snap, "");

		draw(nvl_node_fields, node);
		nvl_text_setf(node->name, "tray%u", host);
		for (unsigned int gpu = below(4); gpu < 3; gpu++)
			draw_device(nvl_device_add(node, NVL_DEVICE_TYPE_GPU, ""), gpu);
		if (below(2))
			draw(nvl_sensor_fields, nvl_sensor_add(node, NVL_SENSOR_OTHER, ""));
		if (below(2))
			draw(nvl_event_fields, nvl_event_add(node, NVL_EVENT_UNKNOWN));
		for (unsigned int port = below(3); port < 2; port++) {
			draw(nvl_adapter_fields, nvl_adapter_add(node, "", 0));
			nvl_text_setf(node->adapters[node->nr_adapters - 1].name, "rdma%u", port);
		}
		draw_gap(nvl_node_fields, &node->gaps, &node->nr_gaps);
	}
	if (below(2))
		draw(nvl_summary_fields, nvl_summary_add(snap, ""));
	if (below(2))
		draw(nvl_problem_fields, array_add(snap->problems, snap->nr_problems));
	return snap;
}

/* Member by member, so that a writer and a reader that lose the same thing cannot hide it. */
static void assert_same(const struct nvl_field *table, const void *a, const void *b)
{
	nvl_for_each_field(field, table) {
		const void *mine = nvl_field_of(field, a), *theirs = nvl_field_of(field, b);
		bool same = true;

		if (field->type == NVL_FIELD_STRUCT)
			assert_same(field->fields, mine, theirs);
		else if (field->type == NVL_FIELD_TEXT)
			same = !strcmp(mine, theirs);
		else if (field->type == NVL_FIELD_HEAP_TEXT)
			same = !strcmp(*(char *const *)mine ?: "", *(char *const *)theirs ?: "");
		else if (field->type == NVL_FIELD_COUNTERS)
			same = !memcmp(*nvl_field_counters(field, a), *nvl_field_counters(field, b),
				       sizeof(struct nvl_counters));
		else if (field->type == NVL_FIELD_BOOL)
			same = *(const bool *)mine == *(const bool *)theirs;
		else
			same = !memcmp(mine, theirs, field->names ? sizeof(int) : sizeof(s64));
		if (!same)
			fail_msg("%s differs", field->name);
	}
}

static void assert_same_lists(const struct nvl_field *table, struct nvl_object a,
			      struct nvl_object b)
{
	assert_same(table, a.data, b.data);
	for_each_member(list, nvl_lists(table)) {
		assert_int_equal(*nvl_list_count(list, a.data), *nvl_list_count(list, b.data));
		for (size_t i = 0; i < *nvl_list_count(list, a.data); i++)
			assert_same_lists(list->fields, nvl_object_child(a, list, i),
					  nvl_object_child(b, list, i));
	}
}

static void assert_same_snapshot(const struct nvl_snapshot *a, const struct nvl_snapshot *b)
{
	assert_same_lists(nvl_snapshot_fields, (struct nvl_object){ (void *)a },
			  (struct nvl_object){ (void *)b });
}

static struct json_object *as_json(const struct nvl_snapshot *snap, enum nvl_json_detail detail)
{
	char *line = nvl_json_snapshot_line(snap, detail, NULL);
	struct json_object *root = json_tokener_parse(line);

	/* json-c writes what it has read in the same way. */
	line[strlen(line) - 1] = '\0';
	assert_string_equal(nvl_json_text(root), line);
	free(line);
	return root;
}

static struct nvl_snapshot *through_json(const struct nvl_snapshot *snap,
					 enum nvl_json_detail detail)
{
	struct json_object *root = as_json(snap, detail);
	struct nvl_snapshot *back;
	struct nvl_error err;

	assert_int_equal(nvl_json_to_snapshot(root, &back, &err), 0);
	json_object_put(root);
	return back;
}

static void any_snapshot_comes_back_from_json(void **state)
{
	for (int round = 0; round < 300; round++) {
		struct nvl_snapshot *snap = any_snapshot(),
				    *back = through_json(snap, NVL_JSON_FULL);

		assert_same_snapshot(snap, back);
		nvl_snapshot_free(snap);
		nvl_snapshot_free(back);
	}
}

/* Draw one member in @odds again: any of them, or only those that an update carries. */
static void change(const struct nvl_field *table, struct nvl_object object, unsigned int odds,
		   bool only_moving)
{
	for_each_member(field, table) {
		size_t count = field->type == NVL_FIELD_LIST ? *nvl_list_count(field, object.data) :
							       field->type == NVL_FIELD_STRUCT;
		void *member = nvl_field_of(field, object.data);
		struct nvl_counters *counters = field->bulky ? nvl_counters_edit(member) : NULL;

		for (size_t i = 0; i < count; i++)
			change(field->fields, nvl_object_child(object, field, i), odds,
			       only_moving);
		if (field->type >= NVL_FIELD_STRUCT || below(odds))
			continue;
		if (!only_moving || field->moves)
			draw_value(field, member);
		else if (field->bulky)
			nvl_for_each_counter(info)
				if (nvl_counter_known(counters, info->id))
					counters->values[info->id] = any_number(64);
	}
}

static char *update_of(const struct nvl_snapshot *snap, enum nvl_json_detail detail)
{
	return nvl_update_line(snap, detail, nvl_base_digest(snap, detail).text);
}

static void apply_update(struct nvl_snapshot *held, char *line)
{
	struct json_object *root = json_tokener_parse(line);
	struct nvl_error err;

	assert_int_equal(nvl_update_apply(held, json_object_object_get(root, "update"), &err), 0);
	json_object_put(root);
	free(line);
}

static void any_snapshot_follows_from_an_update_to_its_base(void **state)
{
	for (int round = 0; round < 300; round++) {
		enum nvl_json_detail detail = round % 2 ? NVL_JSON_BRIEF : NVL_JSON_FULL;
		struct nvl_snapshot *snap = any_snapshot(), *held = through_json(snap, detail);
		struct nvl_short_text base = nvl_base_digest(snap, detail);
		struct nvl_snapshot *expected;

		change(nvl_snapshot_fields, (struct nvl_object){ snap }, 2, true);
		assert_string_equal(nvl_base_digest(snap, detail).text, base.text);
		assert_string_not_equal(nvl_base_digest(snap, !detail).text, base.text);
		apply_update(held, update_of(snap, detail));
		expected = through_json(snap, detail);
		assert_same_snapshot(held, expected);
		nvl_snapshot_free(snap);
		nvl_snapshot_free(held);
		nvl_snapshot_free(expected);
	}
}

/* With few objects, whole columns often turn unknown and known again. */
static void a_stream_of_updates_may_leave_out_columns_that_stay_blank(void **state)
{
	size_t bytes = 0, whole_bytes = 0;

	for (int round = 0; round < 60; round++) {
		enum nvl_json_detail detail = round % 2 ? NVL_JSON_BRIEF : NVL_JSON_FULL;
		struct nvl_snapshot *snap = any_snapshot(), *held = through_json(snap, detail);
		u64 blank = 0;

		for (int step = 0; step < 10; step++) {
			struct nvl_snapshot *expected;
			struct nvl_buffer out = {};
			char *line, *whole;

			change(nvl_snapshot_fields, (struct nvl_object){ snap }, 2, true);
			blank = nvl_update_write(&out, snap, detail, blank);
			line = nvl_json_finish_line(&out, NULL);
			whole = nvl_update_line(snap, detail, NULL);
			bytes += strlen(line);
			whole_bytes += strlen(whole);
			apply_update(held, line);
			expected = through_json(snap, detail);
			assert_same_snapshot(held, expected);
			nvl_snapshot_free(expected);
			free(whole);
		}
		nvl_snapshot_free(snap);
		nvl_snapshot_free(held);
	}
	assert_true(bytes < whole_bytes);
}

static void assert_same_text(char *a, char *b)
{
	assert_string_equal(a, b);
	free(a);
	free(b);
}

static void a_shared_host_is_written_with_its_present_ages(void **state)
{
	for (int round = 0; round < 50; round++) {
		struct nvl_snapshot *snap = any_snapshot(), *edited;
		struct nvl_health health = {};

		nvl_for_each_node(node, snap)
			nvl_node_age(node, 1 + below(5000));
		edited = nvl_snapshot_copy(snap);
		assert_same_text(nvl_json_snapshot_line(snap, NVL_JSON_FULL, NULL),
				 nvl_json_snapshot_line(edited, NVL_JSON_FULL, NULL));
		assert_same_text(update_of(snap, NVL_JSON_FULL), update_of(edited, NVL_JSON_FULL));
		assert_same_text(nvl_metrics_text(snap, &health, NULL,
						  NVL_METRICS_FEC_BINS | NVL_METRICS_JOBS),
				 nvl_metrics_text(edited, &health, NULL,
						  NVL_METRICS_FEC_BINS | NVL_METRICS_JOBS));
		nvl_snapshot_free(snap);
		nvl_snapshot_free(edited);
	}
}

static void keep_exact_counters(const struct nvl_counters **counters)
{
	struct nvl_counters exact = {};

	nvl_for_each_counter(info)
		if (nvl_counter_known(*counters, info->id) &&
		    (info->class == NVL_COUNTER_ERROR || NVL_BYTE_COUNTERS >> info->id & 1))
			nvl_counter_set(&exact, info->id, (*counters)->values[info->id]);
	nvl_counters_assign(counters, &exact);
}

/* Clear what the format is documented to shorten, hold back or work out. */
static void keep_what_is_exact(struct nvl_snapshot *snap)
{
	nvl_for_each_node(node, snap) {
		nvl_for_each_adapter(adapter, node)
			keep_exact_counters(&adapter->counters);
		nvl_for_each_device(dev, node) {
			dev->sample_ns = NVL_UNKNOWN;
			nvl_for_each_port(port, dev) {
				keep_exact_counters(&port->counters);
				nvl_counters_assign(&port->recent.growth, port->counters);
				port->recent.tx_bytes_per_sec = NAN;
				port->recent.rx_bytes_per_sec = NAN;
			}
		}
	}
}

static void any_series_of_snapshots_comes_back_from_a_recording(void **state)
{
	struct nvl_encoder *encoder = nvl_encoder_new();
	struct nvl_decoder *decoder = nvl_decoder_new();

	for (int round = 0; round < 300; round++) {
		struct nvl_snapshot *snap = any_snapshot();
		const struct nvl_snapshot *back;
		struct nvl_error err;

		snap->time_ms = SOME_TIME_MS + 1000 * round;
		keep_what_is_exact(snap);
		assert_int_equal(nvl_decode(decoder, nvl_encode(encoder, snap), &back, &err), 0);
		assert_same_snapshot(snap, back);
		nvl_snapshot_free(snap);
	}
	nvl_decoder_free(decoder);
	nvl_encoder_free(encoder);
}

/* The whole document, so also the members that our own reader does not need. */
static void any_small_change_follows_from_its_delta(void **state)
{
	struct nvl_snapshot *before = nvl_snapshot_new();
	struct json_object *document = as_json(before, NVL_JSON_FULL);

	for (int round = 0; round < 600; round++) {
		struct nvl_snapshot *after = round % 6 ? nvl_snapshot_copy(before) : any_snapshot();
		struct json_object *delta, *expected;
		struct nvl_buffer out = {};

		change(nvl_snapshot_fields, (struct nvl_object){ after }, 1 + below(20), false);
		keep_what_is_exact(after);
		/* To 15 digits this is 3, but it is written as 3.0 and so is no count. */
		nvl_for_each_node(node, after)
			if (node->nr_devices)
				node->devices->power_watts = 0.1 * 3 * 10;
		nvl_delta_write(&out, before, after);
		delta = json_tokener_parse(nvl_buffer_text(&out));
		expected = as_json(after, NVL_JSON_FULL);
		assert_true(nvl_delta_apply(document, delta));
		assert_true(json_object_equal(document, expected));
		json_object_put(delta);
		json_object_put(expected);
		free(out.text);
		nvl_snapshot_free(before);
		before = after;
	}
	json_object_put(document);
	nvl_snapshot_free(before);
}

/* A GPU's C2C counters advance once a second, while its source measures a steady rate. */
static void a_rate_that_the_counters_do_not_give_is_recorded(void **state)
{
	struct nvl_encoder *encoder = nvl_encoder_new();
	struct nvl_decoder *decoder = nvl_decoder_new();

	for (s64 tenth = 0; tenth < 25; tenth++) {
		struct nvl_snapshot *snap = nvl_snapshot_new();
		struct nvl_device *dev =
			nvl_device_add(nvl_node_add(snap, "tray"), NVL_DEVICE_TYPE_GPU, "gpu0");
		struct nvl_port *port = nvl_port_add(dev, NVL_PORT_KIND_C2C, 0);
		const struct nvl_snapshot *back;
		struct nvl_error err;

		snap->time_ms = SOME_TIME_MS + 100 * tenth;
		dev->state = NVL_DEVICE_STATE_OK;
		dev->sample_ns = 100000000 * tenth;
		port->tx_bytes_per_sec = 42e9;
		nvl_counter_set(nvl_counters_edit(&port->counters), TX, tenth / 10 * 42000000000);
		assert_int_equal(nvl_decode(decoder, nvl_encode(encoder, snap), &back, &err), 0);
		assert_true(back->nodes->devices->ports->tx_bytes_per_sec == 42e9);
		nvl_snapshot_free(snap);
	}
	nvl_decoder_free(decoder);
	nvl_encoder_free(encoder);
}

static void a_sample_that_no_reader_would_take_is_not_recorded(void **state)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_encoder *encoder = nvl_encoder_new();
	struct nvl_frame frame = nvl_encode(encoder, snap);
	struct nvl_node *node = nvl_node_add(snap, "tray");
	struct nvl_error err;

	/* Only the counts are read. */
	node->nr_events = NVL_JSON_MAX_OBJECTS - 1;
	assert_int_equal(nvl_frame_check(frame, snap, &err), 0);
	node->nr_events++;
	assert_int_equal(nvl_frame_check(frame, snap, &err), -EFBIG);
	assert_contains(err.text, "limit of 250000 objects");
	nvl_encoder_free(encoder);
	nvl_snapshot_free(snap);
}

/* A source may clear its counters and pass their old values, and say so only by the epoch. */
static void no_replayed_rate_is_negative_or_spans_a_reset(void **state)
{
	struct nvl_encoder *encoder = nvl_encoder_new();
	struct nvl_decoder *decoder = nvl_decoder_new();
	struct nvl_rates *rates = nvl_rates_new();
	u64 bytes = 0;
	s64 epoch = 0;

	for (s64 second = 0; second < 1000; second++) {
		struct nvl_snapshot *snap = nvl_snapshot_new();
		struct nvl_device *dev =
			nvl_device_add(nvl_node_add(snap, "tray"), NVL_DEVICE_TYPE_GPU, "gpu0");
		u64 step = any_number(36), afresh = any_number(40);
		bool reset = !second || !below(10);
		const struct nvl_snapshot *back;
		struct nvl_error err;
		double rate;

		epoch += reset && (afresh >= bytes || below(2));
		bytes = reset ? afresh : bytes + step;
		snap->time_ms = SOME_TIME_MS + 1000 * second;
		dev->state = NVL_DEVICE_STATE_OK;
		dev->sample_ns = second * 1000000000;
		dev->epoch = epoch;
		nvl_counter_set(
			nvl_counters_edit(&nvl_port_add(dev, NVL_PORT_KIND_NVLINK, 0)->counters),
			TX, bytes);
		nvl_rates_apply(rates, snap);

		assert_int_equal(nvl_decode(decoder, nvl_encode(encoder, snap), &back, &err), 0);
		rate = back->nodes->devices->ports->tx_bytes_per_sec;
		assert_true(reset ? isnan(rate) : fabs(rate - step) < 1);
		nvl_snapshot_free(snap);
	}
	nvl_rates_free(rates);
	nvl_decoder_free(decoder);
	nvl_encoder_free(encoder);
}

/* All that a user reads of the hosts, when they answer in the order of @given. */
static char *verdict_and_report(const struct nvl_snapshot *given)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_health health;
	struct json_object *json;
	char *text;
	size_t len;
	FILE *out = open_memstream(&text, &len);

	nvl_snapshot_merge(snap, given);
	snap->time_ms = given->time_ms;
	nvl_health_judge(&health, snap, NULL);
	json = nvl_json_from_health(&health);
	fputs(nvl_json_text(json), out);
	nvl_findings_print(out, &health, true);
	nvl_report(out, snap, false);
	fclose(out);
	json_object_put(json);
	nvl_health_free(&health);
	nvl_snapshot_free(snap);
	return text;
}

static void order_of_peers_changes_no_verdict_and_no_report(void **state)
{
	static const char *const scenarios[] = {
		"gb200-nvl72",
		"gb200-nvl72:link-down+link-slow",
		"gb200-nvl72:switch-failed+tray-silent",
		"gb200-nvl72:gpu-lost+link-degrading",
		"gb200-nvl36x2:serving+clique-split+link-flapping",
	};

	array_for_each(scenario, scenarios, ARRAY_SIZE(scenarios)) {
		struct nvl_snapshot *snap = sim_snapshot(*scenario, below(100), SOME_TIME_MS);
		char *expected = verdict_and_report(snap);

		for (int round = 0; round < 5; round++) {
			char *text;

			nvl_for_each_node(node, snap) {
				struct nvl_node *other = &snap->nodes[below(snap->nr_nodes)];
				struct nvl_node moved = *node;

				*node = *other;
				*other = moved;
			}
			text = verdict_and_report(snap);
			for (size_t at = 0; text[at] || expected[at]; at++)
				if (text[at] != expected[at])
					fail_msg("%s: \"%.80s\" became \"%.80s\"", *scenario,
						 expected + at, text + at);
			free(text);
		}
		free(expected);
		nvl_snapshot_free(snap);
	}
}

#define seeded_test(name) cmocka_unit_test_setup(name, restart_seed)

int main(void)
{
	const struct CMUnitTest tests[] = {
		seeded_test(any_snapshot_comes_back_from_json),
		seeded_test(any_snapshot_follows_from_an_update_to_its_base),
		seeded_test(a_stream_of_updates_may_leave_out_columns_that_stay_blank),
		seeded_test(a_shared_host_is_written_with_its_present_ages),
		seeded_test(any_small_change_follows_from_its_delta),
		seeded_test(a_rate_that_the_counters_do_not_give_is_recorded),
		seeded_test(any_series_of_snapshots_comes_back_from_a_recording),
		seeded_test(a_sample_that_no_reader_would_take_is_not_recorded),
		seeded_test(no_replayed_rate_is_negative_or_spans_a_reset),
		seeded_test(order_of_peers_changes_no_verdict_and_no_report),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
