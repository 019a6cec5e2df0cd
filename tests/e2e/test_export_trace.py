# SPDX-License-Identifier: GPL-2.0
"""nvlctl export --format trace and --by gpu, on recordings and profiles that are written here."""
import csv
import gzip
import json
import os
import time

import pytest

from harness import nvml, run, wait_for
from harness.recording import START_MS, write_recording

START_US = START_MS * 1000
BASE_NS = (START_MS - 86_400_000) * 1_000_000


def gpu(second, tx, name="gpu0", **more):
    links = [{"kind": "nvlink", "index": n, "state": "up", "capacity_bytes_per_sec": 50e9,
              **({} if tx is None else {"tx_bytes_per_sec": tx / 2, "rx_bytes_per_sec": tx / 4})}
             for n in range(2)]
    return {"name": name, "type": "gpu", "state": "ok", "age_ms": 0,
            "sample_ns": round(second * 1e9), "ports": links, **more}


def sample(*gpus, **host):
    return {"schema": 1, "interval_ms": 1000, "nodes": [
        {"name": "tray", "state": "live", "age_ms": 0, "devices": list(gpus), **host}]}


def recording(tmp_path, rates):
    return write_recording(tmp_path / "run.nvlrec",
                           {second: sample(gpu(second, tx)) for second, tx in rates.items()})


def events(*args):
    return json.loads(run("nvlctl", "export", "--format", "trace", *args).stdout)["traceEvents"]


def series(trace, name, start_us=START_US):
    return [((event["ts"] - start_us) / 1e6, *event["args"].values())
            for event in trace if event["ph"] == "C" and event["name"] == name]


def slices(trace):
    return [(event["name"], (event["ts"] - START_US) / 1e6, event["dur"] / 1e6)
            for event in trace if event["ph"] == "X"]


def lanes(trace):
    return [event["args"]["name"] for event in trace if event["name"] == "process_name"]


def test_a_rate_is_drawn_over_the_interval_that_it_was_measured_in(tmp_path):
    trace = events(recording(tmp_path, {0: None, 1: 10e9, 2: 10e9, 3: 0, 4: 40e9}))
    assert series(trace, "NVLink TX") == [(0, 10), (2, 0), (3, 40), (4, 40)]
    assert series(trace, "NVLink RX") == [(0, 5), (2, 0), (3, 20), (4, 20)]
    assert {event["name"] for event in trace if event["ph"] == "C"} == {"NVLink TX", "NVLink RX"}
    assert lanes(trace) == ["tray gpu0"] and slices(trace) == []


def test_an_unknown_rate_and_a_gap_are_not_zero(tmp_path):
    trace = events(recording(tmp_path, {0: 1e9, 1: 2e9, 2: None, 3: 4e9, 60: 5e9, 61: 6e9}))
    assert series(trace, "NVLink TX") == [(0, 2), (1, -1), (2, 4), (3, -1), (60, 6), (61, 6)]
    assert slices(trace) == [("no data", 3, 57)]


def test_a_repeated_sample_is_drawn_once_at_its_own_time(tmp_path):
    path = write_recording(tmp_path / "run.nvlrec", {
        0: sample(gpu(0, 1e9)), 1.2: sample(gpu(1, 2e9, age_ms=200)),
        1.7: sample(gpu(1, 2e9, age_ms=699)), 2.1: sample(gpu(2, 3e9, age_ms=100))})
    assert series(events(path), "NVLink TX") == [(0, 2), (1, 3), (2, 3)]


