# SPDX-License-Identifier: GPL-2.0
# Kernels, unpacked into CACHE and booted in QEMU. See Documentation/kernels.md.

HOST_ARCH := $(if $(filter aarch64,$(shell uname -m)),arm64,amd64)

VM_PACKAGES := busybox-static cpio xz-utils binutils libelf-dev debian-archive-keyring \
	python3-pytest \
	$(if $(filter arm64,$(HOST_ARCH)),qemu-system-arm,qemu-system-x86)
TEST_PACKAGES += $(VM_PACKAGES) python3-yaml iproute2
# For kernels other than the distribution's own.
KERNELS_PACKAGES := bubblewrap qemu-system-arm qemu-system-x86 \
	$(if $(filter amd64,$(HOST_ARCH)),gcc-aarch64-linux-gnu libc6-dev-arm64-cross)

# A folder laid out like the kernel's source, with only the tools that we borrow.
KERNEL_TOOLS := $(CACHE)/linux-tools
$(KERNEL_TOOLS):
	@tests/vm/fetch-source.sh $@ scripts/checkpatch.pl scripts/spelling.txt \
		scripts/const_structs.checkpatch scripts/kernel-doc tools/net/ynl \
		Documentation/netlink tools/testing/selftests/kselftest.h \
		tools/testing/selftests/kselftest_harness.h tools/testing/selftests/lib.mk \
		tools/testing/selftests/kselftest

# Debian suite, architecture and flavour of each kernel; "distro" is this machine's default.
KERNEL_distro :=
KERNEL_5.10 := bullseye $(HOST_ARCH) $(HOST_ARCH)
KERNEL_6.1 := bookworm $(HOST_ARCH) $(HOST_ARCH)
KERNEL_6.12 := bookworm $(HOST_ARCH) 6.12-$(HOST_ARCH)
KERNEL_newest := trixie-backports $(HOST_ARCH) $(HOST_ARCH)
KERNEL_6.12-arm64 := bookworm arm64 6.12-arm64

KERNEL ?= distro
KERNEL_DIR := $(CACHE)/kernels/$(KERNEL)
# Modules are the same with and without the sanitizers, so the two builds share them.
VM_BUILD := $(O:%/san=%)/vm/$(KERNEL)

# A copy that changes only with its content, so that a new checkout fetches no kernel again.
$(CACHE)/kept-modules: tests/vm/rdma.modules
	@cmp -s $< $@ || install -D -m 644 $< $@

$(CACHE)/kernels/%/vmlinuz: $(CACHE)/kept-modules
	$(if $(filter undefined,$(origin KERNEL_$*)),$(error No kernel "$*": see tests/vm/rules.mk))
	@tests/vm/fetch-kernel.sh $(@D) $(KERNEL_$*)

$(CACHE)/linux-source:
	@tests/vm/fetch-source.sh $@

$(CACHE)/kernels/debug-arm64/vmlinuz: | $(CACHE)/linux-source
	@tests/vm/build-debug-kernel.sh $| $(@D)

MODULE_SOURCES := $(shell find kmod uapi tests/fakes/kmod \
	\( -name '*.[ch]' -o -name Kbuild \) ! -name '*.mod.c' 2>/dev/null)

$(VM_BUILD)/nvlfabric.ko: $(KERNEL_DIR)/vmlinuz $(MODULE_SOURCES) tests/vm/build-modules.sh
	$(call say,KBUILD,$@)
	@tests/vm/build-modules.sh $(KERNEL_DIR) $(@D)

LINT_PACKAGES += sparse
LINT_TARGETS += lint-sparse
.PHONY: lint-sparse
lint-sparse: $(VM_BUILD)/nvlfabric.ko
	@tests/vm/build-modules.sh $(KERNEL_DIR) $(VM_BUILD) C=2 CF=-Wsparse-error

.PHONY: vm-selftests vm-build run-vm test-vm
# A CFLAGS on the command line would replace the selftests' own. From the environment it adds to them.
vm-selftests: MAKEOVERRIDES :=
vm-selftests: | $(KERNEL_TOOLS)
	@mkdir -p $(O)/tests/selftests
	@$(MAKE) -s -C tests/selftests KSFT=$(KERNEL_TOOLS)/tools/testing/selftests \
		OUTPUT=$(abspath $(O))/tests/selftests CC='$(CC)'

vm-build: tools nvml-double $(VM_BUILD)/nvlfabric.ko vm-selftests
TEST_DEPS += $(if $(filter tests tests/ tests/vm%,$(or $(T),tests)),vm-build)
TEST_DEPS += $(if $(filter tests/e2e tests/e2e/ tests/e2e/test_rebuild.py%,$(T)),$(KERNEL_TOOLS))

export NVL_KERNEL := $(KERNEL_DIR)
export NVL_KERNEL_TOOLS := $(KERNEL_TOOLS)
export NVL_VM_BUILD := $(abspath $(VM_BUILD))
VM_PYTHON = NVL_BUILD=$(abspath $(O)) NVL_CACHE=$(CACHE) PYTHONPATH=tests $(PYTHON) -B

run-vm: ## Open a shell in a guest with the module loaded and fed by the simulator
	@$(NEED) $(BUILD_PACKAGES) $(VM_PACKAGES)
	@$(MAKE) -s $(SUBMAKE_JOBS) tools $(VM_BUILD)/nvlfabric.ko
	@$(VM_PYTHON) -m harness.qemu

# make vm-command KERNEL=6.12 COMMAND='insmod /nvlfabric.ko; dmesg'
.PHONY: vm-command
vm-command: export VM_COMMAND = $(value COMMAND)
unexport COMMAND
vm-command: vm-build
	@$(VM_PYTHON) -m harness.guest "$$VM_COMMAND"

test-vm: ## Run only the guest tests, on the kernel that KERNEL names, REPEAT times
	@$(NEED) $(BUILD_PACKAGES) $(TEST_PACKAGES) $(if $(filter-out distro,$(KERNEL)),$(KERNELS_PACKAGES))
	@$(MAKE) -s $(SUBMAKE_JOBS) vm-build
	@$(VM_PYTHON) -m pytest $(or $(T),tests/vm)
