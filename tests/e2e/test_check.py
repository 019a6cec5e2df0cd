# SPDX-License-Identifier: GPL-2.0
"""nvlctl check as a command: exit codes, its first line, thresholds and missing data."""
import signal
import socket

import pytest

from harness import nvml, run, wait_for
from harness.daemon import Daemon, peers, sim_rack
from harness.verdict import check, only_finding, settled

QUICK = ("--window", 0.2)


def sim(scenario, *args):
    return check("--sim", f"gb200-nvl72:{scenario}", *QUICK, *args)


@pytest.mark.parametrize("scenario, status, word", [
    ("idle", 0, "PASS"), ("clique-split", 1, "WARN"), ("link-down", 2, "FAIL"),
    ("tray-silent", 3, "UNKNOWN"), ("switch-failed+link-slow+gpu-lost+tray-silent", 2, "FAIL")])
def test_exit_code_and_first_line(scenario, status, word):
    result = run("nvlctl", "check", "--sim", f"gb200-nvl72:{scenario}", *QUICK, status=status)
    first = result.stdout.splitlines()[0]
    assert first.startswith(f"{word} [simulated] ") and len(first) <= 120


def test_findings_come_worst_first():
    report = sim("clique-split+tray-silent+link-slow")
    assert [finding["severity"] for finding in report["findings"]] == ["fail", "unknown", "warn"]
    assert report["simulated"] is True


def test_a_finding_says_where_and_what_to_do():
    finding = only_finding(sim("link-down"))
    assert finding.keys() >= {"node", "tray", "slot", "device", "module_id", "pci", "port",
                              "message", "action"}
    assert len(finding["victims"]) == 71


def test_victims_are_all_listed_on_request():
    args = ("check", "--sim", "gb200-nvl72:link-down", *QUICK)
    assert run("nvlctl", *args, status=2).stdout.count("Xid 145") == 4
    assert run("nvlctl", *args, "--all", status=2).stdout.count("Xid 145") == 71


def test_node_fails_for_its_own_fault_alone():
    culprit = only_finding(sim("link-down"))["node"]
    other = "tray01" if culprit == "tray00" else "tray00"
    assert sim("link-down", "--node", culprit)["verdict"] == "fail"
    assert sim("link-down", "--node", f"{other}.example.org")["verdict"] == "warn"
    assert sim("switch-failed", "--node", other)["verdict"] == "fail"
    assert sim("idle", "--node", "tray99")["verdict"] == "unknown"


@pytest.mark.parametrize("args, complaint", [
    (["--no-such"], "no-such"), (["--window", "soon"], "--window"), (["--sim", "nvl99"], "nvl99"),
    (["--threshold", "effective_ber"], "NAME=VALUE"), (["--threshold", "ber=1"], "no threshold"),
    (["--threshold", "slow_percent=101"], "0 to 100"),
    (["--threshold", "errors_warn=-1"], "from 0"),
    (["--kernel-log", "/no/such/log"], "/no/such/log"), (["extra"], "extra")])
def test_a_mistake_is_unknown_not_fail(args, complaint):
    assert complaint in run("nvlctl", "check", *args, status=3).stderr


def test_thresholds_come_from_the_file_and_then_the_option(tmp_path):
    config = tmp_path / "nvlfabric.conf"
    config.write_text("[Thresholds]\r\n  ODD_clique_trays = 0 \r\n")
    assert sim("clique-split", "--config", config)["verdict"] == "pass"
    assert sim("clique-split", "--config", config,
               "--threshold", "odd_clique_trays=1")["verdict"] == "warn"

    config.write_text("[thresholds]\neffective_ber = low\n")
    result = run("nvlctl", "check", "--config", config, status=3)
    assert f"{config}:2: effective_ber" in result.stderr


def test_the_list_of_thresholds_is_a_configuration_file(tmp_path):
    listed = run("nvlctl", "check", "--list-thresholds", "--threshold", "symbol_ber=off").stdout
    assert "symbol_ber = off" in listed
    assert listed.count("# default ") == listed.count(" = ")
    (tmp_path / "conf").write_text(listed)
    again = run("nvlctl", "check", "--list-thresholds", "--config", tmp_path / "conf").stdout
    assert again == listed


def test_no_gpu_is_unknown(tmp_path):
    double = nvml.Double(tmp_path, "no-gpu")
    assert check("--source", "nvml", env=double.env)["verdict"] == "unknown"


@pytest.mark.parametrize("whole_library", [False, True])
def test_a_hung_driver_is_unknown(tmp_path, whole_library):
    double = nvml.Double(tmp_path, "gb200")
    with double.edit() as machine:
        (machine if whole_library else machine.gpus[2]).hang = True
    assert check("--source", "nvml", *QUICK, env=double.env)["verdict"] == "unknown"


def test_a_frozen_daemon_is_not_passed_over_in_silence(tmp_path):
    double, host = nvml.Double(tmp_path, "gb200"), socket.gethostname()
    with Daemon(env=double.env) as daemon:
        daemon.process.send_signal(signal.SIGSTOP)
        report = check("--socket", daemon.socket, "--node", host, *QUICK, env=double.env)
        daemon.process.send_signal(signal.SIGCONT)
    assert report["verdict"] == "unknown" and report["covers"]["gpus"] == 4
    assert f"daemon on {host}:" in [finding["suspect"] for finding in report["findings"]]


def test_a_rack_of_daemons_with_trays_silent_or_unlisted():
    with sim_rack("--interval", 2) as rack:
        report = settled("--peers", peers(rack))
        assert (report["verdict"], report["covers"]["links_up"]) == ("pass", 1296)

        def rules(listed):
            report = check("--peers", peers(listed))
            assert report["verdict"] == "unknown"
            return [finding["rule"] for finding in report["findings"]]

        wait_for(lambda: rules(rack[:16]) == ["trays-missing"])
        rack[7].kill()
        wait_for(lambda: rules(rack) == ["tray-silent"])
        assert settled("--peers", peers(rack), "--node", "tray03")["verdict"] == "pass"


def test_a_first_line_that_is_cut_says_so():
    line = run("nvlctl", "check", "--replay", "/" + "long/" * 40, status=3).stdout.splitlines()[0]
    assert len(line) == 120 and line.endswith("...")
