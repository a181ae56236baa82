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
    bool is_cacheable; /* Events weigh 1, start with their time, and go on with integers. */
    uint64_t count;
    uint32_t event; /* In the profile. */
};

struct sum {
    const struct event_plan *plan;
    uint64_t thread, stack, detail; /* Pool keys. */
    uint64_t weight, count;
};

enum {
    RECENT_BITS = 15,
};

/* Counts repeats of an event by its encoded fields, without decoding. flush_repeats() adds the
 * count to the event's sum. */
struct recent {
    struct jfr_encoded encoded;
    const struct event_plan *plan;
    uint32_t sum, repeats;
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
    struct recent *recent;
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
    plan->is_cacheable = !plan->fields[WEIGHT] && !counts_losses &&
                         plan->fields[TIME] == type->fields &&
                         jfr_picks_are_integers(&plan->picks, 1);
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

static bool add_to_sum(struct summing *s, struct sum key, uint32_t *id, whet_error *err)
{
    uint32_t hash =
        hash_pair(key.stack + (uintptr_t)key.plan, key.thread + key.detail * (hash_seed | 1));
    for (struct table_probe p = table_find(&s->index, hash); table_next(&p, id);) {
        struct sum *sum = &s->sums.data[*id];
        if (sum->stack == key.stack && sum->thread == key.thread && sum->detail == key.detail &&
            sum->plan == key.plan) {
            sum->weight = saturating_add(sum->weight, key.weight);
            sum->count++;
            return true;
        }
    }
    return table_append(&s->index, hash, &s->sums, id, err, key);
}

static void flush_repeats(struct summing *s, const struct recent *recent)
{
    if (recent->repeats) {
        s->sums.data[recent->sum].weight += recent->repeats;
        s->sums.data[recent->sum].count += recent->repeats;
    }
}

/* The event's slot in the cache of repeats, or NULL if the event cannot be cached. */
static ALWAYS_INLINE struct recent *recent_for(struct summing *s, const struct event_plan *plan,
                                               whet_bytes body, struct jfr_encoded *encoded)
{
    struct cursor c = jfr_cursor(body);
    jfr_skip_integers(&c, 1);
    bool is_short = plan->is_cacheable && jfr_encoded_peek(&c, plan->picks.count - 1, encoded);
    return is_short ? &s->recent[jfr_encoded_slot(*encoded, 0, RECENT_BITS)] : NULL;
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
        struct jfr_encoded encoded = {{0}};
        struct recent *recent = needs_times ? NULL : recent_for(s, plan, event.body, &encoded);
        if (recent && recent->plan == plan && jfr_encoded_equal(recent->encoded, encoded) &&
            recent->repeats < UINT32_MAX) {
            recent->repeats++;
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
        uint32_t id;
        struct sum sum = {.plan = plan,
                          .thread = by_role[THREAD],
                          .stack = by_role[STACK],
                          .detail = by_role[DETAIL],
                          .weight = weight,
                          .count = 1};
        if (!add_to_sum(s, sum, &id, err))
            return false;
        if (needs_times && s->options->keeps_times &&
            !vec_push(&s->times, err,
                      (struct profile_time){.time = (uint64_t)time, .weight = weight, .sum = id}))
            return false;
        if (recent) {
            flush_repeats(s, recent);
            *recent = (struct recent){.encoded = encoded, .plan = plan, .sum = id};
        }
    }
    for (size_t i = 0; s->sums.count && i < 1 << RECENT_BITS; i++)
        flush_repeats(s, &s->recent[i]);
    return true;
}

static whet_jfr_value value_of(struct summing *s, const struct sum *sum, enum role role)
{
    const struct jfr_field *field = sum->plan->fields[role];
    uint64_t key = role == THREAD ? sum->thread : role == STACK ? sum->stack : sum->detail;
    return field ? *jfr_pooled(s->chunk, field->type, key) : jfr_null;
}

static unsigned choose_states(struct summing *s)
{
    unsigned present = 0;
    for (size_t i = 0; i < s->sums.count; i++)
        if (s->sums.data[i].plan->has_states)
            present |= jfr_state_of(s->chunk, value_of(s, &s->sums.data[i], DETAIL));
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
        unsigned state = jfr_state_of(s->chunk, value_of(s, sum, DETAIL)) & states;
        s->out->sleeping += state == JFR_SLEEPING ? sum->count : 0;
        return state;
    }
    return !plan->measure.group || !jfr_type_is(plan->picks.type, "ThreadPark") ||
           jfr_is_lock_class(jfr_get_string(s->chunk, value_of(s, sum, DETAIL), "name"));
}

/* One more than the profile's id for each entry of a pool; 0 for an entry not yet interned. */
struct memo {
    const whet_jfr_type *type;
    VEC(uint32_t) ids;
};

static bool intern_once(struct memo *memo, struct jfr_stacks *stacks, whet_jfr_value value,
                        bool (*make)(struct jfr_stacks *, whet_jfr_value, uint32_t *, whet_error *),
                        uint32_t *id, whet_error *err)
{
    memo->type = memo->type ? memo->type : value.type;
    if (!value.id || value.type != memo->type)
        return make(stacks, value, id, err);
    if (!vec_extend(&memo->ids, (size_t)value.id + 1, err))
        return false;
    if (memo->ids.data[value.id])
        *id = memo->ids.data[value.id] - 1;
    else if (!make(stacks, value, id, err))
        return false;
    memo->ids.data[value.id] = *id + 1;
    return true;
}

static bool add_samples(struct summing *s, unsigned states, whet_error *err)
{
    CLEANUP(jfr_stacks_free)
    struct jfr_stacks stacks = {
        .profile = s->out->profile, .chunk = s->chunk, .inline_frames = s->options->inline_frames};
    struct memo traces = {0}, threads = {0};
    /* For each sum, if times are kept: the profile's sum plus one, or 0 if it is not wanted. */
    AUTO_FREE uint32_t *ids = heap_new(uint32_t, s->times.count ? s->sums.count : 0, err);
    bool ok = ids;
    for (size_t i = 0; ok && i < s->sums.count; i++) {
        const struct sum *sum = &s->sums.data[i];
        if (!is_wanted(s, sum, states))
            continue;
        s->out->kept += sum->count;
        uint32_t id;
        struct profile_sample sample = {
            .event = sum->plan->event, .weight = sum->weight, .count = sum->count};
        ok = intern_once(&traces, &stacks, value_of(s, sum, STACK), jfr_stacks_intern,
                         &sample.stack, err) &&
             intern_once(&threads, &stacks, value_of(s, sum, THREAD), jfr_stacks_labels,
                         &sample.labels, err) &&
             (!s->options->classes || !sum->plan->measure.class ||
              jfr_stacks_add_class(&stacks, value_of(s, sum, DETAIL), &sample.stack, err)) &&
             profile_add_to_sum(stacks.profile, sample, &id, err);
        if (ok && s->times.count)
            ids[i] = id + 1;
    }
    for (size_t i = 0; ok && i < s->times.count; i++) {
        struct profile_time time = s->times.data[i];
        if (ids[time.sum]) {
            time.sum = ids[time.sum] - 1;
            ok = vec_push(&stacks.profile->times, err, time);
        }
    }
    vec_free(&traces.ids);
    vec_free(&threads.ids);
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
        .recent = arena_new(&chunk->arena, struct recent, 1 << RECENT_BITS, err),
    };
    bool ok = s.plans && s.recent;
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
