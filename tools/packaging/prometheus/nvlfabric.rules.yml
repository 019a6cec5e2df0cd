# SPDX-License-Identifier: GPL-2.0
groups:
  - name: nvlfabric.record
    interval: 15s
    rules:
      # From the counters, so that no traffic between two scrapes is missed. The GPUs' NVLinks
      # alone: a switch's ports would count the same bytes again.
      - record: device:nvlfabric_tx_bytes:rate1m
        expr: >
          sum by (job, instance, device, simulated) (
            rate(nvlfabric_port_tx_bytes_total{device=~"gpu.*", port=~"nvlink.*", other_node=""}[1m]))
      - record: instance:nvlfabric_tx_bytes:rate1m
        expr: >
          sum by (job, instance, simulated) (device:nvlfabric_tx_bytes:rate1m)
          * on (job, instance) group_left (domain, name) nvlfabric_node_info{other_node=""}
      - record: instance:nvlfabric_rx_bytes:rate1m
        expr: >
          sum by (job, instance, simulated) (
            rate(nvlfabric_port_rx_bytes_total{device=~"gpu.*", port=~"nvlink.*", other_node=""}[1m]))
          * on (job, instance) group_left (domain, name) nvlfabric_node_info{other_node=""}
      - record: domain:nvlfabric_tx_bytes:rate1m
        expr: sum by (domain, simulated) (instance:nvlfabric_tx_bytes:rate1m)
      - record: domain:nvlfabric_rx_bytes:rate1m
        expr: sum by (domain, simulated) (instance:nvlfabric_rx_bytes:rate1m)
      - record: domain:nvlfabric_tx_load:ratio_rate1m
        expr: >
          domain:nvlfabric_tx_bytes:rate1m
          / sum by (domain, simulated) (nvlfabric_node_capacity_bytes_per_second)
      - record: domain:nvlfabric_nodes:count
        expr: count by (domain, simulated) (nvlfabric_node_live)
      - record: domain:nvlfabric_nodes_passing:sum
        expr: sum by (domain, simulated) (nvlfabric_node_verdict == bool 0)
      - record: domain:nvlfabric_gpus_reporting:sum
        expr: sum by (domain, simulated) (nvlfabric_node_gpus_reporting)
      - record: domain:nvlfabric_links_up:sum
        expr: sum by (domain, simulated) (nvlfabric_node_links_up)
      - record: domain:nvlfabric_links_down:sum
        expr: sum by (domain, simulated) (nvlfabric_node_links_down)

  # One fault, one alert: see paging.md. Each daemon judges only its own tray, so these rules put
  # the rack together. They run in this order, and each sees the results of those above it. A rule
  # that names itself or a later one sees the previous evaluation, which is how it remembers.
  # "offset 40s" means "for long enough to have fired": three evaluations.
  - name: nvlfabric.alert
    interval: 15s
    rules:
      # 1. Who is where. A tray that is off or starting keeps what it last said.
      - record: instance:nvlfabric_tray:info
        expr: >
          topk by (instance) (1, max by (instance, domain, host, rack_name, simulated, replayed) (
            label_replace(
              nvlfabric_node_info{other_node="", system!=""}
              or nvlfabric_node_info{other_node=""} and on (instance, domain) label_replace(
                nvlfabric_device_info{other_node=""}, "domain", "$1", "cluster_uuid", "(.*)")
              or nvlfabric_node_info{other_node=""}
                unless on (instance) instance:nvlfabric_tray:info,
              "host", "$1", "name", "(.*)")))
          or on (instance) (instance:nvlfabric_tray:info and on (instance) up)
      - record: device:nvlfabric_gpu:info
        expr: >
          topk by (instance, device) (1, max by (instance, device, uuid, serial, slot, tray, chassis_serial) (
            nvlfabric_device_info{other_node="", type="gpu", slot!="", serial!=""}
            or nvlfabric_device_info{other_node="", type="gpu", uuid!=""}
              unless on (instance, device, uuid) device:nvlfabric_gpu:info{serial!=""}))
          or on (instance, device) (device:nvlfabric_gpu:info and on (instance) up)
      # Older daemons give no name, and a domain of two racks has two chassis. The first one stays.
      - record: domain:nvlfabric_name:info
        expr: >
          domain:nvlfabric_name:info and on (domain, rack_name) instance:nvlfabric_tray:info
          or on (domain) topk by (domain) (1,
            max by (domain, rack_name) (instance:nvlfabric_tray:info{rack_name!=""}))
      - record: domain:nvlfabric_chassis:info
        expr: >
          domain:nvlfabric_chassis:info and on (chassis_serial) device:nvlfabric_gpu:info
            and on (domain) instance:nvlfabric_tray:info
          or on (domain) topk by (domain) (1, max by (domain, chassis_serial) (
            device:nvlfabric_gpu:info{chassis_serial!=""}
            * on (instance) group_left (domain) instance:nvlfabric_tray:info))
      - record: domain:nvlfabric_rack:info
        expr: >
          (label_join(domain:nvlfabric_name:info, "rack", "", "rack_name") or on (domain)
            label_join(group by (domain) (instance:nvlfabric_tray:info), "rack", "", "domain"))
          * on (domain) group_left (serial) (
            label_join(domain:nvlfabric_chassis:info, "serial", "", "chassis_serial")
            or on (domain) group by (domain) (instance:nvlfabric_tray:info))

      # 2. What the daemons report. From here on, a finding's value is the time of its latest
      # evidence. Older daemons have only nvlfabric_finding_info.
      - record: suspect:nvlfabric_reported:timestamp
        expr: >
          max without (key, scope, tray, host, past, acknowledged) (
            label_replace(label_replace(label_replace(label_replace(
              nvlfabric_fault_info * on (job, instance, key) group_left ()
                (timestamp(nvlfabric_fault_quiet_seconds) - nvlfabric_fault_quiet_seconds)
              or timestamp(nvlfabric_fault_info)
              or on (instance) timestamp(nvlfabric_finding_info),
              "device", "$1", "suspect", ".+ ((?:gpu|cpu|switch)[0-9]+)( .*)?"),
              "port", "$1", "suspect", ".+ ((?:nvlink|c2c)[0-9]+)( .*)?"),
              "role", "victim", "rule", "cause-unseen|remote-errors|gpu-needs-reset"),
              "role", "slowdown", "rule", "gpu-slowdown"))
      - record: instance:nvlfabric_silent:info
        expr: >
          0 * up + 1 and on (job, instance) (
            up{job="nvlfabric"} == 0
            or up == 0 and on (instance) instance:nvlfabric_tray:info
            or nvlfabric_node_live == 0
              and on (instance) suspect:nvlfabric_reported:timestamp{rule="tray-silent"})
      # Silent, or back for under 10 minutes and not yet part of the fabric.
      - record: instance:nvlfabric_restarting:info
        expr: >
          group by (instance) (
            instance:nvlfabric_silent:info
            or suspect:nvlfabric_reported:timestamp{other_node="",
                rule=~"no-data|gpu-stale|gpus-missing|fabric-state|tray-isolated|no-partition"}
              and on (instance) last_over_time(instance:nvlfabric_silent:info[10m]))
      # Trays that cannot show whether a fault has ended.
      - record: instance:nvlfabric_blind:info
        expr: >
          group by (instance) (
            instance:nvlfabric_restarting:info
            or suspect:nvlfabric_reported:timestamp{other_node="",
              rule=~"no-data|gpu-stale|gpu-released|gpus-missing"}
            or up{job="nvlfabric"} offset 1m unless on (instance) up)
          or instance:nvlfabric_blind:info
            and on (instance) last_over_time(up{job="nvlfabric"}[10m]) unless on (instance) up

      # 3. Acknowledgements and repairs, with the time that each was made. They outlast the silence
      # of the tray that stores them. "host", "device" and "port" are the part that they name.
      # "up" is asked again because a scrape may have failed since the rules above ran.
      # A tray that was off may have been named by its address or position, so that gives its host.
      - record: ack:nvlfabric_declared:timestamp
        expr: >
          max by (instance, sequence, kind, host, device, port) (
            (timestamp(nvlfabric_ack_age_seconds{uuid=""}) - nvlfabric_ack_age_seconds)
              * on (chassis_serial, tray) group_left (host) topk by (chassis_serial, tray) (1,
                device:nvlfabric_gpu:info{chassis_serial!="", tray!=""}
                * on (instance) group_left (host) instance:nvlfabric_tray:info)
            or on (instance, sequence) timestamp(nvlfabric_ack_age_seconds) - nvlfabric_ack_age_seconds)
            * on (instance) group_left (domain) instance:nvlfabric_tray:info
          or on (instance, sequence) (
            (ack:nvlfabric_declared:timestamp{kind!="ack"} or ack:nvlfabric_in_force:timestamp)
            and on (instance) (instance:nvlfabric_blind:info or up == 0))
      - record: ack:nvlfabric_expiry:timestamp
        expr: >
          max by (instance, sequence) (
            timestamp(nvlfabric_ack_left_seconds) + nvlfabric_ack_left_seconds)
          or ack:nvlfabric_expiry:timestamp and on (instance) (instance:nvlfabric_blind:info or up == 0)
      # Repairs, and the acknowledgements that have not expired or been ended by a later record.
      - record: ack:nvlfabric_in_force:timestamp
        expr: >
          ack:nvlfabric_declared:timestamp{kind="repair"}
          or ack:nvlfabric_declared:timestamp{kind="ack"}
            and on (instance, sequence) ack:nvlfabric_expiry:timestamp > time()
            unless ack:nvlfabric_declared:timestamp < on (domain, host, device, port) group_left ()
              max by (domain, host, device, port) (ack:nvlfabric_declared:timestamp)
            unless ack:nvlfabric_declared:timestamp < on (domain, host, device) group_left ()
              max by (domain, host, device) (ack:nvlfabric_declared:timestamp{kind!="ack", port=""})
            unless ack:nvlfabric_declared:timestamp < on (domain, host) group_left ()
              max by (domain, host) (ack:nvlfabric_declared:timestamp{kind!="ack", device=""})
      # The faults that those cover. A GPU that has replaced the acknowledged one is not covered.
      - record: ack:nvlfabric_muted:info
        expr: >
          (
            max by (instance, sequence, host, device, port, uuid, class, verdict) (
              nvlfabric_ack_mute_info)
              * on (instance) group_left (domain) instance:nvlfabric_tray:info
            or ack:nvlfabric_muted:info and on (instance) (instance:nvlfabric_blind:info or up == 0)
          )
          and on (instance, sequence) ack:nvlfabric_in_force:timestamp
          and on (uuid) (device:nvlfabric_gpu:info or vector(1))
      # Targets that need not answer: the rack has all its declared trays without them. A target
      # that has never answered is in no known rack, so those are matched by name or by number.
      - record: instance:nvlfabric_not_installed:info
        expr: >
          group by (instance) (
            instance:nvlfabric_silent:info and on (instance) instance:nvlfabric_tray:info
              and on (instance) (
                instance:nvlfabric_not_installed:info
                or instance:nvlfabric_tray:info and on (domain) (
                  count by (domain) (max by (domain, instance) (nvlfabric_node_live) == 1)
                  >= max by (domain) (nvlfabric_rack_trays)))
            or (instance:nvlfabric_silent:info unless on (instance) instance:nvlfabric_tray:info)
              and on () (
                count(instance:nvlfabric_silent:info unless on (instance) instance:nvlfabric_tray:info)
                <= sum(
                  max by (domain) (nvlfabric_rack_empty_slots)
                  or group by (domain, host) (ack:nvlfabric_in_force:timestamp{kind="ack", device=""})
                    unless on (domain, host) instance:nvlfabric_tray:info))
            or label_replace(instance:nvlfabric_silent:info, "host", "$1", "instance", "([^.:]+).*")
              and on (host) ack:nvlfabric_in_force:timestamp{kind="ack", device=""}
              unless on (instance) instance:nvlfabric_tray:info)

      # 4. What no tray can see alone: a failed switch, and a tray in a clique of its own.
      - record: port:nvlfabric_down:info
        expr: >
          (1 + (nvlfabric_port_up{other_node="", device=~"gpu.*", port=~"nvlink.*"} == 0)
            unless on (instance) suspect:nvlfabric_reported:timestamp{rule="tray-isolated"})
          * on (instance) group_left (domain, host) instance:nvlfabric_tray:info
      - record: port:nvlfabric_trouble:info
        expr: >
          label_replace(label_replace(port:nvlfabric_down:info,
            "verdict", "fail", "", ""), "rule", "switch-down", "", "")
          or on (instance, device, port) label_replace(
            suspect:nvlfabric_reported:timestamp{other_node="", port=~"nvlink.*"},
            "rule", "switch-errors", "", "")
      # A quarter of the GPUs, on two trays or more, have trouble on links of one number.
      - record: port:nvlfabric_switch_suspected:info
        expr: >
          count by (domain, port) (group by (domain, port, instance, device) (port:nvlfabric_trouble:info))
            >= on (domain) group_left () clamp_min(sum by (domain) (
              max by (domain, instance) (nvlfabric_node_gpus_reporting)) / 4, 3)
          and count by (domain, port) (group by (domain, port, instance) (port:nvlfabric_trouble:info)) >= 2
      # It lasts until the last tray has recovered. More than eight chips do not fail at once.
      - record: port:nvlfabric_switch_fault:info
        expr: >
          port:nvlfabric_switch_fault:info and on (domain, port) (
            port:nvlfabric_switch_suspected:info
            or count by (domain, port) (
              group by (domain, port, instance, device) (suspect:nvlfabric_open:timestamp)) >= 2
            or port:nvlfabric_switch_fault:info and on (domain)
              suspect:nvlfabric_open:timestamp{rule=~"switch-down|switch-errors|tray-links-down"})
          or on (domain, port, verdict) (
            group by (job, domain, port, verdict, rule, simulated, replayed) (
              port:nvlfabric_trouble:info and on (domain, port) port:nvlfabric_switch_suspected:info
              and on (domain) count by (domain) (port:nvlfabric_switch_suspected:info) <= 8)
            * on (domain, port) group_left (switch_tray, slot) topk by (domain, port) (1,
              group by (domain, port, switch_tray, slot) (nvlfabric_switch_tray_info)
              or on (domain, port) port:nvlfabric_switch_suspected:info ^ 0))
      - record: instance:nvlfabric_clique:info
        expr: >
          count_values by (instance) ("clique", nvlfabric_device_fabric_clique_id{other_node=""}
            and on (job, instance, device) nvlfabric_device_fabric_state{other_node=""} == 4) ^ 0
            * on (instance) group_left (domain) instance:nvlfabric_tray:info
          or on (instance) (
            instance:nvlfabric_clique:info and on (instance) (instance:nvlfabric_blind:info or up == 0))
      - record: instance:nvlfabric_lone_clique:info
        expr: >
          instance:nvlfabric_clique:info
            and on (domain, clique) count by (domain, clique) (instance:nvlfabric_clique:info) == 1
            and on (domain) count by (domain) (
              count by (domain, clique) (instance:nvlfabric_clique:info) == 1) == 1
            and on (domain) count by (domain) (instance:nvlfabric_clique:info) >= 4
          unless on (domain) nvlfabric_odd_clique_trays < 1

      # 5. The findings of now. A tray takes a failed switch and its own bad link for one fault, so
      # the links that are down beside a failed switch are listed afresh.
      - record: port:nvlfabric_down_beside_switch:timestamp
        expr: >
          label_replace(time() * port:nvlfabric_down:info, "verdict", "fail", "", "")
          and on (domain) port:nvlfabric_switch_fault:info
          unless on (domain, port) port:nvlfabric_switch_fault:info
      - record: suspect:nvlfabric_found:timestamp
        expr: >
          suspect:nvlfabric_reported:timestamp{other_node=""}
            unless (suspect:nvlfabric_reported:timestamp{rule="tray-silent"}
              and on (instance) instance:nvlfabric_silent:info)
            unless (suspect:nvlfabric_reported:timestamp{rule="gpu-links-down"}
              and on (domain) port:nvlfabric_switch_fault:info)
          or on (instance, suspect) label_join(label_replace(
            port:nvlfabric_down_beside_switch:timestamp and on (instance, device)
              count by (instance, device) (port:nvlfabric_down_beside_switch:timestamp) == 1,
            "rule", "link-down", "", ""), "suspect", " ", "host", "device", "port")
          or on (instance, suspect) label_join(label_replace(
            max without (port) (port:nvlfabric_down_beside_switch:timestamp) and on (instance, device)
              count by (instance, device) (port:nvlfabric_down_beside_switch:timestamp) > 1,
            "rule", "gpu-links-down", "", ""), "suspect", " ", "host", "device")
          or label_replace(label_replace(label_replace(label_join(
            (time() * (up == 1) and on (instance) instance:nvlfabric_lone_clique:info)
              * on (instance) group_left (host) instance:nvlfabric_tray:info,
            "suspect", "", "host"), "rule", "wrong-clique", "", ""), "verdict", "warn", "", ""),
            "action", "unless a partition is meant, reset the tray's GPUs", "", "")
          or label_replace(label_replace(label_replace(
            label_join(time() * instance:nvlfabric_silent:info
              * on (instance) group_left (host) instance:nvlfabric_tray:info, "suspect", "", "host")
            or on (instance) label_join(time() * instance:nvlfabric_silent:info, "suspect", "", "instance"),
            "rule", "tray-silent", "", ""), "verdict", "unknown", "", ""), "role", "silent", "", "")
      # These are faults of their own, unless they came with the errors that a victim logs.
      - record: suspect:nvlfabric_effect:info
        expr: >
          group by (instance, suspect, rule) (
            suspect:nvlfabric_found:timestamp{
                rule=~"fabric-health|application-xid|unrecognized-error|imex-error"}
              and on (instance) suspect:nvlfabric_found:timestamp{rule=~"cause-unseen|remote-errors"}
            or suspect:nvlfabric_found:timestamp{rule="fabric-health"} and on (domain) count by (domain) (
              group by (domain, instance) (suspect:nvlfabric_found:timestamp{rule="fabric-health"})) >= 4
            or suspect:nvlfabric_found:timestamp{rule=~"gpu-firmware|gpu-memory|gpu-xid"}
              and on (instance, device) (
                max by (instance, device) (nvlfabric_event_age_seconds{kind="xid", code=~"95|109|119"})
                < on (instance) group_left ()
                max by (instance) (nvlfabric_event_age_seconds{kind="xid", code="145"}))
            or suspect:nvlfabric_found:timestamp
              and on (instance, suspect, rule) suspect:nvlfabric_effect:info)
      # Leave out what belongs to a fault that is already open: the states of a restart, a GPU's
      # other findings while its links are down, and a lost GPU that now has only a PCI address.
      # "gpu" is the one whose serial stands for the part.
      - record: suspect:nvlfabric_new:timestamp
        expr: >
          max without (slot, serial) (label_replace(label_replace(
            (
              label_replace(suspect:nvlfabric_found:timestamp
                and on (instance, suspect, rule) suspect:nvlfabric_effect:info, "role", "victim", "", "")
              or on (instance, suspect, rule) suspect:nvlfabric_found:timestamp
            )
            unless on (instance, suspect, rule) (
              suspect:nvlfabric_found:timestamp{
                  rule=~"no-data|gpu-stale|gpus-missing|fabric-state|tray-isolated|no-partition"}
                and on (instance) instance:nvlfabric_restarting:info
                and on (instance) (suspect:nvlfabric_open:timestamp{role!="victim"}
                  and suspect:nvlfabric_open:timestamp offset 40s)
              or suspect:nvlfabric_found:timestamp{port!=""}
                and on (instance, device) suspect:nvlfabric_open:timestamp{rule="gpu-links-down"}
                unless on (domain) port:nvlfabric_switch_fault:info
              or suspect:nvlfabric_found:timestamp{suspect=~".* [0-9a-f]+:[0-9a-f:.]+"}
                and on (instance, rule) suspect:nvlfabric_open:timestamp{device!=""}
              or suspect:nvlfabric_found:timestamp{rule="gpu-needs-reset"}
                and on (instance, device) suspect:nvlfabric_open:timestamp{role="", verdict="fail"}),
            "gpu", "gpu0", "", ""), "gpu", "$1", "device", "(gpu.*)"))
      # Add the place. What a switch says of a tray is left to that tray's own daemon, if it has one.
      - record: suspect:nvlfabric_seen:timestamp
        expr: >
          max without (gpu) (
            suspect:nvlfabric_new:timestamp
              * on (instance) group_left (domain, host, simulated, replayed) instance:nvlfabric_tray:info
              * on (instance, gpu) group_left (slot, serial)
                label_join(device:nvlfabric_gpu:info, "gpu", "", "device")
            or on (instance, suspect, rule) suspect:nvlfabric_new:timestamp
              * on (instance) group_left (domain, host, simulated, replayed) instance:nvlfabric_tray:info
              * on (instance) group_left (slot) topk by (instance) (1, device:nvlfabric_gpu:info)
            or on (instance, suspect, rule) suspect:nvlfabric_new:timestamp
              * on (instance) group_left (domain, host, simulated, replayed) instance:nvlfabric_tray:info
            or on (instance, suspect, rule) suspect:nvlfabric_new:timestamp)
          or label_join(suspect:nvlfabric_reported:timestamp{other_node!=""}, "host", "", "other_node")
            unless on (instance, suspect) (
              suspect:nvlfabric_reported:timestamp{other_node!="", slot!="", rule!~"leak|sensor"}
              and on (domain, slot) device:nvlfabric_gpu:info
                * on (instance) group_left (domain) instance:nvlfabric_tray:info)

      # 6. The faults that have not ended. A failure stays one while its part shows anything. A fault
      # that has fired stays for 2 minutes more, while its tray is blind, while a wider fault hides
      # it, and while its victims fail.
      - record: suspect:nvlfabric_open:timestamp
        expr: >
          (
            suspect:nvlfabric_seen:timestamp
            or on (instance, suspect, verdict, role) (
              suspect:nvlfabric_open:timestamp{verdict="fail"}
                and on (instance, suspect, role) suspect:nvlfabric_seen:timestamp{verdict="warn"}
              or suspect:nvlfabric_open:timestamp{rule="gpu-links-down"}
                and on (instance, device) suspect:nvlfabric_found:timestamp{port!=""}
                unless on (domain) port:nvlfabric_switch_fault:info
              or (
                suspect:nvlfabric_open:timestamp{verdict!="unknown"}
                  and on (instance, suspect, role)
                    last_over_time(suspect:nvlfabric_seen:timestamp{verdict!="unknown"}[2m])
                or suspect:nvlfabric_open:timestamp{role="silent"}
                  and on (instance) last_over_time(instance:nvlfabric_restarting:info[2m])
                or suspect:nvlfabric_open:timestamp{verdict!="unknown", rule!~"cause-unseen|remote-errors"}
                  and on (instance) last_over_time(instance:nvlfabric_blind:info[2m])
                or suspect:nvlfabric_open:timestamp{port!=""}
                  and on (instance, device) suspect:nvlfabric_found:timestamp{port="", verdict="fail"}
                or suspect:nvlfabric_open:timestamp{port!=""} and on (instance)
                  suspect:nvlfabric_found:timestamp{rule=~"tray-isolated|tray-links-down"}
                or suspect:nvlfabric_open:timestamp{device!=""}
                  and on (instance, rule) suspect:nvlfabric_found:timestamp{suspect=~".* [0-9a-f]+:[0-9a-f:.]+"}
                or suspect:nvlfabric_open:timestamp{rule=~"link-lag|gpu-lag"} and on (instance) (
                  nvlfabric_node_tx_bytes_per_second < 0.02 * nvlfabric_node_capacity_bytes_per_second)
                or suspect:nvlfabric_open:timestamp{role="", verdict="fail", device=~"gpu.*"}
                  and on (domain) (suspect:nvlfabric_seen:timestamp{role="victim", verdict="fail"}
                    unless on (instance, suspect) suspect:nvlfabric_unexplained:timestamp)
              ) and on (instance, suspect, role) suspect:nvlfabric_open:timestamp offset 40s)
          )
          unless on (instance) instance:nvlfabric_not_installed:info

      # 7. Those that are acknowledged or repaired: their evidence is older than the record, or the
      # record covers it. A daemon that stores the record itself knows best, and a link that is down
      # and not covered is news. A sensor's name is matched as its device.
      - record: suspect:nvlfabric_acknowledged:info
        expr: >
          group by (instance, suspect, rule, verdict) (
            suspect:nvlfabric_open:timestamp < on (domain, host, device, port) group_left ()
              max by (domain, host, device, port) (ack:nvlfabric_in_force:timestamp)
            or suspect:nvlfabric_open:timestamp < on (domain, host, device) group_left ()
              max by (domain, host, device) (ack:nvlfabric_in_force:timestamp{port=""})
            or suspect:nvlfabric_open:timestamp < on (domain, host) group_left ()
              max by (domain, host) (ack:nvlfabric_in_force:timestamp{device=""})
            or suspect:nvlfabric_open:timestamp{verdict="unknown",
                rule!~"unrecognized-error|gpus-missing|links-missing|sensor"}
              unless suspect:nvlfabric_open:timestamp{rule="gpu-stale", other_node=""}
              and on (domain, host) ack:nvlfabric_in_force:timestamp{kind="ack", device=""}
            or label_replace(label_replace(label_replace(label_join(
                label_replace(suspect:nvlfabric_open:timestamp{rule="sensor", verdict!="unknown"},
                  "device", "$1", "suspect", "[^ ]+ (.*)")
                or suspect:nvlfabric_open:timestamp{rule!="sensor"},
                "class", "", "rule"),
                "class", "link-noise", "rule", "link-.*|(switch|domain)-errors"),
                "class", "link-down", "rule",
                "(link|c2c|switch|domain|gpu-links|tray-links)-down|link-flapping|tray-isolated"),
                "class", "remote-errors", "rule", "cause-unseen")
              and on (domain, host, device, port, class, verdict) ack:nvlfabric_muted:info
              unless on (instance, suspect) (
                nvlfabric_fault_info{acknowledged=""}
                  and on (instance, host, device, port) ack:nvlfabric_muted:info
                  unless on (domain) port:nvlfabric_switch_fault:info
                or suspect:nvlfabric_open:timestamp{rule="gpu-links-down"} and on (instance, device) (
                  port:nvlfabric_down:info
                  unless on (domain, host, device, port) ack:nvlfabric_muted:info{class="link-down"}
                  unless on (domain, port) port:nvlfabric_switch_fault:info)
                or suspect:nvlfabric_open:timestamp{rule=~"switch-down|tray-links-down"}
                  and on (instance) (
                    port:nvlfabric_down:info
                    unless on (domain, host, device, port) ack:nvlfabric_muted:info{class="link-down"})))
      # The rest. Only what is seen now can join them. A tray that already has an alert may restart
      # for 15 minutes, and may stay off if the failure is its own.
      - record: suspect:nvlfabric_unacknowledged:timestamp
        expr: >
          suspect:nvlfabric_open:timestamp{rule="leak"}
          or suspect:nvlfabric_open:timestamp
            and on (instance, suspect, role) (
              suspect:nvlfabric_seen:timestamp or suspect:nvlfabric_unacknowledged:timestamp)
            unless on (instance, suspect, rule, verdict) suspect:nvlfabric_acknowledged:info
            unless (suspect:nvlfabric_open:timestamp{role="silent"} and on (instance) (
              suspect:nvlfabric_unacknowledged:timestamp{other_node="", verdict="fail", role="",
                rule!~"switch-.*|tray-links-down|fabric-.*"}
              or suspect:nvlfabric_unacknowledged:timestamp{other_node="", verdict!="unknown",
                  rule!~"cause-unseen|remote-errors|gpu-slowdown"}
                unless on (instance) suspect:nvlfabric_open:timestamp{role="silent"} offset 15m))

      # 8. Victims. A rack's latest cause is remembered for as long as it has victims, since they
      # outlast it. A tray that is silent can be a cause only at first. A part that has stopped and is
      # acknowledged dates from its record or its tray's last Xid, or it would explain every new error.
      - record: suspect:nvlfabric_dormant:info
        expr: >
          suspect:nvlfabric_open:timestamp{role="", rule=~"link-down|gpu-links-down|gpu-lost"} ^ 0
            and on (instance, suspect, rule, verdict) suspect:nvlfabric_acknowledged:info
            and on (domain, host) ack:nvlfabric_in_force:timestamp{kind="ack"}
      - record: domain:nvlfabric_cause:timestamp
        expr: >
          max by (domain) (
            suspect:nvlfabric_open:timestamp{role="", verdict="fail",
              rule!~"leak|sensor|fabric-(state|status|health)"}
              unless on (instance, suspect, rule) suspect:nvlfabric_dormant:info
            or ack:nvlfabric_in_force:timestamp{kind="ack"}
              and on (domain, host) suspect:nvlfabric_dormant:info
            or max by (instance) (timestamp(nvlfabric_event_age_seconds{kind="xid", code!~"145|154"})
                - nvlfabric_event_age_seconds{kind="xid", code!~"145|154"})
              * on (instance) group_left (domain) group by (instance, domain) (suspect:nvlfabric_dormant:info)
            or suspect:nvlfabric_open:timestamp{role="silent"}
              unless on (instance) instance:nvlfabric_silent:info offset 5m
            or domain:nvlfabric_cause:timestamp and domain:nvlfabric_cause:timestamp offset 40s
              and on (domain) suspect:nvlfabric_open:timestamp{role="victim"})
      # No cause is in view, or the victim logged an Xid over 120 s after it. A noisy link explains
      # spoiled packets, but no Xid. A new request for a reset, alone, needs a cause that is new too.
      # A victim that has paged goes on doing so.
      - record: suspect:nvlfabric_unexplained:timestamp
        expr: >
          suspect:nvlfabric_unacknowledged:timestamp{role="victim"} and on (instance, suspect) (
            suspect:nvlfabric_open:timestamp{role="victim"}
              unless on (domain) domain:nvlfabric_cause:timestamp
              unless on (instance, suspect) (
                suspect:nvlfabric_open:timestamp{role="victim", verdict="warn"}
                and on (domain) suspect:nvlfabric_open:timestamp{port!=""}
                unless on (instance) last_over_time(nvlfabric_event_age_seconds{kind="xid"}[2m]))
            or suspect:nvlfabric_open:timestamp{role="victim"} and on (instance) (
              max by (instance) (timestamp(nvlfabric_event_age_seconds{kind="xid", code=~"145|154"})
                - nvlfabric_event_age_seconds{kind="xid", code=~"145|154"})
              * on (instance) group_left (domain) instance:nvlfabric_tray:info
              > on (domain) group_left () domain:nvlfabric_cause:timestamp + 120)
            or suspect:nvlfabric_open:timestamp{rule="gpu-needs-reset"}
              unless on (instance, suspect) suspect:nvlfabric_open:timestamp offset 70s
              unless on (instance) nvlfabric_event_age_seconds{kind="xid", code="145"}
              unless on (domain) (
                suspect:nvlfabric_open:timestamp{role!="victim", verdict!="warn"}
                unless on (instance, suspect, verdict) suspect:nvlfabric_open:timestamp offset 5m)
            or suspect:nvlfabric_unexplained:timestamp
              and on (instance, suspect) suspect:nvlfabric_unexplained:timestamp offset 55s)
      - record: domain:nvlfabric_cause_unseen:info
        expr: >
          group by (domain) (
            suspect:nvlfabric_unexplained:timestamp{rule="cause-unseen"}
            or count by (domain) (suspect:nvlfabric_unexplained:timestamp{rule="remote-errors"}) >= 2
            or count by (domain) (group by (domain, instance) (suspect:nvlfabric_unexplained:timestamp)) >= 3
            or domain:nvlfabric_cause_unseen:info and on (domain) suspect:nvlfabric_unexplained:timestamp)

      # 9. What three trays and a quarter of the rack share is the rack's, until the last is well.
      - record: domain:nvlfabric_shared_fault:info
        expr: >
          group by (domain, rule) (
            count by (domain, rule) (group by (domain, rule, instance) (
              suspect:nvlfabric_unacknowledged:timestamp{device="", role!="victim", rule!~"leak|sensor"}))
              >= on (domain) group_left ()
              clamp_min(count by (domain) (instance:nvlfabric_tray:info) / 4, 3)
            or domain:nvlfabric_shared_fault:info
              and on (domain, rule) suspect:nvlfabric_unacknowledged:timestamp{device=""})
      - record: suspect:nvlfabric_switch_victim:timestamp
        expr: >
          suspect:nvlfabric_unacknowledged:timestamp{rule=~"switch-down|switch-errors|tray-links-down"}
            and on (domain) port:nvlfabric_switch_fault:info
          or suspect:nvlfabric_unacknowledged:timestamp
            and on (domain, port) port:nvlfabric_switch_fault:info

      # 10. One series for each fault: a tray's, a rack's, a switch tray's, and an unseen cause's.
      # Victims wait one more evaluation, in case their cause's tray is scraped last.
      - record: suspect:nvlfabric_fault:timestamp
        expr: >
          suspect:nvlfabric_unacknowledged:timestamp{role!="victim", rule!="leak"}
            unless suspect:nvlfabric_switch_victim:timestamp
            unless (suspect:nvlfabric_unacknowledged:timestamp{device=""}
              and on (domain, rule) domain:nvlfabric_shared_fault:info)
          or label_replace(max by (job, domain, verdict, rule, role, action, simulated, replayed) (
            suspect:nvlfabric_unacknowledged:timestamp{device="", role!="victim"}
              and on (domain, rule) domain:nvlfabric_shared_fault:info
              unless suspect:nvlfabric_switch_victim:timestamp),
            "suspect", "the domain", "", "")
          or max without (port, switch_tray) (label_replace(label_replace(label_replace(label_replace(
            time() * port:nvlfabric_switch_fault:info
              and on (domain) suspect:nvlfabric_switch_victim:timestamp,
            "chip", "switch$1 (inferred)", "port", "nvlink(.*)"),
            "suspect", "$1", "chip", "(.*)"),
            "suspect", "switch tray $1 (inferred)", "switch_tray", "(.+)"),
            "action", "check the switch's power, log and firmware; then reset the GPUs that lost links",
            "", ""))
          or suspect:nvlfabric_unexplained:timestamp
            and on (instance, suspect) suspect:nvlfabric_unexplained:timestamp offset 10s
            unless on (domain) domain:nvlfabric_cause_unseen:info
          or label_replace(label_replace(label_replace(
            max by (job, domain, verdict, simulated, replayed) (
              suspect:nvlfabric_unexplained:timestamp{verdict!="unknown"}
              and on (instance, suspect) suspect:nvlfabric_unexplained:timestamp offset 10s
              and on (domain) domain:nvlfabric_cause_unseen:info),
            "suspect", "an unseen cause", "", ""), "rule", "cause-unseen", "", ""),
            "action", "read the switches' logs, and those of any tray that is not in view", "", "")
      # A leak is taken from its detector. On a tray's very first scrape it waits for one
      # evaluation, so that the tray's place is known and the alert keeps its labels.
      - record: sensor:nvlfabric_wet:info
        expr: >
          (nvlfabric_sensor_state{kind="leak"} >= 2 <= 3) ^ 0 unless on (instance) (
            nvlfabric_node_info unless on (instance) instance:nvlfabric_tray:info offset 10s)
      # It has ended only when the detector has been dry for 2 minutes.
      - record: sensor:nvlfabric_leak:info
        expr: >
          sensor:nvlfabric_wet:info{other_node=""}
            * on (instance) group_left (domain, host) instance:nvlfabric_tray:info
            * on (instance) group_left (slot, serial) device:nvlfabric_gpu:info{device="gpu0"}
          or on (instance, other_node, sensor) sensor:nvlfabric_wet:info
            * on (instance) group_left (domain) instance:nvlfabric_tray:info
          or on (instance, other_node, sensor) sensor:nvlfabric_wet:info
          or on (instance, other_node, sensor) (
            sensor:nvlfabric_leak:info and on (instance, other_node, sensor) (
              max_over_time(nvlfabric_sensor_state{kind="leak"}[2m]) > 1
              or min_over_time(nvlfabric_sensor_state{kind="leak"}[2m]) < 1)
            or sensor:nvlfabric_leak:info and on (instance) last_over_time(instance:nvlfabric_blind:info[2m]))
      # "rack" is the first there is of the rack's name, the site's own label and the domain. A
      # fault of no one tray has the chassis's serial.
      - record: suspect:nvlfabric_page:timestamp
        expr: >
          max without (rack_name) (label_replace(label_join(
            suspect:nvlfabric_fault:timestamp{instance=""}
              * on (domain) group_left (rack_name, serial) domain:nvlfabric_rack:info
            or (suspect:nvlfabric_fault:timestamp{instance!=""} or time() * sensor:nvlfabric_leak:info)
              * on (domain) group_left (rack_name) domain:nvlfabric_rack:info
            or on (instance, domain, suspect, verdict, role, other_node, sensor)
              (suspect:nvlfabric_fault:timestamp or time() * sensor:nvlfabric_leak:info),
            "rack", "\t", "rack_name", "rack", "domain"), "rack", "$1", "rack", "\t*([^\t]*).*"))
      # A bad link goes from rule to rule. Sites route by the label "rule", so it keeps the first.
      - record: suspect:nvlfabric_first_rule:info
        expr: >
          suspect:nvlfabric_first_rule:info
            and on (instance, domain, suspect, verdict) suspect:nvlfabric_page:timestamp
          or on (instance, domain, suspect, verdict)
            group by (instance, domain, suspect, verdict, first_rule) (label_join(
              topk by (instance, domain, suspect, verdict) (1,
                suspect:nvlfabric_page:timestamp{verdict=~"fail|warn", role!="slowdown"}),
              "first_rule", "", "rule"))

      # An alert's labels are its identity, so whatever may change while the fault lasts is removed
      # from them, by an empty value, and given as an annotation.
      - alert: NVLinkFault
        expr: >
          topk by (instance, domain, suspect) (1, suspect:nvlfabric_page:timestamp{verdict="fail"})
          * on (instance, domain, suspect, verdict) group_left (first_rule) suspect:nvlfabric_first_rule:info
        for: 30s
        labels: &labels
          severity: critical
          rule: "{{ $labels.first_rule }}"
          first_rule: ""
          role: ""
          chip: ""
          action: ""
        annotations: &annotations
          summary: "{{ or $labels.chip $labels.suspect }}: {{ $labels.rule }}"
          rule: "{{ $labels.rule }}"
          action: >-
            {{ or $labels.action (print "nvlctl check --prometheus URL --domain " $labels.domain) }}
          details: &check nvlctl check --prometheus URL --domain {{ $labels.domain }}
      - alert: NVLinkWarning
        expr: >
          topk by (instance, domain, suspect) (1,
            suspect:nvlfabric_page:timestamp{verdict="warn", role!="slowdown"})
          * on (instance, domain, suspect, verdict) group_left (first_rule) suspect:nvlfabric_first_rule:info
          unless on (instance, domain, suspect) suspect:nvlfabric_page:timestamp{verdict="fail"}
        for: 30s
        labels: &warning {<<: *labels, severity: warning}
        annotations: *annotations
      # One for a tray, however many of its GPUs take turns. It neither hides their other faults nor
      # is hidden by them.
      - alert: NVLinkGpuSlowdown
        expr: topk by (instance, domain) (1, suspect:nvlfabric_page:timestamp{role="slowdown"})
        for: 30s
        labels:
          severity: warning
          suspect: "{{ or $labels.host $labels.suspect }}"
          device: ""
          serial: ""
          role: ""
          action: ""
        annotations: *annotations
      - alert: NVLinkUnknown
        expr: >
          topk by (instance, domain, suspect, rule) (1,
            suspect:nvlfabric_page:timestamp{verdict="unknown", role!="silent"})
        for: 10m
        labels: {severity: warning, role: "", action: ""}
        annotations: *annotations
      - alert: NVLinkTraySilent
        expr: topk by (instance, domain) (1, suspect:nvlfabric_page:timestamp{role="silent"})
        for: 30s
        labels: {<<: *warning, verdict: ""}
        annotations:
          summary: "{{ $labels.suspect }} is silent"
          action: >-
            {{ if $labels.instance }}check the host, its network and its nvld{{ else
            }}check the rack's power and network{{ end }}
      - alert: NVLinkCoolantLeak
        expr: suspect:nvlfabric_page:timestamp{kind="leak"}
        labels: *labels
        annotations:
          summary: >-
            {{ or $labels.other_node $labels.host $labels.instance }}: {{ $labels.sensor }} detects a leak
          action: follow the site's leak procedure now
      - alert: NVLinkHistoryLoss
        expr: >
          increase(nvlfabric_history_lost_samples_total[15m]) > 0
          or increase(nvlfabric_journal_losses_total[15m]) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} is losing history"
          action: check the disk of its history folder; nvlctl show names the problem
      - alert: NVLinkDomainShrank
        # A tray has left the targets, or answers from another domain. One that is silent has its own
        # alert, and one under maintenance needs none.
        expr: >
          (
            count by (domain, simulated) (instance:nvlfabric_tray:info)
            + on (domain) group_left () (
              count by (domain) (
                group by (domain, host) (ack:nvlfabric_in_force:timestamp{kind="ack", device=""})
                unless on (domain, host) instance:nvlfabric_tray:info)
              or 0 * count by (domain) (instance:nvlfabric_tray:info))
            < on (domain) group_left () (
              max by (domain) (nvlfabric_rack_trays
                and on (domain) count by (domain) (instance:nvlfabric_tray:info) > 1)
              or max by (domain) (max_over_time(domain:nvlfabric_nodes:count[1d])))
            unless on () suspect:nvlfabric_fault:timestamp{role="silent", domain=""}
          ) * on (domain) group_left (rack) domain:nvlfabric_rack:info
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "domain {{ $labels.domain }} is down to {{ $value }} trays"
          action: *check
      - alert: NVLinkNoData
        expr: absent(nvlfabric_node_verdict)
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: no nvld is being scraped
          action: check the targets of the job nvlfabric

  - name: nvlfabric.slow
    interval: 2m
    rules:
      # A daemon's window is an hour; a link that retrains a few times a day escapes it. Two readings
      # a link cost little, and a reset between them gives a fall, not an alarm. A link that has
      # failed within the day has had its alert.
      - record: port:nvlfabric_link_recoveries:delta1d
        expr: >
          nvlfabric_port_link_recoveries_total - nvlfabric_port_link_recoveries_total offset 1d >= 3
          unless on (instance, device, port)
            last_over_time(suspect:nvlfabric_open:timestamp{verdict="fail", port!=""}[1d])
      - record: ack:nvlfabric_repaired_today:info
        expr: (time() - ack:nvlfabric_in_force:timestamp{kind="repair"} < 86400) ^ 0
      - alert: NVLinkRetraining
        expr: >
          label_replace(label_join(
            port:nvlfabric_link_recoveries:delta1d{other_node=""}
              * on (instance) group_left (domain, host) instance:nvlfabric_tray:info
              * on (instance, device) group_left (slot, serial) device:nvlfabric_gpu:info
              * on (domain) group_left (rack_name) domain:nvlfabric_rack:info
            or on (instance, other_node, device, port) port:nvlfabric_link_recoveries:delta1d,
            "rack", "\t", "rack_name", "rack", "domain"), "rack", "$1", "rack", "\t*([^\t]*).*")
          unless on (domain, host, device, port) ack:nvlfabric_muted:info
          unless on (domain, host, device, port)
            ack:nvlfabric_in_force:timestamp{kind="ack", port!=""}
          unless on (domain, host, device, port) ack:nvlfabric_repaired_today:info
          unless on (domain, host, device) ack:nvlfabric_repaired_today:info{port=""}
          unless on (domain, host) ack:nvlfabric_repaired_today:info{device=""}
        labels: {severity: warning, rack_name: ""}
        annotations:
          summary: >-
            {{ or $labels.host $labels.instance }} {{ $labels.device }} {{ $labels.port }} keeps retraining
          action: plan to reseat or replace the tray before the link fails
