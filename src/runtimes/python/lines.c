/* SPDX-License-Identifier: MIT
 * The three formats of a code object's table of lines (CPython, Objects/lnotab_notes.txt and
 * InternalDocs/code_objects.md). */
#include "base/cursor.h"
#include "runtimes/python/python.h"

enum {
    NO_LINE_IN_3_10 = -128,
    /* The kinds of entry from 3.11 on. */
    FIRST_ONE_LINE = 10,
    NO_COLUMNS = 13,
    LONG_FORM = 14,
    NO_LOCATION = 15,
};

static bool add(struct python *p, size_t first, uint64_t start, uint32_t line, whet_error *err)
{
    return (p->lines.count > first && p->lines.data[p->lines.count - 1].line == line) ||
           vec_push(&p->lines, err, (struct python_line){.start = start, .line = line});
}

static uint32_t take_signed(struct cursor *c)
{
    uint32_t value = 0;
    for (unsigned shift = 0, byte = 64; byte & 64 && shift < 32; shift += 6)
        value |= ((byte = cursor_u8(c)) & 63) << shift;
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* Takes an entry, moves `*line`, and returns how many bytes of code have it. Only the first byte of
 * an entry has its top bit set. */
static uint32_t take_location(struct cursor *c, uint32_t *line, bool *has_line)
{
    unsigned first = cursor_u8(c), kind = first >> 3 & 15;
    *has_line = kind != NO_LOCATION;
    if (kind == NO_COLUMNS || kind == LONG_FORM)
        *line += take_signed(c);
    else if (kind >= FIRST_ONE_LINE && kind < NO_COLUMNS)
        *line += kind - FIRST_ONE_LINE;
    while (cursor_left(c) && *c->pos < 0x80)
        c->pos++;
    return 2 * ((first & 7) + 1);
}

bool python_decode_lines(struct python *p, whet_bytes table, uint32_t line, whet_error *err)
{
    unsigned minor = p->plan.layout.minor;
    size_t first = p->lines.count;
    uint64_t start = 0;
    for (struct cursor c = cursor_open(table, false); cursor_left(&c);) {
        bool has_line = true;
        uint32_t size = minor >= 11 ? take_location(&c, &line, &has_line) : cursor_u8(&c);
        int step = minor >= 11 ? 0 : (int8_t)cursor_u8(&c);
        /* 3.9 gives the step to the next line, and 3.10 the step to this one. */
        has_line &= minor != 10 || step != NO_LINE_IN_3_10;
        line += minor == 10 && has_line ? (uint32_t)step : 0;
        if (size && !add(p, first, start, has_line ? line : 0, err))
            return false;
        line += minor == 9 ? (uint32_t)step : 0;
        start += size;
    }
    /* 3.9 does not say where its last line ends. */
    return add(p, first, start, minor == 9 && table.size < PYTHON_MAX_BYTES ? line : 0, err);
}
