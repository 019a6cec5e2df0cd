# SPDX-License-Identifier: GPL-2.0
"""What nvlctl stat measures around a command, on the NVML double and through daemons."""
import os
import signal
from pathlib import Path

import pytest

from harness import adapters, jobs, nvml, run, wait_for
from harness.daemon import Daemon, peers, sim_rack
from harness.stat import GB, PATIENT, measuring

MIB = 1 << 20
FAST = ("--interval", 0.1)


@pytest.fixture
def double(tmp_path):
    """Its NVLink counters move only when a test moves them."""
    machine = nvml.tray(0)
    for gpu in machine.gpus:
        for link in gpu.links:
            link.tx = link.rx = 0
            link.tx_base = link.rx_base = 1 << 40
    double = nvml.Double(tmp_path, machine)
    double.log_calls()
    return double


def send(double, mebibytes):
    """On each of its 18 links, gpuN sends N + 1 times so much, and receives twice that."""
    with double.edit():
        for index, gpu in enumerate(double.gpus):
            for link in gpu.links:
                link.tx_base += (index + 1) * mebibytes * MIB
                link.rx_base += (index + 1) * mebibytes * MIB * 2


def sent(mebibytes):
    return [18 * (index + 1) * mebibytes * MIB for index in range(4)]


def await_samples(double, count=3):
    """Until that many reads of each GPU's traffic have begun. All but the last are then counted."""
    def reads():
        calls = [call.gpu for call in double.calls() if 138 in call.fields]
        return [calls.count(gpu) for gpu in range(4) if not double.gpus[gpu].hang
                and not double.gpus[gpu].error]
    before = reads()
    wait_for(lambda: all(now >= then + count for now, then in zip(reads(), before)), "samples")


def test_bytes_and_errors_are_exact_between_two_samples_beside_a_slow_daemon(double):
    with Daemon("--interval", 3600, env=double.env) as daemon:
        send(double, 1000)
        with double.edit():
            double.gpus[1].links[3].counters["symbol_errors"] = 100
        with measuring("--interval", 3600, "--socket", daemon.socket, env=double.env) as measured:
            send(double, 3)
            with double.edit():
                double.gpus[1].links[3].counters["symbol_errors"] = 105
                double.gpus[1].links[4].counters["link_recoveries"] = 2
    gpus, total = measured.result["gpus"], measured.result["total"]
    assert [gpu["device"] for gpu in gpus] == ["gpu0", "gpu1", "gpu2", "gpu3"]
    assert [gpu["tx_bytes"] for gpu in gpus] == sent(3)
    assert [gpu["rx_bytes"] for gpu in gpus] == sent(6)
    assert total["tx_bytes"] == sum(sent(3)) and total["accuracy"] == "exact"
    assert [gpu["errors"] for gpu in gpus] == [0, 7, 0, 0]
    assert total["error_counters"] == {"link_recoveries": 2, "symbol_errors": 5}
    assert total["capacity_bytes_per_sec"] == 3600 * GB
    assert not measured.result["simulated"] and not measured.result["notes"]


def test_a_released_gpu_is_left_closed(double):
    with Daemon(env=double.env) as daemon:
        wait_for(lambda: daemon.snapshot()["nodes"][0].get("devices"))
        run("nvlctl", "release", "--socket", daemon.socket)
        with measuring("--socket", daemon.socket, env=double.env) as measured:
            assert not double.is_open()
    assert measured.result["total"]["accuracy"] == "unknown"
    assert "released" in measured.result["notes"][0]


def test_rates_are_summed_and_marked_as_estimates(tmp_path):
    double = nvml.Double(tmp_path, nvml.tray(0))
    with double.edit():
        double.gpus[2].throttle = ["power-cap"]
    double.log_calls()
    with measuring("--interval", 0.2, env=double.env) as measured:
        await_samples(double)
    for gpu, model in zip(measured.result["gpus"], double.gpus):
        assert gpu["c2c"]["accuracy"] == gpu["pcie"]["accuracy"] == "estimated"
        assert gpu["c2c"]["mean_rx_bytes_per_sec"] == pytest.approx(
            sum(link.rx for link in model.c2c), rel=0.01)
        assert gpu["pcie"]["mean_tx_bytes_per_sec"] == pytest.approx(model.pcie_tx, rel=0.01)
        assert gpu["busy_ratio"] == pytest.approx(model.busy)
        assert gpu["throttled_ratios"] == {reason: 1 for reason in model.throttle}
        assert gpu["network"] == {"accuracy": "unknown"}


