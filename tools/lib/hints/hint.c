// SPDX-License-Identifier: GPL-2.0
/* Writing and reading one hint. */
#include <string.h>

#include "hints/finders.h"

/* The journal smooths rates over ten seconds, and a watch of that length falls a little short. */
#define SETTLED_MS 8000

NVL_NAMES(nvl_hint_kinds, "network-not-nvlink", "straggler", "c2c-near-capacity");

void nvl_hint_add_gpu(struct nvl_hint *hint, const struct nvl_job_gpu *gpu)
{
	*array_add(hint->gpus, hint->nr_gpus) = *gpu;
}

void nvl_hint_add_cause(struct nvl_hint *hint, const char *fmt, ...)
{
	char text[NVL_SENTENCE_SIZE];
	va_list args;

	va_start(args, fmt);
	nvl_text_vformat(text, sizeof(text), fmt, args);
	va_end(args);
	*array_add(hint->causes, hint->nr_causes) = xstrdup(text);
}

struct nvl_long_text nvl_hint_gpus_text(const struct nvl_hint *hint)
{
	const struct nvl_job_gpu *first = hint->gpus, *last = &hint->gpus[hint->nr_gpus - 1];

	if (hint->nr_gpus == 1)
		return nvl_textf("%.64s %.16s", first->node->name, first->dev->name);
	if (hint->nr_gpus == 2)
		return nvl_textf("%.48s %.16s and %.48s %.16s", first->node->name, first->dev->name,
				 last->node->name, last->dev->name);
	if (first->node == last->node)
		return nvl_textf("%zu GPUs of %.64s", hint->nr_gpus, first->node->name);
	return nvl_textf("%zu GPUs", hint->nr_gpus);
}

struct nvl_sentence nvl_hint_text(const struct nvl_hint *hint)
{
	struct nvl_sentence text;

	nvl_text_setf(text.text, "%s: %s", nvl_job_title(hint->job, hint->job_label).text,
		      hint->summary);
	return text;
}

bool nvl_hint_has_gpu(const struct nvl_hint *hint, const char *node, const char *device)
{
	return array_find(gpu, hint->gpus, hint->nr_gpus,
			  !strcmp(gpu->node->name, node) && !strcmp(gpu->dev->name, device));
}

/* A process in no job beside one in a job is taken for a service, such as a monitor or MPS. */
bool nvl_gpu_has_other_job(const struct nvl_device *dev, const struct nvl_process *own)
{
	return array_find(other, dev->processes, dev->nr_processes,
			  (other->job.kind || !own->job.kind) && !nvl_same_job(other, own));
}

bool nvl_gpu_has_settled(const struct nvl_device *dev)
{
	return dev->window_ms >= SETTLED_MS;
}

void nvl_hint_add_caveat(struct nvl_hint *hint, const char *phase)
{
	const struct nvl_device *dev = hint->gpus->dev;

	if (!nvl_gpu_has_settled(dev))
		nvl_hint_add_cause(
			hint,
			"maybe only %s, as this rests on %s; nvlctl check --window 10 watches longer",
			phase,
			dev->window_ms > 0 ? nvl_duration_text(dev->window_ms).text : "one sample");
}
