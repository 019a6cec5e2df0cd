# SPDX-License-Identifier: GPL-2.0
"""--prometheus and the dashboard, against a real Prometheus that scrapes real daemons."""
import json
import re
import socket

import pytest

from harness import ROOT, devices, run, show, wait_for
from harness.nmx import PAGE, chip_name, chip_of, page, rack_ports
from harness.nvml import Double, look, tray
from harness.prometheus import TRAYS, program, scraped
from harness.rack import Reader, reply
from harness.redfish import Bmc

ODD_NAME = 'odd "host" \\ é'
HOSTS = [["--sim", "dgx-h100", "--name", "well"],
         ["--sim", "dgx-h100:link-down", "--sim-seed", 1, "--name", "ill"],
         ["--sim", "dgx-b200:link-degrading", "--sim-seed", 2, "--name", ODD_NAME],
         ["--sim", "dgx-a100:serving+gpu-hot", "--name", "hot", "--job-labels"]]


@pytest.fixture(scope="module")
def fleet():
    """One rack, whose only fault no single tray can see, and four hosts."""
    def args(number):
        if number < TRAYS:
            return ["--sim", "gb200-nvl72:clique-split", "--sim-node", number, "--job-labels"]
        return HOSTS[number - TRAYS]
    with scraped(TRAYS + len(HOSTS), args, interval=3) as prometheus:
        prometheus.rack = prometheus.daemons[0].snapshot()["domains"][0]["id"]
        yield prometheus


def check(fleet, *args):
    result = run("nvlctl", "check", "--json", "--prometheus", fleet.url, *args, status=None)
    return result.returncode, json.loads(result.stdout)


def summaries(fleet):
    return {summary["id"]: summary for summary in show("--prometheus", fleet.url)["summaries"]}


def wait_for_summary(fleet, domain, words):
    def found():
        summary = summaries(fleet).get(domain, {})
        return words in summary.get("reason", "") and summary
    return wait_for(found, f"{words} in {domain}")


def test_the_fleet_is_sums_and_verdicts_without_any_link(fleet):
    wait_for_summary(fleet, ODD_NAME, "gpu")
    rack = wait_for_summary(fleet, fleet.rack, "wrong-clique")
    snapshot = show("--prometheus", fleet.url)
    assert snapshot["simulated"] and not snapshot["nodes"]
    assert (rack["system"], rack["verdict"]) == ("gb200-nvl72", "warn")
    totals = rack["totals"]
    assert [totals[key] for key in ("nodes", "nodes_live", "gpus_reporting", "links", "links_up")] \
        == [18, 18, 72, 1296, 1296]
    assert 0 < totals["tx_bytes_per_sec"] < totals["capacity_bytes_per_sec"] <= 64.8e12
    assert [summaries(fleet)[host]["verdict"] for host in ("well", "ill")] == ["pass", "fail"]


def test_check_judges_the_fleet_and_names_the_link(fleet):
    direct = run("nvlctl", "check", "--json", *HOSTS[1][:4], status=2)
    cause = json.loads(direct.stdout)["findings"][0]
    status, report = check(fleet)
    assert status == 2
    assert f"ill {cause['device']} {cause['port']}" in report["findings"][0]["message"]

    status, report = check(fleet, "--domain", "ill")
    first = report["findings"][0]
    assert (status, first["node"], first["rule"]) == (2, "ill", cause["rule"])
    assert (first["pci"], first["port"]) == (cause["pci"], cause["port"])
    assert check(fleet, "--domain", "WEL")[0] == 0


def test_an_opened_host_gets_its_daemons_verdict_from_its_history(fleet):
    summary = wait_for_summary(fleet, ODD_NAME, "gpu")
    _, report = check(fleet, "--domain", ODD_NAME)
    assert report["verdict"] == summary["verdict"] != "pass"
    assert report["findings"][0]["node"] == ODD_NAME


