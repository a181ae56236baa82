/* SPDX-License-Identifier: MIT
 * Prints the count and size of each type of event. A type is identified by both id and name, since
 * chunks from different writers may give one id to different types. */
#include <inttypes.h>

#include "base/escape.h"
#include "base/json.h"
#include "base/strings.h"
#include "jfr/print/java_format.h"
#include "jfr/print/print.h"

struct row {
    uint64_t id, count, size;
    whet_bytes name;
};

struct rows {
    VEC(struct row) items;
    struct table index;
};

struct summary {
    struct rows *parts; /* The counts of the chunk in each slot, by id alone. */
    struct rows total;
    struct rows seen_ids; /* Counts the declarations of each id. */
    struct strings names;
    struct jfr_header first;
    uint64_t chunks;
    jfr_nanoseconds duration;
    size_t width;
};

/* Finds or adds a row. Names are interned, so equal names have one address. */
static ALWAYS_INLINE struct row *find_row(struct rows *rows, uint64_t id, whet_bytes name,
                                          whet_error *err)
{
    uint32_t index, hash = hash_pair(id, (uintptr_t)name.data);
    for (struct table_probe p = table_find(&rows->index, hash); table_next(&p, &index);)
        if (rows->items.data[index].id == id && rows->items.data[index].name.data == name.data)
            return &rows->items.data[index];
    if (!table_append(&rows->index, hash, &rows->items, &index, err,
                      (struct row){.id = id, .name = name}))
        return NULL;
    return &rows->items.data[index];
}

static void rows_free(struct rows *rows)
{
    vec_free(&rows->items);
    table_free(&rows->index);
}

static bool count_events(void *context, struct jfr_chunk *chunk, whet_error *err)
{
    struct rows *rows = &((struct summary *)context)->parts[chunk->slot];
    struct cursor events = jfr_chunk_from(chunk, JFR_HEADER_SIZE);
    struct row *row = NULL;
    for (struct jfr_event event; jfr_next_event(chunk, &events, &event);) {
        if ((!row || row->id != event.type_id) &&
            !(row = find_row(rows, event.type_id, (whet_bytes){0}, err)))
            return false;
        row->count++;
        row->size += event.size;
    }
    return true;
}

static bool add_row(struct summary *s, struct jfr_chunk *chunk, struct row part, whet_error *err)
{
    const whet_jfr_type *type = jfr_type_by_id(&chunk->types, part.id);
    const char *made = "";
    if (part.id <= JFR_CHECKPOINT_ID)
        made =
            arena_format(&chunk->arena, err, "%sjdk.%s", s->first.major == 1 ? "com.oracle." : "",
                         part.id == JFR_METADATA_ID ? "Metadata" : "Checkpoint");
    else if (!type || !type->is_event)
        made = arena_format(&chunk->arena, err, "%" PRId64 " (missing event metadata)",
                            (int64_t)part.id);
    uint32_t name;
    if (!made ||
        !strings_intern(&s->names, *made || !type ? bytes_of(made) : type->name, &name, err))
        return false;
    struct row *row = find_row(&s->total, part.id, strings_get(&s->names, name), err);
    if (!row)
        return false;
    row->count += part.count;
    row->size += part.size;
    return true;
}

/* The JDK's tool lists the first type that has each id, even if the type has no events. */
static bool add_type(struct summary *s, struct jfr_chunk *chunk, uint64_t id, whet_error *err)
{
    struct row *seen = find_row(&s->seen_ids, id, (whet_bytes){0}, err);
    return seen && (seen->count++ || add_row(s, chunk, (struct row){.id = id}, err));
}

static bool add_chunk(void *context, struct jfr_chunk *chunk, whet_error *err)
{
    struct summary *s = context;
    struct rows *part = &s->parts[chunk->slot];
    if (s->chunks++ == 0)
        s->first = chunk->header;
    s->duration += chunk->header.duration;
    bool ok = add_type(s, chunk, JFR_CHECKPOINT_ID, err);
    for (size_t i = 0; ok && i < chunk->types.count; i++) {
        const whet_jfr_type *type = &chunk->types.items[i];
        if (type->is_event) {
            s->width = MAX(s->width, type->name.size);
            ok = add_type(s, chunk, type->id, err);
        }
    }
    for (size_t i = 0; ok && i < part->items.count; i++)
        ok = add_row(s, chunk, part->items.data[i], err);
    rows_free(part);
    return ok;
}

static int most_first(const void *left, const void *right)
{
    const struct row *a = left, *b = right;
    int order = COMPARE(b->count, a->count);
    order = order ? order : bytes_compare(a->name, b->name);
    return order ? order : COMPARE(a->id, b->id);
}

static void write_table(const struct summary *s, struct output *out)
{
    static const char title[] = " Event Type", columns[] = "      Count  Size (bytes) ";
    output_format(out, "\n Version: %u.%u\n Chunks: %" PRIu64 "\n Start: ", s->first.major,
                  s->first.minor, s->chunks);
    java_write_time(out, s->first.clock.start, 0, JAVA_SECONDS);
    size_t width = MIN(MAX(s->width, strlen(title)), (size_t)1000);
    output_format(out, " (UTC)\n Duration: %" PRId64 " s\n\n%-*s%s\n",
                  jfr_saturate((s->duration + JFR_SECOND / 2) / JFR_SECOND), (int)width, title,
                  columns);
    for (size_t i = 0; i < width + strlen(columns); i++)
        output_text(out, "=");
    for (size_t i = 0; i < s->total.items.count; i++) {
        const struct row *row = &s->total.items.data[i];
        output_text(out, "\n ");
        escape_terminal(out, row->name);
        output_format(out, "%*s%10" PRIu64 "  %12" PRIu64,
                      (int)(width - MIN(width, row->name.size)), "", row->count, row->size);
    }
    output_text(out, "\n");
}

static void write_json(const struct summary *s, struct output *out)
{
    struct json j = {.out = out};
    json_open(&j, NULL, '{');
    json_number(&j, "major", s->first.major);
    json_number(&j, "minor", s->first.minor);
    json_number(&j, "chunks", s->chunks);
    json_number(&j, "start", (uint64_t)MAX(s->first.clock.start, 0));
    json_number(&j, "duration", (uint64_t)jfr_saturate(MAX(s->duration, 0)));
    json_open(&j, "events", '[');
    for (size_t i = 0; i < s->total.items.count; i++) {
        const struct row *row = &s->total.items.data[i];
        json_open(&j, NULL, '{');
        json_string(&j, "name", row->name);
        json_number(&j, "count", row->count);
        json_number(&j, "size", row->size);
        json_close(&j, '}');
    }
    json_close(&j, ']');
    json_close(&j, '}');
}

bool jfr_write_summary(struct jfr_reader *reader, struct pool *pool, bool json, struct output *out,
                       whet_error *err)
{
    AUTO_FREE struct rows *parts = heap_new(struct rows, jfr_reader_slots(pool), err);
    struct summary s = {.parts = parts};
    reader->skips_pools = true;
    struct jfr_steps steps = {.prepare = count_events, .take = add_chunk, .context = &s};
    bool ok = parts && jfr_reader_run(reader, &steps, pool, err);
    if (ok && s.total.items.count) {
        vec_sort(&s.total.items, most_first);
        if (json)
            write_json(&s, out);
        else
            write_table(&s, out);
    }
    for (size_t i = 0; parts && i < jfr_reader_slots(pool); i++)
        rows_free(&parts[i]);
    rows_free(&s.total);
    rows_free(&s.seen_ids);
    strings_free(&s.names);
    return ok;
}
