/* SPDX-License-Identifier: MIT
 * Builds a chunk's types from its metadata, and plans how to decode each type.
 *
 * The metadata is a tree of elements, whose names and values index a list of strings. The root
 * holds <region>, and <metadata> with a <class> for each type. A class holds <field>, <setting> and
 * <annotation> elements, each of which names its own type by id. */
#include "base/scan.h"
#include "jfr/values.h"

enum {
    MAX_METADATA = 64 << 20, /* The JDK's metadata takes 100 KB. */
    MAX_ZONE_OFFSET = 18 * 3600,
};

struct reader {
    struct jfr_chunk *chunk;
    struct cursor c;
    whet_bytes *strings;
    size_t string_count;
    size_t items_left; /* Bounds the sum of all counts, or each nested count could be huge. */
};

static size_t read_count(struct reader *r)
{
    size_t count = jfr_count(&r->c);
    if (count > r->items_left) {
        cursor_fail(&r->c);
        return 0;
    }
    r->items_left -= count;
    return count;
}

static whet_bytes read_string(struct reader *r)
{
    uint64_t index = jfr_integer(&r->c);
    if (index < r->string_count)
        return r->strings[index];
    cursor_fail(&r->c);
    return (whet_bytes){0};
}

static bool read_element(struct reader *r, struct jfr_element *out, unsigned depth, whet_error *err)
{
    if (depth == JFR_MAX_NESTING)
        return jfr_malformed(r->chunk, err, r->c.pos, "the metadata is nested over %d deep",
                             JFR_MAX_NESTING);
    struct arena *arena = &r->chunk->arena;
    out->name = read_string(r);
    out->attribute_count = read_count(r);
    if (!(out->attributes = arena_new(arena, struct jfr_attribute, out->attribute_count, err)))
        return false;
    for (size_t i = 0; i < out->attribute_count && !r->c.failed; i++) {
        out->attributes[i].name = read_string(r);
        out->attributes[i].value = read_string(r);
    }
    out->child_count = read_count(r);
    if (r->c.failed)
        return jfr_malformed(r->chunk, err, r->c.pos, "the metadata is damaged");
    if (!(out->children = arena_new(arena, struct jfr_element, out->child_count, err)))
        return false;
    for (size_t i = 0; i < out->child_count; i++)
        if (!read_element(r, &out->children[i], depth + 1, err))
            return false;
    return true;
}

static bool read_tree(struct jfr_chunk *chunk, struct jfr_element *root, whet_error *err)
{
    struct cursor c = jfr_chunk_from(chunk, chunk->header.metadata);
    struct jfr_event event;
    if (!jfr_take_event(&c, &event) || event.size > MAX_METADATA)
        return jfr_malformed(chunk, err, chunk->bytes.data, "the metadata is over %d MiB",
                             MAX_METADATA >> 20);
    struct reader r = {.chunk = chunk, .c = jfr_cursor(event.body), .items_left = event.size};
    jfr_skip_integers(&r.c, 3); /* The event's time, duration and id. */
    r.string_count = read_count(&r);
    if (!(r.strings = arena_new(&chunk->arena, whet_bytes, r.string_count, err)))
        return false;
    for (size_t i = 0; i < r.string_count && !r.c.failed; i++)
        r.strings[i] = jfr_string_decode(chunk, jfr_string_take(&r.c));
    if (chunk->failure.status)
        return error_no_memory(err);
    return read_element(&r, root, 0, err);
}

static bool read_number(const struct jfr_element *element, const char *name, uint64_t *number)
{
    whet_bytes text = jfr_attribute(element, name);
    bool is_negative = scan_text(&text, "-");
    if (!text_is_decimal(text, number))
        return false;
    *number = is_negative ? -*number : *number;
    return true;
}

static whet_jfr_type *type_of(const struct jfr_types *types, const struct jfr_element *element)
{
    uint64_t id;
    return read_number(element, "class", &id) ? jfr_type_by_id(types, id) : NULL;
}

