// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <string.h>

#include "config/file.h"
#include "discovery/candidates.h"
#include "base/hostlist.h"

/* Duplicates are allowed, but each costs a search. */
#define MAX_LISTED (16UL * NVL_MAX_PEERS)

static int too_many(struct nvl_error *err)
{
	return nvl_fail(err, E2BIG, "more peers than the limit of %d; use --prometheus for a fleet",
			NVL_MAX_PEERS);
}

static struct nvl_candidate *find(struct nvl_candidates *found, const struct nvl_address *address)
{
	return array_find(known, found->list, found->count,
			  nvl_address_equal(&known->address, address));
}

int nvl_candidates_add(struct nvl_candidates *found, const struct nvl_address *address,
		       const char *name, const struct nvl_origin *origin, struct nvl_error *err)
{
	struct nvl_address plain = *address;
	struct nvl_candidate *candidate;

	if (plain.scheme == NVL_SCHEME_NONE && plain.port == found->usual_port)
		plain.port = 0;
	candidate = find(found, &plain);
	if (++found->nr_listed > MAX_LISTED || (!candidate && found->count == NVL_MAX_PEERS))
		return too_many(err);

	if (!candidate) {
		candidate = array_add(found->list, found->count);
		candidate->address = plain;
		nvl_text_set(candidate->name, nvl_address_text(&plain).text);
	}
	if (name)
		nvl_text_set(candidate->name, name);
	if (!candidate->origins[origin->kind].listed) {
		candidate->origins[origin->kind].listed = true;
		candidate->origins[origin->kind].line = origin->line;
		nvl_text_set(candidate->origins[origin->kind].file, origin->file ?: "");
	}
	return 0;
}

struct listing {
	struct nvl_candidates *found;
	const struct nvl_origin *origin;
};

static int add_name(const char *name, void *context, struct nvl_error *err)
{
	const struct listing *listing = context;
	struct nvl_address address;
	char text[NVL_TEXT_SIZE];
	int ret;

	snprintf(text, sizeof(text), "%s", name);
	ret = nvl_address_parse(&address, nvl_unquote(text), err);
	if (ret)
		return ret;
	/* A port in IMEX's list is IMEX's own. */
	if (listing->origin->kind == NVL_ORIGIN_IMEX) {
		if (address.scheme != NVL_SCHEME_NONE)
			return nvl_fail(err, EINVAL, "expected a host's name or IP address");
		address.port = 0;
	}
	return nvl_candidates_add(listing->found, &address, NULL, listing->origin, err);
}

int nvl_candidates_add_list(struct nvl_candidates *found, const char *list,
			    const struct nvl_origin *origin, struct nvl_error *err)
{
	struct listing listing = { .found = found, .origin = origin };
	size_t budget = MAX_LISTED;
	int ret = nvl_hostlist_expand(list, &budget, add_name, &listing, err);

	return ret == -E2BIG ? too_many(err) : ret;
}

int nvl_candidates_add_file(struct nvl_candidates *found, const char *path,
			    enum nvl_origin_kind kind, struct nvl_error *err)
{
	struct nvl_origin origin = { .kind = kind, .file = path };
	char *text, *cursor, *line;
	int ret;

	if (nvl_file_read(path, &text, err))
		return -EBADMSG;
	for (cursor = text, ret = 0; !ret && (line = nvl_file_next_line(&cursor));) {
		origin.line++;
		if (kind == NVL_ORIGIN_IMEX && strpbrk(line, " \t"))
			ret = nvl_fail(err, EINVAL, "'%.60s': expected one address a line", line);
		else
			ret = nvl_candidates_add_list(found, nvl_unquote(line), &origin, err);
	}
	free(text);
	return ret ? nvl_fail(err, EBADMSG, "%s:%u: %s", path, origin.line, err->text) : 0;
}

int nvl_candidates_given(struct nvl_candidates *found, const struct nvl_args *args,
			 struct nvl_error *err)
{
	const struct nvl_origin option = { .kind = NVL_ORIGIN_OPTION };
	const char *value, *path = NULL;
	int ret;

	for (size_t i = 0; (value = nvl_arg_nth(args, "peers", i)); i++)
		if (nvl_candidates_add_list(found, value, &option, err))
			return nvl_fail(err, EINVAL, "--peers: %s", err->text);

	for (size_t i = 0; (value = nvl_arg_nth(args, "peers-file", i)); i++) {
		path = value;
		nvl_watch_add(&found->watch, path);
		ret = nvl_candidates_add_file(found, path, NVL_ORIGIN_FILE, err);
		if (ret)
			return ret;
	}
	if (found->count)
		return 0;
	return nvl_fail(err, path ? EBADMSG : EINVAL, "%s names no host; write one as host[:port]",
			path ?: "--peers");
}

void nvl_candidates_keep(struct nvl_candidates *found, const struct nvl_candidates *earlier)
{
	for (size_t i = 0; i < earlier->count && found->count < NVL_MAX_PEERS; i++)
		if (!find(found, &earlier->list[i].address))
			*array_add(found->list, found->count) = earlier->list[i];
}

void nvl_candidates_free(struct nvl_candidates *found)
{
	nvl_watch_free(&found->watch);
	free(found->list);
	free(found->problems);
	*found = (struct nvl_candidates){};
}
