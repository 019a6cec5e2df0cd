# SPDX-License-Identifier: GPL-2.0
"""The tarball of "make dist", run by an ordinary user on a host that has only glibc."""
import json
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

from harness import ROOT, devices, jobs, nvml, ports, run, smi, wait_for
from harness.bare_host import NOBODY, BareHost
from harness.smi_stand_in import StandIn
from harness.tmux import Terminal


@pytest.fixture(scope="module",
                params=os.environ.get("NVL_DIST_ARCHS", platform.machine()).split())
def host(request):
    # Other users cannot enter pytest's own folders.
    with tempfile.TemporaryDirectory() as folder:
        yield BareHost(Path(folder), request.param)


@pytest.fixture
def double(host):
    return nvml.Double(host.scratch, nvml.tray(0))


@pytest.fixture
def driver(double):
    """With no LD_LIBRARY_PATH: NVML must be found in the host's own folders."""
    return {"NVML_DOUBLE": str(double.path)}


def links_up(output):
    gpus = devices(json.loads(output))
    return [sum(port["state"] == "up" for port in ports(gpu)) for gpu in gpus]


def start_daemon(host, spawn, driver, *args):
    daemon = spawn(*host.command("nvld", *args, env=driver))
    wait_for(lambda: "listening on unix:" in daemon.output() or daemon.poll() is not None, "nvld")
    assert daemon.poll() is None, daemon.output()
    return daemon


def test_nvlctl_reads_the_hosts_nvml(host, driver):
    assert links_up(host.run("nvlctl", "show", "--json", env=driver).stdout) == [18] * 4


def test_stat_measures_a_command_with_no_root_and_no_daemon(host, driver):
    shell = shutil.copy("/bin/busybox", host.scratch), "sh", "-c"
    host.run("nvlctl", "stat", "--wait", 100, "--json", "-o", "run.json", "--", *shell, "exit 3",
             env=driver, status=3)
    result = json.loads((host.scratch / "run.json").read_text())
    assert [gpu["accuracy"] for gpu in result["gpus"]] == ["exact"] * 4
    assert result["total"]["tx_bytes"] > 0
    assert "Nothing" in host.run("nvlctl", "stat", "run.json", "run.json").stdout
    # The command must not get the tarball's libraries.
    variables = host.run("nvlctl", "stat", "--", shell[0], "env", env=driver).stdout
    assert "NVML_DOUBLE=" in variables and "LD_" not in variables


def test_a_user_is_named_from_the_hosts_accounts(host, double, driver):
    if os.readlink("/proc/self/ns/pid") != f"pid:[{jobs.HOST_NAMESPACES['pid']}]" or os.getuid():
        pytest.skip("it takes root, in the host's PID namespace")
    host.path("/etc").mkdir(exist_ok=True)
    host.path("/etc/passwd").write_text("alice:x:1:1::/:/bin/sh\n")
    run("chmod", "-R", "a+rX", host.path("/etc"))

    def user():
        # In bubblewrap's user namespace, nobody's number stands for every other user too.
        command = ["1" if word == NOBODY else word
                   for word in host.command("nvlctl", "show", "--json", env=driver)]
        return devices(json.loads(run(*command).stdout))[0]["processes"][0].get("user")
    with subprocess.Popen(["cat"], stdin=subprocess.PIPE, user=1) as process:
        with double.edit():
            jobs.put_on_gpu(double.gpus[0], process.pid)
        wait_for(lambda: user() == "alice", "the user's name")


def test_a_symbolic_link_runs_and_the_users_libraries_do_not_replace_ours(host):
    (host.scratch / "link").symlink_to(host.tree / "bin/nvlctl")
    (host.scratch / "lib").mkdir()
    (host.scratch / "lib/libgnutls.so.30").write_text("not a library")
    result = host.run(host.scratch / "link", "show", "--json", "--sim", "gb200-nvl72",
                      env={"LD_LIBRARY_PATH": host.scratch / "lib"})
    assert links_up(result.stdout) == [18] * 72


def test_nvltop_draws_what_nvld_serves_with_no_terminfo_on_the_host(host, spawn, driver):
    socket = host.scratch / "nvld.sock"
    start_daemon(host, spawn, driver, "--socket", socket, "--listen", "none")
    terminal = {"TERM": "tmux-256color"}
    with Terminal(*host.command("nvltop", "--socket", socket, env=terminal)) as top:
        top.expect("4/4 GPUs", "72/72")
        top.quit()


