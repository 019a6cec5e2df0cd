# SPDX-License-Identifier: GPL-2.0
"""Real daemons, Prometheus and Alertmanager on loopback, and a pager that keeps what it is sent.

    with paging(daemons) as pager:          # daemons with tcp=True, or with credentials
        page = pager.wait_for_page(rack="A07")
        pager.settle()
        assert pager.pages(rack="A07") == [page]

The shipped files are used as they are, but for their addresses and for one factor that divides
every duration in them. Times given to this module are the shipped ones, and are divided too.
"""
import contextlib
import dataclasses
import http.server
import json
import os
import re
import signal
import tempfile
import threading
import time
import urllib.request
from pathlib import Path

import pytest
import yaml

from harness import run, wait_for
from harness.procs import Process, free_port
from harness.prometheus import SHIPPED, Prometheus, program

LIMIT = 90  # seconds from a fault to its page
INTERVAL = 15
UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
# Reading 2,500 series a tray this often would take most of a test's time.
USED_BY_ALERTS = ("nvlfabric_(node_.*|f.*|ack_.*|rack_.*|odd_.*|switch_.*|event_.*|sensor_state"
                  "|history_.*|journal_.*|device_(info|fabric_(state|clique_id))|port_up)")


def feasible_speed():
    """A scrape may take no longer than its interval, so a busy machine needs longer ones."""
    load = os.getloadavg()[0] / len(os.sched_getaffinity(0))
    return 10 if load < 1.5 else 5 if load < 5 else 2.5


def scaled(text, speed):
    """The text of a shipped file, in which time runs so many times faster."""
    def shorter(match):
        return f"{match[1]}{round(int(match[2]) * UNITS[match[3]] * 1000 / speed)}ms"
    return re.sub(r"(\[|offset |(?:for|interval|group_wait): )(\d+)([smhd])\b", shorter, text)


@dataclasses.dataclass
class Notification:
    """One alert of one request to the pager."""
    time: float
    status: str
    labels: dict
    annotations: dict

    def matches(self, labels):
        return all(self.labels.get(name, "") == value for name, value in labels.items())


class Receiver(http.server.ThreadingHTTPServer):
    def __init__(self):
        received = self.received = []

        class Handler(http.server.BaseHTTPRequestHandler):
            def do_POST(self):
                body = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                received.extend(Notification(time.time(), alert["status"], alert["labels"],
                                             alert["annotations"]) for alert in body["alerts"])
                self.send_response(200)
                self.end_headers()

            def log_message(self, *args):
                pass

        super().__init__(("127.0.0.1", 0), Handler)
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


def alertmanager_command():
    """Debian's build reads templates from /usr/share, so an unpacked one gets a private mount."""
    path = Path(program("prometheus-alertmanager"))
    if not (path.parent / "share").is_dir():
        return [path]
    unshare = ["unshare", "--map-root-user", "--mount"]
    if run(*unshare, "true", status=None).returncode:
        pytest.skip("this user may not make namespaces; install prometheus-alertmanager")
    return [*unshare, "sh", "-c", 'mount -n --bind "$0" /usr/share && exec "$@"',
            path.parent / "share", path]


class Alertmanager:
    """The shipped configuration, with .receiver as its pager and no cluster."""

    def __init__(self, folder, receiver, speed):
        config = yaml.safe_load(scaled((SHIPPED / "alertmanager.yml").read_text(), speed))
        ((webhook,),) = [each["webhook_configs"] for each in config["receivers"]]
        webhook["url"] = f"http://127.0.0.1:{receiver.server_port}/"
        (folder / "alertmanager.yml").write_text(json.dumps(config))
        self.address = f"127.0.0.1:{free_port()}"
        self.process = Process(*alertmanager_command(),
                               "--config.file", folder / "alertmanager.yml",
                               "--storage.path", folder / "alertmanager",
                               "--web.listen-address", self.address, "--cluster.listen-address=")

    def wait_ready(self):
        def ready():
            assert self.process.poll() is None, self.process.output()
            return "Listening on" in self.process.output()
        wait_for(ready, "Alertmanager to start")

    def api(self, path, body=None):
        request = urllib.request.Request(f"http://{self.address}/api/v2/{path}",
                                         body and json.dumps(body).encode(),
                                         {"Content-Type": "application/json"})
        direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with direct.open(request, timeout=60) as reply:
            return json.loads(reply.read() or "null")


