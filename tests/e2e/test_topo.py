# SPDX-License-Identifier: GPL-2.0
"""nvlctl topo, against what nvidia-smi printed on real machines and against wiring tables."""
import collections
import csv
import http.server
import json
import re
import threading
import xml.etree.ElementTree as ET

import pytest

from harness import nvml, run, sample, show, wait_for
from harness.daemon import daemons, peers, sim_rack
from harness.nvml_captured import captured_machine


def topo(*args, **options):
    return run("nvlctl", "topo", *args, **options).stdout


def domain(*args, **options):
    [only] = json.loads(topo("--json", *args, **options))["domains"]
    return only


def on(tmp_path, machine):
    """Call topo() or domain() on the NVML double."""
    double = nvml.Double(tmp_path, machine)
    return lambda form, *args: form("--source", "nvml", *args, env=double.env)


def cells(matrix):
    return [line.split()[3:] for line in matrix.splitlines() if re.match(r" *\d+ \S+ +gpu", line)]


def far_ends(gpu):
    return [port["peer"] for port in gpu["ports"] if port["kind"] == "nvlink"]


def wiring_table(name):
    with sample(f"wiring/{name}.csv").open() as table:
        return [{key: int(value) for key, value in row.items()} for row in csv.DictReader(table)]


@pytest.mark.parametrize("machine, capture", [
    ("b200", "b200-hgx"), ("a100-mesh", "a100-4gpu-mesh"), ("h100-mig", "h100-1gpu")])
def test_the_matrix_is_that_of_nvidia_smi(tmp_path, machine, capture):
    rows = re.findall(r"^GPU\d.*", sample(f"nvidia-smi/{capture}.topo-m.txt").read_text(), re.M)
    expected = [[cell.removeprefix("NV") for cell in row.split()[1:len(rows) + 1]] for row in rows]
    assert cells(on(tmp_path, captured_machine(machine))(topo, "--matrix")) == expected != []


def test_each_h200_link_ends_where_nvidia_smi_says(tmp_path):
    captured = re.findall(r"Remote Device 0000(\S+): Link (\d+)",
                          sample("nvidia-smi/h200-hgx.nvlink-R.txt").read_text())
    expected = [(address.lower(), port) for address, port in captured]
    ask = on(tmp_path, captured_machine("h200"))
    assert len(expected) == 144
    assert re.findall(r"-> switch (\S+) port (\d+)$", ask(topo), re.M) == expected
    assert [end for gpu in ask(domain)["gpus"] for end in far_ends(gpu)] == [
        {"type": "switch", "name": name, "port": int(port), "inferred": False}
        for name, port in expected]


def test_no_switch_is_made_up_for_a_b200_board(tmp_path):
    ends = [end for gpu in on(tmp_path, "b200")(domain)["gpus"] for end in far_ends(gpu)]
    assert ends == [{"type": "switch", "inferred": True}] * 144


@pytest.mark.parametrize("table, machine", [("dgx-h100", "h100"), ("hgx-b200", "b200")])
def test_a_board_wired_by_its_table(tmp_path, table, machine):
    board, rows = nvml.machine(machine), wiring_table(table)
    for row in rows:
        link = board.gpus[row["gpu_sxm"] - 1].links[row["gpu_link"]]
        link.peer_pci, link.peer_port = f"0000:f{row['switch']}:00.0", row["switch_port"]
    seen = on(tmp_path, board)(domain)
    for row in rows:
        end = far_ends(seen["gpus"][row["gpu_sxm"] - 1])[row["gpu_link"]]
        assert (end["name"], end["port"]) == (f"0000:f{row['switch']}:00.0", row["switch_port"])
    assert {links for row in seen["matrix"] for links in row} == {None, 18}


def test_the_simulated_h100_board_splits_its_links_as_the_table_does():
    table = collections.Counter((f"gpu{row['gpu_sxm'] - 1}", f"switch{row['switch']}")
                                for row in wiring_table("dgx-h100"))
    assert table == collections.Counter((gpu["name"], end["name"])
                                        for gpu in domain("--sim", "dgx-h100")["gpus"]
                                        for end in far_ends(gpu))


def test_a_failed_b200_switch_takes_the_links_that_the_table_gives_it():
    on_one = sum(row["switch"] == 0 and row["gpu_sxm"] == 1 for row in wiring_table("hgx-b200"))
    matrix = domain("--sim", "dgx-b200:switch-failed")["matrix"]
    assert {links for row in matrix for links in row} == {None, 18 - on_one}


@pytest.mark.parametrize("machine, system, links", [
    ("a100", None, set()), ("a100-hgx", "dgx-a100", {12}), ("a100-mesh", None, {4}),
    ("h100", "dgx-h100", {18}), ("h200", "dgx-h200", {18}), ("b200", "dgx-b200", {18}),
    ("gb200", "gb200-nvl36x2", {18}), ("gb300", "gb300-nvl72", {18}),
    ("gh200-quad", "gh200-quad", {6}), ("h100-pcie-bridged", None, {12}),
    ("a100-pcie", None, {0}), ("no-nvlink", None, {0}), ("h100-mig", None, set())])
