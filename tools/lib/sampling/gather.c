// SPDX-License-Identifier: GPL-2.0
#include "sampling/gather.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/json_path.h"
#include "model/domain.h"
#include "net/credentials.h"
#include "record/folder.h"
#include "source/peers/answer.h"

#define TIMEOUT_MS 5000
#define HTTP_NOT_FOUND 404
#define MAX_FOLDER_DEPTH 6
#define MAX_TIME_MS (1LL << 53)

/* A request to one daemon. */
struct call {
	struct nvl_answer *answer;
	struct nvl_address address;
	enum nvl_token_use token;
};

struct question {
	struct nvl_answers *answers;
	const struct nvl_journal_query *query;
	const struct nvl_args *params;
	size_t found; /* journals and recordings */
	struct nvl_journal_task *files;
	size_t nr_files;
	struct stat *folders; /* those that were searched */
	size_t nr_folders;
};

static struct nvl_answer *add_answer(struct nvl_answers *answers, const char *node,
				     const char *origin, const char *reason)
{
	struct nvl_answer *answer = array_add(answers->list, answers->count);

	nvl_text_set(answer->node, node);
	nvl_text_set(answer->origin, origin);
	nvl_text_set(answer->reason, reason);
	answer->time_ms = NVL_UNKNOWN;
	return answer;
}

/* Takes over @reply. */
static void accept_reply(struct nvl_answer *answer, struct json_object *reply)
{
	s64 schema = json_object_get_int64(json_object_object_get(reply, "schema"));
	struct json_object *time = json_object_object_get(reply, "time_ms");

	if (schema != NVL_JSON_SCHEMA || !nvl_json_is_count(time) ||
	    json_object_get_int64(time) > MAX_TIME_MS) {
		nvl_text_set(answer->reason, schema > NVL_JSON_SCHEMA ?
						     "its reply is of a later release" :
						     "its reply is not valid");
		json_object_put(reply);
		return;
	}
	answer->reply = reply;
	answer->simulated = json_object_get_boolean(json_object_object_get(reply, "simulated"));
	answer->time_ms = json_object_get_int64(time);
	nvl_text_set(answer->reason, nvl_json_text_at(reply, "incomplete"));
}

static void take_reply(struct nvl_http_reply *reply, void *context)
{
	struct call *call = context;
	struct nvl_answer *answer = call->answer;
	struct json_object *root;
	struct nvl_error why;

	if (!reply->error && reply->status == HTTP_NOT_FOUND) {
		nvl_text_set(answer->reason, "its nvld is too old to answer this; upgrade it");
	} else if (nvl_check_reply(reply, &call->address, call->token, &why) ||
		   nvl_json_parse(reply->body, reply->len, &root, &why)) {
		nvl_text_set(answer->reason, why.text);
	} else {
		accept_reply(answer, root);
		if (answer->reply)
			answer->clock_error_ms = answer->time_ms - nvl_wall_ms();
	}
}

static char *request_path(const struct nvl_journal_query *query, const struct nvl_args *params)
{
	char *path = xasprintf("/v1/%s", query->name);

	array_for_each(param, params->given, params->nr_given) {
		char *start = path, *value = nvl_http_escape(param->value);

		path = xasprintf("%s%c%s=%s", start, param == params->given ? '?' : '&',
				 param->name, value);
		free(value);
		free(start);
	}
	return path;
}

static void start_call(struct nvl_http *http, struct call *call, const char *path,
		       const struct nvl_credentials *credentials, bool insecure)
{
	const char *headers[2] = {};
	const struct nvl_http_request request = {
		.address = &call->address,
		.path = path,
		.headers = headers,
		.timeout_ms = TIMEOUT_MS,
		.ca_path = credentials->ca_path,
		.host_name = credentials->host_name,
	};
	char *authorization = NULL;
	struct nvl_error why;

	if (nvl_address_parse(&call->address, call->answer->origin, &why) ||
	    nvl_address_permit(&call->address, insecure, &why)) {
		nvl_text_set(call->answer->reason, why.text);
		return;
	}
	call->token = nvl_token_use_for(&call->address, credentials->token, insecure);
	if (call->token == NVL_TOKEN_SENT)
		authorization = xasprintf("Authorization: Bearer %s", credentials->token);
	headers[0] = authorization;
	nvl_http_start(http, &request, take_reply, call);
	free(authorization);
}

