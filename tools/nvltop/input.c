// SPDX-License-Identifier: GPL-2.0
#include "input.h"

#include <string.h>

#include "base/clock.h"
#include "canvas.h"
#include "find.h"
#include "frame.h"
#include "replay.h"
#include "table.h"
#include "terminal.h"

#define KEY_DELETE 0x7f
#define PAN_COLUMNS 8
#define FAR 100000 /* rows; more than any page has */

static const struct {
	int typed;
	int meant;
} synonyms[] = {
	{ 'h', KEY_LEFT },
	{ 'j', KEY_DOWN },
	{ 'k', KEY_UP },
	{ 'l', KEY_RIGHT },
	{ 'g', KEY_HOME },
	{ 'G', KEY_END },
	{ KEY_CONTROL('b'), KEY_PPAGE },
	{ KEY_CONTROL('f'), KEY_NPAGE },
	{ '\r', KEY_ENTER },
	{ '\n', KEY_ENTER },
	{ KEY_BACKSPACE, KEY_ESCAPE },
	{ KEY_DELETE, KEY_ESCAPE },
	{ KEY_SLEFT, 'b' },
	{ KEY_SRIGHT, 'w' },
	{ '=', '+' },
	{ ' ', 'p' },
	{ KEY_F(1), '?' },
	{ KEY_F(3), '/' },
	{ KEY_F(10), 'q' },
};

static void find(struct top *top, int nth)
{
	const struct view *view = top_view(top);
	int count = 0;

	if (top->query[strspn(top->query, " ")])
		count = view->find ? view->find(top, nth) :
				     find_select(&top->scene, top->query, nth);
	top->nr_match = nth;
	if (count)
		nvl_text_setf(top->notice, "Match %d of %d; n goes to the next", nth % count + 1,
			      count);
	else if (*top->query)
		nvl_text_setf(top->notice, "Nothing matches \"%s\"", top->query);
	if (!count || view->find)
		return;

	/* The match must be visible: lists do not show the selection. */
	if (!top->scene.at.node)
		top_show(top, VIEW_DOMAINS);
	else if (top->view == VIEW_TRAY || top->view == VIEW_GPU || top->view == VIEW_LINK)
		top_show(top, top->view);
	else
		top_show(top, VIEW_RACK);
}

static void erase_character(char *text)
{
	size_t len = strlen(text);

	while (len && (text[len - 1] & 0xc0) == 0x80)
		len--;
	text[len ? len - 1 : 0] = '\0';
}

static void type(struct top *top, int key)
{
	char *text = top->typing;
	size_t len = strlen(text);

	if (key == KEY_ESCAPE || key == KEY_CONTROL('u'))
		*text = '\0';
	else if (key == KEY_BACKSPACE || key == KEY_DELETE || key == '\b')
		erase_character(text);
	else if (key >= ' ' && key <= 0xff && len + 1 < QUERY_SIZE)
		memcpy(text + len, (char[]){ (char)key, '\0' }, 2);

	if (key == KEY_ESCAPE || key == '\r' || key == '\n' || key == KEY_ENTER)
		top->typing = NULL;
	if (text == top->query)
		find(top, 0);
}

static void next_view(struct top *top, int step)
{
	top_show(top, top->view < NR_TABS ? (top->view + NR_TABS + step) % NR_TABS : VIEW_RACK);
}

static void next_finding(struct top *top)
{
	const struct nvl_health *health = &top->scene.health;
	const struct nvl_hints *hints = &top->scene.hints;
	size_t nth, nr_counted = top->scene.nr_counted;

	if (!health->nr_findings && !hints->count) {
		nvl_text_set(top->notice, "There are no findings");
		return;
	}
	/* In the order of the status row: what counts, then hints, then what is acknowledged. */
	nth = top->nr_finding++ % (health->nr_findings + hints->count);
	top_show(top, VIEW_RACK);
	if (nth < nr_counted)
		top_open_finding(top, &health->findings[nth]);
	else if (nth < nr_counted + hints->count)
		top_open_hint(top, &hints->list[nth - nr_counted]);
	else
		top_open_finding(top, &health->findings[nth - hints->count]);
}

