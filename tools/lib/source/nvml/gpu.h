/* SPDX-License-Identifier: GPL-2.0 */
/* Reads one GPU through NVML. Any of this may block for ever, so each GPU has its own thread. */
#ifndef NVL_SOURCE_NVML_GPU_H
#define NVL_SOURCE_NVML_GPU_H

#include <limits.h>
#include <stdatomic.h>

#include "model/gpu_models.h"
#include "source/nvml/gaps.h"

#define NVML_MAX_LINKS 36U
#define NVML_MAX_C2C_LINKS 14U
#define NVML_BATCH_FIELDS 28 /* the most counters of one link that the driver reads in a call */

/* How often to read what is not read in every sample. */
struct nvml_periods {
	s64 status_ms; /* errors, speeds, fabric, power */
	s64 identity_ms; /* names, position, far ends */
	s64 processes_ms; /* 0 for never */
	bool activity; /* whether the ratios and PCIe rates are read at all */
};

/* The answers to the latest batch: each of its fields for each of its links. */
struct nvml_batch {
	unsigned int nr_links;
	unsigned int nr_values;
	unsigned int ret; /* of the call as a whole */
	s64 read_ns;
	struct nvml_field_value values[NVML_BATCH_FIELDS * NVML_MAX_LINKS];
};

/* The ratios come before the rates. */
enum nvml_activity_metric {
	NVML_BUSY,
	NVML_SM,
	NVML_TENSOR,
	NVML_MEMORY_BANDWIDTH,
	NVML_PCIE_TX,
	NVML_PCIE_RX,
	NVML_NR_ACTIVITY_METRICS
};

/* The driver's count of the time in thermal slowdown shows one that fell between two samples. */
struct nvml_thermal {
	bool counted;
	s64 total_ns;
	bool seen; /* a sample has shown a thermal slowdown since the count was read */
	bool missed; /* the count grew without that, and no sample has said so yet */
};

struct nvml_gpu {
	const struct nvml_library *lib;
	unsigned int index;
	bool alone; /* the only GPU of its host */
	struct nvml_device *handle;
	atomic_llong call_started_ms; /* the one member that other threads may read */
	unsigned int fault; /* the error that ended this sample */

	struct nvl_node holder; /* owns dev */
	struct nvl_device *dev;

	struct nvml_periods periods;
	s64 status_ms, identity_ms, processes_ms; /* when each was last read */
	s64 listed_memory_bytes; /* in use when the processes were listed */
	size_t listed_running; /* how many of them we could see running then */
	unsigned int architecture;
	unsigned int pci_id;
	const struct nvl_gpu_model *model; /* by its name; or NULL */
	unsigned int vbios_ret, link_info_ret; /* of the latest calls for its firmware versions */
	bool mig;
	bool mig_unknown; /* the mode could not be read */
	unsigned int nr_links; /* the highest count so far */
	unsigned int nr_listed_links; /* that NVML lists now */
	bool batch_answered; /* that of link states and traffic, ever */
	u64 active; /* bit n: link n is up or asleep */
	u64 ever_active;
	enum nvl_traffic_basis basis;
	bool nvlinks_by_gpm; /* their byte counters have never answered */

	unsigned int nr_c2c_links;
	struct nvml_gpm_sample *gpm[2]; /* the latest is first */
	s64 gpm_ns; /* when that was taken, or 0 */
	bool gpm_starting; /* it has one sample, and needs two for its first answer */
	double gpm_activity[NVML_NR_ACTIVITY_METRICS]; /* as ratios and bytes a second, or NaN */

	bool sampled; /* a whole sample has been taken */
	s64 pcie_ms; /* when the PCIe rates in dev were read, if they are a spot sample; or 0 */
	bool reasons_skipped; /* in the last sample */
	struct nvml_thermal thermal;

	struct nvml_batch batch;
	s64 stamps_us[NVML_NR_FIELDS]; /* the newest timestamp in each field's latest batch */
	struct nvml_gaps gaps;
};

void nvml_gpu_init(struct nvml_gpu *gpu, const struct nvml_library *lib, unsigned int index,
		   bool alone);
/* Bring gpu->dev up to date. After an NV_ERROR_*, only its identity can be trusted. */
unsigned int nvml_gpu_sample(struct nvml_gpu *gpu);
void nvml_gpu_clear(struct nvml_gpu *gpu);

/* What follows is shared by the files that read a GPU's parts. */

/* call.c */
bool nvml_gpu_enter(struct nvml_gpu *gpu);
unsigned int nvml_gpu_leave(struct nvml_gpu *gpu, unsigned int ret);

/* After a fault no more calls are made: on dead firmware each takes seconds. */
#define nvml_gpu_call(gpu, name, ...)                                                          \
	(nvml_gpu_enter(gpu) ? nvml_gpu_leave(gpu, nvml_call((gpu)->lib, name, __VA_ARGS__)) : \
			       (gpu)->fault)
#define nvml_ask(gpu, name, ...) nvml_gpu_call(gpu, name, (gpu)->handle, __VA_ARGS__)

