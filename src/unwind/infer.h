/* SPDX-License-Identifier: MIT
 * Works out a rule for code that has no CFI, from the instructions that it has yet to run. */
#pragma once

#include "unwind/rule.h"

/* Makes `rule` RULE_INFERRED if the code at `pc` shows where its return address is, and otherwise
 * leaves it alone. `rule->exact` and `rule->go` must be set. */
void infer_rule(const struct elf *binary, uint64_t pc, struct rule *rule);
