// SPDX-License-Identifier: GPL-2.0
#include "source/redfish/tree.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/clock.h"
#include "format/json.h"

#define LASTING_MS (300 * MSEC_PER_SEC)
#define MAX_LINK_BYTES 1024

struct json_object *rf_value(struct json_object *object, const char *key)
{
	for (const char *slash; object && (slash = strchr(key, '/')); key = slash + 1) {
		char name[64];

		snprintf(name, sizeof(name), "%.*s", (int)(slash - key), key);
		object = json_object_object_get(object, name);
	}
	return json_object_object_get(object, key);
}

const char *rf_text(struct json_object *object, const char *key)
{
	struct json_object *value = rf_value(object, key);

	return json_object_is_type(value, json_type_string) ? json_object_get_string(value) : "";
}

const char *rf_link(struct json_object *object)
{
	const char *link = rf_text(object, "@odata.id");

	return *link ? link : NULL;
}

size_t rf_length(struct json_object *array)
{
	return json_object_is_type(array, json_type_array) ? json_object_array_length(array) : 0;
}

double rf_number(struct json_object *value)
{
	double number = NAN;

	if (json_object_is_type(value, json_type_string))
		return nvl_parse_double(json_object_get_string(value), &number) ? number : NAN;
	if (json_object_is_type(value, json_type_int) ||
	    json_object_is_type(value, json_type_double))
		number = json_object_get_double(value);
	return isfinite(number) ? number : NAN;
}

bool rf_count(struct json_object *value, u64 *count)
{
	double number = rf_number(value);
	const char *text;

	/* The largest values are how firmware says "none". */
	if (!(number >= 0 && number < 0x1p64))
		return false;
	text = json_object_get_string(value);
	*count = text[strspn(text, "0123456789")] ? (u64)number : strtoull(text, NULL, 10);
	return true;
}

static const char *first_message(struct json_object *object)
{
	struct json_object *list = rf_value(object, "@Message.ExtendedInfo");

	return rf_length(list) ? rf_text(json_object_array_get_idx(list, 0), "Message") : "";
}

const char *rf_message(struct json_object *json)
{
	/* The error's own message often just points there. bmcweb has some outside any error. */
	const char *message = first_message(rf_value(json, "error") ?: json);

	return *message ? message : rf_text(json, "error/message");
}

const char *rf_id(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? slash + 1 : path;
}

static unsigned int port_of(const struct nvl_address *address)
{
	return address->port ?: address->scheme == NVL_SCHEME_HTTPS ? 443 : 80;
}

/* What follows the host in @url, if that is the BMC's own. */
static const char *strip_origin(const struct rf_tree *tree, const char *url)
{
	const char *host = strstr(url, "://"), *path = host ? strchr(host + 3, '/') : NULL;
	struct nvl_address origin;
	struct nvl_error unheard;
	char text[NVL_TEXT_SIZE];

	if (!path)
		return NULL;
	snprintf(text, sizeof(text), "%.*s", (int)(path - url), url);
	if (nvl_address_parse(&origin, text, &unheard) || origin.scheme != tree->address.scheme ||
	    strcmp(origin.host, tree->address.host) || port_of(&origin) != port_of(&tree->address))
		return NULL;
	return path;
}

static char *escape(const char *text, size_t len)
{
	char *escaped = xzalloc(3 * len + 1), *end = escaped;

	for (const u8 *byte = (const u8 *)text; len--; byte++) {
		if (*byte <= ' ' || *byte > '~' || *byte == '\\')
			end += sprintf(end, "%%%02X", *byte);
		else
			*end++ = (char)*byte;
	}
	return escaped;
}

char *rf_tree_path(const struct rf_tree *tree, const char *link)
{
	size_t len;

	if (strlen(link) > MAX_LINK_BYTES)
		return NULL;
	if (*link != '/')
		link = strip_origin(tree, link);
	if (!link || strncmp(link, RF_ROOT, strlen(RF_ROOT)) || strstr(link, "/.."))
		return NULL;
	for (len = strcspn(link, "#"); link[len - 1] == '/'; len--)
		;
	return escape(link, len);
}

