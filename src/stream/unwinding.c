/* SPDX-License-Identifier: MIT
 * Unwinds each sample through its stack copy. If the copy ends too soon, the stack goes on by the
 * kernel's frame-pointer chain. If that does not finish it either, the sample waits in the backlog,
 * and is stitched as it leaves. */
#include "stream/unwinding.h"

#include "stream/backlog.h"
#include "stream/stitching.h"
#include "unwind/frame_pointer.h"
#include "unwind/link_register.h"

enum {
    /* A cut stack waits for later ones until any of these limits is passed. */
    WAIT_NANOSECONDS = 1000000000,
    WAIT_RECORDS = 8192,
    WAIT_SWITCHES = 1 << 16, /* Counted apart, since they can far outnumber samples. */
    WAIT_FRAMES = 1 << 18,
    WAIT_COPIED_MAPPINGS = 1 << 19, /* Held samples keep old versions of spaces in memory. */
};

/* A task's attachment. A fork, an exec and an exit each drop it. */
struct thread {
    bool in_exec; /* Its user registers may still be those of the program before. */
    struct stitched_thread *stitched; /* NULL until it has a sample. */
};

struct unwinding {
    struct unwinding_options options;
    struct stitching stitching;
    bool lacked_memory;
    struct backlog backlog;
    const struct stream_record *sample; /* The one whose code find_code() looks up. */
    VEC(struct stream_frame) frames;    /* Of the sample that is being passed on. */
    struct user_stack stack;
    const struct stack_walk *walked; /* Of the current sample, if another filter has walked it. */
    VEC(uint64_t) places;
    source_frame_list sources;
    struct generated_code generated;
};

/* A stack that needs a missing binary is left truncated, and symbolizing it later tells why. */
static COLD void open_binary(struct unwinding *u, const struct stream_map *map)
{
    const struct unwinding_options *options = &u->options;
    struct stream_binary *binary = map->binary;
    whet_error err;
    struct elf_found found = {0};
    if (options->open_binary)
        found.elf = options->open_binary(options->context, u->sample->pid, map);
    else
        u->lacked_memory |= !elf_find_mapped_binary(options->search, binary->path,
                                                    build_id_bytes(&binary->build_id),
                                                    &binary->evidence, &found, &err);
    binary->was_opened = true;
    binary->elf = found.elf;
    if (binary->elf &&
        !(binary->module = unwind_module_open(binary->elf, binary->path, options->search, &err)))
        u->lacked_memory = true;
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out)
{
    struct unwinding *u = context;
    const struct stream_map *map = stream_space_find(u->sample->scene.process, address);
    if (!map)
        return false;
    if (!map->binary->was_opened && !map->binary->generated)
        open_binary(u, map);
    bool is_runnable =
        map->binary->elf && map->binary->elf->is_64 == (u->sample->sample.registers.word_size != 4);
    *out = (struct unwind_code){.start = map->start,
                                .end = map->end,
                                .offset = map->offset,
                                .module = is_runnable ? map->binary->module : NULL,
                                .generated = map->binary->generated};
    return true;
}

static size_t read_code(void *context, uint64_t address, void *out, size_t size)
{
    const struct unwinding *u = context;
    return u->options.read_code(u->options.context, u->sample->pid, address, out, size);
}

static const struct arch *arch_of_sample(const struct unwinding *u,
                                         const struct stream_sample *sample)
{
    return arch_running(u->options.header->arch, sample->registers.word_size);
}

/* A target without memory. It lasts until the next one is made. */
static struct unwind_target target_of(struct unwinding *u, const struct stream_record *sample)
{
    u->sample = sample;
    u->generated.pid = sample->pid;
    u->generated.time = sample->time;
    const struct unwinding_options *o = &u->options;
    return (struct unwind_target){.find_code = find_code,
                                  .runtime = o->enter_runtime ? o->enter_runtime(o->context, sample)
                                                              : NULL,
                                  .context = u,
                                  .arch = arch_of_sample(u, &sample->sample),
                                  .generated = u->options.read_code ? &u->generated : NULL};
}

static uint64_t lost_host_of(const struct unwound *unwound)
{
    return unwound->source_count ? unwound->sources[unwound->source_count - 1].lost_host : 0;
}

