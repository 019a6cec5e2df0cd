// SPDX-License-Identifier: GPL-2.0
#include "recordings.h"

#include <errno.h>

#include "record/archive.h"

int recordings_open(struct nvl_timeline *timeline, const struct nvl_settings *given,
		    struct nvl_error *err)
{
	const struct nvl_args *args = given->args;
	struct nvl_archive_settings settings = {};
	const char *path;
	int ret = 0;

	for (size_t i = 0; !ret && (path = nvl_arg_nth(args, "replay", i)); i++)
		ret = nvl_timeline_add(timeline, path, err);
	if (ret || timeline->nr_tracks)
		return ret;

	ret = nvl_settings_need(given, NVL_SETTINGS_FILE, err);
	if (ret)
		return ret;
	ret = nvl_archive_configure(&settings, args, &given->file, err);
	if (!ret && settings.turned_off)
		ret = nvl_fail(err, ENOENT, "the history is turned off");
	if (!ret)
		ret = nvl_timeline_add(timeline, settings.dir ?: NVL_HISTORY_DIR, err);
	free(settings.dir);
	return ret;
}
