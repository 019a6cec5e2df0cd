# SPDX-License-Identifier: GPL-2.0
"""nvltop on daemons, on the NVML double, on Prometheus, and on what a peer may send."""
import json
import re
import signal
import time

import pytest

from harness import nvml, show, wait_for
from harness.daemon import Daemon, daemons, peers, sim_rack
from harness.prometheus import scraped
from harness.rack import FakePeer, reply
from harness.tmux import Terminal

HOSTILE = "a\x1b]2;owned\x07\x1b[2J\x9b31m\u202e%s%n\n漢字"


def watch(addresses, *args, **options):
    return Terminal("nvltop", "--config", "/dev/null", "--peers", addresses, "--interval", 0.2,
                    *args, **options)


def serving(snapshot):
    return FakePeer(lambda: reply(json.dumps(snapshot).encode()))


def test_rack_of_18_daemons_on_nvml(tmp_path):
    doubles = [nvml.Double(tmp_path, nvml.tray(n)) for n in range(18)]
    links = [link for double in doubles for gpu in double.gpus for link in gpu.links]
    tx, rx = sum(link.tx for link in links), sum(link.rx for link in links)
    totals = f"TX {tx / 1e12:.1f} TB/s  RX {rx / 1e12:.1f} TB/s  {tx / 64.8e12:.0%}"

    with daemons(18, lambda n: ["--name", f"node{n:02}"], lambda n: doubles[n].env) as rack, \
            Terminal("nvltop", "--config", "/dev/null", "--peers", peers(rack)) as top:
        screen = top.expect(f"GB200 NVL72  72/72 GPUs  1296/1296 links  {totals}", "PASS")
        assert len(re.findall("[◆▁-▇]", "".join(screen.splitlines()[3:21]))) == 1296
        assert "SIMULATED" not in screen

        with doubles[7].edit() as machine:
            machine.gpus[2].links[5].state = "down"
        top.expect("1295/1296", "FAIL  node07 gpu2 nvlink5 down", r"^  7 .*[▁-▇]X[▁-▇]")
        top.press("Enter", "Enter")
        link = doubles[7].gpus[2].links[4]
        top.expect(rf"^ +4 up +{link.tx / 1e9:.1f} \S+ +{link.rx / 1e9:.1f} ", "^ +5 down")
        top.press("Enter")
        top.expect(r"tx_bytes +\d", "from up to down")
        top.quit()


def test_hung_and_missing_trays():
    with sim_rack(count=3) as rack, watch(peers(rack[::2])) as top:
        top.expect("8/72 GPUs", r"^  1 ~ missing", r"^ 17 ~ missing", r"^  2 [▁-▇]{18}")
        rack[2].process.send_signal(signal.SIGSTOP)
        top.expect("4/72 GPUs", r"^  2 ~ tray02 (stale|silent) [\d.]+ s", "UNKNOWN")
        top.type("1gj3")
        top.expect(r"^ tray02 gpu\d +(stale|silent) [\d.]+ s", r"^ +0 stale +- +- ")
        rack[2].process.send_signal(signal.SIGCONT)
        top.expect("8/72 GPUs", r"^ +0 up +\d")
        top.quit()


def test_peer_that_never_answered(tmp_path):
    with sim_rack(count=1, sim="dgx-b200") as rack, \
            watch(f"{peers(rack)},unix:{tmp_path}/gone", size=(200, 24)) as top:
        top.expect("UNKNOWN .*gone")
        top.press("f")
        top.expect("gone +silent", "No GPU of this host is known")
        top.type("123456789\r")
        top.quit()


def test_peers_that_are_all_slow_at_first_are_waited_for():
    with sim_rack(count=1, sim="dgx-b200") as rack:
        rack[0].process.send_signal(signal.SIGSTOP)
        with watch(peers(rack)) as top:
            top.expect("Waiting for the first sample")
            time.sleep(1.5)  # longer than a read waits
            rack[0].process.send_signal(signal.SIGCONT)
            top.expect("8/8 GPUs")


def test_only_the_host_in_view_is_fetched_in_full():
    first, second = (show("--sim", "gb200-nvl72", "--sim-node", n) for n in (0, 1))

    def full(peer):
        peer.requests.clear()
        wait_for(lambda: len(peer.requests) >= 3, "three requests")
        return "brief" not in peer.requests[-1][0]

    with serving(first) as one, serving(second) as two, \
            watch(f"{one.address},{two.address}") as top:
        top.expect("8/72 GPUs")
        assert not full(one) and not full(two)
        top.press("/", "tray01", "Enter", "4")
        top.expect("^ tray01 .* nvlink")
        assert full(two) and not full(one)


def test_sensors():
    sensors = [{"name": "Inlet", "kind": "temperature", "state": "ok", "value": 25.5,
                "unit": "Cel"},
               {"name": "Shelf", "kind": "power", "state": "warning", "value": 0, "unit": "W"},
               {"name": "Manifold", "kind": "leak", "state": "critical"}]
    snapshot = {"schema": 1, "nodes": [{"name": "cdu", "state": "live", "age_ms": 0,
                                        "devices": [], "sensors": sensors}]}
    with serving(snapshot) as peer, watch(peer.address) as top:
        top.expect(r"critical +cdu +leak +- Manifold\n warning +cdu +power +0 W Shelf\n"
                   r" ok +cdu +temperature +25.5 Cel Inlet", "FAIL .*Manifold")
        top.type("123456789\r")
        top.expect("^ cdu ")
        top.quit()


