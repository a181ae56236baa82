/* SPDX-License-Identifier: MIT
 * Collects the entries that tracers print, for bpftrace.c and blocks.c. An entry is a value and its
 * key, whose parts are stacks or other text. Only some entries show which part is the kernel's
 * stack, so all entries are kept until the input ends. */
#pragma once

#include "formats/formats.h"
#include "perf/script/line.h"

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
    uint32_t task; /* The parts that are not stacks, joined; in `texts`. */
    uint32_t pid;
    bool is_negative;
};

/* All the entries of one input. Zeroed, it is empty. */
struct stack_entries {
    bool is_off_cpu;      /* Values are microseconds off the processor, rather than samples. */
    bool has_counts;      /* Values are known to be numbers of samples. */
    bool has_fixed_parts; /* In all keys of one map, the same parts are kernel stacks. */
    struct strings maps, texts;
    VEC(struct stack_line) lines;
    VEC(struct stack_entry) entries;
    struct listing dropped;

    /* The current entry. */
    uint64_t first_line_number; /* 0 if there is none. */
    size_t first_line;
    uint32_t part, pid;
    byte_buffer names, numbers;
};

/* These add to the current entry. `number` is the line's number in the input. */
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

/* Ends the current entry. The entry is dropped unless `value` is a whole number. */
bool stack_entries_end(struct stack_entries *s, whet_bytes map, whet_bytes value, whet_error *err);

/* Forgets the current entry. If it had frames, its line number is added to `dropped`. */
void stack_entries_drop(struct stack_entries *s);

/* At the end of the input: makes samples of the entries, and warns of what was dropped. */
bool stack_entries_move(struct stack_entries *s, struct profile *profile, const struct input *in,
                        const struct load_options *options, whet_error *err);

void stack_entries_free(struct stack_entries *s);

/* Parses a frame as any of the tracers prints it. The result borrows from the text. */
struct script_frame stack_frame_parse(whet_bytes text);

/* 1 if the frame shows that its stack is the kernel's, -1 if a program's, and 0 if neither. */
int stack_frame_side(const struct script_frame *frame);
