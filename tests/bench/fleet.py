# SPDX-License-Identifier: GPL-2.0
"""What Prometheus and the fleet view cost with one simulated rack, and with ten."""
import os
import re
import statistics
import time
from pathlib import Path

from harness import run
from harness.prometheus import sim_fleet

SCRAPE_SECONDS = 15
MEASURED_SCRAPES = 4
REPEATS = 9


def cpu_seconds(pid):
    fields = Path(f"/proc/{pid}/stat").read_text().rsplit(")", 1)[1].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def peak_mib(pid):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1]) / 1024


def timed(title, server, *args):
    """The rows for some whole runs of nvlctl show. The CPU includes any scrapes meanwhile."""
    def used():
        return cpu_seconds(server.process.pid) + sum(os.times()[2:4])

    times, failed, cpu = [], 0, used()
    for _ in range(REPEATS):
        began = time.monotonic()
        result = run("nvlctl", "show", "--prometheus", server.url, "--config", os.devnull, *args,
                     status=None)
        times.append((time.monotonic() - began) * 1e3)
        failed += result.returncode != 0 or "No data from" in result.stdout
    cpu = (used() - cpu) * 1e3
    return {f"{title}, median / longest": f"{statistics.median(times):.0f} / {max(times):.0f} ms",
            f"{title}, CPU at most": f"{cpu / REPEATS:.0f} ms",
            f"{title}, runs that failed": f"{failed} of {REPEATS}"}


def measure(racks):
    with sim_fleet(["all-reduce"] * racks, SCRAPE_SECONDS) as server:
        span = SCRAPE_SECONDS * MEASURED_SCRAPES
        time.sleep(SCRAPE_SECONDS)
        cpu = cpu_seconds(server.process.pid)
        time.sleep(span)
        cpu = cpu_seconds(server.process.pid) - cpu
        scrapes = f"max_over_time(scrape_duration_seconds[{span}s])"
        rack = server.daemons[0].snapshot()["domains"][0]["id"]
        return {
            "links up": f"{server.value('sum(nvlfabric_node_links_up)'):.0f}",
            "series": f"{server.value('sum(scrape_samples_scraped)'):.0f}",
            "scrape of a tray, median / longest":
                f"{server.value('quantile(0.5, scrape_duration_seconds)') * 1e3:.0f} / "
                f"{server.value(f'max({scrapes})') * 1e3:.0f} ms",
            "Prometheus's CPU": f"{cpu / span:.1%} of a core",
            # A fleet of one rack is opened at once, so it has no view without links.
            **(timed("fleet view", server) if racks > 1 else {}),
            **timed("opening a rack", server, "--domain", rack),
            "Prometheus's peak memory": f"{peak_mib(server.process.pid):.0f} MiB",
            "load average": f"{os.getloadavg()[0]:.1f}",
        }


def main():
    one, ten = measure(1), measure(10)
    print(f"Simulated GB200 NVL72 racks, scraped over TLS every {SCRAPE_SECONDS} s, "
          f"all on {os.cpu_count()} cores")
    print(f"{'':<36}{'1 rack':>18}{'10 racks':>18}")
    for name in ten:
        print(f"{name:<36}{one.get(name, '-'):>18}{ten[name]:>18}")


if __name__ == "__main__":
    main()
