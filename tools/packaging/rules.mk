# SPDX-License-Identifier: GPL-2.0
# Installing, and the Debian packages. See Documentation/install.md.

PREFIX ?= /usr/local
TEST_PACKAGES += bash-completion mandoc

.PHONY: install install-tools uninstall
install-tools uninstall: export PREFIX := $(PREFIX)

install-tools: ## Install all but the module, under PREFIX (/usr/local) and DESTDIR
	@$(NEED) $(BUILD_PACKAGES)
	@$(MAKE) -s $(SUBMAKE_JOBS) tools
	@tools/packaging/install.sh install $(O)/bin

install: install-tools ## The same and, where the kernel has headers, the module
	@if [ ! -e "$(KDIR)/Makefile" ]; then \
		echo "Installed the programs only: $(KDIR) has no kernel headers."; \
		echo "For the module, install linux-headers-$$(uname -r) or set KDIR."; \
	elif [ -z "$$DESTDIR" ] && [ "$$(id -u)" != 0 ]; then \
		echo "Installed the programs only: for the module, run 'sudo make module-install'."; \
	else $(MAKE) module-install; fi

uninstall: ## Remove what install put there; settings and recordings stay
	@tools/packaging/install.sh uninstall
	@if [ -n "$$DESTDIR" ] || [ "$$(id -u)" = 0 ]; then $(MAKE) module-uninstall; fi

DEB_DIR := build/deb
DEB_PACKAGES := build-essential debhelper dh-dkms fakeroot git lintian
# Ubuntu keeps arm64 in another archive than the one that an amd64 machine knows.
DEB_ARCHS ?= $(sort $(HOST_ARCH) $(shell grep -qx ID=debian /etc/os-release && echo arm64))
DEB_VERSION ?= $(VERSION)
DEB_CROSS = $(filter-out $(HOST_ARCH),$(DEB_ARCHS))

.PHONY: deb
deb: ## Build Debian packages of the programs and the module's source in build/deb
	@$(NEED) $(BUILD_PACKAGES) $(DEB_PACKAGES) \
		$(if $(DEB_CROSS),gcc-aarch64-linux-gnu libc6-dev-arm64-cross debian-archive-keyring)
	@$(if $(DEB_CROSS),$(MAKE) -s $(or $(SYSROOT),$(error An arm64 machine builds for arm64 only)))
	@SYSROOT=$(SYSROOT) tools/packaging/build-debs.sh $(DEB_DIR) $(DEB_VERSION) $(DEB_ARCHS)
