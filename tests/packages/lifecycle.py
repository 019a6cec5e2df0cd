# SPDX-License-Identifier: GPL-2.0
"""The life of the packages on one tray. Each test goes on from where the last one ended."""
import json
import re
from pathlib import Path

import pytest

from harness import devices, nvml, ports, wait_for
from harness.guest import CLASS, PATIENCE
from harness.qemu import setting
from harness.systemd_guest import SystemdGuest

DKMS_SECONDS = 3600
RATE = "gpu2/ports/nvlink5/tx_bytes_per_sec"
# Sampling every second takes much of an emulated CPU on a busy machine.
CONFIGURATION = "[daemon]\nname = tray-of-ours\ninterval = 5\n"
SETTINGS_SUM = "sha256sum /etc/nvlfabric/*"
# A reload runs in the service's own sandbox, so it can show what that allows.
DROP_IN = """[Service]
Environment=NVML_DOUBLE=/etc/machine.json
ExecReload=sh -c '(: </dev/nvidiactl; ) 2>/run/nvlfabric/probe; \
touch /var/tmp/probe /var/lib/probe 2>>/run/nvlfabric/probe; true'
"""


@pytest.fixture(scope="module")
def double(tmp_path_factory):
    return nvml.Double(tmp_path_factory.mktemp("double"), nvml.tray(3))


@pytest.fixture(scope="module")
def booted(tmp_path_factory, double):
    files = {"debs": setting("NVL_DEBS"), "machine.json": double.path,
             "tray.service": Path(__file__).with_name("tray.service"),
             "nvlfabric_fake.ko": setting("NVL_VM_BUILD") / "nvlfabric_fake.ko",
             nvml.LIBRARY.name: nvml.LIBRARY}
    with SystemdGuest(tmp_path_factory.mktemp("guest"), files) as guest:
        guest.run("chmod -R a+rX /mnt && cp /mnt/tray.service /etc/systemd/system && "
                  "mkdir /etc/systemd/system/nvld.service.d && useradd alice && useradd bob")
        write(guest, "/etc/systemd/system/nvld.service.d/test.conf", DROP_IN)
        # /mnt is unpacked again at each boot, while the service is already running.
        guest.run("cp /mnt/machine.json /etc && systemctl enable --now tray")
        yield guest


@pytest.fixture
def guest(booted):
    yield booted
    print(booted.out("journalctl -b -n 30 -u nvld"))


def write(guest, path, text):
    guest.run(f"cat >{path} <<'END'\n{text}END\n")


def install(guest, *patterns):
    paths = " ".join(f"/mnt/debs/{pattern}.deb" for pattern in patterns)
    # Debug information is only more work for an emulated compiler.
    print(guest.out(f"KCFLAGS=-g0 dpkg -i {paths} 2>&1", timeout=DKMS_SECONDS))


def version_of(release):
    return next((setting("NVL_DEBS") / release).glob("nvlfabric-dkms_*")).name.split("_")[1]


def service(guest, name):
    return guest.out(f"systemctl show --value -p {name} nvld")


def await_success(guest, script, **options):
    wait_for(lambda: guest.run(script, status=None, **options).returncode == 0, script, PATIENCE)


def await_served(guest, double, show="nvlctl show --json --source daemon"):
    """Until a member of the group reads the double's rate. Returns the host."""
    def served():
        result = guest.run(show, user="alice", status=None)
        snapshot = not result.returncode and json.loads(result.stdout)
        gpus = devices(snapshot) if snapshot else []
        rate = len(gpus) == 4 and ports(gpus[2])[5].get("tx_bytes_per_sec")
        return rate == pytest.approx(double.gpus[2].links[5].tx, rel=0.02) and snapshot["nodes"][0]
    return wait_for(served, "the daemon's rates", PATIENCE)


def await_fed(guest, double):
    rate = pytest.approx(double.gpus[2].links[5].tx, rel=0.02)
    wait_for(lambda: int(guest.cat(RATE) or -1) == rate, "the module to be fed", PATIENCE)


def test_the_programs_install_and_wait_with_no_module_and_no_driver(guest):
    install(guest, "first/nvlfabric_*")
    await_success(guest, "journalctl -u nvld | grep 'listening on unix:'")
    assert guest.out("systemctl is-enabled nvld") == "enabled"
    assert guest.out("stat -c '%U %G %a' /run/nvlfabric/nvld.sock /var/lib/nvlfabric") == \
        "nvlfabric nvlfabric 660\nnvlfabric nvlfabric 750"
    verified = guest.run("systemd-analyze verify --man=no nvld.service")
    assert verified.stdout + verified.stderr == ""


def test_the_service_finds_a_driver_that_comes_later(guest, double):
    write(guest, "/etc/nvlfabric/nvlfabric.conf", CONFIGURATION)
    guest.run("systemctl restart nvld")
    pid = service(guest, "MainPID")
    await_success(guest, f"journalctl _PID={pid} | grep libnvidia-ml")
    guest.run("cp /mnt/libnvidia-ml.so.1 /usr/lib && "
              "mknod -m 666 /dev/nvidiactl c 195 255 && usermod -aG nvlfabric alice")
    await_served(guest, double)
    assert service(guest, "MainPID") == pid

    guest.run("systemctl reload nvld")
    device, write_outside = guest.out("cat /run/nvlfabric/probe").splitlines()
    # It got as far as the driver, of which there is none. The sandbox would say "not permitted".
    assert device.endswith("No such device or address")
    assert write_outside.endswith("Read-only file system")
    guest.run("test ! -e /var/tmp/probe")


