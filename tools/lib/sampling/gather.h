/* SPDX-License-Identifier: GPL-2.0 */
/* Puts one question to many hosts' journals: those of running daemons, and collected files. */
#ifndef NVL_SAMPLING_GATHER_H
#define NVL_SAMPLING_GATHER_H

#include "config/settings.h"
#include "journal/query.h"
#include "model/snapshot.h"

/* One journal's answer. Several may have one host name, as after a tray was swapped. */
struct nvl_answer {
	char node[NVL_TEXT_SIZE]; /* as the snapshot names it, or else as the journal does */
	char origin[NVL_TEXT_SIZE]; /* the daemon's address, the file's path, or "" */
	struct json_object *reply; /* outside data; NULL if the journal could not be asked */
	char reason[NVL_TEXT_SIZE]; /* why not; or what the reply lacks; or "" */
	bool live;
	bool simulated;
	s64 time_ms; /* its host's wall clock at the reply, or at a file's last write */
	s64 clock_error_ms; /* how far a daemon's wall clock is ahead of ours; 0 for a file */
};

/* Zeroed means empty. */
struct nvl_answers {
	struct nvl_answer *list;
	size_t count;
};

#define nvl_for_each_answer(answer, answers) \
	array_for_each(answer, (answers)->list, (answers)->count)

/*
 * Ask the daemon of each host of @snap, all at once and for 5 s at most. A host that has no daemon,
 * and a tray that is missing, gets an answer with no reply. Any thread may call this.
 */
void nvl_gather_daemons(struct nvl_answers *answers, const struct nvl_snapshot *snap,
			const struct nvl_settings *settings, const struct nvl_journal_query *query,
			const struct nvl_args *params);
/*
 * Ask the journal at @path, or each one in that folder and its subfolders. A host that has only
 * recordings there gets an answer with no reply. Of several copies of one journal, or a copy and
 * its daemon, the latest counts. Fails if there is no history at all. One thread at a time.
 */
int nvl_gather_files(struct nvl_answers *answers, const char *path,
		     const struct nvl_journal_query *query, const struct nvl_args *params,
		     struct nvl_error *err);

size_t nvl_answers_replied(const struct nvl_answers *answers);
bool nvl_answers_simulated(const struct nvl_answers *answers); /* any of them */
void nvl_answers_free(struct nvl_answers *answers);

#endif
