# SPDX-License-Identifier: GPL-2.0
"""Machines for the NVML double: read from nvidia-smi captures, or described where there is none.

No capture holds traffic, so all of it is invented: see invent_traffic().
"""
from __future__ import annotations

import re
import xml.etree.ElementTree as ET
from dataclasses import dataclass, field
from typing import Callable, Optional

from harness import sample

AMPERE, ADA, HOPPER, BLACKWELL = 7, 8, 9, 10
ARCHITECTURES = {"Ampere": AMPERE, "Hopper": HOPPER, "Blackwell": BLACKWELL}
ZERO_UUID = "00000000-0000-0000-0000-000000000000"
HIDDEN = "FFFFFFFF:FF:FF.0"
CLEAN_BER = 4095
TRAY_PCI = ["0008:01:00.0", "0009:01:00.0", "0018:01:00.0", "0019:01:00.0"]


@dataclass
class Link:
    """An NVLink or a C2C link. Counters go by their sysfs names; those not given are 0."""
    state: str = "up"  # up, sleep or down
    speed: int = 53125  # MB/s on the wire
    peer_type: str = "switch"  # or gpu
    peer_pci: str = HIDDEN
    peer_port: int = 0
    tx: float = 0  # payload bytes a second; nothing flows unless the link is up
    rx: float = 0
    tx_base: int = 0  # bytes added to the counter
    rx_base: int = 0
    clears: int = 0  # raise it to restart the byte counters from their bases
    counters: dict[str, int] = field(default_factory=dict)
    counter_rates: dict[str, float] = field(default_factory=dict)  # growth a second
    effective_ber: int = CLEAN_BER  # packed, as NVML gives it: 0x20c is 2e-12
    symbol_ber: int = CLEAN_BER
    raw_ber: int = 2061


@dataclass
class Fabric:
    state: int = 3  # 1 not started, 2 in progress, 3 completed
    status: int = 0
    cluster_uuid: str = ZERO_UUID
    clique_id: int = 0
    health_mask: int = 0
    health_summary: int = 0  # 1 healthy, 2 unhealthy, 3 limited


@dataclass
class Gpu:
    model: str
    arch: int
    pci: str
    device_id: int
    uuid: str
    serial: str = "1650000000001"
    module_id: int = 0
    chassis_serial: str = ""
    slot: Optional[int] = None
    tray: Optional[int] = None
    fabric_guid: int = 0
    fabric: Optional[Fabric] = None
    links: list[Link] = field(default_factory=list)
    c2c: list[Link] = field(default_factory=list)
    mig: bool = False
    power_mw: int = 70000
    temperature: int = 35
    memory_total: int = 80 << 30
    memory_used: int = 0
    ecc_corrected: int = 0
    ecc_uncorrected: int = 0
    recovery_action: int = 0
    processes: list[tuple[int, str, int]] = field(default_factory=list)  # pid, name, bytes
    hang: bool = False  # every call to it blocks
    error: int = 0  # every call to it fails with this code
    payload_stuck: bool = False  # the payload fields stay at 0 while the others move
    refuse: dict[object, int] = field(default_factory=dict)  # field id or symbol: error code
    latency_us: int = 0  # of each batch of fields


@dataclass
class Machine:
    driver: str
    gpus: list[Gpu]
    error: int = 0  # every call fails with this code
    hang: bool = False
    boot: int = 0
    log: bool = False
    events: list[dict[str, int]] = field(default_factory=list)


def linux_pci(bus_id: str) -> str:
    return bus_id if bus_id == HIDDEN else bus_id[-12:].lower()


def made_up_uuid(host: int, gpu: int) -> str:
    return f"GPU-{host + 1:08x}-0000-4000-8000-{gpu:012x}"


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
        chassis_serial=text("platformInfo/chassis_serial_number"),
        slot=whole("platformInfo/slot_number"), tray=whole("platformInfo/tray_index"),
        fabric_guid=int(text("platformInfo/gpu_fabric_guid") or "0", 16),
        fabric=parse_fabric(xml.findall("fabric")[0]),
        c2c=[Link(speed=44712) for _ in range(5 if text("c2c_mode") == "Enabled" else 0)],
        mig=text("mig_mode/current_mig") == "Enabled", power_mw=round(watts * 1000),
        temperature=whole("temperature/gpu_temp") or 0,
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


def wire(gpus: list[Gpu], a: int, b: int, count: int, speed: int) -> None:
    for _ in range(count):
        port_a, port_b = len(gpus[a].links), len(gpus[b].links)
        gpus[a].links.append(Link("up", speed, "gpu", gpus[b].pci, port_b))
        gpus[b].links.append(Link("up", speed, "gpu", gpus[a].pci, port_a))


