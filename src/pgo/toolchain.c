/* SPDX-License-Identifier: MIT
 * The flags of clang, GCC, rustc and Go. Makefiles overrule CFLAGS and CMake reads it only once, so
 * flags go by routes that the compilers themselves offer: clang's CCC_OVERRIDE_OPTIONS, wrappers on
 * GCC's COMPILER_PATH, RUSTFLAGS and GOFLAGS. */
#include "pgo/toolchain.h"

#include "base/file.h"
#include "base/scan.h"
#include "base/setting.h"

#define RECORD_FLAGS "-frecord-gcc-switches"
/* Without this, GCC identifies a static function by a hash of its file's path. */
#define GCC_NUMBER_FUNCTIONS "--param=profile-func-internal-id=1 "
#define CLANG_LINES "-gline-tables-only"

bool toolchain_identify(struct toolchain *t, struct elf *binary, whet_error *err)
{
    t->has_debug_info = elf_has_dwarf(binary) || elf_find_section(binary, ".gnu_debuglink") ||
                        !elf_find_section(binary, ".symtab");
    return elf_find_compiler(binary, &t->compiler, &t->version, err) &&
           (t->compiler != COMPILER_UNKNOWN ||
            error_set(err, WHET_UNSUPPORTED,
                      "%s: it does not say that clang, GCC, rustc or Go built it; keep its "
                      ".comment section",
                      binary->path));
}

/* The "+nightly" of `cargo +nightly build`, or "". */
static const char *rustup_choice(struct steps *steps, const char *build)
{
    whet_bytes rest = bytes_of(build), last = {0};
    for (whet_bytes word; scan_word(&rest, &word); last = word)
        if (bytes_starts_with(word, "+") &&
            (bytes_ends_with(last, "cargo") || bytes_ends_with(last, "rustc")))
            return steps_quote(steps, steps_text(steps, "%.*s", BYTES(word)));
    return "";
}

/* Returns "-CNAME", "-ZNAME" or NULL. The help has lines such as "-Z  NAME=val -- what it does".
 * The stable -C flags come first. */
static const char *find_rustc_flag(struct steps *steps, whet_bytes help, const char *name)
{
    whet_bytes last = {0};
    const char *listed = steps_text(steps, "%s=val", name);
    for (whet_bytes word; scan_word(&help, &word); last = word)
        if (bytes_is(word, listed) && (bytes_ends_with(last, "-C") || bytes_ends_with(last, "-Z")))
            return steps_text(steps, "-%c%s", last.data[last.size - 1], name);
    return NULL;
}

bool toolchain_ask_rustc(struct toolchain *t, struct steps *steps, const char *build,
                         whet_error *err)
{
    if (t->compiler != COMPILER_RUSTC || t->mode != PGO_SAMPLE)
        return true;
    const char *line = steps_text(steps,
                                  "for kind in C Z; do\n"
                                  "  RUSTC_BOOTSTRAP=1 \"${RUSTC:-rustc}\" %s -$kind help || exit\n"
                                  "done",
                                  rustup_choice(steps, build));
    AUTO_FREE byte_buffer log = {0};
    if (!steps_call(steps, "rustc", "asking rustc for its flags", steps_shell, line, err) ||
        !file_read(steps_path(steps, "rustc.log"), &log, err))
        return false;
    whet_bytes help = {.data = log.data, .size = log.count};
    t->rustc_profile_flag = find_rustc_flag(steps, help, "profile-sample-use");
    t->rustc_debug_flag = find_rustc_flag(steps, help, "debuginfo-for-profiling");
    if (!t->rustc_debug_flag)
        t->rustc_debug_flag = find_rustc_flag(steps, help, "debug-info-for-profiling");
    return t->rustc_profile_flag ||
           error_set(err, WHET_UNSUPPORTED, "this rustc has no flag for sample profiles; use %s",
                     setting("instrumentation"));
}

