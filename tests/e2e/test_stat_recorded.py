# SPDX-License-Identifier: GPL-2.0
"""nvlctl stat on recordings and saved results, and two runs compared."""
import json
import math
import os
import random

import pytest

from harness import ROOT, run
from harness.history import exported
from harness.recording import START_MS, write_recording
from harness.stat import GB, recording, samples, stat, text

STEADY = [[40 * GB] * 10] * 4


def device(frame, gpu, host=0):
    return frame["nodes"][host]["devices"][gpu]


def saved(path, rates, **options):
    path.write_text(json.dumps(stat(recording(path.with_suffix(".tmp"), rates, **options))))
    return path


@pytest.mark.parametrize("case", range(4))
def test_figures_agree_with_a_plain_calculation(tmp_path, case):
    rng = random.Random(f"{os.environ.get('NVL_SEED', 1)}/{case}")
    seconds = rng.randrange(20, 90)
    rates = [[4 * int(10 ** rng.uniform(3 + 2 * case, 10.3)) * (rng.random() < 0.8)
              for _ in range(seconds)] for _ in range(3)]
    result = stat(recording(tmp_path / "r.nvlrec", rates))
    assert result["elapsed_ms"] == 1000 * seconds and result["start_ms"] == START_MS
    for figures, series, capacity in [(result["total"], list(map(sum, zip(*rates))), 300 * GB),
                                      *zip(result["gpus"], rates, [100 * GB] * 3)]:
        assert (figures["tx_bytes"], figures["rx_bytes"]) == (sum(series), sum(series) // 2)
        assert figures["mean_tx_bytes_per_sec"] == pytest.approx(sum(series) / seconds, abs=1)
        assert figures["peak_tx_bytes_per_sec"] == max(series)
        assert figures["p95_tx_bytes_per_sec"] == pytest.approx(
            sorted(series)[math.ceil(0.95 * seconds) - 1], rel=0.01)
        assert figures["peak_capacity_ratio"] == pytest.approx(max(series) / capacity, abs=1e-4)
        assert figures["errors"] == 0
    sums = sorted(map(sum, rates))
    assert result["total"]["imbalance_ratio"] == pytest.approx(
        3 * sums[2] / sum(sums) - 1, abs=1e-4)
    assert [gpu["versus_median_ratio"] for gpu in result["gpus"]] == pytest.approx(
        [sum(series) / sums[1] - 1 for series in rates], abs=1e-4)


def test_a_recording_of_release_0_1_agrees_with_its_export():
    path = ROOT / "tests/compat/0.1/simulated.nvlrec"
    counters = {}
    for row in exported(path):
        if row["port"].startswith("nvlink") and row["tx_bytes"]:
            counters.setdefault((row["device"], row["port"]), []).append(int(row["tx_bytes"]))
    result = stat(path)
    assert result["total"]["tx_bytes"] == sum(seen[-1] - seen[0] for seen in counters.values()) > 0
    assert result["simulated"] and result["total"]["network"] == {"accuracy": "unknown"}
    assert "SIMULATED" in text(path)


def test_from_to_and_gpus_narrow_it(tmp_path):
    path = recording(tmp_path / "r.nvlrec", [[4 * n * GB for n in range(10)]] * 4)
    result = stat(path, "--from", "+2s", "--to", "-5s", "--gpus", "1,3")
    assert [gpu["device"] for gpu in result["gpus"]] == ["gpu1", "gpu3"]
    assert result["elapsed_ms"] == 3000 and result["total"]["tx_bytes"] == 2 * 4 * 9 * GB
    assert result["total"]["peak_tx_bytes_per_sec"] == 2 * 16 * GB


def test_a_job_is_counted_while_it_held_its_gpus(tmp_path):
    frames = samples(STEADY)
    for gpu, seconds in (0, range(3, 8)), (2, range(4, 8)):
        for second in seconds:
            device(frames[second], gpu).update(process_count=1, processes=[
                {"pid": 9, "user": str(os.getuid()), "job": {"kind": "slurm", "id": "4711"}}])
    path = write_recording(tmp_path / "r.nvlrec", frames)
    for choice in ["--job", 4711], ["--mine"]:
        result = stat(path, *choice)
        assert [gpu["tx_bytes"] for gpu in result["gpus"]] == [160 * GB] * 2
        assert result["total"]["p95_tx_bytes_per_sec"] == 80 * GB
    assert "4712" in run("nvlctl", "stat", path, "--job", 4712, status=1).stderr


def test_a_folder_of_hosts_is_one_run_and_a_host_seen_twice_counts_once(tmp_path):
    for name, host, first in ("a", "a", 0), ("b", "b", 0.4), ("again", "a", 0.7):
        recording(tmp_path / f"{name}.nvlrec", STEADY, hosts=[host], first=first)
    total = stat(tmp_path)["total"]
    assert total["tx_bytes"] == 8 * 400 * GB and total["peak_tx_bytes_per_sec"] == 8 * 40 * GB


@pytest.mark.parametrize("lag", [0, 0.01, -0.01])
def test_hosts_that_peak_together_are_summed_together(tmp_path, lag):
    for host, first in ("a", 1), ("b", 1 + lag), ("c", 1 + 2 * lag):
        recording(tmp_path / f"{host}.nvlrec", [[0, 0, 80 * GB, 0, 0]], hosts=[host], first=first)
    assert stat(tmp_path)["total"]["peak_tx_bytes_per_sec"] == 3 * 80 * GB


def test_a_mean_over_much_more_than_the_run_says_so(tmp_path):
    result = stat(recording(tmp_path / "run.nvlrec", [[GB] * 3]))
    for elapsed_ms, said in (2900, False), (500, True):
        (tmp_path / "run.json").write_text(json.dumps({**result, "elapsed_ms": elapsed_ms}))
        assert ("means cover 3.000 s" in text(tmp_path / "run.json")) == said


def shift(amount):
    def change(node, gpu):
        for port in gpu["ports"]:
            port["counters"]["tx_bytes"] += amount
    return change


@pytest.mark.parametrize("change", [
    shift(-10**12), shift(2**62), lambda node, gpu: gpu.update(epoch=1),
    lambda node, gpu: gpu.update(uuid="GPU-other"), lambda node, gpu: node.update(boot_id="next"),
    lambda node, gpu: gpu.update(sample_ns=gpu["sample_ns"] - 100 * GB),
], ids=["wrap", "nonsense", "epoch", "replaced", "reboot", "clock"])
def test_no_bytes_are_counted_across_a_restart(tmp_path, change):
    frames = samples(STEADY)
    for second in range(5, 11):
        change(frames[second]["nodes"][0], device(frames[second], 0))
    path = write_recording(tmp_path / "r.nvlrec", frames)
    first = stat(path)["gpus"][0]
    assert first["tx_bytes_at_least"] == 360 * GB and "tx_bytes" not in first
    assert first["mean_tx_bytes_per_sec"] == first["peak_tx_bytes_per_sec"] == 40 * GB
    assert ">360 GB" in text(path) and "lower bound" in text(path)


def test_counters_bridge_a_silence_and_a_counter_that_catches_up_is_no_peak(tmp_path):
    frames = samples([[40 * GB] * 20, [40 * GB] * 5 + [0] * 9 + [400 * GB] + [40 * GB] * 5])
    for second in range(3, 15):
        device(frames[second], 0).update(state="stale", ports=[])
    result = stat(write_recording(tmp_path / "r.nvlrec", frames))
    assert [gpu["tx_bytes"] for gpu in result["gpus"]] == [800 * GB] * 2
    assert [gpu["peak_tx_bytes_per_sec"] for gpu in result["gpus"]] == [40 * GB] * 2
    assert "p95 and peak leave that time out" in result["notes"][0]


@pytest.mark.parametrize("silent, counted", [(range(6, 11), 5), (range(0, 4), 6), (range(11), 0)])
def test_a_silent_tray_is_never_idle(tmp_path, silent, counted):
    frames = samples(STEADY, hosts="ab")
    for second in silent:
        frames[second]["nodes"][1].update(state="down", reason="refused", devices=[])
    result = stat(write_recording(tmp_path / "r.nvlrec", frames))
    assert result["total"]["tx_bytes_at_least"] == 4 * 40 * GB * (10 + counted)
    assert result["total"]["mean_tx_bytes_per_sec"] == 4 * 4 * GB * (10 + counted)
    assert "errors" not in result["total"] and result["notes"][0].startswith("b")


def test_a_total_says_which_gpus_it_lacks(tmp_path):
    frames = samples(STEADY)
    for frame in frames.values():
        device(frame, 0).update(pcie_tx_bytes_per_sec=GB, pcie_rx_bytes_per_sec=0)
    report = text(write_recording(tmp_path / "r.nvlrec", frames))
    assert "PCIe TX >10.0 GB" in report and "PCIe traffic is unknown for 3 of the GPUs" in report


def test_a_shared_adapter_counts_once_and_a_late_one_is_a_lower_bound(tmp_path):
    def adapter(name, gpus, second):
        return {"name": name, "port": 1, "state": "up", "gpus": gpus, "epoch": 0,
                "sample_ns": (100 + second) * GB, "capacity_bytes_per_sec": 50 * GB,
                "counters": {"tx_bytes": 10 * GB * second, "rx_bytes": 0,
                             "link_downs": second // 9}}
    frames = samples(STEADY)
    for second, frame in frames.items():
        frame["nodes"][0]["adapters"] = [adapter("mlx5_0", ["gpu0", "gpu1"], second)] + [
            adapter("mlx5_1", ["gpu2"], second)] * (second >= 6)
    path = write_recording(tmp_path / "r.nvlrec", frames)
    total = stat(path, "--gpus", "0,1")["total"]
    assert total["network"]["tx_bytes"] == 100 * GB and total["network"]["shared"]
    assert total["network"]["peak_capacity_ratio"] == 0.2 and total["adapter_errors"] == 1
    assert total["nvlink_sent_ratio"] == pytest.approx(8 / 9, abs=1e-4)
    networks = [gpu["network"] for gpu in stat(path)["gpus"]]
    assert networks[2]["tx_bytes_at_least"] == 40 * GB and networks[3] == {"accuracy": "absent"}


def test_a_pairing_that_is_found_late_holds_for_the_whole_run(tmp_path):
    """As on GB300, where product data is read after the first samples."""
    def adapter(index, rate, second):
        found = second >= 2
        return {"name": f"mlx5_{index}", "port": 1, "state": "up", "epoch": index,
                "pairing": "data-direct" if found else "socket",
                "gpus": [f"gpu{1 - index}"] if found else ["gpu0", "gpu1"],
                "sample_ns": (100 + second) * GB, "capacity_bytes_per_sec": 50 * GB,
                "counters": {"tx_bytes": rate * second, "rx_bytes": 0}}
    frames = samples(STEADY)
    for second, frame in frames.items():
        frame["nodes"][0]["adapters"] = [adapter(0, 10 * GB, second), adapter(1, 2 * GB, second)]
    result = stat(write_recording(tmp_path / "r.nvlrec", frames))
    networks = [gpu["network"] for gpu in result["gpus"][:2]]
    assert [each.get("tx_bytes") for each in networks] == [20 * GB, 100 * GB]
    assert [each["peak_tx_bytes_per_sec"] for each in networks] == [2 * GB, 10 * GB]
    assert [each["peak_capacity_ratio"] for each in networks] == [0.04, 0.2]
    assert not any(each.get("shared") for each in networks)


def test_an_adapter_was_not_read_later_than_the_sample_that_has_it(tmp_path):
    """A GPU's age leaves out the time for which its sample waited for the adapters."""
    frames = samples(STEADY)
    for second, frame in frames.items():
        frame["nodes"][0]["adapters"] = [
            {"name": "mlx5_0", "port": 1, "state": "up", "gpus": ["gpu0"], "epoch": 0,
             "sample_ns": (105 + second) * GB,
             "counters": {"tx_bytes": GB * second, "rx_bytes": 0}}]
    result = stat(write_recording(tmp_path / "r.nvlrec", frames))
    assert result["gpus"][0]["network"].get("tx_bytes") == 10 * GB


def test_long_and_hostile_names_stay_text_within_80_columns(tmp_path):
    hosts = ["gb200-rack12-tray03.cluster.example.org", "\x1b[2J" + "é" * 100]
    path = recording(tmp_path / "r.nvlrec", [[4 * GB] * 3, [40 * GB] * 3], hosts=hosts)
    other = recording(tmp_path / "s.nvlrec", [[40 * GB] * 3] * 2, hosts=hosts)
    for report in text(path), text(path, other):
        assert hosts[0] in report and "\x1b" not in report and "\\x" not in report


@pytest.mark.parametrize("save", [
    lambda line: line,
    lambda line: "\ufeff" + json.dumps(json.loads(line), indent=2, sort_keys=True).replace(
        "\n", "\r\n"),
    lambda line: f"warning: {{'lr': 3}} {{\"step\": 1}}\n\r 50%|###  |{line}srun: done\n",
    lambda line: f" 0: {line} 1: {line}",
], ids=["as written", "reformatted", "in a log", "labelled tasks"])
def test_a_saved_result_gives_the_same_figures(tmp_path, save):
    path = recording(tmp_path / "r.nvlrec", [[4 * GB, 8 * GB], [40 * GB, 0]])
    (tmp_path / "saved").write_text(save(run("nvlctl", "stat", "--json", path).stdout))
    assert {**stat(tmp_path / "saved"), "notes": []} == stat(path)


def test_the_results_of_tasks_are_joined_with_each_gpu_once(tmp_path):
    saved(tmp_path / "run.0.json", [[40 * GB] * 9] * 4, hosts="a")
    saved(tmp_path / "run.1.json", STEADY, hosts="a")
    saved(tmp_path / "run.2.json", [[20 * GB] * 10] * 4, hosts="b")
    (tmp_path / "config.json").write_text("{}")
    result = stat(tmp_path)
    assert len(result["gpus"]) == 8 and result["total"]["tx_bytes"] == 4 * 600 * GB
    assert "peak_tx_bytes_per_sec" not in result["total"]
    assert result["total"]["imbalance_ratio"] == 0.3333
    assert "highest peak of one GPU was 40%" in text(tmp_path)
    assert stat(tmp_path, "--gpus", "b/gpu1")["total"]["peak_tx_bytes_per_sec"] == 20 * GB

    saved(tmp_path / "yesterday.json", STEADY, hosts="a", first=-86400)
    assert "several runs" in run("nvlctl", "stat", tmp_path, status=1).stderr


@pytest.mark.parametrize("damage, cause", [
    (lambda good: "", "empty"),
    (lambda good: good[:-20], "cut short"),
    (lambda good: "Run: python\n", "--json"),
    (lambda good: good.replace('"schema": 1', '"schema": 2'), "later release"),
    (lambda good: good.replace('"tx_bytes": 4', '"tx_bytes": -4'), '"tx_bytes" is not a number'),
    (lambda good: good.replace('"rx_bytes"', '"other"'), '"rx_bytes" is not there'),
])
def test_a_damaged_result_is_refused_with_the_cause(tmp_path, damage, cause):
    path = saved(tmp_path / "run.json", STEADY)
    path.write_text(damage(path.read_text()))
    result = run("nvlctl", "stat", path, status=1)
    assert cause in result.stderr and "run.json" in result.stderr and not result.stdout


@pytest.mark.parametrize("args, status, cause", [
    ([], 2, "-- COMMAND"),
    (["--"], 2, "name a command"),
    (["sleep", "1"], 1, "put -- before it"),
    (["run.json"] * 3, 2, "folder"),
    (["run.json", "--from", "+1s"], 2, "need a recording"),
    (["run.json", "--mine"], 2, "lists no process"),
    (["run.json", "--sim", "dgx-h100"], 2, "add -- COMMAND"),
    (["run.json", "-fo", "run.json"], 2, "also the input"),
    (["run.tmp", "--from", "end"], 1, "needs two"),
])
def test_mistakes(tmp_path, args, status, cause):
    saved(tmp_path / "run.json", STEADY)
    assert cause in run("nvlctl", "stat", *args, cwd=tmp_path, status=status).stderr


def test_a_comparison_leads_with_what_changed_most(tmp_path):
    before = saved(tmp_path / "before.json", STEADY)
    assert stat(before, before)["changes"] == [] and "Nothing" in text(before, before)

    (tmp_path / "both.json").write_text(json.dumps(stat(before, before)))
    assert "a comparison" in run("nvlctl", "stat", tmp_path / "both.json", status=1).stderr

    lagging = recording(tmp_path / "lagging.nvlrec", [*STEADY[:2], [12 * GB] * 10, STEADY[3]])
    first = stat(before, lagging)["changes"][0]
    assert (first["device"], first["before"], first["after"]) == ("gpu2", 40 * GB, 12 * GB)
    assert "most A B change gpu2 NVLink mean 40.0 GB/s 12.0 GB/s -70%" in text(before, lagging)

    slow = recording(tmp_path / "slow.nvlrec", [[32 * GB] * 20] * 4)
    assert [change["figure"] for change in stat(before, slow)["changes"]] == [
        "elapsed_ms", "nvlink.mean_tx_bytes_per_sec"]


def test_runs_of_different_sizes_are_compared_per_gpu(tmp_path):
    small = saved(tmp_path / "small.json", STEADY)
    same = recording(tmp_path / "same.nvlrec", STEADY, hosts="xy")
    assert stat(small, same)["per_gpu"] and stat(small, same)["changes"] == []
    halved = recording(tmp_path / "halved.nvlrec", [[20 * GB] * 10] * 4, hosts="xy")
    assert "NVLink TX mean 40.0 GB/s 20.0 GB/s -50%" in text(small, halved)
    assert "different GPUs" in text(small, saved(tmp_path / "moved.json", STEADY, hosts="z"))


def test_a_lower_bound_is_not_taken_for_a_drop(tmp_path):
    frames = samples(STEADY, hosts="ab")
    before = write_recording(tmp_path / "before.nvlrec", frames)
    for second in range(2, 11):
        frames[second]["nodes"][1].update(state="down", devices=[])
    after = write_recording(tmp_path / "after.nvlrec", frames)
    assert stat(before, after)["changes"] == []
    assert "not measured in full" in text(before, after)
