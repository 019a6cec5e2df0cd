# SPDX-License-Identifier: GPL-2.0
"""Journals with an invented past, in the tables that a real daemon made.

    with Journal(folder, "tray14") as journal:          # a year old; it ends now
        gpu = journal.stay("GPU-a", slot=24, days=(30, 10))  # watched from 30 to 10 days ago
        journal.day(gpu, 12, errors=500)                # 12 days ago
"""
import contextlib
import functools
import itertools
import json
import sqlite3
import tempfile
import time
from pathlib import Path

from harness import run, wait_for
from harness.daemon import Daemon
from harness.journal import query

HOUR_MS = 3600 * 1000
DAY_MS = 24 * HOUR_MS
NEW_TABLES = ("link_day", "link_day_sum", "watch")
PORT = 11
CHASSIS = "1820000000001"
IDS = itertools.count(1)


def history(*args, **options):
    return json.loads(run("nvlctl", "history", "--json", "--config", "/dev/null", *args,
                          **options).stdout)


def names(ranking):
    return [f"{link['node']}/{link['device']}/{link['port']}" for link in ranking["links"]]


def today_ms():
    """Midnight, UTC. Just before one, this waits for it, so that a test's dates hold."""
    wait_for(lambda: time.time() % 86400 < 86400 - 120, "midnight", timeout=180)
    return int(time.time()) // 86400 * DAY_MS


@functools.cache
def schema():
    """The statements that made a daemon's journal, its table of acknowledgements included."""
    with tempfile.TemporaryDirectory() as folder:
        with Daemon("--sim", "gb200-nvl72", "--sim-node", 0, "--history", folder) as daemon:
            run("nvlctl", "ack", "tray00", "--for", "1h", "--reason", "schema",
                "--socket", daemon.socket, "--config", "/dev/null")
        (path,) = Path(folder).glob("*.journal.sqlite")
        return [sql for sql, in query(path, "SELECT sql FROM sqlite_master WHERE sql NOT NULL")]


class Journal:
    """The file's clock is the true date, unless .boot() says otherwise."""

    def __init__(self, folder, host, ends_days_ago=0):
        Path(folder).mkdir(parents=True, exist_ok=True)
        self.path = Path(folder) / f"{host}.journal.sqlite"
        self.today = today_ms()
        self.end = int(time.time() * 1000) - ends_days_ago * DAY_MS
        self.db = sqlite3.connect(self.path)
        self.db.executescript("PRAGMA synchronous = OFF; PRAGMA application_id = 0x4e564c4a;"
                              "PRAGMA user_version = 1;" + ";".join(schema()))
        self.insert("host", id=next(IDS), name=host, simulated=0, clock_ms=self.end, last_seq=0,
                    boot_id="an earlier boot")
        self.insert("link_day_sum", summed_ms=None)
        self.boot(500)

    def __enter__(self):
        return self

    def __exit__(self, *error):
        with contextlib.closing(self.db):
            self.db.commit()

    def insert(self, table, **values):
        return self.db.execute(f"INSERT OR REPLACE INTO {table} ({', '.join(values)}) VALUES "
                               f"({', '.join('?' * len(values))})", list(values.values())).lastrowid

    def midnight(self, days_ago):
        return self.today - days_ago * DAY_MS

    def boot(self, days_ago, wrong_by_days=0):
        self.insert("boot", clock_ms=self.midnight(days_ago),
                    time_ms=self.midnight(days_ago - wrong_by_days))

    def device(self, uuid, slot, days, installed=True, gpu=3):
        first, last = self.midnight(days[0]), min(self.midnight(days[1] - 1) - 1, self.end)
        return self.insert("device", name=f"gpu{gpu}", uuid=uuid, chassis_serial=CHASSIS,
                           slot=slot, module_id=gpu + 1, installed=installed, state="ok",
                           first_ms=first, watched_ms=first, last_ms=last)

    def link(self, device, port=PORT, state="up", counters=("link_recoveries", "symbol_errors")):
        self.insert("link", device_id=device, kind="nvlink", number=port, state=state,
                    counters=json.dumps(dict.fromkeys(counters, 0)))

    def watch(self, device, days_ago, load=1.0, hours=24):
        first = self.midnight(days_ago)
        length = min(int(hours * HOUR_MS) - 1, self.end - first)
        self.insert("watch", device_id=device, clock_ms=first, last_ms=first + length,
                    watched_ms=length, loaded_ms=None if load is None else int(length * load))

    def day(self, device, days_ago, port=PORT, **values):
        start = self.midnight(days_ago)
        grew = any(values.get(key) for key in ("downs", "retrains", "errors"))
        row = {"downs": 0, "retrains": 0, "errors": 0, "effective_ber": 0, "raw_ber": 1e-12,
               "last_ms": min(start + DAY_MS - 1000, self.end) if grew else None, **values}
        self.insert("link_day", device_id=device, kind="nvlink", number=port, clock_ms=start, **row)

    def stay(self, uuid, slot, days, installed=True, gpu=3, load=1.0, hours=24, **daily):
        """A GPU whose link is watched on each of these days, and shows the same on each."""
        device = self.device(uuid, slot, days, installed, gpu)
        if installed:
            self.link(device)
        for days_ago in range(days[1], days[0] + 1):
            self.watch(device, days_ago, load, hours)
            self.day(device, days_ago, **daily)
        return device

    def growth(self, device, clock_ms, counter, count, port=PORT):
        self.insert("growth", clock_ms=clock_ms, device_id=device, kind="nvlink", number=port,
                    counter=counter, count=count, last_ms=clock_ms, time_ms=clock_ms)

    def ack(self, kind, part, time_ms, days=14, **more):
        record = {"kind": kind, **dict(zip(("node", "device", "port"), part.split("/"))),
                  "sequence": time_ms, "time_ms": time_ms, "reason": "RMA-123", **more}
        until_ms = time_ms + days * DAY_MS
        self.insert("acks", sequence=time_ms, kind=kind, node=record["node"], clock_ms=time_ms,
                    time_ms=time_ms, until_ms=until_ms if kind == "ack" else None,
                    keep_until_ms=until_ms, record=json.dumps(record))

    def make_older(self):
        """As a release that kept no days left it."""
        for table in (*NEW_TABLES, "acks"):
            self.db.execute(f"DROP TABLE {table}")
