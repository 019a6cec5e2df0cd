# SPDX-License-Identifier: GPL-2.0
"""Bug reports, alone and as a rack in a folder or an archive, in every program."""
import gzip
import json
import os
import shutil
from datetime import timedelta, timezone
from pathlib import Path

import pytest

from harness import BIN, nvml, run, show
from harness.bug_report import CAUSE, FAULT_AT, WHEN, rack, report, write_rack
from harness.daemon import Daemon
from harness.tmux import Terminal
from harness.verdict import check, echo, explain, link_down, only_finding, place


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    return write_rack(tmp_path_factory.mktemp("rack") / "reports")


def assert_names_the_cause(verdict):
    finding = only_finding(verdict)
    assert (verdict["verdict"], place(finding)) == ("fail", CAUSE)
    assert len({place(victim) for victim in finding["victims"]}) == 71
    assert finding["began"] == f"{FAULT_AT:%FT%TZ}"
    assert (verdict["covers"]["gpus_reporting"], verdict["covers"]["links_up"]) == (72, 1295)


def test_eighteen_reports_give_one_cause_and_its_victims(reports):
    assert_names_the_cause(explain(reports))
    assert_names_the_cause(explain(*sorted(reports.glob("*/*"), reverse=True)))
    assert_names_the_cause(check("--replay", reports))


@pytest.mark.parametrize("system, links", [("gb200-nvl72", 1296), ("vr-nvl72", 2592)])
def test_a_healthy_rack_passes(tmp_path, system, links):
    verdict = explain(write_rack(tmp_path, faulty=False, system=system))
    assert (verdict["verdict"], verdict["covers"]["links_up"]) == ("pass", links)


@pytest.mark.parametrize("pack", ["tar", "gztar", "bztar", "xztar", "zip"])
def test_an_archive_of_them_is_read_in_place(reports, tmp_path, pack):
    archive = Path(shutil.make_archive(tmp_path / "rack", pack, reports))
    assert_names_the_cause(explain(archive, cwd=tmp_path, env={"TMPDIR": "/nonexistent"}))
    assert list(tmp_path.iterdir()) == [archive]


def test_an_archive_comes_through_a_pipe(reports):
    command = 'tar --zstd -cf - -C "$1" . | "$0" explain --json'
    assert_names_the_cause(json.loads(run("sh", "-c", command, BIN / "nvlctl", reports,
                                          status=2).stdout))


def test_each_trays_own_time_zone_is_used(tmp_path):
    for n, (host, machine, messages) in enumerate(rack()):
        when = WHEN.astimezone(timezone(timedelta(hours=n - 9)))
        (tmp_path / host).write_text(report(host, machine, messages, when))
    assert_names_the_cause(explain(tmp_path))


def test_nvltop_opens_them_as_one_rack(reports):
    with Terminal("nvltop", "--replay", reports) as top:
        top.expect("GB200 NVL72", "72/72 GPUs", "1295/1296 links", "tray03 gpu1 nvlink5")
        for view in "123456":
            top.press(view)
            top.expect("saved output from 2026-03-09")
        top.quit()


@pytest.mark.parametrize("verb", ["show", "topo", "report", "check"])
def test_every_view_says_that_it_is_saved_and_from_when(reports, verb):
    text = run("nvlctl", verb, "--replay", reports, status=None).stdout
    assert "SAVED output from 2026-03-09T10:30:00Z" in text


def test_a_recording_of_them_is_still_saved_output(reports, tmp_path):
    run("nvlctl", "record", "--replay", reports, "-o", tmp_path / "rack.nvlrec")
    verdict = check("--replay", tmp_path / "rack.nvlrec")
    assert_names_the_cause(verdict)
    assert "[saved]" in verdict["headline"]


def loaded(daemon):
    maps = Path(f"/proc/{daemon.process.pid}/maps").read_text()
    return {name for name in ("libarchive", "libexpat") if name in maps}


def test_nvld_serves_them_and_loads_the_libraries_only_for_that(reports, tmp_path):
    with Daemon("--replay", reports) as daemon:
        assert_names_the_cause(check("--socket", daemon.socket))
        assert 'replayed="true"' in daemon.request("/metrics")[1]
        assert loaded(daemon) == {"libarchive"}
    with Daemon("--source", "nvml", env=nvml.Double(tmp_path, "gb200").env) as daemon:
        assert len(show("--socket", daemon.socket)["nodes"]) == 1
        assert loaded(daemon) == set()


def test_a_missing_tray_does_not_pass(tmp_path):
    shutil.rmtree(write_rack(tmp_path, faulty=False) / "tray11")
    assert explain(tmp_path)["verdict"] != "pass"


@pytest.mark.parametrize("damage, words", [
    (lambda data: data[:len(data) // 2], "cut short"), (lambda data: b"", "is empty"),
    (lambda data: gzip.compress(b"Permission denied\n"), "does not look like")])
def test_a_damaged_report_is_named_and_the_others_are_read(tmp_path, damage, words):
    path = write_rack(tmp_path, faulty=False) / "tray11/nvidia-bug-report.log.gz"
    path.write_bytes(damage(path.read_bytes()))
    verdict = explain(tmp_path)
    assert verdict["verdict"] == "unknown" and verdict["covers"]["gpus_reporting"] >= 68
    assert any("tray11" in text and words in text for text in map(json.dumps, verdict["findings"]))


def test_what_comes_with_reports_is_skipped(tmp_path):
    write_rack(tmp_path, faulty=False)
    for name in ("README.txt", "SHA256SUMS", ".DS_Store"):
        (tmp_path / name).write_text("not output")
    os.mkfifo(tmp_path / "pipe")
    assert explain(tmp_path)["verdict"] == "pass"


@pytest.mark.parametrize("times", [1, 2, 5])
def test_a_message_counts_as_often_as_it_happened(tmp_path, times):
    machine = nvml.tray(0)
    messages = [(FAULT_AT + timedelta(seconds=n), link_down(machine.gpus[0].pci, 2))
                for n in range(times)]
    (tmp_path / "report").write_text(report("tray00", machine, messages))
    [node] = show("--replay", tmp_path / "report")["nodes"]
    assert sum(event.get("count", 1) for event in node["events"]) == times


def test_a_report_with_only_echoes_blames_another_tray():
    machine = nvml.tray(0)
    verdict = explain(input=report("tray00", machine, [(FAULT_AT, echo(gpu.pci))
                                                       for gpu in machine.gpus]))
    assert verdict["verdict"] != "pass" and len(verdict["findings"][0]["victims"]) == 4


def test_saved_output_has_one_time_and_does_not_mix_with_recordings(reports, tmp_path):
    assert "saved output" in run("nvlctl", "show", "--replay", reports, "--at", "10:00",
                                 status=2).stderr
    (tmp_path / "snapshot.json").write_text(json.dumps(show("--sim", "dgx-h100")))
    mixed = run("nvlctl", "show", "--replay", reports, "--replay", tmp_path / "snapshot.json",
                status=2)
    assert "saved output" in mixed.stderr
