/* SPDX-License-Identifier: MIT
 * What a binary has of the things that profiling and optimizing need. */
#pragma once

#include "base/arena.h"
#include "elf/build_id.h"
#include "elf/compiler.h"
#include "elf/search/locate.h"

enum check_symbols {
    CHECK_NO_SYMBOLS, /* Or only the exported ones. */
    CHECK_OWN_SYMBOLS,
    CHECK_DEBUG_FILE_SYMBOLS,
    CHECK_MINI_DEBUG_SYMBOLS,
};

enum check_answer {
    CHECK_UNKNOWN,
    CHECK_NO,
    CHECK_YES,
};

/* Zeroed at first. Counts are of functions. */
struct check {
    const char *path;
    bool is_aarch64;
    enum compiler compiler;
    unsigned compiler_version;
    struct build_id_text build_id;
    enum check_symbols symbols;
    const char *debug_file; /* NULL unless one was found apart from the binary. */
    bool has_own_dwarf;
    const char *debug_link; /* The name that it gives its debug file, or NULL. */
    /* Without symbols, functions are what CFI describes, and the share with CFI is not known. */
    uint64_t functions, with_cfi, with_lines;
    uint64_t callers, with_frame_pointers; /* A function that calls nothing needs no frame. */
    uint64_t text_size, function_bytes;    /* Of .text, and of the functions in it. */
    struct {
        bool is_found, has_cfi, has_lines;
        enum check_answer frame_pointer; /* By the compiler's choice, in it or its callees. */
    } main;
    bool has_discriminators, has_probes, has_relocations;
    struct arena arena;
};

bool check_binary(struct check *check, const char *path, const struct elf_search *search,
                  const whet_warnings *warnings, whet_error *err);

/* Suits CLEANUP(). */
void check_free(struct check *check);
