// SPDX-License-Identifier: GPL-2.0
#include "format/findings.h"

#include <string.h>

#include "format/checks.h"
#include "format/report.h"
#include "model/domain.h"

#define FEW_FINDINGS 20UL
#define FEW_VICTIMS 4UL
#define FEW_CLEARED 3UL
#define FEW_RISKS 3UL

static const char *const verdict_labels[] = { "PASS", "WARN", "FAIL", "UNKNOWN" };

static const char *plural(s64 count)
{
	return count == 1 ? "" : "s";
}

static struct nvl_subject history_text(const struct nvl_health *health)
{
	const struct nvl_saved_info *saved = &health->saved;
	struct nvl_subject text;

	if (saved->with_old_counts)
		nvl_text_set(text.text, "error counts of unknown age");
	else if (health->window_ms > 0)
		nvl_text_setf(text.text, "%s %s",
			      saved->any ? "errors compared over" : "watched for",
			      nvl_duration_text(health->window_ms).text);
	else if (saved->with_growth)
		nvl_text_set(text.text, "errors compared between saved outputs");
	else
		nvl_text_set(text.text, saved->any ? "no error counts" : "no history of errors");
	return text;
}

static void write_coverage(char *text, size_t size, const struct nvl_health *health)
{
	const struct nvl_totals *totals = &health->totals;

	if (nvl_health_of_logs(health) && health->log_events && !health->nr_findings)
		snprintf(text, size, "no open fault among %lld message%s in %lld line%s",
			 health->log_events, plural(health->log_events), health->log_lines,
			 plural(health->log_lines));
	else if (nvl_health_of_logs(health))
		snprintf(text, size, "%lld NVLink or GPU fault message%s in %lld line%s",
			 health->log_events, plural(health->log_events), health->log_lines,
			 plural(health->log_lines));
	else if (!totals->nodes && health->verdict == NVL_VERDICT_PASS)
		snprintf(text, size, "switches and sensors only; no host is in view");
	else if (!totals->gpus)
		snprintf(text, size, "%lld/%lld hosts, no GPUs", totals->nodes_live, totals->nodes);
	else if (nvl_totals_links_unknown(totals))
		nvl_text_format(text, size, "%lld/%lld GPUs, link states unknown, %s",
				totals->gpus_reporting, totals->gpus, history_text(health).text);
	else
		nvl_text_format(text, size, "%lld/%lld GPUs, %lld/%lld links up, %s",
				totals->gpus_reporting, totals->gpus, totals->links_up,
				totals->links, history_text(health).text);
}

/* A drain reason must not read as if the host were at fault when it only suffers. */
static void write_lead(char *text, size_t size, const struct nvl_health *health)
{
	const struct nvl_finding *first = health->findings;
	const char *only = health->only;

	if (first->elsewhere)
		only = health->selection;
	if (!*only || (!first->cleared && !strcmp(first->at.node, only)))
		nvl_text_format(text, size, "%s %s", first->suspect, first->summary);
	else if (!strcmp(first->rule, "cause-unseen"))
		nvl_text_format(text, size, "%s is a victim of a fault that is not in view", only);
	else
		nvl_text_format(text, size, "%s is a victim: %s %s", only, first->suspect,
				first->summary);
}

/* The rack that the headline is about, if it has a name and is not itself the suspect. */
static const char *headline_rack(const struct nvl_health *health)
{
	const struct nvl_finding *first = health->findings;

	if (health->nr_findings && first->domain[0])
		return strncmp(first->suspect, first->rack_label, strlen(first->rack_label)) ||
				       first->scope != NVL_SCOPE_DOMAIN ?
			       first->rack_label :
			       "";
	return health->nr_domains == 1 ? health->domains->name : "";
}

static size_t count_open(const struct nvl_health *health)
{
	size_t count = 0;

	nvl_for_each_finding(finding, health)
		count += nvl_finding_counts(health, finding);
	return count;
}