def described(model: str, arch: int, device_id: int, addresses: list[str]) -> list[Gpu]:
    return [Gpu(model, arch, pci, device_id, made_up_uuid(0, i), serial=f"165000000000{i + 1}")
            for i, pci in enumerate(addresses)]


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


def gh200_quad() -> Machine:
    gpus = described("NVIDIA GH200 120GB", HOPPER, 0x2342,
                     [f"00{socket}9:01:00.0" for socket in range(4)])
    for a, gpu in enumerate(gpus):
        gpu.module_id = a + 1
        gpu.c2c = [Link(speed=44712) for _ in range(10)]
        for b in range(a + 1, 4):
            wire(gpus, a, b, 6, 26562)
    return Machine("570.211.01", gpus)


def cards(model: str, arch: int, device_id: int, bridged: int, total: int) -> Machine:
    """Two PCIe cards. The links that no bridge carries read as down."""
    gpus = described(model, arch, device_id, ["0000:17:00.0", "0000:65:00.0"])
    speed = 26562 if arch == HOPPER else 25000
    wire(gpus, 0, 1, bridged, speed)
    for gpu in gpus:
        gpu.links += [Link("down", speed) for _ in range(total - bridged)]
    return Machine("550.163.01", gpus)


MACHINES: dict[str, Callable[[], Machine]] = {
    "a100": lambda: from_query("a100", 12, 25000),
    "a100-hgx": a100_hgx,
    "a100-mesh": a100_mesh,
    "h100": h100,
    "h100-mig": h100_mig,
    "h200": h200,
    "b200": b200,
    "gb200": lambda: from_query("gb200", 18, 53125),
    "gb300": lambda: from_query("gb300", 18, 53125),
    # No capture of these was found.
    "gh200-quad": gh200_quad,
    "h100-pcie-bridged": lambda: cards("NVIDIA H100 PCIe", HOPPER, 0x2331, 12, 18),
    "a100-pcie-bridged": lambda: cards("NVIDIA A100 80GB PCIe", AMPERE, 0x20b5, 12, 12),
    "a100-pcie": lambda: cards("NVIDIA A100 80GB PCIe", AMPERE, 0x20b5, 0, 12),
    "no-nvlink": lambda: cards("NVIDIA L40S", ADA, 0x26b9, 0, 0),
    "no-gpu": lambda: Machine("580.173.02", []),
}


def invent_traffic(machine: Machine) -> None:
    """About two thirds of capacity, and different for each GPU, link and direction."""
    for g, gpu in enumerate(machine.gpus):
        for n, link in enumerate(gpu.links):
            capacity = 50e9 if gpu.arch >= BLACKWELL else 25e9
            link.tx = capacity * (620 + 10 * g + 2 * n) / 1000
            link.rx = capacity * (570 + 10 * g + 2 * n) / 1000
        for n, link in enumerate(gpu.c2c):
            link.tx = 4e9 + 1e8 * g + 1e7 * n
            link.rx = 8e9 + 1e8 * g + 1e7 * n


def machine(name: str, host: Optional[int] = None) -> Machine:
    """One of MACHINES. With @host, its GPUs get UUIDs that no other host number has."""
    made = MACHINES[name]()
    invent_traffic(made)
    if host is not None:
        for i, gpu in enumerate(made.gpus):
            gpu.uuid = made_up_uuid(host, i)
    return made


def tray(index: int, system: str = "gb200-nvl72", domain: int = 0) -> Machine:
    """Tray 0 to 17 of a gb200-nvl72, gb300-nvl72 or gb200-nvl36x2: the captured tray, moved."""
    host = 18 * domain + index
    made = machine(system.split("-")[0], host)
    if system.endswith("nvl36x2"):
        rack, position, below_switches = 2 * domain + index // 9, index % 9, 4
    else:
        rack, position, below_switches = 2 * domain, index, 8
    for i, gpu in enumerate(made.gpus):
        assert gpu.fabric
        gpu.pci = TRAY_PCI[i]
        gpu.serial = f"165{host:08d}{i // 2:02d}"
        gpu.fabric_guid = (host + 1) << 8 | i
        gpu.chassis_serial = str(int(gpu.chassis_serial) + rack)
        gpu.tray = position
        gpu.slot = position + (1 if position < below_switches else 10)
        gpu.fabric.cluster_uuid = f"{domain + 1:08x}{gpu.fabric.cluster_uuid[8:]}"
    return made
