# SPDX-License-Identifier: GPL-2.0
"""How quick nvltop is and what it costs, on a bare pseudo-terminal, beside htop in the same run."""
import contextlib
import ctypes
import fcntl
import os
import select
import signal
import statistics
import struct
import subprocess
import tempfile
import termios
import time
from pathlib import Path

from harness import adapters, command, devices, jobs, nvml, wait_for
from harness.daemon import daemons, keygen, peers

SECONDS = float(os.environ.get("NVL_BENCH_SECONDS", 20))
SIM = ["--sim", "gb200-nvl72:all-to-all"]
FRAME_GAP = 0.02  # a longer silence ends a frame
KEYS = 100
REPAINT_SECONDS = 0.25


class Screen:
    def __init__(self, program, *args):
        self.terminal, device = os.openpty()
        fcntl.ioctl(device, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        env = {**os.environ, "TERM": "xterm-256color", "LC_ALL": "C.UTF-8"}
        self.started = time.monotonic()
        self.process = subprocess.Popen(command(program, args), stdin=device, stdout=device,
                                        env=env)
        os.close(device)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        self.process.kill()
        self.process.wait()
        os.close(self.terminal)

    def read(self, timeout):
        ready = select.select([self.terminal], [], [], timeout)[0]
        return os.read(self.terminal, 65536) if ready else b""

    def until(self, text, since):
        """Milliseconds from since until the text was sent."""
        sent = b""
        while text not in sent:
            assert time.monotonic() < since + 60, f"{text} never came: {sent[-2000:]}"
            sent += self.read(1)
        return (time.monotonic() - since) * 1000

    def shows(self, text):
        """Milliseconds from the start. Text that arrives as a change needs a repaint to be seen."""
        sent, repaint = b"", self.started + REPAINT_SECONDS
        while text not in sent:
            assert time.monotonic() < self.started + 120, f"{text} never came: {sent[-2000:]}"
            sent += self.read(REPAINT_SECONDS)
            if sent and time.monotonic() > repaint:
                os.write(self.terminal, b"\f")
                repaint = time.monotonic() + REPAINT_SECONDS
        return (time.monotonic() - self.started) * 1000

    def repaint(self):
        self.frames(FRAME_GAP)
        os.write(self.terminal, b"\f")
        sent, end = b"", time.monotonic() + REPAINT_SECONDS
        while time.monotonic() < end:
            sent += self.read(FRAME_GAP)
        return sent

    def frames(self, seconds):
        """The time and size of each burst of output."""
        found, end = [], time.monotonic() + seconds
        while time.monotonic() < end:
            size, now = len(self.read(max(end - time.monotonic(), 0))), time.monotonic()
            while more := self.read(FRAME_GAP):
                size += len(more)
            if size:
                found.append((now, size))
        return found

    def answer(self, key, text):
        self.frames(0.03)
        since = time.monotonic()
        os.write(self.terminal, key)
        return self.until(text, since)


def cpu_seconds(pid):
    """From the process's CPU clock, which is finer than /proc's ticks and counts every thread."""
    clock = ctypes.c_int()
    assert not ctypes.CDLL(None).clock_getcpuclockid(pid, ctypes.byref(clock))
    return time.clock_gettime(clock.value)


def memory_mib(pid):
    """All that is resident, shared libraries included."""
    sums = Path(f"/proc/{pid}/smaps_rollup").read_text().split()
    return int(sums[sums.index("Rss:") + 1]) / 1024


def report(what, figure):
    print(f"{what:<50} {figure}", flush=True)


def spread(milliseconds):
    return f"median {statistics.median(milliseconds):.1f} ms, worst {max(milliseconds):.1f} ms"


def key_latency(what, screen, opened=b"healthy", closed=b"cells"):
    """Opening and closing the help, which changes the whole screen."""
    report(f"key answered, {what}",
           spread([screen.answer(b"?", closed if n % 2 else opened) for n in range(KEYS)]))


def cost(what, screen, interval):
    screen.frames(3)
    before = cpu_seconds(screen.process.pid)
    frames = screen.frames(SECONDS)
    share = (cpu_seconds(screen.process.pid) - before) / SECONDS
    sent = sum(size for _, size in frames) / (SECONDS / interval)
    memory = memory_mib(screen.process.pid)
    report(f"cost, {what}", f"{share:.2%} of a core, {memory:.1f} MiB, {sent:.0f} bytes a refresh")


def baseline():
    with Screen("htop", "--readonly", "--delay", 10) as htop:
        htop.shows(b"Quit")
        key_latency("htop", htop, b"Process state", b"Quit")
        cost("htop at 1 Hz", htop, 1)


def simulated_rack():
    with Screen("nvltop", *SIM) as top:
        top.shows(b"TB/s")
        cost("simulated rack at 1 Hz", top, 1)
        os.write(top.terminal, b"\f")
        report("a full repaint, for comparison", f"{max(n for _, n in top.frames(0.5))} bytes")

    with Screen("nvltop", *SIM, "--interval", 0.1) as top:
        top.shows(b"TB/s")
        cost("simulated rack at 10 Hz", top, 0.1)
        key_latency("simulated rack at 10 Hz", top)
        warm = memory_mib(top.process.pid)
        top.frames(3 * SECONDS)
        report(f"memory over {30 * SECONDS:.0f} more samples",
               f"{warm:.1f} to {memory_mib(top.process.pid):.1f} MiB")


def busy_tray(folder, index):
    """A double, and the options that give it four adapters and a job on every GPU."""
    folder = Path(tempfile.mkdtemp(dir=folder))
    double = nvml.Double(folder, nvml.tray(index))
    network = adapters.beside(folder, double)
    jobs.Host(folder).run(double, range(4), jobs.slurm(4711), first_rank=4 * index)
    return double, ["--config", network.config]


def has_adapters_and_job(snapshot):
    return "adapters" in snapshot["nodes"][0] and "job" in devices(snapshot)[0]["processes"][0]


@contextlib.contextmanager
def rack_on_nvml(folder, credentials, interval):
    doubles, options = zip(*(busy_tray(folder, n) for n in range(18)))
    with daemons(18, lambda n: ["--name", f"tray{n:02}", "--interval", interval, *options[n]],
                 lambda n: doubles[n].env, credentials=credentials) as rack:
        wait_for(lambda: has_adapters_and_job(rack[0].snapshot()), "adapters and a job")
        yield doubles, rack


def watch(rack, credentials, interval=1):
    return Screen("nvltop", "--config", os.devnull, "--peers", peers(rack),
                  "--credentials", credentials, "--interval", interval)


def daemons_on_nvml():
    with tempfile.TemporaryDirectory() as folder:
        credentials = keygen(folder)
        with rack_on_nvml(Path(folder), credentials, 1) as (_, rack), \
                watch(rack, credentials) as top:
            top.shows(b"1296/1296")
            key_latency("18 daemons", top)
            for daemon in rack:
                daemon.process.send_signal(signal.SIGSTOP)
            key_latency("all 18 hung", top)


if __name__ == "__main__":
    report("machine", f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    baseline()
    simulated_rack()
    daemons_on_nvml()
