# SPDX-License-Identifier: GPL-2.0
"""Prints a machine of the NVML double as nvidia-smi would.

    smi.query(nvml.tray(3))                     # nvidia-smi -q
    smi.nvlink_errors(machine, uptime=3600)     # counters as they stand an hour after boot

The layouts follow real output, and change with machine.driver as the real ones do. -q has only the
sections that concern us and those that could be mistaken for them. These were never seen in a real
file: -e from Blackwell on (the names are those of NVIDIA's manual and of other parsers), a sleeping
link, an inactive C2C link, a fabric that is limited or wrongly configured, and the recovery actions
after Reset.
"""
from __future__ import annotations

import time
from typing import Callable, Iterator, NamedTuple, Optional, Union
from xml.sax.saxutils import escape

from harness.nvml_answers import HEALTHY, PACKET_BYTES, WIRE_OVERHEAD, link_state
from harness.nvml_machines import AMPERE, BLACKWELL, HIDDEN, Fabric, Gpu, Link, Machine

# As an uptime: counters are printed as <<base rate>>, for smi_stand_in.py to fill in when it runs.
LIVE = None
Uptime = Optional[float]

NA = "N/A"
ARCHITECTURES = {7: "Ampere", 8: "Ada Lovelace", 9: "Hopper", 10: "Blackwell", 13: "Rubin"}
CUDA_SINCE = {525: "12.0", 535: "12.2", 550: "12.4", 570: "12.8", 575: "12.9", 580: "13.0",
              590: "13.1", 595: "13.2", 615: "13.4"}
RECOVERY_ACTIONS = ["None", "Reset", "Reboot", "Drain P2P", "Drain and Reset",
                    "Recover IMEX Domain", "Bus Reset", "System Reboot"]
FABRIC_STATES = {1: "Not Started", 2: "In Progress", 3: "Completed"}
FABRIC_STATUSES = {0: "Success", 3: "Not Supported", 10: "Timeout", 23: "Insufficient Resources"}
SUMMARIES = [NA, "Healthy", "Unhealthy", "Limited Capacity"]
TRUTH = [NA, "True", "False", NA]
CONFIGURATIONS = [NA, "None", "Incorrect SystemGuid", "Incorrect Chassis Serial Number",
                  "No Partition", "Insufficient Nvlink Resources", "Incompatible GPU Firmware",
                  "Invalid Location", "GPU State Invalid"]
# Label, tag, the first driver branch that prints it, its first bit in the mask, and its words.
HEALTH_FIELDS = [
    ("Bandwidth", "bandwidth", 550, 0, [NA, "Degraded", "Full", NA]),
    ("Route Recovery in progress", "route_recovery_in_progress", 570, 2, TRUTH),
    ("Route Unhealthy", "route_unhealthy", 570, 4, TRUTH),
    ("Access Timeout Recovery", "access_timeout_recovery", 570, 6, TRUTH),
    ("Incorrect Configuration", "incorrect_configuration", 580, 8, CONFIGURATIONS + [NA] * 7),
    ("Partition Assigned", "partition_assigned", 580, 12, TRUTH),
    ("Global Fabric Manager State", "gfm_state", 615, 14, [NA, "Connected", "Disconnected", NA])]
THROTTLE_REASONS = [
    ("idle", "Idle", "gpu_idle"),
    ("application-clocks", "Applications Clocks Setting", "applications_clocks_setting"),
    ("power-cap", "SW Power Cap", "sw_power_cap"), ("hw-slowdown", "HW Slowdown", "hw_slowdown"),
    ("hw-thermal", "    HW Thermal Slowdown", "hw_thermal_slowdown"),
    ("hw-power-brake", "    HW Power Brake Slowdown", "hw_power_brake_slowdown"),
    ("sync-boost", "Sync Boost", "sync_boost"),
    ("sw-thermal", "SW Thermal Slowdown", "sw_thermal_slowdown"),
    ("display-clocks", "Display Clock Setting", "display_clocks_setting")]

OLDER_ERRORS = {"Replay Errors": "replay_errors", "Recovery Errors": "link_recoveries",
                "CRC Errors": "crc_errors"}
