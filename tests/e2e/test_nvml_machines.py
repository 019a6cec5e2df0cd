# SPDX-License-Identifier: GPL-2.0
"""On the NVML double, a captured machine shows what its capture holds, and a built-in one its
vendor's totals.

Expected values are cut from the captures here, by other means than those the double uses.
"""
import re
from collections import Counter

import pytest

from harness import devices, nvml, ports, run, sample, show, wait_for
from harness.daemon import daemons, peers
from harness.nvml import look
from harness.nvml_captured import CAPTURED, captured_machine
from harness.nvml_machines import HIDDEN


def captured(name):
    return sample(f"nvidia-smi/{name}").read_text()


def look_at_capture(tmp_path, name):
    return look(nvml.Double(tmp_path, captured_machine(name)))


def per_gpu(name, pattern):
    return [re.findall(pattern, text) for text in re.split(r"(?m)^GPU \d+:", captured(name))[1:]]


@pytest.mark.parametrize("name", ["a100", "h100", "b200", "gb200", "gb300"])
def test_identity_position_and_fabric(tmp_path, name):
    text = captured(f"{name}.q-x.xml")
    blocks = text.split("<gpu id=")[1:]
    snapshot = look_at_capture(tmp_path, name)

    assert f"<driver_version>{snapshot['nodes'][0]['driver_version']}<" in text
    assert [gpu["name"] for gpu in devices(snapshot)] == [f"gpu{i}" for i in range(len(blocks))]
    for gpu, block in zip(devices(snapshot), blocks):
        def tag(name, convert=str, within=block):
            value = re.search(f"<{name}>(.*)</{name}>", within)
            return convert(value[1]) if value and value[1] not in ("", "N/A") else None

        fabric = block.split("<fabric>")[1]
        assert gpu["state"] == "ok"
        assert "0000" + gpu["pci"].upper() == tag("pci_bus_id")
        for key, expected in {
                "model": tag("product_name"), "uuid": tag("uuid"), "serial": tag("serial"),
                "module_id": tag("module_id", int), "slot": tag("slot_number", int),
                "tray": tag("tray_index", int), "chassis_serial": tag("chassis_serial_number"),
                "fabric_guid": tag("gpu_fabric_guid"), "vbios_version": tag("vbios_version"),
                "recovery_action": tag("gpu_recovery_action", str.lower)}.items():
            assert gpu.get(key) == expected, key
        assert f"{gpu['temperature_celsius']:g} C" == tag("gpu_temp")
        assert f"{gpu['power_watts']:.2f} W" in (tag("average_power_draw"),
                                                 tag("instant_power_draw"))
        assert f"{gpu['memory_total_bytes'] >> 20} MiB" == tag("total")
        assert bool(ports(gpu, "c2c")) == (tag("c2c_mode") == "Enabled")

        assert gpu["fabric"]["state"] == (tag("state", str.lower, fabric) or "unsupported")
        assert gpu["fabric"].get("cluster_uuid") == tag("clusterUuid")
        assert gpu["fabric"].get("clique_id") == tag("cliqueId", int)
        assert gpu["fabric"].get("health", "unknown") == (tag("summary", str.lower) or "unknown")


@pytest.mark.parametrize("name, capture", [("a100-hgx", "a100-hgx.nvlink-s.txt"),
                                           ("h100", "h100.nvlink-s.txt"),
                                           ("b200", "b200-hgx.nvlink-s.2gpu.txt")])
def test_link_speeds(tmp_path, name, capture):
    speeds = per_gpu(capture, r"Link (\d+): (\S+) GB/s")
    assert speeds and all(speeds)
    for gpu, expected in zip(devices(look_at_capture(tmp_path, name)), speeds):
        assert [(str(port["index"]), f"{port['line_rate_bytes_per_sec'] / 1e9:g}")
                for port in ports(gpu) if port["state"] == "up"] == expected


