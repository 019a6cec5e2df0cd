/* SPDX-License-Identifier: GPL-2.0 */
/* The thread that follows this host's findings, whether or not anyone asks for them. */
#ifndef NVLD_INCIDENTS_H
#define NVLD_INCIDENTS_H

#include "view.h"

struct incidents;

/* Before the journal's writer starts, since that reads the earlier episodes. */
struct incidents *incidents_open(const struct view *view);
/* Once there are samples. */
void incidents_start(struct incidents *incidents);
/* Before the journal's writer stops, and after the servers have. Takes NULL. */
void incidents_close(struct incidents *incidents);

#endif
