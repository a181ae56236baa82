/* SPDX-License-Identifier: MIT
 * Unwinds each sample through its stack copy. If the copy ends too soon, the stack is finished from
 * the first of these that agrees: the kernel's frame-pointer chain, an earlier stack of the same
 * calls, the running process, a later stack of the same calls, and any stack of the same path. */
#include "stream/unwinding.h"

#include "base/clock.h"
#include "stream/backlog.h"
#include "unwind/stitch.h"

enum {
    /* A cut stack waits for later ones until any of these limits is passed. */
    WAIT_NANOSECONDS = 1000000000,
    WAIT_RECORDS = 8192,
    WAIT_SWITCHES = 1 << 16, /* Counted apart, since they can far outnumber samples. */
    WAIT_FRAMES = 1 << 18,
    WAIT_COPIED_MAPPINGS = 1 << 19, /* Held samples keep old versions of spaces in memory. */
    /* For this long after a thread's stack was read whole, its callers are taken to be known. */
    FRESH_NANOSECONDS = 5000000,
    /* Callers that change twice within the first time may also come and go unseen between two
     * reads. They are then in doubt until reads have agreed for the second time. */
    QUICK_CHANGE_NANOSECONDS = 50000000,
    LONG_DOUBT_NANOSECONDS = 200000000,
};

/* A task's attachment. A fork, an exec and an exit each drop it. */
struct thread {
    uint32_t number;      /* The stitcher's. */
    bool in_exec;         /* Its user registers may still be those of the program before. */
    uint64_t last_change; /* When its callers were last found changed behind unchanged frames. */
    uint64_t doubt_until; /* A sample from before this time may have had either set of callers. */
    uint64_t seen_whole;  /* When its stack was last read to the root, not stitched. */
    struct held_link newest_waiting;
};

struct unwinding {
    struct unwinding_options options;
    struct stitcher stitcher;
    uint64_t stitched;
    bool lacked_memory;
    struct backlog backlog;
    byte_buffer live_memory;
    VEC(struct stream_frame) frames; /* Of the sample that is being passed on. */
    struct user_stack stack, chained;
};

/* A stack that needs a missing binary is left truncated, and symbolizing it later tells why. */
static COLD void open_binary(struct unwinding *u, const struct stream_map *map)
{
    const struct unwinding_options *options = &u->options;
    struct stream_binary *binary = map->binary;
    whet_error err;
    struct elf_found found = {0};
    if (options->open_binary)
        found.elf = options->open_binary(options->context, options->tasks->current->pid, map);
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
    const struct stream_map *map =
        stream_space_find(u->options.tasks->current->process->space, address);
    if (!map)
        return false;
    if (!map->binary->was_opened && !map->binary->generated)
        open_binary(u, map);
    *out = (struct unwind_code){.start = map->start,
                                .end = map->end,
                                .offset = map->offset,
                                .module = map->binary->module,
                                .generated = map->binary->generated};
    return true;
}

/* Puts the unwound frames after the sample's kernel frames, which are all that it still has. */
static bool join_frames(struct unwinding *u, struct stream_record *record,
                        const struct unwound *unwound, whet_error *err)
{
    struct stream_sample *sample = &record->sample;
    if (!vec_reserve(&u->frames, sample->depth + 1 + unwound->count, err))
        return false;
    struct stream_frame *frames = u->frames.data;
    size_t depth = 0;
    for (; depth < sample->depth; depth++)
        frames[depth] = sample->frames[depth];
    if (depth == 0 && record->mode == STREAM_MODE_KERNEL)
        frames[depth++] = stream_sampled_frame(record);
    for (size_t i = 0; i < unwound->count; i++)
        frames[depth + i] = (struct stream_frame){.address = unwound->frames[i].pc,
                                                  .kind = STREAM_FRAME_NATIVE,
                                                  .exact = unwound->frames[i].exact};
    /* A precise event reports an earlier instruction than the one that was interrupted. */
    if (unwound->count && record->mode == STREAM_MODE_USER && sample->ip)
        frames[depth].address = sample->ip;
    sample->frames = frames;
    sample->depth = depth + unwound->count;
    sample->is_truncated = !unwound->is_whole;
    return true;
}

static void mark_generated_frames(struct stream_sample *sample, const struct loaded_code *code)
{
    for (size_t i = 0; code->pieces.count && i < sample->depth; i++) {
        struct stream_frame *frame = &sample->frames[i];
        if (frame->kind == STREAM_FRAME_NATIVE &&
            loaded_code_find(code, frame->address - !frame->exact))
            frame->kind = STREAM_FRAME_GENERATED;
    }
}

