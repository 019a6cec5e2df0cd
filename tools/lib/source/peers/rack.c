// SPDX-License-Identifier: GPL-2.0
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

#include "base/clock.h"
#include "source/peers/rack.h"

#define CHECK_FILES_MS 900
/* A connection, and a name lookup's socket and pipe. */
#define FILES_PER_PEER 4
#define OTHER_FILES 256

#define CLEAR_TEXT_ADVICE \
	"install credentials made by 'nvlctl keygen', or allow plain HTTP with --insecure"

static void allow_open_files(size_t nr_peers)
{
	rlim_t needed = nr_peers * FILES_PER_PEER + OTHER_FILES;
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= needed)
		return;
	limit.rlim_cur = min(needed, limit.rlim_max);
	setrlimit(RLIMIT_NOFILE, &limit);
}

/* After a failure, those that were loaded before stay in use. */
static void load_credentials(struct nvl_rack *rack)
{
	static const char *const files[] = { NVL_CA_FILE, NVL_TOKEN_FILE };
	const char *dir = rack->settings->network.credentials_dir;
	struct nvl_credentials credentials;

	nvl_watch_free(&rack->credential_files);
	for (size_t i = 0; i < ARRAY_SIZE(files); i++) {
		char *path = xasprintf("%s/%s", dir, files[i]);

		nvl_watch_add(&rack->credential_files, path);
		free(path);
	}
	if (nvl_credentials_load(&credentials, dir, &rack->credential_problem))
		return;
	rack->credential_problem.text[0] = '\0';
	rack->has_credentials = credentials.token;
	nvl_poller_trust(rack->poller, &credentials, rack->settings->network.insecure);
}

/* Fill in what the user left out. False if it must not be asked. */
static bool complete_address(const struct nvl_rack *rack, struct nvl_address *address)
{
	struct nvl_error why;

	if (address->scheme == NVL_SCHEME_UNIX)
		return true;
	if (address->scheme == NVL_SCHEME_NONE)
		address->scheme = rack->has_credentials ? NVL_SCHEME_HTTPS : NVL_SCHEME_HTTP;
	if (!address->port)
		address->port = rack->settings->network.port;
	/* Credentials that cannot be read are no reason to go without. */
	if (rack->credential_problem.text[0] && !rack->has_credentials)
		return false;
	return !nvl_address_permit(address, rack->settings->network.insecure, &why);
}

static struct nvl_remote *take_remote(struct nvl_rack *rack, const struct nvl_address *address)
{
	array_for_each(member, rack->members, rack->nr_members) {
		struct nvl_remote *remote = member->remote;

		if (remote && nvl_address_equal(&remote->address, address)) {
			member->remote = NULL;
			return remote;
		}
	}
	return nvl_poller_add(rack->poller, address);
}

/* Make the members match the candidates. Those that stay keep their data and connections. */
static void update_members(struct nvl_rack *rack)
{
	struct nvl_member *members = NULL;
	size_t count = 0;

	allow_open_files(rack->found.count);
	array_for_each(candidate, rack->found.list, rack->found.count) {
		struct nvl_member *member = array_add(members, count);
		struct nvl_address address = candidate->address;

		member->candidate = *candidate;
		if (complete_address(rack, &address)) {
			member->remote = take_remote(rack, &address);
		} else {
			member->membership = NVL_MEMBERSHIP_REFUSED;
			member->left_out = "no credentials for it";
		}
	}
	array_for_each(member, rack->members, rack->nr_members)
		if (member->remote)
			nvl_poller_remove(rack->poller, member->remote);
	free(rack->members);
	rack->members = members;
	rack->nr_members = count;
}

/* A typing mistake must not empty the screen: while a file is wrong, nobody is dropped. */
static void reload_candidates(struct nvl_rack *rack)
{
	struct nvl_candidates found;
	struct nvl_error problem;

	if (nvl_candidates_find(&found, rack->settings, rack->host_name, &problem))
		*array_add(found.problems, found.nr_problems) = problem;
	if (found.nr_problems)
		nvl_candidates_keep(&found, &rack->found);
	nvl_candidates_free(&rack->found);
	rack->found = found;
}

