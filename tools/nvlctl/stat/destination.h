/* SPDX-License-Identifier: GPL-2.0 */
/* Where the report on a command goes. It is opened first, so that a bad name costs no run. */
#ifndef NVLCTL_STAT_DESTINATION_H
#define NVLCTL_STAT_DESTINATION_H

#include "base/args.h"

struct destination {
	char *path; /* NULL for a standard stream */
	int fd;
	bool created;
	bool replaces; /* what the file holds is kept until there is a report */
};

/* From --output, --force and --append. After a failure there is nothing to close. */
int destination_open(struct destination *destination, const struct nvl_args *args,
		     struct nvl_error *err);
/* In one write. If a file does not take it, it goes to standard error. This closes it. */
void destination_write(struct destination *destination, const char *text);
/* Close it, and remove a file that was made for it. */
void destination_abandon(struct destination *destination);

#endif
