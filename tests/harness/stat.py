# SPDX-License-Identifier: GPL-2.0
"""nvlctl stat around a command that a test ends, and small recordings whose totals are known."""
import contextlib
import json
import os
import subprocess
import types

from harness import command, run
from harness.recording import write_recording

GB = 10**9
PATIENT = ("--wait", 100)  # so that a loaded machine is no hung driver


@contextlib.contextmanager
def measuring(*args, env=None):
    """The command runs for the length of the block. Then .result is its report, as JSON."""
    process = subprocess.Popen(
        command("nvlctl", ["stat", "--json", *PATIENT, *args, "--", "sh", "-c", "echo; cat"]),
        env={**os.environ, **(env or {})}, text=True,
        stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.PIPE)
    measured = types.SimpleNamespace(pid=process.pid)
    try:
        assert process.stdout.readline(), process.stderr.read()
        yield measured
    finally:
        measured.stderr = process.communicate(timeout=200)[1]
    assert process.returncode == 0, measured.stderr
    measured.result = json.loads(measured.stderr.splitlines()[-1])


def stat(*args, **options):
    return json.loads(run("nvlctl", "stat", "--json", *args, **options).stdout)


def text(*args, **options):
    """The report, which must fit a terminal, with its lines joined."""
    lines = run("nvlctl", "stat", *args, **options).stdout.splitlines()
    assert max(map(len, lines)) <= 80, "\n".join(lines)
    return " ".join(" ".join(lines).split())


def port(index, tx, rx):
    return {"kind": "nvlink", "index": index, "state": "up", "capacity_bytes_per_sec": 50 * GB,
            "counters": {"tx_bytes": tx, "rx_bytes": rx, "symbol_errors": 7}}


def samples(rates, hosts=("a",), first=0):
    """rates[gpu][second] is in bytes a second: its two links send that, and receive half of it."""
    def gpu(host, index, second):
        sent = 10**12 + sum(rates[index][:second]) // 2
        return {"name": f"gpu{index}", "type": "gpu", "state": "ok", "source": "nvml",
                "uuid": f"GPU-{host}-{index}", "age_ms": 0, "epoch": 0, "window_ms": 1000,
                "sample_ns": (100 + second) * GB, "process_count": 0,
                "ports": [port(link, sent, sent // 2) for link in range(2)]}
    return {first + second: {"schema": 1, "interval_ms": 1000, "nodes": [
        {"name": host, "state": "live", "age_ms": 0, "interval_ms": 1000,
         "devices": [gpu(host, index, second) for index in range(len(rates))]} for host in hosts]}
        for second in range(len(rates[0]) + 1)}


def recording(path, rates, **options):
    return write_recording(path, samples(rates, **options))
