# SPDX-License-Identifier: GPL-2.0
"""--prometheus against servers that refuse, fail or talk nonsense."""
import base64
import contextlib
import json
import re
import urllib.parse

import pytest

from harness import devices, run, show, wait_for
from harness.daemon import Daemon, keygen
from harness.procs import free_port
from harness.prometheus import program
from harness.rack import FakePeer, Reader, reply
from harness.redfish import GPUS, Bmc, add_sensors, temperature, whole_dgx_h100

# What bcrypt makes of "secret", at the least cost.
HASHED_PASSWORD = "$2b$04$tD/8VjP9yAhv7c/WbZXQfuPs43MQJ4FDasNvBQwZQuC.A28zHabA6"


def vector(*series, **more):
    result = [{"metric": labels, "value": [1e9, str(value)]} for labels, value in series]
    return reply(json.dumps({"status": "success", **more,
                             "data": {"resultType": "vector", "result": result}}).encode())


def host(domain, verdict=0):
    return [({"part": "hosts", "domain": domain}, 1),
            ({"part": "verdict", "domain": domain, "code": str(verdict)}, 1),
            ({"part": "sum", "domain": domain, "__name__": "nvlfabric_node_gpus"}, 8)]


def unknown(url, *args):
    """What check says, with the verdict unknown."""
    result = run("nvlctl", "check", "--prometheus", url, *args, status=3)
    return result.stdout + result.stderr


@contextlib.contextmanager
def serving(answer):
    with FakePeer(answer if callable(answer) else lambda: answer) as server:
        server.url = f"http://{server.address}"
        yield server


BAD_REPLIES = {
    "error page": (reply(b"<html>Bad Gateway</html>", "502 Bad Gateway"), "HTTP 502"),
    "starting": (reply(b"Service Unavailable", "503 Service Unavailable"), "may be starting"),
    "some other server": (reply(b"<html>Welcome</html>"), "not Prometheus's"),
    "redirect": (reply(b"", "302 Found", ["Location: /login"]), "HTTP 302"),
    "failed query": (reply(b'{"status":"error","error":"too many samples\\u001b[2J"}', "422 No"),
                     "too many samples?[2J"),
    "cut JSON": (reply(b'{"status":"success","data":{"resu'), "not Prometheus's"),
    "cut reply": (vector(*host("a"))[:-20], ""),
    "oversized": (reply(b" " * (9 << 20)), "8 MiB"),
    "too deep": (reply(b"[" * 100000), "not Prometheus's"),
    "null": (reply(b"null"), ""),
    "no vector": (reply(b'{"status":"success","data":{"resultType":"scalar","result":[1,"1"]}}'),
                  "no vector"),
    "no value": (reply(b'{"status":"success","data":{"resultType":"vector","result":[7]}}'),
                 "no labels or value"),
    "empty": (vector(), "no nvlfabric series"),
    "no domain": (vector(({"part": "hosts"}, 1)), "relabelling"),
}


@pytest.mark.parametrize("case", BAD_REPLIES)
def test_a_bad_reply_names_the_server_and_the_cause(case):
    answer, cause = BAD_REPLIES[case]
    with serving(answer) as server:
        said = unknown(server.url)
    assert f"Prometheus at {server.url}" in said and cause in said and "\x1b" not in said


def test_a_good_reply_of_this_server_passes():
    with serving(vector(*host("a"), *host("b"))) as server:
        run("nvlctl", "check", "--prometheus", server.url + "/prefix/")
        assert {path.split("?")[0] for path, _ in server.requests} == {"/prefix/api/v1/query"}
        assert not any("nvlfabric_port" in urllib.parse.unquote(path)
                       for path, _ in server.requests)


@pytest.mark.parametrize("series", [
    host("b")[:1],
    host("b", verdict="NaN"),
    host("b", verdict=7),
    [(labels, "NaN") for labels, _ in host("b")],
    [(labels, "+Inf") for labels, _ in host("b")],
    [(labels, -1) for labels, _ in host("b")],
], ids=["no verdict", "NaN verdict", "newer verdict", "NaN", "infinite", "negative"])
def test_missing_or_senseless_values_are_no_pass(series):
    with serving(vector(*host("a"), *series)) as server:
        assert "domain b" in unknown(server.url)
        show("--prometheus", server.url)


def test_a_partial_answer_is_no_pass():
    with serving(vector(*host("a"), *host("b"), warnings=["store 2 timed out"])) as server:
        assert "store 2 timed out" in unknown(server.url)


def opened(*series):
    """Answers for a fleet of one host that has these series."""
    def answer(server):
        query = urllib.parse.unquote(server.requests[-1][0]).split("query=")[1]
        if query.startswith("label_replace"):
            return vector(*host("a"))
        if query.startswith("timestamp"):
            return vector(({"instance": "i"}, 1e9))
        return vector(*series)
    return answer


