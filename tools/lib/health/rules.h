/* SPDX-License-Identifier: GPL-2.0 */
/* The table of rules. A new rule is one row here and one function. */
#ifndef NVL_HEALTH_RULES_H
#define NVL_HEALTH_RULES_H

#include "health/health.h"
#include "health/inputs.h"

/* The search for causes treats the symptoms of one group alike. The values are bits of a set. */
enum symptom_group {
	GROUP_NONE, /* the rule writes its own finding */
	GROUP_NO_DATA = 1 << 0,
	GROUP_SECONDARY = 1 << 1, /* likely the effect of a fault elsewhere */
	GROUP_FABRIC = 1 << 2,
	GROUP_NOISE = 1 << 3, /* a link works, but badly */
	GROUP_GPU = 1 << 4,
	GROUP_DOWN = 1 << 5, /* a link does not work */
	GROUP_SWITCH = 1 << 6,
	GROUP_LOST = 1 << 7,
	GROUP_SERVICE = 1 << 8, /* Fabric Manager or IMEX on one host */
	GROUP_APPLICATION = 1 << 9, /* a job's own error, which drains nothing */
	GROUP_UNRECOGNIZED = 1 << 10, /* an error message that no table knows */
	GROUP_SLOWDOWN = 1 << 11, /* neither a cause nor an effect of a fault in the fabric */
};

/* What a rule's function is called for. */
enum rule_target {
	EACH_HOST,
	EACH_GPU,
	EACH_SAMPLED_GPU, /* one that reports and is not in MIG mode */
	EACH_PORT, /* that is wired, of any sampled device */
	EACH_SAVED_HOST, /* after the rules above, so that it can see what they found */
	EACH_DOMAIN,
	EACH_SNAPSHOT,
	NR_TARGETS,
};

/* The part that a rule's function looks at. Members below its target are NULL. */
struct subject {
	struct context *ctx;
	const struct nvl_node *node;
	const struct nvl_device *dev;
	const struct nvl_port *port;
};

#define INSPECT_LINK "move jobs off this GPU when you can; inspect the link's connectors and cable"
#define RESET_OR_SERVICE "reset the GPU; if they stay missing, have it serviced"
#define CHECK_MANAGER "check the fabric manager (on NVL72, NMX-C on the switch trays)"
#define CHECK_SWITCH \
	"check the switch's power, log and firmware; then reset the GPUs that lost links"
#define CHECK_TRAY "drain the tray; check that it is fully seated, and its cable cartridge"

/*
 * RULE(id, name, group, priority, scope, target, function, needs, action) finds symptoms. Adjacent
 * rows may share a function, which then runs once. An Xid brings its own action.
 * CAUSE(id, name, priority, scope, needs, action) is what the search for causes makes of many
 * symptoms. A rule has passed only on a host that gave all the inputs that it @needs: see inputs.h.
 */
/* clang-format off */
#define NVL_RULES(RULE, CAUSE) \
RULE(LINK_DOWN, "link-down", DOWN, 60, LINK, PORT, link_down, (STATES), \
	"reset the GPU; if it stays down, inspect its connectors and cable") \
RULE(C2C_DOWN, "c2c-down", DOWN, 60, LINK, PORT, link_down, (C2C), \
	"drain and restart the host; if it recurs, have the module serviced") \
RULE(LINK_FLAPPING, "link-flapping", NOISE, 40, LINK, PORT, link_flapping, (STATES, EARLIER), \
	INSPECT_LINK) \
RULE(LINK_BER, "link-ber", NOISE, 40, LINK, PORT, link_ber, (BER), INSPECT_LINK) \
RULE(LINK_RECOVERIES, "link-recoveries", NOISE, 40, LINK, PORT, link_counters, \
	(RECOVERIES, EARLIER), INSPECT_LINK) \
RULE(LINK_ERRORS, "link-errors", NOISE, 40, LINK, PORT, link_counters, (ERRORS, EARLIER), \
	INSPECT_LINK) \
RULE(REMOTE_ERRORS, "remote-errors", SECONDARY, 20, GPU, PORT, link_counters, (DISCARDS, EARLIER), \
	"look for a fault on another link or a switch of the domain") \
RULE(LINK_SLOW, "link-slow", NOISE, 40, LINK, SAMPLED_GPU, link_speeds, (SPEEDS), \
	"reset the GPU; if it stays slow, inspect its connectors and cable") \
RULE(LINK_LAG, "link-lag", NOISE, 40, LINK, SAMPLED_GPU, link_lag, (TRAFFIC, PEERS), INSPECT_LINK) \
RULE(LINKS_MISSING, "links-missing", GPU, 50, GPU, SAMPLED_GPU, link_counts, (STATES, IDENTITY), \
	RESET_OR_SERVICE) \
