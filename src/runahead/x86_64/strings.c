/* SPDX-License-Identifier: MIT
 * String instructions (Intel SDM volume 1, 7.3.9). Like an interrupt, the end of the budget or of
 * memory may come between two repetitions. */
#include "runahead/x86_64/forms.h"

enum {
    /* The bits of `variant`. */
    FROM_SOURCE = 1, /* Reads at RSI; without this bit, the value is the accumulator's. */
    STORES = 2,      /* At RDI. */
    COMPARES = 4,    /* With the value at RDI. Without this or STORES, loads the accumulator. */
    REPEATS = 8,
    UNTIL_EQUAL = 16,

    BYTES_IN_A_TICK = 4,
    TICKS_TO_START = 20 * TIMING_CYCLE,
};

static void advance(struct machine *m, const struct instruction *in, uint64_t count)
{
    uint64_t distance = m->flags & DF ? -count * in->size : count * in->size;
    m->registers[RSI] += in->variant & FROM_SOURCE ? distance : 0;
    m->registers[RDI] += in->variant & (STORES | COMPARES) ? distance : 0;
    m->registers[RCX] -= in->variant & REPEATS ? count : 0;
}

static void run_once(struct machine *m, const struct instruction *in)
{
    unsigned size = in->size;
    uint64_t value = in->variant & FROM_SOURCE ? load(m, m->registers[RSI], size)
                                               : low_bytes(m->registers[RAX], size);
    if (in->variant & STORES) {
        store(m, m->registers[RDI], size, value);
    } else if (in->variant & COMPARES) {
        uint64_t other = load(m, m->registers[RDI], size);
        set_flags(m, STATUS_FLAGS, flags_of_difference(value, other, value - other, size), 0);
    } else {
        set_register(m, RAX, size, value);
    }
    advance(m, in, 1);
}

/* Copies or fills upwards as many elements as one block allows, and returns the count; maybe 0. */
static uint64_t store_many(struct machine *m, const struct instruction *in)
{
    uint8_t block[512] = {0};
    uint64_t from = m->registers[RSI], to = m->registers[RDI];
    uint64_t room = MIN(sizeof block, OVERLAY_PIECE - to % OVERLAY_PIECE);
    if (in->variant & FROM_SOURCE) /* If `to` is just above `from`, the copy rereads its stores. */
        room = MIN(MIN(room, OVERLAY_PIECE - from % OVERLAY_PIECE), to - from);
    uint64_t count = MIN(m->registers[RCX], room / in->size), size = count * in->size;
    if (size == 0)
        return 0;
    if (in->variant & FROM_SOURCE)
        machine_read(m, from, block, size);
    else
        for (size_t at = 0; at < size; at += in->size)
            memcpy(block + at, &m->registers[RAX], in->size);
    machine_write(m, to, block, size);
    advance(m, in, count);
    m->timing.now += (uint32_t)(size / BYTES_IN_A_TICK);
    return count;
}

static void run_repeated(struct machine *m, const struct instruction *in)
{
    /* Lets a short repeat finish, so that the burst can end at a branch. */
    const int64_t grace_ticks = 1024;
    while (m->registers[RCX]) {
        if (m->timing.now - grace_ticks > m->deadline)
            machine_stop(m, RUNAHEAD_FULL);
        if ((in->variant & STORES) && !(m->flags & DF) && store_many(m, in))
            continue;
        run_once(m, in);
        m->timing.now += TIMING_CYCLE;
        if ((in->variant & COMPARES) && !(m->flags & ZF) == !(in->variant & UNTIL_EQUAL))
            break;
    }
}

static bool compile_string(struct instruction *in, const struct decoded *decoded)
{
    ZydisInstructionAttributes has = decoded->info.attributes;
    bool has_repne = decoded_has_prefix(decoded, 0xf2);
    if (has & (ZYDIS_ATTRIB_HAS_REP | ZYDIS_ATTRIB_HAS_REPE | ZYDIS_ATTRIB_HAS_REPNE)) {
        in->variant |= has & ZYDIS_ATTRIB_HAS_REPNE ? REPEATS | UNTIL_EQUAL : REPEATS;
        in->run = run_repeated;
        in->use.latency = TICKS_TO_START;
    }
    return !in->short_address && (!has_repne || (in->variant & COMPARES)) &&
           !(has & (ZYDIS_ATTRIB_HAS_SEGMENT_FS | ZYDIS_ATTRIB_HAS_SEGMENT_GS));
}

#define ALL_SIZES(stem, parts)                                                                     \
    FORM(stem##B, run_once, parts, compile_string),                                                \
        FORM(stem##W, run_once, parts, compile_string),                                            \
        FORM(stem##D, run_once, parts, compile_string),                                            \
        FORM(stem##Q, run_once, parts, compile_string)

const struct form x86_strings[] = {
    ALL_SIZES(MOVS, FROM_SOURCE | STORES),
    ALL_SIZES(STOS, STORES),
    ALL_SIZES(LODS, FROM_SOURCE),
    ALL_SIZES(CMPS, FROM_SOURCE | COMPARES),
    ALL_SIZES(SCAS, COMPARES),
    {0},
};
