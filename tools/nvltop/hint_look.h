/* SPDX-License-Identifier: GPL-2.0 */
/* How hints about jobs are shown. They have no badge and no warning colour, which mean a fault. */
#ifndef NVLTOP_HINT_LOOK_H
#define NVLTOP_HINT_LOOK_H

#include "look.h"

#define HINT_WORD "hint"

/* "hint: job 4711: tray03 gpu1 lags, ..." */
void draw_hint(struct area *line, const struct nvl_hint *hint);
/* Its summary and its likely causes, wrapped. This takes its rows off the top. */
void draw_hint_causes(struct area *area, const struct nvl_hint *hint);
int hint_causes_height(const struct nvl_hint *hint, int width);
/* For the lower part of Findings. */
void draw_hint_detail(struct area area, const struct nvl_hint *hint);

#endif
