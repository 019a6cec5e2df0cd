# SPDX-License-Identifier: GPL-2.0
"""Which listed hosts make up the rack. Each has a loopback address, and all share one port."""
import json
import socket

import pytest

from harness import devices, nvml, run, wait_for
from harness.daemon import Daemon, daemons, peers, sim_rack
from harness.procs import free_port
from harness.rack import FakePeer, Reader, live, node, reader_on, reply, states, write_config

PORT = free_port()
HOME, OURS, OURS_TOO, THEIRS, DEAD, DEAD_TOO = (f"127.77.0.{n}" for n in range(1, 7))
TRAY0, TRAY1, TRAY2 = (f"rack00-tray0{n}" for n in range(3))


@pytest.fixture(scope="module")
def hosts():
    """Three trays of one rack, and one of its neighbour."""
    places = [(HOME, 0), (OURS, 1), (OURS_TOO, 2), (THEIRS, 18)]
    with daemons(4, lambda n: ["--sim", "gb200-nvl72", "--sim-racks", 2, "--sim-node", places[n][1],
                               "--listen", f"{places[n][0]}:{PORT}"]) as started:
        yield started


def configure(folder, home, rack=""):
    local = f"socket = {home.socket}" if home else ""
    return ["--config", write_config(folder, network=f"port = {PORT}\n{local}", rack=rack)]


def imex(folder, *addresses):
    (folder / "new").write_text("\n".join(addresses))
    (folder / "new").rename(folder / "nodes_config.cfg")


def stand_in(daemon, change):
    """A peer that answers as daemon does, once change() has been at each of its devices."""
    def answer():
        snapshot = daemon.snapshot()
        for device in snapshot["nodes"][0]["devices"]:
            change(device)
        return reply(json.dumps(snapshot).encode())
    return FakePeer(answer)


def test_another_domain_is_left_out_and_unlisted_trays_are_missing(hosts, tmp_path):
    imex(tmp_path, HOME, OURS, THEIRS, DEAD)
    with reader_on(TRAY0, *configure(tmp_path, hosts[0])) as reader:
        domain, = reader.until_states({**live(TRAY0, TRAY1), DEAD: "down"})["domains"]
    assert (domain["totals"]["gpus_reporting"], domain["totals"]["gpus"]) == (8, 72)
    assert [place["tray"] for place in domain["missing_trays"]] == list(range(2, 18))
    assert not any("rack01-tray00" in states(snapshot) for snapshot in reader.seen)


def test_named_peers_are_all_shown_each_in_its_domain(hosts, tmp_path):
    imex(tmp_path, OURS_TOO)
    with Reader(*configure(tmp_path, hosts[0]), "--peers", f"{THEIRS},{HOME},{OURS}") as reader:
        snapshot = reader.until_states(live(TRAY0, TRAY1, "rack01-tray00"))
    assert [domain["nodes"] for domain in snapshot["domains"]] == [[TRAY0, TRAY1],
                                                                   ["rack01-tray00"]]


def test_a_host_with_no_gpu_shows_all_that_it_lists(hosts, tmp_path):
    with Reader(*configure(tmp_path, None, f"peers = {OURS},{THEIRS}")) as reader:
        reader.until_states(live(TRAY1, "rack01-tray00"))


def test_files_change_under_a_running_reader(hosts, tmp_path):
    imex(tmp_path)
    with reader_on(TRAY0, *configure(tmp_path, hosts[0])) as reader:
        assert reader.until_states(live(TRAY0))["domains"][0]["totals"]["gpus"] == 4
        imex(tmp_path, OURS)
        reader.until_states(live(TRAY0, TRAY1))

        imex(tmp_path, "127.77.0.300")
        snapshot = reader.until(lambda snapshot: snapshot.get("problems"))
        assert "nodes_config.cfg:1" in snapshot["problems"][0]["message"]
        assert TRAY1 in states(snapshot)

        imex(tmp_path, OURS_TOO)
        assert not reader.until_states(live(TRAY0, TRAY2)).get("problems")
        (tmp_path / "nodes_config.cfg").unlink()
        configure(tmp_path, hosts[0], f"peers = {OURS}")
        reader.until_states(live(TRAY0, TRAY1))


def test_a_peers_file_is_followed(hosts, tmp_path):
    (tmp_path / "peers").write_text(hosts[1].address)
    with Reader("--peers-file", tmp_path / "peers") as reader:
        reader.until_states(live(TRAY1))
        (tmp_path / "peers").write_text(hosts[2].address)
        reader.until_states(live(TRAY2))


def test_one_host_under_two_names_counts_once(hosts):
    with Reader("--peers", f"{OURS}:{PORT},{hosts[1].address}") as reader:
        assert len(devices(reader.until_states(live(TRAY1)))) == 4


def test_two_hosts_with_one_name_stay_apart_in_any_order():
    with sim_rack("--name", "localhost", count=2) as twins:
        trays = []
        for order in (twins, twins[::-1]):
            with Reader("--peers", peers(order)) as reader:
                snapshot = reader.until_states(live("localhost", "localhost#2"))
                trays.append({item["name"]: item["address"] for item in snapshot["nodes"]})
    assert trays[0] == trays[1]


def test_a_domain_across_two_racks(tmp_path):
    with daemons(2, lambda n: ["--sim", "gb200-nvl36x2", "--sim-node", 9 * n]) as racks, \
            reader_on(TRAY0, *configure(tmp_path, racks[0], f"peers = {peers(racks)}")) as reader:
        snapshot = reader.until_states(live("rack00-tray00", "rack01-tray00"))
    assert len({gpu["chassis_serial"] for gpu in devices(snapshot)}) == 2
    assert [len(domain["missing_trays"]) for domain in snapshot["domains"]] == [16]


