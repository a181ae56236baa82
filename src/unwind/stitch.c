/* SPDX-License-Identifier: MIT
 * Weighs the evidence for each missing caller in turn. */
#include "unwind/stitch.h"

#include "unwind/sites.h"

enum {
    /* A signature stands for one call only this near in time to a sighting of it. */
    NEAR_NANOSECONDS = 100000000,
    RUN_POINTERS = 2,
    /* A rival that takes a share p of the time escapes n reads with a chance of (1 - p)^n, so it is
     * expected to spoil at most 1 / (e n) of the samples. */
    CONVINCING_READS = 400,
    /* Where a rival could lie beyond the search, so many calls or reads must have agreed. */
    AGREEING_CALLS = 12,
    AGREEING_READS = 2,
    RIVAL_FRAMES = 12,
    ONCE_FRAMES = 32,
};

struct stitching {
    struct sightings *sightings;
    const struct unwind_target *target;
    uint64_t time;
};

/* Extends `count` frames with the likeliest callers, and sets `*is_whole`. Returns the new count.
 */
static size_t add_candidates(const struct stitching *s, struct unwind_frame *frames, size_t count,
                             size_t capacity, bool *is_whole)
{
    for (struct place *place; !*is_whole && count < capacity; count++) {
        if (!(place = sightings_find_place(s->sightings, s->target, &frames[count - 1])))
            break;
        const struct sighting *run = place_run_around(place, s->time);
        run = run ? run : &place->latest;
        frames[count] = run->caller;
        *is_whole = run->is_root;
    }
    return count;
}

static enum rivalry find_rival(const struct stitching *s, struct place *place,
                               const struct unwind_frame *callee)
{
    if (place->rivalry == RIVAL_NOT_SOUGHT) {
        struct unwind_frame frames[RIVAL_FRAMES] = {*callee, place->latest.caller};
        bool is_whole = place->latest.is_root;
        size_t count = add_candidates(s, frames, 2, COUNT_OF(frames), &is_whole);
        place->rivalry = calls_find_rival(s->target, frames, count);
    }
    return place->rivalry;
}

/* Extends a frame and its caller with their likeliest callers, and counts the frames up to the
 * outermost that is in a loop. Each frame beyond those makes its call only once in the thread's
 * life. The result is at least 1. */
static size_t count_repeating(const struct stitching *s, const struct sighting *seen,
                              struct unwind_frame frames[ONCE_FRAMES])
{
    frames[1] = seen->caller;
    bool is_whole = seen->is_root;
    size_t count = add_candidates(s, frames, 2, ONCE_FRAMES, &is_whole);
    if (!is_whole)
        return count;
    for (count--; count > 1 && !call_may_repeat(s->target, &frames[count - 1]);)
        count--;
    return count;
}

static bool is_called_once(const struct stitching *s, struct sighting *run)
{
    if (run->is_called_once == VERDICT_PENDING) {
        struct unwind_frame frames[ONCE_FRAMES];
        run->is_called_once = count_repeating(s, run, frames) == 1 ? VERDICT_YES : VERDICT_NO;
    }
    return run->is_called_once == VERDICT_YES;
}

/* Between two sightings of a caller, only a rival that comes from a loop can have run. */
static enum rivalry find_repeating_rival(const struct stitching *s, struct place *place,
                                         const struct unwind_frame *callee)
{
    if (place->repeating_rivalry == RIVAL_NOT_SOUGHT) {
        struct unwind_frame frames[ONCE_FRAMES] = {*callee};
        size_t count = count_repeating(s, &place->latest, frames);
        place->repeating_rivalry =
            count == 1 ? RIVAL_NONE : calls_find_rival(s->target, frames, count);
    }
    return place->repeating_rivalry;
}

static bool is_near(const struct sighting *seen, uint64_t time)
{
    return saturating_add(time, NEAR_NANOSECONDS) >= seen->first &&
           time <= saturating_add(seen->last, NEAR_NANOSECONDS);
}

/* Only reads are fair witnesses. Samples may never show a caller that goes deep at once, so without
 * reads, a signature that comes and goes does not stand for one caller. */
