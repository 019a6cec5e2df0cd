/* SPDX-License-Identifier: GPL-2.0 */
/* The journals' answers, put together: which GPU was in which position when. No I/O but the last. */
#ifndef NVL_LINK_HISTORY_STAYS_H
#define NVL_LINK_HISTORY_STAYS_H

#include "link_history/evidence.h"
#include "model/ack.h"
#include "sampling/gather.h"

struct nvl_link_summary {
	char port[32];
	bool down; /* when it was last sampled */
	/* The span that was asked for, in two parts, and the lowest BER of a day in the second. */
	struct nvl_evidence last_day, earlier, lowest;
	/* Of the stay, whatever that span. */
	struct nvl_evidence first_month, last_month;
};

/* One GPU's time in one position, as one journal has it. */
struct nvl_stay {
	char node[NVL_TEXT_SIZE];
	char device[NVL_TEXT_SIZE];
	char uuid[NVL_TEXT_SIZE];
	char chassis_serial[NVL_TEXT_SIZE];
	s64 slot;
	s64 module_id;
	s64 first_ms; /* dates */
	s64 last_ms;
	bool current; /* it has not ended, as far as the journals show */
	bool live; /* it is current, and its daemon says so */
	struct nvl_link_summary *links;
	size_t nr_links;

	/* Where to ask for more. */
	const struct nvl_answer *answer;
	const char *former_journal; /* the id of one that lies beside the daemon's own, or NULL */
	s64 id;
};

/* Points into the answers, the snapshot and the settings. */
struct nvl_stays {
	struct nvl_stay *list; /* oldest first */
	size_t count;
	struct nvl_ack *acks; /* newest first, with dates on our clock */
	size_t nr_acks;
	s64 since_ms; /* the dates that were asked for */
	s64 now_ms;
	const struct nvl_snapshot *snap; /* NULL if only files were read */
	const struct nvl_settings *settings;
	bool simulated;
};

/* The caller has set the dates, the snapshot and the settings, and zeroed the rest. */
void nvl_stays_read(struct nvl_stays *stays, const struct nvl_answers *answers);
void nvl_stays_free(struct nvl_stays *stays);

/* By chassis, slot and module. Where a machine gives none of these, by its names. */
bool nvl_stays_share_position(const struct nvl_stay *a, const struct nvl_stay *b);
bool nvl_stays_share_gpu(const struct nvl_stay *a, const struct nvl_stay *b);
/* One GPU in one position, as after its host or the GPU got another name. */
bool nvl_stays_alike(const struct nvl_stay *a, const struct nvl_stay *b);
const struct nvl_link_summary *nvl_stay_link(const struct nvl_stay *stay, const char *port);
struct nvl_long_text nvl_stay_position(const struct nvl_stay *stay); /* "slot 14" or the host */

/* Whether @ack is of this position, and of @port or something that holds it. @port may be "". */
bool nvl_stay_is_named(const struct nvl_stay *stay, const struct nvl_ack *ack, const char *port);
/* The acknowledgement of that link that is in force, and its last repair. Or NULL. */
const struct nvl_ack *nvl_stays_ack(const struct nvl_stays *stays, const struct nvl_stay *stay,
				    const char *port);
const struct nvl_ack *nvl_stays_repair(const struct nvl_stays *stays, const struct nvl_stay *stay,
				       const char *port);

/* One item of a reply's "links". */
struct nvl_link_summary nvl_link_summary_from_json(struct json_object *object);
/*
 * Ask @stay's journal about it alone, from the date @since_ms. @mode is "days" or "exact". Returns
 * its item of "devices", which the caller puts; or NULL, with @err set.
 */
struct json_object *nvl_stays_ask(const struct nvl_stays *stays, const struct nvl_stay *stay,
				  const char *mode, const char *port, s64 since_ms,
				  struct nvl_error *err);

#endif
