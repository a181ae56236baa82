/* SPDX-License-Identifier: MIT
 * Draws jumps as brackets beside the instructions. */
#include "base/sort.h"
#include "view/annotate/parts.h"

enum {
    LONGEST_DRAWN = 150, /* In rows. No screen shows both ends of a longer one. */
};

struct jump {
    uint64_t length;
    size_t top, target;
};

static bool list_jumps(const struct jump_row *rows, size_t count, struct jump *jumps, size_t *found,
                       whet_error *err)
{
    for (size_t i = 0; i < count; i++) {
        size_t to = sort_count_below(rows, count, sizeof *rows, rows[i].target);
        size_t length = MAX(i, to) - MIN(i, to);
        if (to < count && rows[to].address == rows[i].target && length && length <= LONGEST_DRAWN)
            jumps[(*found)++] = (struct jump){.length = length, .top = MIN(i, to), .target = to};
    }
    return sort_by_key(jumps, *found, sizeof *jumps, err);
}

bool jumps_lay_out(struct jump_row *rows, size_t count, unsigned *width, whet_error *err)
{
    AUTO_FREE struct jump *jumps = heap_new(struct jump, count, err);
    size_t found = 0;
    if (!jumps || !list_jumps(rows, count, jumps, &found, err))
        return false;
    *width = 0;
    for (const struct jump *jump = jumps; jump < jumps + found; jump++) {
        struct jump_row *top = &rows[jump->top], *bottom = top + jump->length;
        unsigned taken = 0;
        for (const struct jump_row *row = top; row <= bottom; row++)
            taken |= row->ends | row->below;
        unsigned lane = (unsigned)__builtin_ctz(~taken);
        if (lane == JUMP_LANES)
            continue;
        uint8_t bit = (uint8_t)(1U << lane);
        for (struct jump_row *row = top; row < bottom; row++)
            row->below |= bit;
        top->ends |= bit;
        bottom->ends |= bit;
        rows[jump->target].is_target = true;
        *width = MAX(*width, lane + 1);
    }
    return true;
}

void jumps_draw(struct output *out, unsigned width, uint8_t above, const struct jump_row *row)
{
    bool is_across = false;
    for (unsigned lane = width; lane-- > 0;) {
        bool comes = above >> lane & 1;
        if (row && row->ends >> lane & 1) {
            output_text(out, comes ? (is_across ? "┴" : "└") : is_across ? "┬" : "┌");
            is_across = true;
        } else {
            output_text(out, is_across ? (comes ? "┼" : "─") : comes ? "│" : " ");
        }
    }
    if (width)
        output_text(out, row && row->is_target ? "> " : is_across ? "─ " : "  ");
}
