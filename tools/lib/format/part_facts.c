// SPDX-License-Identifier: GPL-2.0
#include "format/part_facts.h"

#include <string.h>

#include "model/node.h"

#define FACT "  %-16s "
#define WIDTH 80

static void print_text(FILE *out, const char *name, const char *value)
{
	fprintf(out, FACT "%s\n", name, *value ? value : "unknown");
}

static struct nvl_short_text count_text(s64 value)
{
	struct nvl_short_text text = { "unknown" };

	if (value != NVL_UNKNOWN)
		nvl_text_setf(text.text, "%lld", value);
	return text;
}

static void print_gpu(FILE *out, const struct nvl_device *gpu)
{
	fprintf(out, "%s  %s%smodule %s, PCI %s%s%s\n", gpu->name, gpu->model,
		gpu->model[0] ? ", " : "", count_text(gpu->module_id).text,
		gpu->pci[0] ? gpu->pci : "unknown", nvl_device_reporting(gpu) ? "" : ", ",
		nvl_device_reporting(gpu) ? "" : nvl_name(&nvl_device_states, gpu->state));
	print_text(out, "serial", gpu->serial);
	print_text(out, "UUID", gpu->uuid);
	print_text(out, "VBIOS", gpu->vbios_version);
	print_text(out, "NVLink firmware", gpu->nvlink_firmware_version);
}

void nvl_facts_print_tray(FILE *out, const struct nvl_node *node)
{
	const struct nvl_device *position = nvl_node_position(node);

	fprintf(out, "%s  tray %s, slot %s\n", node->name,
		count_text(position ? position->tray : NVL_UNKNOWN).text,
		count_text(position ? position->slot : NVL_UNKNOWN).text);
	print_text(out, "chassis serial", nvl_node_chassis(node));
	print_text(out, "cluster UUID", nvl_node_cluster_uuid(node));
	print_text(out, "driver", node->driver_version);
	nvl_for_each_device(dev, node)
		if (dev->type == NVL_DEVICE_TYPE_GPU)
			print_gpu(out, dev);
}

static void print_state(FILE *out, const struct nvl_node *node, const struct nvl_device *dev,
			const struct nvl_port *port)
{
	fprintf(out, "%s %s %s  %s", node->name, dev->name, nvl_port_name(port).text,
		nvl_name(&nvl_port_states, port->state));
	if (!nvl_device_reporting(dev))
		fprintf(out, " when last read; %s is %s", dev->name,
			nvl_name(&nvl_device_states, dev->state));
	else if (port->recent.state_age_ms != NVL_UNKNOWN)
		fprintf(out, " for %s",
			nvl_duration_text(nvl_age_ms(node, port->recent.state_age_ms)).text);
	fputc('\n', out);
}

static void print_peer(FILE *out, const struct nvl_port *port)
{
	const struct nvl_peer *peer = &port->peer;

	fprintf(out, FACT "%s", "far end",
		peer->name[0] ? peer->name : nvl_name(&nvl_device_types, peer->type));
	if (peer->port != NVL_UNKNOWN)
		fprintf(out, " port %lld", peer->port);
	fputs(peer->inferred ? " (inferred)\n" : "\n", out);
	if (port->down_blame)
		print_text(out, "switch blames",
			   port->down_blame == NVL_BLAME_LOCAL ? "this end" : "the far end");
}

static struct nvl_short_text ber_text(double ber)
{
	struct nvl_short_text text = { "unknown" };

	if (!isnan(ber))
		nvl_text_setf(text.text, "%.2g", ber);
	return text;
}

static void print_recent(FILE *out, const struct nvl_node *node, const struct nvl_device *dev,
			 const struct nvl_recent *recent)
{
	if (dev->window_ms <= 0)
		return;
	fprintf(out, FACT, nvl_textf("last %s", nvl_duration_text(dev->window_ms).text).text);
	if (recent->downs > 0)
		fprintf(out, "went down %lld time%s; ", recent->downs,
			recent->downs > 1 ? "s" : "");
	if (!recent->growth->present)
		fputs(recent->errors_counted ? "no error grew" : "errors are not counted", out);
	else
		fprintf(out, "errors last grew %s ago",
			nvl_duration_text(nvl_age_ms(node, recent->error_age_ms)).text);
	if (recent->peak_errors_per_sec > 0)
		fprintf(out, ", at up to %.3g a second", recent->peak_errors_per_sec);
	fputc('\n', out);
}

static void print_counters(FILE *out, const struct nvl_port *port, const char *title,
			   enum nvl_counter_class class)
{
	const struct nvl_counters *growth = port->recent.growth;
	int indent = fprintf(out, FACT, title), column = indent;

	nvl_for_each_counter(info) {
		struct nvl_long_text item;

		if (info->class != class || !nvl_counter_known(port->counters, info->id))
			continue;
		item = nvl_textf("%s %llu", info->name, port->counters->values[info->id]);
		if (nvl_counter_known(growth, info->id))
			item = nvl_textf("%s (+%llu)", item.text, growth->values[info->id]);
		if (column > indent && column + (int)strlen(item.text) + 3 > WIDTH) {
			fprintf(out, ",\n%*s", indent, "");
			column = indent;
		}
		column += fprintf(out, "%s%s", column > indent ? ", " : "", item.text);
	}
	fputs(column > indent ? "\n" : "unknown\n", out);
}

void nvl_facts_print_link(FILE *out, const struct nvl_node *node, const struct nvl_device *dev,
			  const struct nvl_port *port)
{
	print_state(out, node, dev, port);
	print_peer(out, port);
	if (port->generation != NVL_UNKNOWN)
		print_text(out, "generation", count_text(port->generation).text);
	fprintf(out, FACT "TX %s  RX %s  of %s\n", "traffic",
		nvl_rate_text(port->tx_bytes_per_sec).text,
		nvl_rate_text(port->rx_bytes_per_sec).text,
		nvl_rate_text(port->capacity_bytes_per_sec).text);
	fprintf(out, FACT "effective %s, symbol %s, raw %s\n", "BER",
		ber_text(port->effective_ber).text, ber_text(port->symbol_ber).text,
		ber_text(port->raw_ber).text);
	print_recent(out, node, dev, &port->recent);
	print_counters(out, port, "error counters", NVL_COUNTER_ERROR);
	print_counters(out, port, "signal counters", NVL_COUNTER_SIGNAL);
	print_counters(out, port, "traffic counters", NVL_COUNTER_TRAFFIC);
}
