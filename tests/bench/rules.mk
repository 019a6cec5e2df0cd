# SPDX-License-Identifier: GPL-2.0
# The headline figures, which "make bench" takes first.

BENCH_TARGETS := bench-cost $(BENCH_TARGETS)

$(O)/tests/bench/record: $(O)/obj/tests/bench/record.o $(LIB_OBJECTS)
	$(link)

.PHONY: bench-cost
bench-cost: ## Measure what nvld and nvltop cost, beside prometheus-node-exporter (7 minutes)
	@$(NEED) $(BUILD_PACKAGES) python3-pytest time zstd
	@$(MAKE) -s $(SUBMAKE_JOBS) tools nvml-double release-0.1 $(O)/tests/bench/record
	@tests/prometheus/unpack.sh $(CACHE)/prometheus prometheus-node-exporter
	@NVL_BUILD=$(abspath $(O)) NVL_CACHE=$(CACHE) PYTHONPATH=tests $(PYTHON) -B \
		tests/bench/cost.py $(PARTS)

BENCH_TARGETS += bench-stat
.PHONY: bench-stat
bench-stat: ## Measure what nvlctl stat adds to a command, and its memory over a day's recording
	@$(NEED) $(BUILD_PACKAGES) python3-pytest time zstd
	@$(MAKE) -s $(SUBMAKE_JOBS) tools nvml-double $(O)/tests/bench/record
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B tests/bench/run_stat.py $(STAT_OPTIONS)
