# SPDX-License-Identifier: GPL-2.0
"""Under nvlctl stat, a command must behave as it does without it."""
import json
import os
import pty
import select
import signal
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from harness import command, run, wait_for
from harness.stat import PATIENT, stat

STAT = ["stat", "--sim", "dgx-h100", *PATIENT]
# The wakeup descriptor gets a byte for each delivery, where Python's handlers would merge them.
COUNTER = """
import os, signal, sys
if sys.argv[1:]:
    os.setpgid(0, 0)
heard, wakeup = os.pipe()
os.set_blocking(wakeup, False)
signal.set_wakeup_fd(wakeup)
for number in signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP, signal.SIGRTMIN:
    signal.signal(number, lambda *_: None)
print("pid", os.getpid(), os.getppid(), flush=True)
while (number := os.read(heard, 1)[0]) != signal.SIGRTMIN:
    print("got", number, flush=True)
"""


def children(pid):
    return [int(child) for child in Path(f"/proc/{pid}/task/{pid}/children").read_text().split()]


def state(pid):
    return Path(f"/proc/{pid}/stat").read_text().rsplit(") ", 1)[1][0]


def test_streams_arguments_and_the_exit_code_pass_through():
    result = run("nvlctl", *STAT, "--", "sh", "-c", 'cat; echo "$@"; echo oops >&2; exit 7', "sh",
                 "--json", "--", "-o", "--help", input="in\n", status=7)
    assert result.stdout == "in\n--json -- -o --help\n"
    assert result.stderr.startswith("oops\n") and "exit code 7" in result.stderr
    assert "SIMULATED" in result.stderr and "whoever caused them" in result.stderr


@pytest.mark.parametrize("number", [signal.SIGKILL, signal.SIGTERM, signal.SIGPIPE])
def test_it_reports_and_then_dies_of_the_commands_signal(number):
    result = subprocess.run(command("nvlctl", [*STAT, "--json", "--", "sh", "-c",
                                               f"kill -{int(number)} $$"]), capture_output=True)
    report = json.loads(result.stderr)
    assert result.returncode == -number and report["signal"] == number
    assert "exit_code" not in report and len(report["gpus"]) == 8


def test_a_command_that_cannot_run_leaves_no_report(tmp_path):
    out, plain = tmp_path / "out", tmp_path / "plain"
    plain.touch()
    assert "No such file" in run("nvlctl", *STAT, "-o", out, "--", "no-such", status=127).stderr
    assert not out.exists()
    out.write_text("the last run")
    assert "denied" in run("nvlctl", *STAT, "-fo", out, "--", plain, status=126).stderr
    assert out.read_text() == "the last run"


def test_the_command_inherits_what_stat_did_and_nothing_else(tmp_path):
    def inherit():
        signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGUSR2})
        for number in signal.SIGHUP, signal.SIGCHLD:
            signal.signal(number, signal.SIG_IGN)
        os.close(0)

    with open(os.devnull) as extra:
        for probe in (["grep", "^Sig[BI]", "/proc/self/status"], ["ls", "/proc/self/fd"], ["env"]):
            wrapped = command("nvlctl", [*STAT, "-fo", tmp_path / "out", "--", *probe])
            bare, measured = (subprocess.check_output(words, preexec_fn=inherit,
                                                      pass_fds=[extra.fileno()])
                              for words in (probe, wrapped))
            assert measured == bare, probe
    wrapped = command("nvlctl", [*STAT, "--", "sh", "-c", "exit 9"])
    assert subprocess.run(wrapped, preexec_fn=inherit, capture_output=True).returncode == 9


def to_stat(pid, number):
    os.kill(pid, number)


def to_each_process(pid, number):
    """As Slurm does, through the job's cgroup."""
    everyone = [pid, *children(pid)]
    # Holding stat back keeps this loop ahead of it on a loaded machine.
    os.kill(pid, signal.SIGSTOP)
    wait_for(lambda: state(pid) == "T")
    for member in everyone:
        os.kill(member, number)
    os.kill(pid, signal.SIGCONT)


