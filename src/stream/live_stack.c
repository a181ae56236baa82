/* SPDX-License-Identifier: MIT
 * When a thread's stack is read, and how a read is joined to its samples. */
#include "stream/live_stack.h"

#include "unwind/calls.h"
#include "unwind/step.h"

enum {
    READ_NANOSECONDS = 18000000, /* The recorder takes its samples about this often. */
    /* Until the root is known, a read is this long, and four times longer if more is needed. */
    FIRST_READ = 128 << 10,
    LARGEST_READ = 8 << 20, /* The usual limit of a stack. */
    SLACK = 32 << 10,       /* The next samples may be cut this much deeper. */
    ROOT_FRAME = 256,
    /* A read costs about as much time as copying this many more bytes, and each cut sample pays for
     * some. That bounds the work for each sample, however many threads there are. */
    READ_COST = 64 << 10,
    PAID_BY_SAMPLE = 16 << 10,
    MAX_DEBT = 4 << 20,
    MAX_PENDING_BYTES = 32 << 20,
    CONTEXT_FRAMES = 8,
    REMAINS_FRAMES = 64,
    DOUBTFUL_FRAMES = 2,
};

static void free_read(struct stack_snapshot *read)
{
    vec_free(&read->bytes);
    vec_free(&read->pieces);
}

static void drop_oldest(struct live_stack *live, struct live_reader *reader)
{
    reader->pending_bytes -= live->pending[0].bytes.count;
    free_read(&live->pending[0]);
    memmove(live->pending, live->pending + 1, --live->pending_count * sizeof *live->pending);
}

void live_stack_clear(struct live_stack *live, struct live_reader *reader)
{
    while (live->pending_count)
        drop_oldest(live, reader);
}

static struct unwind_target target_of(const struct live_sample *sample,
                                      const struct stack_snapshot *read)
{
    struct unwind_target target = *sample->target;
    target.stack = (whet_bytes){0};
    target.more = read->pieces.data;
    target.more_count = read->pieces.count;
    return target;
}

/* Whether the memory has the frame's return address, or else cannot show it. */
static bool has_return_address(const struct unwind_target *memory, const struct unwind_frame *frame)
{
    uint64_t word;
    return frame->exact || memory->arch->has_link ||
           !stack_read(memory, frame->sp - memory->arch->word_size, &word) || word == frame->pc;
}

/* Puts in `walked` the last `context` frames of the sample, and then their callers in `memory`.
 * False unless those reach the root by calls that the code can make. */
static bool walk_on(const struct user_stack *sampled, size_t context,
                    const struct unwind_target *memory, struct user_stack *walked)
{
    const struct unwind_frame *cut = &sampled->frames[sampled->count - 1];
    struct unwind_frame *outer = walked->frames + context - 1;
    size_t count;
    walked->outermost = sampled->outermost;
    walked->end =
        unwind_stack(memory, &walked->outermost, outer, MAX_USER_FRAMES - context, &count);
    memcpy(walked->frames, cut + 1 - context, context * sizeof *cut);
    walked->count = context - 1 + count;
    return walked->end == UNWIND_COMPLETE && calls_count_connected(memory, outer, count) == count;
}

/* Takes a read that was made between the thread's last sample and this one. */
static bool take_read(const struct stack_snapshot *read, const struct live_sample *sample,
                      struct user_stack *walked, struct sightings *sightings, whet_error *err)
{
    const struct user_stack *stack = sample->stack;
    const struct unwind_target memory = target_of(sample, read);
    size_t end, shared = sightings_shared_with_last(sightings, stack->frames, stack->count, &end);
    if (!shared && !sightings_last_had_place(sightings, &memory, &stack->frames[stack->count - 1]))
        return true;
    /* The callers of a frame that was on the stack at the time of the read were on it too. */
    size_t context = shared ? MIN(stack->count - end + shared, (size_t)CONTEXT_FRAMES) : 1;
    for (size_t i = 1; shared && i <= context; i++)
        if (!has_return_address(&memory, &stack->frames[stack->count - i]))
            return true;
    if (!walk_on(stack, context, &memory, walked))
        return true;
    walked->frames[0].has_mark &= shared > 0;
    const struct seen_stack seen = {.frames = walked->frames,
                                    .count = walked->count,
                                    .context = context - 1,
                                    .is_whole = true,
                                    .source = SEEN_IN_READ,
                                    .time = read->time};
    return sightings_add(sightings, &memory, &seen, err);
}

/* Frames that have returned stay in memory until later calls overwrite them. So the first read
 * after a sample may still have the frames of the sample's signature, and some of their callers. */
