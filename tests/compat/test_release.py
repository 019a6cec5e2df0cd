# SPDX-License-Identifier: GPL-2.0
"""A rack that mixes release 0.1 and this build, read by the programs of both."""
import contextlib
import json
import os
import threading

import pytest

from harness import BIN, adapters, devices, jobs, journal, nvml, ports, release, run, wait_for
from harness.daemon import Daemon, keygen, peers
from harness.procs import Process
from harness.rack import Reader, Relay, live, node
from harness.verdict import check, only_finding, settled

TRAYS = 4
NAMES = [f"tray{n:02}" for n in range(TRAYS)]


def program(version, name):
    return release.program(name) if version == "0.1" else BIN / name


def tray(folder, index, version, **options):
    """A daemon on the NVML double, which is its .double."""
    (folder / str(index)).mkdir()
    double = nvml.Double(folder / str(index), nvml.tray(index))
    daemon = Daemon("--name", NAMES[index], "--interval", 0.1, env=double.env,
                    program=program(version, "nvld"), **options)
    daemon.double = double
    return daemon


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """The options to read it. Odd trays run 0.1."""
    folder = tmp_path_factory.mktemp("rack")
    credentials = keygen(folder / "credentials")
    with contextlib.ExitStack() as stack:
        rack = [stack.enter_context(Daemon(
            "--sim", "gb200-nvl72", "--sim-node", n, "--interval", 0.1, credentials=credentials,
            program=program("0.1" if n % 2 else "new", "nvld"))) for n in range(TRAYS)]
        yield ["--peers", peers(rack), "--credentials", credentials]


def structure(snapshot):
    return [(host["name"], host["state"], dev["name"], dev.get("uuid"), dev["state"],
             [(port["kind"], port["index"], port["state"], sorted(port.get("counters", {})))
              for port in dev["ports"]])
            for host in snapshot["nodes"] for dev in host["devices"]]


def all_live(version, options):
    """A busy machine can make a daemon answer late."""
    def attempt():
        result = run(program(version, "nvlctl"), "show", "--json", *options, status=None)
        snapshot = json.loads(result.stdout or '{"nodes": []}')
        return [host["state"] for host in snapshot["nodes"]] == ["live"] * TRAYS and snapshot
    return wait_for(attempt, "every tray to be live")


def test_both_releases_show_the_same_rack(mixed):
    old, new = all_live("0.1", mixed), all_live("new", mixed)
    assert [host["name"] for host in old["nodes"]] == NAMES
    assert structure(old) == structure(new)


@pytest.mark.parametrize("writer", ["0.1", "new"])
@pytest.mark.parametrize("reader", ["0.1", "new"])
def test_either_release_records_the_rack_and_either_replays_it(mixed, tmp_path, writer, reader):
    path = tmp_path / "rack.nvlrec"

    def attempt():
        run(program(writer, "nvlctl"), "record", "-f", "-o", path, "--duration", 1,
            "--interval", 0.1, *mixed)
        snapshot = json.loads(run(program(reader, "nvlctl"), "show", "--json", "--replay",
                                  path).stdout)
        return all(host["state"] == "live" for host in snapshot["nodes"]) and snapshot

    assert structure(wait_for(attempt, "a recording")) == structure(all_live("new", mixed))


def test_a_new_reader_polls_0_1_and_streams_once_it_is_upgraded(tmp_path):
    with tray(tmp_path, 0, "0.1") as daemon, Relay(daemon) as relay, \
            Reader("--screen", "--interval", 0.1, "--peers", relay.address) as reader:
        reader.until(lambda _: sum("base=" in path for path in relay.paths) > 3)
        with daemon.double.edit() as machine:
            machine.gpus[1].links[5].state = "down"
        reader.until(lambda snapshot: ports(devices(snapshot)[1])[5]["state"] == "down")
        assert not relay.streams()

        for version in ("new", "0.1"):
            old = node(reader.seen[-1], "tray00")["instance"]
            daemon.process.stop()
            daemon.program = program(version, "nvld")
            daemon.start()
            relay.paths.clear()
            reader.until(lambda snapshot: node(snapshot, "tray00")["instance"] != old)
            reader.until(lambda _: relay.is_streaming() if version == "new"
                         else len(relay.paths) > 3)
            reader.until_states(live("tray00"))
        assert not relay.streams()


