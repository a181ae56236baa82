/* SPDX-License-Identifier: MIT
 * Removes recursion that is not in the source. A compiler may move the slow path of parse() into
 * parse.part.0, and has one variant of a destructor call another. Caller and callee then have the
 * same name, so the stack main;parse;parse becomes main;parse. */
#include "profile/frame.h"
#include "profile/names/naming.h"
#include "symbolize/names/clones.h"

static bool calls_variant(const struct profile *profile, const struct profile_function *caller,
                          const struct profile_function *callee)
{
    return caller->name == callee->name &&
           is_variant_call(profile_string(profile, caller->system_name),
                           profile_string(profile, callee->system_name));
}

/* Joins a location's frames. A joined frame has the caller's function and the callee's line. */
static void join_inlined(struct profile *profile, struct profile_location *location)
{
    struct profile_frame *frames = &profile->frames.data[location->first_frame];
    uint32_t last = 0;
    for (uint32_t i = 1; i < location->frame_count; i++) {
        const struct profile_function *callee = &profile->functions.data[frames[last].function];
        const struct profile_function *caller = &profile->functions.data[frames[i].function];
        if (((callee->identity.flags & FUNCTION_IS_PART) && caller->name == callee->name) ||
            calls_variant(profile, caller, callee))
            frames[last].function = frames[i].function;
        else
            frames[++last] = frames[i];
    }
    location->frame_count = last + 1;
}

static bool calls_own_part(const struct profile *profile, const struct profile_location *outer,
                           const struct profile_location *inner)
{
    if (outer->mapping != inner->mapping || !outer->frame_count || !inner->frame_count)
        return false;
    const struct profile_frame *frames = profile->frames.data;
    const struct profile_function *caller =
        &profile->functions.data[frames[outer->first_frame].function];
    const struct profile_function *callee =
        &profile->functions.data[frames[inner->first_frame + inner->frame_count - 1].function];
    if (callee->identity.flags & ~caller->identity.flags & FUNCTION_IS_PART)
        return bytes_equal(frame_at(profile, outer, 0).name,
                           frame_at(profile, inner, inner->frame_count - 1).name);
    return calls_variant(profile, caller, callee);
}

static bool may_have_parts(const struct profile *profile)
{
    for (size_t i = 0; i < profile->functions.count; i++) {
        const struct profile_function *function = &profile->functions.data[i];
        if ((function->identity.flags & FUNCTION_IS_PART) ||
            bytes_starts_with(profile_string(profile, function->system_name), "_Z"))
            return true;
    }
    return false;
}

/* The part replaces the frame that called it. The frames that this caller was inlined into stay. */
static bool join(struct profile *profile, struct profile_stack *stack, whet_error *err)
{
    struct profile_stack above = profile->stacks.data[stack->caller];
    struct profile_location outer = profile->locations.data[above.location];
    struct profile_location inner = profile->locations.data[stack->location];
    stack->caller = above.caller;
    if (outer.frame_count == 1)
        return true;
    size_t count = (size_t)inner.frame_count + outer.frame_count - 1;
    AUTO_FREE struct profile_frame *frames = heap_new(struct profile_frame, count, err);
    if (!frames)
        return false;
    memcpy(frames, &profile->frames.data[inner.first_frame], inner.frame_count * sizeof *frames);
    memcpy(frames + inner.frame_count, &profile->frames.data[outer.first_frame + 1],
           (outer.frame_count - 1) * sizeof *frames);
    return profile_intern_frames_at(profile, inner.mapping, inner.address, frames, count,
                                    &stack->location, err);
}

bool profile_join_parts(struct profile *profile, whet_error *err)
{
    if (!may_have_parts(profile))
        return true;
    for (size_t i = 0; i < profile->locations.count; i++)
        if (profile->locations.data[i].frame_count > 1)
            join_inlined(profile, &profile->locations.data[i]);
    for (size_t i = 1; i < profile->stacks.count; i++) {
        struct profile_stack *stack = &profile->stacks.data[i];
        const struct profile_location *locations = profile->locations.data;
        if (stack->caller &&
            calls_own_part(profile, &locations[profile->stacks.data[stack->caller].location],
                           &locations[stack->location]) &&
            !join(profile, stack, err))
            return false;
    }
    return true;
}
