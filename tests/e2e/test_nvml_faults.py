# SPDX-License-Identifier: GPL-2.0
"""The monitor must not become the problem: GPUs and drivers that hang, vanish and come back."""
import json
import os

import pytest

from harness import BUILD, devices, nvml, ports, run, wait_for
from harness.daemon import Daemon
from harness.nvml import look

ALL_OK = ["ok"] * 4


@pytest.fixture
def double(tmp_path):
    return nvml.Double(tmp_path, nvml.tray(0))


@pytest.fixture
def daemon(double):
    with Daemon("--interval", 0.1, env=double.env) as started:
        wait_for_states(started, ALL_OK)
        yield started


def gpus_when(daemon, condition, what="the GPUs to change"):
    def check():
        status, text = daemon.request("/v1/snapshot")
        gpus = devices(json.loads(text)) if status == 200 else []
        return gpus and condition(gpus) and gpus
    return wait_for(check, what)


def wait_for_states(daemon, states):
    def reached(gpus):
        return [gpu["state"] for gpu in gpus] == states and all(
            "tx_bytes_per_sec" in ports(gpu)[0] for gpu in gpus if gpu["state"] == "ok")
    return gpus_when(daemon, reached, states)


def control(daemon, verb, **options):
    return run("nvlctl", verb, "--socket", daemon.socket, "--config", os.devnull, **options)


def test_a_hung_gpu_grows_old_while_the_others_go_on(double, daemon):
    with double.edit():
        double.gpus[1].hang = True
    first = wait_for_states(daemon, ["ok", "stale", "ok", "ok"])
    later = gpus_when(daemon, lambda gpus: gpus[1]["age_ms"] > first[1]["age_ms"] + 500 and all(
        gpus[i]["sample_ns"] > first[i]["sample_ns"] for i in (0, 2, 3)))
    assert "NVML does not answer" in later[1]["reason"]
    assert not any("tx_bytes_per_sec" in port for port in later[1]["ports"])

    with double.edit():
        double.gpus[1].hang = False
    assert ports(wait_for_states(daemon, ALL_OK)[1])[0]["tx_bytes_per_sec"] == pytest.approx(
        double.gpus[1].links[0].tx, rel=0.05)


def test_a_gpu_hung_from_the_start_holds_up_no_report_and_no_exit(double):
    with double.edit():
        double.gpus[0].hang = True
    gpus = devices(look(double, lambda gpus: [gpu["state"] for gpu in gpus[1:]] == ["ok"] * 3))
    assert [gpu["state"] for gpu in gpus] == ["stale", "ok", "ok", "ok"]
    with Daemon(env=double.env) as daemon:
        wait_for_states(daemon, ["stale", "ok", "ok", "ok"])
        assert daemon.stop() == 0


@pytest.mark.parametrize("error, advice", [(nvml.GPU_IS_LOST, "fallen off the bus"),
                                           (nvml.RESET_REQUIRED, "nvlctl release")])
def test_a_lost_gpu_stays_listed(double, daemon, error, advice):
    with double.edit():
        double.gpus[2].error = error
    lost = wait_for_states(daemon, ["ok", "ok", "lost", "ok"])[2]
    assert (lost["pci"], lost["uuid"]) == (double.gpus[2].pci, double.gpus[2].uuid)
    assert advice in lost["reason"] and len(ports(lost)) == 18
    assert [gpu["state"] for gpu in devices(look(double))] == ["ok", "ok", "lost", "ok"]

    with double.edit():
        double.gpus[2].error = 0
    assert wait_for_states(daemon, ALL_OK)[2]["epoch"] != lost["epoch"]


def test_release_closes_every_handle_and_resume_goes_on(double, daemon):
    before = wait_for_states(daemon, ALL_OK)
    assert double.is_open()
    control(daemon, "release")
    assert not double.is_open()
    control(daemon, "release")

    double.log_calls()
    released = wait_for_states(daemon, ["released"] * 4)
    gpus_when(daemon, lambda gpus: gpus[0]["age_ms"] > released[0]["age_ms"] + 1500)
    assert double.calls() == []

    double.load_driver()
    control(daemon, "resume")
    after = wait_for_states(daemon, ALL_OK)
    assert double.is_open()
    assert [gpu["uuid"] for gpu in after] == [gpu["uuid"] for gpu in before]
    assert all(new["epoch"] > old["epoch"] for new, old in zip(after, before))


