# SPDX-License-Identifier: GPL-2.0
"""Each of nvidia-smi's layouts, for each machine and driver, beside what NVML says of the same."""
import json

import pytest

from harness import devices, nvml, ports, run, show, smi
from harness.tmux import Terminal
from harness.verdict import explain, only_finding, place

DRIVERS = ["535.161.08", "550.163.01", "570.148.08", "580.105.08", "595.45.04", "615.71.09"]
LINK_OUTPUTS = [smi.nvlink_status, smi.nvlink_errors, smi.nvlink_remote, smi.nvlink_throughput,
                smi.c2c_status, smi.topo_matrix]


def saved(folder, machine, outputs):
    (folder / "saved.txt").write_text("".join(output(machine) for output in outputs))
    return folder / "saved.txt"


def identity(gpu):
    return {key: gpu.get(key) for key in ("name", "pci", "uuid", "model", "state", "slot", "tray")}


def links(gpu):
    return [(port["kind"], port["index"], port["capacity_bytes_per_sec"])
            for port in gpu.get("ports", []) if port["state"] == "up"]


@pytest.mark.parametrize("query", [smi.query, smi.query_xml])
@pytest.mark.parametrize("name", sorted(set(nvml.MACHINES) - {"no-gpu"}))
def test_saved_output_says_what_nvml_says(tmp_path, name, query):
    machine = nvml.machine(name)
    live = devices(nvml.look(nvml.Double(tmp_path, machine)))
    read = devices(show("--replay", saved(tmp_path, machine, [query, *LINK_OUTPUTS])))
    assert [identity(gpu) for gpu in read] == [identity(gpu) for gpu in live]
    assert [links(gpu) for gpu in read] == [links(gpu) for gpu in live]


@pytest.mark.parametrize("name", sorted(set(nvml.MACHINES) - {"no-gpu", "no-nvlink"}))
def test_no_healthy_machine_is_blamed(tmp_path, name):
    report = explain(saved(tmp_path, nvml.machine(name), [smi.query, *LINK_OUTPUTS]))
    assert (report["verdict"], report["findings"]) == ("pass", [])


@pytest.mark.parametrize("query", [smi.query, smi.query_xml])
@pytest.mark.parametrize("driver", DRIVERS)
def test_a_down_link_is_found_under_every_driver(tmp_path, driver, query):
    machine = nvml.machine("h100")
    machine.driver = driver
    machine.gpus[6].links[17].state = "down"
    path = saved(tmp_path, machine, [query, *LINK_OUTPUTS])
    finding = only_finding(explain(path))
    assert (finding["severity"], place(finding)) == ("fail", ("host", "gpu6", "nvlink17"))
    assert show("--replay", path)["nodes"][0]["driver_version"] == driver


def spoil_fabric(**values):
    return lambda gpu: vars(gpu.fabric).update(values)


@pytest.mark.parametrize("query", [smi.query, smi.query_xml])
@pytest.mark.parametrize("spoil", [
    spoil_fabric(health_mask=0xa9, health_summary=3),
    spoil_fabric(health_mask=0x9a, health_summary=2),
    spoil_fabric(status=10), lambda gpu: setattr(gpu, "recovery_action", 1),
    lambda gpu: setattr(gpu, "error", 15), lambda gpu: setattr(gpu.c2c[1], "state", "down"),
    lambda gpu: [setattr(link, "state", "down") for link in gpu.links]],
    ids=["degraded", "route", "timeout", "needs-reset", "lost", "c2c", "all-links"])
def test_a_faulty_gpu_is_named(tmp_path, spoil, query):
    machine = nvml.tray(0)
    spoil(machine.gpus[2])
    report = explain(saved(tmp_path, machine, [query, *LINK_OUTPUTS]))
    assert (report["verdict"], report["findings"][0]["device"]) == ("fail", "gpu2")


