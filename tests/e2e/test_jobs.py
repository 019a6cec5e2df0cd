# SPDX-License-Identifier: GPL-2.0
"""The job, user and rank of each GPU process, from a made-up /proc and from the real one."""
import contextlib
import json
import os
import pwd
import shutil
import subprocess

import pytest

from harness import BIN, devices, jobs, nvml, run, show, wait_for
from harness.daemon import Daemon
from harness.selftest import AGREE, Host, small
from harness.verdict import check

SLUID = "sEKNKTV3WPV500"
JOB = {"kind": "slurm", "id": "4711"}
OWNER_KEYS = ("job", "user", "rank")

needs_root = pytest.mark.skipif(os.getuid() != 0, reason="it takes root to be another user")


class Tray(jobs.Host):
    def __init__(self, folder):
        super().__init__(folder)
        self.double = nvml.Double(folder, "gb200")
        self.env.update(self.double.env)

    def add(self, cgroup, gpu=0, **options):
        pid = self.start(cgroup, **options)
        self.list(pid, gpu)
        return pid

    def list(self, pid, gpu=0):
        with self.double.edit():
            jobs.put_on_gpu(self.double.gpus[gpu], pid)

    def block(self, path):
        """Whoever opens it waits for ever."""
        (self.root / path).unlink()
        os.mkfifo(self.root / path)

    def daemon(self):
        return Daemon("--interval", 0.1, "--config", self.config, env=self.double.env)

    def look(self):
        return show("--source", "nvml", env=self.env)


@pytest.fixture
def tray(tmp_path):
    return Tray(tmp_path)


def owners(snapshot, keys=OWNER_KEYS):
    return [tuple(process.get(key) for key in keys)
            for gpu in devices(snapshot) for process in gpu.get("processes", [])]


def gaps(snapshot):
    return [gap for gpu in devices(snapshot) for gap in gpu.get("gaps", [])
            if gap["reading"] == "jobs"]


def expect(look, wanted, keys=OWNER_KEYS):
    """The first snapshot whose processes are these. Lookups are not awaited for long."""
    seen = []

    def attempt():
        seen[:] = [look()]
        return owners(seen[0], keys) == wanted
    with contextlib.suppress(AssertionError):
        wait_for(attempt, timeout=30)
    assert owners(seen[0], keys) == wanted
    return seen[0]


def expect_gap(look, words, wanted):
    snapshot = wait_for(lambda: (seen := look()) and words in str(gaps(seen)) and seen, words)
    assert owners(snapshot) == wanted
    return gaps(snapshot)[0]


def test_one_report_with_no_daemon_names_jobs_pods_users_and_ranks(tray):
    tray.run(tray.double, [0, 1], jobs.slurm(4711), first_rank=6)
    tray.run(tray.double, [2], tray.pod("team", "worker-0"), user=70123)
    tray.add(jobs.LOGIN, 3, user="carol", name="a) S 1 (b")
    [folder] = (tray.root / "var/log/pods").iterdir()
    pod = {"kind": "pod", "id": folder.name.split("_")[2], "name": "team/worker-0"}
    assert not gaps(expect(tray.look, [(JOB, "alice", 6), (JOB, "alice", 7), (pod, "70123", 0),
                                       (None, "carol", None)]))
    shutil.rmtree(tray.root / "var")
    del pod["name"]
    expect(tray.look, [(JOB,), (JOB,), (pod,), (None,)], ["job"])


def test_the_innermost_launcher_gives_the_rank(tray):
    srun = {"SLURM_PROCID": 1}
    cases = [
        (0, {**srun, "LOCAL_RANK": 1, "RANK": 5, "GROUP_RANK": 1}, 5),
        (0, {"RANK": 5, **srun}, 5),
        (0, {**srun, "OMPI_COMM_WORLD_RANK": 6, "PMIX_RANK": 7}, 6),
        (0, {"PMI_RANK": 3, **srun, "PMIX_RANK": 2}, 2),
        (0, {**srun, "PMI_RANK": 3}, 3),
        (0, {"BIG": "x" * 300000, **srun, "RANK": "high"}, 1),
        (0, {"NOTE": "x" * 58 + "RANK=3\nRANK=4", "XRANK": 1, "RANK": -1}, None),
        (0, {"RANK": 2**40}, None),
        ("batch", {"SLURM_PROCID": 0}, None),
        ("batch", {"SLURM_PROCID": 0, "RANK": 2}, 2)]
    for step, environ, _ in cases:
        tray.add(jobs.slurm(4711, step), environ=environ)
    expect(tray.look, [(rank,) for _, _, rank in cases], ["rank"])


