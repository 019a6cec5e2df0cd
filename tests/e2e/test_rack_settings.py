# SPDX-License-Identifier: GPL-2.0
"""[rack] name and trays, set for the daemons or for a reader alone."""
import json

import pytest

from harness import run, show, wait_for
from harness.daemon import Daemon, daemons, peers, sim_rack
from harness.rack import write_config

SIM = "gb200-nvl72"
ODD_NAME = 'hall "B" \\ é & <7>'


def config(folder, rack, network=""):
    folder.mkdir(exist_ok=True)
    return write_config(folder, network, rack)


def check(*args):
    return json.loads(run("nvlctl", "check", "--json", *args, status=None).stdout)


def rules(report):
    return [finding["rule"] for finding in report["findings"]]


def declared(snapshot):
    return [(domain.get("rack_name"), domain.get("rack_trays")) for domain in snapshot["domains"]]


@pytest.fixture(scope="module")
def rack(tmp_path_factory):
    """Sixteen daemons that declare it, and the options of a reader that declares nothing."""
    folder = tmp_path_factory.mktemp("rack")
    with sim_rack("--config", config(folder, "name = r7\ntrays = 16"), count=16) as trays:
        plain = config(folder / "reader", "")
        wait_for(lambda: check("--config", plain, "--peers", peers(trays))["verdict"] == "pass")
        yield trays, ["--config", plain]


@pytest.fixture(scope="module")
def whole():
    return show("--sim", SIM)


@pytest.fixture
def saved(whole, tmp_path):
    """A replay of the first trays of a rack, each with the keys that it is given."""
    def write(*declarations):
        nodes = [{**node, **keys} for node, keys in zip(whole["nodes"], declarations)]
        (tmp_path / "rack.json").write_text(json.dumps({**whole, "nodes": nodes}))
        return ["--replay", tmp_path / "rack.json"]
    return write


def test_a_rack_of_16_declared_trays_passes_under_its_name(rack):
    trays, reader = rack
    source = [*reader, "--peers", peers(trays)]
    report = wait_for(lambda: (found := check(*source))["verdict"] == "pass" and found)
    assert report["headline"].startswith("PASS [simulated] r7: 64/64 GPUs, 1152/1152 links up")
    uuid = report["domains"][0]["id"]
    assert report["domains"] == [{"id": uuid, "rack_name": "r7", "verdict": "pass"}]

    # On a busy machine a reader gives up on some trays, and rightly shows them as missing.
    def whole_rack():
        found = show(*source)["domains"]
        return sum(each["totals"]["nodes_live"] for each in found) == 16 and found
    (domain,) = wait_for(whole_rack, "every tray")
    assert (domain["id"], domain["cluster_uuid"], domain["rack_trays"]) == (uuid, uuid, 16)
    assert [domain["totals"][key] for key in ("nodes", "gpus", "links")] == [16, 64, 1152]
    for command in (["show"], ["topo", "--brief"], ["topo", "--dot"], ["topo", "--matrix"]):
        text = wait_for(lambda command=command: "missing" not in (
            found := run("nvlctl", *command, *source).stdout) and found, f"every tray in {command}")
        assert "r7" in text and uuid not in text, command


def test_15_of_16_do_not_pass(rack):
    trays, reader = rack
    source = [*reader, "--peers", peers(trays[1:])]
    report = wait_for(lambda: rules(found := check(*source)) == ["trays-missing"] and found)
    assert report["headline"] == "UNKNOWN [simulated] r7 has 1 tray that no source lists"
    assert report["findings"][0]["message"] == \
        "nothing reports from tray positions 0 16 17 of r7; " \
        "[rack] trays = 16 leaves 2 of them empty."
    assert report["findings"][0]["key"] == "trays-missing:" + report["domains"][0]["id"]
    assert [report["covers"][key] for key in ("nodes", "gpus", "gpus_reporting")] == [16, 64, 60]


def test_a_recording_keeps_the_name_and_size(rack, tmp_path):
    trays, reader = rack
    run("nvlctl", "record", *reader, "--peers", peers(trays), "--duration", "1", "-o",
        tmp_path / "rack.nvlrec")
    snapshot = show(*reader, "--replay", tmp_path / "rack.nvlrec")
    assert declared(snapshot) == [("r7", 16)] and snapshot["domains"][0]["totals"]["gpus"] == 64


def test_listed_names_of_empty_places_are_left_out_only_when_all_trays_answer(rack, tmp_path):
    trays, _ = rack
    empty = f"unix:{tmp_path}/16,unix:{tmp_path}/17"
    full = config(tmp_path / "full", f"peers = {peers(trays)},{empty}")
    wait_for(lambda: check("--config", full)["verdict"] == "pass")
    short = config(tmp_path / "short", f"peers = {peers(trays[1:])},{empty}")
    wait_for(lambda: rules(check("--config", short)) == ["tray-silent"] * 2)
    one_silent = config(tmp_path / "one", f"peers = {peers(trays[1:])},unix:{tmp_path}/0")
    report = wait_for(lambda: rules(found := check("--config", one_silent)) == ["tray-silent"]
                      and found)
    assert report["verdict"] == "unknown"
    assert [report["covers"][key] for key in ("nodes", "nodes_live", "gpus")] == [16, 15, 64]