def test_release_says_so_when_a_hung_gpu_keeps_a_handle_open(double, daemon):
    with double.edit():
        double.gpus[3].hang = True
    wait_for_states(daemon, ["ok", "ok", "ok", "stale"])
    assert "gpu3 is stuck" in control(daemon, "release", status=1).stderr
    wait_for_states(daemon, ["ok", "ok", "ok", "stale"])

    with double.edit():
        double.gpus[3].hang = False
    wait_for_states(daemon, ALL_OK)
    control(daemon, "release")
    assert not double.is_open()


def test_a_slow_release_goes_on(double):
    with Daemon("--interval", 60, env=double.env) as daemon:
        wait_for_states(daemon, ALL_OK)
        with double.edit() as machine:
            machine.hang = True
        assert "try again" in control(daemon, "release", status=1).stderr
        with double.edit() as machine:
            machine.hang = False
        wait_for(lambda: not double.is_open(), "NVML to close")
        wait_for_states(daemon, ["released"] * 4)


def test_resume_says_so_when_the_driver_is_not_back(double, daemon):
    control(daemon, "release")
    assert daemon.request("/healthz")[0] == 200
    double.unload_driver()
    assert "driver is not loaded" in control(daemon, "resume", status=1).stderr
    double.load_driver()
    wait_for_states(daemon, ALL_OK)


def test_the_driver_comes_and_goes(double):
    double.unload_driver()
    with Daemon("--interval", 0.1, env=double.env) as daemon:
        wait_for(lambda: "driver is not loaded" in daemon.request("/v1/snapshot")[1])
        double.load_driver()
        wait_for_states(daemon, ALL_OK)

        double.unload_driver()
        assert "driver is not loaded" in wait_for_states(daemon, ["stale"] * 4)[0]["reason"]
        wait_for(lambda: not double.is_open(), "the dead handles to be closed")
        status, text = daemon.request("/healthz")
        assert status == 503 and "driver is not loaded" in text
        assert "not sampling" in daemon.process.output().split("nvld: sampling")[-1]

        double.machine.driver = "595.45.04"
        double.load_driver()
        assert "raw_ber" in ports(wait_for_states(daemon, ALL_OK)[0])[0]
        assert daemon.snapshot()["nodes"][0]["driver_version"] == "595.45.04"


def test_a_gpu_keeps_its_name_when_the_driver_returns_without_another(double, daemon):
    addresses = [gpu.pci for gpu in double.gpus]
    del double.gpus[1]
    double.load_driver()
    gpus = wait_for_states(daemon, ["ok", "lost", "ok", "ok"])
    assert [(gpu["name"], gpu["pci"]) for gpu in gpus] == [
        (f"gpu{i}", pci) for i, pci in enumerate(addresses)]


def test_a_link_that_fails_brings_its_errors_with_it(tmp_path):
    double = nvml.Double(tmp_path, "h100-pcie-bridged")
    with Daemon("--interval", 0.2, env=double.env) as daemon:
        wait_for_states(daemon, ["ok"] * 2)
        with double.edit():
            for link in double.gpus[0].links[:4]:
                link.state, link.counters["crc_errors"] = "down", 9
        gpu = gpus_when(daemon, lambda gpus: ports(gpus[0])[0]["state"] != "up")[0]
    for port in ports(gpu)[:4]:
        assert (port["state"], port["counters"]["crc_errors"]) == ("down", 9)
        assert port["peer"]["name"] == "gpu1"


