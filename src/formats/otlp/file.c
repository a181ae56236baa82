/* SPDX-License-Identifier: MIT
 * Recognizes OTLP, and splits its messages. The collector writes each message's fields in reverse,
 * so nothing here depends on their order. */
#include "formats/otlp/file.h"

enum {
    LENGTH_SIZE = 4,
    ENTRIES_TO_JUDGE = 16,
    LARGEST_ZERO_ENTRY = 28, /* A link whose ids are spelled out as zeros. */
    STRINGS_OF_1_6 = 6,      /* The field of ProfilesData that had the strings in OTLP 1.6. */
};

/* Takes a nested message, or as much of it as there is. Returns its field number, or else 0. */
static uint64_t take_partial(whet_bytes *from, whet_bytes *message, bool *is_cut)
{
    struct cursor c = cursor_open(*from, false);
    uint64_t tag = cursor_uleb(&c), size = cursor_uleb(&c);
    *is_cut = size > cursor_left(&c);
    *message = cursor_take(&c, MIN(size, cursor_left(&c)));
    *from = (whet_bytes){c.pos, cursor_left(&c)};
    return !c.failed && (tag & 7) == PROTOBUF_BYTES ? tag >> 3 : 0;
}

/* In pprof, this field is a sample, which has no field above 3 and is short. In OTLP, each table
 * starts with a zero entry, which is small. */
static bool starts_dictionary(whet_bytes message, bool is_cut)
{
    for (size_t count = 1; message.size; count++) {
        whet_bytes entry;
        bool is_entry_cut;
        uint64_t table = take_partial(&message, &entry, &is_entry_cut);
        if (table == 0 || table > OTLP_STACKS || (is_entry_cut && !is_cut))
            return false;
        if ((table > SAMPLE_LABEL && entry.size <= LARGEST_ZERO_ENTRY) ||
            (is_cut && count == ENTRIES_TO_JUDGE))
            return true;
    }
    return false;
}

/* In pprof, the field of the resources is a type of sample, which has numbers and no messages. */
static bool starts_message(whet_bytes start)
{
    whet_bytes message, part;
    bool is_cut, is_part_cut;
    uint64_t field;
    while ((field = take_partial(&start, &message, &is_cut)) == OTLP_DATA_RESOURCES) {
        while (message.size) {
            uint64_t number = take_partial(&message, &part, &is_part_cut);
            if (number == 0 || number > OTLP_GROUP_SCHEMA || (is_part_cut && !is_cut))
                return false;
            if (number == OTLP_GROUP_MEMBERS)
                return true;
        }
    }
    return field == OTLP_DATA_DICTIONARY && starts_dictionary(message, is_cut);
}

bool otlp_is_data(whet_bytes start)
{
    return starts_message(start) || (start.size > LENGTH_SIZE && start.data[0] < '\t' &&
                                     starts_message(bytes_from(start, LENGTH_SIZE)));
}

bool otlp_file_open(struct otlp_file *file, struct input *in, whet_error *err)
{
    file->common.is_otlp = true;
    if (!pprof_file_load(&file->common, in, err))
        return false;
    file->rest = (whet_bytes){file->common.bytes.data, file->common.bytes.count};
    file->has_lengths = !starts_message(file->rest);
    return true;
}

bool otlp_too_old(const struct otlp_file *file, const char *versions, const char *difference,
                  whet_error *err)
{
    return error_set(err, WHET_UNSUPPORTED,
                     "%s: it has the layout of OTLP %s, in which %s; whet reads the profiles of "
                     "OTLP 1.10 and later, so update the program that wrote it",
                     file->common.name, versions, difference);
}

bool otlp_list(const struct otlp_file *file, whet_bytes message, unsigned field, otlp_messages *out,
               whet_error *err)
{
    out->count = 0;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);)
        if (f.number == field && !f.bytes.data)
            cursor_fail(&c);
        else if (f.number == field && !vec_push(out, err, f.bytes))
            return false;
    return !c.failed || pprof_malformed(&file->common, message.data, "a message is damaged", err);
}

bool otlp_indexes(const struct otlp_file *file, whet_bytes message, unsigned field, size_t limit,
                  protobuf_numbers *out, whet_error *err)
{
    bool is_damaged = false;
    out->count = 0;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);)
        if (f.number == field && !protobuf_read_repeated(&f, out, &is_damaged, err))
            return false;
    if (c.failed || is_damaged)
        return pprof_malformed(&file->common, message.data, "a message is damaged", err);
    for (size_t i = 0; i < out->count; i++)
        if (out->data[i] >= limit)
            return pprof_malformed(&file->common, message.data, "an index is past its table's end",
                                   err);
    return true;
}