NVLINK5_ERRORS = {
    "Malformed packet Errors": "malformed_packets", "Buffer overrun Errors": "buffer_overruns",
    "Rx Errors": "rx_errors", "Rx remote Errors": "rx_remote_errors",
    "Rx General Errors": "rx_general_errors",
    "Local link integrity Errors": "link_integrity_errors", "Tx discards": "tx_discards",
    "Link recovery successful events": "link_recoveries",
    "Link recovery failed events": "link_recovery_failures"}

TOPO_LEGEND = {
    "X": "Self", "SYS": "Connection across NUMA nodes", "NODE": "Connection within a NUMA node",
    "NV#": "Connection traversing a bonded set of # NVLinks"}


class Row(NamedTuple):
    """A line of -q and its element in -q -x. One with no label or no tag is not in that form."""
    label: str
    tag: str
    value: Union[str, int, list["Row"]]
    since: int = 0  # driver branches
    until: int = 9999


def branch(machine: Machine) -> int:
    return int(machine.driver.split(".")[0])


def bus_id(pci: str) -> str:
    return pci if pci == HIDDEN else pci.upper().rjust(len(HIDDEN), "0")


def known(value: Optional[int]) -> Union[str, int]:
    return NA if value is None else value


def platform_rows(gpu: Gpu) -> list[Row]:
    def blackwell(value: Union[str, int]) -> Union[str, int]:
        return value if gpu.arch >= BLACKWELL else NA

    return [Row("Chassis Serial Number", "chassis_serial_number", blackwell(gpu.chassis_serial)),
            Row("Slot Number", "slot_number", known(gpu.slot)),
            Row("Tray Index", "tray_index", known(gpu.tray)),
            Row("Host ID", "host_id", blackwell(1)),
            Row("Peer Type", "peer_type", blackwell("Switch Connected")),
            Row("Module Id", "module_id", gpu.module_id),
            Row("GPU Fabric GUID", "gpu_fabric_guid", blackwell(f"0x{gpu.fabric_guid:016x}"))]


def fabric_rows(machine: Machine, fabric: Fabric) -> list[Row]:
    def registered(value: Union[str, int]) -> Union[str, int]:
        return value if fabric.state == 3 else NA

    clique = registered(fabric.clique_id)
    note = " [Deprecated; see field Cliques]" if branch(machine) >= 615 and clique != NA else ""
    health = [Row(label, tag, registered(words[fabric.health_mask >> bit & len(words) - 1]), since)
              for label, tag, since, bit, words in HEALTH_FIELDS]
    kinds = ["Unicast Pointer", "Multicast Pointer"]
    return [
        Row("State", "state", FABRIC_STATES.get(fabric.state, NA)),
        Row("Status", "status", registered(FABRIC_STATUSES.get(fabric.status, "Unknown Error"))),
        Row("CliqueId", "", f"{clique}{note}", 550), Row("", "cliqueId", clique, 550),
        Row("ClusterUUID", "clusterUuid", registered(fabric.cluster_uuid), 550),
        Row("Health", "health", [
            Row("Summary", "summary", registered(SUMMARIES[fabric.health_summary]), 580),
            *health], 550),
        Row("Cliques", "", [Row(kind, "", clique) for kind in kinds], 615),
        Row("", "cliques", [Row("", "clique_entry", [Row("", "clique_type", kind),
                                                     Row("", "clique_id", clique)])
                            for kind in kinds], 615)]


def power_rows(watts: Optional[float], averaged: bool = True) -> list[Row]:
    draw = NA if watts is None else f"{watts:.2f} W"
    return [Row("Power Draw", "power_draw", draw, until=570),
            Row("Average Power Draw", "average_power_draw", draw if averaged else NA, 570),
            Row("Instantaneous Power Draw", "instant_power_draw", draw, 570),
            Row("Current Power Limit", "current_power_limit", "1200.00 W" if watts else NA)]


def memory_rows(total: int, used: int) -> list[Row]:
    return [Row("Total", "total", f"{total >> 20} MiB"), Row("Used", "used", f"{used >> 20} MiB"),
            Row("Free", "free", f"{total - used >> 20} MiB")]


