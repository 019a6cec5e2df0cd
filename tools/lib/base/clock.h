/* SPDX-License-Identifier: GPL-2.0 */
#ifndef NVL_BASE_CLOCK_H
#define NVL_BASE_CLOCK_H

#include <pthread.h>

#include "base/util.h"

#define MSEC_PER_SEC 1000LL
#define NSEC_PER_MSEC 1000000LL
#define NSEC_PER_SEC 1000000000LL
#define NVL_DAY_MS (86400 * MSEC_PER_SEC)

s64 nvl_monotonic_ns(void);
s64 nvl_monotonic_ms(void);
s64 nvl_boot_ms(void); /* also counts a suspension, as the start times of processes do */
s64 nvl_wall_ms(void); /* since 1970; for display, never for a rate or an age */

/* Wait on @cond until nvl_monotonic_ms() reaches @deadline_ms. False once it has. */
bool nvl_cond_wait_until(pthread_cond_t *cond, pthread_mutex_t *lock, s64 deadline_ms);

/* Start a thread with every signal blocked, so that signals reach the main thread alone. */
pthread_t nvl_thread_start(void *(*run)(void *), void *arg);

#endif
