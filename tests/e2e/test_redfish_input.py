# SPDX-License-Identifier: GPL-2.0
"""--redfish: logins, certificates, and BMCs that fail, stall or talk nonsense."""
import base64
import hashlib
import json
import signal
import ssl
import time

import pytest

from harness import devices, run, show, wait_for
from harness.daemon import Daemon
from harness.procs import free_port
from harness.rack import Reader, reply, states
from harness.redfish import DETECTORS, PORT_REPORT, ROOT, SESSIONS, Bmc, healthy_tray, port_values

LOGIN = 'admin:p #"a:ss'
PLATE = f"{DETECTORS}/plate"


def check(bmc, status, *args):
    result = run("nvlctl", "check", "--redfish", bmc.url, *args, status=status)
    return result.stdout + result.stderr


def settings(folder, login=None, more=""):
    (folder / "conf").write_text(f"[redfish]\ninterval = 0.1\n{more}\n"
                                 + ("login = login\n" if login else ""))
    (folder / "login").write_bytes((login or "").encode())
    return "--config", folder / "conf"


def problems(snapshot):
    return " ".join(problem["message"] for problem in snapshot.get("problems", []))


BAD_REPLIES = {
    "error page": (reply(b"<html>Bad Gateway</html>", "502 Bad Gateway"), "HTTP 502"),
    "login page": (reply(b"<html>Welcome</html>"), "not JSON"),
    "error as 200": (reply(b'{"error":{"message":"oops\\u001b[2J"}}'), "oops?[2J"),
    "forbidden": (reply(b"", "403 Forbidden"), "HTTP 403"),
    "cut JSON": (reply(b'{"DetectorState":"OK"'), "cut short"),
    "cut reply": (reply(b'{"DetectorState":"OK"}     ')[:-3], "3 bytes"),
    "oversized": (reply(b" " * (9 << 20)), "8 MiB"),
    "too deep": (reply(b"[" * 1000), "nested"),
    "array": (reply(b"[]"), "no object"),
    "no reply": (b"", "closed the connection"),
}


@pytest.mark.parametrize("path", [ROOT, PLATE])
@pytest.mark.parametrize("case", BAD_REPLIES)
def test_bad_reply(case, path):
    with Bmc(healthy_tray()) as bmc:
        bmc.faults[path], cause = BAD_REPLIES[case]
        told = check(bmc, 3)
    assert bmc.url in told and cause in told
    assert ("72/72 links up" in told) == (path == PLATE)


def test_values_that_are_no_numbers_stay_unknown():
    tree = healthy_tray()
    tree[PORT_REPORT]["MetricValues"] = [7, None, {}, *port_values({
        "#/LinkStatus": "LinkUp", "#/CurrentSpeedGbps": "nan", "/Metrics#/TXBytes": "-1",
        "/Metrics#/RXBytes": 2**64 - 1, "/Metrics#/Oem/Nvidia/BitErrorRate": "inf",
        "/Metrics#/Oem/Nvidia/NVLinkRawTxBandwidthGbps": ""})]
    with Bmc(tree) as bmc:
        port = devices(show("--redfish", bmc.url))[0]["ports"][0]
    assert port == {"kind": "nvlink", "index": 0, "state": "up"}


def test_nothing_to_show_is_an_error():
    with Bmc({ROOT: {"RedfishVersion": "1.0.0"}}) as bmc:
        assert "no GPU, NVLink switch or sensor" in run(
            "nvlctl", "show", "--redfish", bmc.url, status=1).stderr
    url = f"http://127.0.0.1:{free_port()}"
    assert f"{url}: connection refused" in run("nvlctl", "show", "--redfish", url, status=1).stderr


def test_retry_later_is_heeded():
    asked = []

    def busy_once():
        asked.append(time.monotonic())
        return reply(b"", "503 Busy", ["Retry-After: 1"]) if len(asked) == 1 else None

    with Bmc(healthy_tray()) as bmc:
        bmc.faults[PORT_REPORT] = busy_once
        check(bmc, 0)
        assert asked[1] - asked[0] > 0.99
        bmc.faults[PORT_REPORT] = reply(b"", "429 Busy", ["Retry-After: 0"])
        assert "HTTP 429" in check(bmc, 3)
        bmc.faults[PORT_REPORT] = reply(b"", "503 Busy", ["Retry-After: 120"])
        assert "busy (HTTP 503); next try in 2" in check(bmc, 3)


def test_a_bmc_that_hangs_holds_nothing_up(tmp_path):
    config = settings(tmp_path, more="timeout = 1h")
    with Bmc(healthy_tray()) as hung, Bmc(healthy_tray(1, 2)) as quick, \
            Daemon("--sim", "dgx-h100", "--name", "host") as host:
        hung.faults[PLATE] = hung.hang
        with Reader("--peers", host.address, "--redfish", hung.url, "--redfish", quick.url,
                    *config) as reader:
            seen = reader.until(lambda seen: list(states(seen).values()) == ["live", "live"])
            assert problems(seen) == f"{hung.url}: no answer yet"
            quick.tree[PLATE] = {"DetectorState": "Critical"}
            reader.until(lambda seen: '"critical"' in json.dumps(seen))


