# SPDX-License-Identifier: GPL-2.0
"""NVML's units, refusals and traps: each is a fault that users have met in another monitor."""
import json

import pytest

from harness import devices, nvml, ports, run, wait_for
from harness.daemon import Daemon
from harness.nvml import look
from harness.nvml_answers import C2C_COUNTERS, NVLINK5_COUNTERS, OLDER_COUNTERS, WIRE_OVERHEAD


def gpus_of(tmp_path, machine):
    return devices(look(nvml.Double(tmp_path, machine)))


def states(gpu):
    return [port["state"] for port in ports(gpu)]


def edited_script(double, change):
    """For answers that no machine gives: change(call) edits each of the first GPU's in place."""
    script = json.loads(double.path.read_text())
    for call in script["gpus"][0]["calls"]:
        change(call)
    double.path.write_text(json.dumps(script))


def set_fields(double, ids, **members):
    edited_script(double, lambda call: [field.update(members) for field in call.get("fields", [])
                                        if field["field"] in ids])


def test_traffic_fields_count_kib(tmp_path):
    double = nvml.Double(tmp_path, "gb200")
    set_fields(double, (138, 139), rate=100_000_000 / 2)
    port = ports(devices(look(double))[0])[0]
    assert port["tx_bytes_per_sec"] == pytest.approx(51.2e9, rel=0.001)
    assert port["rx_bytes_per_sec"] == pytest.approx(51.2e9, rel=0.001)
    assert port["traffic_basis"] == "payload"


def test_blackwell_has_the_nvlink5_counters_and_not_the_older_ones(tmp_path):
    machine = nvml.machine("gb200")
    machine.driver = "595.45.04"
    link, c2c = machine.gpus[1].links[17], machine.gpus[1].c2c[4]
    link.counters = {name: 2**40 + field for name, field in NVLINK5_COUNTERS.items()}
    c2c.counters = dict(C2C_COUNTERS)
    gpu = gpus_of(tmp_path, machine)[1]
    counters = ports(gpu)[17]["counters"]
    assert link.counters.items() <= counters.items()
    assert counters.keys() - link.counters.keys() == {"tx_bytes", "rx_bytes", "tx_packets",
                                                      "rx_packets"}
    assert c2c.counters.items() <= ports(gpu, "c2c")[4]["counters"].items()


def test_hopper_errors_come_from_the_per_link_call(tmp_path):
    machine = nvml.machine("h100")
    link = machine.gpus[0].links[13]
    link.counters = {name: 4 + i for i, name in enumerate(OLDER_COUNTERS)}
    port = ports(gpus_of(tmp_path, machine)[0])[13]
    assert link.counters.items() <= port["counters"].items()
    assert "symbol_errors" not in port["counters"] and "effective_ber" not in port


@pytest.mark.parametrize("name, speed, capacity", [
    ("gb200", 53125, 50e9), ("gb200", 26562, 25e9), ("h100", 26562, 25e9), ("h100", 25000, 25e9),
    ("h100", 13281, 12.5e9)])
def test_capacity_is_payload_and_line_rate_is_not(tmp_path, name, speed, capacity):
    machine = nvml.machine(name)
    machine.gpus[0].refuse[90] = nvml.NOT_SUPPORTED
    machine.gpus[0].links[2].speed = speed
    port = ports(gpus_of(tmp_path, machine)[0])[2]
    assert port["line_rate_bytes_per_sec"] == speed * 1e6
    assert port["capacity_bytes_per_sec"] == capacity


@pytest.mark.parametrize("name", ["gb200", "h100"])
@pytest.mark.parametrize("refused", [False, True])
def test_wire_counters_stand_in_for_dead_payload_fields(tmp_path, name, refused):
    machine = nvml.machine(name)
    machine.gpus[0].payload_stuck = True
    machine.gpus[0].refuse = {138: 2, 139: 2} if refused else {}
    first, second = (ports(gpu)[6] for gpu in gpus_of(tmp_path, machine)[:2])
    assert (first["traffic_basis"], second["traffic_basis"]) == ("wire", "payload")
    assert first["rx_bytes_per_sec"] == pytest.approx(machine.gpus[0].links[6].rx * WIRE_OVERHEAD,
                                                      rel=0.001)


