/* SPDX-License-Identifier: GPL-2.0 */
/* For verbs that ask the journals: which ones the options name, and which did not answer. */
#ifndef NVLCTL_GATHER_H
#define NVLCTL_GATHER_H

#include "sampling/gather.h"

/* A row for the verb's options. The verb must also have reads_source. */
#define GATHER_HISTORY_OPTION                                                               \
	{                                                                                   \
		"history", "DIR", "also read the journals in DIR, such as a removed tray's" \
	}

struct gather {
	const struct nvl_settings *settings;
	struct nvl_snapshot *snap; /* the rack now; NULL if only files are read */
};

/* Read the rack, unless --replay names files, or --history does and no daemon is found. */
int gather_open(struct gather *gather, const struct nvl_settings *settings, struct nvl_error *err);
/* Fill the zeroed @answers, by host name. Fails, and leaves it empty, if no journal answered. */
int gather_ask(const struct gather *gather, const struct nvl_journal_query *query,
	       const struct nvl_args *params, struct nvl_answers *answers, struct nvl_error *err);
void gather_close(struct gather *gather);

/* A line for each reason why journals gave no answer, or part of one. */
void gather_print_gaps(FILE *out, const struct nvl_answers *answers);
/* The same as the lists "not_asked" and "incomplete", of "node", "origin" and "reason". */
void gather_add_gaps(struct json_object *root, const struct nvl_answers *answers);

#endif
