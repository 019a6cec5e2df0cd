# SPDX-License-Identifier: GPL-2.0
"""Credentials, TLS, the token, and what nvld may still do once it listens."""
import os
import pwd
import shutil
import socket
import stat
from pathlib import Path

import pytest

from harness import BIN, nvml, run, show, wait_for
from harness.daemon import Daemon, keygen

SIM = ("--sim", "gb200-nvl72")
FILES = ["ca.pem", "cert.pem", "key.pem", "token"]
NOBODY = pwd.getpwnam("nobody")

needs_root = pytest.mark.skipif(os.geteuid() != 0, reason="changing users needs root")


@pytest.fixture(scope="module")
def credentials(tmp_path_factory):
    return keygen(tmp_path_factory.mktemp("keys") / "new")


@pytest.fixture(scope="module")
def daemon(credentials):
    with Daemon(*SIM, credentials=credentials) as started:
        yield started


def token(credentials):
    return (credentials / "token").read_text().strip()


def curl(*args, **options):
    return run("curl", "-sS", "--noproxy", "*", *args, **options)


def test_keygen_makes_a_private_key_and_token_that_openssl_accepts(credentials, tmp_path):
    modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in credentials.iterdir()}
    assert sorted(modes) == FILES and modes["key.pem"] == 0o600
    assert modes["token"] in (0o600, 0o640) and modes["ca.pem"] == 0o644
    assert len(token(credentials)) == 64 and token(keygen(tmp_path)) != token(credentials)
    for wrong_clock in (86400, 2**33):
        run("openssl", "verify", "-x509_strict", "-purpose", "sslserver", "-attime", wrong_clock,
            "-verify_hostname", "nvlfabric", "-CAfile", credentials / "ca.pem",
            credentials / "cert.pem")


@pytest.mark.parametrize("name", FILES)
def test_keygen_overwrites_nothing_and_leaves_no_part_set(tmp_path, name):
    (tmp_path / name).write_text("old")
    assert name in run("nvlctl", "keygen", tmp_path, status=1).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {name: "old"}


@pytest.mark.parametrize("path", ["/v1/snapshot", "/metrics", "/healthz", "/other"])
def test_every_page_on_tcp_asks_for_the_token(daemon, credentials, path):
    right = token(credentials)
    for header in ("", "Bearer", f"Bearer {right[:-1]}", f"Bearer {right}0", f"Basic {right}",
                   f"Bearer {right[::-1]}"):
        assert daemon.request(path, headers={"Authorization": header}, tcp=True)[0] == 401
    assert daemon.request(path, tcp=True)[0] == 401
    status, _ = daemon.request(path, headers={"Authorization": f"bearer  {right}"}, tcp=True)
    assert status == (404 if path == "/other" else 200)
    assert right not in daemon.process.output()


def test_the_local_socket_needs_no_token_and_is_closed_to_others(daemon):
    assert daemon.request("/healthz")[0] == 200
    assert not daemon.socket.stat().st_mode & stat.S_IRWXO


def test_with_credentials_nothing_is_served_in_the_clear(daemon):
    result = curl(f"http://127.0.0.1:{daemon.port}/healthz", status=None)
    assert result.returncode and "token" not in result.stdout


def test_an_unfinished_handshake_keeps_no_thread_busy(daemon):
    def asleep():
        tasks = Path(f"/proc/{daemon.process.pid}/task").iterdir()
        return all("State:\tS" in (task / "status").read_text() for task in tasks)

    with socket.create_connection(("127.0.0.1", daemon.port)) as stalled:
        stalled.sendall(b"\x16\x03\x01")
        assert daemon.request("/healthz", tcp=True)[0] == 401
        wait_for(asleep, "every thread to sleep")


def test_release_is_refused_on_tcp_even_with_the_token(daemon, credentials):
    status, text = daemon.request("/v1/release", "POST", tcp=True,
                                  headers={"Authorization": f"Bearer {token(credentials)}"})
    assert status == 403 and "local socket" in text


def test_a_sites_own_certificate_works(tmp_path):
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=site",
        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", tmp_path / "key.pem",
        "-out", tmp_path / "ca.pem")
    pem = (tmp_path / "ca.pem").read_bytes()
    (tmp_path / "cert.pem").write_bytes(b"\xef\xbb\xbf" + pem.replace(b"\n", b"\r\n"))
    (tmp_path / "token").write_bytes(b"the-sites-own-long-token\r\n")
    with Daemon(*SIM, credentials=tmp_path) as daemon:
        def live():
            return run("nvlctl", "show", "--peers", daemon.address, "--credentials", tmp_path,
                       status=None).returncode == 0
        wait_for(live, "the client to get through")


@pytest.mark.parametrize("damage", ["no token", "no key", "no cert", "wrong key", "rubbish"])
def test_broken_credentials_never_fall_back_to_plain_http(credentials, daemon, tmp_path, damage):
    broken = shutil.copytree(credentials, tmp_path / "broken")
    if damage == "wrong key":
        shutil.copy(keygen(tmp_path / "other") / "key.pem", broken)
    elif damage == "rubbish":
        (broken / "cert.pem").write_text("rubbish")
    else:
        next(broken.glob(damage[3:] + "*")).unlink()
    result = run("nvld", *SIM, "--credentials", broken, "--listen", "127.0.0.1:0", "--insecure",
                 "--socket", daemon.folder / "unused.sock", status=1)
    assert str(broken) in result.stderr and len(result.stderr.splitlines()) == 1