@contextlib.contextmanager
def old_nvltop(relay):
    """On a terminal, where it asks for updates."""
    with pseudo_terminal() as terminal:
        process = Process(release.program("nvltop"), "--interval", 0.1, "--peers", relay.address,
                          env={"TERM": "xterm"}, stdin=terminal, stdout=terminal)
        try:
            yield process
        finally:
            process.stop()


@contextlib.contextmanager
def pseudo_terminal():
    """Its output is thrown away."""
    def discard():
        with contextlib.suppress(OSError):
            while os.read(master, 1 << 16):
                pass

    master, terminal = os.openpty()
    thread = threading.Thread(target=discard)
    thread.start()
    try:
        yield terminal
    finally:
        os.close(terminal)
        thread.join()
        os.close(master)


def test_0_1_reads_a_new_daemon_with_a_journal_and_new_kinds_of_event(tmp_path):
    def assert_updates_are_accepted():
        # After an update that it cannot apply, 0.1 never asks for another.
        relay.paths.clear()
        wait_for(lambda: sum("base=" in path for path in relay.paths) > 5, "updates")

    with journal.Tray(tmp_path) as host, Relay(host.daemon) as relay, old_nvltop(relay):
        assert_updates_are_accepted()
        host.set_link("down")
        with host.released():
            host.double.replace_gpu(2)
        with host.stopped():
            journal.pretend_reboot(host.path)
        assert {"gpu-replaced", "reboot"} <= {kind for kind, _ in host.resets()}
        assert {"boot_id", "history"} <= set(host.node())
        assert_updates_are_accepted()

        shown = json.loads(run(release.program("nvlctl"), "show", "--json", *host.source).stdout)
        assert "down" in [event.get("to") for event in shown["nodes"][0]["events"]]
        assert structure(shown) == structure(host.daemon.snapshot())


def test_0_1_reads_a_new_daemon_with_activity_adapters_and_jobs(tmp_path):
    double = nvml.Double(tmp_path, nvml.tray(0))
    network = adapters.beside(tmp_path, double)
    jobs.Host(tmp_path).run(double, [0, 1], jobs.slurm(4711))
    with Daemon("--config", network.config, "--interval", 0.1, env=double.env) as daemon, \
            Relay(daemon) as relay, old_nvltop(relay):
        wait_for(lambda: all(f'"{key}"' in json.dumps(daemon.snapshot())
                             for key in ("adapters", "job", "busy_ratio")), "the new members")
        relay.paths.clear()
        wait_for(lambda: sum("base=" in path for path in relay.paths) > 5, "updates")
        shown = run(release.program("nvlctl"), "show", "--json", "--peers", daemon.address).stdout
        assert structure(json.loads(shown)) == structure(daemon.snapshot())


@pytest.mark.parametrize("version", ["0.1", "new"])
def test_a_query_that_fails_on_one_gpu_is_a_gap_from_either_daemon(tmp_path, version):
    recovery_action = 230
    with tray(tmp_path, 0, version) as daemon:
        source = ["--peers", daemon.address, "--node", NAMES[0]]
        assert settled(*source)["verdict"] == "pass"
        with daemon.double.edit():
            daemon.double.gpus[1].refuse[recovery_action] = 999
        wait_for(lambda: "recovery_action" not in devices(daemon.snapshot())[1], "the gap")
        finding = only_finding(check(*source))
        assert finding["rule"] == "not-read" and "recovery action" in finding["message"]

        shown = run(release.program("nvlctl"), "show", "--json", "--peers", daemon.address).stdout
        assert structure(json.loads(shown)) == structure(daemon.snapshot())
