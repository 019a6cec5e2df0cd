# SPDX-License-Identifier: GPL-2.0
"""How long readers of one GB200 tray wait, on the NVML double, when a GPU's calls never return."""
import os
import statistics
import tempfile
import time
from pathlib import Path
from typing import Callable

from harness import nvml, show
from harness.daemon import Daemon

READS = 10


def measure(name: str, read: Callable[[], object]) -> None:
    took = []
    for _ in range(READS):
        began = time.monotonic()
        read()
        took.append(time.monotonic() - began)
        time.sleep(0.3)
    print(f"{name:<40}{statistics.median(took) * 1e3:>6.0f} ms{max(took) * 1e3:>8.0f} ms")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        double = nvml.Double(Path(folder), nvml.tray(0))
        with Daemon(env=double.env) as daemon:
            print(f"at a load average of {os.getloadavg()[0]:<19.1f}   median    longest")
            for state, hang in (("healthy", False), ("one GPU hung", True)):
                with double.edit():
                    double.gpus[1].hang = hang
                measure(f"{state}: /v1/snapshot", lambda: daemon.request("/v1/snapshot"))
                measure(f"{state}: show --source nvml",
                        lambda: show("--source", "nvml", env=double.env))


if __name__ == "__main__":
    main()