def test_an_opened_rack_is_what_its_daemons_serve(fleet):
    opened = show("--prometheus", fleet.url, "--domain", fleet.rack[:8])
    assert [domain["id"] for domain in opened["domains"]] == [fleet.rack]
    assert len(devices(opened)) == 72 and not opened.get("summaries")

    served = fleet.daemons[7].snapshot()["nodes"][0]
    (node,) = [node for node in opened["nodes"] if node["name"] == served["name"]]
    assert node["state"] == "live" and node["driver_version"] == served["driver_version"]
    assert node["interval_ms"] == 15000
    assert [dev["name"] for dev in node["devices"]] == [dev["name"] for dev in served["devices"]]
    for got, due in zip(node["devices"], served["devices"]):
        for key in ("type", "state", "pci", "uuid", "model", "module_id", "slot", "tray", "fabric",
                    "fabric_guid"):
            assert got.get(key) == due.get(key), key
        assert len(got["ports"]) == len(due["ports"])
        for got_port, due_port in zip(got["ports"], due["ports"]):
            for key in ("kind", "index", "state", "generation", "peer", "capacity_bytes_per_sec"):
                assert got_port.get(key) == due_port.get(key), key
            assert set(got_port["counters"]) == \
                {name for name in due_port["counters"] if not name.startswith("fec_bin")}
    assert check(fleet, "--domain", fleet.rack)[1]["findings"][0]["rule"] == "wrong-clique"


def test_an_opened_host_has_its_activity_adapters_and_jobs(fleet):
    def lasting(node):
        gpus = [gpu for gpu in node["devices"] if gpu["type"] == "gpu"]
        return ([set(gpu) & activity for gpu in gpus], [gpu["process_count"] for gpu in gpus],
                [(each["job"], each["user"], each["rank"])
                 for gpu in gpus for each in gpu.get("processes", [])],
                [(*map(each.get, ("name", "port", "state", "pci", "gpus", "pairing", "retransmits",
                                  "capacity_bytes_per_sec")),
                  set(each["counters"]), "tx_bytes_per_sec" in each) for each in node["adapters"]])
    activity = {"busy_ratio", "sm_ratio", "tensor_ratio", "memory_bandwidth_ratio",
                "sm_clock_hertz", "throttle_reasons", "pcie_tx_bytes_per_sec"}
    for domain, daemon in (fleet.rack, fleet.daemons[7]), ("hot", fleet.daemons[-1]):
        served = daemon.snapshot()["nodes"][0]
        (node,) = [node for node in show("--prometheus", fleet.url, "--domain", domain)["nodes"]
                   if node["name"] == served["name"]]
        assert all(lasting(node)) and lasting(node) == lasting(served)
    for gpu in devices(show("--prometheus", fleet.url, "--domain", "well")):
        assert "busy_ratio" in gpu and not {"processes", "process_count"} & set(gpu)


def test_a_slowdown_is_judged_as_its_daemon_judges_it(fleet):
    def found(report):
        return [(each["rule"], each["device"], each["severity"], each["action"])
                for each in report["findings"]]
    wait_for_summary(fleet, "hot", "gpu-slowdown")
    direct = run("nvlctl", "check", "--json", "--socket", fleet.daemons[-1].socket, status=1)
    status, report = check(fleet, "--domain", "hot")
    assert status == 1 and found(report) == found(json.loads(direct.stdout))
    assert report["findings"][0]["rule"] == "gpu-slowdown"