static bool take_remains(const struct stack_snapshot *read, const struct live_sample *sample,
                         struct user_stack *walked, struct sightings *sightings, whet_error *err)
{
    const struct user_stack *stack = sample->stack;
    const struct unwind_target memory = target_of(sample, read);
    size_t last = stack->count - 1, length = sightings_signature_length(stack->frames, last), count;
    if (!length || sightings_find_call(sightings, stack->frames, last) ||
        !has_return_address(&memory, &stack->frames[last]))
        return true;
    struct registers registers = stack->innermost;
    struct unwind_frame *frames = walked->frames;
    unwind_stack(sample->target, &registers, frames, stack->count - length, &count);
    enum unwind_end end = unwind_stack(&memory, &registers, frames, REMAINS_FRAMES, &count);
    for (size_t i = 1; i <= length; i++)
        if (i >= count || !frames_are_equal(&frames[i], &stack->frames[last - length + i]))
            return true;
    size_t connected = length + calls_count_connected(&memory, frames + length, count - length);
    bool is_whole = end == UNWIND_COMPLETE && connected == count;
    size_t sure = is_whole ? count : connected - MIN(connected, (size_t)DOUBTFUL_FRAMES);
    const struct seen_stack seen = {.frames = frames,
                                    .count = sure,
                                    .context = length,
                                    .is_whole = is_whole,
                                    .source = SEEN_BY_SIGNATURE,
                                    .time = sample->time};
    return sightings_add(sightings, &memory, &seen, err);
}

/* Reads the stack above the sample's cut, and returns whether a walk from there reached the root.
 */
static bool read_to_root(struct live_stack *live, struct live_reader *reader,
                         const struct live_sample *sample, struct stack_snapshot *read)
{
    uint64_t sp = sample->stack->outermost.value[REGISTER_SP];
    uint64_t start = sp - live->lowest < FIRST_READ ? live->lowest : sp;
    bool knows_root = live->root - sp < LARGEST_READ;
    const struct user_stack *walked = &reader->walked;
    for (uint64_t size = knows_root ? live->root - sp + ROOT_FRAME : FIRST_READ;; size *= 4) {
        read->bytes.count = read->pieces.count = 0;
        reader->read(reader->context, sample->tid, start - MIN(start, (uint64_t)SLACK),
                     saturating_add(sp, size), read);
        reader->debt += READ_COST + read->bytes.count;
        const struct unwind_target memory = target_of(sample, read);
        if (walk_on(sample->stack, 1, &memory, &reader->walked)) {
            live->root = walked->outermost.value[REGISTER_SP];
            return has_return_address(&memory, walked->frames);
        }
        if (walked->end != UNWIND_CUT || knows_root || !read->pieces.count ||
            size >= LARGEST_READ) {
            live->root = walked->end == UNWIND_CUT ? 0 : live->root;
            return false;
        }
    }
}

static bool read_again(struct live_stack *live, struct live_reader *reader,
                       const struct live_sample *sample, struct sightings *sightings,
                       whet_error *err)
{
    struct stack_snapshot *read = &live->pending[live->pending_count++];
    *read = (struct stack_snapshot){0};
    bool is_whole = read_to_root(live, reader, sample, read);
    reader->pending_bytes += read->bytes.count;
    live->next_time = sample->time + READ_NANOSECONDS;
    live->lowest = 0;
    const struct seen_stack seen = {.frames = reader->walked.frames,
                                    .count = reader->walked.count,
                                    .is_whole = true,
                                    .source = SEEN_IN_REMAINS,
                                    .time = read->time};
    return !is_whole || sightings_add(sightings, sample->target, &seen, err);
}

bool live_stack_advance(struct live_stack *live, struct live_reader *reader,
                        const struct live_sample *sample, struct sightings *sightings,
                        whet_error *err)
{
    bool is_cut = sample->stack->end == UNWIND_CUT;
    for (; live->pending_count && live->pending[0].time <= sample->time; drop_oldest(live, reader))
        if (is_cut && !take_read(&live->pending[0], sample, &reader->walked, sightings, err))
            return false;
    if (!sample->waits || !reader->read || sample->tid == STREAM_NOBODY)
        return true;
    uint64_t sp = sample->stack->outermost.value[REGISTER_SP];
    live->lowest = live->lowest ? MIN(live->lowest, sp) : sp;
    reader->debt -= MIN(reader->debt, (uint64_t)PAID_BY_SAMPLE);
    bool is_due = sample->time >= live->next_time && live->pending_count < MAX_PENDING_READS &&
                  reader->debt < MAX_DEBT && reader->pending_bytes < MAX_PENDING_BYTES;
    return (!is_due || read_again(live, reader, sample, sightings, err)) &&
           (!live->pending_count ||
            take_remains(&live->pending[0], sample, &reader->walked, sightings, err));
}
