# SPDX-License-Identifier: GPL-2.0
"""Background processes that end with the test that started them."""
import os
import signal
import socket
import subprocess
import tempfile

from harness import SANITIZER_EXIT, command


class Process(subprocess.Popen):
    """Its standard output and error go to one file, which output() reads."""

    def __init__(self, program, *args, env=None, **options):
        self.log = tempfile.NamedTemporaryFile("ab")
        streams = {"stdin": subprocess.DEVNULL, "stdout": self.log, "stderr": self.log}
        super().__init__(command(program, args), env={**os.environ, **(env or {})},
                         **{**streams, **options})

    def output(self):
        with open(self.log.name, errors="backslashreplace") as log:
            return log.read()

    def stop(self):
        """Ask it to end, and return its exit code. A crash or a hang fails the test."""
        self.send_signal(signal.SIGCONT)
        self.terminate()
        try:
            status = self.wait(60)
        except subprocess.TimeoutExpired:
            self.kill()
            self.wait()
            raise AssertionError(f"{self.args} ignored SIGTERM\n{self.output()}")
        crashes = (SANITIZER_EXIT, -signal.SIGSEGV, -signal.SIGABRT, -signal.SIGBUS)
        assert status not in crashes, f"exit {status} from {self.args}\n{self.output()}"
        return status


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]
