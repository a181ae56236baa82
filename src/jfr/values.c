/* SPDX-License-Identifier: MIT
 * Skips and decodes values.
 *
 * An array's `private_state` is its field. A pooled object's is the array of its fields' values.
 * There a reference stays a key until it is followed, so cycles of references do no harm. */
#include "jfr/values.h"

const whet_jfr_value jfr_null;

static void skip_items(struct cursor *c, const struct jfr_field *field, size_t count)
{
    if (field->integers != JFR_NO_PLAN)
        jfr_skip_integers(c, saturating_times(count, field->integers));
    else
        for (; count > 0 && !c->failed; count--)
            jfr_skip_value(c, field->type);
}

void jfr_skip_field(struct cursor *c, const struct jfr_field *field)
{
    skip_items(c, field, field->is_array ? jfr_count(c) : 1);
}

void jfr_skip_value(struct cursor *c, const whet_jfr_type *type)
{
    if (type->integers != JFR_NO_PLAN)
        jfr_skip_integers(c, type->integers);
    else if (type->storage == JFR_STRING)
        jfr_string_take(c);
    else if (type->storage != JFR_FIELDS)
        cursor_take(c, type->storage == JFR_DOUBLE ? 8 : type->storage == JFR_FLOAT ? 4 : 1);
    else
        for (size_t i = 0; i < type->field_count && !c->failed; i++)
            jfr_skip_field(c, &type->fields[i]);
}

static int64_t read_integer(struct cursor *c, enum jfr_storage storage, bool is_unsigned)
{
    static const uint8_t unused_bits[] = {
        [JFR_CHAR] = 48, [JFR_SHORT] = 48, [JFR_INT] = 32, [JFR_LONG] = 0, [JFR_BYTE] = 56};
    unsigned shift = unused_bits[storage];
    uint64_t bits = (storage == JFR_BYTE ? cursor_u8(c) : jfr_integer(c)) << shift;
    return is_unsigned || storage == JFR_CHAR ? (int64_t)(bits >> shift) : (int64_t)bits >> shift;
}

static double read_real(struct cursor *c, enum jfr_storage storage)
{
    float narrow;
    double wide;
    if (storage == JFR_FLOAT) {
        memcpy(&narrow, &(uint32_t){cursor_u32(c)}, sizeof narrow);
        return narrow;
    }
    memcpy(&wide, &(uint64_t){cursor_u64(c)}, sizeof wide);
    return wide;
}

static whet_jfr_value read_string(struct jfr_chunk *chunk, struct cursor *c)
{
    struct jfr_string string = jfr_string_take(c);
    if (string.encoding == JFR_POOLED_STRING)
        return *jfr_pooled(chunk, chunk->types.string, string.key);
    whet_bytes text = jfr_string_decode(chunk, string);
    return (whet_jfr_value){.kind = text.data ? WHET_JFR_STRING : WHET_JFR_NULL, .string = text};
}

static whet_jfr_value read_field(struct jfr_chunk *chunk, struct cursor *c,
                                 const struct jfr_field *field);

static whet_jfr_value read_value(struct jfr_chunk *chunk, struct cursor *c,
                                 const whet_jfr_type *type, bool is_unsigned)
{
    const uint8_t *start = c->pos;
    switch (type->storage) {
    case JFR_FIELDS:
        if (type->is_simple)
            return read_field(chunk, c, type->fields);
        jfr_skip_value(c, type);
        return jfr_object(type, (whet_bytes){start, (size_t)(c->pos - start)});
    case JFR_STRING:
        return read_string(chunk, c);
    case JFR_BOOLEAN:
        return (whet_jfr_value){
            .kind = WHET_JFR_BOOLEAN, .type = type, .integer = cursor_u8(c) != 0};
    case JFR_FLOAT:
    case JFR_DOUBLE:
        return (whet_jfr_value){
            .kind = WHET_JFR_REAL, .type = type, .real = read_real(c, type->storage)};
    default:
        return (whet_jfr_value){.kind = WHET_JFR_INTEGER,
                                .type = type,
                                .integer = read_integer(c, type->storage, is_unsigned)};
    }
}

static whet_jfr_value read_item(struct jfr_chunk *chunk, struct cursor *c,
                                const struct jfr_field *field)
{
    return field->is_pooled ? *jfr_pooled(chunk, field->type, jfr_integer(c))
                            : read_value(chunk, c, field->type, field->traits & JFR_UNSIGNED);
}

static whet_jfr_value read_field(struct jfr_chunk *chunk, struct cursor *c,
                                 const struct jfr_field *field)
{
    if (!field->is_array)
        return read_item(chunk, c, field);
    size_t count = jfr_count(c);
    const uint8_t *start = c->pos;
    skip_items(c, field, count);
    return (whet_jfr_value){.kind = WHET_JFR_ARRAY,
                            .type = jfr_field_type(field),
                            .integer = (int64_t)count,
                            .string = {start, (size_t)(c->pos - start)},
                            .private_state = (void *)field};
}

