# SPDX-License-Identifier: GPL-2.0
"""One fault, one page: real daemons, Prometheus and Alertmanager, with time scaled down.

Each story has a rack of its own, and mostly waits. So they all run at once, in threads that share
one Prometheus, and each test only collects the result of one. Long spans and exact times are in
test_alert_rules.py.
"""
import concurrent.futures
import contextlib
import json
import os

import pytest

from harness import release, run, wait_for
from harness.alertmanager import paging
from harness.paged_rack import EXPECTED, JOB_FAULTS, Rack

STORIES = {}
REBOOT = 180
TRAYS = {"link-down": 18, "switch-failed": 18, **dict.fromkeys(JOB_FAULTS, 1)}


def story(faults, trays=4, name=None, healthy=False, settings=""):
    def register(function):
        STORIES[name or function.__name__] = function, faults, trays, healthy, settings
        return function
    return register


def summaries(pages):
    return [(page.labels["alertname"], page.annotations["summary"]) for page in pages]


def only_page(pager, rack, **labels):
    page = pager.wait_for_page(rack=rack.name, **labels)
    pager.settle()
    assert pager.pages(rack=rack.name) == [page], summaries(pager.pages(rack=rack.name))
    return page


def check_place(rack, page):
    (cause,) = rack.causes
    labels = page.labels
    assert labels["simulated"] == "true" and labels["domain"] == cause["domain"]
    assert page.annotations["action"] and "--prometheus" not in page.annotations["action"]
    gpus = {dev["name"]: dev
            for dev in rack.daemons[rack.numbers[0]].snapshot()["nodes"][0]["devices"]}
    if cause["scope"] == "switch":
        chip = int(cause["key"].rpartition("switch")[2])
        assert page.annotations["summary"] == f"{cause['suspect']}: switch-down"
        assert (labels["slot"], labels["serial"]) == (str(9 + chip // 2),
                                                      gpus["gpu0"]["chassis_serial"])
        return
    assert [labels.get(name) for name in ("host", "slot", "device", "port")] == \
        [cause["node"], str(cause["slot"]), cause.get("device"), cause.get("port")]
    assert labels["serial"] == gpus[cause.get("device", "gpu0")]["serial"]


def one_fault(pager, rack):
    """It pages once, stays through a restart and a reboot of its tray, and then resolves."""
    if not EXPECTED[rack.faults]:
        pager.settle(2 * REBOOT)
        assert not pager.pages(rack=rack.name)
        return
    page = pager.wait_for_page(rack=rack.name, alertname=EXPECTED[rack.faults])
    check_place(rack, page)
    tray = rack.numbers[0]
    rack.restart(rack.faults, [tray])
    pager.settle(45)
    rack.daemons[tray].stop()
    pager.settle(REBOOT)
    rack.daemons[tray].start()
    pager.settle()
    assert not pager.resolved(**page.labels)

    rack.restart("")
    pager.wait_resolved(page)
    pager.settle(60)
    assert pager.pages(rack=rack.name) == [page], summaries(pager.pages(rack=rack.name))


for each in EXPECTED:
    if each != "gpu-hot":
        story(each, TRAYS.get(each, 4), each)(one_fault)


@story("gpu-hot", trays=4)
def a_hot_gpu_pages_once_for_its_tray(pager, rack):
    (cause,) = rack.causes
    page = only_page(pager, rack)
    assert (page.labels["alertname"], page.labels["suspect"]) == \
        ("NVLinkGpuSlowdown", cause["node"])
    assert page.annotations["summary"] == f"{cause['suspect']}: gpu-slowdown"
    assert "cooling" in page.annotations["action"]
    rack.restart("")
    pager.wait_resolved(page)


# The causes come from nvlctl check, which folds a lone clique into a failed switch, and takes
# longer to see flapping.
@story("+".join(fault for fault in EXPECTED if fault not in ("link-flapping", "clique-split")),
       trays=10)
def independent_faults_page_once_each(pager, rack):
    assert len(rack.causes) == 9
    pager.wait_for_page(9, rack=rack.name)
    pager.settle()
    pages = pager.pages(rack=rack.name)
    assert sorted(page.labels.get("host", "") for page in pages) == \
        sorted(cause.get("node", "") for cause in rack.causes), summaries(pages)


@story("link-down", healthy=True)
def victims_with_no_cause_page_once(pager, rack):
    rack.restart(rack.faults, rack.numbers[1:])
    page = only_page(pager, rack)
    assert (page.labels["suspect"], page.labels["rule"]) == ("an unseen cause", "cause-unseen")
    assert page.labels["serial"] and "switches' logs" in page.annotations["action"]


@story("link-down")
def victims_that_outlast_their_cause_do_not_page(pager, rack):
    page = only_page(pager, rack)
    rack.restart("", rack.faulty)
    pager.wait_resolved(page)
    pager.settle()
    assert pager.prometheus.query(f'nvlfabric_finding_info{{rule="cause-unseen",'
                                  f'domain="{page.labels["domain"]}"}}')
    assert pager.pages(rack=rack.name) == [page]


@story("", trays=3, settings="trays = 2")
def a_tray_beyond_the_declared_ones_may_go(pager, rack):
    rack.daemons[2].stop()
    pager.settle()
    assert not pager.pages(rack=rack.name)
    rack.daemons[1].stop()
    assert only_page(pager, rack).labels["host"] == "tray01"


def ack(rack, holder, part, *args):
    peers = ",".join(daemon.address for daemon in rack.daemons.values())
    run("nvlctl", "ack", part, "--config", rack.config, "--socket", rack.daemons[holder].socket,
        "--peers", peers, *args)


def part_of(cause):
    return cause["key"].partition(":")[2]


@story("link-down")
def an_acknowledgement_on_another_tray_lasts_until_it_is_cleared(pager, rack):
    page = only_page(pager, rack)
    part, (_, holder, other, _) = part_of(rack.causes[0]), rack.numbers
    ack(rack, holder, part, "--for", "1d", "--reason", 'RMA "1" {{ x }}')
    pager.wait_resolved(page)
    pager.settle()
    assert pager.pages(rack=rack.name) == [page]

    ack(rack, other, f"tray{holder:02}", "--for", "1d", "--reason", "maintenance")
    rack.daemons[holder].stop()
    pager.settle(REBOOT)
    assert pager.pages(rack=rack.name) == [page]

    # A later record ends it, though its holder is off.
    ack(rack, other, part, "--for", "1d", "--reason", "again")
    ack(rack, other, part, "--clear")
    assert pager.wait_for_page(2, rack=rack.name).labels == page.labels


@story("link-slow", trays=2)
def an_acknowledged_fault_pages_again_at_expiry(pager, rack):
    page = pager.wait_for_page(rack=rack.name)
    ack(rack, rack.faulty[0], part_of(rack.causes[0]), "--for", f"{180 / pager.speed:.0f}s",
        "--reason", "soon")
    pager.wait_resolved(page)
    assert pager.wait_for_page(2, rack=rack.name).labels == page.labels


@story("link-degrading", trays=2)
def a_worse_fault_pages_in_spite_of_an_acknowledgement(pager, rack):
    page = pager.wait_for_page(rack=rack.name)
    ack(rack, rack.numbers[1], rack.causes[0]["node"], "--for", "1d", "--reason", "noisy")
    pager.wait_resolved(page)
    rack.restart("link-down", rack.faulty)
    worse = pager.wait_for_page(2, rack=rack.name)
    assert worse.labels == {**page.labels, "rule": "link-down"} != page.labels


@story("link-down", trays=6, healthy=True)
def older_daemons_page_once_and_an_upgrade_changes_nothing(pager, rack):
    old = rack.numbers[:3]
    rack.restart(rack.faults, rack.numbers[3:])
    for number in reversed(old):
        rack.daemons[number].program = release.program("nvld")
        rack.restart(rack.faults, [number], ["--config", os.devnull])
    page = only_page(pager, rack)
    assert (page.labels["slot"], page.labels["port"]) == \
        (str(rack.causes[0]["slot"]), rack.causes[0]["port"])
    for number in old:
        rack.daemons[number].program = "nvld"
    rack.restart(rack.faults, old)
    assert only_page(pager, rack) == page and not pager.resolved(rack=rack.name)


@story("", trays=1)
def inhibitions(pager, rack):
    """Alerts that only Alertmanager can pair, and a leak beside every kind of alert."""
    def alert(name, **labels):
        return {"labels": {"alertname": name, "rack": rack.name, "domain": "D", "instance": "i",
                           **labels}}
    link = {"device": "gpu1", "port": "nvlink5"}
    paged = [alert("NVLinkFault", **link), alert("NVLinkHistoryLoss"), alert("NVLinkTraySilent"),
             alert("NVLinkCoolantLeak"), alert("NVLinkRetraining", device="gpu1", port="nvlink6"),
             alert("NVLinkWarning", suspect="an unseen cause", domain="E")]
    inhibited = [alert("NVLinkWarning", suspect="an unseen cause"), alert("NVLinkUnknown"),
                 alert("NVLinkRetraining", **link), alert("NVLinkNoData"),
                 alert("NVLinkWarning", suspect="history on i:")]
    pager.alertmanager.api("alerts", paged + inhibited)
    pager.wait_for_page(len(paged), rack=rack.name)
    pager.settle()
    assert sorted(sorted(page.labels.items()) for page in pager.pages(rack=rack.name)) == \
        sorted(sorted(each["labels"].items()) for each in paged)


def wait_until_flapping_fails(rack):
    """The link's cycle is not sped up like the rules, so its first warnings would outlast "for"."""
    def fails():
        report = run("nvlctl", "check", "--json", "--socket", rack.daemons[rack.faulty[0]].socket,
                     status=None).stdout
        return any((each["rule"], each["severity"]) == ("link-flapping", "fail")
                   for each in json.loads(report)["findings"])
    wait_for(fails, "enough drops to fail")


@pytest.fixture(scope="module")
def results(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("paging")
    chosen = [item.callspec.params["name"] for item in request.session.items
              if getattr(item, "function", None) is test_paging]
    with concurrent.futures.ThreadPoolExecutor(len(chosen)) as pool, \
            contextlib.ExitStack() as stack:
        racks = {}
        for name in chosen:
            _, faults, trays, healthy, settings = STORIES[name]
            seed = list(STORIES).index(name)
            racks[name] = Rack(folder, f"A{seed:02}", seed, faults, trays, settings)
            racks[name].start(stack, "" if healthy else faults)
        if "link-flapping" in racks:
            wait_until_flapping_fails(racks["link-flapping"])
        pager = stack.enter_context(paging([daemon for rack in racks.values()
                                            for daemon in rack.daemons.values()]))
        running = {name: pool.submit(STORIES[name][0], pager, racks[name]) for name in chosen}
        concurrent.futures.wait(running.values())
    return running


@pytest.mark.parametrize("name", STORIES)
def test_paging(results, name):
    results[name].result()


def test_every_fault_of_the_simulator_has_a_story():
    listed = run("nvlctl", "show", "--sim", "list").stdout.partition("\nFaults")[2]
    faults = {line.split()[0] for line in listed.splitlines() if line.startswith("  ")}
    assert faults == set(EXPECTED)