def test_the_service_keeps_the_kernel_log_and_no_privilege(guest):
    pid = service(guest, "MainPID")
    status = dict(re.findall(r"(\w+):\s+(\S+)", guest.out(f"cat /proc/{pid}/status")))
    assert status["Uid"] == guest.out("id -u nvlfabric")
    assert {status[name] for name in ("CapPrm", "CapEff", "CapAmb")} == {"0" * 16}
    assert (status["NoNewPrivs"], status["Seccomp"]) == ("1", "2")
    assert guest.out("cat /proc/sys/kernel/dmesg_restrict") == "1"
    assert "/dev/kmsg" in guest.out(f"readlink /proc/{pid}/fd/*")


def test_a_member_of_the_group_runs_nvltop_and_others_are_told_to_join(guest):
    # If the emulated daemon is late, nvltop turns to NVML, and the double ends it: try again.
    typist = "until grep -Eqs 'B/s|Script done' /tmp/screen; do sleep 2; done; printf q"
    await_success(guest, f"rm -f /tmp/screen; ({typist}) | "
                  "TERM=xterm script -qefc nvltop /tmp/screen", user="alice")
    screen = guest.out("cat /tmp/screen")
    assert "\x1b[?1049h" in screen and "GB200" in screen and "B/s" in screen
    refused = guest.run("nvltop --once --source daemon", user="bob", status=1)
    assert "join the group nvlfabric" in refused.stderr
    guest.run("ls /var/lib/nvlfabric", user="bob", status=2)
    assert "only root" in guest.run("nvlctl release", user="alice", status=1).stderr


def test_the_service_takes_up_credentials(guest, double):
    guest.run("nvlctl keygen && systemctl restart nvld")
    # An emulated handshake outlasts the patience of a single report.
    over_tls = ("nvlctl record --peers https://127.0.0.1 --interval 5 --duration 20 -fo /tmp/tls "
                "&& nvlctl show --json --replay /tmp/tls")
    assert await_served(guest, double, over_tls)["name"] == "tray-of-ours"
    guest.run("cat /etc/nvlfabric/token", user="bob", status=1)
    guest.run("cat /etc/nvlfabric/key.pem", user="alice", status=1)


def test_dkms_builds_and_signs_the_module_and_the_service_feeds_it(guest, double):
    pid = service(guest, "MainPID")
    install(guest, "first/nvlfabric-dkms_*")
    assert re.fullmatch(f"nvlfabric/{version_of('first')}, .*: installed", guest.out("dkms status"))
    assert guest.out("modinfo -F signer nvlfabric") == "DKMS module signing key"
    guest.run("modprobe nvlfabric")
    await_fed(guest, double)
    assert service(guest, "MainPID") == pid

    guest.run("nvlctl release")
    guest.await_file("gpu0/state", "released")
    guest.run("nvlctl resume")
    await_fed(guest, double)
    guest.check_kernel_log()


def test_after_a_reboot_all_comes_up_by_itself(guest, double):
    guest.reboot()
    await_fed(guest, double)
    assert await_served(guest, double)["name"] == "tray-of-ours"
    assert guest.out("systemctl --failed --no-legend") == ""
    guest.run(f"cat {CLASS}/{RATE}", user="bob", status=1)


def test_an_upgrade_keeps_settings_and_recordings(guest, double):
    settings = guest.out(SETTINGS_SUM)
    first_sample = "nvlctl export /var/lib/nvlfabric | grep -m 1 tray-of-ours.*nvlink"
    recorded = guest.out(first_sample, user="alice")

    install(guest, "next/nvlfabric_*", "next/nvlfabric-dkms_*")
    assert await_served(guest, double)["version"] == version_of("next")
    assert re.fullmatch(f"nvlfabric/{version_of('next')}, .*: installed", guest.out("dkms status"))
    await_fed(guest, double)
    guest.run("modprobe -r nvlfabric && modprobe nvlfabric")
    await_fed(guest, double)
    assert guest.out(SETTINGS_SUM) == settings
    assert guest.out(first_sample, user="alice") == recorded


def test_a_kernel_that_refuses_the_signature_leaves_the_programs_working(guest, double):
    guest.reboot("module.sig_enforce=1")
    assert "Key was rejected by service" in guest.run("modprobe nvlfabric", status=1).stderr
    await_served(guest, double)


def test_removal_keeps_the_data_and_a_purge_does_not(guest):
    settings = guest.out(SETTINGS_SUM)
    guest.run("dpkg -r nvlfabric nvlfabric-dkms", timeout=DKMS_SECONDS)
    assert service(guest, "MainPID") == "0" and guest.out("dkms status") == ""
    assert guest.out(SETTINGS_SUM) == settings and guest.out("ls /var/lib/nvlfabric")

    guest.run("dpkg -P nvlfabric nvlfabric-dkms && rm -r /etc/systemd/system/nvld.service.d")
    assert guest.out("find /etc /run /usr /var -name '*nvlfabric*' -o -name 'nvld*' "
                     "-o -name 'nvltop*' -o -name 'nvlctl*'") == ""
