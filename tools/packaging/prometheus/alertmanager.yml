# SPDX-License-Identifier: GPL-2.0
# An example. Give the receiver your pager's settings, or copy the route and the inhibit rules into
# your own configuration. See paging.md.

route:
  receiver: pager
  # One notification for each alert: the rules have already made one alert of each fault.
  group_by: ["..."]
  # Counts towards the time to page, which stays under 90 s with this value.
  group_wait: 5s
  group_interval: 1m
  repeat_interval: 1d

receivers:
  - name: pager
    webhook_configs:
      - url: http://127.0.0.1:5001/
        send_resolved: true

# No rule has NVLinkCoolantLeak as its target. Keep it so.
inhibit_rules:
  # Victims that paged before their cause came into view are not repeated.
  - source_matchers: ['alertname = "NVLinkFault"', 'device =~ "gpu.*"']
    target_matchers: ['alertname =~ "NVLinkFault|NVLinkWarning"', 'suspect = "an unseen cause"']
    equal: [domain]
  # A link that has an alert also retrains.
  - source_matchers: ['alertname =~ "NVLinkFault|NVLinkWarning"', 'port != ""']
    target_matchers: ['alertname = "NVLinkRetraining"']
    equal: [instance, device, port]
  # A tray that has failed, or is silent, also lacks readings. An unread leak detector is news.
  - source_matchers: ['alertname =~ "NVLinkFault|NVLinkTraySilent"', 'instance != ""']
    target_matchers: ['alertname = "NVLinkUnknown"', 'rule != "sensor"']
    equal: [instance]
  # The daemon's own finding says the same as its counters of losses.
  - source_matchers: ['alertname = "NVLinkHistoryLoss"']
    target_matchers: ['alertname = "NVLinkWarning"', 'suspect =~ "(history|journal) on .*"']
    equal: [instance]
  - source_matchers: ['alertname = "NVLinkTraySilent"']
    target_matchers: ['alertname = "NVLinkNoData"']
