/* SPDX-License-Identifier: GPL-2.0 */
/* The program's state, and the interface of a view. */
#ifndef NVLTOP_TOP_H
#define NVLTOP_TOP_H

#include "feed.h"
#include "metric.h"

#define QUERY_SIZE 128
#define MAX_TRAIL 8

struct top;

/* Views name each other by these, so that none depends on another's file. */
enum view_id {
	VIEW_RACK,
	VIEW_TRAY,
	VIEW_GPU,
	VIEW_LINK,
	VIEW_SWITCHES,
	VIEW_LINKS,
	VIEW_FINDINGS,
	VIEW_DOMAINS,
	VIEW_SENSORS,
	VIEW_JOBS,
	NR_TABS, /* those above have one */
	VIEW_HELP = NR_TABS,
	NR_VIEWS
};

/* A list of these ends with an empty one. A click on it presses @key. */
struct hint {
	const char *keys;
	const char *action;
	int key;
};

/**
 * struct view - one screen; each is a file, view_NAME.c
 * @name: on its tab
 * @hints: its keys, for the bottom row
 * @width: its minimum; a smaller terminal pans
 * @height: likewise, where that depends on what is shown; may be NULL
 * @needs_counters: of the selected host, which is then fetched in full
 * @parent: where Esc leads if the user did not come by Enter; itself for nowhere
 * @enter: called on arrival; may be NULL
 * @draw: called before every key and click, so those may rely on its layout
 * @key: false leaves the key to the common bindings; may be NULL
 * @click: put the cursor on an item given to canvas_target(); may be NULL
 * @find: as find_select(), for a view that shows its matches itself; may be NULL
 */
struct view {
	const char *name;
	const struct hint *hints;
	int width;
	int (*height)(const struct top *top, int width);
	bool needs_counters;
	enum view_id parent;
	void (*enter)(struct top *top);
	void (*draw)(struct top *top, struct area area);
	bool (*key)(struct top *top, int key);
	void (*click)(struct top *top, int item);
	int (*find)(struct top *top, int nth);
};

extern const struct view rack_view, tray_view, gpu_view, link_view, switches_view, links_view,
	findings_view, domains_view, sensors_view, jobs_view, help_view;

struct top {
	struct feed feed;
	struct scene scene;
	struct trend trend;

	const struct view *const *views; /* by enum view_id */
	enum view_id view;
	enum view_id trail[MAX_TRAIL]; /* where Esc leads back to */
	int nr_trail;

	enum metric metric;
	bool user_moved; /* until then, the selection follows the worst finding */
	bool follows_unknown; /* that finding only says that data is missing */
	bool domain_chosen; /* which it then does within that domain */
	char *typing; /* query or filter, while the user edits it */
	char query[QUERY_SIZE];
	char filter[QUERY_SIZE]; /* of the Links view */
	int nr_match; /* which match of the query is selected */
	size_t nr_finding; /* which finding or hint "f" goes to next */
	char notice[128]; /* shown until the next key */
	bool quit;
};

static inline const struct view *top_view(const struct top *top)
{
	return top->views[top->view];
}

/* The keys count from 1, and 0 follows 9 as it does on a keyboard. */
static inline int view_key(enum view_id view)
{
	return '0' + ((int)view + 1) % 10;
}

/* Go to a view as by its tab, or into one so that Esc comes back. */
void top_show(struct top *top, enum view_id view);
void top_open(struct top *top, enum view_id view);
void top_back(struct top *top);
/* Select the suspect, and open the view that shows it best. */
void top_open_finding(struct top *top, const struct nvl_finding *finding);
void top_open_hint(struct top *top, const struct nvl_hint *hint);
void top_open_part(struct top *top, struct part part);
/* Unless the user has moved, select the worst finding, of the chosen domain if there is one. */
void top_follow(struct top *top);
/* Take in the latest snapshot, if there is one yet. The first one chooses the view. */
int top_load(struct top *top, struct nvl_error *err);

#endif
