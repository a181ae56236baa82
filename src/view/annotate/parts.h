/* SPDX-License-Identifier: MIT
 * What the parts of an annotation share. The function that is annotated is its subject. */
#pragma once

#include "profile/tree.h"
#include "view/annotate/annotate.h"
#include "view/source/source.h"

/* As in a report, `self` has the stacks that end in a place, and `total` those that pass it. */
struct share {
    struct amount self, total;
    size_t latest; /* The sample that was last added, plus one. */
};

struct annotated_line {
    uint32_t file, line; /* The file is an index in `files`. Line 0 has the code without a line. */
    struct share share;
    uint64_t executions; /* Of the instruction that ran most often. */
};

/* A function that one line calls, or has inlined. */
struct line_callee {
    uint32_t file, line;
    struct frame frame;
    struct share share;
};

struct annotated_file {
    struct source_wanted wanted;
    struct source source;
    uint64_t weight;
};

/* A sampled address with a frame of the subject. */
struct site {
    uint64_t address; /* As the profile has it, and later the binary's own. */
    const struct profile_location *location;
    uint32_t system_name;
    struct share share;
};

struct annotated_instruction {
    struct classified at;
    const char *text, *target; /* `target` names where a direct branch leaves its part for. */
    struct share share;        /* Its `self` includes what was inlined into the subject. */
    uint64_t executions, taken;
    /* Innermost first, up to the subject. The first is what was inlined, if there are several. */
    const struct inline_frame *frames;
    size_t frame_count;
};

struct inline_frame {
    whet_bytes name;
    uint32_t file, line;
};

/* The subject's instructions under one symbol: its own, a cold part, or one that has it inlined. */
struct part {
    whet_bytes symbol;
    bool is_host;
    size_t first, count; /* In `instructions`. */
};

struct annotation {
    const struct selection *selection;
    const struct annotate_options *options;
    struct source_search search;
    struct tree tree;
    const struct frame *subject;
    struct share share;
    VEC(struct annotated_file) files;
    VEC(struct annotated_line) lines; /* In the end by file and line, as are the callees. */
    VEC(struct line_callee) callees;
    VEC(struct site) sites;
    const struct profile_binary *binary; /* Set with the instructions. */
    VEC(struct part) parts;
    VEC(struct annotated_instruction) instructions;
    uint64_t branch_records; /* How many went into the executions; 0 if there are none. */
    struct table line_index;
    struct arena arena;
};

static inline uint64_t magnitude(const struct annotation *a, struct amount amount)
{
    return weight_magnitude(a->selection->form, amount.weight);
}

/* lines.c */

/* Fills `share`, `files` without their sources, `lines`, `callees` and `sites`. */
bool lines_add_up(struct annotation *a, whet_error *err);

/* Each finds an item, or adds it. A line lasts until the next is added. */
bool lines_file(struct annotation *a, whet_bytes path, const struct profile_location *location,
                uint32_t *file, whet_error *err);
struct annotated_line *lines_line(struct annotation *a, uint32_t file, uint32_t line,
                                  whet_error *err);

/* instructions.c */

/* Fills `binary`, `parts` and `instructions`. If there are none, `why_not` says why. */
bool instructions_find(struct annotation *a, whet_error *why_not, whet_error *err);

/* executions.c */

bool executions_are_recorded(const struct profile *profile);

/* Gives the instructions and their lines their executions, or warns why it cannot. */
bool executions_count(struct annotation *a, whet_error *err);

/* jumps.c */

enum {
    JUMP_LANES = 8,
};

/* What is drawn beside one row. Bit 0 of a mask is the lane that is nearest to the text. */
struct jump_row {
    uint64_t address, target; /* The caller sets these. The target is 0 without a direct jump. */
    uint8_t ends, below; /* The lanes in which a jump ends here, and goes on to the next row. */
    bool is_target;
};

/* Gives lanes to the shortest jumps between the rows, which ascend. Sets `*width` in lanes. */
bool jumps_lay_out(struct jump_row *rows, size_t count, unsigned *width, whet_error *err);

/* `above` is the `below` of the row before. `row` is NULL between two rows. */
void jumps_draw(struct output *out, unsigned width, uint8_t above, const struct jump_row *row);

/* text.c and json.c */

bool annotation_write_text(const struct annotation *a, struct output *out, whet_error *err);
void annotation_write_json(const struct annotation *a, struct output *out);
