# SPDX-License-Identifier: GPL-2.0
"""The cost of watching, against its targets. Name some parts to run only those."""
import collections
import contextlib
import http.client
import json
import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

from check import usage, write_log
from harness import BUILD, release, wait_for
from harness.daemon import Daemon, daemons, exchange, keygen, peers, sim_rack
from harness.procs import Process, free_port
from harness.prometheus import TRAYS, fleet_args, program
from top import busy_tray, cpu_seconds, memory_mib, rack_on_nvml, watch

BUSY = "gb200-nvl72:all-to-all"
WARM_SECONDS = 15  # the exporter's heap grows until its first collections
MEASURED_SECONDS = 30
SHORT_SECONDS = 10
STARTS = 11
FAULTS = 10
STATE_AND_TRAFFIC_FIELDS = {138, 139, 140, 141, 165}
SHORT_RECORDING_SECONDS = 30  # from one key frame to the next, so an hour is a multiple of it
SHORT_LOG_MB = 20
RACKS = 10


class Cost(NamedTuple):
    cpu: float  # share of a core
    mib: float


def row(what, figure, target="", met=None):
    verdict = {None: "", True: "met", False: "MISSED"}[met]
    print(f"{what:<44}{figure:<33}{target:<17}{verdict}".rstrip(), flush=True)


def ratio_row(what, figure, ratio, limit):
    row(what, f"{figure}, {ratio:.2f}x", f"{limit}x", ratio <= limit)


def costs(pids, seconds, each_second):
    """Of every process, over the same seconds. Memory is the highest that was seen."""
    began, before, peak = time.monotonic(), list(map(cpu_seconds, pids)), [0] * len(pids)
    for second in range(seconds):
        each_second()
        peak = list(map(max, peak, map(memory_mib, pids)))
        time.sleep(max(began + second + 1 - time.monotonic(), 0))
    took = time.monotonic() - began
    return [Cost((cpu_seconds(pid) - cpu) / took, mib) for pid, cpu, mib in zip(pids, before, peak)]


@contextlib.contextmanager
def exporter():
    port = free_port()
    process = Process(program("prometheus-node-exporter"), "--collector.disable-defaults",
                      "--collector.cpu", "--collector.netdev",
                      f"--web.listen-address=127.0.0.1:{port}")
    try:
        wait_for(lambda: "Listening on" in process.output(), "the exporter")
        yield process, http.client.HTTPConnection("127.0.0.1", port)
    finally:
        process.stop()


def compare(what, cost, base, memory_limit, cpu_limit):
    ratio_row(f"{what}: memory", f"{cost.mib:.1f} MiB", cost.mib / base.mib, memory_limit)
    ratio_row(f"{what}: CPU", f"{cost.cpu:.3%}", cost.cpu / base.cpu, cpu_limit)


def scraped_daemons(stack, folder, credentials):
    """A daemon with a history records each sample and keeps its journal on disk."""
    programs = {"nvld": "nvld"}
    if release.available():
        programs["nvld 0.1"] = release.program("nvld")

    def start(name, program, history):
        double, options = busy_tray(folder, 0)
        return Daemon("--history", tempfile.mkdtemp(dir=folder) if history else "none",
                      *(options if name == "nvld" else []), env=double.env,
                      credentials=credentials, program=program)

    return {f"{name}, {what}": stack.enter_context(start(name, program, history))
            for name, program in programs.items()
            for what, history in (("scraped, with history", True), ("scraped, no history", False))}


def steady_costs(folder, credentials, rack):
    token = {"Authorization": f"Bearer {(credentials / 'token').read_text().strip()}"}
    with exporter() as (baseline, connection), watch(rack, credentials) as top, \
            contextlib.ExitStack() as stack:
        scraped = scraped_daemons(stack, folder, credentials)
        scrapes = [(connection, {})]
        scrapes += [(each.connect(tcp=True), token) for each in scraped.values()]

        def each_second():
            for server, headers in scrapes:
                assert exchange(server, "/metrics", headers=headers)[0] == 200
            top.frames(0.05)

        top.shows(b"1296/1296")
        costs([], WARM_SECONDS, each_second)
        pids = [baseline.pid, *(each.process.pid for each in (top, *scraped.values(), *rack))]
        base, screen, *servers = costs(pids, MEASURED_SECONDS, each_second)

    row("node exporter, scraped at 1 Hz", f"{base.mib:.1f} MiB, {base.cpu:.3%} of a core")
    trays = Cost(*map(statistics.median, zip(*servers[len(scraped):])))
    compare("nvld, read by nvltop", trays, base, 0.75, 0.7)
    for what, cost in zip(scraped, servers):
        if "0.1" in what:
            row(what, f"{cost.mib / base.mib:.2f}x memory, {cost.cpu / base.cpu:.2f}x CPU")
        else:
            compare(what, cost, base, 0.75, 0.7)
    compare("nvltop on 18 daemons", screen, base, 0.85, 1.2)


