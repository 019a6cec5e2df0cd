# SPDX-License-Identifier: GPL-2.0
"""The guest itself: it does not hang, and one that does fails one test, soon."""
import pytest


def test_switching_tracepoints_while_the_other_cpus_schedule(guest):
    """Hangs with NVL_ACCEL=tcg,thread=multi on QEMU 7.2: see Documentation/kernels.md."""
    guest.run("insmod $NVLFABRIC_KO")
    pipe = guest.out("pipe=$(mktemp -u) && mkfifo $pipe && echo $pipe")
    for _ in range(3):
        guest.start(f"sh -c 'while :; do read -t 0.001 line <>{pipe}; done'")
    guest.run("set -e; cd /sys/kernel/tracing/events/nvlfabric; "
              "for round in $(seq 100); do echo 1 >enable; echo 0 >enable; done")


def test_a_kernel_that_spins_is_given_up_with_its_console(guest):
    with pytest.raises(AssertionError, match="(?s)the guest is stuck.*Kernel panic - not syncing"):
        guest.run("echo 0 >/proc/sys/kernel/panic; echo c >/proc/sysrq-trigger", silence=10)
    assert guest.qemu.poll() is not None


def test_the_next_test_has_a_working_guest(guest):
    assert guest.out("echo hello") == "hello"


def test_a_command_that_never_ends_is_given_up_with_its_last_line(guest):
    with pytest.raises(AssertionError, match="(?s)no answer in 15 s.*at a heartbeat: step 2\n"):
        guest.run("for step in 1 2; do echo step $step; done; sleep 1000", timeout=15)
