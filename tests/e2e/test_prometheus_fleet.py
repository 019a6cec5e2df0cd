# SPDX-License-Identifier: GPL-2.0
"""Names, sizes, the service list and acknowledgements, through a real Prometheus.

The racks declare a few trays each, so that three racks take few daemons.
"""
import contextlib
import json

import pytest

from harness import release, run, show, wait_for
from harness.daemon import peers
from harness.prometheus import scraped
from harness.rack import FakePeer, reply, write_config

SIM = "gb200-nvl72"
ODD_NAME = 'hall "B" \\ é'
# With seed 0, each fault of a link strikes this one.
LINK = "tray14/gpu3/nvlink11"


def config(folder, rack="", network=""):
    folder.mkdir(exist_ok=True)
    return write_config(folder, network, rack)


@pytest.fixture(scope="module")
def fleet(tmp_path_factory):
    """Rack r1 has a link that degrades, the odd one is healthy, and the third declares nothing."""
    folder = tmp_path_factory.mktemp("fleet")
    r1 = ["--sim", f"{SIM}:link-degrading", "--config", config(folder / "r1", "name=r1\ntrays=3")]
    odd = ["--sim", SIM, "--sim-seed", 1, "--config",
           config(folder / "odd", f"name='{ODD_NAME}'\ntrays=2")]
    plain = ["--sim", SIM, "--sim-seed", 2]
    hosts = [(r1, 3), (r1, 5), (r1, 14), (odd, 0), (odd, 1), (plain, 0), (plain, 1)]

    def args(number):
        return [*hosts[number][0], "--sim-node", hosts[number][1],
                "--history", folder / f"history{number}"]
    with scraped(len(hosts), args, interval=1) as server:
        server.r1, server.odd, server.plain = \
            server.daemons[:3], server.daemons[3:5], server.daemons[5:]
        server.reader = ["--config", config(folder / "reader")]
        server.source = [*server.reader, "--prometheus", server.url]
        server.plain_id = server.plain[0].snapshot()["domains"][0]["id"]
        yield server


def answer(verb, *args):
    return json.loads(run("nvlctl", verb, "--json", *args, status=None).stdout)


def summary(fleet, name, *args):
    found = [item for item in show(*fleet.source, *args)["summaries"]
             if name in (item.get("rack_name"), item["id"])]
    assert len(found) == 1, found
    return found[0]


def direct(fleet, rack):
    return [*fleet.reader, "--credentials", rack[0].credentials, "--peers", peers(rack)]


def agree(fleet, verdict):
    """Wait until the daemons, the fleet's list and the opened rack all give r1 this verdict."""
    seen = []

    def same():
        seen[:] = [answer("check", *direct(fleet, fleet.r1)), summary(fleet, "r1"),
                   answer("check", *fleet.source, "--domain", "r1")]
        return [item["verdict"] for item in seen] == [verdict] * 3
    try:
        wait_for(same, verdict)
    except AssertionError as error:
        raise AssertionError([item.get("headline") or item for item in seen]) from error
    return seen


def ack(fleet, holder, *args):
    run("nvlctl", "ack", *direct(fleet, fleet.r1), "--socket", holder.socket, *args)


def restart(daemon, *args, program="nvld"):
    daemon.stop()
    daemon.args, daemon.program = args, program
    daemon.start()


@contextlib.contextmanager
def running(rack, *more, program="nvld"):
    """These daemons with more options, for a while."""
    usual = [daemon.args for daemon in rack]
    try:
        for daemon, args in zip(rack, usual):
            restart(daemon, *args, *more, program=program)
        yield
    finally:
        for daemon, args in zip(rack, usual):
            restart(daemon, *args)