def first_screen(credentials, rack):
    times = []
    for _ in range(STARTS):
        with watch(rack, credentials) as top:
            times.append(top.shows(b"1296/1296"))
    median = statistics.median(times)
    row("first screen of a rack", f"median {median:.0f} ms, worst {max(times):.0f} ms", "200 ms",
        median <= 200)


def nvml_calls(double):
    double.log_calls()
    time.sleep(SHORT_SECONDS)
    calls = [call for call in double.calls() if call.gpu >= 0]
    own = [call.gpu for call in calls
           if call.fields & STATE_AND_TRAFFIC_FIELDS or call.symbol == "nvmlDeviceGetNvLinkState"]
    counts = [own.count(gpu) for gpu in range(len(double.gpus))]
    # A sample at either end may fall inside or outside.
    row("NVML calls for state and traffic, a GPU", f"{max(counts)} in {SHORT_SECONDS} intervals",
        "1 an interval", all(abs(count - SHORT_SECONDS) <= 1 for count in counts))
    row("NVML calls of every kind, a GPU",
        f"{len(calls) / len(counts) / SHORT_SECONDS:.1f} a second")


def steady(folder, credentials):
    with rack_on_nvml(folder, credentials, 1) as (doubles, rack):
        steady_costs(folder, credentials, rack)
        first_screen(credentials, rack)
        nvml_calls(doubles[0])


def fault_delays(top, doubles):
    """From a change in NVML's answers until a cell is drawn as X, at each phase of the interval."""
    delays = []
    for number, double in enumerate(doubles[:FAULTS]):
        top.frames(0.5 + 0.1 * number / FAULTS)
        with double.edit() as machine:
            machine.gpus[1].links[5].state = "down"
        since = time.monotonic()
        delays.append(top.until(b"mX", since))
        # An earlier X that is drawn again would pass for the next.
        with double.edit() as machine:
            machine.gpus[1].links[5].state = "up"
        wait_for(lambda: b"1296/1296" in top.repaint(), "the link to come up")
    return delays


def samples_taken(pid):
    """The sampler's thread makes one write() for each, to wake the screen."""
    return sum(int(re.search(r"syscw: (\d+)", (task / "io").read_text())[1])
               for task in Path(f"/proc/{pid}/task").iterdir() if task.name != str(pid))


def fast(folder, credentials):
    # The double's rates are constant, and a screen that does not change sends nothing to time.
    with sim_rack("--interval", 0.1, sim=BUSY, credentials=credentials) as rack, \
            watch(rack, credentials, 0.1) as top:
        top.shows(b"1296/1296")
        top.frames(1)
        began, before = time.monotonic(), samples_taken(top.process.pid)
        frames = top.frames(SHORT_SECONDS)
        taken, due = samples_taken(top.process.pid) - before, int((time.monotonic() - began) * 10)
    row("10 Hz: samples taken", f"{taken} of {due}", "none missed", due <= taken <= due + 1)
    row("10 Hz: samples that changed the screen", str(len(frames)))

    with rack_on_nvml(folder, credentials, 0.1) as (doubles, rack), \
            watch(rack, credentials, 0.1) as top:
        top.shows(b"1296/1296")
        delays = fault_delays(top, doubles)
    row("10 Hz: a fault on screen",
        f"median {statistics.median(delays):.0f} ms, worst {max(delays):.0f} ms", "300 ms",
        max(delays) <= 300)


def tenfold(what, one, ten, unit="{:.2f} s"):
    ratio_row(f"{what}: CPU", f"{unit.format(one[0])} to {unit.format(ten[0])}",
              ten[0] / one[0], 11)
    ratio_row(f"{what}: memory", f"{one[1]:.1f} to {ten[1]:.1f} MiB", ten[1] / one[1], 11)


def racks(folder, credentials):
    with daemons(10 * TRAYS, fleet_args(["all-to-all"] * 10), credentials=credentials) as fleet, \
            watch(fleet, credentials) as ten:
        ten.shows(b"12960/12960")
        ten.frames(3)
        with watch(fleet[:TRAYS], credentials) as one:
            one.shows(b"1296/1296")
            one.frames(2)
            tenfold("ten racks, nvltop on 180 daemons",
                    *costs([one.process.pid, ten.process.pid], SHORT_SECONDS,
                           lambda: (one.frames(0.05), ten.frames(0.05))), unit="{:.2%}")