def test_it_brings_the_library_for_the_journal(host, spawn, driver):
    history = host.scratch / "history"
    daemon = start_daemon(host, spawn, driver, "--socket", host.scratch / "journal.sock",
                          "--listen", "none", "--history", history)
    wait_for(lambda: "journal:" in daemon.output() or any(
        path.stat().st_size for path in history.glob("*.journal.sqlite")), "the journal")
    assert "journal:" not in daemon.output()


def test_it_trusts_the_hosts_authorities_under_rhels_name_for_them(host, spawn, driver):
    server, client = host.scratch / "server", host.scratch / "client"
    server.mkdir()
    client.mkdir()
    run("openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=test",
        "-addext", "subjectAltName=IP:127.0.0.1", "-keyout", "key.pem", "-out", "cert.pem",
        cwd=server)
    for folder in (server, client):
        (folder / "token").write_text("0123456789abcdef" * 4)
    daemon = start_daemon(host, spawn, driver, "--socket", host.scratch / "tls.sock",
                          "--listen", "127.0.0.1:0", "--credentials", server)
    address = re.search(r"listening on (https://\S+:\d+)", daemon.output())[1]
    show = ("nvlctl", "show", "--json", "--peers", address, "--credentials", client)

    authorities = host.path("/etc/ssl/certs")
    authorities.mkdir(parents=True)
    refused = host.run(*show, status=None)
    assert "certificate verification failed" in refused.stdout + refused.stderr
    shutil.copy(server / "cert.pem", authorities / "ca-bundle.crt")
    assert links_up(host.run(*show).stdout) == [18] * 4


def test_selftest_agrees_with_the_hosts_nvidia_smi(host):
    machine = nvml.MACHINES["gb200"]()  # without traffic, so that fixed text stays right
    folder = Path(tempfile.mkdtemp(dir=host.scratch))
    for arguments, text in StandIn(folder, machine).texts.items():
        (folder / arguments).write_text(text)
    shutil.copy("/bin/busybox", folder)
    (folder / "nvidia-smi").write_text(
        f'#!{folder}/busybox sh\nexec {folder}/busybox cat "{folder}/$*"\n')
    (folder / "nvidia-smi").chmod(0o755)
    env = {"NVML_DOUBLE": str(nvml.Double(folder, machine).path), "PATH": folder}
    report = host.run("nvlctl", "selftest", "--duration", 0.5, "-o", folder / "out.json", env=env)
    assert report.stdout.splitlines()[-1].startswith("AGREE")
    assert json.loads((folder / "out.json").read_text())["selftest"]["verdict"] == "agree"


@pytest.mark.parametrize("compress", ["gzip", "bzip2", "xz", "zstd"])
def test_it_brings_the_libraries_for_archives_and_xml(host, compress):
    folder = Path(tempfile.mkdtemp(dir=host.scratch))
    (folder / "q.xml").write_text(smi.query_xml(nvml.tray(0)))
    (folder / "s.txt").write_text(smi.nvlink_status(nvml.tray(0)))
    run("tar", f"--{compress}", "-cf", "saved", "q.xml", "s.txt", cwd=folder)
    output = host.run("nvlctl", "show", "--json", "--replay", folder / "saved").stdout
    assert links_up(output) == [18] * 4
    assert {gpu["fabric"]["state"] for gpu in devices(json.loads(output))} == {"completed"}


def test_nothing_needs_a_later_glibc_than_the_manual_says(host):
    tree = host.path(host.tree)
    needed = run("readelf", "-VW", *tree.glob("bin/*"), *tree.glob("lib/*")).stdout
    newest = max(re.findall(r"Name: GLIBC_(\S+)", needed),
                 key=lambda version: [int(part) for part in version.split(".")])
    for page in (tree / "README", ROOT / "Documentation/install.md"):
        assert f"glibc {newest} or later" in page.read_text()


def test_it_has_the_manual_and_every_librarys_license(host):
    tree = host.path(host.tree)
    for name in ("COPYING", "share/man/man1/nvlctl.1", "share/doc/nvlfabric/install.md"):
        assert (tree / name).is_file()
    packages = dict(re.findall(r"^lib/(\S+) +(\S+) +\S+=\S+$",
                               (tree / "share/licenses/README").read_text(), re.MULTILINE))
    assert set(packages) == {path.name for path in tree.glob("lib/*")}
    for package in packages.values():
        assert "copyright" in (tree / "share/licenses" / package).read_text().lower()