@pytest.fixture
def isolated(spawn, tmp_path):
    """Start nvld with a network, a /run and a group file of its own; give a way to join it."""
    user = [] if os.geteuid() == 0 else ["--map-root-user"]
    if run("unshare", *user, "--mount", "--net", "true", status=None).returncode:
        pytest.skip("this user may not make namespaces")
    (tmp_path / "group").write_text(f"nvlfabric:x:{0 if user else 4242}:\n")
    script = (f"ip link set lo up && mount -t tmpfs none /run && "
              f'mount --bind {tmp_path}/group /etc/group && exec "$@"')

    def start(*args):
        process = spawn("unshare", *user, "--mount", "--net", "sh", "-c", script, "sh",
                        BIN / "nvld", *SIM, "--config", os.devnull, "--credentials", tmp_path,
                        *args)
        wait_for(lambda: "unix:" in process.output() or process.poll() is not None, "nvld")
        enter = ["--user", "--preserve-credentials"] if user else []
        process.inside = lambda *command: run(
            "nsenter", "--target", process.pid, *enter, "--mount", "--net", *command).stdout
        return process
    return start


def test_by_default_there_is_no_tcp_and_the_socket_is_the_groups(isolated):
    daemon = isolated()
    assert daemon.inside("ss", "-Hltn") == ""
    assert daemon.inside("stat", "-c", "%a %G", "/run/nvlfabric/nvld.sock") == "660 nvlfabric\n"
    assert "let go" in daemon.inside(BIN / "nvlctl", "release", "--config", os.devnull)
    daemon.inside(BIN / "nvlctl", "keygen", "/run/keys")
    assert daemon.inside("stat", "-c", "%a %G", "/run/keys/token") == "640 nvlfabric\n"


@pytest.mark.parametrize("has_gpus", [False, True])
def test_a_user_outside_the_group_is_told_of_the_daemon(isolated, tmp_path, has_gpus):
    daemon, double = isolated(), nvml.Double(tmp_path, nvml.tray(0))
    env = [f"{name}={value}" for name, value in double.env.items() if has_gpus]
    daemon.inside("chmod", "0", "/run/nvlfabric/nvld.sock")
    told = daemon.inside("setpriv", "--bounding-set=-dac_override", "env", *env, "sh", "-c",
                         f"{BIN}/nvlctl show --config /dev/null 2>&1; echo status $?")
    assert "join the group nvlfabric" in told
    assert ("Going on from nvml" in told and "status 0" in told) == has_gpus


def test_credentials_open_port_9772_and_clients_use_them_unasked(isolated, credentials):
    daemon = isolated("--credentials", credentials)
    assert "*:9772" in daemon.inside("ss", "-Hltn").replace("0.0.0.0", "*")
    assert "tray00" in daemon.inside(BIN / "nvlctl", "show", "--peers", "127.0.0.2",
                                     "--credentials", credentials)


@pytest.mark.parametrize("address", [":9772", "0.0.0.0:9772"])
def test_plain_http_beyond_loopback_needs_insecure(isolated, address):
    refused = isolated("--listen", address)
    assert refused.wait(60) == 2
    assert "nvlctl keygen" in refused.output() and "--insecure" in refused.output()
    allowed = isolated("--listen", address, "--insecure")
    assert "ok" in allowed.inside("curl", "-s", "--noproxy", "*", "http://127.0.0.1:9772/healthz")


def thread_states(daemon):
    tasks = list(Path(f"/proc/{daemon.process.pid}/task").iterdir())
    assert len(tasks) >= 3
    return [dict(line.split(":\t", 1) for line in (task / "status").read_text().splitlines())
            for task in tasks]


def test_no_thread_keeps_a_capability(daemon):
    for thread in thread_states(daemon):
        assert [int(thread[f"Cap{name}"], 16) for name in ("Prm", "Eff", "Inh", "Amb")] == [0] * 4
        assert thread["NoNewPrivs"] == "1"


@needs_root
def test_release_is_for_root_and_the_daemons_own_user(credentials):
    with Daemon(*SIM, "--user", "nobody", credentials=credentials) as daemon:
        for thread in thread_states(daemon):
            assert set(thread["Uid"].split()) == {str(NOBODY.pw_uid)}
            assert "0" not in thread["Gid"].split() + thread["Groups"].split()
            assert int(thread["CapBnd"], 16) == 0
        assert show("--source", "daemon", "--socket", daemon.socket)["simulated"]

        def ask(uid, *args):
            return curl("--unix-socket", daemon.socket, *args, user=uid, cwd="/").stdout
        daemon.socket.chmod(0o666)
        release = ("-d", "", "http://localhost/v1/release")
        assert ask(4242, "http://localhost/healthz").startswith("ok")
        assert "only root" in ask(4242, *release)
        assert ask(NOBODY.pw_uid, *release) == ask(0, *release) == "released\n"
