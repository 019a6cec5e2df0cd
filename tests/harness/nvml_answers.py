# SPDX-License-Identifier: GPL-2.0
"""How NVML behaves: turns a machine into the answers that its driver would give, traps included.

Ids and layouts are written out here, not taken from the product's declarations, so that a mistake
in those cannot cancel itself out.
"""
from __future__ import annotations

import uuid
from typing import Any, Iterator

from harness.nvml_machines import (AMPERE, BLACKWELL, EMPTY, HANG, HIDDEN, HOPPER, RUBIN, Gpu, Link,
                                   Machine)

Answer = dict[str, Any]

INVALID_ARGUMENT, NOT_SUPPORTED, VERSION_MISMATCH = 2, 3, 25
U32, U64 = 1, 3
WIRE_OVERHEAD = 1.04  # invented
PACKET_BYTES = 256
ENERGY_MJ_PER_SEC = 70_000  # invented

# The first driver branch that has each.
SYMBOLS_SINCE = {"nvmlDeviceGetGpuFabricInfoV": 550, "nvmlDeviceGetPlatformInfo": 570,
                 "nvmlDeviceGetTemperatureV": 570, "nvmlDeviceGetNvLinkInfo": 580}
FIELDS_SINCE = [(range(289, 296), 595), (range(231, 235), 575), (range(197, 251), 570)]

NVLINK5_COUNTERS = {
    "malformed_packets": 206, "buffer_overruns": 207, "rx_errors": 208, "rx_remote_errors": 209,
    "rx_general_errors": 210, "link_integrity_errors": 211, "tx_discards": 212,
    "link_recoveries": 213, "link_recovery_failures": 214, "effective_errors": 219,
    "symbol_errors": 221, "raw_errors_lane0": 289, "raw_errors_lane1": 290,
    "plr_retry_blocks": 295, **{f"fec_bin{n}": 235 + n for n in range(16)}}
OLDER_COUNTERS = ["replay_errors", "link_recoveries", "crc_errors", "crc_data_errors", "ecc_errors"]
C2C_COUNTERS = {"crc_errors": 231, "replay_errors": 232, "replay_b2b_errors": 233}
THROTTLE_BITS = {"idle": 0x1, "application-clocks": 0x2, "power-cap": 0x4, "hw-slowdown": 0x8,
                 "sync-boost": 0x10, "sw-thermal": 0x20, "hw-thermal": 0x40, "hw-power-brake": 0x80,
                 "display-clocks": 0x100, "other": 0x400}
# What an operator saw on healthy links.
HEALTHY = {"fec_bin0": 31_000_000_000, "fec_bin1": 5200, "raw_errors_lane0": 900,
           "raw_errors_lane1": 1100}


def call(symbol: str, *args: int, **members: Any) -> Answer:
    return {"call": symbol, **({"args": args} if args else {}), **members}


def entry(field: int, scope: int, value: float, kind: int = U64, **more: Any) -> Answer:
    return {"field": field, "scope": scope, "type": kind, "value": int(value),
            **{key: given for key, given in more.items() if given}}


def refusal(code: int) -> Answer:
    return {"empty": True} if code == EMPTY else {"hang": True} if code == HANG else {"ret": code}


def pci_info(address: str, device_id: int = 0) -> Answer:
    domain, bus, device = (int(part, 16) for part in address[:-2].split(":"))
    return {"bus_id": f"{domain:08X}:{bus:02X}:{device:02X}.0",
            "bus_id_legacy": f"{domain & 0xffff:04X}:{bus:02X}:{device:02X}.0",
            "domain": domain, "bus": bus, "device": device,
            "pci_device_id": device_id << 16 | 0x10de}


def link_state(machine: Machine, link: Link) -> str:
    """A link towards a GPU in MIG mode reads as down."""
    towards_mig = any(gpu.mig and gpu.pci == link.peer_pci for gpu in machine.gpus)
    return "down" if towards_mig else link.state


def link_version(gpu: Gpu, branch: int) -> int:
    """Older libraries leak the driver's own numbering."""
    return {AMPERE: 4, HOPPER: 6, BLACKWELL: 7, RUBIN: 8}[gpu.arch] + (branch < 570)


