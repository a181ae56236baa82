/* SPDX-License-Identifier: MIT
 * The work of `whet profgen`, which a link named llvm-profgen also asks for. */
#pragma once

#include "cli/command.h"
#include "counts/import/load.h"
#include "feedback/generate/generate.h"
#include "feedback/llvm/write.h"

enum profgen_format {
    PROFGEN_LLVM,
    PROFGEN_COUNTS,
    PROFGEN_GCC,
    PROFGEN_BOLT,
};

struct profgen_job {
    struct words inputs;
    const char *binary, *debug_file, *debug_dir, *package, *output;
    enum profgen_format format;
    const char *gcc; /* Its command or version, or NULL for the one that made the binary. */
    unsigned workers;
    bool ignores_probes, lists_symbols, is_quiet;
    /* The job fills in what these point to, and what follows from the binary and the inputs. */
    struct counts_load load;
    struct generate_options generate;
    struct feedback_write_options write;
};

/* Returns the exit status. */
int profgen_run_job(struct profgen_job *job);

bool profgen_write_gcc(const struct profgen_job *job, const struct counts *counts,
                       struct sites *sites, bool is_plain, struct output *out, whet_error *err);

/* Says on standard error how much of the input was used, and why not the rest. */
void profgen_summarize_use(const struct profgen_job *job, bool is_plain);

/* Says whether the samples were enough. */
void profgen_summarize_density(const struct profgen_job *job, const struct feedback *f,
                               double density);
