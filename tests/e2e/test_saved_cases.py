# SPDX-License-Identifier: GPL-2.0
"""Saved output that others wrote: public captures, and inputs modelled on public bug reports."""
import re
from pathlib import Path

import pytest

from harness import devices, ports, run, sample, show
from harness.tmux import Terminal
from harness.verdict import explain, only_finding, place

CASES = Path(__file__).parent / "saved"


def rules(report):
    return {finding["rule"] for finding in report["findings"]}


def test_inactive_links_fail_their_gpu():
    """Azure/azhpc-diagnostics#73"""
    report = explain(CASES / "smi-nvlink-inactive.txt")
    finding = only_finding(report)
    assert (report["verdict"], finding["device"]) == ("fail", "gpu3")
    assert re.findall(r"nvlink\d+", finding["message"]) == ["nvlink3", "nvlink5"]


def test_seven_gpus_and_an_unfinished_registration_do_not_pass():
    """NVIDIA/gpu-operator#2511"""
    report = explain(CASES / "smi-q-in-progress.txt")
    assert (report["verdict"], rules(report)) == ("unknown", {"fabric-state", "gpus-missing"})
    assert any("7 GPUs attached" in finding["summary"] for finding in report["findings"])


def test_three_links_between_a_pair_suggest_a_badly_seated_bridge():
    """NVIDIA/nccl#557"""
    report = explain(CASES / "smi-topo-nv3.txt")
    assert report["verdict"] == "warn" and "bridge" in only_finding(report)["action"]


def test_every_section_of_a_paste_is_read():
    report = explain(CASES / "mixed-paste.txt")
    assert report["verdict"] == "fail"
    assert rules(report) == {"gpu-links-down", "fabric-state", "gpus-missing"}


def test_a_message_in_three_logs_of_a_report_counts_once():
    finding = only_finding(explain(CASES / "bug-report-repeats.log"))
    assert (finding["severity"], place(finding)) == ("fail", ("gb-07", "nvlink8"))
    assert "times" not in finding["message"] and finding["victims"] == []


# GPUs; each one's links that are up, or None if the file does not say; fabric state; verdict.
CAPTURES = {
    "nvidia-smi/a100-4gpu-mesh.nccl-topo.xml": (4, 12, None, "unknown"),
    "nvidia-smi/a100-4gpu-mesh.topo-m.txt": (4, 12, None, "unknown"),
    "nvidia-smi/a100-hgx.nvlink-s.txt": (8, 12, None, "pass"),
    "nvidia-smi/a100.q-x.xml": (1, None, "unsupported", "unknown"),
    "nvidia-smi/b200-hgx.nvlink-R.2gpu.txt": (2, None, None, "unknown"),
    "nvidia-smi/b200-hgx.nvlink-s.2gpu.txt": (2, 18, None, "pass"),
    "nvidia-smi/b200-hgx.topo-m.txt": (8, 18, None, "unknown"),
    "nvidia-smi/b200.q-x.xml": (8, None, "completed", "unknown"),
    "nvidia-smi/gb200.q-x.xml": (4, None, "completed", "unknown"),
    "nvidia-smi/gb300.q-x.xml": (4, None, "completed", "unknown"),
    "nvidia-smi/h100-1gpu.topo-m.txt": (1, None, None, "unknown"),
    "nvidia-smi/h100-8gpu.q.txt": (8, None, "completed", "unknown"),
    "nvidia-smi/h100-mig.nvlink-s.txt": (1, 0, None, "pass"),
    "nvidia-smi/h100.nvlink-s.txt": (1, 18, None, "pass"),
    "nvidia-smi/h100.q-x.xml": (8, None, "completed", "unknown"),
    "nvidia-smi/h200-hgx.nvlink-R.txt": (8, None, None, "unknown"),
    "rubin/q-x.gpu0-extract.xml": (1, None, "completed", "unknown"),
    "rubin/smi-nvlink-s.txt": (4, 36, None, "pass"),
    "rubin/smi-q.gpu0-extract.txt": (1, None, "completed", "unknown"),
    "rubin/smi-topo-m.txt": (4, 36, None, "unknown"),
}


