# SPDX-License-Identifier: GPL-2.0
"""How long nvlctl incidents takes over a bad week of 18 trays, beside a week with no fault."""
import os
import resource
import statistics
import tempfile
import time
from contextlib import AbstractContextManager
from pathlib import Path

from harness import run, wait_for
from harness.daemon import Daemon, daemons, keygen, peers
from harness.incidents import listing, repeat_episodes
from harness.journal import query

RUNS = 7
TRAYS = 18
INCIDENTS = 300
WEEK_MS = 7 * 24 * 3600 * 1000
# The first three show on every tray.
FAULTS = ("link-down", "gpu-lost", "switch-failed", "link-flapping", "link-degrading")


def journal(folder: Path, tray: int) -> Path:
    return folder / str(tray) / f"tray{tray:02}.simulated.journal.sqlite"


def rack(folder: Path, *args: object, **options: object) -> AbstractContextManager[list[Daemon]]:
    folder.mkdir(exist_ok=True)
    return daemons(TRAYS, lambda n: [*args, "--sim-node", n, "--history", folder / str(n)],
                   **options)


def record_fault(folder: Path, fault: str) -> None:
    """Have 18 daemons see the fault, so that their journals hold what they really keep of it."""
    with rack(folder, "--sim", f"gb200-nvl72:{fault}",
              "--sim-onset", 2) as started:
        time.sleep(12)
        wait_for(lambda: len(listing("--peers", peers(started))["incidents"]) == 1)


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(name: str, expected: int, *source: object) -> None:
    # The daemons were stopped while their journals were filled, and that is an incident too.
    found = sum(incident["rule"] != "tray-silent"
                for incident in listing("--since", "8d", *source)["incidents"])
    assert found == expected, f"{found} incidents, not {expected}"
    for form in ([], ["--json"]):
        runs = []
        for _ in range(RUNS):
            began, cpu = time.monotonic(), cpu_seconds()
            run("nvlctl", "incidents", "--since", "8d", *form, *source)
            runs.append((time.monotonic() - began, cpu_seconds() - cpu))
        took, cpu = map(statistics.median, zip(*runs))
        print(f"{' '.join([name, *form]):<42}{found:>9}{took:>9.2f} s{cpu:>11.2f} s")


def measure_rack(name: str, expected: int, folder: Path, credentials: Path) -> None:
    with rack(folder, "--sim", "gb200-nvl72", credentials=credentials) as started:
        measure(f"{name}, 18 daemons", expected, "--peers", peers(started), "--credentials",
                credentials)
    measure(f"{name}, a folder", expected, "--replay", folder)


def main() -> None:
    print(f"{os.cpu_count()} CPUs, at a load average of {os.getloadavg()[0]:.1f}; simulated; "
          f"medians of {RUNS}; the target is 1 s")
    print(f"{'a week':<42}incidents   elapsed   nvlctl's CPU")
    with tempfile.TemporaryDirectory() as name:
        top = Path(name)
        credentials = keygen(top / "credentials")
        measure_rack("no fault", 0, top / "week", credentials)
        step_ms = WEEK_MS // INCIDENTS
        for index, fault in enumerate(FAULTS):
            record_fault(top / fault, fault)
            shifts = range(-WEEK_MS + index * step_ms - step_ms, -step_ms, len(FAULTS) * step_ms)
            for tray in range(TRAYS):
                repeat_episodes(journal(top / fault, tray), journal(top / "week", tray), shifts)
        size = max(query(journal(top / "week", tray), "SELECT sum(pgsize) FROM dbstat "
                         "WHERE name LIKE '%episode%'")[0][0] for tray in range(TRAYS))
        measure_rack("a bad week", INCIDENTS, top / "week", credentials)
        print(f"The bad week takes {size / 1e6:.1f} MB in the fullest journal.")


if __name__ == "__main__":
    main()
