/* SPDX-License-Identifier: MIT
 * Where a burst may end, on any processor. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum {
    SPARE_BRANCHES = 32, /* How much further a burst may go to find a good end. */
};

/* Where an instruction may lead. */
enum __attribute__((packed)) flow {
    FLOW_NEXT,
    FLOW_CONDITIONAL,
    FLOW_JUMP,
    FLOW_CALL,
    FLOW_RETURN,
};

enum ending {
    ENDING_BAD,
    ENDING_GOOD,
    ENDING_GOOD_UNLESS_RETURN_FOLLOWS,
};

/* Whether llvm-profgen would keep a sample at an instruction. It drops those at a function's first
 * two instructions, at a return, and just before a return. Any branch may lead to a function's
 * start, so two instructions must have run since the last branch. */
static inline enum ending ending_at(enum flow flow, size_t since_branch)
{
    if (since_branch < 2 || flow == FLOW_RETURN)
        return ENDING_BAD;
    return flow == FLOW_JUMP ? ENDING_GOOD : ENDING_GOOD_UNLESS_RETURN_FOLLOWS;
}