def test_another_clique_is_the_same_rack(hosts, tmp_path):
    with stand_in(hosts[1], lambda dev: dev.get("fabric", {}).update(clique_id=7)) as peer, \
            reader_on(TRAY0, *configure(tmp_path, hosts[0], f"peers = {peer.address}")) as reader:
        snapshot = reader.until_states(live(TRAY0, TRAY1))
    assert len(snapshot["domains"]) == 1
    assert len({gpu["fabric"]["clique_id"] for gpu in devices(snapshot)}) == 2


def test_a_tray_without_a_cluster_uuid_goes_by_its_chassis(hosts, tmp_path):
    def unregister(device):
        device["fabric"] = {"state": "failed"}

    with stand_in(hosts[1], unregister) as ours, stand_in(hosts[3], unregister) as theirs:
        options = configure(tmp_path, hosts[0], f"peers = {ours.address},{theirs.address}")
        with reader_on(TRAY0, *options) as reader:
            assert len(reader.until_states(live(TRAY0, TRAY1))["domains"]) == 1


def test_a_silent_candidate_is_shown_only_where_the_rack_lacks_a_host(hosts, tmp_path):
    imex(tmp_path, OURS, "127.77.1.[1-30]")
    with reader_on(TRAY0, *configure(tmp_path, hosts[0])) as reader:
        snapshot = reader.until(lambda snapshot: states(snapshot).get(TRAY1) == "live")
    assert len(snapshot["nodes"]) == 18
    assert snapshot["domains"][0]["totals"]["gpus"] == 72


def test_a_host_that_is_its_own_domain_takes_no_rack_from_slurm_or_imex(hosts, tmp_path):
    imex(tmp_path, OURS, DEAD)
    with Daemon("--sim", "dgx-h100") as home, \
            reader_on("host00", *configure(tmp_path, home, f"peers = {OURS_TOO}")) as reader:
        reader.until_states(live("host00", TRAY2))


def test_a_member_that_dies_stays_in_the_rack(hosts, tmp_path):
    with Daemon("--sim", "gb200-nvl72", "--sim-racks", 2, "--sim-node", 5) as victim, \
            reader_on(TRAY0, *configure(tmp_path, hosts[0], f"peers = {victim.address}")) as reader:
        reader.until_states(live(TRAY0, "rack00-tray05"))
        victim.kill()
        snapshot = reader.until_told("rack00-tray05", "down", "refused")
    assert node(snapshot, "rack00-tray05")["devices"] and len(snapshot["domains"]) == 1


def test_this_host_is_known_from_nvml_without_a_daemon(tmp_path):
    home = nvml.Double(tmp_path, nvml.tray(0))
    doubles = [nvml.Double(tmp_path, nvml.tray(1)), nvml.Double(tmp_path, nvml.tray(2, domain=1))]
    with daemons(2, lambda n: ["--name", ("ours", "theirs")[n]], lambda n: doubles[n].env) as rack:
        for daemon in rack:
            wait_for(lambda: devices(daemon.snapshot()))
        with Reader(*configure(tmp_path, None, f"peers = {peers(rack)}"), env=home.env) as reader:
            snapshot = reader.until_states(live(socket.gethostname(), "ours"))
    assert len(snapshot["domains"]) == 1 and not snapshot["simulated"]


def test_nvlctl_peers_says_where_each_came_from(hosts, tmp_path):
    imex(tmp_path, OURS, THEIRS, DEAD)
    (tmp_path / "topology.conf").write_text("# ours\nBlockName=a Nodes=rack00-tray[00-01]\n")
    (tmp_path / "slurm.conf").write_text(f"NodeName=rack00-tray[00-01] NodeAddr={DEAD_TOO},{OURS}")
    options = ["peers", *configure(tmp_path, hosts[0], f"peers = {OURS_TOO}"), "--name", TRAY0]

    def settled():
        report = json.loads(run("nvlctl", *options, "--json", status=1).stdout)
        answered = [peer["state"] for peer in report["peers"]].count("live")
        return answered == 3 and "cluster_uuid" in report and report

    report = wait_for(settled)
    assert report["simulated"]
    assert [(peer["address"], peer.get("node"), peer["state"], peer.get("left_out"),
             [(origin["kind"], origin["line"]) for origin in peer["origins"]])
            for peer in report["peers"]] == [
        (f"http://{OURS_TOO}:{PORT}", TRAY2, "live", None, [("config", 9)]),
        (f"http://{OURS}:{PORT}", TRAY1, "live", None, [("imex", 1), ("slurm", 2)]),
        (f"http://{THEIRS}:{PORT}", "rack01-tray00", "live", "it has another cluster UUID",
         [("imex", 2)]),
        (f"http://{DEAD}:{PORT}", None, "down", None, [("imex", 3)]),
        (f"http://{DEAD_TOO}:{PORT}", None, "down", "it is this host", [("slurm", 2)]),
    ]
    assert {"path": f"{tmp_path}/topology.yaml", "exists": False} in report["files"]

    told = ["SIMULATED", "nodes_config.cfg:3", "connection refused", "config.cfg (absent)",
            "left out: it has another cluster UUID"]
    wait_for(lambda: all(map(run("nvlctl", *options, status=1).stdout.__contains__, told)))
    wait_for(lambda: not run("nvlctl", "peers", "--peers", peers(hosts), status=None).returncode)
