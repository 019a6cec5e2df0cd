/* SPDX-License-Identifier: GPL-2.0 */
/* The sound frames of one recording file, and where they are. */
#ifndef NVL_SOURCE_REPLAY_INDEX_H
#define NVL_SOURCE_REPLAY_INDEX_H

#include "format/recording.h"

struct nvl_index_entry {
	s64 time_ms;
	s64 offset;
	u32 size;
	bool key;
};

/* The first entry is a key, and each later one is a key or follows from the one before. */
struct nvl_index {
	int fd;
	struct nvl_index_entry *entries;
	size_t count;
	s64 end_ms; /* of the last whole frame, even if damage before it makes it useless */
	char *buffer;
	struct nvl_error damage; /* what had to be skipped; empty if nothing */
};

/* Check every frame, or only up to the first sound one. Fails if there is none. */
int nvl_index_build(struct nvl_index *index, const char *path, bool first_only,
		    struct nvl_decoder *decoder, struct nvl_error *err);
/* Valid until the next call. If the file has shrunk, it is cut short and will not decode. */
struct nvl_frame nvl_index_frame(struct nvl_index *index, size_t place);
/* Forget an entry that did not decode, and those that follow from it. */
void nvl_index_drop(struct nvl_index *index, size_t place);
void nvl_index_close(struct nvl_index *index);

#endif
