/* SPDX-License-Identifier: MIT
 * Filters the samples of the chosen events, by task and by function, and adds them up. */
#include "profile/select.h"

#include <inttypes.h>

#include "base/setting.h"
#include "profile/cgroups.h"
#include "profile/idle.h"
#include "profile/waits.h"

static void scale_sample(struct profile_sample *sample, uint64_t factor)
{
    sample->weight = saturating_times(sample->weight, factor);
    sample->count = saturating_times(sample->count, factor);
}

/* Gives all the weights the most decimals that any shown event has. */
static void unify_decimals(struct selection *s)
{
    const struct profile_event *events = s->profile->events.data;
    s->has_counts = true;
    for (size_t i = 0; i < s->profile->events.count; i++) {
        if (s->is_shown[i]) {
            s->form.decimals = MAX(s->form.decimals, events[i].decimals);
            s->has_counts &= !events[i].lacks_counts;
        }
    }
    if (s->form.decimals == 0 || s->event != &s->group)
        return;
    s->group.samples = 0;
    s->group.decimals = s->form.decimals;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample *sample = &s->samples.data[i];
        scale_sample(sample, weight_of_one(s->form.decimals - events[sample->event].decimals));
        s->group.samples = saturating_add(s->group.samples, sample->count);
    }
}

static bool add_up(struct selection *s, whet_error *err)
{
    uint64_t base = 0;
    s->total = (struct amount){0};
    s->net = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        const struct profile_sample *sample = &s->samples.data[i];
        s->total.weight = saturating_add(s->total.weight, sample->weight);
        s->total.samples = saturating_add(s->total.samples, sample->count);
        s->net += amount_of(sample).weight;
        s->form.is_signed |= (sample->signs & PROFILE_NEGATIVE_WEIGHT) != 0;
        base += sample->signs & PROFILE_BASE ? sample->weight : 0;
    }
    if (s->total.weight >= (s->form.is_signed ? INT64_MAX : UINT64_MAX) ||
        s->total.samples == UINT64_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the weights add up to more than 64 bits hold");
    s->total.weight = base ? base : s->total.weight;
    return true;
}

static bool copy_samples(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    if (!selection_choose_events(s, filter, err))
        return false;
    s->unit = filter->count_samples ? weight_unit_of(UNIT_SAMPLES) : s->event->unit;
    if (!vec_reserve(&s->samples, profile->samples.count, err) ||
        !vec_reserve(&s->origins, profile->times.count ? profile->samples.count : 0, err))
        return false;
    for (uint32_t i = 0; i < profile->samples.count; i++) {
        struct profile_sample sample = profile->samples.data[i];
        if (filter->count_samples) {
            bool is_negative = sample.signs & PROFILE_NEGATIVE_COUNT;
            sample.signs = (sample.signs & PROFILE_BASE) | (is_negative ? PROFILE_NEGATIVE : 0);
            sample.weight = sample.count;
        }
        if (!s->is_shown[sample.event])
            continue;
        s->samples.data[s->samples.count++] = sample;
        if (profile->times.count)
            s->origins.data[s->origins.count++] = i;
    }
    unify_decimals(s);
    return true;
}

/* Moves a sample to the end of those that a filter has kept so far. */
static void keep(struct selection *s, size_t index, size_t *kept)
{
    if (s->origins.count)
        s->origins.data[*kept] = s->origins.data[index];
    s->samples.data[(*kept)++] = s->samples.data[index];
}

static bool event_has_samples(const struct selection *s, whet_error *why)
{
    if (s->samples.count)
        return true;
    struct listing others = {0};
    selection_list_others(s, &others);
    return error_set(why, WHET_NOT_FOUND, "%.*s has no samples%s%s%s",
                     BYTES(profile_string(s->profile, s->event->name)),
                     s->event->samples ? " of those chosen" : "",
                     others.count ? "; the profile also has " : "", others.text);
}

static bool ids_allow(struct filter_ids ids, uint32_t id)
{
    for (size_t i = 0; i < ids.count; i++)
        if (ids.items[i] == id)
            return true;
    return ids.count == 0;
}

static bool names_allow(struct filter_names names, whet_bytes name, bool is_whole)
{
    enum {
        KERNEL_NAME_SIZE = 15, /* The kernel cuts a task's name to this many bytes. */
    };
    for (size_t i = 0; i < names.count; i++) {
        whet_bytes wanted = bytes_of(names.items[i]);
        if (name.size == KERNEL_NAME_SIZE && !is_whole)
            wanted.size = MIN(wanted.size, name.size);
        if (bytes_equal(name, wanted))
            return true;
    }
    return names.count == 0;
}

static bool labels_pass(const struct profile *profile, const struct filter *filter, uint32_t id)
{
    struct profile_task task = profile_task_of(profile, id);
    return ids_allow(filter->pids, task.pid) && ids_allow(filter->tids, task.tid) &&
           names_allow(filter->processes, profile_string(profile, task.process),
                       task.has_whole_names) &&
           names_allow(filter->threads, profile_string(profile, task.thread), task.has_whole_names);
}

