# SPDX-License-Identifier: GPL-2.0
"""Each limit: input that fills it is taken whole, and more is refused by name, under a cap."""
import contextlib
import io
import itertools
import json
import resource
import subprocess
import tarfile

import pytest

from harness import BIN, BUILD, SANITIZER_EXIT, run
from harness.daemon import Daemon
from harness.nvml_machines import TRAY_PCI
from harness.rack import FakePeer, reply, write_config
from harness.redfish import ROOT, Bmc, collection
from harness.verdict import echo

MIB = 1 << 20
CPU_SECONDS = 30
MEMORY_MIB = 512


def capped(program, *args, memory_mib=MEMORY_MIB, **options):
    """ASan reserves terabytes, so it watches its own memory instead; it needs twice as much."""
    sanitized = b"__asan_init" in (BIN / "nvlctl").read_bytes()

    def cap():
        resource.setrlimit(resource.RLIMIT_CPU, (CPU_SECONDS, CPU_SECONDS))
        if not sanitized:
            resource.setrlimit(resource.RLIMIT_DATA, (memory_mib * MIB, memory_mib * MIB))
    asan = f"exitcode={SANITIZER_EXIT}:quarantine_size_mb=16:hard_rss_limit_mb={2 * memory_mib}"
    return run(program, *args, preexec_fn=cap, env={"ASAN_OPTIONS": asan}, status=None,
               timeout=600, **options)


def snapshot(node=None, device=None, **top):
    gpu = {"name": "gpu0", "type": "gpu", "state": "ok", **(device or {})}
    host = {"name": "tray", "state": "live", "simulated": True, "devices": [gpu], **(node or {})}
    return json.dumps({"schema": 1, "nodes": [host], **top}, separators=(",", ":")).encode()


def named(count, **more):
    return [{"name": f"n{n}", **more} for n in range(count)]


def with_extra(text):
    return snapshot()[:-1] + b',"later":' + text + b"}"


def replayed(folder, document, name="input.json"):
    (folder / name).write_bytes(document)
    return capped("nvlctl", "show", "--json", "--replay", folder / name)


def served(answer):
    with FakePeer(lambda: answer) as peer:
        return capped("nvlctl", "show", "--json", "--peers", peer.address)


def listed(folder, files):
    for name, text in files.items():
        (folder / name).write_text(text)
    given = ["--peers-file", folder / "peers"] if "peers" in files else []
    return capped(BUILD / "tests/peers/list", "--name", "n1", "--config", write_config(folder),
                  *given)


def first_node(result):
    return json.loads(result.stdout)["nodes"][0]


def first_gpu(result):
    return first_node(result)["devices"][0]


def is_live(result):
    return first_node(result)["state"] == "live"