def test_h200_names_the_switch_and_port_of_every_link(tmp_path):
    gpus = devices(look_at_capture(tmp_path, "h200"))
    assert [gpu["uuid"] for gpu in gpus] == re.findall(r"UUID: (.*)\)",
                                                       captured("h200-hgx.nvlink-R.txt"))
    assert [[(port["peer"]["name"].upper(), str(port["peer"]["port"])) for port in ports(gpu)]
            for gpu in gpus] == per_gpu("h200-hgx.nvlink-R.txt", r"Device 0000(\S+): Link (\d+)")
    assert {(port["peer"]["type"], port["peer"].get("inferred", False))
            for gpu in gpus for port in ports(gpu)} == {("switch", False)}


def test_b200_hides_its_switches(tmp_path):
    assert set(re.findall(r"Device (.*)", captured("b200-hgx.nvlink-R.2gpu.txt"))) == {
        "FFFFFFFF:FF:FF.0: Link 0"}
    for gpu in devices(look_at_capture(tmp_path, "b200")):
        assert [port["peer"] for port in ports(gpu)] == [{"type": "switch", "inferred": True}] * 18


def test_a100_mesh_matches_its_topology_matrix(tmp_path):
    rows = [line.split() for line in captured("a100-4gpu-mesh.topo-m.txt").splitlines()[1:]]
    expected = [{f"gpu{i}": int(cell[2:]) for i, cell in enumerate(row[1:5]) if cell != "X"}
                for row in rows]
    gpus = devices(look_at_capture(tmp_path, "a100-mesh"))
    assert [Counter(port["peer"]["name"] for port in ports(gpu)) for gpu in gpus] == expected


def test_h100_under_mig(tmp_path):
    (gpu,) = devices(look_at_capture(tmp_path, "h100-mig"))
    assert f"{gpu['model']} (UUID: {gpu['uuid']})" in captured("h100-mig.nvlink-s.txt")
    assert gpu["state"] == "mig" and "MIG" in gpu["reason"] and not gpu.get("ports")


def product_facts(machine):
    """What a built-in machine must have in common with the real one."""
    def far_ends(gpu):
        return sorted(Counter((link.peer_type, link.peer_pci) for link in gpu.links).values())

    return [(gpu.arch, [(link.speed, link.peer_pci == HIDDEN) for link in gpu.links], far_ends(gpu),
             len(gpu.c2c), gpu.mig, gpu.fabric and (gpu.fabric.state, gpu.fabric.health_mask))
            for gpu in machine.gpus]


@pytest.mark.parametrize("name", CAPTURED)
def test_a_built_in_machine_is_built_like_the_captured_one(tmp_path, name):
    real, built_in = captured_machine(name), nvml.machine(name)
    assert product_facts(built_in) == product_facts(real)
    doubles = [nvml.Double(tmp_path, machine) for machine in (real, built_in)]
    assert len({look(double)["domains"][0].get("system") for double in doubles}) == 1
    run("nvlctl", "check", "--source", "nvml", "--window", 0.3, "--kernel-log", "none",
        env=doubles[0].env)