def ecc_rows(corrected: int, uncorrected: int) -> list[Row]:
    return [Row("SRAM Correctable", "sram_correctable", 0),
            Row("SRAM Uncorrectable Parity", "sram_uncorrectable_parity", 0),
            Row("SRAM Uncorrectable SEC-DED", "sram_uncorrectable_secded", 0),
            Row("DRAM Correctable", "dram_correctable", corrected),
            Row("DRAM Uncorrectable", "dram_uncorrectable", uncorrected)]


def process_rows(gpu: Gpu) -> list[Row]:
    text, xml = [], []
    for pid, name, used in gpu.processes:
        head = [Row("GPU instance ID", "gpu_instance_id", NA),
                Row("Compute instance ID", "compute_instance_id", NA),
                Row("Process ID", "pid", pid)]
        details = [Row("Type", "type", "C"), Row("Name", "process_name", name),
                   Row("Used GPU Memory", "used_memory", f"{used >> 20} MiB")]
        text += head + [row._replace(label=f"    {row.label}") for row in details]
        xml.append(Row("", "process_info", head + details))
    return [Row("Processes", "", text or "None"), Row("", "processes", xml)]


def reason_rows(machine: Machine, gpu: Gpu) -> list[Row]:
    kind = "event" if branch(machine) >= 535 else "throttle"
    reasons = [Row(label, f"clocks_{kind}_reason_{tag}",
                   "Active" if word in gpu.throttle else "Not Active")
               for word, label, tag in THROTTLE_REASONS]
    counters = "clocks_event_reasons_counters"
    return [Row(f"Clocks {kind.title()} Reasons", f"clocks_{kind}_reasons", reasons),
            Row("Clocks Event Reasons Counters", counters, [
                Row("SW Thermal Slowdown", f"{counters}_sw_therm_slowdown",
                    f"{gpu.thermal_ns // 1000} us")], 575)]


def utilization_rows(gpu: Gpu) -> list[Row]:
    return [Row(label, tag, NA if gpu.mig else f"{100 * share:.0f} %") for label, tag, share in
            [("Gpu", "gpu_util", gpu.busy), ("Memory", "memory_util", gpu.memory_bandwidth)]]


def gpu_rows(machine: Machine, index: int, gpu: Gpu) -> list[Row]:
    mig = "Enabled" if gpu.mig else "Disabled"
    c2c = "Enabled" if gpu.c2c else "Disabled" if gpu.arch > AMPERE else NA
    watts = gpu.power_mw / 1000
    return [
        Row("Product Name", "product_name", gpu.model),
        Row("Product Brand", "product_brand", "NVIDIA"),
        Row("Product Architecture", "product_architecture", ARCHITECTURES[gpu.arch]),
        Row("MIG Mode", "mig_mode", [Row("Current", "current_mig", mig),
                                     Row("Pending", "pending_mig", mig)]),
        Row("Serial Number", "serial", gpu.serial),
        Row("GPU UUID", "uuid", gpu.uuid),
        Row("GPU PDI", "pdi", f"0x9d1{gpu.uuid[7:12]}{gpu.uuid[-8:]}", 580),
        Row("Minor Number", "minor_number", index),
        Row("VBIOS Version", "vbios_version", gpu.vbios),
        Row("Module ID", "gpu_module_id", gpu.module_id, until=570),
        Row("Platform Info", "platformInfo", platform_rows(gpu), 570),
        Row("GPU C2C Mode", "c2c_mode", c2c, 550),
        Row("GPU Recovery Action", "gpu_recovery_action", RECOVERY_ACTIONS[gpu.recovery_action],
            570),
        Row("PCI", "pci", [
            Row("Device Id", "", f"0x{gpu.device_id:04X}10DE"),
            Row("", "pci_device_id", f"{gpu.device_id:04X}10DE"),
            Row("Bus Id", "pci_bus_id", bus_id(gpu.pci)),
            Row("Replays Since Reset", "replay_counter", 3),
            Row("Tx Throughput", "tx_util", f"{gpu.pcie_tx // 1024:.0f} KB/s"),
            Row("Rx Throughput", "rx_util", f"{gpu.pcie_rx // 1024:.0f} KB/s")]),
        *reason_rows(machine, gpu),
        Row("FB Memory Usage", "fb_memory_usage", memory_rows(gpu.memory_total, gpu.memory_used)),
        Row("BAR1 Memory Usage", "bar1_memory_usage", memory_rows(512 << 30, 1 << 20)),
        Row("Utilization", "utilization", utilization_rows(gpu)),
        Row("ECC Mode", "ecc_mode", [Row("Current", "current_ecc", "Enabled"),
                                     Row("Pending", "pending_ecc", "Enabled")]),
        Row("ECC Errors", "ecc_errors", [
            Row("Volatile", "volatile", ecc_rows(gpu.ecc_corrected, gpu.ecc_uncorrected)),
            Row("Aggregate", "aggregate", ecc_rows(gpu.ecc_corrected + 11, gpu.ecc_uncorrected))]),
        Row("Temperature", "temperature", [
            Row("GPU Current Temp", "gpu_temp", f"{gpu.temperature} C"),
            Row("Memory Current Temp", "memory_temp", f"{gpu.temperature + 9} C")]),
        Row("GPU Power Readings", "gpu_power_readings", power_rows(watts, gpu.arch > AMPERE)),
        Row("Module Power Readings", "module_power_readings",
            power_rows(2 * watts + 130 if gpu.c2c else None)),
        Row("Clocks", "clocks", [Row("SM", "sm_clock", f"{gpu.sm_clock_mhz} MHz")]),
        Row("Max Clocks", "max_clocks", [Row("SM", "sm_clock", "1980 MHz")]),
        Row("Fabric", "fabric", fabric_rows(machine, gpu.fabric or Fabric(state=0))),
        *process_rows(gpu)]


