# SPDX-License-Identifier: GPL-2.0
"""Where a GPU gives no C2C rate, every output uses the CPU's count of the same link."""
import json

import pytest

from harness import devices, run, show
from harness.history import exported
from harness.recorded import write_recording
from harness.stat import GB, stat
from harness.tmux import Terminal


@pytest.fixture(scope="module")
def tray():
    """The CPUs send 210 GB/s to each GPU and receive 20 GB/s. The GPUs count nothing."""
    snapshot = show("--sim", "gb200-nvl72", "--gpus", "tray00")
    snapshot["problems"] = []
    for gpu in devices(snapshot):
        for port in gpu["ports"]:
            if port["kind"] == "c2c":
                del port["tx_bytes_per_sec"], port["rx_bytes_per_sec"], port["recent"]
    for cpu in devices(snapshot, "cpu"):
        for port in cpu["ports"]:
            for rates in port, port["recent"]:
                rates.update(tx_bytes_per_sec=210 * GB, rx_bytes_per_sec=20 * GB)
    return json.dumps(snapshot)


def record(snapshot, folder):
    def frames():
        for second in range(5):
            for device in snapshot["nodes"][0]["devices"]:
                device["sample_ns"] = (100 + second) * GB
            yield second, snapshot
    return write_recording(folder / "tray.nvlrec", frames())


@pytest.mark.parametrize("lists_links", [True, False])
def test_stat_export_and_show_agree(tray, tmp_path, lists_links):
    snapshot = json.loads(tray)
    for gpu in devices(snapshot):
        gpu["ports"] = [port for port in gpu["ports"] if lists_links or port["kind"] != "c2c"]
    path = record(snapshot, tmp_path)
    assert [(gpu["c2c"]["tx_bytes"], gpu["c2c"]["rx_bytes"], gpu["c2c"]["accuracy"])
            for gpu in stat(path)["gpus"]] == [(4 * 20 * GB, 4 * 210 * GB, "estimated")] * 4
    assert {(int(row["c2c_tx_bytes_per_sec"]), int(row["c2c_rx_bytes_per_sec"]))
            for row in exported("--by", "gpu", path)} == {(20 * GB, 210 * GB)}
    text = run("nvlctl", "show", "--replay", path).stdout
    assert text.count("C2C TX 20.0 GB/s  RX 210 GB/s") == 4


def test_jobs_and_hints_agree(tray, tmp_path):
    with Terminal("nvltop", "--replay", record(json.loads(tray), tmp_path)) as top:
        top.expect("4/4 GPUs")
        top.type("0")
        top.expect(r"tray00 gpu0 .* 210 ", r"C2C 840 GB/s \(94%\)",
                   "C2C is at 94% of capacity from the CPU")


def test_the_total_of_two_gpus_is_not_given_to_either(tray, tmp_path):
    snapshot = json.loads(tray)
    for cpu in devices(snapshot, "cpu"):
        del cpu["ports"][1], cpu["ports"][0]["peer"]["name"]
    path = record(snapshot, tmp_path)
    assert {row["c2c_rx_bytes_per_sec"] for row in exported("--by", "gpu", path)} == {""}
    assert stat(path)["total"]["c2c"]["accuracy"] == "unknown"
    narrowed = show("--replay", path, "--gpus", 0)
    assert [len(cpu["ports"]) for cpu in devices(narrowed, "cpu")] == [1, 0]


def test_narrowing_keeps_only_the_cpu_ports_of_its_gpus():
    narrowed = show("--sim", "gb200-nvl72", "--gpus", "tray03/gpu1")
    assert [port["peer"]["name"] for cpu in devices(narrowed, "cpu")
            for port in cpu["ports"]] == ["gpu1"]
