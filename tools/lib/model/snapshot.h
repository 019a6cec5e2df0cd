/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The snapshot: what every source yields and all that an output may read.
 *
 * Unknown is never 0. An unknown s64 is NVL_UNKNOWN, an unknown double is NaN, unknown text is
 * empty, an unknown counter has no bit in its set, and enums have an "unknown" of their own. The
 * nvl_*_add() functions return objects in which everything is unknown. Text is written with
 * nvl_text_set() alone. Member names are the JSON keys.
 *
 * A host's devices, sensors and events are one immutable, reference-counted sample, which any
 * number of snapshots and threads may share. Ages inside it count from the moment it was taken, so
 * they never change: read them through nvl_age_ms(). Call nvl_node_edit() before writing to a host
 * that you did not build yourself. The functions here that change a host do so.
 */
#ifndef NVL_MODEL_SNAPSHOT_H
#define NVL_MODEL_SNAPSHOT_H

#include <math.h>
#include <stdatomic.h>

#include "base/text.h"
#include "model/counters.h"
#include "model/kinds.h"

#define NVL_UNKNOWN (-1LL)

/* How far back "recent" and most events reach, and the default window. */
#define NVL_HISTORY_MS 3600000LL

#define NVL_MAX_DEVICES 256 /* of one node */
#define NVL_MAX_PORTS 128 /* of one device */
#define NVL_MAX_ADAPTERS 64 /* of one node */
#define NVL_MAX_EVENTS 256 /* of one node; the oldest make room */

/* What a source reads, in the groups that the rules use. */
enum nvl_reading {
	NVL_READING_UNKNOWN, /* from a later release */
	NVL_READING_IDENTITY, /* model, UUID, PCI address and position */
	NVL_READING_LINK_STATES,
	NVL_READING_LINK_SPEEDS,
	NVL_READING_LINK_PEERS,
	NVL_READING_ERROR_COUNTERS,
	NVL_READING_BER,
	NVL_READING_TRAFFIC,
	NVL_READING_C2C,
	NVL_READING_FABRIC, /* registration and health */
	NVL_READING_RECOVERY_ACTION,
	NVL_READING_SENSORS,
	NVL_READING_KERNEL_LOG, /* or NVML's Xid events */
	NVL_READING_FABRIC_MANAGER,
	NVL_READING_IMEX,
	NVL_READING_ACTIVITY, /* how busy a GPU is, its clock and its PCIe rates */
	NVL_READING_THROTTLE_REASONS,
	NVL_READING_ADAPTERS,
	NVL_READING_JOBS,
};

#define NVL_NR_READINGS (NVL_READING_JOBS + 1)

enum nvl_gap_cause {
	NVL_GAP_FAILED, /* an error, an empty or frozen answer, or no answer where one came before */
	NVL_GAP_REFUSED, /* this user has never been allowed to read it */
};

/* A reading that a source could not take. A value that is unknown with no gap is not supported. */
struct nvl_gap {
	enum nvl_reading reading;
	enum nvl_gap_cause cause;
	bool covered; /* another call gave the rules what they need */
	char reason[NVL_TEXT_SIZE]; /* the error; for a refusal, also how to get access */
};

/* Which end of a link its switch holds responsible for the last time that it went down. */
enum nvl_blame {
	NVL_BLAME_UNKNOWN,
	NVL_BLAME_LOCAL, /* the device that has this port */
	NVL_BLAME_PEER,
};

/* The far end of a link. */
struct nvl_peer {
	enum nvl_device_type type;
	char name[NVL_TEXT_SIZE]; /* a device of this node ("switch2"), else the source's word */
	s64 port;
	bool inferred;
};