const char *toolchain_profile_name(const struct toolchain *t)
{
    if (t->compiler == COMPILER_GO)
        return "default.pgo";
    if (t->compiler == COMPILER_GCC)
        return t->mode == PGO_SAMPLE ? "profile.afdo" : "profile.gcda";
    return t->mode == PGO_SAMPLE ? "profile.prof" : "profile.profdata";
}

/* Flags that the sampled build and the optimized build must share. None of them may lower
 * the build's own level of debug info. GCC's -g never does, and clang's flag is put first; but
 * rustc obeys the last level, and Cargo puts ours last. */
static const char *sampling_flags(const struct toolchain *t, struct steps *steps)
{
    if (t->compiler == COMPILER_GCC)
        return "-g " RECORD_FLAGS;
    if (t->compiler == COMPILER_RUSTC)
        return steps_text(steps, "-Cdebuginfo=%d%s%s", t->has_debug_info ? 2 : 1,
                          t->rustc_debug_flag ? " " : "",
                          t->rustc_debug_flag ? t->rustc_debug_flag : "");
    if (t->counting != PGO_LINES)
        return CLANG_LINES " -fpseudo-probe-for-profiling " RECORD_FLAGS;
    return CLANG_LINES " -fdebug-info-for-profiling " RECORD_FLAGS;
}

struct build_flags toolchain_training_flags(const struct toolchain *t, struct steps *steps,
                                            const char *profile)
{
    bool is_rust = t->compiler == COMPILER_RUSTC;
    if (t->mode == PGO_SAMPLE)
        return (struct build_flags){.compile = steps_text(steps, "%s%s", sampling_flags(t, steps),
                                                          is_rust ? " -Cstrip=none" : ""),
                                    .link = "",
                                    .needs_symbols = true};
    if (is_rust)
        return (struct build_flags){.compile = steps_text(steps, "-Cprofile-generate=%s", profile),
                                    .link = ""};
    bool is_gcc = t->compiler == COMPILER_GCC;
    return (struct build_flags){.compile =
                                    steps_text(steps, "-fprofile-generate=%s %s" RECORD_FLAGS,
                                               profile, is_gcc ? GCC_NUMBER_FUNCTIONS : ""),
                                .link = is_gcc ? "-lgcov -lc" : ""};
}

static const char *feedback_flags(const struct toolchain *t, struct steps *steps,
                                  const char *profile)
{
    bool samples = t->mode == PGO_SAMPLE;
    switch (t->compiler) {
    case COMPILER_CLANG:
        if (!samples)
            return steps_text(steps, "-fprofile-use=%s -Wno-error=backend-plugin " RECORD_FLAGS,
                              profile);
        return steps_text(steps, "%s -fprofile-sample-use=%s -Wno-error=backend-plugin%s%s",
                          sampling_flags(t, steps), profile,
                          t->version >= 15 ? " -fsample-profile-use-profi" : "",
                          t->is_flow_sensitive ? " -mllvm -enable-fs-discriminator" : "");
    case COMPILER_GCC:
        return samples
                   ? steps_text(steps, "%s -fauto-profile=%s", sampling_flags(t, steps), profile)
                   : steps_text(
                         steps,
                         "-fprofile-use=%s -fprofile-correction " GCC_NUMBER_FUNCTIONS RECORD_FLAGS,
                         profile);
    case COMPILER_RUSTC:
        return samples ? steps_text(steps,
                                    "%s %s=%s "
                                    "-Cllvm-args=-sample-profile-use-profi "
                                    "-Cllvm-args=-enable-ext-tsp-block-placement",
                                    sampling_flags(t, steps), t->rustc_profile_flag, profile)
                       : steps_text(steps, "-Cprofile-use=%s", profile);
    default:
        return steps_text(steps, "-pgo=%s", profile);
    }
}

struct build_flags toolchain_final_flags(const struct toolchain *t, struct steps *steps,
                                         const char *profile)
{
    const char *flags = feedback_flags(t, steps, profile), *link = "";
    /* BOLT needs relocations and symbols, and GCC's functions in one piece. */
    if (t->bolt && t->compiler == COMPILER_GCC)
        flags = steps_text(steps, "%s -fno-reorder-blocks-and-partition", flags);
    if (t->bolt && t->compiler == COMPILER_RUSTC)
        flags = steps_text(steps, "%s -Cstrip=none -Clink-arg=-Wl,--emit-relocs", flags);
    else if (t->bolt)
        link = "-Wl,--emit-relocs";
    return (struct build_flags){.compile = flags, .link = link, .needs_symbols = t->bolt};
}

