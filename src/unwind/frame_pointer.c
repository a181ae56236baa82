/* SPDX-License-Identifier: MIT
 * The frame pointer is the address of the frame's record, whose return address follows a call of
 * the frame's function. But memory that alloca() has not yet filled holds the records of calls that
 * have returned, and the stack above holds those of the callers. So a search takes the lowest
 * record that the calls do not refute, and only if no higher one could be the frame's instead. */
#include "unwind/frame_pointer.h"

#include "unwind/module.h"
#include "unwind/step.h"

enum {
    MOST_SEARCHED = 16 << 20,
    MOST_CHECKED_FRAMES = 4096,
    MOST_JUMPS = 32, /* Stubs and tail calls between a call and its function. */
    /* For code without CFI, where only a call tells where a function starts. */
    LARGEST_BARE_FRAME = 64 << 10,
    LARGEST_BARE_FUNCTION = 64 << 10,
    BARE_FUNCTION_TAIL = 4096,
};

struct recovery {
    const struct stack_memory *memory;
    struct unwind_target target;
    struct registers registers;
    struct located_site frame;
    bool is_pointed_to; /* The frame's function may be called through a pointer. */
};

enum reach {
    REACH_NEVER,
    REACH_BY_POINTER, /* The call, or a tail call after it, has a target that is not known. */
    REACH_SURELY,
};

static bool read_word(const struct recovery *r, uint64_t address, uint64_t *out)
{
    return r->memory->read(r->memory->context, address, out, sizeof *out) == sizeof *out;
}

static struct located_site site_of(const struct recovery *r, uint64_t pc, bool exact)
{
    return site_of_frame(&r->target, &(struct unwind_frame){.pc = pc, .exact = exact});
}

/* Where a stub's slot leads in this process, or 0. */
static uint64_t follow_stub(const struct recovery *r, const struct located_site *stub)
{
    struct classified in = {.address = stub->site.pc};
    do {
        uint64_t at = in.address + in.size;
        in = r->target.arch->skim(elf_bytes_at(stub->module->binary, at));
        in.address = at;
    } while (in.kind == BRANCH_NONE);
    uint64_t target = 0;
    if (in.kind == BRANCH_INDIRECT_JUMP && in.distance)
        read_word(r, classified_target(&in) + stub->bias, &target);
    return target;
}

static void add_entry(uint64_t *entries, size_t *count, uint64_t entry, enum reach *reach)
{
    for (size_t i = 0; i < *count; i++)
        if (entries[i] == entry)
            return;
    if (entry && *count < MOST_JUMPS)
        entries[(*count)++] = entry;
    else
        *reach = REACH_BY_POINTER;
}

/* Unlike a recording, a live process tells where its stubs lead. */
static enum reach reach_of(const struct recovery *r, const struct located_site *caller,
                           const struct located_site *callee)
{
    const struct site *site = &caller->site;
    if (site->call.kind != BRANCH_CALL)
        return site->exact || site->returnable ? REACH_BY_POINTER : REACH_NEVER;
    if (!callee->site.function_size)
        return REACH_BY_POINTER;
    enum reach reach = REACH_NEVER;
    uint64_t entries[MOST_JUMPS] = {classified_target(&site->call) + caller->bias};
    for (size_t i = 0, count = 1; i < count; i++) {
        if (site_function_holds(&callee->site, entries[i] - callee->bias))
            return REACH_SURELY;
        struct located_site entry = site_of(r, entries[i], true);
        if (!entry.module) {
            reach = REACH_BY_POINTER;
            continue;
        }
        struct function_exits exits = site_exits(entry.module, entry.site.pc);
        if (exits.is_stub)
            add_entry(entries, &count, follow_stub(r, &entry), &reach);
        else if (exits.is_open)
            reach = REACH_BY_POINTER;
        for (size_t k = 0; !exits.is_stub && k < exits.count; k++)
            add_entry(entries, &count, exits.targets[k] + entry.bias, &reach);
    }
    return reach;
}

static bool can_call_frame(const struct recovery *r, const struct located_site *caller)
{
    enum reach reach = reach_of(r, caller, &r->frame);
    return reach == REACH_SURELY || (reach == REACH_BY_POINTER && r->is_pointed_to);
}