def test_one_look_at_pcie_is_no_total(tmp_path):
    double = nvml.Double(tmp_path, "a100-hgx")
    with measuring("--interval", 3600, env=double.env) as measured:
        pass
    total = measured.result["total"]
    assert total["pcie"] == {"accuracy": "unknown"} and total["c2c"] == {"accuracy": "absent"}
    assert "20 ms" in measured.result["notes"][0]


def test_a_cleared_counter_and_a_lost_gpu_give_lower_bounds(double):
    with measuring(*FAST, env=double.env) as measured:
        send(double, 2)
        await_samples(double)
        with double.edit():
            for link in double.gpus[1].links:
                link.tx_base = link.rx_base = MIB
            double.gpus[2].error = nvml.GPU_IS_LOST
        await_samples(double)
        send(double, 1)
    gpus, total = measured.result["gpus"], measured.result["total"]
    assert [gpu.get("tx_bytes") for gpu in gpus] == [sent(3)[0], None, None, sent(3)[3]]
    assert [gpu.get("tx_bytes_at_least") for gpu in gpus] == [None, sent(3)[1], sent(2)[2], None]
    assert "tx_bytes" not in total and "errors" not in total and total["errors_at_least"] == 0
    notes = " ".join(measured.result["notes"])
    assert "gpu1: a counter was reset" in notes and "gpu2: not seen for the whole run" in notes


def test_a_counter_that_sticks_is_no_idle_link(double):
    with measuring(*FAST, env=double.env) as measured:
        with double.edit() as machine:
            for field in 138, 139, 202, 204:
                nvml.freeze(machine, double.gpus[0], field)
        await_samples(double)
        send(double, 1)
    assert [gpu.get("tx_bytes") for gpu in measured.result["gpus"]] == [None, *sent(1)[1:]]


def test_a_gpu_that_hangs_does_not_cost_the_others_their_bytes(double):
    with measuring(*FAST, env=double.env) as measured:
        with double.edit():
            double.gpus[3].hang = True
        await_samples(double)
        send(double, 1)
    assert [gpu.get("tx_bytes") for gpu in measured.result["gpus"]] == [*sent(1)[:3], None]


def test_a_driver_that_never_answers_does_not_keep_the_command_from_running(double):
    with double.edit() as machine:
        machine.hang = True
    result = run("nvlctl", "stat", "--wait", 0.1, "--", "sh", "-c", "echo ran; exit 3",
                 env=double.env, status=3)
    assert result.stdout == "ran\n" and "not measured: the GPUs gave no answer" in result.stderr


