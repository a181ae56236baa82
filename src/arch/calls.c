/* SPDX-License-Identifier: MIT
 * Looks only at opcodes. */
#include "arch/calls.h"

#include <elf.h>
#include <endian.h>

#include "arch/classify.h"

enum {
    X86_CALL = 0xe8,
    X86_JUMP = 0xe9,
    X86_SHORT_JUMP = 0xeb,
    AARCH64_OPCODE_MASK = 0x7c, /* In the last byte. It leaves out the bit that tells BL from B. */
    AARCH64_BRANCH = 0x14,
};

static bool found(struct call_scan *scan, size_t at, size_t step, int64_t distance)
{
    scan->source = at;
    scan->target = at + (uint64_t)distance;
    scan->next = at + step;
    return true;
}

static bool next_in_x86_64(struct call_scan *scan)
{
    const uint8_t *code = scan->code.data;
    size_t size = scan->code.size;
    for (size_t at = scan->next; at < size; at++) {
        if (likely(code[at] < X86_CALL || code[at] > X86_SHORT_JUMP))
            continue;
        if (code[at] == X86_SHORT_JUMP && size - at >= 2)
            return found(scan, at, 1, 2 + (int8_t)code[at + 1]);
        if (code[at] <= X86_JUMP && size - at >= 5) {
            uint32_t distance;
            memcpy(&distance, code + at + 1, sizeof distance);
            return found(scan, at, 1, 5 + (int64_t)(int32_t)le32toh(distance));
        }
    }
    return false;
}

static bool next_in_aarch64(struct call_scan *scan)
{
    for (size_t at = scan->next; at + 4 <= scan->code.size; at += 4)
        if ((scan->code.data[at + 3] & AARCH64_OPCODE_MASK) == AARCH64_BRANCH)
            return found(scan, at, 4, classify_aarch64(bytes_from(scan->code, at)).distance);
    return false;
}

bool call_scan_next(struct call_scan *scan)
{
    return scan->elf_machine == EM_X86_64 ? next_in_x86_64(scan) : next_in_aarch64(scan);
}