def test_a_bmc_that_stops_answering_turns_stale_and_recovers(tmp_path):
    config = settings(tmp_path, more="timeout = 0.5")
    with Bmc(healthy_tray()) as bmc, Reader("--redfish", bmc.url, *config) as reader:
        reader.until_states({bmc.name: "live"})
        bmc.faults[ROOT] = bmc.hang
        seen = reader.until(lambda seen: "no answer within 0.5 s" in problems(seen))
        assert {gpu["state"] for gpu in devices(seen)} == {"stale"}
        assert {sensor["state"] for sensor in seen["nodes"][0]["sensors"]} == {"stale"}
        bmc.faults.clear()
        reader.until_states({bmc.name: "live"})


@pytest.mark.parametrize("text", [LOGIN, f"\ufeff# the BMCs\r\n\r\n {LOGIN} \r\n",
                                  f"127.0.0.1  {LOGIN}\nroot:other\ntray9 root:third\n"])
def test_logs_in_and_out(tmp_path, text):
    settings(tmp_path, text)
    with Bmc(healthy_tray(), LOGIN) as bmc:
        check(bmc, 0, "--redfish-login", tmp_path / "login")
        wait_for(lambda: not bmc.sessions, "the logout")
    assert [method for method, _ in bmc.requests if method != "GET"] == ["POST", "DELETE"]
    assert not bmc.failed_logins


@pytest.mark.parametrize("command, number", [
    ("nvlctl show", signal.SIGINT), ("nvlctl check", signal.SIGTERM),
    ("nvlctl record --output -", signal.SIGTERM), ("nvltop --once", signal.SIGHUP)])
def test_a_report_that_is_cut_short_logs_out(spawn, tmp_path, command, number):
    with Bmc(healthy_tray(), LOGIN) as bmc:
        bmc.faults[PLATE] = bmc.hang
        report = spawn(*command.split(), "--redfish", bmc.url,
                       *settings(tmp_path, LOGIN, "timeout = 600"),
                       preexec_fn=lambda: signal.signal(number, signal.SIG_DFL))
        wait_for(lambda: bmc.count(PLATE))
        assert bmc.sessions
        report.send_signal(number)
        assert report.wait(20) == -number and report.output() == ""
        wait_for(lambda: not bmc.sessions, "the logout")


def test_the_daemon_logs_in_again_and_out(tmp_path):
    with Bmc(healthy_tray(), LOGIN) as bmc:
        with Daemon("--redfish", bmc.url, *settings(tmp_path, LOGIN)) as daemon:
            wait_for(lambda: bmc.count(PLATE))
            bmc.sessions.clear()
            wait_for(lambda: bmc.sessions)
            wait_for(lambda: states(daemon.snapshot()).get(bmc.name) == "live")
            assert LOGIN not in daemon.process.output() + json.dumps(daemon.snapshot())
        wait_for(lambda: not bmc.sessions, "the logout")


@pytest.mark.parametrize("sessions", [True, False])
@pytest.mark.parametrize("changed_later", [True, False])
def test_a_wrong_password_is_tried_once(tmp_path, sessions, changed_later):
    with Bmc(healthy_tray(), LOGIN if changed_later else "admin:other") as bmc:
        if not sessions:
            bmc.faults[SESSIONS] = reply(b"", "405 No")
        with Reader("--redfish", bmc.url, *settings(tmp_path, LOGIN)) as reader:
            if changed_later:
                reader.until(lambda seen: states(seen).get(bmc.name) == "live")
                bmc.login = "admin:other"
                bmc.sessions.clear()
            reader.until(lambda seen: "wrong password for admin" in json.dumps(seen))
            time.sleep(0.5)
    assert bmc.failed_logins == 1


def test_a_login_with_no_clear_answer_is_not_repeated_soon(tmp_path):
    with Bmc(healthy_tray(), LOGIN) as bmc:
        bmc.faults[SESSIONS] = reply(b"", "500 Oops")
        assert "cannot log in: HTTP 500 and no token; next try in 15 min" in check(
            bmc, 3, *settings(tmp_path, LOGIN))
    assert bmc.requests.count(("POST", SESSIONS)) == 1


@pytest.mark.parametrize("status", [301, 307, 308, None])
def test_sessions_whose_paths_end_in_a_slash(tmp_path, status):
    with Bmc(healthy_tray(), LOGIN) as bmc:
        bmc.slash = "/"
        if status:
            bmc.faults[SESSIONS] = reply(b"", f"{status} Moved", [f"Location: {SESSIONS}/"])
        else:
            bmc.tree[ROOT]["Links"]["Sessions"]["@odata.id"] += "/"
        check(bmc, 0, *settings(tmp_path, LOGIN))
        wait_for(lambda: not bmc.sessions, "the logout")


@pytest.mark.parametrize("status, elsewhere, posts", [(308, False, 2), (308, True, 1),
                                                      (302, False, 1)])