/* What happened to a port within its device's window_ms. Filled by the journal. */
struct nvl_recent {
	s64 downs; /* times it was seen to go from up or sleep to down or training, if ever */
	s64 state_age_ms; /* since it last went down or came up, if that was seen */
	s64 error_age_ms; /* since an error counter last grew, if that was seen */
	double peak_errors_per_sec; /* the fastest growth of its own errors, if any grew */
	s64 peak_age_ms;
	double tx_bytes_per_sec; /* smoothed over about ten seconds */
	double rx_bytes_per_sec;
	bool errors_counted; /* so no growth means no errors, even where the counters are left out */
	const struct nvl_counters *growth; /* only the error counters that grew */
};

/* What each refresh reads or writes of a rack's 1,700 ports comes first, in few cache lines. */
struct nvl_port {
	enum nvl_port_kind kind;
	enum nvl_port_state state;
	s64 index;
	s64 generation;
	double capacity_bytes_per_sec; /* payload, one direction, at the present speed */
	double line_rate_bytes_per_sec;
	/* A source gives rates, or byte counters and its device's sample_ns, or both. */
	double tx_bytes_per_sec;
	double rx_bytes_per_sec;
	enum nvl_traffic_basis traffic_basis;
	enum nvl_blame down_blame;
	s64 counted_ppm; /* share of the time that a multiplexed PMU counted */
	double effective_ber;
	double symbol_ber;
	double raw_ber;
	struct nvl_recent recent;
	const struct nvl_counters *counters;
	struct nvl_peer peer;
};

struct nvl_fabric {
	enum nvl_fabric_state state;
	s64 state_age_ms; /* how long an unfinished registration is known to have lasted */
	s64 status; /* NVML's code for the registration; 0 is success */
	char cluster_uuid[NVL_TEXT_SIZE]; /* as reported, so it may be all zeros */
	s64 clique_id;
	enum nvl_fabric_health health;
	s64 health_mask;
};

enum nvl_job_kind {
	NVL_JOB_UNKNOWN, /* in no job, or its cgroup could not be read */
	NVL_JOB_SLURM,
	NVL_JOB_POD,
};

struct nvl_job {
	enum nvl_job_kind kind;
	char id[64]; /* Slurm's job number or else its SLUID; a pod's UID */
	char name[NVL_TEXT_SIZE]; /* a pod's "namespace/name", if that could be read */
};

struct nvl_process {
	s64 pid;
	char name[NVL_TEXT_SIZE];
	s64 memory_bytes;
	char user[NVL_TEXT_SIZE]; /* the number, if it has no name */
	s64 rank; /* from its environment, so it is the job's own claim */
	struct nvl_job job;
};

/* Why a GPU's clock is held down: bit numbers in throttle_reasons, the same as NVML's. */
enum nvl_throttle_reason {
	NVL_THROTTLE_IDLE,
	NVL_THROTTLE_APPLICATION_CLOCKS,
	NVL_THROTTLE_POWER_CAP,
	NVL_THROTTLE_HW_SLOWDOWN,
	NVL_THROTTLE_SYNC_BOOST,
	NVL_THROTTLE_SW_THERMAL,
	NVL_THROTTLE_HW_THERMAL,
	NVL_THROTTLE_HW_POWER_BRAKE,
	NVL_THROTTLE_DISPLAY_CLOCKS,
	NVL_THROTTLE_OTHER, /* any that this release does not know */
};

/* The reasons that mean a fault of cooling, power delivery or the GPU. A power cap is none. */
#define NVL_THROTTLE_SLOWDOWNS                                          \
	(1 << NVL_THROTTLE_HW_SLOWDOWN | 1 << NVL_THROTTLE_SW_THERMAL | \
	 1 << NVL_THROTTLE_HW_THERMAL | 1 << NVL_THROTTLE_HW_POWER_BRAKE)

/* A GPU's latest spell of slowdowns, within its window_ms. Filled by the journal. */
struct nvl_slowdown {
	s64 reasons; /* all that it had, of NVL_THROTTLE_SLOWDOWNS; unknown if there was no spell */
	s64 first_age_ms;
	s64 last_age_ms;
	s64 sm_clock_hertz; /* the lowest */
	double temperature_celsius; /* the highest */
};

