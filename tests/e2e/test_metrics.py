# SPDX-License-Identifier: GPL-2.0
"""nvld's /metrics, by promtool's rules and against the daemon's own JSON."""
import json
import os
import re

import pytest

from harness import devices, nvml, run, show, wait_for
from harness.daemon import Daemon
from harness.prometheus import program

FAST = ("--interval", 0.1)
LINK = '{device="gpu1",port="nvlink5"}'


def scrape(daemon, query=""):
    status, text = daemon.request("/metrics" + query)
    assert status == 200
    lines = [line.rsplit(" ", 1) for line in text.splitlines() if not line.startswith("#")]
    assert len(dict(lines)) == len(lines), "a series is there twice"
    return dict(lines)


def lint(daemon):
    result = run(program("promtool"), "check", "metrics", input=daemon.request("/metrics?fec=1")[1])
    assert result.stdout + result.stderr == ""


@pytest.fixture
def double(tmp_path):
    return nvml.Double(tmp_path, "gb200")


@pytest.mark.parametrize("sim", ["gb200-nvl72:offload+switch-failed", "dgx-b200:gpu-lost",
                                 "dgx-h100:link-flapping+counter-reset", "gh200-quad", "no-nvlink",
                                 "vr-nvl72:offload+link-down", "gb300-nvl72:serving+gpu-hot"])
def test_promtool_finds_nothing_and_every_simulated_series_says_so(sim):
    with Daemon("--sim", sim, "--job-labels", *FAST) as daemon:
        lint(daemon)
        assert all('simulated="true"' in series for series in scrape(daemon))


def test_a_name_from_outside_stays_text():
    with Daemon("--sim", "dgx-h100", "--name", 'a"} 1\nb\\') as daemon:
        lint(daemon)
        assert any('name="a\\"} 1?b\\\\"' in series for series in scrape(daemon))


def test_metrics_and_json_agree_on_every_counter_and_rate():
    with Daemon("--sim", "gb200-nvl72", "--interval", 3600) as daemon:
        wait_for(lambda: "tx_bytes_per_sec" in devices(daemon.snapshot())[0]["ports"][0], "rates")
        series, expected = scrape(daemon, "?fec=1"), {}
        for dev in daemon.snapshot()["nodes"][0]["devices"]:
            for port in dev["ports"]:
                labels = f'{{device="{dev["name"]}",port="{port["kind"]}{port["index"]}",' \
                         'simulated="true"}'
                for name, value in port["counters"].items():
                    expected[f"nvlfabric_port_{name}_total{labels}"] = str(value)
                if "tx_bytes_per_sec" in port:
                    rate = series[f"nvlfabric_port_tx_bytes_per_second{labels}"]
                    assert float(rate) == pytest.approx(port["tx_bytes_per_sec"], abs=1)
        assert {name: value for name, value in series.items()
                if re.match(r"nvlfabric_port_\w+_total", name)} == expected
        bins = set(series) - set(scrape(daemon))
        assert len(bins) == 72 * 16 and all("_fec_bin" in name for name in bins)


def test_metrics_and_json_agree_on_activity_and_adapters():
    def value(name, labels):
        return float(series[f'nvlfabric_{name.replace("_per_sec", "_per_second")}'
                            f'{{{labels},simulated="true"}}'])
    with Daemon("--sim", "dgx-h100:gpu-hot", "--interval", 3600) as daemon:
        wait_for(lambda: "tx_bytes_per_sec" in devices(daemon.snapshot())[0]["ports"][0], "rates")
        series, snapshot = scrape(daemon), daemon.snapshot()
    for gpu in devices(snapshot):
        for key in ("busy_ratio", "sm_ratio", "tensor_ratio", "memory_bandwidth_ratio",
                    "sm_clock_hertz", "pcie_tx_bytes_per_sec", "pcie_rx_bytes_per_sec"):
            assert value(f"device_{key}", f'device="{gpu["name"]}"') == gpu[key]
    assert re.findall(r'throttle_info{device="(\w+)",reason="([\w-]+)"', str(series)) == \
        [(gpu["name"], reason) for gpu in devices(snapshot) for reason in gpu["throttle_reasons"]]
    # NVML's bits for a hardware slowdown, and for its thermal cause.
    assert [mask for name, mask in series.items() if "throttle_reasons" in name].count("72") == 1
    for adapter in snapshot["nodes"][0]["adapters"]:
        labels = f'adapter="{adapter["name"]}",port="1"'
        for key in "tx_bytes_per_sec", "rx_bytes_per_sec", "capacity_bytes_per_sec":
            assert value(f"adapter_{key}", labels) == adapter[key]
        for key, count in adapter["counters"].items():
            assert value(f"adapter_{key}_total", labels) == float(count)
        assert value("adapter_share_ratio", f'{labels},device="{adapter["gpus"][0]}"') == 1


def test_jobs_and_users_are_named_only_on_request(tmp_path):
    def page(*args):
        with Daemon("--sim", "dgx-b200:link-down+gpu-hot", *args) as daemon:
            wait_for(lambda: "fault_info" in str(scrape(daemon)), "the finding")
            return scrape(daemon)
    (tmp_path / "conf").write_text("[daemon]\njob_labels = yes\n")
    assert not re.search(r"\b4711\b|user1|slurm|job_|_jobs", " ".join(page()))
    for args in ["--job-labels"], ["--config", tmp_path / "conf"]:
        assert [name for name in page(*args) if "user1" in name] == \
            [f'nvlfabric_device_job_info{{device="gpu{rank}",job_kind="slurm",job_id="4711",'
             f'user="user1",rank="{rank}",simulated="true"}}' for rank in range(8)]


