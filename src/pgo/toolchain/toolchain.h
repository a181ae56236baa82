/* SPDX-License-Identifier: MIT
 * What is known of the user's compiler, its flags for each build, and how the flags get past any
 * build system. */
#pragma once

#include "elf/compiler.h"
#include "pgo/pgo.h"
#include "pgo/step.h"

/* Where a recipe's feedback comes from. */
enum feedback_source {
    SOURCE_COUNTERS,       /* The compiler's instrumentation. */
    SOURCE_RECONSTRUCTED,  /* Samples, written as those counts. */
    SOURCE_SAMPLE_PROFILE, /* Samples, in the compiler's own format for them. */
};

/* What a recipe adds to feedback. None changes what a correct program computes, or the instructions
 * that it may use. */
enum {
    EXTRA_LTO = 1 << 0,
    EXTRA_INLINING = 1 << 1,    /* The limits of GCC's -O3. */
    EXTRA_NO_PLT = 1 << 2,      /* Calls to shared libraries go straight through the GOT. */
    EXTRA_PLACEMENT = 1 << 3,   /* LLVM's ext-TSP order of basic blocks. */
    EXTRA_SECOND_PASS = 1 << 4, /* clang's context-sensitive counts, taken after inlining. */
    EXTRA_BOLT = 1 << 5,
};

struct recipe {
    enum feedback_source source;
    unsigned extras;
};

struct toolchain {
    enum compiler compiler;
    unsigned version;           /* The major version of clang or GCC. */
    unsigned llvm_version;      /* That of clang's or rustc's LLVM; 0 if unknown. */
    enum pgo_counting counting; /* Of a sample profile, so never PGO_BEST. */
    bool is_flow_sensitive;     /* The recorded binary has flow-sensitive discriminators. */
    bool has_debug_info;        /* The baseline has debug info, or may have it in another file. */
    bool is_large;              /* Too large to optimize as one module. */
    bool has_lld;
    /* rustc's spellings of the flags for sample profiles. Either may be NULL. */
    const char *rustc_debug_flag, *rustc_profile_flag;
    bool has_legacy_names; /* The recorded binary's symbols are not in Rust's v0 form. */
    /* See inject_try_second_route(). */
    bool takes_second_route;
    const char *binary; /* Its path may name Cargo's target. */
};

/* Whether the binary has over 4 MB of code. */
bool toolchain_is_large(const struct elf *binary);

/* Sets what follows from the binary. The compiler is COMPILER_UNKNOWN if the binary does not say.
 */
bool toolchain_identify(struct toolchain *toolchain, struct elf *binary, whet_error *err);

/* Sets what must be asked of the tools. `build` is the user's command. */
bool toolchain_ask(struct toolchain *toolchain, struct steps *steps, const char *build,
                   whet_error *err);

/* Whether the compiler can print the graphs that reconstruction and staleness go by. */
bool toolchain_has_graphs(const struct toolchain *toolchain);

/* Shell that sets $profdata to the llvm-profdata of the compiler's LLVM, or fails and says why. */
const char *toolchain_find_profdata(const struct toolchain *toolchain, struct steps *steps);

/* Folders of the work folder. */
#define TOOLCHAIN_GRAPHS "graphs" /* What the compiler prints of its functions. */
#define TOOLCHAIN_LINKED "linked" /* Copies of what the linker wrote, before any stripping. */
/* A link in the work folder to saved feedback. GCC gets it by a path that is the same in each job,
 * since GCC's debug info records its flags. */
#define TOOLCHAIN_SAVED "saved"
#define TOOLCHAIN_SAVED_FOR_GCC "/proc/self/fd/9"
#define TOOLCHAIN_SAVED_READ "saved-was-read" /* A file that GCC's wrapper then makes. */

/* What GCC writes to TOOLCHAIN_GRAPHS for each object, under the name of its counts. */
enum gcc_report {
    GCC_REPORT_NONE,
    GCC_REPORT_NOTES,
    GCC_REPORT_GRAPHS, /* The notes, and a dump with each statement. */
    GCC_REPORT_USE,    /* A dump that says which functions had counts. */
};

struct build_flags {
    const char *compile, *link; /* Words with spaces between them; `link` is of -Wl options. */
    bool needs_symbols;         /* The build may not strip what it links. */
    bool links_whole_crates;    /* Cargo's programs get -Clto, which other crates must not. */
    enum gcc_report report;
};

/* The profile's file name. */
const char *flags_profile_name(const struct toolchain *toolchain, enum feedback_source source);

/* The extras that the compiler has, most promising first, and then 0. */
const unsigned *flags_extras(const struct toolchain *toolchain);

/* For the build that is run to gather feedback. Counters are written to the folder `raw`. */
struct build_flags flags_for_training(const struct toolchain *toolchain, struct steps *steps,
                                      struct recipe recipe, const char *raw);

/* For the build that only prints its graphs. */
struct build_flags flags_for_graphs(const struct toolchain *toolchain, struct steps *steps,
                                    struct recipe recipe);

struct build_flags flags_for_optimizing(const struct toolchain *toolchain, struct steps *steps,
                                        struct recipe recipe, const char *profile);

/* Keeps clang from warning that one of these flags is unused, as when it only links. From version
 * 14 it still warns of the build's own, which is how a build probes for a flag. */
const char *flags_allow_unused(const struct toolchain *toolchain, struct steps *steps,
                               const char *flags);

/* The optimizing flags as a line of shell words, for users to add after their own. */
const char *flags_for_user(const struct toolchain *toolchain, struct steps *steps,
                           struct recipe recipe, const char *profile);

/* Flags that make LLVM print modules, or only those with one of the named functions, to
 * TOOLCHAIN_GRAPHS. */
const char *flags_for_printing(const struct toolchain *toolchain, struct steps *steps,
                               const char *after_passes, const char *functions);

#define FLAGS_RECORD "-frecord-gcc-switches"
#define FLAGS_RELOCATIONS "-Wl,--emit-relocs"

/* Sets `*prelude` to lines of shell after which any build uses the flags. With an unknown compiler,
 * only `needs_symbols` has effect. */
bool inject_flags(const struct toolchain *toolchain, struct steps *steps, struct build_flags flags,
                  const char **prelude, whet_error *err);

/* Call this if flags did not reach the compiler. Returns whether inject_flags() will now go another
 * way: for a Cargo project with flags of its own for the target, and for a GCC that was moved from
 * where it was built for, which looks at COMPILER_PATH too late. */
bool inject_try_second_route(struct toolchain *toolchain);

/* What the user can do to make the flags reach the compiler. */
const char *inject_remedy(const struct toolchain *toolchain, struct steps *steps);

#define GCDA_LOCATOR "locate.sh"

/* Shell that sets $path to the absolute path of the counts of the object that GCC's compiler is
 * making, and defines name_of() to give such a path's name in a profile's folder. */
extern const char gcda_naming[];

/* Moves the counts and notes of TOOLCHAIN_GRAPHS into the new folder `profile`, and adds the
 * script that GCC runs by -wrapper to find them. Fails with WHET_NOT_FOUND if there is none. */
bool gcda_collect(struct steps *steps, const char *profile, whet_error *err);
