# SPDX-License-Identifier: GPL-2.0
"""nvlctl report --node and --incident, and diff --incident, after a reboot and a tray swap."""
import json
import shutil
from types import SimpleNamespace

import pytest

from harness import devices, run, show, wait_for
from harness.daemon import Daemon
from harness.journal import GPU, LINK, Tray

SUSPECT = f"tray00 gpu{GPU} nvlink{LINK}"
FEW_PAGES = 200


def report(*args):
    return run("nvlctl", "report", *args).stdout


def sections(text):
    return dict(section.split(" ==\n", 1) for section in text.split("\n== ")[1:])


@pytest.fixture(scope="module")
def story(tmp_path_factory):
    """A link retrains and fails. The tray reboots, and then gets other GPUs."""
    folder = tmp_path_factory.mktemp("ticket")
    with Tray(folder) as tray:
        def incidents():
            return json.loads(run("nvlctl", "incidents", "--json", *tray.source,
                                  status=None).stdout)["incidents"]

        before = tray.node()
        tray.count_recoveries(3)
        tray.set_link("down")
        tray.fatal_xid()
        wait_for(lambda: any("xid" in item for item in incidents()), "the incident")
        with tray.stopped():
            tray.reboot()
            with tray.double.edit():
                tray.link.counters["link_recoveries"] = 0
        (incident,) = wait_for(lambda: [item for item in incidents() if item.get("reboots")],
                               "the reboot")
        rebooted = report("--node", tray.name, *tray.source)
        with tray.stopped():
            shutil.copytree(tray.history, folder / "collected" / tray.name)
            tray.reboot()
            with tray.double.edit():
                for index, gpu in enumerate(tray.double.gpus):
                    gpu.serial, gpu.uuid = f"99900000{index}", gpu.uuid[:-4] + f"999{index}"
        yield SimpleNamespace(tray=tray, id=incident["id"], rebooted=rebooted, before=before,
                              gpus=devices({"nodes": [before]}), collected=folder / "collected")


def assert_names_the_fault(text, story):
    gpu = story.gpus[GPU]
    for fact in (story.id, f"fail link-down: {SUSPECT}", "149, NETIR_LINK_EVT", "reboot",
                 "link_recoveries 3", gpu["vbios_version"], gpu["nvlink_firmware_version"],
                 f"slot {gpu['slot']}", gpu["chassis_serial"], story.before["driver_version"],
                 *(other["serial"] for other in story.gpus)):
        assert fact in text, text
    assert len(text.splitlines()) < FEW_PAGES


def test_the_ticket_of_a_tray_that_has_rebooted_names_the_fault(story):
    assert_names_the_fault(story.rebooted, story)
    part = sections(story.rebooted)
    assert not part["tray00 now"].startswith("FAIL")
    assert "retrains" in part[f"History of tray00/gpu{GPU}/nvlink{LINK}"]
    assert f"{SUSPECT}: link_recoveries +3" in part["Log lines, events and error growth"]


def test_after_a_swap_the_serial_numbers_are_those_of_the_time(story):
    for args in (["--incident", story.id], ["--node", "tray00"]):
        text = report(*args, *story.tray.source)
        assert_names_the_fault(text, story)
        part = sections(text)
        then, now = part[f"Incident {story.id}"], part["tray00 now"]
        assert "has changed its GPUs" in then and "999000001" in now and "999000001" not in then
    document = json.loads(report("--incident", story.id, "--json", *story.tray.source))
    assert devices(document["incident"]["snapshot"])[GPU]["serial"] == story.gpus[GPU]["serial"]
    assert devices(document["snapshot"])[GPU]["serial"] == "999000001"


@pytest.mark.parametrize("files", ["*", "*.sqlite"], ids=["histories", "journals"])
def test_a_ticket_from_collected_files(story, tmp_path, files):
    for path in (story.collected / "tray00").glob(files):
        shutil.copy(path, tmp_path)
    for args in (["--incident", story.id], ["--node", "tray00"]):
        assert_names_the_fault(report(*args, "--replay", tmp_path), story)


def test_diff_of_an_incident(story):
    for source in (story.tray.source, [story.collected], ["--replay", story.collected]):
        document = json.loads(run("nvlctl", "diff", "--json", "--incident", story.id, *source,
                                  status=1).stdout)
        events = [(event["kind"], event["count"]) for event in document["between"]["events"]]
        assert document["incident"]["id"] == story.id
        assert {("xid", 1), ("port-state", 1)} <= set(events) and "reboot" in dict(events)
        assert ("changes" in document) == (source != story.tray.source)
        assert [link["growth"] for link in document["between"]["links"]] == [{"link_recoveries": 3}]
    text = run("nvlctl", "diff", "--incident", story.id, *story.tray.source, status=1).stdout
    assert f"fail link-down: {SUSPECT}" in text and "port-state up -> down" in text


@pytest.mark.parametrize("args, told", [
    (["--node", "tray44"], "the hosts are: tray00"), (["--incident", "no-such"], "{id}"),
    (["--node", "tray00", "--since", "soon"], "--since"), (["--json"], "need --node")])
def test_a_mistake_creates_no_file(story, tmp_path, args, told):
    result = run("nvlctl", "report", *args, *story.tray.source, "-o", tmp_path / "x", status=2)
    assert told.format(id=story.id) in result.stderr and not list(tmp_path.iterdir())


def test_the_period_route_refuses_a_wrong_time(story):
    for query in ("from_ms=x", "from_ms=2&to_ms=1", "now_ms=-1"):
        assert story.tray.daemon.request(f"/v1/period?{query}")[0] == 400


@pytest.mark.parametrize("fault, node", [("link-down", "tray14"), ("switch-failed", "tray03")])
def test_a_rack_of_victims_fits_a_few_pages_even_with_no_daemon(fault, node):
    text = report("--node", node, "--sim", f"gb200-nvl72:{fault}", "--history", "none")
    assert "SIMULATED" in text and "\nFAIL" in text and len(text.splitlines()) < FEW_PAGES
    assert "  victims  7" in text and "unknown: only nvld keeps incidents" in text
    assert text.count("  serial  ") == 4


def test_an_acknowledged_fault_is_marked_and_the_rack_is_named(tmp_path):
    (tmp_path / "conf").write_text("[rack]\nname = row7-r2\n")
    with Daemon("--sim", "dgx-b200:link-down", "--config", tmp_path / "conf") as daemon:
        source = ("--socket", daemon.socket, "--source", "daemon")
        part = wait_for(lambda: [f"host00/{gpu['name']}/nvlink{port['index']}"
                                 for gpu in devices(show(*source)) for port in gpu["ports"]
                                 if port["state"] == "down"], "the link")[0]
        run("nvlctl", "ack", part, "--for", "1d", "--reason", "RMA-123", *source)
        for command in (["report", "--node", "host00", "--history", "none"], ["show", part]):
            text = run("nvlctl", *command, *source).stdout
            assert "[acknowledged]" in text and "RMA-123" in text and "row7-r2" in text
        assert f"{part} is acknowledged until" in run("nvlctl", "show", *source).stdout