def test_every_machine_is_named_and_joined(tmp_path, machine, system, links):
    seen = on(tmp_path, machine)(domain)
    assert seen.get("system") == system and seen["missing_trays"] == []
    assert {count for row in seen["matrix"] for count in row} == {None} | links


def test_a_trays_tree_marks_what_is_inferred(tmp_path):
    tree = on(tmp_path, nvml.tray(15))(topo)
    assert "tray 15  slot 25" in tree and "SIMULATED" not in tree.upper()
    assert re.findall(r"- ([cg]pu\d)", tree) == ["cpu0", "gpu1", "gpu0", "cpu1", "gpu3", "gpu2"]
    assert re.findall(r"nvlink(\d+) +up  50.0 GB/s  -> switch\1 \(inferred\)$", tree, re.M) == [
        str(link) for link in range(18)] * 4


def test_bridged_cards_reach_their_partners_alone():
    assert cells(topo("--sim", "pcie-bridged", "--matrix")) == [
        ["X", "12", "-", "-"], ["12", "X", "-", "-"], ["-", "-", "X", "12"], ["-", "-", "12", "X"]]
    assert topo("--sim", "pcie-bridged").count("unused") == 4 * 6


@pytest.mark.parametrize("fault, expected", [
    ("link-down", {"17": 2 * 71}), ("switch-failed", {"17": 72 * 71}), ("gpu-lost", {"-": 2 * 71}),
    ("clique-split", {"-": 2 * 4 * 68}), ("tray-silent", {"?": 2 * 4 * 68 + 4 * 3})])
def test_the_matrix_shows_faults(fault, expected):
    matrix = cells(topo("--sim", f"gb200-nvl72:{fault}", "--matrix"))
    assert collections.Counter(cell for row in matrix for cell in row
                               if cell not in ("X", "18")) == expected


def when_all_answer(rack):
    def joined():
        domains = json.loads(topo("--json", "--peers", peers(rack), status=None) or "{}")
        return [each for each in domains.get("domains", []) if len(each["gpus"]) == 4 * len(rack)]
    return wait_for(joined, "every daemon")[0]


def test_trays_that_nobody_listed_are_missing():
    with sim_rack(count=2) as rack:
        assert [gap["tray"] for gap in when_all_answer(rack)["missing_trays"]] == [*range(2, 18)]
        wait_for(lambda: topo("--peers", peers(rack)).count("[missing]") == 16, "the same tree")


def test_two_chassis_in_one_domain_are_an_nvl36x2(tmp_path):
    doubles = [nvml.Double(tmp_path, nvml.tray(index, "gb200-nvl36x2")) for index in (0, 9)]
    with daemons(2, lambda n: ["--name", f"host{n}"], lambda n: doubles[n].env) as rack:
        seen = when_all_answer(rack)
    assert seen["system"] == "gb200-nvl36x2" and len(seen["missing_trays"]) == 16
    assert [far_ends(gpu)[5]["name"] for gpu in seen["gpus"]] == ["switch5"] * 4 + ["switch23"] * 4


@pytest.mark.parametrize("form", [[], ["--brief"], ["--matrix"], ["--dot"], ["--json"]])
def test_every_form_says_that_it_is_simulated(form):
    text = topo("--sim", "dgx-b200", "--sim-racks", 2, *form)
    assert re.search('SIMULATED|"simulated": true', text) and "host01" in text


@pytest.mark.parametrize("scenario, nodes, styles, red", [
    ("gb200-nvl72:link-down", 72 + 36 + 18, {"dashed": 1296, None: 72}, 1),
    ("dgx-h100:switch-failed", 8 + 4, {"solid": 32}, 8),
    ("gh200-quad:link-down", 4 + 4, {"solid": 6, None: 4}, 1)])
def test_graphviz_reads_the_graph(scenario, nodes, styles, red):
    graph = json.loads(run("dot", "-Tdot_json", input=topo("--sim", scenario, "--dot")).stdout)
    assert len(graph["objects"]) - graph["_subgraph_cnt"] == nodes
    assert collections.Counter(edge.get("style") for edge in graph["edges"]) == styles
    assert sum(edge.get("color") == "red" for edge in graph["edges"]) == red


def test_outside_text_stays_text():
    trick = '"]; x -- y; \\N &lt; <b>é\\'
    snapshot = show("--sim", "dgx-a100")
    node = snapshot["nodes"][0]
    node["name"], node["devices"][0]["model"] = trick, "\x1b[2J\nforged"
    node["devices"][0]["ports"][0]["peer"]["name"] = "s" + trick
    body = json.dumps(snapshot).encode()

    class Peer(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    with http.server.HTTPServer(("127.0.0.1", 0), Peer) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        source = ["--peers", f"http://127.0.0.1:{server.server_port}"]
        tree, graph, seen = topo(*source), topo(*source, "--dot"), domain(*source)
        server.shutdown()
    assert trick in tree and "?[2J?forged" in tree
    assert seen["nodes"][0]["name"] == trick
    drawn = {text.text for text in ET.fromstring(run("dot", "-Tsvg", input=graph).stdout).iter()}
    assert {trick, "s" + trick} <= drawn and "x" not in drawn


def test_two_forms_at_once_are_refused():
    result = run("nvlctl", "topo", "--sim", "dgx-b200", "--dot", "--json", status=2)
    assert "choose one" in result.stderr and not result.stdout
