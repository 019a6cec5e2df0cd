# SPDX-License-Identifier: GPL-2.0
"""A running guest that takes shell commands. Run as a program, it runs one and prints the result."""
import json
import os
import re
import select
import shlex
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from machine import HERE, Image, qemu_command, setting

REPLY = re.compile(rb"@@stdout@@(.*)@@stderr@@(.*)@@status (\d+)@@\n", re.DOTALL)
KERNEL_REPORT = ("WARNING:|BUG:|UBSAN:|Oops|Call [Tt]race|ODEBUG:|kmemleak: [0-9]+ new|"
                 "INFO: (task|trying|possible)|refcount_t:")


def base_image():
    image = Image(HERE / "serve.sh")
    for page in (HERE.parents[1] / "Documentation/ABI/testing").glob("*"):
        image.add(f"/abi/{page.name}", page)
    for program in selftests():
        image.add_program(f"/selftests/{program.name}", program)
    return image


def selftests():
    return sorted((setting("NVL_BUILD") / "tests/selftests").glob("*_test"))


class Guest:
    def __init__(self, image, kernel_options=""):
        with tempfile.NamedTemporaryFile() as archive:
            image.write(Path(archive.name))
            self.qemu = subprocess.Popen(qemu_command(Path(archive.name), kernel_options),
                                         stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                         stderr=subprocess.STDOUT, bufsize=0)
            self.read_until(b"@@ready@@\n", "the boot", 600)
        # What the kernel says of the emulated machine is not about the module.
        self.run("dmesg -c >/dev/null")

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()

    def read_until(self, ending, what, timeout):
        deadline = time.monotonic() + timeout
        text = bytearray()
        while not re.search(ending, text[-4200:]):
            ready = select.select([self.qemu.stdout], [], [], max(deadline - time.monotonic(), 0))[0]
            more = os.read(self.qemu.stdout.fileno(), 4096) if ready else b""
            if not more:
                self.stop()
                why = "the guest died" if ready else f"no answer in {timeout} s"
                raise AssertionError(f"{why} during {what}\n{text[-20000:].decode(errors='replace')}")
            text += more
        return bytes(text)

    def run(self, script, status=0, timeout=300, user=None):
        """Run a shell script to its end. It must exit with status, unless that is None."""
        assert self.qemu.poll() is None, "the guest died in an earlier test"
        if user:
            script = f"su {user} -c {shlex.quote('PATH=/usr/bin:/bin; ' + script)}"
        line = re.sub(rb"[^ -[\]-~]", lambda byte: b"\\0%03o" % byte[0][0], script.encode())
        self.qemu.stdin.write(line + b"\n")
        reply = REPLY.search(self.read_until(rb"@@status \d+@@\n", script, timeout))
        out, err = (part.decode(errors="backslashreplace") for part in reply.groups()[:2])
        result = subprocess.CompletedProcess(script, int(reply[3]), out, err)
        assert status in (None, result.returncode), \
            f"exit {result.returncode} from {script}\n{out[-6000:]}{err[-6000:]}"
        return result

    def out(self, script, **options):
        return self.run(script, **options).stdout.strip()

    def json(self, script, **options):
        return json.loads(self.out(script, **options))

    def start(self, command, log):
        """Start a command in the background and return its process id."""
        return int(self.out(f"{command} >{log} 2>&1 & echo $!"))

    def end(self, pid, signal="TERM"):
        self.run(f"kill -CONT {pid}; kill -{signal} {pid}; while grep -qs 'State:.[^Z]' "
                 f"/proc/{pid}/task/*/status; do sleep 0.1; done")

    def check_kernel_log(self):
        """Fail on any report from the kernel since the last check."""
        log = self.out("dmesg -c >/run/dmesg; grep -E -m 3 -B 5 -A 90 "
                       f"{shlex.quote(KERNEL_REPORT)} /run/dmesg", status=None)
        assert not log, log


def main(script):
    with Guest(base_image()) as guest:
        result = guest.run(script, status=None, timeout=3600)
        print(result.stdout + result.stderr, end="")
        guest.check_kernel_log()
    return result.returncode


if __name__ == "__main__":
    raise SystemExit(main(sys.argv[1]))
