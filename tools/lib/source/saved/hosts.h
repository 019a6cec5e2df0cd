/* SPDX-License-Identifier: GPL-2.0 */
/* Which samples are of the same host. Most outputs do not name theirs. */
#ifndef NVL_SOURCE_SAVED_HOSTS_H
#define NVL_SOURCE_SAVED_HOSTS_H

#include "source/saved/store.h"

struct saved_host {
	char name[NVL_TEXT_SIZE]; /* unique */
	bool named; /* by the text, and not after a file */
	const struct saved_file *file; /* its first */
	const struct saved_sample *gpus; /* the last of its samples that has any, or NULL */
	struct saved_sample **samples; /* in the order that they were given in */
	size_t nr_samples;
};

struct saved_hosts {
	struct saved_host **list;
	size_t count;
};

/* Give each sample of @store its host. */
void saved_hosts_build(struct saved_hosts *hosts, const struct saved_store *store);
void saved_hosts_free(struct saved_hosts *hosts);

#endif
