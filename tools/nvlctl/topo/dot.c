// SPDX-License-Identifier: GPL-2.0
/* A Graphviz graph. Ids are our own numbers; outside text goes into labels alone, escaped. */
#include <stdlib.h>
#include <string.h>

#include "model/saved_info.h"
#include "topo.h"

struct graph {
	const struct nvl_domain *domain;
	size_t id;
	struct nvl_reach reach;
	const struct nvl_peer **ends; /* switches, and GPUs outside the snapshot */
	size_t nr_ends;
};

/* Within a label, Graphviz acts on backslashes and on HTML entities. */
static void print_escaped(const char *text)
{
	for (; *text; text++) {
		if (*text == '"' || *text == '\\')
			putchar('\\');
		putchar(*text);
		if (*text == '&')
			printf("amp;");
	}
}

static void print_label(const char *first, const char *second)
{
	printf("label=\"");
	print_escaped(first);
	if (*second)
		printf("\\n");
	print_escaped(second);
	putchar('"');
}

static void print_gpu(const struct graph *graph, const struct nvl_reach_gpu *gpu)
{
	const struct nvl_device *dev = gpu->dev;
	const bool ok = dev->state == NVL_DEVICE_STATE_OK;
	const size_t id = gpu - graph->reach.gpus;
	const struct nvl_reach_gpu *first = gpu;
	struct nvl_peer cpu, other;

	printf("\t\t\td%zug%zu [", graph->id, id);
	print_label(dev->name, ok ? dev->pci : nvl_name(&nvl_device_states, dev->state));
	printf("%s];\n", dev->state == NVL_DEVICE_STATE_LOST ? ", color=red" : "");
	if (!nvl_wiring_cpu(graph->domain, dev, &cpu))
		return;

	/* A CPU takes its id from the first of its GPUs. */
	for (size_t i = id; i-- && graph->reach.gpus[i].node == gpu->node;)
		if (nvl_wiring_cpu(graph->domain, graph->reach.gpus[i].dev, &other) &&
		    !strcmp(other.name, cpu.name))
			first = &graph->reach.gpus[i];
	if (first == gpu) {
		printf("\t\t\td%zuc%zu [", graph->id, id);
		print_label(cpu.name, nvl_system_cpu_name(graph->domain->system, dev));
		printf("];\n");
	}
	printf("\t\t\td%zuc%td -- d%zug%zu [label=\"C2C\"%s];\n", graph->id,
	       first - graph->reach.gpus, graph->id, id, cpu.inferred ? ", style=dashed" : "");
}

static void print_hosts(const struct graph *graph)
{
	const struct nvl_domain *domain = graph->domain;
	size_t next = 0;

	for (size_t i = 0; i < domain->nr_nodes; i++) {
		const struct nvl_node *node = domain->nodes[i];
		const size_t first = next;

		printf("\t\tsubgraph cluster_d%zuh%zu {\n\t\t\t", graph->id, i);
		print_label(node->name, node->state == NVL_NODE_LIVE ?
						"" :
						nvl_name(&nvl_node_states, node->state));
		printf(";\n");
		while (next < graph->reach.nr_gpus && graph->reach.gpus[next].node == node)
			print_gpu(graph, &graph->reach.gpus[next++]);
		/* Graphviz draws no empty cluster. */
		if (next == first)
			printf("\t\t\td%zuh%zu [label=\"no GPU seen\", shape=plain];\n", graph->id,
			       i);
		printf("\t\t}\n");
	}
	for (size_t i = 0; i < domain->nr_missing_trays; i++)
		printf("\t\td%zuv%zu [label=\"tray %lld\\n%s\", color=red];\n", graph->id, i,
		       domain->missing_trays[i].tray,
		       domain->nr_vacant ? "empty or missing" : "missing");
}

