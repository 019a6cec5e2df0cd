# SPDX-License-Identifier: GPL-2.0
"""Vera Rubin NVL72 and driver 615, on the NVML double and the simulator."""
import json
import re

import pytest

from harness import devices, nvml, ports, run, sample, show, wait_for
from harness.daemon import Daemon
from harness.nvml import look
from harness.prometheus import scraped
from harness.verdict import check, only_finding, place, settled

BYTE_FIELDS = [138, 139, 140, 141, 202, 204]


def rubin(tmp_path, change=lambda machine: None):
    machine = nvml.tray(3, "vr-nvl72")
    change(machine)
    return nvml.Double(tmp_path, machine)


def verdict(double):
    return settled("--source", "nvml", "--window", 0.3, env=double.env)


def rates(gpu):
    return [port.get(f"{way}_bytes_per_sec") for port in ports(gpu) for way in ("tx", "rx")]


def true_rates(gpu):
    return pytest.approx([rate for link in gpu.links for rate in (link.tx, link.rx)], rel=0.001)


def test_the_built_in_tray_is_built_like_the_real_one(tmp_path):
    def read(name):
        return sample(f"rubin/{name}").read_text()

    query = dict(re.findall(r"^ *(\S.*?) +: ([^[\n]*[^[\s])", read("smi-q.gpu0-extract.txt"), re.M))
    bus = re.findall(r"/(\S{12}) device=0x(\w+) class=0x030200", read("host-pci-nvidia.txt"))
    speeds = [re.findall(r"Link (\d+): (\S+) GB/s", text)
              for text in read("smi-nvlink-s.txt").split("UUID")[1:]]
    double = rubin(tmp_path)
    snapshot = look(double)
    gpus = devices(snapshot)

    assert snapshot["nodes"][0]["driver_version"] == query["Driver Version"]
    assert [(gpu["pci"], f"{truth.device_id:x}") for gpu, truth in zip(gpus, double.gpus)] == bus
    assert [[(str(port["index"]), f"{port['line_rate_bytes_per_sec'] / 1e9:g}")
             for port in ports(gpu)] for gpu in gpus] == speeds
    first = gpus[0]
    assert [first["model"], first["slot"], first["tray"], first["module_id"],
            first["fabric"]["clique_id"]] == [query["Product Name"], *(
                int(query[key]) for key in ("Slot Number", "Tray Index", "Module Id", "CliqueId"))]
    assert f"<total>{first['memory_total_bytes'] >> 20} MiB" in read("q-x.gpu0-extract.xml")

    values = {"True": 1, "Connected": 1, "None": 1, "False": 2, "Full": 2}
    shifts = {"Bandwidth": 0, "Route Recovery in progress": 2, "Route Unhealthy": 4,
              "Access Timeout Recovery": 6, "Incorrect Configuration": 8, "Partition Assigned": 12,
              "Global Fabric Manager State": 14}
    assert first["fabric"]["health_mask"] == sum(values[query[key]] << shift
                                                 for key, shift in shifts.items())

    matrix = json.loads(run("nvlctl", "topo", "--json", "--source", "nvml", env=double.env).stdout)
    assert [["X" if links is None else f"NV{links}" for links in row]
            for row in matrix["domains"][0]["matrix"]] == [
        line.split()[1:5] for line in read("smi-topo-m.txt").splitlines()[1:5]]


def test_errors_come_from_fields_and_never_from_the_old_call(tmp_path):
    double = rubin(tmp_path, lambda tray: tray.gpus[2].links[35].counters.update(symbol_errors=7))
    double.log_calls()
    assert ports(devices(look(double))[2])[35]["counters"]["symbol_errors"] == 7
    symbols = {call.symbol for call in double.calls()}
    assert "nvmlDeviceGetFieldValues" in symbols
    assert "nvmlDeviceGetNvLinkErrorCounter" not in symbols


@pytest.mark.parametrize("c2c", [True, False])
def test_gpm_gives_the_rates_until_the_byte_counters_answer(tmp_path, c2c):
    def refuse_bytes(machine):
        for gpu in machine.gpus:
            gpu.refuse = dict.fromkeys(BYTE_FIELDS, nvml.NOT_SUPPORTED)
            gpu.c2c = gpu.c2c if c2c else []

    double = rubin(tmp_path, refuse_bytes)
    with Daemon("--interval", 0.2, env=double.env) as daemon:
        def gpu():
            return (devices(daemon.snapshot()) or [{"ports": []}])[-1]

        wait_for(lambda: rates(gpu()) == true_rates(double.gpus[3]), "rates from GPM")
        epoch = gpu()["epoch"]
        with double.edit() as machine:
            machine.gpus[3].refuse = {"nvmlGpmSampleGet": nvml.NO_PERMISSION}
            machine.gpus[3].links[20].tx = 1e9
        wait_for(lambda: rates(gpu()) == true_rates(double.gpus[3]), "rates from the counters")
        assert gpu()["epoch"] > epoch