def test_refused_traffic_is_absent_and_idle_is_zero(tmp_path):
    machine = nvml.machine("h100")
    machine.gpus[0].refuse = dict.fromkeys(range(138, 142), nvml.NOT_SUPPORTED)
    for link in machine.gpus[1].links:
        link.tx = link.rx = 0
    refused, idle = (ports(gpu)[0] for gpu in gpus_of(tmp_path, machine)[:2])
    assert "tx_bytes_per_sec" not in refused and "tx_bytes" not in refused["counters"]
    assert (idle["tx_bytes_per_sec"], idle["traffic_basis"]) == (0, "payload")


def test_an_a100_that_reports_link_version_5_has_nvlink_3(tmp_path):
    double = nvml.Double(tmp_path, "a100-hgx")
    assert '"nvmlDeviceGetNvLinkVersion","args":[0],"value":5' in double.path.read_text()
    port = ports(devices(look(double))[0])[0]
    assert (port["generation"], port["capacity_bytes_per_sec"]) == (3, 25e9)


@pytest.mark.parametrize("count", [{"value": 18}, {"value": 36}, {"value": 4000}, {"ret": 3}])
def test_link_indices_past_17_are_no_links(tmp_path, count):
    double = nvml.Double(tmp_path, "gb200")
    set_fields(double, (91,), **count)
    snapshot = look(double)
    assert states(devices(snapshot)[0]) == ["up"] * 18
    assert not snapshot.get("problems")


def test_a_falling_counter_is_a_reset(tmp_path):
    machine = nvml.tray(0)
    link = machine.gpus[0].links[5]
    link.counters["link_recoveries"] = 505
    double = nvml.Double(tmp_path, machine)
    seen = []

    def settled(recoveries):
        gpu = devices(daemon.snapshot())[0]
        port = ports(gpu)[5] if gpu.get("ports") else {}
        seen.append(port)
        return ("tx_bytes_per_sec" in port and port["counters"]["link_recoveries"] == recoveries
                and gpu)

    with Daemon("--interval", 0.1, env=double.env) as daemon:
        before = wait_for(lambda: settled(505))
        with double.edit():
            link.counters["link_recoveries"] = 0
            link.clears += 1
        after = wait_for(lambda: settled(0))
    assert after["epoch"] != before["epoch"]
    assert max(port.get("tx_bytes_per_sec", 0) for port in seen) < link.tx * 1.5
    assert not any(port.get("recent", {}).get("growth") for port in seen)


@pytest.mark.parametrize("word, ratio, status", [(4095, 0, 0), (0x10c, 1e-12, 0),
                                                 (0x20c, 2e-12, 2)])
def test_packed_bit_error_ratios(tmp_path, word, ratio, status):
    machine = nvml.tray(0)
    machine.gpus[2].links[9].effective_ber = word
    double = nvml.Double(tmp_path, machine)
    assert ports(devices(look(double))[2])[9]["effective_ber"] == ratio
    run("nvlctl", "check", "--source", "nvml", "--window", 0.3, "--kernel-log", "none",
        env=double.env, status=status)


@pytest.mark.parametrize("kind, value, expected", [
    (0, 7.0, 7), (1, 7, 7), (2, 7, 7), (3, 2**64 - 1, 2**64 - 1), (4, 7, 7), (5, 7, 7), (6, 7, 7),
    (0, -1.0, None), (4, -1, None), (5, -1, None), (99, 7, None)])
def test_a_field_is_read_by_its_type(tmp_path, kind, value, expected):
    double = nvml.Double(tmp_path, "gb200")
    set_fields(double, (221,), type=kind, value=value)
    assert ports(devices(look(double))[0])[0]["counters"].get("symbol_errors") == expected


@pytest.mark.parametrize("mask, health", [(0xaa, "healthy"), (0xa9, "limited"), (0, "unknown"),
                                          (0x9a, "unhealthy"), (0x1aa, "healthy"),
                                          (0x4aa, "unhealthy")])
def test_health_from_a_mask_without_a_summary(tmp_path, mask, health):
    machine = nvml.tray(0)
    machine.gpus[0].fabric.health_mask, machine.gpus[0].fabric.health_summary = mask, 0
    assert gpus_of(tmp_path, machine)[0]["fabric"].get("health", "unknown") == health


