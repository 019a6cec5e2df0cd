# SPDX-License-Identifier: GPL-2.0
"""The harness prints a captured machine as the real nvidia-smi printed it."""
import re
import xml.etree.ElementTree as ET

import pytest

from harness import nvml, sample, smi
from harness.nvml_captured import captured_machine


def leaves(element, path=""):
    if not len(element):
        yield path, (element.text or "").strip()
    for child in element:
        yield from leaves(child, f"{path}/{child.tag}")


def labels(text):
    """Each line up to its value, so with its indentation and the column of its colon."""
    return [re.sub(r": .*", ":", line) for line in text.splitlines() if not line.startswith("GPU ")]


@pytest.mark.parametrize("name, command, capture", [
    ("a100-hgx", smi.nvlink_status, "a100-hgx.nvlink-s.txt"),
    ("h100-mig", smi.nvlink_status, "h100-mig.nvlink-s.txt"),
    ("h200", smi.nvlink_remote, "h200-hgx.nvlink-R.txt")])
def test_links_are_printed_as_captured(name, command, capture):
    """One of the captures was pasted from a terminal, which turned its tabs into spaces."""
    assert command(captured_machine(name)).expandtabs().strip() == sample(
        f"nvidia-smi/{capture}").read_text().expandtabs().strip()


@pytest.mark.parametrize("name", ["a100", "gb200", "gb300"])
def test_the_xml_has_the_real_elements_and_values(name):
    real = ET.parse(sample(f"nvidia-smi/{name}.q-x.xml")).getroot().findall("gpu")
    ours = ET.fromstring(smi.query_xml(captured_machine(name))).findall("gpu")
    invented = re.compile("pdi|minor|bar1|free|replay|aggregate|memory_temp|limit|instant|module_p"
                          "|max_clocks")
    for gpu, real_gpu in zip(ours, real, strict=True):
        printed, expected = dict(leaves(gpu)), dict(leaves(real_gpu))
        assert printed.keys() <= expected.keys()
        assert {path: value for path, value in printed.items()
                if value != expected[path] and not invented.search(path)} == {}


def test_the_text_has_the_real_lines_in_their_order():
    machine = nvml.machine("h100")
    machine.driver = "535.161.08"
    real = iter(labels(sample("nvidia-smi/h100-8gpu.q.txt").read_text()))
    assert [line for line in labels(smi.query(machine).rstrip()) if line not in real] == []
