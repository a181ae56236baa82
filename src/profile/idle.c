/* SPDX-License-Identifier: MIT
 * Hashes each stack by its names, and adds up each thread's time by those hashes. */
#include "profile/idle.h"

#include <ctype.h>

#include "base/scan.h"
#include "base/sort.h"
#include "profile/waits.h"

enum {
    SMALLEST_POOL = 4,
    DORMANT_PERCENT = 99,
    DORMANT_WAITS_IN_A_SECOND = 3,
};

enum {
    AWAITS_EVENT = 1 << 0,     /* As in epoll, where a thread has nothing else to do. */
    AWAITS_CONDITION = 1 << 1, /* Which may stand for work, or for a scarce resource. */
    AWAITS_LOCK = 1 << 2,
    IS_BLOCKED = 1 << 3,
    IS_PLUMBING = 1 << 4, /* Of a function: it only passes a wait on. */
    AWAITS = AWAITS_EVENT | AWAITS_CONDITION | AWAITS_LOCK,
};

/* What a function's name suggests that it waits for. */
enum {
    TAKES_WORK = 1 << 0,
    CONTENDS = 1 << 1,
    HINT_BITS = 2,
};

struct stack_summary {
    uint64_t hash;
    uint32_t depth;
    uint8_t traits;
    uint8_t
        hints; /* Of the two innermost functions that are not plumbing; the inner's are lower. */
};

static bool has_any(const char *name, const char *const *words)
{
    while (*words && !strcasestr(name, *words))
        words++;
    return *words != NULL;
}

#define HAS_ANY(name, ...) has_any(name, (const char *const[]){__VA_ARGS__, NULL})

/* "lock" as in "mutex_lock" and "RWLock", but not in "clock" or "block". */
static bool names_lock(const char *name)
{
    for (const char *at = name; (at = strcasestr(at, "lock")); at++)
        if (at == name || !strchr("bc", tolower((uint8_t)at[-1])))
            return true;
    return HAS_ANY(name, "Monitor::enter", "mutex", "[GIL]");
}

static struct stack_summary summarize_function(const struct frame *frame)
{
    struct stack_summary out = {.hash = hash_bytes(frame->name), .depth = 1, .traits = IS_PLUMBING};
    struct listing text = {0};
    out.traits |= frame->kind == FRAME_BLOCKED ? IS_BLOCKED : 0;
    if (frame->kind == FRAME_KERNEL || frame->kind == FRAME_BLOCKED)
        return out;
    listing_add(&text, "%.*s", BYTES(frame->short_name));
    const char *name = text.text;
    if (HAS_ANY(name, "epoll", "accept", "notesleep", "notetsleep"))
        out.traits |= AWAITS_EVENT;
    else if (HAS_ANY(name, "cond_wait", "cond_timedwait", "cond_clockwait", "condvar", "sem_wait",
                     "sem_clockwait", "sem_timedwait", "semop", "semtimedop", "::park", "sigwait",
                     "sigtimedwait", "clockjoin", "pthread_join"))
        out.traits |= AWAITS_CONDITION;
    else if (names_lock(name))
        out.traits |= AWAITS_LOCK;
    if (HAS_ANY(name, "work", "job", "task", "queue", "pop", "take", "recv", "idle"))
        out.hints = TAKES_WORK;
    if (!profile_is_of_program(frame) || (out.traits & (AWAITS_EVENT | AWAITS_CONDITION)) ||
        HAS_ANY(name, "wait", "park", "sleep"))
        return out;
    out.traits &= (uint8_t)~IS_PLUMBING;
    if (out.traits & AWAITS_LOCK ||
        HAS_ANY(name, "acquire", "borrow", "checkout", "push", "put", "send", "submit", "enqueue"))
        out.hints = CONTENDS;
    return out;
}

