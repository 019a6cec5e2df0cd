# SPDX-License-Identifier: GPL-2.0
"""Long runs that must draw no report from the debug kernel: "make test-stress"."""
import os

import pytest

from harness import BUILD
from harness.guest import Guest, base_image

HOURS = 3600
RUNS = {
    "reload": os.environ.get("RELOADS", "1000"),
    "races": os.environ.get("RACES", "50"),
    "allocations": os.environ.get("LOAD_STRIDE", "1"),
    "mutations": f"{os.environ.get('MUTATIONS', 100000)} {os.environ.get('SEED', 1)}",
}


@pytest.mark.parametrize("program", RUNS)
def test_stress(program):
    image = base_image()
    image.add_program(f"/{program}", BUILD / "tests/stress" / program)
    # Emulated CPUs spend most of their time waiting for each other, so only the races get four.
    with Guest(image, smp=program == "races") as guest:
        assert guest.out("grep -m 1 KernelPageSize /proc/self/smaps").split()[1] == "64"
        result = guest.run(f"/{program} {RUNS[program]} 2>&1", status=None, timeout=4 * HOURS)
        print(result.stdout)
        if program == "allocations":
            # When refused memory, vmalloc() prints a stack, and the tracer warns as it adds
            # any module's tracepoints.
            guest.check_kernel_log(stacks=False, excused="WARNING: .* kernel/trace/trace_events.c:")
        else:
            guest.check_kernel_log()
        assert result.returncode == 0
        guest.reset()

        # kmemleak reports only what two scans agree on, once it is five seconds old.
        leaks = guest.out("for scan in 1 2; do sleep 6; echo scan >/sys/kernel/debug/kmemleak; "
                          "done && head -n 200 /sys/kernel/debug/kmemleak", timeout=HOURS)
        assert not leaks, leaks
        assert guest.out("grep debug_locks: /proc/lockdep_stats").split() == ["debug_locks:", "1"]
