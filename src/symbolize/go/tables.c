/* SPDX-License-Identifier: MIT
 * Reads functions, and the values that vary with the address within one. */
#include "symbolize/go/tables.h"

enum {
    ENTRY_SIZE = 8,      /* Of the list of functions: a start, and the offset of a record. */
    INLINED_NUMBERS = 2, /* PCDATA_InlTreeIndex */
    INLINED_CALLS = 3,   /* FUNCDATA_InlTree */
    WRITES_SP = 2,       /* FuncFlagSPWrite */
    CALL_SIZE = 16,
    CALL_SIZE_BEFORE_1_20 = 20,
};

static uint32_t word_in(const struct go_tables *t, whet_bytes bytes, uint64_t offset)
{
    struct cursor c = cursor_open_at(bytes, offset, t->swap);
    return cursor_u32(&c);
}

/* Empty unless a string starts at the offset. */
static whet_bytes string_in(whet_bytes strings, uint64_t offset)
{
    bool is_start = offset < strings.size && (offset == 0 || strings.data[offset - 1] == '\0');
    return is_start ? bytes_until_nul(bytes_from(strings, offset)) : (whet_bytes){0};
}

bool go_function_numbered(const struct go_tables *t, uint64_t index, struct go_function *out)
{
    uint32_t start = word_in(t, t->functions, index * ENTRY_SIZE);
    struct cursor c =
        cursor_open_at(t->functions, word_in(t, t->functions, index * ENTRY_SIZE + 4), t->swap);
    *out =
        (struct go_function){.start = t->text + start,
                             .end = t->text + word_in(t, t->functions, (index + 1) * ENTRY_SIZE)};
    bool is_own = cursor_u32(&c) == start;
    out->name = string_in(t->names, cursor_u32(&c));
    cursor_take(&c, 8);
    out->frame_sizes = cursor_u32(&c);
    out->file_numbers = cursor_u32(&c);
    out->lines = cursor_u32(&c);
    uint32_t table_count = cursor_u32(&c);
    out->unit = cursor_u32(&c);
    out->start_line = t->has_start_lines ? cursor_u32(&c) : 0;
    cursor_u8(&c); /* Which of the runtime's special functions it is. */
    out->switches_stacks = cursor_u8(&c) & WRITES_SP;
    cursor_u8(&c);
    uint8_t data_count = cursor_u8(&c);
    whet_bytes tables = cursor_take_array(&c, table_count, 4),
               data = cursor_take_array(&c, data_count, 4);
    out->inlined_numbers = word_in(t, tables, (uint64_t)4 * INLINED_NUMBERS);
    if (data_count > INLINED_CALLS)
        out->inlined_calls = bytes_from(t->data, word_in(t, data, (uint64_t)4 * INLINED_CALLS));
    return is_own && !c.failed && out->name.size && out->start < out->end;
}

/* The linker lists C code that it links in itself, and the gaps between sections, without lines. */
bool go_function_at(const struct go_tables *t, uint64_t address, struct go_function *out)
{
    uint64_t low = 0, offset = address - t->text;
    for (uint64_t count = t->function_count, half; (half = count / 2) > 0; count -= half)
        low += word_in(t, t->functions, (low + half) * ENTRY_SIZE) <= offset ? half : 0;
    return t->function_count && go_function_numbered(t, low, out) && address >= out->start &&
           address < out->end && (!out->lines || go_value_at(t, out, out->lines, address) >= 0);
}

/* A table is pairs of a change of the value, with its sign in the lowest bit, and the size of the
 * code that has the value. */
int32_t go_value_at(const struct go_tables *t, const struct go_function *function, uint32_t table,
                    uint64_t address)
{
    struct cursor c = cursor_open_at(t->values, table, t->swap);
    uint32_t value = UINT32_MAX;
    for (uint64_t end = function->start; table && end <= address;) {
        uint32_t change = (uint32_t)cursor_uleb(&c);
        uint64_t size = (uint64_t)(uint32_t)cursor_uleb(&c) * t->quantum;
        if (c.failed || (!change && end > function->start) || (!change && !size))
            return -1;
        value += change & 1 ? ~(change >> 1) : change >> 1;
        end += size;
    }
    return (int32_t)value;
}

whet_bytes go_file_name(const struct go_tables *t, const struct go_function *function,
                        int32_t number)
{
    uint64_t place = 4 * ((uint64_t)function->unit + (uint32_t)number);
    return number < 0 || place >= t->units.size ? (whet_bytes){0}
                                                : string_in(t->files, word_in(t, t->units, place));
}

bool go_inlined_call(const struct go_tables *t, const struct go_function *function, int32_t number,
                     struct go_inlined_call *out)
{
    uint64_t size = t->has_start_lines ? CALL_SIZE : CALL_SIZE_BEFORE_1_20;
    struct cursor c = cursor_open_at(function->inlined_calls, size * (uint32_t)number, t->swap);
    cursor_take(&c, t->has_start_lines ? 4 : 12);
    out->name = string_in(t->names, cursor_u32(&c));
    out->site = function->start + cursor_u32(&c);
    out->start_line = t->has_start_lines ? cursor_u32(&c) : 0;
    /* A call is listed after the one that it lies in. */
    return !c.failed && out->name.size && out->site < function->end &&
           go_value_at(t, function, function->inlined_numbers, out->site) < number;
}
