# SPDX-License-Identifier: GPL-2.0
"""The story of Documentation/runbook.md, on 18 daemons with the NVML double, Prometheus and
Alertmanager. The commands are typed on tray03, which finds its peers by itself."""
import json

from harness import nvml, run, wait_for
from harness.alertmanager import paging
from harness.daemon import daemons
from harness.journal import pretend_reboot
from harness.procs import Process
from harness.rack import write_config
from harness.verdict import EXITS, echo, link_down, only_finding, place, settled, xid

TRAYS, DESK = 18, 3
TRAY, GPU, LINK = 14, 3, 11
CULPRIT = (f"tray{TRAY:02}", f"gpu{GPU}", f"nvlink{LINK}")
PART = "/".join(CULPRIT)
VICTIMS = 4 * (TRAYS - 1)


class Rack:
    def __init__(self, folder):
        self.folder = folder
        self.doubles = [nvml.Double(folder, nvml.tray(n)) for n in range(TRAYS)]
        self.double = self.doubles[TRAY]
        (folder / "nvld.conf").write_text("[rack]\nname = A07\n")
        for n in range(TRAYS):
            self.log(n).touch()
        self.set_load(30e9)

    def history(self, n):
        return self.folder / f"history{n}"

    def log(self, n):
        return self.folder / f"kernel{n}.log"

    def daemon_args(self, n):
        return ["--name", f"tray{n:02}", "--kernel-log", self.log(n), "--history", self.history(n),
                "--config", self.folder / "nvld.conf"]

    def connect(self, started):
        self.daemon = started[TRAY]
        config = write_config(self.folder,
                              rack="".join(f"peers = unix:{each.socket}\n" for each in started))
        self.source = ("--config", config, "--socket", started[DESK].socket)

    def text(self, *args):
        return run("nvlctl", *args, *self.source).stdout

    def json(self, *args):
        return json.loads(self.text(*args, "--json"))

    def check(self, verdict, *args, until=lambda report: True):
        return settled(*self.source, *args,
                       until=lambda report: report["verdict"] == verdict and until(report))

    def set_load(self, rate):
        for double in self.doubles:
            with double.edit():
                for link in (link for gpu in double.gpus for link in gpu.links):
                    link.tx = link.rx = rate
                    link.tx_base = link.rx_base = 10**16

    def set_counter(self, name, value):
        with self.double.edit():
            self.double.gpus[GPU].links[LINK].counters[name] = value

    def write_log(self, n, *lines):
        with self.log(n).open("a") as log:
            log.writelines(f"[171167.620236] {line}\n" for line in lines)

    def fail_link(self):
        gpu = self.double.gpus[GPU]
        with self.double.edit():
            gpu.links[LINK].state = "down"
            gpu.recovery_action = 4
        self.write_log(TRAY, link_down(gpu.pci, LINK), xid(
            gpu.pci, 154, "GPU recovery action changed from 0x0 (None) to 0x4 (Drain and Reset)"))
        for n in set(range(TRAYS)) - {TRAY}:
            self.write_log(n, *(echo(gpu.pci) for gpu in self.doubles[n].gpus))

    def power_off(self):
        assert self.daemon.stop() == 0

    def power_on(self):
        for index, gpu in enumerate(self.double.gpus):
            for link in gpu.links:
                link.state = "up"
            self.double.reset_gpu(index)
        self.log(TRAY).write_text("")
        for journal in self.history(TRAY).glob("*.sqlite"):
            pretend_reboot(journal)
        self.daemon.start()

    def swap_tray(self):
        """The old tray leaves with its disk. Returns where its history was copied to."""
        for index in range(4):
            self.double.replace_gpu(index)
        return self.history(TRAY).rename(self.folder / "old-tray14")


def link_incidents(rack, *args):
    return [each for each in rack.json("incidents", "--since", "24h", *args)["incidents"]
            if place(each) == CULPRIT]


def degrade(rack):
    rack.set_counter("link_recoveries", 3)
    assert place(only_finding(rack.check("warn"))) == CULPRIT
    assert [place(link) for link in rack.json("history")["links"]] == [CULPRIT]
    (incident,) = wait_for(lambda: link_incidents(rack), "the incident to begin")
    return incident["id"]


def fail(rack, pager):
    rack.fail_link()
    rack.check("fail", until=lambda report: len(report["findings"][0]["victims"]) == VICTIMS)
    page = pager.wait_for_page(alertname="NVLinkFault")
    gpu = rack.double.gpus[GPU]
    assert page.matches({"rack": "A07", "slot": str(gpu.slot), "serial": gpu.serial,
                         "host": CULPRIT[0], "device": CULPRIT[1], "port": CULPRIT[2]})
    assert "reset the GPU" in page.annotations["action"]
    return page


