# SPDX-License-Identifier: GPL-2.0
"""A running guest that takes shell commands. As a program, it runs one and prints the result."""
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

from harness import BUILD, ROOT, wait_for
from harness.qemu import SCRIPTS, Image, qemu_command

CLASS = "/sys/class/nvlfabric"
DOUBLE = "/run/machine.json"
# At the default interval, a sanitized daemon keeps an emulated CPU busy.
DAEMON = "nvld --interval 2"
# Seconds to wait for what must happen: emulated guests on busy machines are slow.
PATIENCE = 180
# A guest is stuck after this many seconds with no output. serve.sh writes a heartbeat every five.
SILENCE = 90

HEARTBEAT = re.compile(rb"@@alive ([^\n]*)@@\n")
REPLY = re.compile(rb"@@stdout@@(.*)@@stderr@@(.*)@@status (\d+)@@\n", re.DOTALL)
KERNEL_REPORT = ("WARNING:|BUG:|UBSAN:|Oops|ODEBUG:|INFO: (task|trying|possible)|"
                 "cannot create duplicate")


def patiently(condition, what):
    """As wait_for(), but slower: each look takes CPU from what it waits for."""
    return wait_for(lambda: condition() or time.sleep(0.25), what, PATIENCE)


def base_image():
    image = Image(SCRIPTS / "serve.sh")
    for page in (ROOT / "Documentation/ABI/testing").glob("*"):
        image.add(f"/abi/{page.name}", page)
    for program in selftests():
        image.add_program(f"/selftests/{program.name}", program)
    return image


def selftests():
    return sorted((BUILD / "tests/selftests").glob("*_test"))


class Job:
    """A program in the guest's background. With group, signals go to all that it started."""

    def __init__(self, guest, command, group=False):
        self.guest = guest
        self.log = guest.out("mktemp")
        self.pid = int(guest.out(f"{'setsid' * group} {command} >{self.log} 2>&1 & echo $!"))
        self.target = -self.pid if group else self.pid

    def output(self):
        return self.guest.run(f"cat {self.log}").stdout

    def await_output(self, text):
        patiently(lambda: text in self.output(), f"'{text}' from process {self.pid}")

    def signal(self, name):
        self.guest.run(f"kill -{name} {self.target}")

    def end(self, signal="TERM"):
        self.guest.run(f"kill -{signal} {self.target}; kill -CONT {self.target}; while grep -qs "
                       f"'State:\t[^Z]' /proc/{self.pid}/task/*/status; do sleep 0.1; done")


