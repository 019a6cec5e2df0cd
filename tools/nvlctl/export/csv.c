// SPDX-License-Identifier: GPL-2.0
/* CSV: a row for each link or each GPU in each sample. An unknown value is an empty cell. */
#include <string.h>

#include "export.h"
#include "model/fields.h"
#include "model/jobs.h"
#include "model/traffic.h"

static void put_text(FILE *out, const char *text)
{
	/* A spreadsheet runs a cell that starts like a formula, quoted or not. */
	bool formula = *text && strchr("=+-@", text[strspn(text, " ")] ?: 'x');

	if (!formula && !strpbrk(text, ",;\"")) {
		fprintf(out, ",%s", text);
		return;
	}
	fputs(formula ? ",\"'" : ",\"", out);
	for (; *text; text++) {
		if (*text == '"')
			fputc('"', out);
		fputc(*text, out);
	}
	fputc('"', out);
}

static void put_count(FILE *out, s64 value)
{
	fputc(',', out);
	if (value != NVL_UNKNOWN)
		fprintf(out, "%lld", value);
}

static void put_number(FILE *out, double value)
{
	fputc(',', out);
	if (!isnan(value))
		fprintf(out, "%.15g", value);
}

static void put_start(FILE *out, s64 time_ms, const struct nvl_node *node,
		      const struct nvl_device *dev)
{
	fprintf(out, "%.19s.%03lldZ,%s", nvl_time_text(time_ms).text, time_ms % 1000,
		export_is_simulated(node, dev) ? "true" : "false");
	put_text(out, node->name);
}

static void put_link_header(FILE *out)
{
	fputs("time,simulated,node,node_state,tray,slot,device,device_state,pci,module_id,epoch,"
	      "port,state,capacity_bytes_per_sec,tx_bytes_per_sec,rx_bytes_per_sec,effective_ber,"
	      "symbol_ber,raw_ber",
	      out);
	nvl_for_each_counter(info)
		fprintf(out, ",%s", info->name);
	fputc('\n', out);
}

/* A host or device with nothing below it still gets a row, with NULL for what it lacks. */
static void put_link_row(FILE *out, s64 time_ms, const struct nvl_node *node,
			 const struct nvl_device *dev, const struct nvl_port *port)
{
	bool current = port && nvl_device_reporting(dev);

	put_start(out, time_ms, node, dev);
	put_text(out, nvl_name(&nvl_node_states, node->state));
	put_count(out, dev ? dev->tray : NVL_UNKNOWN);
	put_count(out, dev ? dev->slot : NVL_UNKNOWN);
	put_text(out, dev ? dev->name : "");
	put_text(out, dev ? nvl_name(&nvl_device_states, dev->state) : "");
	put_text(out, dev ? dev->pci : "");
	put_count(out, dev ? dev->module_id : NVL_UNKNOWN);
	put_count(out, dev ? dev->epoch : NVL_UNKNOWN);
	put_text(out, port ? nvl_port_name(port).text : "");
	put_text(out, current ? nvl_name(&nvl_port_states, port->state) : "");
	put_number(out, current ? round(port->capacity_bytes_per_sec) : NAN);
	put_number(out, current ? round(port->tx_bytes_per_sec) : NAN);
	put_number(out, current ? round(port->rx_bytes_per_sec) : NAN);
	put_number(out, current ? port->effective_ber : NAN);
	put_number(out, current ? port->symbol_ber : NAN);
	put_number(out, current ? port->raw_ber : NAN);
	nvl_for_each_counter(info) {
		fputc(',', out);
		if (current && nvl_counter_known(port->counters, info->id))
			fprintf(out, "%llu", port->counters->values[info->id]);
	}
	fputc('\n', out);
}

