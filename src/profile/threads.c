/* SPDX-License-Identifier: MIT
 * A task is known by its id. Only one without an id is known by its name. */
#include "profile/threads.h"

#include "profile/cgroups.h"

struct use {
    struct profile_task task;
    uint64_t weight;
    uint32_t labels;
};

static int compare_texts(const struct profile *profile, uint32_t a, uint32_t b)
{
    return bytes_compare(profile_string(profile, a), profile_string(profile, b));
}

static int compare_identities(const struct profile *profile, const struct profile_task *a,
                              const struct profile_task *b)
{
    int order = COMPARE(a->pid, b->pid) ?: COMPARE(a->tid, b->tid);
    if (!order && !a->pid && !a->tid)
        order = compare_texts(profile, a->process, b->process);
    return order || a->tid ? order : compare_texts(profile, a->thread, b->thread);
}

static int compare_uses(const void *left, const void *right, void *profile)
{
    const struct profile_task *a = &((const struct use *)left)->task;
    const struct profile_task *b = &((const struct use *)right)->task;
    int order = compare_identities(profile, a, b) ?: compare_texts(profile, a->thread, b->thread);
    return order ?: compare_texts(profile, a->process, b->process);
}

static struct profile_task task_of(const struct profile *profile, uint32_t labels,
                                   enum threads_grouping grouping)
{
    if (grouping == THREADS_BY_CGROUP)
        return (struct profile_task){.process = profile_cgroup_of(profile, labels)};
    struct profile_task task = profile_task_of(profile, labels);
    if (grouping == THREADS_BY_PROCESS)
        task.tid = task.thread = 0;
    return grouping == THREADS_AS_ONE ? (struct profile_task){0} : task;
}

bool threads_find(struct threads *threads, const struct selection *s,
                  enum threads_grouping grouping, whet_error *err)
{
    const struct profile *profile = s->profile;
    AUTO_FREE struct use *uses = heap_new(struct use, profile->label_sets.count, err);
    uint32_t *places = threads->of_labels = heap_new(uint32_t, profile->label_sets.count, err);
    if (!uses || !places)
        return false;
    uint32_t count = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        uint32_t labels = s->samples.data[i].labels;
        if (!places[labels]) {
            uses[count] =
                (struct use){.task = task_of(profile, labels, grouping), .labels = labels};
            places[labels] = ++count;
        }
        uses[places[labels] - 1].weight += s->samples.data[i].weight;
    }
    qsort_r(uses, count, sizeof *uses, compare_uses, (void *)profile);
    uint64_t under_name = 0, heaviest = 0;
    for (const struct use *use = uses; use < uses + count; use++) {
        bool is_new = use == uses || compare_identities(profile, &use[-1].task, &use->task);
        if (is_new && !vec_push(&threads->list, err, use->task))
            return false;
        heaviest = is_new ? 0 : heaviest;
        under_name =
            (is_new || compare_uses(use - 1, use, (void *)profile) ? 0 : under_name) + use->weight;
        if (under_name > heaviest) {
            heaviest = under_name;
            threads->list.data[threads->list.count - 1] = use->task;
        }
        places[use->labels] = (uint32_t)threads->list.count - 1;
    }
    return true;
}

void threads_free(struct threads *threads)
{
    vec_free(&threads->list);
    free(threads->of_labels);
}
