# SPDX-License-Identifier: GPL-2.0
"""The simulator, as a user meets it."""
import collections
import re

import pytest

from harness import devices, ports, run, show, wait_for
from harness.daemon import Daemon, peers, sim_rack

# Hosts, GPUs, links, and the vendors' GB/s a GPU, which add both directions.
QUOTED = {
    "gb200-nvl72": (18, 72, 1296, 1800),
    "gb300-nvl72": (18, 72, 1296, 1800),
    "gb200-nvl36x2": (18, 72, 1296, 1800),
    "vr-nvl72": (18, 72, 2592, 2952),  # as NVML reports it; NVIDIA has quoted 3000 and 3600
    "dgx-b200": (1, 8, 144, 1800),
    "dgx-h100": (1, 8, 144, 900),
    "dgx-h200": (1, 8, 144, 900),
    "dgx-a100": (1, 8, 96, 600),
    "gh200-quad": (1, 4, 72, 900),
    "pcie-bridged": (1, 4, 48, 600),
    "no-nvlink": (1, 2, 0, 0),
}


def links(snapshot):
    return [port for gpu in devices(snapshot) for port in gpu.get("ports", [])
            if port["kind"] == "nvlink" and port["state"] != "unused"]


def capacity(some_ports):
    return sum(port["capacity_bytes_per_sec"] for port in some_ports)


def load(some_ports, direction="tx"):
    return sum(port[f"{direction}_bytes_per_sec"] for port in some_ports) / capacity(some_ports)


def listed(title):
    section = run("nvlctl", "show", "--sim", "list").stdout.split(f"\n{title}")[1]
    return re.findall(r"^  (\S+)", section.split("\n\n")[0], re.M)


def test_the_list_names_every_system_job_and_fault():
    assert listed("Systems") == list(QUOTED)
    words = listed("Jobs") + listed("Faults")
    assert len(words) == 25
    for word in words:
        assert "SIMULATED" in run("nvlctl", "show", "--sim", f"gb200-nvl72:{word}").stdout.upper()


@pytest.mark.parametrize("system", QUOTED)
def test_totals_match_the_vendors(system):
    hosts, gpus, wired, quoted = QUOTED[system]
    snapshot = show("--sim", system)
    assert snapshot["simulated"] and len(snapshot["domains"]) == 1
    assert (len(snapshot["nodes"]), len(devices(snapshot))) == (hosts, gpus)
    assert len(links(snapshot)) == wired
    assert 2 * capacity(links(snapshot)) == gpus * quoted * 1e9
    assert all(port["state"] == "up" and 0.3 < load([port]) < 1 for port in links(snapshot))


@pytest.mark.parametrize("system, graces", [("gb200-nvl72", 36), ("gh200-quad", 4)])
def test_a_grace_has_447_gb_each_way(system, graces):
    snapshot = show("--sim", f"{system}:offload")
    cpus = devices(snapshot, "cpu")
    assert [round(capacity(ports(cpu, "c2c")) / 1e9) for cpu in cpus] == [447] * graces
    from_cpus = [port for cpu in cpus for port in ports(cpu, "c2c")]
    at_gpus = [port for gpu in devices(snapshot) for port in ports(gpu, "c2c")]
    assert load(from_cpus, "tx") == pytest.approx(load(at_gpus, "rx"))
    assert load(from_cpus, "tx") > 0.2


def test_each_generation_has_its_own_counters():
    blackwell, hopper = (links(show("--sim", name))[0] for name in ("dgx-b200", "dgx-h100"))
    assert blackwell["effective_ber"] == 0 < blackwell["raw_ber"]
    assert blackwell["counters"]["fec_bin0"] > 0 and "crc_errors" not in blackwell["counters"]
    assert "crc_errors" in hopper["counters"] and "symbol_errors" not in hopper["counters"]
    assert "effective_ber" not in hopper


def test_idle_links_sleep_where_they_can():
    for system, state in ("gb200-nvl72", "sleep"), ("dgx-a100", "up"):
        idle = links(show("--sim", f"{system}:idle"))
        assert {port["state"] for port in idle} == {state} and load(idle) == 0


