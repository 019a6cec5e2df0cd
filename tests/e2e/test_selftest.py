# SPDX-License-Identifier: GPL-2.0
"""nvlctl selftest's comparison, on the NVML double beside a stand-in nvidia-smi."""
import copy
import os
import re
from pathlib import Path

import pytest

from harness import nvml, sample, smi
from harness.nvml_captured import captured_machine
from harness.selftest import AGREE, DIFFER, INCOMPLETE, Host, small

READ_ONLY = ["-q", "nvlink -s", "nvlink -e", "nvlink -R", "nvlink -gt d", "c2c -s", "topo -m"]


def differences(result):
    return {(entry["place"], entry["name"]) for entry in result.comparison["differences"]}


@pytest.mark.parametrize("name", sorted(set(nvml.MACHINES) - {"no-gpu"}))
def test_every_machine_agrees_with_its_nvidia_smi(tmp_path, name):
    machine = nvml.machine(name)
    host = Host(tmp_path, machine)
    result = host.selftest(AGREE)

    assert host.smi.runs() == READ_ONLY
    assert result.saved["verdict"] == "agree" and result.saved["problems"] == []
    assert result.stdout.splitlines()[-1].startswith(f"AGREE: all {result.comparison['compared']} ")
    agreed = result.comparison["agreed"]
    for value in ("pci", "uuid", "model", "serial", "power_watts", "memory_total_bytes",
                  "sm_clock_hertz", "slowdown_reasons"):
        assert agreed[value] == len(machine.gpus), value
    links = sum(link.state == "up" for gpu in machine.gpus if not gpu.mig for link in gpu.links)
    for value in ("line_rate_bytes_per_sec", "link_recoveries"):
        assert agreed.get(value, 0) == links, value
    # Both sides give byte counters for the links that no bridge carries, too.
    listed = sum(len(gpu.links) for gpu in machine.gpus if smi.active(machine, gpu))
    assert agreed.get("tx_bytes", 0) == agreed.get("rx_bytes", 0) == listed
    assert not host.double.is_open()


def test_a_faulty_tray_agrees_too(tmp_path):
    machine = nvml.tray(3)
    machine.driver = "595.45.04"
    first, second, third, fourth = machine.gpus
    first.links[5].state, first.links[6].state, first.c2c[1].state = "down", "sleep", "down"
    first.links[7].counter_rates["symbol_errors"] = 1000
    first.links[7].effective_ber = 0x20c
    first.links[8].tx_base = 2**63
    first.recovery_action, first.ecc_corrected, first.memory_used = 1, 4, 5 << 30
    second.fabric.health_mask, second.fabric.health_summary = 0x9a, 2
    third.fabric.state = 2
    third.fabric.health_mask = third.fabric.health_summary = 0
    fourth.fabric.status = 23
    agreed = Host(tmp_path, machine).selftest(AGREE).comparison["agreed"]
    assert (agreed["link_state"], agreed["symbol_errors"], agreed["raw_ber"]) == (92, 72, 72)


def change(gpu, path, value):
    *parents, name = path.split(".")
    target = gpu
    for parent in parents:
        target = target[int(parent)] if parent.isdigit() else getattr(target, parent)
    if isinstance(target, dict):
        target[name] = value
    else:
        setattr(target, name, value)


