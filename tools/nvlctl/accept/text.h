/* SPDX-License-Identifier: GPL-2.0 */
/* What a person reads: the result on standard output, and progress on standard error. */
#ifndef NVLCTL_ACCEPT_TEXT_H
#define NVLCTL_ACCEPT_TEXT_H

#include "burn_in.h"

struct progress {
	bool terminal; /* one line is redrawn; a log gets a line now and then */
	bool drawn;
	bool warned_idle;
	size_t reported;
	s64 next_ms; /* of the next line, by the test's elapsed time */
};

/* text.c */
struct nvl_short_text text_clock(s64 ms); /* "7:59:30" */
struct nvl_long_text text_headline(const struct burn_in *test);
void text_print(const struct burn_in *test, bool all, const char *record_path); /* or NULL */

/* progress.c */
void progress_start(struct progress *progress, const struct burn_in *test, const char *path);
/* Report the findings that are new, and show how far the test is. */
void progress_update(struct progress *progress, struct burn_in *test);
/* Make way for other output. */
void progress_erase(struct progress *progress);

#endif
