/* SPDX-License-Identifier: MIT
 * The thread waits while its stack is copied, so the copy ends at the first sign of the top. */
#include "record/sources/trace/stack.h"

#include <signal.h>
#include <ucontext.h>

#include "record/sources/notes.h"

enum {
    FIRST_READ = 16 << 10, /* Each further read doubles the copy. */
    MOST_STACKS = 3,       /* A signal's, a runtime's own, and the one that called the runtime. */
    ABOVE_OUTERMOST = 512, /* Bytes to copy above what seems the outermost frame. */
    MOST_FRAME_RECORDS = 8192,
};

/* A stack to copy. `fp` is the frame pointer that goes with `sp`, if the code keeps one. */
struct stack_start {
    uint64_t sp, fp;
};

/* A coroutine's stack may lie anywhere in a large mapping. Runtimes that keep frame pointers, as Go
 * does, end the chain with a null one, or lead it on to the stack that they switched from. Returns
 * the outermost frame record, or 0 if there is no such chain. */
static uint64_t outermost_frame_record(const struct stack_source *source, struct stack_start start,
                                       uint64_t limit, struct stack_start *next)
{
    uint64_t record = 0, link[2] = {start.fp};
    for (size_t count = 0; count < MOST_FRAME_RECORDS; count++) {
        if (link[0] < MAX(start.sp, record + sizeof link) || link[0] >= limit)
            break;
        record = link[0];
        if (overlay_read(source->overlay, record, link, sizeof link) != sizeof link ||
            !(space_region(source->space, link[1]).access & OVERLAY_EXECUTE))
            return 0;
    }
    if (record && link[0])
        *next = (struct stack_start){.sp = link[0], .fp = link[0]};
    return link[0] == 0 ? record : 0;
}

/* The C library puts a thread's own data, and so its thread pointer, just above its stack. */
static uint64_t find_top(const struct stack_source *source, const struct cpu_sample *at,
                         struct stack_start start, struct stack_start *next)
{
    uint64_t end = space_region(source->space, start.sp).end;
    uint64_t limit = MIN(end, start.sp + source->limit);
    if (source->first_stack >= start.sp && source->first_stack < end)
        return MIN(limit, source->first_stack + ABOVE_OUTERMOST);
    if (at->thread_pointer > start.sp && at->thread_pointer < limit)
        return at->thread_pointer;
    if (limit < start.sp + FIRST_READ)
        return limit;
    uint64_t record = outermost_frame_record(source, start, limit, next);
    return record ? MIN(limit, record + ABOVE_OUTERMOST) : limit;
}

static uint64_t word_at(const uint8_t *bytes, size_t offset)
{
    uint64_t word;
    memcpy(&word, bytes + offset, sizeof word);
    return word;
}

static uint64_t saved_register(const uint8_t *context, unsigned index)
{
    const struct arch *arch = arch_of_host();
    return word_at(context, arch->signal_registers + (size_t)8 * arch->registers[index].signal);
}

static size_t signal_context_size(void)
{
    return arch_of_host()->signal_registers + (size_t)8 * arch_of_host()->status_words;
}

/* Looks in `copy`, which begins at `sp`, for the context that the kernel saved when it switched to
 * an alternate stack. Returns the end of that context, or 0. */
static uint64_t find_signal_context(whet_bytes copy, uint64_t sp, size_t from,
                                    struct stack_start *interrupted)
{
    for (size_t at = from, size = signal_context_size(); at + size <= copy.size; at += 8) {
        const uint8_t *context = copy.data + at;
        uint64_t base = word_at(context, offsetof(ucontext_t, uc_stack.ss_sp));
        if (likely(base == 0 || base > sp || word_at(context, offsetof(ucontext_t, uc_link))))
            continue;
        uint64_t room = word_at(context, offsetof(ucontext_t, uc_stack.ss_size));
        /* Only the saved floating-point registers lie above the context. */
        uint64_t above = base + room - (sp + at);
        if (above < size || above > FIRST_READ ||
            saved_register(context, REGISTER_SP) - base < room)
            continue;
        struct stack_start found = {.sp = saved_register(context, REGISTER_SP),
                                    .fp = saved_register(context, REGISTER_FP)};
        if (found.sp && saved_register(context, REGISTER_PC)) {
            *interrupted = found;
            return sp + at + size;
        }
    }
    return 0;
}

/* Puts one note. Returns the stack that this one leads to, whose `sp` is 0 if there is none. */
static struct stack_start copy_one(const struct stack_source *source, const struct cpu_sample *at,
                                   struct stack_start start, struct encoder *out)
{
    struct stack_start next = {0};
    uint64_t top = find_top(source, at, start, &next);
    size_t size = top > start.sp ? (top - start.sp) & ~(size_t)7 : 0, done = 0;
    struct note note = note_of(NOTE_MEMORY);
    whet_error ignored;
    out->failed |= !vec_reserve(&out->bytes, sizeof note + size, &ignored);
    if (out->failed)
        return (struct stack_start){0};
    uint8_t *place = out->bytes.data + out->bytes.count, *copy = place + sizeof note;
    for (size_t got = 1; got && done < size;) {
        size_t wanted = MIN(size - done, MAX(done, (size_t)FIRST_READ));
        size_t searched = done - MIN(done, signal_context_size());
        got = space_read(source->space, start.sp + done, copy + done, wanted) & ~(size_t)7;
        overlay_patch(source->overlay, start.sp + done, copy + done, got);
        done += got;
        struct stack_start interrupted;
        uint64_t end = find_signal_context((whet_bytes){.data = copy, .size = done}, start.sp,
                                           searched, &interrupted);
        if (end && space_region(source->space, interrupted.sp).access & OVERLAY_WRITE) {
            size = done = end - start.sp;
            next = interrupted;
        }
    }
    note.address = start.sp;
    note.size = (uint32_t)done;
    memcpy(place, &note, sizeof note);
    out->bytes.count += sizeof note + done;
    return next;
}

void stack_copy(const struct stack_source *source, const struct cpu_sample *at, struct encoder *out)
{
    struct stack_start start = {.sp = at->sp, .fp = at->frame};
    for (size_t count = 0; count < MOST_STACKS && start.sp; count++)
        start = copy_one(source, at, start, out);
}