class Pager:
    """Each method that takes labels looks only at the alerts that have them."""

    def __init__(self, receiver, alertmanager, prometheus, speed):
        self.receiver, self.alertmanager = receiver, alertmanager
        self.prometheus, self.speed = prometheus, speed

    def notifications(self, status, labels):
        return [each for each in list(self.receiver.received)
                if each.status == status and each.matches(labels)]

    def pages(self, **labels):
        return self.notifications("firing", labels)

    def resolved(self, **labels):
        return self.notifications("resolved", labels)

    def wait_for_page(self, count=1, **labels):
        """Wait until there have been so many pages, and return the last of them."""
        return wait_for(lambda: self.pages(**labels)[count - 1:], f"page {count} with {labels}",
                        60 + 4 * LIMIT / self.speed)[0]

    def wait_resolved(self, page):
        wait_for(lambda: [each for each in self.resolved(**page.labels) if each.time > page.time],
                 f"the end of {page.labels}", 60 + 600 / self.speed)

    def evaluated(self):
        """The time at which the rules last ran."""
        return self.prometheus.value("max(timestamp(domain:nvlfabric_rack:info))") or 0

    def settle(self, seconds=LIMIT):
        """Let the rules run for so long from now, and check that none of them failed."""
        end = time.time() + seconds / self.speed
        while time.time() < end or self.evaluated() < end:
            assert time.time() < end + 120, "the rules have stopped"
            time.sleep(INTERVAL / self.speed / 4)
        assert not [(rule["name"], rule["lastError"])
                    for group in self.prometheus.api("rules")["groups"] for rule in group["rules"]
                    if rule["health"] == "err"]
        assert "Evaluating rule failed" not in self.prometheus.process.output()


def configure(folder, credentials, alertmanager, speed):
    """The rules come later, or they would page for daemons that are slow to start."""
    (folder / "nvlfabric.rules.yml").write_text("groups: []")
    text = (SHIPPED / "prometheus.yml").read_text().replace("/etc/nvlfabric", str(credentials))
    config = yaml.safe_load(scaled(text, speed))
    config["alerting"]["alertmanagers"][0]["static_configs"] = [{"targets": [alertmanager.address]}]
    (job,) = config["scrape_configs"]
    if not credentials:
        job["scheme"] = "http"
        del job["tls_config"], job["authorization"]
    if speed > 1:
        job["metric_relabel_configs"] = [
            {"source_labels": ["__name__"], "regex": USED_BY_ALERTS, "action": "keep"}]
    (folder / "prometheus.yml").write_text(json.dumps(config))


@contextlib.contextmanager
def paging(daemons, speed=None):
    """A Pager for these daemons, once all are scraped. They may then stop and start again."""
    speed = speed or feasible_speed()
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="nvlfabric-paging")))
        receiver = stack.enter_context(Receiver())
        alertmanager = Alertmanager(folder, receiver, speed)
        stack.callback(alertmanager.process.stop)
        configure(folder, daemons[0].credentials, alertmanager, speed)
        server = Prometheus(folder, [daemon.port for daemon in daemons])
        stack.callback(server.kill)
        alertmanager.wait_ready()
        server.wait_ready()
        wait_for(lambda: server.value("sum(up)") == len(daemons)
                 and server.api("alertmanagers")["activeAlertmanagers"],
                 "a scrape of every daemon", 300)
        rules = (SHIPPED / "nvlfabric.rules.yml").read_text()
        (folder / "nvlfabric.rules.yml").write_text(scaled(rules, speed))
        server.process.send_signal(signal.SIGHUP)
        wait_for(lambda: server.value("count(instance:nvlfabric_tray:info)") == len(daemons),
                 "the rules to place every tray", 300)
        yield Pager(receiver, alertmanager, server, speed)
