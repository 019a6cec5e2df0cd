// SPDX-License-Identifier: GPL-2.0
#include "command.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127
#define EXIT_SIGNALLED 128

/* A descriptor of ours must not take the place of a standard stream that the caller closed. */
static void reserve_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

int command_prepare(struct command *command, struct nvl_error *err)
{
	sigset_t all;

	*command = (struct command){};
	reserve_standard_streams();
	sigfillset(&all);
	command->signal_fd = signalfd(-1, &all, SFD_CLOEXEC);
	if (command->signal_fd < 0)
		return nvl_fail(err, EIO, "cannot catch signals: %m");
	sigprocmask(SIG_BLOCK, &all, &command->mask);
	/* If the caller ignores SIGCHLD, the kernel would discard the exit code. */
	sigaction(SIGCHLD, &(struct sigaction){ .sa_handler = SIG_DFL }, &command->on_child);
	return 0;
}

/* Waits for a byte on @fd, and sends back the errno if it cannot run @argv. */
static void become_command(const struct command *command, char **argv, int fd)
{
	int error = 0;

	if (read(fd, &error, 1) == 1) {
		sigaction(SIGCHLD, &command->on_child, NULL);
		sigprocmask(SIG_SETMASK, &command->mask, NULL);
		execvp(argv[0], argv);
		error = errno;
		send(fd, &error, sizeof(error), MSG_NOSIGNAL);
	}
	_exit(EXIT_CANNOT_RUN);
}

static void discard_pending(const sigset_t *set)
{
	while (sigtimedwait(set, NULL, &(struct timespec){}) > 0)
		;
}

static void raise_by_default(int signal)
{
	struct sigaction before = {};
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, signal);
	sigaction(signal, &(struct sigaction){ .sa_handler = SIG_DFL }, &before);
	raise(signal);
	sigprocmask(SIG_UNBLOCK, &set, NULL);
	sigprocmask(SIG_BLOCK, &set, NULL);
	sigaction(signal, &before, NULL);
}

static bool is_stop(int signal)
{
	return signal == SIGTSTP || signal == SIGTTIN || signal == SIGTTOU;
}

static void pass_on(struct command *command, const struct signalfd_siginfo *info)
{
	bool witnessed = witness_saw(&command->witness, info);
	int signal = info->ssi_signo;
	sigset_t same;

	if (is_stop(signal) || signal == SIGCONT)
		command->stop_signal = is_stop(signal) ? signal : 0;
	/* A command that signals its parent, or its own group, does not mean itself again. */
	if (info->ssi_code <= SI_USER && (pid_t)info->ssi_pid == command->pid)
		return;
	/* The SIGPIPE or SIGXFSZ of a warning that could not be written. */
	if (info->ssi_code == SI_USER && (pid_t)info->ssi_pid == getpid())
		return;
	if (!witnessed || getpgid(command->pid) != getpgrp()) {
		kill(command->pid, signal);
		return;
	}
	/* The witness holds two quick Ctrl-Cs as one, so the second must not be asked about. */
	sigemptyset(&same);
	sigaddset(&same, signal);
	if (signal < SIGRTMIN && signal != SIGCONT && !is_stop(signal))
		discard_pending(&same);
}

/* They wait in the child, and so end it before it runs the command. */
static void pass_on_early_signals(struct command *command)
{
	struct pollfd signals = { command->signal_fd, POLLIN };
	struct signalfd_siginfo info;

	while (poll(&signals, 1, 0) > 0 && read(command->signal_fd, &info, sizeof(info)) > 0)
		if (info.ssi_signo != SIGCHLD)
			pass_on(command, &info);
}

/* Returns the descriptor on which a failure to run it will be reported, or a negative errno. */
static int start(struct command *command, char **argv)
{
	int fds[2], error;

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds))
		return -errno;
	command->pid = fork();
	error = errno;
	if (!command->pid) {
		close(fds[0]);
		become_command(command, argv, fds[1]);
	}
	close(fds[1]);
	if (command->pid < 0) {
		close(fds[0]);
		return -error;
	}
	pass_on_early_signals(command);
	/* After the command, so that it sees no signal that came too early to reach the command. */
	witness_start(&command->witness, argv);
	command->start_wall_ms = nvl_wall_ms();
	command->begin_ms = nvl_monotonic_ms();
	send(fds[0], "", 1, MSG_NOSIGNAL);
	return fds[0];
}

static bool has_ended(struct command *command)
{
	while (waitpid(command->pid, &command->status, WNOHANG | WUNTRACED | WCONTINUED) > 0) {
		if (WIFEXITED(command->status) || WIFSIGNALED(command->status))
			return true;
		command->stopped = WIFSTOPPED(command->status);
	}
	return false;
}

/*
 * The shell must see the job stop. A command that was stopped by itself, as by a debugger, will be
 * continued by itself too, so nvlctl stops only if it was told to.
 */
static void follow_stop(struct command *command)
{
	sigset_t pending;

	sigpending(&pending);
	if (!command->stopped || !command->stop_signal || sigismember(&pending, SIGCONT))
		return;
	raise_by_default(command->stop_signal);
	command->stop_signal = 0;
}

static void wait_for_end(struct command *command)
{
	struct signalfd_siginfo info;

	while (!has_ended(command)) {
		follow_stop(command);
		if (read(command->signal_fd, &info, sizeof(info)) > 0 && info.ssi_signo != SIGCHLD)
			pass_on(command, &info);
	}
	command->end_ms = nvl_monotonic_ms();
	witness_stop(&command->witness);
}

int command_run(struct command *command, char **argv, struct nvl_error *err)
{
	int fd = start(command, argv), error = -fd;

	if (fd >= 0) {
		wait_for_end(command);
		if (recv(fd, &error, sizeof(error), MSG_DONTWAIT) != sizeof(error))
			error = 0;
		close(fd);
	}
	if (!error)
		return 0;
	nvl_error_set(err, "cannot run %s: %s", argv[0], strerror(error));
	return error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
}

void command_release_signals(struct command *command)
{
	sigset_t set;

	close(command->signal_fd);
	sigfillset(&set);
	discard_pending(&set);
	/* A report that cannot be written must not change the exit code, or stop the job. */
	set = command->mask;
	sigaddset(&set, SIGPIPE);
	sigaddset(&set, SIGXFSZ);
	sigaddset(&set, SIGTTOU);
	sigprocmask(SIG_SETMASK, &set, NULL);
}

int command_exit_code(const struct command *command)
{
	if (WIFEXITED(command->status))
		return WEXITSTATUS(command->status);
	/* A core of nvlctl would be of no use, and might replace the command's. */
	prctl(PR_SET_DUMPABLE, 0);
	raise_by_default(WTERMSIG(command->status));
	return EXIT_SIGNALLED + WTERMSIG(command->status);
}