RULE(C2C_MISSING, "c2c-missing", GPU, 50, GPU, SAMPLED_GPU, link_counts, (C2C, IDENTITY), \
	RESET_OR_SERVICE) \
RULE(LINK_COUNT, "link-count", GPU, 50, GPU, SAVED_HOST, saved_output, (TOPOLOGY), \
	"reseat the NVLink bridge; nvidia-smi nvlink -s names the links") \
RULE(LINK_XID, "link-xid", NOISE, 40, LINK, HOST, xids, (XIDS), NULL) \
RULE(GPU_XID, "gpu-xid", GPU, 50, GPU, HOST, xids, (XIDS), NULL) \
RULE(GPU_FIRMWARE, "gpu-firmware", LOST, 80, GPU, HOST, xids, (XIDS), NULL) \
RULE(GPU_MEMORY, "gpu-memory", LOST, 80, GPU, HOST, xids, (XIDS), NULL) \
RULE(GPU_INIT_FAILED, "gpu-init-failed", LOST, 80, GPU, HOST, xids, (KERNEL_LOG), NULL) \
RULE(DRIVER_ERROR, "driver-error", GPU, 50, GPU, HOST, xids, (KERNEL_LOG), NULL) \
RULE(SWITCH_SXID, "switch-sxid", SWITCH, 70, SWITCH, HOST, xids, (KERNEL_LOG), NULL) \
RULE(FABRIC_MANAGER_ERROR, "fabric-manager-error", SERVICE, 35, TRAY, HOST, xids, (FM_LOG), NULL) \
RULE(IMEX_ERROR, "imex-error", SERVICE, 15, TRAY, HOST, xids, (IMEX_LOG), NULL) \
RULE(APPLICATION_XID, "application-xid", APPLICATION, 5, GPU, HOST, xids, (XIDS), NULL) \
RULE(UNRECOGNIZED_ERROR, "unrecognized-error", UNRECOGNIZED, 10, TRAY, HOST, xids, (ANY_LOG), \
	NULL) \
RULE(FABRIC_MANAGER_DOWN, "fabric-manager-down", SERVICE, 35, TRAY, HOST, services, (FM_STATE), \
	"read journalctl -u nvidia-fabricmanager, then start that service") \
RULE(IMEX_DOWN, "imex-down", SERVICE, 15, TRAY, HOST, services, (IMEX_STATE), \
	"read journalctl -u nvidia-imex, then start that service") \
RULE(GPU_LOST, "gpu-lost", LOST, 80, GPU, GPU, gpu_state, (GPUS), "drain and restart the host") \
RULE(GPU_RELEASED, "gpu-released", NO_DATA, 10, GPU, GPU, gpu_state, (GPUS, LIVE), \
	"run nvlctl resume on its host") \
RULE(GPU_STALE, "gpu-stale", NO_DATA, 10, GPU, GPU, gpu_state, (GPUS, LIVE), \
	"check nvld and the driver on its host; look for Xid 119") \
RULE(GPU_NEEDS_RESET, "gpu-needs-reset", SECONDARY, 20, GPU, GPU, recovery_action, (ACTION), NULL) \
RULE(GPU_SLOWDOWN, "gpu-slowdown", SLOWDOWN, 25, GPU, GPU, slowdown, (THROTTLE), NULL) \
RULE(NO_DATA, "no-data", NO_DATA, 10, GPU, SAMPLED_GPU, link_data, (GPUS), \
	"see what nvidia-smi nvlink -s says on its host") \
RULE(GPU_LAG, "gpu-lag", FABRIC, 30, GPU, DOMAIN, gpu_lag, (TRAFFIC), \
	"check its clocks and temperature, and that NCCL's topology has it") \
RULE(FABRIC_STATE, "fabric-state", FABRIC, 30, GPU, SAMPLED_GPU, registration, (FABRIC), \
	"check that the fabric manager runs and the partition is active") \
RULE(FABRIC_STATUS, "fabric-status", FABRIC, 30, GPU, SAMPLED_GPU, registration, (FABRIC), \
	CHECK_MANAGER ", then reset the GPU") \
RULE(FABRIC_HEALTH, "fabric-health", FABRIC, 30, GPU, SAMPLED_GPU, fabric_health, (HEALTH), \
	CHECK_MANAGER ", then reset the GPU") \
RULE(FABRIC_MANAGER, "fabric-manager", FABRIC, 30, GPU, SAMPLED_GPU, fabric_health, (MANAGER), \
	CHECK_MANAGER "; do not reset the GPU") \
RULE(NO_PARTITION, "no-partition", FABRIC, 30, GPU, SAMPLED_GPU, fabric_health, (PARTITION), \
	"add it to a partition before a job needs NVLink") \
