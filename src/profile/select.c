/* SPDX-License-Identifier: MIT
 * Filters samples by event, by labels and by the functions on their stacks. */
#include "profile/select.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "profile/frame.h"

bool patterns_add(struct patterns *patterns, const char *text, whet_error *err)
{
    if (!vec_reserve(&patterns->items, 1, err))
        return false;
    regex_t *pattern = &patterns->items.data[patterns->items.count];
    int code = regcomp(pattern, text, REG_EXTENDED | REG_NOSUB);
    if (code != 0) {
        char cause[128];
        regerror(code, pattern, cause, sizeof cause);
        return error_set(err, WHET_MALFORMED, "'%s' is not a regular expression: %s", text, cause);
    }
    patterns->items.count++;
    listing_add(&patterns->texts, "'%s'", text);
    return true;
}

void patterns_free(struct patterns *patterns)
{
    for (size_t i = 0; i < patterns->items.count; i++)
        regfree(&patterns->items.data[i]);
    vec_free(&patterns->items);
}

bool patterns_match(const struct patterns *patterns, whet_bytes name)
{
    for (size_t i = 0; i < patterns->items.count; i++) {
        regmatch_t range = {0, (regoff_t)name.size};
        if (regexec(&patterns->items.data[i], (const char *)name.data, 1, &range, REG_STARTEND) ==
            0)
            return true;
    }
    return false;
}

static void list_event(const struct profile *profile, const struct profile_event *event,
                       struct listing *out)
{
    listing_add(out, "%.*s (%" PRIu64 " sample%s)", BYTES(profile_string(profile, event->name)),
                event->samples, event->samples == 1 ? "" : "s");
}

void selection_list_others(const struct selection *s, struct listing *out)
{
    for (size_t i = 0; i < s->profile->events.count; i++)
        if (!s->is_shown[i])
            list_event(s->profile, &s->profile->events.data[i], out);
}

struct listing selection_describe_event(const struct selection *s)
{
    struct listing names = {0};
    for (size_t i = 0; i < s->profile->events.count; i++)
        if (s->is_shown[i])
            listing_add(&names, "%.*s",
                        BYTES(profile_string(s->profile, s->profile->events.data[i].name)));
    return names;
}

static const struct profile_event *best_ranked_event(const struct profile *profile)
{
    const struct profile_event *best = NULL;
    for (size_t i = 0; i < profile->events.count; i++)
        if (profile->events.data[i].rank > (best ? best->rank : 0))
            best = &profile->events.data[i];
    return best;
}

/* Shows the event, and those that add up with it. */
static void show_group(struct selection *s, const struct profile_event *first)
{
    for (size_t i = 0; i < s->profile->events.count; i++) {
        const struct profile_event *event = &s->profile->events.data[i];
        bool adds_up = first->rank && event->rank == first->rank && event->group == first->group &&
                       event->unit == first->unit;
        if (s->is_shown[i] || (event != first && !adds_up))
            continue;
        s->is_shown[i] = true;
        if (!s->event) {
            s->group = *(s->event = event);
            continue;
        }
        s->event = &s->group;
        s->group.name = s->group.group ? s->group.group : s->group.name;
        s->group.is_pprof_type = false;
        s->group.samples = saturating_add(s->group.samples, event->samples);
        s->group.lost = saturating_add(s->group.lost, event->lost);
    }
}

/* What it measures, whichever tool named it; empty if the input does not say. */
static whet_bytes quantity_of(const struct profile *profile, const struct profile_event *event)
{
    whet_bytes name = profile_string(profile, event->group ? event->group : event->name);
    if (bytes_starts_with(name, "cpu-clock") || bytes_starts_with(name, "task-clock"))
        return bytes_of("cpu");
    bool is_unnamed =
        bytes_is(name, "folded") || bytes_is(name, "samples") || bytes_is(name, "unknown");
    return is_unnamed ? (whet_bytes){0} : name;
}

static bool are_alike(const struct profile *profile, const struct profile_event *a,
                      const struct profile_event *b)
{
    whet_bytes x = quantity_of(profile, a), y = quantity_of(profile, b);
    return a->unit == b->unit && (!x.size || !y.size || bytes_equal(x, y));
}

