/* SPDX-License-Identifier: MIT
 * Frames as Go's "internal ABI specification" lays them out. */
#include "unwind/go.h"

enum {
    /* For a call that the runtime makes up, it first saves the link register in so small a frame.
     */
    MADE_UP_FRAME = 16,
};

bool go_find_function(struct unwind_module *module, uint64_t address, struct go_function *out)
{
    if (!module->has_tried_go_tables)
        go_tables_open(&module->go_tables, module->binary);
    module->has_tried_go_tables = true;
    return go_function_at(&module->go_tables, address, out);
}

/* -1 if it is unknown. */
static int32_t frame_size_at(struct unwind_module *module, uint64_t address,
                             struct go_function *function)
{
    return go_find_function(module, address, function)
               ? go_value_at(&module->go_tables, function, function->frame_sizes, address)
               : -1;
}

/* The frame pointer serves wherever the function has a frame. */
void go_adapt_rule(struct unwind_module *module, uint64_t pc, bool has_cfi, struct rule *rule)
{
    struct go_function function;
    if (!has_cfi && frame_size_at(module, pc - !rule->exact, &function) == 0) {
        const struct rule *first = module->arch->first_rule;
        rule->kind = first->kind;
        rule->cfa_register = first->cfa_register;
        rule->cfa_offset = first->cfa_offset;
        rule->depth = first->depth;
    }
    if (rule->kind == RULE_OFFSETS && rule->cfa_offset == module->arch->word_size) {
        rule->kind = RULE_INFERRED;
        return;
    }
    rule->kind = RULE_FRAME_POINTER;
    if (rule->exact)
        module->arch->infer_rule(module->binary, pc, rule);
}

/* The last three restart on the thread's own stack before they call. */
static bool is_root(whet_bytes name, bool exact)
{
    return bytes_is(name, "runtime.goexit") || bytes_is(name, "runtime.mstart") ||
           bytes_is(name, "runtime.rt0_go") ||
           (!exact && (bytes_is(name, "runtime.mcall") || bytes_is(name, "runtime.morestack") ||
                       bytes_is(name, "runtime.clone")));
}

/* A frame begins with its return address, and the caller's frame pointer lies just below that. */
static bool compile_frame(struct unwind_module *module, int32_t size, bool is_made_up,
                          struct rule *rule)
{
    whet_error err;
    struct general_rule *general = arena_new(&module->arena, struct general_rule, 1, &err);
    whet_cfi_rule *rules = arena_new(&module->arena, whet_cfi_rule, 3, &err);
    if (!general || !rules)
        return false;
    int64_t whole = (int64_t)size + (is_made_up ? MADE_UP_FRAME : 0);
    *general = (struct general_rule){.cfa = {.column = REGISTER_SP, .offset = whole},
                                     .signal_frame = is_made_up,
                                     .count = 1,
                                     .rules = rules};
    rules[0] =
        (whet_cfi_rule){.column = REGISTER_PC, .kind = WHET_CFI_REGISTER, .source = REGISTER_LINK};
    if (size) {
        rules[0] =
            (whet_cfi_rule){.column = REGISTER_PC, .kind = WHET_CFI_OFFSET, .offset = -whole};
        rules[general->count++] = (whet_cfi_rule){.column = REGISTER_FP,
                                                  .kind = WHET_CFI_OFFSET,
                                                  .offset = -whole - module->arch->word_size};
    }
    if (is_made_up)
        rules[general->count++] = (whet_cfi_rule){
            .column = REGISTER_LINK, .kind = WHET_CFI_OFFSET, .offset = -MADE_UP_FRAME};
    rule->kind = RULE_GENERAL;
    rule->general = general;
    return true;
}

bool go_compile_linked(struct unwind_module *module, uint64_t pc, struct rule *rule)
{
    struct go_function function;
    int32_t size = frame_size_at(module, pc - !rule->exact, &function);
    if (size < 0)
        return false;
    if (is_root(function.name, rule->exact)) {
        rule->kind = RULE_OUTERMOST;
        rule->returnable = true;
    } else if (function.switches_stacks) {
        rule->kind = size ? RULE_FRAME_POINTER : RULE_NONE;
        rule->go = true;
    } else {
        bool is_made_up = bytes_is(function.name, "runtime.asyncPreempt") ||
                          bytes_is(function.name, "runtime.sigpanic");
        module->lacked_memory |= !compile_frame(module, size, is_made_up, rule);
    }
    return true;
}