@pytest.mark.parametrize("name", CAPTURES)
def test_a_capture_gives_what_it_holds_and_no_more(name):
    count, links, fabric, verdict = CAPTURES[name]
    snapshot = show("--replay", sample(name))
    gpus = devices(snapshot)
    assert len(gpus) == count and all(node["saved"] for node in snapshot["nodes"])
    for gpu in gpus:
        assert sum(port["state"] == "up" for port in ports(gpu)) == (links or 0)
        assert gpu.get("fabric", {}).get("state") == fabric
    [domain] = snapshot["domains"]
    assert domain["totals"].get("links_up") == (None if links is None else count * links)

    report = explain(sample(name))
    assert report["verdict"] == verdict and "[saved]" in report["headline"]
    # One of these hosts is under its power brake.
    assert [finding["rule"] for finding in report["findings"] if finding["severity"] != "unknown"] \
        == ["gpu-slowdown"] * (name == "nvidia-smi/h100-8gpu.q.txt")


@pytest.mark.parametrize("name", CAPTURES)
def test_nvltop_shows_a_capture(name):
    count, links, fabric, _ = CAPTURES[name]
    with Terminal("nvltop", "--replay", sample(name)) as top:
        top.expect(rf"\b{count}/\d GPUs", "saved output",
                   "links unknown" if links is None else f"{count * links}/{count * links} links")
        if fabric == "completed":
            top.press("3")
            top.expect("completed")
        top.quit()


def test_a_trays_place_and_domain_come_from_its_query():
    text = sample("nvidia-smi/gb200.q-x.xml").read_text()
    snapshot = show("--replay", sample("nvidia-smi/gb200.q-x.xml"))
    gpus = devices(snapshot)
    assert [gpu["uuid"] for gpu in gpus] == re.findall("<uuid>(GPU-.*)</uuid>", text)
    assert [gpu["module_id"] for gpu in gpus] == [
        int(number) for number in re.findall(r"<module_id>(\d+)<", text)]
    assert {(gpu["tray"], gpu["slot"], gpu["fabric"]["clique_id"]) for gpu in gpus} == {(4, 14, 2)}
    assert snapshot["nodes"][0]["driver_version"] == "580.173.02"


def test_far_ends_come_from_the_remote_links():
    path = sample("nvidia-smi/h200-hgx.nvlink-R.txt")
    expected = re.findall(r"Remote Device 0000(\S+): Link (\d+)", path.read_text())
    found = [(port["peer"]["name"], str(port["peer"]["port"]))
             for gpu in devices(show("--replay", path)) for port in ports(gpu)]
    assert len(found) == 144 and found == [(pci.lower(), port) for pci, port in expected]


def test_a_rubin_trays_outputs_make_one_host_of_its_system():
    names = ("smi-q.gpu0-extract.txt", "smi-nvlink-s.txt", "smi-topo-m.txt")
    replays = [word for name in names for word in ("--replay", sample(f"rubin/{name}"))]
    snapshot = show(*replays)
    assert len(snapshot["nodes"]) == 1 and snapshot["domains"][0]["system"] == "vr-nvl72"
    assert {port["capacity_bytes_per_sec"] for gpu in devices(snapshot)
            for port in ports(gpu)} == {41e9}
    assert devices(snapshot)[0]["fabric"]["state"] == "completed"


@pytest.mark.parametrize("name, verdict, rule", [
    ("ctl-N-j.degraded.json", "warn", "imex-degraded"),
    ("ctl-N.version-split.txt", "fail", "imex-mismatch")])
def test_imex(name, verdict, rule):
    report = explain(sample(f"imex/{name}"))
    assert report["verdict"] == verdict and rule in rules(report)
    with Terminal("nvltop", "--replay", sample(f"imex/{name}")) as top:
        top.expect("IMEX", "saved output")
        top.quit()


def test_imex_names_the_nodes_of_each_version():
    text = run("nvlctl", "explain", sample("imex/ctl-N.version-split.txt"), status=2).stdout
    assert all(word in text for word in ("580.178.04", "580.173.02", "10.76.184.132"))
