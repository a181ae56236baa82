/* SPDX-License-Identifier: MIT
 * Finds the threads whose stacks have the same addresses. */
#include "inspect/stacks.h"

static bool are_equal(const struct stacks *stacks, const struct thread_stack *a,
                      const struct thread_stack *b)
{
    const struct stack_frame *frames = stacks->frames.data;
    size_t same = 0;
    while (same < MIN(a->count, b->count) &&
           frames[a->first + same].pc == frames[b->first + same].pc &&
           frames[a->first + same].location == frames[b->first + same].location)
        same++;
    return same == a->count && same == b->count && a->is_complete == b->is_complete;
}

bool stacks_group(struct stacks *stacks, whet_error *err)
{
    struct thread_stack *all = stacks->threads.data;
    CLEANUP(table_free) struct table firsts = {0};
    AUTO_FREE uint32_t *lasts = heap_new(uint32_t, stacks->threads.count, err);
    for (uint32_t i = 0, groups = 0, first; lasts && i < stacks->threads.count; i++) {
        bool is_alone = all[i].thread->signal || all[i].thread->absent || !all[i].count;
        uint32_t hash = 0;
        for (size_t k = 0; k < all[i].count; k++)
            hash = hash_pair(stacks->frames.data[all[i].first + k].pc, hash);
        for (struct table_probe p = table_find(&firsts, hash);
             !is_alone && !all[i].repeats && table_next(&p, &first);) {
            if ((all[i].repeats = are_equal(stacks, &all[first], &all[i]))) {
                all[i].group = all[first].group;
                all[lasts[all[i].group]].next_equal = i;
            }
        }
        if (!all[i].repeats)
            all[i].group = groups++;
        lasts[all[i].group] = i;
        if (!is_alone && !all[i].repeats && !table_add(&firsts, hash, i, err))
            return false;
    }
    return lasts != NULL;
}
