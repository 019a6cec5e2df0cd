# SPDX-License-Identifier: GPL-2.0
"""The built-in machines of the NVML double.

Link counts, speeds, memory sizes and PCI ids are those of the real products. UUIDs, serial numbers,
wiring and traffic are invented. nvml_captured.py reads machines from real output instead.
"""
from __future__ import annotations

import itertools
from dataclasses import dataclass, field, replace
from typing import Callable, Optional

AMPERE, ADA, HOPPER, BLACKWELL, RUBIN = 7, 8, 9, 10, 13
ZERO_UUID = "00000000-0000-0000-0000-000000000000"
HIDDEN = "FFFFFFFF:FF:FF.0"
CLEAN_BER = 4095
EMPTY, HANG = -1, -2  # in place of an error code: it succeeds and writes nothing; it blocks
TRAY_PCI = ["0008:01:00.0", "0009:01:00.0", "0018:01:00.0", "0019:01:00.0"]
RUBIN_PCI = ["0002:81:00.0", "0002:c1:00.0", "000a:81:00.0", "000a:e1:00.0"]
BOARD_PCI = [f"0000:{0x1a + 0x12 * i:02x}:00.0" for i in range(8)]
# On real machines, module ids do not follow PCI order.
TRAY_MODULES = [2, 1, 4, 3]
BOARD_MODULES = [3, 1, 4, 2, 8, 6, 5, 7]


@dataclass
class Link:
    """An NVLink or a C2C link. Counters go by their sysfs names; those not given are 0."""
    state: str = "up"  # up, sleep, down or, from driver 615, disabled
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
    vbios: str = "97.00.00.00.02"
    # Each part's type, major, minor and sub-minor number. Only Blackwell and later list them.
    firmware: list[tuple[int, int, int, int]] = field(default_factory=lambda: [
        (1, 2, 4, 0), (2, 3, 2000, 1500), (3, 5, 0, 0), (4, 0, 6, 0), (5, 0, 7, 0)])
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
    # Shares from 0 to 1. Before Hopper, NVML gives only busy and memory_bandwidth.
    busy: float = 0
    sm: float = 0
    tensor: float = 0
    memory_bandwidth: float = 0
    sm_clock_mhz: int = 1965
    throttle: list[str] = field(default_factory=list)  # as in JSON: "power-cap", "hw-thermal" ...
    thermal_ns: int = 0  # the driver's count of the time in thermal slowdown
    pcie_tx: float = 0  # bytes a second, from the GPU
    pcie_rx: float = 0
    gpm: dict[int, dict[str, float]] = field(default_factory=dict)  # a metric's "ret" or "value"
    memory_total: int = 80 << 30
    memory_used: int = 0
    ecc_corrected: int = 0
    ecc_uncorrected: int = 0
    recovery_action: int = 0
    started: float = 0  # time.monotonic() when the driver initialised it; energy counts from then
    processes: list[tuple[int, str, int]] = field(default_factory=list)  # pid, name, bytes
    hang: bool = False  # every call to it blocks
    error: int = 0  # every call to it fails with this code
    payload_stuck: bool = False  # the payload fields stay at 0 while the others move
    refuse: dict[object, int] = field(default_factory=dict)  # field id or symbol: error code
    # A field's id: its answers, which it keeps giving. nvml.freeze() fills this.
    frozen: dict[int, list[dict[str, object]]] = field(default_factory=dict)
    latency_us: int = 0  # of each batch of fields


@dataclass
class Machine:
    driver: str
    gpus: list[Gpu]
    error: int = 0  # every call fails with this code
    hang: bool = False
    boot: int = 0
    log: bool = False
    refuse: dict[object, int] = field(default_factory=dict)  # as a GPU's, for the event set
    events: list[dict[str, int]] = field(default_factory=list)


def made_up_uuid(host: int, gpu: int) -> str:
    return f"GPU-{host + 1:08x}-0000-4000-8000-{gpu:012x}"


def wire(gpus: list[Gpu], a: int, b: int, count: int, speed: int) -> None:
    for _ in range(count):
        port_a, port_b = len(gpus[a].links), len(gpus[b].links)
        gpus[a].links.append(Link("up", speed, "gpu", gpus[b].pci, port_b))
        gpus[b].links.append(Link("up", speed, "gpu", gpus[a].pci, port_a))


