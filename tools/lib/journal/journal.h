/* SPDX-License-Identifier: GPL-2.0 */
/*
 * One host's journal in memory: its events, each link's error growth, and the last known state from
 * which changes are detected. This header is private to the folder; others use history.h.
 *
 * A "clock_ms" is on the snapshots' monotonic clock. Earlier boots lie end to end before its zero,
 * so the order of events never depends on the wall clock. nvl_journal_age() adds the downtime.
 */
#ifndef NVL_JOURNAL_JOURNAL_H
#define NVL_JOURNAL_JOURNAL_H

#include "base/map.h"
#include "klog/klog.h"
#include "model/snapshot.h"

#define NVL_NEVER INT64_MIN
/* In a link's growth, the id that stands for the link going down. No counter has it. */
#define NVL_GROWTH_DOWNS 0

/* Where a device is mounted. The PCI address stands in on machines that report no module id. */
struct nvl_position {
	char pci[NVL_TEXT_SIZE];
	char chassis_serial[NVL_TEXT_SIZE];
	s64 slot;
	s64 module_id;
};

/* When the journal is full, lower ranks are evicted first. */
enum nvl_entry_rank {
	NVL_RANK_UNRELATED, /* a message that is no error */
	NVL_RANK_CHANGE,
	NVL_RANK_MINOR, /* an application's error, or one that is in no table */
	NVL_RANK_WARNING,
	NVL_RANK_FAULT,
	NVL_RANK_RECOVERY,
};

/* One Xid is usually reported twice. An entry that was imported from a recording has neither bit. */
enum nvl_reporter {
	NVL_REPORTER_SOURCE = 1,
	NVL_REPORTER_LOG = 2,
};

struct nvl_entry {
	struct nvl_event event; /* has no age, and no seq until it is committed */
	struct nvl_position position;
	s64 clock_ms;
	unsigned int reporters;
	s64 source_time_ms; /* the time that the source gave it */
	s64 log_position; /* of its line, if it was read in this run */
	bool undated; /* its line was in the log at the start, and gives no time */
	u64 version;

	/* Derived from the above. */
	enum nvl_entry_rank rank;
	u64 group; /* the same for the repeats of one event */
	unsigned int group_size;
	bool needs_reboot;
	bool open; /* a fault that no reset has followed */
	bool lasting; /* shown whatever its age */
};

/* How much one counter grew within a few seconds. */
struct nvl_growth {
	s64 first_ms;
	s64 last_ms;
	unsigned int id;
	u64 count;
	u64 version;
};

/* How many of its own errors a link had in the time up to @clock_ms. */
struct nvl_peak {
	s64 clock_ms;
	s64 span_ms;
	u64 count;
};

/* The part of one day, UTC, in which this run has sampled a device. */
struct nvl_device_watch {
	bool begun;
	bool loaded; /* its links carried traffic when they were last read */
	s64 first_ms;
	s64 last_ms;
	s64 read_ms;
	s64 watched_ms;
	s64 loaded_ms; /* unknown if the source gives no traffic */
};

/* What a link gave during a watch. Each BER is the highest. */
struct nvl_link_readings {
	bool taken;
	bool has_state;
	bool has_retrains;
	bool has_errors;
	double effective_ber;
	double symbol_ber;
	double raw_ber;
};

struct nvl_link_record {
	enum nvl_port_kind kind;
	s64 index;
	enum nvl_port_state state;
	s64 changed_ms; /* when it last went down or came up */
	enum nvl_traffic_basis traffic_basis;
	struct nvl_counters counters;
	double tx, rx; /* smoothed */
	unsigned int rate_samples;
	struct nvl_growth *growth; /* oldest first */
	size_t nr_growth;
	s64 counted_ms; /* its error counters were last read no earlier than this, in this run */
	struct nvl_peak burst; /* the errors of the last second in which there were any */
	struct nvl_peak *peaks; /* oldest and highest first */
	size_t nr_peaks;
	struct nvl_link_readings readings[2]; /* for its device's watches */
	s64 repaired_ms; /* no bucket or peak spans this moment; 0 if it was not repaired lately */
	bool moved; /* a traffic counter has changed since the last checkpoint */
	u64 version;
};

static inline bool nvl_link_repaired_between(const struct nvl_link_record *link, s64 from_ms,
					     s64 to_ms)
{
	return link->repaired_ms && from_ms <= link->repaired_ms && link->repaired_ms < to_ms;
}

/* A GPU's latest spell of slowdowns in this run. See struct nvl_slowdown. */
struct nvl_slowdown_record {
	s64 reasons; /* 0 if there has been none */
	bool confirmed;
	s64 first_ms;
	s64 last_ms;
	s64 sm_clock_hertz;
	double temperature_celsius;
};

