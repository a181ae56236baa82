/* SPDX-License-Identifier: MIT
 * Filters samples by event, by labels and by the functions on their stacks. */
#include "profile/select.h"

#include <inttypes.h>

#include "base/bytes.h"
#include "base/setting.h"
#include "perf/data/event_names.h"
#include "profile/frame.h"

enum {
    MAX_PMUS = 64, /* Whose events are added up. */
};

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
    struct weight_text count =
        weight_format((struct weight_form){.decimals = event->decimals}, event->samples);
    listing_add(out, "%.*s (%s sample%s)", BYTES(profile_string(profile, event->name)), count.text,
                strcmp(count.text, "1") == 0 ? "" : "s");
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

/* `shared_name` is what to call the sum, if other events are shown already. */
static void show_event(struct selection *s, const struct profile_event *event, uint32_t shared_name)
{
    bool *is_shown = &s->is_shown[event - s->profile->events.data];
    if (*is_shown)
        return;
    *is_shown = true;
    if (!s->event) {
        s->group = *(s->event = event);
        return;
    }
    s->event = &s->group;
    s->group.name = shared_name ? shared_name : s->group.name;
    s->group.is_pprof_type = false;
    s->group.samples = saturating_add(s->group.samples, event->samples);
    s->group.lost = saturating_add(s->group.lost, event->lost);
}

/* Like events, each of another PMU. */
struct siblings {
    const struct profile_event *items[MAX_PMUS];
    size_t count;
};

/* False if it counts something else, or what one of them counts on the same PMU. */
static bool siblings_add(struct siblings *siblings, const struct profile *profile,
                         const struct profile_event *event)
{
    whet_bytes pmu = perf_event_pmu(profile_string(profile, event->name));
    for (size_t i = 0; i < siblings->count; i++) {
        const struct profile_event *other = siblings->items[i];
        if (!event->measure || event->measure != other->measure || event->unit != other->unit ||
            bytes_equal(pmu, perf_event_pmu(profile_string(profile, other->name))))
            return false;
    }
    if (siblings->count == MAX_PMUS)
        return false;
    siblings->items[siblings->count++] = event;
    return true;
}

/* Shows the event, and those that add up with it. `wanted` may be NULL. */
static void show_group(struct selection *s, const struct profile_event *first, const char *wanted)
{
    const struct profile *profile = s->profile;
    struct siblings siblings = {.items = {first}, .count = 1};
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        bool is_of_rank = first->rank && event->rank == first->rank &&
                          event->group == first->group && event->unit == first->unit;
        bool is_sibling = !first->rank && (!wanted || event_answers_to(profile, event, wanted)) &&
                          siblings_add(&siblings, profile, event);
        if (event == first || is_of_rank || is_sibling)
            show_event(s, event, s->group.measure ? s->group.measure : s->group.group);
    }
}

/* What it measures, whichever tool named it; empty if the input does not say. */
static whet_bytes quantity_of(const struct profile *profile, const struct profile_event *event)
{
    uint32_t shared_name = event->measure ? event->measure : event->group;
    whet_bytes name = profile_string(profile, shared_name ? shared_name : event->name);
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
    return a->unit == b->unit &&
           (!x.size || !y.size ||
            strcmp(perf_event_measure(x).text, perf_event_measure(y).text) == 0);
}

