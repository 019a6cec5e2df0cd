// SPDX-License-Identifier: GPL-2.0
/* A row and a column for each GPU of a domain, with the links between them. */
#include <string.h>

#include "format/report.h"
#include "topo.h"

static void print_cell(const struct nvl_reach_gpu *a, const struct nvl_reach_gpu *b, int width)
{
	struct nvl_reach_path path = nvl_reach_path(a, b);
	struct nvl_short_text cell;

	if (a == b)
		nvl_text_set(cell.text, "X");
	else if (path.links == NVL_UNKNOWN)
		nvl_text_set(cell.text, "?");
	else if (!path.links && !path.inferred)
		nvl_text_set(cell.text, "-");
	else
		nvl_text_setf(cell.text, "%s%lld", path.inferred ? "~" : "", path.links);
	printf(" %*s", width, cell.text);
}

static void print_matrix(const struct nvl_reach *reach)
{
	int node_width = 0, gpu_width = 0, width = reach->nr_gpus > 1000 ? 4 : 3;

	array_for_each(gpu, reach->gpus, reach->nr_gpus) {
		node_width = max(node_width, (int)strlen(gpu->node->name));
		gpu_width = max(gpu_width, (int)strlen(gpu->dev->name));
	}
	printf("%*s", width + 1 + node_width + 1 + gpu_width, "");
	for (size_t column = 0; column < reach->nr_gpus; column++)
		printf(" %*zu", width, column);
	putchar('\n');

	array_for_each(row, reach->gpus, reach->nr_gpus) {
		printf("%*td %-*s %-*s", width, row - reach->gpus, node_width, row->node->name,
		       gpu_width, row->dev->name);
		array_for_each(column, reach->gpus, reach->nr_gpus)
			print_cell(row, column, width);
		putchar('\n');
	}
}

void topo_matrix(const struct topo *topo)
{
	nvl_report_labels(stdout, topo->snap);
	nvl_for_each_domain(domain, &topo->domains) {
		struct nvl_reach reach;

		nvl_reach_build(&reach, domain);
		topo_print_title(domain);
		if (reach.nr_gpus)
			print_matrix(&reach);
		putchar('\n');
		nvl_reach_free(&reach);
	}
	puts("N: working NVLinks between the two   ~N: by inferred wiring   -: none   ?: unknown");
}