def test_healthy_racks_are_uneven():
    experts = show("--sim", "gb200-nvl72:all-to-all")
    loads = [load(ports(gpu)) for gpu in devices(experts)]
    assert max(loads) > 2 * min(loads)
    assert load(links(experts), "rx") == pytest.approx(load(links(experts)), rel=0.02)
    assert any(port["counters"]["link_recoveries"] for port in links(experts))

    serving = devices(show("--sim", "gb200-nvl72:serving", "--sim-racks", 3))
    cliques = collections.Counter((gpu["fabric"]["cluster_uuid"], gpu["fabric"]["clique_id"])
                                  for gpu in serving)
    assert len(cliques) >= 9 and min(cliques.values()) >= 8
    assert {bool(gpu.get("processes")) for gpu in serving} == {True, False}


@pytest.mark.parametrize("system, gbits, gpus", [
    ("gb200-nvl72", 400, [["gpu0", "gpu1"]] * 2 + [["gpu2", "gpu3"]] * 2),
    ("gb300-nvl72", 800, [["gpu1"], ["gpu0"], ["gpu3"], ["gpu2"]]),
    ("vr-nvl72", 800, [["gpu0", "gpu1"]] * 4 + [["gpu2", "gpu3"]] * 4),
    ("dgx-h100", 400, [[f"gpu{index}"] for index in range(8)]),
    ("no-nvlink", 0, []),
])
def test_adapters_serve_a_gpu_or_a_socket(system, gbits, gpus):
    adapters = show("--sim", system, "--sim-node", 0)["nodes"][0].get("adapters", [])
    assert [adapter["gpus"] for adapter in adapters] == gpus
    assert capacity(adapters) == len(gpus) * gbits * 1e9 / 8


def test_an_a100_gives_no_sm_or_tensor_ratio():
    ratios = {"busy_ratio", "memory_bandwidth_ratio", "sm_ratio", "tensor_ratio"}
    assert ratios - set(devices(show("--sim", "dgx-h100"))[0]) == set()
    assert ratios - set(devices(show("--sim", "dgx-a100"))[0]) == {"sm_ratio", "tensor_ratio"}


def test_jobs_that_are_bound_by_another_path():
    snapshot = show("--sim", "gb300-nvl72:network-bound")
    assert len({gpu["fabric"]["clique_id"] for gpu in devices(snapshot)}) == 1
    assert load(links(snapshot)) == 0
    assert all(0.35 < load(node["adapters"]) < 1 for node in snapshot["nodes"])
    for gpu in devices(show("--sim", "gb200-nvl72:c2c-bound")):
        assert 0.8 < load(ports(gpu, "c2c"), "rx") < 1


def test_light_jobs_range_from_1_to_14_percent():
    loads = [load(ports(gpu)) for gpu in devices(show("--sim", "dgx-b200:light"))]
    assert loads[::2] == pytest.approx([0.01, 0.053, 0.097, 0.14], rel=0.15)


def test_a_dead_link_is_logged_by_its_gpu_and_by_the_rest_of_the_job():
    snapshot = show("--sim", "gb200-nvl72:link-down", "--sim-seed", 3)
    [(node, gpu, port)] = [(node, dev, port) for node in snapshot["nodes"]
                           for dev in node["devices"] for port in dev["ports"]
                           if port["state"] == "down"]
    events = [event for each in snapshot["nodes"] for event in each["events"]]
    assert collections.Counter(event["code"] for event in events) == {149: 1, 154: 1, 145: 71}
    cause = node["events"][0]
    assert (cause["code"], cause["pci"]) == (149, gpu["pci"])
    assert re.fullmatch(rf"NETIR_LINK_EVT +Fatal +XC0 i0 Link {port['index']:02} "
                        r"\((0x[0-9a-f]{8} ?){6}\)", cause["text"])


def test_several_racks_are_several_domains_and_a_fault_strikes_one():
    snapshot = show("--sim", "gb200-nvl72:switch-failed", "--sim-racks", 3)
    assert [len(domain["nodes"]) for domain in snapshot["domains"]] == [18] * 3
    assert len({gpu["uuid"] for gpu in devices(snapshot)}) == 216
    assert sum(port["state"] == "down" for port in links(snapshot)) == 72


