# SPDX-License-Identifier: GPL-2.0
"""JSON has all the evidence, however long the names, the lists and the log lines are."""
import json

import pytest

from harness import devices, ports, run, show, wait_for
from harness.journal import GPU, Tray
from harness.verdict import check, explain, link_down, only_finding, xid

LONG_HOST = "gb200-" + "n" * 230 + ".example.com"
PCI = "0009:01:00.0"
# The layout of a real Xid 31, with a long process name.
MMU_FAULT = ("pid=2883523, name=pt_autograd_0_rank_0017_of_the_job, channel 0x00000008, intr "
             "00000000. MMU Fault: ENGINE GRAPHICS GPC7 GPCCLIENT_T1_13 faulted @ 0x7f2c_b6e00000. "
             "Fault is of type FAULT_PDE ACCESS_TYPE_VIRT_READ, and its context was "
             + " ".join(f"0x{n:08x}" for n in range(40)))


@pytest.fixture(scope="module")
def healthy():
    return json.dumps(show("--sim", "dgx-b200"))


def judge(tmp_path, snapshot):
    (tmp_path / "host.json").write_text(json.dumps(snapshot))
    return check("--replay", tmp_path / "host.json")


def test_a_long_name_leaves_room_for_the_link_and_every_counter(healthy, tmp_path):
    snapshot = json.loads(healthy)
    snapshot["nodes"][0]["name"] = LONG_HOST
    link = ports(devices(snapshot)[1])[5]
    names = ["symbol_errors", "effective_errors", "rx_errors", "rx_general_errors",
             "malformed_packets", "buffer_overruns", "link_integrity_errors"]
    link["recent"]["growth"] = {name: 10**15 + n for n, name in enumerate(names)}
    report = judge(tmp_path, snapshot)
    finding = only_finding(report)
    assert finding["suspect"] == f"{LONG_HOST} gpu1 nvlink5"
    for name, count in link["recent"]["growth"].items():
        assert f"{name} +{count}" in finding["message"]
    (found,) = [item for item in report["checks"] if item["rule"] == finding["rule"]]
    assert found["reason"] == f"{finding['suspect']} {finding['summary']}"


def test_json_lists_every_symptom_where_the_screen_counts_the_rest(tmp_path):
    log = "".join(f"[100.{n:06}] {link_down(PCI, n)}\n" for n in range(18))
    message = only_finding(explain(input=log))["message"]
    assert all(f"nvlink{n} Xid 149" in message for n in range(18)) and "more" not in message
    assert "; and 13 more" in run("nvlctl", "explain", input=log, status=2).stdout
    assert message in run("nvlctl", "explain", "--all", input=log, status=2).stdout


def test_a_victim_keeps_all_its_symptoms(healthy, tmp_path):
    snapshot = json.loads(healthy)
    for gpu in devices(snapshot):
        for link in ports(gpu):
            link["state"] = "down"
    victims = [victim for finding in judge(tmp_path, snapshot)["findings"]
               for victim in finding["victims"]]
    assert victims
    for victim in victims:
        assert all(f"nvlink{n} down" in victim["message"] for n in range(18))


def test_a_quoted_line_is_whole():
    assert len(MMU_FAULT) > 600
    unknown = explain(input=f"[100.000000] {xid(PCI, 999, MMU_FAULT)}\n")
    assert f'"{MMU_FAULT}"' in only_finding(unknown)["message"]
    unread = f"the agent saw Xid 79 on a GPU: {MMU_FAULT}"
    finding = only_finding(explain(input=unread + "\n"))
    assert unread in finding["message"] and finding["action"] == "give the driver's own line"


def test_every_imex_node_that_is_not_ready_is_named():
    addresses = [f"198.51.100.{100 + n}" for n in range(72)]
    table = "".join(f"Node #{n}   - {address} - {'UNAVAILABLE' if n else 'READY'} - Version: 1\n"
                    for n, address in enumerate(addresses))
    (finding,) = [finding for finding in explain(input=table)["findings"]
                  if finding["rule"] == "imex-degraded"]
    assert finding["message"].endswith(" ".join(addresses[1:]) + ".")


def test_a_long_line_passes_through_the_daemon_and_its_journal(tmp_path):
    with Tray(tmp_path) as tray:
        tray.write_log(xid(tray.double.gpus[GPU].pci, 999, MMU_FAULT))
        wait_for(lambda: tray.events("xid"), "the Xid")
        tray.log.write_text("")
        with tray.stopped():
            pass
        (event,) = tray.events("xid")
        # Release 0.1 refuses a snapshot with a longer text.
        assert (event["text"], event["full_text"]) == (MMU_FAULT[:255], MMU_FAULT)
        assert any(MMU_FAULT in finding["message"] for finding in check(*tray.source)["findings"])
