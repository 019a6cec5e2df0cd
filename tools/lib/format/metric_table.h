/* SPDX-License-Identifier: GPL-2.0 */
/* Which member of the snapshot each Prometheus metric carries. Writer and reader share this. */
#ifndef NVL_FORMAT_METRIC_TABLE_H
#define NVL_FORMAT_METRIC_TABLE_H

#include "model/fields.h"

/* What a series describes, and so the struct that its fields lie in and the labels that name it. */
enum nvl_metric_scope {
	NVL_METRIC_NODE, /* domain */
	NVL_METRIC_TOTALS, /* domain */
	NVL_METRIC_DEVICE, /* device */
	NVL_METRIC_PORT, /* device, port */
	NVL_METRIC_JOB, /* device; it lies in the job's first process there */
	NVL_METRIC_ADAPTER, /* adapter, port */
	NVL_METRIC_SENSOR, /* sensor, kind */
	NVL_METRIC_GAP, /* device, unless it is the host's */
	NVL_METRIC_EVENT,
	NVL_METRIC_PROBLEM,
	NVL_METRIC_ACK, /* domain */
	NVL_METRIC_ACK_COVER, /* domain, the sequence of its ack, and its number there */
	NVL_NR_METRIC_SCOPES
};

struct nvl_metric {
	const char *name; /* a counter's ends in "_total" */
	enum nvl_metric_scope scope;
	const char *help;
	struct nvl_field value; /* without a name for a series that is always 1 */
	double factor; /* from the member's unit to the metric's; 0 if they are the same */
	const struct nvl_field *labels; /* or NULL */
	const char *unit; /* only for sensors that measure in this */
	bool lasting; /* still true of a device that has stopped reporting */
};

/* Rows of one name are adjacent. Sets of counters are not here: see model/names.h. */
extern const struct nvl_metric nvl_metric_table[];
extern const size_t nvl_nr_metrics;

#define NVL_METRIC_NODE_INFO "nvlfabric_node_info"
#define NVL_METRIC_VERDICT "nvlfabric_node_verdict"
#define NVL_METRIC_FINDING "nvlfabric_finding_info"
#define NVL_METRIC_FAULT "nvlfabric_fault_info"
#define NVL_METRIC_FAULT_QUIET "nvlfabric_fault_quiet_seconds"
#define NVL_METRIC_RISKS "nvlfabric_node_risks"
#define NVL_METRIC_RISK_SCORE "nvlfabric_risk_score"
#define NVL_METRIC_RISK_AMOUNT "nvlfabric_risk_amount"
#define NVL_METRIC_COUNTER_PREFIX "nvlfabric_port_"
#define NVL_METRIC_ADAPTER_PREFIX "nvlfabric_adapter_"
#define NVL_METRIC_COUNTER_SUFFIX "_total"
#define NVL_METRIC_RECENT_ERRORS "nvlfabric_port_recent_errors"
#define NVL_METRIC_JOB_COUNT "nvlfabric_device_jobs"

#endif
