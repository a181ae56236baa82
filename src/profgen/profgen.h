/* SPDX-License-Identifier: MIT
 * The job that turns recordings of a binary into feedback for a compiler, or into counts:
 *
 *     struct profgen_options options = {PROFGEN_DEFAULTS, .binary = "server",
 *                                       .recordings = paths, .recording_count = 1};
 *     struct profgen_result result;
 *     bool ok = profgen_run(&options, out, &result, err); */
#pragma once

#include "counts/import/load.h"
#include "feedback/generate/generate.h"
#include "feedback/llvm/write.h"
#include "feedback/reconstruct/places.h"

enum profgen_format {
    PROFGEN_LLVM,
    PROFGEN_COUNTS,
    PROFGEN_GCC,
    PROFGEN_BOLT,
    PROFGEN_PLACES, /* Writes nothing, but adds to the options' `places`. */
    /* Only fills the result, to tell whether there are enough samples yet. It finds the density
     * that PROFGEN_LLVM would, unless the samples are plain. */
    PROFGEN_NOTHING,
};

struct profgen_result {
    struct sample_tally tally;
    bool is_plain; /* No sample had branches, so counts are estimated from time. */
    /* After a failure, these tell whether the cause was that no sample shows the binary running, or
     * that the sampled code has neither lines nor probes to make LLVM's feedback from. */
    bool lacks_samples, lacks_source;

    /* The feedback that was written, for LLVM or GCC. */
    size_t functions; /* With `has_contexts`, the number of contexts. */
    bool has_contexts, uses_probes;
    double density; /* See feedback_density(). */
    unsigned gcc_release;
};

struct profgen_options {
    /* perf.data, archives, perf script text or counts; "-" is standard input. */
    char *const *recordings;
    size_t recording_count;
    /* A file; or else the recorded path, file name or build id of a binary in an archive. */
    const char *binary;
    bool prefers_archived; /* An archive's binary of the same file name comes before the file. */
    const char *debug_file, *package; /* The binary's DWARF and its .dwp, or NULL to search. */
    struct elf_search search;
    uint64_t pid; /* The only process to count, or 0. */
    enum counts_contexts contexts;
    enum counts_origin origin; /* Of the addresses in counts files, read or written. */
    const struct profgen_rules *rules;

    enum profgen_format format;
    struct place_counts *places;
    const char *gcc; /* A command or a version, or NULL for the GCC that compiled the binary. */
    bool ignores_probes, lists_symbols;
    /* The job supplies `rules`, `has_contexts` and `uses_probes`. */
    struct generate_options generate;
    struct feedback_write_options write; /* The job supplies the pool. */

    uint64_t workers; /* 0 for one on each processor. */
    const whet_warnings *warnings;
    /* If not NULL, is called once the recordings are read, with `tally` and `is_plain` set. */
    void (*on_loaded)(const struct profgen_result *result);
};

#define PROFGEN_DEFAULTS                                                                           \
    .rules = &profgen_own_rules,                                                                   \
    .generate.limits = {.longest_cycle = SIZE_MAX, .most_callers = CONTEXT_MOST_CALLERS},          \
    .generate.infers_tail_calls = true, .generate.preinlines = true, .generate.nests = true

/* Opens the options' binary as the job does. `code` starts zeroed; close it even after a failure.
 */
bool profgen_open_binary(const struct profgen_options *options, struct code *code, whet_error *err);

/* The caller finishes or discards `out`, which is NULL for PROFGEN_NOTHING. After a failure,
 * `result` holds what was known by then. */
bool profgen_run(const struct profgen_options *options, struct output *out,
                 struct profgen_result *result, whet_error *err);

/* As profgen_run(), for one profile of several binaries that a build makes. The options' `binary`
 * is not used. A binary without samples or source is left out, unless all are. The result is that
 * of the binary with the most samples. BOLT's profile and counts are only ever of one binary. */
bool profgen_run_several(const struct profgen_options *options, char *const *binaries, size_t count,
                         struct output *out, struct profgen_result *result, whet_error *err);

/* Warns if the result has a density that is too low. profgen_run() leaves this to its caller, who
 * may rather record more. */
void profgen_warn_of_density(const struct profgen_result *result, const whet_warnings *warnings);
