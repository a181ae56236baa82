/* SPDX-License-Identifier: MIT
 * Each compiler's flags for each build, and how the flags get past any build system. */
#pragma once

#include "elf/compiler.h"
#include "pgo/pgo.h"
#include "pgo/step.h"

struct toolchain {
    enum compiler compiler;
    unsigned version; /* The major version of clang or GCC. */
    enum pgo_mode mode;
    enum pgo_counting counting;
    bool is_flow_sensitive; /* The recorded binary has flow-sensitive discriminators. */
    bool bolt;
    bool has_debug_info; /* The baseline has debug info, or may have it in another file. */
    /* rustc's spellings of the flags for sample profiles. `rustc_debug_flag` may be NULL. */
    const char *rustc_debug_flag, *rustc_profile_flag;
};

/* Sets the compiler and its version, from what the compiler left in `binary`. */
bool toolchain_identify(struct toolchain *toolchain, struct elf *binary, whet_error *err);

/* Asks rustc how it spells its sample-profile flags, if needed. `build` is the user's command. */
bool toolchain_ask_rustc(struct toolchain *toolchain, struct steps *steps, const char *build,
                         whet_error *err);

/* The profile's file name. */
const char *toolchain_profile_name(const struct toolchain *toolchain);

struct build_flags {
    const char *compile, *link; /* Words with spaces between them. */
    bool needs_symbols;         /* The build's own flags that strip symbols are dropped. */
};

/* `profile` is where an instrumented program writes, or what the compiler reads. */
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

/* What the user can do to make the flags reach the compiler. */
const char *toolchain_remedy(const struct toolchain *toolchain, struct steps *steps);

/* A line of shell that makes a profile of what instrumented runs wrote. */
const char *toolchain_merge_line(const struct toolchain *toolchain, struct steps *steps,
                                 const char *raw, const char *profile);

#define GCDA_LOCATOR "locate.sh"

/* Writes the script that GCC runs by -wrapper to find its .gcda files. `profile` is their folder,
 * relative to the work folder. */
bool gcda_write_locator(struct steps *steps, const char *profile, whet_error *err);