def test_the_manuals_queries_by_job(fleet):
    def answers():
        found = [{(each["metric"]["job_id"], each["metric"]["user"]): float(each["value"][1])
                  for each in fleet.query(query)} for query in block.split("\n\n")]
        return all(found) and job in found[0] and job in found[1] and found
    job = ("4711", "user1")
    block = re.search(r"```promql\n(.*?)```", (ROOT / "Documentation/prometheus.md").read_text(),
                      re.S)[1]
    _, _, least_busy, slowed = wait_for(answers, "every query to give data")
    assert list(least_busy) == [job] and 0.9 < least_busy[job] <= 1
    (hot,) = [gpu["processes"][0] for gpu in devices(fleet.daemons[-1].snapshot())
              if "hw-thermal" in gpu["throttle_reasons"]]
    assert list(slowed) == [(hot["job"]["id"], hot["user"])]

    # The job has the whole rack, so it has all of the rack's traffic, and none of it twice.
    in_rack = f'and on (instance) nvlfabric_node_live{{domain="{fleet.rack}"}}'
    totals = ('rate(nvlfabric_port_tx_bytes_total{device=~"gpu.*", port=~"nvlink.*"}[1m])',
              "rate(nvlfabric_adapter_tx_bytes_total[1m])")
    nvlink, network = (f"sum({query}\n and on (job_id) nvlfabric_device_job_info{{job_id='4711'}})"
                       for query in block.split("\n\n")[:2])
    assert fleet.value(f"{network} / sum({totals[1]} {in_rack})") == pytest.approx(1)
    # A recording rule's value is older than a query's.
    wait_for(lambda: 0.8 < fleet.value(f"{nvlink} / sum({totals[0]} {in_rack})") < 1.2,
             "the job's NVLink traffic to be the rack's")


def test_only_the_rack_in_view_is_opened(fleet):
    def opened(request):
        snapshot = reader.read(request)
        assert len(snapshot["domains"]) == 1 + len(HOSTS)
        return {node["name"] for node in snapshot["nodes"]}
    with Reader("--prometheus", fleet.url) as reader:
        assert opened("") == set()
        trays = opened(f"focus {fleet.rack}")
        assert len(trays) == TRAYS and opened("") == opened("focus tray03") == trays
        assert opened("focus ill") == {"ill"}
        assert opened("focus") == set()


def test_a_domain_that_is_not_there_is_an_error(fleet):
    result = run("nvlctl", "show", "--prometheus", fleet.url, "--domain", "nowhere", status=1)
    assert "0 of its domains match --domain nowhere" in result.stderr


def test_every_query_of_the_dashboard_gives_data(fleet):
    dashboard = json.loads((ROOT / "tools/packaging/grafana/nvlfabric.json").read_text())
    variables = {"__rate_interval": "1m"}

    def expand(text):
        return re.sub(r"\$(\w+)", lambda name: json.dumps(variables[name[1]])[1:-1], text)

    def answered(domain):
        """The titles and queries that give data with this rack and its first tray chosen."""
        for variable in dashboard["templating"]["list"][1:]:
            match = re.fullmatch(r"label_values\((.*), (\w+)\)", variable["query"])
            selector, label = match.groups()
            values = fleet.api(f"label/{label}/values", **{"match[]": expand(selector)})
            variables[variable["name"]] = domain if domain in values else values[0]
        return {query for query in queries if fleet.query(expand(query))}

    queries = {target["expr"] for panel in dashboard["panels"]
               for target in panel.get("targets", [])}
    assert len(queries) > 15
    wait_for(lambda: queries == answered(fleet.rack) | answered("ill") | answered(ODD_NAME),
             "every query to give data")


def test_the_shipped_rules_run_and_agree_with_the_daemons(fleet):
    recorded = wait_for(lambda: fleet.value(
        f'domain:nvlfabric_links_up:sum{{domain="{fleet.rack}"}} == 1296'), "the recording rules")
    assert recorded == 1296
    wait_for(lambda: fleet.query('ALERTS{alertname="NVLinkFault",domain="ill"}'), "the alert")
    groups = fleet.api("rules")["groups"]
    assert not [rule for group in groups for rule in group["rules"] if rule["health"] == "err"]


