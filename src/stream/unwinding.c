/* SPDX-License-Identifier: MIT
 * Each sample is unwound through its copy. If that ends too soon, the stack is finished from the
 * first of these that agrees with it: the kernel's frame-pointer chain, an earlier stack of the
 * same calls, the running process, a later stack of the same calls, and any stack of the same path.
 */
#include "stream/unwinding.h"

#include "perf/data/chain.h"
#include "stream/backlog.h"
#include "stream/live_stack.h"
#include "unwind/stitch.h"

enum {
    /* A cut stack waits for later ones until any of these is passed. */
    WAIT_NANOSECONDS = 1000000000,
    WAIT_RECORDS = 8192,
    WAIT_FRAMES = 1 << 18,
    FRESH_NANOSECONDS = 5000000,
    /* A record's worth, less its other fields. */
    MAX_CHAIN_WORDS = PERF_MAX_RECORD_SIZE / 8 - 64,
};

struct code {
    bool opened, lacked_memory;
    struct elf *elf;
    struct unwind_module *module;
};

struct thread {
    bool numbered;
    bool in_exec; /* Its user registers may still be those of the program before. */
    struct perf_caller_changes changes;
    uint64_t seen_whole;       /* When its stack was last read to the root, not stitched. */
    uint32_t number;           /* The stitcher's. */
    struct perf_held *waiting; /* Its newest, unless that has left the backlog, */
    uint64_t waiting_serial;   /* which this tells. */
};

struct perf_unwinding {
    struct perf_unwinding_options options;
    struct perf_tasks tasks;
    VEC(struct code) code;      /* For each of the tasks' binaries. */
    VEC(struct thread) threads; /* For each task. */
    uint32_t process;           /* Of the sample in hand. */
    struct stitcher stitcher;
    uint64_t stitched;
    struct perf_backlog backlog;
    byte_buffer live_memory;
    struct perf_user_stack stack, chained;
    uint64_t chain[MAX_CHAIN_WORDS];
};

static bool find_code(void *context, uint64_t address, struct unwind_code *out)
{
    struct perf_unwinding *u = context;
    const struct perf_task *process = &u->tasks.list.data[u->process];
    const struct perf_map *map = perf_task_map(process, address);
    if (!map)
        return false;
    const struct perf_binary *binary = &u->tasks.binaries.data[map->binary];
    struct code *code = &u->code.data[map->binary];
    if (!code->opened && !binary->generated) {
        /* A stack that needs a missing binary is marked as unfinished. Symbolizing tells why. */
        whet_error err;
        struct elf_found found = {0};
        code->opened = true;
        if (u->options.open_binary)
            found.elf = u->options.open_binary(u->options.context, binary, process->pid, map);
        else
            code->lacked_memory = !elf_find_mapped_binary(u->options.search, binary->path,
                                                          build_id_bytes(&binary->build_id),
                                                          &binary->evidence, &found, &err);
        code->elf = found.elf;
        if (code->elf &&
            !(code->module = unwind_module_open(code->elf, binary->path, u->options.search, &err)))
            code->lacked_memory = true;
    }
    *out = (struct unwind_code){map->start, map->end, map->offset, code->module, binary->generated};
    return true;
}

/* The sample's frames outside user space, and then the unwound ones. */
static size_t build_chain(struct perf_unwinding *u, const struct perf_held *held)
{
    size_t size = 0;
    const struct perf_record *record = &held->record;
    struct perf_chain kernel = perf_chain_open(record);
    for (struct perf_chain_frame frame; perf_chain_next(&kernel, &frame) &&
                                        frame.mode == PERF_RECORD_MISC_KERNEL &&
                                        size < MAX_CHAIN_WORDS - PERF_MAX_USER_FRAMES;) {
        if (frame.exact)
            u->chain[size++] = PERF_CONTEXT_KERNEL;
        u->chain[size++] = frame.pc;
    }
    if (size == 0 && perf_record_mode(record) == PERF_RECORD_MISC_KERNEL) {
        u->chain[size++] = PERF_CONTEXT_KERNEL;
        u->chain[size++] = record->sample.ip;
    }
    size_t used = 0;
    for (; used < held->count && size + record->sample.branches.count + 3 <= MAX_CHAIN_WORDS;
         used++) {
        if (held->frames[used].exact)
            u->chain[size++] = PERF_CONTEXT_USER;
        /* A precise event reports an earlier instruction than the one that was interrupted. */
        bool sampled = used == 0 && perf_record_mode(record) == PERF_RECORD_MISC_USER;
        u->chain[size++] = sampled && record->sample.ip ? record->sample.ip : held->frames[used].pc;
    }
    if (!held->complete || used < held->count)
        u->chain[size++] = 0;
    return size;
}

