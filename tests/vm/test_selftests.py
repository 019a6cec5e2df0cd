# SPDX-License-Identifier: GPL-2.0
"""The module's kselftests, in a guest."""
import pytest

from harness import ROOT

PROGRAMS = sorted(path.stem for path in (ROOT / "tests/selftests").glob("*_test.c"))


@pytest.mark.parametrize("program", PROGRAMS)
def test_selftest(guest, tap, program):
    result = guest.run(f"/selftests/{program} 2>&1", status=None, timeout=1800)
    tap(result.stdout)
    assert result.returncode == 0, result.stdout