/* Found by UUID, or by name if it has none. */
struct nvl_device_record {
	char name[NVL_TEXT_SIZE];
	char uuid[NVL_TEXT_SIZE];
	struct nvl_position position;
	enum nvl_device_state state;
	enum nvl_fabric_state fabric_state;
	s64 registering_ms; /* since when this run has seen its registration unfinished */
	char recovery_action[NVL_TEXT_SIZE];
	u64 energy_millijoules;
	struct nvl_slowdown_record slowdown;
	s64 first_ms; /* of its samples */
	s64 last_ms;
	s64 watched_ms; /* since when there has been no gap as long as the window */
	s64 listed_ms; /* when it was last in a snapshot, even if silent */
	enum nvl_data_source source;
	s64 sample_ns;
	s64 epoch;
	u64 session;
	bool comparable; /* the next sample's counters continue these, unless they show otherwise */
	bool interrupted; /* no handle of ours kept it from being reset since the last sample */
	bool was_lost;
	bool restored; /* read from disk, and not sampled since */
	struct nvl_device_watch
		watches[2]; /* today's, and the one before, which may not be saved yet */
	struct nvl_link_record *links;
	size_t nr_links;
};

struct nvl_boot {
	s64 clock_ms;
	s64 time_ms; /* the wall clock at that moment */
};

/* An entry that has left the journal since it was last saved. */
struct nvl_removal {
	s64 seq;
	bool evicted; /* from a flood, so the file drops it too */
};

/* Zeroed means empty. */
struct nvl_journal {
	s64 clock_ms; /* of the latest sample */
	s64 time_ms;
	s64 previous_ms; /* of the sample before */
	s64 interval_ms; /* between samples; not above 0 if unknown */
	struct nvl_boot *boots; /* oldest first; the last is this one */
	size_t nr_boots;
	char boot_id[NVL_TEXT_SIZE];
	char driver_version[NVL_TEXT_SIZE];
	u64 driver_id; /* differs each time the kernel module is loaded; 0 if unknown */
	u64 driver_unloads;
	struct nvl_klog_cursor log_cursor;
	bool partial; /* its file has yet to be read */

	s64 last_seq;
	struct nvl_entry *entries[NVL_MAX_EVENTS + 1]; /* by seq, then those that have none yet */
	size_t nr_entries;
	struct nvl_map xids; /* of s64: the Xids of this run, by PCI address */
	struct nvl_device_record *devices;
	size_t nr_devices;

	/* Each change takes the next version, so that a writer can save only what is new. */
	u64 version;
	u64 urgent_version; /* of the last change that should not wait */
	s64 watches_wanted_ms;
	s64 saved_seq; /* no later entry can be in the file */
	struct nvl_removal *removals;
	size_t nr_removals;
};

/* journal.c */
void nvl_journal_clear(struct nvl_journal *journal);
void nvl_journal_free(struct nvl_journal *journal); /* takes NULL */
/* Move on to the time of the next sample. */
void nvl_journal_advance(struct nvl_journal *journal, s64 clock_ms, s64 time_ms);
/* How long before the latest sample @clock_ms was, counting the time that the host was off. */
s64 nvl_journal_age(const struct nvl_journal *journal, s64 clock_ms);
s64 nvl_journal_wall_ms(const struct nvl_journal *journal, s64 clock_ms);
/* The version to give what has just changed. */
u64 nvl_journal_change(struct nvl_journal *journal, bool urgent);

struct nvl_position nvl_position_of(const struct nvl_device *dev);
struct nvl_device_record *nvl_journal_find_device(const struct nvl_journal *journal,
						  const struct nvl_device *dev);
struct nvl_device_record *nvl_journal_add_device(struct nvl_journal *journal);
void nvl_journal_remove_device(struct nvl_journal *journal, struct nvl_device_record *record);
struct nvl_link_record *nvl_record_find_link(const struct nvl_device_record *record,
					     enum nvl_port_kind kind, s64 index);
/* The same, but adds it if there is none. */
struct nvl_link_record *nvl_record_link(struct nvl_device_record *record, enum nvl_port_kind kind,
					s64 index);
void nvl_journal_add_growth(struct nvl_journal *journal, struct nvl_link_record *link, s64 clock_ms,
			    unsigned int id, u64 count);

/* copy.c: the entries and growth of version @since or later, and all the rest. */
struct nvl_journal *nvl_journal_copy(const struct nvl_journal *journal, u64 since);

