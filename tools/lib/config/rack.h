/* SPDX-License-Identifier: GPL-2.0 */
/* What [rack] declares of the rack: its name and size. They follow the file while a program runs. */
#ifndef NVL_CONFIG_RACK_H
#define NVL_CONFIG_RACK_H

#include "config/settings.h"

#define NVL_MAX_RACK_NAME 64 /* bytes */
#define NVL_MAX_RACK_TRAYS 1024

struct nvl_rack_settings {
	char name[NVL_MAX_RACK_NAME + 1]; /* or "" */
	s64 trays; /* or NVL_UNKNOWN */
	char *peers; /* its peers lines, by commas; or NULL */

	char *path;
	struct nvl_watch watch;
	s64 checked_ms;
};

/* Gives -EBADMSG for a wrong value. A file that did not load declares nothing. Free it either way. */
int nvl_rack_settings_load(struct nvl_rack_settings *rack, const struct nvl_settings *settings,
			   struct nvl_error *err);
/*
 * Read the file again if it has changed, which is checked every few seconds. Returns 1 if it was
 * read, else 0. After a mistake, which is returned, the earlier values stay.
 */
int nvl_rack_settings_follow(struct nvl_rack_settings *rack, struct nvl_error *err);
void nvl_rack_settings_free(struct nvl_rack_settings *rack);

static inline bool nvl_rack_settings_any(const struct nvl_rack_settings *rack)
{
	return rack->name[0] || rack->trays > 0;
}

#endif
