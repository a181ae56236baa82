/* SPDX-License-Identifier: MIT
 * Files each frame's caller by place and by signature. Consecutive samples share most frames, so
 * each frame of the last sample remembers where it was filed. */
#include "unwind/sightings.h"

#include "base/sort.h"
#include "unwind/sites.h"

enum {
    SIGNATURE_POINTERS = 3,
    LONGEST_SIGNATURE = 8, /* In frames. */
    SIZE_LIMIT = 16 << 20,
    CACHE_LINE = 64,
    LASTING_NANOSECONDS = 4000000,
    KEPT_RUN_NANOSECONDS = 2000000000, /* Longer than a sample waits to be stitched. */
};

#define UNFILED UINT32_MAX

struct filed_frame {
    struct unwind_frame frame;
    uint64_t signature, place_key;
    uint32_t place, call; /* Indexes, or UNFILED. */
    bool is_wanted;       /* Its caller is to be filed. */
    bool was_gone;        /* The last sample showed that there was no such frame. */
};

/* Keys are compared only by their 64 bits. Not hash_pair(), whose values differ between runs. */
static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

size_t sightings_signature_length(const struct unwind_frame *frames, size_t index)
{
    unsigned pointers = 0;
    for (size_t i = 0; i < LONGEST_SIGNATURE && i <= index && frames[index - i].has_mark; i++) {
        pointers |= frames[index - i].pointers;
        if (has_pointers(pointers, SIGNATURE_POINTERS))
            return i + 1;
    }
    return 0;
}

/* 0 if the frame has none. */
static uint64_t signature_of(const struct unwind_frame *frames, size_t index)
{
    size_t length = sightings_signature_length(frames, index);
    uint64_t hash = mix(0, frames[index].sp);
    for (size_t i = 0; i < length; i++)
        hash = mix(hash, frames[index - i].pc ^ (uint64_t)frames[index - i].mark << 32);
    return length ? hash | 1 : 0;
}

static uint64_t place_key_in(const struct unwind_target *target, struct unwind_code *code,
                             const struct unwind_frame *frame)
{
    struct frame_shape shape = site_shape_of_frame(target, code, frame);
    return mix(mix(shape.frame_size != 0, shape.function), frame->sp + shape.frame_size);
}

static uint64_t place_key(const struct unwind_target *target, const struct unwind_frame *frame)
{
    return place_key_in(target, &(struct unwind_code){0}, frame);
}

void sightings_name_places(const struct unwind_target *target, const struct unwind_frame *frames,
                           size_t count, uint64_t *keys)
{
    struct unwind_code code = {0};
    for (size_t i = 0; i < count; i++)
        keys[i] = place_key_in(target, &code, &frames[i]);
}

/* The key is the first member of each item. */
static uint32_t find_key(const struct table *index, const void *items, size_t item_size,
                         uint64_t key)
{
    struct table_probe probe = table_find(index, hash_pair(key, 0));
    for (uint32_t id; table_next(&probe, &id);)
        if (*(const uint64_t *)((const uint8_t *)items + id * item_size) == key)
            return id;
    return UNFILED;
}

static uint32_t find_place(const struct sightings *s, uint64_t key)
{
    return find_key(&s->place_index, s->places.data, sizeof *s->places.data, key);
}

static uint32_t find_call(const struct sightings *s, uint64_t key)
{
    return key ? find_key(&s->call_index, s->calls.data, sizeof *s->calls.data, key) : UNFILED;
}

struct place *sightings_find_place(const struct sightings *s, const struct unwind_target *target,
                                   const struct unwind_frame *frame)
{
    uint32_t id = find_place(s, place_key(target, frame));
    return id == UNFILED ? NULL : &s->places.data[id];
}

struct signed_call *sightings_find_call(const struct sightings *s,
                                        const struct unwind_frame *frames, size_t index)
{
    uint32_t id = find_call(s, signature_of(frames, index));
    return id == UNFILED ? NULL : &s->calls.data[id];
}

static bool same_call(const struct unwind_frame *a, const struct unwind_frame *b)
{
    return a->pc == b->pc && a->sp == b->sp;
}

