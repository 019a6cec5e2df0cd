# SPDX-License-Identifier: GPL-2.0
"""VBIOS and NVLink firmware versions, from every source that has them."""
import json
import re
from collections import Counter

import pytest

from harness import devices, nvml, run, sample, show, smi, wait_for
from harness.daemon import Daemon

VBIOS, INFO = "nvmlDeviceGetVbiosVersion", "nvmlDeviceGetNvLinkInfo"
TIMEOUT = 10
FIRMWARE = "MSE 2:4:0, NETIR 3:2000:1500, NETIR UPHY 5:0:0, NETIR CLN 0:6:0, NETIR DLN 0:7:0"
BOTH = ("97.00.00.00.02", FIRMWARE)


def versions(snapshot):
    return [(gpu.get("vbios_version"), gpu.get("nvlink_firmware_version"))
            for gpu in devices(snapshot)]


def test_nvml_gives_both_and_a_capture_keeps_them(tmp_path):
    machine = nvml.machine("gb200")
    machine.gpus[3].vbios, machine.gpus[3].firmware = "97.00.00.00.03", [(9, 1, 2, 3)]
    double = nvml.Double(tmp_path, machine)
    expected = [BOTH] * 3 + [("97.00.00.00.03", "ucode9 1:2:3")]
    assert versions(nvml.look(double)) == expected

    run("nvlctl", "capture", "--duration", 0.5, "-o", tmp_path / "capture.json", env=double.env)
    double.env = nvml.replay_env(tmp_path / "capture.json")
    assert versions(nvml.look(double)) == expected


@pytest.mark.parametrize("name, driver", [("gb200", "570.172.08"), ("h100", "580.105.08")])
def test_an_old_driver_or_gpu_has_no_nvlink_firmware_and_no_gap(tmp_path, name, driver):
    machine = nvml.machine(name)
    machine.driver = driver
    snapshot = nvml.look(nvml.Double(tmp_path, machine))
    assert set(versions(snapshot)) == {(BOTH[0], None)}
    assert not any(gpu.get("gaps") for gpu in devices(snapshot))


def test_a_failure_to_read_them_changes_no_verdict(tmp_path):
    machine = nvml.machine("gb200")
    codes = [nvml.UNKNOWN_ERROR, nvml.NO_PERMISSION, nvml.EMPTY, TIMEOUT]
    for gpu, code in zip(machine.gpus, codes):
        gpu.refuse.update({VBIOS: code, INFO: code})
    double = nvml.Double(tmp_path, machine)
    snapshot = nvml.look(double)
    assert versions(snapshot) == [(None, None)] * 4
    assert all(VBIOS in gpu["gaps"][0]["reason"] for gpu in devices(snapshot))
    result = run("nvlctl", "check", "--json", "--source", "nvml", "--kernel-log", "none",
                 "--window", 0.5, env=double.env)
    assert json.loads(result.stdout)["verdict"] == "pass"


def test_they_are_read_once_and_again_after_a_release(tmp_path):
    machine = nvml.machine("gb200")
    machine.gpus[0].refuse[VBIOS] = nvml.UNKNOWN_ERROR
    machine.gpus[1].refuse[VBIOS] = TIMEOUT
    double = nvml.Double(tmp_path, machine)
    double.log_calls()

    def asked(symbol):
        made = Counter(call.gpu for call in double.calls() if call.symbol == symbol)
        return [made[gpu] for gpu in range(4)]

    with Daemon("--interval", 0.1, env=double.env) as daemon:
        wait_for(lambda: min(asked(INFO)))
        with double.edit():
            for gpu in double.gpus:
                gpu.refuse.clear()
                gpu.fabric.state = 2  # which makes the identity due at once
        wait_for(lambda: min(asked("nvmlDeviceGetSerial")) >= 2 and asked(VBIOS)[0] == 2)
        assert (asked(VBIOS), asked(INFO)) == ([2, 1, 1, 1], [1] * 4)

        run("nvlctl", "release", "--socket", daemon.socket)
        with double.edit():
            for gpu in double.gpus:
                gpu.vbios = "97.00.00.00.09"
        run("nvlctl", "resume", "--socket", daemon.socket)
        wait_for(lambda: versions(daemon.snapshot()) == [("97.00.00.00.09", FIRMWARE)] * 4)


@pytest.mark.parametrize("query", [smi.query, smi.query_xml], ids=["text", "xml"])
def test_saved_output_gives_what_nvml_does(tmp_path, query):
    machine = nvml.machine("gb200")
    machine.gpus[3].vbios = "??.??.??.??.??"
    path = tmp_path / "tray.txt"
    path.write_text(query(machine) + smi.nvlink_info(machine) + smi.nvlink_status(machine))
    assert versions(show("--replay", path)) == [BOTH] * 3 + [(None, FIRMWARE)]
    run("nvlctl", "explain", path)


@pytest.mark.parametrize("name", ["a100.q-x.xml", "b200.q-x.xml", "gb200.q-x.xml", "gb300.q-x.xml",
                                  "h100.q-x.xml", "h100-8gpu.q.txt"])
def test_the_vbios_of_real_hosts(name):
    path = sample(f"nvidia-smi/{name}")
    expected = re.findall(r"(?:<vbios_version>|VBIOS Version +: )([\w.]+)", path.read_text())
    assert expected and [vbios for vbios, _ in versions(show("--replay", path))] == expected


def test_the_simulator_has_one_version_of_each():
    (rack,), (hopper,) = (set(versions(show("--sim", name)))
                          for name in ("gb200-nvl72", "dgx-h100"))
    assert all(rack) and hopper == (rack[0], None)