def described(model: str, arch: int, device_id: int, addresses: list[str]) -> list[Gpu]:
    return [Gpu(model, arch, pci, device_id, made_up_uuid(0, i), serial=f"165000000000{i + 1}")
            for i, pci in enumerate(addresses)]


def board(model: str, arch: int, device_id: int, memory_gib: int, speed: int,
          links_per_switch: list[int]) -> list[Gpu]:
    """The eight GPUs of an HGX board. Which switch link 0 reaches differs from GPU to GPU."""
    gpus = described(model, arch, device_id, BOARD_PCI)
    for g, gpu in enumerate(gpus):
        ends = [(f"0000:{0xd1 + switch:02x}:00.0", g * count + n)
                for switch, count in enumerate(links_per_switch) for n in range(count)]
        gpu.links = [Link(speed=speed, peer_pci=pci, peer_port=port)
                     for pci, port in ends[2 * g:] + ends[:2 * g]]
        gpu.module_id = BOARD_MODULES[g]
        gpu.memory_total = memory_gib << 30
        gpu.fabric = Fabric() if arch >= HOPPER else None
        gpu.power_mw, gpu.temperature = 71250 + 1130 * g, 31 + g
    return gpus


def hide_switches(gpus: list[Gpu]) -> list[Gpu]:
    for gpu in gpus:
        gpu.links = [Link(speed=link.speed) for link in gpu.links]
    return gpus


def a100_board() -> list[Gpu]:
    return board("NVIDIA A100-SXM4-80GB", AMPERE, 0x20b2, 80, 25000, [2] * 6)


def h100_board() -> list[Gpu]:
    return board("NVIDIA H100 80GB HBM3", HOPPER, 0x2330, 80, 26562, [4, 5, 5, 4])


def h200_board() -> list[Gpu]:
    return board("NVIDIA H200", HOPPER, 0x2335, 141, 26562, [4, 5, 5, 4])


def other_board(model: str, device_id: int, wired: int, listed: int,
                like: Callable[[], list[Gpu]] = h100_board) -> Machine:
    """A board whose GPUs have fewer links. No capture shows whether they list the others."""
    gpus = like()
    for gpu in gpus:
        gpu.model, gpu.device_id, gpu.links = model, device_id, gpu.links[:listed]
        for link in gpu.links[wired:]:
            link.state = "down"
    return Machine("580.105.08", gpus)


def a100_mesh() -> Machine:
    gpus = described("NVIDIA A100-SXM4-40GB", AMPERE, 0x20b0, BOARD_PCI[:4])
    for a, b in itertools.combinations(range(4), 2):
        wire(gpus, a, b, 4, 25000)
    return Machine("550.163.01", gpus)


def h100_mig() -> Machine:
    gpu = h100_board()[0]
    gpu.mig = True
    return Machine("590.48.01", [gpu])


def b200() -> Machine:
    gpus = hide_switches(board("NVIDIA B200", BLACKWELL, 0x2901, 180, 53125, [9, 9]))
    for i, gpu in enumerate(gpus):
        gpu.fabric = Fabric(health_mask=0x80, health_summary=1)
        gpu.fabric_guid = 0xb200 << 16 | i
    return Machine("580.105.08", gpus)


def compute_tray(model: str, device_id: int, memory_gib: int, position: int, slot: int,
                 fabric: Fabric) -> Machine:
    """Four GPUs. The two on one CPU's module share a serial number."""
    gpus = described(model, BLACKWELL, device_id, TRAY_PCI)
    for i, gpu in enumerate(gpus):
        gpu.serial = f"165000000000{i // 2 + 1}"
        gpu.module_id, gpu.fabric_guid = TRAY_MODULES[i], 0x100 | i
        gpu.chassis_serial, gpu.tray, gpu.slot = "1930000000417", position, slot
        gpu.fabric = replace(fabric, cluster_uuid="00000001-7a11-4000-8000-00000000c1d0")
        gpu.links = [Link() for _ in range(18)]
        gpu.c2c = [Link(speed=44712) for _ in range(5)]
        gpu.memory_total = memory_gib << 30
        gpu.power_mw, gpu.temperature = 171250 + 1130 * i, 31 + i
    return Machine("580.173.02", gpus)