def test_a_signal_before_the_start_keeps_the_command_from_running(spawn, tmp_path, double):
    with double.edit() as machine:
        machine.hang = True
    process = spawn("nvlctl", "stat", *PATIENT, "--", "touch", tmp_path / "ran", env=double.env)
    wait_for(lambda: Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
    process.terminate()
    with double.edit() as machine:
        machine.hang = False
    assert process.wait(200) == -signal.SIGTERM and not (tmp_path / "ran").exists()


def test_wire_bytes_are_called_that(tmp_path):
    double = nvml.Double(tmp_path, nvml.tray(0))
    with double.edit():
        double.gpus[1].payload_stuck = True
    with measuring(env=double.env) as measured:
        pass
    assert "gpu1: NVLink's bytes are wire bytes" in measured.result["notes"][0]


def test_nvlink_bytes_that_gpm_stands_in_for_are_estimates(tmp_path):
    double = nvml.Double(tmp_path, "vr")
    with double.edit():
        for field in 138, 139, *range(201, 205):
            double.gpus[0].refuse[field] = nvml.NOT_SUPPORTED
    double.log_calls()
    with measuring("--interval", 0.2, env=double.env) as measured:
        await_samples(double)
    assert [gpu["accuracy"] for gpu in measured.result["gpus"]] == ["estimated"] + ["exact"] * 3


def test_a_crash_of_the_reader_does_not_touch_the_command(double):
    with measuring(env=double.env) as measured:
        reader = Path(f"/proc/{measured.pid}/task/{measured.pid}/children").read_text().split()[0]
        os.kill(int(reader), signal.SIGKILL)
    assert measured.result["exit_code"] == 0 and "died" in measured.result["notes"][0]


def test_a_job_that_starts_late_is_counted_from_the_start(tmp_path, double):
    host = jobs.Host(tmp_path)
    with measuring(*FAST, "--job", 4711, env={**double.env, **host.env}) as measured:
        send(double, 1)
        await_samples(double)
        host.run(double, [1, 2], jobs.slurm(4711))
        with double.edit():
            for gpu in double.gpus[1:3]:
                gpu.memory_used = 4 * gpu.memory_used + (8 << 30)
    assert [gpu["tx_bytes"] for gpu in measured.result["gpus"]] == sent(1)[1:3]
    assert measured.result["total"]["tx_bytes"] == sum(sent(1)[1:3])


def test_a_choice_that_matches_nothing_says_so_and_runs_the_command(double):
    result = run("nvlctl", "stat", *PATIENT, "--gpus", 9, "--", "echo", "ran", env=double.env)
    assert result.stdout == "ran\n" and "running the command anyway" in result.stderr
    assert "no GPU" in result.stderr


def test_adapters_are_exact_and_one_that_goes_is_a_lower_bound(tmp_path, double):
    net = adapters.beside(tmp_path, double)
    env = {**double.env, **net.env}
    net.send("mlx5_0", tx=4 * GB)
    with measuring("--interval", 3600, env=env) as measured:
        send(double, 1)
        net.send("mlx5_0", tx=sent(3)[0], rx=4000)
    first = measured.result["gpus"][0]
    assert (first["network"]["tx_bytes"], first["network"]["rx_bytes"]) == (sent(3)[0], 4000)
    assert first["nvlink_sent_ratio"] == 0.25 and first["adapter_errors"] == 0

    with measuring(*FAST, env=env) as measured:
        net.send("mlx5_0", tx=8000)
        net.remove("mlx5_1")
    total = measured.result["total"]["network"]
    assert total["tx_bytes_at_least"] == 8000 and "tx_bytes" not in total


def test_a_daemons_samples_bracket_the_run(double):
    with Daemon(*FAST, env=double.env) as daemon:
        await_samples(double)
        with measuring("--peers", daemon.address) as measured:
            send(double, 1)
    assert [gpu["tx_bytes"] for gpu in measured.result["gpus"]] == sent(1)
    assert measured.result["total"]["accuracy"] == "bracketed"
    assert "errors" not in measured.result["total"]
    assert "not read directly" in measured.result["notes"][0]


def test_a_tray_that_falls_silent_makes_the_total_a_lower_bound():
    with sim_rack(*FAST, count=2) as rack:
        with measuring("--peers", peers(rack)) as measured:
            rack[1].kill()
    result = measured.result
    assert result["simulated"] and "tx_bytes" not in result["total"]
    assert ["tx_bytes" in gpu for gpu in result["gpus"]] == [True] * 4 + [False] * 4
    assert any("tray01/gpu0" in note for note in result["notes"])


def test_a_rack_fits_80_columns_and_ends_with_what_matters():
    report = run("nvlctl", "stat", *PATIENT, "--sim", "gb200-nvl72:gpu-hot", "--", "sleep", 0.3)
    lines = report.stderr.splitlines()
    assert max(map(len, lines)) <= 80
    assert sum(line.startswith("tray") for line in lines) == 2 * 72
    screen = " ".join(" ".join(lines[-30:]).split())
    for words in "SIMULATED", "peaked at", "below the median", "hw-thermal on", "do not add":
        assert words in screen
