// SPDX-License-Identifier: GPL-2.0
/* The processes that use a GPU. */
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/nvml/gpu.h"

#define FIRST_PROCESS_GUESS 64
#define MAX_PROCESSES 4096
#define MEMORY_STEP_BYTES (256LL << 20)

static void add_process(struct nvml_gpu *gpu, const struct nvml_process *found)
{
	struct nvl_process *process = nvl_process_add(gpu->dev);
	char path[PATH_MAX] = "";

	process->pid = found->pid;
	process->memory_bytes = nvml_known(found->used_gpu_memory);
	if (!nvml_gpu_call(gpu, process_name, found->pid, path, sizeof(path) - 1))
		nvl_text_set(process->name, basename(path));
}

/* Unlike a read of /proc, this cannot block. */
static size_t count_running(const struct nvl_device *dev)
{
	size_t count = 0;

	nvl_for_each_process(process, dev)
		count += getpgid((pid_t)process->pid) >= 0 || errno != ESRCH;
	return count;
}

static void list_processes(struct nvml_gpu *gpu)
{
	unsigned int room = FIRST_PROCESS_GUESS, count, ret;
	struct nvml_process *list = NULL;

	do {
		list = xrealloc(list, room, sizeof(*list));
		count = room;
		ret = nvml_ask(gpu, processes, &count, list);
		room *= 4;
	} while (ret == NV_ERROR_INSUFFICIENT_SIZE && room <= MAX_PROCESSES);

	gpu->dev->processes_listed_ms = nvl_boot_ms();
	free(gpu->dev->processes);
	gpu->dev->processes = NULL;
	gpu->dev->nr_processes = 0;
	gpu->dev->process_count = ret ? NVL_UNKNOWN : (s64)count;
	for (unsigned int i = 0; !ret && i < count; i++)
		add_process(gpu, &list[i]);
	free(list);
	gpu->processes_ms = gpu->fault ? 0 : nvl_monotonic_ms();
	gpu->listed_memory_bytes = max(gpu->dev->memory_used_bytes, 0LL);
	gpu->listed_running = count_running(gpu->dev);
}

/*
 * The list takes the driver's write lock, so it is read rarely. A job that starts or ends shows
 * sooner, because it changes the memory in use, or because a listed process is gone.
 */
static bool processes_due(const struct nvml_gpu *gpu)
{
	s64 used = max(gpu->dev->memory_used_bytes, 0LL), before = gpu->listed_memory_bytes;

	return gpu->periods.processes_ms &&
	       (!gpu->processes_ms || used / 2 > before || before / 2 > used ||
		llabs(used - before) >= MEMORY_STEP_BYTES ||
		count_running(gpu->dev) != gpu->listed_running ||
		nvl_monotonic_ms() - gpu->processes_ms >= gpu->periods.processes_ms);
}

void nvml_read_processes(struct nvml_gpu *gpu)
{
	if (processes_due(gpu))
		list_processes(gpu);
}
