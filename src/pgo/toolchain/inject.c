/* SPDX-License-Identifier: MIT
 * Makefiles overrule CFLAGS and CMake reads it only once, so flags go by routes that the compilers
 * themselves offer: clang's CCC_OVERRIDE_OPTIONS, wrappers on COMPILER_PATH, RUSTFLAGS and GOFLAGS.
 */
#include <sys/stat.h>
#include <unistd.h>

#include "base/scan.h"
#include "base/setting.h"
#include "feedback/reconstruct/reconstruct.h"
#include "pgo/files/tree.h"
#include "pgo/toolchain/toolchain.h"

/* Folders of wrappers, in the work folder. */
#define ON_COMPILER_PATH "compilers"
#define ON_PATH "bin"

#define GCC_OWN_PROGRAM "\"$(unset COMPILER_PATH; \"$COLLECT_GCC\" -print-prog-name=\"${0##*/}\")\""

/* GCC finds a wrapper that is named after a linker too, and so may a script that asks clang. */
#define CLANG_OWN_LINKER                                                                           \
    "\"$(unset COMPILER_PATH CCC_OVERRIDE_OPTIONS; driver=$(readlink /proc/$PPID/exe)\n"           \
    "  case ${driver##*/} in *clang*) \"$driver\" -print-prog-name=\"${0##*/}\" ;;\n"              \
    "  *) echo \"${0##*/}\" ;; esac)\""

#define DROP_STRIPPING                                                                             \
    "for word; do\n"                                                                               \
    "  shift\n"                                                                                    \
    "  case $word in -s | -strip-all | --strip-all) strip=-s ;;\n"                                 \
    "  -S | -strip-debug | --strip-debug) strip=${strip:--S} ;;\n"                                 \
    "  *) set -- \"$@\" \"$word\" ;; esac\n"                                                       \
    "  [ \"$last\" != -o ] || linked=$word\n"                                                      \
    "  last=$word\n"                                                                               \
    "done\n"

/* For a linker that is named by its path, and so is not wrapped. An edit cannot drop one item of a
 * -Wl list, so it writes --demangle, which all linkers take. */
#define CLANG_DROP_STRIPPING                                                                       \
    " x-s s/^--strip-(all|debug)$/--demangle/"                                                     \
    " s/^(-Wl(,.*)?),(-s|-S|--?strip-all|--?strip-debug)(,|$)/\\1,--demangle\\4/"

static bool write_wrapper(struct steps *steps, const char *folder, const char *name,
                          const char *script, whet_error *err)
{
    return steps_write(steps, steps_text(steps, "%s/%s", folder, name),
                       steps_text(steps, "#!/bin/sh\n%s", script), err);
}

/* A later step of the build may strip the file, by any tool, so a copy is taken at once. */
static const char *linker_script(struct steps *steps, struct build_flags flags, const char *linker)
{
    const char *options = "";
    whet_bytes rest = bytes_of(flags.link);
    for (whet_bytes word; scan_word(&rest, &word);) {
        scan_text(&word, "-Wl,");
        options = steps_text(steps, "%s %.*s", options, BYTES(word));
    }
    /* A link that only joins objects must not take in libraries. */
    const char *start = steps_text(
        steps, "for word; do case $word in -r | --relocatable) exec %s \"$@\" ;; esac; done\n",
        linker);
    if (!flags.needs_symbols)
        return steps_text(steps, "%sexec %s \"$@\"%s\n", start, linker, options);
    return steps_text(steps,
                      "%slast='' strip='' linked=a.out\n" DROP_STRIPPING "%s \"$@\"%s || exit\n"
                      "[ ! -f \"$linked\" ] || cp -- \"$linked\" \"$(mktemp %s/XXXXXX)\"\n"
                      "[ -z \"$strip\" ] || strip \"$strip\" -- \"$linked\" || :\n",
                      start, linker, options, steps_path(steps, TOOLCHAIN_LINKED));
}

