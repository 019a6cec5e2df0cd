# SPDX-License-Identifier: GPL-2.0
"""nvlctl check --accept on live sources: its output, its record, signals and declared state."""
import json
import os
import pty
import re
import resource
import signal

import pytest

from harness import nvml, run, wait_for
from harness.daemon import Daemon, daemons, peers
from harness.journal import Tray
from harness.procs import Process
from harness.verdict import judged, settled

ACCEPT = ("check", "--accept", "--config", os.devnull, "--kernel-log", "none")
BOARD = ("--sim", "dgx-b200")


def accept(*args, **options):
    return judged(*ACCEPT, "-o", "-", *args, **options)


def test_a_loaded_rack_passes_with_progress_and_a_record(tmp_path):
    result = run("nvlctl", *ACCEPT, "--sim", "gb200-nvl72", "--window", "2s", cwd=tmp_path)
    assert result.stdout.startswith("PASS [simulated] accepted: 18 trays")
    assert max(map(len, result.stdout.splitlines())) <= 80
    assert re.search(r"of 0:00:02 \(\d+%\), 1296/1296 links loaded, 0 errors", result.stderr)
    (path,) = tmp_path.iterdir()
    assert path.name in result.stderr.splitlines()[0] and path.name in result.stdout
    record = json.loads(path.read_text())
    assert (record["verdict"], record["simulated"], len(record["nodes"])) == ("pass", True, 18)
    assert record["watched_ms"] >= 2000


def test_an_idle_rack_does_not_pass_and_is_told_what_to_run(tmp_path):
    text = run("nvlctl", *ACCEPT, "--sim", "gb200-nvl72:idle", "--window", 2, cwd=tmp_path,
               status=2).stdout
    assert "1296 of 1296 links carried no load" in text.splitlines()[0]
    assert "all_reduce_perf" in text


@pytest.mark.parametrize("args, requirement", [
    (["--sim", "gb200-nvl72", "--sim-node", 3], "present"),
    (["--sim", "gb200-nvl72", "--sim-node", 3, "--node", "tray03"], "versions"),
    (["--sim", "no-nvlink"], "load"),
], ids=["one tray is no rack", "nothing to compare with", "no links"])
def test_too_little_in_view_is_no_pass(args, requirement):
    report = accept("--window", 1, *args)
    assert (report["verdict"], report["findings"][0]["requirement"]) == ("unknown", requirement)


def test_a_failure_is_reported_at_once_and_ends_a_long_test(tmp_path):
    result = run("nvlctl", *ACCEPT, "--sim", "dgx-b200:link-down", "--sim-onset", 1,
                 "--window", "8h", "--json", "-o", tmp_path / "record", status=2)
    assert re.search(r"cannot pass: host00 gpu\d nvlink\d+ down", result.stderr)
    report = json.loads(result.stdout)
    assert report == json.loads((tmp_path / "record").read_text())
    assert (report["state"], report["window_ms"]) == ("stopped", 8 * 3600_000)


@pytest.mark.parametrize("ending, state", [(signal.SIGINT, "interrupted"),
                                           (signal.SIGHUP, "interrupted"),
                                           (signal.SIGKILL, "running")], ids=["INT", "HUP", "KILL"])
def test_a_signal_leaves_a_partial_record_that_is_no_pass(tmp_path, ending, state):
    process = Process("nvlctl", *ACCEPT, *BOARD, "-o", tmp_path / "record",
                      preexec_fn=lambda: signal.signal(signal.SIGHUP, signal.SIG_DFL))
    try:
        wait_for(lambda: "of 8:00:00" in process.output(), "progress")
        process.send_signal(ending)
        assert process.wait(60) == (-ending if ending == signal.SIGKILL else 3)
    finally:
        process.stop()
    record = json.loads((tmp_path / "record").read_text())
    assert (record["verdict"], record["state"]) == ("unknown", state)
    assert "pass" not in record["requirements"].values()


def test_a_terminal_gets_one_line_that_is_redrawn(tmp_path):
    ours, theirs = pty.openpty()
    process = Process("nvlctl", *ACCEPT, *BOARD, "--window", 1, cwd=tmp_path, stderr=theirs,
                      env={"TERM": "xterm"})
    assert process.wait(120) == 0
    shown = os.read(ours, 65536).decode()
    os.close(ours), os.close(theirs)
    assert shown.count("\n") == 1 and "\r[simulated] 0:00:01 of 0:00:01 (100%)" in shown


