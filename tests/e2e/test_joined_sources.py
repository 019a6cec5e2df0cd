# SPDX-License-Identifier: GPL-2.0
"""BMCs and NMX-T joined with the hosts' own data, in every program."""
import contextlib
import json

import pytest

from harness import devices, ports, run, show, wait_for
from harness.daemon import Daemon
from harness.nmx import PAGE, chip_name, chip_of, page, rack_ports
from harness.nvml import Double, look, tray
from harness.procs import free_port
from harness.prometheus import program
from harness.rack import FakePeer, node, reply, states
from harness.redfish import DETECTORS, GPUS, PORT_REPORT, Bmc, healthy_tray, port_values
from harness.tmux import Terminal

WET = {f"{DETECTORS}/plate": {"DetectorState": "Critical"}}


@pytest.fixture(scope="module")
def simulated():
    """Kept small: a whole rack comes in one reply here, and peers must answer quickly."""
    snapshot = show("--sim", "gb200-nvl72")
    for host in snapshot["nodes"]:
        host.update(instance=host["name"], sensors=[], devices=devices({"nodes": [host]}))
    for gpu in devices(snapshot):
        gpu["ports"] = [{**{key: port[key] for key in ("kind", "index", "state", "peer")},
                         "counters": {"symbol_errors": 5}} for port in gpu["ports"]]
    return json.dumps(snapshot)


@pytest.fixture
def rack(simulated):
    """A snapshot of 18 hosts, for a test to change."""
    return json.loads(simulated)


@contextlib.contextmanager
def hosts(snapshot):
    answer = reply(json.dumps(snapshot).encode())
    with FakePeer(lambda: answer) as peer:
        yield "--peers", f"http://{peer.address}"


def bmc_of(host, changes=()):
    gpu = host["devices"][0]
    return Bmc({**healthy_tray(gpu["tray"], gpu["slot"]), **dict(changes)})


def nmx_of(snapshot, **values):
    server = Bmc({})
    server.faults[PAGE] = reply(page(rack_ports(snapshot), **values))
    return server


def findings(status, *args):
    report = json.loads(run("nvlctl", "check", "--json", *args, status=status).stdout)
    return [(finding["rule"], finding.get("node")) for finding in report["findings"]]


def test_bmcs_join_their_hosts_and_a_leak_fails_its_tray_alone(rack):
    dry, wet = rack["nodes"][2], rack["nodes"][11]
    with hosts(rack) as peers, bmc_of(dry) as one, bmc_of(wet, WET) as two:
        args = *peers, "--redfish", f"{one.url},{two.url}"
        seen = show(*args)
        assert findings(2, *args) == [("leak", wet["name"])]
        assert findings(0, *args, "--node", dry["name"]) == []
    assert states(seen) == states(rack) and len(seen["domains"]) == 1
    assert len(node(seen, dry["name"])["sensors"]) == 2
    assert {gpu["source"] for gpu in devices(seen)} == {"simulated"} and len(devices(seen)) == 72


def test_a_bmc_speaks_for_a_host_that_is_down(rack):
    host = rack["nodes"][5]
    host.update(state="down", reason="no answer")
    for dev in host["devices"]:
        dev["state"] = "stale"
    values = port_values({"#/LinkStatus": "LinkUp"})
    values[18 + 7]["MetricValue"] = "LinkDown"
    with hosts(rack) as peers, bmc_of(host, {**WET, PORT_REPORT: {"MetricValues": values}}) as bmc:
        seen = node(show(*peers, "--redfish", bmc.url), host["name"])
        assert findings(2, *peers, "--redfish", bmc.url) == [
            ("leak", host["name"]), ("link-down", host["name"]), ("tray-silent", host["name"])]
        with Terminal("nvltop", *peers, "--redfish", bmc.url) as top:
            top.expect(r"\n *5~!{18} !{7}X!{10} !{18} !{18}")
    assert seen["state"] == "down"
    # The BMC's GPU_1 is module 2, which the host calls gpu0.
    assert [(gpu["name"], gpu["source"], port["index"]) for gpu in devices({"nodes": [seen]})
            for port in ports(gpu) if port["state"] == "down"] == [("gpu0", "redfish", 7)]


