# SPDX-License-Identifier: GPL-2.0
"""nvlctl ack against real daemons. tests/unit/test_acks.c has the rules in detail."""
import contextlib
import json
import os

import pytest

from harness import run, wait_for
from harness.daemon import Daemon, daemons, peers, sim_rack
from harness.history import WrongClock
from harness.journal import Tray, query
from harness.rack import Reader
from harness.verdict import check, only_finding

LINK = "tray14/gpu3/nvlink11"
TRAY_LINK = "tray00/gpu1/nvlink5"
DAY_MS = 86400000
NO_FILES = ("--config", os.devnull, "--kernel-log", "none")


def ack(daemon, *args, rack=None, **options):
    source = ("--peers", peers(rack or [daemon]))
    return run("nvlctl", "ack", *NO_FILES, "--socket", daemon.socket, *source, *args, **options)


def listed(*rack):
    return json.loads(ack(rack[0], "--list", "--json", rack=rack).stdout)["acks"]


def verdict(rack, word, *args):
    def attempt():
        report = check("--peers", peers(rack), *args)
        return report["verdict"] == word and report
    return wait_for(attempt, f"the verdict {word}")


def ack_until(daemon, word, *args, rack):
    """On a busy machine a peer may answer too late to be seen, so ask as an operator would."""
    def attempt():
        result = ack(daemon, *args, "--json", rack=rack, status=None)
        return not result.returncode and json.loads(result.stdout)["verdict"] == word and result
    return json.loads(wait_for(attempt, f"the verdict {word} after ack").stdout)


def post(daemon, body, tcp=False):
    with contextlib.closing(daemon.connect(tcp)) as connection:
        connection.request("POST", "/v1/ack", body if isinstance(body, str) else json.dumps(body))
        reply = connection.getresponse()
        return reply.status, reply.read().decode()


def record(**changes):
    return {"kind": "ack", "node": "tray03", "reason": "x", "time_ms": 0, "until_ms": DAY_MS,
            "keep_until_ms": DAY_MS, **changes}


@pytest.fixture(scope="module")
def lone():
    with Daemon("--sim", "gb200-nvl72:link-down", "--sim-node", 14, tcp=True) as daemon:
        yield daemon


def test_a_link_waits_for_its_replacement_and_its_tray_is_swapped():
    with sim_rack("--interval", 2, sim="gb200-nvl72:link-down") as rack:
        verdict(rack, "fail")
        made = ack_until(rack[0], "pass", LINK, "--for", "14d", "--reason", "RMA-123", rack=rack)
        assert made["simulated"] and not made["saved"] and "memory only" in made["warnings"][0]
        gpu = rack[14].snapshot()["nodes"][0]["devices"][3]
        for key in ("uuid", "serial", "chassis_serial", "slot", "tray", "module_id"):
            assert made["ack"][key] == gpu[key]
        assert made["ack"]["until_ms"] - made["ack"]["time_ms"] == 14 * DAY_MS

        finding = only_finding(verdict(rack, "pass"))
        assert finding["severity"] == "fail" and len(finding["victims"]) == 71
        assert finding["acknowledged"]["reason"] == "RMA-123"
        assert finding["acknowledged"]["until_ms"] == made["ack"]["until_ms"]
        assert only_finding(verdict(rack, "fail", "--node", "tray14"))["acknowledged"]

        # Off, it is first a peer that goes by its socket, and then listed by nobody.
        rack[14].stop()
        others = rack[:14] + rack[15:]
        verdict(rack, "unknown")
        refusal = ack(rack[1], "tray41", "--for", "1h", "--reason", "x", rack=rack, status=2)
        assert "tray13" in refusal.stderr and "tray14" in refusal.stderr.split("not answering")[1]
        ack_until(rack[1], "pass", "tray14", "--for", "1h", "--reason", "swap", rack=rack)
        for view in rack, others:
            report = verdict(view, "pass")
            assert all(finding["acknowledged"] for finding in report["findings"])
            assert "not-run" not in {each["result"] for each in report["checks"]}
        ack_until(rack[2], "unknown", "tray14", "--clear", rack=rack)
        wait_for(lambda: not listed(*rack), "an empty list")

        # Named as the peer that it is, it still gets the position by which the alerts know it.
        entry = rack[14].address
        made = ack_until(rack[1], "pass", entry, "--for", "1h", "--reason", "swap", rack=rack)
        assert made["ack"]["tray"] == 14