def test_links_that_the_driver_no_longer_lists_are_down(tmp_path):
    def drop_links(machine):
        del machine.gpus[1].links[34:]

    finding = only_finding(verdict(rubin(tmp_path, drop_links)))
    assert (finding["rule"], finding["device"], finding["summary"]) == (
        "gpu-links-down", "gpu1", "has 2 links down")


def test_a_link_with_traffic_disabled_counts_as_down(tmp_path):
    def disable(machine):
        machine.gpus[1].links[29].state = "disabled"

    double = rubin(tmp_path, disable)
    snapshot = look(double)
    totals = snapshot["domains"][0]["totals"]
    assert ports(devices(snapshot)[1])[29]["state"] == "disabled"
    assert (totals["links"], totals["links_up"], totals["links_down"]) == (144, 143, 1)
    finding = only_finding(verdict(double))
    assert (finding["severity"], finding["rule"], place(finding)[1:], finding["summary"]) == (
        "fail", "link-down", ("gpu1", "nvlink29"), "has traffic disabled")


@pytest.mark.parametrize("action, mask, severity, rule, summary", [
    (6, 0x51aa, "fail", "gpu-needs-reset", "the driver asks for: bus-reset"),
    (7, 0x51aa, "fail", "gpu-needs-reset", "the driver asks for: system-reboot"),
    (0, 0x61aa, "warn", "no-partition", "is in no NVLink partition"),
    (0, 0x91aa, "warn", "fabric-manager", "is disconnected from the fabric manager"),
])
def test_what_driver_615_adds(tmp_path, action, mask, severity, rule, summary):
    def change(machine):
        machine.gpus[2].recovery_action, machine.gpus[2].fabric.health_mask = action, mask
        machine.gpus[0].fabric.health_mask |= 0x5a5a0000  # bits that have no meaning yet

    finding = only_finding(verdict(rubin(tmp_path, change)))
    assert (finding["severity"], finding["rule"], finding["device"], finding["summary"]) == (
        severity, rule, "gpu2", summary)


def test_topology_marks_the_switches_inferred_and_names_no_grace():
    tree = run("nvlctl", "topo", "--sim", "vr-nvl72").stdout
    ends = re.findall(r"nvlink(\d+) +up  41.0 GB/s  -> switch(\d+) \(inferred\)", tree)
    assert ends == [(str(n), str(n)) for n in range(36)] * 72
    assert len(re.findall(r"cpu\d  Vera$", tree, re.M)) == 36
    graph = run("nvlctl", "topo", "--dot", "--sim", "vr-nvl72").stdout
    assert "Grace" not in tree + graph + json.dumps(show("--sim", "vr-nvl72"))


def test_a_failed_switch_is_named_and_marked_inferred():
    sim = ("--sim", "vr-nvl72:switch-failed", "--sim-seed", 1)
    report = check(*sim, "--window", 0.3)
    down = {port["index"] for gpu in devices(show(*sim))
            for port in ports(gpu) if port["state"] == "down"}
    assert [only_finding(report)["suspect"]] == [f"switch{n} (inferred)" for n in down]


def test_the_rack_keeps_its_bad_link_through_a_recording(tmp_path):
    sim = ("--sim", "vr-nvl72:link-down", "--sim-seed", 2)
    suspect = only_finding(check(*sim, "--window", 0.3))["suspect"]
    recording = tmp_path / "rack.nvlrec"
    run("nvlctl", "record", *sim, "--interval", 0.2, "--duration", 1, "-o", recording)
    replayed = check("--replay", recording)
    assert only_finding(replayed)["suspect"] == suspect
    assert suspect in run("nvlctl", "report", "--replay", recording).stdout
    assert show("--replay", recording)["domains"][0]["totals"]["links"] == 2592


def test_the_rack_fits_the_replies_of_prometheus():
    sim = ("--sim", "vr-nvl72:link-down", "--sim-seed", 2)
    suspect = only_finding(check(*sim, "--window", 0.3))["suspect"]
    with scraped(18, lambda n: [*sim, "--sim-node", n], interval=3) as prometheus:
        rack = prometheus.daemons[0].snapshot()["domains"][0]["id"]
        snapshot = show("--prometheus", prometheus.url, "--domain", rack)
        report = check("--prometheus", prometheus.url, "--domain", rack)
    (domain,) = snapshot["domains"]
    assert (domain["system"], domain["totals"]["links_up"]) == ("vr-nvl72", 2591)
    assert all("counters" in port for gpu in devices(snapshot) for port in ports(gpu))
    assert report["findings"][0]["suspect"] == suspect
