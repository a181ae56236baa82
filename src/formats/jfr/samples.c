/* SPDX-License-Identifier: MIT
 * Gives a chunk's sums their events, stacks and labels in the profile. */
#include "formats/jfr/samples.h"

#include "formats/jfr/stacks.h"
#include "symbolize/names/java.h"

enum {
    AT_ONCE = 128,
};

struct adder {
    struct profile *profile;
    const struct jfr_sums *sums;
    bool with_classes;
    const uint32_t *stacks; /* For each path. */
    VEC(uint32_t) labels;   /* For each id of a thread: its labels plus one, or 0. */
    const whet_jfr_type *thread_type;
    uint32_t *ids; /* For each wanted sum, if times are kept: the profile's sum. */
    byte_buffer name;
};

static bool add_events(struct profile *profile, const struct jfr_sums *sums,
                       const struct jfr_plan **best, whet_error *err)
{
    for (size_t i = 0; i < sums->chunk->types.count; i++) {
        struct jfr_plan *plan = sums->plans[i];
        const whet_jfr_type *type = &sums->chunk->types.items[i];
        if (!plan || plan->counts_losses || plan->describes_jvm || !plan->count)
            continue;
        if (plan->has_states && (sums->states & JFR_SLEEPING))
            plan->measure.kind = PROFILE_EVENT_WALL;
        if (!profile_declare_event(profile, type->name, plan->measure.kind,
                                   weight_unit_of(plan->measure.unit), &plan->event, err))
            return false;
        struct profile_event *event = &profile->events.data[plan->event];
        event->samples = saturating_add(event->samples, plan->count);
        if (jfr_type_is(type, "CPUTimeSample"))
            event->lost = saturating_add(event->lost, sums->lost);
        if (plan->has_states && !sums->states)
            continue;
        if (plan->measure.rank > (*best ? (*best)->measure.rank : 0))
            *best = plan;
        if (plan->measure.rank <= event->rank)
            continue;
        event->rank = plan->measure.rank;
        if (!strings_intern(&profile->strings,
                            plan->measure.group ? bytes_of(plan->measure.group) : type->name,
                            &event->group, err))
            return false;
    }
    return true;
}

/* `thread` may be a null value. */
static bool intern_labels(struct adder *a, whet_jfr_value thread, uint32_t *id, whet_error *err)
{
    struct jfr_chunk *chunk = a->sums->chunk;
    whet_bytes name = jfr_get_string(chunk, thread, "javaName");
    name = name.size ? name : jfr_get_string(chunk, thread, "osName");
    if (!name.size && jfr_get_integer(chunk, thread, "virtual", false))
        name = bytes_of("[virtual]");
    int64_t tid = jfr_get_integer(chunk, thread, "osThreadId", 0);
    struct profile_task task = {.tid = tid > 0 ? (uint32_t)tid : 0, .has_whole_names = true};
    return strings_intern(&a->profile->strings, bytes_of("java"), &task.process, err) &&
           strings_intern(&a->profile->strings, name, &task.thread, err) &&
           profile_intern_task(a->profile, task, id, err);
}

static bool find_labels(struct adder *a, whet_jfr_value thread, uint32_t *labels, whet_error *err)
{
    a->thread_type = a->thread_type ? a->thread_type : thread.type;
    if (!thread.id || thread.type != a->thread_type)
        return intern_labels(a, thread, labels, err);
    if (!vec_extend(&a->labels, (size_t)thread.id + 1, err))
        return false;
    if (a->labels.data[thread.id])
        *labels = a->labels.data[thread.id] - 1;
    else if (!intern_labels(a, thread, labels, err))
        return false;
    a->labels.data[thread.id] = *labels + 1;
    return true;
}

/* Extends `*stack` with a leaf that is named after the class, unless the class has no name. */
static bool add_class(struct adder *a, whet_jfr_value class, uint32_t *stack, whet_error *err)
{
    struct java_type type = java_class_type(jfr_get_string(a->sums->chunk, class, "name"));
    type.name = java_stable_name(type.name);
    struct profile_frame frame = {0};
    uint32_t location;
    a->name.count = 0;
    return type.name.size == 0 ||
           (java_append_type(&a->name, type, err) &&
            profile_intern_named_function(a->profile, (whet_bytes){a->name.data, a->name.count},
                                          &frame.function, err) &&
            profile_intern_frames(a->profile, 0, &frame, 1, &location, err) &&
            profile_intern_stack(a->profile, *stack, location, stack, err));
}

static bool add_some(struct adder *a, size_t first, size_t count, whet_error *err)
{
    struct jfr_chunk *chunk = a->sums->chunk;
    const struct jfr_sum *sums = a->sums->items.data + first;
    struct profile_sample samples[AT_ONCE];
    for (size_t i = 0; i < count; i++) {
        const struct jfr_sum *sum = &sums[i];
        if (!sum->is_wanted)
            continue;
        samples[i] = (struct profile_sample){.stack = a->stacks[sum->path],
                                             .event = sum->plan->event,
                                             .weight = sum->weight,
                                             .count = sum->count};
        if (!find_labels(a, jfr_sum_value(chunk, sum, JFR_ROLE_THREAD), &samples[i].labels, err) ||
            (a->with_classes && sum->plan->measure.class &&
             !add_class(a, jfr_sum_value(chunk, sum, JFR_ROLE_DETAIL), &samples[i].stack, err)))
            return false;
        profile_prefetch_sum(a->profile, &samples[i]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t id = 0;
        if (sums[i].is_wanted && !profile_add_to_sum(a->profile, samples[i], &id, err))
            return false;
        if (a->sums->times.count)
            a->ids[first + i] = id;
    }
    return true;
}

bool jfr_samples_add(struct profile *profile, const struct jfr_sums *sums, bool with_classes,
                     const struct jfr_plan **best, whet_error *err)
{
    size_t count = sums->items.count;
    AUTO_FREE uint32_t *ids = heap_new(uint32_t, sums->times.count ? count : 0, err);
    AUTO_FREE uint32_t *stacks = heap_new(uint32_t, sums->traces.paths.count, err);
    struct adder a = {.profile = profile,
                      .sums = sums,
                      .with_classes = with_classes,
                      .stacks = stacks,
                      .ids = ids};
    *best = NULL;
    bool ok = ids && stacks && add_events(profile, sums, best, err) &&
              jfr_stacks_intern(profile, &sums->traces, stacks, err);
    for (size_t done = 0; ok && done < count; done += AT_ONCE)
        ok = add_some(&a, done, MIN(count - done, (size_t)AT_ONCE), err);
    for (size_t i = 0; ok && i < sums->times.count; i++) {
        struct profile_time time = sums->times.data[i];
        if (sums->items.data[time.sum].is_wanted) {
            time.sum = ids[time.sum];
            ok = vec_push(&profile->times, err, time);
        }
    }
    vec_free(&a.labels);
    vec_free(&a.name);
    return ok;
}
