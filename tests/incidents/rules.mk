# SPDX-License-Identifier: GPL-2.0

BENCH_TARGETS += bench-incidents
.PHONY: bench-incidents
bench-incidents: tools ## Time nvlctl incidents over a bad week of 18 trays
	@$(NEED) python3-pytest
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B tests/bench/incidents.py