def traffic_fields(gpu: Gpu, n: int, link: Link, flowing: bool) -> Iterator[Answer]:
    def counter(field: int, way: int, scale: float) -> Answer:
        base, rate = ((link.tx_base, link.tx), (link.rx_base, link.rx))[way]
        return entry(field, n, base * scale, rate=rate * scale * flowing, clears=link.clears)

    for way in (0, 1):
        yield counter(138 + way, way, 0 if gpu.payload_stuck else 1 / 1024)
        yield counter(140 + way, way, WIRE_OVERHEAD / 1024)
        if gpu.arch >= BLACKWELL:
            yield counter(201 + 2 * way, way, 1 / PACKET_BYTES)
            yield counter(202 + 2 * way, way, WIRE_OVERHEAD)


def counter_fields(table: dict[str, int], n: int, link: Link) -> Iterator[Answer]:
    for name, field in table.items():
        yield entry(field, n, link.counters.get(name, HEALTHY.get(name, 0)),
                    rate=link.counter_rates.get(name))


def link_fields(gpu: Gpu, branch: int, n: int, link: Link, state: str) -> Iterator[Answer]:
    down = NOT_SUPPORTED if state == "down" else 0
    yield from traffic_fields(gpu, n, link, state == "up")
    yield entry(146, n, link.peer_port, U32, ret=down)
    yield entry(166, n, link_version(gpu, branch), U32)
    if gpu.arch >= HOPPER:
        asleep = 2 if branch >= 570 else 1
        yield entry(165, n, {"down": 0, "up": 1, "sleep": asleep, "disabled": 3}[state], U32)
        yield entry(167, n, state == "sleep", U32)
        yield entry(164, n, link.speed, U32, ret=down)
    if gpu.arch >= BLACKWELL:
        yield from counter_fields(NVLINK5_COUNTERS, n, link)
        yield entry(215, n, link.counters.get("link_recoveries", 0)
                    + link.counters.get("link_recovery_failures", 0))
        yield entry(220, n, link.effective_ber)
        yield entry(222, n, link.symbol_ber)
        yield entry(293, n, link.raw_ber)
    else:
        # These say 0 whatever the per-link call says.
        yield from (entry(field, n, 0) for field in (161, 162, 163))


def fields(machine: Machine, gpu: Gpu, branch: int) -> Iterator[Answer]:
    yield entry(3, 0, gpu.ecc_corrected)
    yield entry(4, 0, gpu.ecc_uncorrected)
    yield entry(83, 0, -gpu.started * ENERGY_MJ_PER_SEC, rate=ENERGY_MJ_PER_SEC)
    yield entry(75, 0, gpu.thermal_ns)
    yield entry(197, 0, 0, U32, rate=gpu.pcie_tx)  # these two wrap
    yield entry(198, 0, 0, U32, rate=gpu.pcie_rx)
    yield entry(230, 0, gpu.recovery_action, U32)
    links = [] if gpu.mig else gpu.links
    yield entry(91, 0, len(links), U32)
    for n, link in enumerate(links):
        yield from link_fields(gpu, branch, n, link, link_state(machine, link))
    active = [link for link in links if link_state(machine, link) != "down"]
    if links:
        yield entry(147, 0, sum(link.peer_type == "switch" for link in active), U32)
    if active and gpu.arch < BLACKWELL:
        yield entry(90, 0, active[0].speed, U32)
    if gpu.c2c:
        yield entry(170, 0, len(gpu.c2c), U32)
    for n, link in enumerate(gpu.c2c):
        yield entry(171, n, link.state != "down", U32)
        yield entry(172, n, link.speed, U32)
        yield entry(234, n, link.state == "sleep", U32)
        yield from counter_fields(C2C_COUNTERS, n, link)


def batch(machine: Machine, gpu: Gpu, branch: int) -> Answer:
    served = []
    for answer in fields(machine, gpu, branch):
        since = next((first for ids, first in FIELDS_SINCE if answer["field"] in ids), 0)
        if answer["field"] in gpu.refuse:
            answer.update(refusal(gpu.refuse[answer["field"]]))
        if branch >= since and answer["field"] not in gpu.frozen:
            served.append(answer)
    served += [answer for answers in gpu.frozen.values() for answer in answers]
    if gpu.arch < BLACKWELL:
        served.append(entry(219, 0, 0, ret=INVALID_ARGUMENT))
    return call("nvmlDeviceGetFieldValues", fields=served, latency_us=gpu.latency_us)