def test_silent_hosts_stay_listed_and_never_pass(fleet):
    stopped = [fleet.daemons[4], fleet.daemons[TRAYS]]
    for daemon in stopped:
        daemon.stop()
    try:
        rack = wait_for_summary(fleet, fleet.rack, "tray04: not scraped")
        assert rack["verdict"] == wait_for_summary(fleet, "well", "silent")["verdict"] == "unknown"
        keys = ("nodes", "nodes_live", "gpus", "gpus_reporting", "links", "links_up")
        assert [rack["totals"][key] for key in keys] == [18, 17, 72, 68, 1296, 1224]
        opened = show("--prometheus", fleet.url, "--domain", fleet.rack)
        assert len(opened["domains"]) == 1 and len(devices(opened)) == 72
        assert [node["name"] for node in opened["nodes"] if node["state"] == "down"] == ["tray04"]
        assert check(fleet, "--domain", "well")[0] == 3
    finally:
        for daemon in stopped:
            daemon.start()
    wait_for(lambda: summaries(fleet)["well"]["verdict"] == "pass", "the host to come back")


def test_a_tray_left_out_and_a_target_never_heard_from_are_no_pass(fleet):
    ports = [daemon.port for daemon in fleet.daemons]
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        target = f"127.0.0.1:{deaf.getsockname()[1]}"
        fleet.set_targets([*ports[1:], deaf.getsockname()[1]])
        try:
            rack = wait_for_summary(fleet, fleet.rack, "1 of 18 hosts are not in Prometheus")
            unheard = wait_for(lambda: summaries(fleet).get(target), "the new target")
            assert rack["verdict"] == unheard["verdict"] == "unknown"
            assert check(fleet, "--domain", target)[0] == 3
        finally:
            fleet.set_targets(ports)


def test_a_bmcs_sensors_travel_in_base_units_and_a_leak_fails(tmp_path):
    sensors = [{"name": "coolant", "kind": "pressure", "state": "ok", "value": 250, "unit": "kPa"},
               {"name": "drip", "kind": "leak", "state": "critical"},
               {"name": "supply", "kind": "flow", "state": "ok", "value": 120, "unit": "L/min"}]
    snapshot = show("--sim", "dgx-h100")
    snapshot["nodes"].append({"name": "cdu", "state": "live", "devices": [], "sensors": sensors})
    (tmp_path / "rack.json").write_text(json.dumps(snapshot))

    with scraped(1, lambda _: ["--replay", tmp_path / "rack.json"], interval=1) as server:
        run(program("promtool"), "check", "metrics", input=server.daemons[0].request("/metrics")[1])
        assert server.value('nvlfabric_sensor_pressure_pascals{other_node="cdu"}') == 250e3
        assert server.value("nvlfabric_sensor_flow_cubic_meters_per_second") == pytest.approx(2e-3)
        opened = show("--prometheus", server.url)
        (cdu,) = [node for node in opened["nodes"] if node["name"] == "cdu"]
        assert sorted(cdu["sensors"], key=lambda sensor: sensor["name"]) == \
            [pytest.approx(sensor) for sensor in sensors]
        assert opened["replayed"] and check(server)[0] == 2


def test_far_ends_that_one_daemon_reads_reach_the_other_trays(tmp_path):
    doubles = [Double(tmp_path, tray(number)) for number in range(2)]
    trays = {"nodes": [look(double)["nodes"][0] for double in doubles]}
    with Bmc({}) as nmx:
        nmx.faults[PAGE] = reply(page(rack_ports(trays)))
        args = [["--name", "a", "--nmx", nmx.url], ["--name", "b"]]
        with scraped(2, args.__getitem__, interval=1, env=lambda n: doubles[n].env) as server:
            wait_for(lambda: server.query('nvlfabric_port_info{other_node!=""}')
                     and server.value("sum(nvlfabric_node_gpus_reporting)") == 8)
            gpus = devices(show("--prometheus", server.url))
    assert [(gpu["source"], gpu["ports"][3]["peer"].get("name")) for gpu in gpus] == \
        [("nvml", chip_name(chip_of(3)))] * 8
