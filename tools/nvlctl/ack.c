// SPDX-License-Identifier: GPL-2.0
/* nvlctl ack: reads the rack, makes a record of what the part shows, and has the local nvld store it. */
#include <errno.h>
#include <pwd.h>
#include <string.h>
#include <unistd.h>

#include "ack.h"
#include "base/clock.h"
#include "config/config.h"
#include "config/thresholds.h"
#include "local_daemon.h"
#include "model/merge.h"
#include "verb.h"

/* Every record is listed this long at least, which outlasts any link's recent growth. */
#define MIN_KEEP_MS (24 * NVL_HISTORY_MS)

static int check_mode(const struct nvl_args *args, struct nvl_error *err)
{
	static const char *const other_sources[] = { "sim", "replay", "prometheus" };
	int modes = !!nvl_arg(args, "for") + !!nvl_arg(args, "repaired") +
		    !!nvl_arg(args, "clear") + !!nvl_arg(args, "list");
	bool list = nvl_arg(args, "list");

	if (modes != 1)
		return nvl_fail(
			err, EINVAL,
			"give one of: PART --for DURATION --reason TEXT, PART --repaired, PART --clear, or --list");
	if (args->nr_operands > 1 || (!args->nr_operands && !list))
		return nvl_fail(
			err, EINVAL,
			"give one PART, such as tray14, tray14/gpu3 or tray14/gpu3/nvlink11");
	if (list && nvl_arg(args, "reason"))
		return nvl_fail(err, EINVAL, "--list takes no --reason");
	array_for_each(option, &other_sources[0], list ? 0 : ARRAY_SIZE(other_sources))
		if (nvl_arg(args, *option))
			return nvl_fail(
				err, EINVAL,
				"--%s works with --list alone: a change is made on a tray of the rack, through its nvld",
				*option);
	return 0;
}

static void name_user(struct nvl_ack *ack)
{
	const char *name = getuid() ? NULL : getenv("SUDO_USER");
	const struct passwd *account = name ? NULL : getpwuid(getuid());

	nvl_text_set(ack->user, account ? account->pw_name : name ?: "");
}

/* Its times count from 0, and the daemon dates it. */
static int read_record(const struct nvl_args *args, struct nvl_ack *ack, struct nvl_error *err)
{
	const char *reason = nvl_arg(args, "reason") ?: "";
	int ret = nvl_arg_duration(args, "for", MSEC_PER_SEC, NVL_MAX_ACK_MS, &ack->until_ms, err);

	if (ret)
		return ret;
	ack->kind = nvl_arg(args, "for")   ? NVL_ACK_ACK :
		    nvl_arg(args, "clear") ? NVL_ACK_CLEAR :
					     NVL_ACK_REPAIR;
	if (ack->kind == NVL_ACK_ACK && !reason[strspn(reason, " ")])
		return nvl_fail(err, EINVAL, "--for needs a --reason, such as a ticket's number");
	if (!nvl_text_set(ack->reason, reason))
		return nvl_fail(err, EINVAL, "--reason is past the limit of %d bytes",
				NVL_TEXT_SIZE - 1);
	ack->time_ms = 0;
	ack->keep_until_ms = min(max(ack->until_ms, 0LL) + MIN_KEEP_MS, NVL_MAX_ACK_MS);
	name_user(ack);
	return 0;
}

static int read_own_host(const struct nvl_settings *settings, struct nvl_snapshot **own,
			 struct nvl_error *err)
{
	char *answer;
	int ret = local_daemon_ask(settings, "/v1/snapshot", NULL, &answer, err);

	if (ret)
		return ret;
	ret = nvl_json_parse_snapshot(answer, strlen(answer), own, err);
	free(answer);
	return ret;
}

/* Peers that were named may leave this host out. */
static int add_own_host(struct ack_view *view, const struct nvl_snapshot *own,
			struct nvl_error *err)
{
	const char *instance = own->nr_nodes ? own->nodes->instance : "";
	struct nvl_snapshot *snap = view->snap;

