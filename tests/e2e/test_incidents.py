# SPDX-License-Identifier: GPL-2.0
"""nvlctl incidents on real daemons: restarts, reboots, clocks, repairs and collected journals."""
import json
import shutil
import time

import pytest

from harness import run, wait_for
from harness.daemon import Daemon, daemons, peers
from harness.history import WrongClock
from harness.incidents import listing, only_incident, repeat_episodes
from harness.journal import GPU, LINK, Tray, pretend_reboot, query
from harness.verdict import check, place

HOUR_MS = 3600 * 1000
CULPRIT = ("tray14", "gpu3", "nvlink11")
PART = f"tray00/gpu{GPU}/nvlink{LINK}"


def now_ms():
    return int(time.time() * 1000)


def ended(incident):
    return "ended_ms" in incident


def sim_args(folder, number, fault=""):
    return ["--sim", "gb200-nvl72" + fault, "--sim-node", number, "--history", folder / str(number),
            *(["--sim-onset", 1] if fault else [])]


def sim_journal(folder, number):
    return folder / str(number) / f"tray{number:02}.simulated.journal.sqlite"


def restart(daemon, args, rebooted_journal=None):
    assert daemon.stop() == 0
    if rebooted_journal:
        pretend_reboot(rebooted_journal)
    daemon.args = args
    daemon.start()


def test_a_dead_link_of_a_rack_is_one_incident_through_its_trays_reboot(tmp_path):
    slow_clock = WrongClock(tmp_path, -7200)
    with daemons(18, lambda n: sim_args(tmp_path, n, ":link-down"),
                 env=lambda n: slow_clock.env if n == 3 else None) as rack:
        source = ("--peers", peers(rack))
        first = only_incident(*source, until=lambda found: len(found["victims"]) == 71)
        finding = check(*source)["findings"][0]
        for key in ("key", "rule", "severity", "suspect", "action", "slot"):
            assert first[key] == finding[key]
        assert place(first) == CULPRIT and not ended(first)
        assert "down for" not in first["summary"]

        # Any subset that holds the culprit gives its id, and a PART picks suspects and victims.
        assert only_incident("--peers", peers(rack[12:]))["id"] == first["id"]
        assert only_incident("tray03", *source)["id"] == first["id"]
        assert listing("tray14/gpu3/nvlink2", *source)["incidents"] == []

        assert rack[14].stop() == 0
        report = listing(*source)
        assert [host["origin"] for host in report["not_asked"]] == [rack[14].address]
        assert not report["complete"]
        assert [(found["rule"], len(found["victims"])) for found in report["incidents"]] == [
            ("tray-silent", 68)]
        assert "could not ask" in run("nvlctl", "incidents", *source).stdout

        pretend_reboot(sim_journal(tmp_path, 14))
        rack[14].args = sim_args(tmp_path, 14)
        rack[14].start()
        last = only_incident(*source, until=ended)
        assert (last["id"], last["began_ms"]) == (first["id"], first["began_ms"])
        assert (place(last), last["rule"], len(last["victims"])) == (CULPRIT, "link-down", 71)
        assert (last["ended_by"], last["reboots"]) == ("reboot", 1)
        text = run("nvlctl", "incidents", *source).stdout
        assert text.startswith("[simulated] 1 incident in the last 24 h, 0 ongoing")
        assert f"incident {first['id']}" in text and "71 on 18 hosts" in text

    # A file cannot say that its host's clock was wrong.
    shutil.rmtree(tmp_path / "3")
    collected = only_incident("--replay", tmp_path)
    assert (collected["id"], collected["ended_ms"]) == (first["id"], last["ended_ms"])
    assert len(collected["victims"]) == 67


def test_a_failed_switch_is_one_incident_and_so_is_a_reboot_of_many_trays(tmp_path):
    with daemons(3, lambda n: sim_args(tmp_path, n, ":switch-failed")) as rack:
        source = ("--peers", peers(rack))
        first = only_incident(*source, until=lambda found: len(found["victims"]) == 12)
        assert first["rule"] == "switch-down"
        for _ in range(2):
            for number, daemon in enumerate(rack):
                restart(daemon, sim_args(tmp_path, number), sim_journal(tmp_path, number))
            wait_for(lambda: all(map(ended, listing(*source)["incidents"])))
        switch, reboot = listing(*source)["incidents"]
    assert (switch["id"], switch["rule"], switch["reboots"]) == (first["id"], "switch-down", 3)
    assert (reboot["suspect"], reboot["summary"]) == ("3 trays", "rebooted together")


def test_effects_that_outlast_their_cause_are_no_second_incident(tmp_path):
    """The Xid is from before the daemon started, so it only warns once the GPU is back."""
    def args(number, fault=""):
        return ["--sim", "gb200-nvl72" + fault, *sim_args(tmp_path, number)[2:]]
    with daemons(2, lambda n: args(4 + n, ":gpu-lost")) as rack:
        first = only_incident("--peers", peers(rack))
        restart(rack[1], args(5))
        last = only_incident("--peers", peers(rack))
    assert (last["id"], last["rule"], len(last["victims"])) == (first["id"], "gpu-lost", 7)


