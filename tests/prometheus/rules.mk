# SPDX-License-Identifier: GPL-2.0
# A Prometheus and an Alertmanager to test against, a simulated fleet to try, and its benchmarks.

RACKS ?= 3
FLEET_PYTHON = NVL_BUILD=$(abspath $(O)) NVL_CACHE=$(CACHE) PYTHONPATH=tests \
	PYTHONDONTWRITEBYTECODE=1 $(PYTHON)

TEST_DEPS += prometheus
TEST_PACKAGES += python3-yaml
BENCH_TARGETS += bench-fleet bench-paging

.PHONY: prometheus fleet-tools run-fleet bench-fleet bench-paging
# Older releases have promtool in the package prometheus; newer ones, in its own.
prometheus:
	@tests/prometheus/unpack.sh $(CACHE)/prometheus prometheus promtool prometheus-alertmanager

fleet-tools:
	@$(NEED) $(BUILD_PACKAGES) python3-pytest python3-yaml
	@$(MAKE) -s $(SUBMAKE_JOBS) tools prometheus

run-fleet: fleet-tools ## Open nvltop on RACKS simulated racks, through a real Prometheus
	@$(FLEET_PYTHON) tests/prometheus/run_fleet.py $(RACKS)

bench-fleet: fleet-tools ## Measure Prometheus and the fleet view on 1 and 10 simulated racks
	@$(FLEET_PYTHON) tests/bench/fleet.py

bench-paging: fleet-tools ## Time the page for each simulated fault, with the shipped intervals
	@$(FLEET_PYTHON) tests/bench/paging.py
