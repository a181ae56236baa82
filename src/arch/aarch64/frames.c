/* SPDX-License-Identifier: MIT
 * What AArch64 instructions do to a frame. */
#include "arch/aarch64/aarch64.h"

static void note_access(struct frame_effect *effect, uint32_t reg, int32_t offset)
{
    const struct frame_access access = {.is_made = true, .offset = offset};
    if (reg == AARCH64_FP)
        effect->fp = access;
    else if (reg == AARCH64_LINK)
        effect->link = access;
}

/* The field that tells how a load or a store changes its base has these values. */
static int32_t note_indexing(struct frame_effect *effect, uint32_t indexing, int32_t offset)
{
    enum {
        AFTER = 1,
        BEFORE = 3
    };
    effect->added_after = indexing == AFTER ? offset : 0;
    effect->added_before = indexing == BEFORE ? offset : 0;
    return indexing & 1 ? 0 : offset;
}

/* For an instruction whose base is SP. */
static void read_access(uint32_t word, struct frame_effect *effect)
{
    bool is_vector = aarch64_field(word, 26, 1);
    uint32_t size = word >> 30, first = aarch64_field(word, 0, 5);
    effect->is_load = aarch64_field(word, 22, 1);
    if ((word & 0x3a000000) == 0x28000000) { /* LDP and STP */
        int32_t unit = 4 << (is_vector ? size : size / 2);
        int32_t offset = note_indexing(effect, aarch64_field(word, 23, 2),
                                       aarch64_signed_field(word, 15, 7) * unit);
        if (!is_vector && size == 2) {
            note_access(effect, first, offset);
            note_access(effect, aarch64_field(word, 10, 5), offset + unit);
        }
    } else if ((word & 0x3b200000) == 0x38000000) { /* With an offset in bytes. */
        int32_t offset =
            note_indexing(effect, aarch64_field(word, 10, 2), aarch64_signed_field(word, 12, 9));
        if (!is_vector && size == 3)
            note_access(effect, first, offset);
    } else if ((word & 0xff800000) == 0xf9000000) { /* LDR and STR of 64 bits. */
        note_access(effect, first, (int32_t)aarch64_field(word, 10, 12) * 8);
    }
}

static void read_addition(uint32_t word, struct frame_effect *effect)
{
    uint32_t to = aarch64_field(word, 0, 5), from = aarch64_field(word, 5, 5);
    int32_t amount = (int32_t)(aarch64_field(word, 10, 12) << 12 * aarch64_field(word, 22, 1));
    effect->distance = aarch64_field(word, 30, 1) ? -amount : amount;
    if (to == AARCH64_SP && from == AARCH64_SP)
        effect->added_before = effect->distance;
    else if (to == AARCH64_SP)
        effect->move = from == AARCH64_FP ? FRAME_SP_FROM_FP : FRAME_SP_IS_LOST;
    else if (to == AARCH64_FP && from == AARCH64_SP)
        effect->move = FRAME_FP_FROM_SP;
}

/* SVE's ADDVL, an addition of a register, or a logical operation that sets no flags. */
static bool can_write_sp(uint32_t word)
{
    return (word & 0xffa0f800) == 0x04205000 || (word & 0xbfe00000) == 0x8b200000 ||
           ((word & 0x9f800000) == 0x92000000 && aarch64_field(word, 29, 2) != 3);
}

struct frame_effect aarch64_read_effect(whet_bytes code)
{
    uint32_t word = aarch64_word(code), base = aarch64_field(word, 5, 5);
    struct frame_effect effect = {.flow = aarch64_classify(code),
                                  .is_tail_call = base == 16 || base == 17};
    if ((word & 0x0a000000) == 0x08000000 && base == AARCH64_SP)
        read_access(word, &effect);
    else if ((word & 0xbf800000) == 0x91000000) /* ADD and SUB of an immediate */
        read_addition(word, &effect);
    else if (aarch64_field(word, 0, 5) == AARCH64_SP && can_write_sp(word))
        effect.move = FRAME_SP_IS_LOST;
    return effect;
}

/* Compilers make a whole frame in one run of instructions, and change it later only by amounts that
 * vary. A probed or aligned frame counts as one that varies. */
bool aarch64_measure_frame(whet_bytes function, size_t offset, struct frame_depth *out,
                           whet_error *err)
{
    (void)err;
    int64_t depth = -1;
    bool is_in_prologue = false, varies = false;
    for (size_t at = 0; at + 4 <= function.size; at += 4) {
        struct frame_effect effect = aarch64_read_effect(bytes_from(function, at));
        int64_t growth = -(int64_t)effect.added_before - effect.added_after;
        is_in_prologue &= effect.flow.kind == BRANCH_NONE;
        if (effect.move == FRAME_FP_FROM_SP) {
            varies |= depth >= 0;
            depth = effect.distance;
            is_in_prologue = true;
        } else if (depth >= 0 && growth > 0) {
            varies |= !is_in_prologue || at > offset;
            depth += is_in_prologue ? growth : 0;
        }
        varies |= effect.move == FRAME_SP_IS_LOST;
    }
    *out = (struct frame_depth){.most = UINT64_MAX};
    if (depth >= 0 && !varies)
        out->least = out->most = (uint64_t)depth;
    return true;
}

/* An address is made by an ADR, or by an ADRP and a later ADD. */
bool aarch64_takes_address(whet_bytes code, uint64_t start, uint64_t address, bool is_fixed)
{
    (void)is_fixed;
    uint32_t with_page = 0; /* A bit for each register that has been given the address's page. */
    for (size_t at = 0; at + 4 <= code.size; at += 4) {
        uint32_t word = aarch64_word(bytes_from(code, at)), to = 1U << aarch64_field(word, 0, 5);
        if ((word & 0x1f000000) == 0x10000000) {
            uint64_t made = aarch64_address_made(word, start + at);
            if (made == address)
                return true;
            with_page = made == (address & ~UINT64_C(0xfff)) ? with_page | to : with_page & ~to;
        } else if ((word & 0xfffffc00) == (0x91000000 | (address & 0xfff) << 10) &&
                   with_page >> aarch64_field(word, 5, 5) & 1) {
            return true;
        }
    }
    return false;
}
