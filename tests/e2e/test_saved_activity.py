# SPDX-License-Identifier: GPL-2.0
"""Activity, clocks and slowdowns in saved nvidia-smi -q and -q -x."""
import re
import xml.etree.ElementTree as ET

import pytest

from harness import devices, nvml, sample, show, smi
from harness.nvml_answers import THROTTLE_BITS
from harness.verdict import explain, only_finding

FORMS = pytest.mark.parametrize("form", [smi.query, smi.query_xml], ids=["text", "xml"])


def saved(tmp_path, machine, query):
    path = tmp_path / "saved.txt"
    path.write_text(query + smi.nvlink_status(machine))
    return path


def result(report):
    return {each["rule"]: each["result"] for each in report["checks"]}["gpu-slowdown"]


@FORMS
@pytest.mark.parametrize("driver", ["525.147.05", "580.105.08"])
def test_each_value_is_read_in_both_spellings(tmp_path, form, driver):
    machine = nvml.machine("h100")
    words = [word for word in THROTTLE_BITS if word != "other"]
    lists = [[word] for word in words[:7]] + [words[7:]]
    for gpu, reasons in zip(machine.gpus, lists):
        gpu.throttle = reasons
    machine.driver = driver
    text = form(machine)
    assert ("throttle" in text.lower()) == driver.startswith("525")
    gpus = devices(show("--replay", saved(tmp_path, machine, text)))
    assert [gpu["throttle_reasons"] for gpu in gpus] == lists
    assert [gpus[1].get(key) for key in (
        "busy_ratio", "memory_bandwidth_ratio", "sm_ratio", "sm_clock_hertz",
        "pcie_tx_bytes_per_sec", "pcie_rx_bytes_per_sec", "pcie_spot_sample")] == [
            0.91, 0.31, None, 1965_000_000, 101 << 20, 301 << 20, True]


@FORMS
def test_a_slowdown_warns_and_a_power_cap_or_old_thermal_time_does_not(tmp_path, form):
    machine = nvml.machine("h100")
    vars(machine.gpus[1]).update(throttle=["power-cap"], thermal_ns=7 * 10**9)
    report = explain(saved(tmp_path, machine, form(machine)))
    assert (report["verdict"], result(report)) == ("pass", "passed")

    vars(machine.gpus[5]).update(throttle=["hw-slowdown"], sm_clock_mhz=345, temperature=88)
    finding = only_finding(explain(saved(tmp_path, machine, form(machine))))
    assert (finding["rule"], finding["severity"], finding["device"]) == \
        ("gpu-slowdown", "warn", "gpu5")
    assert "hw-slowdown, SM clock 345 MHz, 88 C" in finding["message"]


@pytest.mark.parametrize("label, value, verdict, outcome", [
    ("SW Thermal Slowdown", "N/A", "pass", "not-applicable"),
    ("SW Thermal Slowdown", "Unknown Error", "unknown", "not-run"),
    ("SW Thermal Slowdown", "Engaged", "unknown", None),
    ("Tx Throughput", "Unknown Error", "pass", "passed")])
def test_what_is_not_a_value(tmp_path, label, value, verdict, outcome):
    machine = nvml.machine("h100")
    text = re.sub(rf"({label} +: )(Not Active|\d+ KB/s)", rf"\1{value}", smi.query(machine))
    report = explain(saved(tmp_path, machine, text))
    assert report["verdict"] == verdict
    assert result(report) == outcome if outcome else result(report) != "passed"


@pytest.mark.parametrize("heading", ["GPU ", "no heading"])
def test_only_the_section_of_reasons_as_people_paste_it(heading):
    machine = nvml.machine("h100")
    machine.driver, machine.gpus[2].throttle = "535.161.08", ["sw-thermal"]
    lines = [line for line in smi.query(machine).splitlines()
             if line.startswith(heading) or re.search("Reasons|Active", line)]
    findings = explain(input="\r\n".join(lines) + "\r\n")["findings"]
    assert [(each["rule"], each["device"]) for each in findings if each["severity"] == "warn"] == [
        ("gpu-slowdown", "gpu2")]


def test_a_later_output_ends_a_slowdown(tmp_path):
    machine = nvml.machine("h100")
    machine.gpus[0].throttle = ["sw-thermal"]
    earlier = smi.query(machine, 1_770_000_000) + smi.nvlink_status(machine)
    machine.gpus[0].throttle = []
    path = saved(tmp_path, machine, earlier + smi.query(machine, 1_770_003_600))
    assert explain(path)["verdict"] == "pass"


@pytest.mark.parametrize("name", ["a100", "h100", "b200", "gb200", "gb300"])
def test_real_xml_of_healthy_hosts(name):
    path = sample(f"nvidia-smi/{name}.q-x.xml")
    for gpu, xml in zip(devices(show("--replay", path)), ET.parse(path).findall("gpu"),
                        strict=True):
        assert [f"{gpu['sm_clock_hertz'] // 10**6} MHz", f"{gpu['busy_ratio'] * 100:.0f} %",
                f"{gpu['pcie_tx_bytes_per_sec'] // 1024} KB/s",
                f"{gpu['pcie_rx_bytes_per_sec'] // 1024} KB/s"] == [xml.findtext(tag) for tag in (
                    "clocks/sm_clock", "utilization/gpu_util", "pci/tx_util", "pci/rx_util")]
        assert len(gpu["throttle_reasons"]) == sum(
            reason.text == "Active" for reason in xml.findall("clocks_event_reasons/*"))
    assert result(explain(path)) == "passed"


def test_a_real_host_under_its_power_brake_is_one_finding():
    report = explain(sample("nvidia-smi/h100-8gpu.q.txt"))
    [finding] = [each for each in report["findings"] if each["severity"] == "warn"]
    assert (finding["rule"], finding["scope"], len(finding["victims"])) == \
        ("gpu-slowdown", "tray", 8)
    assert "hw-power-brake, SM clock 86 MHz, 29 C" in finding["message"]
