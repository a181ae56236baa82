/* SPDX-License-Identifier: MIT
 * Reads attributes (perf_event_open(2)), and finds where their records have an id and a time. */
#include "perf/data/events.h"

#include "perf/data/event_names.h"
#include "perf/data/waits.h"

/* Bit-fields fill a byte from the other end on a machine of the other byte order. */
static uint8_t mirror(uint8_t byte)
{
    uint8_t mirrored = 0;
    for (unsigned bit = 0; bit < 8; bit++)
        mirrored |= (uint8_t)((byte >> bit & 1) << (7 - bit));
    return mirrored;
}

struct perf_event_attr perf_attr_read(struct cursor *c, uint64_t size)
{
    uint8_t padded[PERF_ATTR_SIZE_VER5] = {0};
    whet_bytes raw = cursor_take(c, size);
    memcpy(padded, raw.data, MIN(raw.size, sizeof padded));
    struct cursor in = cursor_open((whet_bytes){padded, sizeof padded}, c->swap);

    struct perf_event_attr attr = {0};
    attr.type = cursor_u32(&in);
    attr.size = cursor_u32(&in);
    attr.config = cursor_u64(&in);
    attr.sample_period = cursor_u64(&in);
    attr.sample_type = cursor_u64(&in);
    attr.read_format = cursor_u64(&in);
    uint8_t *flags = (uint8_t *)&attr + offsetof(struct perf_event_attr, read_format) + 8;
    for (size_t i = 0; i < 8; i++)
        flags[i] = c->swap ? mirror(cursor_u8(&in)) : cursor_u8(&in);
    attr.wakeup_events = cursor_u32(&in);
    attr.bp_type = cursor_u32(&in);
    attr.config1 = cursor_u64(&in);
    attr.config2 = cursor_u64(&in);
    attr.branch_sample_type = cursor_u64(&in);
    attr.sample_regs_user = cursor_u64(&in);
    attr.sample_stack_user = cursor_u32(&in);
    attr.clockid = (int32_t)cursor_u32(&in);
    attr.sample_regs_intr = cursor_u64(&in);
    attr.aux_watermark = cursor_u32(&in);
    attr.sample_max_stack = cursor_u16(&in);
    return attr;
}

static uint8_t words(uint64_t sample_type, uint64_t fields)
{
    return (uint8_t)__builtin_popcountll(sample_type & fields);
}

/* The place of `field`, which follows whichever of the fields in `before` are present. */
static uint8_t place(uint64_t sample_type, uint64_t before, uint64_t field)
{
    return sample_type & field ? words(sample_type, before | field) : 0;
}

static void compile_places(struct perf_event *event)
{
    uint64_t type = event->attr.sample_type;
    uint64_t before_time = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID;
    uint64_t before_id = before_time | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR;
    uint64_t after_id = PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_CPU | PERF_SAMPLE_STREAM_ID;
    bool fixed_id = type & PERF_SAMPLE_IDENTIFIER;
    event->in_sample =
        (struct perf_places){.id = fixed_id ? 1 : place(type, before_id, PERF_SAMPLE_ID),
                             .time = place(type, before_time, PERF_SAMPLE_TIME)};
    if (!event->attr.sample_id_all) {
        /* Samples cannot be ordered among mappings that have no time, so file order must do. */
        event->in_sample.time = 0;
        return;
    }
    event->in_trailer =
        (struct perf_places){.id = fixed_id ? 1 : place(type, after_id, PERF_SAMPLE_ID),
                             .time = place(type, after_id | PERF_SAMPLE_ID, PERF_SAMPLE_TIME)};
    event->trailer_size =
        (uint8_t)(8 * words(type, after_id | PERF_SAMPLE_ID | PERF_SAMPLE_TIME | PERF_SAMPLE_TID));
}

