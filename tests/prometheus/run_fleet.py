# SPDX-License-Identifier: GPL-2.0
"""make run-fleet: simulated racks, a real Prometheus that scrapes them, and nvltop on that."""
import itertools
import signal
import subprocess
import sys

import pytest

from harness import BIN
from harness.prometheus import TRAYS, sim_fleet

SCENARIOS = ["all-reduce", "all-to-all+link-down", "tensor-parallel+link-degrading", "idle"]
MAX_RACKS = 20
SCRAPE_SECONDS = 5


def main(racks):
    if not (racks.isdecimal() and 1 <= int(racks) <= MAX_RACKS):
        return f"run-fleet: RACKS must be 1 to {MAX_RACKS}, not '{racks}'"
    scenarios = list(itertools.islice(itertools.cycle(SCENARIOS), int(racks)))
    for ending in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        signal.signal(ending, lambda number, frame: sys.exit(128 + number))

    print(f"Starting {len(scenarios) * TRAYS} SIMULATED trays and a Prometheus on loopback...",
          flush=True)
    try:
        with sim_fleet(scenarios, SCRAPE_SECONDS) as prometheus:
            print(f"Prometheus is at {prometheus.url} until nvltop ends; Ctrl-Z shows this.",
                  flush=True)
            return subprocess.run([BIN / "nvltop", "--prometheus", prometheus.url]).returncode
    except pytest.skip.Exception as missing:
        return f"run-fleet: {missing}"


sys.exit(main(sys.argv[1]))