@pytest.mark.parametrize("series, cause", [
    ([], "no GPU"),
    ([({"__name__": "nvlfabric_device_info", "device": "gpu0", "type": "gpu"}, 1),
      ({"__name__": "nvlfabric_device_state", "device": "gpu0"}, "NaN")], "gpu0"),
    ([({"__name__": "nvlfabric_port_state", "device": "gpu0", "port": "7"}, 1)], "no device"),
    ([({"__name__": "nvlfabric_device_state", "device": f"gpu{n}"}, 1) for n in range(257)], "256"),
    ([({"__name__": "nvlfabric_adapter_tx_bytes_total", "adapter": f"a{n}"}, 1)
      for n in range(65)], "64 adapters"),
    ([({"__name__": "nvlfabric_device_job_info", "device": "gpu0", "job_id": str(n)}, 1)
      for n in range(1025)], "1024 jobs"),
], ids=["nothing", "NaN", "no such port", "too many", "too many adapters", "too many jobs"])
def test_an_opened_host_with_bad_series_is_no_pass(series, cause):
    with serving(lambda: opened(*series)(server)) as server:
        assert cause in unknown(server.url)


def test_a_later_releases_kind_of_port_is_passed_over():
    series = [({"__name__": "nvlfabric_port_state", "device": "gpu0", "port": port}, 1)
              for port in ("usb0", "nvlink3")]
    with serving(lambda: opened(*series)(server)) as server:
        (gpu,) = show("--prometheus", server.url, status=None)["nodes"][0]["devices"]
    assert [(port["kind"], port["index"]) for port in gpu["ports"]] == [("nvlink", 3)]


def test_long_names_of_jobs_and_adapters_are_cut_and_spoil_nothing_beside_them():
    long = "x" * 300
    series = [({"__name__": "nvlfabric_device_job_info", "device": "gpu0", "job_kind": "pod",
                "job_id": long, "user": "a\x1b[2J"}, 1),
              ({"__name__": "nvlfabric_adapter_info", "adapter": long, "port": "1", "pci": long},
               1),
              ({"__name__": "nvlfabric_adapter_state", "adapter": long, "port": "1"}, 4),
              *[({"__name__": "nvlfabric_adapter_state", "adapter": name, "port": "1"}, 1)
                for name in ("mlx5_10", "mlx5_2")]]
    with serving(lambda: opened(*series)(server)) as server:
        (node,) = show("--prometheus", server.url, status=None)["nodes"]
    assert node["devices"][0]["processes"] == [
        {"user": "a?[2J", "job": {"kind": "pod", "id": "x" * 63}}]
    assert [adapter["name"] for adapter in node["adapters"]] == ["mlx5_2", "mlx5_10", "x" * 63]
    assert node["adapters"][2] == {"name": "x" * 63, "port": 1, "state": "down", "pci": "x" * 31}


def test_resets_and_lost_history_are_read_back():
    events = [{"kind": "reboot"}, {"kind": "driver-reload"},
              {"kind": "gpu-reset", "device": "gpu0", "uuid": "GPU-1"},
              {"kind": "gpu-replaced", "device": "gpu0", "uuid": "GPU-2", "from": "GPU-1",
               "to": "GPU-2"}]
    series = [({"__name__": "nvlfabric_event_age_seconds", **event}, 40 - place)
              for place, event in enumerate(events)]
    series += [({"__name__": "nvlfabric_history_lost_samples_total"}, 7),
               ({"__name__": "nvlfabric_journal_losses_total"}, 2)]
    with serving(lambda: opened(*reversed(series))(server)) as server:
        (node,) = show("--prometheus", server.url, status=None)["nodes"]
    assert [{key: event[key] for key in ("kind", "device", "uuid", "from", "to") if key in event}
            for event in node["events"]] == events
    assert node["history"] == {"samples_lost": 7, "journal_losses": 2}


def test_a_scrape_that_is_old_is_no_pass():
    def answer():
        if "=timestamp" in server.requests[-1][0]:
            return vector(({"instance": "i"}, 1e9 - 3600))
        return opened()(server)
    with serving(answer) as server:
        assert "last scraped it 60 min ago" in unknown(server.url)


def test_answers_that_stand_still_turn_into_an_error():
    with serving(vector(*host("a"), *host("b"))) as server, \
            Reader("--prometheus", server.url) as reader:
        assert len(reader.read()["summaries"]) == 2
        reader.until(lambda seen: "is a cache in between?" in seen.get("error", ""))