static struct stream_event describe(const struct perf_event *event)
{
    const struct perf_event_attr *attr = &event->attr;
    enum stream_branch_filter filter = STREAM_BRANCHES_SOME;
    if (attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK)
        filter = STREAM_BRANCHES_CALLS;
    else if (attr->branch_sample_type == 0 || (attr->branch_sample_type & PERF_SAMPLE_BRANCH_ANY))
        filter = STREAM_BRANCHES_ALL;
    return (struct stream_event){
        .name = event->name,
        .role = perf_waits_role(attr),
        .period = attr->freq ? 0 : attr->sample_period,
        .frequency = attr->freq ? attr->sample_freq : 0,
        .is_off_cpu = bytes_starts_with(bytes_of(event->name), "offcpu-time"),
        .is_clock = perf_event_is_clock(attr),
        .lacks_periods = attr->freq && !(attr->sample_type & PERF_SAMPLE_PERIOD),
        .has_stacks = attr->sample_type & PERF_SAMPLE_CALLCHAIN,
        .copies_stacks = attr->sample_stack_user && filter != STREAM_BRANCHES_CALLS,
        .has_branches = attr->sample_type & PERF_SAMPLE_BRANCH_STACK,
        .branch_filter = filter};
}

bool perf_events_add(struct perf_events *events, const struct perf_event_attr *attr,
                     whet_error *err)
{
    if (events->list.count == PERF_MAX_EVENTS)
        return error_set(err, WHET_OVER_LIMIT, "more than %d events", PERF_MAX_EVENTS);
    struct perf_event event = {.attr = *attr,
                               .name = perf_event_default_name(attr, &events->names, err)};
    compile_places(&event);
    return event.name && vec_reserve(&events->list, 1, err) &&
           vec_push(&events->header.events, err, describe(&event)) &&
           vec_push(&events->list, err, event);
}

bool perf_events_add_id(struct perf_events *events, uint32_t event, uint64_t id, whet_error *err)
{
    uint32_t owner, index;
    return perf_events_find(events, id, &owner) ||
           table_append(&events->id_index, hash_pair(id, 0), &events->ids, &index, err,
                        (struct perf_event_id){.id = id, .event = event});
}

bool perf_events_rename(struct perf_events *events, uint32_t event, whet_bytes name,
                        whet_error *err)
{
    if (name.size == 0)
        return true;
    const char *copy = arena_string(&events->names, name, err);
    if (!copy)
        return false;
    events->list.data[event].name = copy;
    events->header.events.data[event] = describe(&events->list.data[event]);
    return true;
}

bool perf_events_find(const struct perf_events *events, uint64_t id, uint32_t *event)
{
    struct table_probe probe = table_find(&events->id_index, hash_pair(id, 0));
    for (uint32_t index; table_next(&probe, &index);) {
        if (events->ids.data[index].id == id) {
            *event = events->ids.data[index].event;
            return true;
        }
    }
    return false;
}

/* The word at a place of struct perf_places; 0 if the field is absent or the record too short. */
static uint64_t word_at(const struct perf_events *events, bool sample, whet_bytes body, size_t at)
{
    if (at == 0)
        return 0;
    struct cursor c =
        cursor_open_at(body, sample ? 8 * (at - 1) : body.size - 8 * at, events->swap);
    return cursor_u64(&c);
}

bool perf_events_identify(const struct perf_events *events, uint32_t type, whet_bytes body,
                          uint32_t *event, uint64_t *time)
{
    if (events->list.count == 0)
        return false;
    bool sample = type == PERF_RECORD_SAMPLE;
    const struct perf_event *owner = &events->list.data[0];
    *event = 0;
    if (events->list.count > 1) {
        /* perf makes all events agree on where the id is, and gives id 0 to the records that it
         * makes up. */
        uint64_t id =
            word_at(events, sample, body, sample ? owner->in_sample.id : owner->in_trailer.id);
        if (id && !perf_events_find(events, id, event) && sample)
            return false;
        owner = &events->list.data[*event];
    }
    *time = word_at(events, sample, body, sample ? owner->in_sample.time : owner->in_trailer.time);
    if (*time == UINT64_MAX)
        *time = 0;
    return true;
}

void perf_events_free(struct perf_events *events)
{
    vec_free(&events->list);
    vec_free(&events->header.events);
    vec_free(&events->ids);
    table_free(&events->id_index);
    arena_free(&events->names);
}