static struct stack_summary extend(struct stack_summary outer, struct stack_summary inner)
{
    unsigned hints =
        inner.traits & IS_PLUMBING ? outer.hints : outer.hints % (1U << HINT_BITS) << HINT_BITS;
    return (struct stack_summary){
        .hash = (outer.hash << 13 | outer.hash >> 51) * 0x9e3779b97f4a7c15 + inner.hash,
        .depth = outer.depth + inner.depth,
        .traits = (uint8_t)(((inner.traits & AWAITS) ?: outer.traits & AWAITS) |
                            (inner.traits & IS_BLOCKED)),
        .hints = (uint8_t)(hints | inner.hints)};
}

static bool is_hinted(const struct stack_summary *stack, unsigned hint)
{
    return stack->hints & (hint | hint << HINT_BITS);
}

/* For each stack, to free(). */
static struct stack_summary *summarize(const struct profile *profile, whet_error *err)
{
    AUTO_FREE struct stack_summary *functions =
        heap_new(struct stack_summary, profile->functions.count, err);
    struct stack_summary *stacks =
        functions ? heap_new(struct stack_summary, profile->stacks.count, err) : NULL;
    for (size_t i = 1; stacks && i < profile->stacks.count; i++) {
        const struct profile_location *at =
            &profile->locations.data[profile->stacks.data[i].location];
        stacks[i] = stacks[profile->stacks.data[i].caller];
        for (uint32_t depth = at->frame_count; depth-- > 0;) {
            struct stack_summary *known =
                &functions[profile->frames.data[at->first_frame + depth].function];
            if (!known->depth) {
                struct frame frame = frame_at(profile, at, depth);
                *known = summarize_function(&frame);
            }
            stacks[i] = extend(stacks[i], *known);
        }
    }
    return stacks;
}

struct stay {
    uint64_t thread;
    struct stack_summary stack;
    uint64_t weight, count;
};

static bool is_rest(const struct stay *stay)
{
    return stay->stack.traits == (AWAITS_EVENT | IS_BLOCKED) ||
           (stay->stack.traits == (AWAITS_CONDITION | IS_BLOCKED) &&
            !is_hinted(&stay->stack, CONTENDS));
}

struct rest {
    uint64_t hash; /* Of the wait in which a thread rests for most of its time, or 0. */
    bool is_dormant, is_for_work;
};

static struct rest find_rest(const struct stay *first, const struct stay *end)
{
    const struct stay *best = NULL;
    for (const struct stay *s = first; s < end; s++)
        if (is_rest(s) && (!best || s->stack.depth < best->stack.depth ||
                           (s->stack.depth == best->stack.depth && s->weight > best->weight)))
            best = s;
    uint64_t resting = 0, working = 0, waits = 0;
    for (const struct stay *s = first; best && s < end; s++) {
        *(s->stack.hash == best->stack.hash ? &resting : &working) += s->weight;
        waits += s->stack.hash == best->stack.hash ? s->count : 0;
    }
    if (resting <= working)
        return (struct rest){0};
    return (struct rest){.hash = best->stack.hash,
                         .is_for_work = best->stack.traits & AWAITS_EVENT ||
                                        is_hinted(&best->stack, TAKES_WORK),
                         .is_dormant = resting / DORMANT_PERCENT >= working &&
                                       waits / DORMANT_WAITS_IN_A_SECOND <= resting / 1000000000};
}

/* Dormant threads are idle only beside one that is not, since they may all await one slow answer.
 */
static bool list_idle_waits(struct selection *s, struct rest *rests, size_t count, whet_error *err)
{
    bool is_any_awake = false;
    for (size_t i = 0; i < count; i++)
        is_any_awake |= !rests[i].is_dormant;
    if (!sort_by_key(rests, count, sizeof *rests, err))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        bool are_dormant = is_any_awake;
        for (; end < count && rests[end].hash == rests[first].hash; end++)
            are_dormant &= rests[end].is_dormant;
        bool is_pool = end - first >= SMALLEST_POOL && rests[first].is_for_work;
        if (rests[first].hash && (are_dormant || is_pool) &&
            !vec_push(&s->idle.waits, err, rests[first].hash))
            return false;
    }
    return true;
}

