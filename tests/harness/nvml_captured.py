# SPDX-License-Identifier: GPL-2.0
"""Machines for the NVML double that are read from real machines' nvidia-smi output.

Use one only where the outside capture is the point of the test, which skips without it:

    double = nvml.Double(tmp_path, captured_machine("gb300"))

No capture holds traffic, so that is invented, as for the built-in machines.
"""
from __future__ import annotations

import re
import xml.etree.ElementTree as ET
from typing import Callable, Optional

from harness import sample
from harness.nvml_machines import (AMPERE, BLACKWELL, HIDDEN, HOPPER, Fabric, Gpu, Link, Machine,
                                   described, invent_traffic, wire)
from harness.smi import THROTTLE_REASONS

ARCHITECTURES = {"Ampere": AMPERE, "Hopper": HOPPER, "Blackwell": BLACKWELL}
COUNTERS = "clocks_event_reasons_counters"


def linux_pci(bus_id: str) -> str:
    return bus_id if bus_id == HIDDEN else bus_id[-12:].lower()


def number(text: Optional[str]) -> Optional[float]:
    found = re.match(r"[\d.]+", text or "")
    return float(found.group()) if found else None


def parse_fabric(xml: ET.Element) -> Optional[Fabric]:
    if xml.findtext("state") == "N/A":
        return None
    tristate = {"N/A": 0, "True": 1, "Degraded": 1, "False": 2, "Full": 2, "None": 1}
    shifts = {"bandwidth": 0, "route_recovery_in_progress": 2, "route_unhealthy": 4,
              "access_timeout_recovery": 6, "incorrect_configuration": 8, "partition_assigned": 12}
    return Fabric(
        state={"Not Started": 1, "In Progress": 2, "Completed": 3}[xml.findtext("state", "")],
        status={"Success": 0}[xml.findtext("status", "")],
        cluster_uuid=xml.findtext("clusterUuid", ""),
        clique_id=int(xml.findtext("cliqueId", "")),
        health_mask=sum(tristate[xml.findtext(f"health/{name}", "N/A")] << shift
                        for name, shift in shifts.items()),
        health_summary={"N/A": 0, "Healthy": 1}[xml.findtext("health/summary", "N/A")])


def parse_gpu(xml: ET.Element) -> Gpu:
    def text(path: str) -> str:
        return xml.findtext(path, "").replace("N/A", "")

    def whole(path: str) -> Optional[int]:
        value = number(text(path))
        return None if value is None else int(value)

    watts = (number(text("gpu_power_readings/average_power_draw"))
             or number(text("gpu_power_readings/instant_power_draw")) or 0)
    return Gpu(
        model=text("product_name"), arch=ARCHITECTURES[text("product_architecture")],
        pci=linux_pci(text("pci/pci_bus_id")), device_id=int(text("pci/pci_device_id")[:4], 16),
        uuid=text("uuid"), serial=text("serial"), module_id=whole("platformInfo/module_id") or 0,
        chassis_serial=text("platformInfo/chassis_serial_number"), vbios=text("vbios_version"),
        slot=whole("platformInfo/slot_number"), tray=whole("platformInfo/tray_index"),
        fabric_guid=int(text("platformInfo/gpu_fabric_guid") or "0", 16),
        fabric=parse_fabric(xml.findall("fabric")[0]),
        c2c=[Link(speed=44712) for _ in range(5 if text("c2c_mode") == "Enabled" else 0)],
        mig=text("mig_mode/current_mig") == "Enabled", power_mw=round(watts * 1000),
        temperature=whole("temperature/gpu_temp") or 0,
        busy=(whole("utilization/gpu_util") or 0) / 100,
        memory_bandwidth=(whole("utilization/memory_util") or 0) / 100,
        sm_clock_mhz=whole("clocks/sm_clock") or 0,
        throttle=[word for word, _, tag in THROTTLE_REASONS
                  if text(f"clocks_event_reasons/clocks_event_reason_{tag}") == "Active"],
        thermal_ns=1000 * (whole(f"{COUNTERS}/{COUNTERS}_sw_therm_slowdown") or 0),
        pcie_tx=(whole("pci/tx_util") or 0) << 10, pcie_rx=(whole("pci/rx_util") or 0) << 10,
        memory_total=(whole("fb_memory_usage/total") or 0) << 20,
        memory_used=(whole("fb_memory_usage/used") or 0) << 20)


def from_query(name: str, links: int, speed: int) -> Machine:
    """From `nvidia-smi -q -x`, which says nothing of links: they are up, to a hidden switch."""
    xml = ET.parse(sample(f"nvidia-smi/{name}.q-x.xml")).getroot()
    gpus = [parse_gpu(gpu) for gpu in xml.findall("gpu")]
    for gpu in gpus:
        gpu.links = [Link(speed=speed) for _ in range(links)]
    return Machine(xml.findtext("driver_version", ""), gpus)