/* What saved nvidia-smi output held about a GPU, where the other members cannot show it. */
struct nvl_saved_gpu {
	bool link_states; /* it says which links are up, or that the GPU has none */
	/* "topo -m" counts the working links but does not name them. */
	s64 topology_links; /* to the switches, or else to the peer that has the fewest */
	bool topology_switched;
	bool remap_pending; /* a bad memory row or page is still in use until a reset */
	bool remap_failed;
};

struct nvl_device {
	char name[NVL_TEXT_SIZE]; /* "gpu0", "cpu1", "switch2"; unique in its node */
	enum nvl_device_type type;
	enum nvl_device_state state;
	char reason[NVL_TEXT_SIZE]; /* why the state is not ok, or what saved text left unclear */
	enum nvl_data_source source;
	s64 age_ms;
	s64 sample_ns; /* when the counters were read, on the sampling host's monotonic clock */
	s64 epoch; /* changes when the counters start again */
	s64 window_ms; /* how far back the ports' "recent" reaches */

	char pci[NVL_TEXT_SIZE]; /* as Linux spells it: "0008:01:00.0" */
	char uuid[NVL_TEXT_SIZE];
	char model[NVL_TEXT_SIZE];
	char serial[NVL_TEXT_SIZE];
	char vbios_version[NVL_TEXT_SIZE];
	char nvlink_firmware_version[NVL_TEXT_SIZE];
	char chassis_serial[NVL_TEXT_SIZE];
	char fabric_guid[NVL_TEXT_SIZE]; /* "0x" and 16 lower-case digits */
	s64 module_id;
	s64 slot;
	s64 tray;
	s64 socket;
	char numa_nodes[NVL_TEXT_SIZE]; /* "2-9" */
	char net_adapters[NVL_TEXT_SIZE]; /* PCI addresses, by spaces */
	struct nvl_fabric fabric;

	double power_watts;
	double temperature_celsius;
	/* Shares from 0 to 1, over the last interval. */
	double busy_ratio; /* of the time, in which any kernel ran */
	double sm_ratio; /* of the SMs that were busy */
	double tensor_ratio; /* of the time, in which the tensor cores worked */
	double memory_bandwidth_ratio;
	s64 sm_clock_hertz;
	s64 throttle_reasons; /* a bit for each enum nvl_throttle_reason; 0 means none */
	double pcie_tx_bytes_per_sec; /* from the GPU */
	double pcie_rx_bytes_per_sec;
	bool pcie_spot_sample; /* those two are of a recent 20 ms, not means over the interval */
	struct nvl_slowdown slowdown;
	s64 memory_used_bytes;
	s64 memory_total_bytes;
	s64 process_count; /* unknown if they were not listed, so only 0 means none */
	s64 memory_errors_corrected;
	s64 memory_errors_uncorrected;
	s64 xids; /* Xid and SXid messages since its daemon started, or in its saved log */
	/* "none", "reset" and the like: see nvl_recovery_name() */
	char recovery_action[NVL_TEXT_SIZE];
	struct nvl_saved_gpu saved;
	/* Evidence of resets, for the journal. Neither is in JSON. */
	u64 session; /* changes each time the source opens its handle on the device again */
	u64 energy_millijoules; /* since the driver initialised the device; 0 if not read */
	s64 processes_listed_ms; /* by nvl_boot_ms(), to tell a reused PID; not in JSON */

	struct nvl_port *ports;
	size_t nr_ports;
	struct nvl_process *processes;
	size_t nr_processes;
	struct nvl_gap *gaps;
	size_t nr_gaps;
};

enum nvl_link_layer {
	NVL_LINK_LAYER_UNKNOWN,
	NVL_LINK_LAYER_INFINIBAND,
	NVL_LINK_LAYER_ROCE,
	NVL_LINK_LAYER_EFA,
};

