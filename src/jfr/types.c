/* SPDX-License-Identifier: MIT
 * Looks up fields, and matches the names of types. */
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