/* The stitcher hears of a thread's end only here, once none of the thread's samples is waiting. */
static bool pass_on(struct unwinding *u, struct stream_record *record,
                    const struct unwound *unwound, whet_error *err)
{
    if (unwound->replaces_user_frames && !join_frames(u, record, unwound, err))
        return false;
    if (record->kind == STREAM_SAMPLE)
        mark_generated_frames(&record->sample, &record->scene.process->code);
    else if (unwound->thread)
        stitch_end_thread(&u->stitcher, unwound->thread);
    return stream_send(u->options.sink, record, err);
}

/* Tries to finish a held sample, if it is waiting. It stops waiting if that works. */
static bool stitch_held(struct unwinding *u, struct held *held, enum stitch_proof proof,
                        whet_error *err)
{
    struct unwound *unwound = &held->unwound;
    if (!unwound->is_waiting)
        return true;
    struct unwind_frame *frames = u->stack.frames;
    size_t count = unwound->copied;
    memcpy(frames, unwound->frames, count * sizeof *frames);
    if (!stitch_finish(&u->stitcher, unwound->thread, proof, frames, &count, MAX_USER_FRAMES))
        return true;
    unwound->is_whole = true;
    unwound->is_waiting = false;
    u->stitched++;
    return backlog_set_frames(&u->backlog, held, frames, count, err) &&
           (proof != STITCH_SAME_CALLS ||
            stitch_learn(&u->stitcher, unwound->thread, frames, count, err));
}

/* A whole stack may have the callers that the one before it lacked, and so on back in time. */
static bool stitch_backwards(struct unwinding *u, struct thread *thread, whet_error *err)
{
    for (struct held *held; (held = backlog_follow(&u->backlog, thread->newest_waiting));) {
        if (!stitch_held(u, held, STITCH_SAME_CALLS, err))
            return false;
        if (held->unwound.is_waiting)
            break;
        thread->newest_waiting = held->earlier_waiting;
    }
    return true;
}

static bool may_wait(const struct unwinding *u, const struct held *held, uint64_t time)
{
    return time < saturating_add(held->record.time, WAIT_NANOSECONDS) &&
           u->backlog.count - u->backlog.switch_count <= WAIT_RECORDS &&
           u->backlog.switch_count <= WAIT_SWITCHES && u->backlog.frame_count <= WAIT_FRAMES &&
           u->options.tasks->spaces.copied - held->copied_before <= WAIT_COPIED_MAPPINGS;
}

bool unwinding_advance(struct unwinding *u, uint64_t time, whet_error *err)
{
    for (struct held *held; (held = u->backlog.first); backlog_drop_first(&u->backlog)) {
        if (held->unwound.is_waiting && may_wait(u, held, time))
            break;
        if (!stitch_held(u, held, STITCH_SAME_CALLS, err) ||
            !stitch_held(u, held, STITCH_SAME_PATH, err) ||
            !pass_on(u, &held->record, &held->unwound, err))
            return false;
    }
    return true;
}

/* Whether the sample's own frames finish the stack. `u->chained` gets as many as can be trusted. */
static bool finish_from_chain(struct unwinding *u, const struct thread *thread,
                              const struct unwind_target *target,
                              const struct stream_sample *sample)
{
    const struct user_stack *stack = &u->stack;
    struct user_stack *chained = &u->chained;
    memcpy(chained, stack,
           offsetof(struct user_stack, frames) + stack->count * sizeof *stack->frames);
    user_stack_extend(chained, target, sample);
    return chained->end == UNWIND_COMPLETE ||
           (chained->count > stack->count &&
            stitch_finish_start_up(&u->stitcher, thread->number, chained->frames, &chained->count,
                                   MAX_USER_FRAMES));
}

enum stitched {
    STITCHED,
    STITCH_NOT_YET,
    STITCH_IN_DOUBT, /* The callers were changing, so no other stack can tell them either. */
    STITCH_FAILED,
};

/* Whether the outermost unwound frame has been seen with different callers. */
static bool is_ambiguous(const struct unwinding *u, const struct thread *thread)
{
    return stitch_is_ambiguous(&u->stitcher, thread->number, &u->stack.frames[u->stack.count - 1]);
}

/* The process's memory is newer than the sample, so the callers in it count only if they have not
 * been changing from one read to the next. */
static enum stitched finish_from_process(struct unwinding *u, struct thread *thread,
                                         const struct unwind_target *target,
                                         const struct stream_record *record, whet_error *err)
{
    struct user_stack *stack = &u->stack;
    size_t copied = stack->count;
    bool was_read = u->options.read_memory &&
                    user_stack_read_live(stack, target, u->options.read_memory, u->options.context,
                                         record->pid, &u->live_memory);
    size_t whole = stack->count;
    stack->count = copied;
    const struct unwind_frame *outer = stack->frames + copied - 1;
    if (was_read && stitch_contradicts(&u->stitcher, thread->number, outer, whole - copied + 1)) {
        uint64_t now = clock_now();
        bool quick = now - thread->last_change < QUICK_CHANGE_NANOSECONDS;
        thread->last_change = now;
        thread->doubt_until = MAX(thread->doubt_until, now + (quick ? LONG_DOUBT_NANOSECONDS : 0));
        if (!stitch_learn(&u->stitcher, thread->number, outer, whole - copied + 1, err))
            return STITCH_FAILED;
    }
    if (record->time < thread->doubt_until && is_ambiguous(u, thread))
        return STITCH_IN_DOUBT;
    if (!was_read)
        return STITCH_NOT_YET;
    stack->count = whole;
    thread->seen_whole = record->time;
    return STITCHED;
}