def test_a_name_joins_a_bmc_to_a_host_that_never_answered(rack):
    del rack["nodes"][0]
    with hosts(rack) as (_, others), Bmc(healthy_tray()) as bmc:
        peers = "--peers", f"{others},127.0.0.1:{free_port()}"
        before = states(show(*peers))
        name, = (name for name in before if before[name] == "down")
        seen = show(*peers, "--redfish", f"{name}={bmc.url}")
    assert states(seen) == before and len(devices(seen)) == 72 and len(seen["domains"]) == 1


@pytest.mark.parametrize("fault, rule", [("hung", "gpu-stale"), ("gone", "gpus-missing")])
def test_a_bmc_does_not_hide_a_fault_that_the_host_sees(rack, fault, rule):
    host = rack["nodes"][0]
    with nmx_of(rack) as nmx, bmc_of(host) as bmc:
        if fault == "hung":
            host["devices"][1]["state"] = "stale"
        else:
            del host["devices"][1]
        with hosts(rack) as peers:
            assert findings(None, *peers, "--redfish", bmc.url, "--nmx", nmx.url) == [
                (rule, host["name"])]


def test_a_bmc_of_another_rack_stays_apart(rack):
    tree = healthy_tray()
    for gpu in range(4):
        tree[f"{GPUS}/GPU_{gpu}"]["Oem"] = {"Nvidia": {"MNNVLinkTopology": {
            "ChassisSerialNumber": "999", "TraySlotNumber": 1, "TraySlotIndex": 0}}}
    with hosts(rack) as peers, Bmc(tree) as bmc:
        seen = show(*peers, "--redfish", bmc.url)
    assert [len(domain["nodes"]) for domain in seen["domains"]] == [18, 1]


def test_bmcs_alone_make_one_rack_unless_their_slots_clash():
    with Bmc(healthy_tray(0, 1)) as a, Bmc(healthy_tray(1, 2)) as b, Bmc(healthy_tray(1, 2)) as c:
        seen = show("--redfish", f"a={a.url}", "--redfish", f"b={b.url}", "--redfish", f"c={c.url}")
    assert [domain["nodes"] for domain in seen["domains"]] == [["a", "b"], ["c"]]


def test_true_far_ends_replace_inferred_ones(rack):
    def wiring(*options):
        """A switch cannot tell which GPUs a network adapter serves."""
        return run("nvlctl", "topo", *options).stdout.replace("by socket (inferred)", "")

    with hosts(rack) as peers, nmx_of(rack, Link_Down=9, Symbol_Errors=10**9) as nmx:
        assert "inferred" in wiring(*peers)
        assert "inferred" not in wiring(*peers, "--nmx", nmx.url)
        seen = show(*peers, "--nmx", nmx.url)
        assert findings(0, *peers, "--nmx", nmx.url) == []
    assert len(seen["domains"]) == 1 and len(devices(seen, "switch")) == 18
    assert len(devices(seen)) == 72
    for number, gpu in enumerate(devices(seen), 1):
        for port in ports(gpu):
            assert port["peer"] == {"type": "switch", "name": chip_name(chip_of(port["index"])),
                                    "port": number}
            assert port["counters"] == {"link_downs": 9, "symbol_errors": 5}


def test_a_host_comes_before_what_a_daemon_passed_on(rack):
    first, second = ({**rack, "nodes": [host]} for host in rack["nodes"][:2])
    with nmx_of(rack) as nmx:
        first["nodes"] += show("--nmx", nmx.url)["nodes"]
    with hosts(first) as (_, one), hosts(second) as (_, two):
        seen = node(show("--peers", f"{one},{two}"), rack["nodes"][1]["name"])
    assert [(gpu["name"], gpu["source"]) for gpu in devices({"nodes": [seen]})] == [
        (f"gpu{n}", "simulated") for n in range(4)]
    assert ports(seen["devices"][0])[0]["peer"]["name"] == chip_name(chip_of(0))


def test_a_source_that_fails_harms_no_other(rack):
    dead = f"http://127.0.0.1:{free_port()}"
    with hosts(rack) as peers:
        seen = show(*peers, "--redfish", dead, "--nmx", dead)
        assert findings(3, *peers, "--redfish", dead) == [("source-failed", None)]
    assert states(seen) == states(rack)
    assert [problem["source"] for problem in seen["problems"]] == ["redfish", "nmx"]


def test_recorded_and_replayed(tmp_path):
    with Bmc({**healthy_tray(), **WET}) as bmc:
        run("nvlctl", "record", "--redfish", bmc.url, "--duration", 0.3, "-o", tmp_path / "r")
    assert findings(2, "--replay", tmp_path / "r") == [("leak", bmc.name)]