static enum jfr_storage storage_of(whet_bytes name)
{
    static const char *const names[] = {
        [JFR_CHAR] = "char",   [JFR_SHORT] = "short",     [JFR_INT] = "int",
        [JFR_LONG] = "long",   [JFR_BOOLEAN] = "boolean", [JFR_BYTE] = "byte",
        [JFR_FLOAT] = "float", [JFR_DOUBLE] = "double",   [JFR_STRING] = "java.lang.String",
    };
    for (enum jfr_storage storage = JFR_CHAR; storage <= JFR_STRING; storage++)
        if (bytes_is(name, names[storage]))
            return storage;
    return JFR_FIELDS;
}

static bool declare_type(struct jfr_chunk *chunk, const struct jfr_element *element,
                         whet_error *err)
{
    struct jfr_types *types = &chunk->types;
    whet_jfr_type *type = &types->items[types->count];
    type->name = jfr_attribute(element, "name");
    if (!type->name.size || !read_number(element, "id", &type->id))
        return jfr_malformed(chunk, err, chunk->bytes.data + chunk->header.metadata,
                             "a type of the metadata lacks its name or id");
    if (jfr_type_by_id(types, type->id))
        return true;
    type->element = element;
    type->super_name = jfr_attribute(element, "superType");
    type->is_event = bytes_is(type->super_name, "jdk.jfr.Event");
    type->storage = type->is_event ? JFR_FIELDS : storage_of(type->name);
    if (type->storage == JFR_STRING)
        types->string = type;
    types->count++;
    if (type->id >= JFR_SMALL_IDS)
        return table_add(&types->by_id, hash_pair(type->id, 0), types->count - 1, err);
    types->by_small_id[type->id] = type;
    return true;
}

static void link_annotations(const struct jfr_types *types, struct jfr_element *element)
{
    if (bytes_is(element->name, "annotation"))
        element->type = type_of(types, element);
    for (size_t i = 0; i < element->child_count; i++)
        link_annotations(types, &element->children[i]);
}

static void annotate(struct jfr_field *field, const struct jfr_element *annotation)
{
    static const struct {
        const char *type, *value;
        unsigned traits;
        enum jfr_unit unit;
    } meanings[] = {
        {"Unsigned", NULL, JFR_UNSIGNED, 0},
        {"Percentage", NULL, JFR_PERCENTAGE, 0},
        {"DataAmount", "BYTES", JFR_BYTES, 0},
        {"DataAmount", "BITS", JFR_BITS, 0},
        {"MemoryAddress", NULL, JFR_ADDRESS, 0},
        {"Frequency", NULL, JFR_FREQUENCY, 0},
        {"Contextual", NULL, JFR_CONTEXTUAL, 0},
        {"Timespan", "TICKS", 0, JFR_TICKS},
        {"Timespan", "NANOSECONDS", 0, JFR_NANOSECONDS},
        {"Timespan", "MICROSECONDS", 0, JFR_MICROSECONDS},
        {"Timespan", "MILLISECONDS", 0, JFR_MILLISECONDS},
        {"Timespan", "SECONDS", 0, JFR_SECONDS},
        {"Timestamp", "TICKS", 0, JFR_AT_TICKS},
        {"Timestamp", "MILLISECONDS_SINCE_EPOCH", 0, JFR_AT_MILLISECONDS},
    };
    if (annotation->type->is_content_type)
        field->traits |= JFR_HAS_CONTENT_TYPE;
    whet_bytes name = annotation->type->name;
    if (!scan_text(&name, "jdk.jfr."))
        return;
    for (size_t i = 0; i < COUNT_OF(meanings); i++)
        if (bytes_is(name, meanings[i].type) &&
            (!meanings[i].value ||
             bytes_is(jfr_attribute(annotation, "value"), meanings[i].value))) {
            field->traits |= meanings[i].traits;
            field->unit = field->unit ? field->unit : meanings[i].unit;
        }
}