def test_a_sluid_gets_its_number_only_from_roots_slurmstepd(tray):
    def step(number, *stepds):
        pids = [tray.start("0::/\n", user, title=title) for user, title in stepds]
        tray.put(f"sys/fs/cgroup{jobs.SLURM_SCOPE}/{SLUID}/step_{number}/slurm/cgroup.procs",
                 "".join(f"{pid}\n" for pid in pids))
        tray.add(jobs.slurm(SLUID, number), title="slurmstepd: [666.0]",
                 environ={"SLURM_JOB_ID": 666})

    step(0, ("alice", "slurmstepd: [666.0]"), ("root", "slurmstepd: [4711.0]"))
    step("batch", ("root", "slurmstepd-wlm: [4711.batch]"))
    step(1, ("alice", "slurmstepd: [666.1]"), ("root", "sleep [5.1]"))
    step(2)
    expect(tray.look, [(JOB,), (JOB,), *2 * [({"kind": "slurm", "id": SLUID},)]], ["job"])


def test_names_stay_text(tray):
    tray.add(tray.pod("a\x1b[2J", "b\nc"), user="m\x1b]0;x\x07")
    snapshot = expect(tray.look, [("m?]0;x?",)], ["user"])
    assert owners(snapshot)[0][0]["name"] == "a?[2J/b?c"


def vanish(tray, pid):
    shutil.rmtree(tray.root / f"proc/{pid}")


def hide(tray, pid):
    vanish(tray, pid)
    vanish(tray, 2)


def reuse(tray, pid):
    tray.start(jobs.slurm(666), "mallory", pid=pid, start_ticks=10**13)


@pytest.mark.parametrize("spoil, cause, words", [
    (vanish, "failed", "ended before"), (reuse, "failed", "ended before"),
    (hide, "refused", "hidepid"),
    (lambda tray, pid: shutil.rmtree(tray.root / "proc/self"), "refused", "/proc hides"),
    (lambda tray, pid: tray.put(f"proc/{pid}/stat", "junk"), "failed", "cannot be read"),
    (lambda tray, pid: tray.put(f"proc/{pid}/cgroup", ""), "failed", "cannot be read"),
    (lambda tray, pid: tray.block(f"proc/{pid}/cgroup"), "failed", "not answered"),
    (lambda tray, pid: tray.enter_namespace("pid"), "refused", "PID namespace")])
def test_what_cannot_be_read_is_unknown_and_a_gap(tray, spoil, cause, words):
    spoil(tray, tray.add(jobs.slurm(4711), environ={"RANK": 1}))
    assert expect_gap(tray.look, words, [(None, None, None)])["cause"] == cause


def test_a_job_that_is_unknown_is_noted_and_stops_no_pass(tray):
    tray.add("0::/system.slice/slurmd.service\n", user=1234)
    expect_gap(tray.look, "not in a cgroup that proves its job", [(None, "1234", None)])
    verdict = check("--source", "nvml", env=tray.env)
    assert verdict["verdict"] == "pass" and "proves its job" in str(verdict["notes"])


def test_other_namespaces_hide_a_cgroups_top_and_other_users(tray):
    tray.add("0::/../../step_1/user/task_0\n", user=65534)
    tray.enter_namespace("cgroup")
    tray.enter_namespace("user")
    expect_gap(tray.look, "cgroup namespace", [(None, None, None)])


def test_a_stuck_environment_and_a_stuck_directory_hold_up_nothing_else(tray):
    stuck = tray.add(jobs.slurm(4711))
    tray.block(f"proc/{stuck}/environ")
    later = tray.start(jobs.slurm(4711), environ={"RANK": 1})
    tray.block("etc/passwd")
    expect(tray.look, [(JOB, "1001", None)])
    with tray.daemon() as daemon:
        expect(daemon.snapshot, [(JOB, "1001", None)])
        tray.list(later, 1)
        snapshot = expect(daemon.snapshot, [(JOB, "1001", None), (JOB, "1001", 1)])
        assert all(gpu["state"] == "ok" for gpu in devices(snapshot))
        assert daemon.stop() == 0


