/* SPDX-License-Identifier: MIT
 * Infers rules for code without CFI on the processors whose calls fill a link register. Each of
 * them only has to say what one instruction does to a frame. */
#pragma once

#include "arch/arch.h"

struct frame_effect {
    struct classified flow;
    bool is_tail_call; /* An indirect jump through a register that the ABI keeps for those. */
    enum {
        FRAME_STAYS,
        FRAME_SP_FROM_FP, /* SP becomes the frame pointer plus `distance`. */
        FRAME_FP_FROM_SP, /* And the other way round. */
        FRAME_SP_IS_LOST,
    } move;
    int32_t distance;
    int32_t added_before, added_after; /* To SP, around the accesses. */
    bool is_load;
    struct frame_access {
        bool is_made;
        int32_t offset; /* From SP. */
    } fp, link;
};

typedef struct frame_effect frame_effect_reader(whet_bytes code);

/* These do what `infer_rule` and `infer_generated_rule` of a descriptor must. */
void linked_infer_rule(frame_effect_reader *read, const struct elf *binary, uint64_t pc,
                       struct rule *rule);
void linked_infer_generated_rule(frame_effect_reader *read, whet_bytes code, uint64_t start,
                                 uint64_t pc, struct rule *rule);

/* The rule at a function's first instruction. */
extern const struct rule linked_first_rule;
