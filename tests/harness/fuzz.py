# SPDX-License-Identifier: GPL-2.0
"""The libFuzzer program of tests/fuzz."""
from harness import ROOT

FUZZER = ROOT / "build/fuzz/fuzzer"
SEEDS = ROOT / "tests/fuzz/seeds"
TARGETS = sorted(folder.name for folder in SEEDS.iterdir())


def fuzz_command(target, corpus, *options):
    """New inputs go into corpus, and one that fails goes beside it."""
    return [str(FUZZER), f"--target={target}", f"-artifact_prefix={corpus}-", "-max_len=16384",
            "-len_control=0", "-timeout=120", "-rss_limit_mb=2048", "-print_final_stats=1",
            *options, str(corpus), str(SEEDS / target)]