static void change_interval(struct top *top, bool longer)
{
	feed_change_interval(&top->feed, longer);
	nvl_text_setf(top->notice, "Sampling every %s",
		      nvl_duration_text(top->feed.interval_ms).text);
}

static void pan(int key)
{
	static const int arrows[] = { KEY_LEFT, KEY_DOWN, KEY_UP, KEY_RIGHT };
	static const char shifted[] = "HJKL";

	for (size_t i = 0; i < ARRAY_SIZE(arrows); i++)
		if (key == shifted[i])
			key = arrows[i];
	canvas_pan(PAN_COLUMNS * ((key == KEY_RIGHT) - (key == KEY_LEFT)),
		   key_rows(key, canvas_rows(), FAR));
}

static void common_key(struct top *top, int key)
{
	switch (key) {
	case '\t':
	case KEY_BTAB:
		next_view(top, key == '\t' ? 1 : -1);
		break;
	case KEY_ESCAPE:
		top_back(top);
		break;
	case '?':
		if (top->view == VIEW_HELP)
			top_back(top);
		else
			top_open(top, VIEW_HELP);
		break;
	case '/':
		*top->query = '\0';
		top->typing = top->query;
		break;
	case 'n':
		find(top, top->nr_match + 1);
		break;
	case 'f':
		next_finding(top);
		break;
	case 'm':
		top->metric = (top->metric + 1) % NR_METRICS;
		nvl_text_setf(top->notice, "Cells show %s: %s", metrics[top->metric].name,
			      metrics[top->metric].legend);
		break;
	case 'w':
	case 'b':
		scene_step_gpu(&top->scene, key == 'w' ? 1 : -1);
		break;
	case 'p':
		top->feed.paused = !top->feed.paused;
		break;
	case '+':
	case '-':
		change_interval(top, key == '+');
		break;
	default:
		for (enum view_id view = 0; view < NR_TABS; view++)
			if (key == view_key(view))
				top_show(top, view);
		pan(key);
	}
}

static void press(struct top *top, int key)
{
	array_for_each(synonym, synonyms, ARRAY_SIZE(synonyms))
		if (synonym->typed == key)
			key = synonym->meant;

	top->quit |= key == 'q';
	if (!top->scene.snap || (top->scene.snap->replayed && replay_key(top, key)))
		return;
	/* Keys that only change the display leave the selection following the worst finding. */
	top->user_moved |= key > 0x7f || !strchr("mp+-?", key);
	if (!top_view(top)->key || !top_view(top)->key(top, key))
		common_key(top, key);
}

/* A click selects; a click on what is selected opens it. */
static void click(struct top *top, const MEVENT *event)
{
	struct target target;

	if (event->bstate & (BUTTON4_PRESSED | BUTTON5_PRESSED)) {
		press(top, event->bstate & BUTTON4_PRESSED ? KEY_UP : KEY_DOWN);
		return;
	}
	if (!(event->bstate & BUTTON1_PRESSED) || !canvas_hit(event->x, event->y, &target))
		return;
	top->typing = NULL;
	top->user_moved = true;
	if (target.area.win == stdscr)
		press(top, target.item);
	else if (target.current)
		press(top, KEY_ENTER);
	else if (top_view(top)->click)
		top_view(top)->click(top, target.item);
}

/* ncurses gives a burst newest first. Each click is for the screen that the one before left. */
static void take_clicks(struct top *top)
{
	MEVENT event;

	if (getmouse(&event) != OK)
		return;
	take_clicks(top);
	frame_draw(top);
	click(top, &event);
}

void input_handle(struct top *top, int key)
{
	if (key == KEY_RESIZE)
		return;
	*top->notice = '\0';
	if (key == KEY_MOUSE)
		take_clicks(top);
	else if (top->typing)
		type(top, key);
	else
		press(top, key);
}