def recording(folder, size):
    """A key line of this size, which takes a few kilobytes."""
    line = b'{"time_ms":1,"version":1,"snapshot":' + snapshot() + b"}"
    zstd = subprocess.Popen(["zstd", "-q1f", f"--stream-size={size}", "-o", folder / "in.nvlrec"],
                            stdin=subprocess.PIPE)
    with zstd:
        zstd.stdin.write(line.ljust(MIB + size % MIB))
        zstd.stdin.writelines(itertools.repeat(b" " * MIB, size // MIB - 1))
    return capped("nvlctl", "show", "--json", "--replay", folder / "in.nvlrec")


def padded_snapshot(folder, size):
    (folder / "input.json").write_bytes(snapshot().ljust(size))
    try:
        return capped("nvlctl", "show", "--json", "--replay", folder / "input.json")
    finally:
        (folder / "input.json").unlink()


def includes(count):
    files = {f"{n}.inc": "" for n in range(count - 2)}
    return {**files, "z.inc": "BlockName=b Nodes=n1", "topology.conf": "Include *.inc"}


def explained(count):
    log = "".join(f"n{n}: {echo(TRAY_PCI[0])}\n" for n in range(count))
    return capped("nvlctl", "explain", input=log)


def prometheus(hosts=1, series=()):
    """A server of one rack, whose first host has these series."""
    def answer():
        path = server.requests[-1][0]
        if "label_replace" in path:
            found = [{"part": "hosts", "domain": "rack"}]
        elif "timestamp" in path:
            found = [{"instance": f"n{n}"} for n in range(hosts)]
        else:
            found = series
        result = [{"metric": labels, "value": [1, "1"]} for labels in found]
        return reply(json.dumps({"status": "success",
                                 "data": {"resultType": "vector", "result": result}}).encode())
    with FakePeer(answer) as server:
        return capped("nvlctl", "show", "--json", "--prometheus", f"http://{server.address}")


def scraped(metric, count, label, prefix="n", **more):
    return prometheus(series=[{"__name__": f"nvlfabric_{metric}", label: f"{prefix}{n}", **more}
                              for n in range(count)])


def nmx(chips=1, comment=1):
    page = "#" * comment + "\n" + "".join(
        f'lid{{Node_GUID="{n + 1:#x}",Port_Number="1"}} 1\n' for n in range(chips))
    with FakePeer(lambda: reply(page.encode())) as server:
        return capped("nvlctl", "show", "--json", "--nmx", f"http://{server.address}")


def redfish(gpus=0, chassis=1, readings=1, padding=0):
    """Each chassis is one resource, and the first has a pump with so many readings."""
    tree, pumps = {}, f"{ROOT}/Chassis/0/Pumps"
    pump = {"Id": "0", **{f"N{n}PowerWatts": {"Reading": 1} for n in range(readings - 1)}}
    tree[f"{pumps}/all"] = {"Pumps": collection(tree, pumps, {"0": pump})}
    boxes = {str(n): {"Name": " " * padding} for n in range(chassis)}
    boxes["0"]["ThermalSubsystem"] = {"@odata.id": f"{pumps}/all"}
    processors = {f"GPU_{n}": {"ProcessorType": "GPU"} for n in range(gpus)}
    system = {"Processors": collection(tree, f"{ROOT}/Systems/0/Processors", processors)}
    tree[ROOT] = {"RedfishVersion": "1.17.0",
                  "Chassis": collection(tree, f"{ROOT}/Chassis", boxes),
                  "Systems": collection(tree, f"{ROOT}/Systems", {"0": system})}
    with Bmc(tree) as bmc:
        return capped("nvlctl", "show", "--json", "--redfish", bmc.url)


def with_token(folder, size):
    (folder / "token").write_text("t" * size)
    with FakePeer(lambda: reply(snapshot())) as peer:
        result = capped("nvlctl", "show", "--json", "--credentials", folder, "--insecure",
                        "--peers", f"http://{peer.address}")
    assert all(headers["Authorization"] == "Bearer " + "t" * size for _, headers in peer.requests)
    return result


def matrix(folder, gpus):
    hosts = named(gpus // 128, state="live",
                  devices=named(128, type="gpu", state="ok", fabric={"cluster_uuid": "1"}))
    (folder / "input.json").write_bytes(snapshot(nodes=hosts))
    return capped("nvlctl", "topo", "--matrix", "--replay", folder / "input.json")


def saved(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return capped("nvlctl", "show", "--json", "--replay", folder)


def link_states(gpu=0, links=1):
    return f"GPU {gpu}: NVIDIA X\n" + "".join(f" Link {n}: 25 GB/s\n" for n in range(links))


def saved_xml(folder, inside):
    return saved(folder, {"q.xml": "<nvidia_smi_log>\n<gpu id='00000000:01:00.0'>\n"
                                   f"{inside}</gpu>\n</nvidia_smi_log>\n"})


def nested_archives(folder, depth):
    data = link_states().encode()
    for _ in range(depth):
        packed, member = io.BytesIO(), tarfile.TarInfo("in")
        member.size = len(data)
        with tarfile.open(fileobj=packed, mode="w:gz") as archive:
            archive.addfile(member, io.BytesIO(data))
        data = packed.getvalue()
    return replayed(folder, data)


def has_no_problem(result):
    return is_live(result) and "problems" not in json.loads(result.stdout)


# name: (the limit, far above it, what runs input of that size, that all of it arrived, the refusal)
LIMITS = {
    "devices of a host": (
        256, 50_000, lambda d, n: replayed(d, snapshot({"devices": named(n)})),
        lambda r: len(first_node(r)["devices"]) == 256, "limit of 256"),
    "ports of a device": (
        128, 50_000, lambda d, n: replayed(d, snapshot(device={
            "ports": [{"kind": "nvlink", "index": i} for i in range(n)]})),
        lambda r: len(first_gpu(r)["ports"]) == 128, "limit of 128"),
    "text": (
        255, 4 * MIB, lambda d, n: replayed(d, snapshot(device={"model": "m" * n})),
        lambda r: first_gpu(r)["model"] == "m" * 255, "limit of 255 bytes"),
    "hosts of a snapshot": (
        4096, 50_000, lambda d, n: replayed(d, snapshot(nodes=named(n))),
        lambda r: len(json.loads(r.stdout)["nodes"]) == 4096, "limit of 4096"),
    "sensors of a host": (
        4096, 50_000, lambda d, n: replayed(d, snapshot({"sensors": named(n)})),
        lambda r: len(first_node(r)["sensors"]) == 4096, "limit of 4096"),
    "processes of a device": (
        4096, 50_000, lambda d, n: replayed(d, snapshot(device={"processes": named(n)})),
        lambda r: len(first_gpu(r)["processes"]) == 4096, "limit of 4096"),
    "a saved snapshot": (128 * MIB, 160 * MIB, padded_snapshot, is_live, "limit of 128 MiB"),
    "a line of a recording": (128 * MIB, 400 * MIB, recording, is_live, "limit of 128 MiB"),
    "a reply": (
        8 * MIB, 64 * MIB, lambda d, n: served(reply(snapshot().ljust(n))),
        is_live, "limit of 8 MiB"),
    "a reply's headers": (
        65_000, 4 * MIB, lambda d, n: served(reply(snapshot(), headers=["A: bbbb"] * (n // 9))),
        is_live, "limit of 64 KiB"),
    "a reply's nesting": (
        32, 50_000, lambda d, n: served(reply(with_extra(b"[" * (n - 1) + b"0" + b"]" * (n - 1)))),
        is_live, "limit of 32"),
    "a reply's objects": (
        65_536, 2_700_000, lambda d, n: served(reply(with_extra(b"[" + b"{}," * n + b"0]"))),
        is_live, "objects and lists than the limit"),
    "peers": (
        1024, 10 ** 17, lambda d, n: listed(d, {"peers": f"n[1-{n}]"}),
        lambda r: len(r.stdout.split()) == 1024, "limit of 1024"),
    "a host's name": (
        255, 4 * MIB, lambda d, n: listed(d, {"peers": "n" * n}),
        lambda r: r.stdout.split() == ["n" * 255], "limit of 255 bytes"),
    "a file that people write": (
        8 * MIB, 32 * MIB, lambda d, n: listed(d, {"peers": "n1".rjust(n, "\n")}),
        lambda r: r.stdout == "n1\n", "limit of 8 MiB"),
    "Slurm's names": (
        1 << 20, 10 ** 17, lambda d, n: listed(d, {
            "topology.conf": f"BlockName=a Nodes=m[2-{n}]\nBlockName=b Nodes=n1"}),
        lambda r: r.stdout == "n1\n", "limit of 1048576"),
    "Slurm's included files": (
        256, 2000, lambda d, n: listed(d, includes(n)),
        lambda r: r.stdout == "n1\n", "limit of 256"),
    "Slurm's nesting": (
        32, MIB, lambda d, n: listed(d, {"topology.yaml": "- block: {blocks: [nodes: n1]}\n"
                                         f"  other: {'[' * (n - 2)}{']' * (n - 2)}"}),
        lambda r: r.stdout == "n1\n", "limit of 32"),
    "different messages of a log": (
        20_000, 100_000, lambda d, n: explained(n),
        lambda r: "20000 " in r.stdout, "too many different messages"),
    "hosts of a paste": (
        1024, 100_000,
        lambda d, n: saved(d, {"paste": "".join(f"n{i}: GPU 0: NVIDIA X\n" for i in range(n))}),
        lambda r: len(json.loads(r.stdout)["nodes"]) == 1024, "the limit is 1024"),
    "saved GPUs": (
        256, 50_000, lambda d, n: saved(d, {"paste": "".join(map(link_states, range(n)))}),
        lambda r: len(first_node(r)["devices"]) == 256 and has_no_problem(r), "limit of 256"),
    "saved links": (
        128, 500_000, lambda d, n: saved(d, {"paste": link_states(links=n)}),
        lambda r: len(first_gpu(r)["ports"]) == 128 and has_no_problem(r), "limit of 128"),
    "saved outputs of 128 links": (
        1500, 20_000, lambda d, n: saved(d, {"paste": link_states(links=128) * n}),
        has_no_problem, "the limit is 200000"),
    "saved files": (
        20_000, 30_000,
        lambda d, n: saved(d, {str(i): f"a@n:~$ nvidia-smi\n{link_states()}" for i in range(n)}),
        has_no_problem, "limit of 20000 files"),
    "folders in folders": (
        4, 40, lambda d, n: saved(d, {"a/" * n + "paste": link_states()}),
        has_no_problem, "limit of 4"),
    "archives in archives": (4, 200, nested_archives, has_no_problem, "limit of 4"),
    "saved XML": (
        8 * MIB - 100, 64 * MIB, lambda d, n: saved_xml(d, "<a>1</a>\n" * (n // 8)),
        has_no_problem, "limit of 8 MiB"),
    "saved XML's nesting": (
        32, 100_000, lambda d, n: saved_xml(d, "<a>\n" * (n - 2) + "</a>\n" * (n - 2)),
        has_no_problem, "limit of 32"),
    "IMEX's nodes": (
        1024, 100_000, lambda d, n: saved(d, {"imex": "Nodes:\n" + "".join(
            f"Node #{i} - n{i} - READY - Version: 1\n" for i in range(n))}),
        lambda r: first_node(r)["imex"]["nodes"] == 1024, "limit of 1024 IMEX nodes"),
    "devices in Prometheus": (
        256, 20_000, lambda d, n: scraped("device_state", n, "device"),
        lambda r: len(first_node(r)["devices"]) == 256, "limit of 256 devices"),
    "ports in Prometheus": (
        128, 20_000, lambda d, n: scraped("port_state", n, "port", "nvlink", device="gpu0"),
        lambda r: len(first_gpu(r)["ports"]) == 128, "128 ports"),
    "sensors in Prometheus": (
        1024, 20_000, lambda d, n: scraped("sensor_state", n, "sensor"),
        lambda r: len(first_node(r)["sensors"]) == 1024, "1024 sensors"),
    "hosts of a domain in Prometheus": (
        1024, 20_000, lambda d, n: prometheus(hosts=n),
        lambda r: len(json.loads(r.stdout)["nodes"]) == 1024, "more than 1024 hosts"),
    "a line of NMX-T": (65_536, 32 * MIB, lambda d, n: nmx(comment=n), is_live, "limit of 64 KiB"),
    "chips of NMX-T": (
        1024, 100_000, lambda d, n: nmx(chips=n),
        lambda r: len(json.loads(r.stdout)["nodes"]) == 1024, "limit of 1024 chips"),
    "devices of a BMC": (
        256, 1000, lambda d, n: redfish(gpus=n),
        lambda r: len(first_node(r)["devices"]) == 256, "limit of 256 devices"),
    "sensors of a BMC": (
        2048, 50_000, lambda d, n: redfish(readings=n),
        lambda r: len(first_node(r)["sensors"]) == 2048, "limit of 2048 sensors"),
    "resources of a BMC": (
        4096, 50_000, lambda d, n: redfish(chassis=n - 8), has_no_problem, "limit of 4096"),
    "mebibytes of a BMC": (
        31, 100, lambda d, n: redfish(chassis=n, padding=MIB), has_no_problem, "limit of 32 MiB"),
    "a token": (1024, 4 * MIB, with_token, is_live, "1 to 1024 printable"),
    "GPUs of a matrix": (
        1024, 16_384, matrix, lambda r: len(r.stdout.splitlines()) > 1024, "holds 1024"),
    "simulated hosts": (
        1024, 10 ** 9,
        lambda d, n: capped("nvlctl", "show", "--json", "--sim", "no-nvlink", "--sim-racks", n),
        lambda r: len(json.loads(r.stdout)["nodes"]) == 1024, "1024"),
}


@pytest.mark.parametrize("name", LIMITS)
def test_at_the_limit(name, tmp_path):
    limit, _, attempt, is_whole, _ = LIMITS[name]
    result = attempt(tmp_path, limit)
    assert result.stdout and is_whole(result), result.stdout[:1000] + result.stderr


@pytest.mark.parametrize("name", LIMITS)
def test_far_above_the_limit(name, tmp_path):
    _, far_above, attempt, _, refusal = LIMITS[name]
    result = attempt(tmp_path, far_above)
    assert refusal in result.stdout + result.stderr


@pytest.mark.parametrize("end, prefix", [("</gpu>\n</nvidia_smi_log>\n", "<pre>"), ("", "<4>"),
                                         ("", "")])
def test_a_log_after_too_much_xml_is_still_read(end, prefix, tmp_path):
    text = "<nvidia_smi_log>\n<gpu id='00000000:01:00.0'>\n" + f"\t<a>{'1' * 200}</a>\n" * 45_000
    xid = "[12.5] NVRM: Xid (PCI:0000:01:00): 79, GPU has fallen off the bus.\n"
    result = saved(tmp_path, {"paste": text + end + prefix + xid})
    assert "limit of 8 MiB" in result.stdout and "fallen off the bus" in result.stdout


def test_too_many_objects_or_values_are_refused(tmp_path):
    gpus = named(62, processes=[{"name": "a job with a name of some length"}] * 4096)
    assert "limit of 250000 objects" in replayed(tmp_path, snapshot({"devices": gpus})).stderr
    values = with_extra(b"[" + b"0," * 15_000_000 + b"0]")
    assert "values than the limit of 10000000" in replayed(tmp_path, values).stderr


def test_a_file_without_end_is_refused():
    for option in ("--peers-file", "--config", "--replay"):
        result = capped("nvlctl", "show", option, "/dev/zero")
        assert result.returncode and "/dev/zero" in result.stderr


def test_the_daemon_takes_headers_of_8_kib_and_outlives_4_mib():
    with Daemon("--sim", "dgx-h100") as daemon:
        assert daemon.request("/v1/snapshot", headers={"A": "b" * 8192})[0] == 200
        with contextlib.suppress(ConnectionError):
            assert daemon.request("/v1/snapshot", headers={"A": "b" * 4 * MIB})[0] == 431
        assert daemon.request("/v1/snapshot")[0] == 200


def test_the_cap_on_memory_is_felt():
    with pytest.raises(AssertionError, match="out of memory|hard rss limit"):
        capped("nvlctl", "show", "--sim", "gb200-nvl72", "--sim-racks", 56, memory_mib=64)
