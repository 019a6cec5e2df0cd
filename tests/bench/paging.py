# SPDX-License-Identifier: GPL-2.0
"""make bench-paging: the time from each simulated fault to its page, with no time scaled."""
import contextlib
import tempfile
import time
from pathlib import Path

from harness.alertmanager import LIMIT, paging
from harness.paged_rack import EXPECTED, Rack

# For 198 daemons to start and be scraped while they are healthy.
START_SECONDS = 240
WATCH_SECONDS = 240


def main() -> int:
    with tempfile.TemporaryDirectory() as folder, contextlib.ExitStack() as stack:
        racks = [Rack(Path(folder), fault, seed, fault) for seed, fault in enumerate(EXPECTED)]
        strike = time.time() + START_SECONDS
        for rack in racks:
            rack.start(stack, rack.faults, strike)
        daemons = [daemon for rack in racks for daemon in rack.daemons.values()]
        pager = stack.enter_context(paging(daemons, speed=1))
        assert time.time() < strike, "the faults struck before every tray was scraped"
        pager.settle(strike + WATCH_SECONDS - time.time())

        print(f"Simulated racks of 18 trays, watched for {WATCH_SECONDS} s after the fault\n")
        late = False
        for rack in racks:
            pages = pager.pages(rack=rack.name)
            told = [f"{page.labels['alertname']} after {page.time - strike:.0f} s" for page in pages]
            print(f"{rack.name:16}{', '.join(told) or 'no page'}")
            late |= bool(EXPECTED[rack.faults]) and not (pages and pages[0].time - strike < LIMIT)
        print(f"\n{len(pager.pages())} pages in all, {len(pager.resolved())} resolved")
        took = pager.prometheus.api("rules")["groups"]
        print(*(f"{group['name']}: its last evaluation took {group['evaluationTime'] * 1000:.0f} ms"
                for group in took), sep="\n")
        return int(late)


if __name__ == "__main__":
    raise SystemExit(main())
