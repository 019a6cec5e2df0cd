# SPDX-License-Identifier: GPL-2.0
"""One peer fails in each way it can, while a reader stays open."""
import json
import signal
import socket
import threading
import time

import pytest

from harness import devices, ports, run, wait_for
from harness.daemon import Daemon, peers, sim_rack
from harness.rack import FakePeer, Reader, in_own_network, live, node, reply, states

BOTH = live("tray00", "tray01")


def tray(index, *args, **options):
    return Daemon("--sim", "gb200-nvl72", "--sim-node", index, *args, **options)


@pytest.fixture(scope="module")
def rack():
    with sim_rack(count=2, tcp=True) as started:
        wait_for(lambda: all("tx_bytes_per_sec" in ports(devices(daemon.snapshot())[0])[0]
                             for daemon in started), "rates")
        yield started


@pytest.fixture
def fake(rack):
    """Stands in for tray01, and answers as it does until told otherwise."""
    with FakePeer(lambda: reply(json.dumps(rack[1].snapshot()).encode())) as peer:
        yield peer


@pytest.fixture
def reader(rack, fake):
    with Reader("--peers", f"{rack[0].address},{fake.address}") as started:
        started.until_states(BOTH)
        yield started


def assert_only_tray00_counts(reader, state, reason):
    reader.until_told("tray01", state, reason)
    snapshot = reader.until(lambda snapshot: states(snapshot)["tray00"] == "live")
    gpus = [dev for dev in node(snapshot, "tray01")["devices"] if dev["type"] == "gpu"]
    assert [gpu["state"] for gpu in gpus] == ["stale"] * 4
    assert not any("tx_bytes_per_sec" in port for gpu in gpus for port in gpu["ports"])
    totals = snapshot["domains"][0]["totals"]
    assert (totals["gpus_reporting"], totals["gpus"], totals["links_rated"]) == (4, 72, 72)


def assert_recovers_without_a_spike(reader):
    reader.until(lambda snapshot: states(snapshot) == BOTH
                 and snapshot["domains"][0]["totals"]["links_rated"] == 144)
    for snapshot in reader.seen:
        for gpu in devices(snapshot) if "nodes" in snapshot else []:
            for port in ports(gpu):
                assert 0 <= port.get("tx_bytes_per_sec", 0) <= port["capacity_bytes_per_sec"]


@pytest.mark.parametrize("tcp", [True, False], ids=["tcp", "unix"])
def test_killed_and_restarted(rack, tcp):
    with tray(1, tcp=tcp) as victim, Reader("--peers", peers([rack[0], victim])) as reader:
        reader.until_states(BOTH)
        victim.kill()
        assert_only_tray00_counts(reader, "down", "connection refused")
        victim.start()
        assert_recovers_without_a_spike(reader)


def test_frozen(rack):
    with tray(1, tcp=True) as victim, Reader("--peers", peers([rack[0], victim])) as reader:
        reader.until_states(BOTH)
        victim.process.send_signal(signal.SIGSTOP)
        assert_only_tray00_counts(reader, "stale", "no answer within")
        snapshot = reader.until_told("tray01", "down", "no answer within")
        assert node(snapshot, "tray01")["age_ms"] >= 10000
        victim.process.send_signal(signal.SIGCONT)
        assert_recovers_without_a_spike(reader)


def test_a_silent_peer_has_one_request_and_reads_go_on_without_it(reader, fake):
    well, gate = fake.answer, threading.Event()
    fake.answer = lambda: gate.wait() and well()
    reader.until_told("tray01", "stale", "no answer")
    asked, began = len(fake.requests), time.monotonic()
    for _ in range(20):
        reader.read()
    # A new request may follow only the 4 s deadline of the last.
    assert len(fake.requests) - asked <= 1 + (time.monotonic() - began) // 4
    gate.set()
    assert_recovers_without_a_spike(reader)


def test_slow(reader, fake):
    well = fake.answer
    fake.answer = lambda: time.sleep(1) or well()
    assert_only_tray00_counts(reader, "stale", "slow: its last answer took")
    fake.answer = well
    assert_recovers_without_a_spike(reader)


RUBBISH = {
    "not HTTP": (b"SSH-2.0-OpenSSH_9.2\r\n", "not HTTP"),
    "hangs up": (b"", "closed the connection"),
    "cut short": (reply(b'{"schema": 1}')[:-5], "bytes"),
    "a web page": (reply(b"<html>"), "bad answer"),
    "other JSON": (reply(b'{"status": "ok"}'), "not a snapshot"),
    "wrong types": (reply(b'{"schema": 1, "nodes": [{"name": 5}]}'), "bad answer"),
    "no host": (reply(b'{"schema": 1, "nodes": []}'), "holds no host"),
    "deep": (reply(b"[" * 100000), "bad answer"),
    "newer schema": (reply(b'{"schema": 2}'), "upgrade nvlfabric"),
    "too much": (reply(b" " * (9 << 20)), "limit of 8 MiB"),
    "too much, unannounced": (b"HTTP/1.0 200 OK\r\n\r\n" + b" " * (9 << 20), "limit of 8 MiB"),
    "too many headers": (reply(b"", headers=["A: b"] * 20000), "limit of 64 KiB"),
    "an error": (reply(b"no \x1b[2Jluck\nmore", "503 No", ["Content-Type: text/plain"]),
                 "HTTP 503: no ?[2Jluck"),
    "a redirect": (reply(b"", "302 Found", ["Location: /elsewhere"]), "HTTP 302"),
}


