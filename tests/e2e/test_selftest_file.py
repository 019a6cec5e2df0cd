# SPDX-License-Identifier: GPL-2.0
"""What nvlctl selftest measures, and the file that it saves."""
import copy
import json
import os
import re
import shutil
import tempfile
import types
import uuid
from pathlib import Path

import pytest

from harness import BIN, devices, nvml, ports, run
from harness.selftest import AGREE, DIFFER, INCOMPLETE, Host, Result, small

NOBODY = 65534
needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing users needs root")


def replayed(result):
    return devices(nvml.look(types.SimpleNamespace(env=nvml.replay_env(result.path))))


def texts(result):
    return {each["command"].removeprefix("nvidia-smi "): each["output"]
            for each in result.saved["nvidia_smi"]}


def test_the_file_is_not_taken_for_a_log_but_its_text_gives_the_verdict(tmp_path):
    machine = nvml.machine("vr")
    machine.gpus[1].links[4].state = "down"
    result = Host(tmp_path, machine).selftest(AGREE)
    for command in (["nvlctl", "explain"], ["nvlctl", "show", "--replay"],
                    ["nvltop", "-1", "--replay"]):
        refusal = run(*command, result.path, status=None)
        assert refusal.returncode and "is a capture" in refusal.stdout + refusal.stderr
    text = "".join(texts(result).values())
    assert "gpu1 nvlink4 down" in run("nvlctl", "explain", input=text, status=2).stdout


def test_the_file_replays_and_holds_nvidia_smis_text(tmp_path):
    machine = nvml.tray(3)
    machine.gpus[0].links[5].state = "down"
    host = Host(tmp_path, machine)
    result = host.selftest(AGREE, "--keep-identity")

    assert (result.file["format"], result.file["version"], result.saved["version"],
            result.file["identifying"]) == ("nvlfabric-capture", 1, 1, True)
    assert not result.path.stat().st_mode & 0o007 and "are the real ones" in result.stderr
    for arguments in ("-q", "nvlink -s", "nvlink -R", "c2c -s", "topo -m"):
        assert texts(result)[arguments] == host.smi.texts[arguments]
    gpus = replayed(result)
    assert [gpu["uuid"] for gpu in gpus] == [gpu.uuid for gpu in machine.gpus]
    assert ports(gpus[0])[5]["state"] == "down"
    assert ports(gpus[1])[2]["tx_bytes_per_sec"] == pytest.approx(machine.gpus[1].links[2].tx,
                                                                  rel=0.01)


def identifiers(machine):
    for gpu in machine.gpus:
        in_bytes = [gpu.chassis_serial.encode(), uuid.UUID(gpu.fabric.cluster_uuid).bytes,
                    gpu.fabric_guid.to_bytes(8, "little")]
        yield from (gpu.uuid, gpu.serial, gpu.chassis_serial, gpu.fabric.cluster_uuid,
                    f"{gpu.fabric_guid:016x}")
        yield from ("[" + ",".join(map(str, value)) for value in in_bytes)


def test_identifiers_are_replaced_everywhere_and_alike(tmp_path):
    ours = small("gb200")
    ours.gpus[0].processes = [(4242, "/home/alice/secret-model", 1 << 33)]
    theirs = copy.deepcopy(ours)
    # What only nvidia-smi knows, or knows differently, is no less private.
    theirs.gpus[0].processes.append((4243, "python -c 'import secret\nName: secret\nalice'", 1))
    odd = theirs.gpus[1]
    odd.uuid, odd.fabric_guid = "GPU-0badc0de-1111-4222-8333-444444444444", 0xfeedfacecafe
    odd.serial, odd.chassis_serial = "1657777777777", "1938888888888"
    odd.fabric.cluster_uuid = "d34db33f-1234-5678-9abc-def012345678"
    host = Host(tmp_path, ours, theirs)
    host.smi.answer("topo -m", f"board {ours.gpus[0].serial} failed\n"
                               "MIG 1g (UUID: MIG-5ec2e7aa-1111-2222-3333-444444444444)\n")
    pdis = re.findall(r"PDI +: (\S+)", host.smi.texts["-q"])
    result = host.selftest(DIFFER)

    assert len(pdis) == 2 and len(result.comparison["differences"]) == 5
    sent = result.path.read_text() + result.stdout + result.stderr
    for secret in (*identifiers(ours), *identifiers(theirs), *pdis, "alice", "secret", "5ec2e7aa"):
        assert secret not in sent
    assert all(entry["nvidia_smi"] not in entry["ours"]
               for entry in result.comparison["differences"])

    gpu, query = replayed(result)[0], texts(result)["-q"]
    for label, value in {"GPU UUID": gpu["uuid"], "Serial Number": gpu["serial"],
                         "Chassis Serial Number": gpu["chassis_serial"],
                         "GPU Fabric GUID": gpu["fabric_guid"],
                         "ClusterUUID": gpu["fabric"]["cluster_uuid"],
                         "Name": gpu["processes"][0]["name"]}.items():
        assert re.search(rf"^ +{label} +: (.*)", query, re.M)[1] == value
    assert texts(result)["nvlink -s"].startswith(f"GPU 0: NVIDIA GB200 (UUID: {gpu['uuid']})\n")
    assert len(query.splitlines()) == len(host.smi.texts["-q"].splitlines()) - 2