/* Callers can change without a trace in the frames that samples show. So the process's memory is
 * read first wherever callers have changed before, and elsewhere once in a while. */
static enum stitched finish_by_stitching(struct unwinding *u, struct thread *thread,
                                         const struct unwind_target *target,
                                         const struct stream_record *record, whet_error *err)
{
    struct user_stack *stack = &u->stack;
    bool read_first =
        record->time - thread->seen_whole > FRESH_NANOSECONDS || is_ambiguous(u, thread);
    enum stitched result =
        read_first ? finish_from_process(u, thread, target, record, err) : STITCH_NOT_YET;
    if (result != STITCH_NOT_YET)
        return result;
    if (stitch_finish(&u->stitcher, thread->number, STITCH_SAME_CALLS, stack->frames, &stack->count,
                      MAX_USER_FRAMES))
        return STITCHED;
    return read_first ? STITCH_NOT_YET : finish_from_process(u, thread, target, record, err);
}

/* Fills in `out` with the best stack that can be had now. */
static bool unwind_sample(struct unwinding *u, struct thread *thread,
                          const struct stream_record *record, struct unwound *out, whet_error *err)
{
    struct user_stack *stack = &u->stack;
    const struct unwind_target target = {.find_code = find_code,
                                         .context = u,
                                         .stack_start = stack->innermost.value[REGISTER_SP],
                                         .stack = record->sample.stack_copy,
                                         .more = record->sample.more_stack,
                                         .more_count = record->sample.more_stack_count,
                                         .arch = u->options.header->arch};
    stack->outermost = stack->innermost;
    stack->end =
        unwind_stack(&target, &stack->outermost, stack->frames, MAX_USER_FRAMES, &stack->count);
    size_t depth = stack->end == UNWIND_CUT
                       ? SIZE_MAX
                       : stack->outermost.value[REGISTER_SP] - target.stack_start;
    out->is_dropped =
        u->options.wants_sample && !u->options.wants_sample(u->options.context, depth);
    if (out->is_dropped)
        return true;
    bool may_stitch = stack->end == UNWIND_CUT && u->options.stitch;
    out->thread = thread->number;
    out->copied = stack->count;
    if (stack->end == UNWIND_COMPLETE) {
        thread->seen_whole = record->time;
    } else if (finish_from_chain(u, thread, &target, &record->sample)) {
        stack = &u->chained;
    } else {
        enum stitched result =
            may_stitch ? finish_by_stitching(u, thread, &target, record, err) : STITCH_NOT_YET;
        if (result == STITCH_FAILED)
            return false;
        out->is_whole = result == STITCHED;
        out->is_waiting = may_stitch && result == STITCH_NOT_YET;
        u->stitched += out->is_whole;
        stack = out->is_whole ? stack : &u->chained;
    }
    out->frames = stack->frames;
    out->count = stack->count;
    /* Frames from the kernel's chain have no stack pointers, so nothing could be joined to them. */
    return stack == &u->chained ||
           stitch_learn(&u->stitcher, thread->number, stack->frames, stack->count, err);
}

/* Opens the binaries of a sample that is not unwound, since a recorder must still save them. */
static void touch_code(struct unwinding *u, const struct stream_sample *sample)
{
    struct unwind_code code;
    find_code(u, sample->ip, &code);
    for (size_t i = 0; i < sample->depth; i++)
        find_code(u, sample->frames[i].address, &code);
}

