// SPDX-License-Identifier: GPL-2.0
#include "source/source.h"

#include <string.h>

#include "adapters/watch.h"
#include "base/clock.h"
#include "model/rates.h"

#define MAX_SOURCE_TYPES 32

static const struct nvl_source_type *by_rank[MAX_SOURCE_TYPES + 1];

static int compare_types(const void *left, const void *right)
{
	const struct nvl_source_type *a = *(const struct nvl_source_type *const *)left;
	const struct nvl_source_type *b = *(const struct nvl_source_type *const *)right;

	return a->rank - b->rank ?: strcmp(a->name, b->name);
}

static void sort_types(void)
{
	size_t count = __stop_nvl_source_types - __start_nvl_source_types;

	if (count > MAX_SOURCE_TYPES)
		abort();
	memcpy(by_rank, __start_nvl_source_types, count * sizeof(*by_rank));
	qsort(by_rank, count, sizeof(*by_rank), compare_types);
}

const struct nvl_source_type *const *nvl_source_types(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, sort_types);
	return by_rank;
}

const struct nvl_source_type *nvl_source_type_find(const char *name)
{
	nvl_for_each_source_type(type)
		if (!strcmp((*type)->name, name))
			return *type;
	return NULL;
}

void nvl_source_init(struct nvl_source *source, const struct nvl_source_type *type)
{
	source->type = type;
	source->rates = nvl_rates_new();
}

int nvl_source_open(const struct nvl_source_type *type, const struct nvl_source_config *config,
		    struct nvl_source **source, struct nvl_error *err)
{
	int ret = 0;

	if (type->open)
		ret = type->open(config, source, err);
	else
		*source = xzalloc(sizeof(**source));
	if (ret) {
		*source = NULL;
		return ret;
	}
	nvl_source_init(*source, type);
	nvl_text_set((*source)->host_name, config->host_name ?: "");
	return 0;
}

/* The module may be fed by a simulator, whose GPUs have nothing to do with real adapters. */
static void add_adapters(struct nvl_adapter_watch *adapters, struct nvl_snapshot *snap)
{
	struct nvl_node *host = snap->nodes;

	if (snap->nr_nodes && host->state == NVL_NODE_LIVE && !host->simulated && !snap->replayed &&
	    !host->instance[0])
		nvl_adapter_watch_report(adapters, host, snap->clock_ms);
}

int nvl_source_read(struct nvl_source *source, struct nvl_snapshot **snap, struct nvl_error *err)
{
	int ret;

	*snap = nvl_snapshot_new();
	(*snap)->time_ms = nvl_wall_ms();
	(*snap)->clock_ms = nvl_monotonic_ms();
	ret = source->type->read(source, *snap, err);
	if (ret) {
		nvl_snapshot_free(*snap);
		*snap = NULL;
		return ret;
	}
	nvl_rates_apply(source->rates, *snap);
	add_adapters(source->adapters, *snap);
	if (source->own_rack)
		nvl_own_rack_declare(source->own_rack, *snap);
	return 0;
}

int nvl_source_control(struct nvl_source *source, const struct nvl_request *request,
		       struct nvl_error *err)
{
	int ret;

	if (request->kind == NVL_REQUEST_INTERVAL)
		nvl_adapter_watch_set_interval(source->adapters, request->value);
	else if (request->kind == NVL_REQUEST_REFRESH)
		nvl_adapter_watch_refresh(source->adapters);
	ret = source->type->control ? source->type->control(source, request, err) : 0;
	nvl_adapter_watch_wait(source->adapters);
	return ret;
}

void nvl_source_close(struct nvl_source *source)
{
	nvl_adapter_watch_close(source->adapters);
	nvl_rates_free(source->rates);
	if (source->own_rack)
		nvl_own_rack_free(source->own_rack);
	free(source->own_rack);
	if (source->type->close)
		source->type->close(source);
	else
		free(source);
}
