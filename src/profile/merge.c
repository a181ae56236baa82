/* SPDX-License-Identifier: MIT
 * Merges profiles and recordings. Each kind of item is copied after the kinds that it refers to. */
#include "profile/profile.h"

struct merger {
    struct profile *into;
    const struct profile *from;
    /* For each item of `from`, its index in `into`. */
    uint32_t *strings, *events, *mappings, *functions, *locations, *stacks, *label_sets, *samples;
    VEC(struct profile_label) labels;
    VEC(struct profile_frame) frames;
};

static bool copy_string(struct merger *m, uint32_t i, whet_error *err)
{
    return strings_intern(&m->into->strings, profile_string(m->from, i), &m->strings[i], err);
}

static bool copy_event(struct merger *m, uint32_t i, whet_error *err)
{
    const struct profile_event *event = &m->from->events.data[i];
    if (!profile_declare_event(m->into, profile_string(m->from, event->name), event->kind,
                               event->unit, &m->events[i], err))
        return false;
    struct profile_event *sum = &m->into->events.data[m->events[i]];
    sum->samples = saturating_add(sum->samples, event->samples);
    sum->lost = saturating_add(sum->lost, event->lost);
    if (event->rank > sum->rank) {
        sum->rank = event->rank;
        sum->group = m->strings[event->group];
    }
    return true;
}

static bool copy_mapping(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_mapping mapping = m->from->mappings.data[i];
    mapping.path = m->strings[mapping.path];
    mapping.anchor_name = m->strings[mapping.anchor_name];
    mapping.other_id = m->strings[mapping.other_id];
    return profile_intern_mapping(m->into, &mapping, &m->mappings[i], err);
}

static bool copy_function(struct merger *m, uint32_t i, whet_error *err)
{
    return profile_adopt_function(m->into, m->from->functions.data[i], m->strings, &m->functions[i],
                                  err);
}

static bool copy_location(struct merger *m, uint32_t i, whet_error *err)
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
    return profile_intern_frames_at(m->into, m->mappings[location->mapping], location->address,
                                    m->frames.data, m->frames.count, &m->locations[i], err);
}

static bool copy_stack(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_stack stack = m->from->stacks.data[i];
    return i == 0 || profile_intern_stack(m->into, m->stacks[stack.caller],
                                          m->locations[stack.location], &m->stacks[i], err);
}

static bool copy_label_set(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_label_set set = m->from->label_sets.data[i];
    m->labels.count = 0;
    for (uint32_t k = 0; k < set.count; k++) {
        struct profile_label label = m->from->all_labels.data[set.first + k];
        label.key = m->strings[label.key];
        label.text = m->strings[label.text];
        label.unit = m->strings[label.unit];
        if (!vec_push(&m->labels, err, label))
            return false;
    }
    return profile_intern_label_set(m->into, m->labels.data, set.count, &m->label_sets[i], err);
}

static bool copy_sample(struct merger *m, uint32_t i, whet_error *err)
{
    struct profile_sample sample = m->from->samples.data[i];
    sample.stack = m->stacks[sample.stack];
    sample.labels = m->label_sets[sample.labels];
    sample.event = m->events[sample.event];
    return profile_add_to_sum(m->into, sample, &m->samples[i], err);
}

bool profile_merge(struct profile *into, const struct profile *from, whet_error *err)
{
    struct merger m = {.into = into, .from = from};
    const struct {
        size_t count;
        uint32_t **indexes;
        bool (*copy)(struct merger *, uint32_t, whet_error *);
    } steps[] = {
        {strings_count(&from->strings), &m.strings, copy_string},
        {from->events.count, &m.events, copy_event},
        {from->mappings.count, &m.mappings, copy_mapping},
        {from->functions.count, &m.functions, copy_function},
        {from->locations.count, &m.locations, copy_location},
        {from->stacks.count, &m.stacks, copy_stack},
        {from->label_sets.count, &m.label_sets, copy_label_set},
        {from->samples.count, &m.samples, copy_sample},
    };
    CLEANUP(arena_free) struct arena arena = {0};
    bool ok = true;
    for (size_t s = 0; ok && s < COUNT_OF(steps); s++) {
        ok = (*steps[s].indexes = arena_new(&arena, uint32_t, steps[s].count, err)) != NULL;
        for (uint32_t i = 0; ok && i < steps[s].count; i++)
            ok = steps[s].copy(&m, i, err);
    }
    for (size_t i = 0; ok && i < from->times.count; i++) {
        struct profile_time time = from->times.data[i];
        time.sum = m.samples[time.sum];
        ok = vec_push(&into->times, err, time);
    }
    vec_free(&m.labels);
    vec_free(&m.frames);
    return ok;
}

/* `*merged` becomes UINT32_MAX once two known texts differ. */
static void merge_text(uint32_t *merged, uint32_t text)
{
    if (text && text != *merged)
        *merged = *merged ? UINT32_MAX : text;
}

struct profile_recording profile_merge_recordings(const struct profile *profile, const char *format)
{
    struct profile_recording all = {0};
    for (size_t i = 0; i < profile->recordings.count; i++) {
        const struct profile_recording *next = &profile->recordings.data[i];
        if (format && strcmp(next->format, format) != 0)
            continue;
        if (!all.format) {
            all = *next;
            continue;
        }
        if (next->start && (!all.start || next->start < all.start)) {
            all.start = next->start;
            all.clock_start = next->clock_start;
        }
        all.duration = saturating_add(all.duration, next->duration);
        merge_text(&all.host, next->host);
        merge_text(&all.command, next->command);
        all.has_counts |= next->has_counts;
    }
    all.host = all.host == UINT32_MAX ? 0 : all.host;
    all.command = all.command == UINT32_MAX ? 0 : all.command;
    return all;
}