/* How an adapter's GPUs were found. */
enum nvl_pairing {
	NVL_PAIRING_UNKNOWN,
	NVL_PAIRING_DATA_DIRECT, /* its Data Direct function shares a PCIe switch with them */
	NVL_PAIRING_PCIE_SWITCH,
	/* These two are inferred: any of the GPUs may use the adapter. */
	NVL_PAIRING_SOCKET,
	NVL_PAIRING_HOST,
};

/* One port of a scale-out network adapter. No two of a host count the same traffic. */
struct nvl_adapter {
	char name[64]; /* of its RDMA device: "mlx5_0" */
	s64 port;
	enum nvl_port_state state;
	enum nvl_link_layer link_layer;
	char pci[32];
	s64 socket;
	/* The GPUs that it serves, by spaces. One that the source cannot see is a PCI address. */
	char gpus[NVL_TEXT_SIZE];
	enum nvl_pairing pairing;
	s64 sample_ns; /* as a device's */
	s64 epoch;
	double capacity_bytes_per_sec; /* one direction */
	double tx_bytes_per_sec;
	double rx_bytes_per_sec;
	const struct nvl_counters *counters;
	/* Counts of loss and congestion in the transport, which an NVLink does not have. */
	s64 retransmits;
	s64 sequence_errors;
	s64 ack_timeouts;
	s64 congestion_notifications; /* that made it send more slowly */
};

enum nvl_sensor_kind {
	NVL_SENSOR_OTHER,
	NVL_SENSOR_LEAK,
	NVL_SENSOR_POWER,
	NVL_SENSOR_ENERGY,
	NVL_SENSOR_TEMPERATURE,
	NVL_SENSOR_FLOW,
	NVL_SENSOR_PRESSURE,
	NVL_SENSOR_PUMP,
};

enum nvl_sensor_state {
	NVL_SENSOR_UNKNOWN,
	NVL_SENSOR_OK,
	NVL_SENSOR_WARNING,
	NVL_SENSOR_CRITICAL,
	NVL_SENSOR_STALE,
	NVL_SENSOR_ABSENT,
};

struct nvl_sensor {
	char name[NVL_TEXT_SIZE]; /* unique in its node */
	enum nvl_sensor_kind kind;
	enum nvl_sensor_state state;
	double value;
	char unit[NVL_TEXT_SIZE];
	s64 age_ms; /* since it was read, from a BMC whose sensors are read in turns */
};

enum nvl_event_kind {
	NVL_EVENT_UNKNOWN,
	NVL_EVENT_XID, /* code; text as logged after the number, or empty from NVML */
	NVL_EVENT_SXID,
	NVL_EVENT_PORT_STATE, /* from, to */
	NVL_EVENT_DEVICE_STATE,
	NVL_EVENT_FABRIC_STATE,
	NVL_EVENT_COUNTER_RESET, /* a counter fell or restarted; alone, it proves no reset */
	NVL_EVENT_REBOOT, /* of the host; names no device */
	NVL_EVENT_DRIVER_RELOAD, /* names no device */
	NVL_EVENT_GPU_RESET,
	NVL_EVENT_GPU_REPLACED, /* from and to are the two UUIDs */
	/* These have text and no code. A service's text begins with its level, if it has one. */
	NVL_EVENT_DRIVER_MESSAGE,
	NVL_EVENT_FABRIC_MANAGER_MESSAGE,
	NVL_EVENT_IMEX_MESSAGE,
};

struct nvl_event {
	enum nvl_event_kind kind;
	s64 seq; /* its place in its host's journal; the order holds whatever the clock did */
	s64 time_ms; /* on its host's wall clock, which may be wrong */
	s64 age_ms; /* compare events of different hosts by this */
	s64 uptime_ms; /* since its host booted, from a saved log that gives no date */
	s64 count; /* of a saved log's message: how often it came, with no long pause */
	s64 duration_ms; /* from the first of those repeats to the last; not in JSON */
	char stamp[48]; /* the time as a saved log wrote it, or ""; not in JSON */
	char device[NVL_TEXT_SIZE];
	char pci[NVL_TEXT_SIZE];
	char uuid[NVL_TEXT_SIZE]; /* of the GPU that had that name then */
	char port[NVL_TEXT_SIZE]; /* "nvlink5" */
	s64 code;
	char from[NVL_TEXT_SIZE];
	char to[NVL_TEXT_SIZE];
	/* Release 0.1 refuses a longer text. Use nvl_event_text() and nvl_event_set_text(). */
	char text[NVL_TEXT_SIZE];
	char full_text[NVL_SENTENCE_SIZE]; /* only where the text does not fit */
};

