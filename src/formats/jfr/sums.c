/* SPDX-License-Identifier: MIT
 * Sums a chunk's events by the pool keys of their thread, stack and class. Only then does it look
 * up each distinct stack. */
#include "formats/jfr/sums.h"

enum {
    AT_ONCE = 128,
    RECENT_BITS = 11,
    TRACES_AHEAD = 2,
    PREFETCHED = 1024, /* The processor fetches the rest of a long trace ahead by itself. */
};

/* An event that waits while the slot of its sum is fetched. */
struct waiting_event {
    struct jfr_sum sum;
    int64_t time;
    uint32_t hash;
};

/* An event that was seen lately, by its fields after the time. `sum` counts its repeats. */
struct recent_event {
    struct jfr_encoded encoded;
    struct jfr_sum sum;
};

struct summing {
    const struct load_options *options;
    struct jfr_chunk *chunk;
    struct jfr_sums *out;
    int64_t since, until;
    uint8_t rank; /* The highest so far. Events of a lower rank are only counted. */
    struct table index;
    struct recent_event *recent; /* NULL if each event's time matters. */
    struct waiting_event waiting[AT_ONCE];
    size_t waiting_count;
};

static bool has_limits(const struct summing *s)
{
    return s->since > INT64_MIN || s->until < INT64_MAX;
}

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
    struct jfr_plan *plan = s->out->plans[index] =
        arena_new(&s->chunk->arena, struct jfr_plan, 1, err);
    if (!plan || !jfr_picks_open(&plan->picks, s->chunk, type, err))
        return false;
    plan->measure = measure;
    plan->counts_losses = counts_losses;
    plan->describes_jvm = describes_jvm;
    plan->has_states = jfr_type_is(type, "ExecutionSample");
    const char *names[JFR_ROLES] = {
        [JFR_ROLE_TIME] = "startTime",
        [JFR_ROLE_THREAD] =
            jfr_find_field(type, bytes_of("sampledThread")) ? "sampledThread" : "eventThread",
        [JFR_ROLE_STACK] = "stackTrace",
        [JFR_ROLE_DETAIL] = plan->has_states ? "state" : measure.class,
        [JFR_ROLE_WEIGHT] = measure.weight,
        [JFR_ROLE_FALLBACK_WEIGHT] = measure.fallback_weight,
    };
    for (enum jfr_role role = JFR_ROLE_TIME; role < JFR_ROLES; role++)
        plan->fields[role] =
            jfr_picks_add(&plan->picks, names[role],
                          role >= JFR_ROLE_THREAD && role <= JFR_ROLE_DETAIL, (uint8_t)role);
    plan->can_repeat = !counts_losses && !plan->fields[JFR_ROLE_WEIGHT] && plan->picks.count > 1 &&
                       plan->fields[JFR_ROLE_TIME] == type->fields &&
                       jfr_picks_are_integers(&plan->picks);
    return true;
}

static uint64_t weight_of(const struct summing *s, const struct jfr_plan *plan,
                          const uint64_t *by_role)
{
    const struct jfr_field *field = plan->fields[JFR_ROLE_WEIGHT];
    if (!field)
        return 1;
    int64_t weight = (int64_t)(by_role[JFR_ROLE_WEIGHT] ? by_role[JFR_ROLE_WEIGHT]
                                                        : by_role[JFR_ROLE_FALLBACK_WEIGHT]);
    if (field->unit)
        weight = jfr_saturate(jfr_convert_time(&s->chunk->clock, field->unit, weight));
    return (uint64_t)MAX(weight, 0);
}

static ALWAYS_INLINE bool add_to_sum(struct summing *s, const struct waiting_event *event,
                                     uint32_t *id, whet_error *err)
{
    const struct jfr_sum *key = &event->sum;
    for (struct table_probe p = table_find(&s->index, event->hash); table_next(&p, id);) {
        struct jfr_sum *sum = &s->out->items.data[*id];
        if (likely(sum->stack == key->stack && sum->thread == key->thread &&
                   sum->detail == key->detail && sum->plan == key->plan)) {
            sum->weight = saturating_add(sum->weight, key->weight);
            sum->count += key->count;
            return true;
        }
    }
    return table_append(&s->index, event->hash, &s->out->items, id, err, *key);
}

