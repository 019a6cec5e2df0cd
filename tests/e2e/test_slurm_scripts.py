# SPDX-License-Identifier: GPL-2.0
"""The prolog, health check and epilog, with the real nvlctl and mocks of scontrol and logger."""
import shutil
import socket
import subprocess

import pytest

from harness import BIN, ROOT, nvml
from harness.verdict import check, link_down, only_finding, xid

SCRIPTS = ROOT / "tools/packaging/slurm"
PROLOG, EPILOG, HEALTH_CHECK = "prolog_slurmd", "epilog_slurmd", None


class Site:
    def __init__(self, folder):
        self.folder, self.scripts = folder, SCRIPTS
        self.mock("logger", f'shift 2; if [ $# = 0 ]; then cat; else echo "$*"; fi >>{folder}/log')
        self.set_state("IDLE")
        for name in ("log", "updates"):
            (folder / name).touch()

    def mock(self, name, body):
        (self.folder / name).write_text(f"#!/bin/sh\n{body}\n")
        (self.folder / name).chmod(0o755)

    def set_state(self, state):
        self.mock("scontrol", f'[ "$1" = show ] && echo "   State={state} ThreadsPerCore=1" ||'
                              f' printf "%s\\n" "$@" >>{self.folder}/updates')

    def run(self, context, options="", host="tray00", more="", env=None):
        """As slurmd would: with no PATH. Returns the exit code."""
        settings = self.folder / "settings"
        settings.write_text(
            f"PATH={self.folder}:{BIN}:$PATH\r\nSTATE_DIR={self.folder}/state\nTIMEOUT=100\n"
            f"NVLCTL_OPTIONS='{options}'\nCHECK_OPTIONS='--window 0.1 --kernel-log none'\n"
            + (f"HOST={host}\n" if host else "") + more)
        job = {"SLURM_SCRIPT_CONTEXT": context, "SLURM_JOB_ID": "42"} if context else {}
        return subprocess.run(
            [self.scripts / ("epilog.sh" if context == EPILOG else "check.sh")], timeout=300,
            env={"NVLFABRIC_SLURM_SETTINGS": str(settings), "SLURMD_NODENAME": f"slurm-{host}",
                 "NVLFABRIC_CONFIG": "/dev/null", **job, **(env or {})}).returncode

    def updates(self):
        return (self.folder / "updates").read_text().splitlines()

    def log(self):
        return (self.folder / "log").read_text()


@pytest.fixture
def site(tmp_path):
    return Site(tmp_path)


def culprit(scenario):
    return only_finding(check("--sim", f"gb200-nvl72:{scenario}", "--window", 0.1))["node"]


@pytest.mark.parametrize("context, status", [(PROLOG, 1), (HEALTH_CHECK, 0)])
def test_one_trays_fault_drains_that_tray_alone(site, context, status):
    faulty = culprit("link-down")
    assert faulty not in ("tray00", "tray17")
    for tray in ("tray00", faulty, "tray17"):
        assert site.run(context, "--sim gb200-nvl72:link-down", tray) == status * (tray == faulty)
    update, node, state, reason = site.updates()
    assert (update, node, state) == ("update", f"NodeName=slurm-{faulty}", "State=DRAIN")
    assert reason.startswith(f"Reason=nvlfabric: FAIL [simulated] {faulty} gpu")


@pytest.mark.parametrize("scenario, verdict", [
    ("tray-silent", "unknown"), ("clique-split", "warn"), ("gpu-hot", "warn")])
def test_only_failure_drains_unless_the_site_asks(site, scenario, verdict):
    args = (PROLOG, f"--sim gb200-nvl72:{scenario}", culprit(scenario))
    assert site.run(*args) == 0
    assert site.updates() == [] and f"job 42: {verdict.upper()}" in site.log()
    assert site.run(*args, more=f"DRAIN_ON='fail,{verdict}'") == 1
    assert f"nvlfabric: {verdict.upper()}" in site.updates()[-1]


@pytest.mark.parametrize("body", ["exit 2", "kill -SEGV $$", "exec sleep 600"])
def test_a_broken_nvlctl_is_no_verdict(site, body):
    site.mock("nvlctl", body)
    assert site.run(PROLOG, more="TIMEOUT=1") == 0
    assert site.updates() == [] and "UNKNOWN nvlctl check ended" in site.log()


@pytest.mark.parametrize("context", [PROLOG, EPILOG])
def test_a_mistake_in_the_settings_drains_nothing(site, context):
    assert site.run(context, "--sim gb200-nvl72:switch-failed", more="DRAIN_ON='fail") == 0
    assert site.updates() == []


def test_an_earlier_reason_stays(site):
    site.set_state("IDLE+DRAIN")
    assert site.run(HEALTH_CHECK, "--sim gb200-nvl72:switch-failed") == 0
    assert site.updates() == [] and "already drained" in site.log()


def test_a_node_that_is_powering_down_is_drained(site):
    site.set_state("IDLE+POWER_DOWN")
    site.run(HEALTH_CHECK, "--sim gb200-nvl72:switch-failed")
    assert "State=DRAIN" in site.updates()


