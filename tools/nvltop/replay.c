// SPDX-License-Identifier: GPL-2.0
#include "replay.h"

#include <string.h>

#include "backfill.h"
#include "base/clock.h"
#include "search.h"
#include "terminal.h"

#define SHORT_SEEK_MS (10 * MSEC_PER_SEC)
#define LONG_SEEK_MS (300 * MSEC_PER_SEC)
#define ROOMY_WIDTH 40
#define NORMAL_SPEED 100
#define MIN_SPEED 25
#define MAX_SPEED 25600

static s64 speed = NORMAL_SPEED; /* percent; kept through a pause */

static s64 shown_ms = NVL_UNKNOWN;

/* Where the last seek was headed, so that keys pressed before it lands add up. */
static struct {
	bool pending;
	s64 asked_ms; /* on the monotonic clock */
	s64 speed; /* the highest since then */
	s64 to_ms;
	char key[sizeof(((struct onset *)NULL)->key)]; /* of the finding to select there */
} last_seek;

static void set_paused(struct feed *feed, bool paused)
{
	feed->paused = paused;
	last_seek.speed = max(last_seek.speed, speed);
	feed_request(feed, NVL_REQUEST_SPEED, paused ? 0 : speed);
}

static void seek_to(struct top *top, s64 time_ms, const char *key)
{
	const struct nvl_snapshot *snap = top->scene.snap;

	time_ms = min(time_ms, snap->replay_end_ms);
	last_seek.pending = true;
	last_seek.speed = speed;
	last_seek.asked_ms = nvl_monotonic_ms();
	last_seek.to_ms = max(time_ms, snap->replay_start_ms);
	nvl_text_set(last_seek.key, key);
	feed_request(&top->feed, NVL_REQUEST_SEEK, last_seek.to_ms);
}

static s64 position_ms(const struct top *top)
{
	return last_seek.pending ? last_seek.to_ms : top->scene.snap->time_ms;
}

static void seek(struct top *top, s64 by_ms)
{
	seek_to(top, position_ms(top) + by_ms, "");
}

void replay_go_to(struct top *top, s64 time_ms, const char *key)
{
	search_cancel();
	set_paused(&top->feed, true);
	seek_to(top, time_ms, key);
}

static void select_finding(struct top *top, const char *key)
{
	const struct nvl_health *health = &top->scene.health;
	const struct nvl_finding *finding =
		array_find(each, health->findings, health->nr_findings, !strcmp(each->key, key));

	if (!finding)
		return;
	top->user_moved = true;
	scene_select_finding(&top->scene, finding);
	/* The status row has the worst finding, which may be another. */
	if (finding != health->findings)
		nvl_text_setf(top->notice, "New: %s %s", finding->suspect, finding->summary);
}

/* A sample that was read before the seek can still arrive. One read after it may have played on. */
static bool has_landed(s64 time_ms)
{
	s64 waited_ms = nvl_monotonic_ms() - last_seek.asked_ms + 1;
	s64 past_ms = time_ms - last_seek.to_ms;

	return past_ms >= 0 && past_ms <= waited_ms * last_seek.speed / NORMAL_SPEED;
}

void replay_advance(struct top *top)
{
	s64 time_ms = top->scene.snap->time_ms;
	bool landed = last_seek.pending && has_landed(time_ms);

	if (landed) {
		last_seek.pending = false;
		select_finding(top, last_seek.key);
	}
	/* Until the plots have been read, one column would hold all that the seek passed over. */
	if (landed && time_ms - shown_ms > 2 * SHORT_SEEK_MS) {
		trend_clear(&top->trend);
		trend_record(&top->trend, top->scene.snap, &top->scene.domains, 0);
	}
	if (landed || shown_ms == NVL_UNKNOWN || time_ms < shown_ms)
		backfill_start(&top->feed);
	shown_ms = time_ms;
}

void replay_collect(struct top *top)
{
	struct onset found;

	backfill_collect(&top->feed, &top->trend);
	if (!search_collect(&found))
		return;
	seek_to(top, *found.key ? found.time_ms : INT64_MAX, found.key);
	if (!*found.key)
		nvl_text_set(top->notice, "No new finding before the end of the recording");
}

