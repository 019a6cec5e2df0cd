# SPDX-License-Identifier: GPL-2.0

BENCH_TARGETS += bench-check
.PHONY: bench-check
bench-check: tools ## Time nvlctl check on 18 daemons, and explain on logs of 100 MB and 1 GB
	@$(NEED) time python3-pytest
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B tests/bench/check.py

BENCH_TARGETS += bench-saved
.PHONY: bench-saved
bench-saved: tools ## Time nvlctl explain on 18 bug reports of 50 MB each
	@$(NEED) time python3-pytest
	@NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests $(PYTHON) -B tests/bench/saved.py