def head_rows(machine: Machine, when: Optional[float]) -> list[Row]:
    cuda = CUDA_SINCE[max(since for since in CUDA_SINCE if since <= branch(machine))]
    note = " [Deprecated; will be removed in CUDA 14.0. Use {} Version instead]"
    if branch(machine) < 615:
        note = ""
    return [Row("Timestamp", "timestamp", time.ctime(when)),
            Row("Driver Version", "", machine.driver + note.format("KMD")),
            Row("", "driver_version", machine.driver),
            Row("CUDA Version", "", cuda + note.format("CUDA UMD")), Row("", "cuda_version", cuda),
            Row("KMD Version", "kmd_version", machine.driver, 615),
            Row("CUDA UMD Version", "cuda_umd_version", cuda, 615)]


def as_text(machine: Machine, rows: list[Row], depth: int = 0) -> Iterator[str]:
    width = 55 if branch(machine) >= 580 else 42
    for row in rows:
        if not row.label or not row.since <= branch(machine) < row.until:
            continue
        label = "    " * depth + row.label
        if isinstance(row.value, list):
            yield label
            yield from as_text(machine, row.value, depth + 1)
        else:
            yield f"{label:{width}}: {row.value}"


def as_xml(machine: Machine, rows: list[Row], depth: int) -> Iterator[str]:
    indent = "\t" * depth
    for row in rows:
        if not row.tag or not row.since <= branch(machine) < row.until:
            continue
        if isinstance(row.value, list):
            yield f"{indent}<{row.tag}>"
            yield from as_xml(machine, row.value, depth + 1)
            yield f"{indent}</{row.tag}>"
        else:
            yield f"{indent}<{row.tag}>{escape(str(row.value))}</{row.tag}>"


def reachable(machine: Machine) -> list[tuple[int, Gpu]]:
    return [(index, gpu) for index, gpu in enumerate(machine.gpus) if not gpu.error]


def page(machine: Machine, lines: list[str]) -> str:
    """Complaints about lost GPUs come before any output."""
    lost = [f"Unable to determine the device handle for GPU{index}: {gpu.pci.upper()}: "
            "Unknown Error" for index, gpu in enumerate(machine.gpus) if gpu.error]
    return "".join(f"{line}\n" for line in lost + lines)