def link_calls(machine: Machine, gpu: Gpu, branch: int) -> Iterator[Answer]:
    if gpu.mig or not gpu.links:
        return
    for n, link in enumerate(gpu.links):
        active = link_state(machine, link) != "down"
        yield call("nvmlDeviceGetNvLinkState", n, value=int(active))
        yield call("nvmlDeviceGetNvLinkVersion", n, value=link_version(gpu, branch))
        if active:
            hidden = link.peer_pci == HIDDEN and gpu.arch < BLACKWELL
            yield call("nvmlDeviceGetNvLinkRemoteDeviceType", n,
                       value=0xff if hidden else {"gpu": 0, "switch": 2}[link.peer_type])
            yield call("nvmlDeviceGetNvLinkRemotePciInfo_v2", n, **pci_info(link.peer_pci))
        if gpu.arch < BLACKWELL:
            for kind, name in enumerate(OLDER_COUNTERS):
                yield call("nvmlDeviceGetNvLinkErrorCounter", n, kind,
                           value=link.counters.get(name, 0))
    for n in range(len(gpu.links), 36):
        yield call("nvmlDeviceGetNvLinkState", n, ret=INVALID_ARGUMENT)


def fabric_calls(gpu: Gpu, branch: int) -> Iterator[Answer]:
    if not gpu.fabric:
        return
    members = {**vars(gpu.fabric), "cluster_uuid": list(uuid.UUID(gpu.fabric.cluster_uuid).bytes)}
    yield call("nvmlDeviceGetGpuFabricInfo", **members)
    yield call("nvmlDeviceGetGpuFabricInfoV", 0x02000024, **members)
    yield call("nvmlDeviceGetGpuFabricInfoV", 0x03000028, **members,
               ret=0 if branch >= 580 else VERSION_MISMATCH)


def platform_calls(gpu: Gpu, branch: int) -> Iterator[Answer]:
    if gpu.arch < BLACKWELL:
        return
    members = {"ib_guid": list(gpu.fabric_guid.to_bytes(8, "little")),
               "chassis_serial_number": list(gpu.chassis_serial.encode()),
               "slot_number": 255 if gpu.slot is None else gpu.slot,
               "tray_index": 255 if gpu.tray is None else gpu.tray,
               "host_id": 1, "peer_type": 1, "module_id": gpu.module_id}
    yield call("nvmlDeviceGetPlatformInfo", 0x0100002c, **members)
    yield call("nvmlDeviceGetPlatformInfo", 0x0200002c, **members,
               ret=0 if branch >= 575 else VERSION_MISMATCH)


def gpm_calls(gpu: Gpu) -> Iterator[Answer]:
    yield call("nvmlGpmQueryDeviceSupport", 1, is_supported_device=int(gpu.arch >= HOPPER))
    if gpu.arch < HOPPER:
        return
    activity = {1: 100 * gpu.busy, 2: 100 * gpu.sm, 5: 100 * gpu.tensor,
                10: 100 * gpu.memory_bandwidth, 20: gpu.pcie_tx / 2**20, 21: gpu.pcie_rx / 2**20}
    metrics = [{"metric": metric, "value": value, **gpu.gpm.get(metric, {})}
               for metric, value in activity.items()]
    for n, link in enumerate(gpu.c2c):
        rates = [link.tx * WIRE_OVERHEAD, link.rx * WIRE_OVERHEAD, link.tx, link.rx]
        metrics += [{"metric": 104 + 4 * n + i, "value": rate * (link.state == "up") / 2**20}
                    for i, rate in enumerate(rates)]
    for n, link in enumerate([] if gpu.mig else gpu.links):
        first = 62 + 2 * n if n < 18 else 212 + 2 * (n - 18)
        metrics += [{"metric": first + i, "value": rate * (link.state == "up") / 2**20}
                    for i, rate in enumerate([link.rx, link.tx])]
    yield call("nvmlGpmSampleGet")
    yield call("nvmlGpmMetricsGet", metrics=metrics)