class Guest:
    def __init__(self, image, kernel_options="", smp=True):
        self.image, self.kernel_options, self.smp = image, kernel_options, smp
        self.boot()

    def boot(self):
        with tempfile.NamedTemporaryFile() as archive:
            self.image.write(Path(archive.name))
            self.start_qemu(qemu_command(Path(archive.name), self.kernel_options, self.smp), 240)
        # What the kernel says of the emulated machine is not about the module.
        self.run("dmesg -c >/dev/null")

    def start_qemu(self, command, timeout):
        self.jobs = []
        self.stopped = False
        self.earlier = self.unread = b""
        self.qemu = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                                     stderr=subprocess.STDOUT, bufsize=0)
        self.read_until(b"@@ready@@\n", "the boot", timeout, silence=timeout)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.stop()

    def stop(self):
        self.qemu.kill()
        self.qemu.wait()
        self.stopped = True

    def read_until(self, ending, what, timeout, silence):
        """The console up to ending, without heartbeats. If it does not come, stop the guest."""
        deadline = time.monotonic() + timeout
        text = bytearray(self.unread)
        while not (end := re.compile(ending).search(text, max(len(text) - 4200, 0))):
            left = deadline - time.monotonic()
            if left <= 0:
                self.give_up(f"no answer in {timeout} s during {what}", text)
            if select.select([self.qemu.stdout], [], [], min(left, silence))[0]:
                more = os.read(self.qemu.stdout.fileno(), 4096)
                if not more:
                    self.give_up(f"the guest died during {what}", text)
                text += more
            elif silence < left:
                self.give_up(f"the guest is stuck, silent for {silence} s during {what}", text)
        self.unread = bytes(text[end.end():])
        text = HEARTBEAT.sub(b"", text[:end.end()])
        self.earlier = (self.earlier + text)[-1000:]
        return text

    def give_up(self, why, console):
        self.stop()
        tail = (self.earlier + HEARTBEAT.sub(b"", console))[-20000:].decode(errors="replace")
        last_line = b"".join(HEARTBEAT.findall(console)[-1:]).decode(errors="replace")
        raise AssertionError(f"{why}\nIts last output at a heartbeat: {last_line}\n"
                             f"The end of the console:\n{tail}")

    def run(self, script, status=0, timeout=300, user=None, silence=SILENCE):
        """Run a shell script to its end. It must exit with status, unless that is None."""
        assert self.qemu.poll() is None, "the guest has died"
        script = f"export NVML_DOUBLE={DOUBLE}; {script}"
        if user:
            script = f"su {user} -c {shlex.quote('PATH=/usr/bin:/bin; ' + script)}"
        line = re.sub(rb"[^ -[\]-~]", lambda byte: b"\\0%03o" % byte[0][0], script.encode())
        self.qemu.stdin.write(line + b"\n")
        reply = REPLY.search(self.read_until(rb"@@status \d+@@\n", script, timeout, silence))
        out, err = (part.decode(errors="backslashreplace") for part in reply.groups()[:2])
        result = subprocess.CompletedProcess(script, int(reply[3]), out, err)
        assert status in (None, result.returncode), \
            f"exit {result.returncode} from {script}\n{out[-6000:]}{err[-6000:]}"
        return result

    def out(self, script, **options):
        return self.run(script, **options).stdout.strip()

    def json(self, script, **options):
        return json.loads(self.out(script, **options))

    def cat(self, path):
        """A file of this host's devices, or None if it cannot be read."""
        result = self.run(f"cat {CLASS}/{path}", status=None)
        return None if result.returncode else result.stdout.strip()

    def await_file(self, path, text):
        patiently(lambda: self.cat(path) == text, f"{path} to read {text}")

    def become(self, machine):
        """Switch the NVML double to one of the image's machines."""
        self.run(f"cp /machines/{machine} /run/next && mv /run/next {DOUBLE}")

    def start(self, command, group=False):
        job = Job(self, command, group)
        self.jobs.append(job)
        return job

    def reset(self):
        """End the jobs, unload the modules, and fail if any of them complained on the way."""
        jobs, self.jobs = self.jobs, []
        logs = ""
        for job in jobs:
            job.end()
            logs += job.output()
        self.run("for name in nvlfabric nvlfabric_fake; do "
                 "[ ! -e /sys/module/$name ] || rmmod $name; done")
        self.check_kernel_log()
        print(logs[-10000:])
        assert not re.search("Sanitizer|runtime error", logs), logs[-10000:]

    def check_kernel_log(self, stacks=True, excused="^$"):
        """Fail on any report from the kernel since the last check, or any stack that it printed."""
        pattern = KERNEL_REPORT + ("|Call [Tt]race" if stacks else "")
        log = self.out(f"dmesg -c | grep -Ev {shlex.quote(excused)} >/run/dmesg; "
                       f"grep -E -m 3 -B 5 -A 90 {shlex.quote(pattern)} /run/dmesg", status=None)
        assert not log, log


def main(script, *programs):
    image = base_image()
    for program in map(Path, programs):
        image.add_program(f"/{program.name}", program)
    with Guest(image) as guest:
        result = guest.run(script, status=None, timeout=3600)
        print(result.stdout + result.stderr, end="")
        guest.check_kernel_log()
    return result.returncode


if __name__ == "__main__":
    raise SystemExit(main(*sys.argv[1:]))