/* A linker's option would make clang try to link a precompiled header, so those go by wrappers. */
static bool wrap_linkers(const struct toolchain *t, struct steps *steps, struct build_flags flags,
                         whet_error *err)
{
    const char *names[] = {"ld",      "ld.bfd", "ld.gold",
                           "ld.mold", "ld.lld", steps_text(steps, "ld.lld-%u", t->version)};
    if (!flags.needs_symbols && !*flags.link)
        return true;
    bool ok = t->compiler == COMPILER_CLANG ||
              write_wrapper(steps, ON_COMPILER_PATH, "collect2",
                            linker_script(steps, flags, GCC_OWN_PROGRAM), err);
    if (t->compiler != COMPILER_CLANG && t->compiler != COMPILER_UNKNOWN)
        return ok;
    const char *script = linker_script(steps, flags, CLANG_OWN_LINKER);
    for (size_t i = 0; ok && i < COUNT_OF(names); i++)
        ok = write_wrapper(steps, ON_COMPILER_PATH, names[i], script, err);
    return ok;
}

/* In CCC_OVERRIDE_OPTIONS, "^" puts a flag first, where the build's own -g overrules it; "+" puts a
 * flag last; "x" drops a flag; and "s" rewrites each flag that matches. */
static const char *inject_clang(const struct toolchain *t, struct steps *steps,
                                struct build_flags flags)
{
    const char *edits = flags.needs_symbols ? "#" CLANG_DROP_STRIPPING : "#";
    whet_bytes rest = bytes_of(flags_allow_unused(t, steps, flags.compile));
    for (whet_bytes word; scan_word(&rest, &word);)
        edits = steps_text(steps, "%s %c%.*s", edits, bytes_starts_with(word, "-g") ? '^' : '+',
                           BYTES(word));
    /* libtool asks clang for its linker and keeps the answer, which must not be our wrapper.
     * Asked for a file by its absolute path, clang prints that path. */
    return steps_text(steps,
                      "export CCC_OVERRIDE_OPTIONS=%s\" "
                      "s/^-print-prog-name=ld$/-print-file-name=$(command -v ld)/\"\n",
                      steps_quote(steps, edits));
}

/* Shell that adds the flags for the report to the arguments. */
static const char *ask_for_report(struct steps *steps, enum gcc_report report)
{
    static const char *const flags[] = {
        [GCC_REPORT_NOTES] = "-ftest-coverage -fprofile-note=\"$report.gcno\"",
        [GCC_REPORT_GRAPHS] =
            "-ftest-coverage -fprofile-note=\"$report.gcno\" "
            "-fdump-ipa-profile-lineno-blocks-details=\"$report\"" RECONSTRUCT_DUMP_SUFFIX,
        /* An object for LTO records this flag, so it may not name the work folder. */
        [GCC_REPORT_USE] =
            "-fdump-ipa-profile=/proc/self/fd/7; exec 7>\"$report\"" RECONSTRUCT_DUMP_SUFFIX,
    };
    if (report == GCC_REPORT_NONE)
        return "";
    return steps_text(steps,
                      "report=%s/$(name_of \"${path%%.gcda}\")\n"
                      "mkdir -p \"${report%%/*}\"\n"
                      "case \" $* \" in *' -E '*) ;; *) set -- \"$@\" %s ;; esac\n",
                      steps_path(steps, TOOLCHAIN_GRAPHS), flags[report]);
}

static bool inject_gcc(struct steps *steps, struct build_flags flags, whet_error *err)
{
    static const char *const programs[] = {"lto1", "cc1", "cc1plus", "f951"};
    /* A build compiles much that training never runs, such as the probes of a configure script. */
    const char *quiet = strstr(flags.compile, "-fprofile-use")
                            ? " -Wno-missing-profile -Wno-error=coverage-mismatch"
                            : "";
    /* LTO's sections get random names unless each object has a seed. */
    const char *seed = strstr(flags.compile, "-flto")
                           ? "set -- -frandom-seed=\"whet:${folder##/*}$base\" \"$@\"\n"
                           : "";
    const char *saved = steps_path(steps, TOOLCHAIN_SAVED), *start = "", *locator = "";
    if (access(saved, F_OK) == 0)
        start =
            steps_text(steps, "exec 9<%s\n: >%s\n", saved, steps_path(steps, TOOLCHAIN_SAVED_READ));
    if (access(steps_text(steps, "%s/" GCDA_LOCATOR, saved), F_OK) == 0)
        locator = steps_text(steps, "sh %s/" GCDA_LOCATOR " ", saved);
    for (size_t i = 0; i < COUNT_OF(programs); i++) {
        bool is_linking =
            i == 0; /* What lto1 reads already says whether to optimize at link time. */
        const char *words = "";
        const char *before = is_linking ? ""
                                        : steps_text(steps, "%s%s%s", gcda_naming, seed,
                                                     ask_for_report(steps, flags.report));
        whet_bytes rest = bytes_of(flags.compile);
        for (whet_bytes word; scan_word(&rest, &word);)
            if (!is_linking || !bytes_starts_with(word, "-flto"))
                words = steps_text(steps, "%s %.*s", words, BYTES(word));
        if (!write_wrapper(steps, ON_COMPILER_PATH, programs[i],
                           steps_text(steps, "%s%sexec %s%s \"$@\"%s%s\n", start, before, locator,
                                      GCC_OWN_PROGRAM, words, quiet),
                           err))
            return false;
    }
    return true;
}

