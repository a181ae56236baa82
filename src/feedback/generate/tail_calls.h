/* SPDX-License-Identifier: MIT
 * Recovers the frames that tail calls leave out of a stack, where the sampled branches allow only
 * one path. */
#pragma once

#include "code/code.h"
#include "counts/counts.h"

/* Zeroed, it knows of no call. */
struct tail_calls {
    struct code *code;
    /* Each entry leads from an instruction's address to the number of a function. */
    struct counts_table calls, jumps;
    VEC(struct tail_route) routes;
    struct table route_index;
};

typedef VEC(uint64_t) address_list;

bool tail_calls_learn(struct tail_calls *tails, struct code *code,
                      const struct counts_table *branches, whet_error *err);

/* Appends the tail calls by which the call at `call` must have reached the function at
 * `address`. */
bool tail_calls_fill(struct tail_calls *tails, uint64_t call, uint64_t address, address_list *out,
                     whet_error *err);

void tail_calls_free(struct tail_calls *tails);