def test_a_tray_that_is_already_off_is_acknowledged_with_its_victims(tmp_path):
    config = tmp_path / "conf"
    config.write_text("[rack]\ntrays = 4\n")
    with daemons(4, lambda n: ["--sim", "gb200-nvl72:link-down", "--sim-node", 12 + n,
                               "--sim-onset", 0.001, "--config", config]) as rack:
        wait_for(lambda: [len(each.get("victims", []))
                          for each in check("--peers", peers(rack))["findings"]] == [15], "victims")
        rack[2].stop()
        made = ack_until(rack[0], "pass", "tray14", "--for", "1h", "--reason", "swap", rack=rack)
        assert len(made["findings"][0]["victims"]) == 12

        # With one tray fewer declared, its record does not stand in for the next one to go.
        rack[3].stop()
        config.write_text("[rack]\ntrays = 3\n")
        wait_for(lambda: all(each.snapshot()["nodes"][0]["rack_trays"] == 3 for each in rack[:2]))
        assert [each.get("acknowledged") for each in check("--peers", peers(rack[:2]))["findings"]
                if each["rule"] == "trays-missing"] == [None]


def test_the_text_marks_the_finding_and_a_reason_stays_text(lone):
    reason = "RMA \x1b[2J\n'\"; DROP TABLE acks; %s $(id)"
    shown = "RMA ?[2J?'\"; DROP TABLE acks; %s $(id)"
    assert "covered  fail link-down" in ack(lone, LINK, "--for", "1h", "--reason", reason).stdout
    text = run("nvlctl", "check", *NO_FILES, "--peers", lone.address, status=None).stdout
    assert "(Xid 149, signal) [acknowledged]\n  reason   " + shown in text
    assert f"[simulated] {LINK} acknowledged until" in ack(lone, "--list", "tray14").stdout
    assert [each["reason"] for each in listed(lone)] == [shown]
    assert "\x1b" not in lone.process.output()

    warned = ack(lone, "tray14", "--for", "1h", "--reason", "swap")
    assert "before you power it off, run the same command on another tray" in warned.stderr
    assert "covers none" in ack(lone, "tray14/gpu0/nvlink0", "--for", "1h", "--reason", "x").stderr
    ack(lone, "tray14", "--clear")
    assert "Nothing is acknowledged" in ack(lone, "--list").stdout


@pytest.mark.parametrize("args, told", [
    (("tray99", "--for", "1h", "--reason", "x"), "the hosts are: tray14"),
    (("tray14/gpu4", "--repaired"), "gpu0, gpu1, gpu2, gpu3"),
    (("tray14/gpu3/nvlink18", "--repaired"), "nvlink16, nvlink17"),
    (("tray03/gpu4", "--repaired"), "gpu0, gpu1, gpu2, gpu3"),
    (("a/b/c/d", "--repaired"), "tray14/gpu3/nvlink11"),
    ((LINK, "--for", "2w", "--reason", "x"), "ms, s, m, h or d"),
    ((LINK, "--for", "0", "--reason", "x"), "from 1 s to 365 days"),
    ((LINK, "--for", "366d", "--reason", "x"), "from 1 s to 365 days"),
    ((LINK, "--for", "1h"), "needs a --reason"),
    ((LINK, "--for", "1h", "--reason", "x" * 256), "255 bytes"),
    ((LINK,), "give one of"),
    ((LINK, "--clear", "--repaired"), "give one of"),
    (("--repaired",), "give one PART"),
    (("tray14/gpu1", "--clear"), "is not acknowledged"),
], ids=lambda value: " ".join(value)[:40] if isinstance(value, tuple) else "")
def test_a_mistake_is_named_and_changes_nothing(lone, args, told):
    before = lone.request("/v1/acks")[1].partition('"acks"')[2]
    assert told in ack(lone, *args, status=2).stderr
    assert lone.request("/v1/acks")[1].partition('"acks"')[2] == before


