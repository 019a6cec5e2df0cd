// SPDX-License-Identifier: GPL-2.0
#include "saved.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <zstd.h>

#include "base/json_path.h"
#include "base/map.h"
#include "config/file.h"
#include "format/recording.h"
#include "record/folder.h"
#include "result_json.h"

#define NOT_SAVED 1
/* Hosts' clocks differ, and the tasks of a job do not all start at once. */
#define TASK_SKEW_MS 60000
#define MARKER "\"" RESULT_FORMAT "\""

/* Where the kept measurement of a GPU came from. */
struct origin {
	size_t index; /* in the run's GPUs */
	size_t task;
	s64 start_ms;
	s64 elapsed_ms;
};

struct merge {
	struct result *run;
	size_t nr_tasks;
	struct nvl_map origins;
	struct nvl_map ranks;
	bool from_one_task; /* the run's total is still that task's own */
};

/* Tasks that see one GPU each all call it gpu0, so the UUID tells them apart. */
static struct origin *find_origin(struct merge *merge, const struct gpu_result *gpu)
{
	char *key = xasprintf("%s\n%s", gpu->node, gpu->uuid[0] ? gpu->uuid : gpu->device);
	struct origin *origin = nvl_map_obtain(&merge->origins, key, sizeof(*origin));

	free(key);
	return origin;
}

static bool lies_apart(const struct result *task, s64 start_ms, s64 elapsed_ms, s64 slack_ms)
{
	return task->start_ms - slack_ms > start_ms + elapsed_ms ||
	       start_ms - slack_ms > task->start_ms + task->elapsed_ms;
}

static int refuse_other_run(const struct merge *merge, const struct result *task,
			    struct nvl_error *err)
{
	return nvl_fail(err, EBADMSG,
			"there are several runs, from %s and %s; give each its own file or folder",
			nvl_time_text(merge->run->start_ms).text,
			nvl_time_text(task->start_ms).text);
}

static bool is_other_run(struct merge *merge, const struct result *task)
{
	const struct result *run = merge->run;
	void **seen = nvl_map_slot(&merge->ranks, nvl_textf("%lld", task->task).text);

	if (*seen && task->task != NVL_UNKNOWN)
		return true;
	*seen = merge;
	if (merge->nr_tasks && lies_apart(task, run->start_ms, run->elapsed_ms, TASK_SKEW_MS))
		return true;
	for_each_gpu(gpu, task) {
		const struct origin *origin = find_origin(merge, gpu);

		if (task->task == NVL_UNKNOWN && origin->task &&
		    lies_apart(task, origin->start_ms, origin->elapsed_ms, 0))
			return true;
	}
	return false;
}

static void add_gpu(struct merge *merge, const struct result *task, const struct gpu_result *gpu)
{
	struct origin *origin = find_origin(merge, gpu);
	struct result *run = merge->run;

	/* Each task of a host counted all of its GPUs' traffic, so only one of them may count. */
	if (origin->task && origin->elapsed_ms >= task->elapsed_ms)
		return;
	if (!origin->task) {
		origin->index = run->nr_gpus;
		result_add_gpu(run);
	}
	*origin =
		(struct origin){ origin->index, merge->nr_tasks, task->start_ms, task->elapsed_ms };
	run->gpus[origin->index] = *gpu;
}

static bool failed(const struct result *result)
{
	return result->exit_code > 0 || result->signal != NVL_UNKNOWN;
}

static int add_task(struct merge *merge, const struct result *task, struct nvl_error *err)
{
	struct result *run = merge->run;
	size_t kept = 0;

	if (is_other_run(merge, task))
		return refuse_other_run(merge, task, err);
	if (!merge->nr_tasks++ || (failed(task) && !failed(run))) {
		nvl_text_set(run->command, task->command);
		run->exit_code = task->exit_code;
		run->signal = task->signal;
	}
	run->task = merge->nr_tasks > 1 ? NVL_UNKNOWN : task->task;
	run->simulated |= task->simulated;
	run->start_ms = merge->nr_tasks > 1 ? min(run->start_ms, task->start_ms) : task->start_ms;
	run->elapsed_ms = max(run->elapsed_ms, task->elapsed_ms);
	run->interval_ms = max(run->interval_ms, task->interval_ms);
	run->hosts_missing += task->nr_gpus ? task->hosts_missing : 1;
	array_for_each(note, task->notes, task->nr_notes)
		result_note(run, "%s", note->text);
	for_each_gpu(gpu, task) {
		add_gpu(merge, task, gpu);
		kept += find_origin(merge, gpu)->task == merge->nr_tasks;
	}
	if (kept) {
		merge->from_one_task = kept == run->nr_gpus && kept == task->nr_gpus;
		run->total = task->total;
	}
	return 0;
}

static size_t count_markers(const char *text)
{
	size_t count = 0;

	for (; (text = strstr(text, MARKER)); text++)
		count++;
	return count;
}

static int add_document(struct merge *merge, struct json_object *root, struct nvl_error *err)
{
	struct result task;
	int ret = result_from_json(&task, root, err) ?: add_task(merge, &task, err);

	result_free(&task);
	return ret;
}

