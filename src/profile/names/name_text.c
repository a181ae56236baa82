/* SPDX-License-Identifier: MIT
 * Splits a name from its end, since the short name may hold any punctuation. */
#include "profile/names/name_text.h"

#include <ctype.h>

#include "base/scan.h"

whet_bytes name_without_arguments(whet_bytes name)
{
    static const char *const qualifiers[] = {" &&", " &", " volatile", " const"};
    whet_bytes rest = name;
    for (size_t i = 0; i < COUNT_OF(qualifiers); i++)
        text_cut_suffix(&rest, qualifiers[i]);
    if (!text_cut_suffix(&rest, ")"))
        return name;
    for (size_t depth = 1; rest.size && depth;) {
        uint8_t byte = rest.data[--rest.size];
        depth = depth + (byte == ')') - (byte == '(');
    }
    bool is_list = rest.size && !bytes_ends_with(rest, " ") && !bytes_ends_with(rest, "::") &&
                   !bytes_ends_with(rest, "::operator") && !bytes_is(rest, "operator");
    return is_list ? rest : name;
}

/* What follows the last `mark`; empty if there is no mark after the first byte. */
static whet_bytes after_last(whet_bytes text, uint8_t mark)
{
    const uint8_t *at = text.size > 1 ? memrchr(text.data + 1, mark, text.size - 1) : NULL;
    return at ? bytes_from(text, (size_t)(at + 1 - text.data)) : (whet_bytes){0};
}

/* Cuts "@module", but not a symbol's version, as in "memcpy@GLIBC_2.14" or "memcpy@@GLIBC_2.14". */
static void cut_module(struct name_text *name)
{
    whet_bytes module = after_last(name->short_name, '@');
    if (module.size == 0 || bytes_is(module, "plt") || module.data[-2] == '@' ||
        (module.size > 1 && isupper(module.data[0]) && isupper(module.data[1])) ||
        memchr(module.data, ' ', module.size) || bytes_ends_with(module, "]"))
        return;
    name->suffixes[SUFFIX_MODULE] = module;
    name->short_name.size -= module.size + 1;
}

static void cut_file_and_serial(struct name_text *name)
{
    whet_bytes tag = after_last(name->short_name, '[');
    if (!text_cut_suffix(&tag, "]") || tag.size == 0 || tag.data[-2] != ' ' ||
        tag.size + strlen(" []") == name->short_name.size)
        return;
    name->short_name.size -= tag.size + strlen(" []");
    whet_bytes serial = after_last((whet_bytes){tag.data - 1, tag.size + 1}, '#');
    name->suffixes[SUFFIX_SERIAL] = serial;
    name->suffixes[SUFFIX_FILE] =
        (whet_bytes){tag.data, tag.size - serial.size - (serial.size > 0)};
}

struct name_text name_text_split(whet_bytes name)
{
    struct name_text out = {.short_name = name};
    cut_module(&out);
    cut_file_and_serial(&out);
    out.is_plt = text_cut_suffix(&out.short_name, "@plt");
    whet_bytes with_arguments = out.short_name;
    out.short_name = name_without_arguments(with_arguments);
    out.suffixes[SUFFIX_ARGUMENTS] = bytes_from(with_arguments, out.short_name.size);
    return out;
}

static bool append(byte_buffer *out, const char *before, whet_bytes text, whet_error *err)
{
    return text.size == 0 || (buffer_append(out, before, strlen(before), err) &&
                              buffer_append(out, text.data, text.size, err));
}

bool name_text_join(const struct name_text *name, enum name_suffix end, byte_buffer *out,
                    whet_error *err)
{
    whet_bytes suffixes[SUFFIX_COUNT] = {{0}};
    memcpy(suffixes, name->suffixes, end * sizeof *suffixes);
    bool has_tag = suffixes[SUFFIX_FILE].size || suffixes[SUFFIX_SERIAL].size;
    return append(out, "", name->short_name, err) &&
           append(out, "", suffixes[SUFFIX_ARGUMENTS], err) &&
           append(out, "", bytes_of(name->is_plt ? "@plt" : ""), err) &&
           append(out, "", bytes_of(has_tag ? " [" : ""), err) &&
           append(out, "", suffixes[SUFFIX_FILE], err) &&
           append(out, "#", suffixes[SUFFIX_SERIAL], err) &&
           append(out, "", bytes_of(has_tag ? "]" : ""), err) &&
           append(out, "@", suffixes[SUFFIX_MODULE], err);
}

bool name_is_of_header(whet_bytes path)
{
    whet_bytes extension = after_last(bytes_basename(path), '.');
    if (extension.size == 0)
        return path.size && memmem(path.data, path.size, "/include/", strlen("/include/"));
    return tolower(extension.data[0]) == 'h' || bytes_is(extension, "inl") ||
           bytes_is(extension, "tcc");
}

bool name_is_of_c_family(whet_bytes path)
{
    whet_bytes extension = after_last(bytes_basename(path), '.');
    return extension.size && tolower(extension.data[0]) == 'c';
}