void nvl_findings_headline(char line[NVL_HEADLINE_SIZE], const struct nvl_health *health)
{
	const char *label = health->saved.any ? "[saved] " : health->replayed ? "[replay] " : "";
	char what[2 * NVL_TEXT_SIZE], more[32] = "";
	size_t used, open = count_open(health);

	if (open)
		write_lead(what, sizeof(what), health);
	else
		write_coverage(what, sizeof(what), health);
	if (health->selection[0] && !strstr(what, health->selection))
		nvl_text_setf(what, "%s: %s", health->selection, what);
	if (open > 1)
		snprintf(more, sizeof(more), " (+%zu more)", open - 1);
	else if (!open && health->nr_findings)
		nvl_text_setf(more, " (%zu acknowledged)", health->nr_findings);

	if (*headline_rack(health))
		nvl_text_setf(what, "%s: %s", headline_rack(health), what);
	nvl_text_setf(what, "%s %s%s%s", verdict_labels[health->verdict],
		      health->simulated ? "[simulated] " : "", label, what);
	if (strlen(what) + strlen(more) >= NVL_HEADLINE_SIZE)
		nvl_text_setf(more, "...%s", more);
	nvl_text_copy(line, NVL_HEADLINE_SIZE - strlen(more), what);
	used = strlen(line);
	snprintf(line + used, NVL_HEADLINE_SIZE - used, "%s", more);
}

static void print_position(FILE *out, const struct nvl_place *at)
{
	const struct {
		const char *name;
		s64 value;
	} numbers[] = { { "tray", at->tray }, { "slot", at->slot }, { "module", at->module_id } };
	const char *before = "  where    ";

	array_for_each(number, numbers, ARRAY_SIZE(numbers)) {
		if (number->value < 0)
			continue;
		fprintf(out, "%s%s %lld", before, number->name, number->value);
		before = ", ";
	}
	if (at->pci[0] && at->device[0]) {
		fprintf(out, "%sPCI %s", before, at->pci);
		before = ", ";
	}
	if (before[0] == ',')
		fputc('\n', out);
}

static void print_acknowledged(FILE *out, const struct nvl_acknowledged *mark)
{
	fprintf(out, "  reason   %s\n", mark->reason);
	fprintf(out, "  until    %s%s%s, for %s\n", nvl_time_text(mark->until_ms).text,
		mark->user[0] ? ", by " : "", mark->user, mark->part);
}

static void print_past(FILE *out, const struct nvl_finding *finding)
{
	fprintf(out, "  past     this rests only on the past: its last evidence is %s old\n",
		nvl_duration_text(finding->quiet_ms).text);
	if (finding->repair_part[0])
		fprintf(out, "           after a repair, run: nvlctl ack %s --repaired\n",
			finding->repair_part);
	else if (!finding->at.node[0])
		fputs("           after a repair, run nvlctl ack TRAY --repaired for the tray that was\n"
		      "           swapped, or else for each tray that is listed here\n",
		      out);
}

