// SPDX-License-Identifier: GPL-2.0
#include "journals.h"

#include <errno.h>
#include <pthread.h>

#include "record/folder.h"

/* Files may be asked by one thread at a time. */
static pthread_mutex_t files_lock = PTHREAD_MUTEX_INITIALIZER;

static const char *replayed_path(const struct nvl_settings *settings, size_t nth)
{
	return nvl_arg_nth(settings->args, "replay", nth);
}

/* The screen asks for each frame, and a folder may be on a slow disk. */
static bool replays_folder(const struct nvl_settings *settings)
{
	static bool looked, found;
	const char *path;

	for (size_t i = 0; !looked && (path = replayed_path(settings, i)); i++)
		found |= nvl_is_folder(path);
	looked = true;
	return found;
}

bool journals_exist(const struct feed *feed, const struct nvl_node *node)
{
	const struct nvl_snapshot *snap = feed->snap;

	if (snap->replayed)
		return replays_folder(feed->config->settings) && snap->replay_end_ms;
	return array_find(each, snap->nodes, snap->nr_nodes,
			  (!node || each == node) && each->address[0]);
}

void journals_init(struct journals *journals, const struct feed *feed, const struct nvl_node *node)
{
	*journals = (struct journals){ feed->config->settings };
	if (feed->snap->replayed)
		return;
	journals->snap = node ? nvl_snapshot_new() : nvl_snapshot_share(feed->snap);
	if (node)
		nvl_node_add_shared(journals->snap, node);
}

void journals_free(struct journals *journals)
{
	nvl_snapshot_free(journals->snap);
}

int journals_ask(void *context, const struct nvl_journal_query *query,
		 const struct nvl_args *params, struct nvl_answers *answers, struct nvl_error *err)
{
	const struct journals *journals = context;
	const char *path;
	int ret = 0;

	if (journals->snap) {
		nvl_gather_daemons(answers, journals->snap, journals->settings, query, params);
		return 0;
	}
	pthread_mutex_lock(&files_lock);
	for (size_t i = 0; !ret && (path = replayed_path(journals->settings, i)); i++) {
		if (nvl_is_folder(path))
			ret = nvl_gather_files(answers, path, query, params, err);
		/* A folder of recordings needs no journal. */
		if (ret == -ENODATA)
			ret = 0;
	}
	pthread_mutex_unlock(&files_lock);
	return ret;
}

int journals_read_link(const struct journals *journals, const struct nvl_part *link, s64 span_ms,
		       struct nvl_link_past *past, struct nvl_error *err)
{
	const struct nvl_settings *settings = journals->settings;
	const char *path;
	int ret = -ENODATA;

	*past = (struct nvl_link_past){};
	if (journals->snap)
		ret = nvl_link_past_read(past, journals->snap, NULL, settings, link, span_ms, err);

	/* Of several folders, the first that knows the link. */
	pthread_mutex_lock(&files_lock);
	for (size_t i = 0; ret && (path = replayed_path(settings, i)); i++) {
		nvl_link_past_free(past);
		if (nvl_is_folder(path) || !i)
			ret = nvl_link_past_read(past, NULL, path, settings, link, span_ms, err);
	}
	pthread_mutex_unlock(&files_lock);
	if (ret)
		nvl_link_past_free(past);
	return ret;
}