enum nvl_node_state {
	NVL_NODE_LIVE,
	NVL_NODE_STALE,
	NVL_NODE_DOWN,
};

/* A host's IMEX domain, as nvidia-imex-ctl showed it there. */
#define NVL_IMEX_LIST_SIZE (2 * NVL_SENTENCE_SIZE)

struct nvl_imex {
	char state[NVL_TEXT_SIZE]; /* up, degraded or down */
	s64 nodes;
	s64 nodes_ready;
	s64 broken_connections; /* between nodes that are ready */
	char not_ready[NVL_TEXT_SIZE]; /* their addresses, by spaces */
	char *all_not_ready; /* NULL if not_ready holds them all. Shared as its node's lists are */
	char mismatch[NVL_TEXT_SIZE]; /* why nodes refuse each other: version, node map, ... */
	char versions[NVL_TEXT_SIZE]; /* "580.30 on 16 nodes; 570.172 on 10.0.0.7 10.0.0.8" */
};

enum nvl_service_state {
	NVL_SERVICE_UNKNOWN, /* not looked for, or this system does not need it */
	NVL_SERVICE_RUNNING,
	NVL_SERVICE_STARTING,
	NVL_SERVICE_STOPPED,
	NVL_SERVICE_FAILED,
};

/* NVIDIA's services on a host. */
struct nvl_services {
	enum nvl_service_state fabric_manager;
	enum nvl_service_state imex;
};

/* Which of a host's logs were read, so that having no message from one means something. */
struct nvl_logs {
	bool kernel;
	bool fabric_manager;
	bool imex;
};

/* What a daemon has failed to keep on disk since it started. Unknown if it keeps no history. */
struct nvl_history_losses {
	s64 samples_lost; /* not recorded */
	s64 journal_losses; /* failed writes, and damaged journals that were set aside */
};

/* A host, or a BMC that stands for no host. */
struct nvl_node {
	char name[NVL_TEXT_SIZE];
	enum nvl_node_state state;
	char reason[NVL_TEXT_SIZE];
	bool simulated;
	bool saved; /* read from saved output: "live" and every value are as of its time_ms */
	s64 age_ms;
	s64 time_ms; /* its own wall clock at the sample */
	s64 interval_ms;
	char instance[NVL_TEXT_SIZE]; /* differs for each run of each daemon */
	char boot_id[NVL_TEXT_SIZE]; /* differs for each boot of the host */
	char address[NVL_TEXT_SIZE]; /* where the reader reached it */
	char version[NVL_TEXT_SIZE]; /* of nvlfabric */
	char driver_version[NVL_TEXT_SIZE];
	char rack_name[NVL_TEXT_SIZE]; /* these two as its configuration declares them */
	s64 rack_trays;
	s64 gpus_attached; /* as saved output counts them; it may describe fewer */
	struct nvl_imex imex;
	struct nvl_services services;
	struct nvl_logs logs;
	struct nvl_history_losses history;

	u64 driver_unloads; /* times that the source found the driver unloaded; not in JSON */
	s64 elapsed_ms; /* since the ages in its devices and events were true; not in JSON */
	/* Of the lists below. NULL for a node that nvl_node_add() did not make. */
	atomic_uint *refs;
	struct nvl_device *devices;
	size_t nr_devices;
	struct nvl_sensor *sensors;
	size_t nr_sensors;
	struct nvl_event *events; /* all recent ones, in every snapshot, oldest first */
	size_t nr_events;
	struct nvl_gap *gaps; /* those that are about no one device */
	size_t nr_gaps;
	struct nvl_ack *acks; /* that its daemon stores, about any tray; see model/ack.h */
	size_t nr_acks;
	struct nvl_adapter *adapters;
	size_t nr_adapters;
};