bool selection_has_states(const struct selection *s)
{
    return s->event->kind == PROFILE_EVENT_WALL && !s->form.is_signed &&
           strings_find(&s->profile->strings, bytes_of(PROFILE_BLOCKED));
}

bool idle_find(struct selection *s, whet_error *err)
{
    if (!selection_has_states(s))
        return true;
    size_t count = s->samples.count;
    AUTO_FREE struct stack_summary *stacks = summarize(s->profile, err);
    AUTO_FREE struct stay *stays = heap_new(struct stay, count, err);
    AUTO_FREE VEC(struct rest) rests = {0};
    if (!stacks || !stays)
        return false;
    for (size_t i = 0; i < count; i++) {
        const struct profile_sample *sample = &s->samples.data[i];
        stays[i] = (struct stay){.thread = profile_task_of(s->profile, sample->labels).tid,
                                 .stack = stacks[sample->stack],
                                 .weight = sample->weight,
                                 .count = sample->count};
    }
    if (!sort_by_key(stays, count, sizeof *stays, err))
        return false;
    for (size_t first = 0, end = 0; first < count; first = end) {
        while (end < count && stays[end].thread == stays[first].thread)
            end++;
        if (stays[first].thread && !vec_push(&rests, err, find_rest(stays + first, stays + end)))
            return false;
    }
    return list_idle_waits(s, rests.data, rests.count, err);
}

/* For each sample, the place of its wait among `waits` plus one, or 0. For free(). */
static uint32_t *match_waits(const struct selection *s, const uint64_t *waits, size_t count,
                             whet_error *err)
{
    AUTO_FREE struct stack_summary *stacks = summarize(s->profile, err);
    uint32_t *places = stacks ? heap_new(uint32_t, s->samples.count, err) : NULL;
    for (size_t i = 0; places && i < s->samples.count; i++)
        for (uint32_t k = 0; k < count && !places[i]; k++)
            places[i] = stacks[s->samples.data[i].stack].hash == waits[k] ? k + 1 : 0;
    return places;
}

bool idle_mark(const struct selection *s, const uint64_t *waits, size_t count, bool *is_idle,
               whet_error *err)
{
    if (!count || !selection_has_states(s))
        return true;
    AUTO_FREE uint32_t *places = match_waits(s, waits, count, err);
    for (size_t i = 0; places && i < s->samples.count; i++)
        is_idle[i] = places[i];
    return places != NULL;
}

bool idle_drop(struct selection *s, const uint64_t *waits, size_t count, whet_error *err)
{
    if (!count || !selection_has_states(s))
        return true;
    AUTO_FREE uint32_t *places = match_waits(s, waits, count, err);
    AUTO_FREE uint64_t *weights = heap_new(uint64_t, count + 1, err);
    AUTO_FREE bool *is_idle = heap_new(bool, s->samples.count, err);
    AUTO_FREE VEC(uint64_t) threads = {0};
    if (!places || !weights || !is_idle)
        return false;
    uint64_t weight = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        const struct profile_sample *sample = &s->samples.data[i];
        if (!(is_idle[i] = places[i]))
            continue;
        if (!vec_push(&threads, err, profile_task_of(s->profile, sample->labels).tid))
            return false;
        weight += sample->weight;
        if ((weights[places[i]] += sample->weight) > s->idle.heaviest) {
            s->idle.heaviest = weights[places[i]];
            s->idle.stack = sample->stack;
        }
    }
    if (!weight || weight == s->total.weight)
        return true;
    if (!sort_by_key(threads.data, threads.count, sizeof *threads.data, err))
        return false;
    for (size_t i = 0; i < threads.count; i++)
        s->idle.threads += i == 0 || threads.data[i] != threads.data[i - 1];
    s->idle.weight = weight;
    return selection_drop(s, is_idle, err);
}