def test_a_clique_split_is_kept_though_no_tray_can_see_it(tmp_path):
    numbers = [14, 15, 16, 17]
    with daemons(4, lambda n: sim_args(tmp_path, numbers[n], ":clique-split")) as rack:
        source = ("--peers", peers(rack))
        first = only_incident(*source)
        restart(rack[3], sim_args(tmp_path, 17))
        only_incident(*source, until=ended)
    last = only_incident("--replay", tmp_path)
    assert (last["id"], last["rule"], last["node"]) == (first["id"], "wrong-clique", "tray17")


def test_one_id_through_flapping_and_restarts_until_a_repair(tmp_path):
    with Tray(tmp_path) as tray:
        began_ms = now_ms()
        tray.count_recoveries(3)
        tray.wait_saved("SELECT 1 FROM episode WHERE kind = 'fault'")  # with no reader yet
        first = only_incident(*tray.source)
        assert first["severity"] == "warn" and began_ms - 1000 <= first["began_ms"] <= now_ms()

        tray.flap(2)
        with tray.stopped():
            pass
        tray.set_link("down")
        only_incident(*tray.source, until=lambda found: found["severity"] == "fail")
        tray.daemon.kill()
        tray.start()
        run("nvlctl", "ack", PART, "--for", "1d", "--reason", "RMA-1", "--socket",
            tray.daemon.socket)
        for source in (tray.source, ("--replay", tray.history)):
            worse = only_incident(*source)
            assert (worse["id"], worse["began_ms"]) == (first["id"], first["began_ms"])
            assert worse["rule"] == "link-down" and not ended(worse)
            assert worse["acknowledged"]["reason"] == "RMA-1"

        tray.set_link("up")
        run("nvlctl", "ack", PART, "--repaired", "--reason", "new cable", "--socket",
            tray.daemon.socket)
        repaired = only_incident(*tray.source, until=ended)
        assert (repaired["id"], repaired["ended_by"]) == (first["id"], "repaired")
        assert repaired["repair_reason"] == "new cable" and "acknowledged" not in repaired

        tray.set_link("down")
        old, new = listing(*tray.source)["incidents"]
        assert old["id"] == first["id"] != new["id"] and ended(old) and not ended(new)


def test_a_reboot_ends_an_incident_at_once_though_check_still_counts_its_errors(tmp_path):
    with Tray(tmp_path) as tray:
        tray.count_recoveries(3)
        tray.set_link("down")
        tray.fatal_xid()
        with tray.stopped():
            tray.reboot()
        incident = only_incident(*tray.source)
        assert (incident["ended_by"], incident["reboots"]) == ("reboot", 1)
        assert "cleared_ms" not in incident and tray.check()["verdict"] == "warn"


def test_a_repair_that_another_tray_stores_ends_the_incident(tmp_path):
    for name in "ab":
        (tmp_path / name).mkdir()
    with Tray(tmp_path / "a") as tray, Tray(tmp_path / "b", 1) as other:
        source = ("--peers", peers([tray.daemon, other.daemon]))
        tray.fatal_xid()
        first = only_incident(*source)
        run("nvlctl", "ack", PART, "--repaired", "--socket", other.daemon.socket, *source)
        repaired = only_incident(*source, until=ended)
        assert (repaired["id"], repaired["ended_by"]) == (first["id"], "repaired")
    assert only_incident("--replay", tmp_path)["ended_by"] == "repaired"


def test_a_new_gpu_in_the_slot_starts_another_incident(tmp_path):
    with Daemon(*sim_args(tmp_path, 14, ":link-down")) as daemon:
        source = ("--peers", daemon.address)
        first = only_incident(*source)
        restart(daemon, [*sim_args(tmp_path, 14, ":link-down"), "--sim-tray", 18],
                sim_journal(tmp_path, 14))
        wait_for(lambda: len(listing(*source)["incidents"]) == 2)
        old, new = listing(*source)["incidents"]
    assert (old["id"], old["ended_by"]) == (first["id"], "gpu-replaced")
    assert place(new) == CULPRIT and not ended(new)


def test_the_journal_of_a_tray_that_was_taken_away_still_names_its_fault(tmp_path):
    with daemons(2, lambda n: sim_args(tmp_path, 13 + n, ":link-down")) as rack:
        source = ("--peers", peers(rack))
        first = only_incident(*source, until=lambda found: len(found["victims"]) == 7)
        (tmp_path / "new").mkdir()
        restart(rack[1], [*sim_args(tmp_path / "new", 14), "--sim-tray", 18])
        orphan = only_incident(*source)
        assert (orphan["rule"], len(orphan["victims"])) == ("cause-unseen", 4)
        whole = only_incident(*source, "--history", tmp_path / "14")
    assert (whole["id"], whole["ended_by"]) == (first["id"], "gpu-replaced")
    assert place(whole) == CULPRIT and len(whole["victims"]) == 7