def test_nvltop_lists_the_leak_first(rack):
    host = rack["nodes"][3]
    with hosts(rack) as peers, bmc_of(host, WET) as bmc, \
            Terminal("nvltop", *peers, "--redfish", bmc.url) as top:
        top.expect("FAIL .* detects a coolant leak")
        top.press("9")
        top.expect(rf"critical +{host['name']} +leak +- +Chassis_0/plate *\n *ok ")


def test_nvltop_gives_each_switch_one_row(rack):
    with nmx_of(rack) as nmx, Terminal("nvltop", "--nmx", nmx.url) as top:
        top.press("5")
        screen = top.expect("sw08/U2 +72/72", without="inferred")
    assert screen.count("72/72  ") == 18


def test_the_simulators_leak_fails_one_tray():
    (rule, host), = findings(2, "--sim", "gb200-nvl72:leak", "--window", 0.1)
    assert rule == "leak" and host.startswith("tray")
    assert "liquid-cooled" in run("nvlctl", "show", "--sim", "dgx-h100:leak", status=2).stderr


def test_the_daemon_serves_them_all(tmp_path):
    double = Double(tmp_path, tray(0))
    own = look(double)
    with bmc_of(own["nodes"][0], WET) as bmc, Bmc(healthy_tray(17, 27)) as neighbour, \
            nmx_of(own) as nmx, \
            Daemon("--name", "own", "--interval", 0.1, "--nmx", nmx.url,
                   "--redfish", f"{bmc.url},next={neighbour.url}", env=double.env) as daemon:
        wait_for(lambda: not daemon.snapshot().get("problems"))
        seen = daemon.snapshot()
        metrics = daemon.request("/metrics")[1]
        assert findings(2, "--peers", daemon.address, "--node", "own") == [("leak", "own")]
    assert list(states(seen))[:2] == ["own", "next"]
    assert [gpu["source"] for gpu in devices({"nodes": seen["nodes"][:1]})] == ["nvml"] * 4
    assert ports(devices(seen)[0])[0]["peer"]["name"] == chip_name(chip_of(0))
    assert 'nvlfabric_sensor_state{sensor="Chassis_0/plate",kind="leak"} 3\n' in metrics
    assert ('nvlfabric_sensor_state{other_node="next",sensor="Chassis_0/plate",kind="leak"} 1\n'
            in metrics)
    checked = run(program("promtool"), "check", "metrics", input=metrics)
    assert checked.stdout + checked.stderr == ""


def test_a_daemon_with_no_driver_does_not_pass_for_its_bmc(tmp_path):
    double = Double(tmp_path, tray(0))
    double.unload_driver()
    with Bmc(healthy_tray()) as bmc, Daemon("--name", "own", "--interval", 0.1,
                                            "--redfish", bmc.url, env=double.env) as daemon:
        wait_for(lambda: bmc.name in states(daemon.snapshot()))
        assert daemon.snapshot()["nodes"][0]["name"] == "own"
        assert "driver is not loaded" in run("nvlctl", "check", "--peers", daemon.address,
                                             status=3).stdout


def test_a_daemons_failed_source_counts_for_its_own_host_alone(tmp_path):
    doubles = [Double(tmp_path, tray(n)) for n in range(2)]
    with Daemon("--name", "blind", "--redfish", f"http://127.0.0.1:{free_port()}",
                env=doubles[0].env) as blind, Daemon("--name", "well", env=doubles[1].env) as well:
        both = ("--peers", f"{blind.address},{well.address}")
        wait_for(lambda: "refused" in str(blind.snapshot().get("problems")))
        assert findings(3, *both, "--node", "blind") == [("source-failed", "blind")]
        assert findings(0, *both, "--node", "well") == []


def test_a_failed_bmc_counts_for_every_host_whose_it_may_be(rack):
    first, second, third = rack["nodes"][:3]
    silent = f"http://127.0.0.1:{free_port()}"
    with hosts(rack) as peers, bmc_of(third) as bmc:
        def verdict_on_first(status, *bmcs):
            return findings(status, *peers, "--node", first["name"], "--redfish", ",".join(bmcs))

        unknown = [("source-failed", first["name"])]
        assert verdict_on_first(3, silent) == unknown
        assert verdict_on_first(3, bmc.url, silent) == unknown
        assert verdict_on_first(3, bmc.url, f"{first['name']}={silent}") == unknown
        assert verdict_on_first(0, bmc.url, f"{second['name']}={silent}") == []
