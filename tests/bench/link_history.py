# SPDX-License-Identifier: GPL-2.0
"""nvlctl history over a year of 18 trays, beside a day; and the size of the worst journal.

PARTS may name "speed" or "size".
"""
import os
import resource
import statistics
import sys
import tempfile
import time
from pathlib import Path

from harness import run, wait_for
from harness.daemon import Daemon, daemons, peers
from harness.journal import query
from harness.link_history import DAY_MS, HOUR_MS, history

RUNS = 7
TRAYS = 18
LINK = "tray14/gpu3/nvlink11"
COUNTERS = ("downs", "link_recoveries", "link_recovery_failures", "link_downs", "symbol_errors",
            "effective_errors", "rx_errors", "rx_remote_errors", "rx_general_errors",
            "malformed_packets", "buffer_overruns", "link_integrity_errors", "tx_discards")
SERIES = "WITH RECURSIVE series(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM series WHERE n < ?1) "


def host(system: str, folder: Path, tray: int) -> list[object]:
    return ["--sim", system, "--sim-node", tray, "--history", folder]


def journal_of(folder: Path, tray: int) -> Path:
    return folder / f"tray{tray:02}.simulated.journal.sqlite"


def add_days(path: Path, days: int, bad_links: int) -> None:
    """Give a stopped daemon's journal a past, in which some links had errors on every day."""
    for table, columns in (("boot", ["clock_ms"]), ("host", ["clock_ms", "compacted_ms"]),
                           ("device", ["first_ms", "watched_ms", "last_ms"]),
                           ("watch", ["clock_ms", "last_ms"]), ("link_day", ["clock_ms"])):
        query(path, f"UPDATE {table} SET " + ", ".join(f"{c} = {c} + ?1" for c in columns),
              days * DAY_MS)
    (today_ms,), = query(path, "SELECT max(clock_ms) FROM link_day")
    query(path, SERIES + "INSERT INTO watch SELECT id, ?2 - n * ?3, ?2 - (n - 1) * ?3 - 1, "
          "?3 - 1, ?3 / 2 FROM series, device", days, today_ms, DAY_MS)
    query(path, SERIES + """
        INSERT INTO link_day SELECT device_id, kind, number, ?2 - n * ?3,
            iif(bad, ?2 - n * ?3 + 80000000, NULL), 300 * bad, 300 * bad, 300 * bad, 9000 * bad,
            (5e9 + n) * bad, 3e-13 * bad, 3e-19 * bad, 2e-7
        FROM series CROSS JOIN (
            SELECT *, row_number() OVER (ORDER BY kind DESC) <= ?4 AS bad FROM link)""",
          days, today_ms, DAY_MS, bad_links)


def time_verb(*args: object) -> str:
    def once() -> tuple[float, float]:
        began, before = time.monotonic(), resource.getrusage(resource.RUSAGE_CHILDREN)
        run("nvlctl", "history", "--config", os.devnull, "--since", "365d", *args)
        after = resource.getrusage(resource.RUSAGE_CHILDREN)
        return time.monotonic() - began, sum(after[:2]) - sum(before[:2])
    took, cpu = map(statistics.median, zip(*(once() for _ in range(RUNS))))
    return f"{took:>8.2f} ({cpu:.2f})"


def speed(name: str, system: str, days: int, bad_links: int) -> None:
    with tempfile.TemporaryDirectory() as temporary:
        folders = [Path(temporary, str(tray)) for tray in range(TRAYS)]
        with daemons(TRAYS, lambda tray: host(system, folders[tray], tray)) as rack:
            wait_for(lambda: len(history("--peers", peers(rack))["not_asked"]) == 0, "the rack")
        for tray, folder in enumerate(folders):
            add_days(journal_of(folder, tray), days, bad_links)
        cells = [time_verb(*part, "--replay", temporary) for part in ([LINK], [])]
        with daemons(TRAYS, lambda tray: host(system, folders[tray], tray)) as rack:
            cells += [time_verb(*part, "--peers", peers(rack)) for part in ([LINK], [])]
            past = history(LINK, "--since", "365d", "--peers", peers(rack))
            assert sum("errors" in day for day in past["days"]) == days + 1
    print(f"{name:<38}{''.join(cells)}", flush=True)


