/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A terminal, systemd and "kill -- -PGID" signal every process of a job, so the command has such a
 * signal already and must not get it again. Nothing in a signal says who else got it. So an idle
 * process stands beside the command: what reached the witness too has reached the command.
 */
#ifndef NVLCTL_STAT_WITNESS_H
#define NVLCTL_STAT_WITNESS_H

#include <sys/signalfd.h>
#include <sys/types.h>

#include "base/util.h"

struct witness {
	pid_t pid; /* 0 if there is none */
	int fd;
};

/* Call it with every signal blocked. @command is the tail of this program's argv. */
void witness_start(struct witness *witness, char **command);
/* Whether the sender of @signal sent it to the witness too. Without a witness, false. */
bool witness_saw(struct witness *witness, const struct signalfd_siginfo *signal);
void witness_stop(struct witness *witness);

#endif