def test_eighteen_daemons_make_the_same_rack():
    def facts(snapshot):
        return {(node["name"], gpu["name"]): (gpu["uuid"], gpu["slot"], gpu["fabric"], gpu["state"],
                                              [port["state"] for port in gpu["ports"]])
                for node in snapshot["nodes"] for gpu in node["devices"] if gpu["type"] == "gpu"}

    def whole_rack():
        joined = show("--peers", peers(rack))
        return len(devices(joined)) == 72 and joined

    scenario = "gb200-nvl72:link-down+gpu-lost+clique-split"
    with sim_rack("--sim-seed", 11, "--interval", 5, sim=scenario) as rack:
        joined = wait_for(whole_rack, "all 18 daemons")
    assert joined["simulated"] and len(joined["domains"]) == 1
    assert facts(joined) == facts(show("--sim", scenario, "--sim-seed", 11))


def test_a_fault_can_strike_later():
    def lost():
        return [gpu for gpu in devices(daemon.snapshot()) if gpu["state"] == "lost"]

    later = show("--sim", "dgx-h100:gpu-lost", "--sim-onset", "1h")
    assert {gpu["state"] for gpu in devices(later)} == {"ok"}
    with Daemon("--sim", "dgx-h100:gpu-lost", "--sim-onset", 1) as daemon:
        wait_for(lambda: daemon.request("/v1/snapshot")[0] == 200, "the first sample")
        assert len(wait_for(lost, "a lost GPU")) == 1


def test_case_spaces_and_order_do_not_matter():
    clean = run("nvlctl", "topo", "--sim", "dgx-a100:idle+link-down").stdout
    assert run("nvlctl", "topo", "--sim", " DGX-A100 : Link-Down + idle ").stdout == clean


@pytest.mark.parametrize("args, cause", [
    (["--sim", "nvl72"], 'no simulated system is called "nvl72"'),
    (["--sim", "gb200-nvl72:\x1b[2J"], 'no job or fault is called "?[2J"'),
    (["--sim", "gb200-nvl72:idle+serving"], "one job"),
    (["--sim", "gb200-nvl72:idle+link-lagging"], "needs a job with traffic"),
    (["--sim", "gh200-quad:switch-failed"], "needs a system with switches"),
    (["--sim", "dgx-h100:offload"], "needs a system with C2C"),
    (["--sim", "dgx-h100:network-bound"], "needs a system of several hosts"),
    (["--sim", "gb200-nvl72:network-bound+link-lagging"], "needs a job that uses NVLink"),
    (["--sim", "dgx-h100:idle+gpu-stalled"], "needs a running job"),
    (["--sim", "dgx-h100:serving+gpus-lagging"], "needs a job of 4 GPUs or more"),
    (["--sim", "no-nvlink:link-down"], "needs a system with NVLink"),
    (["--sim", "gb200-nvl72", "--sim-node", 18], "17"),
    (["--sim", "gb200-nvl72", "--sim-racks", 57], "at most 56"),
    (["--sim", "gb200-nvl72", "--sim-onset", 5], "needs a fault"),
    (["--sim-node", 3], "say what to simulate"),
])
def test_a_mistake_gets_one_line(args, cause):
    result = run("nvlctl", "show", *args, status=2)
    assert cause in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def identities(*args):
    gpus = devices(show("--sim", "gb200-nvl72", *args))
    return ([(gpu["uuid"], gpu["serial"], gpu["fabric_guid"]) for gpu in gpus],
            [(gpu["chassis_serial"], gpu["slot"], gpu["module_id"]) for gpu in gpus])


def test_a_swapped_tray_has_other_gpus_in_the_same_slot():
    rack, slots = identities()
    spare, spare_slots = identities("--sim-node", 14, "--sim-tray", 18)
    assert spare_slots == slots[56:60]
    assert not {text for gpu in spare for text in gpu} & {text for gpu in rack for text in gpu}
    assert identities("--sim-node", 3, "--sim-tray", 14) == (rack[56:60], slots[12:16])


@pytest.mark.parametrize("args, error", [
    (["--sim-tray", 18], "needs --sim-node"),
    (["--sim-node", 0, "--sim-tray", 10000], "9999"),
])
def test_a_bad_swap_is_refused(args, error):
    assert error in run("nvlctl", "show", "--sim", "gb200-nvl72", *args, status=2).stderr
