/* SPDX-License-Identifier: MIT
 * The lifetime of what is known about each thread, and the limit on all of it. */
#include "stream/stitching.h"

#include "unwind/stitch.h"

enum {
    /* Past this total, each thread that holds more than the next limit forgets half. */
    MAX_REMEMBERED = 128 << 20,
    MODEST_SIZE = 64 << 10,
    LARGEST_COPY = 64 << 10,
    SPAN_NANOSECONDS = 20000000,
};

struct stitched_thread {
    struct sightings sightings;
    struct live_stack live;
    /* Samples are remembered down to the lower of these addresses. Each is for one span of time. */
    uint64_t floor, earlier_floor, span_start;
    uint64_t copied; /* The bytes of stack that the last cut sample showed. */
    size_t waiting;  /* Its samples in the backlog. */
    bool has_ended;
};

struct stitched_thread *stitching_add_thread(whet_error *err)
{
    return heap_new(struct stitched_thread, 1, err);
}

static void release_if_idle(struct stitching *stitching, struct stitched_thread *thread)
{
    if (thread->waiting)
        return;
    live_stack_clear(&thread->live, &stitching->reader);
    if (!thread->has_ended)
        return;
    stitching->remembered -= sightings_size(&thread->sightings);
    sightings_free(&thread->sightings);
    free(thread);
}

void stitching_end_thread(struct stitching *stitching, struct stitched_thread *thread)
{
    thread->has_ended = true;
    live_stack_clear(&thread->live, &stitching->reader);
    release_if_idle(stitching, thread);
}

bool stitching_may_learn(const struct stitched_thread *thread)
{
    return !thread->has_ended;
}

bool stitching_wants_marks(const struct stitching *stitching, const struct stitched_thread *thread)
{
    return stitching->learns_always || thread->waiting;
}

bool stitching_finish_start_up(const struct stitched_thread *thread,
                               const struct unwind_target *target, struct unwound *unwound)
{
    struct cut_stack stack = {
        .frames = unwound->frames, .count = unwound->count, .capacity = MAX_USER_FRAMES};
    if (!stitch_finish_start_up(&thread->sightings, target, &stack))
        return false;
    unwound->count = stack.count;
    return true;
}

/* Most of a sample's new frames are near its leaf, where filing them costs much and serves only a
 * sample that is deeper by a whole copy. So a recorder files a frame only if it is not far below a
 * recent cut, and not among the innermost. On clang, that loses 0.1% of stacks. */
static uint64_t update_floor(struct stitched_thread *thread, const struct live_sample *sample)
{
    const struct user_stack *stack = sample->stack;
    uint64_t leaf = stack->frames[0].sp, cut = stack->frames[stack->count - 1].sp;
    if (sample->waits) {
        /* A walk that has left a signal stack may span any distance. */
        thread->copied = cut - leaf <= LARGEST_COPY ? cut - leaf : 0;
        uint64_t floor = cut - thread->copied / 4;
        if (!thread->floor || sample->time - thread->span_start > SPAN_NANOSECONDS) {
            thread->earlier_floor = thread->floor ? thread->floor : floor;
            thread->floor = floor;
            thread->span_start = sample->time;
        }
        thread->floor = MIN(thread->floor, floor);
    }
    return MAX(MIN(thread->floor, thread->earlier_floor), leaf + thread->copied / 6);
}

bool stitching_add_sample(struct stitching *stitching, struct stitched_thread *thread,
                          const struct live_sample *sample, whet_error *err)
{
    struct sightings *sightings = &thread->sightings;
    const struct seen_stack seen = {.frames = sample->stack->frames,
                                    .count = sample->stack->count,
                                    .places = sample->places,
                                    .floor =
                                        stitching->learns_always ? 0 : update_floor(thread, sample),
                                    .is_whole = sample->stack->end == UNWIND_COMPLETE,
                                    .source = SEEN_IN_SAMPLE,
                                    .time = sample->time};
    if (!sample->target->marks_frames) {
        if (seen.is_whole)
            sightings_add_start_up(sightings, seen.frames, seen.count);
        return true;
    }
    size_t size = sightings_size(sightings);
    bool must_shrink = stitching->remembered > MAX_REMEMBERED && size > MODEST_SIZE;
    bool ok = (!must_shrink || sightings_shrink(sightings, err)) &&
              live_stack_advance(&thread->live, &stitching->reader, sample, sightings, err) &&
              sightings_add(sightings, sample->target, &seen, err);
    stitching->remembered += sightings_size(sightings) - size;
    thread->waiting += ok && sample->waits;
    return ok;
}

void stitching_finish(struct stitching *stitching, const struct unwind_target *target,
                      uint64_t time, struct unwound *unwound)
{
    struct stitched_thread *thread = unwound->waits_in;
    struct cut_stack stack = {.frames = stitching->frames,
                              .count = unwound->copied,
                              .capacity = MAX_USER_FRAMES,
                              .time = time,
                              .chain = unwound->frames + unwound->copied,
                              .chain_count = unwound->count - unwound->copied};
    memcpy(stack.frames, unwound->frames, stack.count * sizeof *stack.frames);
    unwound->is_whole = stitch_finish(&thread->sightings, target, &stack);
    if (stack.count < unwound->count)
        memcpy(stack.frames, unwound->frames, unwound->count * sizeof *stack.frames);
    unwound->frames = stack.frames;
    unwound->count = MAX(unwound->count, stack.count);
    unwound->is_whole = unwound->is_whole || stitching_finish_start_up(thread, target, unwound);
    stitching->finished += unwound->is_whole;
    stitching_abandon(stitching, unwound);
}

void stitching_abandon(struct stitching *stitching, struct unwound *unwound)
{
    struct stitched_thread *thread = unwound->waits_in;
    unwound->waits_in = NULL;
    if (!thread)
        return;
    thread->waiting--;
    release_if_idle(stitching, thread);
}
