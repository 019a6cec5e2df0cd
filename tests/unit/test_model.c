// SPDX-License-Identifier: GPL-2.0
/* Rates, history, domains, and two views of one host. */
#include "base/clock.h"
#include "model/domain.h"
#include "journal/history.h"
#include "model/merge.h"
#include "model/rates.h"
#include "model/traffic.h"
#include "support.h"

#define TX NVLFABRIC_A_COUNTER_TX_BYTES
#define RX NVLFABRIC_A_COUNTER_RX_BYTES
#define RECOVERIES NVLFABRIC_A_COUNTER_LINK_RECOVERIES

/* One link, followed as the sampler follows it. */
struct watch {
	struct nvl_rates *rates;
	struct nvl_history *history;
	struct nvl_snapshot *snap;
	struct nvl_device *dev;
	struct nvl_port *port;
};

struct sample {
	s64 ms;
	u64 bytes;
	u64 recoveries;
	enum nvl_port_state link;
	enum nvl_device_state gpu;
	s64 window_ms;
};

static int watch_setup(void **state)
{
	struct watch *watch = xzalloc(sizeof(*watch));

	watch->rates = nvl_rates_new();
	watch->history = nvl_history_new();
	*state = watch;
	return 0;
}

static int watch_teardown(void **state)
{
	struct watch *watch = *state;

	nvl_rates_free(watch->rates);
	nvl_history_free(watch->history);
	nvl_snapshot_free(watch->snap);
	free(watch);
	return 0;
}

static void feed(struct watch *watch, struct sample sample)
{
	nvl_snapshot_free(watch->snap);
	watch->snap = nvl_snapshot_new();
	watch->snap->clock_ms = sample.ms;
	watch->dev = nvl_device_add(nvl_node_add(watch->snap, "host"), NVL_DEVICE_TYPE_GPU, "gpu0");
	watch->dev->state = sample.gpu ?: NVL_DEVICE_STATE_OK;
	watch->dev->sample_ns = sample.ms * NSEC_PER_MSEC;
	watch->port = nvl_port_add(watch->dev, NVL_PORT_KIND_NVLINK, 0);
	watch->port->state = sample.link ?: NVL_PORT_STATE_UP;
	nvl_counter_set(nvl_counters_edit(&watch->port->counters), TX, sample.bytes);
	nvl_counter_set(nvl_counters_edit(&watch->port->counters), RX, sample.bytes / 2);
	nvl_counter_set(nvl_counters_edit(&watch->port->counters), RECOVERIES, sample.recoveries);

	nvl_rates_apply(watch->rates, watch->snap);
	nvl_history_update(watch->history, watch->snap);
	nvl_history_annotate(watch->history, watch->snap, sample.window_ms ?: NVL_HISTORY_MS);
}

static void rate_is_growth_over_the_samplers_clock(void **state)
{
	struct watch *watch = *state;

	feed(watch, (struct sample){ 1000, 1ULL << 63 });
	assert_true(isnan(watch->port->tx_bytes_per_sec));
	feed(watch, (struct sample){ 3000, (1ULL << 63) + 102400000000 });
	assert_true(watch->port->tx_bytes_per_sec == 51.2e9);
	assert_true(watch->port->rx_bytes_per_sec == 25.6e9);
}

static void repeated_sample_keeps_its_rate(void **state)
{
	struct watch *watch = *state;

	feed(watch, (struct sample){ 1000, 0 });
	feed(watch, (struct sample){ 2000, 500 });
	feed(watch, (struct sample){ 2000, 500 });
	assert_true(watch->port->tx_bytes_per_sec == 500);
	feed(watch, (struct sample){ 2001, 600 });
	assert_true(watch->port->tx_bytes_per_sec == 500);
	feed(watch, (struct sample){ 3000, 800 });
	assert_true(watch->port->tx_bytes_per_sec == 300);
}

