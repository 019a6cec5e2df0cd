# SPDX-License-Identifier: GPL-2.0
"""What nvlctl stat adds to a command, and its memory over a long run and a long recording."""
import argparse
import os
import re
import statistics
import subprocess
import tempfile
import time
from pathlib import Path
from typing import Optional

from harness import BUILD, adapters, command, nvml, run
from harness.daemon import Daemon
from harness.stat import measuring

TARGET_MS = 150
HOUR = 3600


def milliseconds(words: list[str], env: dict[str, str]) -> float:
    began = time.monotonic()
    subprocess.run(words, env={**os.environ, **env}, stderr=subprocess.DEVNULL, check=True)
    return 1e3 * (time.monotonic() - began)


def time_added(name: str, runs: int, *args: object, env: Optional[dict[str, str]] = None) -> None:
    bare = ["sleep", "0.01"]
    with measuring(*args, env=env) as trial:
        pass
    assert trial.result["total"]["accuracy"] == "exact", trial.result["notes"]
    measured = command("nvlctl", ["stat", *args, "--", *bare])
    alone, wrapped = zip(*((milliseconds(bare, env or {}), milliseconds(measured, env or {}))
                           for _ in range(runs)))
    base = statistics.median(alone)
    print(f"{name:<42}{base:>6.0f} ms{statistics.median(wrapped) - base:>9.0f} ms"
          f"{max(wrapped) - base:>9.0f} ms")


def bench_start(folder: Path, runs: int) -> None:
    print(f"{f'sleep 0.01, {runs} runs; the target is {TARGET_MS} ms':<42}     bare      added"
          "     at most")
    for name, machine in ("a GB200 tray", nvml.tray(0)), ("8 H100s", "h100"):
        double = nvml.Double(folder, machine)
        net = adapters.beside(Path(tempfile.mkdtemp(dir=folder)), double)
        env = {**double.env, **net.env}
        time_added(f"{name} on the double", runs, env=env)
        with Daemon(env=double.env) as daemon:
            time_added(f"{name} on the double, beside nvld", runs, "--socket", daemon.socket,
                       env=env)
    time_added("a simulated rack", runs, "--sim", "gb200-nvl72")


def resident_mib(pid: int) -> float:
    return int(re.findall(r"VmRSS:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[0]) / 1024


def bench_live(folder: Path, seconds: int) -> None:
    double = nvml.Double(folder, nvml.tray(0))
    print("\nthe process that reads a GB200 tray on the double, every 0.1 s")
    with measuring("--interval", 0.1, env=double.env) as measured:
        reader = Path(f"/proc/{measured.pid}/task/{measured.pid}/children").read_text().split()[0]
        for quarter in range(1, 5):
            time.sleep(seconds / 4)
            print(f"after {quarter * seconds / 4:>5.0f} s{resident_mib(int(reader)):>8.1f} MiB")


def bench_recording(folder: Path, hours: float) -> None:
    print("\na recording of 8 simulated H100s at 1 Hz       size     CPU      memory")
    for length in hours / 24, hours:
        path = folder / "run.nvlrec"
        run(BUILD / "tests/bench/record", "dgx-h100", round(length * HOUR), path, timeout=None)
        for name, words in (("stat", command("nvlctl", ["stat", path])),
                            ("zstd -t", ["zstd", "-qt", path])):
            cpu, kib = run("/usr/bin/time", "-f", "%U %M", *words, timeout=None).stderr.split()
            print(f"{f'{length:g} h, {name}':<42}{path.stat().st_size / 1e6:>6.0f} MB"
                  f"{float(cpu):>6.1f} s{int(kib) / 1024:>8.1f} MiB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=21)
    parser.add_argument("--seconds", type=int, default=60, help="of the live run")
    parser.add_argument("--hours", type=float, default=24, help="of the long recording")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        (folder / "conf").write_text("[network]\nsocket = no-such.sock\ncredentials = .\n"
                                     "[rack]\nimex_config = none\nslurm_dir = none\n")
        os.environ["NVLFABRIC_CONFIG"] = str(folder / "conf")
        print(f"at a load average of {os.getloadavg()[0]:.1f}\n")
        bench_start(folder, options.runs)
        bench_live(folder, options.seconds)
        bench_recording(folder, options.hours)


if __name__ == "__main__":
    main()