static bool send(struct perf_unwinding *u, struct perf_held *held, whet_error *err)
{
    if (held->unwound)
        held->record.sample.chain =
            (struct perf_words){(const uint8_t *)u->chain, build_chain(u, held), false};
    return perf_sink_take(u->options.sink, &held->record, err);
}

/* Tries to finish a waiting sample. It stops waiting if that works. */
static bool stitch_held(struct perf_unwinding *u, struct perf_held *held, enum stitch_proof proof,
                        whet_error *err)
{
    struct unwind_frame *frames = u->stack.frames;
    size_t count = held->copied;
    memcpy(frames, held->frames, count * sizeof *frames);
    if (!stitch_finish(&u->stitcher, held->thread, proof, frames, &count, PERF_MAX_USER_FRAMES))
        return true;
    held->complete = true;
    held->waiting = false;
    u->stitched++;
    return perf_backlog_set_frames(&u->backlog, held, frames, count, err) &&
           (proof != STITCH_SAME_CALLS ||
            stitch_learn(&u->stitcher, held->thread, frames, count, err));
}

/* A stack that is finished may be what the one before it lacked, and so on back in time. */
static bool stitch_backwards(struct perf_unwinding *u, struct thread *thread, whet_error *err)
{
    struct perf_held *held = thread->waiting;
    uint64_t serial = thread->waiting_serial;
    for (; held && u->backlog.first && serial >= u->backlog.first->serial;
         serial = held->earlier_serial, held = held->earlier_waiting) {
        if (!stitch_held(u, held, STITCH_SAME_CALLS, err))
            return false;
        if (held->waiting)
            break;
        thread->waiting = held->earlier_waiting;
        thread->waiting_serial = held->earlier_serial;
    }
    return true;
}

bool perf_unwinding_advance(struct perf_unwinding *u, uint64_t time, whet_error *err)
{
    for (struct perf_held *held; (held = u->backlog.first); perf_backlog_drop_first(&u->backlog)) {
        if (held->waiting && time < saturating_add(held->record.time, WAIT_NANOSECONDS) &&
            u->backlog.count <= WAIT_RECORDS && u->backlog.frame_count <= WAIT_FRAMES)
            break;
        if ((held->waiting && !stitch_held(u, held, STITCH_SAME_CALLS, err)) ||
            (held->waiting && !stitch_held(u, held, STITCH_SAME_PATH, err)) || !send(u, held, err))
            return false;
    }
    return true;
}

/* Whether the kernel's chain finishes the stack. `u->chained` gets as much as it gives. */
static bool finish_from_chain(struct perf_unwinding *u, const struct unwind_target *target,
                              const struct perf_held *held)
{
    const struct perf_user_stack *stack = &u->stack;
    struct perf_user_stack *chained = &u->chained;
    memcpy(chained, stack,
           offsetof(struct perf_user_stack, frames) + stack->count * sizeof *stack->frames);
    perf_user_stack_extend(chained, target, &held->record);
    return chained->end == UNWIND_COMPLETE ||
           (chained->count > stack->count &&
            stitch_finish_start_up(&u->stitcher, held->thread, chained->frames, &chained->count,
                                   PERF_MAX_USER_FRAMES));
}

enum stitched {
    STITCHED,
    STITCH_NOT_YET,
    STITCH_IN_DOUBT, /* The callers were changing, so no other stack can tell them either. */
    STITCH_FAILED,
};

static bool is_in_doubt(const struct perf_unwinding *u, const struct thread *thread, uint64_t time)
{
    return time < thread->changes.doubt_until &&
           stitch_is_ambiguous(&u->stitcher, thread->number, &u->stack.frames[u->stack.count - 1]);
}

/* The process is newer than the sample, so its callers count only if they are those that it had
 * when it was last read. */
