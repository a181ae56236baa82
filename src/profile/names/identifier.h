/* SPDX-License-Identifier: MIT
 * The inside of identify_functions(), for the two files that implement it. */
#pragma once

#include "profile/names/identify.h"

/* All frames with one definition and, unless they are inlined, one symbol. */
struct source_function {
    const struct source_frame *frame; /* The first that was met. */
    struct symbol symbol;             /* Zeroed if it is inlined. */
    whet_bytes name;                  /* Possibly mangled. */
    bool is_inlined_part;
    uint32_t low_line, high_line; /* Of its frames. */
};

struct identifier {
    struct identified *out;
    whet_symbolizer *symbolizer; /* NULL for code that has no ELF file. */
    const char *unnamed;
    VEC(struct source_function) functions; /* Those that have samples. */
    struct table function_index;
    VEC(uint32_t) demangled; /* By string id; 0 until it is known. */
    byte_buffer scratch;
    bool has_definitions;
};

/* The function of an answer's frame, without its name. */
struct source_function source_function_at(const struct answer *answer, size_t depth);

static inline const struct dwarf_inlined_functions *unit_of(const struct source_function *f)
{
    return f->frame->definition ? f->frame->definition->neighbours : NULL;
}

/* Whether no other unit can call the symbol's function. */
bool identifier_is_static(const struct symbol *symbol);

/* Sets a function's system name, and its name to that demangled. */
bool identifier_set_names(struct identifier *it, whet_bytes name, struct profile_function *function,
                          whet_error *err);

/* Appends the function to the results. */
bool identifier_add_function(struct identifier *it, const struct source_function *f,
                             whet_error *err);

/* Appends `it->functions` to the results, and then their namesakes that have no samples. An inlined
 * function may first get the name of a copy's symbol. */
bool identifier_add_with_namesakes(struct identifier *it, whet_error *err);