COLD static bool no_such_task(const struct selection *s, bool threads, whet_error *why)
{
    const struct profile *profile = s->profile;
    struct listing tasks = {0};
    for (size_t i = 0; i < s->samples.count && !tasks.full; i++) {
        uint32_t id = s->samples.data[i].labels;
        struct profile_task task = profile_task_of(profile, id);
        whet_bytes name = profile_string(profile, threads ? task.thread : task.process);
        struct listing item = {0};
        listing_add(&item, "%.*s (%s %" PRIu32 ")", BYTES(name), threads ? "tid" : "pid",
                    threads ? task.tid : task.pid);
        if (id && !strstr(tasks.text, item.text))
            listing_add(&tasks, "%s", item.text);
    }
    if (tasks.count == 0)
        return error_set(why, WHET_NOT_FOUND,
                         "the profile does not say which process or thread a sample is from");
    return error_set(why, WHET_NOT_FOUND, "no sample is from that %s; there are samples from %s",
                     threads ? "thread" : "process", tasks.text);
}

static bool keep_tasks(struct selection *s, const struct filter *filter, whet_error *why)
{
    bool by_thread = filter->tids.count || filter->threads.count;
    if (!by_thread && !filter->pids.count && !filter->processes.count)
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample sample = s->samples.data[i];
        if (sample.labels && labels_pass(s->profile, filter, sample.labels))
            keep(s, i, &kept);
    }
    if (kept == 0)
        return no_such_task(s, by_thread, why);
    s->samples.count = kept;
    return true;
}

/* Keeps the samples whose label `name` matches one of the `wanted`. */
static bool keep_labelled(struct selection *s, const char *name, struct filter_names wanted,
                          bool (*matches)(whet_bytes value, whet_bytes wanted), whet_error *why)
{
    if (!wanted.count)
        return true;
    const struct profile *profile = s->profile;
    uint32_t key = strings_find(&profile->strings, bytes_of(name)), example = 0;
    size_t kept = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        const struct profile_label *label =
            profile_find_label(profile, s->samples.data[i].labels, key);
        if (!label || !label->text)
            continue;
        example = example ?: label->text;
        bool is_wanted = false;
        for (size_t k = 0; k < wanted.count; k++)
            is_wanted |= matches(profile_string(profile, label->text), bytes_of(wanted.items[k]));
        if (is_wanted)
            keep(s, i, &kept);
    }
    s->samples.count = kept;
    if (!example)
        return error_set(why, WHET_NOT_FOUND,
                         "no chosen sample says which %s it is from; that takes recording with %s "
                         "or %s",
                         name, setting("the whole system"), setting("a cgroup"));
    return kept ||
           error_set(why, WHET_NOT_FOUND, "no chosen sample is from that %s; one is from %.*s",
                     name, BYTES(profile_string(profile, example)));
}

static bool keep_states(struct selection *s, struct filter_names states, whet_error *why)
{
    if (!states.count)
        return true;
    const struct profile *profile = s->profile;
    uint32_t key = strings_find(&profile->strings, bytes_of(PROFILE_STATE_KEY));
    size_t kept = 0;
    bool has_states = false;
    for (size_t i = 0; i < s->samples.count; i++) {
        const struct profile_label *state =
            profile_find_label(profile, s->samples.data[i].labels, key);
        has_states |= state != NULL;
        if (state && names_allow(states, profile_string(profile, state->text), true))
            keep(s, i, &kept);
    }
    s->samples.count = kept;
    if (!has_states)
        return error_set(why, WHET_NOT_FOUND,
                         "the profile does not say which state a thread was in; that takes %s",
                         setting("a recording of wall-clock time"));
    return kept || error_set(why, WHET_NOT_FOUND, "no chosen sample of %.*s is in that state",
                             BYTES(profile_string(profile, s->event->name)));
}

/* Traits of a function. A location or a stack has the traits of all its functions. */
enum {
    KNOWN = 1 << 0, /* The function has been matched against the patterns. */
    FOCUSED = 1 << 1,
    IGNORED = 1 << 2,
    TRUNCATED = 1 << 3,
};

static uint8_t frame_traits(struct frame frame, const struct filter *filter)
{
    return (uint8_t)(KNOWN | (frame_matches(&frame, filter->focus) ? FOCUSED : 0) |
                     (frame_matches(&frame, filter->ignore) ? IGNORED : 0) |
                     (frame.kind == FRAME_TRUNCATED ? TRUNCATED : 0));
}

/* The traits of each stack, for free(). Each function is matched once. */
static uint8_t *find_stack_traits(const struct profile *profile, const struct filter *filter,
                                  whet_error *err)
{
    AUTO_FREE uint8_t *functions = heap_new(uint8_t, profile->functions.count, err);
    AUTO_FREE uint8_t *locations = heap_new(uint8_t, profile->locations.count, err);
    uint8_t *stacks = functions && locations ? heap_new(uint8_t, profile->stacks.count, err) : NULL;
    if (!stacks)
        return NULL;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.data[i];
        for (uint32_t depth = 0; depth < location->frame_count; depth++) {
            uint32_t function = profile->frames.data[location->first_frame + depth].function;
            if (!functions[function])
                functions[function] = frame_traits(frame_at(profile, location, depth), filter);
            locations[i] |= functions[function];
        }
    }
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct profile_stack stack = profile->stacks.data[i];
        stacks[i] = stacks[stack.caller] | locations[stack.location];
    }
    return stacks;
}

