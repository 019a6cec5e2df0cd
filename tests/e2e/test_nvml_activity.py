# SPDX-License-Identifier: GPL-2.0
"""A GPU's activity, clock and PCIe rates through NVML, and the warning of a slowdown."""
import json
from collections import Counter
from types import SimpleNamespace

import pytest

from harness import devices, nvml, run, wait_for
from harness.daemon import Daemon
from harness.nvml_answers import THROTTLE_BITS
from harness.selftest import small
from harness.verdict import check, judged, only_finding, settled

GPM_SAMPLE, UTILIZATION = "nvmlGpmSampleGet", "nvmlDeviceGetUtilizationRates"
PCIE, CLOCK = "nvmlDeviceGetPcieThroughput", "nvmlDeviceGetClockInfo"
REASONS = "nvmlDeviceGetCurrentClocksEventReasons"
THERMAL_TIME = 75

ALWAYS = {"sm_clock_hertz": 1965_000_000, "throttle_reasons": [],
          "pcie_tx_bytes_per_sec": 100 << 20, "pcie_rx_bytes_per_sec": 300 << 20}
FROM_GPM = {**ALWAYS, "busy_ratio": 0.9, "sm_ratio": 0.8, "tensor_ratio": 0.5,
            "memory_bandwidth_ratio": 0.3}
UNDER_MIG = {**ALWAYS, "pcie_spot_sample": True}
PLAIN = {**UNDER_MIG, "busy_ratio": 0.9, "memory_bandwidth_ratio": 0.3}


def activity(gpu):
    return {key: gpu[key] for key in {*FROM_GPM, *PLAIN} if key in gpu}


def gaps(gpu):
    return {(gap["reading"], gap["cause"], gap.get("covered", False))
            for gap in gpu.get("gaps", [])}


def first_gpu(double, expected):
    return devices(nvml.look(double, lambda gpus: activity(gpus[0]) == expected))[0]


@pytest.mark.parametrize("name, expected, never", [
    ("h100", FROM_GPM, {UTILIZATION, PCIE}), ("gb200", FROM_GPM, {UTILIZATION, PCIE}),
    ("a100", PLAIN, {GPM_SAMPLE}), ("h100-mig", UNDER_MIG, {GPM_SAMPLE, UTILIZATION})])
def test_each_machine_gives_what_it_has_by_the_cheapest_calls(tmp_path, name, expected, never):
    double = nvml.Double(tmp_path, small(name))
    double.log_calls()
    assert not gaps(first_gpu(double, expected))
    assert not never & {call.symbol for call in double.calls()}


@pytest.mark.parametrize("code, cause", [(nvml.NO_PERMISSION, "refused"),
                                         (nvml.UNKNOWN_ERROR, "failed")])
def test_the_plain_calls_stand_in_for_gpm_and_the_host_still_passes(tmp_path, code, cause):
    machine = nvml.machine("h100")
    machine.gpus[0].refuse[GPM_SAMPLE] = code
    double = nvml.Double(tmp_path, machine)
    assert gaps(first_gpu(double, PLAIN)) == {("activity", cause, True)}
    with Daemon("--interval", 0.2, env=double.env) as daemon:
        report = settled("--socket", daemon.socket)
    assert report["verdict"] == "pass" and GPM_SAMPLE in json.dumps(report["notes"])


@pytest.mark.parametrize("name", ["h100", "a100"])
def test_a_check_asks_only_for_the_clock_and_its_reasons(tmp_path, name):
    double = nvml.Double(tmp_path, small(name))
    double.log_calls()
    check("--source", "nvml", "--window", 0.5, env=double.env)
    asked = {call.symbol for call in double.calls()}
    assert asked & {GPM_SAMPLE, UTILIZATION, PCIE, CLOCK, REASONS} == {CLOCK, REASONS}


def test_a_value_out_of_range_is_unknown(tmp_path):
    machine = small("h100")
    machine.gpus[0].gpm = {1: {"value": 100.4}, 2: {"value": 4e9}, 5: {"value": -1},
                           10: {"value": 12.3456}, 20: {"value": -5}}
    expected = {**PLAIN, "busy_ratio": 1, "memory_bandwidth_ratio": 0.123}
    assert gaps(first_gpu(nvml.Double(tmp_path, machine), expected)) == {
        ("activity", "failed", True)}


def test_each_throttle_reason_has_its_word(tmp_path):
    machine = nvml.machine("h100")
    words = list(THROTTLE_BITS)
    lists = [[word] for word in words[:7]] + [words[7:]]
    for gpu, reasons in zip(machine.gpus, lists):
        gpu.throttle = reasons
    gpus = devices(nvml.look(nvml.Double(tmp_path, machine)))
    assert [gpu["throttle_reasons"] for gpu in gpus] == lists


def test_no_value_outlives_its_source(tmp_path):
    double = nvml.Double(tmp_path, small("h100"))
    no_gpm = {GPM_SAMPLE: nvml.NO_PERMISSION}
    nothing = {**no_gpm, **dict.fromkeys([UTILIZATION, PCIE, CLOCK, REASONS], nvml.EMPTY)}
    with Daemon("--interval", 0.2, env=double.env) as daemon:
        for refused, expected in [({}, FROM_GPM), (no_gpm, PLAIN), (nothing, {}), ({}, FROM_GPM)]:
            with double.edit():
                double.gpus[0].refuse = refused
            wait_for(lambda: [activity(gpu) for gpu in devices(daemon.snapshot())[:1]]
                     == [expected], expected)


