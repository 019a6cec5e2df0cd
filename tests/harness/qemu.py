# SPDX-License-Identifier: GPL-2.0
"""An initramfs and the QEMU command that boots it. Run as a program, it is "make run-vm"."""
import functools
import os
import platform
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from harness import BIN, ROOT, srat

SCRIPTS = ROOT / "tests/vm"
KVM_BOOT_SECONDS = 10


def setting(name: str) -> Path:
    if name not in os.environ:
        raise RuntimeError(f"{name} is not set: run this through make, as in 'make test-vm'")
    return Path(os.environ[name])


def cpu_name() -> str:
    arch = (setting("NVL_KERNEL") / "arch").read_text().strip()
    return {"amd64": "x86_64", "arm64": "aarch64"}[arch]


def userland() -> Path:
    """Where the guest's libraries come from: this machine, or a tree of another architecture."""
    return Path(os.environ.get("NVL_SYSROOT") or "/")


@functools.lru_cache(maxsize=None)
def needs(program: Path) -> tuple[list[str], list[str]]:
    """The loader and the libraries that an ELF file names."""
    text = subprocess.run(["readelf", "-ldW", program], capture_output=True, text=True,
                          env={**os.environ, "LC_ALL": "C"}, check=True).stdout
    return re.findall(r"interpreter: (.*)\]", text), re.findall(r"Shared library: \[(.*)\]", text)


def library(name: str) -> Path:
    for folder in ("usr/lib", "lib"):
        path = userland() / folder / f"{cpu_name()}-linux-gnu" / name
        if path.exists():
            return path
    raise FileNotFoundError(f"no {name} for {cpu_name()} under {userland()}")


class Image:
    """The guest's files. It starts with busybox, the modules and the three programs."""

    def __init__(self, main: Path) -> None:
        self.files: dict[str, Path] = {}
        self.add("/init", SCRIPTS / "init.sh")
        self.add("/main", main)
        self.add_program("/bin/busybox", userland() / "bin/busybox")
        for module in ("nvlfabric.ko", "nvlfabric_fake.ko"):
            self.add(f"/{module}", setting("NVL_VM_BUILD") / module)
        for program in BIN.glob("nvl*"):
            self.add_program(f"/usr/bin/{program.name}", program)

    def add(self, path: str, source: Path) -> None:
        if source.is_dir():
            for child in source.iterdir():
                self.add(f"{path}/{child.name}", child)
        elif source.exists():
            self.files[path] = source.resolve()
        elif not source.is_symlink():
            raise FileNotFoundError(source)

    def add_program(self, path: str, source: Path) -> None:
        self.add(path, source)
        loaders, libraries = needs(source)
        for loader in loaders:
            self.add(loader, library(Path(loader).name))
        for name in libraries:
            if f"/lib/{name}" not in self.files:
                self.add_program(f"/lib/{name}", library(name))

    def write(self, archive: Path) -> None:
        with tempfile.TemporaryDirectory() as tree, archive.open("wb") as out:
            for path, source in self.files.items():
                copy = Path(tree + path)
                copy.parent.mkdir(parents=True, exist_ok=True)
                shutil.copy(source, copy)
            subprocess.run("chmod -R a+rX . && find . | cpio --quiet -o -H newc -R 0:0",
                           shell=True, cwd=tree, stdout=out, check=True)


def kvm_works() -> bool:
    """Some nested hosts offer /dev/kvm and then never run the guest, so only a boot can tell."""
    if cpu_name() != platform.machine() or not os.access("/dev/kvm", os.R_OK | os.W_OK):
        return False
    # With no root file system the kernel panics, and QEMU ends.
    boot = [*board("kvm"), "-m", "512M", "-append", "panic=-1"]
    try:
        return subprocess.run(boot, capture_output=True, timeout=KVM_BOOT_SECONDS).returncode == 0
    except subprocess.TimeoutExpired:
        return False


def accelerator() -> str:
    if os.environ.get("NVL_ACCEL"):
        return os.environ["NVL_ACCEL"]
    answer = setting("NVL_VM_BUILD").with_name("accelerator")
    if not answer.exists():
        answer.write_text("kvm" if kvm_works() else "tcg")
    return "kvm" if answer.read_text() == "kvm" else "tcg"


def board(accel: str) -> list[str]:
    if cpu_name() == "aarch64":
        model = ["-M", "virt,gic-version=max", "-cpu", "host" if accel == "kvm" else "neoverse-n1"]
    else:
        model = ["-M", "q35"]
        # Linux patches its code through a breakpoint. With a thread for each CPU, QEMU can keep
        # a translation of the breakpoint after it is gone, and the CPUs then trap on it for ever.
        if accel == "tcg":
            accel = "tcg,thread=single"
    return ["setpriv", "--pdeathsig", "KILL", f"qemu-system-{cpu_name()}", *model, "-accel", accel,
            "-nodefaults", "-display", "none", "-nic", "none", "-no-reboot",
            "-kernel", str(setting("NVL_KERNEL") / "vmlinuz")]


def numa_options() -> list[str]:
    if cpu_name() == "x86_64":
        table = setting("NVL_VM_BUILD") / "srat"
        if not table.exists() or table.read_bytes() != srat.body():
            table.write_bytes(srat.body())
        return ["-acpitable", f"sig=SRAT,rev=3,data={table}"]
    options = []
    for node, cpus in enumerate(("0-1", "2-3")):
        options += ["-object", f"memory-backend-ram,id=ram{node},size=1G",
                    "-numa", f"node,nodeid={node},cpus={cpus},memdev=ram{node}"]
    return options


def qemu_command(archive: Path, kernel_options: str = "", smp: bool = True) -> list[str]:
    """Two sockets of two CPUs each, or else one CPU. The console is standard input and output."""
    console = "ttyAMA0" if cpu_name() == "aarch64" else "ttyS0"
    # On a busy host an emulated CPU can stand still for seconds, which is no fault of the guest.
    patience = "nosoftlockup rcupdate.rcu_cpu_stall_suppress=1 no_timer_check"
    speed = "cryptomgr.notests mitigations=off init_on_alloc=0"
    command = [*board(accelerator()), "-initrd", str(archive), "-m", "2G",
               "-chardev", "stdio,id=console,signal=off", "-serial", "chardev:console",
               "-append", f"console={console} loglevel=1 oops=panic panic=-1 "
                          f"{patience} {speed} {kernel_options}"]
    return [*command, "-smp", "4,sockets=2,cores=2", *numa_options()] if smp else command


def run_demo() -> int:
    image = Image(SCRIPTS / "demo.sh")
    for folder in ("lib/terminfo/x", "usr/share/terminfo/x"):
        for entry in (userland() / folder).glob("xterm-256color"):
            image.add(f"/{folder}/{entry.name}", entry)
    image.add("/usr/lib/locale/C.utf8", userland() / "usr/lib/locale/C.utf8")
    columns, lines = shutil.get_terminal_size()
    with tempfile.NamedTemporaryFile() as archive:
        image.write(Path(archive.name))
        # The kernel hands options that it does not know to init, as its environment.
        terminal = f"TERM=xterm-256color COLUMNS={columns} LINES={lines}"
        return subprocess.run(qemu_command(Path(archive.name), terminal)).returncode


if __name__ == "__main__":
    raise SystemExit(run_demo())