	if (!array_find(node, snap->nodes, snap->nr_nodes, !strcmp(node->instance, instance)))
		nvl_snapshot_merge(snap, own);
	view->own =
		array_find(node, snap->nodes, snap->nr_nodes, !strcmp(node->instance, instance));
	if (!*instance || !view->own)
		return nvl_fail(err, EIO, "the local nvld has just restarted; try again");
	return 0;
}

static int view_open(struct ack_view *view, const struct nvl_settings *settings, bool to_store,
		     struct nvl_error *err)
{
	struct nvl_snapshot *own = NULL;
	int ret = nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err);

	if (!ret && to_store)
		ret = read_own_host(settings, &own, err);
	ret = ret ?: verb_snapshot_patient(settings, &view->snap, err);
	if (!ret && to_store)
		ret = add_own_host(view, own, err);
	nvl_snapshot_free(own);
	if (ret)
		return ret;
	view->limits = &settings->limits;
	nvl_domains_build(&view->domains, view->snap);
	view->acks = nvl_acks_match(&view->domains);
	return 0;
}

static int refuse_clear(const struct ack_view *view, const struct nvl_ack *ack,
			struct nvl_error *err)
{
	char choices[2 * NVL_TEXT_SIZE] = "";

	nvl_for_each_match(match, &view->acks)
		if (match->left_ms)
			nvl_text_join(choices, ", ", "%s", nvl_ack_part(match->ack).text);
	return nvl_fail(err, EINVAL, "%.200s is not acknowledged; %s%s", nvl_ack_part(ack).text,
			choices[0] ? "these are: " : "nor is anything else in view", choices);
}

/* The victims' errors may outlast every trace of their cause, as when its tray was swapped. */
static void inherit_victims(struct nvl_ack *repair, const struct nvl_ack *ack)
{
	nvl_for_each_cover(cover, ack)
		if (cover->victims && repair->nr_covers < NVL_MAX_ACK_COVERS)
			*nvl_ack_add_cover(repair) = *cover;
}

/* Put @ack after every record in view. Returns how many acknowledgements it ends. */
static size_t succeed_others(const struct ack_view *view, const struct nvl_ack_match *match,
			     struct nvl_ack *ack)
{
	size_t ended = 0;

	ack->sequence = view->acks.count ? view->acks.list->ack->sequence + 1 : 0;
	nvl_for_each_match(other, &view->acks) {
		if (!other->left_ms || !nvl_ack_ends(ack, other->ack) ||
		    !nvl_acks_same_tray(match, other))
			continue;
		ended++;
		ack->keep_until_ms =
			max(ack->keep_until_ms, min(other->left_ms + MIN_KEEP_MS, NVL_MAX_ACK_MS));
		if (ack->kind == NVL_ACK_REPAIR)
			inherit_victims(ack, other->ack);
	}
	return ended;
}

/* A fatal message counts until a reset, however old it is. */
static bool has_fatal_cover(const struct nvl_ack *ack)
{
	return array_find(cover, ack->covers, ack->nr_covers, cover->severity == NVL_VERDICT_FAIL);
}

/* A tray that is named by its position may be any peer that never answered, and has its victims. */
static void note_unheard_peers(const struct ack_view *view, const struct nvl_domain *domain,
			       struct nvl_ack *ack)
{
	array_for_each(node, domain->nodes, domain->nr_nodes)
		if (nvl_node_unheard(*node))
			nvl_ack_note_symptoms(ack, *node, view->snap, view->limits);
}

