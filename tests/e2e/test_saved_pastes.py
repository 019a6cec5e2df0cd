# SPDX-License-Identifier: GPL-2.0
"""Saved output as it comes out of a terminal, a ticket or a parallel shell."""
import json
import random
import re

import pytest

from harness import devices, nvml, run, show, smi
from harness.verdict import explain, link_down, only_finding, place

COMMANDS = {"-q": smi.query, "nvlink -s": smi.nvlink_status, "nvlink -e": smi.nvlink_errors,
            "nvlink -R": smi.nvlink_remote, "nvlink -gt d": smi.nvlink_throughput,
            "c2c -s": smi.c2c_status, "topo -m": smi.topo_matrix}


def tray(index=0, faulty=True):
    machine = nvml.tray(index)
    if faulty:
        machine.gpus[2].links[11].state = "down"
    return machine


def outputs(machine):
    return {command: output(machine) for command, output in COMMANDS.items()}


def each_line(change):
    return lambda text: "".join(change(line) for line in text.splitlines(keepends=True))


def read(folder, text):
    (folder / "paste").write_bytes(text.encode())
    return devices(show("--replay", folder / "paste"))


HABITS = {
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "bom": lambda text: "\ufeff" + text,
    "tabs to stops": lambda text: text.expandtabs(8),
    "tabs to a space": lambda text: text.replace("\t", " "),
    "spaces collapsed": lambda text: re.sub(r"[ \t]+", " ", text),
    "no indent": each_line(lambda line: line.lstrip(" \t")),
    "indented": each_line(lambda line: "    " + line),
    "trailing blanks": lambda text: text.replace("\n", "   \n"),
    "double spaced": lambda text: text.replace("\n", "\n\n"),
    "no blank lines": each_line(lambda line: line if line.strip() else ""),
    "quoted": each_line(lambda line: "> " + line),
    "in a ticket": lambda text: f"Hello, our job hangs. See this:\n```\n{text}```\nThanks!",
    "no-break spaces": lambda text: text.replace("  ", "\u00a0 "),
    "underlined": lambda text: re.sub(r"\t(GPU0\t.*)", "\t\x1b[4m\\1\x1b[0m", text),
}


@pytest.mark.parametrize("habit", HABITS)
def test_a_habit_changes_nothing(tmp_path, habit):
    text = "".join(outputs(tray()).values())
    clean = read(tmp_path, text)
    assert len(clean) == 4 and read(tmp_path, HABITS[habit](text)) == clean


@pytest.mark.parametrize("seed", range(12))
def test_order_changes_nothing(tmp_path, seed):
    rng, parts = random.Random(seed), outputs(tray())
    clean = read(tmp_path, "".join(parts.values()))
    if seed % 2:
        parts["-q"] = smi.query_xml(tray())
    assert read(tmp_path, "".join(rng.sample(list(parts.values()), len(parts)))) == clean


@pytest.mark.parametrize("prompt, host", [
    ("root@tray07:~# ", "tray07"), ("[ann@tray07 jobs]$ sudo ", "tray07"),
    ("(base) ann@tray07:/tmp$ /usr/bin/", "tray07"), ("ann@login:~$ ssh root@tray07 ", "tray07"),
    ("$ ", "host"), ("+ ", "host"), ("ann@login:~$ kubectl exec pod -- ", "host")])
def test_a_prompt_names_the_host_only_if_the_command_ran_there(prompt, host):
    text = "".join(f"{prompt}nvidia-smi {command}\n{output}"
                   for command, output in outputs(tray()).items())
    assert place(only_finding(explain(input=text))) == (host, "gpu2", "nvlink11")


def three_trays():
    return {f"tray{n}": "".join(outputs(tray(n, faulty=n == 1)).values()) for n in range(3)}


def as_pdsh(texts):
    queues = {host: text.splitlines() for host, text in texts.items()}
    turns = [host for host, lines in queues.items() for _ in lines]
    random.Random(1).shuffle(turns)
    return "".join(f"{host}: {queues[host].pop(0)}\n" for host in turns)


def under_headings(heading):
    return lambda texts: "".join(f"{heading.format(host)}\n{text}" for host, text in texts.items())


SHELLS = {
    "pdsh": as_pdsh,
    "dshbak": under_headings("-" * 16 + "\n{}\n" + "-" * 16),
    "clush": under_headings("-" * 15 + "\n{}\n" + "-" * 15),
    "ansible": under_headings("{} | CHANGED | rc=0 >>"),
    "pssh": under_headings("[1] 10:05:20 [SUCCESS] root@{}"),
}


@pytest.mark.parametrize("shell", SHELLS)
def test_a_parallel_shells_hosts_stay_apart(shell):
    report = explain(input=SHELLS[shell](three_trays()))
    assert place(report["findings"][0]) == ("tray1", "gpu2", "nvlink11")
    covers = report["covers"]
    assert (covers["nodes_live"], covers["gpus_reporting"], covers["links_up"]) == (3, 12, 215)


def test_unnamed_hosts_are_told_apart_by_their_gpus():
    covers = explain(input="".join(three_trays().values()))["covers"]
    assert (covers["nodes_live"], covers["gpus_reporting"], covers["links_up"]) == (3, 12, 215)


def test_a_kernel_message_in_a_paste_explains_its_link():
    machine = tray()
    text = f"[ 99.5] {link_down(machine.gpus[2].pci, 11)}\n" + "".join(outputs(machine).values())
    finding = only_finding(explain(input=text))
    assert place(finding) == ("host", "gpu2", "nvlink11") and finding["xid"]["code"] == 149


def verdict_of(text):
    result = run("nvlctl", "explain", "--json", input=text, status=None)
    return json.loads(result.stdout)["verdict"] if result.stdout else "refused"


@pytest.mark.parametrize("query", [smi.query, smi.query_xml])
def test_a_cut_never_invents_a_fault_or_passes_missing_links(query):
    machine = tray(faulty=False)
    head = query(machine) + smi.nvlink_status(machine)
    text = head + smi.nvlink_errors(machine)[:3000] + "\n" + smi.topo_matrix(machine)
    rng = random.Random(7)
    for length in [*rng.sample(range(len(text)), 60), *range(len(head) - 30, len(head))]:
        allowed = {"unknown", "refused"} if length < len(head) - 1 else {"unknown", "pass"}
        assert verdict_of(text[:length]) in allowed, repr(text[max(length - 80, 0):length])


def test_a_cut_after_the_fault_keeps_it():
    text = smi.nvlink_status(tray())
    start = text.index("<inactive>") + len("<inactive>")
    assert {verdict_of(text[:length]) for length in range(start, len(text), 23)} == {"fail"}


@pytest.mark.parametrize("text", ["Dear support,\nit is slow.\n", "GPU 0: is slow today\n",
                                  "<html><body>502</body></html>\n", '{"nodes": 3}\n'])
def test_unusable_input_gets_the_list_of_what_is_accepted(tmp_path, text):
    (tmp_path / "input").write_text(text)
    for verb in (["explain"], ["show", "--replay"]):
        result = run("nvlctl", *verb, tmp_path / "input", status=None)
        message = result.stdout + result.stderr
        assert result.returncode and f"{tmp_path}/input" in message
        for accepted in ("nvidia-bug-report.log.gz", "nvidia-imex-ctl -N", "nvidia-smi -q"):
            assert accepted in message