static void add_host(struct nvl_answers *answers, const struct nvl_node *node)
{
	const char *reason = "";
	struct nvl_answer *answer;

	/* A daemon that answers has an instance, even while its host has no sample. */
	if (!node->instance[0] && node->state != NVL_NODE_LIVE)
		reason = node->reason[0] ? node->reason : "it does not answer";
	else if (!node->instance[0] || !node->address[0])
		reason = "it was not read through nvld, which keeps the history";
	answer = add_answer(answers, node->name, node->address, reason);
	answer->live = true;
	answer->simulated = node->simulated;
}

static void add_missing_trays(struct nvl_answers *answers, const struct nvl_snapshot *snap)
{
	struct nvl_domains domains;

	nvl_domains_build(&domains, snap);
	nvl_for_each_domain(domain, &domains)
		if (domain->nodes_missing > 0)
			add_answer(answers,
				   nvl_textf("%lld more tray%s", domain->nodes_missing,
					     domain->nodes_missing == 1 ? "" : "s")
					   .text,
				   "", "not listed as a peer");
	nvl_domains_free(&domains);
}

void nvl_gather_daemons(struct nvl_answers *answers, const struct nvl_snapshot *snap,
			const struct nvl_settings *settings, const struct nvl_journal_query *query,
			const struct nvl_args *params)
{
	const struct nvl_network *network = &settings->network;
	size_t first = answers->count, count;
	struct nvl_http *http = nvl_http_new();
	char *path = request_path(query, params);
	struct nvl_credentials credentials;
	struct nvl_error ignored;
	struct call *calls;

	nvl_for_each_node(node, snap)
		if (nvl_node_is_host(node))
			add_host(answers, node);
	count = answers->count - first;
	add_missing_trays(answers, snap);

	/* The reader of @snap has reported credentials that cannot be read. */
	if (!network->credentials_dir ||
	    nvl_credentials_load(&credentials, network->credentials_dir, &ignored))
		credentials = (struct nvl_credentials){};
	calls = xzalloc((count + 1) * sizeof(*calls));
	for (size_t i = 0; i < count; i++) {
		calls[i].answer = &answers->list[first + i];
		if (!calls[i].answer->reason[0])
			start_call(http, &calls[i], path, &credentials, network->insecure);
	}
	for (s64 until_ms = 0; nvl_http_run(http, until_ms);)
		until_ms = nvl_monotonic_ms() + TIMEOUT_MS;
	nvl_http_free(http);
	nvl_credentials_free(&credentials);
	free(calls);
	free(path);
}

/* Keep the later of two answers from one journal. The newest is the last of the list. */
static void drop_older_copy(struct nvl_answers *answers)
{
	struct nvl_answer *last = &answers->list[answers->count - 1];
	const char *id = nvl_json_text_at(last->reply, "journal_id");
	struct nvl_answer *twin =
		array_find(other, answers->list, answers->count - 1,
			   !strcmp(nvl_json_text_at(other->reply, "journal_id"), id));

	if (!twin || !id[0])
		return;
	if (!twin->live && twin->time_ms < last->time_ms) {
		json_object_put(twin->reply);
		*twin = *last;
	} else {
		json_object_put(last->reply);
	}
	*last = (struct nvl_answer){};
	answers->count--;
}

static void add_file(struct question *question, const char *path)
{
	struct nvl_journal_task *task = array_add(question->files, question->nr_files);

	task->path = xstrdup(path);
	task->request = (struct nvl_journal_request){ question->query, question->params };
	question->found++;
}

/* Takes over the task's reply. */
static void add_file_answer(struct nvl_answers *answers, const struct nvl_journal_task *task)
{
	const char *path = task->path, *name = strrchr(path, '/') ? strrchr(path, '/') + 1 : path;
	const char *end = strstr(name, ".simulated.journal") ?: strstr(name, ".journal");
	struct json_object *reply = task->request.reply;

	if (task->error) {
		add_answer(answers,
			   nvl_textf("%.*s", end ? (int)(end - name) : INT32_MAX, name).text, path,
			   task->why.text);
		return;
	}
	accept_reply(add_answer(answers, nvl_json_text_at(reply, "node"), path, ""), reply);
	drop_older_copy(answers);
}