def activity_calls(gpu: Gpu) -> Iterator[Answer]:
    yield call("nvmlDeviceGetCurrentClocksEventReasons",
               value=sum(THROTTLE_BITS[reason] for reason in gpu.throttle))
    yield call("nvmlDeviceGetClockInfo", 1, value=gpu.sm_clock_mhz)
    for way, rate in enumerate([gpu.pcie_tx, gpu.pcie_rx]):
        yield call("nvmlDeviceGetPcieThroughput", way, value=int(rate / 1024), latency_us=20_000)
    if not gpu.mig:
        yield call("nvmlDeviceGetUtilizationRates", gpu=round(100 * gpu.busy),
                   memory=round(100 * gpu.memory_bandwidth))


def gpu_calls(machine: Machine, gpu: Gpu, branch: int) -> Iterator[Answer]:
    yield call("nvmlDeviceGetHandleByIndex_v2")
    yield call("nvmlDeviceGetName", value=gpu.model)
    yield call("nvmlDeviceGetUUID", value=gpu.uuid)
    yield call("nvmlDeviceGetSerial", value=gpu.serial)
    yield call("nvmlDeviceGetVbiosVersion", value=gpu.vbios)
    if gpu.arch >= BLACKWELL:
        yield call("nvmlDeviceGetNvLinkInfo", 0x0200064c, firmware=[
            dict(zip(("ucode_type", "major", "minor", "sub_minor"), part))
            for part in gpu.firmware])
    yield call("nvmlDeviceGetPciInfo_v3", **pci_info(gpu.pci, gpu.device_id))
    yield call("nvmlDeviceGetArchitecture", value=gpu.arch)
    yield call("nvmlDeviceRegisterEvents")
    yield call("nvmlDeviceGetModuleId", value=gpu.module_id)
    yield call("nvmlDeviceGetMigMode", value=int(gpu.mig))
    yield call("nvmlDeviceGetPowerUsage", value=gpu.power_mw)
    yield call("nvmlDeviceGetTemperatureV", 0x0100000c, temperature=gpu.temperature)
    yield call("nvmlDeviceGetTemperature", 0, value=gpu.temperature)
    yield call("nvmlDeviceGetMemoryInfo_v2", 0x02000028, total=gpu.memory_total,
               used=gpu.memory_used, free=gpu.memory_total - gpu.memory_used)
    yield call("nvmlDeviceGetComputeRunningProcesses_v3", processes=[
        {"pid": pid, "used_gpu_memory": used, "gpu_instance_id": 0xffffffff,
         "compute_instance_id": 0xffffffff} for pid, _, used in gpu.processes])
    for pid, name, _ in gpu.processes:
        yield call("nvmlSystemGetProcessName", pid, value=name)
    yield from platform_calls(gpu, branch)
    yield from fabric_calls(gpu, branch)
    yield from gpm_calls(gpu)
    yield from activity_calls(gpu)
    yield from link_calls(machine, gpu, branch)
    yield batch(machine, gpu, branch)


def script(machine: Machine) -> Answer:
    """The double's script, in the format that tests/fakes/nvml/script.h describes."""
    branch = int(machine.driver.split(".")[0])
    gpus = []
    for gpu in machine.gpus:
        calls = list(gpu_calls(machine, gpu, branch))
        for answer in calls:
            if answer["call"] in gpu.refuse:
                answer.update(refusal(gpu.refuse[answer["call"]]))
        gpus.append({"ret": gpu.error, "hang": gpu.hang, "calls": calls})
    return {
        "format": "nvlfabric-capture", "version": 1, "ret": machine.error, "hang": machine.hang,
        "boot": machine.boot, "log": machine.log, "events": machine.events,
        "missing_symbols": [name for name, since in SYMBOLS_SINCE.items() if branch < since],
        "calls": [call("nvmlInit_v2"), call("nvmlDeviceGetCount_v2", value=len(machine.gpus)),
                  call("nvmlSystemGetDriverVersion", value=machine.driver),
                  *(call(str(symbol), **refusal(code)) for symbol, code in machine.refuse.items())],
        "gpus": gpus}