def test_a_lost_gpu_throttling_and_events_are_marked(tmp_path):
    def xid(second):
        return [{"kind": "xid", "code": 79, "device": "gpu0", "text": 'fell "off"',
                 "time_ms": START_MS + 2500, "age_ms": second * 1000 - 2500}]

    path = write_recording(tmp_path / "run.nvlrec", {
        0: sample(gpu(0, 1e9)), 1: sample(gpu(1, 1e9, throttle_reasons=["idle"])),
        2: sample(gpu(2, 1e9, throttle_reasons=["hw-thermal"])),
        3: sample(gpu(2, 1e9, state="lost"), events=xid(3)),
        4: sample(gpu(2, 1e9, state="lost"), events=xid(4))})
    trace = events(path)
    assert slices(trace) == [("throttled: hw-thermal", 1, 1), ("no data", 2, 2)]
    assert series(trace, "NVLink TX") == [(0, 1), (2, -1), (4, -1)]
    assert [(event["name"], event["ts"] - START_US, event["args"]["text"])
            for event in trace if event["ph"] == "i"] == [("Xid 79", 2_500_000, 'fell "off"')]


def test_links_can_be_drawn_one_by_one(tmp_path):
    path = recording(tmp_path, {0: None, 1: 10e9})
    assert series(events(path, "--by", "link"), "nvlink1 TX") == [(0, 5), (1, 5)]
    assert {event["name"] for event in events(path, "tray/gpu0/nvlink1")
            if event["ph"] == "C"} == {"nvlink1 TX", "nvlink1 RX"}


def test_simulated_gpus_say_so_and_every_path_is_drawn(tmp_path):
    path = tmp_path / "sim.nvlrec"
    run("nvlctl", "record", "-o", path, "--sim", "gb300-nvl72", "--sim-node", 3,
        "--interval", 0.1, "--duration", 1.5)
    trace = events(path)
    assert lanes(trace) == [f"SIMULATED tray03 gpu{n}" for n in range(4)]
    for name in "NVLink TX", "C2C RX", "network TX", "busy", "tensor", "SM clock":
        assert max(value for _, value in series(trace, name)) > 0, name
    rows = list(csv.DictReader(run("nvlctl", "export", path, "--by", "gpu").stdout.splitlines()))
    assert {row["simulated"] for row in rows} == {"true"}


def profile(base_ns=BASE_NS, base_last=False):
    """The layouts of PyTorch's profiler: one step, from 10 s to 12 s into the recording."""
    start_us = START_US - (base_ns or 0) // 1000 + 10_000_000
    base = {} if base_ns is None else {"baseTimeNanoseconds": base_ns}
    steps = [{"ph": "M", "name": "process_name", "ts": 0, "pid": 7, "args": {"name": "python"}},
             {"ph": "X", "name": 'step ] "traceEvents": [ é', "pid": 7, "tid": 7,
              "ts": start_us + 0.25, "dur": 2e6, "args": {"traceEvents": [], "x": "y" * 100_000}},
             {"ph": "X", "name": "untimed kernel", "pid": 0, "tid": 7, "ts": 0, "dur": 0}]
    return {"schemaVersion": 1, "deviceProperties": [{"id": 0}], **({} if base_last else base),
            "traceEvents": steps, "traceName": None, **(base if base_last else {})}


