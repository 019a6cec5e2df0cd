# SPDX-License-Identifier: GPL-2.0
"""nvlctl capture, and the double's replay of what it saves."""
import json
import re
import uuid

import pytest

from harness import devices, nvml, run
from harness.nvml import look

MOVING = {"age_ms", "sample_ns", "window_ms", "recent", "tx_bytes", "rx_bytes", "tx_packets",
          "rx_packets", "tx_bytes_per_sec", "rx_bytes_per_sec"}


class Replay:
    def __init__(self, path):
        self.env = nvml.replay_env(path)


def capture(double, path, *args, **options):
    return run("nvlctl", "capture", "-o", path, "--duration", 0.5, *args, env=double.env, **options)


def steady(value):
    if isinstance(value, dict):
        return {key: steady(item) for key, item in value.items() if key not in MOVING}
    return [steady(item) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", ["gb300", "a100-mesh", "h100-pcie-bridged", "h100-mig"])
def test_a_replay_shows_what_the_machine_showed(tmp_path, name):
    machine = nvml.machine(name)
    machine.gpus[0].links[1].state = "down"
    machine.gpus[0].links[2].counters["link_recoveries"] = 505
    machine.gpus[0].processes = [(4242, "train.py", 1 << 33)]
    double, path = nvml.Double(tmp_path, machine), tmp_path / "capture.json"
    capture(double, path, "--keep-identity")
    assert not double.is_open()
    assert not path.stat().st_mode & 0o007

    # On a busy machine a call may have been held up, and its replay would be, every time.
    path.write_text(re.sub(r'"latency_us":\d+', '"latency_us":0', path.read_text()))
    live, replayed = devices(look(double)), devices(look(Replay(path)))
    assert steady(replayed) == steady(live)
    for key in ("tx_bytes_per_sec", "rx_bytes_per_sec"):
        assert [port.get(key) for gpu in replayed for port in gpu["ports"]] == pytest.approx(
            [port.get(key) for gpu in live for port in gpu["ports"]], rel=0.01)


def test_identity_is_replaced_and_its_relations_kept(tmp_path):
    machine = nvml.tray(3)
    machine.gpus[0].processes = [(4242, "/home/alice/secret-model", 1 << 33)]
    for gpu in machine.gpus:
        gpu.fabric.cluster_uuid = "d34db33f-1234-5678-9abc-def012345678"
    path = tmp_path / "capture.json"
    assert "have been replaced" in capture(nvml.Double(tmp_path, machine), path).stderr

    text = path.read_text()
    for gpu in machine.gpus:
        in_bytes = [gpu.chassis_serial.encode(), uuid.UUID(gpu.fabric.cluster_uuid).bytes,
                    gpu.fabric_guid.to_bytes(8, "little")]
        for secret in [gpu.uuid, gpu.serial, "alice", "secret-model",
                       *("[" + ",".join(map(str, value)) for value in in_bytes)]:
            assert secret not in text

    gpus = devices(look(Replay(path)))
    assert len({gpu["uuid"] for gpu in gpus}) == len({gpu["fabric_guid"] for gpu in gpus}) == 4
    assert gpus[0]["serial"] == gpus[1]["serial"] != gpus[2]["serial"]
    assert {(gpu["fabric"]["cluster_uuid"], gpu["chassis_serial"], gpu["tray"])
            for gpu in gpus} == {("00000000-0000-0000-0000-000000000001", "0000000000001", 3)}
    assert gpus[0]["processes"][0]["name"] == "process1"


def test_a_zero_cluster_uuid_stays_zero(tmp_path):
    machine = nvml.machine("b200")
    del machine.gpus[2:]
    capture(nvml.Double(tmp_path, machine), tmp_path / "capture.json")
    gpu = devices(look(Replay(tmp_path / "capture.json")))[0]
    assert gpu["fabric"]["cluster_uuid"] == str(uuid.UUID(int=0)) and "chassis_serial" not in gpu


def test_the_file_has_its_version_and_each_calls_latency(tmp_path):
    machine = nvml.machine("a100")
    machine.driver = "535.288.01"
    machine.gpus[0].latency_us = 20_000
    capture(nvml.Double(tmp_path, machine), tmp_path / "capture.json")
    saved = json.loads((tmp_path / "capture.json").read_text())

    assert (saved["format"], saved["version"], saved["identifying"]) == (
        "nvlfabric-capture", 1, False)
    assert "nvmlDeviceGetPlatformInfo" in saved["missing_symbols"]
    calls = saved["gpus"][0]["calls"]
    assert all({"call", "at_us", "latency_us", "ret"} <= call.keys() for call in calls)
    traffic = [call for call in calls
               if any(field["field"] == 138 for field in call.get("fields", []))]
    assert len(traffic) == 4 and all(call["latency_us"] >= 20_000 for call in traffic)


def test_hung_and_lost_gpus_are_captured_as_such(tmp_path):
    machine = nvml.tray(0)
    machine.gpus[1].hang, machine.gpus[2].error = True, nvml.GPU_IS_LOST
    path = tmp_path / "capture.json"
    assert "GPU 1 is stuck" in capture(nvml.Double(tmp_path, machine), path).stderr
    expected = ["ok", "stale", "lost", "ok"]
    look(Replay(path), lambda gpus: [gpu["state"] for gpu in gpus] == expected)


def test_nothing_is_overwritten_unasked(tmp_path):
    double, path = nvml.Double(tmp_path, "a100"), tmp_path / "capture.json"
    path.write_text("precious")
    assert "--force" in capture(double, path, status=1).stderr
    double.unload_driver()
    capture(double, path, "--force", status=1)
    assert path.read_text() == "precious"

    double.load_driver()
    capture(double, path, "--force")
    assert json.loads(path.read_text())["gpus"]
    assert "cannot create" in capture(double, tmp_path / "no/such.json", status=1).stderr
    assert "--duration" in capture(double, path, "--duration", "forever", status=2).stderr
    assert "-o FILE" in run("nvlctl", "capture", env=double.env, status=2).stderr
    assert json.loads(capture(double, "-").stdout)["gpus"]


def test_the_double_refuses_a_newer_format(tmp_path):
    path = tmp_path / "capture.json"
    path.write_text('{"format": "nvlfabric-capture", "version": 2}')
    result = run("nvlctl", "show", "--source", "nvml", env=nvml.replay_env(path), status=None)
    assert result.returncode and "not a capture of version 1" in result.stderr
