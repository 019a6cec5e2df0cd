# SPDX-License-Identifier: GPL-2.0
"""A reader that holds a host's snapshot asks only for what moves."""
import contextlib
import itertools
import json
import signal
import time

import pytest

from harness import devices, nvml, ports, wait_for
from harness.daemon import Daemon, exchange
from harness.rack import FakePeer, Reader, live, node, reply

SIM = ("--sim", "gb200-nvl72", "--sim-node", 0, "--interval", 0.1)


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*SIM) as started:
        yield started


def test_the_same_base_gets_an_update_and_any_other_the_whole(daemon):
    whole = daemon.snapshot("?detail=brief")
    update = daemon.snapshot(f"?detail=brief&base={whole['base']}")
    assert update["base"] == whole["base"] and update["simulated"] and "nodes" not in update
    assert update["update"]["nodes"]["age_ms"].isdigit()
    assert update["update"]["ports"]["state"].startswith("up*")
    assert len(json.dumps(update)) < len(json.dumps(whole)) / 4

    assert daemon.snapshot("?detail=brief&base=0")["nodes"][0]["name"] == "tray00"
    assert "base" not in daemon.snapshot()
    assert daemon.request("/v1/snapshot?base=0") == (400, "base needs detail=brief\n")


def test_a_sample_that_lands_during_a_request_brings_no_update_of_another_base():
    # Each new error on the bad link gives the host another base.
    with Daemon("--sim", "dgx-b200:link-degrading", "--interval", 0.1) as daemon, \
            contextlib.closing(daemon.connect()) as connection:
        base, bases, deadline = "0", set(), time.monotonic() + 60
        # Requests for different windows share no page, so the daemon is nearly always at work.
        for window in itertools.cycle([600, 601]):
            _, text = exchange(connection, f"/v1/snapshot?detail=brief&window={window}&base={base}")
            answer = json.loads(text)
            assert "update" not in answer or answer["base"] == base
            base = answer["base"]
            bases.add(base)
            if len(bases) == 25:
                break
            assert time.monotonic() < deadline, f"only {len(bases)} bases"


def test_updates_bring_rates_faults_and_recovery(tmp_path):
    double = nvml.Double(tmp_path, nvml.tray(0))

    def link(snapshot):
        return ports(devices(snapshot)[1])[5] if "nodes" in snapshot else {}

    with Daemon("--name", "tray00", "--interval", 0.1, env=double.env) as daemon, \
            Reader("--peers", daemon.address) as reader:
        reader.read("focus")
        reader.until(lambda snapshot: link(snapshot).get("tx_bytes_per_sec", 0) > 2e10)
        with double.edit() as machine:
            machine.gpus[1].links[5].tx = 1e9
        reader.until(lambda snapshot: link(snapshot).get("tx_bytes_per_sec", 2e9) < 2e9)
        with double.edit() as machine:
            machine.gpus[1].links[5].state = "down"
        seen = reader.until(lambda snapshot: link(snapshot)["state"] == "down")
        assert "down" in [event.get("to") for event in node(seen, "tray00")["events"]]

        daemon.process.send_signal(signal.SIGSTOP)
        reader.until_told("tray00", "stale", "no answer")
        daemon.process.send_signal(signal.SIGCONT)
        reader.until(lambda snapshot: node(snapshot, "tray00")["state"] == "live"
                     and {gpu["state"] for gpu in devices(snapshot)} == {"ok"})


def test_a_peer_whose_updates_do_not_fit_is_asked_for_the_whole(daemon):
    def answer():
        path = peer.requests[-1][0]
        document = json.loads(daemon.request(path)[1])
        if "update" in document:
            document["update"]["ports"]["state"] += " up"
        return reply(json.dumps(document).encode())

    with FakePeer(answer) as peer, Reader("--peers", peer.address) as reader:
        reader.read("focus")
        reader.until(lambda snapshot: "does not fit" in snapshot.get("error", ""))
        reader.until_states(live("tray00"))
        peer.requests.clear()
        wait_for(lambda: reader.read() and len(peer.requests) > 3, "more requests")
        assert not any("base=" in path for path, _ in peer.requests)


def test_a_slow_peer_goes_on_getting_updates_and_comes_back_whole(daemon):
    delay = 0

    def answer():
        time.sleep(delay)
        return reply(daemon.request(peer.requests[-1][0])[1].encode())

    with FakePeer(answer) as peer, Reader("--peers", peer.address) as reader:
        reader.read("focus")
        reader.until(lambda _: peer.requests and "base=" in peer.requests[-1][0])
        peer.requests.clear()
        delay = 1
        reader.until_told("tray00", "stale", "slow")
        delay = 0
        back = reader.until_states(live("tray00"))
        assert all("base=" in path for path, _ in peer.requests)
        assert {(gpu["state"], gpu.get("reason")) for gpu in devices(back)} == {("ok", None)}


def test_an_update_that_was_not_asked_for_is_refused():
    with FakePeer(lambda: reply(b'{"schema":1,"base":"1","update":{}}')) as peer, \
            Reader("--peers", peer.address) as reader:
        reader.until(lambda snapshot: "not asked for" in snapshot.get("error", ""))