static bool same_mark(const struct unwind_frame *a, const struct unwind_frame *b)
{
    return a->mark == b->mark && a->has_mark == b->has_mark;
}

struct sighting *place_run_around(struct place *place, uint64_t time)
{
    struct sighting *run = &place->latest;
    for (size_t i = place->earlier.count; run->first > time && i > 0;)
        run = &place->earlier.data[--i];
    return run->caller.has_mark && run->first <= time && time <= run->last ? run : NULL;
}

static bool is_recent(const struct sighting *run, const struct sighting *seen)
{
    return seen->first - run->last < KEPT_RUN_NANOSECONDS;
}

static bool start_run(struct place *place, const struct sighting *seen, whet_error *err)
{
    struct sighting *runs = place->earlier.data, ended = place->latest;
    size_t count = place->earlier.count;
    for (size_t i = same_call(&ended.caller, &seen->caller) ? count : 0;
         i < count && !place->marks_mislead; i++)
        place->marks_mislead = same_mark(&runs[i].caller, &seen->caller);
    if (count && !(is_recent(&runs[0], seen) && is_recent(&runs[count - 1], seen))) {
        place->earlier.count = 0;
        for (size_t i = 0; i < count; i++)
            if (is_recent(&runs[i], seen))
                runs[place->earlier.count++] = runs[i];
    }
    place->marks_mislead |= same_mark(&ended.caller, &seen->caller);
    place->changes += ended.caller.has_mark;
    place->latest = *seen;
    return ended.last - ended.first < LASTING_NANOSECONDS || vec_push(&place->earlier, err, ended);
}

static bool update_place(struct place *place, const struct sighting *seen, whet_error *err)
{
    bool is_same_call = same_call(&place->latest.caller, &seen->caller);
    place->used = MAX(place->used, seen->last);
    place->first_seen = MIN(place->first_seen, seen->first);
    place->last_seen = MAX(place->last_seen, seen->last);
    place->has_many_callers |= !is_same_call;
    if (!seen->caller.has_mark)
        return true;
    if (!is_same_call || !same_mark(&place->latest.caller, &seen->caller))
        return start_run(place, seen, err);
    place->latest.last = seen->last;
    return true;
}

static bool file_by_place(struct sightings *s, struct filed_frame *filed,
                          const struct sighting *seen, whet_error *err)
{
    uint64_t key = filed->place_key;
    if (filed->place == UNFILED && (filed->place = find_place(s, key)) == UNFILED)
        return table_append(&s->place_index, hash_pair(key, 0), &s->places, &filed->place, err,
                            (struct place){.key = key,
                                           .used = seen->last,
                                           .first_seen = seen->first,
                                           .last_seen = seen->last,
                                           .latest = *seen});
    return update_place(&s->places.data[filed->place], seen, err);
}

static bool file_by_signature(struct sightings *s, struct filed_frame *filed,
                              const struct sighting *seen, whet_error *err)
{
    uint64_t key = filed->signature;
    if (filed->call == UNFILED && (filed->call = find_call(s, key)) == UNFILED)
        return table_append(
            &s->call_index, hash_pair(key, 0), &s->calls, &filed->call, err,
            (struct signed_call){.key = key, .used = seen->last, .sighting = *seen});
    struct signed_call *call = &s->calls.data[filed->call];
    struct unwind_frame *caller = &call->sighting.caller;
    call->has_many_callers |= !same_call(caller, &seen->caller);
    call->recurs |= filed->was_gone;
    caller->has_mark &= caller->mark == seen->caller.mark;
    call->used = call->sighting.last = seen->last;
    return true;
}

/* The last sample's frame at `sp` or else the next further out, from `*next` on. NULL if that
 * sample did not show the stack so far. */
static const struct filed_frame *previous_at(const struct sightings *s, uint64_t sp, size_t *next)
{
    while (*next < s->previous.count && s->previous.data[*next].frame.sp < sp)
        ++*next;
    return *next < s->previous.count ? &s->previous.data[*next] : NULL;
}

