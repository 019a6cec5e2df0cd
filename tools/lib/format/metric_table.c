// SPDX-License-Identifier: GPL-2.0
#include "format/metric_table.h"

#include "model/ack.h"

/* clang-format off */
#define LABEL(label, parent, member, kind, ...) \
	{ label, NVL_FIELD_##kind, offsetof(struct nvl_##parent, member), __VA_ARGS__ }
#define SIZED_LABEL(label, parent, member) \
	LABEL(label, parent, member, TEXT, .text_size = sizeof(((struct nvl_##parent *)NULL)->member))
#define VALUE(parent, member, kind, ...) .value = LABEL(#member, parent, member, kind, __VA_ARGS__)
#define SECONDS(parent, member) VALUE(parent, member, S64), .factor = 1e-3
#define AGE(parent, member) VALUE(parent, member, S64, .age = true), .factor = 1e-3

static const struct nvl_field node_labels[] = {
	LABEL("name", node, name, TEXT),
	LABEL("version", node, version, TEXT),
	LABEL("driver_version", node, driver_version, TEXT),
	LABEL("rack_name", node, rack_name, TEXT),
	LABEL("rack_trays", node, rack_trays, S64),
	{},
};

static const struct nvl_field logs_labels[] = {
	LABEL("kernel", node, logs.kernel, BOOL),
	LABEL("fabric_manager", node, logs.fabric_manager, BOOL),
	LABEL("imex", node, logs.imex, BOOL),
	{},
};

static const struct nvl_field device_labels[] = {
	LABEL("type", device, type, ENUM, &nvl_device_types),
	LABEL("source", device, source, ENUM, &nvl_sources),
	LABEL("pci", device, pci, TEXT),
	LABEL("uuid", device, uuid, TEXT),
	LABEL("model", device, model, TEXT),
	LABEL("serial", device, serial, TEXT),
	LABEL("chassis_serial", device, chassis_serial, TEXT),
	LABEL("fabric_guid", device, fabric_guid, TEXT),
	LABEL("slot", device, slot, S64),
	LABEL("tray", device, tray, S64),
	LABEL("module_id", device, module_id, S64),
	LABEL("socket", device, socket, S64),
	LABEL("cluster_uuid", device, fabric.cluster_uuid, TEXT),
	LABEL("vbios_version", device, vbios_version, TEXT),
	LABEL("nvlink_firmware_version", device, nvlink_firmware_version, TEXT),
	{},
};

static const struct nvl_field recovery_labels[] = {
	LABEL("action", device, recovery_action, TEXT),
	{},
};

static const struct nvl_field port_labels[] = {
	LABEL("generation", port, generation, S64),
	LABEL("traffic_basis", port, traffic_basis, ENUM, &nvl_traffic_bases),
	LABEL("peer_type", port, peer.type, ENUM, &nvl_device_types),
	LABEL("peer", port, peer.name, TEXT),
	LABEL("peer_port", port, peer.port, S64),
	LABEL("peer_inferred", port, peer.inferred, BOOL),
	{},
};

/* Prometheus keeps the label "job" for itself. */
static const struct nvl_field job_labels[] = {
	LABEL("job_kind", process, job.kind, ENUM, &nvl_job_kinds),
	SIZED_LABEL("job_id", process, job.id),
	LABEL("job_name", process, job.name, TEXT),
	LABEL("user", process, user, TEXT),
	LABEL("rank", process, rank, S64),
	{},
};

static const struct nvl_field adapter_labels[] = {
	LABEL("link_layer", adapter, link_layer, ENUM, &nvl_link_layers),
	SIZED_LABEL("pci", adapter, pci),
	LABEL("socket", adapter, socket, S64),
	LABEL("gpus", adapter, gpus, TEXT),
	LABEL("pairing", adapter, pairing, ENUM, &nvl_pairings),
	{},
};

static const struct nvl_field gap_labels[] = {
	LABEL("reading", gap, reading, STATE, &nvl_readings),
	LABEL("cause", gap, cause, STATE, &nvl_gap_causes),
	LABEL("covered", gap, covered, BOOL),
	LABEL("reason", gap, reason, TEXT),
	{},
};

static const struct nvl_field event_labels[] = {
	LABEL("kind", event, kind, STATE, &nvl_event_kinds),
	LABEL("device", event, device, TEXT),
	LABEL("pci", event, pci, TEXT),
	LABEL("uuid", event, uuid, TEXT),
	LABEL("port", event, port, TEXT),
	LABEL("code", event, code, S64),
	LABEL("from", event, from, TEXT),
	LABEL("to", event, to, TEXT),
	LABEL("text", event, text, TEXT),
	{},
};

static const struct nvl_field problem_labels[] = {
	LABEL("source", problem, source, TEXT),
	LABEL("has_gap", problem, has_gap, BOOL),
	{},
};

static const struct nvl_field ack_labels[] = {
	LABEL("sequence", ack, sequence, S64),
	LABEL("kind", ack, kind, STATE, &nvl_ack_kinds),
	LABEL("host", ack, node, TEXT),
	LABEL("device", ack, device, TEXT),
	LABEL("port", ack, port, TEXT),
	LABEL("reason", ack, reason, TEXT),
	LABEL("user", ack, user, TEXT),
	LABEL("time_ms", ack, time_ms, S64),
	LABEL("until_ms", ack, until_ms, S64),
	LABEL("keep_until_ms", ack, keep_until_ms, S64),
	LABEL("address", ack, address, TEXT),
	LABEL("boot_id", ack, boot_id, TEXT),
	LABEL("chassis_serial", ack, chassis_serial, TEXT),
	LABEL("tray", ack, tray, S64),
	LABEL("slot", ack, slot, S64),
	LABEL("module_id", ack, module_id, S64),
	LABEL("uuid", ack, uuid, TEXT),
	LABEL("serial", ack, serial, TEXT),
	{},
};

static const struct nvl_field cover_labels[] = {
	LABEL("rule", ack_cover, rule, TEXT),
	LABEL("verdict", ack_cover, severity, STATE, &nvl_verdicts),
	LABEL("victims", ack_cover, victims, BOOL),
	LABEL("cover_device", ack_cover, device, TEXT),
	LABEL("cover_uuid", ack_cover, uuid, TEXT),
	LABEL("cover_port", ack_cover, port, TEXT),
	LABEL("summary", ack_cover, summary, TEXT),
	{},
};

#define NODE(name) "nvlfabric_node_" name, NVL_METRIC_NODE
#define TOTALS(name) "nvlfabric_node_" name, NVL_METRIC_TOTALS
#define DEVICE(name) "nvlfabric_device_" name, NVL_METRIC_DEVICE
#define PORT(name) "nvlfabric_port_" name, NVL_METRIC_PORT
#define ADAPTER(name) NVL_METRIC_ADAPTER_PREFIX name, NVL_METRIC_ADAPTER
#define SENSOR(name) "nvlfabric_sensor_" name, NVL_METRIC_SENSOR
#define READING(name, its_unit, its_factor) \
	SENSOR(name), "A sensor's reading.", VALUE(sensor, value, DOUBLE), \
	.unit = its_unit, .factor = its_factor

const struct nvl_metric nvl_metric_table[] = {
	{ NODE("info"), "The host's name, system and versions.", .labels = node_labels },
	{ NODE("age_seconds"), "Age of the host's latest sample.", SECONDS(node, age_ms) },
	{ NODE("logs_info"), "Which of the host's logs the daemon reads.", .labels = logs_labels },
	{ NODE("fabric_manager_state"), "1 running, 2 starting, 3 stopped, 4 failed.",
	  VALUE(node, services.fabric_manager, ENUM, &nvl_service_states) },
	{ NODE("imex_state"), "1 running, 2 starting, 3 stopped, 4 failed.",
	  VALUE(node, services.imex, ENUM, &nvl_service_states) },
	{ "nvlfabric_history_lost_samples_total", NVL_METRIC_NODE,
	  "Samples that the daemon could not record.", VALUE(node, history.samples_lost, S64) },
	{ "nvlfabric_journal_losses_total", NVL_METRIC_NODE,
	  "Failed writes to the journal, and damaged journals that were set aside.",
	  VALUE(node, history.journal_losses, S64) },

	{ TOTALS("live"), "1 while the host's samples are current.",
	  VALUE(totals, nodes_live, S64) },
	{ TOTALS("gpus"), "GPUs that the host knows of.", VALUE(totals, gpus, S64) },
	{ TOTALS("gpus_reporting"), "GPUs whose samples are current.",
	  VALUE(totals, gpus_reporting, S64) },
	{ TOTALS("links"), "Wired NVLinks of the host's GPUs.", VALUE(totals, links, S64) },
	{ TOTALS("links_up"), "NVLinks that are up or asleep.", VALUE(totals, links_up, S64) },
	{ TOTALS("links_asleep"), "NVLinks that are asleep.", VALUE(totals, links_asleep, S64) },
	{ TOTALS("links_down"), "NVLinks that are down or training.",
	  VALUE(totals, links_down, S64) },
	{ TOTALS("links_rated"), "NVLinks that the host's rates cover.",
	  VALUE(totals, links_rated, S64) },
	{ TOTALS("tx_bytes_per_second"), "Sent on the rated NVLinks in the last interval.",
	  VALUE(totals, tx_bytes_per_sec, RATE) },
	{ TOTALS("rx_bytes_per_second"), "Received on the rated NVLinks in the last interval.",
	  VALUE(totals, rx_bytes_per_sec, RATE) },
	{ TOTALS("capacity_bytes_per_second"), "Payload capacity of the rated NVLinks, one way.",
	  VALUE(totals, capacity_bytes_per_sec, RATE) },

	{ DEVICE("info"), "The device's identity and place.", .labels = device_labels,
	  .lasting = true },
	{ DEVICE("state"), "0 unknown, 1 ok, 2 stale, 3 lost, 4 mig, 5 released.",
	  VALUE(device, state, STATE, &nvl_device_states), .lasting = true },
	{ DEVICE("age_seconds"), "Age of the device's latest sample.", AGE(device, age_ms),
	  .lasting = true },
	{ DEVICE("window_seconds"), "How far back the ports' recent values reach.",
	  SECONDS(device, window_ms), .lasting = true },
	{ DEVICE("xids_total"), "Xid and SXid messages that the daemon has seen.",
	  VALUE(device, xids, S64), .lasting = true },
	{ DEVICE("recovery_info"), "What the driver asks to be done with the GPU.",
	  .labels = recovery_labels },
	{ DEVICE("fabric_state"),
	  "1 unsupported, 2 not-started, 3 in-progress, 4 completed, 5 failed.",
	  VALUE(device, fabric.state, ENUM, &nvl_fabric_states) },
	{ DEVICE("fabric_state_age_seconds"), "How long an unfinished registration has lasted.",
	  AGE(device, fabric.state_age_ms) },
	{ DEVICE("fabric_status"), "NVML's code for the fabric registration; 0 is success.",
	  VALUE(device, fabric.status, S64) },
	{ DEVICE("fabric_clique_id"), "The GPU's clique.", VALUE(device, fabric.clique_id, S64) },
	{ DEVICE("fabric_health"), "1 healthy, 2 limited, 3 unhealthy.",
	  VALUE(device, fabric.health, ENUM, &nvl_fabric_healths) },
	{ DEVICE("fabric_health_mask"), "NVML's fabric health mask; a healthy one is not 0.",
	  VALUE(device, fabric.health_mask, S64) },
	{ DEVICE("power_watts"), "Power drawn.", VALUE(device, power_watts, DOUBLE) },
	{ DEVICE("temperature_celsius"), "Temperature of the chip.",
	  VALUE(device, temperature_celsius, DOUBLE) },
	{ DEVICE("busy_ratio"), "Share of the last interval in which any kernel ran.",
	  VALUE(device, busy_ratio, DOUBLE) },
	{ DEVICE("sm_ratio"), "Share of the SMs that were busy in the last interval.",
	  VALUE(device, sm_ratio, DOUBLE) },
	{ DEVICE("tensor_ratio"), "Share of the last interval in which the tensor cores worked.",
	  VALUE(device, tensor_ratio, DOUBLE) },
	{ DEVICE("memory_bandwidth_ratio"), "Share of the memory's bandwidth in the last interval.",
	  VALUE(device, memory_bandwidth_ratio, DOUBLE) },
	{ DEVICE("sm_clock_hertz"), "Clock of the SMs.", VALUE(device, sm_clock_hertz, S64) },
	{ DEVICE("throttle_reasons"),
	  "NVML's mask of reasons why the clock is held down; 0 is none.",
	  VALUE(device, throttle_reasons, S64, .bits = &nvl_throttle_reasons) },
	{ DEVICE("slowdown_reasons"),
	  "Mask of the throttle reasons in the latest spell of slowdowns within the window.",
	  VALUE(device, slowdown.reasons, S64, .bits = &nvl_throttle_reasons) },
	{ DEVICE("slowdown_first_age_seconds"), "Since that spell began.",
	  AGE(device, slowdown.first_age_ms) },
	{ DEVICE("slowdown_last_age_seconds"), "Since that spell was last seen.",
	  AGE(device, slowdown.last_age_ms) },
	{ DEVICE("slowdown_sm_clock_hertz"), "Lowest clock of the SMs in that spell.",
	  VALUE(device, slowdown.sm_clock_hertz, S64) },
	{ DEVICE("slowdown_temperature_celsius"), "Highest temperature in that spell.",
	  VALUE(device, slowdown.temperature_celsius, DOUBLE) },
	{ DEVICE("pcie_tx_bytes_per_second"), "Sent by the GPU over PCIe.",
	  VALUE(device, pcie_tx_bytes_per_sec, RATE) },
	{ DEVICE("pcie_rx_bytes_per_second"), "Received by the GPU over PCIe.",
	  VALUE(device, pcie_rx_bytes_per_sec, RATE) },
	{ DEVICE("pcie_spot_sample"), "1 if the PCIe rates are of a recent 20 ms, and are no means.",
	  VALUE(device, pcie_spot_sample, BOOL) },
	{ DEVICE("memory_used_bytes"), "Memory in use.", VALUE(device, memory_used_bytes, S64) },
	{ DEVICE("memory_total_bytes"), "Memory in all.", VALUE(device, memory_total_bytes, S64) },
	{ DEVICE("memory_errors_corrected_total"), "Memory errors that were corrected.",
	  VALUE(device, memory_errors_corrected, S64) },
	{ DEVICE("memory_errors_uncorrected_total"), "Memory errors that were not corrected.",
	  VALUE(device, memory_errors_uncorrected, S64) },

	{ "nvlfabric_device_job_info", NVL_METRIC_JOB,
	  "A job, or a user outside any job, that has processes on the GPU.", .labels = job_labels },

	{ PORT("info"), "The link's generation and far end.", .labels = port_labels,
	  .lasting = true },
	{ PORT("state"), "0 unknown, 1 up, 2 sleep, 3 training, 4 down, 5 unused, 6 disabled.",
	  VALUE(port, state, STATE, &nvl_port_states) },
	{ PORT("state_age_seconds"), "Since the link was last seen to go down or come up.",
	  AGE(port, recent.state_age_ms) },
	{ PORT("error_age_seconds"), "Since an error counter was last seen to grow.",
	  AGE(port, recent.error_age_ms) },
	{ PORT("peak_errors_per_second"), "Fastest growth of the link's errors within the window.",
	  VALUE(port, recent.peak_errors_per_sec, DOUBLE) },
	{ PORT("peak_age_seconds"), "Since the errors grew that fast.",
	  AGE(port, recent.peak_age_ms) },
	{ PORT("down_blame"), "The end that last took the link down: 1 this one, 2 the far one.",
	  VALUE(port, down_blame, ENUM, &nvl_blames) },
	{ PORT("recent_downs"), "Times that the link went down within the window.",
	  VALUE(port, recent.downs, S64) },
	{ PORT("capacity_bytes_per_second"), "Payload capacity, one way, at the present speed.",
	  VALUE(port, capacity_bytes_per_sec, RATE) },
	{ PORT("line_rate_bytes_per_second"), "Signalling rate, one way.",
	  VALUE(port, line_rate_bytes_per_sec, RATE) },
	{ PORT("tx_bytes_per_second"), "Sent in the last interval.",
	  VALUE(port, tx_bytes_per_sec, RATE) },
	{ PORT("rx_bytes_per_second"), "Received in the last interval.",
	  VALUE(port, rx_bytes_per_sec, RATE) },
	{ PORT("recent_tx_bytes_per_second"), "Sent, smoothed over about ten seconds.",
	  VALUE(port, recent.tx_bytes_per_sec, RATE) },
	{ PORT("recent_rx_bytes_per_second"), "Received, smoothed over about ten seconds.",
	  VALUE(port, recent.rx_bytes_per_sec, RATE) },
	{ PORT("counted_ratio"), "Share of the time that a multiplexed PMU counted.",
	  VALUE(port, counted_ppm, S64), .factor = 1e-6 },
	{ PORT("effective_ber"), "Bit error ratio after forward error correction.",
	  VALUE(port, effective_ber, DOUBLE) },
	{ PORT("symbol_ber"), "Bit error ratio after correction and retransmission.",
	  VALUE(port, symbol_ber, DOUBLE) },
	{ PORT("raw_ber"), "Bit error ratio before correction.", VALUE(port, raw_ber, DOUBLE) },

	{ ADAPTER("info"), "The network adapter's kind and place, and the GPUs that it serves.",
	  .labels = adapter_labels, .lasting = true },
	{ ADAPTER("state"), "0 unknown, 1 up, 2 sleep, 3 training, 4 down, 5 unused, 6 disabled.",
	  VALUE(adapter, state, STATE, &nvl_port_states) },
	{ ADAPTER("capacity_bytes_per_second"), "Capacity, one way, at the present speed.",
	  VALUE(adapter, capacity_bytes_per_sec, RATE) },
	{ ADAPTER("tx_bytes_per_second"), "Sent in the last interval.",
	  VALUE(adapter, tx_bytes_per_sec, RATE) },
	{ ADAPTER("rx_bytes_per_second"), "Received in the last interval.",
	  VALUE(adapter, rx_bytes_per_sec, RATE) },
	{ ADAPTER("retransmits_total"), "Times that the transport sent again.",
	  VALUE(adapter, retransmits, S64) },
	{ ADAPTER("sequence_errors_total"), "Packets that were lost or out of order.",
	  VALUE(adapter, sequence_errors, S64) },
	{ ADAPTER("ack_timeouts_total"), "Times that no acknowledgement came in time.",
	  VALUE(adapter, ack_timeouts, S64) },
	{ ADAPTER("congestion_notifications_total"), "Notifications that made it send more slowly.",
	  VALUE(adapter, congestion_notifications, S64) },

	{ SENSOR("state"), "0 unknown, 1 ok, 2 warning, 3 critical, 4 stale, 5 absent.",
	  VALUE(sensor, state, STATE, &nvl_sensor_states) },
	{ SENSOR("age_seconds"), "Since the sensor was read.", AGE(sensor, age_ms) },
	{ READING("power_watts", "W", 1) },
	{ READING("energy_joules_total", "J", 1) },
	{ READING("energy_joules_total", "kWh", 3.6e6) },
	{ READING("temperature_celsius", "Cel", 1) },
	{ READING("pressure_pascals", "kPa", 1e3) },
	{ READING("pressure_pascals", "Pa", 1) },
	{ READING("flow_cubic_meters_per_second", "L/min", 1e-3 / 60) },
	{ READING("speed_hertz", "RPM", 1.0 / 60) },
	{ READING("ratio", "%", 1e-2) },

	{ "nvlfabric_gap_info", NVL_METRIC_GAP, "A reading that the daemon could not take.",
	  .labels = gap_labels },
	{ "nvlfabric_event_age_seconds", NVL_METRIC_EVENT,
	  "Age of the latest event of its kind within the window.", AGE(event, age_ms),
	  .labels = event_labels },
	{ "nvlfabric_problem_info", NVL_METRIC_PROBLEM, "A source of the daemon that is failing.",
	  .labels = problem_labels },
	{ "nvlfabric_ack_age_seconds", NVL_METRIC_ACK,
	  "Age of an acknowledgement, withdrawal or repair that this daemon stores.",
	  AGE(ack, age_ms), .labels = ack_labels },
	{ "nvlfabric_ack_cover_info", NVL_METRIC_ACK_COVER,
	  "A symptom that the part of that record showed when it was made.",
	  .labels = cover_labels },
};
/* clang-format on */

const size_t nvl_nr_metrics = ARRAY_SIZE(nvl_metric_table);