def test_mig_comes_and_goes(double, daemon):
    with double.edit():
        double.gpus[0].mig = True
    gpu = wait_for_states(daemon, ["mig", "ok", "ok", "ok"])[0]
    assert {port.get("state", "unknown") for port in ports(gpu)} == {"unknown"}
    with double.edit():
        double.gpus[0].mig = False
    assert {port["state"] for port in ports(wait_for_states(daemon, ALL_OK)[0])} == {"up"}
    assert not [event for event in daemon.snapshot()["nodes"][0].get("events", [])
                if event.get("to") == "down"]


def test_xids_arrive_as_events(double, daemon):
    assert [gpu["xids"] for gpu in wait_for_states(daemon, ALL_OK)] == [0] * 4
    double.xid(gpu=2, code=149)
    gpus_when(daemon, lambda gpus: [gpu["xids"] for gpu in gpus] == [0, 0, 1, 0])
    assert [(event["code"], event["device"], event["pci"])
            for event in daemon.snapshot()["nodes"][0]["events"] if event["kind"] == "xid"] == [
        (149, "gpu2", "0018:01:00.0")]


@pytest.mark.parametrize("storm", [13, 145])
def test_a_storm_of_xids_neither_hides_a_fault_nor_its_repair(double, daemon, storm):
    def failing():
        report = run("nvlctl", "check", "--json", "--peers", daemon.address, "--node",
                     daemon.snapshot()["nodes"][0]["name"], status=None).stdout
        return [finding.get("device") for finding in json.loads(report)["findings"]
                if finding["severity"] == "fail"]

    with double.edit() as machine:
        machine.events += [{"gpu": 1, "xid": 150}] + [{"gpu": 2, "xid": storm}] * 300
    gpus_when(daemon, lambda gpus: [gpu["xids"] for gpu in gpus] == [0, 1, 300, 0])
    assert failing() == ["gpu1"]
    control(daemon, "release")
    double.machine.events.clear()
    double.load_driver()
    control(daemon, "resume")
    wait_for_states(daemon, ALL_OK)
    assert failing() == []


def test_warnings_of_many_kinds_push_out_no_fault(double, daemon):
    warnings = [137, 144, 145, 146, 147, 148, 159, 166, 170]
    with double.edit() as machine:
        machine.events += [{"gpu": 1, "xid": 150}] + [
            {"gpu": gpu, "xid": xid} for gpu in range(4) for xid in warnings * 2]
    gpus_when(daemon, lambda gpus: [gpu["xids"] for gpu in gpus] == [18, 19, 18, 18])
    assert 150 in [event.get("code") for event in daemon.snapshot()["nodes"][0]["events"]]


def test_an_event_set_that_nvml_spoilt_counts_no_xids(double):
    with double.edit() as machine:
        machine.gpus[2].refuse["nvmlDeviceRegisterEvents"] = 999
    nvml.look(double, lambda gpus: [(gpu["state"], gpu.get("xids")) for gpu in gpus]
              == [("ok", None)] * 4)


def test_state_and_traffic_cost_one_call_and_the_rest_is_read_less_often(tmp_path):
    double = nvml.Double(tmp_path, "b200")

    def samples():
        """The first GPU's calls, cut after each batch of link states."""
        found = [[]]
        for call in double.calls():
            if call.gpu == 0:
                found[-1].append(call)
                if 165 in call.fields:
                    found.append([])
        return len(found) > 16 and found[1:16]

    with Daemon("--interval", 0.2, env=double.env) as daemon:
        wait_for_states(daemon, ["ok"] * 8)
        double.log_calls()
        taken = wait_for(samples)
    assert all({138, 139, 165} <= calls[-1].fields for calls in taken)
    every_sample = ["nvmlGpmSampleGet", "nvmlGpmMetricsGet",
                    "nvmlDeviceGetCurrentClocksEventReasons", "nvmlDeviceGetFieldValues"]
    assert sum([call.symbol for call in calls] == every_sample for calls in taken) >= 3
    assert 2 <= sum(213 in call.fields for calls in taken for call in calls) <= 7
    assert sum(call.symbol == "nvmlDeviceGetUUID" for calls in taken for call in calls) <= 1


