/* SPDX-License-Identifier: MIT
 * Reads a pprof file whole. Writers put the strings last, so a file cut short is useless. */
#include "formats/pprof/file.h"

enum {
    PPROF_MAX_SIZE = 256 << 20,
    FIELDS_TO_JUDGE = 8,
    LAST_KNOWN_FIELD = 15,
};

bool pprof_is_profile(whet_bytes start)
{
    struct cursor c = cursor_open(start, false);
    size_t count = 0;
    for (struct protobuf_field f; count < FIELDS_TO_JUDGE && protobuf_next(&c, &f); count++)
        if (f.number == 0 || f.number > LAST_KNOWN_FIELD ||
            (f.number <= PPROF_STRING && !f.bytes.data))
            return false;
    return count >= 2 && foreign_is_binary(start);
}

static const char *title_of(const struct pprof_file *file)
{
    return file->is_otlp ? "OTLP" : "pprof";
}

void pprof_describe(const struct pprof_file *file, const uint8_t *at, const char *cause,
                    whet_error *err)
{
    error_format(err, WHET_MALFORMED, "%s: byte %#zx of its %s data: %s", file->name,
                 at ? (size_t)(at - file->bytes.data) : 0, title_of(file), cause);
}

bool pprof_read_numbers(const struct pprof_file *file, whet_bytes message,
                        struct pprof_numbers *out, whet_error *err)
{
    *out = (struct pprof_numbers){0};
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);)
        if (f.number < COUNT_OF(out->of))
            out->of[f.number] = f.value;
    return !c.failed || pprof_malformed(file, message.data, "a message is damaged", err);
}

static bool add_item(struct pprof_file *file, struct pprof_items *items, whet_bytes message,
                     whet_error *err)
{
    struct pprof_numbers numbers;
    if (!pprof_read_numbers(file, message, &numbers, err))
        return false;
    uint64_t id = numbers.of[LOCATION_ID]; /* Mappings and functions use the same field. */
    if (id == 0 || pprof_find(items, id))
        return pprof_malformed(file, message.data, "an id is missing or used twice", err);
    return (id == items->list.count + 1 ||
            table_add(&items->index, hash_pair(id, 0), items->list.count, err)) &&
           vec_push(&items->list, err, (struct pprof_item){.id = id, .message = message});
}

static bool add_field(struct pprof_file *file, const struct protobuf_field *f, whet_error *err)
{
    switch (f->number) {
    case PPROF_SAMPLE_TYPE:
        return vec_push(&file->types, err, f->bytes);
    case PPROF_SAMPLE:
        return vec_push(&file->samples, err, f->bytes);
    case PPROF_MAPPING:
        return add_item(file, &file->mappings, f->bytes, err);
    case PPROF_LOCATION:
        return add_item(file, &file->locations, f->bytes, err);
    case PPROF_FUNCTION:
        return add_item(file, &file->functions, f->bytes, err);
    case PPROF_STRING:
        return vec_push(&file->strings, err, f->bytes);
    case PPROF_COMMENT:
        return protobuf_read_repeated(f, &file->comments, &(bool){false}, err);
    case PPROF_PERIOD_TYPE:
        file->period_type = f->bytes;
        return true;
    default:
        if (f->number < COUNT_OF(file->numbers.of))
            file->numbers.of[f->number] = f->value;
        return true;
    }
}

bool pprof_file_load(struct pprof_file *file, struct input *in, whet_error *err)
{
    file->name = input_name(in);
    byte_buffer *bytes = &file->bytes;
    if (!input_read_all(in, PPROF_MAX_SIZE, bytes, err))
        return false;
    if (bytes->count >= PPROF_MAX_SIZE)
        return error_set(err, WHET_OVER_LIMIT, "%s: its %s data is over %d MiB", file->name,
                         title_of(file), PPROF_MAX_SIZE >> 20);
    return !input_was_cut(in) ||
           pprof_malformed(file, bytes->data + bytes->count, "the file is cut short", err);
}

bool pprof_file_read(struct pprof_file *file, struct input *in, whet_error *err)
{
    if (!pprof_file_load(file, in, err))
        return false;
    struct cursor c = cursor_open((whet_bytes){file->bytes.data, file->bytes.count}, false);
    const uint8_t *start = c.pos;
    for (struct protobuf_field f; protobuf_next(&c, &f); start = c.pos)
        if (!add_field(file, &f, err))
            return false;
    if (c.failed)
        return pprof_malformed(file, start, "a field is damaged or cut short", err);
    return (file->types.count && file->strings.count && file->strings.data[0].size == 0) ||
           pprof_malformed(file, start, "it ends without its strings or types of sample", err);
}

void pprof_file_free_tables(struct pprof_file *file)
{
    struct pprof_items *items[] = {&file->mappings, &file->locations, &file->functions};
    for (size_t i = 0; i < COUNT_OF(items); i++) {
        vec_free(&items[i]->list);
        table_free(&items[i]->index);
    }
    vec_free(&file->strings);
    vec_free(&file->types);
    vec_free(&file->samples);
    vec_free(&file->comments);
}

void pprof_file_free(struct pprof_file *file)
{
    pprof_file_free_tables(file);
    vec_free(&file->bytes);
}