static bool add_waiting(struct summing *s, whet_error *err)
{
    size_t count = s->waiting_count;
    uint32_t id;
    s->waiting_count = 0;
    for (size_t i = 0; s->out->items.count && i < count; i++) {
        const struct jfr_sum *sum = &s->out->items.data[table_guess(&s->index, s->waiting[i].hash)];
        prefetch(&sum->plan);
        prefetch(&sum->count);
    }
    for (const struct waiting_event *e = s->waiting; e < s->waiting + count; e++) {
        struct profile_time time = {.time = (uint64_t)e->time, .weight = e->sum.weight};
        if (!add_to_sum(s, e, &id, err))
            return false;
        time.sum = id;
        if (s->options->keeps_times && !vec_push(&s->out->times, err, time))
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

static ALWAYS_INLINE bool add_later(struct summing *s, const struct jfr_sum *sum, int64_t time,
                                    whet_error *err)
{
    uint32_t hash =
        hash_pair(sum->stack + (uintptr_t)sum->plan, sum->thread + sum->detail * (hash_seed | 1));
    s->waiting[s->waiting_count++] =
        (struct waiting_event){.sum = *sum, .time = time, .hash = hash};
    table_prefetch(&s->index, hash);
    return s->waiting_count < AT_ONCE || add_waiting(s, err);
}

static ALWAYS_INLINE bool add_repeats(struct summing *s, struct recent_event *recent,
                                      whet_error *err)
{
    recent->sum.weight = recent->sum.count;
    return recent->sum.count == 0 || add_later(s, &recent->sum, 0, err);
}

/* `recent` is optional. It gets the event, and gives up the repeats that it has. */
static bool add_event(struct summing *s, struct jfr_plan *plan, whet_bytes body,
                      struct recent_event *recent, struct jfr_encoded encoded, whet_error *err)
{
    uint64_t by_role[JFR_ROLES] = {0};
    struct cursor c = jfr_cursor(body);
    jfr_pick(&plan->picks, &c, by_role);
    if (unlikely(c.failed)) {
        jfr_note_damage(s->chunk, body.data, "a %.*s is cut short, and was dropped",
                        BYTES(plan->picks.type->name));
        return true;
    }
    struct jfr_sum sum = {.plan = plan,
                          .thread = by_role[JFR_ROLE_THREAD],
                          .stack = by_role[JFR_ROLE_STACK],
                          .detail = by_role[JFR_ROLE_DETAIL],
                          .weight = weight_of(s, plan, by_role),
                          .count = 1};
    if (unlikely(plan->counts_losses)) {
        s->out->lost = saturating_add(s->out->lost, sum.weight);
        return true;
    }
    s->rank = plan->measure.rank;
    int64_t time =
        s->recent ? 0 : jfr_time_of_ticks(&s->chunk->clock, (int64_t)by_role[JFR_ROLE_TIME]);
    if (has_limits(s) && (time < s->since || time >= s->until)) {
        s->out->out_of_range++;
        return true;
    }
    if (recent) {
        if (!add_repeats(s, recent, err))
            return false;
        *recent = (struct recent_event){.encoded = encoded, .sum = sum};
        recent->sum.count = 0;
    }
    return add_later(s, &sum, time, err);
}

/* The slot of the cache for an event, or NULL. */
static ALWAYS_INLINE struct recent_event *find_recent(const struct summing *s,
                                                      const struct jfr_plan *plan, whet_bytes body,
                                                      struct jfr_encoded *encoded)
{
    size_t time_size = jfr_integer_size(jfr_word(body.data));
    if (!s->recent || !plan->can_repeat || time_size > body.size)
        return NULL;
    struct cursor c = jfr_cursor((whet_bytes){body.data + time_size, body.size - time_size});
    if (!jfr_encoded_peek(&c, plan->picks.count - 1, encoded))
        return NULL;
    return &s->recent[jfr_encoded_slot(*encoded, RECENT_BITS)];
}

static bool sum_events(struct summing *s, whet_error *err)
{
    struct jfr_chunk *chunk = s->chunk;
    struct cursor events = jfr_chunk_from(chunk, JFR_HEADER_SIZE);
    for (struct jfr_event event; jfr_next_event(chunk, &events, &event);) {
        const whet_jfr_type *type = jfr_event_type(chunk, &event);
        struct jfr_plan *plan = type ? s->out->plans[type - chunk->types.items] : NULL;
        if (!plan)
            continue;
        plan->count++;
        if (plan->measure.rank < s->rank) {
            if (unlikely(plan->describes_jvm))
                read_command(s, jfr_object(type, event.body));
            continue;
        }
        struct jfr_encoded encoded = {{0}};
        struct recent_event *recent = find_recent(s, plan, event.body, &encoded);
        if (recent && jfr_encoded_equal(recent->encoded, encoded) && recent->sum.plan == plan)
            recent->sum.count++;
        else if (!add_event(s, plan, event.body, recent, encoded, err))
            return false;
    }
    for (size_t i = 0; s->recent && i < 1 << RECENT_BITS; i++)
        if (!add_repeats(s, &s->recent[i], err))
            return false;
    return add_waiting(s, err);
}

whet_jfr_value jfr_sum_value(struct jfr_chunk *chunk, const struct jfr_sum *sum, enum jfr_role role)
{
    const struct jfr_field *field = sum->plan->fields[role];
    uint64_t key = role == JFR_ROLE_THREAD ? sum->thread : sum->detail;
    return field ? *jfr_pooled(chunk, field->type, key) : jfr_null;
}

static unsigned state_of(struct summing *s, const struct jfr_sum *sum)
{
    struct jfr_plan *plan = sum->plan;
    if (!plan->has_last_state || plan->last_state_key != sum->detail) {
        plan->has_last_state = true;
        plan->last_state_key = sum->detail;
        plan->last_state = jfr_state_of(s->chunk, jfr_sum_value(s->chunk, sum, JFR_ROLE_DETAIL));
    }
    return plan->last_state;
}

static unsigned choose_states(struct summing *s)
{
    unsigned present = 0;
    for (size_t i = 0; i < s->out->items.count; i++)
        if (s->out->items.data[i].plan->has_states)
            present |= state_of(s, &s->out->items.data[i]);
    return jfr_states_for(s->chunk, s->options->event, present);
}

static bool is_wanted(struct summing *s, const struct jfr_sum *sum)
{
    const struct jfr_plan *plan = sum->plan;
    if (plan->measure.rank < s->rank)
        return false;
    if (plan->has_states) {
        unsigned state = state_of(s, sum) & s->out->states;
        s->out->sleeping += state == JFR_SLEEPING ? sum->count : 0;
        return state;
    }
    return !plan->measure.group || !jfr_type_is(plan->picks.type, "ThreadPark") ||
           jfr_is_lock_class(
               jfr_get_string(s->chunk, jfr_sum_value(s->chunk, sum, JFR_ROLE_DETAIL), "name"));
}

static ALWAYS_INLINE void prefetch_trace(const struct jfr_entry *trace)
{
    if (!trace || trace->note)
        return;
    for (size_t at = 0; at < MIN(trace->bytes.size, (size_t)PREFETCHED); at += 64)
        prefetch(trace->bytes.data + at);
    prefetch(trace->bytes.data + trace->bytes.size);
}

/* Takes the sums from `*next` on, until it has found the paths of some wanted ones. */
static bool find_some_paths(struct summing *s, size_t *next, whet_error *err)
{
    struct jfr_sums *out = s->out;
    struct jfr_sum *sums[AT_ONCE];
    whet_jfr_type *types[AT_ONCE];
    uint64_t keys[AT_ONCE];
    struct jfr_entry *traces[AT_ONCE];
    size_t count = 0;
    for (; *next < out->items.count && count < AT_ONCE; ++*next) {
        struct jfr_sum *sum = sums[count] = &out->items.data[*next];
        const struct jfr_field *field = sum->plan->fields[JFR_ROLE_STACK];
        if (!(sum->is_wanted = is_wanted(s, sum)))
            continue;
        out->kept += sum->count;
        types[count] = field ? field->type : NULL;
        keys[count++] = sum->stack;
    }
    jfr_pool_find_all(s->chunk, types, keys, count, traces);
    for (size_t i = 0; i < count; i++) {
        prefetch_trace(traces[MIN(i + TRACES_AHEAD, count - 1)]);
        if (!jfr_traces_add(&out->traces, types[i], traces[i], &sums[i]->path, err))
            return false;
    }
    return true;
}

static int64_t resolve_moment(struct load_moment moment, int64_t start, int64_t otherwise)
{
    if (!moment.is_given)
        return otherwise;
    return jfr_saturate((jfr_nanoseconds)moment.nanoseconds + (moment.is_relative ? start : 0));
}

bool jfr_sums_make(struct jfr_sums *sums, struct jfr_chunk *chunk,
                   const struct load_options *options, int64_t start, whet_error *err)
{
    /* A copy, as the sums of several workers may share a line of the cache. */
    struct jfr_sums out = {.chunk = chunk,
                           .plans =
                               arena_new(&chunk->arena, struct jfr_plan *, chunk->types.count, err),
                           .traces = {.chunk = chunk, .inline_frames = options->inline_frames}};
    struct summing s = {.options = options,
                        .chunk = chunk,
                        .out = &out,
                        .since = resolve_moment(options->since, start, INT64_MIN),
                        .until = resolve_moment(options->until, start, INT64_MAX),
                        .rank = 1};
    bool ok = out.plans && (has_limits(&s) || options->keeps_times ||
                            (s.recent = heap_new(struct recent_event, 1 << RECENT_BITS, err)));
    for (size_t i = 0; ok && i < chunk->types.count; i++)
        ok = plan_events(&s, i, err);
    ok = ok && sum_events(&s, err);
    table_free(&s.index);
    free(s.recent);
    out.states = ok ? choose_states(&s) : 0;
    for (size_t next = 0; ok && next < out.items.count;)
        ok = find_some_paths(&s, &next, err);
    jfr_traces_finish(&out.traces);
    *sums = out;
    return ok;
}

void jfr_sums_free(struct jfr_sums *sums)
{
    vec_free(&sums->items);
    vec_free(&sums->times);
    jfr_traces_free(&sums->traces);
    *sums = (struct jfr_sums){0};
}
