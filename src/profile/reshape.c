/* SPDX-License-Identifier: MIT
 * Each location and each stack is rewritten once, however many samples have it. */
#include "profile/reshape.h"

#include "base/setting.h"
#include "profile/timeline.h"
#include "profile/waits.h"

enum {
    USUAL_SLICES = 40,
    MOST_SLICES = 100000,
};

#define HIDDEN UINT32_MAX

#define OTHER_LANGUAGES "[other languages]"

/* What whet made up, such as "[blocked]", is of no language. Generated code without a name may be
 * of either language that generates code. */
static bool is_hidden(const struct frame *frame, const struct reshaping *how)
{
    bool is_made_up = !frame->module.size && bytes_starts_with(frame->name, "[") &&
                      !bytes_is(frame->name, PROFILE_UNKNOWN);
    unsigned languages = 1u << frame->language;
    if (frame->language == LANGUAGE_GENERATED && bytes_is(frame->name, PROFILE_UNKNOWN))
        languages |= 1u << LANGUAGE_JAVA | 1u << LANGUAGE_JAVASCRIPT;
    return (how->languages && !is_made_up && !(how->languages & languages)) ||
           frame_matches(frame, how->hide);
}

/* `hides` has, for each function, 1 to keep it, 2 to hide it, or 0 until that is known. */
static bool hide_in_location(struct profile *profile, const struct reshaping *how, uint8_t *hides,
                             uint32_t *id, whet_error *err)
{
    struct profile_location location = profile->locations.data[*id];
    AUTO_FREE VEC(struct profile_frame) kept = {0};
    for (uint32_t depth = 0; depth < location.frame_count; depth++) {
        struct profile_frame frame = profile->frames.data[location.first_frame + depth];
        if (!hides[frame.function]) {
            struct frame shown = frame_at(profile, &location, depth);
            hides[frame.function] = is_hidden(&shown, how) ? 2 : 1;
        }
        if (hides[frame.function] == 1 && !vec_push(&kept, err, frame))
            return false;
    }
    if (kept.count == 0)
        *id = HIDDEN;
    return kept.count == 0 || kept.count == location.frame_count ||
           profile_intern_frames_at(profile, location.mapping, location.address, kept.data,
                                    kept.count, id, err);
}

static bool hide(struct selection *s, struct profile *profile, const struct reshaping *how,
                 whet_error *err)
{
    size_t stack_count = profile->stacks.count, location_count = profile->locations.count;
    AUTO_FREE uint8_t *hides = heap_new(uint8_t, profile->functions.count, err);
    AUTO_FREE uint32_t *locations = heap_new(uint32_t, location_count, err);
    AUTO_FREE uint32_t *stacks = heap_new(uint32_t, stack_count, err);
    if (!hides || !locations || !stacks)
        return false;
    for (uint32_t i = 0; i < location_count; i++) {
        locations[i] = i;
        if (!hide_in_location(profile, how, hides, &locations[i], err))
            return false;
    }
    for (size_t i = 1; i < stack_count; i++) {
        struct profile_stack stack = profile->stacks.data[i];
        stacks[i] = stacks[stack.caller];
        if (locations[stack.location] != HIDDEN &&
            !profile_intern_stack(profile, stacks[i], locations[stack.location], &stacks[i], err))
            return false;
    }
    uint32_t other = 0, location;
    if (how->languages &&
        !(profile_intern_name(profile, bytes_of(OTHER_LANGUAGES), &location, err) &&
          profile_intern_stack(profile, 0, location, &other, err)))
        return false;
    for (size_t i = 0; i < s->samples.count; i++) {
        uint32_t *stack = &s->samples.data[i].stack;
        while (!stacks[*stack] && profile->stacks.data[*stack].caller)
            *stack = profile->stacks.data[*stack].caller;
        *stack = stacks[*stack] ?: other ?: *stack;
    }
    return true;
}

static bool show_wakers(struct selection *s, struct profile *profile, whet_error *err)
{
    uint32_t key = strings_find(&profile->strings, bytes_of(PROFILE_WAKER_KEY)), location, nobody;
    AUTO_FREE bool *is_dropped = heap_new(bool, s->samples.count, err);
    if (!is_dropped || !profile_intern_name(profile, bytes_of(PROFILE_NO_WAKER), &location, err) ||
        !profile_intern_stack(profile, 0, location, &nobody, err))
        return false;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample *sample = &s->samples.data[i];
        const struct profile_label *waker = profile_find_label(profile, sample->labels, key);
        is_dropped[i] = profile_state_of(profile, sample->labels) != THREAD_BLOCKED;
        sample->stack = waker ? (uint32_t)(waker->number >> 32) : nobody;
        sample->labels = waker ? (uint32_t)waker->number : 0;
    }
    s->shows_wakers = true;
    if (!selection_drop(s, is_dropped, err))
        return false;
    return s->total.weight ||
           error_set(err, WHET_NOT_FOUND,
                     "none of the chosen samples is blocked, so none has a waker");
}