def query(machine: Machine, when: Optional[float] = None) -> str:
    """-q. @when is the time of its Timestamp, in seconds since 1970; now by default."""
    lines = ["", "==============NVSMI LOG==============", "",
             *as_text(machine, head_rows(machine, when)), "",
             *as_text(machine, [Row("Attached GPUs", "", len(machine.gpus))])]
    for index, gpu in reachable(machine):
        lines += [f"GPU {bus_id(gpu.pci)}", *as_text(machine, gpu_rows(machine, index, gpu), 1), ""]
    return page(machine, lines)


def query_xml(machine: Machine, when: Optional[float] = None) -> str:
    """-q -x"""
    head = head_rows(machine, when) + [Row("", "attached_gpus", len(machine.gpus))]
    dtd = f"nvsmi_device_v{13 if branch(machine) >= 580 else 12}.dtd"
    lines = ['<?xml version="1.0" ?>', f'<!DOCTYPE nvidia_smi_log SYSTEM "{dtd}">',
             "<nvidia_smi_log>", *as_xml(machine, head, 1)]
    for index, gpu in reachable(machine):
        lines += [f'\t<gpu id="{bus_id(gpu.pci)}">',
                  *as_xml(machine, gpu_rows(machine, index, gpu), 2), "\t</gpu>", ""]
    return page(machine, lines + ["</nvidia_smi_log>"])


def title(index: int, gpu: Gpu) -> str:
    return f"GPU {index}: {gpu.model} (UUID: {gpu.uuid})"


def active(machine: Machine, gpu: Gpu) -> list[Link]:
    return [] if gpu.mig else [link for link in gpu.links if link_state(machine, link) != "down"]


def per_link(machine: Machine, describe: Callable[[Gpu, Link], list[str]],
             active_only: bool = False) -> str:
    """The frame of every nvlink command. An empty description is a blank line."""
    lines = []
    for index, gpu in reachable(machine):
        if not gpu.links:
            continue
        lines.append(title(index, gpu))
        if gpu.mig:
            lines.append("Nvlink queries are not supported for Devices in MIG mode")
        elif not active(machine, gpu):
            lines.append("NVML: Unable to retrieve NVLink information as all links are inActive")
        else:
            for n, link in enumerate(active(machine, gpu) if active_only else gpu.links):
                lines += [text and f"\t Link {n}: {text}" for text in describe(gpu, link)]
    return page(machine, lines)


def counter(base: float, rate: float, uptime: Uptime) -> str:
    if uptime is LIVE and rate:
        return f"<<{int(base)} {rate!r}>>"
    return str(int(base) + int(rate * (uptime or 0)))


def traffic(machine: Machine, link: Link, way: str, scale: float, uptime: Uptime) -> str:
    base, rate = (link.tx_base, link.tx) if way == "Tx" else (link.rx_base, link.rx)
    return counter(base * scale, rate * scale * (link_state(machine, link) == "up"), uptime)


def errors(link: Link, uptime: Uptime, *names: str) -> str:
    return counter(sum(link.counters.get(name, HEALTHY.get(name, 0)) for name in names),
                   sum(link.counter_rates.get(name, 0) for name in names), uptime)


def ber(packed: int) -> str:
    return f"{packed >> 8 & 0xf}e-{packed & 0xff}"


def nvlink5_errors(machine: Machine, link: Link, uptime: Uptime) -> Iterator[str]:
    for way in ("Tx", "Rx"):
        yield f"{way} packets: {traffic(machine, link, way, 1 / PACKET_BYTES, uptime)}"
        yield f"{way} bytes: {traffic(machine, link, way, WIRE_OVERHEAD, uptime)}"
    for label, name in NVLINK5_ERRORS.items():
        yield f"{label}: {errors(link, uptime, name)}"
    yield ("Total link recovery events: "
           + errors(link, uptime, "link_recoveries", "link_recovery_failures"))
    yield f"Effective Errors: {errors(link, uptime, 'effective_errors')}"
    yield f"Effective BER: {ber(link.effective_ber)}"
    yield f"Symbol Errors: {errors(link, uptime, 'symbol_errors')}"
    yield f"Symbol BER: {ber(link.symbol_ber)}"
    if branch(machine) >= 595:
        # Reported to be printed as the packed word, unlike the other two.
        yield f"Raw BER Total: {link.raw_ber}"
        for lane in (0, 1):
            yield f"Raw Errors Lane {lane}: {errors(link, uptime, f'raw_errors_lane{lane}')}"
        yield f"PLR Xmit Retry Blocks: {errors(link, uptime, 'plr_retry_blocks')}"
    for n in range(16):
        yield f"FEC Errors - {n}: {errors(link, uptime, f'fec_bin{n}')}"


