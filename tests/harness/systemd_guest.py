# SPDX-License-Identifier: GPL-2.0
"""A guest that boots Debian with systemd from a disk, which lasts from one boot to the next."""
import subprocess
import tarfile

from harness.guest import Guest
from harness.qemu import SCRIPTS, accelerator, board, cpu_name, setting

# The console belongs to tests/packages/harness.service, and emulated CPUs need patience.
KERNEL_OPTIONS = ("root=/dev/vda rw loglevel=1 oops=panic panic=-1 cryptomgr.notests nosoftlockup "
                  "no_timer_check rcupdate.rcu_cpu_stall_suppress=1 mitigations=off "
                  "systemd.show_status=0 systemd.mask=getty.target "
                  "systemd.default_timeout_start_sec=600")


class SystemdGuest(Guest):
    def __init__(self, folder, files):
        """The guest finds files, a dictionary of paths by name, in /mnt."""
        self.folder = folder
        self.root = setting("NVL_GUEST_ROOT")
        subprocess.run(["cp", "--sparse=always", self.root / "root.img", folder], check=True)
        with tarfile.open(folder / "files.tar", "w", dereference=True) as archive:
            for name, path in {"serve.sh": SCRIPTS / "serve.sh", **files}.items():
                archive.add(path, name)
        self.boot()

    def boot(self, kernel_options=""):
        console = "ttyAMA0" if cpu_name() == "aarch64" else "ttyS0"
        command = [*board(accelerator()), "-m", "2G", "-initrd", self.root / "initrd",
                   "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
                   "-append", f"console={console} {KERNEL_OPTIONS} {kernel_options}"]
        for disk in ("root.img", "files.tar"):
            command += ["-drive", f"file={self.folder / disk},format=raw,if=virtio,cache=unsafe"]
        self.start_qemu(command, 600)

    def reboot(self, kernel_options=""):
        """Through a whole shutdown. QEMU ends where the machine would reset."""
        self.qemu.stdin.write(b"systemctl reboot\n")
        self.qemu.wait(600)
        self.boot(kernel_options)
