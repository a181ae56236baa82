/* SPDX-License-Identifier: MIT
 * Lists each thread's samples for the viewer. */
#include "profile/idle.h"
#include "profile/threads.h"
#include "profile/timeline.h"
#include "view/rows.h"
#include "view/viewer/parts.h"

enum {
    SHORTEST_TICK = 1000, /* In nanoseconds. */
    MOST_TICKS = 4000000,
};

struct lister {
    const struct selection *selection;
    struct timeline timeline;
    struct threads threads;
    uint8_t *classes;    /* For each of the selection's samples. */
    uint32_t *by_thread; /* The moments. */
    size_t *ends;        /* Of each thread's in `by_thread`. */
};

static void lister_free(struct lister *l)
{
    timeline_free(&l->timeline);
    threads_free(&l->threads);
    free(l->classes);
    free(l->by_thread);
    free(l->ends);
}

/* Samples without times become moments at 0. */
static bool list_moments(struct package *p, struct lister *l, whet_error *err)
{
    const struct selection *s = l->selection;
    if (!timeline_make(&l->timeline, s, err))
        return false;
    if (l->timeline.moments.count) {
        p->duration = l->timeline.duration;
        p->has_lengths = l->timeline.has_lengths;
        for (p->tick = SHORTEST_TICK; p->duration / p->tick > MOST_TICKS;)
            p->tick *= 10;
        return true;
    }
    for (uint32_t i = 0; i < s->samples.count; i++)
        if (!vec_push(
                &l->timeline.moments, err,
                (struct moment){.weight = amount_of(&s->samples.data[i]).weight, .sample = i}))
            return false;
    return true;
}

static bool classify(struct package *p, struct lister *l, whet_error *err)
{
    const struct selection *s = l->selection;
    AUTO_FREE bool *is_idle = heap_new(bool, s->samples.count, err);
    if (!is_idle || !(l->classes = heap_new(uint8_t, s->samples.count, err)) ||
        (s->idle.waits.count &&
         !idle_mark(s, s->idle.waits.data, s->idle.waits.count, is_idle, err)))
        return false;
    for (size_t i = 0; i < s->samples.count; i++) {
        enum thread_state_kind state = profile_state_of(s->profile, s->samples.data[i].labels);
        p->has_states |= state < THREAD_STATE_COUNT;
        state = state < THREAD_STATE_COUNT ? state : THREAD_RUNNING;
        l->classes[i] = is_idle[i] ? CLASS_IDLE : (uint8_t)state;
    }
    return true;
}

static uint32_t thread_of(const struct lister *l, size_t moment)
{
    uint32_t sample = l->timeline.moments.data[moment].sample;
    return l->threads.of_labels[l->selection->samples.data[sample].labels];
}

static bool sort_by_thread(struct lister *l, whet_error *err)
{
    size_t count = l->timeline.moments.count;
    if (count > UINT32_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the viewer holds at most 2^32 samples");
    if (!(l->by_thread = heap_new(uint32_t, count, err)) ||
        !(l->ends = heap_new(size_t, l->threads.list.count + 1, err)))
        return false;
    for (size_t i = 0; i < count; i++)
        l->ends[thread_of(l, i) + 1]++;
    for (size_t i = 1; i < l->threads.list.count; i++)
        l->ends[i] += l->ends[i - 1];
    for (uint32_t i = 0; i < count; i++)
        l->by_thread[l->ends[thread_of(l, i)]++] = i;
    return true;
}

bool entries_of_selection(struct package *p, const struct selection *s, const uint32_t *leaves,
                          whet_error *err)
{
    CLEANUP(lister_free) struct lister l = {.selection = s};
    if (!list_moments(p, &l, err) || !classify(p, &l, err) ||
        !threads_find(&l.threads, s, THREADS_APART, err) || !sort_by_thread(&l, err))
        return false;
    for (size_t i = 0, next = 0; i < l.threads.list.count; i++) {
        const struct profile_task *task = &l.threads.list.data[i];
        if (!package_add_thread(p, task->pid, task->tid, profile_string(s->profile, task->process),
                                profile_string(s->profile, task->thread), err))
            return false;
        for (; next < l.ends[i]; next++) {
            const struct moment *at = &l.timeline.moments.data[l.by_thread[next]];
            if (!package_add_entry(p, p->tick ? at->time / p->tick : 0, leaves[at->sample],
                                   l.classes[at->sample], at->weight, err))
                return false;
        }
    }
    return true;
}

static bool judge_functions(struct package *p, const struct diff *diff, whet_error *err)
{
    CLEANUP(rows_free) struct rows before = {0};
    CLEANUP(rows_free) struct rows after = {0};
    AUTO_FREE uint32_t *numbers = rows_number_frames(p->tree, err);
    if (!numbers || !rows_add_up(&before, &diff->trees[BEFORE], (struct rows_request){0}, err) ||
        !rows_add_up(&after, &diff->trees[AFTER], (struct rows_request){0}, err) ||
        !(p->frame_noise = heap_new(uint8_t, p->tree->frames.count, err)))
        return false;
    for (size_t i = 0; i < p->tree->frames.count; i++) {
        const struct row *a = &before.items.data[numbers[i]], *b = &after.items.data[numbers[i]];
        p->frame_noise[i] = (diff_judge(diff, a->self, b->self).is_noise ? SELF_IS_NOISE : 0) |
                            (diff_judge(diff, a->total, b->total).is_noise ? TOTAL_IS_NOISE : 0);
    }
    return true;
}

bool entries_of_difference(struct package *p, const struct diff *diff, whet_error *err)
{
    size_t count = p->tree->nodes.count;
    if (!judge_functions(p, diff, err) || !(p->node_noise = heap_new(uint8_t, count, err)))
        return false;
    for (size_t i = 0; i < count; i++) {
        struct change own =
            diff_judge(diff, tree_self(&diff->trees[BEFORE], i), tree_self(&diff->trees[AFTER], i));
        p->node_noise[i] = (own.is_noise ? SELF_IS_NOISE : 0) |
                           (diff_judge_node(diff, i).is_noise ? TOTAL_IS_NOISE : 0);
    }
    for (size_t side = 0; side < SIDES; side++) {
        if (!package_add_thread(p, 0, 0, (whet_bytes){0}, (whet_bytes){0}, err))
            return false;
        for (size_t i = 0; i < count; i++)
            if (!package_add_entry(p, 0, p->order[i], THREAD_RUNNING,
                                   tree_self(&diff->trees[side], p->order[i]).weight, err))
                return false;
    }
    return true;
}
