# SPDX-License-Identifier: GPL-2.0
"""An adapter's readings over time: rates, and counters and devices that misbehave."""
import json
import os

import pytest

from harness import adapters, devices, nvml, ports, run, show, wait_for
from harness.daemon import Daemon


class Tray:
    def __init__(self, folder):
        self.double = nvml.Double(folder, "gb200")
        self.net = adapters.beside(folder, self.double)
        self.env = {**self.double.env, **self.net.env}

    def daemon(self, *args):
        return Daemon("--config", self.net.config, "--interval", "0.1", *args, env=self.double.env)


@pytest.fixture
def tray(tmp_path):
    return Tray(tmp_path)


def gaps(snapshot):
    return [gap["reason"] for gap in snapshot["nodes"][0].get("gaps", [])
            if gap["reading"] == "adapters"]


def first_adapter(snapshot):
    return {"counters": {}, **snapshot["nodes"][0]["adapters"][0], "gaps": gaps(snapshot)}


def when(daemon, condition):
    """The first adapter, once it meets the condition."""
    def met():
        adapter = first_adapter(daemon.snapshot())
        return condition(adapter) and adapter
    return wait_for(met, "the adapter to change")


def idle(adapter):
    return adapter.get("tx_bytes_per_sec") == 0


def followed(spawn, tray):
    """A function that gives every sample of the first adapter so far."""
    process = spawn("nvlctl", "show", "--json", "--follow", "--source", "nvml", "--interval", "0.1",
                    env=tray.env)
    return lambda: [first_adapter(json.loads(line))
                    for line in process.output().split("\n")[:-1] if '"adapters":[' in line]


def test_one_look_gives_rates(tray):
    # On a busy machine the thread may miss the second sample, which does not wait for it.
    wait_for(lambda: idle(first_adapter(show("--source", "nvml", env=tray.env))))


def test_a_rate_is_the_growth_over_the_adapters_own_clock(tray, spawn):
    samples = followed(spawn, tray)

    def rate_between_neighbours():
        tray.net.send("mlx5_0", tx=4_000_000_000, rx=1_000_000)
        rated = [each for each in samples() if "tx_bytes_per_sec" in each]
        for old, new in zip(rated, rated[1:]):
            span_ns = new["sample_ns"] - old["sample_ns"]
            grown = new["counters"]["tx_bytes"] - old["counters"]["tx_bytes"]
            if grown and new["tx_bytes_per_sec"] == pytest.approx(grown * 1e9 / span_ns, 1e-3):
                return 0 < new["rx_bytes_per_sec"] < new["tx_bytes_per_sec"] / 1000
    wait_for(rate_between_neighbours)


def test_a_counter_that_falls_begins_an_epoch_with_no_wrong_rate(tray, spawn):
    tray.net.send("mlx5_0", tx=4 * (2**32 - 10))
    samples = followed(spawn, tray)
    wait_for(lambda: any(map(idle, samples())))
    tray.net.write("mlx5_0", "counters/port_xmit_data", 5)
    wait_for(lambda: any(idle(each) and each["counters"]["tx_bytes"] == 20 for each in samples()))
    known = [each for each in samples() if each["counters"]]
    assert len({each["epoch"] for each in known}) == 2
    assert {each.get("tx_bytes_per_sec") for each in known} <= {0, None}


def test_bad_counters_are_unknown_and_reported(tray):
    with tray.daemon() as daemon:
        epoch = when(daemon, idle)["epoch"]
        for text, why in ((2**32 - 1, "stuck at its maximum"), ("-1", "not a number"),
                          (2**64 - 1, "stuck at its maximum"), ("12 words", "not a number"),
                          (2**62, "stuck at its maximum"), ("", "not a number")):
            tray.net.write("mlx5_0", "counters/port_xmit_data", text)
            bad = when(daemon, lambda now, why=why: now["gaps"] == [
                f"mlx5_0: counters/port_xmit_data: {why}"])
            assert "tx_bytes" not in bad["counters"] and "tx_bytes_per_sec" not in bad
        tray.net.write("mlx5_0", "counters/port_xmit_data", 100)
        good = when(daemon, idle)
        assert good["epoch"] != epoch and not good["gaps"]

        tray.net.write("mlx5_0", "counters/symbol_error", 65534)
        tray.net.write("mlx5_0", "counters/link_downed", 255)
        stuck = when(daemon, lambda now: "link_downed: stuck" in "".join(now["gaps"]))
        assert stuck["counters"]["symbol_errors"] == 65534
        assert "link_downs" not in stuck["counters"]