void nvl_finding_print(FILE *out, const struct nvl_finding *finding, bool name_domain, bool all)
{
	size_t shown = all ? finding->nr_victims : min(finding->nr_victims, FEW_VICTIMS);
	bool acknowledged = nvl_finding_acknowledged(finding);

	fprintf(out, "\n%s %s: %s %s%s\n", nvl_name(&nvl_verdicts, finding->severity),
		finding->rule, finding->suspect, finding->summary,
		acknowledged ? " [acknowledged]" : "");
	if (acknowledged)
		print_acknowledged(out, &finding->acknowledged);
	if (name_domain && finding->domain[0] && strcmp(finding->domain, finding->at.node))
		fprintf(out, "  domain   %s\n",
			finding->rack_label[0] ? finding->rack_label : finding->domain);
	print_position(out, &finding->at);
	if (finding->began[0])
		fprintf(out, "  began    %s\n", finding->began);
	if (finding->xid.culprit)
		fprintf(out, "  culprit  %s\n", nvl_culprit_name(finding->xid.culprit));
	if (strcmp(finding->message, finding->summary))
		fprintf(out, "  evidence %s\n",
			all ? nvl_finding_message(finding) : finding->message);
	fprintf(out, "  action   %s\n", finding->action);
	if (finding->past)
		print_past(out, finding);

	if (shown)
		fprintf(out, "  %-8s %zu\n",
			finding->scope == NVL_SCOPE_SOURCE ? "hosts" : "victims",
			finding->nr_victims);
	array_for_each(victim, finding->victims, shown) {
		struct nvl_place gpu = victim->at;
		char name[NVL_SENTENCE_SIZE];

		/* The message names the links. */
		gpu.port[0] = '\0';
		nvl_place_name(name, sizeof(name), &gpu);
		fprintf(out, "           %s: %s\n", name,
			all ? nvl_victim_message(victim) : victim->message);
	}
	if (shown < finding->nr_victims)
		fprintf(out, "           and %zu more (--all lists them)\n",
			finding->nr_victims - shown);
}

static void print_cleared(FILE *out, const struct nvl_health *health, bool all)
{
	size_t shown = all ? health->nr_cleared : min(health->nr_cleared, FEW_CLEARED);

	if (shown)
		fputs("\nearlier faults, now cleared:\n", out);
	array_for_each(finding, health->cleared, shown)
		fprintf(out, "  %s%s%s %s\n    %s\n", finding->began, finding->began[0] ? "  " : "",
			finding->suspect, finding->summary,
			all ? nvl_finding_message(finding) : finding->message);
	if (shown < health->nr_cleared)
		fprintf(out, "  and %zu more (--all lists them)\n", health->nr_cleared - shown);
}

static void print_risks(FILE *out, const struct nvl_health *health, bool all)
{
	size_t shown = all ? health->nr_risks : min(health->nr_risks, FEW_RISKS);
	char name[NVL_TEXT_SIZE];

	if (shown || health->hosts_unranked)
		fputs("\nlinks to watch, likeliest to fail first (risk from 0 to 100):\n", out);
	for (size_t i = 0; i < shown; i++) {
		const struct nvl_risk *risk = &health->risks[i];

		nvl_place_name(name, sizeof(name), &risk->at);
		if (health->nr_domains > 1 && strcmp(risk->domain, risk->at.node))
			nvl_text_setf(name, "%s %s", nvl_health_domain_label(health, risk->domain),
				      name);
		if (health->nr_domains > 1 && risk->at.slot >= 0)
			nvl_text_setf(name, "%s (slot %lld)", name, risk->at.slot);
		fprintf(out, "  %3.0f  %s: %s\n", risk->score, name, risk->reason);
	}
	if (health->hosts_unranked)
		fprintf(out,
			"  not known for %lld host%s: silent, or with an older nvld (try --domain)\n",
			health->hosts_unranked, plural(health->hosts_unranked));
}

void nvl_findings_print(FILE *out, const struct nvl_health *health, bool all)
{
	size_t findings = all ? health->nr_findings : min(health->nr_findings, FEW_FINDINGS);
	char text[NVL_TEXT_SIZE];

	nvl_findings_headline(text, health);
	fprintf(out, "%s\n", text);
	if (count_open(health) && (health->totals.nodes || health->log_lines > 0)) {
		write_coverage(text, sizeof(text), health);
		fprintf(out, "%s\n", text);
	}
	nvl_report_saved(out, &health->saved);
	array_for_each(note, health->notes, health->nr_notes)
		fprintf(out, "note: %s\n", note->text);
	array_for_each(finding, health->findings, findings)
		nvl_finding_print(out, finding, health->nr_domains > 1, all);
	if (findings < health->nr_findings)
		fprintf(out, "\nand %zu more findings (--all lists them)\n",
			health->nr_findings - findings);

	nvl_checks_print(out, health, all);
	print_cleared(out, health, all);
	print_risks(out, health, all);
}
