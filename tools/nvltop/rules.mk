# SPDX-License-Identifier: GPL-2.0

TEST_PACKAGES += tmux zstd
BENCH_TARGETS += bench-top

WITH_HARNESS = NVL_BUILD=$(abspath $(O)) PYTHONPATH=tests PYTHONDONTWRITEBYTECODE=1 $(PYTHON)

.PHONY: screenshot bench-top
screenshot: tools ## Draw Documentation/nvltop.png again, from a simulated rack with one bad link
	@$(NEED) tmux python3-pytest python3-pil fonts-dejavu-core
	$(WITH_HARNESS) tools/nvltop/screenshot.py --size 120x34 --seconds 23 \
		Documentation/nvltop.png --sim gb200-nvl72:all-to-all+link-down --interval 0.2

bench-top: tools nvml-double ## Measure nvltop's key latency, output and memory, beside htop
	@$(NEED) python3-pytest htop
	$(WITH_HARNESS) tests/bench/top.py
