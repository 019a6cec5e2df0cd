# SPDX-License-Identifier: GPL-2.0
"""No name of a release goes away, or changes its number or type. Never edit a list to pass."""
import pytest

from harness.names import KINDS, released


@pytest.mark.parametrize("kind", KINDS)
def test_released_names_are_kept(kind, tmp_path):
    promised = released(kind)
    gone = promised - set(KINDS[kind](tmp_path))
    assert promised and not gone, "\n".join(["released, and now gone:", *sorted(gone)])