def test_an_upgraded_journal_says_what_it_did_not_watch(tmp_path):
    with Tray(tmp_path) as tray:
        tray.fatal_xid()
        with tray.stopped():
            tray.reboot()
        with tray.stopped():
            for table in ("episode", "episode_evidence", "episode_hardware", "episode_watch"):
                query(tray.path, f"DROP TABLE {table}")
            assert listing("--replay", tray.history)["not_watched"] == [{"node": "tray00"}]
            text = run("nvlctl", "incidents", "--replay", tray.history).stdout
            assert text.startswith("nothing on record") and "not watched" in text
            upgraded_ms = now_ms()
        # The fatal Xids that its snapshots still show become incidents.
        incident = only_incident(*tray.source)
        assert (incident["xid"]["code"], incident["ended_by"]) == (149, "reboot")
        assert listing(*tray.source)["not_watched"][0]["until_ms"] >= upgraded_ms


def test_a_collected_journal_does_not_vouch_for_the_time_since_it_was_copied(tmp_path):
    with Daemon(*sim_args(tmp_path, 0)) as daemon:
        wait_for(lambda: "until_ms" in listing("--peers", daemon.address)["not_watched"][0])
    stopped_ms = now_ms()
    query(sim_journal(tmp_path, 0), "UPDATE episode_watch SET first_ms = first_ms - ?",
          100 * HOUR_MS)
    query(sim_journal(tmp_path, 0), "UPDATE boot SET time_ms = time_ms - ?", 48 * HOUR_MS)
    report = listing("--replay", tmp_path, "--since", "24h")
    (gap,) = report["not_watched"]
    assert not report["complete"] and gap["until_ms"] == report["time_ms"]
    assert abs(gap["from_ms"] - (stopped_ms - 48 * HOUR_MS)) < HOUR_MS
    text = run("nvlctl", "incidents", "--replay", tmp_path, "--since", "24h").stdout
    assert "nothing on record" in text and "not watched after" in text


def test_a_long_silence_is_an_incident_and_a_restart_is_not(tmp_path):
    clock = WrongClock(tmp_path, 0)
    with Daemon(*sim_args(tmp_path, 0), env=clock.env) as daemon:
        source = ("--peers", daemon.address)
        restart(daemon, daemon.args)
        assert listing(*source)["incidents"] == []
        assert daemon.stop() == 0
        clock.set(600)
        daemon.start()
        silence = only_incident(*source)
    assert (silence["rule"], silence["summary"]) == ("tray-silent", "was silent")
    assert 600000 <= silence["ended_ms"] - silence["began_ms"] < 660000


def test_times_follow_a_clock_that_is_set_right(tmp_path):
    clock = WrongClock(tmp_path, -86400 * 30)
    began_ms = now_ms()
    with Daemon(*sim_args(tmp_path, 14, ":link-down"), env=clock.env) as daemon:
        first = only_incident("--peers", daemon.address,
                              until=lambda found: len(found["victims"]) == 3)
        clock.set(0)
        assert only_incident("--peers", daemon.address)["id"] == first["id"]
    for found in first, only_incident("--replay", tmp_path):
        assert began_ms - 5000 < found["began_ms"] < now_ms() + 5000
        assert len(found["victims"]) == 3


def test_a_storm_stays_within_ten_megabytes_and_says_what_is_gone(tmp_path):
    path = sim_journal(tmp_path, 14)
    with Daemon(*sim_args(tmp_path, 14, ":link-down")) as daemon:
        source = ("--peers", daemon.address)
        first = only_incident(*source)
        assert daemon.stop() == 0
        repeat_episodes(path, path, range(-3000 * HOUR_MS, 0, HOUR_MS))
        daemon.start()
        report = listing(*source, "--since", "365d")
    (size,), = query(path, "SELECT sum(pgsize) FROM dbstat WHERE name LIKE '%episode%'")
    assert 2e6 < size < 10e6
    kept = report["incidents"]
    assert 500 < len(kept) < 3000 and {place(found) for found in kept} == {CULPRIT}
    assert kept[-1]["id"] == first["id"]
    assert kept[0]["began_ms"] - HOUR_MS <= report["not_watched"][0]["until_ms"]


@pytest.fixture(scope="module")
def forgetful():
    with Daemon("--sim", "gb200-nvl72", "--sim-node", 0) as daemon:
        yield daemon


def test_a_daemon_with_no_history_folder_says_so(forgetful):
    report = listing("--peers", forgetful.address)
    assert "no history folder" in report["incomplete"][0]["reason"] and report["simulated"]
    status, text = forgetful.request("/v1/incidents?since=1h")
    assert status == 200 and json.loads(text)["watched_since_ms"] <= now_ms()
    assert forgetful.request("/v1/incidents?since=soon")[0] == 400


@pytest.mark.parametrize("args, told", [
    (["--since", "yesterday"], "ms, s, m, h or d"),
    (["--at", "03:12"], "--since"),
    (["tray99"], "tray00"),
    (["tray00/gpu9"], "gpu3"),
    (["tray00", "tray01"], "one PART"),
])
def test_bad_input_lists_the_choices(forgetful, args, told):
    result = run("nvlctl", "incidents", *args, "--peers", forgetful.address, status=2)
    assert told in result.stderr and not result.stdout
