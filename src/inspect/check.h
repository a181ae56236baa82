/* SPDX-License-Identifier: MIT
 * Finds out whether a binary has what profiling and optimizing need, and reports what it lacks. */
#pragma once

#include "arch/arch.h"
#include "base/arena.h"
#include "base/output.h"
#include "elf/build_id.h"
#include "elf/compiler.h"
#include "elf/search/locate.h"

enum check_symbols {
    CHECK_NO_SYMBOLS, /* Or only the exported ones. */
    CHECK_OWN_SYMBOLS,
    CHECK_DEBUG_FILE_SYMBOLS,
    CHECK_MINI_DEBUG_SYMBOLS,
    CHECK_GO_SYMBOLS,
};

enum check_answer {
    CHECK_UNKNOWN,
    CHECK_NO,
    CHECK_YES,
};

/* What check_binary() finds. Set `arena` and zero the rest. Counts are of functions. */
struct check {
    struct arena *arena; /* For the strings. */
    const char *path;
    const struct arch *arch;
    enum compiler compiler;
    unsigned compiler_version;
    struct build_id_text build_id;
    enum check_symbols symbols;
    const char *debug_file; /* The path of a separate debug file, or NULL. */
    bool has_own_dwarf;
    const char *debug_link; /* The name in .gnu_debuglink, or NULL. */
    /* Without symbols, the functions are found through CFI, so `with_cfi` tells nothing. */
    uint64_t functions, with_cfi, with_lines;
    uint64_t callers, with_frame_pointers; /* A function that calls nothing needs no frame. */
    uint64_t text_size, function_bytes;    /* Of .text, and of the functions in it. */
    struct {
        bool is_found, has_cfi, has_lines;
        enum check_answer frame_pointer; /* Whether main() or a callee keeps one needlessly. */
    } main;
    bool has_discriminators, has_probes, has_relocations;
};

bool check_binary(struct check *check, const char *path, const struct elf_search *search,
                  const whet_warnings *warnings, whet_error *err);

/* Each writes the findings, with advice on how to get what the binary lacks. */
void check_write_text(const struct check *check, struct output *out);
void check_write_json(const struct check *check, struct output *out);
