# SPDX-License-Identifier: GPL-2.0
"""An nvidia-smi for PATH that prints a machine of the NVML double, with counters that move.

    stand_in = StandIn(tmp_path, double.machine)
    run("nvlctl", "selftest", env={**double.env, **stand_in.env})

    stand_in.answer("-q", sample("nvidia-smi/h100-8gpu.q.txt").read_text())
    stand_in.answer("nvlink -e", "", hang=True)
    stand_in.runs()                                 # the arguments of each run so far

Its counters agree with the double's as long as the double's rates are never changed.
"""
from __future__ import annotations

import json
import os
import sys
import tempfile
from pathlib import Path

from harness import smi
from harness.nvml_machines import Machine

# It does not import the harness, which would take longer than all else that it does.
PROGRAM = r'''
import json, os, re, sys, time

folder, arguments = os.path.dirname(__file__), " ".join(sys.argv[1:])
with open(f"{folder}/runs", "a") as runs:
    print(os.getpid(), arguments, file=runs)
with open(f"{folder}/answers.json") as answers:
    text, status, hang = json.load(answers).get(
        arguments, ["Invalid combination of input arguments.\n", 2, False])
now = time.monotonic()
text = re.sub(r"<<(\d+) (\S+)>>", lambda m: str(int(m[1]) + int(float(m[2]) * now)), text)
sys.stdout.buffer.write(text.encode(errors="surrogateescape"))
sys.stdout.flush()
if hang:
    time.sleep(600)
sys.exit(status)
'''


class StandIn:
    def __init__(self, folder: Path, machine: Machine) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="smi", dir=folder))
        self.env = {"PATH": f"{self.folder}:{os.environ['PATH']}"}
        self.texts = {
            "-q": smi.query(machine), "-q -x": smi.query_xml(machine),
            "nvlink -s": smi.nvlink_status(machine), "nvlink -R": smi.nvlink_remote(machine),
            "nvlink -e": smi.nvlink_errors(machine, smi.LIVE),
            "nvlink -gt d": smi.nvlink_throughput(machine, smi.LIVE),
            "c2c -s": smi.c2c_status(machine), "topo -m": smi.topo_matrix(machine)}
        self._answers = {arguments: (text, 0, False) for arguments, text in self.texts.items()}
        self._save()
        (self.folder / "runs").touch()
        (self.folder / "nvidia-smi").write_text(f"#!{sys.executable} -IS{PROGRAM}")
        (self.folder / "nvidia-smi").chmod(0o755)

    def _save(self) -> None:
        (self.folder / "answers.json").write_text(json.dumps(self._answers))

    def answer(self, arguments: str, text: str, status: int = 0, hang: bool = False) -> None:
        self._answers[arguments] = (text, status, hang)
        self._save()

    def _log(self) -> list[list[str]]:
        return [line.split(" ", 1) for line in (self.folder / "runs").read_text().splitlines()]

    def runs(self) -> list[str]:
        return [arguments for _, arguments in self._log()]

    def pids(self) -> list[int]:
        return [int(pid) for pid, _ in self._log()]