static enum stitched finish_from_process(struct perf_unwinding *u, struct thread *thread,
                                         const struct unwind_target *target,
                                         const struct perf_record *record, whet_error *err)
{
    struct perf_user_stack *stack = &u->stack;
    size_t copied = stack->count;
    bool read = u->options.read_memory &&
                perf_live_stack_finish(stack, target, u->options.read_memory, u->options.context,
                                       record->pid, &u->live_memory);
    size_t whole = stack->count;
    stack->count = copied;
    const struct unwind_frame *outer = stack->frames + copied - 1;
    if (read && stitch_contradicts(&u->stitcher, thread->number, outer, whole - copied + 1)) {
        perf_caller_changes_note(&thread->changes);
        if (!stitch_learn(&u->stitcher, thread->number, outer, whole - copied + 1, err))
            return STITCH_FAILED;
    }
    if (is_in_doubt(u, thread, record->time))
        return STITCH_IN_DOUBT;
    if (!read)
        return STITCH_NOT_YET;
    stack->count = whole;
    thread->seen_whole = record->time;
    return STITCHED;
}

/* Callers can change without a trace in the frames that samples show. So the process itself is
 * asked first where they have done so, and elsewhere once in a while. */
static enum stitched finish_by_stitching(struct perf_unwinding *u, struct thread *thread,
                                         const struct unwind_target *target,
                                         const struct perf_record *record, whet_error *err)
{
    struct perf_user_stack *stack = &u->stack;
    bool ask_first =
        record->time - thread->seen_whole > FRESH_NANOSECONDS ||
        stitch_is_ambiguous(&u->stitcher, thread->number, &stack->frames[stack->count - 1]);
    enum stitched result =
        ask_first ? finish_from_process(u, thread, target, record, err) : STITCH_NOT_YET;
    if (result != STITCH_NOT_YET)
        return result;
    if (stitch_finish(&u->stitcher, thread->number, STITCH_SAME_CALLS, stack->frames, &stack->count,
                      PERF_MAX_USER_FRAMES))
        return STITCHED;
    return ask_first ? STITCH_NOT_YET : finish_from_process(u, thread, target, record, err);
}

/* Fills in `held` with the best stack that can be had now. */
static bool unwind_sample(struct perf_unwinding *u, struct thread *thread,
                          const struct unwind_target *target, struct perf_held *held,
                          whet_error *err)
{
    struct perf_user_stack *stack = &u->stack;
    stack->outermost = stack->innermost;
    stack->end =
        unwind_stack(target, &stack->outermost, stack->frames, PERF_MAX_USER_FRAMES, &stack->count);
    bool cut = stack->end == UNWIND_CUT && u->options.stitch;
    held->unwound = held->complete = true;
    held->copied = stack->count;
    if (stack->end == UNWIND_COMPLETE) {
        thread->seen_whole = held->record.time;
    } else if (finish_from_chain(u, target, held)) {
        stack = &u->chained;
    } else {
        enum stitched result =
            cut ? finish_by_stitching(u, thread, target, &held->record, err) : STITCH_NOT_YET;
        if (result == STITCH_FAILED)
            return false;
        held->complete = result == STITCHED;
        held->waiting = cut && result == STITCH_NOT_YET;
        u->stitched += held->complete;
        stack = held->complete ? stack : &u->chained;
    }
    held->frames = stack->frames;
    held->count = stack->count;
    /* Frames from the kernel's chain have no stack pointers, so nothing could be joined to them. */
    return stack == &u->chained ||
           stitch_learn(&u->stitcher, held->thread, stack->frames, stack->count, err);
}

/* Opens the binaries of a sample that is passed on as it is, since a recorder must save them. */
static void touch_code(struct perf_unwinding *u, const struct perf_record *record)
{
    struct unwind_code code;
    find_code(u, record->sample.ip, &code);
    struct perf_chain chain = perf_chain_open(record);
    for (struct perf_chain_frame frame; perf_chain_next(&chain, &frame);)
        find_code(u, frame.pc, &code);
}

/* Nothing tells whether 32-bit code kept its frame pointers, so its chain never counts as whole. */
static void take_32_bit_chain(struct perf_unwinding *u, struct perf_held *held)
{
    struct unwind_code code;
    struct perf_chain chain = perf_chain_open(&held->record);
    held->frames = u->stack.frames;
    for (struct perf_chain_frame frame;
         held->count < PERF_MAX_USER_FRAMES && perf_chain_next(&chain, &frame);) {
        if (frame.mode != PERF_RECORD_MISC_USER)
            continue;
        if (!find_code(u, frame.pc, &code) && held->count)
            break;
        held->frames[held->count++] = (struct unwind_frame){.pc = frame.pc, .exact = frame.exact};
    }
    held->unwound = held->count > 0;
}

