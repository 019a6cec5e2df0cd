# SPDX-License-Identifier: GPL-2.0
"""A real Prometheus on loopback, with the shipped configuration, and racks for it to scrape."""
import contextlib
import json
import os
import shutil
import tempfile
import urllib.parse
import urllib.request
from pathlib import Path

import pytest

from harness import CACHE, ROOT, wait_for
from harness.daemon import daemons, keygen
from harness.procs import Process, free_port

SHIPPED = ROOT / "tools/packaging/prometheus"
TRAYS = 18


def program(name):
    path = shutil.which(name, path=f"{os.environ['PATH']}:{CACHE / 'prometheus'}")
    if not path:
        pytest.skip(f"{name} is not here; run make prometheus")
    return path


def configure(folder, credentials, interval):
    """The shipped files, to scrape with TLS and the token every so many seconds."""
    for name in ("prometheus.yml", "nvlfabric.rules.yml"):
        text = (SHIPPED / name).read_text().replace("/etc/nvlfabric", str(credentials))
        (folder / name).write_text(text.replace("interval: 15s", f"interval: {interval}s"))


class Prometheus:
    """Scrapes 127.0.0.1 on each port, as the configuration in the folder says."""

    def __init__(self, folder, ports):
        self.folder = folder
        self.set_targets(ports)
        self.port = free_port()
        self.url = f"http://127.0.0.1:{self.port}"
        self.process = Process(program("prometheus"), "--config.file", folder / "prometheus.yml",
                               "--storage.tsdb.path", folder / "data",
                               "--web.listen-address", f"127.0.0.1:{self.port}")

    def kill(self):
        """Its data is about to be deleted, so it need not be written out first."""
        self.process.kill()
        self.process.wait()

    def set_targets(self, ports):
        new = self.folder / "targets.new"
        new.write_text(json.dumps([{"targets": [f"127.0.0.1:{port}" for port in ports]}]))
        new.replace(self.folder / "nvlfabric.targets.yml")

    def wait_ready(self):
        def ready():
            assert self.process.poll() is None, self.process.output()
            return "ready to receive" in self.process.output()
        wait_for(ready, "Prometheus to start")

    def api(self, path, **params):
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        url = f"{self.url}/api/v1/{path}?{urllib.parse.urlencode(params)}"
        with direct.open(url, timeout=120) as reply:
            return json.load(reply)["data"]

    def query(self, text):
        return self.api("query", query=text)["result"]

    def value(self, text):
        """The value of a query that gives one series, or None if it gives none."""
        result = self.query(text)
        assert len(result) <= 1, result
        return float(result[0]["value"][1]) if result else None


@contextlib.contextmanager
def scraped(count, args, interval, env=None):
    """A Prometheus that has scraped all of these daemons; they are its .daemons."""
    program("prometheus")
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nvlfabric-fleet")))
        credentials = keygen(folder / "credentials")
        started = stack.enter_context(daemons(count, args, env, credentials=credentials))
        configure(folder, credentials, interval)
        server = Prometheus(folder, [daemon.port for daemon in started])
        stack.callback(server.kill)
        server.daemons = started
        server.wait_ready()
        wait_for(lambda: server.value("count(nvlfabric_node_verdict)") == count,
                 "a scrape of every daemon", 300)
        yield server


def fleet_args(scenarios):
    """For daemons(): a GB200 NVL72 rack for each scenario, of trays rack0-tray00 and so on."""
    def args(number):
        rack, tray = divmod(number, TRAYS)
        return ["--sim", f"gb200-nvl72:{scenarios[rack]}", "--sim-seed", rack, "--sim-node", tray,
                "--name", f"rack{rack}-tray{tray:02}"]
    return args


def sim_fleet(scenarios, interval):
    return scraped(TRAYS * len(scenarios), fleet_args(scenarios), interval)