def test_states(tray):
    for name, state, physical in (("mlx5_0", "1: DOWN", "2: Polling"), ("mlx5_3", "?", "?"),
                                  ("mlx5_1", "1: DOWN", "3: Disabled"),
                                  ("mlx5_2", "2: INIT", "5: LinkUp")):
        tray.net.write(name, "state", state)
        tray.net.write(name, "phys_state", physical)
    with tray.daemon() as daemon:
        when(daemon, lambda now: now["state"] == "down")
        listed = daemon.snapshot()["nodes"][0]["adapters"]
        assert [each["state"] for each in listed] == ["down", "disabled", "training", "unknown"]
        assert not any("capacity_bytes_per_sec" in each for each in listed)
        tray.net.write("mlx5_0", "state", "4: ACTIVE")
        assert when(daemon, lambda now: now["state"] == "up")["capacity_bytes_per_sec"] == 50e9


def test_an_adapter_goes_and_comes_back(tray):
    with tray.daemon() as daemon:
        before = when(daemon, idle)
        other_epoch = daemon.snapshot()["nodes"][0]["adapters"][1]["epoch"]
        tray.net.remove("mlx5_0")
        gone = when(daemon, lambda now: now["name"] == before["pci"])
        assert (gone["state"], gone["gpus"], gone["counters"]) == ("unknown", ["gpu0"], {})
        tray.net.add_device("ib\x1b[2J", before["pci"],
                            {**adapters.IDLE, "counters/port_xmit_data": 10**12})
        back = when(daemon, lambda now: "tx_bytes_per_sec" in now)
        assert (back["name"], back["tx_bytes_per_sec"]) == ("ib?[2J", 0)
        assert back["epoch"] != before["epoch"]
        assert daemon.snapshot()["nodes"][0]["adapters"][1]["epoch"] == other_epoch


def test_a_host_has_no_thread_for_adapters_until_one_comes(tmp_path):
    double, net = nvml.Double(tmp_path, "gb200"), adapters.Host(tmp_path)
    with Daemon("--config", net.config, "--interval", "0.1", env=double.env) as daemon:
        def threads():
            return len(os.listdir(f"/proc/{daemon.process.pid}/task"))
        wait_for(lambda: "tx_bytes_per_sec" in ports(devices(daemon.snapshot())[3])[0])
        before = threads()
        assert not daemon.snapshot()["nodes"][0].get("adapters")
        net.add_device("rxe0", None, {"hw_counters/sent_pkts": 7}, "Ethernet")
        wait_for(lambda: daemon.snapshot()["nodes"][0].get("adapters"))
        soft = when(daemon, lambda now: now["counters"])
        assert threads() == before + 1
    assert (soft["counters"], len(soft["gpus"]), soft["gaps"]) == ({"tx_packets": 7}, 4, [])


def test_a_hung_adapter_holds_up_no_gpu_and_no_exit(tray):
    with tray.daemon() as daemon:
        when(daemon, idle)
        answer = tray.net.hang("mlx5_2")
        old = when(daemon, lambda now: now["gaps"] == ["mlx5_2 has not answered in time"])
        assert (old["state"], old["counters"]) == ("unknown", {}) and "tx_bytes_per_sec" not in old
        seen = devices(daemon.snapshot())[0]["sample_ns"]
        wait_for(lambda: devices(daemon.snapshot())[0]["sample_ns"] > seen)
        answer()
        when(daemon, idle)

        answer = tray.net.hang("mlx5_2")
        when(daemon, lambda now: now["gaps"] == ["mlx5_2 has not answered in time"])
        snapshot = show("--source", "nvml", env=tray.env)
        assert daemon.stop() == 0
    assert len(snapshot["nodes"][0]["adapters"]) == 4 and gaps(snapshot)
    assert "tx_bytes_per_sec" in ports(devices(snapshot)[0])[0]
    answer()


def test_bytes_that_are_due_come_before_the_next_adapters_errors(tray, spawn):
    first, second = (tray.net.hang(name, "symbol_error") for name in ("mlx5_0", "mlx5_1"))
    samples = followed(spawn, tray)
    wait_for(lambda: any(each["gaps"] == ["mlx5_0 has not answered in time"] for each in samples()))
    first()
    wait_for(lambda: any(map(idle, samples())), "a rate")
    second()


def test_a_gap_in_adapters_does_not_stop_a_pass(tray):
    tray.net.write("mlx5_0", "counters/port_rcv_data", "?")
    run("nvlctl", "check", "--source", "nvml", "--kernel-log", os.devnull, "--window", "0.3",
        env=tray.env)


def test_simulated_and_replayed_hosts_get_no_real_adapter(tray, tmp_path):
    net = tray.net
    net.remove("mlx5_0")
    net.add_device("real0", "0100:04:00.0")
    recording = tmp_path / "run.nvlrec"
    run("nvlctl", "record", "--source", "nvml", "--duration", "0.3", "--interval", "0.1",
        "-o", recording, env=tray.double.env)
    assert "real0" in json.dumps(show("--source", "nvml", env=tray.env))
    for source in (["--sim", "gb200-nvl72", "--sim-node", "0"], ["--replay", recording]):
        assert "real0" not in json.dumps(show(*source, env=tray.env))
        with tray.daemon(*source) as daemon:
            assert "real0" not in json.dumps(daemon.snapshot())
