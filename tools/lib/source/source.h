/* SPDX-License-Identifier: GPL-2.0 */
/* The one interface to everything that yields snapshots. A source is one folder beside this. */
#ifndef NVL_SOURCE_SOURCE_H
#define NVL_SOURCE_SOURCE_H

#include "config/settings.h"
#include "model/snapshot.h"
#include "source/own_rack.h"

/* Something that a user asks of an open source. Sources ignore those that mean nothing to them. */
struct nvl_request {
	enum {
		NVL_REQUEST_RELEASE, /* close every handle on the GPUs */
		NVL_REQUEST_RESUME,
		NVL_REQUEST_INTERVAL, /* value: milliseconds between reads from now on */
		/* Only the node or domain that text names (none if empty) needs its counters. */
		NVL_REQUEST_FOCUS,
		NVL_REQUEST_SEEK, /* value: wall clock of a recording, in milliseconds */
		NVL_REQUEST_STEP, /* value: frames, back if negative */
		NVL_REQUEST_SPEED, /* value: percent of real time; 0 pauses */
		NVL_REQUEST_REFRESH, /* read now what is otherwise read less often, such as errors */
	} kind;
	s64 value;
	char text[NVL_TEXT_SIZE];
};

/* Valid during open() only, but for args and settings, which outlive the source. */
struct nvl_source_config {
	const struct nvl_args *args;
	const struct nvl_settings *settings;
	const char *host_name; /* of this host's node */
	struct nvl_own_place place; /* looked up only if [rack] declares something */
	s64 interval_ms;
	s64 window_ms; /* how far back "recent" should reach */
	/* The user did not name it: give -ENOENT quickly if there is nothing to find. */
	bool implied;
	/*
	 * The caller is this host's daemon: open even if the driver or server is not there yet,
	 * keep trying, and never ask the local daemon.
	 */
	bool daemon;
	/* The caller goes on reading, so a recording plays from its start. A daemon always does. */
	bool follows;
	/* The caller also draws on the terminal, so nothing may be logged. */
	bool interactive;
	/* The caller needs every daemon more than a quick answer, so one may take a few seconds. */
	bool waits_for_peers;
	/* The caller only judges, so a source may spare the calls for GPUs' activity. */
	bool verdict_only;
};

struct nvl_adapter_watch;
struct nvl_rates;

/* Embed this in whatever reads a source and can be asked to do so early. */
struct nvl_source_reader {
	void (*wake)(struct nvl_source_reader *reader);
};

/* Embed this, zeroed, in the source's own state. nvl_source_open() fills it. */
struct nvl_source {
	const struct nvl_source_type *type;
	char host_name[NVL_TEXT_SIZE]; /* as in its struct nvl_source_config */
	struct nvl_rates *rates;
	struct nvl_own_rack *own_rack; /* of the source that a reader selected; else NULL */
	struct nvl_adapter_watch *adapters; /* of its first host, if that is this one; else NULL */
	struct nvl_source_reader *_Atomic reader; /* or NULL */
};

/* For a source whose data is pushed: ask to be read now. Any thread may call it until close(). */
static inline void nvl_source_wake(struct nvl_source *source)
{
	struct nvl_source_reader *reader = source->reader;

	if (reader)
		reader->wake(reader);
}

enum nvl_source_role {
	/* This host; named by "--source NAME". */
	NVL_SOURCE_LOCAL,
	/* Chosen by one of its options, and joined with any others so chosen. */
	NVL_SOURCE_REMOTE,
	/* Chosen likewise, and never mixed with another source. */
	NVL_SOURCE_ALONE,
};

/**
 * struct nvl_source_type - a kind of source; one thread at a time calls its operations
 * @name: as in "--source" and in messages
 * @role: how the user chooses it
 * @rank: lower comes first: for local sources, in the search for the best one that works (daemon
 *	10, kernel 20, nvml 30, pci 40); for joined ones, in precedence when they disagree
 * @options: its command-line options, which every program then takes; or NULL
 * @nr_selectors: giving any of the first so many options chooses this source
 * @discovers: with no source named, it is opened as implied, beside the best local source
 * @asks_driver: it is what a daemon reads by default, and its failure says why no GPU is seen
 * @reads_hardware: it reads this host itself, so the host's network adapters are read beside it
 * @keeps_history: it knows what happened before this program started
 * @slow: a read may take longer than a second, so in a join it gets a thread of its own
 * @open: check the options (-EINVAL for a wrong one) and set up; does not wait for the network.
 *	NULL, with @close, for a source that has no state
 * @read: add one sample of everything to @snap, whose clocks are set. Sources of this host and of
 *	its peers answer within a second, whatever hangs. Fails only if there is nothing to show
 * @control: act on a request; may be NULL
 * @locate: of a source that discovers: this host as just read, before each read; may be NULL
 * @close: free everything
 */
struct nvl_source_type {
	const char *name;
	enum nvl_source_role role;
	int rank;
	const struct nvl_option *options;
	unsigned int nr_selectors;
	bool discovers;
	bool asks_driver;
	bool reads_hardware;
	bool keeps_history;
	bool slow;
	int (*open)(const struct nvl_source_config *config, struct nvl_source **source,
		    struct nvl_error *err);
	int (*read)(struct nvl_source *source, struct nvl_snapshot *snap, struct nvl_error *err);
	int (*control)(struct nvl_source *source, const struct nvl_request *request,
		       struct nvl_error *err);
	void (*locate)(struct nvl_source *source, const struct nvl_node *host);
	void (*close)(struct nvl_source *source);
};

/* The linker gathers these, as it does the kernel's initcalls: there is no table to edit. */
#define NVL_SOURCE(type)                                        \
	static const struct nvl_source_type *const type##_entry \
		__attribute__((used, section("nvl_source_types"))) = &(type)

extern const struct nvl_source_type *const __start_nvl_source_types[];
extern const struct nvl_source_type *const __stop_nvl_source_types[];

/* Every registered type, by rank; ends with NULL. */
const struct nvl_source_type *const *nvl_source_types(void);
const struct nvl_source_type *nvl_source_type_find(const char *name);

#define nvl_for_each_source_type(type) \
	for (const struct nvl_source_type *const *type = nvl_source_types(); *type; type++)

/* For a source that is built without nvl_source_open(), as a join is. */
void nvl_source_init(struct nvl_source *source, const struct nvl_source_type *type);
int nvl_source_open(const struct nvl_source_type *type, const struct nvl_source_config *config,
		    struct nvl_source **source, struct nvl_error *err);
/* One sample, with rates from the one before. Most callers want sampling/sampler.h instead. */
int nvl_source_read(struct nvl_source *source, struct nvl_snapshot **snap, struct nvl_error *err);
int nvl_source_control(struct nvl_source *source, const struct nvl_request *request,
		       struct nvl_error *err);
void nvl_source_close(struct nvl_source *source);

#endif
