# SPDX-License-Identifier: GPL-2.0
"""nvld's pages, its socket, its settings, and how it outlives its GPUs and its clients."""
import contextlib
import json
import os
import signal
import socket
import threading

import pytest

from harness import devices, nvml, ports, run, show, wait_for
from harness.daemon import NO_CREDENTIALS, Daemon, exchange

SIM = ("--sim", "gb200-nvl72", "--sim-node", 3)
FAST = ("--interval", 0.1)
XID = ("NVRM: Xid (PCI:{}): 149, NETIR_LINK_EVT Fatal XC0 i0 Link 05 "
       "(0x004505c6 0x00000000 0x00000000 0x00000000 0x00000000 0x00000000)\n")


@pytest.fixture(scope="module")
def daemon():
    with Daemon(*SIM, *FAST, tcp=True) as started:
        yield started


@pytest.fixture
def double(tmp_path):
    return nvml.Double(tmp_path, "gb200")


def states(daemon):
    return [gpu["state"] for gpu in devices(daemon.snapshot())]


def wait_for_states(daemon, *expected):
    wait_for(lambda: states(daemon) == list(expected), f"the GPUs to be {expected}")


def refusal(*args, status=2):
    result = run("nvld", "--config", os.devnull, "--credentials", NO_CREDENTIALS, *args,
                 status=status)
    assert len(result.stderr.splitlines()) == 1, result.stderr
    return result.stderr


def test_a_misspelt_credentials_folder_opens_no_listener(tmp_path):
    assert "no folder" in refusal(*SIM, "--credentials", tmp_path / "typo", "--listen",
                                  "127.0.0.1:0", "--socket", tmp_path / "s", status=1)


def test_a_snapshot_is_this_host_alone_with_its_identity(daemon):
    snapshot = daemon.snapshot()
    (node,) = snapshot["nodes"]
    assert snapshot["simulated"] and (node["name"], node["state"]) == ("tray03", "live")
    assert node["interval_ms"] == 100 and len(node["instance"]) == 32
    assert node["version"] in run("nvld", "--version").stdout
    assert sum(len(ports(gpu)) for gpu in devices(snapshot)) == 72
    assert daemon.request("/healthz") == (200, "ok (simulated)\n")


def test_a_simulated_daemon_is_one_host_even_if_none_is_named():
    with Daemon("--sim", "gb200-nvl72") as daemon:
        assert [node["name"] for node in daemon.snapshot()["nodes"]] == ["tray00"]


def test_brief_leaves_out_the_counters_but_not_the_rates(daemon):
    def link(query):
        return ports(devices(daemon.snapshot(query))[0])[0]
    wait_for(lambda: "tx_bytes_per_sec" in link("?detail=brief"), "rates")
    assert "counters" not in link("?detail=brief")
    assert "counters" in link("") and "counters" in link("?detail=full")


def test_the_window_bounds_the_history(daemon):
    def window(query):
        return devices(daemon.snapshot(query))[0].get("window_ms")
    wait_for(lambda: window("") > 600, "some history")
    assert window("?window=0.5") == 500
    assert window("?window=0") is None
    assert window("?window=1e300") > 600


def test_ages_are_those_of_the_reply_not_of_the_sample():
    with Daemon(*SIM, "--interval", 600) as daemon:
        wait_for(lambda: daemon.snapshot()["nodes"][0]["age_ms"] > 500, "the sample to age")
        node = daemon.snapshot()["nodes"][0]
        assert node["state"] == "live" and node["devices"][0]["age_ms"] > 500


@pytest.mark.parametrize("method, path, status, word", [
    ("GET", "/v1/snapshot?detail=all", 400, "brief"),
    ("GET", "/v1/snapshot?window=-1", 400, "seconds"),
    ("GET", "/v1/snapshot?window=nan", 400, "seconds"),
    ("GET", "/metrics?fec=yes", 400, "fec"),
    ("GET", "/", 404, "/v1/snapshot"),
    ("POST", "/v1/snapshot", 405, "method"),
    ("GET", "/v1/release", 405, "method"),
    ("HEAD", "/healthz", 200, ""),
])
def test_a_wrong_request_is_told_why(daemon, method, path, status, word):
    reply = daemon.request(path, method)
    assert reply[0] == status and word in reply[1]


@pytest.mark.parametrize("tcp", [False, True])
def test_a_connection_is_kept_open(daemon, tcp):
    with contextlib.closing(daemon.connect(tcp)) as connection:
        exchange(connection, "/healthz")
        first = connection.sock
        assert first and exchange(connection, "/v1/snapshot")[0] == 200
        assert connection.sock is first