/* Sums over NVLinks, seen from the GPUs. Rates cover links_rated links and no others. */
struct nvl_totals {
	s64 nodes;
	s64 nodes_live;
	s64 gpus; /* known, or expected in a complete system of this kind */
	s64 gpus_reporting;
	s64 links; /* likewise; never the unused ones */
	s64 links_up; /* the sleeping ones included */
	s64 links_asleep;
	s64 links_down; /* the training ones included */
	s64 links_rated;
	double tx_bytes_per_sec;
	double rx_bytes_per_sec;
	double capacity_bytes_per_sec; /* of the rated links, one direction */
	bool lacks_link_states; /* saved output leaves them out for some GPU; not stored */
};

/* The values are the exit codes of "nvlctl check". */
enum nvl_verdict {
	NVL_VERDICT_PASS,
	NVL_VERDICT_WARN,
	NVL_VERDICT_FAIL,
	NVL_VERDICT_UNKNOWN,
};

/* A domain of which a fleet-wide source fetched only the sums. */
struct nvl_summary {
	char id[NVL_TEXT_SIZE]; /* as struct nvl_domain's */
	char system[NVL_TEXT_SIZE];
	bool simulated;
	enum nvl_verdict verdict;
	char reason[NVL_TEXT_SIZE]; /* its worst finding */
	struct nvl_totals totals;
	char rack_name[NVL_TEXT_SIZE];
	s64 rack_trays;
	s64 hosts_unranked; /* silent, or too old to report their links to watch */
	s64 acknowledged; /* findings that the verdict leaves out */
};

/* A link to watch, as its daemon reported it to a fleet-wide source. */
struct nvl_reported_risk {
	char domain[NVL_TEXT_SIZE]; /* its id */
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	char port[NVL_TEXT_SIZE];
	s64 tray;
	s64 slot;
	double score;
	char reason[NVL_TEXT_SIZE];
};

/* A source that failed while the others still gave data. */
struct nvl_problem {
	char source[NVL_TEXT_SIZE];
	char message[NVL_TEXT_SIZE]; /* see nvl_problem_message() */
	char node[NVL_TEXT_SIZE]; /* the host that reads it, or that it reports on; or "" */
	bool has_gap; /* a gap says the same, so this is only for readers that know no gaps */
	char full_message[NVL_SENTENCE_SIZE +
			  NVL_TEXT_SIZE]; /* only where the message does not fit */
};

static inline const char *nvl_problem_message(const struct nvl_problem *problem)
{
	return problem->full_message[0] ? problem->full_message : problem->message;
}

struct nvl_subject {
	char text[NVL_TEXT_SIZE];
};

struct nvl_snapshot {
	s64 time_ms; /* wall clock of the reader, or of the recording */
	s64 clock_ms; /* monotonic, and virtual in a replay; for history, and not in JSON */
	s64 interval_ms; /* between the reader's samples */
	bool whole_domains; /* meant to hold every host, so those not here are missing */
	bool pending; /* a slow source has yet to give its first answer; not in JSON */
	bool selected; /* it has only the GPUs that a user chose, so none is missing; not in JSON */
	bool replayed;
	s64 replay_start_ms;
	s64 replay_end_ms;
	char part[NVL_TEXT_SIZE]; /* "tray14/gpu3" if it was cut down to that; else "" */

	struct nvl_node *nodes;
	size_t nr_nodes;
	struct nvl_summary *summaries;
	size_t nr_summaries;
	struct nvl_reported_risk *risks;
	size_t nr_risks;
	struct nvl_problem *problems;
	size_t nr_problems;
};

