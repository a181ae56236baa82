/* SPDX-License-Identifier: MIT
 * What the readers of stack_counts.h gather. An entry is a value and its key, which has any number
 * of stacks and other parts. Which of a map's stacks is the kernel's shows only in some entries, so
 * all are kept until the end. */
#pragma once

#include "base/input.h"
#include "base/listing.h"
#include "formats/load.h"

enum {
    STACK_ENTRY_MAX_PARTS = 32, /* Of a key. Stacks in later parts count as one. */
};

struct stack_line {
    uint32_t text; /* In `texts`. */
    uint32_t part;
};

struct stack_entry {
    size_t first_line, line_count;
    uint64_t magnitude;
    uint32_t map;  /* Its name, in `maps`. */
    uint32_t task; /* The parts that are no stacks, in `texts`. */
    uint32_t pid;
    bool is_negative;
};

/* Zeroed, it is empty. */
struct stack_entries {
    bool is_off_cpu; /* Values are microseconds off the processor, rather than samples. */
    bool has_counts;
    bool has_fixed_parts; /* Each part of a map's keys is of one kind throughout. */
    struct strings maps, texts;
    VEC(struct stack_line) lines;
    VEC(struct stack_entry) entries;
    struct listing dropped;

    /* The entry in hand. */
    uint64_t first_line_number; /* 0 if there is none. */
    size_t first_line;
    uint32_t part, pid;
    byte_buffer names, numbers;
};

/* These add to the entry in hand. `number` is that of the input's line. */
bool stack_entries_add_frame(struct stack_entries *s, whet_bytes text, uint64_t number,
                             whet_error *err);
bool stack_entries_add_key(struct stack_entries *s, whet_bytes key, uint64_t number,
                           whet_error *err);

static inline bool stack_entries_has_frames(const struct stack_entries *s)
{
    return s->lines.count > s->first_line;
}

/* Whether the text is a whole number, perhaps negative. */
bool stack_entries_is_value(whet_bytes text);

/* Ends the entry in hand. If `value` is no whole number, it is dropped. */
bool stack_entries_end(struct stack_entries *s, whet_bytes map, whet_bytes value, whet_error *err);

/* Forgets the entry in hand, and notes its line if it had frames. */
void stack_entries_drop(struct stack_entries *s);

/* At the end of the input: makes samples of the entries, and warns of what was dropped. */
bool stack_entries_move(struct stack_entries *s, struct profile *profile, const struct input *in,
                        const struct load_options *options, whet_error *err);

/* Suits CLEANUP(). */
void stack_entries_free(struct stack_entries *s);
