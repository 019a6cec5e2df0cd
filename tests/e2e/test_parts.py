# SPDX-License-Identifier: GPL-2.0
"""nvlctl show and export of one part."""
import json

import pytest

from harness import devices, ports, run, show
from harness.history import exported
from harness.recording import write_recording
from harness.verdict import check

LINK = "tray14/gpu3/nvlink11"
MISSING = [("tray44", "tray00, tray01"), ("tray14/gpu9", "gpu0, gpu1, gpu2, gpu3"),
           ("tray14/gpu3/nvlink99", "nvlink16, nvlink17")]


@pytest.fixture(scope="module")
def rack(tmp_path_factory):
    """A saved rack in which that link is down."""
    path = tmp_path_factory.mktemp("parts") / "rack.json"
    snapshot = show("--sim", "gb200-nvl72:link-down")
    for node in snapshot["nodes"]:
        node["rack_name"] = "row7-r2"
    path.write_text(json.dumps(snapshot))
    return path


@pytest.fixture(scope="module")
def healthy():
    return show("--sim", "dgx-b200")


def places(snapshot):
    return [(node["name"], device["name"], f"{port['kind']}{port['index']}")
            for node in snapshot["nodes"] for device in node["devices"] for port in device["ports"]]


def test_show_of_a_link_tells_all_about_it(rack):
    text = run("nvlctl", "show", LINK, "--replay", rack).stdout
    narrow = show(LINK, "--replay", rack)
    (gpu,) = devices(narrow)
    assert narrow["part"] == LINK and places(narrow) == [tuple(LINK.split("/"))]
    assert [event["code"] for event in narrow["nodes"][0]["events"]] == [149, 154]
    for fact in ("SIMULATED", "row7-r2", "slot 24", gpu["serial"], gpu["vbios_version"],
                 "fail link-down", "149, NETIR_LINK_EVT", "victims  71",
                 *(f"{name} {count}" for name, count in ports(gpu)[0]["counters"].items())):
        assert fact in text
    assert "nvlink10" not in text and len(text.splitlines()) < 60


def test_show_of_a_victim_names_the_cause_and_of_a_sound_link_none(rack):
    text = run("nvlctl", "show", "tray03/gpu1", "--replay", rack).stdout
    assert "tray14 gpu3 nvlink11 down" in text and "tray03 gpu1 is one of them" in text
    assert "    nvlink17 " in text and "gpu2 " not in text
    text = run("nvlctl", "show", "tray14/gpu3/nvlink10", "--replay", rack).stdout
    assert "no finding names tray14/gpu3/nvlink10" in text


@pytest.mark.parametrize("part", ["host00", "host00/gpu1", "host00/gpu1/nvlink2"])
def test_a_saved_part_never_passes_as_a_whole(healthy, tmp_path, part):
    whole, saved = tmp_path / "whole.json", tmp_path / "part.json"
    whole.write_text(json.dumps(healthy))
    saved.write_text(json.dumps(show(part, "--replay", whole)))
    assert check("--replay", whole)["verdict"] == "pass"
    for args in ([], ["--node", "host00"]):
        report = check("--replay", saved, *args)
        assert report["verdict"] == "unknown" and f"only {part}," in report["headline"]
    assert "0 changes" in run("nvlctl", "diff", saved, whole).stdout


def test_follow_narrows_each_line(healthy, tmp_path):
    path = write_recording(tmp_path / "job.nvlrec", {0: healthy})
    lines = run("nvlctl", "show", "host00/gpu1/nvlink2", "--json", "--follow", "--replay",
                path).stdout.splitlines()
    assert lines
    for snapshot in map(json.loads, lines):
        assert places(snapshot) == [("host00", "gpu1", "nvlink2")] and snapshot["problems"]


@pytest.mark.parametrize("part, choices", MISSING)
def test_a_part_that_does_not_exist_lists_the_choices(rack, tmp_path, part, choices):
    for command in (["show", part, "--replay", rack], ["export", rack, part, "-o", tmp_path / "x"],
                    ["show", part, "--json", "--follow", "--replay", rack]):
        told = run("nvlctl", *command, status=2)
        assert choices in told.stderr and not told.stdout
    assert not list(tmp_path.iterdir())


def test_export_takes_a_part_before_or_after_its_files(rack):
    rows = exported(rack)
    wanted = [row for row in rows if "/".join((row["node"], row["device"], row["port"])) == LINK]
    assert len(wanted) == 1
    assert exported(LINK, rack) == exported(rack, LINK) == wanted
    assert exported(LINK, "--replay", rack) == wanted
    assert exported(rack, "tray03") == [row for row in rows if row["node"] == "tray03"]
    assert "cannot open" in run("nvlctl", "export", rack, "typo.nvlrec", status=1).stderr


def test_a_file_that_is_named_like_a_part_is_still_a_file(rack, tmp_path):
    (tmp_path / "tray14").symlink_to(rack)

    def hosts(*args):
        rows = run("nvlctl", "export", *args, cwd=tmp_path).stdout.splitlines()[1:]
        return {row.split(",")[2] for row in rows}
    assert len(hosts("tray14")) == 18
    assert hosts("tray14", "--part", "tray14") == {"tray14"}


def test_export_finds_a_part_that_was_there_only_for_a_time(healthy, tmp_path):
    without = json.loads(json.dumps(healthy))
    del without["nodes"][0]["devices"][1]
    path = write_recording(tmp_path / "job.nvlrec", {0: without, 1: healthy, 2: without})
    assert len(exported(path, "host00/gpu1/nvlink2")) == 1
    assert "has no device gpu1" in run("nvlctl", "export", path, "host00/gpu1", "--from", "+2",
                                       status=2).stderr
