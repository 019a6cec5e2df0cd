// SPDX-License-Identifier: GPL-2.0
#include "base/clock.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/error.h"

static s64 clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NSEC_PER_SEC + now.tv_nsec;
}

s64 nvl_monotonic_ns(void)
{
	return clock_ns(CLOCK_MONOTONIC);
}

s64 nvl_monotonic_ms(void)
{
	return clock_ns(CLOCK_MONOTONIC) / NSEC_PER_MSEC;
}

s64 nvl_boot_ms(void)
{
	return clock_ns(CLOCK_BOOTTIME) / NSEC_PER_MSEC;
}

s64 nvl_wall_ms(void)
{
	return clock_ns(CLOCK_REALTIME) / NSEC_PER_MSEC;
}

bool nvl_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, s64 deadline_ms)
{
	const struct timespec deadline = {
		.tv_sec = deadline_ms / MSEC_PER_SEC,
		.tv_nsec = deadline_ms % MSEC_PER_SEC * NSEC_PER_MSEC,
	};

	return !pthread_cond_clockwait(cond, lock, CLOCK_MONOTONIC, &deadline);
}

pthread_t nvl_thread_start(void *(*run)(void *), void *arg)
{
	sigset_t all, before;
	pthread_t thread;
	int ret;

	sigfillset(&all);
	/* A fault must still reach the handlers that restore the terminal. */
	sigdelset(&all, SIGSEGV);
	sigdelset(&all, SIGBUS);
	sigdelset(&all, SIGFPE);
	sigdelset(&all, SIGILL);
	pthread_sigmask(SIG_SETMASK, &all, &before);
	ret = pthread_create(&thread, NULL, run, arg);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (ret) {
		nvl_log("cannot start a thread: %s", strerror(ret));
		abort();
	}
	return thread;
}