def test_fabric_registration(tmp_path):
    machine = nvml.tray(0)
    for gpu, (state, status) in zip(machine.gpus, [(1, 0), (2, 999), (3, 999), (3, 0)]):
        gpu.fabric.state, gpu.fabric.status = state, status
    assert [(gpu["fabric"]["state"], gpu["fabric"].get("status"))
            for gpu in gpus_of(tmp_path, machine)] == [
        ("not-started", None), ("in-progress", None), ("failed", 999), ("completed", 0)]


@pytest.mark.parametrize("name, down, expected", [
    ("b200", range(18), ["down"] * 18),
    ("gh200-quad", range(6), ["down"] * 6 + ["up"] * 12),
    ("a100-mesh", range(12), ["down"] * 12),
    ("h100-pcie-bridged", [5], ["up"] * 5 + ["down"] + ["up"] * 6 + ["unused"] * 6),
    ("a100-pcie-bridged", range(4, 12), ["up"] * 4 + ["unused"] * 8),
    ("a100", range(12), ["unused"] * 12),
    ("a100", [0], ["down"] + ["up"] * 11),
])
def test_links_inactive_from_the_start(tmp_path, name, down, expected):
    machine = nvml.machine(name)
    for n in down:
        machine.gpus[0].links[n].state = "down"
    assert states(gpus_of(tmp_path, machine)[0]) == expected


@pytest.mark.parametrize("listed", [0, 16])
def test_links_that_the_driver_does_not_list_are_down(tmp_path, listed):
    machine = nvml.tray(0)
    del machine.gpus[0].links[listed:]
    assert states(gpus_of(tmp_path, machine)[0]) == ["up"] * listed + ["down"] * (18 - listed)


def test_links_towards_a_gpu_under_mig_have_not_failed(tmp_path):
    machine = nvml.machine("a100-mesh")
    machine.gpus[1].mig = True
    gpus = gpus_of(tmp_path, machine)
    assert gpus[1]["state"] == "mig"
    assert states(gpus[0]).count("unused") == 4
    assert states(gpus[0]) == ["unused" if link.peer_pci == machine.gpus[1].pci else "up"
                               for link in machine.gpus[0].links]


def test_mig_on_one_gpu_hides_no_failed_link_to_a_switch(tmp_path):
    machine = nvml.machine("h100")
    machine.gpus[1].mig = True
    machine.gpus[0].links[0].state = "down"
    assert states(gpus_of(tmp_path, machine)[0])[0] == "down"


def test_memory_and_processes(tmp_path):
    machine = nvml.tray(0)
    truth = machine.gpus[3]
    truth.ecc_corrected, truth.ecc_uncorrected, truth.recovery_action = 12, 1, 4
    truth.memory_used = 5 << 30
    pid = 5000000  # above every real one, so none has a user
    truth.processes = [(pid + i, f"/usr/bin/rank{i}", i << 20) for i in range(100)]
    truth.processes.append((pid - 1, "evil\x1b[2J", 2**64 - 1))
    gpu = gpus_of(tmp_path, machine)[3]
    assert (gpu["memory_errors_corrected"], gpu["memory_errors_uncorrected"]) == (12, 1)
    assert (gpu["recovery_action"], gpu["memory_used_bytes"]) == ("drain-and-reset", 5 << 30)
    assert gpu["processes"] == [{"pid": pid + i, "name": f"rank{i}", "memory_bytes": i << 20}
                                for i in range(100)] + [{"pid": pid - 1, "name": "evil?[2J"}]


def test_c2c_without_gpm_has_state_but_no_traffic(tmp_path):
    machine = nvml.tray(0)
    machine.gpus[0].refuse["nvmlGpmSampleGet"] = nvml.NO_PERMISSION
    machine.gpus[0].c2c[1].state, machine.gpus[0].c2c[2].state = "down", "sleep"
    gpu = gpus_of(tmp_path, machine)[0]
    assert gpu["state"] == "ok"
    assert [port["state"] for port in ports(gpu, "c2c")] == ["up", "down", "sleep", "up", "up"]
    assert not any("tx_bytes_per_sec" in port for port in ports(gpu, "c2c"))
