# SPDX-License-Identifier: GPL-2.0
"""Each requirement of nvlctl check --accept, on recordings that the test writes."""
import json
import subprocess

import pytest

from harness import devices, ports, run, show
from harness.verdict import judged

START_MS = 1_780_000_000_000
FRAME_MS = 60_000
MINUTES = 70
CAPACITY = 50e9
KEPT = ("tx_bytes", "rx_bytes", "effective_errors", "link_recoveries", "tx_discards", "fec_bin1")


@pytest.fixture(scope="module")
def rack():
    """Three simulated trays that are declared to be a whole rack, as JSON text."""
    snapshot = show("--sim", "gb200-nvl72")
    del snapshot["domains"], snapshot["nodes"][3:]
    for node in snapshot["nodes"]:
        node.update(rack_trays=3, instance=node["name"], boot_id="first", interval_ms=FRAME_MS,
                    age_ms=0, devices=node["devices"][:4], events=[])
    for gpu in devices(snapshot):
        gpu.update(window_ms=3_600_000, age_ms=0, epoch=0)
        for port in gpu["ports"]:
            port["counters"] = {name: 7 for name in KEPT}
            port["recent"] = {"errors_counted": True}
    return json.dumps({**snapshot, "interval_ms": FRAME_MS})


def link(snapshot, port=5, kind="nvlink"):
    return ports(gpu(snapshot), kind)[port]


def gpu(snapshot):
    return tray(snapshot)["devices"][2]


def tray(snapshot):
    return snapshot["nodes"][1]


def record(folder, rack, change=None, load=lambda minute, port, way: 0.5, minutes=20):
    """change(snapshot, minute) edits each frame; load() gives a share of a link's capacity."""
    sent, frames = {}, []
    for minute in range(minutes + 1):
        snapshot = json.loads(rack)
        snapshot["time_ms"] = now = START_MS + minute * FRAME_MS
        for node in snapshot["nodes"]:
            node["time_ms"] = now
            for device in node["devices"]:
                device["sample_ns"] = (minute + 1) * FRAME_MS * 10**6
                for port in ports(device):
                    name = f"{node['name']} {device['name']} nvlink{port['index']}"
                    for way in "tx", "rx":
                        more = int(load(minute, name, way) * CAPACITY * 60)
                        sent[name, way] = sent.get((name, way), 0) + more
                        port["counters"][f"{way}_bytes"] = sent[name, way]
        if change:
            change(snapshot, minute)
        frames.append(folder / f"{minute:03}.json")
        frames[-1].write_text(json.dumps({"time_ms": now, "version": 1,
                                          "format": "nvlfabric-recording", "snapshot": snapshot},
                                         separators=(",", ":")) + "\n")
    path = folder / "burn-in.nvlrec"
    path.write_bytes(subprocess.check_output(["zstd", "-qc", "-1", *frames]))
    return path


def accept(path, *args):
    return judged("check", "--accept", "--replay", path, "-o", "-", *args)


def found(report):
    return [(item["requirement"], item["suspect"]) for item in report["findings"]]


def since(start, edit):
    return lambda snapshot, minute: minute >= start and edit(snapshot)


def event(kind, **more):
    return lambda snapshot: tray(snapshot)["events"].append(
        {"kind": kind, "seq": 1, "age_ms": 0, "device": "gpu2", **more})


@pytest.fixture(scope="module")
def healthy(tmp_path_factory, rack):
    def corrections(snapshot, minute):
        link(snapshot)["counters"]["fec_bin1"] += 1000 * minute
    return record(tmp_path_factory.mktemp("healthy"), rack, corrections, minutes=MINUTES)


def test_a_loaded_rack_passes_and_its_record_has_every_link(healthy):
    report = accept(healthy)
    assert (report["verdict"], report["state"], report["findings"]) == ("pass", "finished", [])
    assert set(report["requirements"].values()) == {"pass"}
    assert report["simulated"] and report["replayed"] and "[simulated]" in report["headline"]
    assert (report["began_ms"], report["window_ms"]) == (START_MS, MINUTES * FRAME_MS)
    assert report["thresholds"]["accept_load_percent"] == 20
    assert "15 trays" in report["absent"][0]["name"]

    gpus = [device for node in report["nodes"] for device in node["devices"]]
    assert len(gpus) == 12 and all(node["driver_version"] for node in report["nodes"])
    assert all(device[key] for device in gpus
               for key in ("serial", "uuid", "vbios_version", "nvlink_firmware_version"))
    links = [port for device in gpus for port in ports(device)]
    assert len(links) == 216
    for port in links:
        assert (port["tx_load_ratio"], port["loaded_ms"]) == (0.5, MINUTES * FRAME_MS)
        assert port["rx_bytes"] == 0.5 * CAPACITY * 60 * MINUTES
        assert port["error_growth"] == dict.fromkeys(KEPT[2:5], 0)


def test_the_window_must_lie_within_the_recording(healthy):
    report = accept(healthy, "--window", "20m", "--at", "+30m")
    assert (report["verdict"], report["began_ms"]) == ("pass", START_MS + 10 * FRAME_MS)
    report = accept(healthy, "--window", "8h", "--at", "+10m")
    assert (report["verdict"], found(report)) == ("unknown", [("observed", "the recording")])


ONE = "tray01 gpu2 nvlink5"
ALL = "216 of 216 links"


