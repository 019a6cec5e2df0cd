# SPDX-License-Identifier: GPL-2.0
"""The module's kselftests, in a guest."""
import re

import pytest

from harness import ROOT
from harness.guest import CLASS
from harness.qemu import setting

PROGRAMS = sorted(path.stem for path in (ROOT / "tests/selftests").glob("*_test.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_selftest(guest, tap, program):
    # Each takes seconds, but KASAN and lockdep slow the debug kernel down many times.
    limit = 1800 if setting("NVL_KERNEL").name.startswith("debug") else 240
    result = guest.run(f"/selftests/{program} 2>&1", status=None, timeout=limit)
    tap(result.stdout)
    assert result.returncode == 0, result.stdout


def test_on_a_real_host_they_read_the_module_and_leave_it_alone(guest):
    guest.run("insmod $NVLFABRIC_FAKE_KO && insmod $NVLFABRIC_KO")
    before = guest.out(f"stat -c %i {CLASS}/*")
    report = guest.out("unset NVLFABRIC_KO NVLFABRIC_FAKE_KO; "
                       "for program in /selftests/*; do $program 2>&1 || exit; done")
    results = re.findall(r"^ok \d+ (\S+)(?: # SKIP (.*))?$", report, re.MULTILINE)
    assert [name for name, reason in results if not reason] == [
        "abi.every_file_is_documented", "abi.every_file_is_one_read_only_line",
        "abi.netlink_and_sysfs_list_the_same_devices_and_ports"]
    assert all("only in a test guest" in reason for _, reason in results if reason)
    assert guest.out(f"stat -c %i {CLASS}/*") == before
