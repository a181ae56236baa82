/* SPDX-License-Identifier: MIT
 * Parses descriptors and class names.
 *
 * A lambda's class is "A$$Lambda$7/1500056228" up to JDK 10, "A$$Lambda$7+0x0000000800c01000/99"
 * later, and "A$$Lambda.0x00007f1c8c001000" from 21, with any of "/.+" between the parts. */
#include "symbolize/names/java.h"

#include "base/scan.h"

bool java_take_descriptor(whet_bytes *text, struct java_type *out)
{
    static const char *const primitives[] = {
        ['B'] = "byte", ['C'] = "char", ['D'] = "double", ['F'] = "float",
        ['I'] = "int",  ['J'] = "long", ['S'] = "short",  ['Z'] = "boolean",
    };
    for (out->dimensions = 0; scan_text(text, "[");)
        out->dimensions++;
    if (text->size == 0)
        return false;
    uint8_t letter = text->data[0];
    scan_advance(text, 1);
    out->name = *text;
    if (letter != 'L')
        out->name = bytes_of(letter < COUNT_OF(primitives) && primitives[letter]
                                 ? primitives[letter]
                                 : "<unknown-descriptor-type>");
    else if (scan_past(text, ";"))
        out->name.size -= text->size + 1;
    else
        text->size = 0;
    return true;
}

struct java_type java_class_type(whet_bytes name)
{
    struct java_type type;
    whet_bytes rest = name;
    return bytes_starts_with(name, "[") && java_take_descriptor(&rest, &type)
               ? type
               : (struct java_type){.name = name};
}

/* Removes a separator and a number from the end. No Java identifier starts with a digit. */
static bool cut_number(whet_bytes *name, const char *separators)
{
    size_t start = name->size;
    while (start && (hex_digit_values[name->data[start - 1]] || name->data[start - 1] == 'x'))
        start--;
    if (start < 2 || start == name->size || !text_is_digit(name->data[start]) ||
        !name->data[start - 1] || !strchr(separators, name->data[start - 1]))
        return false;
    name->size = start - 1;
    return true;
}

whet_bytes java_stable_name(whet_bytes name)
{
    while (cut_number(&name, "/.+"))
        continue;
    whet_bytes shorter = name;
    return cut_number(&shorter, "$") && bytes_ends_with(shorter, "$$Lambda") ? shorter : name;
}

bool java_append_type(byte_buffer *out, struct java_type type, whet_error *err)
{
    size_t start = out->count;
    if (!buffer_append(out, type.name.data, type.name.size, err))
        return false;
    for (size_t i = start; i < out->count; i++)
        out->data[i] = out->data[i] == '/' ? '.' : out->data[i];
    for (size_t i = 0; i < type.dimensions; i++)
        if (!buffer_append(out, "[]", 2, err))
            return false;
    return true;
}

bool java_append_method(byte_buffer *out, whet_bytes class, whet_bytes method, whet_error *err)
{
    return java_append_type(out, java_class_type(java_stable_name(class)), err) &&
           vec_push(out, err, '.') && buffer_append(out, method.data, method.size, err);
}

/* The hash is FNV-1a. */
bool java_append_parameters(byte_buffer *out, whet_bytes descriptor, uint32_t *hash,
                            whet_error *err)
{
    whet_bytes rest = descriptor;
    if (!scan_text(&descriptor, "(") || !scan_past(&rest, ")"))
        return true;
    descriptor.size -= rest.size + 1;
    *hash = 0x811c9dc5;
    for (size_t i = 0; i < descriptor.size; i++)
        *hash = (uint32_t)((*hash ^ descriptor.data[i]) * UINT64_C(0x01000193));
    if (!vec_push(out, err, '('))
        return false;
    size_t start = out->count;
    for (struct java_type type; java_take_descriptor(&descriptor, &type);) {
        type.name = bytes_basename(java_stable_name(type.name));
        if ((out->count > start && !buffer_append(out, ", ", 2, err)) ||
            !java_append_type(out, type, err))
            return false;
    }
    return vec_push(out, err, ')');
}