def add_growth(path: Path, from_ms: int, step_ms: int, steps: int) -> None:
    counters = " UNION ".join(f"SELECT '{name}' AS counter" for name in COUNTERS)
    query(path, SERIES + f"""
        INSERT OR REPLACE INTO growth SELECT t, device_id, kind, number, counter, 5000000, t,
            1800000000000 FROM (SELECT ?2 + (n - 1) * ?3 AS t FROM series)
        CROSS JOIN link CROSS JOIN ({counters}) WHERE kind = 'nvlink'""", steps, from_ms, step_ms)


def size() -> None:
    """Growth is added in ten-second rows, a minute at a time, and nvld writes after each."""
    with tempfile.TemporaryDirectory() as temporary:
        folder, largest = Path(temporary), 0
        path = journal_of(folder, 0)

        def write() -> None:
            with Daemon(*host("vr-nvl72", folder, 0)) as daemon:
                wait_for(lambda: history("--peers", daemon.address)["links_watched"], "a write")
        write()
        add_days(path, 399, 1000)
        (now_ms,), = query(path, "SELECT clock_ms FROM host")
        query(path, "CREATE TABLE ballast AS SELECT zeroblob(10000000)")
        query(path, SERIES + "INSERT INTO event (clock_ms, time_ms, kind, text, reporters, listed) "
              "SELECT ?2 - n * ?3, 0, 'xid', hex(zeroblob(120)), 1, 0 FROM series ORDER BY n DESC",
              30000, now_ms, HOUR_MS // 4)
        add_growth(path, now_ms // HOUR_MS * HOUR_MS - 60 * HOUR_MS, HOUR_MS, 58)
        for _ in range(40):
            (now_ms,), = query(path, "SELECT clock_ms FROM host")
            add_growth(path, now_ms + 1, 10000, 6)
            query(path, "INSERT INTO boot SELECT clock_ms + 60000, time_ms FROM boot")
            query(path, "DELETE FROM boot WHERE clock_ms < (SELECT max(clock_ms) FROM boot)")
            query(path, "UPDATE host SET clock_ms = clock_ms + 60000")
            write()
            largest = max(largest, path.stat().st_size)
        (days, links), = query(path, "SELECT (max(clock_ms) - min(clock_ms)) / ?, count(DISTINCT "
                               "device_id * 100 + number) FROM link_day WHERE kind = 'nvlink'",
                               DAY_MS)
        (events,), = query(path, "SELECT count(*) FROM event")
    print(f"{links} links with {len(COUNTERS)} counts that always grow, and 10 MB of other tables: "
          f"at most {largest / 1e6:.1f} MB, which holds {days} days and {events} events; "
          "the limit is 50 MB")


def main() -> None:
    parts = sys.argv[1:] or ["speed", "size"]
    print(f"{os.cpu_count()} CPUs, at a load average of {os.getloadavg()[0]:.1f}")
    if "speed" in parts:
        print(f"Seconds (and nvlctl's CPU seconds), medians of {RUNS}; the target is 0.5 s")
        print(f"{'18 simulated trays':<38}{'folder: link':>15}{'ranking':>15}"
              f"{'daemons: link':>15}{'ranking':>15}")
        speed("a day, no errors", "gb200-nvl72", 1, 0)
        speed("a year, 2 bad links a tray", "gb200-nvl72", 365, 2)
        speed("a year, all 72 links a tray bad", "gb200-nvl72", 365, 1000)
        speed("a year, all 144 links a tray bad", "vr-nvl72", 365, 1000)
    if "size" in parts:
        size()


if __name__ == "__main__":
    main()
