# SPDX-License-Identifier: GPL-2.0
"""Hints, and --job, --gpus and --mine, in nvlctl show and check."""
import json
import os
import re
import subprocess

import pytest

from harness import command, devices, jobs, ports, run, show
from harness.nvml import Double
from harness.verdict import check


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A simulated scenario as a file, after change() has edited it."""
    def save(scenario, change=lambda snapshot: None):
        path = tmp_path_factory.mktemp("narrowing") / "snapshot.json"
        snapshot = show("--sim", scenario)
        change(snapshot)
        path.write_text(json.dumps(snapshot))
        return path
    return save


@pytest.fixture
def tray(tmp_path):
    """The double with my job 7 on gpu0 and gpu1, and bob's pod on gpu2."""
    double, host = Double(tmp_path, "gb200"), jobs.Host(tmp_path)
    host.run(double, [0, 1], jobs.slurm(7), user=os.getuid())
    host.run(double, [2], host.pod("team", "worker-0"), user=os.getuid() + 1)
    return double, host, {**double.env, **host.env, "SUDO_UID": ""}


def names(snapshot):
    return [gpu["name"] for gpu in devices(snapshot)]


@pytest.mark.parametrize("scenario, name, gpus, cause", [
    ("gb200-nvl72:network-bound", "network-not-nvlink", 72, "NCCL_MNNVL_ENABLE=0"),
    ("dgx-h100:gpu-stalled", "straggler", 1, "host00 gpu")])
def test_a_hint_leaves_the_verdict_and_the_first_line_alone(saved, scenario, name, gpus, cause):
    def while_busy(snapshot):
        for gpu in devices(snapshot):
            gpu["busy_ratio"] = float(gpu["busy_ratio"] > 0)

    path = saved(scenario, while_busy)
    report = check("--replay", path)
    (hint,) = report["hints"]
    assert (report["verdict"], report["findings"]) == ("pass", [])
    assert (hint["name"], hint["job"], len(hint["gpus"])) == (
        name, {"kind": "slurm", "id": "4711"}, gpus)
    assert hint["summary"] and cause in hint["causes"][0]

    first, *rest = run("nvlctl", "check", "--replay", path).stdout.splitlines()
    assert first == report["headline"] and "hint" not in first
    assert not [line for line in rest if re.match("(?i)(pass|warn|fail|unknown) ", line)]
    for program, *args in (("nvlctl", "check"), ("nvlctl", "show"), ("nvltop", "--once")):
        assert run(program, *args, "--replay", path).stdout.count(f"\nhint {name}: job 4711") == 1


def test_check_of_one_host_has_only_the_hints_of_its_jobs(saved):
    def free_first_tray(snapshot):
        for gpu in devices({"nodes": snapshot["nodes"][:1]}):
            gpu["processes"], gpu["process_count"] = [], 0

    path = saved("gb200-nvl72:network-bound", free_first_tray)
    assert check("--replay", path, "--node", "tray00")["hints"] == []
    assert len(check("--replay", path, "--node", "tray01")["hints"]) == 1
    assert check("--replay", path, "--node", "tray00", "--job", "4711")["verdict"] == "unknown"
    narrow = check("--replay", path, "--node", "tray01", "--gpus", "0,1")
    assert (narrow["verdict"], narrow["covers"]["gpus"]) == ("pass", 2)


def test_show_of_a_job_fits_80_columns_and_agrees_with_the_json(saved):
    path = saved("gb200-nvl72:all-to-all")
    text = run("nvlctl", "show", "--replay", path, "--job", "4711").stdout
    rates = {f"{node['name']} {gpu['name']}": max(
        sum(port.get("recent", {}).get(key, port[key]) for port in ports(gpu))
        for key in ("tx_bytes_per_sec", "rx_bytes_per_sec"))
        for node in json.loads(path.read_text())["nodes"] for gpu in devices({"nodes": [node]})}
    rows = dict(re.findall(r"^  (tray\d+ gpu\d) +\d+ +([\d.]+) ", text, re.M))
    assert {name: float(rate) for name, rate in rows.items()} == pytest.approx(
        {name: rate / 1e9 for name, rate in rates.items()}, abs=0.51)
    times, busiest = re.search(r"has ([\d.]+) times the mean NVLink rate: (\S+\s+\S+)",
                               text).groups()
    assert float(times) == pytest.approx(max(rates.values()) * 72 / sum(rates.values()), abs=0.006)
    assert busiest.split() == max(rates, key=rates.get).split()
    lines = text.splitlines()
    assert "SIMULATED" in lines[0] and len(lines) < 90
    assert max(map(len, lines[lines.index("job 4711 of user1"):])) <= 80