def test_what_identifies_nothing_is_left_alone(tmp_path):
    host = Host(tmp_path, small("h100"))
    result = host.selftest(AGREE)
    changed = set(host.smi.texts["-q"].splitlines()) - set(texts(result)["-q"].splitlines())
    assert {line.split(":")[0].strip() for line in changed} == {
        "Serial Number", "GPU UUID", "GPU PDI"}


def test_bytes_that_are_no_text_do_not_spoil_the_file(tmp_path):
    host = Host(tmp_path, small("a100"))
    host.smi.answer("topo -m", "a\0b\udcffc\x1b[2J\n", status=9)
    result = host.selftest(AGREE)
    assert texts(result)["topo -m"] == "a?b?c\x1b[2J\n" and "\x1b" not in result.stdout


def test_the_cost_of_each_call(tmp_path):
    machine = small("gb200")
    machine.gpus[0].latency_us = machine.gpus[1].latency_us = 20_000
    result = Host(tmp_path, machine).selftest(AGREE)
    costs = {cost["call"]: cost for cost in result.saved["costs"]}

    traffic = costs["nvmlDeviceGetFieldValues 164-167,138-141,201-204"]
    assert traffic["count"] == 8 and traffic["max_us"] >= traffic["median_us"] >= 20_000
    assert costs["nvmlDeviceGetUUID"]["count"] == 2 and costs["nvmlInit_v2"]["count"] == 1
    assert "nvmlDeviceGetNvLinkErrorCounter" not in costs
    medians = [cost["median_us"] for cost in result.saved["costs"]]
    assert medians == sorted(medians, reverse=True)
    assert re.search(rf"^ +{traffic['median_us'] / 1000:.3f} .* 8  {traffic['call']}$",
                     result.stdout, re.M)

    memory = result.saved["memory"]
    added = memory["after"]["resident_bytes"] - memory["before"]["resident_bytes"]
    assert added > 0 and f"added {added / 2**20:.1f} MiB resident" in result.stdout


def idle(machine):
    for gpu in machine.gpus:
        for link in gpu.links:
            link.tx = link.rx = 0
    return machine


def test_how_often_the_byte_counters_move(tmp_path):
    machine = idle(small("gb200"))
    # At 4 KiB a second, the counter in KiB moves every 250 ms and the one in bytes all the time.
    machine.gpus[1].links[7].tx = 4096
    result = Host(tmp_path, machine).selftest(AGREE, "--duration", 2)
    quiet, busy = ({counter["field"]: counter for counter in gpu["counters"]}
                   for gpu in result.saved["byte_counters"]["gpus"])

    assert {counter["result"] for counter in quiet.values()} == {"idle"}
    assert (busy[138]["result"], busy[138]["link"]) == ("periodic", 7)
    assert busy[138]["change_interval_us"] == pytest.approx(250_000, rel=0.3)
    assert busy[202]["result"] == "every-reading"
    assert "gpu1 payload KiB: about every" in result.stdout
    assert "gpu1 NVLink 5 bytes: at every reading" in result.stdout
    assert "seem to be idle" not in result.stdout


def test_idle_links_give_no_interval(tmp_path):
    result = Host(tmp_path, idle(small("h100"))).selftest(AGREE)
    counters = result.saved["byte_counters"]["gpus"][0]["counters"]
    assert [counter["result"] for counter in counters] == ["idle", "idle", "unsupported"]
    assert not any("change_interval_us" in counter for counter in counters)
    assert "gpu0 payload KiB: cannot tell" in result.stdout and "seem to be idle" in result.stdout


@pytest.fixture
def public():
    """A folder that any user may use."""
    with tempfile.TemporaryDirectory() as folder:
        os.chmod(folder, 0o777)
        yield Path(folder)


