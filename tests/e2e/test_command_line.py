# SPDX-License-Identifier: GPL-2.0
"""Options, their mistakes, and the choice of a source."""
import pytest

from harness import devices, nvml, run, show, wait_for
from harness.daemon import Daemon


@pytest.mark.parametrize("args, cause", [
    (["shwo"], "unknown verb 'shwo'"),
    (["show", "--jsno"], "unknown option --jsno"),
    (["show", "--password=secret"], "unknown option --password;"),
    (["show", "--json=1"], "--json takes no value"),
    (["show", "--peers"], "--peers needs a value"),
    (["show", "tray00", "extra"], "unexpected argument 'extra'"),
    (["show", "--interval", "0.01"], "from 0.1 s"),
    (["show", "--interval", "fast\x1b[2J"], "not 'fast?[2J'"),
    (["show", "--source", "sim"], "kernel, nvml, pci"),
    (["show", "--sim", "gb200-nvl72", "--source", "nvml"], "cannot be mixed"),
    (["record"], "-o FILE"),
    (["--peers-file", "peers", "--interval", "0"], "--interval takes"),
    (["show", "--peers", "127.0.0.1:1", "--credentials", "/nonexistent"], "no folder /nonexistent"),
])
def test_a_mistake_gets_one_line_and_exit_2(args, cause):
    result = run("nvlctl", *args, status=2)
    assert cause in result.stderr and result.stderr.count("\n") == 1 and not result.stdout


def test_a_verb_after_its_options_is_no_verdict():
    assert "verb goes first" in run("nvlctl", "--sim", "dgx-h100", "check", status=3).stderr


def test_every_verb_has_help():
    verbs = [line.split()[0] for line in run("nvlctl", "--help").stdout.splitlines()
             if line.startswith("  ")]
    assert {"show", "check", "record"} <= set(verbs)
    for verb in verbs:
        assert run("nvlctl", verb, "--help").stdout.startswith(f"Usage: nvlctl {verb} ")


def test_a_failed_write_is_an_error(spawn):
    with open("/dev/full", "w") as full:
        process = spawn("nvlctl", "show", "--sim", "dgx-h100", stdout=full)
    assert process.wait(60) == 1 and "No space left" in process.output()


def test_with_no_option_the_gpus_are_read_through_nvml(tmp_path):
    snapshot = show(env=nvml.Double(tmp_path, "gb200").env)
    assert not snapshot["simulated"]
    assert [gpu["source"] for gpu in devices(snapshot)] == ["nvml"] * 4


def test_with_no_option_a_released_gpu_is_left_closed(tmp_path):
    double = nvml.Double(tmp_path, "gb200")
    with Daemon(env=double.env) as daemon:
        wait_for(lambda: devices(show("--peers", daemon.address, status=None)))
        run("nvlctl", "release", "--socket", daemon.socket)
        states = [gpu["state"] for gpu in devices(show("--socket", daemon.socket, env=double.env))]
    assert states == ["released"] * 4


def test_real_gpus_come_before_a_daemon_on_the_simulator(tmp_path):
    with Daemon("--sim", "dgx-h100") as daemon:
        assert not show("--socket", daemon.socket, env=nvml.Double(tmp_path, "gb200").env)[
            "simulated"]