def test_links_come_first_and_the_slow_calls_are_rare(tmp_path):
    double = nvml.Double(tmp_path, "a100")
    double.log_calls()
    with Daemon("--interval", 0.1, env=double.env):
        wait_for(lambda: sum(call.symbol == PCIE for call in double.calls()) >= 4)
    samples = [[]]
    for call in double.calls():
        if 138 in call.fields:
            samples.append([])
        samples[-1].append(call.symbol)
    counts = [Counter(sample) for sample in samples]
    assert not {UTILIZATION, PCIE, CLOCK, REASONS} & counts[0].keys() and not counts[1][PCIE]
    assert all(count[REASONS] == count[UTILIZATION] == 1 for count in counts[1:-1])
    # The clock is read with the status, and the PCIe rates no more often than that.
    total = sum(counts[:-1], Counter())
    assert total[PCIE] / 2 <= total[CLOCK] == total["nvmlDeviceGetPowerUsage"]


@pytest.mark.parametrize("name, reasons, summary, action", [
    ("h100", ["power-cap", "sw-thermal"], "thermal slowdown", "cooling"),
    ("h100-mig", ["hw-slowdown", "hw-power-brake"], "power brake slowdown", "power supplies"),
    ("a100-hgx", ["hw-slowdown"], "hardware slowdown", "cooling and its power supply")])
def test_a_slowdown_warns_with_its_evidence(tmp_path, name, reasons, summary, action):
    machine = nvml.machine(name)
    vars(machine.gpus[0]).update(throttle=reasons, sm_clock_mhz=345, temperature=88)
    finding = only_finding(settled("--source", "nvml", "--window", 1,
                                   env=nvml.Double(tmp_path, machine).env))
    assert (finding["rule"], finding["severity"], finding["device"], finding["summary"]) == \
        ("gpu-slowdown", "warn", "gpu0", summary)
    assert f"{reasons[-1]}, SM clock down to 345 MHz, up to 88 C" in finding["message"]
    assert action in finding["action"]


def test_a_power_cap_and_old_thermal_time_pass(tmp_path):
    machine = nvml.machine("gb200")
    for gpu in machine.gpus:
        gpu.throttle, gpu.sm_clock_mhz, gpu.thermal_ns = ["power-cap"], 1200, 7_322_346_000
    report = settled("--source", "nvml", "--window", 0.5, env=nvml.Double(tmp_path, machine).env)
    assert report["verdict"] == "pass"
    assert {each["rule"]: each["result"] for each in report["checks"]}["gpu-slowdown"] == "passed"


def test_a_daemon_remembers_a_slowdown_and_one_that_fell_between_its_samples(tmp_path):
    machine = nvml.machine("gb200")
    for gpu, celsius in zip(machine.gpus, [27, 70, 70, 70]):
        gpu.temperature = celsius
    double = nvml.Double(tmp_path, machine)
    with Daemon("--interval", 0.2, env=double.env) as daemon:
        source = ["--socket", daemon.socket, "--node", daemon.snapshot()["nodes"][0]["name"]]
        assert settled(*source)["verdict"] == "pass"
        with double.edit():
            vars(double.gpus[1]).update(throttle=["hw-thermal"], sm_clock_mhz=600, temperature=93)
            double.gpus[0].thermal_ns += 3_360_324_000  # as a real GB200 at 28 C had counted
            double.gpus[2].thermal_ns += 150_000_000
            double.gpus[3].thermal_ns += 1_000_000
        wait_for(lambda: all("slowdown" in gpu for gpu in devices(daemon.snapshot())[1:3]))
        with double.edit():
            vars(double.gpus[1]).update(throttle=[], sm_clock_mhz=1965, temperature=60)
        wait_for(lambda: all(gpu.get("throttle_reasons") == []
                             for gpu in devices(daemon.snapshot())))

        findings = settled(*source)["findings"]
        assert [(each["rule"], each["device"]) for each in findings] == [
            ("gpu-slowdown", "gpu1"), ("gpu-slowdown", "gpu2")]
        assert "down to 600 MHz, up to 93 C" in findings[0]["message"]
        assert settled(*source, "--threshold", "slowdown_hold_seconds=0")["verdict"] == "pass"
        wait_for(lambda: check(*source, "--window", 0.5)["verdict"] == "pass")


def test_a_slowdown_fails_acceptance(tmp_path):
    report = judged("check", "--accept", "--sim", "dgx-b200:gpu-hot", "--window", 1,
                    "-o", tmp_path / "record")
    assert report["requirements"]["verdict"] == "fail"
    assert "thermal slowdown" in report["findings"][0]["summary"]


def test_a_capture_holds_activity_and_one_without_it_still_replays(tmp_path):
    path = tmp_path / "capture.json"
    run("nvlctl", "capture", "--duration", 0.5, "-o", path,
        env=nvml.Double(tmp_path, "gb200").env)
    replay = SimpleNamespace(env=nvml.replay_env(path))
    first_gpu(replay, FROM_GPM)

    capture = json.loads(path.read_text())
    for gpu in capture["gpus"]:
        gpu["calls"] = [call for call in gpu["calls"]
                        if call["call"] not in (UTILIZATION, PCIE, CLOCK, REASONS)]
        for call in gpu["calls"]:
            if "metrics" in call:
                call["metrics"] = [each for each in call["metrics"] if each["metric"] >= 60]
            if "fields" in call:
                call["fields"] = [each for each in call["fields"] if each["field"] != THERMAL_TIME]
    path.write_text(json.dumps(capture))
    assert not gaps(first_gpu(replay, {}))
    assert settled("--source", "nvml", "--window", 0.5, env=replay.env)["verdict"] == "pass"
