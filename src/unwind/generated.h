/* SPDX-License-Identifier: MIT
 * Rules for generated code. Such code is taken to keep frame pointers, but it has no frame record
 * in a prologue, an epilogue, a stub or a trampoline, and only its instructions tell where those
 * are. */
#pragma once

#include "arch/arch.h"

enum {
    GENERATED_RULE_BITS = 12,
};

/* Reads a process's code, and returns how many bytes it could. */
typedef size_t code_reader(void *context, uint64_t address, void *out, size_t size);

/* Set the public members and zero the rest. */
struct generated_code {
    code_reader *read;
    void *context;
    uint32_t pid;  /* Of the process that `read` reads now. */
    uint64_t time; /* In nanoseconds. Code may be replaced, so a rule is inferred anew in time. */

    /* Private. */
    struct generated_rule {
        struct rule rule; /* Its key is twice the pc, plus one if that is exact. */
        uint64_t time;
        uint32_t pid;
    } rules[1 << GENERATED_RULE_BITS];
};

/* The rule at `pc`, in the mapping from `start` to `end`. For an exact `pc` it is RULE_UNREAD if
 * the code cannot be had, as when `code` is NULL. It is valid until the next call. */
const struct rule *generated_rule(struct generated_code *code, const struct arch *arch, uint64_t pc,
                                  bool exact, uint64_t start, uint64_t end);