def test_a_small_rack_passes_under_its_name(fleet):
    rack = wait_for(lambda: (found := summary(fleet, ODD_NAME))["verdict"] == "pass" and found)
    assert [rack["totals"][key] for key in ("nodes", "gpus", "links", "links_up")] == \
        [2, 8, 144, 144]
    opened = answer("check", *fleet.source, "--domain", ODD_NAME.upper().replace("É", "é"))
    assert opened["headline"].startswith(f"PASS [simulated] {ODD_NAME}: 8/8 GPUs, 144/144 links")
    assert opened["domains"][0]["id"] == rack["id"]
    assert summary(fleet, fleet.plain_id)["reason"] == "16 of 18 hosts are not in Prometheus"

    error = run("nvlctl", "show", *fleet.source, "--domain", "r", status=1).stderr
    assert "0 of its domains match" in error and "r1" in error and fleet.plain_id in error


def test_a_readers_settings_reach_only_its_own_rack(fleet, tmp_path):
    mine = "name = mine\ntrays = 2"
    elsewhere = ["--config", config(tmp_path / "a", mine)]
    assert "rack_name" not in summary(fleet, fleet.plain_id, *elsewhere)
    assert answer("check", *fleet.source, *elsewhere, "--domain", fleet.plain_id)["verdict"] == \
        "unknown"

    on_tray = ["--config", config(tmp_path / "b", mine, f"socket = {fleet.plain[0].socket}")]
    wait_for(lambda: summary(fleet, "mine", *on_tray)["verdict"] == "pass")
    assert summary(fleet, "r1", *on_tray)["rack_trays"] == 3
    assert answer("check", *fleet.source, *on_tray, "--domain", "mine")["verdict"] == "pass"


def test_an_opened_rack_has_its_firmware_versions(fleet):
    def versions(snapshot):
        return [(dev["vbios_version"], dev["nvlink_firmware_version"])
                for node in sorted(snapshot["nodes"], key=lambda node: node["name"])
                for dev in node["devices"] if dev["type"] == "gpu"]
    assert versions(show(*fleet.source, "--domain", "r1")) == \
        versions(show(*direct(fleet, fleet.r1)))


def test_the_fleets_links_to_watch_are_its_daemons(fleet):
    report = wait_for(lambda: "hosts_unranked" in (found := answer("check", *fleet.source))
                      and found["hosts_unranked"] == 16 and found)
    first, due = report["risks"][0], answer("check", *direct(fleet, fleet.r1))["risks"][0]
    for key in ("domain", "rack_name", "node", "device", "port", "tray", "slot"):
        assert first[key] == due[key], key
    assert "/".join(first[key] for key in ("node", "device", "port")) == LINK
    scores = [risk["score"] for risk in report["risks"]]
    assert scores == sorted(scores, reverse=True)
    assert len({risk["domain"] for risk in report["risks"]}) > 1
    assert f"r1 tray14 gpu3 nvlink11 (slot 24): {first['reason'].split(':')[0]}" in \
        run("nvlctl", "check", *fleet.source, status=2).stdout


def test_history_ranks_the_fleet(fleet):
    report = answer("history", *fleet.source, "--since", "30d")
    (link,) = report["links"]
    assert [link[key] for key in ("rack_name", "node", "device", "port", "slot", "trend")] == \
        ["r1", "tray14", "gpu3", "nvlink11", 24, "degrading"]
    assert report["simulated"] and not report["whole_period"] and report["hosts_ranked"] == 7
    text = run("nvlctl", "history", *fleet.source).stdout
    assert "r1 tray14" in text and "slot 24" in text and "7 of 23 hosts" in text
    assert not answer("history", *fleet.source, "--domain", ODD_NAME)["links"]
    assert f'run "nvlctl history {LINK}" on a tray' in \
        run("nvlctl", "history", LINK, *fleet.source, status=2).stderr