static void follow_files(struct nvl_rack *rack)
{
	bool credentials_changed, candidates_changed;
	s64 now_ms = nvl_monotonic_ms();
	struct nvl_error ignored;

	if (now_ms - rack->checked_ms < CHECK_FILES_MS)
		return;
	rack->checked_ms = now_ms;
	if (rack->discovered)
		nvl_rack_settings_follow(&rack->declared, &ignored);
	credentials_changed = nvl_watch_changed(&rack->credential_files);
	candidates_changed = nvl_watch_changed(&rack->found.watch);
	if (credentials_changed)
		load_credentials(rack);
	if (candidates_changed)
		reload_candidates(rack);
	if (credentials_changed || candidates_changed)
		update_members(rack);
}

/* Say why some members are not asked, if any are not. */
static int explain_refusals(const struct nvl_rack *rack, struct nvl_error *err)
{
	const struct nvl_member *first = NULL;
	char others[48] = "";
	size_t count = 0;

	array_for_each(member, rack->members, rack->nr_members)
		if (!member->remote && !count++)
			first = member;
	if (!first)
		return 0;
	if (rack->credential_problem.text[0])
		return nvl_fail(err, EACCES, "%s", rack->credential_problem.text);

	if (count > 1)
		nvl_text_setf(others, " and %zu more", count - 1);
	if (rack->has_credentials)
		return nvl_fail(
			err, EINVAL,
			"not asking %.60s%s in clear text: write https://, or allow plain HTTP with --insecure",
			first->candidate.name, others);
	return nvl_fail(err, EINVAL, "not asking %.60s%s in clear text: " CLEAR_TEXT_ADVICE,
			first->candidate.name, others);
}

int nvl_rack_open(struct nvl_rack *rack, const struct nvl_source_config *config,
		  struct nvl_source *source, struct nvl_error *err)
{
	const struct nvl_args *args = config->args;
	int ret;

	*rack = (struct nvl_rack){
		.settings = config->settings,
		.discovered = !nvl_arg(args, "peers") && !nvl_arg(args, "peers-file"),
		.checked_ms = nvl_monotonic_ms(),
	};
	nvl_text_set(rack->host_name, config->host_name);
	/* A misspelt folder must not pass for one that is empty. */
	if (nvl_arg(args, "credentials") && access(nvl_arg(args, "credentials"), F_OK))
		return nvl_fail(err, EINVAL, "no folder %s for the credentials: %m",
				nvl_arg(args, "credentials"));
	ret = nvl_settings_need(config->settings, NVL_SETTINGS_NETWORK, err);
	if (ret)
		return ret;

	rack->poller = nvl_poller_new(config, source);
	ret = nvl_candidates_find(&rack->found, rack->settings, rack->host_name, err);
	if (!ret && rack->discovered)
		ret = nvl_rack_settings_load(&rack->declared, rack->settings, err);
	if (!ret) {
		load_credentials(rack);
		update_members(rack);
		if (!rack->discovered)
			ret = explain_refusals(rack, err);
	}
	if (ret)
		nvl_rack_close(rack);
	return ret;
}

void nvl_rack_close(struct nvl_rack *rack)
{
	nvl_poller_free(rack->poller);
	nvl_watch_free(&rack->credential_files);
	nvl_candidates_free(&rack->found);
	nvl_rack_settings_free(&rack->declared);
	free(rack->members);
}

void nvl_rack_read(struct nvl_rack *rack, struct nvl_snapshot *snap)
{
	struct nvl_error refusal;

	follow_files(rack);
	nvl_poller_round(rack->poller);
	/* The round may have waited for a peer, and the hosts' ages are those at its end. */
	snap->time_ms = nvl_wall_ms();
	snap->clock_ms = nvl_monotonic_ms();
	nvl_rack_gather(rack, snap);

	array_for_each(problem, rack->found.problems, rack->found.nr_problems)
		nvl_problem_add(snap, "peers", problem->text);
	if (rack->has_credentials && rack->credential_problem.text[0])
		nvl_problem_add(snap, "peers", rack->credential_problem.text);
	else if (!rack->home.standalone && explain_refusals(rack, &refusal))
		nvl_problem_add(snap, "peers", refusal.text);
}
