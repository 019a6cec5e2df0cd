/* SPDX-License-Identifier: GPL-2.0 */
/* Modules, files and time. A helper that cannot do its job says why and aborts the test. */
#ifndef SELFTESTS_HOST_H
#define SELFTESTS_HOST_H

#include <stdbool.h>
#include <stdint.h>

#define CLASS "/sys/class/nvlfabric/"
#define REMOTE_CLASS "/sys/class/nvlfabric_remote/"
#define PARAMETERS "/sys/module/nvlfabric/parameters/"
#define FAKE_PARAMETERS "/sys/module/nvlfabric_fake/parameters/"

/* How long to wait for what must happen. Emulated guests on busy machines are slow. */
#define PATIENCE_MS 60000

#define NOBODY 65534

__attribute__((noreturn, format(printf, 1, 2))) void die(const char *format, ...);
/* The result lasts for the next few calls. */
__attribute__((format(printf, 1, 2))) const char *fmt(const char *format, ...);

/* Whether $NVLFABRIC_KO and $NVLFABRIC_FAKE_KO name modules to load, as only in a guest. */
bool in_test_guest(void);
int try_load_module(const char *parameters);
void load_module(const char *parameters);
void load_fake(const char *parameters);
void unload_module(void);
void unload_all(void);
void remove_pci_device(const char *address);
void rescan_pci(void);

/* A file's line without its newline, or the error's name, such as "<ENODATA>". As fmt(). */
const char *cat(const char *path);
uint64_t cat_number(const char *path);
/* 0 or -errno. */
int put(const char *path, const char *text);
/* The names in a directory, sorted and separated by spaces. As fmt(). */
const char *ls(const char *path);
unsigned int count_entries(const char *path);
/* Call @visit for each file and link of each device in a class; the driver core's are skipped. */
void walk_class(const char *class, void (*visit)(const char *path, void *arg), void *arg);

uint64_t now_ms(void);
/* Pause, and say whether PATIENCE_MS since @start_ms has yet to run out. */
bool keep_waiting(uint64_t start_ms);
/* Wait until cat() gives @text, and return what it gave last. */
const char *await(const char *path, const char *text);

void become_nobody(void);

#endif /* SELFTESTS_HOST_H */
