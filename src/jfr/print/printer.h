/* SPDX-License-Identifier: MIT
 * What the text and the JSON of events share. */
#pragma once

#include "base/bytes.h"
#include "jfr/print/print.h"
#include "jfr/values.h"

enum {
    JFR_MAX_PRINTED_DEPTH = 1000,     /* A leak's chain of references takes about 400. */
    JFR_MAX_PRINTED_ENTRY = 64 << 20, /* Entries that share others can multiply without end. */
};

/* The types that the tool knows. */
enum jfr_role {
    JFR_PLAIN_OBJECT,
    JFR_THREAD,
    JFR_CLASS,
    JFR_CLASS_LOADER,
    JFR_METHOD,
    JFR_FRAME,
    JFR_STACK_TRACE,
    JFR_OLD_OBJECT,
};

struct jfr_rendering {
    const void *entry;
    size_t indent;
    size_t start, size; /* In the printer's texts. */
};

struct jfr_printer {
    const struct jfr_print_options *options;
    struct jfr_print_totals *totals;
    struct jfr_chunk *chunk;
    struct output *out;
    size_t indent;
    uint8_t *roles; /* For each type. */
    whet_jfr_value event;
    bool is_cut; /* A stack of the event. */

    /* The text of pools' entries, each of which is rendered once. */
    struct output *scratch;
    byte_buffer texts;
    size_t text_start;
    VEC(struct jfr_rendering) renderings;
    struct table rendering_index;
    VEC(const void *) path; /* The entries that are being rendered. */
};

static inline enum jfr_role jfr_role_of(const struct jfr_printer *p, const whet_jfr_value *value)
{
    return value->kind == WHET_JFR_OBJECT ? p->roles[value->type - p->chunk->types.items]
                                          : JFR_PLAIN_OBJECT;
}

void jfr_print_indent(struct jfr_printer *p);

/* Has `render` write an object, unless it has done so at this indent before. It is false, and
 * nothing is written, for one that is within itself. */
bool jfr_print_object(struct jfr_printer *p, const whet_jfr_value *object,
                      void (*render)(struct jfr_printer *, const whet_jfr_value *));

/* A Java char, as a string. */
whet_bytes jfr_char_text(const whet_jfr_value *value, uint8_t room[4]);

/* Each prints `p->event`. `contexts` are those of its thread that it lies within. */
void jfr_print_text(struct jfr_printer *p, const whet_jfr_value *contexts, size_t context_count);
void jfr_print_json(struct jfr_printer *p);
