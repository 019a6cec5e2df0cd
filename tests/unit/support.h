/* SPDX-License-Identifier: GPL-2.0 */
/* cmocka with the headers that it needs first, and simulated snapshots to work on. */
#ifndef NVL_TESTS_SUPPORT_H
#define NVL_TESTS_SUPPORT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "format/json.h"
#include "source/sim/sim.h"

#define SOME_TIME_MS 1772366400000LL

static inline struct nvl_snapshot *sim_snapshot(const char *scenario, u64 seed, s64 time_ms)
{
	struct nvl_sim_config config = { .seed = seed };
	struct nvl_snapshot *snap;
	struct nvl_error err;
	struct nvl_sim *sim;

	assert_int_equal(nvl_sim_parse(&config, scenario, &err), 0);
	assert_int_equal(nvl_sim_new(&config, &sim, &err), 0);
	snap = nvl_sim_snapshot(sim, time_ms);
	nvl_sim_free(sim);
	return snap;
}

#define assert_contains(text, part)                                  \
	do {                                                         \
		if (!strstr(text, part))                             \
			fail_msg("\"%s\" lacks \"%s\"", text, part); \
	} while (0)

#endif