@pytest.mark.parametrize("name, system, generation, up, unused, c2c, gb_per_gpu", [
    ("gb300", "gb300-nvl72", 5, 18, 0, 5, 900),
    ("vr", "vr-nvl72", 6, 36, 0, 6, 1476),
    ("b200", "dgx-b200", 5, 18, 0, 0, 900),
    ("h100", "dgx-h100", 4, 18, 0, 0, 450),
    ("h200", "dgx-h200", 4, 18, 0, 0, 450),
    ("a100-hgx", "dgx-a100", 3, 12, 0, 0, 300),
    ("gh200-quad", "gh200-quad", 4, 18, 0, 10, 450),
    ("h100-pcie-bridged", None, 4, 12, 6, 0, 300),
    ("a100-pcie-bridged", None, 3, 12, 0, 0, 300),
    ("a100-pcie", None, 3, 0, 12, 0, 0),
    ("no-nvlink", None, None, 0, 0, 0, 0),
])
def test_every_system(tmp_path, name, system, generation, up, unused, c2c, gb_per_gpu):
    double = nvml.Double(tmp_path, name)
    snapshot = look(double)

    assert system in (None, snapshot["domains"][0].get("system"))
    assert len(devices(snapshot)) == len(double.gpus)
    for gpu, truth in zip(devices(snapshot), double.gpus):
        assert [port["state"] for port in ports(gpu)] == ["up"] * up + ["unused"] * unused
        assert [port["state"] for port in ports(gpu, "c2c")] == ["up"] * c2c
        assert all(port["generation"] == generation for port in ports(gpu))
        assert sum(port.get("capacity_bytes_per_sec", 0) for port in ports(gpu)) == gb_per_gpu * 1e9
        for port, link in zip(ports(gpu)[:up] + ports(gpu, "c2c"), truth.links[:up] + truth.c2c):
            assert port["tx_bytes_per_sec"] == pytest.approx(link.tx, rel=0.001)
            assert port["rx_bytes_per_sec"] == pytest.approx(link.rx, rel=0.001)
    run("nvlctl", "check", "--source", "nvml", "--window", 0.3, "--kernel-log", "none",
        env=double.env)


@pytest.mark.parametrize("system", ["gb300-nvl72", "gb200-nvl36x2"])
def test_a_rack_of_doubles_is_one_domain(tmp_path, system):
    trays = [nvml.Double(tmp_path, nvml.tray(n, system)) for n in range(18)]

    def whole(rack):
        domains = show("--peers", peers(rack), status=None)["domains"]
        return domains[0]["totals"]["links_rated"] == 1296 and domains

    with daemons(18, lambda n: ["--name", f"tray{n:02}"], lambda n: trays[n].env) as rack:
        (domain,) = wait_for(lambda: whole(rack), "all links to have rates")
    assert domain["system"] == system
    assert domain["totals"]["gpus_reporting"] == 72
    assert domain["totals"]["capacity_bytes_per_sec"] == 64.8e12
    assert domain["totals"]["tx_bytes_per_sec"] == pytest.approx(
        sum(link.tx for tray in trays for gpu in tray.gpus for link in gpu.links), rel=0.01)


@pytest.mark.parametrize("branch", [535, 550, 570, 575, 580, 590, 595, 615])
def test_every_driver_branch(tmp_path, branch):
    machine = nvml.tray(9) if branch >= 570 else nvml.machine("h100")
    machine.driver = f"{branch}.1.01"
    machine.gpus[0].fabric.health_mask = 0xa9
    machine.gpus[0].fabric.health_summary = 2
    machine.gpus[0].links[3].state = "sleep"
    machine.gpus[0].links[4].counters["link_recoveries"] = 7
    gpu = devices(look(nvml.Double(tmp_path, machine)))[0]

    assert gpu["fabric"]["state"] == "completed"
    assert gpu["fabric"].get("health", "unknown") == (
        "unhealthy" if branch >= 580 else "limited" if branch >= 550 else "unknown")
    assert gpu["fabric"].get("health_mask") == (0xa9 if branch >= 550 else None)
    assert gpu["temperature_celsius"] == machine.gpus[0].temperature
    assert (gpu.get("slot"), gpu.get("tray")) == ((19, 9) if branch >= 570 else (None, None))
    assert ports(gpu)[3]["state"] == "sleep"
    assert ports(gpu)[4]["counters"]["link_recoveries"] == 7
    assert ports(gpu)[4]["tx_bytes_per_sec"] == pytest.approx(machine.gpus[0].links[4].tx, rel=0.01)
    assert ports(gpu)[4].get("raw_ber") == (8e-13 if branch >= 595 else None)
    assert any("crc_errors" in port["counters"] for port in ports(gpu, "c2c")) == (branch >= 575)
