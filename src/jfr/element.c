/* SPDX-License-Identifier: MIT
 * Reads the metadata's tree of elements, whose names and values index a list of strings. */
#include "jfr/metadata.h"

#include "base/scan.h"
#include "jfr/strings.h"

enum {
    MAX_METADATA = 64 << 20, /* The JDK's metadata takes 100 KB. */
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

bool jfr_elements_read(struct jfr_chunk *chunk, struct jfr_element *root, whet_error *err)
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

whet_bytes jfr_attribute(const struct jfr_element *element, const char *name)
{
    whet_bytes wanted = bytes_of(name);
    for (size_t i = 0; i < element->attribute_count; i++)
        if (bytes_equal(element->attributes[i].name, wanted))
            return element->attributes[i].value;
    return (whet_bytes){0};
}

bool jfr_annotation_next(const struct jfr_element *annotation, whet_bytes name, size_t *position,
                         whet_bytes *item)
{
    while (*position < annotation->attribute_count) {
        const struct jfr_attribute *attribute = &annotation->attributes[(*position)++];
        whet_bytes rest = bytes_from(attribute->name, name.size);
        *item = attribute->value;
        if (scan_text(&rest, "-") &&
            bytes_equal((whet_bytes){attribute->name.data, name.size}, name))
            return true;
    }
    return false;
}

const struct jfr_element *jfr_find_annotation(const struct jfr_element *element, const char *type)
{
    for (size_t i = 0; i < element->child_count; i++)
        if (element->children[i].type && bytes_is(element->children[i].type->name, type))
            return &element->children[i];
    return NULL;
}