#define nvl_for_each_node(node, snap) array_for_each(node, (snap)->nodes, (snap)->nr_nodes)
#define nvl_for_each_device(dev, node) array_for_each(dev, (node)->devices, (node)->nr_devices)
#define nvl_for_each_port(port, dev) array_for_each(port, (dev)->ports, (dev)->nr_ports)
#define nvl_for_each_sensor(sensor, node) \
	array_for_each(sensor, (node)->sensors, (node)->nr_sensors)
#define nvl_for_each_adapter(adapter, node) \
	array_for_each(adapter, (node)->adapters, (node)->nr_adapters)
#define nvl_for_each_process(process, dev) \
	array_for_each(process, (dev)->processes, (dev)->nr_processes)
#define nvl_for_each_event(event, node) array_for_each(event, (node)->events, (node)->nr_events)

/* Adding an object may move its earlier siblings. */
struct nvl_snapshot *nvl_snapshot_new(void);
struct nvl_node *nvl_node_add(struct nvl_snapshot *snap, const char *name);
struct nvl_device *nvl_device_add(struct nvl_node *node, enum nvl_device_type type,
				  const char *name);
struct nvl_port *nvl_port_add(struct nvl_device *dev, enum nvl_port_kind kind, s64 index);
struct nvl_process *nvl_process_add(struct nvl_device *dev);
struct nvl_adapter *nvl_adapter_add(struct nvl_node *node, const char *name, s64 port);
struct nvl_sensor *nvl_sensor_add(struct nvl_node *node, enum nvl_sensor_kind kind,
				  const char *name);
struct nvl_event *nvl_event_add(struct nvl_node *node, enum nvl_event_kind kind);
struct nvl_summary *nvl_summary_add(struct nvl_snapshot *snap, const char *id);
struct nvl_problem *nvl_problem_add(struct nvl_snapshot *snap, const char *source,
				    const char *message);

/*
 * Record a gap of a device or of a host that is being built. Each reading has one: the first stays,
 * unless the new one is worse.
 */
#define nvl_gap_add(owner, gap_reading, gap_cause, is_covered, ...) \
	__nvl_gap_add(&(owner)->gaps, &(owner)->nr_gaps,            \
		      (struct nvl_gap){ gap_reading, gap_cause, is_covered }, __VA_ARGS__)
void __nvl_gap_add(struct nvl_gap **gaps, size_t *count, struct nvl_gap gap, const char *fmt, ...)
	__printf(4, 5);

/* These share the hosts' samples. */
struct nvl_snapshot *nvl_snapshot_share(const struct nvl_snapshot *snap);
struct nvl_node *nvl_node_add_shared(struct nvl_snapshot *snap, const struct nvl_node *node);
/* Give @node a sample of its own, if it shared one, in which every age is the present one. */
void nvl_node_edit(struct nvl_node *node);

/* Copies that are ready to edit. */
void nvl_port_assign(struct nvl_port *port, const struct nvl_port *from);
struct nvl_imex nvl_imex_copy(const struct nvl_imex *imex);
void nvl_problems_add_copies(struct nvl_snapshot *snap, const struct nvl_snapshot *from);
/* And the risks that were reported with them. */
void nvl_summaries_add_copies(struct nvl_snapshot *snap, const struct nvl_snapshot *from);
struct nvl_snapshot *nvl_snapshot_copy(const struct nvl_snapshot *snap);
struct nvl_node *nvl_node_add_copy(struct nvl_snapshot *snap, const struct nvl_node *node);
struct nvl_device *nvl_device_add_copy(struct nvl_node *node, const struct nvl_device *dev);

void nvl_snapshot_free(struct nvl_snapshot *snap); /* takes NULL */
/* Free what an object holds; for one that lives outside a snapshot, or is being removed. */
void nvl_node_clear(struct nvl_node *node);
void nvl_device_clear(struct nvl_device *dev);

