/* SPDX-License-Identifier: GPL-2.0 */
/* Owns the terminal: taking it, reading it, and restoring it however the program ends. */
#ifndef NVLTOP_TERMINAL_H
#define NVLTOP_TERMINAL_H

#include <curses.h>

#include "base/error.h"

#define KEY_ESCAPE 27
#define KEY_CONTROL(letter) ((letter)&0x1f)

enum terminal_event {
	TERMINAL_IDLE, /* time ran out, or there may be keys to read */
	TERMINAL_DATA, /* the caller's descriptor is readable */
	TERMINAL_END, /* a signal or a hang-up: call terminal_close() */
};

/* Whether someone can watch and type. */
bool terminal_interactive(void);

int terminal_open(bool mouse, struct nvl_error *err);
void terminal_close(void);
/* If a signal asked for the end, die of it, so that the parent sees why. */
void terminal_pass_signal(void);

/* A readable @wake_fd, an eventfd, is drained and ends the wait as a key does. */
enum terminal_event terminal_wait(int fd, int wake_fd, s64 timeout_ms);
/* The next key as from getch(), or ERR if none is waiting. A resize or Ctrl-L is KEY_RESIZE. */
int terminal_key(void);

#endif
