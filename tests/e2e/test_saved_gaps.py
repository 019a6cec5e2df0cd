# SPDX-License-Identifier: GPL-2.0
"""Saved output that looks healthy only because a part is missing, or is not understood."""
import re

import pytest

from harness import nvml, smi
from harness.tmux import Terminal
from harness.verdict import explain, only_finding, place


def under_pdsh(host, text):
    return "".join(f"{host}: {line}\n" for line in text.splitlines())


HEALTHY = smi.nvlink_status(nvml.tray(0))


@pytest.mark.parametrize("error", [
    "tray01: ssh: connect to host tray01 port 22: No route to host",
    "tray01: ssh: Could not resolve hostname tray01: Name or service not known",
    "tray01: Host key verification failed.",
    "tray01: root@tray01: Permission denied (publickey).",
    "tray01: bash: line 1: nvidia-smi: command not found",
    "tray00: dmesg: read kernel buffer failed: Operation not permitted",
    "pdsh@login: tray01: ssh exited with exit code 255",
    "clush: tray01: command timeout",
    "tray01 | UNREACHABLE! => {",
    "[2] 10:05:20 [FAILURE] tray01 Exited with error code 255"])
def test_a_command_that_did_not_run_rules_out_a_pass(error):
    report = explain(input=under_pdsh("tray00", HEALTHY) + error + "\n")
    assert report["verdict"] == "unknown"
    message = only_finding(report)["message"]
    assert "did not run" in message and error in message


@pytest.mark.parametrize("line", [
    "pdsh@login: tray00: ssh exited with exit code 1",
    "tray00: [ 12.5] sync[811]: ssh: connect to host backup port 22: No route to host"])
def test_a_grep_that_found_nothing_or_an_error_in_a_log_does_not(line):
    assert explain(input=under_pdsh("tray00", HEALTHY) + line + "\n")["verdict"] == "pass"


@pytest.mark.parametrize("line", ["0, In Progress, N/A", "2, [GPU requires reset]",
                                  "Summary : Unhealthy", "3, Drain and Reset"])
def test_a_fault_in_a_layout_that_is_not_read_is_quoted(line):
    report = explain(input=f"$ nvidia-smi nvlink -s\n{HEALTHY}$ nvidia-smi --other\n{line}\n")
    assert report["verdict"] == "unknown" and line in only_finding(report)["message"]


def test_the_same_words_in_a_sentence_mean_nothing():
    assert explain(input=f"Reset the tray as you asked:\n{HEALTHY}")["verdict"] == "pass"


def status_of(machine, indexes):
    blocks = re.split(r"(?m)^(?=GPU \d)", smi.nvlink_status(machine))[1:]
    return "".join(blocks[index] for index in indexes)


def test_a_gap_in_the_gpus_numbers_is_unknown():
    report = explain(input=status_of(nvml.machine("h100", 0), [0, 1, 2, 7]))
    assert report["verdict"] == "unknown"
    assert "8 GPUs or more" in only_finding(report)["message"]


@pytest.mark.parametrize("count, verdict", [(4, "pass"), (7, "unknown"), (8, "pass")])
def test_a_board_has_four_gpus_or_eight(count, verdict):
    report = explain(input=status_of(nvml.machine("h100", 0), range(count)))
    assert report["verdict"] == verdict
    assert [found["rule"] for found in report["findings"]] == ["gpus-missing"] * (count == 7)


def test_a_card_that_leaves_its_partner_alone_is_not_taken_for_unbridged():
    machine = nvml.machine("a100-pcie-bridged", 0)
    for link in machine.gpus[1].links:
        link.state = "down"
    report = explain(input=smi.nvlink_status(machine))
    assert report["verdict"] == "unknown" and "partner" in only_finding(report)["message"]


def test_two_hosts_of_one_name_do_not_hide_each_other():
    faulty = nvml.tray(1)
    faulty.gpus[2].links[11].state = "down"
    report = explain(input="".join(f"root@localhost:~# nvidia-smi nvlink -s\n{text}"
                                   for text in (smi.nvlink_status(faulty), HEALTHY)))
    assert place(report["findings"][0]) == ("localhost", "gpu2", "nvlink11")
    assert (report["covers"]["nodes_live"], report["covers"]["gpus_reporting"]) == (2, 8)


def test_a_healthy_imex_domain_says_nothing_of_links():
    nodes = "".join(f"Node #{n}   - 192.0.2.{n + 1}   - READY   - Version: 580.173.02\n"
                    for n in range(2))
    report = explain(input=f"Nodes:\n{nodes}\n Nodes From\\To  0   1\n  0  C  C\n  1  C  C\n"
                     "Domain State: UP\n")
    assert report["verdict"] == "unknown"
    assert "2 of 2 IMEX nodes ready" in only_finding(report)["summary"]


def test_a_gpu_that_never_has_nvlink_needs_no_link_states():
    assert explain(input=smi.query(nvml.machine("no-nvlink", 0)))["verdict"] == "pass"


def test_nvltop_does_not_suspect_a_link_for_what_its_host_lacks(tmp_path):
    (tmp_path / "paste").write_text(status_of(nvml.machine("h100", 0), [0, 1, 2, 7]))
    with Terminal("nvltop", "--replay", tmp_path / "paste") as top:
        top.expect("8 GPUs or more", "gpu1 o{18} ")
        top.quit()
