# SPDX-License-Identifier: GPL-2.0
"""nvld's /metrics, by promtool's rules and against the daemon's own JSON."""
import os
import re

import pytest

from harness import devices, nvml, run, wait_for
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
                                 "vr-nvl72:offload+link-down"])
def test_promtool_finds_nothing_and_every_simulated_series_says_so(sim):
    with Daemon("--sim", sim, *FAST) as daemon:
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
