/* SPDX-License-Identifier: GPL-2.0 */
/* Lines that are part of no layout, and yet rule out a pass for the text that holds them. */
#ifndef NVL_SOURCE_SAVED_UNREAD_H
#define NVL_SOURCE_SAVED_UNREAD_H

#include <stdbool.h>

/* Whether a shell or ssh says here that a command did not run, so that its output is missing. */
bool saved_says_not_run(const char *line);
/* Whether the line has one of nvidia-smi's words for a fault, as its CSV or a grep of it would. */
bool saved_has_fault_word(const char *line);

#endif
