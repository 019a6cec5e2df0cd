# SPDX-License-Identifier: GPL-2.0
# The long runs on kernels: other versions, arm64, the debug kernel and the module's benchmark.

STRESS_PROGRAMS := $(patsubst %.c,$(O)/%,$(wildcard tests/stress/*.c))
KERNEL_BENCH := $(O)/tests/bench/kernel
SELFTEST_LIB := $(wildcard tests/selftests/lib/*.c)
TIDY_FLAGS += -Itests/selftests

$(STRESS_PROGRAMS) $(KERNEL_BENCH): $(O)/%: %.c $(SELFTEST_LIB) $(wildcard tests/selftests/lib/*.h) FORCE
	$(call if_changed,LD,$(CC) -D_GNU_SOURCE -I. -Itests/selftests -O2 $(WARNINGS) -static \
		-o $@ $(filter %.c,$^))

# On x86-64, the programs are cross-built for an arm64 guest, and run on the same libraries.
ifeq ($(HOST_ARCH),amd64)
SYSROOT := $(CACHE)/sysroot-arm64
FOR_ARM64 := O=build/arm64 SANITIZE= NVL_SYSROOT=$(SYSROOT) \
	CC='aarch64-linux-gnu-gcc --sysroot=$(SYSROOT)' \
	PKG_CONFIG='env PKG_CONFIG_SYSROOT_DIR=$(SYSROOT) \
		PKG_CONFIG_LIBDIR=$(SYSROOT)/usr/lib/aarch64-linux-gnu/pkgconfig:$(SYSROOT)/usr/share/pkgconfig \
		pkg-config'

$(SYSROOT): FORCE
	$(call if_changed,FETCH,tests/vm/fetch-sysroot.sh $@ own arm64 \
		$(filter lib%,$(BUILD_PACKAGES)) busybox-static python3-yaml)
endif

KERNELS ?= 6.1 6.12 newest 6.12-arm64
for_kernel = KERNEL=$(1) $(if $(filter %-arm64,$(1)),$(FOR_ARM64))

.PHONY: test-kernels test-stress stress-build stress-run bench-kernel kernels-packages
kernels-packages:
	@$(NEED) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(KERNELS_PACKAGES)

test-kernels: kernels-packages ## Run the guest tests on Linux 6.1, 6.12, Debian's newest and arm64
	@$(if $(and $(SYSROOT),$(filter %-arm64,$(KERNELS))),$(MAKE) -s $(SYSROOT))
	@failed=; $(foreach kernel,$(KERNELS),echo "== $(kernel)"; \
		$(MAKE) test-vm $(call for_kernel,$(kernel)) || failed="$$failed $(kernel)";) \
		[ -z "$$failed" ] || { echo "Failed on:$$failed"; exit 1; }

test-stress: kernels-packages $(SYSROOT) ## Stress the module under KASAN, lockdep and kmemleak (hours)
	@$(NEED) flex bison bc
	@$(MAKE) -s $(SUBMAKE_JOBS) stress-build $(call for_kernel,debug-arm64)
	@$(MAKE) stress-run $(call for_kernel,debug-arm64)

stress-build: vm-build $(STRESS_PROGRAMS)
stress-run:
	@$(VM_PYTHON) -m pytest -rP -n $(JOBS) $(or $(T),tests/stress/stress.py tests/vm/test_selftests.py)

BENCH_TARGETS += bench-kernel
bench-kernel: ## Measure the module's reads, dumps, memory and wake-ups in a guest
	@$(NEED) $(BUILD_PACKAGES) $(VM_PACKAGES)
	@$(MAKE) -s $(SUBMAKE_JOBS) tools $(VM_BUILD)/nvlfabric.ko $(KERNEL_BENCH)
	@$(VM_PYTHON) -m harness.guest 'uname -rm; /kernel' $(KERNEL_BENCH)
