/* SPDX-License-Identifier: GPL-2.0 */
/*
 * The state of one acceptance test. It takes snapshots in, one after another, and keeps only sums,
 * so its size does not depend on the window. It does no I/O and reads no clock.
 */
#ifndef NVLCTL_ACCEPT_BURN_IN_H
#define NVLCTL_ACCEPT_BURN_IN_H

#include <string.h>

#include "health/health.h"

#define MAX_FINDINGS 200

/* What a pass needs. Findings are listed in this order, which puts causes before their effects. */
enum requirement {
	NEED_VERDICT,
	NEED_PRESENT,
	NEED_LINKS_UP,
	NEED_NO_ERRORS,
	NEED_NO_RESETS,
	NEED_VERSIONS,
	NEED_OBSERVED,
	NEED_LOAD,
	NR_REQUIREMENTS
};

enum burn_in_state {
	BURN_IN_RUNNING,
	BURN_IN_FINISHED,
	BURN_IN_STOPPED, /* early, because it could no longer pass */
	BURN_IN_INTERRUPTED,
};

/* One reason not to pass. */
struct accept_finding {
	enum requirement requirement;
	enum nvl_verdict severity; /* fail or unknown */
	char key[2 * NVL_TEXT_SIZE];
	char node[NVL_TEXT_SIZE];
	char suspect[NVL_TEXT_SIZE];
	char summary[NVL_SENTENCE_SIZE];
	char evidence[NVL_SENTENCE_SIZE];
	char action[NVL_SENTENCE_SIZE];
	s64 first_ms; /* on the wall clock */
	size_t number; /* in the order of finding */
	u64 last_sample; /* the number of the last snapshot that showed it */
	bool tolerated; /* data was missing for a short time only, so it does not count */
	bool reported; /* on standard error */
};

struct accept_link {
	enum nvl_port_kind kind;
	s64 index;
	struct nvl_counters last;
	enum nvl_traffic_basis basis;
	struct nvl_counters errors; /* the growth of each error counter that it has */
	s64 downs;
	double capacity; /* the highest seen, or NaN */
	double effective_ber, symbol_ber, raw_ber; /* likewise */

	u64 tx_bytes, rx_bytes;
	s64 measured_ms; /* the time that those bytes cover */
	s64 loaded_ms, unloaded_ms; /* the slices of it that have ended */
	struct {
		u64 tx_bytes, rx_bytes;
		s64 span_ms;
	} slice;
	bool loaded_now;
};

struct accept_gpu {
	struct nvl_device first; /* as first seen, without its lists */
	char uuid[NVL_TEXT_SIZE]; /* these three as last seen */
	s64 epoch;
	s64 sample_ns;
	struct accept_link *links;
	size_t nr_links;
};

struct accept_host {
	char name[NVL_TEXT_SIZE];
	char driver_version[NVL_TEXT_SIZE];
	char version[NVL_TEXT_SIZE]; /* of nvlfabric */
	char rack[NVL_TEXT_SIZE];
	char instance[NVL_TEXT_SIZE]; /* these as last seen */
	char boot_id[NVL_TEXT_SIZE];
	s64 last_seq;
	struct accept_gpu *gpus;
	size_t nr_gpus;
};

/* A tray that is left out of the test, because it is declared to be absent. */
struct accept_absence {
	char name[NVL_TEXT_SIZE];
	char reason[NVL_SENTENCE_SIZE];
};

struct burn_in {
	/* The caller sets these, and zeroes the rest. */
	const struct nvl_thresholds *limits;
	char only[NVL_TEXT_SIZE]; /* the one host to judge, or "" */
	s64 window_ms;
	s64 step_ms; /* between two snapshots */

	enum burn_in_state state;
	bool simulated;
	bool replayed;
	bool firmware_unsupported; /* on some GPU, so NVLink firmware is not compared there */
	u64 samples;
	s64 started_ms, latest_ms; /* on the wall clock */
	s64 elapsed_ms;
	s64 unobserved_ms;
	s64 failed_ms; /* the value of elapsed_ms when a pass was first ruled out */
	s64 error_lag_ms; /* how old the error counters of a snapshot can be */

	struct accept_host *hosts;
	size_t nr_hosts;
	struct accept_absence *absent;
	size_t nr_absent;
	struct accept_finding *findings;
	size_t nr_findings;
	bool findings_left_out; /* past MAX_FINDINGS */
	enum nvl_verdict results[NR_REQUIREMENTS]; /* by the findings so far */
	bool lacks_data; /* in the present snapshot */
};