static int complete_record(const struct ack_view *view, struct nvl_ack *ack, struct nvl_error *err)
{
	struct nvl_ack_match match = nvl_ack_match_one(&view->domains, view->own, ack);

	if (match.node && ack->kind != NVL_ACK_CLEAR)
		nvl_ack_note_symptoms(ack, match.node, view->snap, view->limits);
	else if (ack->kind == NVL_ACK_ACK && !ack->device[0])
		note_unheard_peers(view, match.domain, ack);
	if (ack->nr_covers > NVL_MAX_ACK_COVERS)
		return nvl_fail(
			err, E2BIG,
			"%s shows %zu symptoms, past the limit of %d; name its GPUs one by one",
			nvl_ack_part(ack).text, ack->nr_covers, NVL_MAX_ACK_COVERS);
	nvl_ack_note_vacancies(ack, match.domain);
	if (!succeed_others(view, &match, ack) && ack->kind == NVL_ACK_CLEAR)
		return refuse_clear(view, ack, err);
	if (ack->kind == NVL_ACK_REPAIR && has_fatal_cover(ack))
		ack->keep_until_ms = NVL_MAX_ACK_MS;
	return 0;
}

static int report_answer(struct ack_view *view, struct json_object *answer, bool json,
			 struct nvl_error *err)
{
	const char *text = nvl_json_text(json_object_object_get(answer, "ack"));
	const char *why = json_object_get_string(json_object_object_get(answer, "why_not_saved"));
	struct nvl_ack stored, *ack;
	int ret = nvl_json_parse_ack(text, strlen(text), &stored, err);

	if (ret)
		return ret;
	ack = nvl_ack_add(view->own);
	*ack = stored;
	ack->age_ms = 0;
	/* They pointed into the list that has just grown. */
	view->acks.count = 0;
	ack_report(view, ack, why, json);
	return 0;
}

static int store(struct ack_view *view, const struct nvl_settings *settings,
		 const struct nvl_ack *ack, struct nvl_error *err)
{
	struct json_object *document = nvl_json_from_ack(ack);
	char *answer;
	int ret = local_daemon_ask(settings, "/v1/ack", nvl_json_text(document), &answer, err);

	json_object_put(document);
	if (ret)
		return ret;
	ret = nvl_json_parse(answer, strlen(answer), &document, err);
	free(answer);
	if (ret)
		return ret;
	ret = report_answer(view, document, nvl_arg(settings->args, "json"), err);
	json_object_put(document);
	return ret;
}

static int ack_run(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	const char *part = args->nr_operands ? args->operands[0] : NULL;
	bool list = nvl_arg(args, "list");
	struct ack_view view = {};
	struct nvl_ack ack;
	int ret = check_mode(args, err);

	nvl_ack_init(&ack);
	if (!ret && !list)
		ret = read_record(args, &ack, err);
	ret = ret ?: view_open(&view, settings, !list, err);
	if (!ret && list) {
		ret = ack_list(&view, part, nvl_arg(args, "all"), nvl_arg(args, "json"), err);
	} else if (!ret) {
		ret = ack_find_part(&view, part, &ack, err);
		ret = ret ?: complete_record(&view, &ack, err);
		ret = ret ?: store(&view, settings, &ack, err);
	}

	nvl_ack_clear(&ack);
	free(view.acks.list);
	nvl_domains_free(&view.domains);
	nvl_snapshot_free(view.snap);
	return ret;
}

static const struct nvl_option ack_options[] = {
	{ "for", "DURATION", "acknowledge PART for this long, such as 4h or 14d (at most 365d)" },
	{ "reason", "TEXT", "why, such as a ticket's number; --for needs it" },
	{ "repaired", NULL, "PART was repaired: its earlier evidence stops counting" },
	{ "clear", NULL, "end the acknowledgements of PART" },
	{ "list", NULL, "list the acknowledgements in force, or those of PART" },
	{ "all", NULL, "with --list, add recent repairs and what has ended" },
	{ "json", NULL, "print JSON" },
	NVL_THRESHOLD_OPTION,
	NVL_OPTION_CONFIG,
	{},
};

static const struct verb ack_verb = {
	.name = "ack",
	.summary = "Acknowledge a fault or a tray under maintenance, or record a repair",
	.operands = "[PART]",
	.options = ack_options,
	.reads_source = true,
	.run = ack_run,
};
VERB(ack_verb);