/* Standard error also holds the job's messages, and "srun --label" numbers the lines. */
static int add_text(struct merge *merge, const char *text, struct nvl_error *err)
{
	struct json_tokener *tokener = json_tokener_new_ex(NVL_JSON_MAX_DEPTH);
	const char *end = text + strlen(text);
	size_t expected = merge->nr_tasks + count_markers(text);
	int ret = 0;

	json_tokener_set_flags(tokener, JSON_TOKENER_STRICT | JSON_TOKENER_ALLOW_TRAILING_CHARS);
	for (const char *at = text; !ret && merge->nr_tasks < expected && (at = strchr(at, '{'));) {
		struct json_object *root = json_tokener_parse_ex(tokener, at, end - at);

		if (!strcmp(nvl_json_text_at(root, "format"), RESULT_FORMAT)) {
			ret = add_document(merge, root, err);
			at += json_tokener_get_parse_end(tokener);
		} else if (nvl_json_at(root, "changes") && nvl_json_at(root, "before/format")) {
			ret = nvl_fail(err, EBADMSG, "it is a comparison of two runs, not one run");
		} else {
			at++;
		}
		json_object_put(root);
		json_tokener_reset(tokener);
	}
	json_tokener_free(tokener);
	if (!ret && merge->nr_tasks < expected)
		return nvl_fail(err, EBADMSG, "a result in it is cut short, or is not valid JSON");
	return ret;
}

static bool is_recording(const char *path)
{
	struct stat info;
	FILE *file = !stat(path, &info) && S_ISREG(info.st_mode) ? fopen(path, "rbe") : NULL;
	u32 magic = 0;
	bool found = file && fread(&magic, sizeof(magic), 1, file) &&
		     le32toh(magic) == ZSTD_MAGICNUMBER;

	if (file)
		fclose(file);
	return found || !fnmatch("*" NVL_RECORDING_SUFFIX, path, 0);
}

/* @alone: it was named, and is not just one of a folder's files. */
static int add_file(struct merge *merge, const char *path, bool alone, struct nvl_error *err)
{
	char *text;
	int ret = nvl_file_read_within(path, NVL_RECORDING_MAX_LINE, &text, err);

	if (ret)
		return ret;
	if (strstr(text, MARKER))
		ret = add_text(merge, text, err);
	else if (!text[strspn(text, " \t\n")])
		ret = nvl_fail(err, ENODATA,
			       "it is empty: its command is still running, or nvlctl was killed");
	else if (alone)
		ret = nvl_fail(err, EBADMSG,
			       "it is neither a recording nor a result of 'nvlctl stat --json'");
	free(text);
	return ret ? nvl_fail(err, -ret, "%s: %s", path, err->text) : 0;
}

static int is_json(const struct dirent *entry)
{
	return !fnmatch("*.json", entry->d_name, FNM_PERIOD);
}

static int add_folder(struct merge *merge, const char *dir, struct nvl_error *err)
{
	struct dirent **entries = NULL;
	int count = scandir(dir, &entries, is_json, versionsort), ret = 0;

	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s", dir, entries[i]->d_name);

		ret = ret ?: add_file(merge, path, false, err);
		free(path);
		free(entries[i]);
	}
	free(entries);
	return ret ?: merge->nr_tasks ? 0 : NOT_SAVED;
}

/* The selection reads snapshots, so the GPUs' names are put into one. */
static int narrow(struct result *run, const struct nvl_selection *selection, struct nvl_error *err)
{
	struct nvl_snapshot *names;
	size_t kept = 0;
	int ret;

	if (nvl_selection_by_process(selection))
		return nvl_fail(
			err, EINVAL,
			"a saved result lists no process: give --job and --mine when measuring, or use --gpus");
	names = nvl_snapshot_new();
	for_each_gpu(gpu, run) {
		struct nvl_node *node = nvl_node_find(names, gpu->node) ?:
						nvl_node_add(names, gpu->node);
		struct nvl_device *dev = nvl_device_add(node, NVL_DEVICE_TYPE_GPU, gpu->device);

		nvl_text_set(dev->uuid, gpu->uuid);
		if (nvl_selection_has_gpu(selection, node, dev))
			run->gpus[kept++] = *gpu;
	}
	run->nr_gpus = kept;
	run->hosts_missing = 0;
	ret = nvl_selection_resolve(selection, names, err);
	nvl_snapshot_free(names);
	return ret;
}

static int finish(struct merge *merge, const struct nvl_selection *selection, struct nvl_error *err)
{
	struct result *run = merge->run;
	const struct figures own = run->total;
	size_t count = run->nr_gpus;
	int ret = nvl_selection_active(selection) ? narrow(run, selection, err) : 0;

	if (ret)
		return ret;
	if (!count)
		run->hosts_missing = 0;
	result_sum(run);
	if (merge->from_one_task && run->nr_gpus == count &&
	    (merge->nr_tasks == 1 || !run->hosts_missing))
		run->total = own;
	else if (run->nr_gpus > 1)
		result_note(run, "the total is summed from saved GPUs, so it has no p95 or peak");
	if (merge->nr_tasks > 1)
		result_note(
			run,
			"joined from %zu tasks' results; each GPU counts once, from the task that ran longest",
			merge->nr_tasks);
	return 0;
}

int saved_result(const char *path, const struct nvl_selection *selection, struct result *result,
		 struct nvl_error *err)
{
	struct merge merge = { result };
	int ret;

	if (nvl_is_folder(path))
		ret = add_folder(&merge, path, err);
	else
		ret = is_recording(path) ? NOT_SAVED : add_file(&merge, path, true, err);
	ret = ret ?: finish(&merge, selection, err);
	nvl_map_clear(&merge.origins, free);
	nvl_map_clear(&merge.ranks, NULL);
	return ret;
}
