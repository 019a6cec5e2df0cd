# SPDX-License-Identifier: GPL-2.0
# Use this as it is, or copy its three sections into your own configuration.

rule_files:
  - nvlfabric.rules.yml

alerting:
  alertmanagers:
    # For example ["alertmanager:9093"]. Give it alertmanager.yml, or that file's inhibit rules.
    - static_configs:
        - targets: []

scrape_configs:
  # The rules know the job by this name.
  - job_name: nvlfabric
    scrape_interval: 15s
    scheme: https
    tls_config:
      ca_file: /etc/nvlfabric/ca.pem
      # The name in the certificate from "nvlctl keygen". Drop it if each tray has its own.
      server_name: nvlfabric
    authorization:
      # Prometheus's account must be able to read it: add it to the group nvlfabric.
      credentials_file: /etc/nvlfabric/token
    params:
      # "1" adds the 16 FEC bins of each link.
      fec: ["0"]
    file_sd_configs:
      - files: [nvlfabric.targets.yml]
