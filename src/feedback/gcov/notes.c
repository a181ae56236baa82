/* SPDX-License-Identifier: MIT
 * Reads GCC's notes. A function's record is followed by its number of blocks, the arcs out of each
 * block but the exit, and the lines of some blocks. Other records are skipped. */
#include "base/file.h"
#include "feedback/gcov/records.h"

enum {
    TAG_BLOCKS = 0x01410000,
    TAG_ARCS = 0x01430000,
    TAG_LINES = 0x01450000,
    SMALLEST_ARCS_RECORD = 12,
    /* An ident below this is taken for a serial number. One hash in 2,000 is as small. */
    SERIAL_LIMIT = 1 << 20,
    CRC_POLYNOMIAL = 0x04c11db7,
};

struct notes_reader {
    struct gcov_reader file;
    struct gcov_notes *notes;
    struct gcov_graph *graph; /* The function that is being read, or NULL. */
    size_t arc_records;
    whet_bytes source; /* The file that lines are in, until another is named. */
    VEC(struct gcov_arc) arcs;
    VEC(struct gcov_line) lines;
};

static whet_bytes read_string(const struct notes_reader *r, struct cursor *c)
{
    return bytes_until_nul(gcov_take(&r->file, c, cursor_u32(c)));
}

static bool finish_function(struct notes_reader *r)
{
    struct gcov_graph *graph = r->graph;
    if (!graph)
        return true;
    if (r->arc_records + 1 != graph->block_count)
        return gcov_malformed(&r->file, "the function that ends here lacks some of its graph");
    graph->arcs = arena_new(&r->notes->arena, struct gcov_arc, r->arcs.count, r->file.err);
    if (!graph->arcs)
        return false;
    for (size_t i = 0; i < r->arcs.count; i++) {
        graph->arcs[graph->arc_count++] = r->arcs.data[i];
        graph->counter_count += !(r->arcs.data[i].flags & GCOV_ON_TREE);
    }
    r->arcs.count = r->arc_records = 0;
    return true;
}

static bool read_function(struct notes_reader *r, struct cursor *c)
{
    struct gcov_graph graph = {.identity = gcov_read_identity(c)};
    graph.name = read_string(r, c);
    graph.is_artificial = cursor_u32(c);
    graph.file = r->source = read_string(r, c);
    graph.first_line = cursor_u32(c);
    graph.first_column = cursor_u32(c);
    graph.last_line = cursor_u32(c);
    graph.last_column = cursor_u32(c);
    if (!finish_function(r) || !vec_push(&r->notes->functions, r->file.err, graph))
        return false;
    r->graph = &r->notes->functions.data[r->notes->functions.count - 1];
    return true;
}

static bool read_blocks(struct notes_reader *r, struct cursor *c)
{
    size_t count = cursor_u32(c);
    if (!r->graph || r->graph->blocks)
        return gcov_malformed(&r->file, "blocks without a function of their own");
    if (count <= GCOV_EXIT_BLOCK || count - 1 > cursor_left(&r->file.rest) / SMALLEST_ARCS_RECORD)
        return gcov_malformed(&r->file, "the number of blocks does not fit the file");
    r->graph->block_count = count;
    r->graph->blocks = arena_new(&r->notes->arena, struct gcov_block, count, r->file.err);
    return r->graph->blocks;
}

static bool read_block_number(const struct notes_reader *r, struct cursor *c, uint32_t *block)
{
    *block = cursor_u32(c);
    return (r->graph && *block < r->graph->block_count) ||
           gcov_malformed(&r->file, "a block's number is out of range");
}

static bool read_arcs(struct notes_reader *r, struct cursor *c)
{
    struct gcov_arc arc;
    if (!read_block_number(r, c, &arc.source))
        return false;
    r->arc_records++;
    while (cursor_left(c)) {
        if (!read_block_number(r, c, &arc.destination))
            return false;
        arc.flags = cursor_u32(c);
        if (!vec_push(&r->arcs, r->file.err, arc))
            return false;
    }
    return true;
}

