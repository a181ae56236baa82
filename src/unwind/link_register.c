/* SPDX-License-Identifier: MIT
 * The caller has saved its own return address, which follows a call of the caller. So each return
 * address near the stack pointer names a function. That function is the caller if it calls the
 * blocked one, and if its CFI at that call leads to the same return address and on to the root. */
#include "unwind/link_register.h"

#include "unwind/calls.h"
#include "unwind/go.h"
#include "unwind/step.h"

enum {
    MOST_SEARCHED = 2048, /* Bytes of stack. */
    LARGEST_CALLER = 16 << 10,
    CHECKED_FRAMES = 32,
};

struct function {
    struct unwind_module *module;
    uint64_t bias, start, size; /* `start` is an address in the binary. */
};

struct search {
    const struct unwind_target *target;
    struct registers blocked, found;
    struct function leaf, caller; /* The second has no module until one fits. */
    size_t fitting_calls;
    bool has_rivals;
};

/* Its size is 0 if it is unknown. */
static struct function function_at(const struct unwind_target *target, uint64_t pc)
{
    struct located_site at = site_of_frame(target, &(struct unwind_frame){.pc = pc, .exact = true});
    struct function f = {at.module, at.bias, at.site.function, at.site.function_size};
    struct go_function go;
    if (at.module && at.module->has_go && !f.size && go_find_function(at.module, at.site.pc, &go)) {
        f.start = go.start;
        f.size = go.end - go.start;
    }
    return f;
}

/* Where a call of `address` in the module leads in the process. A PLT's entry is taken to lead to
 * the blocked function's binary if that has the name; otherwise the result is 0. */
static uint64_t resolve(const struct search *s, struct unwind_module *module, uint64_t bias,
                        uint64_t address)
{
    whet_error ignored;
    struct plt_entry entry;
    struct elf_symbols exported;
    if (!module->plt.elf)
        module->plt = plt_open(module->binary);
    if (!plt_find(&module->plt, address, &entry, &ignored) || !entry.end)
        return address + bias;
    return entry.name.size &&
                   elf_symbols_open_dynamic(s->leaf.module->binary, &exported, &ignored) &&
                   elf_symbols_find(&exported, entry.name, &address)
               ? address + s->leaf.bias
               : 0;
}

/* Directly, or by one tail call. */
static bool reaches_leaf(const struct search *s, const struct function *caller, uint64_t callee)
{
    uint64_t entry = resolve(s, caller->module, caller->bias, callee) - s->leaf.bias;
    if (entry == s->leaf.start || !elf_bytes_at(s->leaf.module->binary, entry).size)
        return entry == s->leaf.start;
    struct function_exits exits = site_exits(s->leaf.module, entry);
    for (size_t i = 0; i < exits.count; i++)
        if (exits.targets[i] == s->leaf.start)
            return true;
    return false;
}

static bool leads_to(const struct search *s, struct registers registers, uint64_t return_address)
{
    struct unwind_frame frames[CHECKED_FRAMES];
    size_t count;
    return unwind_stack(s->target, &registers, frames, COUNT_OF(frames), &count) != UNWIND_LOST &&
           count > 2 && frames[2].pc == return_address &&
           calls_count_connected(s->target, frames + 1, count - 1) == count - 1;
}

/* A frame whose CFI goes by the frame pointer must have its record where its code puts it. */
static bool has_record_at(const struct search *s, const struct function *f, whet_bytes code,
                          size_t call, uint64_t record)
{
    const struct arch *arch = f->module->arch;
    struct frame_depth depth;
    return arch->measure_frame && arch->measure_frame(code, call, &depth, &(whet_error){0}) &&
           depth.least == depth.most && record - s->blocked.value[REGISTER_SP] == depth.least;
}

static void try_caller(struct search *s, struct function f, uint64_t slot, uint64_t return_address)
{
    const struct arch *arch = s->target->arch;
    whet_bytes code = elf_bytes_at(f.module->binary, f.start);
    code.size = (size_t)MIN((uint64_t)code.size, f.size);
    size_t fitting = 0;
    struct classified in;
    for (size_t at = 0; at < code.size; at += in.size) {
        in = arch->skim(bytes_from(code, at));
        in.address = f.start + at;
        if (in.kind != BRANCH_CALL || !reaches_leaf(s, &f, classified_target(&in)))
            continue;
        struct registers tried = s->blocked;
        uint64_t record = slot - arch->word_size;
        registers_set(&tried, REGISTER_LINK, f.bias + in.address + in.size);
        if (has_record_at(s, &f, code, at, record))
            registers_set(&tried, REGISTER_FP, record - (uint64_t)arch->record_offset);
        if (leads_to(s, tried, return_address) && !fitting++ && !s->caller.module)
            s->found = tried;
    }
    if (!fitting)
        return;
    s->has_rivals |= s->caller.module && s->caller.start + s->caller.bias != f.start + f.bias;
    s->caller = f;
    s->fitting_calls = fitting;
}

static bool needs_link(const struct unwind_target *target, struct registers registers)
{
    struct unwind_frame frames[2];
    size_t count;
    return target->arch->has_link && !registers_has(&registers, REGISTER_LINK) &&
           unwind_stack(target, &registers, frames, COUNT_OF(frames), &count) == UNWIND_LOST &&
           count == 1;
}

uint64_t link_register_recover(const struct unwind_target *target, struct registers *registers)
{
    if (!needs_link(target, *registers))
        return 0;
    struct search s = {.target = target,
                       .blocked = *registers,
                       .leaf = function_at(target, registers->value[REGISTER_PC])};
    uint64_t sp = registers->value[REGISTER_SP], word;
    for (uint64_t slot = sp;
         s.leaf.size && slot - sp < MOST_SEARCHED && stack_read(target, slot, &word);
         slot += target->arch->word_size) {
        word = unwind_strip_signature(target, word);
        struct located_site outer = site_of_frame(target, &(struct unwind_frame){.pc = word});
        if (outer.site.call.kind != BRANCH_CALL)
            continue;
        struct function f = function_at(
            target, resolve(&s, outer.module, outer.bias, classified_target(&outer.site.call)));
        if (f.size && f.size <= LARGEST_CALLER)
            try_caller(&s, f, slot, word);
    }
    if (!s.caller.module || s.has_rivals)
        return 0;
    *registers = s.found;
    return s.fitting_calls > 1 ? s.caller.bias + s.caller.start + 1 : 0;
}