def test_the_epilog_logs_what_changed_during_the_job(site, tmp_path):
    double = nvml.Double(tmp_path, "gb200")
    here = {"options": "--source nvml", "host": None, "env": double.env}
    assert site.run(EPILOG, **here) == 0 and site.log() == ""

    assert site.run(PROLOG, **here) == 0
    assert (tmp_path / "state/job-42.json").stat().st_mode & 0o077 == 0
    with double.edit() as machine:
        machine.gpus[2].links[7].counters["link_recoveries"] = 3
        machine.gpus[3].links[1].state = "down"
    assert site.run(EPILOG, **here) == 0

    lines = site.log().splitlines()
    assert all(line.startswith("job 42: ") for line in lines)
    for words in (("gpu2", "nvlink7", "link_recoveries"), ("gpu3", "nvlink1", "down")):
        assert any(all(word in line for word in words) for line in lines), lines
    assert site.updates() == [] and list((tmp_path / "state").iterdir()) == []


def without_a_daemon(site, double, options, timeout=20, source="--source nvml"):
    """A prolog that drains on every verdict but a pass, so that its reason can be read."""
    return site.run(PROLOG, source, host=None, env=double.env,
                    more=f"TIMEOUT={timeout}\nDRAIN_ON='fail warn unknown'\n"
                         f"CHECK_OPTIONS='--kernel-log none {options}'")


@pytest.mark.parametrize("window", ["--window 10m", "--window=3600", "--window 19.5"])
def test_a_long_window_with_no_daemon_reaches_a_verdict(site, tmp_path, window):
    double = nvml.Double(tmp_path, "gb200")
    with double.edit():
        double.gpus[3].links[1].state = "down"
    assert without_a_daemon(site, double, window) == 1
    assert "FAIL" in site.updates()[-1] and "gpu3 nvlink1" in site.updates()[-1]


def test_a_window_shorter_than_the_start_still_sees_errors_grow(site, tmp_path):
    double = nvml.Double(tmp_path, "gb200")
    with double.edit():
        double.gpus[3].links[1].counter_rates["link_recoveries"] = 1000
    assert without_a_daemon(site, double, "--window 0.1") == 1
    assert "FAIL" in site.updates()[-1] and "gpu3 nvlink1" in site.updates()[-1]


def test_a_healthy_tray_passes_in_time_beside_a_peer_that_never_answers(site, tmp_path):
    double = nvml.Double(tmp_path, "gb200")
    with socket.create_server(("127.0.0.1", 0)) as peer:
        source = f"--source nvml --peers 127.0.0.1:{peer.getsockname()[1]}"
        assert without_a_daemon(site, double, "--window 1h", source=source) == 0
    assert site.updates() == []


def test_a_hung_driver_gives_unknown_before_the_time_limit(site, tmp_path):
    double = nvml.Double(tmp_path, "gb200")
    with double.edit() as machine:
        machine.hang = True
    assert without_a_daemon(site, double, "--window 10m --timeout 1") == 1
    assert "UNKNOWN" in site.updates()[-1] and "time limit of 1" in site.updates()[-1]


def test_a_hung_gpu_does_not_hide_its_neighbours_fault(site, tmp_path):
    double = nvml.Double(tmp_path, "gb200")
    with double.edit():
        double.gpus[0].hang = True
        double.gpus[3].links[1].state = "down"
    assert without_a_daemon(site, double, "--window 10m", timeout=8) == 1
    assert "FAIL" in site.updates()[-1] and "gpu3 nvlink1" in site.updates()[-1]


@pytest.mark.parametrize("context, timeout, limit", [
    (PROLOG, "2m", "2m"), (HEALTH_CHECK, "2m", "45"), (HEALTH_CHECK, "0", "45"),
    (HEALTH_CHECK, "30s", "30")])
def test_a_health_check_ends_before_slurm_kills_it(site, context, timeout, limit):
    site.mock("nvlctl", 'echo "WARN $*"; exit 1')
    site.run(context, more=f"TIMEOUT={timeout}")
    assert f" --timeout {limit} " in site.log()


@pytest.mark.parametrize("code, text, status", [
    (13, "pid=7, name=python, Graphics Exception: ESR 0x404600=0x80000002", 0),
    (31, "pid=7, name=python, Ch 00000008, intr 00000000. MMU Fault: ENGINE GRAPHICS", 0),
    (43, "pid=7, name=python, Ch 00000008", 0),
    (137, "pid=7, name=python, RLW_RXPIPE interrupt hit on link 11 on GPU0: PRIV Error", 0),
    (149, link_down("", 5).partition(", ")[2], 1)])
def test_a_jobs_own_xid_drains_nothing(site, tmp_path, code, text, status):
    double, log = nvml.Double(tmp_path, "gb200"), tmp_path / "kern.log"
    log.write_text(f"{xid(double.gpus[1].pci, code, text)}\n" * 3)
    assert site.run(PROLOG, "--source nvml", host=None, env=double.env,
                    more=f"CHECK_OPTIONS='--window 0.1 --kernel-log {log}'") == status
    assert bool(site.updates()) == bool(status)


def test_the_scripts_work_through_links(site, tmp_path):
    site.scripts = tmp_path
    for name in ("check.sh", "epilog.sh"):
        (tmp_path / name).symlink_to(SCRIPTS / name)
    assert site.run(PROLOG, "--sim gb200-nvl72") == 0
    assert (tmp_path / "state/job-42.json").exists()
    assert site.run(EPILOG, "--sim gb200-nvl72") == 0
    assert not (tmp_path / "state/job-42.json").exists()


def test_a_script_that_was_copied_alone_drains_nothing(site, tmp_path):
    site.scripts = tmp_path
    for name in ("check.sh", "epilog.sh"):
        shutil.copy(SCRIPTS / name, tmp_path)
    mocks = {"PATH": str(site.folder)}
    assert [site.run(context, env=mocks) for context in (PROLOG, EPILOG)] == [0, 0]
    assert (site.folder / "log").read_text().count("common.sh, so nothing is checked") == 2
