# SPDX-License-Identifier: GPL-2.0
"""Recordings of any length, written from snapshots."""
import json
import subprocess
from pathlib import Path

START_MS = 1772334660000  # 2026-03-01T03:11:00Z


def write_recording(path: Path, samples: dict) -> Path:
    """The keys of samples are seconds after START_MS. Each sample becomes a key line."""
    lines = []
    for seconds, snapshot in sorted(samples.items()):
        time_ms = START_MS + round(seconds * 1000)
        lines.append(path.with_suffix(f".{len(lines)}"))
        lines[-1].write_text(json.dumps(
            {"time_ms": time_ms, "version": 1, "format": "nvlfabric-recording",
             "snapshot": {**snapshot, "time_ms": time_ms}}, separators=(",", ":")) + "\n")
    path.write_bytes(subprocess.check_output(["zstd", "-qc", *lines]))
    for line in lines:
        line.unlink()
    return path