def test_check_sees_errors_grow_within_its_default_window(double):
    with double.edit():
        double.gpus[1].links[7].counter_rates["link_recoveries"] = 20
    result = run("nvlctl", "check", "--json", "--source", "nvml", "--kernel-log", "none",
                 env=double.env, status=None)
    finding = json.loads(result.stdout)["findings"][0]
    assert (finding["device"], finding["port"]) == ("gpu1", "nvlink7")


def test_memory_is_flat_over_a_million_samples(tmp_path):
    machine = nvml.machine("h200")
    for gpu in machine.gpus:
        gpu.model, gpu.device_id, gpu.links, gpu.c2c = "NVIDIA X", 0, gpu.links[:1], [nvml.Link()]
        gpu.processes = [(42, "python", 1 << 30)]
    double = nvml.Double(tmp_path, machine)
    result = run(BUILD / "tests/nvml_soak", 1_000_000, env=double.env, timeout=1800)
    samples, warm_bytes, last_bytes = map(int, result.stdout.split())
    assert samples >= 1_000_000
    assert 0 < last_bytes < warm_bytes + 256 * 1024


@pytest.mark.parametrize("verb", [["show", "--source", "nvml"],
                                  ["capture", "-o", "capture.json"]])
@pytest.mark.parametrize("name, error, words", [
    ("gb200", nvml.DRIVER_NOT_LOADED, "driver is not loaded: run 'modprobe nvidia'"),
    ("gb200", nvml.NO_PERMISSION, "no permission to use the GPUs: run as root"),
    ("gb200", nvml.VERSION_MISMATCH, "differ in version: reload the driver"),
    ("gb200", 999, "error 999: see what nvidia-smi"),
    ("no-gpu", 0, "has no GPU: see"),
])
def test_no_nvml_is_one_line_with_cause_and_remedy(tmp_path, verb, name, error, words):
    machine = nvml.machine(name)
    machine.error = error
    result = run("nvlctl", *verb, env=nvml.Double(tmp_path, machine).env, status=1, cwd=tmp_path)
    assert words in result.stderr and result.stderr.count("\n") == 1 and not result.stdout
    assert not list(tmp_path.glob("*.json"))


def test_a_library_that_does_not_load(tmp_path):
    (tmp_path / "libnvidia-ml.so.1").touch()
    result = run("nvlctl", "show", "--source", "nvml", env={"LD_LIBRARY_PATH": str(tmp_path)},
                 status=1)
    assert "no NVIDIA driver" in result.stderr and "--sim" in result.stderr
    told = run("nvlctl", "show", env={"LD_LIBRARY_PATH": str(tmp_path)}, status=1).stderr
    assert "--peers" in told and told.count("--sim") == 1


@pytest.mark.parametrize("verb, status", [("capture", 1), ("selftest", 2)])
def test_a_verb_that_takes_no_simulator_does_not_advise_one(tmp_path, verb, status):
    (tmp_path / "libnvidia-ml.so.1").touch()
    told = run("nvlctl", verb, "-o", "saved.json", env={"LD_LIBRARY_PATH": str(tmp_path)},
               status=status, cwd=tmp_path).stderr
    assert "no NVIDIA driver" in told and told.endswith("): install it\n")


def test_gpus_that_the_user_may_not_open(double):
    with double.edit():
        for gpu in double.gpus[1:]:
            gpu.error = nvml.NO_PERMISSION
    gpus = devices(look(double))
    assert gpus[0]["state"] == "ok" and "no permission" in gpus[1]["reason"]

    with double.edit():
        double.gpus[0].error = nvml.NO_PERMISSION
    assert "no permission" in run("nvlctl", "show", "--source", "nvml", env=double.env,
                                  status=1).stderr


def test_a_later_drivers_recovery_action_is_no_pass(double):
    with double.edit():
        double.gpus[2].recovery_action = 8
    told = run("nvlctl", "check", "--source", "nvml", "--window", 0.1, "--kernel-log", "none",
               env=double.env, status=2).stdout
    assert "gpu2 the driver asks for: action-8" in told