def test_a_host_of_another_rack_is_refused(lone):
    with Daemon("--sim", "gb200-nvl72", "--sim-racks", 2, "--sim-node", 20) as other:
        name = other.snapshot()["nodes"][0]["name"]
        wait_for(lambda: "not in the same rack" in ack(
            lone, name, "--for", "1h", "--reason", "x", rack=[lone, other], status=2).stderr)


def test_the_daemon_checks_a_record_and_keeps_its_limits():
    with Daemon("--sim", "gb200-nvl72", "--sim-node", 0, tcp=True) as daemon:
        assert post(daemon, record(), tcp=True)[0] == 403
        assert daemon.request("/v1/ack")[0] == 405
        for body in ["", "[]", "{", record(kind="mute"), record(node=""), record(port="nvlink1"),
                     record(until_ms=0), record(keep_until_ms=400 * DAY_MS), record(reason=7),
                     record(sequence=2**60), record(covers=[{}] * 257)]:
            assert post(daemon, body)[0] == 400, body
        assert post(daemon, " " * 300000)[0] == 413
        assert not listed(daemon)

        for number in range(128):
            assert post(daemon, record(device=f"gpu{number}"))[0] == 200
        status, text = post(daemon, record(device="gpu128"))
        assert status == 409 and "128" in text
        assert post(daemon, record(device="gpu5", reason="renewed"))[0] == 200
        assert len(listed(daemon)) == 128
        assert post(daemon, record(kind="clear"))[0] == 200
        assert len(daemon.snapshot()["nodes"][0]["acks"]) == 1


@pytest.mark.skipif(os.geteuid() != 0, reason="changing users needs root")
def test_it_needs_the_rights_of_release(lone):
    lone.socket.chmod(0o666)
    told = run("curl", "-s", "--noproxy", "*", "--unix-socket", lone.socket, "-d",
               json.dumps(record()), "http://localhost/v1/ack", user=4242, cwd="/")
    assert "only root" in told.stdout
    assert not listed(lone)


def test_an_open_reader_and_a_recording_follow_it(tmp_path):
    def acks(snapshot):
        return snapshot["nodes"][0].get("acks", []) if snapshot.get("nodes") else []

    with Daemon("--sim", "gb200-nvl72:link-slow", "--sim-node", 0, "--interval", 0.1,
                "--history", tmp_path) as daemon:
        with Reader("--config", os.devnull, "--peers", daemon.address) as reader:
            reader.read()
            ack(daemon, "tray00", "--for", "1h", "--reason", "swap")
            (first,) = acks(reader.until(acks))
            reader.until(lambda snapshot: acks(snapshot)[0]["age_ms"] > first["age_ms"] + 500)
        assert daemon.stop() == 0
    frames = run("nvlctl", "show", *NO_FILES, "--json", "--follow", "--replay", tmp_path).stdout
    assert acks(json.loads(frames.splitlines()[-1]))[0]["reason"] == "swap"