def test_a_shared_gpu_has_a_series_for_each_job_and_names_stay_text(tmp_path):
    odd = 'a"} 1 \\ é'
    snapshot = show("--sim", "no-nvlink:idle")
    pod = {"user": odd, "job": {"kind": "pod", "id": "1", "name": odd}}
    devices(snapshot)[0].update(process_count=5, processes=[
        {"pid": pid, **process} for pid, process in enumerate(
            [{**pod, "rank": 3}, {"user": "user1"}, {**pod, "rank": 4}, {"user": "user1"}, {}], 1)])
    snapshot["nodes"][0]["adapters"] = [{"name": odd, "port": 1, "state": "up"}] * 2
    (tmp_path / "host.json").write_text(json.dumps(snapshot))
    with Daemon("--replay", tmp_path / "host.json", "--job-labels") as daemon:
        lint(daemon)
        series = {name.replace(',simulated="true",replayed="true"', ""): value
                  for name, value in scrape(daemon).items()}
    quoted = json.dumps(odd, ensure_ascii=False)
    assert {name: value for name, value in series.items() if "_job" in name} == {
        f'nvlfabric_device_job_info{{device="gpu0",job_kind="pod",job_id="1",job_name={quoted},'
        f'user={quoted},rank="3"}}': "1",
        'nvlfabric_device_job_info{device="gpu0",user="user1"}': "1",
        'nvlfabric_device_job_info{device="gpu0"}': "1",
        'nvlfabric_device_jobs{device="gpu0"}': "3", 'nvlfabric_device_jobs{device="gpu1"}': "0"}
    assert series[f'nvlfabric_adapter_state{{adapter={quoted},port="1"}}'] == "1"


def test_a_silent_host_has_no_activity_jobs_or_adapter_counts():
    with Daemon("--sim", "dgx-h100:tray-silent", "--job-labels") as daemon:
        series = scrape(daemon)
    assert not re.search("busy|throttle|_job|adapter_.x_", " ".join(series))
    assert [value for name, value in series.items() if "adapter_state" in name] == ["0"] * 8


def test_a_link_that_goes_down_keeps_its_series(double):
    with Daemon(*FAST, env=double.env) as daemon:
        wait_for(lambda: "nvlfabric_port_link_recoveries_total" + LINK in scrape(daemon), "errors")
        before = scrape(daemon)
        assert not any("simulated" in name for name in before)
        assert "nvlfabric_port_replay_errors_total" + LINK not in before
        assert (before["nvlfabric_port_up" + LINK], before["nvlfabric_port_state" + LINK]) == \
            ("1", "1")
        with double.edit() as machine:
            machine.gpus[1].links[5].state = "down"
        wait_for(lambda: scrape(daemon)["nvlfabric_port_up" + LINK] == "0", "the link to go down")
        after = scrape(daemon)
        assert after["nvlfabric_port_state" + LINK] == "4"
        assert [value for name, value in after.items() if "node_verdict" in name] == ["2"]
        assert any('rule="link-down"' in name and "gpu1 nvlink5" in name for name in after)
        lint(daemon)


def test_a_lost_gpu_keeps_its_identity_and_shows_no_old_values(double):
    with Daemon(*FAST, env=double.env) as daemon:
        wait_for(lambda: "nvlfabric_port_tx_bytes_total" + LINK in scrape(daemon), "traffic")
        with double.edit() as machine:
            machine.gpus[1].error = nvml.GPU_IS_LOST
        wait_for(lambda: scrape(daemon)['nvlfabric_device_state{device="gpu1"}'] == "3", "the loss")
        series = scrape(daemon)
        assert {name: value for name, value in series.items() if name.endswith(LINK)} == \
            {"nvlfabric_port_state" + LINK: "0"}
        assert any(name.startswith('nvlfabric_device_info{device="gpu1"') for name in series)


def test_no_driver_is_an_unknown_verdict(double):
    double.unload_driver()
    with Daemon("--name", "n", env=double.env) as daemon:
        assert scrape(daemon)['nvlfabric_node_verdict{domain="n"}'] == "3"
        lint(daemon)


def test_an_acknowledged_finding_leaves_the_verdict_and_stays_a_fault():
    def named(name):
        return [series for series in scrape(daemon) if series.startswith(name + "{")]
    with Daemon("--sim", "gb200-nvl72:link-down", "--sim-node", 14, *FAST) as daemon:
        wait_for(lambda: named("nvlfabric_finding_info"), "the finding")
        (fault,) = named("nvlfabric_fault_info")
        assert 'host="tray14",device="gpu3",port="nvlink11",tray="14",slot="24"' in fault
        assert 'action="reset the GPU' in fault and "acknowledged" not in fault
        (switch,) = named("nvlfabric_switch_tray_info")
        assert 'port="nvlink11",switch_tray="5",slot="14"' in switch

        run("nvlctl", "ack", "tray14/gpu3/nvlink11", "--for", "1h", "--reason", 'a"} 1 \\',
            "--config", os.devnull, "--socket", daemon.socket)
        wait_for(lambda: not named("nvlfabric_finding_info"), "the acknowledgement")
        lint(daemon)
        (fault,), (ack,) = named("nvlfabric_fault_info"), named("nvlfabric_ack_age_seconds")
        assert 'acknowledged="true"' in fault and 'reason="a\\"} 1 \\\\"' in ack
        (left,) = named("nvlfabric_ack_left_seconds")
        assert 3000 < float(scrape(daemon)[left]) <= 3600
        assert any('class="link-down",verdict="fail"' in series and 'port="nvlink11"' in series
                   for series in named("nvlfabric_ack_mute_info"))
