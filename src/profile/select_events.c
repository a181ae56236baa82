/* SPDX-License-Identifier: MIT
 * Chooses the events that a selection shows: the one that the user named or else the default, and
 * the events that add up with it. */
#include "profile/select.h"

#include "base/setting.h"
#include "perf/data/event_names.h"

enum {
    MAX_PMUS = 64, /* The most PMUs whose events are added up. */
};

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

/* If other events are already shown, their sum is named `shared_name`, unless that is 0. */
static void show_event(struct selection *s, const struct profile_event *event, uint32_t shared_name)
{
    bool *is_shown = &s->is_shown[event - s->profile->events.data];
    if (*is_shown)
        return;
    *is_shown = true;
    if (!s->event) {
        s->event = event;
        s->group = *event;
        return;
    }
    s->event = &s->group;
    s->group.name = shared_name ? shared_name : s->group.name;
    s->group.kind = s->group.kind == event->kind ? event->kind : PROFILE_EVENT_UNKNOWN;
    s->group.is_pprof_type = false;
    s->group.samples = saturating_add(s->group.samples, event->samples);
    s->group.lost = saturating_add(s->group.lost, event->lost);
}

/* Events that count the same thing, each on a different PMU. */
struct siblings {
    const struct profile_event *items[MAX_PMUS];
    size_t count;
};

/* False if the event counts something else, or shares its PMU with a sibling. */
static bool siblings_add(struct siblings *siblings, const struct profile *profile,
                         const struct profile_event *event)
{
    whet_bytes pmu = perf_event_pmu(profile_string(profile, event->name));
    for (size_t i = 0; i < siblings->count; i++) {
        const struct profile_event *other = siblings->items[i];
        if (!event->measure || event->measure != other->measure ||
            !weight_units_equal(event->unit, other->unit) ||
            bytes_equal(pmu, perf_event_pmu(profile_string(profile, other->name))))
            return false;
    }
    if (siblings->count == MAX_PMUS)
        return false;
    siblings->items[siblings->count++] = event;
    return true;
}

/* Shows `first`, and the events that add up with it. `wanted` may be NULL. */
static void show_group(struct selection *s, const struct profile_event *first, const char *wanted)
{
    const struct profile *profile = s->profile;
    struct siblings siblings = {.items = {first}, .count = 1};
    for (size_t i = 0; i < profile->events.count; i++) {
        const struct profile_event *event = &profile->events.data[i];
        bool is_of_rank = first->rank && event->rank == first->rank &&
                          event->group == first->group &&
                          weight_units_equal(event->unit, first->unit);
        bool is_sibling = !first->rank && (!wanted || event_answers_to(profile, event, wanted)) &&
                          siblings_add(&siblings, profile, event);
        if (event == first || is_of_rank || is_sibling)
            show_event(s, event, s->group.measure ? s->group.measure : s->group.group);
    }
}

/* A name for what the event measures that is the same for all tools; empty if it is unknown. */
static whet_bytes measure_of(const struct profile *profile, const struct profile_event *event)
{
    uint32_t shared_name = event->measure ? event->measure : event->group;
    whet_bytes name = profile_string(profile, shared_name ? shared_name : event->name);
    if (event->kind == PROFILE_EVENT_CPU)
        return bytes_of("cpu");
    bool is_unnamed =
        bytes_is(name, "folded") || bytes_is(name, "samples") || bytes_is(name, "unknown");
    return is_unnamed ? (whet_bytes){0} : name;
}

static bool are_alike(const struct profile *profile, const struct profile_event *a,
                      const struct profile_event *b)
{
    whet_bytes x = measure_of(profile, a), y = measure_of(profile, b);
    return weight_units_equal(a->unit, b->unit) &&
           (!x.size || !y.size ||
            strcmp(perf_event_measure(x).text, perf_event_measure(y).text) == 0);
}

/* For inputs that share no default event: shows each input's own default, if they are alike. */
static bool show_each_input(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    const struct profile_input *first = profile->inputs.data;
    const struct profile_event *a = &profile->events.data[first->event];
    for (const struct profile_input *in = first; in < first + profile->inputs.count; in++) {
        const struct profile_event *b = &profile->events.data[in->event];
        if (!are_alike(profile, a, b) && !filter->count_samples) {
            error_set(err, WHET_UNSUPPORTED,
                      "%.*s has %.*s in %.*s, but %.*s has %.*s in %.*s; %s merges their counts",
                      BYTES(profile_string(profile, first->name)),
                      BYTES(profile_string(profile, a->name)), BYTES(a->unit.name),
                      BYTES(profile_string(profile, in->name)),
                      BYTES(profile_string(profile, b->name)), BYTES(b->unit.name),
                      setting("the sample-count option"));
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

/* Whether `event`, from another input with one kind of core, counts the same as `of_pmu`. */
static bool stands_in_for(const struct profile *profile, const struct profile_event *event,
                          const struct profile_event *of_pmu)
{
    return profile->inputs.count > 1 && !event->measure && of_pmu->measure &&
           bytes_is(profile_string(profile, of_pmu->measure),
                    perf_event_measure(profile_string(profile, event->name)).text);
}

/* The event that `wanted` names, or the first of several that add up. */
static const struct profile_event *find_event(const struct selection *s, const char *wanted,
                                              whet_error *err)
{
    const struct profile *profile = s->profile;
    struct siblings siblings = {0};
    struct listing found = {0};
    const struct profile_event *plain = NULL; /* A match that is named without a PMU. */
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

/* The event with the most samples. Events of several PMUs with one measure compete as their sum. */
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

bool selection_choose_events(struct selection *s, const struct filter *filter, whet_error *err)
{
    const struct profile *profile = s->profile;
    bool has_samples = profile->samples.count;
    for (size_t i = 0; i < profile->events.count; i++)
        has_samples |= profile->events.data[i].samples != 0;
    if (!has_samples)
        return error_set(err, WHET_NOT_FOUND,
                         "the profile has no samples; record for longer or at a higher rate");
    if (!(s->is_shown = heap_new(bool, profile->events.count, err)))
        return false;
    const struct profile_event *event = best_ranked_event(profile);
    if (!event)
        event = filter->event ? find_event(s, filter->event, err) : busiest_event(profile, err);
    if (!event)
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