static void falling_counter_is_a_reset(void **state)
{
	struct watch *watch = *state;

	feed(watch, (struct sample){ 1000, 100, 505 });
	feed(watch, (struct sample){ 2000, 900, 0 });
	assert_true(isnan(watch->port->tx_bytes_per_sec));
	assert_int_equal(watch->dev->epoch, 1);
	assert_int_equal(watch->port->recent.growth->present, 0);
	assert_int_equal(watch->snap->nodes->events->kind, NVL_EVENT_COUNTER_RESET);
	feed(watch, (struct sample){ 3000, 1000, 2 });
	assert_true(watch->port->tx_bytes_per_sec == 100);
	assert_int_equal(watch->port->recent.growth->values[RECOVERIES], 2);
}

static void no_rate_spans_a_release(void **state)
{
	struct watch *watch = *state;

	feed(watch, (struct sample){ 1000, 100 });
	feed(watch, (struct sample){ 2000, 100, .gpu = NVL_DEVICE_STATE_RELEASED });
	feed(watch, (struct sample){ 3000, 5000 });
	assert_true(isnan(watch->port->tx_bytes_per_sec));
	assert_int_equal(watch->dev->epoch, 1);
}

static void no_rate_is_negative_or_spans_a_reset(void **state)
{
	struct watch *watch = *state;
	struct sample now = { 1000 };
	unsigned int seed = 1;

	feed(watch, now);
	for (int round = 0; round < 20000; round++) {
		s64 span_ms = 100 + rand_r(&seed) % 5000, epoch = watch->dev->epoch;
		u64 step = (u64)rand_r(&seed) * 16;
		bool reset = now.bytes > 1 && rand_r(&seed) % 20 == 0;

		now.ms += span_ms;
		now.bytes = reset ? step % now.bytes : now.bytes + step;
		feed(watch, now);
		assert_int_equal(watch->dev->epoch, epoch + reset);
		if (reset)
			assert_true(isnan(watch->port->tx_bytes_per_sec));
		else
			assert_true(fabs(watch->port->tx_bytes_per_sec - step * 1e3 / span_ms) < 1);
	}
}

static void growth_is_told_apart_from_old_counts(void **state)
{
	struct watch *watch = *state;

	feed(watch, (struct sample){ 0, .recoveries = 505 });
	assert_int_equal(watch->port->recent.growth->present, 0);
	feed(watch, (struct sample){ 60000, .recoveries = 506 });
	feed(watch, (struct sample){ 1260000, .recoveries = 508 });
	assert_int_equal(watch->port->recent.growth->values[RECOVERIES], 3);
	assert_int_equal(watch->dev->window_ms, 1260000);

	feed(watch, (struct sample){ 1270000, .recoveries = 508, .window_ms = 60000 });
	assert_int_equal(watch->port->recent.growth->values[RECOVERIES], 2);
	assert_int_equal(watch->port->recent.error_age_ms, 10000);
	feed(watch, (struct sample){ 1260001 + NVL_HISTORY_MS, .recoveries = 508 });
	assert_int_equal(watch->port->recent.growth->present, 0);
}

static void sleep_is_no_link_down(void **state)
{
	struct watch *watch = *state;

	feed(watch, (struct sample){ 0 });
	feed(watch, (struct sample){ 1000, .link = NVL_PORT_STATE_SLEEP });
	assert_int_equal(watch->snap->nodes->nr_events, 0);
	assert_int_equal(watch->port->recent.downs, NVL_UNKNOWN);

	feed(watch, (struct sample){ 2000, .link = NVL_PORT_STATE_DOWN });
	feed(watch, (struct sample){ 44000, .link = NVL_PORT_STATE_TRAINING });
	assert_int_equal(watch->port->recent.downs, 1);
	assert_int_equal(watch->port->recent.state_age_ms, 42000);
	assert_string_equal(watch->snap->nodes->events[0].to, "down");
	assert_int_equal(watch->snap->nodes->events[0].age_ms, 42000);
}

static struct nvl_snapshot *whole_rack(void)
{
	struct nvl_snapshot *snap = sim_snapshot("gb200-nvl72", 0, SOME_TIME_MS);

	snap->whole_domains = true;
	return snap;
}

