/* SPDX-License-Identifier: MIT
 * Finds out which compiler and tools the user has. */
#include "pgo/toolchain/toolchain.h"

#include "base/file.h"
#include "base/scan.h"

enum {
    FIRST_LLVM_WITH_GRAPHS = 18, /* It added -ir-dump-directory. */
    FIRST_GCC_WITH_GRAPHS = 11,
    LARGE_CODE_SIZE = 4 << 20,
};

bool toolchain_is_large(const struct elf *binary)
{
    const struct elf_section *code = elf_find_section(binary, ".text");
    return code && code->size > LARGE_CODE_SIZE;
}

bool toolchain_identify(struct toolchain *t, struct elf *binary, whet_error *err)
{
    t->is_large = toolchain_is_large(binary);
    t->has_debug_info = elf_has_dwarf(binary) || elf_find_section(binary, ".gnu_debuglink") ||
                        !elf_find_section(binary, ".symtab");
    return elf_find_compiler(binary, &t->compiler, &t->version, err);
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

static bool ask_rustc(struct toolchain *t, struct steps *steps, const char *build, whet_error *err)
{
    const char *line = steps_text(steps,
                                  "for question in '-C help' '-Z help' -vV; do\n"
                                  "  RUSTC_BOOTSTRAP=1 \"${RUSTC:-rustc}\" %s $question || exit\n"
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
    uint64_t version;
    if (scan_past(&help, "\nLLVM version: ") && scan_decimal(&help, &version))
        t->llvm_version = (unsigned)version;
    return true;
}

bool toolchain_ask(struct toolchain *t, struct steps *steps, const char *build, whet_error *err)
{
    if (t->compiler == COMPILER_CLANG) {
        t->llvm_version = t->version;
        /* An lld older than the compiler cannot read its bitcode. */
        t->has_lld = steps_succeeds(
            steps, steps_text(steps, "command -v ld.lld-%u || ld.lld --version | grep 'LLD %u\\.'",
                              t->version, t->version));
    }
    return t->compiler != COMPILER_RUSTC || ask_rustc(t, steps, build, err);
}

bool toolchain_has_graphs(const struct toolchain *t)
{
    return t->compiler == COMPILER_GCC ? t->version >= FIRST_GCC_WITH_GRAPHS
                                       : t->llvm_version >= FIRST_LLVM_WITH_GRAPHS;
}

/* The format of raw profiles changes with each release of LLVM, so llvm-profdata must match. */
const char *toolchain_find_profdata(const struct toolchain *t, struct steps *steps)
{
    return steps_text(
        steps,
        "for tool in %s llvm-profdata-%u llvm-profdata; do\n"
        "  profdata=$(command -v \"$tool\") && break\n"
        "done\n"
        "[ \"$profdata\" ] || { echo \"install the llvm-profdata of %s's LLVM\"; exit 1; }\n",
        t->compiler == COMPILER_RUSTC ? "\"$(rustc --print target-libdir)/../bin/llvm-profdata\""
                                      : "",
        t->llvm_version, compiler_name(t->compiler));
}