/* The number of the graph's node for @end, which is added on first use. */
static size_t end_id(struct graph *graph, const struct nvl_peer *end)
{
	const char *type = nvl_name(&nvl_device_types, end->type);

	for (size_t i = 0; i < graph->nr_ends; i++)
		if (graph->ends[i]->type == end->type && !strcmp(graph->ends[i]->name, end->name))
			return i;
	printf("\t\td%zue%zu [", graph->id, graph->nr_ends);
	print_label(*end->name ? end->name : type, end->inferred ? "(inferred)" : "");
	printf(", shape=ellipse%s];\n", end->inferred ? ", style=dashed" : "");
	*array_add(graph->ends, graph->nr_ends) = end;
	return graph->nr_ends - 1;
}

static const struct nvl_reach_gpu *far_gpu(const struct graph *graph,
					   const struct nvl_reach_gpu *gpu,
					   const struct nvl_peer *end)
{
	if (end->type != NVL_DEVICE_TYPE_GPU)
		return NULL;
	array_for_each(other, graph->reach.gpus, graph->reach.nr_gpus)
		if (other->node == gpu->node && !strcmp(other->dev->name, end->name))
			return other;
	return NULL;
}

/* Both GPUs know a direct bundle. It is drawn from the first, unless only the second reports. */
static bool drawn_from(const struct nvl_reach_gpu *gpu, const struct nvl_reach_gpu *far)
{
	array_for_each(bundle, far->bundles, far->nr_bundles)
		if (!strcmp(bundle->end.name, gpu->dev->name))
			return gpu->known == far->known ? gpu < far : gpu->known;
	return true;
}

static void print_bundle(struct graph *graph, const struct nvl_reach_gpu *gpu,
			 const struct nvl_bundle *bundle)
{
	const struct nvl_reach_gpu *far = far_gpu(graph, gpu, &bundle->end);
	size_t id;

	if (far && !drawn_from(gpu, far))
		return;
	id = far ? (size_t)(far - graph->reach.gpus) : end_id(graph, &bundle->end);
	printf("\t\td%zug%td -- d%zu%c%zu [style=%s", graph->id, gpu - graph->reach.gpus, graph->id,
	       far ? 'g' : 'e', id, bundle->end.inferred ? "dashed" : "solid");
	if (!gpu->known)
		printf(", color=gray");
	else if (bundle->working < bundle->links)
		printf(", color=red, penwidth=3, label=\"%lld/%lld\"", bundle->working,
		       bundle->links);
	else if (bundle->links > 1)
		printf(", label=\"%lld\"", bundle->links);
	printf("];\n");
}

void topo_dot(const struct topo *topo)
{
	struct nvl_saved_info saved = nvl_saved_info_of(topo->snap);

	printf("graph nvlfabric {\n\trankdir=LR;\n\tranksep=2;\n\tsplines=false;\n");
	printf("\tnode [shape=box];\n\tlabelloc=t;\n");
	printf("\tlabel=\"%s", nvl_snapshot_simulated(topo->snap) ? "SIMULATED\\n" : "");
	if (saved.any)
		printf("SAVED output %s\\n", nvl_saved_date(&saved).text);
	else if (topo->snap->replayed)
		printf("REPLAY\\n");
	printf("dashed: inferred, red: down, gray: unknown\";\n");

	nvl_for_each_domain(domain, &topo->domains) {
		struct graph graph = { domain, domain - topo->domains.list };

		nvl_reach_build(&graph.reach, domain);
		printf("\tsubgraph cluster_d%zu {\n\t\t", graph.id);
		print_label(nvl_domain_label(domain), domain->system ? domain->system->title : "");
		printf(";\n");
		print_hosts(&graph);
		array_for_each(gpu, graph.reach.gpus, topo->links ? graph.reach.nr_gpus : 0)
			array_for_each(bundle, gpu->bundles, gpu->nr_bundles)
				print_bundle(&graph, gpu, bundle);
		printf("\t}\n");
		free(graph.ends);
		nvl_reach_free(&graph.reach);
	}
	printf("}\n");
}
