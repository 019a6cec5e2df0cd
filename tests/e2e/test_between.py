# SPDX-License-Identifier: GPL-2.0
"""What lies between two times: nvlctl diff over a fault that came and went, and --at."""
import json

import pytest

from harness import run
from harness.recording import START_MS, write_recording

UTC = {"TZ": "UTC"}
XID = {"kind": "xid", "code": 149, "device": "gpu0", "pci": "0009:01:00.0",
       "text": "NETIR_LINK_EVT Fatal XC0 i0 Link 00 (0x004505c6 0x00000000 0x00000000 0x00000000 "
               "0x00000000 0x00000000)"}
REBOOT = {"kind": "reboot"}


def change(before, after):
    return {"kind": "port-state", "device": "gpu0", "port": "nvlink0", "from": before, "to": after}


def sample(now, events=(), state="up", recoveries=0, interval=1, name="host"):
    """One host at this second. events are (second, event); those of the last hour are listed."""
    links = [{"kind": "nvlink", "index": index, "state": state if not index else "up",
              "counters": {"link_recoveries": recoveries if not index else 0},
              "recent": {"errors_counted": True}} for index in range(2)]
    gpu = {"name": "gpu0", "type": "gpu", "state": "ok", "pci": XID["pci"], "window_ms": 60000,
           "ports": links}
    listed = [{**event, "seq": seq, "time_ms": START_MS + when * 1000,
               "age_ms": (now - when) * 1000}
              for seq, (when, event) in enumerate(events, 1) if 0 <= now - when <= 3600]
    return {"schema": 1, "interval_ms": interval * 1000, "nodes": [
        {"name": name, "state": "live", "age_ms": 0, "devices": [gpu], "events": listed}]}


def diff(*args, status=1):
    return json.loads(run("nvlctl", "diff", "--json", *args, status=status).stdout)


def kinds(document):
    return [(event["kind"], event["count"]) for event in document["between"]["events"]]


def test_a_flap_between_two_equal_ends_is_shown(tmp_path):
    events = [(2, change("up", "down")), (3, change("down", "up")), (5, change("up", "down")),
              (6, change("down", "up"))]
    path = write_recording(tmp_path / "job.nvlrec", {n: sample(n, events) for n in range(10)})
    document = diff(path)
    assert document["changes"] == [] and kinds(document) == [("port-state", 2)] * 2
    assert "host gpu0 nvlink0 port-state up -> down (2 times, until 2026-03-01T03:11:05Z)" in run(
        "nvlctl", "diff", path, status=1).stdout
    assert kinds(diff(path, "--from", "+3", "--to", "+5")) == [("port-state", 1)]
    assert kinds(diff(path, "--from", "+6", status=0)) == []


def test_a_reboot_hides_neither_the_xid_nor_the_errors_hours_later(tmp_path):
    events = [(3000, XID), (4200, REBOOT)]
    path = write_recording(tmp_path / "night.nvlrec", {
        n: sample(n, events, recoveries=7 if 2400 <= n <= 3000 else 0, interval=60)
        for n in [*range(0, 3001, 60), *range(4200, 12001, 60)]})
    document = diff(path)
    assert document["changes"] == [] and kinds(document) == [("xid", 1), ("reboot", 1)]
    assert document["between"]["events"][0]["text"] == XID["text"]
    assert document["between"]["links"] == [{"node": "host", "device": "gpu0", "port": "nvlink0",
                                             "growth": {"link_recoveries": 7}, "reset": True}]
    assert document["between"]["silences"] == [
        {"node": "host", "from_ms": START_MS + 3000_000, "to_ms": START_MS + 4200_000}]


def test_two_snapshots_show_the_new_events_and_say_what_they_cannot_see(tmp_path):
    events = [(0, XID), (20, REBOOT)]
    for now in (1, 30, 9000):
        (tmp_path / f"{now}.json").write_text(json.dumps(
            {**sample(now, events), "time_ms": START_MS + now * 1000}))
    near = diff(tmp_path / "1.json", tmp_path / "30.json")
    assert kinds(near) == [("reboot", 1)] and "between_incomplete" not in near
    assert diff(tmp_path / "1.json", tmp_path / "9000.json", status=0)["between_incomplete"]


def test_a_storm_of_one_xid_is_folded_in_text_and_whole_in_json(tmp_path):
    def rack(now):
        return {**sample(now), "nodes": [sample(now, [(1, XID)], name=f"tray{n:02}")["nodes"][0]
                                         for n in range(18)]}
    path = write_recording(tmp_path / "rack.nvlrec", {0: rack(0), 2: rack(2)})
    text = run("nvlctl", "diff", path, status=1).stdout
    assert text.count("NETIR_LINK_EVT") == 4 and "14 more of Xid 149, on 14 hosts" in text
    assert len(diff(path)["between"]["events"]) == 18


def test_at_names_the_cause_and_not_the_victim_that_logged_first(tmp_path):
    echo = {**XID, "code": 145,
            "text": "RLW_SRC_TRACK Nonfatal XC0 i0 Link 01 (0x040828e2 0x00000008 "
                    "0x00000000 0x00000000 0x00000000 0x00000000)"}
    path = write_recording(tmp_path / "job.nvlrec", {
        n: sample(n, [(2, echo), (3, XID)], state="down" if n >= 3 else "up") for n in range(6)})
    assert "Xid 145" in run("nvlctl", "check", "--replay", path, "--at", "+2", status=None).stdout
    (line,) = run("nvlctl", "show", "--replay", path, "--at", "start").stderr.splitlines()
    assert "03:11:03Z shows it: fail host gpu0 nvlink0 down" in line


@pytest.fixture(scope="module")
def fails_at_03_12_40(tmp_path_factory):
    return write_recording(tmp_path_factory.mktemp("at") / "job.nvlrec", {
        n + 0.25: sample(n, state="down" if n >= 100 else "up") for n in range(20, 190)})


@pytest.mark.parametrize("command", [["check", "--json"], ["show", "--json"], ["topo", "--json"],
                                     ["report", "--node", "host", "--json"]], ids=lambda c: c[0])
def test_at_says_that_a_fault_follows_within_the_minute(fails_at_03_12_40, command):
    told = run("nvlctl", *command, "--replay", fails_at_03_12_40, "--at", "03:12", env=UTC,
               status=None)
    assert json.loads(told.stdout)["schema"] == 1
    (line,) = told.stderr.splitlines()
    assert "--at 2026-03-01T03:12:41Z shows it: fail host gpu0 nvlink0 down" in line


@pytest.mark.parametrize("time, failing", [("03:11", False), ("2026-03-01T03:12:41Z", True),
                                           ("03:13", True)])
def test_at_is_quiet_when_nothing_new_follows(fails_at_03_12_40, time, failing):
    """The recording starts at 03:11:20, which is within the minute 03:11."""
    told = run("nvlctl", "check", "--replay", fails_at_03_12_40, "--at", time, env=UTC, status=None)
    assert told.stdout.startswith("FAIL") == failing and told.stdout and not told.stderr
