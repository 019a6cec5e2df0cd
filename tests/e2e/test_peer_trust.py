# SPDX-License-Identifier: GPL-2.0
"""Whom a client believes, and where it lets the token go."""
import json
import shutil

from harness import run
from harness.daemon import Daemon, keygen
from harness.rack import FakePeer, Reader, in_own_network, live, reader_on, reply, write_config

TRAY = ["--sim", "gb200-nvl72", "--sim-node", 0]


def until_refused(reader, reason):
    reader.until(lambda snapshot: reason in snapshot.get("error", ""))


def site_credentials(folder, name):
    """As a site's own authority would issue them, for one host name."""
    folder.mkdir()
    new = ["req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    run("openssl", *new, "-subj", "/CN=site", "-keyout", "ca.key", "-out", "ca.pem", cwd=folder)
    run("openssl", *new, "-subj", f"/CN={name}", "-CA", "ca.pem", "-CAkey", "ca.key",
        "-addext", f"subjectAltName=DNS:{name}", "-addext", "basicConstraints=CA:FALSE",
        "-keyout", "key.pem", "-out", "cert.pem", cwd=folder)
    (folder / "token").write_text("\ufeff a-token-of-the-sites-own-making\r\n")
    (folder / "token").chmod(0o600)
    return folder


def test_a_bad_certificate_and_a_wrong_token_heal_when_the_files_do(tmp_path):
    theirs, ours = keygen(tmp_path / "theirs"), keygen(tmp_path / "ours")
    tokens = [(folder / "token").read_text().strip() for folder in (theirs, ours)]
    with Daemon(*TRAY, credentials=theirs) as daemon, \
            Reader("--credentials", ours, "--peers", f"127.0.0.1:{daemon.port}") as reader:
        until_refused(reader, "bad certificate")
        shutil.copy(theirs / "ca.pem", ours)
        until_refused(reader, "refused the token")
        shutil.copy(theirs / "token", ours)
        reader.until_states(live("tray00"))
        told = json.dumps(reader.seen) + reader.process.output() + daemon.process.output()
    assert not any(token in told for token in tokens)


def test_a_sites_certificate_must_name_the_host(tmp_path):
    site = site_credentials(tmp_path / "site", "localhost")
    with Daemon(*TRAY, credentials=site) as daemon:
        with Reader("--credentials", site, "--peers", f"localhost:{daemon.port}") as reader:
            reader.until_states(live("tray00"))
        with Reader("--credentials", site, "--peers", f"127.0.0.1:{daemon.port}") as reader:
            until_refused(reader, "bad certificate")


def test_the_shared_name_counts_only_under_the_shared_authority(tmp_path):
    site = site_credentials(tmp_path / "site", "nvlfabric")
    with Daemon(*TRAY, credentials=site) as daemon, \
            Reader("--credentials", site, "--peers", daemon.address) as reader:
        until_refused(reader, "bad certificate")


def test_mismatched_ends_say_so(tmp_path):
    credentials = keygen(tmp_path / "keys")
    with Daemon(*TRAY, credentials=credentials) as daemon, \
            Reader("--peers", f"127.0.0.1:{daemon.port}") as reader:
        until_refused(reader, "install its credentials")
    with Daemon(*TRAY, tcp=True) as daemon, \
            Reader("--credentials", credentials, "--peers", f"127.0.0.1:{daemon.port}") as reader:
        until_refused(reader, "plain HTTP")


def test_the_token_goes_in_clear_text_only_when_asked(tmp_path):
    credentials = keygen(tmp_path / "keys")
    bearer = "Bearer " + (credentials / "token").read_text().strip()
    for options, sent, told in (([], None, "--insecure"), (["--insecure"], bearer, "refused")):
        with FakePeer(lambda: reply(b"", "401 Unauthorized")) as peer, \
                Reader("--credentials", credentials, "--peers", f"http://{peer.address}",
                       *options) as reader:
            until_refused(reader, told)
            assert {headers.get("Authorization") for _, headers in peer.requests} == {sent}


def test_broken_credentials_are_no_reason_to_go_without(tmp_path):
    credentials = keygen(tmp_path / "keys")
    with FakePeer(lambda: b"") as peer:
        def refusal():
            return run("nvlctl", "show", "--credentials", credentials, "--peers", peer.address,
                       status=1).stderr
        (credentials / "token").write_text("two\nwords\n")
        assert "one word" in refusal()
        (credentials / "token").unlink()
        assert "no token" in refusal()
        (credentials / "ca.pem").write_text("rubbish")
        assert "no PEM certificate" in refusal()
        assert not peer.requests


@in_own_network
def test_plain_http_beyond_loopback_is_refused(tmp_path):
    with FakePeer(lambda: b"", host="10.9.0.1") as peer:
        told = run("nvlctl", "show", "--peers", peer.address, status=2).stderr
        assert "nvlctl keygen" in told and "--insecure" in told
        told = run("nvlctl", "show", "--credentials", keygen(tmp_path / "keys"),
                   "--peers", f"http://{peer.address}", status=2).stderr
        assert "https://" in told and "--insecure" in told

        with Daemon(*TRAY) as home, reader_on(
                "tray00", "--socket", home.socket,
                "--config", write_config(tmp_path, rack=f"peers = {peer.address}")) as reader:
            snapshot = reader.until_states(live("tray00"))
            assert "nvlctl keygen" in snapshot["problems"][0]["message"]
        assert not peer.requests


@in_own_network
def test_one_set_of_credentials_serves_under_any_name_unasked(tmp_path):
    credentials = keygen(tmp_path / "keys")
    run("ip", "address", "add", "fd00::3/128", "dev", "lo", "nodad")
    (tmp_path / "nodes_config.cfg").write_text("10.9.0.1\ntray01\nFD00::3\n")

    def tray(index, listen):
        return Daemon("--sim", "gb200-nvl72", "--sim-node", index, "--listen", f"{listen}:9772",
                      credentials=credentials)

    with tray(0, "10.9.0.1") as home, tray(1, "10.9.0.2"), tray(2, "[fd00::3]"):
        config = write_config(tmp_path, network=f"credentials = keys\nsocket = {home.socket}")
        with Reader(env={"NVLFABRIC_CONFIG": str(config)}) as reader:
            reader.until_states(live("tray00", "tray01", "tray02"))
