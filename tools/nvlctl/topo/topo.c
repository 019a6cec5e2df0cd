// SPDX-License-Identifier: GPL-2.0
#include "topo.h"

#include <errno.h>

#include "../verb.h"

/* A matrix grows with the square of this. */
#define MAX_MATRIX_GPUS 1024

static int check_size(const struct topo *topo, struct nvl_error *err)
{
	nvl_for_each_domain(domain, &topo->domains)
		if (domain->totals.gpus > MAX_MATRIX_GPUS)
			return nvl_fail(
				err, E2BIG,
				"domain %s has %lld GPUs and a matrix holds %d; use the tree or --dot",
				nvl_domain_label(domain), domain->totals.gpus, MAX_MATRIX_GPUS);
	return 0;
}

static int run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	const bool matrix = nvl_arg(args, "matrix");
	const bool json = nvl_arg(args, "json");
	const bool dot = nvl_arg(args, "dot");
	void (*print)(const struct topo *topo);
	struct nvl_snapshot *snap;
	struct topo topo;
	int ret;

	if (matrix + json + dot > 1)
		return nvl_fail(err, EINVAL, "choose one of --matrix, --dot and --json");
	print = matrix ? topo_matrix : json ? topo_json : dot ? topo_dot : topo_tree;
	ret = verb_snapshot(settings, &snap, err);
	if (ret)
		return ret;

	topo = (struct topo){ .snap = snap, .links = !nvl_arg(args, "brief") };
	nvl_domains_build(&topo.domains, snap);
	if (matrix || json)
		ret = check_size(&topo, err);
	if (!ret)
		print(&topo);
	nvl_domains_free(&topo.domains);
	nvl_snapshot_free(snap);
	return ret;
}

static const struct nvl_option options[] = {
	{ "brief", NULL, "stop at the GPUs; list no single links" },
	{ "matrix", NULL, "print how many links join each pair of GPUs" },
	{ "dot", NULL, "print a graph for Graphviz" },
	{ "json", NULL, "print the tree and the matrix as JSON" },
	{}
};

static const struct verb topo_verb = {
	.name = "topo",
	.summary = "Show what is wired to what",
	.options = options,
	.reads_source = true,
	.run = run,
};
VERB(topo_verb);
