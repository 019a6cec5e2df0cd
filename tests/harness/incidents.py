# SPDX-License-Identifier: GPL-2.0
"""nvlctl incidents, and journals in which a daemon's episodes are repeated over a long time."""
import contextlib
import json
import random
import sqlite3

from harness import run, wait_for


def listing(*args, **options):
    return json.loads(run("nvlctl", "incidents", "--json", *args, **options).stdout)


def only_incident(*args, until=lambda incident: True):
    """The one incident that is listed, once until() holds for it."""
    seen = []

    def attempt():
        seen[:] = listing(*args)["incidents"]
        return len(seen) == 1 and until(seen[0]) and seen[0]
    try:
        return wait_for(attempt, "one incident")
    except AssertionError as error:
        brief = [{**item, "victims": len(item["victims"])} for item in seen]
        raise AssertionError(f"{error}: {brief}")


def repeat_episodes(source, target, shifts_ms, lasts_ms=60000):
    """Add source's faults and effects to target once for each shift, as ended and with new ids."""
    with contextlib.closing(sqlite3.connect(source)) as db:
        episodes = db.execute("SELECT id, kind, began_ms, merged_into, finding FROM episode "
                              "WHERE kind IN ('fault', 'effect')").fetchall()
        evidence = [row for row in db.execute(
            "SELECT time_ms, last_ms, rank, hardware, snapshot FROM episode_evidence")
            if any(str(episode[0]) in row[-1] for episode in episodes)]
        hardware = db.execute("SELECT * FROM episode_hardware").fetchall()
    with contextlib.closing(sqlite3.connect(target)) as db, db:
        db.executemany("INSERT OR IGNORE INTO episode_hardware VALUES (?, ?)", hardware)
        for shift in shifts_ms:
            ids = {episode[0]: random.getrandbits(48) for episode in episodes}
            for old, kind, began, merged, finding in episodes:
                db.execute("INSERT INTO episode "
                           "VALUES (?, ?, ?, 0, ?, ?, 'recovered', ?, ?, 0, NULL)",
                           (ids[old], kind, began + shift, began + shift + lasts_ms,
                            began + shift + lasts_ms, ids.get(merged), finding))
            for time_ms, last_ms, rank, host, text in evidence:
                for old, new in ids.items():
                    text = text.replace(str(old), str(new))
                db.execute("INSERT INTO episode_evidence VALUES (NULL, ?, ?, ?, 0, ?, ?)",
                           (time_ms + shift, last_ms + shift, rank, host, text))
        db.execute("UPDATE episode_watch SET first_ms = min(first_ms, ?)",
                   (min((episode[2] for episode in episodes), default=2**53) + min(shifts_ms),))