/* Where no one event is the default of inputs of different kinds, each gives its own. */
static bool show_each_input(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    const struct profile_input *first = profile->inputs.data;
    const struct profile_event *a = &profile->events.data[first->event];
    for (const struct profile_input *in = first; in < first + profile->inputs.count; in++) {
        const struct profile_event *b = &profile->events.data[in->event];
        if (!are_alike(profile, a, b) && !filter->count_samples) {
            error_set(
                err, WHET_UNSUPPORTED,
                "%.*s has %.*s in %.*s, but %.*s has %.*s in %.*s; %s merges their counts",
                BYTES(profile_string(profile, first->name)),
                BYTES(profile_string(profile, a->name)), BYTES(profile_string(profile, a->unit)),
                BYTES(profile_string(profile, in->name)), BYTES(profile_string(profile, b->name)),
                BYTES(profile_string(profile, b->unit)), setting("the sample-count option"));
            if (!filter->event)
                error_set(err, err->status, "%s, and %s chooses one", err->message,
                          setting("the event option"));
            return false;
        }
        show_group(s, b, filter->event);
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

/* How well a name fits an event. Only the best fits count. */
enum fit {
    FIT_NONE,
    FIT_SHORTENED,
    FIT_MEASURE,
    FIT_EXACT,
};

static enum fit fit_of(const struct profile *profile, const struct profile_event *event,
                       const char *wanted)
{
    whet_bytes name = profile_string(profile, event->name), pmu = perf_event_pmu(bytes_of(wanted));
    if (bytes_is(name, wanted))
        return FIT_EXACT;
    if (event->measure && (!pmu.size || bytes_equal(pmu, perf_event_pmu(name)))) {
        const char *measure = (const char *)profile_string(profile, event->measure).data;
        struct perf_measure asked = perf_event_measure(bytes_of(wanted));
        if (strcmp(measure, asked.text) == 0)
            return FIT_MEASURE;
        if (is_short_for(asked.text, measure))
            return FIT_SHORTENED;
    }
    return is_short_for(wanted, (const char *)name.data) ? FIT_SHORTENED : FIT_NONE;
}

bool event_answers_to(const struct profile *profile, const struct profile_event *event,
                      const char *wanted)
{
    return fit_of(profile, event, wanted) != FIT_NONE;
}

/* Whether the event is what another input's processor, with one kind of core, has for these. */
static bool stands_in_for(const struct profile *profile, const struct profile_event *event,
                          const struct profile_event *of_pmu)
{
    return profile->inputs.count > 1 && !event->measure && of_pmu->measure &&
           bytes_is(profile_string(profile, of_pmu->measure),
                    perf_event_measure(profile_string(profile, event->name)).text);
}

/* One event, or the first of several that add up. */
static const struct profile_event *find_event(const struct selection *s, const char *wanted,
                                              whet_error *err)
{
    const struct profile *profile = s->profile;
    struct siblings siblings = {0};
    struct listing found = {0};
    const struct profile_event *plain = NULL; /* One without a PMU. */
    enum fit best = FIT_SHORTENED;
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        enum fit fit = fit_of(profile, event, wanted);
        if (fit == FIT_EXACT)
            return event;
        if (fit > best) {
            best = fit;
            siblings.count = 0;
            plain = NULL;
            found = (struct listing){0};
        }
        if (fit == best) {
            if (event->measure)
                siblings_add(&siblings, profile, event);
            else
                plain = event;
            list_event(profile, event, &found);
        }
    }
    if (found.count == 0) {
        selection_list_others(s, &found);
        error_format(err, WHET_NOT_FOUND, "no event '%s'; the profile has %s", wanted, found.text);
        return NULL;
    }
    if (found.count == 1 && plain)
        return plain;
    if (siblings.count &&
        found.count == siblings.count + (plain && stands_in_for(profile, plain, siblings.items[0])))
        return siblings.items[0];
    error_format(err, WHET_NOT_FOUND, "'%s' names several events: %s", wanted, found.text);
    return NULL;
}

/* Like events of several PMUs compete as one. */
static const struct profile_event *busiest_event(const struct profile *profile, whet_error *err)
{
    AUTO_FREE uint64_t *sums = heap_new(uint64_t, strings_count(&profile->strings), err);
    if (!sums)
        return NULL;
    const struct profile_event *best = profile->events.data, *end = best + profile->events.count;
    for (const struct profile_event *event = best; event < end; event++)
        sums[event->measure] = saturating_add(sums[event->measure], event->samples);
    for (const struct profile_event *event = best + 1; event < end; event++) {
        int order = COMPARE(best->measure ? sums[best->measure] : best->samples,
                            event->measure ? sums[event->measure] : event->samples);
        order = order ? order : COMPARE(best->samples, event->samples);
        if (order == 0)
            order = bytes_compare(profile_string(profile, event->name),
                                  profile_string(profile, best->name));
        best = order < 0 ? event : best;
    }
    return best;
}

static bool has_samples(const struct profile *profile)
{
    for (size_t i = 0; i < profile->events.count; i++)
        if (profile->samples.count || profile->events.data[i].samples)
            return true;
    return false;
}

static bool choose_events(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    if (!has_samples(profile))
        return error_set(err, WHET_NOT_FOUND,
                         "the profile has no samples; record for longer or at a higher rate");
    if (!(s->is_shown = heap_new(bool, profile->events.count, err)))
        return false;
    const struct profile_event *event = best_ranked_event(profile);
    if (!event &&
        !(event = filter->event ? find_event(s, filter->event, err) : busiest_event(profile, err)))
        return false;
    bool differ = false;
    for (size_t i = 1; i < profile->inputs.count; i++)
        differ |= profile->inputs.data[i].event != profile->inputs.data[0].event;
    if (differ && event->inputs < profile->inputs.count)
        return show_each_input(s, filter, err);
    show_group(s, event, filter->event);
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
        if (filter->count_samples) {
            bool is_negative = sample.signs & PROFILE_NEGATIVE_COUNT;
            sample.signs = (sample.signs & PROFILE_BASE) | (is_negative ? PROFILE_NEGATIVE : 0);
            sample.weight = sample.count;
        }
        if (s->is_shown[sample.event])
            s->samples.data[s->samples.count++] = sample;
    }
    selection_unify_decimals(s);
    return true;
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

COLD static bool no_such_task(const struct selection *s, bool threads, whet_error *why)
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
            s->samples.data[kept++] = sample;
    }
    if (kept == 0)
        return no_such_task(s, by_thread, why);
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

static bool matches_function(const struct patterns *patterns, const struct frame *frame)
{
    return patterns_match(patterns, frame->name) ||
           (frame->short_name.size != frame->name.size &&
            patterns_match(patterns, frame->short_name)) ||
           (frame->unique_name.size != frame->name.size &&
            patterns_match(patterns, frame->unique_name));
}

static uint8_t frame_traits(struct frame frame, const struct filter *filter)
{
    return (uint8_t)(KNOWN | (matches_function(filter->focus, &frame) ? FOCUSED : 0) |
                     (matches_function(filter->ignore, &frame) ? IGNORED : 0) |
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
        s->samples.data[kept++] = sample;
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
    if (!take_event(selection, filter, err))
        return false;
    AUTO_FREE uint8_t *stacks = find_stack_traits(profile, filter, err);
    if (!stacks)
        return false;
    if (event_has_samples(selection, why_empty) && keep_tasks(selection, filter, why_empty) &&
        keep_stacks(selection, filter, stacks, why_empty)) {
        if (!selection_add_up(selection, err))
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

void selection_free(struct selection *selection)
{
    vec_free(&selection->samples);
    free(selection->is_shown);
}
