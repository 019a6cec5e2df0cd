// SPDX-License-Identifier: GPL-2.0
#include "base/signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/signalfd.h>

int nvl_signals_catch(int *fd, struct nvl_error *err)
{
	sigset_t ends;

	/* A closed pipe or a file at its size limit is a failed write, not the end of sampling. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	sigemptyset(&ends);
	sigaddset(&ends, SIGINT);
	sigaddset(&ends, SIGTERM);
	*fd = signalfd(-1, &ends, SFD_CLOEXEC);
	if (*fd < 0)
		return nvl_fail(err, errno, "cannot catch signals: %s", strerror(errno));
	sigprocmask(SIG_BLOCK, &ends, NULL);
	return 0;
}