def test_a_process_is_looked_up_once_until_another_has_its_pid(tray):
    pid = tray.add(jobs.slurm(4711), environ={"RANK": 1})
    with tray.daemon() as daemon:
        expect(daemon.snapshot, [(JOB, "alice", 1)])
        tray.start(jobs.slurm(1), "bob", {"RANK": 2}, pid=pid)
        tray.add(jobs.LOGIN, user="carol")
        expect(daemon.snapshot, [(JOB, "alice", 1), (None, "carol", None)])

        tray.start(jobs.slurm(2), "bob", pid=pid, start_ticks=200)
        tray.add(jobs.LOGIN, user="dave")
        expect(daemon.snapshot, [({"kind": "slurm", "id": "2"}, "bob", None),
                                 (None, "carol", None), (None, "dave", None)])
        tray.end(tray.double, [0])
        expect(daemon.snapshot, [])


def test_with_no_process_list_nothing_is_looked_up(tray):
    tray.add(jobs.slurm(4711))
    tray.config.write_text(tray.setting + "[nvml]\nlist_processes = no\n")
    text = run("nvlctl", "show", "--json", "--source", "nvml", env=tray.env).stdout
    assert not any(f'"{key}"' in text for key in (*OWNER_KEYS, "jobs"))


@pytest.fixture
def sleeper():
    """Starts real processes, which have a secret and a rank."""
    if os.readlink("/proc/self/ns/pid") != f"pid:[{jobs.HOST_NAMESPACES['pid']}]":
        pytest.skip("this is not the host's PID namespace")
    started = []

    def start(rank, **options):
        started.append(subprocess.Popen(["/bin/sleep", "600"], **options,
                                        env={"TOKEN": "hunter2", "RANK": str(rank)}))
        return started[-1]
    yield start
    for process in started:
        process.kill()
        process.wait()


def test_a_real_process_gives_way_to_one_with_the_same_memory(tmp_path, sleeper):
    double, first, second = nvml.Double(tmp_path, "gb200"), sleeper(3), sleeper(4)
    user = pwd.getpwuid(os.getuid()).pw_name
    with double.edit():
        jobs.put_on_gpu(double.gpus[0], first.pid)
    snapshot = expect(lambda: nvml.look(double), [(user, 3)], ["user", "rank"])
    assert "hunter2" not in str(snapshot)

    with Daemon("--interval", 0.1, env=double.env) as daemon:
        expect(daemon.snapshot, [(first.pid, user)], ["pid", "user"])
        with double.edit():
            double.gpus[0].processes = [(second.pid, "python", jobs.PROCESS_BYTES)]
        first.kill()
        first.wait()
        expect(daemon.snapshot, [(second.pid, user)], ["pid", "user"])


def test_a_selftest_keeps_no_user_job_or_rank(tmp_path, sleeper):
    machine = small("gb200")
    jobs.put_on_gpu(machine.gpus[0], sleeper(3).pid)
    result = Host(tmp_path, machine).selftest(AGREE)
    sent = result.path.read_text() + result.stdout + result.stderr
    assert '"processes"' in sent
    assert not any(word in sent for word in ("hunter2", *(f'"{key}"' for key in OWNER_KEYS)))


@needs_root
@pytest.mark.parametrize("words, setup", [
    ("hidepid", "mount -t proc -o hidepid=1 proc /proc"),
    ("hidepid", "mount -t proc -o hidepid=2 proc /proc"),
    ("PID namespace", "set -- unshare --pid --fork --mount-proc \"$@\"")])
def test_a_real_proc_that_hides_a_process(tmp_path, sleeper, words, setup):
    if run("unshare", "--mount", "--pid", "--fork", "true", status=None).returncode:
        pytest.skip("this machine allows no new namespaces")
    double = nvml.Double(tmp_path, "gb200")
    with double.edit():
        jobs.put_on_gpu(double.gpus[0], sleeper(3, user=1, group=1).pid)
    # Root without its capabilities and its group can still reach the build folder.
    powerless = ("setpriv", "--regid", 2, "--clear-groups", "--bounding-set", "-all")

    def look():
        return json.loads(run("unshare", "--mount", "sh", "-ec", f'{setup}; exec "$@"', "sh",
                              *powerless, BIN / "nvlctl", "show", "--json", "--source", "nvml",
                              env=double.env).stdout)
    assert expect_gap(look, words, [(None, None, None)])["cause"] == "refused"


@needs_root
def test_the_daemon_knows_another_users_name_but_not_the_rank(tmp_path, sleeper):
    double = nvml.Double(tmp_path, "gb200")
    with double.edit():
        jobs.put_on_gpu(double.gpus[0], sleeper(3, user=1).pid)
    with Daemon("--interval", 0.1, env=double.env) as daemon:
        expect(daemon.snapshot, [(pwd.getpwuid(1).pw_name, None)], ["user", "rank"])