def rubin_tray() -> Machine:
    """No capture tells how many C2C links a Rubin has, or how fast: those are invented."""
    made = compute_tray("NVIDIA Graphics Device", 0x3041, 280, 5, 6,
                        Fabric(clique_id=65534, health_mask=0x51aa, health_summary=1))
    made.driver = "615.71.09"
    for i, (gpu, pci) in enumerate(zip(made.gpus, RUBIN_PCI)):
        gpu.arch, gpu.pci, gpu.module_id = RUBIN, pci, i + 1
        gpu.links = [Link(speed=41000) for _ in range(36)]
        gpu.c2c = [Link(speed=75000) for _ in range(6)]
        gpu.memory_total = 286524 << 20
        gpu.power_mw += 230000
    return made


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
    # One GPU of a board, as a virtual machine sees it.
    "a100": lambda: Machine("570.148.08", hide_switches(a100_board()[:1])),
    "a100-hgx": lambda: Machine("535.288.01", a100_board()),
    "a100-mesh": a100_mesh,
    "h100": lambda: Machine("580.105.08", h100_board()),
    "h100-mig": h100_mig,
    "h200": lambda: Machine("570.211.01", h200_board()),
    "b200": b200,
    # Tray 4 is in slot 14 only in an NVL36x2.
    "gb200": lambda: compute_tray("NVIDIA GB200", 0x2941, 185, 4, 14,
                                  Fabric(clique_id=7, health_mask=0xaa, health_summary=1)),
    "gb300": lambda: compute_tray("NVIDIA GB300", 0x31c2, 278, 12, 22,
                                  Fabric(clique_id=32766, health_mask=0x1aa, health_summary=1)),
    "vr": rubin_tray,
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
            capacity = {BLACKWELL: 50e9, RUBIN: 41e9}.get(gpu.arch, 25e9)
            link.tx = capacity * (620 + 10 * g + 2 * n) / 1000
            link.rx = capacity * (570 + 10 * g + 2 * n) / 1000
        for n, link in enumerate(gpu.c2c):
            link.tx = 4e9 + 1e8 * g + 1e7 * n
            link.rx = 8e9 + 1e8 * g + 1e7 * n


def invent_activity(machine: Machine) -> None:
    for g, gpu in enumerate(machine.gpus):
        gpu.busy, gpu.sm = (90 + g) / 100, (80 + g) / 100
        gpu.tensor, gpu.memory_bandwidth = (50 + g) / 100, (30 + g) / 100
        gpu.pcie_tx, gpu.pcie_rx = (100 + g) << 20, (300 + g) << 20


def machine(name: str, host: Optional[int] = None) -> Machine:
    """One of MACHINES. With @host, its GPUs get UUIDs that no other host number has."""
    made = MACHINES[name]()
    invent_traffic(made)
    invent_activity(made)
    if host is not None:
        for i, gpu in enumerate(made.gpus):
            gpu.uuid = made_up_uuid(host, i)
    return made


def tray(index: int, system: str = "gb200-nvl72", domain: int = 0) -> Machine:
    """Tray 0 to 17 of a gb200-nvl72, gb300-nvl72, gb200-nvl36x2 or vr-nvl72."""
    host = 18 * domain + index
    made = machine(system.split("-")[0], host)
    if system.endswith("nvl36x2"):
        rack, position, below_switches = 2 * domain + index // 9, index % 9, 4
    else:
        rack, position, below_switches = 2 * domain, index, 8
    for i, gpu in enumerate(made.gpus):
        assert gpu.fabric
        gpu.serial = f"165{host:08d}{i // 2:02d}"
        gpu.fabric_guid = (host + 1) << 8 | i
        gpu.chassis_serial = str(int(gpu.chassis_serial) + rack)
        gpu.tray = position
        gpu.slot = position + (1 if position < below_switches else 10)
        gpu.fabric.cluster_uuid = f"{domain + 1:08x}{gpu.fabric.cluster_uuid[8:]}"
    return made
