# SPDX-License-Identifier: GPL-2.0
"""How quick nvltop is and what it costs, on a bare pseudo-terminal, beside htop in the same run."""
import contextlib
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

from harness import command, nvml
from harness.daemon import daemons, peers

SECONDS = float(os.environ.get("NVL_BENCH_SECONDS", 20))
SIM = ["--sim", "gb200-nvl72:all-to-all"]
FRAME_GAP = 0.02  # a longer silence ends a frame
KEYS = 100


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

    def cpu_seconds(self):
        tasks = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((task / "schedstat").read_text().split()[0]) for task in tasks) / 1e9

    def memory_mib(self):
        pages = int(Path(f"/proc/{self.process.pid}/statm").read_text().split()[1])
        return pages * os.sysconf("SC_PAGESIZE") / 2**20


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
    before = screen.cpu_seconds()
    frames = screen.frames(SECONDS)
    share = (screen.cpu_seconds() - before) / SECONDS
    sent = sum(size for _, size in frames) / (SECONDS / interval)
    report(f"cost, {what}",
           f"{share:.2%} of a core, {screen.memory_mib():.1f} MiB, {sent:.0f} bytes a refresh")
    return frames


def baseline():
    with Screen("htop", "--readonly", "--delay", 10) as htop:
        report("first screen, htop", f"{htop.until(b'Quit', htop.started):.0f} ms")
        key_latency("htop", htop, b"Process state", b"Quit")
        cost("htop at 1 Hz", htop, 1)


def simulated_rack():
    with Screen("nvltop", *SIM) as top:
        top.until(b"TB/s", top.started)
        cost("simulated rack at 1 Hz", top, 1)
        os.write(top.terminal, b"\f")
        report("a full repaint, for comparison", f"{max(n for _, n in top.frames(0.5))} bytes")

    with Screen("nvltop", *SIM, "--interval", 0.1) as top:
        top.until(b"TB/s", top.started)
        times = [at for at, _ in cost("simulated rack at 10 Hz", top, 0.1)]
        gap = max(later - earlier for earlier, later in zip(times, times[1:]))
        report("frames at 10 Hz",
               f"{len(times)} of {SECONDS * 10:.0f}, at most {gap * 1000:.0f} ms apart")
        key_latency("simulated rack at 10 Hz", top)
        warm = top.memory_mib()
        top.frames(3 * SECONDS)
        report(f"memory over {30 * SECONDS:.0f} more samples",
               f"{warm:.1f} to {top.memory_mib():.1f} MiB")


@contextlib.contextmanager
def rack_on_nvml(interval):
    with tempfile.TemporaryDirectory() as folder:
        doubles = [nvml.Double(Path(folder), nvml.tray(n)) for n in range(18)]
        with daemons(18, lambda n: ["--name", f"tray{n:02}", "--interval", interval],
                     lambda n: doubles[n].env) as rack:
            time.sleep(3)
            with Screen("nvltop", "--config", os.devnull, "--peers", peers(rack),
                        "--interval", interval) as top:
                yield doubles, rack, top


def daemons_on_nvml():
    with rack_on_nvml(1) as (_, rack, top):
        report("first screen, 18 daemons", f"{top.until(b'1296/1296', top.started):.0f} ms")
        cost("18 daemons at 1 Hz", top, 1)
        key_latency("18 daemons", top)
        for daemon in rack:
            daemon.process.send_signal(signal.SIGSTOP)
        key_latency("all 18 hung", top)

    with rack_on_nvml(0.1) as (doubles, _, top):
        top.until(b"1296/1296", top.started)
        delays = []
        for double in doubles[:10]:
            top.frames(1)
            with double.edit() as machine:
                machine.gpus[1].links[5].state = "down"
            delays.append(top.until(b"X\x1b", time.monotonic()))
        report("a fault on screen, 18 daemons at 10 Hz", spread(delays))


if __name__ == "__main__":
    report("machine", f"{os.cpu_count()} cores, load {os.getloadavg()[0]:.1f}")
    baseline()
    simulated_rack()
    daemons_on_nvml()
