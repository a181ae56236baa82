/* SPDX-License-Identifier: MIT
 * Looks up fields, attributes and annotations, and matches the names of types. */
#include "jfr/types.h"

#include "base/scan.h"

const struct jfr_field *jfr_find_field(const whet_jfr_type *type, whet_bytes name)
{
    for (size_t i = 0; type && i < type->field_count; i++)
        if (bytes_equal(type->fields[i].name, name))
            return &type->fields[i];
    return NULL;
}

bool jfr_type_is(const whet_jfr_type *type, const char *name)
{
    whet_bytes rest = type->name;
    return (scan_text(&rest, "jdk.") || scan_text(&rest, "com.oracle.jdk.") ||
            scan_text(&rest, "com.oracle.jfr.")) &&
           bytes_is(rest, name);
}

whet_bytes jfr_simple_name(whet_bytes name)
{
    const uint8_t *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;
    return dot ? bytes_from(name, (size_t)(dot + 1 - name.data)) : name;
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