static void silent_and_missing_trays_stay_in_the_totals(void **state)
{
	struct nvl_snapshot *snap = whole_rack();
	struct nvl_domains domains;

	nvl_node_silence(&snap->nodes[3], NVL_NODE_DOWN, "refused");
	nvl_node_clear(&snap->nodes[--snap->nr_nodes]);
	nvl_node_clear(&snap->nodes[--snap->nr_nodes]);
	nvl_node_silence(nvl_node_add(snap, "never-seen"), NVL_NODE_DOWN, "refused");

	nvl_domains_build(&domains, snap);
	assert_int_equal(domains.count, 1);
	assert_int_equal(domains.list->nr_missing_trays, 2);
	assert_int_equal(domains.list->missing_trays[0].tray, 16);
	assert_int_equal(domains.list->nodes_missing, 1);
	assert_string_equal(domains.list->nodes[16]->name, "never-seen");
	assert_int_equal(domains.totals.nodes, 18);
	assert_int_equal(domains.totals.gpus, 72);
	assert_int_equal(domains.totals.gpus_reporting, 60);
	assert_int_equal(domains.totals.links, 1296);
	assert_int_equal(domains.totals.links_up, 1080);
	assert_true(isnan(domains.totals.tx_bytes_per_sec));
	nvl_domains_free(&domains);
	nvl_snapshot_free(snap);
}

static void set_cluster(struct nvl_node *node, const char *uuid)
{
	nvl_for_each_device(dev, node)
		nvl_text_set(dev->fabric.cluster_uuid, uuid);
}

static void zero_uuid_joins_nobody_but_a_chassis_does(void **state)
{
	struct nvl_snapshot *snap = whole_rack();
	struct nvl_domains domains;

	set_cluster(&snap->nodes[0], "00000000-0000-0000-0000-000000000000");
	nvl_domains_build(&domains, snap);
	assert_int_equal(domains.count, 1);
	nvl_domains_free(&domains);

	nvl_for_each_node(node, snap)
		set_cluster(node, "00000000-0000-0000-0000-000000000000");
	nvl_domains_build(&domains, snap);
	assert_int_equal(domains.count, 18);
	assert_int_equal(domains.totals.gpus, 72);
	nvl_domains_free(&domains);
	nvl_snapshot_free(snap);
}

static void order_of_hosts_changes_no_domain(void **state)
{
	struct nvl_snapshot *snap = sim_snapshot("gb200-nvl36x2:link-down", 0, SOME_TIME_MS);
	unsigned int seed = 2;
	char *expected = NULL;

	set_cluster(&snap->nodes[5], "11111111-0000-0000-0000-000000000000");
	for (int round = 0; round < 10; round++) {
		struct nvl_buffer domains = {};

		nvl_json_write_domains(&domains, snap);
		expected = expected ?: xstrdup(nvl_buffer_text(&domains));
		assert_string_equal(nvl_buffer_text(&domains), expected);
		free(domains.text);
		nvl_for_each_node(node, snap) {
			struct nvl_node *other = &snap->nodes[rand_r(&seed) % snap->nr_nodes];
			struct nvl_node moved = *node;

			*node = *other;
			*other = moved;
		}
	}
	free(expected);
	nvl_snapshot_free(snap);
}

#define watch_test(name) cmocka_unit_test_setup_teardown(name, watch_setup, watch_teardown)

static void of_two_views_of_a_sensor_the_alarm_counts(void **state)
{
	for (int alarm_first = 0; alarm_first < 2; alarm_first++) {
		struct nvl_snapshot *joined = nvl_snapshot_new();

		for (int view = 0; view < 2; view++) {
			struct nvl_snapshot *snap = nvl_snapshot_new();

			nvl_sensor_add(nvl_node_add(snap, "tray03"), NVL_SENSOR_LEAK, "plate")
				->state = view == alarm_first ? NVL_SENSOR_OK : NVL_SENSOR_CRITICAL;
			nvl_snapshot_merge(joined, snap);
			nvl_snapshot_free(snap);
		}
		assert_int_equal(joined->nr_nodes, 1);
		assert_int_equal(joined->nodes[0].sensors[0].state, NVL_SENSOR_CRITICAL);
		nvl_snapshot_free(joined);
	}
}