static bool define_fields(struct jfr_chunk *chunk, whet_jfr_type *type, whet_error *err)
{
    const struct jfr_element *parent = type->element;
    if (!(type->fields = arena_new(&chunk->arena, struct jfr_field, parent->child_count, err)))
        return false;
    for (size_t i = 0; i < parent->child_count && type->storage == JFR_FIELDS; i++) {
        const struct jfr_element *element = &parent->children[i];
        if (!bytes_is(element->name, "field"))
            continue;
        uint64_t dimension = 0;
        read_number(element, "dimension", &dimension);
        struct jfr_field *field = &type->fields[type->field_count++];
        *field = (struct jfr_field){.name = jfr_attribute(element, "name"),
                                    .type = type_of(&chunk->types, element),
                                    .is_array = dimension > 0,
                                    .is_pooled = jfr_attribute(element, "constantPool").data,
                                    .element = element};
        if (!field->type || !field->name.size)
            return jfr_malformed(chunk, err, chunk->bytes.data + chunk->header.metadata,
                                 "a field of %.*s lacks its name or type", BYTES(type->name));
        for (size_t j = 0; j < element->child_count; j++)
            if (element->children[j].type)
                annotate(field, &element->children[j]);
    }
    type->is_simple =
        type->field_count == 1 && !type->is_event && jfr_attribute(parent, "simpleType").data;
    return true;
}

/* A type counts as unreadable while it is being planned, so a type that contains itself stays
 * unreadable. So does a type without fields, which makes every value take at least one byte. */
static void plan_type(whet_jfr_type *type, unsigned depth)
{
    if (type->height || depth == JFR_MAX_NESTING)
        return;
    type->height = 1;
    if (type->storage != JFR_FIELDS) {
        type->integers = type->storage <= JFR_LONG ? 1 : JFR_NO_PLAN;
        type->is_readable = true;
        return;
    }
    bool is_readable = type->field_count > 0;
    unsigned height = 1;
    uint32_t integers = 0;
    for (size_t i = 0; i < type->field_count; i++) {
        struct jfr_field *field = &type->fields[i];
        if (!field->is_pooled) {
            plan_type(field->type, depth + 1);
            is_readable &= field->type->is_readable;
            height = MAX(height, field->type->height + 1u);
        }
        field->integers = field->is_pooled ? 1 : field->type->integers;
        field->integers_before = integers;
        uint64_t more = field->is_array ? JFR_NO_PLAN : field->integers;
        integers = (uint32_t)MIN(integers + more, JFR_NO_PLAN);
    }
    type->integers = integers;
    type->height = (uint8_t)MIN(height, JFR_MAX_NESTING + 1u);
    type->is_readable = is_readable && height <= JFR_MAX_NESTING;
}

static int32_t zone_offset_of(const struct jfr_element *region)
{
    uint64_t standard = 0, summer = 0;
    read_number(region, "gmtOffset", &standard);
    read_number(region, "dst", &summer);
    int64_t seconds = (int64_t)(standard + summer) / 1000;
    return seconds < -MAX_ZONE_OFFSET || seconds > MAX_ZONE_OFFSET ? 0 : (int32_t)seconds;
}

bool jfr_metadata_read(struct jfr_chunk *chunk, whet_error *err)
{
    struct jfr_types *types = &chunk->types;
    struct jfr_element root = {0}, *list = NULL;
    if (!read_tree(chunk, &root, err))
        return false;
    for (size_t i = 0; i < root.child_count; i++)
        if (bytes_is(root.children[i].name, "metadata"))
            list = &root.children[i];
        else if (bytes_is(root.children[i].name, "region"))
            types->zone_offset = zone_offset_of(&root.children[i]);
    if (!list)
        return jfr_malformed(chunk, err, chunk->bytes.data + chunk->header.metadata,
                             "the metadata lists no types");
    if (!(types->items = arena_new(&chunk->arena, whet_jfr_type, list->child_count, err)) ||
        !(types->by_small_id = arena_new(&chunk->arena, whet_jfr_type *, JFR_SMALL_IDS, err)))
        return false;
    for (size_t i = 0; i < list->child_count; i++)
        if (bytes_is(list->children[i].name, "class") &&
            !declare_type(chunk, &list->children[i], err))
            return false;
    link_annotations(types, list);
    for (size_t i = 0; i < types->count; i++)
        types->items[i].is_content_type =
            jfr_find_annotation(types->items[i].element, "jdk.jfr.ContentType") != NULL;
    for (size_t i = 0; i < types->count; i++)
        if (!define_fields(chunk, &types->items[i], err))
            return false;
    for (size_t i = 0; i < types->count; i++)
        plan_type(&types->items[i], 0);
    return true;
}
