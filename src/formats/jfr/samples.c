/* SPDX-License-Identifier: MIT
 * Sums a chunk's events by the pool keys of their thread, stack and class. Only then does it look
 * up each distinct stack and thread. */
#include "formats/jfr/samples.h"

#include "formats/jfr/stacks.h"

enum role {
    TIME = 1,
    THREAD,
    STACK,
    DETAIL, /* The class, or the thread's state. */
    WEIGHT,
    FALLBACK_WEIGHT,
    ROLES,
};

/* How to read one type of event, and how many events of the type the chunk has. */
struct event_plan {
    struct jfr_measure measure;
    struct jfr_picks picks;
    const struct jfr_field *fields[ROLES];
    bool has_states, counts_losses, describes_jvm;
    uint64_t count;
    uint32_t event; /* In the profile. */
    /* The state that was looked up last, and its key. */
    bool has_last_state;
    unsigned last_state;
    uint64_t last_state_key;
};

struct sum {
    struct event_plan *plan;
    uint64_t thread, stack, detail; /* Pool keys. */
    uint64_t weight, count;
};

/* An event that waits while the slot of its sum is fetched. */
struct waiting_event {
    struct sum sum;
    int64_t time;
    uint32_t hash;
};

struct summing {
    const struct load_options *options;
    struct jfr_chunk *chunk;
    struct jfr_samples *out;
    struct event_plan **plans; /* For each type; NULL for a type that is skipped. */
    int64_t since, until;
    uint8_t rank; /* The highest so far. Events of a lower rank are only counted. */
    uint64_t lost;
    VEC(struct sum) sums;
    struct table index;
    struct waiting_event waiting[STACK_BATCH_PATHS];
    size_t waiting_count;
    VEC(struct profile_time) times; /* Here, `sum` is an index into `sums`. */
};

static bool plan_events(struct summing *s, size_t index, whet_error *err)
{
    const whet_jfr_type *type = &s->chunk->types.items[index];
    struct jfr_measure measure = {.weight = "lostSamples", .rank = UINT8_MAX};
    bool counts_losses = jfr_type_is(type, "CPUTimeSamplesLost");
    bool describes_jvm = jfr_type_is(type, "JVMInformation");
    if (describes_jvm)
        measure = (struct jfr_measure){.rank = 0};
    else if (!counts_losses && !jfr_measure_of(type, s->options->event, &measure))
        return true;
    struct event_plan *plan = s->plans[index] =
        arena_new(&s->chunk->arena, struct event_plan, 1, err);
    if (!plan || !jfr_picks_open(&plan->picks, s->chunk, type, err))
        return false;
    plan->measure = measure;
    plan->counts_losses = counts_losses;
    plan->describes_jvm = describes_jvm;
    plan->has_states = jfr_type_is(type, "ExecutionSample");
    const char *names[ROLES] = {
        [TIME] = "startTime",
        [THREAD] =
            jfr_find_field(type, bytes_of("sampledThread")) ? "sampledThread" : "eventThread",
        [STACK] = "stackTrace",
        [DETAIL] = plan->has_states ? "state" : measure.class,
        [WEIGHT] = measure.weight,
        [FALLBACK_WEIGHT] = measure.fallback_weight,
    };
    for (enum role role = TIME; role < ROLES; role++)
        plan->fields[role] = jfr_picks_add(&plan->picks, names[role],
                                           role >= THREAD && role <= DETAIL, (uint8_t)role);
    return true;
}

static uint64_t weight_of(const struct summing *s, const struct event_plan *plan,
                          const uint64_t *by_role)
{
    const struct jfr_field *field = plan->fields[WEIGHT];
    if (!field)
        return 1;
    int64_t weight = (int64_t)(by_role[WEIGHT] ? by_role[WEIGHT] : by_role[FALLBACK_WEIGHT]);
    if (field->unit)
        weight = jfr_saturate(jfr_convert_time(&s->chunk->clock, field->unit, weight));
    return (uint64_t)MAX(weight, 0);
}

