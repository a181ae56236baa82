/* SPDX-License-Identifier: MIT
 * What a runtime can tell the walk about the code that it has generated. */
#pragma once

#include "unwind/step.h"

struct unwind_runtime {
    /* Sets the rule at `pc`, or is false if it knows none. */
    bool (*find_rule)(void *context, uint64_t pc, bool exact, struct rule *out);
    /* Takes the step for a RULE_RUNTIME, as those of step.h do. */
    enum step (*step)(void *context, const struct unwind_target *target,
                      struct registers *registers);
    void *context;
};

/* The rule at `offset` in a function, from an .eh_frame section whose first FDE is that function's.
 * False if there is none, or if it is more than a RULE_OFFSETS. */
bool unwind_rule_of_lone_fde(const struct arch *arch, whet_bytes eh_frame, uint64_t offset,
                             struct rule *out);
