/* SPDX-License-Identifier: GPL-2.0 */
/* Runs the user's command as if nvlctl were not between it and its caller. */
#ifndef NVLCTL_STAT_COMMAND_H
#define NVLCTL_STAT_COMMAND_H

#include <signal.h>

#include "base/error.h"
#include "witness.h"

struct command {
	/* What nvlctl inherited, and the command gets. */
	sigset_t mask;
	struct sigaction on_child;

	int signal_fd;
	struct witness witness;
	pid_t pid;
	bool stopped;
	int stop_signal; /* that the job was sent, and that no SIGCONT has followed; or 0 */
	int status; /* as from waitpid() */
	s64 start_wall_ms;
	s64 begin_ms;
	s64 end_ms;
};

/* Hold back every signal from now on. Call it while this is the only thread. */
int command_prepare(struct command *command, struct nvl_error *err);
/* Run @argv to its end. If it could not be started: 126 or 127 as from a shell, with @err set. */
int command_run(struct command *command, char **argv, struct nvl_error *err);
/* Let signals end nvlctl again, but not those that came while it held them back. */
void command_release_signals(struct command *command);
/* The command's exit code. If a signal killed it, this dies of the same one. */
int command_exit_code(const struct command *command);

#endif
