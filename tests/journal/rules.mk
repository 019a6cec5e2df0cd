# SPDX-License-Identifier: GPL-2.0

BENCH_TARGETS += bench-journal
.PHONY: bench-journal
bench-journal: tools nvml-double ## Time nvld's start with a week of history
	@$(NEED) python3-pytest
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B tests/bench/journal.py

BENCH_TARGETS += bench-link-history
.PHONY: bench-link-history
bench-link-history: tools nvml-double ## Time nvlctl history over a year of 18 trays, and size the worst journal
	@$(NEED) python3-pytest
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B tests/bench/link_history.py $(PARTS)
