/* SPDX-License-Identifier: MIT
 * Interns sets of labels, and converts between a set and the task that it names. */
#include "profile/profile.h"

/* A label such as pid="none" has a common key, but names no task. */
static bool names_task(const struct profile_label *label)
{
    if (label->key == PROFILE_KEY_PROCESS || label->key == PROFILE_KEY_THREAD)
        return label->text;
    return (label->key == PROFILE_KEY_PID || label->key == PROFILE_KEY_TID) && label->number &&
           label->number <= UINT32_MAX && !label->unit;
}

static size_t copy_in_order(struct profile_label *to, const struct profile_label *from,
                            size_t count)
{
    const struct profile_label *common[PROFILE_KEY_TID + 1] = {0};
    size_t copied = 0;
    for (size_t i = 0; i < count; i++)
        if (names_task(&from[i]))
            common[from[i].key] = &from[i];
    for (size_t key = 0; key < COUNT_OF(common); key++)
        if (common[key])
            to[copied++] = *common[key];
    for (size_t i = 0; i < count; i++)
        if (!names_task(&from[i]))
            to[copied++] = from[i];
    return copied;
}

bool profile_intern_label_set(struct profile *profile, const struct profile_label *labels,
                              size_t count, uint32_t *id, whet_error *err)
{
    *id = 0;
    if (count == 0)
        return true;
    size_t first = profile->all_labels.count;
    if (count > UINT32_MAX - first)
        return error_set(err, WHET_OVER_LIMIT, "more than %u labels in one profile", UINT32_MAX);
    if (!vec_reserve(&profile->all_labels, count, err))
        return false;
    /* The set is built in the spare room, where it stays if it is new. */
    struct profile_label *all = profile->all_labels.data;
    count = copy_in_order(all + first, labels, count);
    whet_bytes wanted = {(const uint8_t *)(all + first), count * sizeof *all};
    uint32_t hash = hash_bytes(wanted);
    for (struct table_probe p = table_find(&profile->label_set_index, hash); table_next(&p, id);) {
        struct profile_label_set other = profile->label_sets.data[*id];
        if (other.count == count && memcmp(all + other.first, wanted.data, wanted.size) == 0)
            return true;
    }
    profile->all_labels.count += count;
    struct profile_label_set set = {.first = (uint32_t)first, .count = (uint32_t)count};
    return table_append(&profile->label_set_index, hash, &profile->label_sets, id, err, set);
}

bool profile_add_label(struct profile *profile, struct profile_label label, uint32_t *id,
                       whet_error *err)
{
    struct profile_label_set set = profile->label_sets.data[*id];
    struct profile_label few[8];
    AUTO_FREE struct profile_label *many =
        set.count < COUNT_OF(few) ? NULL : heap_new(struct profile_label, set.count + 1, err);
    struct profile_label *labels = set.count < COUNT_OF(few) ? few : many;
    if (!labels)
        return false;
    for (uint32_t i = 0; i < set.count; i++)
        labels[i] = profile->all_labels.data[set.first + i];
    labels[set.count] = label;
    return profile_intern_label_set(profile, labels, set.count + 1, id, err);
}

const struct profile_label *profile_find_label(const struct profile *profile, uint32_t label_set,
                                               uint32_t key)
{
    struct profile_label_set set = profile->label_sets.data[label_set];
    for (uint32_t i = 0; key && i < set.count; i++)
        if (profile->all_labels.data[set.first + i].key == key)
            return &profile->all_labels.data[set.first + i];
    return NULL;
}

bool profile_intern_task(struct profile *profile, struct profile_task task, uint32_t *id,
                         whet_error *err)
{
    struct profile_label labels[] = {
        {.key = PROFILE_KEY_PROCESS, .text = task.process, .is_whole_name = task.has_whole_names},
        {.key = PROFILE_KEY_THREAD, .text = task.thread, .is_whole_name = task.has_whole_names},
        {.key = PROFILE_KEY_PID, .number = task.pid},
        {.key = PROFILE_KEY_TID, .number = task.tid},
    };
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(labels); i++)
        if (names_task(&labels[i]))
            labels[count++] = labels[i];
    return profile_intern_label_set(profile, labels, count, id, err);
}

struct profile_task profile_task_of(const struct profile *profile, uint32_t label_set)
{
    struct profile_label_set set = profile->label_sets.data[label_set];
    struct profile_task task = {0};
    for (uint32_t i = 0; i < set.count; i++) {
        const struct profile_label *label = &profile->all_labels.data[set.first + i];
        if (!names_task(label))
            break;
        task.has_whole_names |= label->is_whole_name != 0;
        if (label->key == PROFILE_KEY_PROCESS)
            task.process = label->text;
        else if (label->key == PROFILE_KEY_THREAD)
            task.thread = label->text;
        else if (label->key == PROFILE_KEY_PID)
            task.pid = (uint32_t)label->number;
        else
            task.tid = (uint32_t)label->number;
    }
    return task;
}
