# SPDX-License-Identifier: GPL-2.0
"""A journal from before incidents named jobs is read, and written on, with nothing lost."""
from pathlib import Path

from harness import run
from harness.daemon import Daemon
from harness.incidents import listing
from harness.journal import query

NAME = "tray14.simulated.journal.sqlite"
STORED = Path(__file__).parent / "journal-without-jobs" / f"{NAME}.zst"


def assert_holds_its_incident(folder):
    [incident] = [found for found in listing("--replay", folder)["incidents"]
                  if found["id"] == "2f82c161"]
    assert (incident["key"], incident["began_ms"], incident["xid"]["code"]) == (
        "link:tray14/gpu3/nvlink11", 1798709322278, 149)
    assert {victim["device"] for victim in incident["victims"]} == {"gpu0", "gpu1", "gpu2"}
    assert "jobs" not in incident


def test_a_journal_without_jobs(tmp_path):
    path = tmp_path / NAME
    run("zstd", "-d", STORED, "-o", path)
    events = query(path, "SELECT seq, kind, text FROM event")
    assert_holds_its_incident(tmp_path)

    with Daemon("--sim", "gb200-nvl72", "--sim-node", 14, "--history", tmp_path) as daemon:
        listing("--peers", daemon.address)
    assert query(path, "SELECT 1 FROM episode_job")
    assert events and set(events) <= set(query(path, "SELECT seq, kind, text FROM event"))
    assert_holds_its_incident(tmp_path)
