/* SPDX-License-Identifier: MIT
 * The public API of whet/jfr.h. */
#include "base/options.h"
#include "jfr/reader.h"
#include "jfr/values.h"

struct whet_jfr {
    struct cursor events;
    bool has_selection;
    whet_warnings warnings;
    struct jfr_chunk *chunk; /* Has no types before the first chunk, or after the last. */
    struct jfr_reader reader;
};

enum {
    RECENT_KEYS = 64,
};

/* Caches the value that an accessor's path led to, by the pool key in the path's first field. */
struct recent {
    uint64_t key;
    const whet_jfr_value *value;
};

struct whet_jfr_accessor {
    const whet_jfr_type *type;
    struct recent *recent; /* NULL unless the first field is a reference. */
    size_t count;
    const struct jfr_field *fields[];
};

static const uint8_t no_events[JFR_PADDING];

whet_jfr *whet_jfr_open(const char *path, const whet_jfr_options *given, whet_error *err)
{
    whet_jfr_options options = {0};
    if (!options_read(given, &options, sizeof options, "whet_jfr_options", err))
        return NULL;
    whet_jfr *jfr = heap_new(whet_jfr, 1, err);
    if (!jfr || !(jfr->reader.in = input_open(path, err))) {
        whet_jfr_close(jfr);
        return NULL;
    }
    jfr->chunk = &jfr->reader.chunk;
    jfr->events = jfr_cursor((whet_bytes){no_events, 0});
    jfr->warnings = options.warnings;
    jfr->reader.warnings = &jfr->warnings;
    return jfr;
}

void whet_jfr_close(whet_jfr *jfr)
{
    if (!jfr)
        return;
    whet_error ignored;
    if (jfr->chunk)
        jfr_chunk_finish(jfr->chunk, &jfr->warnings, &ignored);
    jfr_reader_free(&jfr->reader);
    input_close(jfr->reader.in);
    free(jfr);
}

bool whet_jfr_next_chunk(whet_jfr *jfr, whet_error *err)
{
    jfr->events = jfr_cursor((whet_bytes){no_events, 0});
    jfr->has_selection = false;
    if (!jfr_reader_next(&jfr->reader, &jfr->chunk)) {
        jfr_reader_check(&jfr->reader, err);
        return false;
    }
    jfr->events = jfr_chunk_from(jfr->chunk, JFR_HEADER_SIZE);
    return true;
}

const whet_jfr_type *whet_jfr_find_type(const whet_jfr *jfr, const char *name)
{
    const struct jfr_types *types = &jfr->chunk->types;
    for (size_t i = 0; i < types->count; i++)
        if (bytes_is(types->items[i].name, name))
            return &types->items[i];
    return NULL;
}

whet_bytes whet_jfr_type_name(const whet_jfr_type *type)
{
    return type->name;
}

whet_bytes whet_jfr_field_name(const whet_jfr_type *type, size_t index)
{
    return index < type->field_count ? type->fields[index].name : (whet_bytes){0};
}

void whet_jfr_select(whet_jfr *jfr, const whet_jfr_type *type)
{
    jfr->has_selection = true;
    if (type)
        jfr->chunk->types.items[type - jfr->chunk->types.items].is_selected = true;
}

bool whet_jfr_next_event(whet_jfr *jfr, whet_jfr_value *event)
{
    struct cursor c = cursor_clone(&jfr->events);
    for (struct jfr_event next; jfr_next_event(jfr->chunk, &c, &next);) {
        const whet_jfr_type *type = jfr_event_type(jfr->chunk, &next);
        if (type && (type->is_selected || !jfr->has_selection)) {
            jfr->events.pos = c.pos;
            /* Member by member: copying a whole struct would stall on the stores that built it. */
            *event = (whet_jfr_value){0};
            event->kind = WHET_JFR_OBJECT;
            event->type = type;
            event->string = next.body;
            return true;
        }
    }
    jfr->events.pos = c.end;
    return false;
}

