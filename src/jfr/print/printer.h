/* SPDX-License-Identifier: MIT
 * The state and helpers that the text and JSON printers of events share. */
#pragma once

#include "base/json.h"
#include "jfr/print/print.h"
#include "jfr/values.h"

enum {
    JFR_MAX_PRINTED_DEPTH = 1000,     /* A leak's chain of references takes about 400. */
    JFR_MAX_PRINTED_ENTRY = 64 << 20, /* Shared entries can make the text grow exponentially. */
};

/* The types that the JDK's tool prints in a special way. */
enum jfr_known_type {
    JFR_PLAIN_OBJECT,
    JFR_THREAD,
    JFR_CLASS,
    JFR_CLASS_LOADER,
    JFR_METHOD,
    JFR_FRAME,
    JFR_STACK_TRACE,
    JFR_OLD_OBJECT,
};

/* The cached text of a pool's entry, at one indent. */
struct jfr_rendering {
    const void *entry;
    size_t indent;
    size_t start, size; /* In the printer's `texts`. */
};

/* An event whose @Contextual fields are printed with each event of its thread that it spans. */
struct jfr_context {
    whet_jfr_value event;
    uint32_t thread;
};

enum jfr_step {
    JFR_PRINT,
    JFR_ENTER_CONTEXT,
    JFR_LEAVE_CONTEXT,
};

/* A step to take at some time, for the event at `offset` in the chunk. */
struct jfr_moment {
    uint64_t ticks; /* Plus 2^63, so that negative ticks sort first. */
    uint64_t offset : 62, step : 2;
};

struct jfr_printer {
    const struct jfr_print_options *options;
    struct jfr_print_totals *totals;
    struct jfr_chunk *chunk;
    struct output *out;
    struct json document; /* Has the array of events open, if the output is JSON. */
    size_t indent;
    uint8_t *known_types, *traits;  /* For each type. */
    VEC(struct jfr_moment) moments; /* Of the chunk. */
    whet_jfr_value event;
    VEC(struct jfr_context) contexts; /* The contexts that `event` lies within, of any thread. */
    bool has_cut_stack; /* The event's stack was deeper than `options->stack_depth`. */

    /* The cache that lets each entry of a pool be rendered only once. */
    struct output *scratch;
    byte_buffer texts;
    size_t text_start; /* Where the entry that is being rendered starts in `texts`. */
    VEC(struct jfr_rendering) renderings;
    struct table rendering_index;
    VEC(const void *) path; /* The entries that are being rendered, outermost first. */
};

static inline enum jfr_known_type jfr_known_type_of(const struct jfr_printer *p,
                                                    const whet_jfr_value *value)
{
    return value->kind == WHET_JFR_OBJECT ? p->known_types[value->type - p->chunk->types.items]
                                          : JFR_PLAIN_OBJECT;
}

typedef void jfr_render(struct jfr_printer *p, const whet_jfr_value *object);

/* Writes an object with `render`, or from the cache if the object was rendered at this indent
 * before. For an object that contains itself or passes a limit, it writes nothing and is false. */
bool jfr_print_object(struct jfr_printer *p, const whet_jfr_value *object, jfr_render *render);

/* Each prints `p->event`. The text includes the contexts of `thread_id`, unless that is 0. */
void jfr_print_text(struct jfr_printer *p, uint32_t thread_id);
void jfr_print_json(struct jfr_printer *p);
