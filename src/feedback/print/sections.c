/* SPDX-License-Identifier: MIT
 * Prints the table of sections of a profile in LLVM's extensible binary format. */
#include <inttypes.h>

#include "feedback/print/printer.h"

static const struct {
    uint64_t type;         /* 0 for any. */
    uint64_t flag, unless; /* The name applies if `flag` is set and `unless` is not. */
    const char *name;
} known_flags[] = {
    {0, SECTION_COMPRESSED, 0, "compressed"},
    {0, SECTION_FLAT, 0, "flat"},
    {SECTION_NAMES, NAMES_EYTZINGER, 0, "eytzinger"},
    {SECTION_NAMES, NAMES_FIXED_MD5, 0, "fixlenmd5"},
    {SECTION_NAMES, NAMES_MD5, NAMES_FIXED_MD5, "md5"},
    {SECTION_NAMES, NAMES_UNIQUE_SUFFIXES, 0, "uniq"},
    {SECTION_SUMMARY, SUMMARY_PARTIAL, 0, "partial"},
    {SECTION_SUMMARY, SUMMARY_CONTEXTS, 0, "context"},
    {SECTION_SUMMARY, SUMMARY_PREINLINED, 0, "preInlined"},
    {SECTION_SUMMARY, SUMMARY_FLOW_SENSITIVE, 0, "fs-discriminator"},
    {SECTION_OFFSETS, OFFSETS_ORDERED, 0, "ordered"},
    {SECTION_OFFSETS, OFFSETS_EYTZINGER, 0, "eytzinger"},
    {SECTION_SYMBOLS, SYMBOLS_MD5, 0, "md5"},
    {SECTION_METADATA, METADATA_CHECKSUMS, 0, "probe"},
    {SECTION_METADATA, METADATA_ATTRIBUTES, 0, "attr"},
};

static size_t name_flags(struct section_header header, const char **names)
{
    size_t count = 0;
    for (size_t i = 0; i < COUNT_OF(known_flags); i++)
        if ((!known_flags[i].type || known_flags[i].type == header.type) &&
            (header.flags & known_flags[i].flag) && !(header.flags & known_flags[i].unless))
            names[count++] = known_flags[i].name;
    return count;
}

static void print_json(const struct decoder *file, struct output *out)
{
    struct json j = {.out = out};
    json_open(&j, NULL, '[');
    for (size_t i = 0; i < file->sections.count; i++) {
        struct section_header header = file->sections.data[i].header;
        const char *flags[COUNT_OF(known_flags)];
        json_open(&j, NULL, '{');
        json_string(&j, "name", bytes_of(section_name(header.type)));
        json_number(&j, "offset", header.offset);
        json_number(&j, "size", header.size);
        json_open(&j, "flags", '[');
        for (size_t k = 0, count = name_flags(header, flags); k < count; k++)
            json_string(&j, NULL, bytes_of(flags[k]));
        json_close(&j, ']');
        json_close(&j, '}');
    }
    json_close(&j, ']');
}

void show_sections(const struct decoder *file, bool json, struct output *out)
{
    if (json) {
        print_json(file, out);
        return;
    }
    uint64_t sum = 0, start = UINT64_MAX, end = 0;
    for (size_t i = 0; i < file->sections.count; i++) {
        struct section_header header = file->sections.data[i].header;
        const char *flags[COUNT_OF(known_flags)];
        output_format(out, "%s - Offset: %" PRIu64 ", Size: %" PRIu64 ", Flags: {",
                      section_name(header.type), header.offset, header.size);
        for (size_t k = 0, count = name_flags(header, flags); k < count; k++)
            output_format(out, "%s%s", k ? "," : "", flags[k]);
        output_text(out, "}\n");
        sum += header.size;
        start = MIN(start, header.offset);
        end = MAX(end, header.offset + header.size);
    }
    output_format(
        out, "Header Size: %" PRIu64 "\nTotal Sections Size: %" PRIu64 "\nFile Size: %" PRIu64 "\n",
        start, sum, end);
}
