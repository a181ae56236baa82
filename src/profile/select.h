/* SPDX-License-Identifier: MIT
 * Chooses the samples that a view shows: those of one event that pass a filter. */
#pragma once

#include "base/patterns.h"
#include "profile/profile.h"

struct filter_ids {
    const uint64_t *items;
    size_t count;
};

struct filter_names {
    char *const *items;
    size_t count;
};

/* Which samples to show. A sample must match some item of every list that is not empty. */
struct filter {
    const char *event; /* NULL for the best ranked or busiest. "cycles" also finds "cycles:u". */
    struct filter_ids pids, tids;
    struct filter_names processes, threads, states;
    struct filter_names cgroups, containers; /* See cgroups.h. */
    const struct patterns *focus, *ignore;   /* A stack needs, or must lack, a matching function. */
    bool count_samples;                      /* Each sample weighs 1 instead of its period. */
    bool finds_idle;                         /* Look for idle waits: see idle.h. */
    bool all_pprof_types; /* If the default event is a pprof sample type, take all such types. */
};

struct amount {
    uint64_t weight, samples; /* The weight is in the selection's form, and may be negative. */
};

static inline struct amount amount_of(const struct profile_sample *sample)
{
    bool is_negative = sample->signs & PROFILE_NEGATIVE_WEIGHT;
    return (struct amount){.weight = is_negative ? -sample->weight : sample->weight,
                           .samples = sample->count};
}

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->weight += more.weight;
    sum->samples += more.samples;
}

struct idle {
    VEC(uint64_t) waits; /* Found among the chosen threads, before any other filter. */
    /* What has been left out, and the weight and a stack of its heaviest wait. */
    uint64_t weight, threads, heaviest;
    uint32_t stack;
};

/* The chosen samples. A selection borrows from its profile. */
struct selection {
    const struct profile *profile;
    const struct profile_event *event; /* One of the profile's, or `group`. */
    struct profile_event group;        /* The sum of the shown events, if there are several. */
    bool *is_shown;                    /* For each event. */
    struct weight_unit unit;
    VEC(struct profile_sample) samples;
    VEC(uint32_t) origins; /* Only if the profile has times: each sample's place in the profile. */
    struct weight_form form; /* Of weights. Counts have the same decimals, but no sign. */
    bool has_counts;         /* Every input said how many samples it took. */
    /* The denominator of shares. Its weight is not 0, and no sum of samples overflows. As in pprof,
     * a difference's total is the sum of the magnitudes, or of its base's if a base is marked. */
    struct amount total;
    uint64_t net; /* The sum of the weights, with their signs. */
    struct amount truncated;
    struct idle idle;
    bool shows_wakers; /* See reshape.h. */
};

/* Selects the samples that pass `filter`. If none is left, the error says which part of the filter
 * removed the last. `selection` starts zeroed, and must be freed even after a failure. */
bool selection_make(struct selection *selection, const struct profile *profile,
                    const struct filter *filter, whet_error *err);

/* Like selection_make(), but if the filter leaves no sample of the event, it succeeds with an empty
 * selection and fills `why_empty`, which starts zeroed. */
bool selection_make_or_empty(struct selection *selection, const struct profile *profile,
                             const struct filter *filter, whet_error *why_empty, whet_error *err);
void selection_free(struct selection *selection);

/* Leaves out each sample whose entry of `is_dropped` is set, and adds the rest up anew. */
bool selection_drop(struct selection *selection, const bool *is_dropped, whet_error *err);

/* The first step of selection_make(). It sets `event`, `group` and `is_shown`. */
bool selection_choose_events(struct selection *selection, const struct filter *filter,
                             whet_error *err);

/* Gives two selections the same weight form, so that their weights can be compared. */
bool selection_match_forms(struct selection sides[2], whet_error *err);

/* Keeps one side of a profile from `pprof -diff_base`: the subtracted samples if `base`, and
 * otherwise the rest. Weights get back the signs that they had before the subtraction. */
bool selection_keep_side(struct selection *selection, bool base, whet_error *err);

/* Whether `wanted` is the event's name, or short for it. */
bool event_answers_to(const struct profile *profile, const struct profile_event *event,
                      const char *wanted);

/* Lists the events that are not shown, with their samples. */
void selection_list_others(const struct selection *selection, struct listing *out);

/* The event's name, or those of a group's events. */
struct listing selection_describe_event(const struct selection *selection);