const char *toolchain_flags_for_user(const struct toolchain *t, struct steps *steps,
                                     const char *profile)
{
    struct build_flags flags = toolchain_final_flags(t, steps, steps_quote(steps, profile));
    whet_bytes rest = bytes_of(flags.compile);
    /* Added after the user's own -g, -gline-tables-only would lower the level of debug info. */
    const char *level = scan_text(&rest, CLANG_LINES) ? "-g" : "";
    const char *line =
        steps_text(steps, "%s%.*s%s%s", level, BYTES(rest), *flags.link ? " " : "", flags.link);
    if (t->compiler != COMPILER_GCC || t->mode != PGO_INSTRUMENT)
        return steps_text(steps, "%s\n", line);
    /* A comma would split the argument of -wrapper. */
    const char *locator = steps_text(steps, "sh,%s/" GCDA_LOCATOR, profile);
    bool locates = !strchr(profile, ',');
    return steps_text(steps, "%s -Wno-error=missing-profile%s%s\n", line,
                      locates ? " -wrapper " : "", locates ? steps_quote(steps, locator) : "");
}

/* An edit cannot drop one item of a -Wl list, so it writes --demangle, which all linkers take. */
#define CLANG_KEEP_SYMBOLS                                                                         \
    " x-s s/^--strip-(all|debug)$/--demangle/"                                                     \
    " s/^(-Wl(,.*)?),(-s|-S|--?strip-all|--?strip-debug)(,|$)/\\1,--demangle\\4/"
#define GCC_KEEP_SYMBOLS                                                                           \
    "for word; do\n"                                                                               \
    "  shift\n"                                                                                    \
    "  case $word in -s | -S | -strip-all | --strip-all | -strip-debug | --strip-debug) ;;\n"      \
    "  *) set -- \"$@\" \"$word\" ;; esac\n"                                                       \
    "done\n"

/* In CCC_OVERRIDE_OPTIONS, "^" puts a flag first, where the build's own -g overrules it; "+" puts a
 * flag last; "x" drops a flag; and "s" rewrites each flag that matches. */
static const char *inject_clang(struct steps *steps, struct build_flags flags)
{
    const char *edits =
        flags.needs_symbols ? "# +-Qunused-arguments" CLANG_KEEP_SYMBOLS : "# +-Qunused-arguments";
    whet_bytes rest = bytes_of(steps_text(steps, "%s %s", flags.compile, flags.link));
    for (whet_bytes word; scan_word(&rest, &word);)
        edits = steps_text(steps, "%s %c%.*s", edits, bytes_starts_with(word, "-g") ? '^' : '+',
                           BYTES(word));
    return steps_text(steps, "export CCC_OVERRIDE_OPTIONS='%s'\n", edits);
}

static bool inject_gcc(struct steps *steps, struct build_flags flags, whet_error *err)
{
    static const char *const programs[] = {"cc1", "cc1plus", "f951", "lto1", "collect2"};
    /* A build compiles much that training never runs, such as the probes of a configure script. */
    const char *quiet = strstr(flags.compile, "-fprofile-use") ? " -Wno-missing-profile" : "";
    const char *link = flags.link + (strncmp(flags.link, "-Wl,", 4) == 0 ? 4 : 0);
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        bool links = i + 1 == COUNT_OF(programs);
        const char *script = steps_text(
            steps,
            "#!/bin/sh\n%s"
            "exec \"$(unset COMPILER_PATH; \"$COLLECT_GCC\" -print-prog-name=%s)\" \"$@\" %s%s\n",
            links && flags.needs_symbols ? GCC_KEEP_SYMBOLS : "", programs[i],
            links ? link : flags.compile, links ? "" : quiet);
        if (!steps_write(steps, steps_text(steps, "bin/%s", programs[i]), script, err))
            return false;
    }
    return true;
}