def test_older_daemons_are_not_taken_for_clean_ones(fleet):
    with running(fleet.plain, "--history", "none", program=release.program("nvld")):
        wait_for(lambda: fleet.value("count(nvlfabric_node_risks)") == 5
                 and fleet.value("count(nvlfabric_node_verdict)") == 7)
        assert summary(fleet, fleet.plain_id)["hosts_unranked"] == 18
        assert "not known for 18 hosts" in run("nvlctl", "check", *fleet.source, status=2).stdout
        assert "cannot tell" in \
            run("nvlctl", "history", *fleet.source, "--domain", fleet.plain_id, status=1).stderr


def test_more_trays_than_declared_warn_in_the_list_too(fleet, tmp_path):
    with running(fleet.odd, "--config", config(tmp_path, "name = small\ntrays = 1")):
        wait_for(lambda: fleet.value('count(nvlfabric_node_info{rack_name="small"})') == 2)
        rack = wait_for(lambda: (found := summary(fleet, "small"))["verdict"] == "warn" and found)
        assert rack["reason"] == "rack-mismatch: it has 2 trays, but [rack] trays declares 1"


def test_an_ack_on_another_tray_counts_until_the_fault_is_another(fleet):
    agree(fleet, "fail")
    ack(fleet, fleet.r1[0], LINK, "--for", "1h", "--reason", 'RMA "1" \\')
    _, listed, opened = agree(fleet, "pass")
    assert listed["acknowledged"] == 1
    assert opened["findings"][0]["acknowledged"]["reason"] == 'RMA "1" \\'
    assert "r1 has 1 acknowledged finding" in run("nvlctl", "check", *fleet.source, status=3).stdout
    assert answer("history", *fleet.source)["links"][0]["acknowledged"]["reason"] == 'RMA "1" \\'

    for worse in (["--sim", f"{SIM}:link-down"], ["--sim-tray", 18]):
        with running(fleet.r1[2:], *worse, "--history", "none"):
            agree(fleet, "fail")
        agree(fleet, "pass")
    ack(fleet, fleet.r1[1], LINK, "--clear")
    agree(fleet, "fail")


def test_a_clear_on_another_tray_ends_a_trays_own_ack(fleet):
    ack(fleet, fleet.r1[2], LINK, "--for", "1h", "--reason", "RMA-2")
    agree(fleet, "pass")
    ack(fleet, fleet.r1[0], LINK, "--clear")
    agree(fleet, "fail")


def test_an_ack_covers_the_victims_on_other_trays(fleet):
    with running(fleet.r1, "--sim", f"{SIM}:link-down", "--history", "none"):
        wait_for(lambda: fleet.value('count(nvlfabric_fault_info{rule="cause-unseen"})') == 2)
        agree(fleet, "fail")
        ack(fleet, fleet.r1[2], LINK, "--for", "1h", "--reason", "RMA-3")
        agree(fleet, "pass")


def test_a_tray_under_maintenance_may_be_off(fleet):
    off = fleet.r1[2]
    ack(fleet, fleet.r1[0], "tray14", "--for", "1h", "--reason", "swap")
    off.stop()
    try:
        wait_for(lambda: fleet.value("count(nvlfabric_node_verdict)") == 6)
        assert agree(fleet, "pass")[1]["totals"]["nodes_live"] == 2
        fleet.set_targets([daemon.port for daemon in fleet.daemons if daemon is not off])
        wait_for(lambda: fleet.value("count(up)") == 6)
        agree(fleet, "pass")
        ack(fleet, fleet.r1[0], "tray14", "--clear")
        assert agree(fleet, "unknown")[1]["reason"] == "1 of 3 hosts are not in Prometheus"
    finally:
        off.start()
        fleet.set_targets([daemon.port for daemon in fleet.daemons])


def test_a_repair_on_another_tray_ends_the_earlier_evidence(fleet):
    with running(fleet.r1[2:], "--sim", SIM):
        def only_the_past():
            return fleet.query('nvlfabric_fault_quiet_seconds{host="tray14"} > 2')
        wait_for(only_the_past)
        assert summary(fleet, "r1")["verdict"] in ("warn", "fail")
        assert answer("history", *fleet.source)["links"]
        ack(fleet, fleet.r1[0], LINK, "--repaired")
        agree(fleet, "pass")
        assert not answer("history", *fleet.source)["links"]


