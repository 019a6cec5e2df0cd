// SPDX-License-Identifier: GPL-2.0
/* "nvlctl history": a part's past by day, or the links of the rack to service. */
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <string.h>

#include "base/clock.h"
#include "fleet_history.h"
#include "gather.h"
#include "link_history/past.h"
#include "link_history/query.h"
#include "link_history/ranking.h"
#include "verb.h"

#define MAX_LINKS_SHOWN 20

static bool is_utf8(void)
{
	locale_t locale = newlocale(LC_CTYPE_MASK, "", (locale_t)0);
	bool utf8 = locale && !strcmp(nl_langinfo_l(CODESET, locale), "UTF-8");

	if (locale)
		freelocale(locale);
	return utf8;
}

/* Both are "" unless the snapshot shows one rack. */
struct rack {
	char name[NVL_TEXT_SIZE];
	char label[NVL_TEXT_SIZE];
};

static struct rack rack_of(const struct nvl_snapshot *snap)
{
	struct nvl_domains domains;
	struct rack rack = {};

	if (!snap)
		return rack;
	nvl_domains_build(&domains, snap);
	if (domains.count == 1) {
		nvl_text_set(rack.name, domains.list->name);
		nvl_text_set(rack.label, nvl_domain_label(domains.list));
	}
	nvl_domains_free(&domains);
	return rack;
}

static struct json_object *json_head(const struct nvl_stays *stays)
{
	struct json_object *root = json_object_new_object();

	nvl_json_add_s64(root, "schema", NVL_JSON_SCHEMA);
	nvl_json_add(root, "simulated", json_object_new_boolean(stays->simulated));
	nvl_json_add_text(root, "rack_name", rack_of(stays->snap).name);
	nvl_json_add_s64(root, "since_ms", stays->since_ms);
	nvl_json_add_s64(root, "time_ms", stays->now_ms);
	return root;
}

static void print_head(const struct nvl_stays *stays, const char *what, const char *rack)
{
	printf("%s%s%s%s, last %s\n", stays->simulated ? "[simulated] " : "", what,
	       rack[0] ? " in " : "", rack,
	       nvl_duration_text(stays->now_ms - stays->since_ms).text);
}

static int show_part(const struct nvl_stays *stays, const struct nvl_answers *answers,
		     const struct nvl_part *part, struct nvl_error *err)
{
	struct nvl_link_past past;
	int ret = nvl_link_past_build(&past, stays, answers, part, err);

	if (!ret && nvl_arg(stays->settings->args, "json")) {
		struct json_object *root = json_head(stays);

		nvl_link_past_to_json(&past, root);
		gather_add_gaps(root, answers);
		nvl_json_print(root);
	} else if (!ret) {
		print_head(stays, nvl_part_text(&past.part).text, rack_of(stays->snap).name);
		putchar('\n');
		nvl_link_past_print(stdout, &past, is_utf8());
		gather_print_gaps(stdout, answers);
	}
	nvl_link_past_free(&past);
	return ret;
}

/* What the list covers, so that an empty one is not taken for a clean rack. */
struct coverage {
	s64 links;
	s64 links_watched; /* in the span */
	s64 links_counted; /* those of them that count their errors */
	s64 watched_ms; /* of the link that was watched longest */
};

static struct coverage coverage_of(const struct nvl_stays *stays)
{
	struct coverage coverage = { .watched_ms = NVL_UNKNOWN };

	array_for_each(stay, stays->list, stays->count) {
		array_for_each(link, stay->links, stay->current ? stay->nr_links : 0) {
			struct nvl_evidence total = link->earlier;

			if (strncmp(link->port, "nvlink", strlen("nvlink")))
				continue;
			nvl_evidence_add(&total, &link->last_day);
			coverage.links++;
			coverage.links_watched += nvl_evidence_events(&total) >= 0;
			coverage.links_counted += total.errors >= 0;
			coverage.watched_ms = max(coverage.watched_ms, total.watched_ms);
		}
	}
	return coverage;
}

