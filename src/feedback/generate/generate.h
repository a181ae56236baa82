/* SPDX-License-Identifier: MIT
 * Derives LLVM's feedback from counts. */
#pragma once

#include "counts/contexts.h"
#include "feedback/reshape.h"
#include "feedback/summary.h"

struct generate_options {
    bool has_contexts; /* The counts have contexts, and counts_resolve_contexts() has run. */
    bool uses_probes;
    struct profgen_rules rules;
    /* `trim` also applies without contexts. `cold_below` and `base_only` are ignored. */
    struct trim_options cold;

    /* For contexts. */
    struct context_limits limits;
    bool infers_tail_calls; /* Only with probes. */
    bool preinlines;
    bool nests; /* Gives an ordinary profile, with contexts as inlined calls. */
};

/* `f` starts empty. Sorts the counts. Fails with WHET_NOT_FOUND if the sampled code has no lines or
 * probes to count by. */
bool feedback_generate(struct feedback *f, struct counts *counts, struct sites *sites,
                       const struct generate_options *options, whet_error *err);

/* Fills the symbol list with every function of the binary. The names last as long as `code`. */
bool feedback_list_symbols(struct feedback *f, const struct code *code, whet_error *err);
