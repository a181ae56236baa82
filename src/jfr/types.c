/* SPDX-License-Identifier: MIT
 * Plans types, and looks into them by name. */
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

static uint32_t add_integers(uint32_t a, uint32_t b)
{
    return (uint32_t)MIN((uint64_t)a + b, JFR_NO_PLAN);
}

/* A type is unreadable while it is being planned, so one that holds itself stays so. One without
 * fields is too, so every value takes at least a byte. */
static void plan(whet_jfr_type *type, unsigned depth)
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
            plan(field->type, depth + 1);
            is_readable &= field->type->is_readable;
            height = MAX(height, field->type->height + 1u);
        }
        field->integers = field->is_pooled ? 1 : field->type->integers;
        field->integers_before = integers;
        integers = add_integers(integers, field->is_array ? JFR_NO_PLAN : field->integers);
    }
    type->integers = integers;
    type->height = (uint8_t)MIN(height, JFR_MAX_NESTING + 1u);
    type->is_readable = is_readable && height <= JFR_MAX_NESTING;
}

void jfr_types_plan(struct jfr_types *types)
{
    for (size_t i = 0; i < types->count; i++)
        plan(&types->items[i], 0);
}
