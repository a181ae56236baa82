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
    AWAITS_WORK = 1 << 0,
    AWAITS_LOCK = 1 << 1,
    IS_BLOCKED = 1 << 2,
};

struct stack_summary {
    uint64_t hash;
    uint32_t depth, traits;
};

/* "lock" as in "mutex_lock" and "RWLock", but not in "clock" or "block". */
static bool names_lock(const char *name)
{
    for (const char *at = name; (at = strcasestr(at, "lock")); at++)
        if (at == name || !strchr("bc", tolower((uint8_t)at[-1])))
            return true;
    return strstr(name, "Monitor::enter");
}

static uint32_t traits_of(const struct frame *frame)
{
    static const char *const words[] = {
        "cond_wait",     "cond_timedwait", "cond_clockwait", "ondvar",     "sem_wait",
        "sem_clockwait", "sem_timedwait",  "semop",          "semtimedop", "epoll",
        "accept",        "::park",         "notesleep",      "notetsleep", "sigwait",
        "sigtimedwait",  "clockjoin",      "pthread_join"};
    struct listing name = {0};
    if (frame->kind == FRAME_BLOCKED)
        return IS_BLOCKED;
    if (frame->kind == FRAME_KERNEL)
        return 0;
    listing_add(&name, "%.*s", BYTES(text_until(frame->short_name, "<")));
    for (size_t i = 0; i < COUNT_OF(words); i++)
        if (strstr(name.text, words[i]))
            return AWAITS_WORK;
    return names_lock(name.text) ? AWAITS_LOCK : 0;
}

/* A lock counts only inside the wait, or with no wait for work inside it: a loop may well be called
 * run_locked(). */
static struct stack_summary extend(struct stack_summary outer, struct stack_summary inner)
{
    uint32_t waits = inner.traits & (AWAITS_WORK | AWAITS_LOCK);
    return (struct stack_summary){
        .hash = (outer.hash << 13 | outer.hash >> 51) * 0x9e3779b97f4a7c15 + inner.hash,
        .depth = outer.depth + inner.depth,
        .traits = (waits ?: outer.traits) | (inner.traits & IS_BLOCKED)};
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
                *known = (struct stack_summary){
                    .hash = hash_bytes(frame.name), .depth = 1, .traits = traits_of(&frame)};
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
    return stay->stack.traits == (AWAITS_WORK | IS_BLOCKED);
}

struct rest {
    uint64_t hash; /* Of the wait in which a thread rests for most of its time, or 0. */
    bool is_dormant;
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
        if (rests[first].hash && (are_dormant || end - first >= SMALLEST_POOL) &&
            !vec_push(&s->idle.waits, err, rests[first].hash))
            return false;
    }
    return true;
}

static bool has_states(const struct selection *s)
{
    return s->event->kind == PROFILE_EVENT_WALL && !s->form.is_signed &&
           strings_find(&s->profile->strings, bytes_of(PROFILE_BLOCKED));
}

bool idle_find(struct selection *s, whet_error *err)
{
    if (!has_states(s))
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

bool idle_mark(const struct selection *s, const uint64_t *waits, size_t count, bool *is_idle,
               whet_error *err)
{
    if (!count || !has_states(s))
        return true;
    AUTO_FREE struct stack_summary *stacks = summarize(s->profile, err);
    for (size_t i = 0; stacks && i < s->samples.count; i++)
        for (size_t k = 0; k < count; k++)
            is_idle[i] |= stacks[s->samples.data[i].stack].hash == waits[k];
    return stacks != NULL;
}

bool idle_drop(struct selection *s, const uint64_t *waits, size_t count, whet_error *err)
{
    AUTO_FREE bool *is_idle = heap_new(bool, count ? s->samples.count : 0, err);
    AUTO_FREE VEC(uint64_t) threads = {0};
    if (!is_idle || !idle_mark(s, waits, count, is_idle, err))
        return false;
    uint64_t weight = 0, heaviest = 0;
    for (size_t i = 0; count && i < s->samples.count; i++) {
        const struct profile_sample *sample = &s->samples.data[i];
        if (!is_idle[i])
            continue;
        if (!vec_push(&threads, err, profile_task_of(s->profile, sample->labels).tid))
            return false;
        weight += sample->weight;
        if (sample->weight > heaviest)
            s->idle.stack = sample->stack;
        heaviest = MAX(heaviest, sample->weight);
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
