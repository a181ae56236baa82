/* SPDX-License-Identifier: MIT
 * The flags of clang, GCC, rustc and Go, for each recipe and each of its builds. */
#include "base/scan.h"
#include "pgo/toolchain/toolchain.h"

#define CLANG_LINES "-gline-tables-only"
/* Without these, a static function's counts are tied to its file's path. */
#define CLANG_PORTABLE_NAMES " -mllvm -static-func-full-module-prefix=false"
#define GCC_PORTABLE_NAMES " --param=profile-func-internal-id=1"

/* Reconstruction is truer where the optimizer has not merged code from different places, or turned
 * branches into arithmetic. */
#define LLVM_KEEP_PLACES                                                                           \
    "-enable-tail-merge=false -sink-common-insts=false -hoist-common-insts=false "                 \
    "-two-entry-phi-node-folding-threshold=0 -phi-node-folding-threshold=0 "                       \
    "-speculate-one-expensive-inst=false -bonus-inst-threshold=0 -jump-threading-threshold=0 "     \
    "-switch-to-lookup=false -disable-loop-idiom-all -unroll-runtime=false"
#define GCC_KEEP_PLACES                                                                            \
    " -fno-crossjumping -fno-tree-tail-merge -fno-partial-inlining -fno-ipa-icf "                  \
    "-fno-if-conversion -fno-if-conversion2 -fno-ssa-phiopt -fno-code-hoisting -fno-tree-sink "    \
    "-fno-thread-jumps -fno-tree-loop-distribute-patterns"

/* Unlike -O3 itself, these leave alone what the build chose for each file, such as -Ofast. */
#define GCC_O3_INLINING                                                                            \
    " --param=max-inline-insns-auto=30 --param=max-inline-insns-single=200 "                       \
    "--param=inline-heuristics-hint-percent=600 --param=inline-min-speedup=15"

/* A rustc that takes -Z flags may name symbols differently. */
#define RUSTC_LEGACY_NAMES " -Zunstable-options -Csymbol-mangling-version=legacy"

#define EXT_TSP "-enable-ext-tsp-block-placement"

const char *flags_profile_name(const struct toolchain *t, enum feedback_source source)
{
    bool is_counts = source != SOURCE_SAMPLE_PROFILE;
    if (t->compiler == COMPILER_GO)
        return "default.pgo";
    if (t->compiler == COMPILER_GCC)
        return is_counts ? "profile.gcda" : "profile.afdo";
    return is_counts ? "profile.profdata" : "profile.prof";
}

const unsigned *flags_extras(const struct toolchain *t)
{
    static const unsigned extras[][5] = {
        [COMPILER_CLANG] = {EXTRA_LTO, EXTRA_NO_PLT, EXTRA_PLACEMENT, EXTRA_SECOND_PASS},
        [COMPILER_GCC] = {EXTRA_LTO, EXTRA_INLINING, EXTRA_NO_PLT},
        [COMPILER_RUSTC] = {EXTRA_LTO, EXTRA_PLACEMENT},
        [COMPILER_GO] = {0},
    };
    bool lacks_fat_objects = t->compiler == COMPILER_CLANG && t->version < 18;
    return extras[t->compiler] + lacks_fat_objects;
}

/* Passes each word of `options` on to LLVM. */
static const char *for_llvm(const struct toolchain *t, struct steps *steps, const char *options)
{
    const char *flags = "", *prefix = t->compiler == COMPILER_RUSTC ? "-Cllvm-args=" : "-mllvm ";
    whet_bytes rest = bytes_of(options);
    for (whet_bytes word; scan_word(&rest, &word);)
        flags = steps_text(steps, "%s %s%.*s", flags, prefix, BYTES(word));
    return flags;
}

/* Flags that tie machine code to the source. None of them may lower the build's own level of debug
 * info. GCC's -g never does, and clang's flag is put first; but rustc obeys the last level, and
 * Cargo puts ours last. */
static const char *place_flags(const struct toolchain *t, struct steps *steps,
                               enum feedback_source source)
{
    bool is_own_format = source == SOURCE_SAMPLE_PROFILE;
    if (t->compiler == COMPILER_GCC)
        return "-g";
    if (t->compiler == COMPILER_RUSTC)
        return steps_text(steps, "-Cdebuginfo=%d%s %s", t->has_debug_info ? 2 : 1,
                          is_own_format && t->has_legacy_names ? RUSTC_LEGACY_NAMES : "",
                          is_own_format && t->rustc_debug_flag ? t->rustc_debug_flag : "");
    return is_own_format && t->counting != PGO_LINES ? CLANG_LINES " -fpseudo-probe-for-profiling"
                                                     : CLANG_LINES " -fdebug-info-for-profiling";
}

