# SPDX-License-Identifier: GPL-2.0
"""Seeking in a day and starting with a week, beside release 0.1. Name a part to run it alone."""
import ctypes
import json
import os
import re
import resource
import struct
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from harness import BIN, release, run, wait_for
from harness.daemon import Daemon
from harness.history import at, lines
from harness.procs import Process
from top import Screen, cpu_seconds

BUSY = "gb200-nvl72:all-to-all"
TRAYS = 18
HOUR, DAY = 3600, 86400
BUILDS = {"0.1": release.FOLDER, "new": BIN}
ZSTD_MAGIC = b"\x28\xb5\x2f\xfd"

xxh64 = ctypes.CDLL("libxxhash.so.0").XXH64
xxh64.argtypes, xxh64.restype = [ctypes.c_char_p, ctypes.c_size_t, ctypes.c_uint64], ctypes.c_uint64


class Body(NamedTuple):
    """A line of a recording without its times, plain and as zstd blocks."""
    is_key: bool
    text: bytes
    blocks: bytes


def first_cycle(path):
    """The lines up to the second key line, compressed as their writer does."""
    bodies = []
    for line in subprocess.check_output(["zstdcat", path]).splitlines(keepends=True):
        head = re.match(rb'\{"time_ms":\d+(,"after_ms":\d+)?', line)
        if bodies and not head[1]:
            break
        text = line[head.end():]
        frame = subprocess.check_output(["zstd", "-c", "--no-check", "-1", "--zstd=mml=7"],
                                        input=text)
        # A frame of unknown size has a header of six bytes.
        bodies.append(Body(not head[1], text, frame[6:]))
    return bodies


def write(path, cycle, start, seconds):
    """Repeat the cycle at 1 Hz. Only the times change, in a raw block, so nothing is compressed."""
    with path.open("wb") as out:
        for second in range(seconds):
            body, time_ms = cycle[second % len(cycle)], (start + second) * 1000
            head = b'{"time_ms":%d' % time_ms
            head += b"" if body.is_key else b',"after_ms":%d' % (time_ms - 1000)
            line = head + body.text
            out.write(ZSTD_MAGIC + struct.pack("<BI", 0xa4, len(line))
                      + (len(head) << 3).to_bytes(3, "little") + head + body.blocks
                      + struct.pack("<I", xxh64(line, len(line), 0) & 0xffffffff))


def write_history(folder, host, cycle, start, hours):
    folder.mkdir(exist_ok=True)
    for second in range(start, start + hours * HOUR, HOUR):
        stamp = time.strftime("%Y%m%dT%H%M%S", time.gmtime(second))
        write(folder / f"{host}-{stamp}.000Z.nvlrec", cycle, second, HOUR)


def cycles(folder, sources):
    """Half a minute of each source, as release 0.1 records it."""
    paths = [folder / f"{number}.cycle" for number in range(len(sources))]
    for recorder in [Process(BUILDS["0.1"] / "nvlctl", "record", "-o", path, "--duration", 31,
                             "--sim", BUSY, *args) for path, args in zip(paths, sources)]:
        assert not recorder.wait(), recorder.output()
    return list(map(first_cycle, paths))


def children_cpu():
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def row(what, figures, target=""):
    print(f"{what:<52}" + "".join(f"{figure:<24}" for figure in figures) + target, flush=True)


def time_seek(what, path, time_ms):
    figures, answers = [], []
    for build in BUILDS.values():
        before = children_cpu()
        result = run(build / "nvlctl", "show", "--json", "--replay", path, *at(time_ms),
                     timeout=900)
        figures.append(f"{children_cpu() - before:.2f} s")
        assert not result.stderr, result.stderr
        answers.append(json.loads(result.stdout)["domains"][0]["totals"])
    assert answers[0] == answers[1] and answers[0]["links_rated"] == 1296, answers
    row(what, figures, "0.5 s")
    time_plots(path, time_ms)


def time_plots(path, time_ms):
    """Release 0.1 fills no plots, so the first screen is the baseline."""
    with Screen("nvltop", "--replay", path, *at(time_ms)) as top:
        top.shows(b"1296/1296")
        first = cpu_seconds(top.process.pid)
        os.write(top.terminal, b"p4")
        top.shows(("·" * 36).encode())  # a healthy link's errors, across their plot
        row("  nvltop there: first screen; plots filled",
            ["", f"{first:.2f} s; {cpu_seconds(top.process.pid):.2f} s"])


def seek(folder):
    rack, *trays = cycles(folder, [[]] + [["--sim-node", n] for n in range(TRAYS)])
    start = int(time.time()) - DAY
    path = folder / "rack.nvlrec"
    write(path, rack, start, DAY)
    # The last line of a cycle, which takes the most decoding.
    time_seek(f"seek in one file of a rack, 24 h, {path.stat().st_size / 1e9:.1f} GB", path,
              (start + 1000 * len(rack) - 1) * 1000)
    path.unlink()
    for number, cycle in enumerate(trays):
        write_history(folder / "rack", f"tray{number:02}", cycle, start, 24)
    time_seek("seek in the history of 18 trays, 24 h", folder / "rack",
              (start + 13 * HOUR + 20 * min(map(len, trays)) - 1) * 1000)


def time_start(build, config, week):
    earlier, began = set(week.iterdir()), time.monotonic()
    with Daemon("--sim", BUSY, "--sim-node", 3, "--config", config,
                program=build / "nvld") as daemon:
        took = time.monotonic() - began
        wait_for(lambda: any(map(lines, set(week.glob("*.nvlrec")) - earlier)))
        return f"{took:.2f} s; {cpu_seconds(daemon.process.pid):.2f} s of CPU"


def start(folder):
    (cycle,) = cycles(folder, [["--sim-node", 3]])
    week = folder / "week"
    write_history(week, "tray03", cycle, int(time.time()) - 7 * DAY, 7 * 24)
    config, given = folder / "week.conf", set(week.iterdir())
    config.write_text("[history]\ndirectory = week\nmax_mib = 4096\n")
    figures = []
    for build in BUILDS.values():
        figures.append([time_start(build, config, week) for _ in range(2)])
        for path in set(week.iterdir()) - given:
            path.unlink()
    first, second = zip(*figures)
    row("nvld's first start on a week of history from 0.1", first, "1 s")
    row("its next start", second, "1 s")


def main():
    parts = {part.__name__: part for part in (seek, start)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(f"the parts are: {' '.join(parts)}")
    if not release.available():
        sys.exit(release.MISSING)
    os.environ["NVLFABRIC_CONFIG"] = os.devnull
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}. Simulated data. A seek "
          "is the CPU time of nvlctl show --json --at, with the files in the page cache.")
    row("", BUILDS, "target")
    for part in sys.argv[1:] or parts:
        with tempfile.TemporaryDirectory() as name:
            parts[part](Path(name))


if __name__ == "__main__":
    main()