@pytest.mark.parametrize("args, error", [
    (["--window", "soon"], "--window"),
    (["--window", "31d"], "30 days"),
    (["--timeout", 5], "no --timeout"),
    (["--node", "tray99"], "the hosts are: host00"),
    (["--threshold", "accept_load_percent=0"], "above 0"),
    (["-o", "kept"], "exists"),
    (["-o", "no-folder/record"], "cannot create"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_bad_input_is_refused_at_the_start_and_changes_nothing(tmp_path, args, error):
    (tmp_path / "kept").write_text("an earlier record")
    assert error in run("nvlctl", *ACCEPT, *BOARD, *args, cwd=tmp_path, status=3).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {
        "kept": "an earlier record"}


def test_a_record_that_does_not_fit_is_noticed_at_the_start(tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (4096, 4096))
    result = run("nvlctl", *ACCEPT, *BOARD, cwd=tmp_path, status=3, preexec_fn=small_disk)
    assert "cannot write the record" in result.stderr and not list(tmp_path.iterdir())


def test_its_options_need_accept():
    assert "needs --accept" in run("nvlctl", "check", *BOARD, "-o", "record", status=3).stderr


def test_an_error_in_the_last_moment_counts_though_nvml_is_read_later(tmp_path):
    machine = nvml.machine("b200")
    for gpu in machine.gpus:
        for link in gpu.links:
            link.tx = link.rx = 30e9
    double = nvml.Double(tmp_path, machine)
    with Daemon("--interval", 0.5, env=double.env) as daemon:
        source = ("--peers", daemon.address, "--window", 2)
        assert accept(*source)["verdict"] == "pass"
        process = Process("nvlctl", *ACCEPT, *source, "-o", tmp_path / "record")
        wait_for(lambda: "watching" in process.output())
        with double.edit():
            double.gpus[1].links[7].counters["tx_discards"] = 1
        assert process.wait(120) == 2
    assert "gpu1 nvlink7 has new errors: tx_discards +1" in process.output()


def test_a_short_window_does_not_pass_what_check_fails(tmp_path):
    with Tray(tmp_path) as tray:
        tray.count_recoveries(70)
        wait_for(lambda: tray.check("--window", 1)["verdict"] == "pass", "a quiet second")
        assert tray.check()["verdict"] == "fail"
        report = accept(*tray.source, "--node", tray.name, "--window", 1)
        assert report["requirements"]["verdict"] == "fail"


def test_an_ack_excuses_an_absent_tray_but_no_fault_and_a_repair_clears_the_past(tmp_path):
    config = tmp_path / "conf"
    config.write_text("[rack]\ntrays = 3\n")
    trays = [13, 14, 15]  # the simulator's link-down strikes the second

    def options(n, scenario=""):
        return ["--sim", f"gb200-nvl72{scenario}", "--sim-node", trays[n], "--config", config,
                "--interval", 0.5, "--history", tmp_path / str(n)]

    def ack(*args):
        run("nvlctl", "ack", *args, "--socket", rack[0].socket, "--peers", peers(rack))

    def restart(scenario):
        rack[1].process.stop()
        rack[1].args = options(1, scenario)
        rack[1].start()

    with daemons(3, lambda n: options(n, ":link-down" if n == 1 else "")) as rack:
        source = ("--peers", peers(rack), "--window", 2)
        settled(*source, until=lambda report: report["verdict"] == "fail")
        ack("tray14/gpu3/nvlink11", "--for", "1h", "--reason", "RMA-1")
        settled(*source, until=lambda report: report["verdict"] == "pass")
        report = accept(*source)
        assert report["verdict"] == "fail" and "(acknowledged)" in report["findings"][0]["summary"]

        restart("")
        settled(*source, until=lambda report: report["findings"])
        assert accept(*source)["verdict"] == "fail"
        ack("tray14/gpu3/nvlink11", "--repaired")
        settled(*source, until=lambda report: not report["findings"])
        assert accept(*source, "--node", "tray14")["verdict"] == "pass"

        ack("tray15", "--for", "1h", "--reason", "RMA-2")
        rack[2].process.stop()
        report = accept(*source)
        assert (report["verdict"], len(report["nodes"])) == ("pass", 2)
        assert "declared absent" in report["headline"] and "RMA-2" in str(report["absent"])
