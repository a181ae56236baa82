/* SPDX-License-Identifier: MIT
 * The metadata as it is stored: a tree like XML's, whose names and values index a list of strings.
 */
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
    const whet_jfr_type *type; /* Of an annotation; NULL for any other element. */
};

bool jfr_elements_read(struct jfr_chunk *chunk, struct jfr_element *root, whet_error *err);

/* Its `data` is NULL if there is none. */
whet_bytes jfr_attribute(const struct jfr_element *element, const char *name);

/* Gives the next item of an annotation's array, whose attributes are "NAME-0", "NAME-1" and so on.
 * `*position` starts at 0. */
bool jfr_annotation_next(const struct jfr_element *annotation, whet_bytes name, size_t *position,
                         whet_bytes *item);

/* The element's annotation of a type such as "jdk.jfr.Label", or NULL. */
const struct jfr_element *jfr_find_annotation(const struct jfr_element *element, const char *type);