def follow_hosts(hosts, diff):
    """Apply a recording's diff to the list of hosts, for their times alone."""
    nodes = diff.get("keys", {}).get("nodes", {})
    if "put" in nodes:
        return nodes["put"]["0"]
    times = nodes.get("items", {}).get("keys", {}).get("time_ms", {})
    puts, steps = times.get("put", {}), iter(times.get("add", []))
    for place, host in enumerate(hosts):
        if str(place) in puts:
            host["time_ms"] = puts[str(place)]
        elif host.get("time_ms") is not None:
            host["time_ms"] += next(steps, 0)
    return hosts


def samples_kept(path):
    """How many of the hosts' samples a 1 Hz recording holds, and how many it should.

    Each host's samples are due from the first frame to the last, to within an interval.
    """
    times, hosts, frames = collections.defaultdict(set), [], []
    with subprocess.Popen(["zstdcat", path], stdout=subprocess.PIPE) as lines:
        for line in map(json.loads, lines.stdout):
            hosts = (line["snapshot"]["nodes"] if "snapshot" in line
                     else follow_hosts(hosts, line["diff"]))
            frames.append(line["time_ms"])
            assert len(hosts) == RACKS * TRAYS
            for place, host in enumerate(hosts):
                if host.get("time_ms") is not None:
                    times[place].add(host["time_ms"])
    due = sum(round((max(each) - min(each)) / 1000) + 1 + max(min(each) - frames[0], 0) // 1000
              + max(frames[-1] - max(each) - 1000, 0) // 1000
              for each in times.values()) + (len(hosts) - len(times)) * len(frames)
    return sum(map(len, times.values())), due


def record_racks(what, folder, *source):
    """The CPU is that of the whole run, with its start and a key frame at each end."""
    path, seconds = folder / "racks.nvlrec", SHORT_RECORDING_SECONDS
    programs = {"now": "nvlctl"}
    if release.available():
        programs["0.1"] = release.program("nvlctl")
    for name, nvlctl in programs.items():
        try:
            cpu, mib = usage(nvlctl, "record", "-f", "-o", path, "--duration", seconds, *source)
        except AssertionError:
            if name == "now":
                raise
            row(f"  release {name}", "failed, as it says above")
            continue
        kept, due = samples_kept(path)
        cost, samples = f"{cpu / seconds:.0%} of a core, {mib:.0f} MiB", f"{kept} of {due}"
        if name == "now":
            row(f"recording {what}: CPU", cost, "50%", cpu / seconds <= 0.5)
            row("  samples kept", samples, "all", kept >= due)
        else:
            row(f"  CPU of release {name}", cost)
            row(f"  samples kept by release {name}", samples)


def record(folder, credentials):
    if not release.available():
        print(release.MISSING)
    record_racks("ten simulated racks", folder, "--sim", BUSY, "--sim-racks", RACKS)
    with daemons(RACKS * TRAYS, fleet_args(["all-to-all"] * RACKS),
                 credentials=credentials) as fleet:
        record_racks("180 daemons", folder, "--peers", peers(fleet), "--credentials", credentials)


def files(folder, credentials):
    recording, log = folder / "rack.nvlrec", folder / "syslog"

    def runs(times):
        seconds = times * SHORT_RECORDING_SECONDS
        write_log(log, times * SHORT_LOG_MB)
        return (usage(BUILD / "tests/bench/record", BUSY, seconds, recording),
                usage("nvlctl", "export", recording), usage("nvlctl", "explain", log, status=2))

    # As long under the short runs as under the long one, since the machine's speed drifts.
    before, long = [runs(1) for _ in range(5)], runs(10)
    size, seconds = recording.stat().st_size, 10 * SHORT_RECORDING_SECONDS
    short = zip(*before, *(runs(1) for _ in range(5)))
    for what, ones, ten in zip(("recording, written", "recording, exported", "log, explained"),
                               short, long):
        tenfold(f"ten times the {what}", [statistics.mean(part) for part in zip(*ones)], ten)
    hour = size * 3600 / seconds / 1e6
    row("an hour's recording of a busy rack", f"{hour:.0f} MB, from {seconds} s", "100 MB",
        hour < 100)


def main():
    parts = {part.__name__: part for part in (steady, fast, racks, record, files)}
    if not set(sys.argv[1:]) <= set(parts):
        sys.exit(f"the parts are: {' '.join(parts)}")
    os.environ["NVLFABRIC_CONFIG"] = os.devnull
    print(f"{os.cpu_count()} cores, load average {os.getloadavg()[0]:.1f}. Daemons serve TLS on "
          "loopback. No GPU is used, and the cost of the NVML double is not real NVML's.")
    row("", "figure", "target")
    with tempfile.TemporaryDirectory() as name:
        credentials = keygen(Path(name) / "credentials")
        for part in sys.argv[1:] or parts:
            parts[part](Path(name), credentials)


if __name__ == "__main__":
    main()
