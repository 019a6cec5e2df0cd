# SPDX-License-Identifier: GPL-2.0
"""nvlctl events against the real module."""
import json

from harness.guest import DAEMON, patiently

BUFFER_LIMIT = "/proc/sys/net/core/rmem_max"


def listen(guest, options="--json"):
    listener = guest.start(f"nvlctl events {options}")
    listener.await_output("listening")
    return listener


def heard(listener, **wanted):
    events = [json.loads(line) for line in listener.output().split("\n")[:-1]]
    return [event for event in events if wanted.items() <= event.items()]


def await_event(listener, **wanted):
    return patiently(lambda: heard(listener, **wanted), f"the event {wanted}")


def feed(guest):
    guest.run("insmod $NVLFABRIC_KO")
    daemon = guest.start(DAEMON)
    for gpu in range(4):
        guest.await_file(f"gpu{gpu}/ports/nvlink17/state", "up")
    return daemon


def test_each_kind_of_change_in_text_and_json(guest, tray):
    daemon = feed(guest)
    listener, reader = listen(guest), listen(guest, "")

    guest.become("link-down")
    down, = await_event(listener, kind="port-state", to="down")
    assert (down["device"], down["pci"], down["port"], down["from"]) == (
        "gpu1", "0009:01:00.0", "nvlink5", "up")
    assert "simulated" not in down
    reader.await_output("Z gpu1 nvlink5 link up -> down\n")

    guest.become("unhealthy")
    await_event(listener, kind="fabric-state", device="gpu2", to="completed", health_to="unhealthy")
    reader.await_output("-> unhealthy, clique ")

    guest.become("asleep")
    await_event(listener, device="gpu3", port="nvlink17", to="sleep")
    assert len(heard(listener, to="down")) == 1

    daemon.end()
    await_event(listener, kind="device-state", device="gpu0", to="stale")
    guest.run("echo 1 >/sys/bus/pci/devices/0019:01:00.0/remove")
    await_event(listener, kind="device-removed", device="gpu3")
    guest.run("echo 1 >/sys/bus/pci/rescan")
    await_event(listener, kind="device-added", device="gpu3", pci="0019:01:00.0")


def test_a_listener_that_overflows_says_so_and_catches_up(guest, tray):
    daemon = feed(guest)
    usual = guest.out(f"cat {BUFFER_LIMIT}; echo 8192 >{BUFFER_LIMIT}")
    listener = listen(guest)
    guest.run(f"echo {usual} >{BUFFER_LIMIT}")
    listener.signal("STOP")
    guest.become("asleep")
    guest.await_file("gpu3/ports/nvlink17/state", "sleep")
    guest.become("link-down")
    guest.await_file("gpu1/ports/nvlink5/state", "down")
    daemon.signal("STOP")
    guest.await_file("gpu1/state", "stale")
    guest.run("echo 1 >/sys/bus/pci/devices/0019:01:00.0/remove")
    listener.signal("CONT")

    await_event(listener, kind="device-removed", device="gpu3", caught_up=True)
    # A stale device hides its links, so their changes can be told only once it has recovered.
    assert not heard(listener, to="down")
    daemon.signal("CONT")
    await_event(listener, device="gpu1", port="nvlink5", to="down", caught_up=True)
    assert len(heard(listener, kind="overflow")) == 1
    guest.become("healthy")
    await_event(listener, device="gpu1", port="nvlink5", to="up", **{"from": "down"})

    def last_states():
        return {(event["device"], event["port"]): event["to"]
                for event in heard(listener, kind="port-state") if event["device"] != "gpu3"}
    patiently(lambda: set(last_states().values()) == {"up"}, "every link to end up")


def test_a_listener_outlasts_a_reload_and_labels_the_simulator(guest):
    guest.run("insmod $NVLFABRIC_KO")
    listener = guest.start("su user -c 'exec /usr/bin/nvlctl events --json'")
    await_event(listener, kind="listening")
    guest.start(f"{DAEMON} --sim gb200-nvl72 --sim-node 0")
    await_event(listener, kind="device-added", device="gpu3", simulated=True)
    guest.run("rmmod nvlfabric")
    await_event(listener, kind="unloaded")
    guest.run("insmod $NVLFABRIC_KO")
    patiently(lambda: len(heard(listener, kind="device-added", device="gpu3")) == 2,
              "the device's return")
    assert [event["kind"] for event in heard(listener) if event.get("device", "gpu3") == "gpu3"
            and event["kind"] != "device-state"] == [
        "listening", "device-added", "device-removed", "unloaded", "listening", "device-added"]