static ALWAYS_INLINE bool add_to_sum(struct summing *s, const struct waiting_event *event,
                                     uint32_t *id, whet_error *err)
{
    const struct sum *key = &event->sum;
    for (struct table_probe p = table_find(&s->index, event->hash); table_next(&p, id);) {
        struct sum *sum = &s->sums.data[*id];
        if (likely(sum->stack == key->stack && sum->thread == key->thread &&
                   sum->detail == key->detail && sum->plan == key->plan)) {
            sum->weight = saturating_add(sum->weight, key->weight);
            sum->count++;
            return true;
        }
    }
    return table_append(&s->index, event->hash, &s->sums, id, err, *key);
}

static bool add_waiting(struct summing *s, whet_error *err)
{
    size_t count = s->waiting_count;
    uint32_t id;
    s->waiting_count = 0;
    for (size_t i = 0; s->sums.count && i < count; i++) {
        const struct sum *sum = &s->sums.data[table_guess(&s->index, s->waiting[i].hash)];
        prefetch(&sum->plan);
        prefetch(&sum->count);
    }
    for (const struct waiting_event *e = s->waiting; e < s->waiting + count; e++) {
        struct profile_time time = {.time = (uint64_t)e->time, .weight = e->sum.weight};
        if (!add_to_sum(s, e, &id, err))
            return false;
        time.sum = id;
        if (s->options->keeps_times && !vec_push(&s->times, err, time))
            return false;
    }
    return true;
}

/* No sample depends on this event, so damage to it is not reported. */
static COLD void read_command(struct summing *s, whet_jfr_value information)
{
    whet_status before = s->chunk->damage.status;
    s->out->command = jfr_get_string(s->chunk, information, "javaArguments");
    s->chunk->damage.status = before;
}

static bool sum_events(struct summing *s, whet_error *err)
{
    struct jfr_chunk *chunk = s->chunk;
    bool has_limits = s->since > INT64_MIN || s->until < INT64_MAX;
    bool needs_times = has_limits || s->options->keeps_times;
    struct cursor events = jfr_chunk_from(chunk, JFR_HEADER_SIZE);
    for (struct jfr_event event; jfr_next_event(chunk, &events, &event);) {
        const whet_jfr_type *type = jfr_event_type(chunk, &event);
        struct event_plan *plan = type ? s->plans[type - chunk->types.items] : NULL;
        if (!plan)
            continue;
        plan->count++;
        if (plan->measure.rank < s->rank) {
            if (unlikely(plan->describes_jvm))
                read_command(s, jfr_object(type, event.body));
            continue;
        }
        uint64_t by_role[ROLES] = {0};
        struct cursor c = jfr_cursor(event.body);
        jfr_pick(&plan->picks, &c, by_role);
        if (unlikely(c.failed)) {
            jfr_note_damage(chunk, event.body.data, "a %.*s is cut short, and was dropped",
                            BYTES(type->name));
            continue;
        }
        uint64_t weight = weight_of(s, plan, by_role);
        if (unlikely(plan->counts_losses)) {
            s->lost = saturating_add(s->lost, weight);
            continue;
        }
        s->rank = plan->measure.rank;
        int64_t time = needs_times ? jfr_time_of_ticks(&chunk->clock, (int64_t)by_role[TIME]) : 0;
        if (has_limits && (time < s->since || time >= s->until)) {
            s->out->out_of_range++;
            continue;
        }
        struct waiting_event *waiting = &s->waiting[s->waiting_count++];
        *waiting = (struct waiting_event){
            .sum = {.plan = plan,
                    .thread = by_role[THREAD],
                    .stack = by_role[STACK],
                    .detail = by_role[DETAIL],
                    .weight = weight,
                    .count = 1},
            .time = time,
            .hash = hash_pair(by_role[STACK] + (uintptr_t)plan,
                              by_role[THREAD] + by_role[DETAIL] * (hash_seed | 1))};
        table_prefetch(&s->index, waiting->hash);
        if (s->waiting_count == COUNT_OF(s->waiting) && !add_waiting(s, err))
            return false;
    }
    return add_waiting(s, err);
}

static whet_jfr_value value_of(struct summing *s, const struct sum *sum, enum role role)
{
    const struct jfr_field *field = sum->plan->fields[role];
    uint64_t key = role == THREAD ? sum->thread : role == STACK ? sum->stack : sum->detail;
    return field ? *jfr_pooled(s->chunk, field->type, key) : jfr_null;
}