SAVINGS = {
    "plain": lambda text: text.encode(),
    "gzip": lambda text: gzip.compress(text.encode()),
    "windows": lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
@pytest.mark.parametrize("theirs", [profile(), profile(base_last=True), profile(None)],
                         ids=["base-first", "base-last", "no-base"])
def test_a_merge_keeps_the_profile_and_takes_its_clock(tmp_path, theirs, saving):
    path = recording(tmp_path, {second: second * 1e9 for second in range(30)})
    (tmp_path / "pt.json").write_bytes(SAVINGS[saving](json.dumps(theirs, indent=1)))
    merged = json.loads(run("nvlctl", "export", path, "--merge", tmp_path / "pt.json").stdout)
    ours = [event for event in merged["traceEvents"] if event.get("cat") == "nvlfabric"]
    assert {**merged, "traceEvents": merged["traceEvents"][len(ours):]} == theirs
    step_us = int(theirs["traceEvents"][1]["ts"])
    assert series(ours, "NVLink TX", step_us) == [(n, n + 11) for n in range(-5, 7)] + [(7, 17)]
    assert min(event["pid"] for event in ours) > 1 << 22


def test_a_merge_goes_by_the_clock_of_the_gpus_host(tmp_path):
    """The host's clock, and so the profiler's, is 2 s ahead of the recorder's."""
    path = write_recording(tmp_path / "run.nvlrec", {
        second: sample(gpu(second, second * 1e9), time_ms=START_MS + 1000 * second + 2000)
        for second in (8, 9)})
    (tmp_path / "pt.json").write_text(json.dumps(profile(None)))
    trace = events(path, "--merge", tmp_path / "pt.json")
    assert series(trace, "NVLink TX")[:2] == [(10, 9), (11, -1)]
    assert series(events(path), "NVLink TX") == [(8, 9), (9, 9)]


WHOLE = json.dumps(profile()).encode()


@pytest.mark.parametrize("content, said", [
    (b"", "is empty"),
    (WHOLE[:-5000], "is cut short"),
    (gzip.compress(WHOLE)[:-30], "cut short"),
    (WHOLE.decode().encode("utf-16"), "UTF-16"),
    (b"time,node\n", 'is not a Chrome trace: no "{" at byte 0'),
    (b'{"schema": 1}', 'has no "traceEvents"'),
    (b'{"traceEvents": []}', "has no event with a time"),
    (b'{"traceEvents": [{"ph": "X", "ts": 5}]}', "covers 1970-01-01T00:00:00Z to"),
    (b'{"traceEvents": [{"ph": "X", "ts": 5}], "baseTimeNanoseconds": -1}', "out of range"),
    (b'{"traceEvents": ["' + b"x" * (17 << 20) + b'"]}', "past the limit of 16 MiB"),
], ids=range(10))
def test_a_bad_profile_is_refused_before_anything_is_written(tmp_path, content, said):
    (tmp_path / "pt.json").write_bytes(content)
    result = run("nvlctl", "export", recording(tmp_path, {0: 0, 20: 0}), "--merge",
                 tmp_path / "pt.json", "-o", tmp_path / "out.json", status=1)
    assert said in result.stderr and "pt.json" in result.stderr
    assert not (tmp_path / "out.json").exists()


def test_the_profile_is_never_overwritten_and_a_pipe_is_refused(tmp_path):
    path, theirs = recording(tmp_path, {10: 0, 11: 0}), tmp_path / "pt.json"
    theirs.write_bytes(WHOLE)
    result = run("nvlctl", "export", path, "--merge", theirs, "-f", "-o", theirs, status=2)
    assert "also the input" in result.stderr and theirs.read_bytes() == WHOLE
    os.mkfifo(tmp_path / "pipe")
    assert "read twice" in run("nvlctl", "export", path, "--merge", tmp_path / "pipe",
                               status=1).stderr


@pytest.mark.parametrize("args, said", [
    (["--format", "json"], "csv or trace"), (["--by", "tray"], "link or gpu"),
    (["--format", "csv", "--merge", "x"], "needs --format trace"),
    (["tray/gpu0/nvlink0", "--by", "gpu"], "is one link")])
def test_wrong_options_are_explained(tmp_path, args, said):
    assert said in run("nvlctl", "export", recording(tmp_path, {0: 0}), *args, status=2).stderr


def process(job, user, rank):
    return {"pid": 1, "user": user, "rank": rank, "job": {"kind": "slurm", "id": job}}


@pytest.fixture
def two_jobs(tmp_path):
    adapter = {"name": "a", "port": 1, "state": "up", "gpus": ["gpu0", "gpu1"],
               "tx_bytes_per_sec": 8, "rx_bytes_per_sec": 2}
    return write_recording(tmp_path / "run.nvlrec", {second: sample(
        gpu(second, 10e9, busy_ratio=0.5, throttle_reasons=[],
            processes=[process("7", "=cmd()", 0), process("7", "=cmd()", 1)]),
        gpu(second, None, "gpu1", throttle_reasons=["power-cap", "from-a-later-driver"],
            processes=[process("8", "a,b", 0)]),
        gpu(second, 10e9, "gpu2", state="stale", busy_ratio=1),
        {"name": "cpu0", "type": "cpu", "state": "ok"}, adapters=[adapter]) for second in (0, 1)})


def test_csv_by_gpu_has_sums_owners_and_empty_unknowns(two_jobs):
    text = run("nvlctl", "export", two_jobs, "--by", "gpu", "--to", "start").stdout
    columns = ("device state job user rank nvlink_capacity_bytes_per_sec nvlink_tx_bytes_per_sec "
               "network_tx_bytes_per_sec c2c_tx_bytes_per_sec busy_ratio throttle_reasons").split()
    assert [[row[name] for name in columns] for row in csv.DictReader(text.splitlines())] == [
        ["gpu0", "ok", "7", "'=cmd()", "0 1", "100000000000", "10000000000", "4", "", "0.5",
         "none"],
        ["gpu1", "ok", "8", "a,b", "0", "100000000000", "", "4", "", "", "power-cap other"],
        ["gpu2", "stale"] + [""] * 9]


def test_a_job_or_gpus_can_be_chosen(two_jobs):
    assert lanes(events(two_jobs, "--job", 8)) == ["tray gpu1"]
    rows = csv.DictReader(run("nvlctl", "export", two_jobs, "--gpus", "0,2").stdout.splitlines())
    assert {row["device"] for row in rows} == {"gpu0", "gpu2"}
    assert "no sample has job 9" in run("nvlctl", "export", two_jobs, "--job", 9, status=1).stderr


def test_recordings_of_one_host_may_be_named_in_any_order(tmp_path):
    early = recording(tmp_path, {0: None, 1: 1e9}).rename(tmp_path / "run9.nvlrec")
    late = recording(tmp_path, {60: None, 61: 2e9}).rename(tmp_path / "run10.nvlrec")
    for operands in [late, early], [tmp_path]:
        assert series(events(*operands), "NVLink TX") == [(0, 1), (1, -1), (60, 2), (61, 2)]


@pytest.mark.parametrize("host, drawn", [
    ({"instance": "nvld"}, [(0, 2), (1, -1), (3, 5), (4, 5)]), ({}, [(0, 2), (1, 5), (4, 5)])],
    ids=["daemon", "direct"])
def test_a_daemons_rate_does_not_cover_the_samples_that_were_missed(tmp_path, host, drawn):
    """A recorder that reads the GPUs itself takes each rate since its own last sample."""
    path = write_recording(tmp_path / "run.nvlrec", {
        second: sample(gpu(second, 1e9 + second * 1e9), interval_ms=1000,
                       time_ms=START_MS + 1000 * second, **host) for second in (0, 1, 4)})
    assert series(events(path), "NVLink TX") == drawn


def test_a_slow_driver_does_not_move_samples_on_the_hosts_clock(tmp_path):
    double = nvml.Double(tmp_path, nvml.tray(0))
    with double.edit():
        for slow in double.gpus:
            slow.latency_us = 30_000

    def error_ms():
        """A merge places a sample by its host's time and its own age."""
        host = nvml.look(double)["nodes"][0]
        first = host["devices"][0]
        true_ms = first["sample_ns"] / 1e6 + (time.time() - time.monotonic()) * 1000
        return host["time_ms"] - first["age_ms"] - true_ms
    wait_for(lambda: abs(error_ms()) < 15, "a sample at its own time")


@pytest.mark.parametrize("args", [
    ["--job", 9], ["--format", "trace", "--from", "+5s", "--to", "+6s"]])
def test_an_export_of_nothing_leaves_the_output_alone(tmp_path, args):
    path, out = recording(tmp_path, {0: 0, 20: 0}), tmp_path / "out"
    run("nvlctl", "export", path, *args, "-o", out, status=1)
    assert not out.exists()
    out.write_text("the last export")
    run("nvlctl", "export", path, *args, "-fo", out, status=1)
    assert out.read_text() == "the last export"
