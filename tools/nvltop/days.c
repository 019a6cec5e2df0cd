// SPDX-License-Identifier: GPL-2.0
#include "days.h"

#include <string.h>

#include "base/clock.h"
#include "journals.h"
#include "look.h"
#include "plot.h"
#include "task.h"

#define NR_DAYS 30
#define REFRESH_MS 60000

struct request {
	struct nvl_part part;
	s64 last_day_ms; /* its midnight */
};

struct job {
	struct request request;
	struct journals journals;
	struct nvl_evidence days[NR_DAYS]; /* newest first */
	struct nvl_evidence total;
	char swap[NVL_TEXT_SIZE]; /* what a tray swap showed, or "" */
	struct nvl_error failure; /* empty if they were read */
};

static struct job *latest; /* always of the link that was last asked for */

static void fetch(struct task *task, void *arg)
{
	struct job *job = arg;
	s64 first_day_ms = job->request.last_day_ms - (NR_DAYS - 1) * NVL_DAY_MS;
	struct nvl_link_past past;
	struct nvl_error err;

	job->total = nvl_no_evidence;
	for (int i = 0; i < NR_DAYS; i++)
		job->days[i] = nvl_no_evidence;
	if (journals_read_link(&job->journals, &job->request.part,
			       max(nvl_wall_ms() - first_day_ms, NVL_DAY_MS), &past, &err)) {
		job->failure = err;
		return;
	}
	array_for_each(day, past.days, past.nr_days) {
		if (day->time_ms < first_day_ms || day->time_ms > job->request.last_day_ms)
			continue;
		job->days[(job->request.last_day_ms - day->time_ms) / NVL_DAY_MS] = day->evidence;
		nvl_evidence_add(&job->total, &day->evidence);
	}
	if (past.nr_swaps && past.swaps->time_ms < job->request.last_day_ms + NVL_DAY_MS)
		nvl_text_set(job->swap, past.swaps->summary);
	nvl_link_past_free(&past);
}

static void free_job(void *arg)
{
	struct job *job = arg;

	if (job)
		journals_free(&job->journals);
	free(job);
}

static struct task task = { &(const struct task_ops){ fetch, free_job } };

static void keep(struct job *job)
{
	free_job(latest);
	latest = job;
}

void days_fetch(const struct feed *feed, struct part link)
{
	static struct request asked;
	static s64 asked_ms;
	struct request request = { .last_day_ms = feed->snap->time_ms / NVL_DAY_MS * NVL_DAY_MS };
	struct job *job = task_take(&task);

	if (job)
		keep(job);
	nvl_text_set(request.part.node, link.node->name);
	nvl_text_set(request.part.device, link.dev->name);
	nvl_text_set(request.part.port, nvl_port_name(link.port).text);
	if (memcmp(&request, &asked, sizeof(request)) != 0)
		keep(NULL);
	else if (task.busy || feed->paused || feed->snap->replayed ||
		 nvl_monotonic_ms() - asked_ms < REFRESH_MS)
		return;

	asked = request;
	asked_ms = nvl_monotonic_ms();
	job = xzalloc(sizeof(*job));
	job->request = request;
	journals_init(&job->journals, feed, link.node);
	task_submit(&task, job);
}

static double known(s64 count)
{
	return count < 0 ? NAN : (double)count;
}

static bool has_counts(const struct nvl_evidence *evidence)
{
	return evidence->downs >= 0 || evidence->retrains >= 0 || evidence->errors >= 0;
}

/* As in the rack's cells, each step is tenfold. */
static struct look day_cell(const struct nvl_evidence *day)
{
	s64 events = nvl_evidence_events(day);

	if (day->downs > 0)
		return signs[SIGN_DOWN].cell;
	if (events > 0)
		return (struct look){
			glyph_level(min((int)log10((double)events), THEME_LEVELS - 1)), STYLE_WARN
		};
	return has_counts(day) ? (struct look){ glyph(GLYPH_ZERO), STYLE_DIM } :
				 signs[SIGN_UNKNOWN].cell;
}

void days_draw_row(struct area line)
{
	draw_text(&line, STYLE_ACCENT, "%d days ", NR_DAYS);
	if (!latest || *latest->failure.text) {
		draw_text(&line, STYLE_DIM, "%s%s", latest ? "not known: " : "asking",
			  latest ? latest->failure.text : "");
		return;
	}
	for (int i = NR_DAYS; i--;)
		draw_look(&line, day_cell(&latest->days[i]));
	if (nvl_evidence_events(&latest->total) > 0)
		draw_text(&line, STYLE_PLAIN, " %s", nvl_evidence_text(&latest->total).text);
	else
		draw_text(&line, STYLE_DIM,
			  has_counts(&latest->total) ? " clean while watched" : " not watched");
}

void days_draw_plots(struct area area)
{
	double downs[NR_DAYS], retrains[NR_DAYS], errors[NR_DAYS], ber[NR_DAYS];
	struct area upper;
	int width = area.width / 2 - 1;
	s64 age_ms[NR_DAYS];

	if (!latest || *latest->failure.text) {
		draw_wrapped(&area, STYLE_PLAIN, latest ? latest->failure.text : "");
		return;
	}
	if (*latest->swap)
		draw_row(&area, STYLE_STRONG, "Tray swap: %s", latest->swap);
	upper = cut_top(&area, area.height / 2);
	for (int i = 0; i < NR_DAYS; i++) {
		const struct nvl_evidence *day = &latest->days[i];

		downs[i] = known(day->downs);
		retrains[i] = known(day->retrains);
		errors[i] = known(day->errors);
		ber[i] = fmax(day->effective_ber, day->symbol_ber);
		age_ms[i] = i * NVL_DAY_MS;
	}
	plot_counts(cut_left(&upper, width), "downs",
		    (struct samples){ downs, age_ms, NR_DAYS, NR_DAYS });
	plot_counts(cut_right(&upper, width), "retrains",
		    (struct samples){ retrains, age_ms, NR_DAYS, NR_DAYS });
	plot_counts(cut_left(&area, width), "errors",
		    (struct samples){ errors, age_ms, NR_DAYS, NR_DAYS });
	plot_ber(cut_right(&area, width), (struct samples){ ber, age_ms, NR_DAYS, NR_DAYS });
}

bool days_stop(void)
{
	keep(NULL);
	return task_stop(&task);
}
