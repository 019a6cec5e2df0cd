// SPDX-License-Identifier: GPL-2.0
/* What keeps nvltop's memory small and its page faults few. */
#include "footprint.h"

#include <malloc.h>

#include "base/clock.h"

#define KEPT_HEAP_BYTES (16 << 20)
#define FIRST_TRIM_MS (3 * MSEC_PER_SEC)
#define TRIM_INTERVAL_MS (60 * MSEC_PER_SEC)

/*
 * libcurl calls this at its start, and the real one sets up all of OpenSSL: 1.4 MiB, for a protocol
 * that nvltop never uses. The URLs that it opens are http and https alone.
 */
__attribute__((weak)) int libssh2_init(int flags)
{
	return 0;
}

/*
 * Each sample passes from thread to thread and is freed an interval later. One heap that keeps
 * that room spares the kernel from handing it out again, a page at a time.
 */
void footprint_init(void)
{
	mallopt(M_ARENA_MAX, 1);
	mallopt(M_TRIM_THRESHOLD, KEPT_HEAP_BYTES);
}

/*
 * Parsing each host's first snapshot, or a journal's reply, leaves holes in the heap that later
 * samples never fill. The room that they do use comes back once, a page at a time.
 */
void footprint_trim(void)
{
	static s64 due_ms;
	s64 now_ms = nvl_monotonic_ms();

	due_ms = due_ms ?: now_ms + FIRST_TRIM_MS;
	if (now_ms < due_ms)
		return;
	malloc_trim(0);
	due_ms = now_ms + TRIM_INTERVAL_MS;
}