/* Shell that wraps each GCC on PATH, to give it the other wrappers by -B, which comes first. */
static const char *wrap_gcc_drivers(struct steps *steps)
{
    return steps_text(
        steps,
        "(IFS=:; for folder in $PATH; do for real in \"$folder\"/*; do\n"
        "  wrapper=%1$s/${real##*/}\n"
        "  case -${real##*/} in *-gcc | *-g++ | *-cc | *-c++ | *-gfortran | *-gcc-[0-9]* | "
        "*-g++-[0-9]*)\n"
        "    [ ! -x \"$real\" ] || [ -e \"$wrapper\" ] || { ln -s \"$real\" \"$wrapper.real\"\n"
        "    echo '#!/bin/sh' >\"$wrapper\"; chmod +x \"$wrapper\"\n"
        "    echo 'exec \"$(readlink \"$0.real\")\" -B%2$s/ \"$@\"' >>\"$wrapper\"; } ;;\n"
        "  esac\n"
        "done; done)\n"
        "PATH=%1$s:$PATH\n",
        steps_path(steps, ON_PATH), steps_path(steps, ON_COMPILER_PATH));
}

/* Cargo takes its flags from the first of these that is set, and rebuilds when they change:
 * CARGO_ENCODED_RUSTFLAGS, RUSTFLAGS, those of the target, and those of the build. */
static const char *add_cargo_flags(const struct toolchain *t, struct steps *steps)
{
    const char *otherwise =
        "export CARGO_BUILD_RUSTFLAGS=\"${CARGO_BUILD_RUSTFLAGS-} $WHET_FLAGS\"";
    if (t->takes_second_route)
        otherwise = steps_text(
            steps,
            "for target in $(rustc -vV | sed -n 's/^host: //p') \"${CARGO_BUILD_TARGET-}\" \\\n"
            "    $(printf %%s %s | tr / '\\n' | grep -Fx \"$(rustc --print target-list)\"); do\n"
            "  name=CARGO_TARGET_$(printf %%s \"$target\" | tr a-z A-Z | tr -c A-Z0-9 "
            "_)_RUSTFLAGS\n"
            "  case $(printenv \"$name\") in *\"$WHET_FLAGS\") ;;\n"
            "  *) [ -z \"$target\" ] || export \"$name=$(printenv \"$name\") $WHET_FLAGS\" ;; "
            "esac\n"
            "done",
            steps_quote(steps, t->binary ? t->binary : ""));
    return steps_text(
        steps,
        "case \"$(printf %%s \"${CARGO_ENCODED_RUSTFLAGS-${RUSTFLAGS-${CARGO_BUILD_RUSTFLAGS-}}}\" "
        "|\n"
        "  tr '\\037' ' ')\" in *\"$WHET_FLAGS\"*) ;; *)\n"
        "if [ -n \"${CARGO_ENCODED_RUSTFLAGS-}\" ]; then\n"
        "  CARGO_ENCODED_RUSTFLAGS=$CARGO_ENCODED_RUSTFLAGS$(printf '\\037%%s' $WHET_FLAGS)\n"
        "elif [ -n \"${RUSTFLAGS+set}\" ]; then RUSTFLAGS=\"$RUSTFLAGS $WHET_FLAGS\"\n"
        "else %s\nfi ;; esac\n",
        otherwise);
}

/* Cargo gives each compilation to this script. A build script gains nothing from LTO. */
#define LINK_WHOLE_CRATES                                                                          \
    "case \" $* \" in *' --crate-name build_script_'* | *' --crate-type '[rp]* | *' --crate-type " \
    "lib '*) ;;\n"                                                                                 \
    "*' --crate-type '*' -Cembed-bitcode=yes '*) set -- \"$@\" -Clto=fat ;; esac\n"                \
    "exec ${WHET_RUSTC_WRAPPER:+\"$WHET_RUSTC_WRAPPER\"} \"$@\"\n"

