/* SPDX-License-Identifier: GPL-2.0 */
/* What keys and the mouse do. */
#ifndef NVLTOP_INPUT_H
#define NVLTOP_INPUT_H

#include "top.h"

/* @key is from getch(). Views see arrows for hjkl, and KEY_ENTER for any kind of Enter. */
void input_handle(struct top *top, int key);

#endif