def test_it_outlasts_a_crash_and_a_lost_file_and_then_expires(tmp_path):
    clock = WrongClock(tmp_path, -3 * 86400)
    history = tmp_path / "history"
    path = history / "tray14.simulated.journal.sqlite"
    with Daemon("--sim", "gb200-nvl72:link-slow", "--sim-node", 14, "--history", history,
                env=clock.env) as daemon:
        made = json.loads(ack(daemon, "tray14", "--for", "1d", "--reason", "one", "--json").stdout)
        assert made["saved"]
        daemon.kill()
        daemon.start()
        # By the reader's clock it would have expired two days ago.
        (kept,) = wait_for(lambda: listed(daemon), "the journal")
        assert kept["until_ms"] == made["ack"]["until_ms"] and kept["left_ms"] < DAY_MS

        ack(daemon, "tray14", "--for", "2d", "--reason", "two")
        assert query(path, "SELECT kind, node, reason FROM acks") == [
            ("ack", "tray14", "one"), ("ack", "tray14", "two")]
        path.unlink()
        ack(daemon, "tray14/gpu0", "--repaired")
        wait_for(lambda: path.exists() and '"two"' in daemon.request("/v1/acks")[1], "a new file")

        clock.set(-10 * 86400)
        assert listed(daemon)[0]["left_ms"] < 2 * DAY_MS
        clock.set(-86400 + 60)
        wait_for(lambda: not listed(daemon), "the expiry")
        assert "tray14 expired" in ack(daemon, "--list", "--all").stdout


def test_a_repair_sets_the_past_aside_and_a_relapse_counts(tmp_path):
    def rules():
        return [line for line in tray.daemon.request("/metrics")[1].splitlines()
                if 'key="link:' in line]

    def findings(*args):
        report = check(*tray.source, "--threshold", "incident_seconds=1", *args)
        return [each for each in report["findings"] if each["rule"] != "trays-missing"]

    with Tray(tmp_path) as tray:
        tray.flap(4)
        tray.fatal_xid()
        tray.count_recoveries(70)
        (finding,) = wait_for(lambda: [each for each in findings() if "past" in each], "quiet")
        command = f"nvlctl ack {TRAY_LINK} --repaired"
        assert finding["severity"] == "fail" and finding["past"]["command"] == command
        assert command in run("nvlctl", "check", *NO_FILES, *tray.source, "--threshold",
                              "incident_seconds=1", status=2).stdout
        ack(tray.daemon, TRAY_LINK, "--for", "14d", "--reason", "RMA-123")
        with tray.stopped():
            pass
        assert findings()[0]["acknowledged"] and rules()

        assert not ack(tray.daemon, TRAY_LINK, "--repaired").stderr
        wait_for(lambda: not rules(), "the metrics")
        report = tray.check()
        assert report["verdict"] == "pass" and not listed(tray.daemon)
        assert "cleared by a repair" in report["cleared"][0]["summary"]
        assert tray.events("xid") and query(
            tray.path, "SELECT sum(count) FROM growth WHERE counter = 'link_recoveries'") == [(70,)]

        with tray.stopped():
            tray.reboot()
        assert tray.check()["verdict"] == "pass"
        tray.count_recoveries(2)
        finding = only_finding(tray.check())
        assert (finding["severity"], finding["summary"][:17]) == ("warn", "retrained 2 times")
        tray.fatal_xid()
        assert tray.check()["verdict"] == "fail"


def test_errors_just_after_a_repair_are_judged_by_their_own_peak(tmp_path):
    def count_errors(count):
        with tray.double.edit():
            tray.link.counters["symbol_errors"] = count
        wait_for(lambda: tray.port()["counters"]["symbol_errors"] == count, "the counter")
        return only_finding(tray.check())["severity"]

    with Tray(tmp_path) as tray:
        assert count_errors(10**9) == "fail"
        ack(tray.daemon, "tray00/gpu1", "--repaired")
        assert count_errors(10**9 + 1) == "warn"
        assert count_errors(10**9 + 10**6) == "fail"


def test_a_repair_may_be_recorded_on_another_tray(tmp_path):
    with Tray(tmp_path) as tray, Tray(tmp_path, 1, history=tmp_path / "other") as other:
        rack = [tray.daemon, other.daemon]
        tray.count_recoveries(70)
        verdict(rack, "fail", "--node", "tray00")

        def repair():
            told = ack(other.daemon, TRAY_LINK, "--repaired", rack=rack).stderr
            assert "run the same command on tray00" in told
            return check("--peers", peers(rack), "--node", "tray00")["verdict"] == "pass"
        wait_for(repair, "the repair")
        tray.count_recoveries(71)
        verdict(rack, "fail", "--node", "tray00")