static unsigned state_of(struct summing *s, const struct sum *sum)
{
    struct event_plan *plan = sum->plan;
    if (!plan->has_last_state || plan->last_state_key != sum->detail) {
        plan->has_last_state = true;
        plan->last_state_key = sum->detail;
        plan->last_state = jfr_state_of(s->chunk, value_of(s, sum, DETAIL));
    }
    return plan->last_state;
}

static unsigned choose_states(struct summing *s)
{
    unsigned present = 0;
    for (size_t i = 0; i < s->sums.count; i++)
        if (s->sums.data[i].plan->has_states)
            present |= state_of(s, &s->sums.data[i]);
    return jfr_states_for(s->chunk, s->options->event, present);
}

static bool add_events(struct summing *s, unsigned states, whet_error *err)
{
    struct profile *profile = s->out->profile;
    for (size_t i = 0; i < s->chunk->types.count; i++) {
        struct event_plan *plan = s->plans[i];
        const whet_jfr_type *type = &s->chunk->types.items[i];
        if (!plan || plan->counts_losses || plan->describes_jvm || !plan->count)
            continue;
        if (plan->has_states && (states & JFR_SLEEPING))
            plan->measure.kind = PROFILE_EVENT_WALL;
        if (!profile_declare_event(profile, type->name, plan->measure.kind,
                                   weight_unit_of(plan->measure.unit), &plan->event, err))
            return false;
        struct profile_event *event = &profile->events.data[plan->event];
        event->samples = saturating_add(event->samples, plan->count);
        if (jfr_type_is(type, "CPUTimeSample"))
            event->lost = saturating_add(event->lost, s->lost);
        if (plan->has_states && !states)
            continue;
        if (plan->measure.rank > s->out->best.rank) {
            s->out->best = plan->measure;
            s->out->best_type = type;
        }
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

static bool is_wanted(struct summing *s, const struct sum *sum, unsigned states)
{
    const struct event_plan *plan = sum->plan;
    if (plan->measure.rank < s->rank)
        return false;
    if (plan->has_states) {
        unsigned state = state_of(s, sum) & states;
        s->out->sleeping += state == JFR_SLEEPING ? sum->count : 0;
        return state;
    }
    return !plan->measure.group || !jfr_type_is(plan->picks.type, "ThreadPark") ||
           jfr_is_lock_class(jfr_get_string(s->chunk, value_of(s, sum, DETAIL), "name"));
}

/* Some wanted sums, on their way into the profile. */
struct adder {
    struct jfr_stacks stacks;
    struct stack_batch paths;
    size_t count;
    size_t indexes[STACK_BATCH_PATHS]; /* In `sums`. */
    whet_jfr_type *types[STACK_BATCH_PATHS];
    uint64_t keys[STACK_BATCH_PATHS];
    /* Their stack traces, whose `note` is the profile's stack, once that is known. */
    struct jfr_entry *traces[STACK_BATCH_PATHS];
    struct profile_sample samples[STACK_BATCH_PATHS];
    VEC(uint32_t) labels; /* For each id of a thread: its labels plus one, or 0. */
    const whet_jfr_type *thread_type;
    /* For each sum, if times are kept: the profile's sum plus one, or 0 if it is not wanted. */
    uint32_t *ids;
};

static bool find_stacks(struct adder *a, whet_error *err)
{
    size_t owners[STACK_BATCH_PATHS];
    jfr_pool_find_all(a->stacks.chunk, a->types, a->keys, a->count, a->traces);
    for (size_t i = 0; i < a->count; i++) {
        a->samples[i].stack = a->traces[i] ? a->traces[i]->note : 0;
        if (!a->samples[i].stack) {
            owners[a->paths.count] = i;
            if (!jfr_stacks_add_path(&a->stacks, a->types[i], a->traces[i], &a->paths, err))
                return false;
        }
        if (i + 1 < a->count && !stack_batch_is_full(&a->paths))
            continue;
        if (!stack_batch_intern(&a->paths, a->stacks.profile, err))
            return false;
        for (size_t k = 0; k < a->paths.count; k++) {
            uint32_t stack = a->samples[owners[k]].stack = stack_batch_get(&a->paths, k);
            if (a->traces[owners[k]])
                a->traces[owners[k]]->note = stack;
        }
        stack_batch_clear(&a->paths);
    }
    return true;
}

static bool find_labels(struct adder *a, whet_jfr_value thread, uint32_t *labels, whet_error *err)
{
    a->thread_type = a->thread_type ? a->thread_type : thread.type;
    if (!thread.id || thread.type != a->thread_type)
        return jfr_stacks_labels(&a->stacks, thread, labels, err);
    if (!vec_extend(&a->labels, (size_t)thread.id + 1, err))
        return false;
    if (a->labels.data[thread.id])
        *labels = a->labels.data[thread.id] - 1;
    else if (!jfr_stacks_labels(&a->stacks, thread, labels, err))
        return false;
    a->labels.data[thread.id] = *labels + 1;
    return true;
}

static bool add_some(struct summing *s, struct adder *a, whet_error *err)
{
    if (!find_stacks(a, err))
        return false;
    for (size_t i = 0; i < a->count; i++) {
        const struct sum *sum = &s->sums.data[a->indexes[i]];
        struct profile_sample *sample = &a->samples[i];
        if (!find_labels(a, value_of(s, sum, THREAD), &sample->labels, err) ||
            (s->options->classes && sum->plan->measure.class &&
             !jfr_stacks_add_class(&a->stacks, value_of(s, sum, DETAIL), &sample->stack, err)))
            return false;
        profile_prefetch_sum(a->stacks.profile, sample);
    }
    for (size_t i = 0; i < a->count; i++) {
        uint32_t id;
        if (!profile_add_to_sum(a->stacks.profile, a->samples[i], &id, err))
            return false;
        if (s->times.count)
            a->ids[a->indexes[i]] = id + 1;
    }
    a->count = 0;
    return true;
}

static bool add_samples(struct summing *s, unsigned states, whet_error *err)
{
    struct profile *profile = s->out->profile;
    AUTO_FREE uint32_t *ids = heap_new(uint32_t, s->times.count ? s->sums.count : 0, err);
    struct adder a = {.stacks = {.profile = profile,
                                 .chunk = s->chunk,
                                 .inline_frames = s->options->inline_frames},
                      .ids = ids};
    bool ok = ids;
    for (size_t i = 0; ok && i < s->sums.count; i++) {
        const struct sum *sum = &s->sums.data[i];
        if (!is_wanted(s, sum, states))
            continue;
        s->out->kept += sum->count;
        const struct jfr_field *field = sum->plan->fields[STACK];
        a.indexes[a.count] = i;
        a.types[a.count] = field ? field->type : NULL;
        a.keys[a.count] = sum->stack;
        a.samples[a.count++] = (struct profile_sample){
            .event = sum->plan->event, .weight = sum->weight, .count = sum->count};
        ok = a.count < STACK_BATCH_PATHS || add_some(s, &a, err);
    }
    ok = ok && add_some(s, &a, err);
    for (size_t i = 0; ok && i < s->times.count; i++) {
        struct profile_time time = s->times.data[i];
        if (ids[time.sum]) {
            time.sum = ids[time.sum] - 1;
            ok = vec_push(&profile->times, err, time);
        }
    }
    jfr_stacks_free(&a.stacks);
    stack_batch_free(&a.paths);
    vec_free(&a.labels);
    return ok;
}

static int64_t resolve_moment(struct load_moment moment, int64_t start, int64_t otherwise)
{
    if (!moment.is_given)
        return otherwise;
    return jfr_saturate((jfr_nanoseconds)moment.nanoseconds + (moment.is_relative ? start : 0));
}

bool jfr_samples_add(struct jfr_samples *samples, struct jfr_chunk *chunk,
                     const struct load_options *options, int64_t start, whet_error *err)
{
    struct summing s = {
        .options = options,
        .chunk = chunk,
        .out = samples,
        .plans = arena_new(&chunk->arena, struct event_plan *, chunk->types.count, err),
        .since = resolve_moment(options->since, start, INT64_MIN),
        .until = resolve_moment(options->until, start, INT64_MAX),
        .rank = 1,
    };
    bool ok = s.plans;
    for (size_t i = 0; ok && i < chunk->types.count; i++)
        ok = plan_events(&s, i, err);
    ok = ok && sum_events(&s, err);
    unsigned states = ok ? choose_states(&s) : 0;
    ok = ok && add_events(&s, states, err) && add_samples(&s, states, err);
    vec_free(&s.sums);
    vec_free(&s.times);
    table_free(&s.index);
    return ok;
}