RULE(WRONG_DOMAIN, "wrong-domain", FABRIC, 30, GPU, DOMAIN, clusters, (FABRIC), \
	"reset the tray's GPUs, so that they register with the rack's fabric") \
RULE(WRONG_CLIQUE, "wrong-clique", FABRIC, 30, GPU, DOMAIN, cliques, (FABRIC, OTHERS), \
	"unless a partition is meant, reset the tray's GPUs") \
RULE(TRAY_SILENT, "tray-silent", NO_DATA, 10, TRAY, DOMAIN, trays, (LIVE), \
	"check the host, its network and its nvld") \
RULE(GPUS_MISSING, "gpus-missing", LOST, 80, TRAY, DOMAIN, trays, (GPUS, SYSTEM), \
	"compare lspci with nvidia-smi on the host; restart it if one is gone") \
RULE(TRAYS_MISSING, "trays-missing", NONE, 0, DOMAIN, DOMAIN, missing_trays, (RACK), \
	"list every tray as a peer, or judge one with --node NAME") \
RULE(RACK_MISMATCH, "rack-mismatch", NONE, -5, DOMAIN, DOMAIN, declarations, (RACK), \
	"give every tray the same name and trays under [rack] in nvlfabric.conf") \
RULE(LEAK, "leak", NONE, 100, SENSOR, HOST, sensors, (LEAKS), \
	"follow the site's leak procedure now") \
RULE(SENSOR, "sensor", NONE, 0, SENSOR, HOST, sensors, (SENSORS), \
	"look at the sensor and the event log on the BMC") \
RULE(IMEX_MISMATCH, "imex-mismatch", NONE, 0, DOMAIN, DOMAIN, imex, (IMEX_TABLE), \
	"give every node the same nodes_config.cfg and config.cfg, and restart IMEX") \
RULE(IMEX_DEGRADED, "imex-degraded", NONE, 0, DOMAIN, DOMAIN, imex, (IMEX_TABLE), \
	"if a job needs those nodes, check nvidia-imex and the network on them") \
RULE(DOMAIN_VERDICT, "domain-verdict", NONE, 0, DOMAIN, DOMAIN, summary, (SUMS), NULL) \
RULE(SOURCE_FAILED, "source-failed", NONE, 0, SOURCE, SNAPSHOT, problems, (NONE), \
	"repair that source, or leave it out") \
RULE(HISTORY_LOSS, "history-loss", NONE, -10, SOURCE, SNAPSHOT, problems, (HISTORY), \
	"check the disk and folder of nvld's history; the live data is not affected") \
RULE(NOT_READ, "not-read", NONE, 8, SOURCE, SNAPSHOT, gaps, (NONE), \
	"check again; if it lasts, check the driver, BMC or service that should answer") \
RULE(NOT_PERMITTED, "not-permitted", NONE, 1, SOURCE, SNAPSHOT, gaps, (NONE), \
	"give this user the access, or run nvld as a service and check through it") \
CAUSE(GPU_LINKS_DOWN, "gpu-links-down", 60, GPU, (STATES), NULL) \
CAUSE(TRAY_LINKS_DOWN, "tray-links-down", 60, TRAY, (STATES), CHECK_TRAY) \
CAUSE(TRAY_ISOLATED, "tray-isolated", 60, TRAY, (STATES), CHECK_TRAY) \
CAUSE(SWITCH_DOWN, "switch-down", 60, SWITCH, (STATES), CHECK_SWITCH) \
CAUSE(SWITCH_ERRORS, "switch-errors", 40, SWITCH, (ERRORS, EARLIER), CHECK_SWITCH) \
CAUSE(DOMAIN_DOWN, "domain-down", 60, DOMAIN, (STATES), CHECK_SWITCH) \
CAUSE(DOMAIN_ERRORS, "domain-errors", 40, DOMAIN, (ERRORS, EARLIER), CHECK_SWITCH) \
CAUSE(CAUSE_UNSEEN, "cause-unseen", 20, DOMAIN, (XIDS), \
	"read the switches' logs, and those of any tray that is not in view")
/* clang-format on */

#define RULE_ID(id, ...) RULE_##id,
#define RULE_FUNCTION(id, name, group, priority, scope, target, function, ...) \
	void nvl_check_##function(const struct subject *at);
#define NO_ROW(...)

enum rule_id {
	NVL_RULES(RULE_ID, RULE_ID) NR_RULES
};

NVL_RULES(RULE_FUNCTION, NO_ROW)

struct rule {
	const char *name; /* public */
	enum symptom_group group;
	int priority; /* of equal severities, the higher one leads a finding and is listed first */
	enum nvl_scope scope; /* what it blames if no wider cause fits */
	u64 needs; /* a set of inputs */
	const char *action;
};

extern const struct rule nvl_rules[];

#endif