/* The record's thread; NULL on failure. */
static struct thread *enter_thread(struct perf_unwinding *u, const struct perf_record *record,
                                   whet_error *err)
{
    struct perf_thread at;
    if (!perf_tasks_find(&u->tasks, record, &at, err) ||
        !vec_extend(&u->threads, u->tasks.list.count, err) ||
        !vec_extend(&u->code, u->tasks.binaries.count, err))
        return NULL;
    u->process = at.process;
    return &u->threads.data[at.thread];
}

static bool take_sample(struct perf_unwinding *u, struct thread *thread, struct perf_held *held,
                        whet_error *err)
{
    const struct perf_metadata *metadata = u->options.metadata;
    const struct perf_record *record = &held->record;
    const struct perf_event_attr *attr = &metadata->events.list.data[record->event].attr;
    bool has_copy = !metadata->foreign && !metadata->events.swap && attr->sample_stack_user;
    if (!has_copy ||
        !perf_sample_registers(attr, &record->sample, metadata->is_aarch64, &u->stack.innermost)) {
        if (has_copy && record->sample.user_abi == PERF_SAMPLE_REGS_ABI_32)
            take_32_bit_chain(u, held);
        if (u->options.read_memory)
            touch_code(u, record);
        return true;
    }
    thread->in_exec =
        thread->in_exec && perf_record_mode(record) == PERF_RECORD_MISC_KERNEL &&
        !perf_task_map(&u->tasks.list.data[u->process], u->stack.innermost.value[UNWIND_RIP]);
    if (thread->in_exec) {
        held->unwound = held->complete = true;
        return true;
    }
    if (!thread->numbered && !stitch_add_thread(&u->stitcher, &thread->number, err))
        return false;
    thread->numbered = true;
    held->thread = thread->number;
    struct unwind_target target = {find_code, u, u->stack.innermost.value[UNWIND_RSP],
                                   record->sample.user_stack, .is_aarch64 = metadata->is_aarch64};
    return unwind_sample(u, thread, &target, held, err);
}

static bool starts_or_ends_stack(const struct perf_record *record)
{
    return record->type == PERF_RECORD_EXIT || record->type == PERF_RECORD_FORK ||
           (record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC));
}

bool perf_unwinding_take(void *unwinding, const struct perf_record *record, whet_error *err)
{
    struct perf_unwinding *u = unwinding;
    struct perf_held held = {.record = *record};
    struct thread *thread;
    if (!perf_tasks_apply(&u->tasks, record, err) || !(thread = enter_thread(u, record, err)))
        return false;
    if (starts_or_ends_stack(record) && thread->numbered) {
        stitch_end_thread(&u->stitcher, thread->number);
        *thread = (struct thread){0};
    }
    if (starts_or_ends_stack(record))
        thread->in_exec = record->type == PERF_RECORD_COMM;
    if (record->type == PERF_RECORD_SAMPLE && !take_sample(u, thread, &held, err))
        return false;
    if (!held.waiting && !u->backlog.first)
        return send(u, &held, err);

    struct perf_held *added = perf_backlog_add(&u->backlog, &held, err);
    if (!added || (held.complete && !stitch_backwards(u, thread, err)))
        return false;
    if (held.waiting) {
        added->earlier_waiting = thread->waiting;
        added->earlier_serial = thread->waiting_serial;
        thread->waiting = added;
        thread->waiting_serial = added->serial;
    }
    return perf_unwinding_advance(u, record->time, err);
}

struct perf_unwinding *perf_unwinding_open(const struct perf_unwinding_options *options,
                                           whet_error *err)
{
    struct perf_unwinding *u = heap_new(struct perf_unwinding, 1, err);
    if (u)
        u->options = *options;
    return u;
}

bool perf_unwinding_finish(struct perf_unwinding *u, whet_error *err)
{
    for (size_t i = 0; i < u->code.count; i++) {
        if (u->code.data[i].lacked_memory)
            return error_no_memory(err);
        if (!unwind_module_check(u->code.data[i].module, err))
            return false;
    }
    return perf_unwinding_advance(u, UINT64_MAX, err);
}

uint64_t perf_unwinding_stitched(const struct perf_unwinding *u)
{
    return u->stitched;
}

void perf_unwinding_close(struct perf_unwinding *u)
{
    if (!u)
        return;
    while (u->backlog.first)
        perf_backlog_drop_first(&u->backlog);
    for (size_t i = 0; i < u->code.count; i++) {
        unwind_module_close(u->code.data[i].module);
        elf_close(u->code.data[i].elf);
    }
    vec_free(&u->code);
    vec_free(&u->threads);
    vec_free(&u->live_memory);
    stitch_free(&u->stitcher);
    perf_tasks_free(&u->tasks);
    free(u);
}