static void print_ranking(const struct nvl_stays *stays, const struct nvl_service_list *list)
{
	struct coverage coverage = coverage_of(stays);

	print_head(stays, "Links to service", rack_of(stays->snap).label);
	if (!coverage.links_watched)
		puts("unknown: no link was watched in that time; try a longer --since");
	else
		printf("%zu found; NVLinks watched: %lld, for up to %s\n", list->nr_links,
		       coverage.links_watched, nvl_duration_text(coverage.watched_ms).text);
	if (coverage.links_counted < coverage.links_watched)
		printf("%lld of those give no error counts\n",
		       coverage.links_watched - coverage.links_counted);
	if (list->nr_links)
		putchar('\n');
	nvl_service_print(stdout, list, MAX_LINKS_SHOWN);
}

static int show_ranking(const struct nvl_stays *stays, const struct nvl_answers *answers,
			struct nvl_error *err)
{
	struct nvl_service_list list = {};
	int ret = 0;

	array_for_each(stay, stays->list, stays->count)
		ret = ret ?: nvl_service_add_stay(&list, stays, stay, "", err);
	nvl_service_add_others(&list, stays);
	nvl_service_rank(&list, &stays->settings->limits, stays->now_ms);
	if (!ret && nvl_arg(stays->settings->args, "json")) {
		struct coverage coverage = coverage_of(stays);
		struct json_object *root = json_head(stays);

		nvl_json_add_s64(root, "links_watched", coverage.links_watched);
		nvl_json_add_s64(root, "links_counted", coverage.links_counted);
		nvl_service_to_json(&list, root);
		gather_add_gaps(root, answers);
		nvl_json_print(root);
	} else if (!ret) {
		print_ranking(stays, &list);
		gather_print_gaps(stdout, answers);
	}
	free(list.links);
	return ret;
}

static int ask_and_show(const struct gather *gather, const struct nvl_part *part, s64 span_ms,
			struct nvl_error *err)
{
	struct nvl_stays stays = { .now_ms = nvl_wall_ms(),
				   .snap = gather->snap,
				   .settings = gather->settings };
	struct nvl_link_question question;
	struct nvl_answers answers = {};
	int ret;

	stays.since_ms = max(stays.now_ms - span_ms, 0LL);
	nvl_link_question_init(&question, stays.since_ms, stays.now_ms, part->port);
	ret = gather_ask(gather, &nvl_link_history_query, &question.args, &answers, err);
	if (!ret) {
		nvl_stays_read(&stays, &answers);
		ret = part->node[0] ? show_part(&stays, &answers, part, err) :
				      show_ranking(&stays, &answers, err);
	}
	nvl_stays_free(&stays);
	nvl_answers_free(&answers);
	nvl_args_free(&question.args);
	return ret;
}

static int history(const struct nvl_settings *settings, struct nvl_error *err)
{
	const struct nvl_args *args = settings->args;
	s64 span_ms = NVL_MONTH_MS;
	struct nvl_part part = {};
	struct gather gather;
	int ret;

	if (args->nr_operands > 1)
		return nvl_fail(err, EINVAL,
				"give one PART, such as tray14/gpu3/nvlink11, or none");
	ret = nvl_arg_duration(args, "since", MSEC_PER_SEC, NVL_RETENTION_MS, &span_ms, err);
	if (!ret && args->nr_operands)
		ret = nvl_part_parse(&part, args->operands[0], err);
	ret = ret ?: nvl_settings_need(settings, NVL_SETTINGS_LIMITS, err);
	if (ret)
		return ret;
	if (nvl_arg(args, "prometheus"))
		return fleet_history_run(settings, args->nr_operands ? args->operands[0] : NULL,
					 span_ms, err);
	ret = gather_open(&gather, settings, err) ?: ask_and_show(&gather, &part, span_ms, err);
	gather_close(&gather);
	return ret;
}

static const struct nvl_option options[] = {
	{ "since", "T", "how far back to look, such as 24h or 365d (default 30d)" },
	GATHER_HISTORY_OPTION,
	{ "json", NULL, "print JSON" },
	{},
};

static const struct verb history_verb = {
	.name = "history",
	.summary = "Show a link's, GPU's or tray's past by day, or rank the links to service",
	.operands = "[PART]",
	.options = options,
	.reads_source = true,
	.run = history,
};
VERB(history_verb);