def test_no_gpus_in_any_size():
    snapshot = {"schema": 1, "nodes": [{"name": "bare", "state": "live", "devices": []}]}
    with serving(snapshot) as peer, watch(peer.address) as top:
        top.expect("0/0 GPUs", "bare has no GPU")
        for size in [(1, 1), (184, 39), (80, 24)]:
            top.resize(*size)
            top.type("".join(f"{view}jlwf\r" for view in "1234567890"))
        top.quit()


def test_outside_text_stays_text():
    snapshot = show("--sim", "dgx-b200")
    node = snapshot["nodes"][0]
    node.update(name=HOSTILE, driver_version=HOSTILE, sensors=[{"name": HOSTILE, "unit": HOSTILE}],
                events=[{"kind": "xid", "code": 149, "age_ms": 1, "text": HOSTILE}])
    for gpu in node["devices"]:
        gpu.update(model=HOSTILE * 2, processes=[{"pid": 1, "name": HOSTILE}])
    for locale, ending in [("C.UTF-8", "漢字"), ("C", r"\?\?")]:
        with serving(snapshot) as peer, \
                watch(peer.address, size=(200, 50), env={"LC_ALL": locale}) as top:
            for view, text in [("1", "cells"), ("2", "driver"), ("3", "Processes"),
                               ("6", "worst first"), ("7", "event"), ("9", "sensor")]:
                top.type(view)
                top.expect(text, r"a\?\]2;owned\?\?\[2J\?+31m\?+%s%n\?" + ending, "^ Rack  Tray")
            assert "owned" not in top.tmux("display-message", "-p", "#{pane_title}")
            top.quit()


def test_unsupported_is_not_zero(tmp_path):
    double = nvml.Double(tmp_path, "h100-pcie-bridged")
    with double.edit() as machine:
        for link in machine.gpus[0].links + machine.gpus[1].links:
            link.tx = link.rx = 0
        machine.gpus[0].links[2].state = "sleep"
    with Terminal("nvltop", "--source", "nvml", "--interval", 0.2, env=double.env) as top:
        top.expect(r"gpu0 ◆·z·{9}-{6} ", "PASS")
        top.press("3", "a")
        top.expect(r"^ +1 up +0 B/s ·+ +0 B/s ·+ +gpu1:1", r"^ +12 unused ")
        top.type("1mmm")
        top.expect("cells: BER", "gpu1 o{12}")


@pytest.mark.parametrize("driver, errors", [("560.35.03", "-"), ("580.82.07", "0")])
def test_errors_that_a_peers_driver_does_not_count_are_not_zero(tmp_path, driver, errors):
    double = nvml.Double(tmp_path, nvml.tray(0))
    with double.edit() as machine:
        machine.driver = driver
    with Daemon(env=double.env) as daemon, watch(daemon.address) as top:
        top.expect("72/")
        top.click(top.screen().index("Links"), 0)
        lines = top.expect("worst first", "nvlink0").splitlines()
    heading = next(line for line in lines if " errors" in line and "host" in line)
    end = heading.index("errors") + len("errors")
    assert {line[:end].split()[-1] for line in lines if " nvlink" in line[:30]} == {errors}


def test_fleet_lists_the_worst_first_and_opens_any():
    scenarios = ["idle", "link-down", "all-reduce"]

    def args(n):
        return ["--sim", f"dgx-b200:{scenarios[n]}", "--sim-seed", n, "--name", f"dgx{n}"]

    with scraped(3, args, 1) as server, \
            Terminal("nvltop", "--config", "/dev/null", "--prometheus", server.url) as top:
        top.expect("3 domains  24/24 GPUs  431/432 links", "SIMULATED", "f opens it",
                   r"FAIL +dgx1 .* 143/144.*\n +└ dgx1 gpu\d nvlink\d+: link-down\n"
                   r" +PASS +dgx0 .*\n +PASS +dgx2 ")
        top.press("Enter")
        top.expect(r"◆ dgx1 gpu\d nvlink\d+ down", "143/144 links")
        top.press("BSpace", "End", "Enter")
        top.expect("◆ dgx2 gpu0 nvlink.* up", "144/144 links")
        top.press("4")
        top.expect(r"tx_bytes +\S+ +[\d.]+G/s")
        top.quit()

        narrowed = "--config", "/dev/null", "--prometheus", server.url, "--gpus", "2,3"
        with Terminal("nvltop", *narrowed, size=(160, 24)) as refused:
            assert refused.wait() == 2 and "add --domain" in refused.screen()
        with Terminal("nvltop", *narrowed, "--domain", "dgx2") as one_rack:
            one_rack.expect("only GPUs 2,3 +2/2 GPUs +36/36 links", "^ gpu2 .*\n gpu3 ")
            one_rack.quit()