/* Puts the unwound frames after the sample's kernel frames, which are all that it still has. */
static bool join_frames(struct unwinding *u, struct stream_record *record,
                        const struct unwound *unwound, whet_error *err)
{
    struct stream_sample *sample = &record->sample;
    if (!vec_reserve(&u->frames, sample->depth + 2 + unwound->count + unwound->source_count, err))
        return false;
    struct stream_frame *frames = u->frames.data;
    size_t depth = 0;
    for (; depth < sample->depth; depth++)
        frames[depth] = sample->frames[depth];
    if (depth == 0 && record->mode == STREAM_MODE_KERNEL)
        frames[depth++] = stream_sampled_frame(record);
    size_t first = depth;
    uint64_t lost_host = lost_host_of(unwound);
    for (size_t i = 0, k = 0; i < unwound->count + (lost_host != 0); i++) {
        struct unwind_frame host =
            i < unwound->count ? unwound->frames[i] : (struct unwind_frame){.pc = lost_host + 1};
        frames[depth++] = (struct stream_frame){
            .address = host.pc, .kind = STREAM_FRAME_NATIVE, .exact = host.exact};
        for (; k < unwound->source_count && unwound->sources[k].host == i; k++)
            frames[depth++] = (struct stream_frame){
                .address = unwound->sources[k].address, .kind = STREAM_FRAME_SOURCE, .exact = true};
    }
    /* A precise event reports an earlier instruction than the one that was interrupted. */
    if (unwound->count && record->mode == STREAM_MODE_USER && sample->ip)
        frames[first].address = sample->ip;
    sample->frames = frames;
    sample->depth = depth;
    sample->is_truncated = !unwound->is_whole;
    return true;
}

/* Adds to `unwound` the source frames of those of its frames that `stack` has, which are the last.
 */
static bool find_sources(struct unwinding *u, const struct stream_record *record,
                         struct walked_stack stack, struct unwound *unwound, whet_error *err)
{
    size_t before = unwound->source_count, skipped = unwound->count - stack.count;
    if (!u->options.name_frames || !stack.count)
        return true;
    u->sources.count = 0;
    for (size_t i = 0; i < before; i++)
        if (!vec_push(&u->sources, err, unwound->sources[i]))
            return false;
    stack.frames = unwound->frames + skipped;
    stack.is_whole = unwound->is_whole;
    if (!u->options.name_frames(u->options.context, record, &stack, &u->sources, err))
        return false;
    for (size_t i = before; i < u->sources.count; i++)
        u->sources.data[i].host += skipped;
    unwound->sources = u->sources.data;
    unwound->source_count = u->sources.count;
    return true;
}

static bool find_own_sources(struct unwinding *u, const struct stream_record *record,
                             const struct unwind_target *target, struct unwound *unwound,
                             whet_error *err)
{
    const struct walked_stack stack = {.target = target,
                                       .count = unwound->count,
                                       .innermost = &u->stack.innermost,
                                       .capture = record->sample.capture};
    return find_sources(u, record, stack, unwound, err);
}

static bool pass_on(struct unwinding *u, struct stream_record *record,
                    const struct unwound *unwound, whet_error *err)
{
    return (!unwound->replaces_user_frames || join_frames(u, record, unwound, err)) &&
           stream_send(u->options.sink, record, err);
}

static bool may_wait(const struct unwinding *u, const struct held *held, uint64_t time)
{
    return stitching_may_learn(held->unwound.waits_in) &&
           time < saturating_add(held->record.time, WAIT_NANOSECONDS) &&
           u->backlog.count - u->backlog.switch_count <= WAIT_RECORDS &&
           u->backlog.switch_count <= WAIT_SWITCHES && u->backlog.frame_count <= WAIT_FRAMES &&
           u->options.tasks->spaces.copied - held->copied_before <= WAIT_COPIED_MAPPINGS;
}

bool unwinding_advance(struct unwinding *u, uint64_t time, whet_error *err)
{
    for (struct held *held; (held = u->backlog.first); backlog_drop_first(&u->backlog)) {
        if (held->unwound.waits_in && may_wait(u, held, time))
            break;
        struct unwound unwound = held->unwound;
        if (unwound.waits_in) {
            const struct unwind_target target = target_of(u, &held->record);
            held->unwound.waits_in = NULL;
            stitching_finish(&u->stitching, &target, held->record.time, &unwound);
            const struct walked_stack added = {.target = &target,
                                               .count = unwound.count -
                                                        MIN(unwound.count, held->unwound.count)};
            if (!find_sources(u, &held->record, added, &unwound, err))
                return false;
        }
        if (!pass_on(u, &held->record, &unwound, err))
            return false;
    }
    return true;
}

static void walk(struct user_stack *stack, const struct unwind_target *target)
{
    stack->outermost = stack->innermost;
    stack->end =
        unwind_stack(target, &stack->outermost, stack->frames, MAX_USER_FRAMES, &stack->count);
}