def nvlink_status(machine: Machine) -> str:
    """nvlink -s"""
    return per_link(machine, lambda gpu, link: [
        "<inactive>" if link_state(machine, link) == "down" else f"{link.speed / 1000:g} GB/s"])


def nvlink_errors(machine: Machine, uptime: Uptime = 0) -> str:
    """nvlink -e, @uptime seconds after the counters stood at their bases."""
    def describe(gpu: Gpu, link: Link) -> list[str]:
        if gpu.arch >= BLACKWELL:
            return [*nvlink5_errors(machine, link, uptime), ""]
        return [*(f"{label}: {errors(link, uptime, name)}" for label, name in OLDER_ERRORS.items()),
                ""]
    return per_link(machine, describe)


def nvlink_info(machine: Machine) -> str:
    """nvlink --info, in the layout of a GB200's."""
    names = {1: "MSE", 2: "NETIR", 3: "NETIR UPHY", 4: "NETIR CLN", 5: "NETIR DLN"}
    return page(machine, [line for index, gpu in reachable(machine) for line in [
        title(index, gpu), "\t NVLE: disabled", "\t Firmware Version:",
        *(f"\t     {names[kind]}: {major}:{minor}:{sub}"
          for kind, major, minor, sub in gpu.firmware)]])


def nvlink_remote(machine: Machine) -> str:
    """nvlink -R. It leaves out inactive links, and numbers the others from 0 with no gaps."""
    return per_link(machine, lambda gpu, link: [
        f"Remote Device {bus_id(link.peer_pci)}: Link {link.peer_port}"], active_only=True)


def nvlink_throughput(machine: Machine, uptime: Uptime = 0) -> str:
    """nvlink -gt d"""
    return per_link(machine, lambda gpu, link: [
        f"Data {way}: {traffic(machine, link, way, (not gpu.payload_stuck) / 1024, uptime)} KiB"
        for way in ("Tx", "Rx")])


def c2c_status(machine: Machine) -> str:
    """c2c -s"""
    lines = []
    for index, gpu in reachable(machine):
        if gpu.c2c:
            lines.append(title(index, gpu))
        lines += [f"\t C2C Link {n}: "
                  + ("<inactive>" if link.state == "down" else f"{link.speed / 1000:g} GB/s")
                  for n, link in enumerate(gpu.c2c)]
    return page(machine, lines or ["No Devices support C2C."])


def topo_matrix(machine: Machine) -> str:
    """topo -m, of a host with two sockets and no network adapter. The legend is shortened."""
    def socket(index: int) -> int:
        return 2 * index // len(machine.gpus)

    def reach(gpu: Gpu, other: Gpu) -> int:
        return sum(link.peer_type == "switch" or link.peer_pci == other.pci
                   for link in active(machine, gpu))

    def cell(a: int, b: int) -> str:
        links = min(reach(machine.gpus[a], machine.gpus[b]),
                    reach(machine.gpus[b], machine.gpus[a]))
        return (" X " if a == b else f"NV{links}" if links else
                "NODE" if socket(a) == socket(b) else "SYS")

    indices = [index for index, _ in reachable(machine)]
    heads = [*(f"GPU{index}" for index in indices), "CPU Affinity", "NUMA Affinity", "GPU NUMA ID"]
    rows = ["\t".join([f"GPU{a}", *(cell(a, b) for b in indices),
                       f"{72 * socket(a)}-{72 * socket(a) + 71}", str(socket(a)), "", NA])
            for a in indices]
    return page(machine, ["\t\x1b[4m" + "\t".join(heads) + "\x1b[0m", *rows, "", "Legend:", "",
                          *(f"  {key:4} = {text}" for key, text in TOPO_LEGEND.items()), ""])