def test_show_lists_activity_adapters_and_jobs_only_where_there_are_any(saved):
    def hostile(snapshot):
        devices(snapshot)[0]["processes"][0]["job"] = {
            "kind": "pod", "id": "1", "name": "ns/\x1b[2J%s\n" + "x" * 40}

    text = run("nvlctl", "show", "--replay", saved("dgx-b200:gpu-hot", hostile)).stdout
    for fact in ("  tensor ", " MHz", "throttled: hw-slowdown hw-thermal", "  mlx5_0   up ",
                 "\njobs, ", "  ns/?[2J%s?" + "x" * 40 + "\n"):
        assert fact in text
    assert "\njobs" not in run("nvlctl", "show", "--sim", "dgx-b200:idle").stdout


def test_a_jobs_sum_without_one_of_its_gpus_is_a_lower_bound():
    def row(scenario):
        return re.search(r"^  4711 .*", run("nvlctl", "show", "--sim", scenario).stdout, re.M)[0]

    assert row("gb200-nvl72:tray-silent").count(">=") == 3
    assert ">=" not in row("gb200-nvl72")


def test_a_saved_selection_never_passes_as_a_whole(saved, tmp_path):
    narrow = show("--replay", saved("gb200-nvl72"), "--gpus", "tray[03-04]/2-3")
    assert names(narrow) == ["gpu2", "gpu3"] * 2 and narrow["domains"][0]["totals"]["gpus"] == 4
    assert [adapter["name"] for adapter in narrow["nodes"][0]["adapters"]] == ["mlx5_2", "mlx5_3"]
    (tmp_path / "narrow.json").write_text(json.dumps(narrow))
    assert check("--replay", tmp_path / "narrow.json")["verdict"] != "pass"


@pytest.mark.parametrize("args, status, message", [
    (("show", "--job", "9"), 1, "The jobs in view are: 4711"),
    (("show", "--gpus", "9"), 2, "no host has gpu9"),
    (("show", "host00", "--mine"), 2, "not both"),
    (("check", "--job", ""), 3, "--job is empty"),
    (("check", "--accept", "--mine"), 3, "takes no --mine")])
def test_a_mistake_is_named(args, status, message):
    result = run("nvlctl", *args, "--sim", "dgx-b200", status=status)
    assert message in result.stderr and not result.stdout


def test_jobs_on_the_double_are_judged_apart(tray):
    double, host, env = tray
    assert names(show("--source", "nvml", "--mine", env=env)) == ["gpu0", "gpu1"]
    with double.edit():
        double.gpus[2].links[5].state = "down"
    mine = check("--source", "nvml", "--mine", env=env)
    assert (mine["verdict"], mine["covers"]["gpus"]) == ("pass", 2)
    assert any("other trays are not judged" in note["text"] for note in mine["notes"])
    assert check("--source", "nvml", "--job", "worker-0", env=env)["verdict"] == "fail"
    host.end(double, [0, 1])
    assert check("--source", "nvml", "--job", "7", env=env)["headline"].startswith(
        "UNKNOWN job 7 has no process")


def test_a_mistake_in_the_settings_that_hides_processes_is_named(tray):
    double, host, env = tray
    host.config.write_text(host.setting + "[daemon]\nno_such_key = 1\n")
    result = run("nvlctl", "show", "--source", "nvml", "--mine", env=env, status=1)
    assert "no_such_key" in result.stderr and "processes are not listed" in result.stderr


def test_follow_waits_for_a_job_and_outlives_it(tray):
    double, host, env = tray
    args = ["show", "--json", "--follow", "--source", "nvml", "--interval", "0.1", "--job", "8"]
    with subprocess.Popen(["timeout", "120", *command("nvlctl", args)], env={**os.environ, **env},
                          stdout=subprocess.PIPE, text=True) as follower:
        samples = (names(json.loads(line)) for line in follower.stdout)
        assert next(samples) == []
        host.run(double, [3], jobs.slurm(8))
        assert next(filter(None, samples)) == ["gpu3"]
        host.end(double, [3])
        assert [] in samples
        follower.terminate()