/* Where no one event is the default of inputs of different kinds, each gives its own. */
static bool show_each_input(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    const struct profile_input *first = profile->inputs.data;
    const struct profile_event *a = &profile->events.data[first->event];
    for (const struct profile_input *in = first; in < first + profile->inputs.count; in++) {
        const struct profile_event *b = &profile->events.data[in->event];
        if (!are_alike(profile, a, b) && !filter->count_samples)
            return error_set(
                err, WHET_UNSUPPORTED,
                "%.*s has %.*s in %.*s, but %.*s has %.*s in %.*s; --samples merges "
                "their counts%s",
                BYTES(profile_string(profile, first->name)),
                BYTES(profile_string(profile, a->name)), BYTES(profile_string(profile, a->unit)),
                BYTES(profile_string(profile, in->name)), BYTES(profile_string(profile, b->name)),
                BYTES(profile_string(profile, b->unit)),
                filter->event ? "" : ", and --event chooses one");
        show_group(s, b);
    }
    return true;
}

/* Whether `part` is the name without its modifiers or its PMU, as in cycles:u or cpu/cycles/. */
static bool is_short_for(const char *part, const char *name)
{
    for (;;) {
        whet_bytes rest = bytes_of(name), after = bytes_from(rest, strlen(part));
        if (*part && bytes_starts_with(rest, part) && (!after.size || strchr(":/,", after.data[0])))
            return true;
        const char *slash = strchr(name, '/');
        if (!slash)
            return false;
        name = slash + 1;
    }
}

bool event_answers_to(const struct profile *profile, const struct profile_event *event,
                      const char *wanted)
{
    const char *name = (const char *)profile_string(profile, event->name).data;
    return strcmp(name, wanted) == 0 || is_short_for(wanted, name);
}

static const struct profile_event *find_event(const struct selection *s, const char *wanted,
                                              whet_error *err)
{
    const struct profile_event *match = NULL;
    const struct profile *profile = s->profile;
    struct listing found = {0};
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        const char *name = (const char *)profile_string(profile, event->name).data;
        if (strcmp(name, wanted) == 0)
            return event;
        if (is_short_for(wanted, name)) {
            match = event;
            list_event(profile, event, &found);
        }
    }
    if (found.count == 1)
        return match;
    if (match) {
        error_format(err, WHET_NOT_FOUND, "'%s' names several events: %s", wanted, found.text);
    } else {
        selection_list_others(s, &found);
        error_format(err, WHET_NOT_FOUND, "no event '%s'; the profile has %s", wanted, found.text);
    }
    return NULL;
}

static const struct profile_event *busiest_event(const struct profile *profile)
{
    const struct profile_event *best = profile->events.data;
    for (size_t i = 1; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        int order = COMPARE(best->samples, event->samples);
        if (order == 0)
            order = bytes_compare(profile_string(profile, event->name),
                                  profile_string(profile, best->name));
        best = order < 0 ? event : best;
    }
    return best;
}

static bool choose_events(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    if (profile->events.count == 0 || (!profile->samples.count && !busiest_event(profile)->samples))
        return error_set(err, WHET_NOT_FOUND,
                         "the profile has no samples; record for longer or at a higher rate");
    if (!(s->is_shown = heap_new(bool, profile->events.count, err)))
        return false;
    const struct profile_event *event = best_ranked_event(profile);
    if (!event &&
        !(event = filter->event ? find_event(s, filter->event, err) : busiest_event(profile)))
        return false;
    bool differ = false;
    for (size_t i = 1; i < profile->inputs.count; i++)
        differ |= profile->inputs.data[i].event != profile->inputs.data[0].event;
    if (differ && event->inputs < profile->inputs.count)
        return show_each_input(s, filter, err);
    show_group(s, event);
    if (filter->all_pprof_types && !filter->event && !filter->count_samples &&
        s->event->is_pprof_type)
        for (size_t i = 0; i < profile->events.count; i++)
            s->is_shown[i] = profile->events.data[i].is_pprof_type;
    return true;
}

