# SPDX-License-Identifier: GPL-2.0
"""make fuzz: run targets one after another, each on the corpus that its earlier runs left."""
import re
import resource
import subprocess
import sys

from harness.fuzz import FUZZER, TARGETS, fuzz_command


def cpu_seconds():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def campaign(target, seconds):
    corpus = FUZZER.parent / "corpus" / target
    corpus.mkdir(parents=True, exist_ok=True)
    log = FUZZER.parent / f"{target}.log"
    before = cpu_seconds()
    with log.open("w") as output:
        status = subprocess.call(fuzz_command(target, corpus, f"-max_total_time={seconds}"),
                                 stdout=output, stderr=output)
    text = log.read_text(errors="replace")
    runs = re.search(r"number_of_executed_units: (\d+)", text)
    edges = re.findall(r" cov: (\d+)", text)
    print(f"{target}: {runs[1] if runs else 0} runs in {cpu_seconds() - before:.0f} s of CPU, "
          f"{edges[-1] if edges else 0} edges, " + (f"FAILED: see {log}" if status else "clean"),
          flush=True)
    return status == 0


if __name__ == "__main__":
    unknown = set(sys.argv[2:]) - set(TARGETS)
    if unknown:
        sys.exit(f"no target {', '.join(unknown)}; there are {', '.join(TARGETS)}")
    sys.exit(not all([campaign(target, sys.argv[1]) for target in sys.argv[2:] or TARGETS]))