def publish(folder):
    for path in folder.rglob("*"):
        path.chmod(0o777)


def restricted(machine):
    for gpu in machine.gpus:
        gpu.refuse = {"nvmlGpmSampleGet": nvml.NO_PERMISSION, 221: nvml.NO_PERMISSION,
                      "nvmlDeviceGetSerial": nvml.NOT_SUPPORTED}
    return machine


def driver_for_nobody(host, public, machine):
    """Root finds the double in a private folder. Others find a copy that reads another variable."""
    private = host.smi.folder
    shutil.copy(nvml.LIBRARY, private)
    (public / nvml.LIBRARY.name).write_bytes(
        nvml.LIBRARY.read_bytes().replace(b"NVML_DOUBLE\0", b"NVML_NOBODY\0"))
    double = nvml.Double(public, machine)
    publish(public)
    return {"LD_LIBRARY_PATH": f"{private}:{public}", "NVML_NOBODY": str(double.path)}


@needs_root
def test_root_learns_what_needs_root_from_an_unprivileged_child(tmp_path, public):
    host = Host(tmp_path, small("gb200"))
    result = host.selftest(AGREE, env=driver_for_nobody(host, public, restricted(small("gb200"))))
    assert result.saved["privileges"] == {"root": True, "refused": [], "root_only": [
        "nvmlDeviceGetSerial", "field 221", "nvmlGpmSampleGet"]}
    assert "nobody:\n    nvmlDeviceGetSerial, field 221, nvmlGpmSampleGet\n" in result.stdout


@needs_root
@pytest.mark.parametrize("error, printed", [
    (0, "not for the user nobody: nothing"),
    (nvml.NO_PERMISSION, "As the user nobody: no permission to use the GPUs")])
def test_all_or_nothing_needs_root(tmp_path, public, error, printed):
    host, machine = Host(tmp_path, small("a100")), small("a100")
    machine.error = error
    result = host.selftest(AGREE, env=driver_for_nobody(host, public, machine))
    assert printed in result.stdout
    assert result.saved["privileges"].get("root_only") == (None if error else [])


def test_a_user_learns_what_was_refused(public):
    host = Host(public, restricted(small("gb200")))
    shutil.copy(nvml.LIBRARY, public)
    shutil.copy(BIN / "nvlctl", public)
    publish(public)
    user = {} if os.geteuid() else {"user": NOBODY, "group": NOBODY, "extra_groups": []}
    result = Result(run(public / "nvlctl", "selftest", "--duration", 0.5, "-o", host.path,
                        env={**host.env, "LD_LIBRARY_PATH": str(public)}, **user), host.path)
    assert result.saved["privileges"] == {"root": False,
                                          "refused": ["field 221", "nvmlGpmSampleGet"]}
    assert "Refused to this user:\n    field 221, nvmlGpmSampleGet\n" in result.stdout


def test_the_default_name_and_standard_output(tmp_path):
    host = Host(tmp_path, small("a100"))
    stderr = host.run(AGREE, cwd=tmp_path).stderr
    (path,) = tmp_path.glob("nvlfabric-selftest-*Z.json")
    assert f"saved {path.name};" in stderr

    piped = host.run(AGREE, "-o", "-")
    assert json.loads(piped.stdout)["selftest"]["verdict"] == "agree" and "AGREE" in piped.stderr


def test_errors_leave_files_alone_and_run_nothing(tmp_path):
    host = Host(tmp_path, small("a100"))
    host.path.write_text("precious")
    host.double.log_calls()
    for args, message in {("-o", host.path): "add --force",
                          ("-o", tmp_path / "no/such.json"): "such.json: No such file or directory",
                          ("-o", host.path / "x"): "Not a directory",
                          ("-o", "-", "--timeout", "never"): "--timeout"}.items():
        assert message in host.run(INCOMPLETE, *args).stderr
    assert host.double.calls() == []

    host.double.unload_driver()
    failed = host.run(INCOMPLETE, "-o", host.path, "--force")
    assert "the NVIDIA driver is not loaded" in failed.stderr and not failed.stdout
    assert host.path.read_text() == "precious" and host.smi.runs() == []


def test_a_full_disk_is_an_error_after_the_report(tmp_path):
    failed = Host(tmp_path, small("a100")).run(INCOMPLETE, "-o", "/dev/full", "--force")
    assert "cannot write /dev/full: No space left" in failed.stderr and "AGREE" in failed.stdout