/* Only a wrong question is a failure. A file that cannot be read is an answer with a reason. */
static int ask_files(struct question *question, struct nvl_error *err)
{
	int ret = 0;

	nvl_journal_query_paths(question->files, question->nr_files);
	array_for_each(task, question->files, question->nr_files) {
		if (task->error == -EINVAL)
			ret = nvl_fail(err, EINVAL, "%s", task->why.text);
		else
			add_file_answer(question->answers, task);
		free(task->path);
	}
	free(question->files);
	return ret;
}

static void find_journals(struct question *question, const char *dir)
{
	struct dirent **entries;
	int count = scandir(dir, &entries, NULL, versionsort);

	for (int i = 0; i < count; i++) {
		char *path = xasprintf("%s/%s", dir, entries[i]->d_name);
		struct stat status;

		if (!fnmatch("*.journal*.sqlite", entries[i]->d_name, FNM_PERIOD) &&
		    !stat(path, &status) && S_ISREG(status.st_mode))
			add_file(question, path);
		free(path);
		free(entries[i]);
	}
	if (count >= 0)
		free(entries);
}

static bool has_journal(const char *dir, const char *host)
{
	static const char *const labels[] = { "", ".simulated" };
	bool found = false;

	array_for_each(label, &labels[0], ARRAY_SIZE(labels)) {
		char *path = xasprintf("%s/%s%s.journal.sqlite", dir, host, *label);

		found |= !access(path, F_OK);
		free(path);
	}
	return found;
}

/* Symbolic links can lead to a folder again. */
static bool was_searched(struct question *question, const char *dir)
{
	struct stat status;

	if (stat(dir, &status))
		return false;
	if (array_find(other, question->folders, question->nr_folders,
		       other->st_dev == status.st_dev && other->st_ino == status.st_ino))
		return true;
	*array_add(question->folders, question->nr_folders) = status;
	return false;
}

static int search_folder(struct question *question, const char *dir, int depth,
			 struct nvl_error *err)
{
	const char *previous = "";
	struct nvl_folder folder;
	int ret;

	if (was_searched(question, dir))
		return 0;
	ret = nvl_folder_list(&folder, dir, NULL, err);
	if (ret && depth)
		add_answer(question->answers, dir, dir, err->text);
	if (ret)
		return depth ? 0 : ret;
	find_journals(question, dir);
	array_for_each(segment, folder.segments, folder.nr_segments) {
		if (!segment->host || !strcmp(segment->host, previous))
			continue;
		previous = segment->host;
		question->found++;
		if (!has_journal(dir, segment->host))
			add_answer(question->answers, segment->host, dir,
				   "it has recordings but no journal, as from release 0.1");
	}
	array_for_each(path, folder.subfolders, folder.nr_subfolders) {
		if (depth == MAX_FOLDER_DEPTH)
			add_answer(question->answers, *path, *path, "it is nested too deep");
		else
			search_folder(question, *path, depth + 1, err);
	}
	nvl_folder_free(&folder);
	return 0;
}

int nvl_gather_files(struct nvl_answers *answers, const char *path,
		     const struct nvl_journal_query *query, const struct nvl_args *params,
		     struct nvl_error *err)
{
	struct question question = { answers, query, params };
	struct stat status;
	int ret = 0;

	if (stat(path, &status))
		return nvl_fail(err, errno, "%s: %m", path);
	if (S_ISDIR(status.st_mode))
		ret = search_folder(&question, path, 0, err);
	else if (S_ISREG(status.st_mode) && !fnmatch("*.sqlite*", path, 0))
		add_file(&question, path);
	free(question.folders);
	ret = ret ?: ask_files(&question, err);
	if (!ret && !question.found)
		return nvl_fail(
			err, ENODATA,
			"%s holds no journal; copy each tray's /var/lib/nvlfabric/*.sqlite into one folder",
			path);
	return ret;
}

size_t nvl_answers_replied(const struct nvl_answers *answers)
{
	size_t count = 0;

	nvl_for_each_answer(answer, answers)
		count += !!answer->reply;
	return count;
}

bool nvl_answers_simulated(const struct nvl_answers *answers)
{
	return array_find(answer, answers->list, answers->count, answer->simulated);
}

void nvl_answers_free(struct nvl_answers *answers)
{
	nvl_for_each_answer(answer, answers)
		json_object_put(answer->reply);
	free(answers->list);
	*answers = (struct nvl_answers){};
}
