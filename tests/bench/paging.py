# SPDX-License-Identifier: GPL-2.0
"""make bench-paging: the time from each simulated fault to its page, with no time scaled."""
import contextlib
import tempfile
import time
from pathlib import Path

from harness.alertmanager import LIMIT, paging
from harness.paged_rack import EXPECTED, JOB_FAULTS, Rack

# For a rack's daemons to restart with the fault's onset ahead of them.
LEAD_SECONDS = 45
WATCH_SECONDS = 180


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        racks = [Rack(Path(folder), fault, seed, fault) for seed, fault in enumerate(EXPECTED)
                 if fault not in JOB_FAULTS]
        for rack in racks:
            rack.start(stack, "")
        daemons = [daemon for rack in racks for daemon in rack.daemons.values()]
        print(f"Waiting for a scrape of {len(daemons)} simulated trays", flush=True)
        pager = stack.enter_context(paging(daemons, speed=1))
        print(f"Watching each rack for at least {WATCH_SECONDS} s after its fault\n", flush=True)
        strikes = []
        for rack in racks:
            strikes.append(time.time() + LEAD_SECONDS)
            rack.restart(rack.faults, strike_time=strikes[-1])
        pager.settle(LEAD_SECONDS + WATCH_SECONDS)

        late = False
        for rack, strike in zip(racks, strikes):
            pages = pager.pages(rack=rack.name)
            told = [f"{page.labels['alertname']} after {page.time - strike:.0f} s"
                    for page in pages]
            print(f"{rack.name:16}{', '.join(told) or 'no page'}")
            late |= bool(EXPECTED[rack.faults]) and not (pages and pages[0].time - strike < LIMIT)
        print(f"\n{len(pager.pages())} pages in all, {len(pager.resolved())} resolved")
        for group in pager.prometheus.api("rules")["groups"]:
            print(f"The last evaluation of {group['name']} took {group['evaluationTime']:.3f} s",
                  flush=True)
        return int(late)


if __name__ == "__main__":
    raise SystemExit(main())