@pytest.mark.parametrize("kind", RUBBISH)
def test_rubbish(reader, fake, kind):
    well = fake.answer
    fake.answer = lambda: RUBBISH[kind][0]
    assert_only_tray00_counts(reader, "down", RUBBISH[kind][1])
    fake.answer = well
    assert_recovers_without_a_spike(reader)
    assert all(path.startswith("/v1/snapshot?") for path, _ in fake.requests)


def edited(daemon, **changes):
    snapshot = daemon.snapshot()
    snapshot["nodes"][0].update(changes)
    return reply(json.dumps(snapshot).encode())


def test_a_wrong_clock_is_told_and_spoils_no_rate(rack, reader, fake):
    for hours, told in ((5.1, "ahead"), (-5.1, "behind")):
        fake.answer = lambda: edited(rack[1], time_ms=int((time.time() + hours * 3600) * 1000))
        snapshot = reader.until_told("tray01", "live", told)
        assert node(snapshot, "tray01")["reason"].startswith("its clock is 5")
        assert node(snapshot, "tray01")["age_ms"] < 3600 * 1000
        assert_recovers_without_a_spike(reader)


def test_a_newer_version_with_the_same_schema_is_understood(rack, reader, fake):
    fake.answer = lambda: edited(rack[1], version="9.0.0", warp_drives=[{"state": "on"}])
    reader.until(lambda snapshot: node(snapshot, "tray01").get("version") == "9.0.0")
    assert_recovers_without_a_spike(reader)


def test_only_the_node_in_focus_sends_its_counters(rack):
    def counted(snapshot):
        return [item["name"] for item in snapshot.get("nodes", [])
                if any(port.get("counters") for dev in item["devices"] for port in dev["ports"])]

    with Reader("--peers", peers(rack)) as reader:
        reader.until(lambda snapshot: counted(snapshot) == ["tray00", "tray01"])
        for focus in (["tray01"], []):
            reader.read(" ".join(["focus", *focus]))
            reader.until(lambda snapshot: counted(snapshot) == focus)
            assert_recovers_without_a_spike(reader)


def test_a_proxy_in_the_environment_is_ignored(rack, fake):
    proxy = {name: f"http://{fake.address}" for name in ("http_proxy", "all_proxy")}
    with Reader("--peers", peers(rack), env={**proxy, "no_proxy": "", "NO_PROXY": ""}) as reader:
        reader.until_states(BOTH)
    assert not fake.requests


def test_no_peer_at_all_is_an_error_and_one_is_a_report(rack, tmp_path):
    dead = f"unix:{tmp_path.name}.sock"
    told = run("nvlctl", "show", "--peers", dead, status=1, cwd=tmp_path).stderr
    assert told.count("\n") == 1 and dead in told
    with Reader("--peers", f"{rack[0].address},{dead}") as reader:
        reader.until_states({"tray00": "live", dead: "down"})


def test_the_local_daemon():
    with tray(1) as daemon, Reader("--source", "daemon", "--socket", daemon.socket) as reader:
        assert reader.until_states(live("tray01"))["domains"][0]["totals"]["gpus"] == 4
        daemon.kill()
        reader.until_told("tray01", "down", "is nvld running?")
        daemon.start()
        reader.until_states(live("tray01"))
    assert "is nvld running?" in run("nvlctl", "show", "--socket", daemon.socket, status=2).stderr


@in_own_network
def test_cut_off(tmp_path):
    listen = ["--insecure", "--listen"]
    with tray(0, *listen, "10.9.0.1:9772"), tray(1, *listen, "10.9.0.2:9772"), \
            Reader("--insecure", "--peers", "tray[00-01]") as reader:
        reader.until_states(BOTH)
        run("ip", "address", "del", "10.9.0.2/32", "dev", "lo")
        assert_only_tray00_counts(reader, "down", "unreachable")
        run("ip", "address", "add", "10.9.0.2/32", "dev", "lo")
        assert_recovers_without_a_spike(reader)


@in_own_network
def test_a_stuck_name_lookup_holds_nobody_up(tmp_path):
    """The name server never answers, so each lookup outlasts every wait in this test."""
    with socket.socket(type=socket.SOCK_DGRAM) as name_server, \
            tray(0, "--insecure", "--listen", "10.9.0.1:9772") as daemon:
        name_server.bind(("127.0.0.1", 53))
        with Reader("--insecure", "--peers", "ghost[01-30],tray00") as reader:
            reader.until_told("ghost30", "down", "resolve")
            daemon.kill()
            reader.until_told("tray00", "down", "connection refused")
            daemon.start()
            reader.until_told("tray00", "live", "")
    with tray(0, "--insecure", "--listen", "10.9.0.1:9772"), \
            Reader("--insecure", "--peers", "ghost,tray00") as reader:
        reader.until_told("ghost", "down", "does not resolve")
        reader.until_told("tray00", "live", "")


@in_own_network
def test_the_most_peers(tmp_path):
    with tray(0) as daemon, \
            Reader("--peers", f"127.1.[1-11].[1-93],{daemon.address}") as reader:
        snapshot = reader.until(lambda snapshot: states(snapshot).get("tray00") == "live" and sum(
            "refused" in item.get("reason", "") for item in snapshot["nodes"]) == 1023)
        assert len(snapshot["nodes"]) == 1024
