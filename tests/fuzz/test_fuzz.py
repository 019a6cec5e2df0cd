# SPDX-License-Identifier: GPL-2.0
"""Each target on its seeds, which include every past finding, and on a few mutations of them."""
import pytest

from harness import run
from harness.fuzz import FUZZER, TARGETS, fuzz_command

RUNS = 600


def test_every_target_has_seeds():
    assert sorted(run(FUZZER, status=2).stdout.split()) == TARGETS


@pytest.mark.parametrize("target", TARGETS)
def test_briefly(target, tmp_path):
    corpus = tmp_path / target
    corpus.mkdir()
    result = run(*fuzz_command(target, corpus, "-seed=1", f"-runs={RUNS}"), timeout=600,
                 env={"TMPDIR": str(tmp_path)})
    assert f"number_of_executed_units: {RUNS}" in result.stderr
    assert any(corpus.iterdir()), "no mutation reached new code"
