// SPDX-License-Identifier: GPL-2.0
#include "format/job_report.h"

#include <string.h>

#include "format/report.h"
#include "format/wrap.h"
#include "model/figures.h"
#include "model/narrow.h"

#define JOB_ROW "%-10.10s %5s %8s %5s %8s %8s %5s"
#define GPU_ROW "%4s %7s %6s %6s %7s %6s %4s %6s %5s"
/* What the rows leave of 80 columns. */
#define JOB_WIDTH 22
#define GPU_WIDTH 18

static struct nvl_short_text gigabytes(double rate)
{
	struct nvl_short_text text = nvl_number_text(rate / 1e9, "");

	if (rate < 99.95e9)
		nvl_text_setf(text.text, "%.1f", rate / 1e9);
	return text;
}

/* A name is never cut, since it may be wanted for --job. A long one takes a line of its own. */
static void print_name(FILE *out, const char *name, int width)
{
	if ((int)strlen(name) > width)
		fprintf(out, "  %s\n%*s", name, width + 3, "");
	else
		fprintf(out, "  %-*s ", width, name);
}

/* A sum that leaves out a GPU is a lower bound. */
static struct nvl_long_text job_rate(const struct nvl_job_group *group, enum nvl_path path)
{
	size_t rated;
	double rate = nvl_traffic_rate(nvl_job_traffic(group, path, &rated));

	return nvl_textf("%s%s", rated && rated < group->nr_gpus ? ">=" : "", gigabytes(rate).text);
}

static void print_job_row(FILE *out, const struct nvl_job_group *group)
{
	struct nvl_traffic nvlink = nvl_job_traffic(group, NVL_PATH_NVLINK, NULL);

	print_name(out, group->label, JOB_WIDTH);
	fprintf(out, JOB_ROW "\n", group->user[0] ? group->user : "-",
		nvl_number_text((double)group->nr_gpus, "").text,
		job_rate(group, NVL_PATH_NVLINK).text,
		nvl_number_text(100 * nvl_traffic_load(nvlink), "%").text,
		job_rate(group, NVL_PATH_C2C).text, job_rate(group, NVL_PATH_NETWORK).text,
		nvl_number_text(100 * nvl_job_spread(group, NVL_FIGURE_BUSY).mean, "%").text);
}

static void print_gpu_row(FILE *out, const struct nvl_job_gpu *gpu, const struct nvl_spread *spread)
{
	double difference = round(100 * nvl_job_difference(gpu, spread));
	double figures[NVL_NR_FIGURES];
	struct nvl_short_text rank =
		nvl_number_text(gpu->process->rank < 0 ? NAN : (double)gpu->process->rank, "");

	for (enum nvl_figure figure = 0; figure < NVL_NR_FIGURES; figure++)
		figures[figure] = nvl_gpu_figure(gpu->node, gpu->dev, figure);
	print_name(out, nvl_textf("%s %s", gpu->node->name, gpu->dev->name).text, GPU_WIDTH);
	if (!nvl_device_is_current(gpu->node, gpu->dev)) {
		fprintf(out, "%4s %7s\n", rank.text, nvl_name(&nvl_device_states, gpu->dev->state));
		return;
	}
	fprintf(out, GPU_ROW "\n", rank.text, gigabytes(figures[NVL_FIGURE_RECENT_NVLINK]).text,
		fabs(difference) > 0 ? nvl_textf("%+.0f%%", difference).text :
				       nvl_number_text(fabs(difference), "%").text,
		gigabytes(figures[NVL_FIGURE_RECENT_C2C]).text,
		gigabytes(figures[NVL_FIGURE_NETWORK]).text,
		gigabytes(figures[NVL_FIGURE_PCIE]).text,
		nvl_number_text(100 * figures[NVL_FIGURE_BUSY], "%").text,
		nvl_number_text(100 * figures[NVL_FIGURE_TENSOR], "%").text,
		nvl_number_text(figures[NVL_FIGURE_SM_CLOCK] / 1e6, "").text);
}

/* Whether it is charged a share of an adapter that also serves GPUs of no process of its own. */
static bool has_part_of_an_adapter(const struct nvl_job_group *group)
{
	const struct nvl_job_gpu *end = group->gpus + group->nr_gpus;

	nvl_for_each_job_gpu(first, group) {
		if (first > group->gpus && first[-1].node == first->node)
			continue;
		nvl_for_each_adapter(adapter, first->node) {
			double share = 0;

			for (const struct nvl_job_gpu *gpu = first;
			     gpu < end && gpu->node == first->node; gpu++)
				share += nvl_adapter_share(adapter, gpu->dev);
			if (share > 0 && share < 0.999)
				return true;
		}
	}
	return false;
}

