/* SPDX-License-Identifier: MIT
 * Writes threads' stacks as text or JSON. Inline frames are numbered like the others, as in gdb. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/setting.h"
#include "inspect/stacks.h"
#include "profile/frame.h"

/* Iterates over a thread's frames, inline frames included. */
struct frames {
    const struct stacks *stacks;
    const struct stack_frame *next, *end;
    uint32_t depth;
    size_t limit, count;
    uint64_t pc; /* Of the latest frame. */
};

static struct frames frames_of(const struct stacks *stacks, const struct thread_stack *stack,
                               size_t limit)
{
    const struct stack_frame *first = stack->count ? &stacks->frames.data[stack->first] : NULL;
    return (struct frames){.stacks = stacks,
                           .next = first,
                           .end = first ? first + stack->count : NULL,
                           .limit = limit ? limit : SIZE_MAX};
}

static bool next_frame(struct frames *f, struct frame *out)
{
    if (f->next == f->end || f->count == f->limit)
        return false;
    const struct profile *profile = f->stacks->profile;
    const struct profile_location *location = &profile->locations.data[f->next->location];
    *out = frame_at(profile, location, f->depth++);
    if (f->next->module && *f->next->module)
        out->module = bytes_of(f->next->module);
    f->pc = f->next->pc;
    f->count++;
    if (f->depth == location->frame_count)
        f->next++, f->depth = 0;
    return true;
}

static void write_heading(const struct process_thread *thread, struct output *out)
{
    output_format(out, "Thread %" PRIu32 "%s", thread->tid, *thread->name ? " \"" : "");
    escape_terminal(out, bytes_of(thread->name));
    output_text(out, *thread->name ? "\"" : "");
    if (thread->signal)
        output_format(out, ", by signal %d (%s)", thread->signal, strsignal(thread->signal));
    output_format(out, "%s%s\n", thread->absent ? ": " : "", thread->absent ? thread->absent : "");
}

/* Neighbours of one name share it: 5 threads: 11 "main"; 12 13 14 15 "worker" */
static void write_group_heading(const struct thread_stack *all, size_t first, struct output *out)
{
    size_t count = 1;
    for (size_t i = first; (i = all[i].next_equal);)
        count++;
    output_format(out, "%zu threads:", count);
    for (size_t i = first; count--; i = all[i].next_equal) {
        const char *name = all[i].thread->name;
        output_format(out, " %" PRIu32, all[i].thread->tid);
        if (count && strcmp(name, all[all[i].next_equal].thread->name) == 0)
            continue;
        output_text(out, *name ? " \"" : "");
        escape_terminal(out, bytes_of(name));
        output_format(out, "%s%s", *name ? "\"" : "", count ? ";" : "\n");
    }
}

static void write_frame(const struct frames *f, const struct frame *frame, struct output *out)
{
    output_format(out, "#%-3zu 0x%012" PRIx64 "  ", f->count - 1, f->pc);
    escape_terminal(out, frame->name);
    output_text(out, frame->inlined ? " (inlined)" : "");
    bool has_line = frame->file.size && frame->line;
    output_text(out, has_line ? " at " : frame->module.size ? " in " : "");
    escape_terminal(out, has_line ? frame->file : frame->module);
    if (has_line)
        output_format(out, ":%" PRIu32, frame->line);
    output_text(out, "\n");
}

void stacks_write_text(const struct stacks *stacks, size_t limit, bool in_groups,
                       struct output *out)
{
    for (size_t i = 0; i < stacks->threads.count; i++) {
        const struct thread_stack *stack = &stacks->threads.data[i];
        if (in_groups && stack->repeats)
            continue;
        output_text(out, i ? "\n" : "");
        if (in_groups && stack->next_equal)
            write_group_heading(stacks->threads.data, i, out);
        else
            write_heading(stack->thread, out);
        struct frames f = frames_of(stacks, stack, limit);
        for (struct frame frame; next_frame(&f, &frame);)
            write_frame(&f, &frame, out);
        if (f.next != f.end)
            output_format(out, "     and %zu more calls; %s shows all\n", (size_t)(f.end - f.next),
                          setting("lifting the limit"));
        else if (stack->count && !stack->is_complete)
            output_text(out, "     " PROFILE_TRUNCATED "\n");
    }
}

static void json_frame(struct json *j, uint64_t pc, const struct frame *frame)
{
    json_open(j, NULL, '{');
    output_format(json_raw(j, "address"), "\"0x%" PRIx64 "\"", pc);
    json_string(j, "function", frame->name);
    json_boolean(j, "inlined", frame->inlined);
    if (frame->module.size)
        json_string(j, "module", frame->module);
    if (frame->file.size)
        json_string(j, "file", frame->file);
    if (frame->line)
        json_number(j, "line", frame->line);
    json_close(j, '}');
}

void stacks_write_json(const struct stacks *stacks, size_t limit, struct output *out)
{
    struct json j = {.out = out};
    json_open(&j, NULL, '{');
    json_number(&j, "pid", stacks->pid);
    json_open(&j, "threads", '[');
    for (size_t i = 0; i < stacks->threads.count; i++) {
        const struct thread_stack *stack = &stacks->threads.data[i];
        json_open(&j, NULL, '{');
        json_number(&j, "tid", stack->thread->tid);
        json_string(&j, "name", bytes_of(stack->thread->name));
        json_number(&j, "signal", (uint64_t)stack->thread->signal);
        json_number(&j, "group", stack->group);
        json_open(&j, "frames", '[');
        struct frames f = frames_of(stacks, stack, limit);
        for (struct frame frame; next_frame(&f, &frame);)
            json_frame(&j, f.pc, &frame);
        json_close(&j, ']');
        json_boolean(&j, "complete", stack->is_complete && f.next == f.end);
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}
