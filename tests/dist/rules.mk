# SPDX-License-Identifier: GPL-2.0
# The tarballs, in a root that holds only glibc. "make test" tries this machine's own.

DIST_TEST_PACKAGES := bubblewrap busybox-static debian-archive-keyring openssl tmux util-linux
TEST_PACKAGES += $(DIST_TEST_PACKAGES)
TEST_DEPS += $(if $(filter tests tests/ tests/dist%,$(or $(T),tests)),dist-double-$(shell uname -m))

.PHONY: test-dist dist-double-x86_64 dist-double-aarch64
dist-double-x86_64 dist-double-aarch64: dist-double-%: dist-%
	@$(MAKE) $(call for_dist,$*) nvml-double

test-dist: ## Run both tarballs with nothing but glibc, the foreign one under qemu-user
	@$(NEED) $(DIST_PACKAGES) $(DIST_TEST_PACKAGES) python3-pytest qemu-user
	@$(MAKE) -s $(SUBMAKE_JOBS) $(DIST_ARCHS:%=dist-double-%)
	@NVL_DIST_ARCHS='$(DIST_ARCHS)' NVL_CACHE=$(CACHE) $(PYTHON) -B -m pytest $(or $(T),tests/dist)