static whet_jfr_value read_checked_field(struct jfr_chunk *chunk, struct cursor *c,
                                         const whet_jfr_type *type, const struct jfr_field *field)
{
    whet_jfr_value value = read_field(chunk, c, field);
    if (likely(!c->failed))
        return value;
    jfr_note_damage(chunk, c->pos, "a %.*s is damaged; its fields from %.*s on were dropped",
                    BYTES(type->name), BYTES(field->name));
    return jfr_null;
}

const whet_jfr_value *jfr_entry_decode(struct jfr_chunk *chunk, whet_jfr_type *type,
                                       struct jfr_entry *entry)
{
    if (chunk->depth == JFR_MAX_NESTING) {
        jfr_note_damage(chunk, entry->bytes.data, "constants stand for each other over %d deep",
                        JFR_MAX_NESTING);
        return &jfr_null;
    }
    size_t count = type->is_simple ? 0 : type->field_count;
    whet_jfr_value *value = arena_new(&chunk->arena, whet_jfr_value, 1 + count, &chunk->failure);
    if (!value)
        return &jfr_null;
    entry->value = value; /* Still null, which is what a cycle back to this entry sees. */
    struct cursor c = jfr_cursor(entry->bytes);
    chunk->depth++;
    for (size_t i = 0; i < count; i++)
        value[1 + i] = jfr_is_reference(&type->fields[i])
                           ? (whet_jfr_value){.integer = (int64_t)jfr_integer(&c)}
                           : read_field(chunk, &c, &type->fields[i]);
    *value = count ? jfr_object(type, entry->bytes) : read_value(chunk, &c, type, false);
    chunk->depth--;
    if (count)
        value->private_state = value + 1;
    if (value->kind != WHET_JFR_OBJECT || count)
        value->id = (uint32_t)(entry - type->pool.entries) + 1;
    return value;
}

static const whet_jfr_value *decoded_field(struct jfr_chunk *chunk, const whet_jfr_value *object,
                                           const struct jfr_field *field)
{
    whet_jfr_value *value =
        (whet_jfr_value *)object->private_state + (field - object->type->fields);
    if (!jfr_is_reference(field))
        return value;
    if (!value->private_state)
        value->private_state = (void *)jfr_pooled(chunk, field->type, (uint64_t)value->integer);
    return value->private_state;
}

const whet_jfr_value *jfr_field_value(struct jfr_chunk *chunk, const whet_jfr_value *object,
                                      const struct jfr_field *field, whet_jfr_value *room)
{
    if (object->private_state)
        return decoded_field(chunk, object, field);
    struct cursor c = jfr_cursor(object->string);
    jfr_skip_to(&c, object->type, field);
    if (jfr_is_reference(field)) {
        struct cursor after = cursor_clone(&c);
        uint64_t key = jfr_integer(&after);
        if (likely(!after.failed))
            return jfr_pooled(chunk, field->type, key);
    }
    struct cursor copy = cursor_clone(&c);
    *room = read_checked_field(chunk, &copy, object->type, field);
    return room;
}

whet_jfr_value jfr_get(struct jfr_chunk *chunk, whet_jfr_value object, const char *name)
{
    whet_jfr_value room;
    const struct jfr_field *field =
        object.kind == WHET_JFR_OBJECT ? jfr_find_field(object.type, bytes_of(name)) : NULL;
    return field ? *jfr_field_value(chunk, &object, field, &room) : jfr_null;
}

whet_bytes jfr_get_string(struct jfr_chunk *chunk, whet_jfr_value object, const char *name)
{
    whet_jfr_value value = jfr_get(chunk, object, name);
    return value.kind == WHET_JFR_STRING ? value.string : (whet_bytes){0};
}

int64_t jfr_get_integer(struct jfr_chunk *chunk, whet_jfr_value object, const char *name,
                        int64_t otherwise)
{
    whet_jfr_value value = jfr_get(chunk, object, name);
    return value.kind == WHET_JFR_INTEGER || value.kind == WHET_JFR_BOOLEAN ? value.integer
                                                                            : otherwise;
}

whet_jfr_value jfr_next_field(struct jfr_chunk *chunk, whet_jfr_value *rest,
                              const struct jfr_field *field)
{
    if (rest->private_state)
        return *decoded_field(chunk, rest, field);
    struct cursor c = jfr_cursor(rest->string);
    whet_jfr_value value = read_checked_field(chunk, &c, rest->type, field);
    rest->string = (whet_bytes){c.pos, cursor_left(&c)};
    return value;
}

/* The array's bytes were checked when the array was read. */
bool jfr_next_item(struct jfr_chunk *chunk, whet_jfr_value *array, whet_jfr_value *item)
{
    if (array->kind != WHET_JFR_ARRAY || array->integer <= 0)
        return false;
    struct cursor c = jfr_cursor(array->string);
    *item = read_item(chunk, &c, array->private_state);
    array->string = (whet_bytes){c.pos, cursor_left(&c)};
    array->integer--;
    return true;
}