/* Record the return code of function @name, asked about the whole GPU. True if it is a gap. */
#define nvml_record(gpu, name, ret, use) \
	nvml_gaps_record(&(gpu)->gaps, NVML_QUERY_##name, 0, ret, use)
/* The same for any query about a link. One that does not work is not expected to answer. */
void nvml_record_port(struct nvml_gpu *gpu, const struct nvl_port *port, unsigned int query,
		      unsigned int ret, struct nvml_use use);

/* One call for a count of the whole GPU. Returns as nvml_batch_value(). */
unsigned int nvml_read_count(struct nvml_gpu *gpu, unsigned int id, u64 *value);
/* One call for @nr_ids fields of @nr_links links; a field of the whole GPU has one "link". */
void nvml_batch_read(struct nvml_gpu *gpu, const unsigned int *ids, size_t nr_ids,
		     unsigned int nr_links);
const struct nvml_field_value *nvml_batch_find(const struct nvml_gpu *gpu, unsigned int id,
					       unsigned int link);
/* The field's own return code, or NV_ERROR_NO_DATA if it holds no count. */
unsigned int nvml_batch_value(const struct nvml_gpu *gpu, unsigned int id, unsigned int link,
			      u64 *value);
/* The value of a field for @port, if there is one. Records the outcome. */
bool nvml_port_value(struct nvml_gpu *gpu, const struct nvl_port *port, unsigned int id,
		     struct nvml_use use, u64 *value);

static inline bool nvml_batch_get(const struct nvml_gpu *gpu, unsigned int id, unsigned int link,
				  u64 *value)
{
	return !nvml_batch_value(gpu, id, link, value);
}

/* NVML gives all ones for a size that it does not know. */
static inline s64 nvml_known(u64 value)
{
	return value <= LLONG_MAX ? (s64)value : NVL_UNKNOWN;
}

static inline struct nvl_port *nvml_link(const struct nvml_gpu *gpu, unsigned int link)
{
	return nvl_port_find(gpu->dev, NVL_PORT_KIND_NVLINK, link);
}

/* NVLink 5 replaced the counters of the generations before it. */
static inline bool nvml_has_nvlink5(const struct nvml_gpu *gpu)
{
	return gpu->architecture >= NV_DEVICE_ARCH_BLACKWELL;
}

static inline bool nvml_has_managed_fabric(const struct nvml_gpu *gpu)
{
	return gpu->dev->fabric.state > NVL_FABRIC_STATE_UNSUPPORTED;
}

/* identity.c */
void nvml_read_identity(struct nvml_gpu *gpu);
void nvml_read_fabric(struct nvml_gpu *gpu);
/* False if NVML hides the address. */
bool nvml_pci_address(const struct nvml_pci_info *pci, char *text, size_t size);

/* firmware.c */
void nvml_read_firmware(struct nvml_gpu *gpu);

/* vitals.c */
void nvml_read_vitals(struct nvml_gpu *gpu);
void nvml_read_temperature(struct nvml_gpu *gpu);

/* clocks.c */
void nvml_read_clocks(struct nvml_gpu *gpu, bool status); /* @status: that was just read */

/*
 * activity.c. GPM's values are means over the whole time since the sample before, as are the rates
 * of C2C links. Without GPM, the ratios are the driver's means over its last 1/6 to 1 s, and the
 * PCIe rates are a spot sample of 20 ms that stays until the next status.
 */
extern const unsigned int nvml_activity_metrics[NVML_NR_ACTIVITY_METRICS]; /* GPM's ids */
/* @metrics holds the answers for those ids, or is NULL if there are none. */
void nvml_store_gpm_activity(struct nvml_gpu *gpu, const struct nvml_gpm_metric *metrics);
void nvml_read_activity(struct nvml_gpu *gpu); /* after GPM */

/* In bytes a second; NaN if the value is no rate. */
static inline double nvml_gpm_rate(const struct nvml_gpm_metric *metric)
{
	double rate = metric->value * 1048576;

	return rate >= 0 && rate < 1e15 ? rate : NAN;
}

/* processes.c */
void nvml_read_processes(struct nvml_gpu *gpu);

/* links.c */
void nvml_count_links(struct nvml_gpu *gpu);
bool nvml_read_links(struct nvml_gpu *gpu); /* true if one went down or came up */
void nvml_read_speeds(struct nvml_gpu *gpu);
void nvml_read_far_ends(struct nvml_gpu *gpu);

/* wiring.c */
unsigned int nvml_expected_links(const struct nvml_gpu *gpu); /* 0 if its model does not say */
u64 nvml_wired_links(const struct nvml_gpu *gpu);

/* counters.c */
size_t nvml_traffic_fields(const struct nvml_gpu *gpu, unsigned int *ids);
void nvml_store_traffic(struct nvml_gpu *gpu); /* from a batch that had those fields */
void nvml_read_errors(struct nvml_gpu *gpu);

/* c2c.c */
void nvml_count_c2c_links(struct nvml_gpu *gpu);
void nvml_read_c2c_status(struct nvml_gpu *gpu);

/* gpm.c */
void nvml_start_gpm(struct nvml_gpu *gpu);
void nvml_read_gpm(struct nvml_gpu *gpu);
void nvml_free_gpm(struct nvml_gpu *gpu);
/* The metric of the rate at which NVLink @link receives. The next one is that of sending. */
unsigned int nvml_gpm_nvlink_rx(unsigned int link);

#endif
