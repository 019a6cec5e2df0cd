// SPDX-License-Identifier: GPL-2.0
#include "witness.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "base/clock.h"

/* A sender that walks a cgroup, as Slurm can, signals its processes one after another. */
#define SENDER_WAIT_MS 50
#define ANSWER_WAIT_MS 2000

struct question {
	int signal;
	pid_t sender;
};

/* "pkill nvlctl" must not reach the witness, or the signal would never reach the command. */
static void drop_own_name(char **command)
{
	prctl(PR_SET_NAME, "stat-witness");
	prctl(PR_SET_DUMPABLE, 0);
	memset(program_invocation_name, ' ', command[0] - program_invocation_name);
}

static bool is_pending(const struct question *question)
{
	const struct timespec limit = { 0, SENDER_WAIT_MS * NSEC_PER_MSEC };
	siginfo_t info;
	sigset_t set;
	int ret;

	sigemptyset(&set);
	sigaddset(&set, question->signal);
	do
		ret = sigtimedwait(&set, &info, &limit);
	while (ret > 0 ? info.si_pid != question->sender : errno == EINTR);
	return ret > 0;
}

static void answer_questions(int fd)
{
	struct question question;

	while (read(fd, &question, sizeof(question)) == sizeof(question)) {
		bool answer = is_pending(&question);

		send(fd, &answer, sizeof(answer), MSG_NOSIGNAL);
	}
}

void witness_start(struct witness *witness, char **command)
{
	int fds[2];

	*witness = (struct witness){};
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, fds))
		return;
	witness->pid = fork();
	if (!witness->pid) {
		close(fds[0]);
		drop_own_name(command);
		answer_questions(fds[1]);
		_exit(0);
	}
	close(fds[1]);
	witness->fd = fds[0];
	if (witness->pid < 0) {
		close(witness->fd);
		witness->pid = 0;
	}
}

bool witness_saw(struct witness *witness, const struct signalfd_siginfo *signal)
{
	const struct question question = { signal->ssi_signo, signal->ssi_pid };
	struct pollfd reply = { witness->fd, POLLIN };
	bool answer;

	if (!witness->pid)
		return false;
	if (send(witness->fd, &question, sizeof(question), MSG_NOSIGNAL) > 0 &&
	    poll(&reply, 1, ANSWER_WAIT_MS) > 0 && read(witness->fd, &answer, sizeof(answer)) > 0)
		return answer;
	/* A late answer would be taken for that of the next question. */
	witness_stop(witness);
	return false;
}

void witness_stop(struct witness *witness)
{
	if (!witness->pid)
		return;
	kill(witness->pid, SIGKILL);
	waitpid(witness->pid, NULL, 0);
	close(witness->fd);
	witness->pid = 0;
}
