# SPDX-License-Identifier: GPL-2.0
# The tarballs that need nothing of the host but glibc. See Documentation/install.md.

DIST_GLIBC := 2.34
DIST_ARCHS ?= x86_64 aarch64
DIST_DIR := build/dist
DIST_SOURCE := tools/packaging/dist

debian_arch = $(if $(filter aarch64,$(1)),arm64,amd64)
dist_compiler = $(if $(filter $(HOST_ARCH),$(call debian_arch,$(1))),gcc,gcc-$(subst _,-,$(1))-linux-gnu)
DIST_PACKAGES = pkg-config debian-archive-keyring \
	$(foreach arch,$(DIST_ARCHS),$(call dist_compiler,$(arch)))

# Always Debian 12's libraries: those of a later release need a later glibc.
$(CACHE)/dist-sysroot-x86_64 $(CACHE)/dist-sysroot-aarch64: $(CACHE)/dist-sysroot-%: FORCE
	$(call if_changed,FETCH,tests/vm/fetch-sysroot.sh $@ bookworm $(call debian_arch,$*) \
		$(filter lib%,$(BUILD_PACKAGES)) base-files ncurses-base \
		zlib1g-dev libbz2-dev liblzma-dev nettle-dev)

# $(call for_dist,ARCH): the settings of a make that builds for that tarball.
for_dist = DIST_ARCH=$(1) O=$(DIST_DIR)/$(1) SANITIZE=

.PHONY: dist dist-x86_64 dist-aarch64 dist-tarball
dist: ## Build tarballs for x86-64 and arm64 that need only glibc, in build/dist
	@$(NEED) $(DIST_PACKAGES)
	@$(MAKE) -s $(SUBMAKE_JOBS) $(DIST_ARCHS:%=dist-%)
	@ls $(DIST_ARCHS:%=$(DIST_DIR)/nvlfabric-$(VERSION)-%.tar.gz)

dist-x86_64 dist-aarch64: dist-%: $(CACHE)/dist-sysroot-%
	@$(MAKE) $(call for_dist,$*) dist-tarball

ifdef DIST_ARCH
DIST_SYSROOT := $(abspath $(CACHE))/dist-sysroot-$(DIST_ARCH)
DIST_LIBRARIES := $(DIST_SYSROOT)/usr/lib/$(DIST_ARCH)-linux-gnu

# With --sysroot alone, gcc would still look at this machine's own C library first.
override CC := $(DIST_ARCH)-linux-gnu-gcc --sysroot=$(DIST_SYSROOT) -B$(DIST_LIBRARIES) \
	-isystem $(DIST_SYSROOT)/usr/include
override PKG_CONFIG := env PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR=$(DIST_SYSROOT) \
	PKG_CONFIG_LIBDIR=$(DIST_LIBRARIES)/pkgconfig:$(DIST_SYSROOT)/usr/share/pkgconfig pkg-config
override CPPFLAGS := -D_FORTIFY_SOURCE=2
override CFLAGS := -O2 -fstack-protector-strong
override LDFLAGS := -Wl,-z,relro,-z,now -Wl,-rpath-link,$(DIST_LIBRARIES)
override LDLIBS :=

# The old kind of search path, DT_RPATH, also serves the libraries' own needs, so they are shipped
# unchanged. It comes before LD_LIBRARY_PATH, and programs that we start do not inherit it.
DIST_PROGRAMS := $(PROGRAMS:%=$(O)/bin/%)
$(DIST_PROGRAMS): override LDFLAGS += -Wl,--disable-new-dtags,-rpath,'$$ORIGIN/../lib'
$(O)/bin/nvltop: $(O)/obj/$(DIST_SOURCE)/terminfo.o

# Debian's own builds of these two need glibc 2.36, and its libarchive needs 35 MB of libxml2 and
# ICU. So we link our own from the static libraries, with only what the .map file exports.
DIST_RELINKED := $(O)/lib/libarchive.so.13 $(O)/lib/libexpat.so.1
DIST_RELINK = $(CC) $(LDFLAGS) -shared -s -fPIC -O2 $(WARNINGS) -o $@ $(filter %.c,$^) \
	-Wl,-soname,$(@F),--version-script,$(filter %.map,$^),-Bsymbolic,-z,defs \
	-Wl,--gc-sections,--as-needed -Wl,--whole-archive $(filter %.a,$^) -Wl,--no-whole-archive

$(O)/lib/libarchive.so.13: $(DIST_LIBRARIES)/libarchive.a $(DIST_SOURCE)/libarchive.map
$(O)/lib/libarchive.so.13: DIST_RELINK += -lz -lbz2 -llzma -lzstd -lnettle
$(O)/lib/libexpat.so.1: $(DIST_LIBRARIES)/libexpat.a $(DIST_SOURCE)/libexpat.map
# A package's files have the time of its build, but the DEBIAN folder has the time of the download.
$(DIST_RELINKED): $(DIST_SOURCE)/arc4random.c $(DIST_SYSROOT)/DEBIAN FORCE
	$(call if_changed,LD,$(DIST_RELINK))

dist-tarball: $(DIST_PROGRAMS) $(DIST_RELINKED)
	@$(DIST_SOURCE)/pack.sh $(O) $(DIST_SYSROOT) $(DIST_ARCH) $(VERSION) $(DIST_GLIBC)
endif
