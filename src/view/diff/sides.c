/* SPDX-License-Identifier: MIT
 * Finds the two sides of a comparison in its inputs, and selects the samples of each. */
#include "view/diff/diff.h"

#include "formats/folded/folded.h"
#include "profile/idle.h"

static bool has_columns(const struct profile *profile)
{
    return profile->events.count == SIDES &&
           bytes_is(profile_string(profile, profile->events.data[BEFORE].name), FOLDED_BEFORE) &&
           bytes_is(profile_string(profile, profile->events.data[AFTER].name), FOLDED_AFTER);
}

static bool has_base(const struct profile *profile)
{
    for (size_t i = 0; i < profile->samples.count; i++)
        if (profile->samples.data[i].signs & PROFILE_BASE)
            return true;
    return false;
}

bool diff_sides_load(struct diff_sides *sides, char *const *paths, size_t count,
                     const struct load_options *options, whet_error *err)
{
    sides->paths = paths;
    for (size_t i = 0; i < count; i++)
        if (!(sides->profiles[i] = profile_open(err)))
            return false;
    if (count == SIDES)
        return profile_load_pair(sides->profiles, paths, options, err);
    struct profile *both = sides->profiles[0];
    if (!profile_load(both, paths, 1, options, err))
        return false;
    if (has_columns(both)) {
        sides->source = DIFF_TWO_COLUMNS;
        both->events.data[AFTER].rank = 0; /* A ranked event would be chosen for both sides. */
    } else {
        sides->source = has_base(both) ? DIFF_MARKED_BASE : DIFF_ONE_PROFILE;
    }
    return true;
}

static bool select_side(struct diff_sides *sides, size_t side, struct filter filter,
                        const whet_warnings *warnings, whet_error *err)
{
    size_t input = sides->source == DIFF_TWO_FILES ? side : 0;
    const char *path = sides->paths[input];
    struct selection *selection = &sides->selections[side];
    if (sides->source == DIFF_TWO_COLUMNS)
        filter.event = side == BEFORE ? FOLDED_BEFORE : FOLDED_AFTER;
    whet_error why = {0};
    if (!selection_make_or_empty(selection, sides->profiles[input], &filter, &why, err))
        return error_set(err, err->status, "%s: %s", path, err->message);
    if (why.status != WHET_OK) {
        /* One side may be empty, if the chosen samples vanished or are new, but not both. */
        if (side == AFTER && !sides->selections[BEFORE].total.weight)
            return error_set(err, why.status, "%s: %s", path, why.message);
        warning(warnings, "%s: %s", path, why.message);
    }
    return sides->source != DIFF_MARKED_BASE || selection_keep_side(selection, side == BEFORE, err);
}

/* A wait that is idle on one side is left out of both, or it would seem to have changed. */
static bool reshape(struct diff_sides *sides, const struct reshaping *reshaping, whet_error *err)
{
    struct selection *s = sides->selections;
    struct idle *all = &s[AFTER].idle;
    for (size_t i = 0; i < s[BEFORE].idle.waits.count; i++)
        if (!vec_push(&all->waits, err, s[BEFORE].idle.waits.data[i]))
            return false;
    for (size_t side = 0; side < SIDES; side++)
        if (s[side].total.weight &&
            (!idle_drop(&s[side], all->waits.data, all->waits.count, err) ||
             !selection_reshape(&s[side], sides->profiles[side] ?: sides->profiles[0], reshaping,
                                err)))
            return false;
    return true;
}

bool diff_sides_select(struct diff_sides *sides, const struct filter *filter,
                       const struct reshaping *reshaping, const whet_warnings *warnings,
                       whet_error *err)
{
    return select_side(sides, BEFORE, *filter, warnings, err) &&
           select_side(sides, AFTER, *filter, warnings, err) && reshape(sides, reshaping, err) &&
           selection_match_forms(sides->selections, err);
}

void diff_sides_free(struct diff_sides *sides)
{
    for (size_t side = 0; side < SIDES; side++) {
        selection_free(&sides->selections[side]);
        profile_close(sides->profiles[side]);
    }
}