/* The wrapper of rustc is for a build that calls rustc itself, and that of Cargo for a build that
 * sets RUSTFLAGS itself. */
static bool inject_rustc(const struct toolchain *t, struct steps *steps, struct build_flags flags,
                         const char **prelude, whet_error *err)
{
    const char *bin = steps_path(steps, ON_PATH), *add = add_cargo_flags(t, steps);
    *prelude = steps_text(
        steps, "export RUSTC_BOOTSTRAP=\"${RUSTC_BOOTSTRAP-%d}\" WHET_FLAGS=%s\n%sPATH=%s:$PATH\n",
        strstr(flags.compile, " -Z") != NULL, steps_quote(steps, flags.compile), add, bin);
    if (flags.links_whole_crates)
        *prelude = steps_text(steps,
                              "%sexport WHET_RUSTC_WRAPPER=\"${RUSTC_WRAPPER-}\" "
                              "RUSTC_WRAPPER=%s/link-whole-crates\n",
                              *prelude, bin);
    const char *unwrap = steps_text(steps, "PATH=$(printf %%s \"$PATH\" | sed 's|%s:||g')\n", bin);
    return write_wrapper(steps, ON_PATH, "link-whole-crates", LINK_WHOLE_CRATES, err) &&
           write_wrapper(steps, ON_PATH, "cargo",
                         steps_text(steps, "%s%sexec cargo \"$@\"\n", unwrap, add), err) &&
           write_wrapper(steps, ON_PATH, "rustc",
                         steps_text(steps,
                                    "%s[ -n \"${CARGO-}\" ] || set -- \"$@\" $WHET_FLAGS%s\n"
                                    "exec rustc \"$@\"\n",
                                    unwrap, flags.links_whole_crates ? " -Clto=fat" : ""),
                         err);
}

bool inject_flags(const struct toolchain *t, struct steps *steps, struct build_flags flags,
                  const char **prelude, whet_error *err)
{
    static const char *const folders[] = {ON_COMPILER_PATH, ON_PATH, TOOLCHAIN_GRAPHS,
                                          TOOLCHAIN_LINKED};
    for (size_t i = 0; i < COUNT_OF(folders); i++) {
        tree_remove(steps_path(steps, folders[i]));
        if (mkdir(steps_path(steps, folders[i]), 0777) != 0)
            return error_system(err, "cannot make a folder in %s", steps->folder);
    }
    const char *own = "";
    if (t->compiler == COMPILER_CLANG && *flags.compile)
        own = inject_clang(t, steps, flags);
    if (t->compiler == COMPILER_GCC && t->takes_second_route)
        own = wrap_gcc_drivers(steps);
    if (t->compiler == COMPILER_GO)
        own = steps_text(steps, "export GOFLAGS=\"$(go env GOFLAGS) \"%s\n",
                         steps_quote(steps, flags.compile));
    if ((t->compiler == COMPILER_GCC && !inject_gcc(steps, flags, err)) ||
        (t->compiler == COMPILER_RUSTC && *flags.compile &&
         !inject_rustc(t, steps, flags, &own, err)))
        return false;
    *prelude = steps_text(steps, "export COMPILER_PATH=%s${COMPILER_PATH:+:$COMPILER_PATH}\n%s",
                          steps_path(steps, ON_COMPILER_PATH), own);
    return wrap_linkers(t, steps, flags, err);
}

bool inject_try_second_route(struct toolchain *t)
{
    bool is_new = !t->takes_second_route;
    t->takes_second_route = true;
    return is_new && (t->compiler == COMPILER_RUSTC || t->compiler == COMPILER_GCC);
}

const char *inject_remedy(const struct toolchain *t, struct steps *steps)
{
    const char *build = setting("the build command");
    if (t->compiler == COMPILER_RUSTC)
        return steps_text(
            steps, "%s must run cargo or rustc on this machine and with this environment", build);
    if (t->compiler == COMPILER_GO)
        return steps_text(steps, "%s must not give -pgo, set GOFLAGS or clear the environment",
                          build);
    return steps_text(steps,
                      "%s must compile the program afresh, on this machine and with this "
                      "environment; if it does not, start it with a step such as 'make clean &&'%s",
                      build,
                      t->compiler == COMPILER_GCC
                          ? ". A relocated GCC, such as conda's, must be found through PATH"
                          : "");
}
