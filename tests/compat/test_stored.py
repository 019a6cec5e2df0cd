# SPDX-License-Identifier: GPL-2.0
"""What release 0.1 stored still opens, with nothing lost."""
import csv
import json
import re
import shutil
from pathlib import Path

import pytest

from harness import BUILD, devices, nvml, ports, run, show, wait_for
from harness.daemon import UnixConnection, exchange, keygen
from harness.nmx import gpu_port, page
from harness.rack import FakePeer, reply
from harness.redfish import Bmc, healthy_tray

STORED = Path(__file__).parent / "0.1"
RECORDING = STORED / "simulated.nvlrec"


def assert_holds(got, stored, path=""):
    """A later release may add keys."""
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert key in got, f"{path}.{key} is lost"
            assert_holds(got[key], value, f"{path}.{key}")
    elif isinstance(stored, list):
        assert len(got) == len(stored), path
        for place, value in enumerate(stored):
            assert_holds(got[place], value, f"{path}[{place}]")
    else:
        assert got == stored, path


def test_a_snapshot():
    snapshot = show("--replay", STORED / "simulated.json")
    assert_holds(snapshot, json.loads((STORED / "simulated.json").read_text()))
    assert snapshot["simulated"]
    assert [(port["index"], port["state"], port["tx_bytes_per_sec"])
            for port in ports(devices(snapshot)[0])] == [(0, "up", 29891899077), (11, "down", 0)]


def test_a_recordings_key_line():
    line = json.loads(run("zstdcat", RECORDING).stdout.splitlines()[0])
    assert_holds(show("--replay", RECORDING, "--at", "start")["nodes"], line["snapshot"]["nodes"])


def test_a_recordings_differences():
    exported = run("nvlctl", "export", RECORDING, "-o", "-")
    rows = list(csv.DictReader(exported.stdout.splitlines()))
    assert len(rows) == 4 * 96 and "skipped" not in exported.stderr
    assert {row["simulated"] for row in rows} == {"true"}
    link = [row for row in rows if (row["device"], row["port"]) == ("gpu3", "nvlink11")]
    assert [(row["state"], row["link_recovery_failures"]) for row in link] == [
        ("up", "0"), ("up", "0"), ("down", "1"), ("down", "1")]
    assert (link[2]["time"], link[2]["tx_bytes"], link[2]["tx_bytes_per_sec"]) == (
        "2026-12-25T15:06:13.642Z", "67883413537979392", "8717877248")
    assert sum(int(row["tx_bytes"]) + int(row["rx_bytes"]) for row in rows) == 39558713002055668253
    events = show("--replay", RECORDING)["nodes"][0]["events"]
    assert sorted(event["code"] for event in events if "code" in event) == [145, 145, 149, 154]


def test_a_capture(tmp_path):
    class Replay:
        env = nvml.replay_env(tmp_path / "capture.json")
    run("zstd", "-qd", STORED / "invented-capture.json.zst", "-o", tmp_path / "capture.json")
    assert_holds(nvml.look(Replay)["nodes"], [{"driver_version": "580.173.02", "devices": [{
        "model": "Invented GPU", "pci": "0008:01:00.0", "serial": "1650000000001",
        "uuid": "GPU-00000001-0000-4000-8000-000000000000", "chassis_serial": "INVENTED1",
        "module_id": 2, "slot": 4, "tray": 3, "power_watts": 70, "temperature_celsius": 35,
        "memory_total_bytes": 80 << 30, "recovery_action": "none",
        "fabric": {"state": "completed", "clique_id": 7, "health": "healthy", "health_mask": 170,
                   "cluster_uuid": "00000001-0000-4000-8000-000000000000"},
        "processes": [{"pid": 7, "name": "job", "memory_bytes": 4096}],
        "ports": [
            {"kind": "nvlink", "state": "up", "capacity_bytes_per_sec": 50e9,
             "tx_bytes_per_sec": pytest.approx(31e9, rel=0.02), "effective_ber": 2e-12,
             "counters": {"link_recoveries": 505, "fec_bin1": 5200}},
            {"kind": "nvlink", "state": "down"},
            {"kind": "c2c", "state": "up", "capacity_bytes_per_sec": 44712e6}]}]}])


@pytest.fixture
def config(tmp_path):
    """The stored configuration, with the files that it names."""
    (tmp_path / "slurm").mkdir()
    (tmp_path / "slurm/topology.conf").write_text("BlockName=b Nodes=127.0.0.4\n")
    (tmp_path / "imex-nodes").write_text("127.0.0.3\n")
    (tmp_path / "bmc-login").write_text("reader:secret\n")
    keygen(tmp_path / "keys")
    return shutil.copy(STORED / "nvlfabric.conf", tmp_path)


def test_a_configurations_thresholds(config):
    def settings(text):
        return set(re.findall(r"^\w+ = .*", text, re.MULTILINE))
    stored = settings(Path(config).read_text().split("[thresholds]")[1])
    listed = settings(run("nvlctl", "check", "--config", config, "--list-thresholds").stdout)
    assert len(stored) == 15 and stored <= listed


def test_a_configurations_peers(config):
    """Only the parsers run."""
    found = run(BUILD / "tests/peers/list", "--config", config, "--name", "127.0.0.4", "--peers",
                "127.0.0.1:9800,127.0.0.1:9772")
    assert found.stdout.split() == ["127.0.0.1", "127.0.0.1:9772"]
    found = run(BUILD / "tests/peers/list", "--config", config, "--name", "127.0.0.4")
    assert found.stdout.split() == ["127.0.0.1", "127.0.0.2", "[::1]:9801", "127.0.0.3",
                                    "127.0.0.4"]


def test_a_configurations_bmc_and_nmx(config):
    with Bmc(healthy_tray(), login="reader:secret") as bmc:
        assert len(devices(show("--config", config, "--redfish", bmc.url))) == 4
    with FakePeer(lambda: reply(page([gpu_port()], sent=5, received=7))) as server:
        gpu = devices(show("--config", config, "--nmx", f"http://{server.address}"))[0]
    assert ports(gpu)[0]["counters"] == {"tx_bytes": 20, "rx_bytes": 28}


def test_a_configurations_daemon(config, tmp_path, spawn):
    # This one must not change its user, or ask the rack that the file invents.
    with open(config, "a") as file:
        file.write("[daemon]\nmirror = off\n")
    daemon = spawn("nvld", "--config", config, "--sim", "dgx-h100", "--kernel-log", "none",
                   "--user", Path(config).owner())
    wait_for(lambda: "listening on unix:" in daemon.output() or daemon.poll(), "nvld to listen")
    assert "listening on https://127.0.0.1:" in daemon.output()
    served = json.loads(exchange(UnixConnection(tmp_path / "run/nvld.sock"), "/v1/snapshot")[1])
    assert_holds(served["nodes"], [{"name": "tray07", "interval_ms": 250}])
    wait_for(lambda: list(tmp_path.glob("history/tray07-*.nvlrec")), "a history file")