def listed(tmp_path, *series):
    """Each domain's verdict in the list, if Prometheus gave these series as (part, value, labels).

    This reaches what takes hours, or faults that the simulator lacks. Host a stores the records.
    """
    series = [("hosts", 2, dict(system=SIM, rack_trays="2")),
              ("ack-host", 1, dict(instance="a", name="a")),
              ("ack-host", 1, dict(instance="b", name="b")), *series]
    result = [{"metric": {"part": part, "domain": "r", "instance": "a", **labels},
               "value": [1e9, str(value)]} for part, value, labels in series]
    body = json.dumps({"status": "success", "data": {"resultType": "vector", "result": result}})
    empty = json.dumps({"status": "success", "data": {"resultType": "vector", "result": []}})
    replies = [body]
    with FakePeer(lambda: reply((replies.pop() if replies else empty).encode())) as server:
        snapshot = show("--config", config(tmp_path), "--prometheus", f"http://{server.address}")
    assert "nvlfabric_port_" not in server.requests[0][0]
    return {item["id"]: item["verdict"] for item in snapshot["summaries"]}


def record(age=10, **labels):
    return ("ack", age, {"kind": "ack", "sequence": "1", "host": "b", "time_ms": "0",
                         "until_ms": "60000", **labels})


def cover(port):
    return ("ack-cover", 1, dict(sequence="1", rule="link-down", verdict="fail",
                                 cover_device="gpu0", cover_port=port))


def fault(rule, **labels):
    return ("ack-fault", 1, dict(instance="b", key=rule, rule=rule, verdict="fail", host="b",
                                 **labels))


FAILS = ("verdict", 2, dict(code="2"))
GPU_DOWN = [FAILS, record(), cover("nvlink1"), cover("nvlink2"),
            fault("gpu-links-down", scope="gpu", device="gpu0")]
LINK_DOWN = fault("link-down", scope="link", device="gpu0", port="nvlink1")
CASES = {
    "the same links": ([*GPU_DOWN, ("ack-down", 2, dict(instance="b"))], "pass"),
    "one more link": ([*GPU_DOWN, ("ack-down", 3, dict(instance="b"))], "fail"),
    "a leak": ([*GPU_DOWN, fault("leak", scope="sensor")], "fail"),
    "in force": ([FAILS, record(59), cover("nvlink1"), LINK_DOWN], "pass"),
    "expired": ([FAILS, record(61), cover("nvlink1"), LINK_DOWN], "fail"),
    "repaired and still down": (
        [FAILS, record(), cover("nvlink1"), LINK_DOWN,
         record(kind="repair", sequence="2", device="gpu0", port="nvlink1")], "fail"),
    "findings dropped by relabelling": ([FAILS, record(), cover("nvlink1")], "fail"),
    "an older daemon": (
        [FAILS, record(), cover("nvlink1"),
         ("ack-old", 1, dict(instance="b", rule="link-down", verdict="fail",
                             suspect="b gpu0 nvlink1"))], "pass"),
}


@pytest.mark.parametrize("case", CASES)
def test_the_list_hides_only_what_was_acknowledged(tmp_path, case):
    series, verdict = CASES[case]
    assert listed(tmp_path, *series) == {"r": verdict}


def test_a_tray_that_prometheus_has_forgotten_stays_acknowledged(tmp_path):
    targets = [("unknown", 0, dict(domain=target, instance=target))
               for target in ("c.example:9772", "d.example:9772")]
    assert listed(tmp_path, ("verdict", 2, dict(code="0")), record(host="c", tray="2"), *targets) \
        == {"r": "pass", "c.example:9772": "pass", "d.example:9772": "unknown"}