#define for_each_host(host, test) array_for_each(host, (test)->hosts, (test)->nr_hosts)
#define for_each_gpu(gpu, host) array_for_each(gpu, (host)->gpus, (host)->nr_gpus)

/* burn_in.c */
/* Whether @snap has the data for a verdict, as it may not in the first moments of a source. */
bool burn_in_ready(const struct burn_in *test, struct nvl_snapshot *snap);
/* Take in the snapshot of @elapsed_ms after the start. The first call is the start. */
void burn_in_add(struct burn_in *test, struct nvl_snapshot *snap, s64 elapsed_ms);
void burn_in_end(struct burn_in *test, enum burn_in_state state);
void burn_in_free(struct burn_in *test);

/* findings.c */
extern const struct nvl_names requirement_names;

/* Add a finding, or give the earlier one with the same @what and @suspect a new summary. */
struct accept_finding *accept_report(struct burn_in *test, enum requirement requirement,
				     enum nvl_verdict severity, const char *what,
				     const char *suspect, const char *fmt, ...) __printf(6, 7);
/* The same for data that is missing, which counts only after accept_count_gaps(). */
struct accept_finding *accept_report_gap(struct burn_in *test, enum requirement requirement,
					 const char *what, const char *suspect, const char *fmt,
					 ...) __printf(5, 6);
/* Make the data that the present snapshot lacks count against a pass. */
void accept_count_gaps(struct burn_in *test);
void accept_note_absence(struct burn_in *test, const char *name, const char *fmt, ...)
	__printf(3, 4);
void accept_sort_findings(struct burn_in *test);
bool accept_ruled_out(const struct burn_in *test);
/* Neither of these is a pass unless the test has finished. */
enum nvl_verdict accept_result(const struct burn_in *test, enum requirement requirement);
enum nvl_verdict accept_verdict(const struct burn_in *test);

/* ordinary.c: the verdict of nvlctl check */
void accept_check_verdict(struct burn_in *test, const struct nvl_health *health);

/* hosts.c: presence, restarts and resets */
void accept_check_hosts(struct burn_in *test, const struct nvl_snapshot *snap,
			const struct nvl_domains *domains);

/* links.c: states and errors */
/* @span_ms is the time since the GPU's last sample; 0 if its traffic cannot be compared with that. */
void accept_check_links(struct burn_in *test, const struct accept_host *host,
			struct accept_gpu *gpu, const struct nvl_device *dev, s64 span_ms);
void accept_note_down(struct burn_in *test, const struct accept_host *host, struct accept_gpu *gpu,
		      const struct nvl_event *event);

/* load.c */
struct link_totals {
	s64 gpus;
	s64 links; /* NVLinks */
	s64 rated; /* those of them whose load is known */
	s64 loaded_now;
	u64 errors;
	double mean_load; /* in the quieter direction of each link, from 0 to 1; or NaN */
	double min_load;
};

void accept_add_traffic(const struct burn_in *test, struct accept_link *link, u64 tx_bytes,
			u64 rx_bytes, s64 span_ms);
/* Report the links that cannot reach their load, or with @finished, those that did not. */
void accept_check_load(struct burn_in *test, bool finished);
double accept_link_load(const struct accept_link *link, u64 bytes); /* from 0 to 1, or NaN */
struct link_totals accept_totals(const struct burn_in *test);

/* versions.c */
void accept_check_versions(struct burn_in *test, const struct nvl_domain *domain);

static inline bool accept_covers(const struct burn_in *test, const struct nvl_node *node)
{
	return !test->only[0] || !strcmp(test->only, node->name);
}

static inline bool accept_is_nvlink(const struct accept_link *link)
{
	return nvl_port_kind_table[link->kind].fabric;
}

static inline struct nvl_short_text accept_port_name(const struct accept_link *link)
{
	return nvl_port_name(&(struct nvl_port){ .kind = link->kind, .index = link->index });
}

/* "tray14 gpu3 nvlink11" */
static inline struct nvl_long_text accept_link_name(const struct accept_host *host,
						    const struct accept_gpu *gpu,
						    const struct accept_link *link)
{
	return nvl_textf("%s %s %s", host->name, gpu->first.name, accept_port_name(link).text);
}

#endif