static void put_gpu_header(FILE *out)
{
	fputs("time,simulated,node,device,state,job,user,rank,nvlink_capacity_bytes_per_sec", out);
	for (enum nvl_path path = 0; path < NVL_NR_PATHS; path++)
		fprintf(out, ",%s_tx_bytes_per_sec,%s_rx_bytes_per_sec", nvl_name(&nvl_paths, path),
			nvl_name(&nvl_paths, path));
	fputs(",busy_ratio,sm_ratio,tensor_ratio,memory_bandwidth_ratio,sm_clock_hertz,"
	      "throttle_reasons,power_watts,temperature_celsius,memory_used_bytes\n",
	      out);
}

static void add_once(char *list, const char *word)
{
	if (*word && !strstr(nvl_textf(" %s ", list).text, nvl_textf(" %s ", word).text))
		nvl_text_format(list, NVL_TEXT_SIZE, "%s%s%s", list, *list ? " " : "", word);
}

/* A GPU that several use has them all, by spaces. */
static void put_owners(FILE *out, const struct nvl_device *gpu)
{
	char jobs[NVL_TEXT_SIZE] = "", users[NVL_TEXT_SIZE] = "", ranks[NVL_TEXT_SIZE] = "";

	nvl_for_each_process(process, gpu) {
		add_once(jobs, nvl_job_label(&process->job));
		add_once(users, process->user);
		if (process->rank != NVL_UNKNOWN)
			add_once(ranks, nvl_textf("%lld", process->rank).text);
	}
	put_text(out, jobs);
	put_text(out, users);
	put_text(out, ranks);
}

static void put_gpu_values(FILE *out, const struct nvl_node *node, const struct nvl_device *gpu)
{
	put_owners(out, gpu);
	put_number(out, round(nvl_gpu_traffic(node, gpu, NVL_PATH_NVLINK).capacity));
	for (enum nvl_path path = 0; path < NVL_NR_PATHS; path++) {
		struct nvl_traffic traffic = nvl_gpu_traffic(node, gpu, path);

		put_number(out, round(traffic.tx));
		put_number(out, round(traffic.rx));
	}
	put_number(out, gpu->busy_ratio);
	put_number(out, gpu->sm_ratio);
	put_number(out, gpu->tensor_ratio);
	put_number(out, gpu->memory_bandwidth_ratio);
	put_count(out, gpu->sm_clock_hertz);
	put_text(out,
		 gpu->throttle_reasons ? nvl_throttle_text(gpu->throttle_reasons).text : "none");
	put_number(out, gpu->power_watts);
	put_number(out, gpu->temperature_celsius);
	put_count(out, gpu->memory_used_bytes);
}

static void put_gpu_row(FILE *out, s64 time_ms, const struct nvl_node *node,
			const struct nvl_device *gpu)
{
	struct nvl_device unknown = {};

	nvl_fields_init(nvl_device_fields, &unknown);
	put_start(out, time_ms, node, gpu);
	put_text(out, gpu ? gpu->name : "");
	put_text(out, gpu ? nvl_name(&nvl_device_states, gpu->state) :
			    nvl_name(&nvl_node_states, node->state));
	put_gpu_values(out, node, gpu && nvl_device_reporting(gpu) ? gpu : &unknown);
	fputc('\n', out);
}

static int csv_begin(struct exporter *exporter, struct nvl_error *err)
{
	if (exporter->by_link)
		put_link_header(exporter->out);
	else
		put_gpu_header(exporter->out);
	return 0;
}

static void csv_add(struct exporter *exporter, const struct export_item *item)
{
	if (!exporter->by_link) {
		if (!item->dev || item->dev->type == NVL_DEVICE_TYPE_GPU)
			put_gpu_row(exporter->out, item->time_ms, item->node, item->dev);
	} else if (!item->dev || !item->dev->nr_ports) {
		put_link_row(exporter->out, item->time_ms, item->node, item->dev, NULL);
	} else {
		nvl_for_each_port(port, item->dev)
			if (export_wants_port(exporter, port))
				put_link_row(exporter->out, item->time_ms, item->node, item->dev,
					     port);
	}
}

const struct export_format export_csv = { .begin = csv_begin, .add = csv_add };