@pytest.mark.parametrize("rubbish", [b"\0\xff" * 99, b"GET /" + b"a" * 100000,
                                     b"POST /v1/resume HTTP/1.1\r\nContent-Length: 9\r\n\r\nab"],
                         ids=["binary", "long", "cut"])
def test_rubbish_harms_nobody_else(daemon, rubbish):
    with socket.create_connection(("127.0.0.1", daemon.port)) as client:
        with contextlib.suppress(ConnectionError):
            client.sendall(rubbish)
    assert daemon.request("/healthz", tcp=True)[0] == 200


@pytest.mark.parametrize("tcp", [False, True])
@pytest.mark.parametrize("sent", [b"", b"GET /healthz HT", b"GET /metrics HTTP/1.1\r\n\r\n" * 9],
                         ids=["idle", "half a request", "never reads"])
def test_a_crowd_starves_neither_sampling_nor_other_clients(daemon, sent, tcp):
    with contextlib.ExitStack() as crowd:
        regular = crowd.enter_context(contextlib.closing(daemon.connect(tcp)))
        exchange(regular, "/healthz")
        for _ in range(400):
            client = crowd.enter_context(contextlib.closing(daemon.connect(tcp)))
            client.connect()
            with contextlib.suppress(ConnectionError):
                client.sock.sendall(sent)

        def sample_ns():
            return devices(json.loads(daemon.request("/v1/snapshot", tcp=tcp)[1]))[0]["sample_ns"]
        before = sample_ns()
        wait_for(lambda: sample_ns() > before, "a new sample")
        if b"\r\n" not in sent:
            assert exchange(regular, "/healthz")[0] == 200


def test_a_live_socket_is_never_stolen(daemon):
    instance = daemon.snapshot()["nodes"][0]["instance"]
    assert "another daemon" in refusal(*SIM, "--socket", daemon.socket, status=1)
    assert daemon.snapshot()["nodes"][0]["instance"] == instance


def test_another_programs_socket_or_file_is_left_alone(daemon):
    other, file = daemon.folder / "other.sock", daemon.folder / "notes"
    file.write_text("keep")
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(str(other))
        server.listen()
        assert "another daemon" in refusal(*SIM, "--socket", other, status=1)
    assert "no socket" in refusal(*SIM, "--socket", file, status=1)
    assert other.exists() and file.read_text() == "keep"


def test_a_killed_daemon_comes_back_and_a_stopped_one_cleans_up():
    with Daemon(*SIM, tcp=True) as daemon:
        instance = daemon.snapshot()["nodes"][0]["instance"]
        daemon.kill()
        daemon.start()
        assert daemon.snapshot()["nodes"][0]["instance"] != instance
        daemon.process.send_signal(signal.SIGINT)
        assert daemon.process.wait(60) == 0
        assert not list(daemon.folder.iterdir())


@pytest.mark.parametrize("args, words", [
    (["--listen", "9772"], "ADDR:PORT"),
    (["--listen", "http://127.0.0.1:1"], "ADDR:PORT"),
    (["--listen", "127.0.0.1:99999"], "--listen"),
    (["--socket", "/" + "x" * 200], "107 bytes"),
    (["--user", "no-such-account"], "no account"),
    (["--peers", "127.0.0.1:1"], "--mirror"),
    (["--prometheus", "http://127.0.0.1:1"], "/metrics"),
    (["--interval", "0.01"], "--interval"),
    (["--sim-node", "18"], "0 to 17"),
])
def test_a_wrong_option_gets_one_line(daemon, args, words):
    path = daemon.folder / "unused.sock"
    assert words in refusal(*SIM, "--socket", path, *args)
    assert not path.exists()


def test_a_taken_port_is_named(daemon):
    assert str(daemon.port) in refusal(*SIM, "--socket", daemon.folder / "unused.sock",
                                       "--listen", f"127.0.0.1:{daemon.port}", status=1)


def test_the_command_line_wins_over_the_file(tmp_path):
    file = tmp_path / "nvlfabric.conf"
    file.write_bytes(b"\xef\xbb\xbf[Daemon]\r\n\r\nName = filed \r\ninterval=500ms")
    with Daemon(*SIM, "--config", file, "--interval", 2) as daemon:
        node = daemon.snapshot()["nodes"][0]
        assert (node["name"], node["interval_ms"]) == ("filed", 2000)
    file.write_text("[daemon]\ninterval = often\n")
    assert f"{file}:2" in refusal(*SIM, "--config", file, status=1)