/* Cargo takes its flags from the first of these variables that is set, and rebuilds when they
 * change. The wrapper is for a build that calls rustc itself. */
static bool inject_rustc(struct steps *steps, const char *flags, const char **prelude,
                         whet_error *err)
{
    *prelude =
        steps_text(steps,
                   "export RUSTC_BOOTSTRAP=\"${RUSTC_BOOTSTRAP-%d}\" WHET_PATH=\"$PATH\" "
                   "PATH=%s/bin:\"$PATH\"\n"
                   "if [ -n \"${CARGO_ENCODED_RUSTFLAGS-}\" ]; then\n"
                   "  CARGO_ENCODED_RUSTFLAGS=$CARGO_ENCODED_RUSTFLAGS$(printf '\\037%%s' %s)\n"
                   "elif [ -n \"${RUSTFLAGS+set}\" ]; then RUSTFLAGS=\"$RUSTFLAGS %s\"\n"
                   "else export CARGO_BUILD_RUSTFLAGS=\"${CARGO_BUILD_RUSTFLAGS-} %s\"; fi\n",
                   strstr(flags, " -Z") != NULL, steps->folder, flags, flags, flags);
    return steps_write(steps, "bin/rustc",
                       steps_text(steps,
                                  "#!/bin/sh\nPATH=$WHET_PATH\n"
                                  "[ -n \"${CARGO-}\" ] || set -- \"$@\" %s\nexec rustc \"$@\"\n",
                                  flags),
                       err);
}

bool toolchain_inject(const struct toolchain *t, struct steps *steps, struct build_flags flags,
                      const char **prelude, whet_error *err)
{
    switch (t->compiler) {
    case COMPILER_CLANG:
        *prelude = inject_clang(steps, flags);
        return true;
    case COMPILER_GCC:
        *prelude = steps_text(
            steps, "export COMPILER_PATH=%s/bin${COMPILER_PATH:+:$COMPILER_PATH}\n", steps->folder);
        return inject_gcc(steps, flags, err);
    case COMPILER_RUSTC:
        return inject_rustc(steps, flags.compile, prelude, err);
    default:
        *prelude = steps_text(steps, "export GOFLAGS=\"$(go env GOFLAGS) %s\"\n", flags.compile);
        return true;
    }
}

const char *toolchain_remedy(const struct toolchain *t, struct steps *steps)
{
    const char *build = setting("the build command");
    if (t->compiler == COMPILER_RUSTC)
        return steps_text(
            steps,
            "Cargo ignores them if its configuration has rustflags for a target, so move those "
            "to RUSTFLAGS; and %s must not set RUSTFLAGS or clear the environment",
            build);
    if (t->compiler == COMPILER_GO)
        return steps_text(steps, "%s must not give -pgo, set GOFLAGS or clear the environment",
                          build);
    return steps_text(steps,
                      "%s must compile the program afresh, on this machine and with this "
                      "environment; if it does not, start it with a step such as 'make clean &&'",
                      build);
}

/* The format of raw profiles changes with each release of LLVM, so llvm-profdata must match. */
const char *toolchain_merge_line(const struct toolchain *t, struct steps *steps, const char *raw,
                                 const char *profile)
{
    if (t->compiler == COMPILER_GCC)
        return steps_text(steps, "mv %s %s", raw, profile);
    const char *tools =
        t->compiler == COMPILER_CLANG
            ? steps_text(steps, "llvm-profdata-%u", t->version)
            : "\"$(rustc --print target-libdir)/../bin/llvm-profdata\" "
              "llvm-profdata-$(rustc -vV | sed -n 's/^LLVM version: \\([0-9]*\\).*/\\1/p')";
    return steps_text(steps,
                      "for tool in %s llvm-profdata; do\n"
                      "  command -v \"$tool\" && exec \"$tool\" merge %s -o %s\n"
                      "done; echo \"install the llvm-profdata of %s's LLVM\"; exit 1",
                      tools, raw, profile, compiler_name(t->compiler));
}
