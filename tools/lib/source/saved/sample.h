/* SPDX-License-Identifier: GPL-2.0 */
/* A sample: what the outputs that were saved together say about one host. */
#ifndef NVL_SOURCE_SAVED_SAMPLE_H
#define NVL_SOURCE_SAVED_SAMPLE_H

#include "model/snapshot.h"

/* The kinds of output. When one comes again, a new sample has begun. */
enum saved_part {
	PART_QUERY = 1 << 0, /* -q, -q -x */
	PART_STATES = 1 << 1, /* nvlink -s */
	PART_ERRORS = 1 << 2, /* nvlink -e */
	PART_REMOTES = 1 << 3, /* nvlink -R */
	PART_PAYLOAD = 1 << 4, /* nvlink -gt d */
	PART_WIRE = 1 << 5, /* nvlink -gt r */
	PART_C2C = 1 << 6, /* c2c -s */
	PART_TOPOLOGY = 1 << 7, /* topo -m */
	PART_INFO = 1 << 8, /* nvlink --info */
};

/* The generation of an architecture that has no NVLink in any product. */
#define SAVED_NO_NVLINK 0

struct saved_gpu {
	struct nvl_device dev; /* without a name until the snapshot is made */
	int index; /* nvidia-smi's number for it, or -1 */
	bool index_guessed; /* from its place in a list */
	unsigned int parts;
	s64 generation; /* of NVLink, from its architecture */
	bool all_inactive; /* one sentence stood in place of its links */
	bool no_nvlink;
	unsigned int reasons_read; /* the throttle reasons that were given, active or not */
	bool before_ellipsis; /* lines were cut out after some of its link states */
	u8 links_to[NVL_MAX_DEVICES]; /* the topology's counts, by the other GPU's index */
	u8 links_to_switches;

	s64 traffic_ms; /* when its byte counters were saved */
	s64 errors_ms; /* when its error counters were saved */
	s64 growth_since_ms; /* when those were saved that the growth starts from */
};

struct saved_file {
	enum nvl_event_kind service; /* that its name speaks of, if any */
	char *folder;
	char *hint; /* what is left of its name without the words for a kind of output */
	size_t operand;
	s64 order; /* among the files of one folder or archive */
};

struct saved_host;

struct saved_sample {
	const struct saved_file *file;
	size_t number; /* in the order of reading */
	char *name; /* of the host, if the text gives it */
	struct saved_host *host;

	s64 time_ms;
	bool is_report;
	bool has_log; /* the kernel's */
	bool has_fabric_manager_log;
	bool has_imex_log;
	bool has_messages;
	bool states_asked; /* nvlink -s ran, even if it printed nothing */
	s64 gpus_attached;
	char *driver_version;
	char *failure; /* nvidia-smi's message, if it could not run */
	struct nvl_imex *imex;
	struct saved_gpu *gpus;
	size_t nr_gpus;
};

#define for_each_gpu(gpu, sample) array_for_each(gpu, (sample)->gpus, (sample)->nr_gpus)
#define find_gpu(gpu, sample, condition) \
	array_find(gpu, (sample)->gpus, (sample)->nr_gpus, condition)
#define find_port(port, gpu, condition) \
	array_find(port, (gpu)->dev.ports, (gpu)->dev.nr_ports, condition)

void saved_sample_init(struct saved_sample *sample);
/* Free what it says about the host, and leave where it came from. */
void saved_sample_clear(struct saved_sample *sample);
/* Whether it holds more than a kernel log. */
bool saved_sample_has_state(const struct saved_sample *sample);
/* Its GPUs and their ports, for the limit on memory. */
size_t saved_sample_size(const struct saved_sample *sample);

/* Both give NULL past the limit. Adding a GPU may move the others. */
struct saved_gpu *saved_gpu_add(struct saved_sample *sample, s64 index);
struct nvl_port *saved_gpu_port(struct saved_gpu *gpu, enum nvl_port_kind kind, s64 index);
struct saved_gpu *saved_gpu_at(const struct saved_sample *sample, int index);
/* The same GPU in another sample, or NULL. */
struct saved_gpu *saved_gpu_match(const struct saved_sample *sample, const struct saved_gpu *gpu);
/* Give those that lack an index the free ones, in PCI order as nvidia-smi does. */
void saved_sample_number_gpus(struct saved_sample *sample);

/* Whether their GPUs or their places in a rack show that they are of two hosts. */
bool saved_samples_conflict(const struct saved_sample *a, const struct saved_sample *b);
/* Whether they hold the same kind of output for a GPU, and so were saved at two times. */
bool saved_samples_overlap(const struct saved_sample *a, const struct saved_sample *b);
/* Add to @into what only @from knows. @from is of the same time, or else @older. */
void saved_sample_fill(struct saved_sample *into, const struct saved_sample *from, bool older);

#endif