def test_a_login_follows_one_redirect_within_the_bmc(tmp_path, status, elsewhere, posts):
    with Bmc(healthy_tray(), LOGIN) as bmc, Bmc({}) as other:
        bmc.faults[SESSIONS] = reply(b"", f"{status} Moved", [
            f"Location: {(other if elsewhere else bmc).url}{SESSIONS}"])
        assert f"cannot log in: HTTP {status}" in check(bmc, 3, *settings(tmp_path, LOGIN))
    assert bmc.requests.count(("POST", SESSIONS)) == posts and not other.requests


def extended(message):
    return {"@Message.ExtendedInfo": [{"Message": message}]}


def error_reply(status, message):
    error = {"message": "See the extended information", **extended(message)}
    return reply(json.dumps({"error": error}).encode(), f"{status} No")


@pytest.mark.parametrize("status, message, quoted", [
    (401, "locked for 600 seconds", True), (503, "too many sessions", True),
    (400, "bad value", False), (401, f"bad value {LOGIN}", False)])
def test_a_failed_login_quotes_the_bmc_but_never_the_password(tmp_path, status, message, quoted):
    with Bmc(healthy_tray(), LOGIN) as bmc:
        bmc.faults[SESSIONS] = error_reply(status, message)
        assert (f"it says: {message}" in check(bmc, 3, *settings(tmp_path, LOGIN))) == quoted


@pytest.mark.parametrize("answer", [error_reply(403, "change it"),
                                    reply(json.dumps(extended("change it")).encode(), "403 No")],
                         ids=["in an error", "bare"])
def test_a_password_that_must_be_changed(tmp_path, answer):
    with Bmc(healthy_tray(), LOGIN) as bmc:
        bmc.faults = {path: answer for path in bmc.tree if path != ROOT}
        assert "HTTP 403: change it" in check(bmc, 3, *settings(tmp_path, LOGIN))
        wait_for(lambda: not bmc.sessions, "the logout")


def test_a_login_is_asked_for_and_sent_nowhere_else(tmp_path):
    with Bmc(healthy_tray(), LOGIN) as bmc, Bmc({}) as other:
        assert "asks for a login; see --redfish-login" in check(bmc, 3)
        bmc.tree[ROOT]["Links"]["Sessions"]["@odata.id"] = other.url + SESSIONS
        assert "another server" in check(bmc, 3, *settings(tmp_path, LOGIN))
    assert not other.requests


def certificate(folder, name):
    """Makes a self-signed one for name, and returns its pin."""
    folder.mkdir()
    run("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes",
        "-subj", "/CN=bmc", "-addext", f"subjectAltName={name}", "-keyout", folder / "key.pem",
        "-out", folder / "cert.pem")
    key = run("openssl", "x509", "-pubkey", "-noout", "-in", folder / "cert.pem").stdout
    der = ssl.PEM_cert_to_DER_cert(key.replace("PUBLIC KEY", "CERTIFICATE"))
    return "sha256//" + base64.b64encode(hashlib.sha256(der).digest()).decode()


def test_certificates_are_checked(tmp_path):
    right, wrong = tmp_path / "right", tmp_path / "wrong"
    right_pin, wrong_pin = certificate(right, "IP:127.0.0.1"), certificate(wrong, "DNS:bmc")
    login = settings(tmp_path, LOGIN)
    with Bmc(healthy_tray(), LOGIN, right) as bmc, Bmc(healthy_tray(), LOGIN, wrong) as misnamed:
        for server, *trust in ([bmc], [bmc, "--redfish-ca", wrong / "cert.pem"],
                               [bmc, "--redfish-pin", wrong_pin],
                               [misnamed, "--redfish-ca", wrong / "cert.pem"]):
            assert "bad certificate" in check(server, 3, *login, *trust)
            assert not server.requests
        run("nvlctl", "check", "--redfish", bmc.name, "--redfish-ca", right / "cert.pem", *login)
        check(misnamed, 0, *login, "--redfish-pin", right_pin, "--redfish-pin", wrong_pin)
        wait_for(lambda: not bmc.sessions and not misnamed.sessions, "the logouts")


@pytest.mark.parametrize("args, told", [
    (["--redfish", "https://root:hunter2@127.0.0.1"], "see --redfish-login"),
    (["--redfish", "127.0.0.1:1", "--redfish", "https://127.0.0.1:1/redfish/v1"], "twice"),
    (["--redfish", "127.0.0.[1-200]"], "limit of 128"),
    (["--redfish", "unix:/nonexistent"], "not a socket"),
    (["--redfish", "127.0.0.1:1", "--redfish-pin", "abc"], "sha256//"),
    (["--redfish-ca", "/dev/null"], "--redfish URL")])
def test_wrong_options(args, told):
    said = run("nvlctl", "show", *args, status=2).stderr
    assert told in said and "hunter2" not in said


@pytest.mark.parametrize("text, told", [("hunter2\n", "login:1: write USER:PASSWORD"),
                                        ("# none\n", "holds no USER:PASSWORD")],
                         ids=["bare", "empty"])
def test_wrong_login_file(tmp_path, text, told):
    said = run("nvlctl", "show", "--redfish", "127.0.0.1:1", *settings(tmp_path, text),
               status=1).stderr
    assert told in said and "hunter2" not in said
