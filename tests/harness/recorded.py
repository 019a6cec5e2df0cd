# SPDX-License-Identifier: GPL-2.0
"""Recordings made up by a test, with any times and content."""
import json
import subprocess
import tempfile
import time
from pathlib import Path

START = 1_800_000_000


def clock(second):
    """The time of day of a frame, as the programs print it."""
    return time.strftime("%H:%M:%SZ", time.gmtime(START + second))


def write_recording(path, frames):
    """Each of frames is (seconds from START, snapshot), and becomes a key line."""
    names = []
    with tempfile.TemporaryDirectory() as folder, open(path, "wb") as out:
        for second, snapshot in frames:
            for part in snapshot, *snapshot["nodes"]:
                part["time_ms"] = (START + second) * 1000
            line = {"time_ms": snapshot["time_ms"], "version": 1, "format": "nvlfabric-recording",
                    "snapshot": snapshot}
            names.append(str(second))
            Path(folder, names[-1]).write_text(json.dumps(line, separators=(",", ":")) + "\n")
        subprocess.run(["zstd", "-qc", *names], cwd=folder, stdout=out, check=True)
    return path
