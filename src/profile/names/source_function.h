/* SPDX-License-Identifier: MIT
 * The state of identify_functions(), which identify.c and find_unsampled.c share. */
#pragma once

#include "profile/names/identify.h"

/* One function: all frames that share a definition and, unless they are inlined, a symbol. */
struct source_function {
    const struct source_frame *frame; /* The first of those frames. */
    struct symbol symbol;             /* Zeroed for an inlined function. */
    whet_bytes name;                  /* Possibly mangled. */
    bool is_inlined_part;
    uint32_t low_line, high_line; /* The range of the frames' lines. */
};

struct identifier {
    struct identified *out;
    whet_symbolizer *symbolizer; /* NULL for code that has no ELF file. */
    const char *unnamed;
    VEC(struct source_function) functions; /* Only the functions that have samples. */
    struct table function_index;
    VEC(uint32_t) demangled; /* For each string, its demangled form's id; 0 until it is known. */
    byte_buffer scratch;
    bool has_definitions; /* DWARF describes at least one of the functions. */
};

/* The function of an answer's frame, without its name. */
struct source_function source_function_at(const struct answer *answer, size_t depth);

/* The functions that were inlined in f's compilation unit. The pointer also identifies the unit. */
static inline const struct dwarf_inlined_functions *unit_of(const struct source_function *f)
{
    return f->frame->definition ? f->frame->definition->neighbours : NULL;
}

/* Whether no other compilation unit can call the symbol's function. */
bool identifier_is_static(const struct symbol *symbol);

/* Sets the function's system name to `name`, and its shown name to `name` demangled. */
bool identifier_set_names(struct identifier *it, whet_bytes name, struct profile_function *function,
                          whet_error *err);

/* Appends the function to the results. */
bool identifier_add_function(struct identifier *it, const struct source_function *f,
                             whet_error *err);

/* Appends `it->functions` to the results, and then the unsampled functions that share their names.
 * An inlined function may first take the symbol name of its out-of-line copy. */
bool identifier_add_with_namesakes(struct identifier *it, whet_error *err);