bool replay_stop(void)
{
	search_cancel();
	return backfill_stop() && search_stop();
}

bool replay_key(struct top *top, int key)
{
	s64 searched_ms = search_position_ms();

	if (key == KEY_ESCAPE && searched_ms != NVL_UNKNOWN) {
		replay_go_to(top, searched_ms, "");
		return true;
	}
	if (key > 0 && key < 0x80 && strchr("p[{]},.<>", key))
		search_cancel();
	if (replay_is_saved(top) && key > 0 && key < 0x80 && strchr("p[{]},.<>F", key)) {
		nvl_text_set(top->notice,
			     "Saved output shows one moment: there is nothing to play");
		return true;
	}

	switch (key) {
	case 'p':
		set_paused(&top->feed, !top->feed.paused);
		return true;
	case '[':
	case ']':
		seek(top, key == ']' ? SHORT_SEEK_MS : -SHORT_SEEK_MS);
		return true;
	case '{':
	case '}':
		seek(top, key == '}' ? LONG_SEEK_MS : -LONG_SEEK_MS);
		return true;
	case ',':
	case '.':
		set_paused(&top->feed, true);
		if (last_seek.pending)
			shown_ms = NVL_UNKNOWN;
		last_seek.pending = false;
		feed_request(&top->feed, NVL_REQUEST_STEP, key == '.' ? 1 : -1);
		return true;
	case '<':
	case '>':
		speed = clamp((int)(key == '>' ? speed * 2 : speed / 2), MIN_SPEED, MAX_SPEED);
		set_paused(&top->feed, top->feed.paused);
		return true;
	case 'F':
		if (searched_ms == NVL_UNKNOWN) {
			set_paused(&top->feed, true);
			search_start(&top->feed, position_ms(top));
		}
		return true;
	default:
		return false;
	}
}

bool replay_is_saved(const struct top *top)
{
	return top->scene.health.saved.any;
}

void replay_draw_saved(const struct top *top, struct area *line)
{
	const struct nvl_saved_info *saved = &top->scene.health.saved;

	draw_text(line, STYLE_STRONG, " saved output %s", nvl_saved_date(saved).text);
	if (saved->with_old_counts)
		draw_text(line, STYLE_PLAIN, "; counts of unknown age");
	cut_left(line, 1);
}

void replay_draw(const struct top *top, struct area line)
{
	const struct nvl_snapshot *snap = top->scene.snap;
	s64 length_ms = snap->replay_end_ms - snap->replay_start_ms;
	s64 searched_ms = search_position_ms();
	s64 time_ms = searched_ms == NVL_UNKNOWN ? snap->time_ms : searched_ms;

	if (replay_is_saved(top)) {
		struct nvl_subject gaps = nvl_saved_gaps(&top->scene.health.saved);

		replay_draw_saved(top, &line);
		if (gaps.text[0])
			draw_text(&line, STYLE_DIM, " it does not hold: %s", gaps.text);
		return;
	}
	draw_text(&line, STYLE_STRONG, " %s ",
		  nvl_time_text(time_ms).text + (line.width < ROOMY_WIDTH ? strlen("2026-") : 0));
	if (searched_ms != NVL_UNKNOWN)
		draw_text(&line, STYLE_ACCENT, "searching ");
	else if (last_seek.pending)
		draw_text(&line, STYLE_ACCENT, "seeking ");
	else if (snap->time_ms >= snap->replay_end_ms)
		draw_text(&line, STYLE_ACCENT, "end ");
	else
		draw_text(&line, STYLE_ACCENT, "%gx ", (double)speed / NORMAL_SPEED);
	if (line.width >= ROOMY_WIDTH)
		draw_right(&line, STYLE_DIM, " %s ", nvl_duration_text(length_ms).text);
	if (line.width >= ROOMY_WIDTH && backfill_busy())
		draw_right(&line, STYLE_DIM, " reading the plots");
	draw_bar(line, STYLE_ACCENT,
		 length_ms > 0 ? (double)(time_ms - snap->replay_start_ms) / (double)length_ms : 1);
}
