/* SPDX-License-Identifier: MIT
 * A chunk's metadata, which declares its types. It is stored as a tree of elements like XML's. */
#pragma once

#include "jfr/chunk.h"

struct jfr_attribute {
    whet_bytes name, value;
};

struct jfr_element {
    whet_bytes name;
    struct jfr_attribute *attributes;
    struct jfr_element *children;
    size_t attribute_count, child_count;
    const whet_jfr_type *type; /* An annotation's type; NULL for any other element. */
};

/* Fills `chunk->types`. */
bool jfr_metadata_read(struct jfr_chunk *chunk, whet_error *err);

bool jfr_elements_read(struct jfr_chunk *chunk, struct jfr_element *root, whet_error *err);

/* The value of an attribute. The result's `data` is NULL if the element has no such attribute. */
whet_bytes jfr_attribute(const struct jfr_element *element, const char *name);

/* Iterates over an array argument of an annotation, which is stored as attributes "NAME-0",
 * "NAME-1" and so on. `*position` starts at 0. */
bool jfr_annotation_next(const struct jfr_element *annotation, whet_bytes name, size_t *position,
                         whet_bytes *item);

/* The element's annotation of a type such as "jdk.jfr.Label", or NULL. */
const struct jfr_element *jfr_find_annotation(const struct jfr_element *element, const char *type);
