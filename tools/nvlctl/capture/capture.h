/* SPDX-License-Identifier: GPL-2.0 */
/* The parts of "nvlctl capture". Documentation/capture.md describes the file. */
#ifndef NVLCTL_CAPTURE_H
#define NVLCTL_CAPTURE_H

#include <json-c/json.h>

#include "base/args.h"
#include "base/worker.h"
#include "layout.h"
#include "source/nvml/library.h"

#define CAPTURE_ROUNDS 4
#define CAPTURE_DEFAULT_MS 3000
#define CAPTURE_MIN_MS 500
#define CAPTURE_MAX_MS 600000

struct capture {
	struct nvml_library lib;
	s64 start_ns;
	s64 duration_ms;
	pthread_mutex_t lock; /* covers every probe's calls, busy_since_ms and done */
	pthread_cond_t progress;
};

/* A thread that queries one GPU, or the driver, and records the answers. */
struct probe {
	struct nvl_worker worker;
	struct capture *capture;
	unsigned int index;
	struct nvml_device *handle;
	struct json_object *calls;
	s64 busy_since_ms; /* in a call since then, or 0 */
	bool done;

	/* The latest call. It joins the others only when the next begins, so it can be added to. */
	struct json_object *answer;
	s64 call_ns;
	unsigned int ret;
};

/* answers.c */
void probe_begin(struct probe *probe, const char *name);
bool probe_end(struct probe *probe, unsigned int ret); /* true for success */
void probe_pause(struct probe *probe, s64 until_ns);
void probe_finish(struct probe *probe);
void probe_arg(struct probe *probe, u64 arg);
void probe_text(struct probe *probe, const char *text);
void probe_members(struct probe *probe, const struct nvml_member *layout, const void *from);
void probe_fields(struct probe *probe, const struct nvml_field_value *fields, size_t count);
void probe_metrics(struct probe *probe, const struct nvml_gpm_request *request);
void probe_processes(struct probe *probe, const struct nvml_process *list, size_t count);
void probe_firmware(struct probe *probe, const struct nvml_firmware_info *list);
void capture_put(struct json_object *object, const char *key, u64 value);

#define probe_call(probe, name, ...) \
	(probe_begin(probe, #name),  \
	 probe_end(probe, nvml_call(&(probe)->capture->lib, name, __VA_ARGS__)))

/* questions.c */
s64 probe_gpu(struct nvl_worker *worker);

/* capture.c: one capture, not yet disguised. A process can take only one. */
int capture_take(s64 duration_ms, bool identifying, struct json_object **root,
		 struct nvl_error *err);
/* Whether the file that --output names could be written, without touching it. */
int capture_check_output(const struct nvl_args *args, struct nvl_error *err);
int capture_save(const struct nvl_args *args, struct json_object *root, struct nvl_error *err);

#endif