@pytest.mark.parametrize("output", [smi.query, smi.query_xml, smi.nvlink_errors, smi.nvlink_remote,
                                    smi.nvlink_throughput, smi.c2c_status, smi.topo_matrix])
def test_output_without_link_states_cannot_pass(tmp_path, output):
    report = explain(saved(tmp_path, nvml.tray(0), [output]))
    assert report["verdict"] == "unknown" and report["saved"]["gpus_without_link_states"] == 4


def test_unknown_links_are_never_shown_as_none(tmp_path):
    source = ("--replay", saved(tmp_path, nvml.tray(0), [smi.query]))
    totals = show(*source)["domains"][0]["totals"]
    assert not {"links_up", "links_down", "links_asleep"} & set(totals)
    for verb in ("show", "topo", "check"):
        text = run("nvlctl", verb, *source, status=None).stdout
        assert "link states unknown" in text and "links up" not in text, verb
    assert "links_up" not in json.loads(
        run("nvlctl", "check", "--json", *source, status=3).stdout)["covers"]
    with Terminal("nvltop", *source) as top:
        for view in "1234":
            top.press(view)
            top.expect("links unknown", without=r"no NVLink|\b0/\d+ (up|links)")
        top.quit()


def test_every_counter_of_nvlink_5_arrives_under_its_name(tmp_path):
    machine = nvml.tray(0)
    machine.driver = "595.45.04"
    names = [*smi.NVLINK5_ERRORS.values(), "effective_errors", "symbol_errors", "raw_errors_lane1",
             "plr_retry_blocks", "fec_bin15"]
    link = machine.gpus[1].links[9]
    link.counters = {name: 2**40 + n for n, name in enumerate(names)}
    link.effective_ber, link.symbol_ber, link.raw_ber = 0x20c, 0x10f, 0x307
    path = saved(tmp_path, machine, [smi.nvlink_status, smi.nvlink_errors])
    port = ports(devices(show("--replay", path))[1])[9]
    assert {name: port["counters"][name] for name in names} == link.counters
    assert [port[f"{kind}_ber"] for kind in ("effective", "symbol", "raw")] == pytest.approx(
        [2e-12, 1e-15, 3e-7], rel=1e-6, abs=0)


@pytest.mark.parametrize("line", ["Link 4: Training", "Link 4: New kind of errors: 7",
                                  "NVML: Unable to read the links: Unknown Error"])
def test_a_line_that_we_do_not_understand_is_quoted_and_does_not_pass(line):
    text = smi.nvlink_status(nvml.tray(0)).replace("Link 4: 53.125 GB/s", line, 1)
    report = explain(input=text)
    assert report["verdict"] == "unknown" and line in json.dumps(report["findings"])


def test_an_nvidia_smi_that_could_not_run_does_not_pass():
    report = explain(input="NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA "
                           "driver. Make sure that the latest NVIDIA driver is installed.\n")
    assert report["verdict"] != "pass" and "communicate" in json.dumps(report["findings"])


def test_xml_entities_are_never_expanded(tmp_path):
    (tmp_path / "secret").write_text("the-secret")
    text = smi.query_xml(nvml.tray(0)).replace(
        '.dtd">', f'.dtd" [<!ENTITY e SYSTEM "file://{tmp_path}/secret">]>').replace("GB200", "&e;")
    (tmp_path / "q.xml").write_text(text)
    snapshot = json.dumps(show("--replay", tmp_path / "q.xml"))
    assert "damaged XML (undefined entity)" in snapshot and "the-secret" not in snapshot


def test_outside_text_stays_text(tmp_path):
    machine = nvml.tray(0)
    machine.gpus[0].model = "NVIDIA \x1b]0;title\x07GB200"
    source = ("--replay", saved(tmp_path, machine, [smi.query, smi.nvlink_status]))
    for verb in ("show", "topo", "report"):
        text = run("nvlctl", verb, *source).stdout
        assert "gpu0" in text and "\x1b" not in text and "\x07" not in text