static bool take_event(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    if (!choose_events(s, filter, err))
        return false;
    s->unit = filter->count_samples ? bytes_of("samples") : profile_string(profile, s->event->unit);
    if (!vec_reserve(&s->samples, profile->samples.count, err))
        return false;
    for (size_t i = 0; i < profile->samples.count; i++) {
        struct profile_sample sample = profile->samples.data[i];
        sample.weight = filter->count_samples ? sample.count : sample.weight;
        if (s->is_shown[sample.event])
            s->samples.data[s->samples.count++] = sample;
    }
    if (s->samples.count)
        return true;
    struct listing others = {0};
    selection_list_others(s, &others);
    return error_set(err, WHET_NOT_FOUND, "%.*s has no samples%s%s%s",
                     BYTES(profile_string(profile, s->event->name)),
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
        KERNEL_NAME_SIZE = 15, /* The kernel cuts the name of a task there. */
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
    const struct profile_labels *labels = &profile->labels.data[id];
    return ids_allow(filter->pids, labels->pid) && ids_allow(filter->tids, labels->tid) &&
           names_allow(filter->processes, profile_string(profile, labels->process),
                       labels->has_whole_names) &&
           names_allow(filter->threads, profile_string(profile, labels->thread),
                       labels->has_whole_names);
}

COLD static bool no_such_task(const struct selection *s, bool threads, whet_error *err)
{
    const struct profile *profile = s->profile;
    struct listing tasks = {0};
    for (size_t i = 0; i < s->samples.count && !tasks.full; i++) {
        uint32_t id = s->samples.data[i].labels;
        const struct profile_labels *labels = &profile->labels.data[id];
        whet_bytes name = profile_string(profile, threads ? labels->thread : labels->process);
        struct listing task = {0};
        listing_add(&task, "%.*s (%s %" PRIu32 ")", BYTES(name), threads ? "tid" : "pid",
                    threads ? labels->tid : labels->pid);
        if (id && !strstr(tasks.text, task.text))
            listing_add(&tasks, "%s", task.text);
    }
    if (tasks.count == 0)
        return error_set(err, WHET_NOT_FOUND,
                         "the profile does not say which process or thread a sample is from");
    return error_set(err, WHET_NOT_FOUND, "no sample is from that %s; there are samples from %s",
                     threads ? "thread" : "process", tasks.text);
}

static bool keep_tasks(struct selection *s, const struct filter *filter, whet_error *err)
{
    bool by_thread = filter->tids.count || filter->threads.count;
    if (!by_thread && !filter->pids.count && !filter->processes.count)
        return true;
    size_t kept = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample sample = s->samples.data[i];
        if (sample.labels && labels_pass(s->profile, filter, sample.labels))
            s->samples.data[kept++] = sample;
    }
    if (kept == 0)
        return no_such_task(s, by_thread, err);
    s->samples.count = kept;
    return true;
}

/* What is true of a function, and so of each location and stack that holds it. */
enum {
    KNOWN = 1 << 0,
    FOCUSED = 1 << 1,
    IGNORED = 1 << 2,
    TRUNCATED = 1 << 3,
};

static uint8_t frame_traits(struct frame frame, const struct filter *filter)
{
    return (uint8_t)(KNOWN | (patterns_match(filter->focus, frame.name) ? FOCUSED : 0) |
                     (patterns_match(filter->ignore, frame.name) ? IGNORED : 0) |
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

static bool keep_stacks(struct selection *s, const struct filter *filter, whet_error *err)
{
    AUTO_FREE uint8_t *stacks = find_stack_traits(s->profile, filter, err);
    if (!stacks)
        return false;
    size_t focused = 0, kept = 0;
    for (size_t i = 0; i < s->samples.count; i++) {
        struct profile_sample sample = s->samples.data[i];
        uint8_t traits = stacks[sample.stack];
        if (filter->focus->items.count && !(traits & FOCUSED))
            continue;
        focused++;
        if (traits & IGNORED)
            continue;
        s->samples.data[kept++] = sample;
        struct amount amount = {sample.weight, sample.count};
        amount_add(&s->total, amount);
        if (traits & TRUNCATED)
            amount_add(&s->truncated, amount);
    }
    s->samples.count = kept;
    if (focused == 0)
        return error_set(err, WHET_NOT_FOUND, "no stack has a function that matches --focus %s",
                         filter->focus->texts.text);
    if (kept == 0)
        return error_set(err, WHET_NOT_FOUND, "--ignore %s drops every stack that is left",
                         filter->ignore->texts.text);
    return true;
}

bool selection_make(struct selection *selection, const struct profile *profile,
                    const struct filter *filter, whet_error *err)
{
    selection->profile = profile;
    if (!take_event(selection, filter, err) || !keep_tasks(selection, filter, err) ||
        !keep_stacks(selection, filter, err))
        return false;
    if (selection->total.weight == UINT64_MAX || selection->total.samples == UINT64_MAX)
        return error_set(err, WHET_OVER_LIMIT, "the weights add up to more than 64 bits hold");
    if (selection->total.weight == 0)
        return error_set(err, WHET_NOT_FOUND, "every stack has a weight of 0%s",
                         selection->total.samples ? "; --samples counts the samples instead" : "");
    return true;
}

void selection_free(struct selection *selection)
{
    vec_free(&selection->samples);
    free(selection->is_shown);
}