static bool is_wanted(const struct unwinding *u, size_t depth)
{
    return !u->options.wants_sample || u->options.wants_sample(u->options.context, depth);
}

static struct unwind_target target_with_memory(struct unwinding *u,
                                               const struct stream_record *record)
{
    struct unwind_target target = target_of(u, record);
    target.stack_start = u->stack.innermost.value[REGISTER_SP];
    target.stack = record->sample.stack_copy;
    target.more = record->sample.more_stack;
    target.more_count = record->sample.more_stack_count;
    return target;
}

static void adopt_walk(struct user_stack *stack, const struct stack_walk *walked)
{
    memcpy(stack->frames, walked->frames, walked->count * sizeof *walked->frames);
    stack->count = walked->copied;
    stack->end = walked->end;
}

/* Goes on by the frame-pointer chain where the copy has ended. Returns whether the stack is whole.
 */
static bool extend(struct unwinding *u, const struct unwind_target *target,
                   const struct stream_sample *sample, size_t *count)
{
    *count = u->walked ? u->walked->count : u->stack.count;
    if (u->walked)
        return u->walked->is_whole;
    return u->stack.end == UNWIND_COMPLETE || user_stack_extend(&u->stack, target, sample, count);
}

/* Fills in `out` with the frames that the sample itself shows. */
static bool unwind_sample(struct unwinding *u, struct thread *thread,
                          const struct stream_record *record, struct unwound *out, whet_error *err)
{
    if (!thread->stitched && !(thread->stitched = stitching_add_thread(err)))
        return false;
    struct user_stack *stack = &u->stack;
    struct unwind_target target = target_with_memory(u, record);
    target.marks_frames = stitching_wants_marks(&u->stitching, thread->stitched);
    if (u->walked)
        adopt_walk(stack, u->walked);
    else
        walk(stack, &target);
    size_t depth = stack->end == UNWIND_CUT
                       ? SIZE_MAX
                       : stack->outermost.value[REGISTER_SP] - target.stack_start;
    out->is_dropped = !is_wanted(u, depth);
    if (out->is_dropped)
        return true;

    out->frames = stack->frames;
    out->copied = stack->count;
    out->is_whole = extend(u, &target, &record->sample, &out->count) ||
                    stitching_finish_start_up(thread->stitched, &target, out);
    bool waits = !out->is_whole && stack->end == UNWIND_CUT && stack->count < MAX_USER_FRAMES &&
                 u->options.stitch && !stream_task_has_ended(u->options.tasks->current);
    if (waits && !target.marks_frames) {
        target.marks_frames = true;
        walk(stack, &target);
    }
    if (!find_own_sources(u, record, &target, out, err))
        return false;
    /* Stitching could not tie the capture to the callers that it finds. */
    waits &= !lost_host_of(out);
    const struct live_sample sample = {.stack = stack,
                                       .target = &target,
                                       .places = u->walked ? u->walked->places : NULL,
                                       .waits = waits,
                                       .tid = record->tid,
                                       .time = record->time};
    if (!stitching_add_sample(&u->stitching, thread->stitched, &sample, err))
        return false;
    out->waits_in = waits ? thread->stitched : NULL;
    return true;
}

static size_t read_copy(const void *context, uint64_t address, void *out, size_t size)
{
    const struct unwind_target *target = context;
    whet_bytes rest = bytes_from(target->stack, address - target->stack_start);
    size = MIN(size, rest.size);
    if (size)
        memcpy(out, rest.data, size);
    return size;
}

/* A blocked thread shows no register but its pc and stack pointer. Its copy may not be of one
 * moment either, so stitching must learn nothing from it. */
static bool unwind_wait(struct unwinding *u, const struct stream_record *record,
                        struct unwound *out, whet_error *err)
{
    struct user_stack *stack = &u->stack;
    struct unwind_target target = target_of(u, record);
    target.stack_start = stack->innermost.value[REGISTER_SP];
    target.stack = record->sample.stack_copy;
    uint64_t vague_caller = link_register_recover(&target, &stack->innermost);
    walk(stack, &target);
    struct stack_memory copy = {
        .read = read_copy, .context = &target, .stack_end = target.stack_start + target.stack.size};
    struct registers *last = &stack->outermost;
    if (stack->end == UNWIND_LOST && !registers_has(last, REGISTER_FP)) {
        if (!frame_pointer_recover(&copy, &target, true, last, err))
            return false;
        size_t before = stack->count - 1;
        stack->end = unwind_stack(&target, last, stack->frames + before, MAX_USER_FRAMES - before,
                                  &stack->count);
        stack->count += before;
    }
    if (vague_caller && stack->count > 1)
        stack->frames[1].pc = vague_caller;
    *out = (struct unwound){.replaces_user_frames = true,
                            .is_whole = stack->end == UNWIND_COMPLETE,
                            .frames = stack->frames,
                            .count = stack->count};
    return find_own_sources(u, record, &target, out, err);
}