static const char *recording_flag(const struct toolchain *t)
{
    return t->compiler <= COMPILER_GCC ? " " FLAGS_RECORD : "";
}

/* rustc names and inlines functions by codegen unit, so its counts fit only one number of those. */
static const char *unit_flags(const struct toolchain *t, struct recipe recipe)
{
    return t->compiler == COMPILER_RUSTC && recipe.extras & EXTRA_LTO ? " -Ccodegen-units=1" : "";
}

static struct build_flags counting_flags(const struct toolchain *t, struct steps *steps,
                                         struct recipe recipe, const char *raw)
{
    if (t->compiler == COMPILER_RUSTC)
        return (struct build_flags){
            .compile = steps_text(steps, "-Cprofile-generate=%s%s", raw, unit_flags(t, recipe)),
            .link = ""};
    bool is_gcc = t->compiler == COMPILER_GCC;
    return (struct build_flags){
        .compile = steps_text(steps, "-fprofile-generate=%s%s " FLAGS_RECORD, raw,
                              is_gcc ? GCC_PORTABLE_NAMES : CLANG_PORTABLE_NAMES),
        .link = is_gcc ? "-lgcov -lgcc -lc" : "",
        .report = is_gcc && toolchain_has_graphs(t) ? GCC_REPORT_NOTES : GCC_REPORT_NONE};
}

struct build_flags flags_for_training(const struct toolchain *t, struct steps *steps,
                                      struct recipe recipe, const char *raw)
{
    if (recipe.source == SOURCE_COUNTERS)
        return counting_flags(t, steps, recipe, raw);
    bool is_reconstructed = recipe.source == SOURCE_RECONSTRUCTED;
    const char *keep = !is_reconstructed             ? ""
                       : t->compiler == COMPILER_GCC ? GCC_KEEP_PLACES
                                                     : for_llvm(t, steps, LLVM_KEEP_PLACES);
    return (struct build_flags){
        .compile =
            steps_text(steps, "%s%s%s%s", place_flags(t, steps, recipe.source), keep,
                       recording_flag(t), t->compiler == COMPILER_RUSTC ? " -Cstrip=none" : ""),
        .link = "",
        .needs_symbols = true};
}

const char *flags_for_printing(const struct toolchain *t, struct steps *steps,
                               const char *after_passes, const char *functions)
{
    return for_llvm(t, steps,
                    steps_text(steps, "-print-after=%s -ir-dump-directory=%s%s%s", after_passes,
                               steps_path(steps, TOOLCHAIN_GRAPHS),
                               functions ? " -print-module-scope -filter-print-funcs=" : "",
                               functions ? functions : ""));
}

struct build_flags flags_for_graphs(const struct toolchain *t, struct steps *steps,
                                    struct recipe recipe)
{
    struct build_flags flags = counting_flags(t, steps, recipe, steps_path(steps, "unused"));
    if (t->compiler == COMPILER_GCC) {
        flags.report = GCC_REPORT_GRAPHS;
        return flags;
    }
    /* From LLVM 19, the pass goes by its second name. */
    flags.compile =
        steps_text(steps, "%s %s%s", place_flags(t, steps, recipe.source), flags.compile,
                   flags_for_printing(t, steps, "pgo-instr-gen,ctx-instr-gen", NULL));
    return flags;
}

static const char *feedback_flags(const struct toolchain *t, struct steps *steps,
                                  enum feedback_source source, const char *profile)
{
    const char *places = place_flags(t, steps, source);
    bool is_counts = source != SOURCE_SAMPLE_PROFILE;
    switch (t->compiler) {
    case COMPILER_CLANG:
        if (is_counts)
            return steps_text(steps, "-fprofile-use=%s -Wno-error=backend-plugin%s", profile,
                              CLANG_PORTABLE_NAMES);
        return steps_text(steps, "%s -fprofile-sample-use=%s -Wno-error=backend-plugin%s%s", places,
                          profile, t->version >= 15 ? " -fsample-profile-use-profi" : "",
                          t->is_flow_sensitive ? " -mllvm -enable-fs-discriminator" : "");
    case COMPILER_GCC:
        if (!is_counts)
            return steps_text(steps, "%s -fauto-profile=%s", places, profile);
        return steps_text(steps, "-fprofile-use=%s -fprofile-correction%s%s", profile,
                          GCC_PORTABLE_NAMES,
                          source == SOURCE_RECONSTRUCTED ? " -Wno-missing-profile" : "");
    case COMPILER_RUSTC:
        if (is_counts)
            return steps_text(steps, "-Cprofile-use=%s", profile);
        return steps_text(steps, "%s %s=%s%s", places, t->rustc_profile_flag, profile,
                          for_llvm(t, steps, "-sample-profile-use-profi " EXT_TSP));
    default:
        return steps_text(steps, "-pgo=%s", profile);
    }
}

