/* SPDX-License-Identifier: GPL-2.0 */
/* The selected link's last days, from its journal: fetched in the background, and drawn. */
#ifndef NVLTOP_DAYS_H
#define NVLTOP_DAYS_H

#include "feed.h"
#include "layout.h"

/* Call it for each frame that shows them: it starts a fetch when one is due. */
void days_fetch(const struct feed *feed, struct part link);
/* One row, with a cell for each day. */
void days_draw_row(struct area line);
/* Downs and retrains above, errors and BER below. */
void days_draw_plots(struct area area);
bool days_stop(void); /* as task_stop() */

#endif