char *rf_tree_exact_path(const struct rf_tree *tree, const char *link)
{
	char *path = rf_tree_path(tree, link), *exact;

	if (!path || link[strlen(link) - 1] != '/')
		return path;
	exact = xasprintf("%s/", path);
	free(path);
	return exact;
}

void rf_tree_complain(struct rf_tree *tree, const char *fmt, ...)
{
	va_list args;

	if (tree->trouble.text[0])
		return;
	va_start(args, fmt);
	nvl_text_vformat(tree->trouble.text, sizeof(tree->trouble.text), fmt, args);
	va_end(args);
}

static void empty_doc(struct rf_tree *tree, struct rf_doc *doc)
{
	json_object_put(doc->json);
	tree->bytes -= doc->bytes;
	doc->json = NULL;
	doc->bytes = 0;
	doc->state = RF_WANTED;
}

static void free_doc(struct rf_tree *tree, struct rf_doc *doc)
{
	empty_doc(tree, doc);
	free(doc->path);
	free(doc);
}

void rf_tree_clear(struct rf_tree *tree)
{
	array_for_each(doc, tree->docs, tree->nr_docs)
		free_doc(tree, *doc);
	free(tree->docs);
	nvl_map_clear(&tree->by_path, NULL);
	nvl_map_clear(&tree->meters, free);
	*tree = (struct rf_tree){ tree->address };
}

void rf_tree_renew(struct rf_tree *tree, s64 now_ms)
{
	size_t kept = 0;

	nvl_map_clear(&tree->by_path, NULL);
	for (size_t i = 0; i < tree->nr_docs; i++) {
		struct rf_doc *doc = tree->docs[i];

		if (!doc->used) {
			free_doc(tree, doc);
			continue;
		}
		if (doc->pace == RF_LIVE || doc->state == RF_FAILED ||
		    (doc->state == RF_MISSING && doc->ever_found) ||
		    (tree->short_listed && rf_value(doc->json, "Members")) ||
		    now_ms - doc->fetched_ms >= LASTING_MS)
			empty_doc(tree, doc);
		tree->docs[kept++] = doc;
		*nvl_map_slot(&tree->by_path, doc->path) = doc;
	}
	tree->nr_docs = kept;
}

void rf_tree_begin_walk(struct rf_tree *tree)
{
	tree->trouble.text[0] = '\0';
	tree->short_listed = false;
	array_for_each(doc, tree->docs, tree->nr_docs) {
		(*doc)->used = false;
		(*doc)->pace = RF_LASTING;
	}
}

void rf_tree_fail(struct rf_tree *tree, struct rf_doc *doc, const char *why)
{
	empty_doc(tree, doc);
	doc->state = RF_FAILED;
	nvl_text_set(doc->why, why);
}

/* -ENOENT if the BMC has no such resource. Some send their errors with the status 200. */
static int parse_reply(long status, const char *body, size_t len, struct json_object **json,
		       struct nvl_error *err)
{
	int ret = nvl_json_parse(body, len, json, err);
	const char *message = rf_message(*json);

	if (status == 404 || status == 410 ||
	    strstr(rf_text(*json, "error/code"), ".ResourceNotFound"))
		return nvl_fail(err, ENOENT, "not found");
	if (status != 200 || rf_value(*json, "error"))
		return nvl_fail(err, EIO, "HTTP %ld%s%s", status, *message ? ": " : "", message);
	if (!ret && !json_object_is_type(*json, json_type_object))
		return nvl_fail(err, EBADMSG, "JSON that is no object");
	return ret;
}

void rf_tree_put(struct rf_tree *tree, struct rf_doc *doc, long status, const char *body,
		 size_t len, s64 now_ms)
{
	struct json_object *json = NULL;
	struct nvl_error why;
	int ret;

	empty_doc(tree, doc);
	doc->fetched_ms = now_ms;
	if (tree->bytes + len > RF_MAX_BYTES)
		ret = nvl_fail(&why, EFBIG, "the documents pass the limit of %d MiB",
			       RF_MAX_BYTES >> 20);
	else
		ret = parse_reply(status, body, len, &json, &why);
	if (ret) {
		json_object_put(json);
		rf_tree_fail(tree, doc, why.text);
		if (ret == -ENOENT)
			doc->state = RF_MISSING;
		return;
	}
	doc->state = RF_FOUND;
	doc->ever_found = true;
	doc->json = json;
	doc->bytes = len;
	tree->bytes += len;
}