@pytest.mark.parametrize("name, path, value, expected", [
    ("gb200", "model", "NVIDIA GB201", ["model"]),
    ("gb200", "uuid", "GPU-0badc0de-0000-4000-8000-000000000000", ["uuid"]),
    ("gb200", "serial", "1659999999999", ["serial"]),
    ("gb200", "pci", "0009:02:00.0", ["pci"]),
    ("gb200", "chassis_serial", "1939999999999", ["chassis_serial"]),
    ("gb200", "fabric_guid", 0x777, ["fabric_guid"]),
    ("gb200", "module_id", 9, ["module_id"]),
    ("gb200", "slot", 15, ["slot"]),
    ("gb200", "tray", 5, ["tray"]),
    ("gb200", "fabric.clique_id", 8, ["fabric.clique_id"]),
    ("gb200", "fabric.cluster_uuid", "0badc0de-0000-4000-8000-000000000000",
     ["fabric.cluster_uuid"]),
    ("gb200", "fabric.status", 23, ["fabric.state", "fabric.status"]),
    ("gb200", "fabric.health_summary", 2, ["fabric.health"]),
    ("gb200", "fabric.health_mask", 0xa6, ["fabric.health_mask"]),
    ("gb200", "recovery_action", 1, ["recovery_action"]),
    ("gb200", "power_mw", 196000, ["power_watts"]),
    ("gb200", "power_mw", 194000, []),
    ("gb200", "temperature", 29, ["temperature_celsius"]),
    ("gb200", "temperature", 30, []),
    ("gb200", "busy", 0.09, ["busy_ratio"]),
    ("gb200", "sm_clock_mhz", 120, ["sm_clock_hertz"]),
    ("gb200", "throttle", ["sw-thermal"], ["slowdown_reasons"]),
    ("gb200", "throttle", ["power-cap"], []),
    ("gb200", "memory_total", (185 << 30) + (2 << 20), ["memory_total_bytes"]),
    ("gb200", "memory_used", 17 << 20, ["memory_used_bytes"]),
    ("gb200", "ecc_corrected", 1, ["memory_errors_corrected"]),
    ("gb200", "ecc_uncorrected", 1, ["memory_errors_uncorrected"]),
    ("gb200", "links.17.state", "down", ["active_nvlinks", "nvlink17 link_state",
                                         "nvlink17 tx_bytes", "nvlink17 rx_bytes",
                                         "nvlink17 tx_packets", "nvlink17 rx_packets"]),
    ("gb200", "links.3.speed", 26562, ["nvlink3 line_rate_bytes_per_sec",
                                       "nvlink3 capacity_bytes_per_sec"]),
    ("gb200", "links.3.counters.rx_errors", 1, ["nvlink3 rx_errors"]),
    ("gb200", "links.3.counters.fec_bin1", 5199, ["nvlink3 fec_bin1"]),
    ("gb200", "links.3.effective_ber", 0x20c, ["nvlink3 effective_ber"]),
    ("gb200", "links.3.symbol_ber", 0x110, ["nvlink3 symbol_ber"]),
    ("gb200", "c2c.2.speed", 43125, ["c2c2 capacity_bytes_per_sec"]),
    ("gb200", "c2c.2.state", "down", ["active_c2c_links", "c2c2 link_state"]),
    # A moving counter that is ahead of all our readings, and one that is behind them.
    ("h100", "links.3.tx_base", 10**14, ["nvlink3 tx_bytes"]),
    ("h100", "links.3.rx", 1e9, ["nvlink3 rx_bytes"]),
    ("h100", "links.3.counters.crc_errors", 1, ["nvlink3 crc_errors"]),
    ("h100", "links.3.peer_port", 63, ["nvlink3 peer.port"]),
    ("h100", "links.3.peer_pci", "0000:ee:00.0", ["nvlink3 peer.name"]),
])
def test_each_kind_of_difference_is_found_and_no_other(tmp_path, name, path, value, expected):
    ours = small(name)
    theirs = copy.deepcopy(ours)
    change(theirs.gpus[1], path, value)
    result = Host(tmp_path, ours, theirs).selftest(DIFFER if expected else AGREE)

    assert differences(result) == {tuple(f"gpu1 {each}".rsplit(" ", 1)) for each in expected}
    for each in expected:
        assert re.search(rf"^    gpu1 {each}: ours .+, nvidia-smi .+$", result.stdout, re.M)


def test_the_host_and_what_one_side_does_not_list(tmp_path):
    ours = small("h100")
    theirs = copy.deepcopy(ours)
    theirs.driver = "580.105.09"
    del theirs.gpus[1], theirs.gpus[0].links[17]
    result = Host(tmp_path, ours, theirs).selftest(DIFFER)
    assert differences(result) >= {("host", "driver_version"), ("host", "gpus")}
    assert "gpu1: no identity from nvidia-smi" in result.saved["problems"]
    assert ("gpu0", "active_nvlinks") in differences(result)


def test_a_guid_in_the_other_byte_order_is_named_as_such(tmp_path):
    ours = small("gb200")
    theirs = copy.deepcopy(ours)
    ours.gpus[0].fabric_guid, theirs.gpus[0].fabric_guid = 0x1122334455667788, 0x8877665544332211
    theirs.gpus[1].fabric_guid = 0x777
    result = Host(tmp_path, ours, theirs).selftest(DIFFER)
    assert [entry.get("note") for entry in result.comparison["differences"]] == [
        "the same bytes in reverse order", None]


def test_values_that_one_side_lacks_are_reported(tmp_path):
    machine = small("gb200")
    machine.gpus[0].refuse["nvmlDeviceGetPowerUsage"] = nvml.NOT_SUPPORTED
    host = Host(tmp_path, machine)
    host.smi.answer("c2c -s", "Not Supported\n", status=3)
    host.smi.answer("-q", re.sub(r".*Serial Number.*\n", "", host.smi.texts["-q"]))
    result = host.selftest(AGREE)

    assert result.comparison["only_nvidia_smi"]["power_watts"] == 1
    assert result.comparison["agreed"]["power_watts"] == 1
    assert result.comparison["only_ours"]["serial"] == 2
    assert "active_c2c_links" not in result.comparison["agreed"]
    assert "nvidia-smi c2c -s exited with status 3." in result.stdout
    assert re.search(r"only we have them:\n(    .*\n)*    .*\bserial \(2\)", result.stdout)
    assert re.search(r"nvidia-smi has them:\n(    .*\n)*    .*power_watts \(1\)", result.stdout)


