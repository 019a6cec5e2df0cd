# SPDX-License-Identifier: GPL-2.0
# For "promtool test rules". The alerts for faults are in tests/e2e/test_alert_rules.py.
rule_files: [../../tools/packaging/prometheus/nvlfabric.rules.yml]
evaluation_interval: 1m

tests:
  - name: sums keep racks apart, and leave out C2C and the switches' side
    interval: 15s
    input_series:
      - {series: 'nvlfabric_node_info{job="j",instance="a",domain="A",name="a"}', values: 1x20}
      - {series: 'nvlfabric_node_info{job="j",instance="b",domain="A",name="b"}', values: 1x20}
      - {series: 'nvlfabric_node_info{job="j",instance="c",domain="B",name="c"}', values: 1x20}
      - series: nvlfabric_port_tx_bytes_total{job="j",instance="a",device="gpu0",port="nvlink0"}
        values: 9000+1500x20
      - series: nvlfabric_port_tx_bytes_total{job="j",instance="b",device="gpu0",port="nvlink0"}
        values: 9000+3000x20
      - series: nvlfabric_port_tx_bytes_total{job="j",instance="c",device="gpu0",port="nvlink0"}
        values: 9000+150x20
      - series: nvlfabric_port_tx_bytes_total{job="j",instance="a",device="gpu0",port="c2c0"}
        values: 9000+9000x20
      - series: nvlfabric_port_tx_bytes_total{job="j",instance="a",device="switch0",port="nvlink0"}
        values: 9000+9000x20
      - series: nvlfabric_port_rx_bytes_total{job="j",instance="a",device="gpu0",port="nvlink0"}
        values: 9000+750x20
      - {series: 'nvlfabric_node_capacity_bytes_per_second{instance="a",domain="A"}', values: 300x20}
      - {series: 'nvlfabric_node_capacity_bytes_per_second{instance="b",domain="A"}', values: 300x20}
      - {series: 'nvlfabric_node_verdict{instance="a",domain="A"}', values: 0x20}
      - {series: 'nvlfabric_node_verdict{instance="b",domain="A"}', values: 3x20}
      - {series: 'nvlfabric_node_gpus_reporting{instance="a",domain="A"}', values: 4x20}
      - {series: 'nvlfabric_node_gpus_reporting{instance="b",domain="A"}', values: 3x20}
      - {series: 'nvlfabric_node_links_up{instance="a",domain="A",simulated="true"}', values: 71x20}
      - {series: 'nvlfabric_node_links_down{instance="a",domain="A"}', values: 1x20}
    promql_expr_test:
      - expr: '{__name__=~"domain:.*",__name__!~".*:info"}'
        eval_time: 4m
        exp_samples:
          - {labels: 'domain:nvlfabric_tx_bytes:rate1m{domain="A"}', value: 300}
          - {labels: 'domain:nvlfabric_tx_bytes:rate1m{domain="B"}', value: 10}
          - {labels: 'domain:nvlfabric_rx_bytes:rate1m{domain="A"}', value: 50}
          - {labels: 'domain:nvlfabric_tx_load:ratio_rate1m{domain="A"}', value: 0.5}
          - {labels: 'domain:nvlfabric_nodes_passing:sum{domain="A"}', value: 1}
          - {labels: 'domain:nvlfabric_gpus_reporting:sum{domain="A"}', value: 7}
          - {labels: 'domain:nvlfabric_links_up:sum{domain="A",simulated="true"}', value: 71}
          - {labels: 'domain:nvlfabric_links_down:sum{domain="A"}', value: 1}

  - name: lost history
    interval: 1m
    input_series:
      - {series: 'nvlfabric_history_lost_samples_total{instance="a"}', values: 0x5 9x30}
      - {series: 'nvlfabric_journal_losses_total{instance="a"}', values: 0x5 1x30}
      - {series: 'nvlfabric_journal_losses_total{instance="b"}', values: 0x5 1x30}
    alert_rule_test:
      - {eval_time: 4m, alertname: NVLinkHistoryLoss}
      - {eval_time: 25m, alertname: NVLinkHistoryLoss}
      - eval_time: 8m
        alertname: NVLinkHistoryLoss
        exp_alerts:
          - exp_labels: {severity: warning, instance: a}
            exp_annotations:
              summary: a is losing history
              action: &disk check the disk of its history folder; nvlctl show names the problem
          - exp_labels: {severity: warning, instance: b}
            exp_annotations: {summary: b is losing history, action: *disk}

  - name: silence is never health
    interval: 1m
    input_series:
      - {series: 'up{job="other",instance="z"}', values: 0x20}
      - {series: 'nvlfabric_node_verdict{instance="b",domain="A"}', values: 0x5 stale}
    alert_rule_test:
      - {eval_time: 14m, alertname: NVLinkNoData}
      - {eval_time: 14m, alertname: NVLinkTraySilent}
      - eval_time: 18m
        alertname: NVLinkNoData
        exp_alerts:
          - exp_labels: {severity: warning}
            exp_annotations:
              summary: no nvld is being scraped
              action: check the targets of the job nvlfabric

  - name: an older daemon's finding keeps the site's labels, and gets an action
    interval: 1m
    input_series:
      - series: nvlfabric_finding_info{instance="a",rack="R1",hall="2",domain="A",verdict="fail",rule="link-down",suspect="t1 gpu1 nvlink5"}
        values: 1x3
    alert_rule_test:
      - eval_time: 2m
        alertname: NVLinkFault
        exp_alerts:
          - exp_labels:
              {severity: critical, instance: a, rack: R1, hall: 2, domain: A, verdict: fail,
               rule: link-down, suspect: t1 gpu1 nvlink5, device: gpu1, port: nvlink5}
            exp_annotations:
              summary: "t1 gpu1 nvlink5: link-down"
              rule: link-down
              action: &check nvlctl check --prometheus URL --domain A
              details: *check