static struct rf_doc *find_or_want(struct rf_tree *tree, const char *link)
{
	char *path = rf_tree_path(tree, link);
	struct rf_doc *doc = path ? nvl_map_get(&tree->by_path, path) : NULL;

	if (!path) {
		rf_tree_complain(tree, "not following a link out of its Redfish service: %s", link);
	} else if (!doc && tree->nr_docs == RF_MAX_DOCS) {
		rf_tree_complain(tree, "it has more than the limit of %d resources", RF_MAX_DOCS);
	} else if (!doc) {
		doc = xzalloc(sizeof(*doc));
		doc->path = xstrdup(path);
		*array_add(tree->docs, tree->nr_docs) = doc;
		*nvl_map_slot(&tree->by_path, path) = doc;
	}
	free(path);
	return doc;
}

/* Shared by all threads, and never written. */
static struct rf_doc nothing = { .path = "", .state = RF_MISSING, .why = "not linked" };

struct rf_doc *rf_open(struct rf_tree *tree, const char *link, enum rf_pace pace)
{
	struct rf_doc *doc = link ? find_or_want(tree, link) : NULL;

	if (!doc)
		return &nothing;
	doc->used = true;
	doc->pace = max(doc->pace, pace);
	if (doc->state == RF_FAILED)
		rf_tree_complain(tree, "%s, for %s", doc->why, doc->path);
	return doc;
}

struct rf_doc *rf_follow(struct rf_tree *tree, struct json_object *object, const char *key,
			 enum rf_pace pace)
{
	return rf_open(tree, rf_link(rf_value(object, key)), pace);
}

static bool add_once(struct rf_docs *docs, struct nvl_map *seen, struct rf_doc *doc)
{
	void **slot = nvl_map_slot(seen, doc->path);

	if (*slot)
		return false;
	*slot = doc;
	*array_add(docs->list, docs->count) = doc;
	docs->wanting |= doc->state == RF_WANTED;
	return true;
}

struct rf_docs rf_pages(struct rf_tree *tree, struct rf_doc *first, const char *key)
{
	struct rf_doc *page = first;
	struct rf_docs pages = {};
	struct nvl_map seen = {};
	char next_key[64];

	snprintf(next_key, sizeof(next_key), "%s@odata.nextLink", key);
	add_once(&pages, &seen, first);
	while (*rf_text(page->json, next_key)) {
		page = rf_open(tree, rf_text(page->json, next_key), first->pace);
		if (page->state == RF_MISSING || !add_once(&pages, &seen, page)) {
			rf_tree_complain(tree, "the pages of %s break off or run in a circle",
					 first->path);
			break;
		}
	}
	nvl_map_clear(&seen, NULL);
	return pages;
}

struct rf_docs rf_members(struct rf_tree *tree, struct json_object *object, const char *key,
			  enum rf_pace pace)
{
	struct rf_docs pages = rf_pages(tree, rf_follow(tree, object, key, RF_LASTING), "Members");
	struct rf_docs members = { .wanting = pages.wanting };
	struct nvl_map seen = {};

	rf_for_each_doc(page, pages) {
		struct json_object *list = rf_value((*page)->json, "Members");

		if ((*page)->json && !json_object_is_type(list, json_type_array))
			rf_tree_complain(tree, "%s is no collection", (*page)->path);
		for (size_t i = 0; i < rf_length(list); i++) {
			const char *link = rf_link(json_object_array_get_idx(list, i));
			struct rf_doc *member = rf_open(tree, link, pace);

			if (member == &nothing)
				rf_tree_complain(tree, "a member of %s has no link", (*page)->path);
			else
				add_once(&members, &seen, member);
		}
	}
	nvl_map_clear(&seen, NULL);
	free(pages.list);
	return members;
}