void sightings_add_start_up(struct sightings *s, const struct unwind_frame *frames, size_t count)
{
    s->start_up_count = MIN(count, COUNT_OF(s->start_up));
    for (size_t i = 0; i < s->start_up_count; i++)
        s->start_up[i] = frames[count - 1 - i];
}

static bool is_timed(const struct seen_stack *stack)
{
    return stack->source == SEEN_IN_SAMPLE || stack->source == SEEN_IN_READ;
}

/* Filing a frame would wait for four misses of the cache in turn. So there are three passes over a
 * stack, and each starts the loads that the next needs. This one fills `s->current` with keys. */
static void find_keys(struct sightings *s, const struct unwind_target *target,
                      const struct seen_stack *stack)
{
    struct unwind_code code = {0};
    for (size_t i = stack->context, next = 0; i < stack->count; i++) {
        const struct unwind_frame *frame = &stack->frames[i];
        struct filed_frame *filed = &s->current.data[s->current.count++];
        *filed = (struct filed_frame){.frame = *frame, .place = UNFILED, .call = UNFILED};
        /* Leaves are too many to be worth filing. */
        if (frame->sp < stack->floor || i + 1 == stack->count ||
            (i == 0 && stack->source == SEEN_IN_SAMPLE))
            continue;
        filed->is_wanted = true;
        filed->signature = stack->source == SEEN_IN_REMAINS ? 0 : signature_of(stack->frames, i);
        const struct filed_frame *before = previous_at(s, frame->sp, &next);
        if (before && same_call(&before->frame, frame)) {
            filed->place = before->place;
            filed->call = before->signature == filed->signature ? before->call : UNFILED;
        }
        filed->was_gone = is_timed(stack) && before && before->frame.sp != frame->sp;
        if (filed->signature && filed->call == UNFILED)
            table_prefetch(&s->call_index, hash_pair(filed->signature, 0));
        if (filed->place != UNFILED)
            continue;
        filed->place_key = stack->places ? stack->places[i] : place_key_in(target, &code, frame);
        table_prefetch(&s->place_index, hash_pair(filed->place_key, 0));
    }
}

static ALWAYS_INLINE void prefetch_item(const struct table *index, const void *items,
                                        size_t item_size, uint64_t key)
{
    struct table_probe probe = table_find(index, hash_pair(key, 0));
    uint32_t id;
    if (!table_next(&probe, &id))
        return;
    const uint8_t *item = (const uint8_t *)items + id * item_size;
    for (size_t at = 0; at < item_size; at += CACHE_LINE)
        __builtin_prefetch(item + at);
    __builtin_prefetch(item + item_size - 1);
}

static void prefetch_items(const struct sightings *s)
{
    for (size_t i = 0; i < s->current.count; i++) {
        const struct filed_frame *filed = &s->current.data[i];
        if (filed->signature && filed->call == UNFILED)
            prefetch_item(&s->call_index, s->calls.data, sizeof *s->calls.data, filed->signature);
        if (filed->is_wanted && filed->place == UNFILED)
            prefetch_item(&s->place_index, s->places.data, sizeof *s->places.data,
                          filed->place_key);
    }
}

static bool file_callers(struct sightings *s, const struct seen_stack *stack, whet_error *err)
{
    for (size_t i = stack->context; i < stack->count; i++) {
        struct filed_frame *filed = &s->current.data[i - stack->context];
        if (!filed->is_wanted)
            continue;
        struct sighting seen = {.caller = stack->frames[i + 1],
                                .first = stack->time,
                                .last = stack->time,
                                .is_root = stack->is_whole && i + 2 == stack->count};
        if (filed->signature && !file_by_signature(s, filed, &seen, err))
            return false;
        seen.caller.has_mark &= is_timed(stack);
        if (!file_by_place(s, filed, &seen, err))
            return false;
        s->places.data[filed->place].reads += stack->source == SEEN_IN_REMAINS;
    }
    return true;
}

