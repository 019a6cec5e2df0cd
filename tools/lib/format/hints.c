// SPDX-License-Identifier: GPL-2.0
#include "format/hints.h"

#include <string.h>

#include "format/json.h"
#include "format/wrap.h"

#define FEW_HINTS 8UL
#define INDENT 11

static bool is_stated(const struct nvl_hint *hint, const struct nvl_health *health)
{
	return health && hint->kind == NVL_HINT_STRAGGLER && hint->nr_gpus == 1 &&
	       array_find(finding, health->findings, health->nr_findings,
			  !strcmp(finding->rule, "gpu-lag") &&
				  nvl_hint_has_gpu(hint, finding->at.node, finding->at.device));
}

static void print_hint(FILE *out, const struct nvl_hint *hint, const struct nvl_health *health)
{
	struct nvl_sentence text = nvl_hint_text(hint);

	if (is_stated(hint, health))
		nvl_text_setf(text.text, "%s: why %s %s lags",
			      nvl_job_title(hint->job, hint->job_label).text,
			      hint->gpus->node->name, hint->gpus->dev->name);
	fputc('\n', out);
	nvl_wrap_print(out, nvl_textf("hint %s:", nvl_name(&nvl_hint_kinds, hint->kind)).text,
		       INDENT, text.text);
	array_for_each(cause, hint->causes, hint->nr_causes)
		nvl_wrap_print(out, cause == hint->causes ? "  causes   -" : "           -",
			       INDENT + 2, *cause);
}

void nvl_hints_print(FILE *out, const struct nvl_hints *hints, const struct nvl_health *health,
		     bool all)
{
	size_t shown = all ? hints->count : min(hints->count, FEW_HINTS);

	array_for_each(hint, hints->list, shown)
		print_hint(out, hint, health);
	if (shown < hints->count)
		fprintf(out, "\nand %zu more hints (nvlctl check --all lists them)\n",
			hints->count - shown);
}

static void add_hint(struct json_object *object, const struct nvl_hint *hint)
{
	struct json_object *array;

	nvl_json_add_text(object, "name", nvl_name(&nvl_hint_kinds, hint->kind));
	if (hint->job->kind) {
		bool joined = strcmp(hint->job_label, nvl_job_label(hint->job));
		struct json_object *job = json_object_new_object();

		nvl_json_add_text(job, "kind", nvl_name(&nvl_job_kinds, hint->job->kind));
		nvl_json_add_text(job, "id", joined ? "" : hint->job->id);
		nvl_json_add_text(job, "name", joined ? hint->job_label : hint->job->name);
		nvl_json_add(object, "job", job);
	}
	nvl_json_add_text(object, "user", hint->gpus->process->user);
	array = nvl_json_add_array(object, "gpus");
	array_for_each(gpu, hint->gpus, hint->nr_gpus) {
		struct json_object *element = nvl_json_append_object(array);

		nvl_json_add_text(element, "node", gpu->node->name);
		nvl_json_add_text(element, "device", gpu->dev->name);
		nvl_json_add_s64(element, "rank", gpu->process->rank);
	}
	nvl_json_add_text(object, "summary", hint->summary);
	array = nvl_json_add_array(object, "causes");
	array_for_each(cause, hint->causes, hint->nr_causes)
		json_object_array_add(array, json_object_new_string(*cause));
}

void nvl_json_add_hints(struct json_object *object, const struct nvl_hints *hints)
{
	struct json_object *array = nvl_json_add_array(object, "hints");

	nvl_for_each_hint(hint, hints)
		add_hint(nvl_json_append_object(array), hint);
}