bool selection_reshape(struct selection *s, struct profile *profile, const struct reshaping *how,
                       whet_error *err)
{
    return (!how->shows_wakers || show_wakers(s, profile, err)) &&
           ((!how->hide->items.count && !how->languages) || hide(s, profile, how, err));
}

bool selection_label_waits(struct selection *s, struct profile *profile, const char *key,
                           whet_error *err)
{
    struct profile_label label = {0};
    if (!strings_intern(&profile->strings, bytes_of(key), &label.key, err))
        return false;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample *sample = &s->samples.data[i];
        struct frame place;
        if ((!s->shows_wakers && profile_state_of(profile, sample->labels) != THREAD_BLOCKED) ||
            !profile_place_of_wait(profile, sample->stack, &place, 1))
            continue;
        if (!strings_intern(&profile->strings, place.name, &label.text, err) ||
            !profile_add_label(profile, label, &sample->labels, err))
            return false;
    }
    return true;
}

/* 1, 2 or 5 times a power of ten. */
static uint64_t round_slice(uint64_t span)
{
    for (uint64_t power = 1000;; power *= 10)
        for (uint64_t digit = 1; digit <= 5; digit += digit / 2 * 2 + 1)
            if (span / (digit * power) < USUAL_SLICES)
                return digit * power;
}

struct slicer {
    struct profile *profile;
    struct profile_label label;
    VEC(struct profile_sample) samples;
    VEC(uint64_t) keys; /* For each of those: its slice, and the sample that it is a part of. */
    struct table index;
};

static bool add_to_slice(struct slicer *slicer, const struct selection *s, uint32_t whole,
                         uint64_t number, uint64_t slice, struct amount amount, whet_error *err)
{
    uint64_t key = number << 32 | whole;
    uint32_t id, hash = hash_pair(key, 0);
    struct table_probe probe = table_find(&slicer->index, hash);
    bool is_known = false;
    while (!is_known && table_next(&probe, &id))
        is_known = slicer->keys.data[id] == key;
    struct profile_sample part = s->samples.data[whole];
    part.weight = part.count = 0;
    slicer->label.number = number * slice;
    if (!is_known && (!profile_add_label(slicer->profile, slicer->label, &part.labels, err) ||
                      !vec_push(&slicer->keys, err, key) ||
                      !table_append(&slicer->index, hash, &slicer->samples, &id, err, part)))
        return false;
    slicer->samples.data[id].weight += amount.weight;
    slicer->samples.data[id].count += amount.samples;
    return true;
}

static bool slice_all(struct slicer *slicer, const struct selection *s,
                      const struct timeline *timeline, uint64_t slice, whet_error *err)
{
    for (size_t i = 0; i < timeline->moments.count; i++) {
        struct moment moment = timeline->moments.data[i];
        struct amount part = {.samples = 1};
        do {
            uint64_t rest = slice - moment.time % slice;
            part.weight = timeline->has_lengths ? MIN(moment.weight, rest) : moment.weight;
            if (!add_to_slice(slicer, s, moment.sample, moment.time / slice, slice, part, err))
                return false;
            moment.time += rest;
            moment.weight -= part.weight;
            part.samples = 0;
        } while (moment.weight);
    }
    return true;
}

bool selection_label_times(struct selection *s, struct profile *profile, const char *key,
                           uint64_t slice, whet_error *err)
{
    CLEANUP(timeline_free) struct timeline timeline = {0};
    struct slicer slicer = {.profile = profile};
    if (!timeline_make(&timeline, s, err) ||
        !strings_intern(&profile->strings, bytes_of(key), &slicer.label.key, err) ||
        !strings_intern(&profile->strings, bytes_of("nanoseconds"), &slicer.label.unit, err))
        return false;
    if (!timeline.moments.count)
        return error_set(err, WHET_NOT_FOUND, "the input does not say when each sample was taken");
    uint64_t span = timeline.duration - timeline.moments.data[0].time;
    slice = slice ?: round_slice(span);
    if (span / slice >= MOST_SLICES || timeline.duration / slice >= UINT32_MAX)
        return error_set(err, WHET_OVER_LIMIT, "that makes over %d slices of time; raise %s",
                         MOST_SLICES, setting("the length of a slice"));
    bool ok = slice_all(&slicer, s, &timeline, slice, err);
    vec_free(&slicer.keys);
    table_free(&slicer.index);
    vec_free(&s->origins);
    vec_free(&s->samples);
    s->samples.data = slicer.samples.data;
    s->samples.count = slicer.samples.count;
    s->samples.capacity = slicer.samples.capacity;
    return ok;
}