def as_series(page):
    for line in page.splitlines():
        if not line.startswith("#"):
            name, labels, value = re.fullmatch(r"(\w+)(?:\{(.*)\})? (\S+)", line).groups()
            found = re.findall(r'(\w+)=("(?:[^"\\]|\\.)*")', labels or "")
            yield {"__name__": name, **{key: json.loads(text) for key, text in found}}, value


@pytest.mark.parametrize("answer, cause, status", [(reply(b"", "404 No"), "failed", 3),
                                                   (reply(b"", "403 No"), "refused", 1)])
def test_a_daemons_gaps_are_read_back(tmp_path, answer, cause, status):
    def gaps(snapshot):
        return [owner["gaps"] for node in snapshot["nodes"] if node["name"] == "bmc"
                for owner in (node, *node["devices"]) if "gaps" in owner]

    def explored():
        found = gaps(daemon.snapshot())
        return "yet to be asked" not in str(found) and len(found) == 2 and found

    (tmp_path / "conf").write_text("[redfish]\ninterval = 0.3\n")
    tree = whole_dgx_h100()
    inlet = add_sensors(tree, {"inlet": temperature(), "outlet": temperature()}) + "/inlet"
    with Bmc(tree) as bmc:
        bmc.faults = {inlet: answer, f"{GPUS}/GPU_SXM_1/Ports/NVLink_3/Metrics": answer}
        with Daemon("--redfish", f"bmc={bmc.url}", "--config", tmp_path / "conf") as daemon:
            served = wait_for(explored, "the gaps")
            series = list(as_series(daemon.request("/metrics")[1]))
    assert [(gap["reading"], gap["cause"]) for gap, in served] == [
        ("sensors", cause), ("error-counters", cause)]
    with serving(lambda: opened(*series)(server)) as server:
        seen = show("--prometheus", server.url)
        assert gaps(seen) == served and len(devices(seen)) == 8
        told = run("nvlctl", "check", "--prometheus", server.url, "--node", "bmc", status=status)
    assert "inlet" in told.stdout


def test_another_source_is_unharmed():
    with Daemon("--sim", "dgx-h100") as daemon, serving(vector()) as server:
        def both():
            snapshot = show("--peers", daemon.address, "--prometheus", server.url, status=None)
            return snapshot["nodes"] and snapshot["nodes"][0]["state"] == "live" and snapshot
        assert "no nvlfabric series" in wait_for(both, "the peer")["problems"][0]["message"]


@pytest.mark.parametrize("text, header", [
    (b"\xef\xbb\xbfuser:pass:word\r\n\r\n",
     "Basic " + base64.b64encode(b"user:pass:word").decode()),
    (b" t0ken", "Bearer t0ken"),
])
def test_the_login_comes_from_a_file(tmp_path, text, header):
    (tmp_path / "login").write_bytes(text)
    with serving(vector(*host("a"), *host("b"))) as server:
        show("--prometheus", server.url, "--prometheus-login", tmp_path / "login")
        assert server.requests[0][1]["Authorization"] == header


@pytest.mark.parametrize("args, words", [
    (["--prometheus", "localhost:9090"], "takes a URL"),
    (["--prometheus", "http://me:secret@localhost"], "password"),
    (["--domain", "a"], "need --prometheus"),
])
def test_a_wrong_option_gets_one_line(args, words):
    said = run("nvlctl", "show", *args, status=2).stderr
    assert words in said and "secret" not in said and len(said.splitlines()) == 1


def test_a_real_server_checks_our_password_and_we_its_certificate(spawn, tmp_path):
    keys, port = keygen(tmp_path / "keys"), free_port()
    (tmp_path / "web.yml").write_text(json.dumps({
        "tls_server_config": {"cert_file": f"{keys}/cert.pem", "key_file": f"{keys}/key.pem"},
        "basic_auth_users": {"me": HASHED_PASSWORD}}))
    (tmp_path / "empty.yml").write_text("{}")
    (tmp_path / "right").write_text("me:secret\n")
    (tmp_path / "wrong").write_text("me:guess\n")
    url, trust = f"https://127.0.0.1:{port}", ("--prometheus-ca", keys / "ca.pem")
    assert "refused" in unknown(url)

    server = spawn(program("prometheus"), "--config.file", "empty.yml", "--web.config.file",
                   "web.yml", "--web.listen-address", f"127.0.0.1:{port}", cwd=tmp_path)
    wait_for(lambda: "ready to receive" in server.output(), "Prometheus to start")
    assert "--prometheus-ca" in unknown(url, "--prometheus-login", tmp_path / "right")
    said = unknown(url, *trust, "--prometheus-login", tmp_path / "wrong")
    assert "HTTP 401" in said and "guess" not in said
    assert "no nvlfabric series" in unknown(url, *trust, "--prometheus-login", tmp_path / "right")