/* Nothing tells whether 32-bit code kept its frame pointers, so its chain never counts as whole. */
static void take_32_bit_chain(struct unwinding *u, const struct stream_sample *sample,
                              struct unwound *out)
{
    struct unwind_code code;
    out->frames = u->stack.frames;
    for (size_t i = 0; i < sample->depth && out->count < MAX_USER_FRAMES; i++) {
        struct stream_frame frame = sample->frames[i];
        if (!stream_frame_is_mapped_in_process(frame))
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
    if (task->attachment)
        return task->attachment;
    struct thread *thread = task->attachment = heap_new(struct thread, 1, err);
    return thread && stitch_add_thread(&u->stitcher, &thread->number, err) ? thread : NULL;
}

/* Returns the stitcher's number for the thread, or 0 if it had none. */
static uint32_t drop_attachment(struct stream_task *task)
{
    AUTO_FREE struct thread *thread = task->attachment;
    task->attachment = NULL;
    return thread ? thread->number : 0;
}

static void detach(void *unwinding, struct stream_task *task)
{
    stitch_end_thread(&((struct unwinding *)unwinding)->stitcher, drop_attachment(task));
}

static bool find_user_frames(struct unwinding *u, const struct stream_record *record,
                             struct unwound *out, whet_error *err)
{
    const struct stream_header *header = u->options.header;
    const struct stream_registers *registers = &record->sample.registers;
    bool has_copy = header->events.data[record->event].copies_stacks && registers->word_size &&
                    arch_can_unwind(header->arch) && !header->swaps_memory;
    if (has_copy && registers->word_size != header->arch->word_size) {
        take_32_bit_chain(u, &record->sample, out);
        has_copy = false;
    }
    if (!has_copy ||
        !arch_read_sample(header->arch, registers->mask, registers->values, &u->stack.innermost)) {
        if (u->options.read_memory)
            touch_code(u, &record->sample);
        return true;
    }
    struct thread *thread = attach(u, err);
    if (!thread)
        return false;
    thread->in_exec =
        thread->in_exec && record->mode == STREAM_MODE_KERNEL &&
        !stream_space_find(record->scene.process, u->stack.innermost.value[REGISTER_PC]);
    out->replaces_user_frames = out->is_whole = true;
    return thread->in_exec || unwind_sample(u, thread, record, out, err);
}

static bool take_sample(struct unwinding *u, struct stream_record *record, struct unwound *out,
                        whet_error *err)
{
    if (!find_user_frames(u, record, out, err))
        return false;
    struct stream_sample *sample = &record->sample;
    sample->registers = (struct stream_registers){.word_size = sample->registers.word_size};
    sample->stack_copy = (whet_bytes){0};
    sample->more_stack_count = 0;
    for (size_t i = 0; out->replaces_user_frames && i < sample->depth; i++)
        if (sample->frames[i].kind != STREAM_FRAME_KERNEL)
            sample->depth = i;
    return true;
}

/* After a fork, an exec or an exit, the thread's earlier stacks say nothing of its later ones. */
static bool take_change(struct unwinding *u, const struct stream_record *record,
                        struct unwound *out, whet_error *err)
{
    bool is_exec = record->kind == STREAM_NAME && record->name.is_exec;
    if (is_exec || record->kind == STREAM_FORK || record->kind == STREAM_EXIT)
        out->thread = drop_attachment(u->options.tasks->current);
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
                                        : take_change(u, record, &unwound, err)))
        return false;
    if (unwound.is_dropped)
        return true;
    if (!unwound.is_waiting && !u->backlog.first)
        return pass_on(u, record, &unwound, err);

    struct thread *thread = tasks->current->attachment;
    struct held *held = backlog_add(&u->backlog, record, &unwound, err);
    if (!held || (unwound.is_whole && !stitch_backwards(u, thread, err)))
        return false;
    if (unwound.is_waiting) {
        held->copied_before = tasks->spaces.copied;
        held->earlier_waiting = thread->newest_waiting;
        thread->newest_waiting = (struct held_link){.held = held, .serial = held->serial};
    }
    /* A thread that slept for long is switched in just before the sample that may help. */
    return unwinding_advance(u, record->kind == STREAM_SWITCH ? 0 : record->time, err);
}

struct unwinding *unwinding_open(const struct unwinding_options *options, whet_error *err)
{
    struct unwinding *u = heap_new(struct unwinding, 1, err);
    if (!u)
        return NULL;
    u->options = *options;
    options->tasks->detach = detach;
    options->tasks->detach_context = u;
    return u;
}

bool unwinding_finish(struct unwinding *u, whet_error *err)
{
    if (u->lacked_memory)
        return error_no_memory(err);
    const struct stream_binaries *binaries = &u->options.tasks->binaries;
    for (size_t i = 0; i < binaries->list.count; i++)
        if (!unwind_module_check(binaries->list.data[i]->module, err))
            return false;
    return unwinding_advance(u, UINT64_MAX, err);
}

uint64_t unwinding_stitched(const struct unwinding *u)
{
    return u->stitched;
}

void unwinding_close(struct unwinding *u)
{
    if (!u)
        return;
    struct stream_tasks *tasks = u->options.tasks;
    for (size_t i = 0; i < tasks->list.count; i++)
        drop_attachment(tasks->list.data[i]);
    tasks->detach = NULL;
    while (u->backlog.first)
        backlog_drop_first(&u->backlog);
    vec_free(&u->frames);
    vec_free(&u->live_memory);
    stitch_free(&u->stitcher);
    free(u);
}