/* These give NULL when there is none, and when the parent is NULL. */
struct nvl_node *nvl_node_find(const struct nvl_snapshot *snap, const char *name);
struct nvl_device *nvl_device_find(const struct nvl_node *node, const char *name);
struct nvl_device *nvl_device_find_pci(const struct nvl_node *node, const char *pci);
struct nvl_port *nvl_port_find(const struct nvl_device *dev, enum nvl_port_kind kind, s64 index);
struct nvl_adapter *nvl_adapter_find(const struct nvl_node *node, const char *name, s64 port);

struct nvl_short_text nvl_port_name(const struct nvl_port *port); /* "nvlink5" */
bool nvl_port_counts_errors(const struct nvl_port *port); /* it has an error counter */
const char *nvl_reading_label(enum nvl_reading reading); /* in a sentence: "link states" */
/* "could not read BER@where: Unknown Error" */
struct nvl_sentence nvl_gap_text(const struct nvl_gap *gap, const char *where);
struct nvl_subject nvl_problem_subject(const struct nvl_problem *problem); /* "nmx on tray03" */
/* "power-cap sw-thermal"; "" for none, and for unknown. */
struct nvl_long_text nvl_throttle_text(s64 reasons);
bool nvl_snapshot_simulated(const struct nvl_snapshot *snap); /* any part of it */
void nvl_events_sort(struct nvl_node *node);
void nvl_event_set_text(struct nvl_event *event, const char *text);

static inline const char *nvl_event_text(const struct nvl_event *event)
{
	return event->full_text[0] ? event->full_text : event->text;
}

static inline const struct nvl_port_kind_info *nvl_port_info(const struct nvl_port *port)
{
	return &nvl_port_kind_table[port->kind];
}

static inline const struct nvl_data_source_info *nvl_device_source(const struct nvl_device *dev)
{
	return &nvl_data_source_table[dev->source];
}

/* Up or asleep. */
static inline bool nvl_port_working(const struct nvl_port *port)
{
	return port->state == NVL_PORT_STATE_UP || port->state == NVL_PORT_STATE_SLEEP;
}

/* Whether the device's values describe the present. If not, they are the last ones known. */
static inline bool nvl_device_reporting(const struct nvl_device *dev)
{
	return dev->state == NVL_DEVICE_STATE_OK || dev->state == NVL_DEVICE_STATE_MIG;
}

/* The same, given its host: only a BMC or a switch can speak for a device of a silent one. */
static inline bool nvl_device_is_current(const struct nvl_node *node, const struct nvl_device *dev)
{
	return nvl_device_reporting(dev) &&
	       (node->state == NVL_NODE_LIVE || nvl_device_source(dev)->out_of_band);
}

/* Those of its present throttle reasons that are a slowdown; 0 if they are unknown. */
static inline s64 nvl_slowdown_reasons(const struct nvl_device *dev)
{
	return max(dev->throttle_reasons, 0LL) & NVL_THROTTLE_SLOWDOWNS;
}

/* Mark a device stale, lost or released. It keeps its last states and counters, but no rates. */
void nvl_device_silence(struct nvl_device *dev, enum nvl_device_state state, const char *reason);
/* Mark a node stale or down, and its devices and sensors stale. */
void nvl_node_silence(struct nvl_node *node, enum nvl_node_state state, const char *reason);
/* Make the host @elapsed_ms older. This does not touch its sample. */
void nvl_node_age(struct nvl_node *node, s64 elapsed_ms);

static inline s64 nvl_age_add(s64 age_ms, s64 elapsed_ms)
{
	if (age_ms == NVL_UNKNOWN || __builtin_add_overflow(age_ms, elapsed_ms, &age_ms))
		return NVL_UNKNOWN;
	return age_ms;
}

/* The present value of @age_ms, an age in one of @node's devices, ports or events. */
static inline s64 nvl_age_ms(const struct nvl_node *node, s64 age_ms)
{
	return nvl_age_add(age_ms, node->elapsed_ms);
}

#endif
