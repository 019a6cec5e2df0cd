# SPDX-License-Identifier: GPL-2.0
# The Debian packages, from install to purge, in a guest with systemd.

# The guest has no network. Beside the system it gets only what the packages depend on.
GUEST_ROOT := $(CACHE)/systemd-root
$(GUEST_ROOT): | $(CACHE)/kernels/distro/vmlinuz
	@tests/packages/make-root.sh $@ $(CACHE)/kernels/distro $$( \
		for package in $(DEB_DIR)/nvlfabric_*.deb $(DEB_DIR)/nvlfabric-dkms_*.deb; do \
			dpkg-deb -f $$package Depends; done | tr , '\n' | awk '{ print $$1 }' | xargs)

.PHONY: test-packages packages-run
test-packages: ## Install, upgrade and purge the Debian packages in a guest with systemd
	@$(NEED) $(BUILD_PACKAGES) $(VM_PACKAGES) mmdebstrap fakeroot e2fsprogs uidmap
	@$(MAKE) deb DEB_ARCHS=$(HOST_ARCH) DEB_DIR=build/deb-test/first
	@$(MAKE) deb DEB_ARCHS=$(HOST_ARCH) DEB_DIR=build/deb-test/next DEB_VERSION=$(VERSION).1
	@$(MAKE) -s $(SUBMAKE_JOBS) packages-run DEB_DIR=build/deb-test/first KERNEL=distro

packages-run: $(GUEST_ROOT) nvml-double $(VM_BUILD)/nvlfabric.ko
	@NVL_GUEST_ROOT=$(GUEST_ROOT) NVL_DEBS=$(abspath build/deb-test) \
		$(VM_PYTHON) -m pytest -x -vv --durations=0 $(or $(T),tests/packages/lifecycle.py)