def by_name(pid, number):
    """What pkill and pkill -f would find of these processes."""
    for member in pid, *children(pid):
        if any(b"nvlctl" in Path(f"/proc/{member}/{name}").read_bytes()
               for name in ("comm", "cmdline")):
            os.kill(member, number)


@pytest.mark.parametrize("send, own_group", [
    (to_stat, False), (os.killpg, False), (os.killpg, True), (to_each_process, False),
    (by_name, False)])
def test_a_signal_reaches_the_command_once(spawn, send, own_group):
    process = spawn("nvlctl", *STAT, "--", sys.executable, "-c", COUNTER, *["own"] * own_group,
                    start_new_session=True)
    wait_for(lambda: "pid" in process.output())
    wait_for(lambda: any("witness" in Path(f"/proc/{child}/comm").read_text()
                         for child in children(process.pid)))
    numbers = [signal.SIGINT, signal.SIGTERM, signal.SIGUSR1, signal.SIGHUP]
    for number in numbers:
        send(process.pid, number)
        wait_for(lambda: f"got {int(number)}\n" in process.output(), number.name)
    # Real-time signals come after the others, so this follows any second delivery.
    process.send_signal(signal.SIGRTMIN)
    assert process.wait(60) == 0
    assert process.output().count("got ") == len(numbers) and "exit code 0" in process.output()


class Shell:
    """An interactive bash on a terminal of its own."""

    def __init__(self):
        self.terminal, other = pty.openpty()
        self.process = subprocess.Popen(["setsid", "-c", "bash", "--norc", "--noediting", "-i"],
                                        stdin=other, stdout=other, stderr=other,
                                        env={**os.environ, "HISTFILE": ""})
        os.close(other)
        self.seen = ""

    def type(self, keys, expected):
        start = len(self.seen)
        os.write(self.terminal, keys.encode())

        def shown():
            while select.select([self.terminal], [], [], 0)[0]:
                self.seen += os.read(self.terminal, 65536).decode()
            return expected in self.seen[start:]
        wait_for(shown, repr(expected))

    def close(self):
        os.close(self.terminal)
        self.process.wait(60)


def test_ctrl_c_ctrl_z_and_fg_in_a_real_shell(tmp_path):
    (tmp_path / "counter.py").write_text(COUNTER)
    shell = Shell()
    try:
        line = " ".join(command("nvlctl", [*STAT, "--", sys.executable, tmp_path / "counter.py"]))
        shell.type(line + "\n", "pid ")
        shell.type("\x03", "got 2")
        child, wrapper = map(int, shell.seen.split("pid ")[1].split()[:2])
        shell.type("\x1a", "Stopped")
        assert state(child) == state(wrapper) == "T"
        shell.type("fg\n", "counter.py")
        wait_for(lambda: "T" not in (state(child), state(wrapper)))
        os.kill(wrapper, signal.SIGRTMIN)
        shell.type("", "whoever caused them")
        assert shell.seen.count("got 2") == 1
    finally:
        shell.close()


def test_a_command_that_a_debugger_stops_does_not_stop_stat(spawn):
    process = spawn("nvlctl", *STAT, "--", "sh", "-c", "echo $$; kill -STOP $$")
    child = int(wait_for(process.output))
    wait_for(lambda: state(child) == "T")
    os.kill(child, signal.SIGCONT)
    assert process.wait(60) == 0


def test_with_no_gpu_the_command_still_runs(tmp_path):
    result = run("nvlctl", "stat", *PATIENT, "--json", "-o", "-", "--source", "daemon", "--socket",
                 tmp_path / "none", "--", "sh", "-c", "exit 4", status=4)
    report = json.loads(result.stdout)
    assert "running the command anyway" in result.stderr
    assert report["gpus"] == [] and report["notes"][0].startswith("not measured")
    assert report["total"]["accuracy"] == "unknown" and "tx_bytes" not in report["total"]


