# SPDX-License-Identifier: GPL-2.0
"""GET /v1/stream, as nvld serves it."""
import contextlib
import itertools
import json
import subprocess

import pytest

from harness import devices, nvml, ports, wait_for
from harness.daemon import Daemon, Stream, keygen, sample_time

SIM = ("--sim", "gb200-nvl72:all-to-all", "--sim-node", 0)
FAST = ("--interval", 0.1)
SLOW = ("--interval", 3600)
MAX_CLIENTS = 256


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*SIM, *FAST, tcp=True) as started:
        yield started


@pytest.mark.parametrize("detail", ["full", "brief"])
def test_a_snapshot_and_then_each_sample_once_as_an_update(daemon, detail):
    with daemon.stream(f"?detail={detail}") as stream:
        assert stream.reply.headers["Content-Type"] == "application/x-ndjson"
        first, *rest = lines = stream.take(8)
    assert ("counters" in ports(devices(first)[0])[0]) == (detail == "full")
    assert all(line["simulated"] and line["schema"] == 1 for line in lines)
    for before, line in zip(lines, rest):
        assert sample_time(line) > sample_time(before)
        assert line["monotonic_ms"] >= before["monotonic_ms"]
        assert ("update" in line) == (line["base"] == before["base"])
    assert ("counters" in rest[-1]["update"]["ports"]) == (detail == "full")


def test_readers_of_one_kind_get_the_same_bytes(daemon):
    with daemon.stream() as one, daemon.stream("?window=5") as other, daemon.stream() as two:
        assert devices(other.take(1)[0])[0]["window_ms"] <= 5000
        # A first line is made for its reader alone.
        assert one.take(1) and two.take(1)
        seen, twin = {}, None
        while twin is None:
            seen.update((sample_time(document), document) for document in one.take(2))
            line = two.take(1)[0]
            twin = seen.get(sample_time(line))
        assert twin == line


def test_a_reader_that_holds_the_base_begins_with_an_update(daemon):
    base = daemon.snapshot("?detail=brief")["base"]
    with daemon.stream(f"?detail=brief&base={base}") as stream:
        first, *rest = stream.take(8)
    # The daemon cannot know what this reader holds of the members that are unknown.
    assert "counted_ppm" in first["update"]["ports"]
    later = [line["update"]["ports"] for line in rest if "update" in line]
    assert later and not any("counted_ppm" in columns for columns in later)
    with daemon.stream(f"?base={base}") as stream:
        assert "nodes" in stream.take(1)[0]


def test_curl_can_read_it(daemon, spawn):
    curl = spawn("curl", "-sN", "--noproxy", "*", "--unix-socket", daemon.socket,
                 "http://localhost/v1/stream", stdout=subprocess.PIPE)
    with curl.stdout:
        lines = [json.loads(curl.stdout.readline()) for _ in range(3)]
    assert lines[0]["nodes"][0]["name"] == "tray00" and len(set(map(sample_time, lines))) == 3


@pytest.mark.parametrize("query", ["detail=some", "window=-1", "window=x", "heartbeat=-1"])
def test_a_wrong_parameter_is_named(daemon, query):
    status, text = daemon.request(f"/v1/stream?{query}")
    assert status == 400 and text.startswith(query.split("=")[0] + " must be")


def test_methods(daemon):
    assert daemon.request("/v1/stream", "POST")[0] == 405
    assert daemon.request("/v1/stream", "HEAD") == (200, "")


def test_tls_and_the_token(tmp_path):
    credentials = keygen(tmp_path / "credentials")
    token = (credentials / "token").read_text().strip()
    with Daemon(*SIM, *FAST, credentials=credentials) as secure:
        for headers in ({}, {"Authorization": f"Bearer {token[::-1]}"}):
            assert secure.request("/v1/stream", headers=headers, tcp=True)[0] == 401
        with secure.stream(headers={"Authorization": f"Bearer {token}"}, tcp=True) as stream:
            assert len(set(map(sample_time, stream.take(3)))) == 3


def test_heartbeats_fill_the_gaps_when_asked_for():
    with Daemon(*SIM, *SLOW) as slow, slow.stream("?heartbeat=0.1") as stream:
        beats = list(itertools.islice((line for line in stream if "schema" not in line), 3))
    assert [list(beat) for beat in beats] == [["monotonic_ms"]] * 3
    assert beats[2]["monotonic_ms"] - beats[0]["monotonic_ms"] >= 200


def test_a_change_of_state_brings_a_whole_snapshot(tmp_path):
    double = nvml.Double(tmp_path, nvml.tray(0))
    with Daemon(*FAST, env=double.env) as host, host.stream("?detail=brief") as stream:
        with double.edit() as machine:
            machine.gpus[1].links[5].state = "down"
        changed = next(line for line in itertools.islice(stream, 600)
                       if "nodes" in line and line["nodes"][0].get("events"))
    assert ports(devices(changed)[1])[5]["state"] == "down"


def test_a_stalled_reader_misses_samples_and_holds_nobody_up():
    # Each new error gives this host another base, so its lines are large.
    with Daemon("--sim", "dgx-b200:link-degrading", *FAST) as host, \
            host.stream() as stalled, host.stream() as prompt:
        sent, times = 0, []
        while sent < 1 << 20:
            line = prompt.reply.readline()
            sent += len(line)
            times.append(sample_time(json.loads(line)))
        lines = stalled.take(1)
        while sample_time(lines[-1]) < times[-1]:
            lines += stalled.take(1)
        assert len(lines) < len(times) * 0.75
        # What it does get still fits together.
        lines += stalled.take(3)
        assert all(line["base"] == before["base"]
                   for before, line in zip(lines, lines[1:]) if "update" in line)


def test_streams_that_were_closed_or_pushed_out_leave_room():
    """No sample comes, so no failed write tells the daemon that a reader has left."""
    with Daemon(*SIM, *SLOW) as slow, contextlib.ExitStack() as stack:
        query = "?detail=brief&base=" + slow.snapshot("?detail=brief")["base"]
        for _ in range(MAX_CLIENTS + 80):
            with slow.stream(query) as stream:
                stream.take(1)
        streams = [stack.enter_context(slow.stream(query)) for _ in range(MAX_CLIENTS + 80)]
        assert slow.request("/healthz")[0] == 200
        assert sum(map(is_closed, streams)) >= 80


def is_closed(stream: Stream):
    sock = stream.connection.sock
    sock.setblocking(False)
    try:
        while sock.recv(1 << 20):
            pass
    except BlockingIOError:
        return False
    return True


def test_the_daemon_stops_with_readers_attached():
    with Daemon(*SIM, *SLOW, tcp=True) as slow, slow.stream() as local, \
            slow.stream(tcp=True) as remote:
        assert local.take(1) and remote.take(1)
        assert slow.process.stop() == 0
        assert wait_for(lambda: is_closed(local) and is_closed(remote), "the streams to end")


def test_a_snapshot_offers_the_stream(daemon):
    with contextlib.closing(daemon.connect()) as connection:
        connection.request("GET", "/v1/snapshot")
        assert connection.getresponse().headers["Link"] == '<stream>; rel="monitor"'