/* peaks.c */
/* A lower rate that comes this soon after a peak is dropped, which bounds the list. */
#define NVL_PEAK_SPACING_MS 10000
/* The link's own errors grew by @count, which may be 0, between two readings. */
void nvl_link_count_errors(struct nvl_link_record *link, s64 from_ms, s64 to_ms, u64 count);
/* In order of time. */
void nvl_link_add_peak(struct nvl_link_record *link, struct nvl_peak peak);
void nvl_link_find_peak(const struct nvl_journal *journal, const struct nvl_link_record *link,
			s64 window_ms, struct nvl_recent *recent);

/* watch.c: count a sample of @dev. @changed if it gave growth or an event. */
void nvl_journal_watch(struct nvl_journal *journal, struct nvl_device_record *record,
		       const struct nvl_device *dev, bool changed);
/* Have the watches saved, unless that was asked for within the last few samples. */
void nvl_journal_want_watches(struct nvl_journal *journal);

/* entries.c */
static inline bool nvl_entry_is_xid(const struct nvl_entry *entry)
{
	return entry->event.kind == NVL_EVENT_XID || entry->event.kind == NVL_EVENT_SXID;
}

static inline bool nvl_event_is_from_service(const struct nvl_event *event)
{
	return event->kind == NVL_EVENT_FABRIC_MANAGER_MESSAGE ||
	       event->kind == NVL_EVENT_IMEX_MESSAGE;
}

static inline bool nvl_event_is_message(const struct nvl_event *event)
{
	return event->kind == NVL_EVENT_XID || event->kind == NVL_EVENT_SXID ||
	       event->kind == NVL_EVENT_DRIVER_MESSAGE || nvl_event_is_from_service(event);
}

/* An entry to fill in and pass to nvl_journal_append(). @dev is NULL if it names none. */
struct nvl_entry *nvl_entry_new(const struct nvl_journal *journal, enum nvl_event_kind kind,
				const struct nvl_device *dev, s64 clock_ms);
struct nvl_entry *nvl_entry_from_event(const struct nvl_event *event, s64 clock_ms);
/* These take over @entry. The second merges it with an earlier report of the same Xid. */
void nvl_journal_append(struct nvl_journal *journal, struct nvl_entry *entry);
void nvl_journal_add_message(struct nvl_journal *journal, struct nvl_entry *entry);
/* The entry for this very event of a source, which may list it in many samples; or NULL. */
struct nvl_entry *nvl_journal_find_reported(const struct nvl_journal *journal,
					    const struct nvl_event *event);
/* Have the messages that came after @reset, but were noticed before it, numbered again. */
void nvl_journal_renumber_after(struct nvl_journal *journal, const struct nvl_entry *reset);
/* Drop the source's earlier copies of @event. */
void nvl_journal_supersede(struct nvl_journal *journal, const struct nvl_event *event);
/* Number the new entries in order of time, name their devices, and drop what is too old. */
void nvl_journal_commit(struct nvl_journal *journal, const struct nvl_node *node);
bool nvl_events_same_device(const struct nvl_event *a, const struct nvl_event *b);
bool nvl_device_asks_for_reset(const char *recovery_action);

/* resets.c: enter reboots, driver reloads, replacements and resets that @node shows. */
void nvl_journal_detect_resets(struct nvl_journal *journal, const struct nvl_node *node,
			       u64 driver_id);

/* changes.c: enter changes of state and error growth, then remember @dev as the last known. */
void nvl_journal_track(struct nvl_journal *journal, const struct nvl_device *dev);
/* Only the second half. */
struct nvl_device_record *nvl_journal_remember(struct nvl_journal *journal,
					       const struct nvl_device *dev);

/* slowdown.c. The first comes before @record takes the time of @dev's sample. */
void nvl_journal_remember_slowdown(const struct nvl_journal *journal,
				   struct nvl_device_record *record, const struct nvl_device *dev);
void nvl_journal_annotate_slowdown(const struct nvl_journal *journal,
				   const struct nvl_device_record *record, struct nvl_device *dev,
				   s64 window_ms);

/* annotate.c: fill in @node's events, windows and "recent". It must be ready to edit. */
void nvl_journal_annotate(const struct nvl_journal *journal, struct nvl_node *node, s64 window_ms);
/* Then shorten the window of one port's growth, downs and peak. Below 0 it holds nothing. */
void nvl_journal_narrow_port(const struct nvl_journal *journal, const struct nvl_device *dev,
			     struct nvl_port *port, s64 window_ms);

/* import.c: rebuild the last hour from a history folder's recordings, of any release. */
struct nvl_journal *nvl_journal_import(const char *dir, const char *host_name, bool simulated,
				       const char *boot_id);

#endif