/* Opens the binaries of a sample that is not unwound, since a recorder must still save them. */
static void touch_code(struct unwinding *u, const struct stream_sample *sample)
{
    struct unwind_code code;
    find_code(u, sample->ip, &code);
    for (size_t i = 0; i < sample->depth; i++)
        find_code(u, sample->frames[i].address, &code);
}

/* Nothing tells whether 32-bit Arm code kept its frame pointers, so its chain never counts as
 * whole. */
static void take_32_bit_chain(struct unwinding *u, const struct stream_sample *sample,
                              struct unwound *out)
{
    struct unwind_code code;
    out->frames = u->stack.frames;
    for (size_t i = 0; i < sample->depth && out->count < MAX_USER_FRAMES; i++) {
        struct stream_frame frame = sample->frames[i];
        if (frame.kind != STREAM_FRAME_NATIVE)
            continue;
        if (!find_code(u, frame.address, &code) && out->count)
            break;
        out->frames[out->count++] =
            (struct unwind_frame){.pc = frame.address, .exact = frame.exact};
    }
    out->replaces_user_frames = out->count > 0;
}

/* Finds or makes the attachment of the current record's thread. NULL on failure. */
static struct thread *attach(struct unwinding *u, whet_error *err)
{
    struct stream_task *task = u->options.tasks->current;
    if (!task->attachment)
        task->attachment = heap_new(struct thread, 1, err);
    return task->attachment;
}

static void detach(void *unwinding, struct stream_task *task)
{
    AUTO_FREE struct thread *thread = task->attachment;
    task->attachment = NULL;
    if (thread && thread->stitched)
        stitching_end_thread(&((struct unwinding *)unwinding)->stitching, thread->stitched);
}

static bool has_usable_copy(const struct unwinding *u, const struct stream_record *record)
{
    const struct stream_header *header = u->options.header;
    return header->events.data[record->event].copies_stacks && record->sample.registers.word_size &&
           arch_can_unwind(header->arch) && !header->swaps_memory;
}

static bool find_user_frames(struct unwinding *u, const struct stream_record *record,
                             struct unwound *out, whet_error *err)
{
    const struct stream_header *header = u->options.header;
    u->sample = record;
    const struct stream_registers *registers = &record->sample.registers;
    bool has_copy = has_usable_copy(u, record);
    const struct arch *arch = arch_of_sample(u, &record->sample);
    if (has_copy && !arch) {
        take_32_bit_chain(u, &record->sample, out);
        has_copy = false;
    }
    if (!has_copy ||
        !arch_read_sample(arch, registers->mask, registers->values, &u->stack.innermost)) {
        if (u->options.read_stack)
            touch_code(u, &record->sample);
        return true;
    }
    if (header->events.data[record->event].role)
        return unwind_wait(u, record, out, err);
    struct thread *thread = attach(u, err);
    if (!thread)
        return false;
    thread->in_exec =
        thread->in_exec && record->mode == STREAM_MODE_KERNEL &&
        !stream_space_find(record->scene.process, u->stack.innermost.value[REGISTER_PC]);
    out->replaces_user_frames = out->is_whole = true;
    if (!thread->in_exec)
        return unwind_sample(u, thread, record, out, err);
    out->is_dropped = !is_wanted(u, 0);
    return true;
}

static bool take_sample(struct unwinding *u, struct stream_record *record, struct unwound *out,
                        whet_error *err)
{
    if (!find_user_frames(u, record, out, err))
        return false;
    struct stream_sample *sample = &record->sample;
    sample->registers = (struct stream_registers){.word_size = sample->registers.word_size};
    sample->stack_copy = sample->capture = (whet_bytes){0};
    sample->more_stack_count = 0;
    for (size_t i = 0; out->replaces_user_frames && i < sample->depth; i++)
        if (sample->frames[i].kind != STREAM_FRAME_KERNEL)
            sample->depth = i;
    return true;
}