@pytest.mark.parametrize("silent, problem", [
    (READ_ONLY, "describes no GPU"), (READ_ONLY[:1], "gpu0: no identity from nvidia-smi"),
    (READ_ONLY[1:], "gpu0: no link states from nvidia-smi"),
    (["nvlink -gt d"], "gpu0: no byte counter"), (["nvlink -e"], "gpu0: no error counter")])
def test_what_was_not_compared_is_no_pass(tmp_path, silent, problem):
    host = Host(tmp_path, small("gb200"))
    for arguments in silent:
        host.smi.answer(arguments, "a layout that nobody has seen\n")
    result = host.selftest(INCOMPLETE)
    assert problem in result.stdout and result.stdout.splitlines()[-1].startswith("INCOMPLETE")


def test_counters_that_only_nvidia_smi_can_read_are_no_pass(tmp_path):
    ours = small("gb200")
    theirs = copy.deepcopy(ours)
    ours.gpus[1].refuse = dict.fromkeys([*range(138, 142), *range(200, 260)], nvml.NOT_SUPPORTED)
    assert Host(tmp_path, ours, theirs).selftest(INCOMPLETE).saved["problems"] == [
        f"gpu1: no {kind} counter that both NVML and nvidia-smi gave" for kind in ("byte", "error")]


def test_without_nvidia_smi_the_rest_is_still_measured(tmp_path):
    result = Host(tmp_path, small("gb200")).selftest(INCOMPLETE, env={"PATH": str(tmp_path)})
    assert result.stdout.endswith("Problem: nvidia-smi is not in PATH\n"
                                  "INCOMPLETE: nothing was compared.\n")
    assert result.saved["costs"] and result.file["gpus"]


def test_a_hung_nvidia_smi_is_ended_and_no_other_is_started(tmp_path):
    host = Host(tmp_path, small("gb200"))
    host.smi.answer("nvlink -e", "GPU 0: so far\n", hang=True)
    result = host.selftest(INCOMPLETE, "--timeout", 3)
    assert "Problem: nvidia-smi nvlink -e did not finish within 3" in result.stdout
    assert host.smi.runs() == READ_ONLY[:3]
    assert result.saved["nvidia_smi"][2]["output"] == "GPU 0: so far\n"
    assert not Path(f"/proc/{host.smi.pids()[2]}").exists()


@pytest.mark.parametrize("program, problem", [
    ("#!/bin/sh\nkill -SEGV $$", "nvidia-smi -q was ended by a signal: Segmentation fault"),
    ("#!/bin/sh\nexec yes", "nvidia-smi -q wrote more than 16 MiB"),
    ("#!/no/such/shell", "nvidia-smi is not in PATH"),
    ("echo this needs a shell", "cannot run nvidia-smi: Exec format error")])
def test_a_broken_nvidia_smi(tmp_path, program, problem):
    host = Host(tmp_path, small("a100"))
    (host.smi.folder / "nvidia-smi").write_text(program)
    path = {"PATH": f"{host.smi.folder}:{os.defpath}"}
    assert host.selftest(INCOMPLETE, "--keep-identity", env=path).saved["problems"] == [problem]


def test_a_hung_and_a_lost_gpu_are_named_and_the_others_compared(tmp_path):
    machine = nvml.tray(0)
    machine.gpus[1].hang, machine.gpus[2].error = True, nvml.GPU_IS_LOST
    result = Host(tmp_path, machine).selftest(INCOMPLETE)
    assert "Problem: gpu1: NVML does not answer for this GPU" in result.stdout
    assert "Problem: gpu2: the GPU has fallen off the bus" in result.stdout
    assert result.comparison["agreed"]["uuid"] == 2
    assert [gpu.get("hang", False) for gpu in result.file["gpus"]] == [False, True, False, False]
    assert ["error" in gpu for gpu in result.saved["byte_counters"]["gpus"]] == [
        False, True, True, False]


@pytest.mark.parametrize("name, captures, values", [
    ("gb300", {"-q": "gb300.q-x.xml"},
     {"uuid": 4, "slot": 4, "fabric_guid": 4, "fabric.health_mask": 4, "power_watts": 4}),
    ("h200", {"nvlink -R": "h200-hgx.nvlink-R.txt"}, {"peer.name": 144, "peer.port": 144}),
    ("a100-hgx", {"nvlink -s": "a100-hgx.nvlink-s.txt"}, {"line_rate_bytes_per_sec": 96}),
    ("b200", {"-q": "b200.q-x.xml", "topo -m": "b200-hgx.topo-m.txt"}, {"module_id": 8})])
def test_a_real_capture_agrees_with_the_machine_read_from_it(tmp_path, name, captures, values):
    host = Host(tmp_path, captured_machine(name))
    for arguments, capture in captures.items():
        host.smi.answer(arguments, sample(f"nvidia-smi/{capture}").read_text())
    assert host.selftest(AGREE).comparison["agreed"].items() >= values.items()