/* False unless a return address of some kind is in the record at `fp`. */
static bool find_caller(const struct recovery *r, uint64_t fp, struct located_site *caller)
{
    const struct arch *arch = r->target.arch;
    uint64_t slot = fp + (uint64_t)arch->record_offset + arch->word_size, pc;
    struct unwind_code code;
    if (!stack_read(&r->target, slot, &pc) && !read_word(r, slot, &pc))
        return false;
    pc = unwind_strip_signature(&r->target, pc);
    if (!r->target.find_code(r->target.context, pc, &code))
        return false;
    *caller = site_of(r, pc, false);
    return true;
}

/* Whether the binary's code or data has the function's address. An export alone does not count. */
static bool is_pointed_to(const struct located_site *frame)
{
    const struct elf *binary = frame->module->binary;
    const struct arch *arch = frame->module->arch;
    uint64_t function = frame->site.function;
    for (size_t i = 0; i < binary->section_count; i++) {
        const struct elf_section *s = &binary->sections[i];
        if (!(s->flags & SHF_ALLOC) || s->type == SHT_NOBITS || s->type == SHT_DYNSYM)
            continue;
        whet_bytes bytes = bytes_from(binary->image, s->offset);
        bytes.size = (size_t)MIN((uint64_t)bytes.size, s->size);
        if (elf_section_is_code(s)
                ? arch->takes_address(bytes, s->address, function, binary->type == ET_EXEC)
                : bytes.size && memmem(bytes.data, bytes.size, &function, sizeof function))
            return true;
    }
    return binary->section_count == 0;
}

static bool is_main(const struct located_site *located)
{
    const struct unwind_module *module = located->module;
    return module && module->arch->find_main &&
           module->arch->find_main(module->binary) == located->site.function;
}

enum verdict {
    VERDICT_REFUTED,
    VERDICT_BROKEN, /* CFI leads nowhere: a frame was overwritten, or a coroutine's stack ends. */
    VERDICT_UNSURE,
    VERDICT_CONFIRMED,
};

/* Judges the stack that follows from `fp`. The frame's record cannot be above `highest`. */
static enum verdict judge(const struct recovery *r, uint64_t fp, uint64_t highest,
                          struct unwind_frame *frames)
{
    struct registers registers = r->registers;
    registers_set(&registers, REGISTER_FP, fp);
    size_t count;
    enum unwind_end end = unwind_stack(&r->target, &registers, frames, MOST_CHECKED_FRAMES, &count);
    bool is_sure = end == UNWIND_COMPLETE || count == MOST_CHECKED_FRAMES;
    bool is_broken = end == UNWIND_LOST;
    struct located_site callee = r->frame;
    for (size_t i = 1; i < count; i++) {
        struct located_site caller = site_of_frame(&r->target, &frames[i]);
        if (!frames[i].exact && reach_of(r, &caller, &callee) == REACH_NEVER)
            return VERDICT_REFUTED;
        /* The root and the caller of main() each make that call once, and leave nothing stale. */
        bool is_first_call = i == count - 1 || is_main(&callee);
        bool may_be_record = frames[i].sp - 2 * (uint64_t)r->target.arch->word_size <= highest;
        if (i > 1 && !is_first_call && may_be_record && can_call_frame(r, &caller))
            is_sure = false;
        is_broken &= caller.site.function_size != 0;
        callee = caller;
    }
    if (is_broken)
        return VERDICT_BROKEN;
    return is_sure ? VERDICT_CONFIRMED : VERDICT_UNSURE;
}

static bool copy_stack(struct recovery *r, size_t most, byte_buffer *copy, whet_error *err)
{
    uint64_t sp = r->registers.value[REGISTER_SP];
    size_t size = MIN(r->memory->stack_end - MIN(r->memory->stack_end, sp), most);
    if (!vec_reserve(copy, size, err))
        return false;
    r->target.stack_start = sp;
    r->target.stack =
        (whet_bytes){copy->data, r->memory->read(r->memory->context, sp, copy->data, size)};
    return true;
}

