# SPDX-License-Identifier: GPL-2.0
"""A root file system with only glibc and the NVML double, and a tarball unpacked in it."""
import os
import platform
import shutil
import tarfile
from pathlib import Path

from harness import CACHE, ROOT, run

DIST = ROOT / "build/dist"
GLIBC_FILES = ("ld-linux-*", "libc.so.6", "libm.so.6", "libresolv.so.2")
NOBODY = "65534"

# The emulator and the stand-in for nvidia-smi are this machine's programs. They get its /usr at a
# path where nothing in the tarball looks.
OUTSIDE = "/outside/usr"
OUTSIDE_LIBRARIES = Path("/usr/lib") / f"{platform.machine()}-linux-gnu"


def outside(program):
    """The words that run one of this machine's programs inside the root."""
    loader = next(OUTSIDE_LIBRARIES.glob("ld-linux-*"))
    return [f"/outside{loader}", "--library-path", f"/outside{OUTSIDE_LIBRARIES}",
            f"{OUTSIDE}/bin/{program}"]


class BareHost:
    """It is read-only but for .scratch, which has the same path inside and outside."""

    def __init__(self, folder, arch):
        self.arch = arch
        self.root, self.scratch = folder / "root", folder / "scratch"
        self.scratch.mkdir()
        libraries = self.root / "lib"
        libraries.mkdir(parents=True)
        (self.root / "lib64").symlink_to("lib")
        for mount_point in ("/proc", "/dev", OUTSIDE, self.scratch):
            self.path(mount_point).mkdir(parents=True)

        glibc = Path(os.environ.get("NVL_GLIBC") or
                     CACHE / f"dist-sysroot-{arch}/usr/lib/{arch}-linux-gnu")
        for pattern in GLIBC_FILES:
            shutil.copy(next(glibc.glob(pattern)), libraries)
        shutil.copy(DIST / arch / "fakes/nvml/libnvidia-ml.so.1", libraries)

        [tarball] = DIST.glob(f"nvlfabric-*-{arch}.tar.gz")
        with tarfile.open(tarball) as archive:
            archive.extractall(self.root / "my tools")
        self.tree = Path("/my tools") / tarball.name.removesuffix(".tar.gz")
        run("chmod", "a+rX", folder, self.root, self.root / "my tools")
        run("chmod", "-R", "a+rX", libraries)

    def path(self, inside):
        return self.root / Path(inside).relative_to("/")

    def command(self, program, *args, env=None):
        """Never as root. A program is a name in the tarball's bin, or a path in the root."""
        run("chmod", "-R", "a+rwX", self.scratch, status=None)
        user = ["setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups"]
        settings = [word for pair in (env or {}).items() for word in ("--setenv", *pair)]
        return [*(user if os.getuid() == 0 else []), "bwrap", "--die-with-parent",
                "--ro-bind", self.root, "/", "--proc", "/proc", "--dev", "/dev",
                "--ro-bind", "/usr", OUTSIDE, "--bind", self.scratch, self.scratch,
                "--chdir", self.scratch, "--clearenv", *settings,
                *(outside(f"qemu-{self.arch}") if self.arch != platform.machine() else []),
                self.tree / "bin" / program, *args]

    def run(self, program, *args, env=None, **options):
        return run(*self.command(program, *args, env=env), **options)