const whet_jfr_accessor *whet_jfr_resolve(whet_jfr *jfr, const whet_jfr_type *type,
                                          const char *path, whet_error *err)
{
    const char *file = input_name(jfr->reader.in);
    if (!type) {
        error_format(err, WHET_NOT_FOUND, "%s: the type to find %s in is missing", file, path);
        return NULL;
    }
    size_t most = 1;
    for (const char *at = path; *at; at++)
        most += *at == '.';
    whet_jfr_accessor *accessor =
        arena_allocate(&jfr->chunk->arena, 1, sizeof *accessor + most * sizeof *accessor->fields,
                       _Alignof(whet_jfr_accessor), err);
    if (!accessor)
        return NULL;
    accessor->type = type;
    for (const char *end; accessor->count < most; path = end + 1) {
        end = strchrnul(path, '.');
        whet_bytes name = {(const uint8_t *)path, (size_t)(end - path)};
        const struct jfr_field *field = jfr_find_field(type, name);
        if (!field || (field->is_array && *end)) {
            error_format(err, WHET_NOT_FOUND,
                         field ? "%s: %.*s's field %.*s is an array, which must end a path"
                               : "%s: %.*s has no field %.*s",
                         file, BYTES(type->name), BYTES(name));
            return NULL;
        }
        accessor->fields[accessor->count++] = field;
        type = jfr_field_type(field);
    }
    if (jfr_is_reference(accessor->fields[0]) &&
        !(accessor->recent = arena_new(&jfr->chunk->arena, struct recent, RECENT_KEYS, err)))
        return NULL;
    return accessor;
}

static whet_jfr_value as_time(const whet_jfr *jfr, enum jfr_unit unit, int64_t value)
{
    if (value == INT64_MIN)
        return jfr_null;
    int64_t time = jfr_saturate(jfr_convert_time(&jfr->chunk->clock, unit, value));
    return (whet_jfr_value){.kind = jfr_unit_is_point(unit) ? WHET_JFR_TIME : WHET_JFR_DURATION,
                            .integer = time};
}

static const whet_jfr_value *follow(whet_jfr *jfr, const whet_jfr_value *value,
                                    const whet_jfr_accessor *accessor, whet_jfr_value *room)
{
    const whet_jfr_type *type = accessor->type;
    for (size_t i = 0; i < accessor->count; type = jfr_field_type(accessor->fields[i++])) {
        if (value->kind != WHET_JFR_OBJECT || value->type != type)
            return &jfr_null;
        value = jfr_field_value(jfr->chunk, value, accessor->fields[i], room);
    }
    return value;
}

/* The accessor's cache slot for the object. NULL unless the path starts with an undecoded key. */
static struct recent *recent_for(const whet_jfr_value *object, const whet_jfr_accessor *accessor,
                                 uint64_t *key)
{
    if (!accessor->recent || object->kind != WHET_JFR_OBJECT || object->type != accessor->type ||
        object->private_state)
        return NULL;
    struct cursor c = jfr_cursor(object->string);
    jfr_skip_to(&c, object->type, accessor->fields[0]);
    *key = jfr_integer(&c);
    return c.failed ? NULL : &accessor->recent[*key % RECENT_KEYS];
}

whet_jfr_value whet_jfr_get(whet_jfr *jfr, const whet_jfr_value *object,
                            const whet_jfr_accessor *accessor)
{
    uint64_t key = 0;
    whet_jfr_value room;
    struct recent *recent = recent_for(object, accessor, &key);
    const whet_jfr_value *value = recent && recent->key == key ? recent->value : NULL;
    if (!value) {
        value = follow(jfr, object, accessor, &room);
        if (recent && value != &room)
            *recent = (struct recent){.key = key, .value = value};
    }
    enum jfr_unit unit = accessor->fields[accessor->count - 1]->unit;
    return unit && value->kind == WHET_JFR_INTEGER ? as_time(jfr, unit, value->integer) : *value;
}

bool whet_jfr_next_item(whet_jfr *jfr, whet_jfr_value *array, whet_jfr_value *item)
{
    return jfr_next_item(jfr->chunk, array, item);
}
