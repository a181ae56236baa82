/* SPDX-License-Identifier: MIT
 * Each compiler's flags for each build, and how they reach it past any build system. */
#pragma once

#include "elf/compiler.h"
#include "pgo/pgo.h"
#include "pgo/step.h"

struct toolchain {
    enum compiler compiler;
    unsigned version; /* The major one, of clang or GCC. */
    enum pgo_mode mode;
    enum pgo_counting counting;
    bool is_flow_sensitive; /* As a binary from production was built. */
    bool bolt;
    bool has_debug_info; /* The baseline has it, or may have had it moved to another file. */
    /* rustc's spellings of the flags for sample profiles. It may lack the first. */
    const char *rustc_debug_flag, *rustc_profile_flag;
};

/* Sets the compiler and its version, from what it left in a binary. */
bool toolchain_identify(struct toolchain *toolchain, struct elf *binary, whet_error *err);

/* Asks rustc, if sample profiles are for it, what it calls their flags. `build` is the user's line.
 */
bool toolchain_ask_rustc(struct toolchain *toolchain, struct steps *steps, const char *build,
                         whet_error *err);

const char *toolchain_name(const struct toolchain *toolchain);

enum {
    FIRST_CLANG_WITH_PROBES = 16, /* In the encoding that whet reads. */
};

bool toolchain_has_probes(const struct toolchain *toolchain);

/* What the profile is called. */
const char *toolchain_profile_name(const struct toolchain *toolchain);

/* Words with a space between them. `profile` is where an instrumented program writes, or what the
 * compiler reads. */
struct build_flags {
    const char *compile, *link;
    bool needs_symbols; /* So the build's own -s is dropped. */
};

struct build_flags toolchain_training_flags(const struct toolchain *toolchain, struct steps *steps,
                                            const char *profile);
struct build_flags toolchain_final_flags(const struct toolchain *toolchain, struct steps *steps,
                                         const char *profile);

/* The final flags as a line of shell words, for users to add after their own. */
const char *toolchain_flags_for_user(const struct toolchain *toolchain, struct steps *steps,
                                     const char *profile);

/* Sets `*prelude` to lines of shell after which any build uses the flags. */
bool toolchain_inject(const struct toolchain *toolchain, struct steps *steps,
                      struct build_flags flags, const char **prelude, whet_error *err);

/* Whether the binary lacks the trace that injected flags leave, where they leave any. */
bool toolchain_missed_flags(const struct toolchain *toolchain, const struct elf *binary);

/* Adds to `err` how to make the flags reach the compiler, and is false. */
bool toolchain_add_remedy(const struct toolchain *toolchain, whet_error *err);

/* A line of shell that makes a profile of what instrumented runs wrote. */
const char *toolchain_merge_line(const struct toolchain *toolchain, struct steps *steps,
                                 const char *raw, const char *profile);
