# SPDX-License-Identifier: GPL-2.0
"""How long a read of 18 simulated trays takes, and how soon a failed one is back."""
import os
import signal
import statistics
import tempfile
import time
from pathlib import Path
from typing import Callable

from harness.daemon import keygen, peers, sim_rack
from harness.rack import Reader, states, write_config

READS = 12


def timed_read(reader: Reader) -> float:
    """Includes the driver's JSON, which the healthy row shows the cost of."""
    began = time.monotonic()
    reader.read()
    took = time.monotonic() - began
    time.sleep(max(0, 1 - took))
    return took


def measure(reader: Reader, name: str, fail: Callable[[], None], mend: Callable[[], None]) -> None:
    fail()
    reads = [timed_read(reader) for _ in range(READS)]
    mend()
    mended = time.monotonic()
    while set(states(reader.read()).values()) != {"live"}:
        time.sleep(1)
    print(f"{name:<10}{statistics.median(reads) * 1e3:>11.0f} ms{max(reads) * 1e3:>12.0f} ms"
          f"{time.monotonic() - mended:>12.1f} s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        os.environ["NVLFABRIC_CONFIG"] = str(write_config(Path(folder)))
        with sim_rack(credentials=keygen(folder)) as rack, Reader("--peers", peers(rack)) as reader:
            victim = rack[3]
            reader.until(lambda snapshot: set(states(snapshot).values()) == {"live"})
            reader.read("focus")
            print(f"18 simulated trays over TLS, at a load average of {os.getloadavg()[0]:.1f}")
            print("one peer   median read   longest read    back after")
            measure(reader, "healthy", lambda: None, lambda: None)
            measure(reader, "killed", victim.kill, victim.start)
            measure(reader, "frozen", lambda: victim.process.send_signal(signal.SIGSTOP),
                    lambda: victim.process.send_signal(signal.SIGCONT))


if __name__ == "__main__":
    main()
