/* SPDX-License-Identifier: MIT
 * Chooses the samples that a view shows: those of one event that pass a filter. */
#pragma once

#include <regex.h>

#include "base/listing.h"
#include "profile/profile.h"

/* POSIX extended regular expressions, of which any may match. Zeroed, it is empty. */
struct patterns {
    VEC(regex_t) items;
    struct listing texts;
};

bool patterns_add(struct patterns *patterns, const char *text, whet_error *err);
bool patterns_match(const struct patterns *patterns, whet_bytes name);
void patterns_free(struct patterns *patterns);

struct filter_ids {
    const uint64_t *items;
    size_t count;
};

struct filter_names {
    char *const *items;
    size_t count;
};

/* A sample must pass every list that is not empty, by matching any of its items. */
struct filter {
    const char *event; /* NULL for the best ranked or busiest. "cycles" also finds "cycles:u". */
    struct filter_ids pids, tids;
    struct filter_names processes, threads;
    const struct patterns *focus, *ignore; /* A stack needs, or must lack, a matching function. */
    bool count_samples;                    /* Each sample weighs 1 instead of its period. */
    bool all_pprof_types; /* If the default is one, they are all taken, whatever their units. */
};

struct amount {
    uint64_t weight, samples;
};

static inline void amount_add(struct amount *sum, struct amount more)
{
    sum->weight = saturating_add(sum->weight, more.weight);
    sum->samples = saturating_add(sum->samples, more.samples);
}

/* It borrows from the profile. */
struct selection {
    const struct profile *profile;
    const struct profile_event *event; /* One of the profile's, or `group`. */
    struct profile_event group;        /* The sum of several of one rank, or of several inputs. */
    bool *is_shown;                    /* For each event. */
    whet_bytes unit;
    VEC(struct profile_sample) samples;
    struct amount total; /* Its weight is not 0, and no sum of the samples overflows. */
    struct amount truncated;
};

/* `selection` starts zeroed, and is to be freed also after a failure. If no sample is left,
 * WHET_NOT_FOUND says which part of the filter removed the last. */
bool selection_make(struct selection *selection, const struct profile *profile,
                    const struct filter *filter, whet_error *err);
void selection_free(struct selection *selection);

/* Whether `wanted` is its name, or short for that. */
bool event_answers_to(const struct profile *profile, const struct profile_event *event,
                      const char *wanted);

/* Lists the events that are not shown, with their samples. */
void selection_list_others(const struct selection *selection, struct listing *out);

/* The event's name, or those of a group's events. */
struct listing selection_describe_event(const struct selection *selection);
