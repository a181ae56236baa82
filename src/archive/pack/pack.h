/* SPDX-License-Identifier: MIT
 * The job that packs a recording with the files that name its samples. It finds those files as a
 * report would, so a report of the archive on any machine equals one of the recording on this. */
#pragma once

#include "archive/pack/writer.h"
#include "elf/search/locate.h"

struct archive_options {
    const char *recording; /* perf.data or an archive; "-" is standard input. */
    struct elf_search search;
    enum archive_compression compression;
    bool omits_debug_files;        /* Separate, supplementary and split ones, and vmlinux. */
    const whet_warnings *warnings; /* Gets each file that is needed and was not found. */
};

struct archive_result {
    size_t binaries, debug_files, perf_maps;
    bool has_kernel_symbols;
    uint64_t content_bytes, written_bytes;
};

/* The caller finishes or discards `out`. */
bool archive_pack(const struct archive_options *options, struct output *out,
                  struct archive_result *result, whet_error *err);