@pytest.mark.parametrize("args, status, cause", [
    (["-o", "no/such/folder"], 1, "No such file"),
    (["-o", "taken"], 1, "--force"),
    (["-o", "."], 1, "directory"),
    (["-o", "fifo"], 1, "cannot write fifo"),
    (["-o", "50%"], 2, "% must be followed by"),
    (["-o", "new", "--sim", "nonsense"], 2, "nonsense"),
    (["--from", "+1s"], 2, "for a recording"),
    (["--gpus", ""], 2, "--gpus"),
    (["taken"], 2, "'taken' before --"),
])
def test_a_mistake_is_found_before_the_command_runs(tmp_path, args, status, cause):
    (tmp_path / "taken").write_text("kept")
    os.mkfifo(tmp_path / "fifo")
    result = run("nvlctl", *STAT, *args, "--", "touch", "ran", cwd=tmp_path, status=status)
    assert cause in result.stderr and result.stderr.count("\n") == 1
    assert sorted(path.name for path in tmp_path.iterdir()) == ["fifo", "taken"]
    assert (tmp_path / "taken").read_text() == "kept"


def test_a_full_disk_costs_neither_the_report_nor_the_exit_code():
    result = run("nvlctl", *STAT, "-o", "/dev/full", "--", "sh", "-c", "exit 5", status=5)
    assert "No space left" in result.stderr and "8 GPUs" in result.stderr


def test_a_closed_pipe_does_not_change_the_exit_code():
    reader, writer = os.pipe()
    os.close(reader)
    assert subprocess.run(command("nvlctl", [*STAT, "--", "true"]), stderr=writer).returncode == 0
    os.close(writer)


def test_a_warning_to_a_closed_pipe_does_not_kill_the_command(tmp_path):
    reader, writer = os.pipe()
    os.close(reader)
    words = command("nvlctl", [*STAT, "--gpus", "99", "--", "touch", tmp_path / "ran"])
    assert subprocess.run(words, stderr=writer).returncode == 0 and (tmp_path / "ran").exists()
    os.close(writer)


@pytest.mark.parametrize("args, names", [
    (["-o", "run.json"], ["run.0.json", "run.1.json", "run.2.json"]),
    (["-o", "%h.json"], [f"HOST.{task}.json" for task in range(3)]),
    (["-o", "%j-%t%%.json"], [f"4711-{task}%.json" for task in range(3)]),
    (["-o", "run.json", "--append"], ["run.json"]),
])
def test_the_tasks_of_a_job_write_at_once(spawn, tmp_path, args, names):
    step = {"SLURM_JOB_ID": "4711", "SLURM_STEP_NUM_TASKS": "3"}
    tasks = [spawn("nvlctl", *STAT, "--json", *args, "--", "true", cwd=tmp_path,
                   env={**step, "SLURM_PROCID": str(task)}) for task in range(3)]
    assert [task.wait(60) for task in tasks] == [0, 0, 0]
    host = socket.gethostname().split(".")[0]
    written = sorted(tmp_path.iterdir())
    assert [path.name for path in written] == [name.replace("HOST", host) for name in names]
    assert [json.loads(line)["exit_code"] for path in written
            for line in path.read_text().splitlines()] == [0, 0, 0]
    joined = stat(tmp_path)
    assert len(joined["gpus"]) == 8 and any("3 tasks" in note for note in joined["notes"])


def test_a_batch_script_is_one_task(tmp_path):
    run("nvlctl", *STAT, "-o", "run.txt", "--", "true", "\x1b[2J", cwd=tmp_path,
        env={"SLURM_PROCID": "0", "SLURM_NTASKS": "72"})
    assert (tmp_path / "run.txt").read_text().startswith("Run: true ?[2J\n")
