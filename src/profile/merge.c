/* SPDX-License-Identifier: MIT
 * Each kind of item is moved after those that it refers to, and its new indexes are kept. */
#include "profile/merge.h"

struct merger {
    struct profile *into;
    const struct profile *from;
    uint32_t *strings, *events, *mappings, *functions, *locations, *stacks, *labels;
    VEC(struct profile_frame) frames;
};

static bool move_string(struct merger *m, uint32_t i, whet_error *err)
{
    return strings_intern(&m->into->strings, profile_string(m->from, i), &m->strings[i], err);
}

static bool move_event(struct merger *m, uint32_t i, whet_error *err)
{
    const struct profile_event *event = &m->from->events.data[i];
    if (!profile_intern_event(m->into, profile_string(m->from, event->name),
                              profile_string(m->from, event->unit), &m->events[i], err))
        return false;
    struct profile_event *sum = &m->into->events.data[m->events[i]];
    sum->samples = saturating_add(sum->samples, event->samples);
    sum->lost = saturating_add(sum->lost, event->lost);
    if (event->rank > sum->rank)
        sum->rank = event->rank, sum->group = m->strings[event->group];
    return true;
}

static bool move_mapping(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_mapping mapping = m->from->mappings.data[i];
    mapping.path = m->strings[mapping.path];
    mapping.anchor_name = m->strings[mapping.anchor_name];
    return profile_intern_mapping(m->into, &mapping, &m->mappings[i], err);
}

static bool move_function(struct merger *m, uint32_t i, whet_error *err)
{
    return profile_adopt_function(m->into, m->from->functions.data[i], m->strings, &m->functions[i],
                                  err);
}

static bool move_location(struct merger *m, uint32_t i, whet_error *err)
{
    const struct profile_location *location = &m->from->locations.data[i];
    m->frames.count = 0;
    for (uint32_t depth = 0; depth < location->frame_count; depth++) {
        struct profile_frame frame = m->from->frames.data[location->first_frame + depth];
        frame.function = m->functions[frame.function];
        frame.file = m->strings[frame.file];
        if (!vec_push(&m->frames, err, frame))
            return false;
    }
    return profile_intern_frames(m->into, m->mappings[location->mapping], m->frames.data,
                                 m->frames.count, &m->locations[i], err);
}

static bool move_stack(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_stack stack = m->from->stacks.data[i];
    return i == 0 || profile_intern_stack(m->into, m->stacks[stack.caller],
                                          m->locations[stack.location], &m->stacks[i], err);
}

static bool move_labels(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_labels labels = m->from->labels.data[i];
    labels.process = m->strings[labels.process];
    labels.thread = m->strings[labels.thread];
    return profile_intern_labels(m->into, labels, &m->labels[i], err);
}

static bool move_sample(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_sample sample = m->from->samples.data[i];
    sample.stack = m->stacks[sample.stack];
    sample.labels = m->labels[sample.labels];
    sample.event = m->events[sample.event];
    return profile_add_counted_sample(m->into, sample, err);
}

bool profile_merge(struct profile *into, const struct profile *from, whet_error *err)
{
    struct merger m = {.into = into, .from = from};
    const struct {
        size_t count;
        uint32_t **indexes;
        bool (*move)(struct merger *, uint32_t, whet_error *);
    } steps[] = {
        {strings_count(&from->strings), &m.strings, move_string},
        {from->events.count, &m.events, move_event},
        {from->mappings.count, &m.mappings, move_mapping},
        {from->functions.count, &m.functions, move_function},
        {from->locations.count, &m.locations, move_location},
        {from->stacks.count, &m.stacks, move_stack},
        {from->labels.count, &m.labels, move_labels},
        {from->samples.count, NULL, move_sample},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    bool ok = true;
    for (size_t s = 0; ok && s < COUNT_OF(steps); s++) {
        if (steps[s].indexes)
            ok = (*steps[s].indexes = arena_new(&arena, uint32_t, steps[s].count, err)) != NULL;
        for (uint32_t i = 0; ok && i < steps[s].count; i++)
            ok = steps[s].move(&m, i, err);
    }
    vec_free(&m.frames);
    return ok;
}
