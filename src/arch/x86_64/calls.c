/* SPDX-License-Identifier: MIT
 * Finds calls and jump tables by their bytes, without disassembling. */
#include "arch/x86_64/x86.h"

#include <endian.h>

enum {
    CALL = 0xe8,
    JUMP = 0xe9,
    SHORT_JUMP = 0xeb,
};

static uint64_t displacement_at(const uint8_t *code)
{
    struct cursor c = cursor_open((whet_bytes){code, 4}, order_flip(false));
    return (uint64_t)(int32_t)cursor_u32(&c);
}

/* Passes over bytes that are not 0xe8 to 0xeb, eight at a time, and may stop early. */
static size_t skip_to_branch(whet_bytes code, size_t at)
{
    const uint64_t ones = 0x0101010101010101;
    for (uint64_t word; at + sizeof word <= code.size; at += sizeof word) {
        memcpy(&word, code.data + at, sizeof word);
        uint64_t differences = (le64toh(word) ^ CALL * ones) & 0xfc * ones;
        uint64_t matches = (differences - ones) & ~differences & 0x80 * ones;
        if (matches)
            return at + (size_t)__builtin_ctzll(matches) / 8;
    }
    return at;
}

bool x86_next_call(struct call_scan *scan)
{
    const uint8_t *code = scan->code.data;
    for (size_t at = scan->next, size = scan->code.size;
         (at = skip_to_branch(scan->code, at)) < size; at++) {
        if (code[at] < CALL || code[at] > SHORT_JUMP)
            continue;
        if (code[at] == SHORT_JUMP && size - at >= 2)
            scan->target = at + 2 + (uint64_t)(int8_t)code[at + 1];
        else if (code[at] <= JUMP && size - at >= 5)
            scan->target = at + 5 + displacement_at(code + at + 1);
        else
            continue;
        scan->source = at;
        scan->next = at + 1;
        return true;
    }
    return false;
}

/* Knows `lea TABLE(%rip), %reg`, and a 64-bit jump or load through `TABLE(,%reg,8)`. */
bool x86_find_jump_table(const uint8_t *code, const struct classified *in, struct jump_table *out)
{
    if (in->size < 7)
        return false;
    const uint8_t *end = code + in->size;
    *out = (struct jump_table){.address = displacement_at(end - 4)};
    if (in->size == 7 && (end[-7] & 0xf8) == 0x48 && end[-6] == 0x8d && (end[-5] & 0xc7) == 0x05) {
        out->address += in->address + in->size;
        out->is_relative = true;
        return true;
    }
    bool is_load = in->size == 8 && (end[-8] & 0xf8) == 0x48 && end[-7] == 0x8b;
    return (is_load || in->kind == BRANCH_INDIRECT_JUMP) && (end[-6] & 0xc7) == 0x04 &&
           (end[-5] & 0xc7) == 0xc5;
}