bool sightings_add(struct sightings *s, const struct unwind_target *target,
                   const struct seen_stack *stack, whet_error *err)
{
    s->current.count = 0;
    if ((sightings_size(s) > SIZE_LIMIT && !sightings_shrink(s, err)) ||
        !vec_reserve(&s->current, stack->count, err))
        return false;
    if (stack->is_whole)
        sightings_add_start_up(s, stack->frames, stack->count);
    s->has_reads |= stack->source != SEEN_IN_SAMPLE;
    find_keys(s, target, stack);
    prefetch_items(s);
    if (!file_callers(s, stack, err))
        return false;
    if (stack->source == SEEN_IN_SAMPLE) {
        __typeof__(s->previous) spare = s->previous;
        s->previous = s->current;
        s->current = spare;
    }
    return true;
}

size_t sightings_shared_with_last(const struct sightings *s, const struct unwind_frame *frames,
                                  size_t count, size_t *end)
{
    const struct filed_frame *last = s->previous.data;
    size_t ours = count, theirs = s->previous.count, shared = 0;
    while (ours && theirs && last[theirs - 1].frame.sp > frames[count - 1].sp)
        theirs--;
    while (ours && theirs && frames[ours - 1].sp > last[s->previous.count - 1].frame.sp)
        ours--;
    *end = ours;
    for (; shared < MIN(ours, theirs); shared++) {
        if (!frames_are_equal(&frames[ours - 1 - shared], &last[theirs - 1 - shared].frame))
            break;
    }
    return shared;
}

bool sightings_last_had_place(const struct sightings *s, const struct unwind_target *target,
                              const struct unwind_frame *frame)
{
    for (size_t i = s->previous.count; i-- > 0;)
        if (s->previous.data[i].frame.sp == frame->sp)
            return place_key(target, &s->previous.data[i].frame) == place_key(target, frame);
    return false;
}

size_t sightings_size(const struct sightings *s)
{
    return s->places.count * sizeof *s->places.data + s->calls.count * sizeof *s->calls.data;
}

/* The time of last use up to which about half of the places and calls lie. */
static bool median_use(const struct sightings *s, uint64_t *median, whet_error *err)
{
    const size_t stride = 16;
    AUTO_FREE VEC(uint64_t) times = {0};
    for (size_t i = 0; i < s->places.count; i += stride)
        if (!vec_push(&times, err, s->places.data[i].used))
            return false;
    for (size_t i = 0; i < s->calls.count; i += stride)
        if (!vec_push(&times, err, s->calls.data[i].used))
            return false;
    if (!sort_by_key(times.data, times.count, sizeof *times.data, err))
        return false;
    *median = times.count ? times.data[times.count / 2] : 0;
    return true;
}

bool sightings_shrink(struct sightings *s, whet_error *err)
{
    uint64_t median;
    if (!median_use(s, &median, err))
        return false;
    size_t places = s->places.count, calls = s->calls.count;
    s->places.count = s->calls.count = 0;
    for (size_t i = 0; i < places; i++) {
        if (s->places.data[i].used > median)
            s->places.data[s->places.count++] = s->places.data[i];
        else
            vec_free(&s->places.data[i].earlier);
    }
    for (size_t i = 0; i < calls; i++)
        if (s->calls.data[i].used > median)
            s->calls.data[s->calls.count++] = s->calls.data[i];
    for (size_t i = 0; i < s->previous.count; i++)
        s->previous.data[i].place = s->previous.data[i].call = UNFILED;
    table_clear(&s->place_index);
    table_clear(&s->call_index);
    bool ok = true;
    for (size_t i = 0; ok && i < s->places.count; i++)
        ok = table_add(&s->place_index, hash_pair(s->places.data[i].key, 0), i, err);
    for (size_t i = 0; ok && i < s->calls.count; i++)
        ok = table_add(&s->call_index, hash_pair(s->calls.data[i].key, 0), i, err);
    return ok;
}

void sightings_free(struct sightings *s)
{
    for (size_t i = 0; i < s->places.count; i++)
        vec_free(&s->places.data[i].earlier);
    table_free(&s->place_index);
    table_free(&s->call_index);
    vec_free(&s->places);
    vec_free(&s->calls);
    vec_free(&s->previous);
    vec_free(&s->current);
    *s = (struct sightings){0};
}
