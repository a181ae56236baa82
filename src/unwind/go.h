/* SPDX-License-Identifier: MIT
 * Rules for Go's code. Its CFI does not say where the frame pointer is saved, marks no root, and is
 * wrong once a function has switched stacks. Go's frame pointers are right in all three cases. */
#pragma once

#include "unwind/module.h"

/* Finds the function in the runtime's own tables, which stripping leaves in place. */
bool go_find_function(struct unwind_module *module, uint64_t address, struct go_function *out);

/* Without a link register: turns the rule that CFI gave, if it `has_cfi`, into one that is right.
 */
void go_adapt_rule(struct unwind_module *module, uint64_t pc, bool has_cfi, struct rule *rule);

/* With one: compiles the rule from the runtime's tables. False if they lack the address. */
bool go_compile_linked(struct unwind_module *module, uint64_t pc, struct rule *rule);
