/* SPDX-License-Identifier: MIT
 * libFuzzer's entry, for the job that $WHET_FUZZ_JOB names. The linker wraps two functions, so that
 * ASan knows where a mapped file ends, and so that no threads start. */
#include <sanitizer/asan_interface.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/pool.h"
#include "job.h"

bool map_guarded(const char *path, whet_bytes *out, whet_error *err) __asm__("__wrap_file_map");
struct pool *open_lone_pool(unsigned workers, whet_error *err) __asm__("__wrap_pool_open");
bool real_file_map(const char *path, whet_bytes *out, whet_error *err) __asm__("__real_file_map");
struct pool *real_pool_open(unsigned workers, whet_error *err) __asm__("__real_pool_open");
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* ASan takes the poison off when the page is unmapped. Reading the system's debug files would take
 * nearly all of each run. */
bool map_guarded(const char *path, whet_bytes *out, whet_error *err)
{
    if (bytes_starts_with(bytes_of(path), "/usr/lib/debug/"))
        path = "";
    bool ok = real_file_map(path, out, err);
    if (out->size)
        __asan_poison_memory_region(out->data + out->size, -out->size % (size_t)getpagesize());
    return ok;
}

struct pool *open_lone_pool(unsigned workers, whet_error *err)
{
    (void)workers;
    return real_pool_open(1, err);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    static struct job job;
    if (!job.count)
        job_open(&job, getenv("WHET_FUZZ_JOB"));
    job_set_input(&job, (whet_bytes){data, size});
    for (size_t i = 0; i < job.count; i++)
        if (job_run(&job, i, "/dev/null") > EXIT_FAILURE)
            abort();
    return 0;
}
