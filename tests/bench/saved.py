# SPDX-License-Identifier: GPL-2.0
"""What it takes to open a rack of 18 bug reports of 50 MB each, beside unpacking them."""
import base64
import gzip
import os
import random
import tempfile
from datetime import timedelta
from pathlib import Path
from typing import Callable

from bench.check import usage
from harness.bug_report import FAULT_AT, rack, report
from harness.nvml_machines import TRAY_PCI
from harness.verdict import echo, explain, place

REPORT_BYTES = 50_000_000
Report = Callable[..., str]


def dumps() -> Report:
    """As in a real report: lspci and its like, and the driver's dump in base64."""
    rng = random.Random(1)
    listing = "".join(f"{n % 256:02x}: {rng.randbytes(4).hex(' ')}{' 00' * 12}\n"
                      "\t\tLnkSta:\tSpeed 32GT/s, Width x16\n" for n in range(REPORT_BYTES // 110))
    dump = base64.encodebytes(rng.randbytes((REPORT_BYTES - len(listing)) * 57 // 77)).decode()
    return lambda *tray: report(*tray, filler=listing + dump)


def storm() -> Report:
    """The worst case: every line is an Xid, and each stands in three logs."""
    messages = [(FAULT_AT + timedelta(seconds=5, milliseconds=10 * n), echo(TRAY_PCI[0], n % 18))
                for n in range(REPORT_BYTES // 645)]
    return lambda host, machine, first: report(host, machine, first + messages)


def bench(name: str, make: Report, folder: Path) -> None:
    size = 0
    for tray in rack():
        text = make(*tray).encode()
        size += len(text)
        (folder / f"{tray[0]}.log.gz").write_bytes(gzip.compress(text, 1))
    unpack, _ = usage("gzip", "-t", *folder.iterdir())
    seconds, peak = usage("nvlctl", "explain", folder, status=2)
    cause = " ".join(place(explain(folder)["findings"][0]))
    print(f"{name:<10}{size / 18e6:>6.1f} MB{unpack:>12.1f} s{seconds:>12.1f} s{peak:>10.1f} MiB"
          f"  {cause}")


def main() -> None:
    os.environ["NVLFABRIC_CONFIG"] = os.devnull
    print(f"{os.cpu_count()} CPUs, at a load average of {os.getloadavg()[0]:.1f}; "
          "the target is 10 s and 200 MiB")
    print("content    a report  gzip -t, CPU  explain, CPU   peak memory  cause found")
    for name, maker in (("dumps", dumps), ("Xid storm", storm)):
        with tempfile.TemporaryDirectory() as folder:
            bench(name, maker(), Path(folder))


if __name__ == "__main__":
    main()
