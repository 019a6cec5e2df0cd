/* SPDX-License-Identifier: GPL-2.0 */
/* A second position in the replay, for a task that reads while the screen shows another time. */
#ifndef NVLTOP_READER_H
#define NVLTOP_READER_H

#include "source/source.h"

/* Zeroed means closed. */
struct reader {
	struct nvl_source *source;
	s64 interval_ms; /* between a host's recorded samples */
};

/* Does nothing if it is open. False if the files have gone since the replay was opened. */
bool reader_open(struct reader *reader, const struct nvl_source_config *config);
void reader_close(struct reader *reader);

/* The caller frees these. They give NULL on failure. */
struct nvl_snapshot *reader_at(struct reader *reader, s64 time_ms);
/* The next sample of all the hosts after @time_ms. NULL at the end. */
struct nvl_snapshot *reader_after(struct reader *reader, s64 time_ms);

#endif