def parse_nvlink(name: str) -> list[tuple[str, str, list[Link]]]:
    """Each GPU's model, UUID and links in the output of `nvidia-smi nvlink -s` or `-R`."""
    gpus: list[tuple[str, str, list[Link]]] = []
    for line in sample(f"nvidia-smi/{name}").read_text().splitlines():
        if found := re.match(r"GPU \d+: (.*) \(UUID: (.*)\)", line):
            gpus.append((found[1], found[2], []))
        elif found := re.search(r"Link \d+: ([\d.]+) GB/s", line):
            gpus[-1][2].append(Link(speed=round(float(found[1]) * 1000)))
        elif found := re.search(r"Remote Device (\S+): Link (\d+)", line):
            gpus[-1][2].append(Link(peer_pci=linux_pci(found[1]), peer_port=int(found[2])))
    return gpus


def hgx_hopper_links() -> list[list[Link]]:
    """HGX H100 and H200 share a baseboard: the wiring is the H200's, the speeds the H100's."""
    speeds = parse_nvlink("h100.nvlink-s.txt")[0][2]
    boards = [links for _, _, links in parse_nvlink("h200-hgx.nvlink-R.txt")]
    for links in boards:
        for link, captured in zip(links, speeds):
            link.speed = captured.speed
    return boards


def a100_hgx() -> Machine:
    lspci = sample("pci/a100-hgx.lspci-nn.txt").read_text()
    switches = re.findall(r"^(\S+) .*\[10de:1af1\]", lspci, re.M)
    addresses = re.findall(r"^(\S+) .*\[10de:20b2\]", lspci, re.M)
    gpus = []
    for i, (model, uuid, links) in enumerate(parse_nvlink("a100-hgx.nvlink-s.txt")):
        for n, link in enumerate(links):
            link.peer_pci, link.peer_port = switches[n // 2], 2 * i + n % 2
        gpus.append(Gpu(model, AMPERE, addresses[i], 0x20b2, uuid, module_id=i + 1, links=links))
    return Machine("535.288.01", gpus)


def a100_mesh() -> Machine:
    xml = ET.parse(sample("nvidia-smi/a100-4gpu-mesh.nccl-topo.xml"))
    cards = {pci.attrib["busid"]: pci for pci in xml.iter("pci") if pci.find("gpu") is not None}
    order = sorted(cards)
    gpus = described("NVIDIA A100-SXM4-40GB", AMPERE, 0x20b0, order)
    for a, pci in enumerate(order):
        for bundle in cards[pci].iter("nvlink"):
            b = order.index(bundle.attrib["target"])
            if a < b:
                wire(gpus, a, b, int(bundle.attrib["count"]), 25000)
    return Machine("550.163.01", gpus)


def h100() -> Machine:
    machine = from_query("h100", 0, 0)
    for gpu, links in zip(machine.gpus, hgx_hopper_links()):
        gpu.links = links
    return machine


def h100_mig() -> Machine:
    model, uuid, _ = parse_nvlink("h100-mig.nvlink-s.txt")[0]
    return Machine("590.48.01", [Gpu(model, HOPPER, "0000:53:00.0", 0x2330, uuid, module_id=1,
                                     fabric=Fabric(), links=hgx_hopper_links()[0], mig=True)])


def h200() -> Machine:
    captured = zip(parse_nvlink("h200-hgx.nvlink-R.txt"), hgx_hopper_links())
    return Machine("570.211.01", [
        Gpu(model, HOPPER, f"0000:{0x19 + 0x10 * i:02x}:00.0", 0x2335, uuid, module_id=i + 1,
            fabric=Fabric(), links=links, memory_total=141 << 30)
        for i, ((model, uuid, _), links) in enumerate(captured)])


def b200() -> Machine:
    links = parse_nvlink("b200-hgx.nvlink-s.2gpu.txt")[0][2]
    return from_query("b200", len(links), links[0].speed)


CAPTURED: dict[str, Callable[[], Machine]] = {
    "a100": lambda: from_query("a100", 12, 25000),
    "a100-hgx": a100_hgx,
    "a100-mesh": a100_mesh,
    "h100": h100,
    "h100-mig": h100_mig,
    "h200": h200,
    "b200": b200,
    "gb200": lambda: from_query("gb200", 18, 53125),
    "gb300": lambda: from_query("gb300", 18, 53125),
}


def captured_machine(name: str) -> Machine:
    made = CAPTURED[name]()
    invent_traffic(made)
    return made