static bool search(struct recovery *r, struct frame_depth depth, uint64_t *found, whet_error *err)
{
    AUTO_FREE byte_buffer copy = {0};
    AUTO_FREE struct unwind_frame *frames = heap_new(struct unwind_frame, MOST_CHECKED_FRAMES, err);
    if (!frames || !copy_stack(r, MOST_SEARCHED, &copy, err))
        return false;
    uint64_t sp = r->target.stack_start, word = r->target.arch->word_size;
    uint64_t highest = sp + MIN(depth.most, (uint64_t)r->target.stack.size);
    bool has_passed_broken = false;
    for (uint64_t fp = align_up(sp + depth.least, word); fp <= highest; fp += word) {
        struct located_site caller;
        if (!find_caller(r, fp, &caller) || !can_call_frame(r, &caller))
            continue;
        enum verdict verdict = judge(r, fp, highest, frames);
        has_passed_broken |= verdict == VERDICT_BROKEN;
        if (verdict == VERDICT_REFUTED || verdict == VERDICT_BROKEN)
            continue;
        /* What lies above a coroutine's stack is another stack, whose calls say nothing of it. */
        bool is_named = reach_of(r, &caller, &r->frame) == REACH_SURELY;
        *found = verdict == VERDICT_CONFIRMED && (is_named || !has_passed_broken) ? fp : 0;
        break;
    }
    return true;
}

static bool measure(const struct recovery *r, uint64_t entry, uint64_t size,
                    struct frame_depth *depth, whet_error *err)
{
    const struct site *site = &r->frame.site;
    whet_bytes code = elf_bytes_at(r->frame.module->binary, entry);
    code.size = (size_t)MIN((uint64_t)code.size, size);
    /* A call that never returns may be its function's last instruction. */
    uint64_t at = branch_is_call(site->call.kind) ? site->call.address : site->pc;
    return r->target.arch->measure_frame(code, (size_t)(at - entry), depth, err);
}

/* Looks for a record that follows a call of code which makes a frame of just that size. */
static bool search_without_cfi(struct recovery *r, uint64_t *found, whet_error *err)
{
    AUTO_FREE byte_buffer copy = {0};
    if (!copy_stack(r, LARGEST_BARE_FRAME, &copy, err))
        return false;
    for (uint64_t at = 0; at < r->target.stack.size && !*found; at += r->target.arch->word_size) {
        struct located_site caller;
        if (!find_caller(r, r->target.stack_start + at, &caller) ||
            caller.module != r->frame.module || caller.site.call.kind != BRANCH_CALL)
            continue;
        uint64_t entry = classified_target(&caller.site.call), before = r->frame.site.pc - entry;
        struct frame_depth depth;
        if (before > LARGEST_BARE_FUNCTION)
            continue;
        if (!measure(r, entry, before + BARE_FUNCTION_TAIL, &depth, err))
            return false;
        if (depth.least == at && depth.most == at)
            *found = r->target.stack_start + at;
    }
    return true;
}

static bool find(struct recovery *r, bool may_search, uint64_t *found, whet_error *err)
{
    const struct site *site = &r->frame.site;
    if (!site->function_size)
        return !may_search || search_without_cfi(r, found, err);
    struct measured_frame *known = &r->frame.module->measured[site->pc % MEASURED_FRAMES];
    if (known->pc != site->pc) {
        if (!measure(r, site->function, site->function_size, &known->depth, err))
            return false;
        known->pc = site->pc;
        known->is_pointed_to = known->depth.least != known->depth.most && is_pointed_to(&r->frame);
    }
    struct frame_depth depth = known->depth;
    r->is_pointed_to = known->is_pointed_to;
    if (depth.least != depth.most)
        return !may_search || search(r, depth, found, err);
    struct located_site caller;
    uint64_t fp = r->registers.value[REGISTER_SP] + depth.least;
    if (find_caller(r, fp, &caller) && reach_of(r, &caller, &r->frame) != REACH_NEVER)
        *found = fp;
    return true;
}

bool frame_pointer_recover(const struct stack_memory *memory, const struct unwind_target *target,
                           bool may_search, struct registers *registers, whet_error *err)
{
    struct recovery r = {.memory = memory, .target = *target, .registers = *registers};
    r.target.stack = (whet_bytes){0};
    uint64_t pc = registers->value[REGISTER_PC], found = 0;
    r.frame = site_of(&r, pc, registers->exact);
    if (!r.frame.module || r.frame.module->arch != target->arch || !target->arch->measure_frame ||
        unwind_link_at(&r.target, pc, registers->exact) != UNWIND_LINK_FRAME_POINTER)
        return true;
    if (!find(&r, may_search, &found, err))
        return false;
    if (found)
        registers_set(registers, REGISTER_FP, found);
    return true;
}