static struct nvl_device *add_module(struct nvl_node *node, const char *name, s64 module_id)
{
	struct nvl_device *gpu = nvl_device_add(node, NVL_DEVICE_TYPE_GPU, name);

	gpu->source = NVL_DATA_SOURCE_NVML;
	gpu->module_id = module_id;
	nvl_text_setf(gpu->pci, "000%lld:01:00.0", module_id);
	nvl_text_setf(gpu->uuid, "GPU-%lld", module_id);
	return gpu;
}

static struct nvl_adapter *add_sender(struct nvl_node *node, const char *gpus, double rate)
{
	struct nvl_adapter *adapter = nvl_adapter_add(node, gpus, 1);

	nvl_text_set(adapter->gpus, gpus);
	adapter->state = NVL_PORT_STATE_UP;
	adapter->tx_bytes_per_sec = adapter->rx_bytes_per_sec = rate;
	return adapter;
}

/* In a job's cgroup the second GPU is gpu0. The host's daemon is one that knows no adapters. */
static void adapters_keep_their_gpus_under_other_names(void **state)
{
	for (int job_first = 0; job_first < 2; job_first++) {
		struct nvl_snapshot *views[] = { nvl_snapshot_new(), nvl_snapshot_new() };
		struct nvl_node *node = nvl_node_add(views[job_first], "tray03");

		add_module(node, "gpu0", 1);
		add_module(node, "gpu1", 2);
		node = nvl_node_add(views[!job_first], "tray03");
		add_module(node, "gpu0", 2);
		add_sender(node, "0001:01:00.0", 100);
		add_sender(node, "gpu0", 200);

		nvl_snapshot_merge(views[0], views[1]);
		node = views[0]->nodes;
		assert_int_equal(node->nr_devices, 2);
		nvl_for_each_device(gpu, node)
			assert_true(nvl_gpu_traffic(node, gpu, NVL_PATH_NETWORK).tx ==
				    100 * gpu->module_id);
		nvl_snapshot_free(views[0]);
		nvl_snapshot_free(views[1]);
	}
}

/* A state is read less often than the bytes are. */
static void an_adapter_that_was_down_counts_as_soon_as_it_sends(void **state)
{
	struct nvl_snapshot *snap = nvl_snapshot_new();
	struct nvl_node *node = nvl_node_add(snap, "tray03");
	struct nvl_device *gpu = add_module(node, "gpu0", 1);

	add_sender(node, "gpu0", NAN)->state = NVL_PORT_STATE_DOWN;
	assert_true(nvl_gpu_traffic(node, gpu, NVL_PATH_NETWORK).tx == 0);
	add_sender(node, "gpu0", 100)->state = NVL_PORT_STATE_DOWN;
	assert_true(nvl_gpu_traffic(node, gpu, NVL_PATH_NETWORK).tx == 100);
	nvl_snapshot_free(snap);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		watch_test(rate_is_growth_over_the_samplers_clock),
		watch_test(repeated_sample_keeps_its_rate),
		watch_test(falling_counter_is_a_reset),
		watch_test(no_rate_spans_a_release),
		watch_test(no_rate_is_negative_or_spans_a_reset),
		watch_test(growth_is_told_apart_from_old_counts),
		watch_test(sleep_is_no_link_down),
		cmocka_unit_test(silent_and_missing_trays_stay_in_the_totals),
		cmocka_unit_test(zero_uuid_joins_nobody_but_a_chassis_does),
		cmocka_unit_test(order_of_hosts_changes_no_domain),
		cmocka_unit_test(of_two_views_of_a_sensor_the_alarm_counts),
		cmocka_unit_test(adapters_keep_their_gpus_under_other_names),
		cmocka_unit_test(an_adapter_that_was_down_counts_as_soon_as_it_sends),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
