# SPDX-License-Identifier: GPL-2.0
"""A rack's series over time, for "promtool test rules" on the shipped rules. Times are seconds."""
import json
import math

from harness import run
from harness.prometheus import SHIPPED, program

STEP = 15
# Of the 90 s to a page, the rules get what the wait for a scrape, that for an evaluation, the
# daemon's own reading and Alertmanager's group_wait leave.
RULES_LIMIT = 45
LINGER = 135
FOREVER = math.inf


def selector(name, labels):
    return name + "{" + ",".join(f"{key}={json.dumps(str(value))}"
                                 for key, value in labels.items() if value != "") + "}"


class Timeline:
    """Trays t0, t1... of the domain D, in slots 1, 2..., which are healthy until told otherwise."""

    def __init__(self, seconds, trays=6, old=(), step=STEP):
        self.seconds, self.step, self.old = seconds, step, old
        self.series, self.outages, self.checks, self.identities = [], [], [], 0
        for tray in range(trays):
            self.add(tray, "up", lambda time, tray=tray: int(not self.is_off(tray, time)))
            self.add(tray, "nvlfabric_node_info", 1, domain="D", name=f"t{tray}", system="nvl72",
                     rack_name="" if tray in old else "A07")
            self.add(tray, "nvlfabric_node_live", 1, domain="D")
            self.add(tray, "nvlfabric_node_verdict", 0, domain="D")
            self.add(tray, "nvlfabric_node_gpus_reporting", 2, domain="D")
            for gpu in range(2):
                self.gpu(tray, gpu, f"S{tray}{gpu}")

    def gpu(self, tray, gpu, serial, start=0, end=FOREVER):
        self.add(tray, "nvlfabric_device_info", 1, start, end, device=f"gpu{gpu}", type="gpu",
                 slot=tray + 1, tray=tray, serial=serial, uuid=f"U{serial}", chassis_serial="C")

    def add(self, tray, /, metric, value, start=0, end=FOREVER, **labels):
        """The value may be a function of the time."""
        self.series.append([tray, metric, value, start, end, labels])

    def cut(self, tray, time, metric=None):
        """End the tray's series so far, or those of one metric."""
        for series in self.series:
            if series[0] == tray and metric in (None, series[1]):
                series[4] = min(series[4], time)

    def off(self, tray, start, end=FOREVER):
        self.outages.append((tray, start, end))

    def is_off(self, tray, time):
        return any(tray == each and start <= time < end for each, start, end in self.outages)

    def finding(self, tray, part, rule, verdict, start, end=FOREVER, suspect=None, quiet=False):
        """part is "", "gpu1" or "gpu1 nvlink5". With quiet, the evidence is all from the start."""
        labels = {"domain": "D", "verdict": verdict, "rule": rule,
                  "suspect": suspect or f"t{tray} {part}".strip()}
        self.add(tray, "nvlfabric_finding_info", 1, start, end, **labels)
        if tray in self.old:
            return
        device, _, port = part.partition(" ")
        key = f"{rule}:{part}"
        self.add(tray, "nvlfabric_fault_info", 1, start, end, **labels, key=key, host=f"t{tray}",
                 device=device, port=port, action=f"fix {rule}")
        if quiet:
            self.add(tray, "nvlfabric_fault_quiet_seconds", lambda time: time - start, start, end,
                     key=key)

    def xid(self, tray, code, start, end=FOREVER):
        self.add(tray, "nvlfabric_event_age_seconds", lambda time: time - start, start,
                 min(end, start + 3600), kind="xid", code=code, device="gpu0", text=start)

    def victim(self, tray, start, end=FOREVER, verdict="warn"):
        self.finding(tray, "", "cause-unseen", verdict, start, end, "the domain")
        self.xid(tray, 145, start, end)

    def link_down(self, tray, gpu, link, start, end=FOREVER):
        self.add(tray, "nvlfabric_port_up", 0, start, end, device=f"gpu{gpu}", port=f"nvlink{link}")

    def declare(self, holder, kind, part, start, until=0, covers=(), **place):
        """part is "t1 gpu1 nvlink5" or less. Each cover is a part of that tray, class, verdict."""
        host, device, port = [*part.split(), "", ""][:3]
        labels = {"domain": "D", "sequence": start, "host": host}
        self.add(holder, "nvlfabric_ack_age_seconds", lambda time: time - start + 1, start,
                 **labels, kind=kind, device=device, port=port, **place)
        self.add(holder, "nvlfabric_ack_left_seconds", lambda time: until - time, start, until,
                 **labels)
        for covered, class_, verdict in covers:
            device, _, port = covered.partition(" ")
            self.add(holder, "nvlfabric_ack_mute_info", 1, start, until, **labels, device=device,
                     port=port, verdict=verdict, uuid=f"US{host[1:]}{device[3:] or 0}",
                     **{"class": class_})

    def expect(self, alertname, *spans, wait=RULES_LIMIT, **labels):
        """One identity that fires once for each (start, end) of a fault, in time and unbroken."""
        firing = selector("ALERTS", {"alertname": alertname, "alertstate": "firing", **labels})
        self.identities += 1
        self.check(f"count(count_over_time({firing}[30d]))", 1)
        state = f"(count({firing}) or vector(0))"
        edges = 0
        for start, end in spans:
            last = min(end - self.step, self.seconds)
            self.check(f"min_over_time({state}[{last - start - wait}s:{self.step}s])", 1, last)
            edges += 1
            if end + LINGER <= self.seconds:
                self.check(state, 0, end + LINGER)
                edges += 1
        self.check(f"changes({state}[{self.seconds}s:{self.step}s])", edges)

    def check(self, expression, value, time=None):
        self.checks.append({"expr": expression, "eval_time": f"{time or self.seconds}s",
                            "exp_samples": [{"labels": "{}", "value": value}]})

    def values(self, tray, metric, value, start, end):
        before = False
        for time in range(0, self.seconds + 1, self.step):
            here = start <= time < end and (metric == "up" or not self.is_off(tray, time))
            yield str(value(time) if callable(value) else value) if here else \
                "stale" if before else "_"
            before = here

    def run(self, folder):
        """Check what was expected, and that nothing else ever fired."""
        self.checks.append({
            "expr": 'count_over_time(ALERTS{alertstate="firing"}[30d]) and on () (count('
                    f'count_over_time(ALERTS{{alertstate="firing"}}[30d])) != {self.identities})',
            "eval_time": f"{self.seconds}s", "exp_samples": []})
        merged = {}
        for tray, metric, value, start, end, labels in self.series:
            name = selector(metric, {"job": "nvlfabric", "instance": f"t{tray}:9772", **labels})
            new = list(self.values(tray, metric, value, start, end))
            merged[name] = [old if now == "_" or (now == "stale" and old != "_") else now
                            for old, now in zip(merged.get(name, new), new)]
        (folder / "test.yml").write_text(json.dumps({
            "rule_files": [str(SHIPPED / "nvlfabric.rules.yml")],
            "evaluation_interval": f"{self.step}s",
            "group_eval_order": ["nvlfabric.record", "nvlfabric.alert", "nvlfabric.slow"],
            "tests": [{"interval": f"{self.step}s", "promql_expr_test": self.checks,
                       "input_series": [{"series": name, "values": " ".join(values)}
                                        for name, values in merged.items()]}]}))
        run(program("promtool"), "test", "rules", folder / "test.yml", timeout=600)
