/* SPDX-License-Identifier: GPL-2.0 */
/* Names that libFuzzer, ASan and the linker choose. */
#ifndef NVL_TESTS_FUZZ_LINKAGE_H
#define NVL_TESTS_FUZZ_LINKAGE_H

#include <glob.h>
#include <unistd.h>

#include "base/error.h"
#include "sampling/gather.h"

int LLVMFuzzerInitialize(int *argc, char ***argv);
int LLVMFuzzerTestOneInput(const u8 *data, size_t size);
size_t LLVMFuzzerCustomMutator(u8 *data, size_t size, size_t max_size, unsigned int seed);
size_t LLVMFuzzerMutate(u8 *data, size_t size, size_t max_size);
const char *__asan_default_options(void);

extern const struct fuzz_target *const __start_fuzz_targets[];
extern const struct fuzz_target *const __stop_fuzz_targets[];

/* FUZZ_WRAPPED in rules.mk. */
int __real_nvl_file_read(const char *path, char **text, struct nvl_error *err);
int __wrap_nvl_file_read(const char *path, char **text, struct nvl_error *err);
int __real_glob(const char *pattern, int flags, int (*failed)(const char *, int), glob_t *found);
int __wrap_glob(const char *pattern, int flags, int (*failed)(const char *, int), glob_t *found);
int __wrap_nvl_gather_files(struct nvl_answers *answers, const char *path,
			    const struct nvl_journal_query *query, const struct nvl_args *params,
			    struct nvl_error *err);
struct script *__wrap_script_current(void);
int __wrap_usleep(useconds_t microseconds);

#endif