def test_it_waits_for_the_driver_and_outlives_it(double):
    double.unload_driver()
    with Daemon(*FAST, env=double.env) as daemon:
        wait_for(lambda: "driver" in daemon.request("/healthz")[1], "the cause")
        assert daemon.request("/healthz")[0] == 503
        assert daemon.snapshot()["nodes"][0]["state"] != "live"
        for _ in range(2):
            double.load_driver()
            wait_for_states(daemon, "ok", "ok", "ok", "ok")
            assert daemon.request("/healthz") == (200, "ok\n")
            double.unload_driver()
            wait_for(lambda: len(states(daemon)) == 4 and "ok" not in states(daemon), "the loss")


def test_gpus_that_are_only_listed_are_not_healthy(tmp_path):
    snapshot = show(*SIM)
    for gpu in devices(snapshot):
        gpu.update(state="unknown", ports=[])
    (tmp_path / "listed.json").write_text(json.dumps(snapshot))
    with Daemon("--replay", tmp_path / "listed.json") as daemon:
        assert daemon.request("/healthz") == (503, "its source gives no link data\n")


def test_release_closes_nvml_and_resume_goes_on(double):
    with Daemon(*FAST, env=double.env) as daemon:
        wait_for_states(daemon, "ok", "ok", "ok", "ok")
        assert double.is_open()
        for _ in range(2):
            run("nvlctl", "release", "--socket", daemon.socket)
            assert not double.is_open() and states(daemon) == ["released"] * 4
        run("nvlctl", "resume", "--socket", daemon.socket)
        wait_for_states(daemon, "ok", "ok", "ok", "ok")


def test_a_release_that_waits_for_a_hung_gpu_holds_up_no_reader(double):
    with Daemon(*FAST, env=double.env) as daemon:
        wait_for_states(daemon, "ok", "ok", "ok", "ok")
        with double.edit() as machine:
            machine.gpus[2].hang = True
        wait_for_states(daemon, "ok", "ok", "stale", "ok")
        results = []
        release = threading.Thread(target=lambda: results.append(
            run("nvlctl", "release", "--socket", daemon.socket, status=None)))
        release.start()
        while release.is_alive():
            assert len(states(daemon)) == 4
        assert results[0].returncode == 1 and "gpu2" in results[0].stderr
        assert daemon.stop() == 0


def test_a_simulated_daemon_is_released_and_resumed_too():
    with Daemon(*SIM, *FAST) as daemon:
        run("nvlctl", "release", "--socket", daemon.socket)
        assert states(daemon) == ["released"] * 4
        run("nvlctl", "resume", "--socket", daemon.socket)
        assert states(daemon) == ["ok"] * 4


def test_release_without_a_daemon_says_so(tmp_path):
    assert "check that it runs" in run("nvlctl", "release", "--socket", "/nonexistent/nvld.sock",
                                       status=1).stderr


def test_xids_are_counted_once_from_the_log_and_from_nvml(double, tmp_path):
    log = tmp_path / "kern.log"
    log.touch()
    with Daemon(*FAST, "--kernel-log", log, env=double.env) as daemon:
        def counts():
            return [gpu.get("xids") for gpu in devices(daemon.snapshot())]
        wait_for(lambda: counts() == [0, 0, 0, 0], "counts of 0")
        log.write_text(XID.format(devices(daemon.snapshot())[1]["pci"][:-2]))
        wait_for(lambda: counts() == [0, 1, 0, 0], "the logged Xid")
        double.xid(gpu=1, code=149)
        double.xid(gpu=3, code=145)
        wait_for(lambda: counts()[3], "NVML's Xid")
        assert counts() == [0, 1, 0, 1]
        events = [event for event in daemon.snapshot()["nodes"][0]["events"]
                  if event["kind"] == "xid" and event["device"] == "gpu1"]
        assert [event["port"] for event in events] == ["nvlink5"]
        assert 'nvlfabric_device_xids_total{device="gpu1"} 1\n' in daemon.request("/metrics")[1]


def test_a_mirror_never_serves_its_peers_as_its_own(daemon):
    with Daemon("--sim", "gb200-nvl72", *FAST, "--mirror", "--peers", daemon.address) as mirror:
        wait_for(lambda: "mirroring the peers" in mirror.process.output(), "a round of the peers")
        assert [node["name"] for node in mirror.snapshot()["nodes"]] == ["tray00"]
        assert "tray03" not in mirror.request("/metrics")[1]


def test_the_history_on_disk_replays_as_this_host(tmp_path):
    with Daemon(*SIM, *FAST, "--history", tmp_path / "history") as daemon:
        wait_for(lambda: any(file.stat().st_size for file in (tmp_path / "history").iterdir()),
                 "a frame")
        instance = daemon.snapshot()["nodes"][0]["instance"]
    (node,) = show("--replay", tmp_path / "history")["nodes"]
    assert (node["name"], node["instance"]) == ("tray03", instance)