@pytest.mark.parametrize("declarations, summary", [
    ([{"rack_trays": 16}] * 17, "has 17 trays, but [rack] trays declares 16"),
    ([{"rack_trays": 20}] * 18, "has room for 18 trays, but [rack] trays declares 20"),
    ([{"rack_trays": 16}] * 15 + [{"rack_trays": 15}],
     "has trays that disagree on [rack] trays, from 15 to 16"),
    ([{"rack_name": "a"}] + [{"rack_name": "b"}] * 17, "has trays that disagree on [rack] name"),
], ids=["more trays", "more than fit", "two sizes", "two names"])
def test_a_wrong_declaration_warns(saved, declarations, summary):
    report = check(*saved(*declarations))
    assert (report["verdict"], rules(report)) == ("warn", ["rack-mismatch"])
    assert report["findings"][0]["summary"] == summary
    assert report["covers"]["gpus"] == 4 * len(declarations)


def test_the_largest_size_and_the_commonest_name_count(saved):
    report = check(*saved({"rack_trays": 17, "rack_name": "a"},
                          *[{"rack_trays": 16, "rack_name": "b"}] * 15))
    assert (report["verdict"], rules(report)) == ("unknown", ["trays-missing", "rack-mismatch"])
    assert report["findings"][1]["suspect"] == "b"
    assert report["findings"][1]["message"] == \
        "tray00: name = a, trays = 17; tray01 and 14 more: name = b, trays = 16."


def test_one_upgraded_tray_declares_for_the_rack(saved):
    assert check(*saved({"rack_trays": 16}, *[{}] * 15))["verdict"] == "pass"


def test_a_reader_declares_what_the_daemons_do_not(saved, tmp_path):
    reader = ["--config", config(tmp_path, f"name = '{ODD_NAME}'\ntrays = 16")]
    source = saved(*[{}] * 16)
    report = check(*reader, *source)
    assert report["headline"].startswith(f"PASS [simulated] [replay] {ODD_NAME}: 64/64 GPUs")
    assert 'label="hall \\"B\\" \\\\ é &amp; <7>\\n' in \
        run("nvlctl", "topo", "--dot", *reader, *source).stdout
    assert declared(show(*reader, *saved(*[{"rack_trays": 18}] * 16))) == [(ODD_NAME, 18)]


def test_a_reader_leaves_other_racks_alone(saved, tmp_path):
    mine = "name = r7\ntrays = 16\n"
    reader = ["--config", config(tmp_path / "a", mine)]
    assert declared(show(*reader, *saved(*[{"rack_name": "r8"}] * 16))) == [("r8", None)]
    assert declared(show(*reader, "--sim", SIM, "--sim-racks", 2)) == [(None, None)] * 2
    assert declared(show(*reader, "--sim", "dgx-h100")) == [(None, None)]

    reader = ["--config", config(tmp_path / "b", mine + "peers = rack01-tray[00-15]")]
    assert declared(show(*reader, *saved(*[{}] * 16))) == [(None, None)]
    domains = show(*reader, "--sim", SIM, "--sim-racks", 2)["domains"]
    assert {domain["nodes"][0]: domain.get("rack_name") for domain in domains} == \
        {"rack00-tray00": None, "rack01-tray00": "r7"}


def test_a_tray_that_looks_at_another_rack_does_not_name_it(tmp_path):
    with Daemon("--sim", SIM, "--sim-seed", 1) as own:
        reader = ["--config", config(tmp_path, "name = r7\ntrays = 16", f"socket = {own.socket}")]
        assert declared(show(*reader, "--sim", SIM, "--sim-seed", 2)) == [(None, None)]
        assert declared(show(*reader, "--sim", SIM, "--sim-seed", 1)) == [("r7", 16)]
        assert declared(show(*reader)) == [("r7", 16)]


def test_two_racks_of_one_name_are_told_apart(tmp_path):
    path = config(tmp_path, "name = r7\ntrays = 1")
    with daemons(2, lambda n: ["--sim", SIM, "--sim-seed", n, "--config", path]) as trays:
        source = ["--config", config(tmp_path / "reader", ""), "--peers", peers(trays)]
        text = run("nvlctl", "topo", "--brief", *source).stdout
        for domain in show(*source)["domains"]:
            assert f"domain r7 ({domain['id'][:8]})" in text


def test_a_daemon_follows_the_file_and_outlasts_a_mistake(tmp_path):
    with Daemon("--sim", SIM, "--config", config(tmp_path, "name = old")) as daemon:
        config(tmp_path, "name = new\ntrays = many")
        wait_for(lambda: "keeping the rack's earlier name" in daemon.process.output())
        assert declared(daemon.snapshot()) == [("old", None)]
        config(tmp_path, "trays = 16")
        wait_for(lambda: declared(daemon.snapshot()) == [(None, 16)])


@pytest.mark.parametrize("line, name", [
    ('Name = "Rack #7; hall B"  # by the door', "Rack #7; hall B"),
    ("name=r7;comment", "r7"),
    ("name: Bob's rack # Bob's", "Bob's rack"),
    ("name =", None),
])
def test_names_as_people_type_them(tmp_path, line, name):
    snapshot = show("--config", config(tmp_path, line), "--sim", SIM, "--sim-node", 0)
    assert declared(snapshot) == [(name, None)]


@pytest.mark.parametrize("line, words", [
    ("trays = 0", "trays: write an integer from 1 to 1024, not '0'"),
    ("trays = 16 trays", "not '16 trays'"),
    ("name = Rack #7", "write a name that holds one in quotes"),
    ("name = r\x1b[2J", "no control characters, not 'r?[2J'"),
    ("name = " + "x" * 65, "at most 64 bytes, not 65"),
], ids=["no trays", "a unit", "a comment", "an escape", "too long"])
def test_a_wrong_value_names_its_line(tmp_path, line, words):
    path = config(tmp_path, line)
    for program in (["nvlctl", "show"], ["nvld", "--listen", "none", "--kernel-log", "none"]):
        error = run(*program, "--config", path, "--sim", SIM, status=1).stderr
        assert f"{path}:8: " in error and words in error
