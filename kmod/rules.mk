# SPDX-License-Identifier: GPL-2.0
# The kernel module.

KDIR ?= /lib/modules/$(shell uname -r)/build
# Kbuild gives these names a meaning of its own.
KBUILD = $(MAKE) -C $(KDIR) M=$(CURDIR)/kmod O=
unexport O

# "make kernelrelease" in Debian's headers gives 6.1.N, where the modules are in 6.1.0-M-amd64.
KERNEL_RELEASE = $(or $(shell cut -s -d '"' -f 2 "$(KDIR)/include/generated/utsrelease.h" \
	2>/dev/null),$(shell uname -r))

.PHONY: module module-install module-uninstall kernel-headers

kernel-headers:
	@[ -e "$(KDIR)/Makefile" ] || { echo "$(KDIR) has no kernel headers:" \
		"install linux-headers-$$(uname -r), or set KDIR." >&2; exit 1; }

module: kernel-headers ## Build kmod/nvlfabric.ko, for the running kernel or KDIR
	+$(KBUILD) modules

module-install: module ## Install the module, under DESTDIR if that is set
	+$(KBUILD) $(if $(DESTDIR),INSTALL_MOD_PATH=$(abspath $(DESTDIR))) \
		INSTALL_MOD_DIR=updates DEPMOD=true modules_install
	$(if $(DESTDIR),,depmod -a $(KERNEL_RELEASE))

# The kernel's configuration may have had it compressed.
module-uninstall:
	@for module in "$$DESTDIR/lib/modules/$(KERNEL_RELEASE)/updates"/nvlfabric.ko*; do \
		[ -e "$$module" ] || exit 0; rm "$$module" || exit 1; done; \
		$(if $(DESTDIR),,depmod -a $(KERNEL_RELEASE))

clean::
	find kmod tests/fakes/kmod -type f \( -name '*.o' -o -name '*.ko' -o -name '*.mod' -o \
		-name '*.mod.c' -o -name '.*.cmd' -o -name '.*.d' -o -name Module.symvers -o \
		-name modules.order \) -delete
