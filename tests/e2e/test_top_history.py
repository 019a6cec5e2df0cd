# SPDX-License-Identifier: GPL-2.0
"""What nvltop shows of the daemons' journals, and of what a site has declared."""
import json
import os
import re

import pytest

from harness import run, show, wait_for
from harness.daemon import Daemon
from harness.journal import GPU, LINK, Tray
from harness.tmux import Terminal

RED = 160
LINK_NAME = f"tray00 gpu{GPU} nvlink{LINK}"


def watch(*args, **options):
    return Terminal("nvltop", "--config", os.devnull, "--interval", 0.2, *args, **options)


def open_link(top):
    top.type(f"/{LINK_NAME}\r4")


def incidents(tray):
    reply = run("nvlctl", "incidents", "--json", "--config", os.devnull, *tray.source, status=None)
    return json.loads(reply.stdout or "{}").get("incidents", [])


@pytest.fixture(scope="module")
def tray(tmp_path_factory):
    """A link retrained three times and went down, and a reset of its GPU brought it back."""
    with Tray(tmp_path_factory.mktemp("tray")) as tray:
        with tray.stopped():
            tray.daemon.args += ("--threshold", "incident_seconds=1")
        tray.count_recoveries(3)
        tray.set_link("down")
        tray.fatal_xid()
        # The daemon judges its tray only every few samples, and must see the link down.
        wait_for(lambda: any(each["severity"] == "fail" for each in incidents(tray)), "the failure")
        with tray.released():
            tray.reset(GPU)
        wait_for(lambda: any("ended_ms" in each for each in incidents(tray)), "the incident to end")
        yield tray


def test_findings_lists_incidents_and_the_trays_not_asked(tray):
    with Daemon("--sim", "gb200-nvl72", "--sim-node", 1) as off:
        gone = off.address
    with watch("--peers", f"{tray.daemon.address},{gone}", size=(160, 40)) as top:
        top.expect("GB200")
        top.type("7")
        top.expect(r"\d incidents? in 7 days.*; could not ask .*" + off.folder.name,
                   r"no reply .*nvld-", rf"incident +\d[\d.]* s \S+Z {LINK_NAME} ")
        top.quit()


def test_a_link_has_its_past_days(tray):
    with watch(*tray.source) as top:
        top.expect("GB200")
        open_link(top)
        top.expect(r"30 days \?{28}.. 1 down, 3 retrains", "TX peak")
        top.type("d")
        top.expect("downs sum 1  peak 1 +29 days", "retrains sum 3  peak 3", without="TX peak")
        top.type("l")
        top.expect(r"30 days \?{28}.· clean while watched", "downs sum 0")
        top.quit()


def test_a_history_folder_has_both(tray):
    with tray.stopped():
        pass
    with watch("--replay", tray.history, "--at", "end", size=(120, 40)) as top:
        top.expect("REPLAY")
        top.type("7")
        rows = top.expect("incidents? in the journals", f"incident .* {LINK_NAME}").splitlines()
        row = next(n for n, text in enumerate(rows) if re.match(f" +incident .* {LINK_NAME}", text))
        top.type("g" + "j" * (row - 4))
        top.expect(f"{LINK_NAME}, incident [0-9a-f]{{8}}", r"ended \S+Z \([a-z-]+\)")
        top.press("Enter")
        top.expect(f"^ {LINK_NAME}  ", "PAUSED", f"FAIL  {LINK_NAME}", "30 days .* 1 down")
        top.quit()


def test_without_a_daemon_there_are_no_days():
    with watch("--sim", "dgx-b200") as top:
        top.expect("PASS")
        top.type("4d")
        top.expect("Past days need nvld", "TX peak", without="30 days")
        top.quit()


def test_an_acknowledged_fault_is_marked_and_colours_nothing():
    with Daemon("--sim", "dgx-b200:link-down", "--interval", 0.2) as daemon, \
            watch("--peers", daemon.address) as top:
        part = re.search(r"FAIL  (host00 gpu\d nvlink\d+)", top.expect("FAIL  host00 .* down"))[1]
        run("nvlctl", "ack", part.replace(" ", "/"), "--for", "14d", "--reason", "RMA-123",
            "--config", os.devnull, "--socket", daemon.socket)
        top.expect(rf"PASS +ACK  {part} \[RMA-123, 1[34] days left\] down", r"gpu\d [▁-▇]*a[▁-▇]* ",
                   without="FAIL")
        assert not any(cell.back == RED for row in top.cells() for cell in row)
        top.type("7")
        top.expect(rf"ACK .* {part} +\[RMA-123",
                   r"Acknowledged .*until \S+Z \(1[34] days left\): RMA-123")
        top.type("8")
        top.expect(r"PASS .* 0/1 ")
        top.quit()


@pytest.fixture(scope="module")
def rack():
    return show("--sim", "gb200-nvl72")


def declared(rack, path, trays):
    nodes = [{**node, "rack_name": "hall2-r07", "rack_trays": 16} for node in rack["nodes"][:trays]]
    path.write_text(json.dumps({**rack, "nodes": nodes}))
    return watch("--replay", path)


def test_a_rack_of_16_trays_has_its_name_and_no_gap(rack, tmp_path):
    with declared(rack, tmp_path / "rack.json", 16) as top:
        top.expect("^ hall2-r07 .*64/64 GPUs  1152/1152 links", "PASS", without="missing")
        top.type("8")
        top.expect("PASS +hall2-r07 +16/16", without=rack["domains"][0]["id"][:8])
        top.quit()
    with declared(rack, tmp_path / "short.json", 15) as top:
        top.expect("(~ empty or missing: 1 of these 3 .*\n.*){3}", "UNKNOWN")
        top.quit()


def test_the_gpu_view_has_firmware_versions(rack):
    gpu = next(each for each in rack["nodes"][0]["devices"] if each["module_id"] == 1)
    with watch("--sim", "gb200-nvl72") as top:
        top.expect("PASS")
        top.type("3")
        top.expect(f"VBIOS +{gpu['vbios_version']}", r"\d+ python3")
        top.type("JJJ")
        top.expect(r"NVLink firmware\s" + r"[\s┃│]+".join(gpu["nvlink_firmware_version"].split()))
        top.quit()


def test_several_racks_list_the_links_to_service():
    with watch("--sim", "dgx-b200:link-degrading", "--sim-racks", 3, "--sim-seed", 2) as top:
        link = re.search(r"FAIL  (\S+ gpu\d nvlink\d+)", top.expect(r"FAIL  \S+ gpu\d nvlink"))[1]
        top.expect(rf"Links to service.*\n.*\n \S+ +{link} +[2-9]\d ")
        top.type("js\r")
        top.expect(f"^ {link}  up")
        top.quit()