static bool keep_stacks(struct selection *s, const struct filter *filter, const uint8_t *stacks,
                        whet_error *why)
{
    size_t focused = 0, kept = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample sample = s->samples.data[i];
        uint8_t traits = stacks[sample.stack];
        if (filter->focus->items.count && !(traits & FOCUSED))
            continue;
        focused++;
        if (traits & IGNORED)
            continue;
        keep(s, i, &kept);
        if (traits & TRUNCATED)
            amount_add(&s->truncated,
                       (struct amount){.weight = sample.weight, .samples = sample.count});
    }
    s->samples.count = kept;
    if (focused == 0)
        return error_set(why, WHET_NOT_FOUND, "no stack has a function that matches %s %s",
                         setting("the focus pattern"), filter->focus->texts.text);
    if (kept == 0)
        return error_set(why, WHET_NOT_FOUND, "%s %s drops every stack that is left",
                         setting("the ignore pattern"), filter->ignore->texts.text);
    return true;
}

bool selection_make_or_empty(struct selection *selection, const struct profile *profile,
                             const struct filter *filter, whet_error *why_empty, whet_error *err)
{
    selection->profile = profile;
    if (!copy_samples(selection, filter, err))
        return false;
    AUTO_FREE uint8_t *stacks = find_stack_traits(profile, filter, err);
    if (!stacks)
        return false;
    bool has_any = event_has_samples(selection, why_empty) &&
                   keep_tasks(selection, filter, why_empty) &&
                   keep_labelled(selection, PROFILE_CGROUP_KEY, filter->cgroups, cgroup_is_within,
                                 why_empty) &&
                   keep_labelled(selection, PROFILE_CONTAINER_KEY, filter->containers,
                                 container_answers_to, why_empty);
    if (has_any && filter->finds_idle && !idle_find(selection, err))
        return false;
    if (has_any && keep_states(selection, filter->states, why_empty) &&
        keep_stacks(selection, filter, stacks, why_empty)) {
        if (!add_up(selection, err))
            return false;
        if (selection->total.weight)
            return true;
        error_set(why_empty, WHET_NOT_FOUND, "every stack has a weight of 0");
        if (selection->total.samples)
            error_set(why_empty, WHET_NOT_FOUND, "%s; %s counts the samples instead",
                      why_empty->message, setting("the sample-count option"));
    }
    selection->samples.count = 0;
    selection->total = (struct amount){0};
    return true;
}

bool selection_make(struct selection *selection, const struct profile *profile,
                    const struct filter *filter, whet_error *err)
{
    whet_error why = {0};
    return selection_make_or_empty(selection, profile, filter, &why, err) &&
           (why.status == WHET_OK || error_set(err, why.status, "%s", why.message));
}

bool selection_drop(struct selection *s, const bool *is_dropped, whet_error *err)
{
    const struct patterns none = {0};
    const struct filter all = {.focus = &none, .ignore = &none};
    size_t kept = 0;
    for (size_t i = 0; i < s->samples.count; i++)
        if (!is_dropped[i])
            keep(s, i, &kept);
    s->samples.count = kept;
    s->truncated = (struct amount){0};
    AUTO_FREE uint8_t *stacks = find_stack_traits(s->profile, &all, err);
    if (stacks)
        keep_stacks(s, &all, stacks, &(whet_error){0});
    return stacks && add_up(s, err);
}

bool selection_match_forms(struct selection sides[2], whet_error *err)
{
    struct weight_form form = {.decimals = MAX(sides[0].form.decimals, sides[1].form.decimals),
                               .is_signed = sides[0].form.is_signed || sides[1].form.is_signed};
    for (struct selection *s = sides; s < sides + 2; s++) {
        uint64_t factor = weight_of_one(form.decimals - s->form.decimals);
        for (size_t i = 0; factor > 1 && i < s->samples.count; i++)
            scale_sample(&s->samples.data[i], factor);
        s->truncated.weight = saturating_times(s->truncated.weight, factor);
        s->truncated.samples = saturating_times(s->truncated.samples, factor);
        s->form = form;
        if (!add_up(s, err))
            return false;
    }
    return true;
}

bool selection_keep_side(struct selection *s, bool base, whet_error *err)
{
    size_t kept = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample sample = s->samples.data[i];
        if (((sample.signs & PROFILE_BASE) != 0) != base)
            continue;
        sample.signs = base ? ~sample.signs & PROFILE_NEGATIVE : sample.signs;
        s->samples.data[kept++] = sample;
    }
    s->samples.count = kept;
    s->origins.count = 0;
    s->form.is_signed = false;
    return add_up(s, err);
}

void selection_free(struct selection *selection)
{
    vec_free(&selection->samples);
    vec_free(&selection->origins);
    vec_free(&selection->idle.waits);
    free(selection->is_shown);
}