/* After a fork, an exec or an exit, the thread's earlier stacks say nothing of its later ones. */
static bool take_change(struct unwinding *u, const struct stream_record *record, whet_error *err)
{
    bool is_exec = record->kind == STREAM_NAME && record->name.is_exec;
    if (is_exec || record->kind == STREAM_FORK || record->kind == STREAM_EXIT)
        detach(u, u->options.tasks->current);
    struct thread *thread = is_exec ? attach(u, err) : NULL;
    if (thread)
        thread->in_exec = true;
    return thread || !is_exec;
}

bool unwinding_take(void *unwinding, struct stream_record *record, whet_error *err)
{
    struct unwinding *u = unwinding;
    struct stream_tasks *tasks = u->options.tasks;
    struct unwound unwound = {0};
    if (!stream_tasks_apply(tasks, record, err) ||
        !(record->kind == STREAM_SAMPLE ? take_sample(u, record, &unwound, err)
                                        : take_change(u, record, err)))
        return false;
    if (unwound.is_dropped)
        return true;
    if (!unwound.waits_in && !u->backlog.first)
        return pass_on(u, record, &unwound, err);

    struct held *held = backlog_add(&u->backlog, record, &unwound, err);
    if (!held) {
        stitching_abandon(&u->stitching, &unwound);
        return false;
    }
    held->copied_before = tasks->spaces.copied;
    /* A thread that slept for long is switched in just before the sample that may help. */
    return unwinding_advance(u, record->kind == STREAM_SWITCH ? 0 : record->time, err);
}

bool unwinding_walk_ahead(struct unwinding *u, struct stream_record *record, struct stack_walk *out,
                          whet_error *err)
{
    *out = (struct stack_walk){0};
    if (!stream_tasks_apply(u->options.tasks, record, err))
        return false;
    if (record->kind != STREAM_SAMPLE || !has_usable_copy(u, record) ||
        u->options.header->events.data[record->event].role)
        return true;
    struct user_stack *stack = &u->stack;
    const struct stream_registers *registers = &record->sample.registers;
    const struct arch *arch = arch_of_sample(u, &record->sample);
    if (!arch || !arch_read_sample(arch, registers->mask, registers->values, &stack->innermost))
        return true;
    struct unwind_target target = target_with_memory(u, record);
    target.marks_frames = u->options.stitch;
    walk(stack, &target);
    if (!vec_extend(&u->places, stack->count, err))
        return false;
    *out = (struct stack_walk){.frames = stack->frames,
                               .copied = stack->count,
                               .places = u->places.data,
                               .end = stack->end};
    out->is_whole = extend(u, &target, &record->sample, &out->count);
    if (target.marks_frames)
        sightings_name_places(&target, stack->frames, stack->count, u->places.data);
    return true;
}

bool unwinding_take_walked(struct unwinding *u, struct stream_record *record,
                           const struct stack_walk *walked, whet_error *err)
{
    u->walked = walked->count ? walked : NULL;
    bool ok = unwinding_take(u, record, err);
    u->walked = NULL;
    return ok;
}

struct unwinding *unwinding_open(const struct unwinding_options *options, whet_error *err)
{
    struct unwinding *u = heap_new(struct unwinding, 1, err);
    if (!u)
        return NULL;
    u->options = *options;
    u->generated.read = read_code;
    u->generated.context = u;
    u->stitching.learns_always = options->stitch && !options->read_stack;
    u->stitching.reader.read = options->read_stack;
    u->stitching.reader.context = options->context;
    options->tasks->detach = detach;
    options->tasks->detach_context = u;
    return u;
}

bool unwinding_finish(struct unwinding *u, whet_error *err)
{
    if (!unwinding_advance(u, UINT64_MAX, err))
        return false;
    if (u->lacked_memory)
        return error_no_memory(err);
    const struct stream_binaries *binaries = &u->options.tasks->binaries;
    for (size_t i = 0; i < binaries->list.count; i++)
        if (!unwind_module_check(binaries->list.data[i]->module, err))
            return false;
    return true;
}

uint64_t unwinding_stitched(const struct unwinding *u)
{
    return u->stitching.finished;
}

void unwinding_close(struct unwinding *u)
{
    if (!u)
        return;
    struct stream_tasks *tasks = u->options.tasks;
    for (size_t i = 0; i < tasks->list.count; i++)
        detach(u, tasks->list.data[i]);
    tasks->detach = NULL;
    for (; u->backlog.first; backlog_drop_first(&u->backlog))
        stitching_abandon(&u->stitching, &u->backlog.first->unwound);
    vec_free(&u->frames);
    vec_free(&u->places);
    vec_free(&u->sources);
    free(u);
}
