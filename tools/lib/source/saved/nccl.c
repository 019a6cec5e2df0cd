// SPDX-License-Identifier: GPL-2.0
/* The file that NCCL_TOPO_DUMP_FILE names. Like "topo -m", it counts links and does not name them. */
#include <stdlib.h>

#include "source/saved/format.h"

#define SWITCH_CLASS "0x068000"
#define MAX_BUNDLES 4096

/* The links from one GPU to another, which the file may not have described yet. */
struct bundle {
	int gpu;
	char target[NVL_TEXT_SIZE];
	u8 count;
};

struct saved_nccl {
	char pci[NVL_TEXT_SIZE]; /* of the innermost device */
	struct bundle *bundles;
	size_t nr_bundles;
};

static const char *attribute(const char **attributes, const char *name)
{
	for (; *attributes; attributes += 2)
		if (!strcmp(attributes[0], name))
			return attributes[1];
	return "";
}

static void add_links(struct saved_nccl *nccl, struct saved_output *output, const char **attributes)
{
	struct saved_gpu *gpu = saved_output_gpu(output);
	const char *digits = attribute(attributes, "count");
	struct bundle *bundle;
	s64 count;

	if (!gpu || !saved_read_number(&digits, &count) || count > NVL_MAX_PORTS)
		return;
	if (!strcmp(attribute(attributes, "tclass"), SWITCH_CLASS)) {
		gpu->links_to_switches = min(gpu->links_to_switches + count, (s64)NVL_MAX_PORTS);
	} else if (nccl->nr_bundles < MAX_BUNDLES) {
		bundle = array_add(nccl->bundles, nccl->nr_bundles);
		bundle->gpu = output->gpu;
		bundle->count = count;
		saved_read_pci(attribute(attributes, "target"), bundle->target);
	}
}

void saved_nccl_element(struct saved_nccl **nccl, struct saved_output *output, const char *name,
			const char **attributes)
{
	const char *digits = attribute(attributes, "dev");
	struct saved_gpu *gpu;
	s64 index;

	*nccl = *nccl ?: xzalloc(sizeof(**nccl));
	if (!strcmp(name, "pci")) {
		(*nccl)->pci[0] = '\0';
		saved_read_pci(attribute(attributes, "busid"), (*nccl)->pci);
	} else if (!strcmp(name, "nvlink")) {
		add_links(*nccl, output, attributes);
	} else if (!strcmp(name, "gpu") && saved_read_number(&digits, &index)) {
		if (index < NVL_MAX_DEVICES && saved_gpu_at(&output->sample, (int)index)) {
			nvl_error_set(
				&output->problem,
				"is NCCL's topology of several hosts; only one host's is read");
			output->gpu = -1;
			return;
		}
		gpu = saved_output_add_gpu(output, index);
		if (gpu)
			nvl_text_set(gpu->dev.pci, (*nccl)->pci);
	}
}

void saved_nccl_end(struct saved_nccl *nccl, struct saved_output *output, bool complete)
{
	if (!nccl)
		return;
	/* In a file that is cut short, a GPU would seem to lack links. */
	for_each_gpu(gpu, &output->sample)
		gpu->parts = complete ? PART_TOPOLOGY : 0;
	array_for_each(bundle, nccl->bundles, nccl->nr_bundles)
		for_each_gpu(target, &output->sample)
			if (bundle->target[0] && !strcmp(target->dev.pci, bundle->target))
				output->sample.gpus[bundle->gpu].links_to[target->index] =
					bundle->count;
	free(nccl->bundles);
	free(nccl);
}