/* Objects keep their machine code too. A configure script that looks inside one would otherwise get
 * a wrong answer, and another compiler could not link an archive of them. */
static const char *lto_flags(const struct toolchain *t, struct steps *steps)
{
    if (t->compiler == COMPILER_RUSTC)
        return " -Cembed-bitcode=yes";
    if (t->compiler == COMPILER_GCC)
        return " -flto=auto -ffat-lto-objects";
    return steps_text(steps, " -flto=%s -ffat-lto-objects%s", t->is_large ? "thin" : "full",
                      t->has_lld ? " -fuse-ld=lld" : "");
}

struct build_flags flags_for_optimizing(const struct toolchain *t, struct steps *steps,
                                        struct recipe recipe, const char *profile)
{
    unsigned extras = recipe.extras;
    bool is_rust = t->compiler == COMPILER_RUSTC, is_for_bolt = extras & EXTRA_BOLT;
    bool places_at_link = extras & EXTRA_PLACEMENT && extras & EXTRA_LTO && !is_rust;
    /* BOLT needs relocations and symbols, and GCC's functions in one piece. */
    const char *for_bolt = is_rust ? " -Cstrip=none -Clink-arg=" FLAGS_RELOCATIONS
                           : t->compiler == COMPILER_GCC ? " -fno-reorder-blocks-and-partition"
                                                         : "";
    return (struct build_flags){
        .compile = steps_text(steps, "%s%s%s%s%s%s%s%s",
                              feedback_flags(t, steps, recipe.source, profile), recording_flag(t),
                              unit_flags(t, recipe), extras & EXTRA_LTO ? lto_flags(t, steps) : "",
                              extras & EXTRA_INLINING ? GCC_O3_INLINING : "",
                              extras & EXTRA_NO_PLT ? " -fno-plt" : "",
                              extras & EXTRA_PLACEMENT ? for_llvm(t, steps, EXT_TSP) : "",
                              is_for_bolt ? for_bolt : ""),
        .link = steps_text(steps, "%s%s", places_at_link ? " -Wl,-plugin-opt=" EXT_TSP : "",
                           is_for_bolt && !is_rust ? " " FLAGS_RELOCATIONS : ""),
        .needs_symbols = is_for_bolt,
        .links_whole_crates = is_rust && extras & EXTRA_LTO};
}

const char *flags_allow_unused(const struct toolchain *t, struct steps *steps, const char *flags)
{
    return t->version < 14
               ? steps_text(steps, "%s -Qunused-arguments", flags)
               : steps_text(steps, "--start-no-unused-arguments %s --end-no-unused-arguments",
                            flags);
}

const char *flags_for_user(const struct toolchain *t, struct steps *steps, struct recipe recipe,
                           const char *profile)
{
    struct build_flags flags = flags_for_optimizing(t, steps, recipe, steps_quote(steps, profile));
    whet_bytes rest = bytes_of(flags.compile);
    /* Added after the user's own -g, -gline-tables-only would lower the level of debug info. */
    const char *level = scan_text(&rest, CLANG_LINES) ? "-g" : "";
    const char *line = steps_text(steps, "%s%.*s%s", level, BYTES(rest), flags.link);
    if (t->compiler == COMPILER_CLANG)
        return steps_text(steps, "%s\n", flags_allow_unused(t, steps, line));
    if (t->compiler != COMPILER_GCC || recipe.source == SOURCE_SAMPLE_PROFILE)
        return steps_text(steps, "%s\n", line);
    /* A comma would split the argument of -wrapper. */
    const char *locator = steps_text(steps, "sh,%s/" GCDA_LOCATOR, profile);
    bool locates = !strchr(profile, ',');
    return steps_text(steps, "%s -Wno-error=missing-profile -Wno-error=coverage-mismatch%s%s\n",
                      line, locates ? " -wrapper " : "",
                      locates ? steps_quote(steps, locator) : "");
}