/* Line 0 comes before a file's name, and an empty name ends the list. */
static bool read_lines(struct notes_reader *r, struct cursor *c)
{
    uint32_t number;
    if (!read_block_number(r, c, &number))
        return false;
    struct gcov_block *block = &r->graph->blocks[number];
    if (block->lines)
        return gcov_malformed(&r->file, "a block has two lists of lines");
    for (r->lines.count = 0;;) {
        uint32_t line = cursor_u32(c);
        whet_bytes source = line ? r->source : read_string(r, c);
        if (!line && !source.size)
            break;
        r->source = source;
        if (line && !vec_push(&r->lines, r->file.err, (struct gcov_line){source, line}))
            return false;
    }
    struct gcov_line *lines =
        arena_new(&r->notes->arena, struct gcov_line, r->lines.count, r->file.err);
    if (!lines)
        return false;
    for (size_t i = 0; i < r->lines.count; i++)
        lines[i] = r->lines.data[i];
    *block = (struct gcov_block){lines, r->lines.count};
    return true;
}

static bool read_body(struct notes_reader *r, uint32_t tag, struct cursor *c)
{
    switch (tag) {
    case GCOV_TAG_FUNCTION:
        return read_function(r, c);
    case TAG_BLOCKS:
        return read_blocks(r, c);
    case TAG_ARCS:
        return read_arcs(r, c);
    case TAG_LINES:
        return read_lines(r, c);
    default:
        return true;
    }
}

static bool read_records(struct notes_reader *r)
{
    struct cursor *rest = &r->file.rest;
    r->notes->folder = read_string(r, rest);
    cursor_u32(rest); /* Whether gcov may mark lines that ran only in part. */
    if (rest->failed)
        return gcov_malformed(&r->file, "the header is cut short");
    for (r->file.record = rest->pos; cursor_left(rest); r->file.record = rest->pos) {
        uint32_t tag = cursor_u32(rest);
        struct cursor body = cursor_open(gcov_take(&r->file, rest, cursor_u32(rest)), rest->swap);
        if (rest->failed)
            return gcov_malformed(&r->file, "a record runs past the end of the file");
        if (!read_body(r, tag, &body))
            return false;
        if (body.failed)
            return gcov_malformed(&r->file, "a record is too short");
    }
    return finish_function(r);
}

static int compare_identities(const void *a, const void *b)
{
    return memcmp(&(*(const struct gcov_graph *const *)a)->identity,
                  &(*(const struct gcov_graph *const *)b)->identity, sizeof(struct gcov_identity));
}

bool gcov_notes_parse(whet_bytes bytes, const char *name, struct gcov_notes *out, whet_error *err)
{
    struct notes_reader r = {.file = {.name = name, .err = err}, .notes = out};
    bool ok = gcov_read_header(&r.file, bytes, GCOV_NOTES_MAGIC, &out->header) && read_records(&r);
    vec_free(&r.arcs);
    vec_free(&r.lines);
    for (size_t i = 0; ok && i < out->functions.count; i++)
        ok = vec_push(&out->by_identity, err, &out->functions.data[i]);
    vec_sort(&out->by_identity, compare_identities);
    return ok;
}

bool gcov_notes_read(const char *path, struct gcov_notes *out, whet_error *err)
{
    return file_read(path, &out->contents, err) &&
           gcov_notes_parse((whet_bytes){out->contents.data, out->contents.count}, path, out, err);
}

const struct gcov_graph *gcov_notes_find(const struct gcov_notes *notes,
                                         struct gcov_identity identity)
{
    if (!notes->by_identity.count)
        return NULL;
    const struct gcov_graph *wanted = &(struct gcov_graph){.identity = identity};
    const struct gcov_graph *const *found = (const struct gcov_graph *const *)bsearch(
        (const void *)&wanted, (const void *)notes->by_identity.data, notes->by_identity.count,
        sizeof *notes->by_identity.data, compare_identities);
    return found ? *found : NULL;
}

/* GCC's hash of a public name is 31 bits of a CRC that starts at 0, takes each byte's highest bit
 * first, and includes the NUL. It is never 0. */
uint32_t gcov_call_id(const struct gcov_graph *graph)
{
    if (graph->identity.ident >= SERIAL_LIMIT)
        return graph->identity.ident;
    uint32_t crc = 0;
    for (size_t i = 0; i <= graph->name.size; i++) {
        crc ^= i < graph->name.size ? (uint32_t)graph->name.data[i] << 24 : 0;
        for (int bit = 0; bit < 8; bit++)
            crc = crc << 1 ^ (crc >> 31 ? CRC_POLYNOMIAL : 0);
    }
    return MAX(crc & INT32_MAX, 1);
}

void gcov_notes_free(struct gcov_notes *notes)
{
    vec_free(&notes->functions);
    vec_free(&notes->by_identity);
    vec_free(&notes->contents);
    arena_free(&notes->arena);
}