static void print_path(FILE *out, const struct nvl_job_group *group, enum nvl_path path)
{
	size_t rated;
	struct nvl_traffic sum = nvl_job_traffic(group, path, &rated);

	fprintf(out, "  %-8s ", nvl_name(&nvl_path_labels, path));
	if (!rated) {
		fputs("no data\n", out);
		return;
	}
	fprintf(out, "TX %9s  RX %9s", nvl_rate_text(sum.tx).text, nvl_rate_text(sum.rx).text);
	if (!isnan(nvl_traffic_load(sum)))
		fprintf(out, "  %3.0f%% of capacity", 100 * nvl_traffic_load(sum));
	if (rated < group->nr_gpus)
		fprintf(out, " (over %zu GPU%s)", rated, rated == 1 ? "" : "s");
	else if (sum.shared && has_part_of_an_adapter(group))
		fputs(" (estimated)", out);
	fputc('\n', out);
}

static struct nvl_long_text gpu_with_rate(const struct nvl_job_group *group, double rate)
{
	const struct nvl_job_gpu *gpu =
		array_find(each, group->gpus, group->nr_gpus,
			   nvl_gpu_figure(each->node, each->dev, NVL_FIGURE_RECENT_NVLINK) == rate);

	return gpu ? nvl_textf("%s %s", gpu->node->name, gpu->dev->name) : nvl_textf("a GPU");
}

static void print_balance(FILE *out, const struct nvl_job_group *group,
			  const struct nvl_spread *spread)
{
	struct nvl_sentence text;

	if (!nvl_spread_compares(spread))
		return;
	nvl_text_setf(
		text.text,
		"the busiest GPU has %.2f times the mean NVLink rate: %s is at %s, the median at %s, and %s at %s",
		spread->max / spread->mean, gpu_with_rate(group, spread->max).text,
		nvl_rate_text(spread->max).text, nvl_rate_text(spread->median).text,
		gpu_with_rate(group, spread->min).text, nvl_rate_text(spread->min).text);
	nvl_wrap_print(out, "  balance ", 11, text.text);
}

/* The sums come last, where a terminal leaves them in sight. */
static void print_job(FILE *out, const struct nvl_job_group *group,
		      const struct nvl_selection *selection)
{
	struct nvl_spread spread = nvl_job_spread(group, NVL_FIGURE_RECENT_NVLINK);
	struct nvl_long_text title = nvl_job_title(group->job, group->label);

	fprintf(out, "\n%s%s%s\n", title.text, group->job->kind && group->user[0] ? " of " : "",
		group->job->kind ? group->user : "");
	print_name(out, "rates in GB/s", GPU_WIDTH);
	fprintf(out, GPU_ROW "\n", "rank", "NVLink", "diff", "C2C", "network", "PCIe", "busy",
		"tensor", "MHz");
	nvl_for_each_job_gpu(gpu, group)
		if (nvl_selection_has_gpu(selection, gpu->node, gpu->dev))
			print_gpu_row(out, gpu, &spread);
	fprintf(out, "  all the traffic of its %zu GPU%s now, whoever caused it:\n", group->nr_gpus,
		group->nr_gpus == 1 ? "" : "s");
	for (enum nvl_path path = 0; path < NVL_NR_PATHS; path++)
		print_path(out, group, path);
	print_balance(out, group, &spread);
}

static void print_job_table(FILE *out, const struct nvl_jobs *jobs)
{
	fputs("\njobs, with all the traffic of their GPUs in GB/s (--job ID gives each GPU):\n",
	      out);
	print_name(out, "job", JOB_WIDTH);
	fprintf(out, JOB_ROW "\n", "user", "GPUs", "NVLink", "load", "C2C", "network", "busy");
	nvl_for_each_job(group, jobs)
		print_job_row(out, group);
}

/* In place of the hosts' reports, which would bury the job's table. */
static void print_heading(FILE *out, const struct nvl_snapshot *snap,
			  const struct nvl_snapshot *narrow, const struct nvl_selection *selection)
{
	struct nvl_totals totals;

	nvl_report_labels(out, snap);
	nvl_report_problems(out, snap);
	nvl_totals_init(&totals);
	nvl_for_each_node(node, narrow)
		nvl_totals_add_node(&totals, node);
	fprintf(out, "only %s (--links adds each host and link)\n", selection->text);
	if (totals.nodes)
		nvl_report_totals(out, &totals);
}

void nvl_report_selection(FILE *out, const struct nvl_snapshot *snap,
			  const struct nvl_selection *selection, bool all_links)
{
	struct nvl_snapshot *narrow = nvl_snapshot_select(snap, selection);
	struct nvl_jobs jobs;

	if (nvl_selection_by_process(selection) && (!all_links || !narrow->nr_nodes))
		print_heading(out, snap, narrow, selection);
	else
		nvl_report(out, narrow, all_links);
	nvl_snapshot_free(narrow);

	nvl_selection_jobs(&jobs, snap, selection);
	if (nvl_selection_active(selection)) {
		nvl_for_each_job(group, &jobs)
			if (nvl_selection_has_job(selection, group))
				print_job(out, group, selection);
	} else if (jobs.count) {
		print_job_table(out, &jobs);
	}
	nvl_jobs_free(&jobs);
}
