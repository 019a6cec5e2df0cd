# SPDX-License-Identifier: GPL-2.0
"""The commands of Documentation/tuning.md, as they are printed, on the NVML double."""
import contextlib
import csv
import json
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BIN, ROOT, jobs, nvml, run

# One task on this host. The terminal's part is tested in test_top_jobs.py.
SRUN = """#!/bin/sh
while case $1 in --jobid|--ntasks*) shift ;; -*) ;; *) false ;; esac; do shift; done
exec "$@"
"""
# It lasts until a recording, if there is one, has grown by some samples.
TRAIN = """
import glob, json, os, sys, time
start = time.time()
time.sleep(0.5)
if "--profile" in sys.argv:
    sizes = set()
    while len(sizes) < 6:
        sizes.add(sum(map(os.path.getsize, glob.glob("samples/*"))))
        time.sleep(0.05)
    step = {"ph": "X", "name": "step", "ts": start * 1e6, "dur": (time.time() - start) * 1e6}
    json.dump({"traceEvents": [step]}, open(sys.argv[-1], "w"))
"""


def blocks(heading):
    page = (ROOT / "Documentation/tuning.md").read_text()
    section = page.split(f"## {heading}\n")[1].split("\n## ")[0]
    return re.findall(r"```\w+\n(.*?)```", section, re.DOTALL)


@pytest.fixture
def double(tmp_path):
    return nvml.Double(tmp_path, nvml.tray(0))


@pytest.fixture
def env(tmp_path, double):
    host = jobs.Host(tmp_path)
    host.run(double, [1, 2], jobs.slurm(4711), user=os.getuid())
    host.run(double, [3], jobs.slurm(4712), user=os.getuid() + 1)
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin/srun").write_text(SRUN)
    (tmp_path / "bin/srun").chmod(0o755)
    (tmp_path / "bin/python").symlink_to(sys.executable)
    (tmp_path / "train.py").write_text(TRAIN)
    host.config.write_text(Path(os.environ["NVLFABRIC_CONFIG"]).read_text() + host.setting)
    return {**double.env, **host.env, "PATH": f"{tmp_path}/bin:{BIN}:{os.environ['PATH']}"}


def shell(script, folder, env):
    return run("bash", "-ec", script, env=env, cwd=folder)


def test_looking_at_a_running_job(tmp_path, env):
    for line in blocks("While it runs")[0].splitlines():
        text = shell(line, tmp_path, env).stdout
        assert "job 4711" in text and "4712" not in text


def test_measuring_and_comparing_runs(tmp_path, env):
    one, two = blocks("Measure a run")
    assert "Peak: NVLink averaged" in shell(one, tmp_path, env).stderr
    text = shell(two, tmp_path, env).stdout
    assert "Peak: NVLink averaged" in text and "A: old" in text and "B: new" in text


def test_a_trace_beside_the_profilers(tmp_path, env):
    shell(blocks("See it beside the kernels")[0], tmp_path, env)
    events = json.loads((tmp_path / "merged.json").read_text())["traceEvents"]
    assert {"step", "NVLink TX", "busy"} <= {event["name"] for event in events}
    with (tmp_path / "gpus.csv").open() as table:
        assert {row["job"] for row in csv.DictReader(table)} == {"", "4711", "4712"}


def test_the_python_example(double, env):
    with subprocess.Popen(["timeout", "60", sys.executable, "-c", blocks("From Python")[0]],
                          env={**os.environ, **env}, stdout=subprocess.PIPE, text=True,
                          start_new_session=True) as script:
        try:
            rows = [script.stdout.readline().split() for _ in range(6)]
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(script.pid, signal.SIGTERM)
    assert {row[1] for row in rows} == {"gpu1", "gpu2"}
    gpu = double.gpus[int(rows[-1][1][-1])]
    assert float(rows[-1][2]) == pytest.approx(sum(link.tx for link in gpu.links) / 1e9, rel=0.2)
    assert float(rows[-1][4]) == pytest.approx(gpu.busy)
