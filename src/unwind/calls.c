/* SPDX-License-Identifier: MIT
 * Follows the flow of control forwards: from a call to the functions that it may reach, and from a
 * call back to itself. */
#include "unwind/calls.h"

#include "unwind/module.h"

enum {
    MAX_TAIL_CALLS = 32,
    MAX_LOOP_TARGETS = 512,
    MAX_LOOP_INSTRUCTIONS = 8192,
};

/* Addresses that are each visited once, in the order in which they were added. */
struct worklist {
    uint64_t *addresses;
    size_t count, capacity;
};

/* False if the list is full. */
static bool add_once(struct worklist *list, uint64_t address)
{
    for (size_t i = 0; i < list->count; i++)
        if (list->addresses[i] == address)
            return true;
    if (list->count == list->capacity)
        return false;
    list->addresses[list->count++] = address;
    return true;
}

/* A library calls its own functions through stubs, but a program does not. */
static bool stub_can_reach(const struct located_site *caller, const struct located_site *callee)
{
    return caller->module != callee->module || !caller->module->is_program;
}

static bool can_reach(const struct located_site *caller, const struct located_site *callee)
{
    const struct classified *call = &caller->site.call;
    if (call->kind != BRANCH_CALL)
        return caller->site.exact || caller->site.returnable;
    uint64_t entries[MAX_TAIL_CALLS];
    struct worklist list = {.addresses = entries, .capacity = COUNT_OF(entries)};
    add_once(&list, classified_target(call));
    for (size_t i = 0; i < list.count; i++) {
        if (caller->module == callee->module && site_function_holds(&callee->site, entries[i]))
            return true;
        struct function_exits exits = site_exits(caller->module, entries[i]);
        if (exits.is_stub ? stub_can_reach(caller, callee) : exits.is_open)
            return true;
        for (size_t k = 0; k < exits.count; k++)
            if (!add_once(&list, exits.targets[k]))
                return true;
    }
    return false;
}

size_t calls_count_connected(const struct unwind_target *target, const struct unwind_frame *frames,
                             size_t count)
{
    struct located_site callee = site_of_frame(target, frames);
    for (size_t i = 1; i < count; i++) {
        struct located_site caller = site_of_frame(target, &frames[i]);
        if (!frames[i].exact && !can_reach(&caller, &callee))
            return i;
        callee = caller;
    }
    return count;
}

/* The code after a call that never returns belongs to some other path. */
static bool falls_through(struct unwind_module *module, const struct classified *in)
{
    if (in->kind != BRANCH_CALL)
        return in->kind != BRANCH_JUMP && in->kind != BRANCH_RETURN && in->kind != BRANCH_TRAP;
    struct function_exits exits = site_exits(module, classified_target(in));
    return exits.has_return || exits.is_open || exits.count;
}

bool call_may_repeat(const struct unwind_target *target, const struct unwind_frame *frame)
{
    struct located_site located = site_of_frame(target, frame);
    const struct site *site = &located.site;
    if (!site->function_size || !branch_is_call(site->call.kind))
        return true;
    uint64_t starts[MAX_LOOP_TARGETS];
    struct worklist list = {.addresses = starts, .capacity = COUNT_OF(starts)};
    struct unwind_module *module = located.module;
    if (falls_through(module, &site->call))
        add_once(&list, site->pc);
    for (size_t i = 0, budget = MAX_LOOP_INSTRUCTIONS; i < list.count; i++) {
        for (uint64_t at = starts[i]; site_function_holds(site, at); budget--) {
            struct classified in = module->arch->skim(elf_bytes_at(module->binary, at));
            in.address = at;
            at += in.size;
            if (at == site->pc || budget == 0 || in.kind == BRANCH_INDIRECT_JUMP ||
                (branch_is_direct_jump(in.kind) && !add_once(&list, classified_target(&in))))
                return true;
            if (!falls_through(module, &in))
                break;
        }
    }
    return false;
}