@pytest.mark.parametrize("load, suspect", [
    (lambda minute, port, way: 0.001, ALL),
    (lambda minute, port, way: 0.95 * (minute <= 6), ALL),  # its mean is above the threshold
    (lambda minute, port, way: 0.5 * (port != ONE or way == "tx"), ONE),
    (lambda minute, port, way: 0.21 * (minute > 3), None),
], ids=["keep-alive", "a burst", "one way only", "a late start"])
def test_load_must_be_real_and_last(tmp_path, rack, load, suspect):
    report = accept(record(tmp_path, rack, load=load))
    assert found(report) == ([("load", suspect)] if suspect else [])
    assert report["verdict"] == ("fail" if suspect else "pass")
    if suspect:
        assert report["state"] == "stopped" and report["watched_ms"] < 12 * FRAME_MS
        assert "all_reduce_perf" in report["findings"][0]["action"]


def test_the_thresholds_of_load_can_be_set(healthy):
    assert found(accept(healthy, "--window", "10m", "--threshold", "accept_load_percent=60")) == [
        ("load", ALL)]


def one_error(name, *where):
    return lambda snapshot: link(snapshot, *where)["counters"].update({name: 8})


FAULTS = {
    "one error": (one_error("effective_errors"), "fail", ("no-errors", ONE)),
    "a C2C error": (one_error("link_recoveries", 0, "c2c"), "fail",
                    ("no-errors", "tray01 gpu2 c2c0")),
    "a down between samples": (event("port-state", port="nvlink5", to="down", **{"from": "up"}),
                               "fail", ("links-up", ONE)),
    "a warning": (lambda snapshot: link(snapshot).update(symbol_ber=1e-15), "fail",
                  ("verdict", ONE)),
    "a reboot": (lambda snapshot: tray(snapshot).update(boot_id="second", instance="second"),
                 "fail", ("no-resets", "tray01")),
    "a reset": (event("gpu-reset"), "fail", ("no-resets", "tray01 gpu2")),
    "a new GPU": (lambda snapshot: gpu(snapshot).update(uuid="GPU-1"), "fail",
                  ("no-resets", "tray01 gpu2")),
    "cleared counters": (lambda snapshot: gpu(snapshot).update(epoch=1), "unknown",
                         ("no-resets", "tray01 gpu2")),
    "a restart of nvld": (lambda snapshot: tray(snapshot).update(instance="second"), "unknown",
                          ("observed", "tray01")),
    "a silent tray": (lambda snapshot: tray(snapshot).update(state="down"), "unknown",
                      ("present", "tray01")),
    "no error counters": (lambda snapshot: link(snapshot).update(counters={}, recent={}), "unknown",
                          ("observed", "tray01 gpu2")),
    "a driver": (lambda snapshot: tray(snapshot).update(driver_version="595.1"), "fail",
                 ("versions", "tray01")),
    "a VBIOS": (lambda snapshot: gpu(snapshot).update(vbios_version="97.01"), "fail",
                ("versions", "tray01 gpu2")),
    "NVLink firmware": (lambda snapshot: gpu(snapshot).update(nvlink_firmware_version="MSE 9:9:9"),
                        "fail", ("versions", "tray01 gpu2")),
    "no VBIOS": (lambda snapshot: gpu(snapshot).pop("vbios_version"), "unknown",
                 ("versions", "tray01 gpu2")),
}


@pytest.mark.parametrize("name", FAULTS)
def test_any_fault_ends_the_test_soon_and_only_its_own_trays(tmp_path, rack, name):
    edit, verdict, finding = FAULTS[name]
    path = record(tmp_path, rack, since(2, edit), minutes=4)
    report = accept(path)
    assert (report["verdict"], report["state"]) == (verdict, "stopped")
    assert finding in found(report) and report["requirements"][finding[0]] == verdict
    assert 2 * FRAME_MS <= report["watched_ms"] < 3 * FRAME_MS
    assert accept(path, "--node", "tray01")["verdict"] == verdict
    assert accept(path, "--node", "tray00")["verdict"] == "pass"


def test_keep_going_finds_later_faults_too(tmp_path, rack):
    def change(snapshot, minute):
        link(snapshot)["counters"]["effective_errors"] += (minute >= 2) + 2 * (minute >= 18)
    report = accept(record(tmp_path, rack, change), "--keep-going")
    assert (report["verdict"], report["state"]) == ("fail", "finished")
    assert [item["summary"] for item in report["findings"]] == [
        "has new errors: effective_errors +3"]
    assert [name for name, result in report["requirements"].items() if result != "pass"] == [
        "no-errors"]


def test_a_short_silence_is_tolerated_only_within_its_threshold(tmp_path, rack):
    path = record(tmp_path, rack,
                  lambda snapshot, minute: minute == 10 and tray(snapshot).update(state="stale"))
    assert accept(path)["verdict"] == "unknown"
    report = accept(path, "--threshold", "accept_gap_seconds=90")
    assert (report["verdict"], report["unobserved_ms"]) == ("pass", FRAME_MS)
    assert report["tolerated_gaps"][0]["suspect"] == "tray01"


@pytest.mark.parametrize("driver, verdict", [("595.45.04", "unknown"), ("570.172.08", "pass")])
def test_unreported_firmware_is_no_match_unless_unsupported(tmp_path, rack, driver, verdict):
    def change(snapshot, minute):
        for node in snapshot["nodes"]:
            node["driver_version"] = driver
        for device in devices(snapshot):
            del device["nvlink_firmware_version"]
    report = accept(record(tmp_path, rack, change, minutes=2))
    assert report["verdict"] == verdict
    assert report["nvlink_firmware_unsupported"] == (verdict == "pass")


def test_one_moment_is_refused(tmp_path, rack):
    (tmp_path / "snapshot.json").write_text(rack)
    result = run("nvlctl", "check", "--accept", "--replay", "snapshot.json", cwd=tmp_path, status=3)
    assert "needs a recording" in result.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["snapshot.json"]