def reboot(rack, incident_id):
    rack.power_off()
    assert f"could not ask unix:{rack.daemon.socket}" in rack.text("incidents")
    rack.power_on()

    def whole():
        found = rack.json("incidents", "--since", "24h")
        return not found["not_asked"] and found["incidents"]
    (incident,) = wait_for(whole, "every tray to answer")
    assert (incident["id"], place(incident)) == (incident_id, CULPRIT)
    assert (incident["severity"], len(incident["victims"])) == ("fail", VICTIMS)

    gpu = rack.double.gpus[GPU]
    for choice in (("--node", CULPRIT[0]), ("--incident", incident_id)):
        ticket = rack.text("report", *choice, "-o", "-")
        for expected in (" ".join(CULPRIT), gpu.serial, gpu.vbios, "NETIR_LINK_EVT Fatal"):
            assert expected in ticket, ticket


def acknowledge(rack):
    rack.text("ack", PART, "--for", "14d", "--reason", "RMA-123")
    report = rack.check("pass")
    assert {(place(each), each["acknowledged"]["reason"]) for each in report["findings"]} == {
        (CULPRIT, "RMA-123")}


def swap(rack):
    rack.text("ack", CULPRIT[0], "--for", "4h", "--reason", "tray swap")
    rack.power_off()
    rack.check("pass", until=lambda report: "tray-silent" in [
        each["rule"] for each in report["findings"]])
    old = rack.swap_tray()
    rack.power_on()
    rack.check("pass", "--node", CULPRIT[0])
    rack.text("ack", CULPRIT[0], "--repaired", "--reason", "new tray")
    assert not rack.check("pass")["findings"]
    return old


def errors_return(rack, old, incident_id):
    rack.set_counter("link_recoveries", 4)
    finding = only_finding(rack.check("warn"))
    assert place(finding) == CULPRIT and "acknowledged" not in finding
    for extra in ((), ("--history", old)):
        assert [each["follows"] for each in rack.json("history", PART, *extra)["swaps"]] == ["slot"]
    assert "stayed with the slot" in rack.text("history", PART, "--history", old)
    assert incident_id in [each["id"] for each in link_incidents(rack, "--history", old)]


def accept(rack, name, meanwhile=lambda: None):
    record = rack.folder / name
    with Process("nvlctl", "check", "--accept", "--window", "5s", "-o", record,
                 *rack.source) as test:
        wait_for(lambda: record.exists() and record.stat().st_size, "the test to begin")
        meanwhile()
        status = test.wait(120)
    report = json.loads(record.read_text())
    assert status == EXITS[report["verdict"]]
    return report


def repair(rack):
    record = accept(rack, "before.json", lambda: rack.set_counter("link_recoveries", 5))
    assert record["verdict"] == "fail"
    assert " ".join(CULPRIT) in [each["suspect"] for each in record["findings"]]
    rack.check("warn", until=lambda report: "to 5" in report["findings"][0]["message"])

    run("nvlctl", "ack", PART, "--repaired", "--reason", "new cable cartridge",
        *rack.source, "--socket", rack.daemon.socket)
    assert not rack.check("pass")["findings"]
    assert not rack.json("history")["links"]
    assert rack.json("history", PART)["total"]["retrains"] == 5

    # A machine that is too busy to take every sample gives no verdict.
    attempts = (accept(rack, f"after{n}.json") for n in range(5))
    record = next((each for each in attempts if each["verdict"] != "unknown"), None)
    assert record and record["verdict"] == "pass", record and record["findings"]
    assert len(record["nodes"]) == TRAYS


def test_a_link_from_its_first_errors_to_the_accepted_rack(tmp_path):
    rack = Rack(tmp_path)
    with daemons(TRAYS, rack.daemon_args, lambda n: rack.doubles[n].env, tcp=True) as started:
        rack.connect(started)
        rack.check("pass")
        incident_id = degrade(rack)
        with paging(started) as pager:
            page = fail(rack, pager)
            reboot(rack, incident_id)
            pager.settle()
            assert pager.pages(severity="critical") == [page]
            assert not [each for each in pager.pages() if each.time > page.time]
            acknowledge(rack)
            pager.wait_resolved(page)
        old = swap(rack)
        errors_return(rack, old, incident_id)
        repair(rack)