static bool add_item(struct pprof_items *items, whet_bytes message, whet_error *err)
{
    return vec_push(&items->list, err,
                    (struct pprof_item){.id = items->list.count + 1, .message = message});
}

static bool add_entry(struct otlp_file *file, const struct protobuf_field *f, bool is_first,
                      whet_error *err)
{
    switch (f->number) {
    case OTLP_MAPPINGS:
        return is_first || add_item(&file->common.mappings, f->bytes, err);
    case OTLP_LOCATIONS:
        return add_item(&file->common.locations, f->bytes, err);
    case OTLP_FUNCTIONS:
        return is_first || add_item(&file->common.functions, f->bytes, err);
    case OTLP_LINKS:
        return vec_push(&file->links, err, f->bytes);
    case OTLP_STRINGS:
        return vec_push(&file->common.strings, err, f->bytes);
    case OTLP_ATTRIBUTES:
        return vec_push(&file->attributes, err, f->bytes);
    default:
        return vec_push(&file->stacks, err, f->bytes);
    }
}

static bool split_dictionary(struct otlp_file *file, whet_bytes dictionary, whet_error *err)
{
    bool was_seen[OTLP_STACKS + 1] = {0};
    struct cursor c = cursor_open(dictionary, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);) {
        if (f.number == 0 || f.number > OTLP_STACKS)
            continue;
        if (!f.bytes.data)
            cursor_fail(&c);
        else if (!add_entry(file, &f, !was_seen[f.number], err))
            return false;
        was_seen[f.number] = true;
    }
    if (c.failed)
        return pprof_malformed(&file->common, c.pos, "its dictionary is damaged", err);
    return (file->common.strings.count && file->common.strings.data[0].size == 0) ||
           pprof_malformed(&file->common, dictionary.data,
                           "its dictionary's strings do not start with the empty one", err);
}

static bool split_message(struct otlp_file *file, whet_bytes message, whet_error *err)
{
    whet_bytes dictionary = {0};
    size_t dictionaries = 0;
    const uint8_t *start = message.data;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f); start = c.pos) {
        if (f.number == STRINGS_OF_1_6 && f.bytes.size)
            return otlp_too_old(file, "1.6", "the tables are not yet in a dictionary", err);
        if (f.number != OTLP_DATA_DICTIONARY)
            continue;
        dictionary = dictionaries ? dictionary : f.bytes;
        dictionaries++;
    }
    if (c.failed)
        return pprof_malformed(&file->common, start, "a field is damaged or cut short", err);
    if (dictionaries > 1)
        return pprof_malformed(&file->common, dictionary.data,
                               "a second dictionary follows this one; give each message as a file "
                               "of its own",
                               err);
    if (!dictionaries)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: this is OTLP without a dictionary of profiles, so it has traces, "
                         "metrics or logs, or profiles of OTLP 1.5 or earlier; whet reads the "
                         "profiles of OTLP 1.10 and later",
                         file->common.name);
    return otlp_list(file, message, OTLP_DATA_RESOURCES, &file->resources, err) &&
           split_dictionary(file, dictionary, err);
}

bool otlp_file_next(struct otlp_file *file, bool *found, const whet_warnings *warnings,
                    whet_error *err)
{
    pprof_file_free_tables(&file->common);
    file->links.count = file->attributes.count = file->stacks.count = 0;
    whet_bytes message = file->rest;
    size_t offset = (size_t)(message.data - file->common.bytes.data);
    *found = message.size;
    if (*found && file->has_lengths) {
        struct cursor c = cursor_open(file->rest, order_flip(true));
        message = cursor_take(&c, cursor_u32(&c));
        if (c.failed && offset == 0)
            return pprof_malformed(&file->common, NULL, "its first message is cut short", err);
        if (c.failed)
            warning(warnings, "%s: its last message, at byte %#zx, is cut short and was dropped",
                    file->common.name, offset);
        *found = !c.failed;
    }
    file->rest = bytes_from(file->rest, message.size + (file->has_lengths ? LENGTH_SIZE : 0));
    return !*found || split_message(file, message, err);
}

void otlp_file_free(struct otlp_file *file)
{
    pprof_file_free(&file->common);
    vec_free(&file->resources);
    vec_free(&file->links);
    vec_free(&file->attributes);
    vec_free(&file->stacks);
}
