/* SPDX-License-Identifier: GPL-2.0 */
/* The snapshot on screen, what is known about it, and the user's selection. */
#ifndef NVLTOP_SCENE_H
#define NVLTOP_SCENE_H

#include "health/health.h"
#include "hints/hints.h"
#include "model/domain.h"

/* A link, or with NULLs from the end, a device or a host. */
struct part {
	const struct nvl_node *node;
	const struct nvl_device *dev;
	const struct nvl_port *port;
};

struct scene {
	const struct nvl_snapshot *snap; /* NULL until the first arrives */
	/* With --job, --gpus or --mine, that is the narrowed copy of the whole snapshot. */
	const struct nvl_selection *selection;
	const struct nvl_snapshot *whole;
	struct nvl_snapshot *narrowed; /* or NULL */
	struct nvl_domains domains;
	struct nvl_domains whole_domains; /* only if narrowed */
	struct nvl_health health;
	size_t nr_counted; /* the findings after these are acknowledged */
	struct nvl_hints hints; /* these point into the whole */
	struct blame *blames;
	size_t nr_blames;

	/* The selection, as far down as there is anything to select. */
	const struct nvl_domain *domain;
	struct part at;

	/* The same by name, so that it survives the next snapshot even if the part is missing. */
	struct {
		char domain[NVL_TEXT_SIZE];
		char node[NVL_TEXT_SIZE];
		char device[NVL_TEXT_SIZE];
		char port[NVL_TEXT_SIZE];
	} wanted;
};

/* Into a cleared scene, which must be cleared again before @snap changes. */
void scene_load(struct scene *scene, const struct nvl_snapshot *snap,
		const struct nvl_thresholds *limits, const struct nvl_selection *selection);
void scene_clear(struct scene *scene);

/* Where @part has NULLs, the same device and link stay selected if the new host has them. */
void scene_select(struct scene *scene, struct part part);
void scene_select_domain(struct scene *scene, const char *id);
/* A link by name. It need not be here yet, as in a domain of which only the sums are known. */
void scene_select_place(struct scene *scene, const char *domain, const struct nvl_place *at);
/* The first GPU of the selected domain. */
void scene_select_first(struct scene *scene);
/* The suspect or, if that is a switch or a domain, its first victim. */
void scene_select_finding(struct scene *scene, const struct nvl_finding *finding);
/* The first GPU that it is about, or else of its job, among those on screen. */
void scene_select_hint(struct scene *scene, const struct nvl_hint *hint);
/* The GPU so many places along the domain, from host to host. */
void scene_step_gpu(struct scene *scene, int steps);

/* As nvl_node_gpus() in a rack, where people go by module. Elsewhere they go by name. */
size_t host_gpus(const struct nvl_node *node, const struct nvl_device **gpus);

struct part scene_locate(const struct scene *scene, const char *node, const char *device,
			 const char *port);
/* Where a GPU of the whole snapshot is on screen. It has no device if it has been left out. */
struct part scene_shown_gpu(const struct scene *scene, const struct nvl_job_gpu *gpu);
/* Whether the finding is about a domain of which only the sums have been fetched. */
bool scene_lacks_links(const struct scene *scene, const struct nvl_finding *finding);
/* The worst finding that blames this part or one that holds it, or NULL. */
const struct nvl_finding *scene_finding(const struct scene *scene, struct part part);
/* The same among warnings and failures. An unknown verdict does not make a link suspect. */
const struct nvl_finding *scene_fault(const struct scene *scene, struct part part);

#endif