static bool is_same_call(const struct stitching *s, const struct signed_call *call)
{
    return call && !call->has_many_callers && (!call->recurs || s->sightings->has_reads) &&
           is_near(&call->sighting, s->time);
}

static bool has_one_caller(const struct stitching *s, struct place *place,
                           const struct unwind_frame *frames, size_t index)
{
    const struct unwind_frame *callee = &frames[index];
    if (place->has_many_callers || place->reads >= CONVINCING_READS)
        return !place->has_many_callers;
    enum rivalry rivalry = find_rival(s, place, callee);
    if (rivalry == RIVAL_FOUND && place->first_seen <= s->time && s->time <= place->last_seen)
        rivalry = find_repeating_rival(s, place, callee);
    if (rivalry == RIVAL_FOUND)
        return false;
    /* A signature that has not been seen shows that this is another call than those that have. */
    if (rivalry == RIVAL_NONE && !sightings_signature_length(frames, index))
        return true;
    return place->changes + 1 >= AGREEING_CALLS || place->reads >= AGREEING_READS ||
           place_run_around(place, s->time) || is_called_once(s, &place->latest);
}

/* Finds the caller of `frames[index]`, or returns false. `known_pc` is the caller's pc, or 0. */
static bool find_caller(const struct stitching *s, const struct unwind_frame *frames, size_t index,
                        uint64_t known_pc, struct sighting *out)
{
    struct signed_call *call = sightings_find_call(s->sightings, frames, index);
    bool is_same = is_same_call(s, call);
    if (is_same) {
        call->used = MAX(call->used, s->time);
        *out = call->sighting;
        if (out->caller.has_mark)
            return true;
    }
    /* The place may have the caller's mark, which the next signature needs. */
    struct place *place = sightings_find_place(s->sightings, s->target, &frames[index]);
    if (!place)
        return is_same;
    place->used = MAX(place->used, s->time);
    struct sighting *run = place_run_around(place, s->time);
    bool marks_tell = !place->marks_mislead && !(call && call->has_many_callers);
    if (run && ((marks_tell && has_pointers(run->caller.pointers, RUN_POINTERS)) ||
                is_called_once(s, run))) {
        *out = *run;
        return true;
    }
    if (is_same)
        return true;
    *out = place->latest;
    out->caller.has_mark &= !place->changes;
    return out->caller.pc == known_pc || has_one_caller(s, place, frames, index);
}

bool stitch_finish(struct sightings *sightings, const struct unwind_target *target,
                   struct cut_stack *stack)
{
    const struct stitching s = {.sightings = sightings, .target = target, .time = stack->time};
    for (size_t added = 0; stack->count < stack->capacity; added++) {
        uint64_t known_pc = added < stack->chain_count ? stack->chain[added].pc : 0;
        struct sighting found;
        if (!find_caller(&s, stack->frames, stack->count - 1, known_pc, &found) ||
            (known_pc && found.caller.pc != known_pc))
            break;
        stack->frames[stack->count++] = found.caller;
        if (found.is_root)
            return true;
    }
    return false;
}

bool stitch_finish_start_up(const struct sightings *sightings, const struct unwind_target *target,
                            struct cut_stack *stack)
{
    const struct unwind_frame *last = &stack->frames[stack->count - 1];
    const struct unwind_frame *start_up = sightings->start_up;
    size_t callers = 0;
    if (last->sp)
        return false;
    while (callers < sightings->start_up_count && start_up[callers].pc != last->pc)
        callers++;
    /* A function of the program's own may be recursive. It is one that the C library calls through
     * a pointer, or one at which only the kernel's limit has ended the chain. */
    if (callers == sightings->start_up_count || callers > stack->capacity - stack->count ||
        unwind_link_at(target, last->pc, last->exact) != UNWIND_LINK_OTHER ||
        (callers > 1 &&
         site_of_frame(target, &start_up[callers - 1]).site.call.kind != BRANCH_CALL))
        return false;
    while (callers)
        stack->frames[stack->count++] = start_up[--callers];
    return true;
}
