/* SPDX-License-Identifier: MIT
 * The records of a jitdump. Lines and rules for unwinding come before the code that they are of. */
#include "base/cursor.h"
#include "base/sort.h"
#include "runtimes/generated/file.h"

enum {
    MAGIC = 0x4a695444,
    HEADER_SIZE = 40,
    RECORD_HEADER_SIZE = 16,
    SMALLEST_LINE = 17,
    ALIGNMENT = 8,     /* Of a record. */
    HAS_OWN_CLOCK = 1, /* Among the header's flags. */
};

enum {
    CODE_LOAD,
    CODE_MOVE,
    CODE_DEBUG_INFO,
    CODE_CLOSE,
    CODE_UNWINDING_INFO,
};

static bool keep(struct jit_file *file, whet_bytes *bytes, whet_error *err)
{
    return (bytes->data = (const uint8_t *)arena_string(&file->arena, *bytes, err)) != NULL;
}

/* With a `name_size`, each name has that size whatever its bytes are. */
static bool read_lines(struct jit_file *file, struct cursor c, struct jit_line *lines, size_t count,
                       size_t name_size, whet_error *err)
{
    whet_bytes source = {0};
    for (size_t i = 0; i < count; i++) {
        lines[i].offset = cursor_u64(&c) - file->next.start;
        lines[i].line = cursor_u32(&c);
        cursor_u32(&c);
        whet_bytes name = name_size ? cursor_take(&c, name_size) : cursor_string(&c);
        if (name_size && cursor_u8(&c))
            cursor_fail(&c);
        if (!bytes_is(name, "\xff") && !bytes_equal(name, source) &&
            (source = name, !keep(file, &source, err)))
            return false;
        lines[i].file = source;
    }
    file->next.line_count = !c.failed && cursor_left(&c) < ALIGNMENT ? count : 0;
    file->next.has_torn_files = name_size != 0;
    return true;
}

/* V8 frees the name of a file before it writes it. The size is still right, but the allocator's
 * NULs put the entries out of step. */
static bool take_lines(struct jit_file *file, struct cursor *c, whet_error *err)
{
    uint64_t start = cursor_u64(c), count = cursor_u64(c);
    if (count > cursor_left(c) / SMALLEST_LINE) {
        cursor_fail(c);
        return true;
    }
    struct jit_line *lines = arena_new(&file->arena, struct jit_line, count, err);
    file->next.start = start;
    file->next.lines = lines;
    return lines && read_lines(file, *c, lines, count, 0, err) &&
           (file->next.line_count || !count ||
            read_lines(file, *c, lines, count, cursor_left(c) / count - SMALLEST_LINE, err)) &&
           sort_by_key(lines, file->next.line_count, sizeof *lines, err);
}

/* As perf reads it, the table comes first and its header last. */
static bool take_unwinding(struct jit_file *file, struct cursor *c, whet_error *err)
{
    uint64_t size = cursor_u64(c), header_size = cursor_u64(c);
    cursor_u64(c);
    file->next.eh_frame = cursor_take(c, size - header_size);
    return keep(file, &file->next.eh_frame, err);
}

static bool add_indexed(struct jit_file *file, struct jit_entry entry, whet_error *err)
{
    size_t id = file->entries.count;
    return jit_file_add(file, entry, err) &&
           (file->entries.count == id ||
            table_add(&file->by_index, hash_pair(entry.index, entry.start), id, err));
}

static bool take_load(struct jit_file *file, struct cursor *c, struct jit_entry entry,
                      whet_error *err)
{
    cursor_take(c, 16); /* The ids of the process and the thread, and a second address. */
    entry.start = cursor_u64(c);
    entry.end = saturating_add(entry.start, cursor_u64(c));
    entry.index = cursor_u64(c);
    entry.name = cursor_string(c);
    entry.eh_frame = file->next.eh_frame;
    if (file->next.start == entry.start) {
        entry.lines = file->next.lines;
        entry.line_count = file->next.line_count;
        entry.has_torn_files = file->next.has_torn_files;
    }
    file->next = (struct jit_entry){0};
    return c->failed || (keep(file, &entry.name, err) && add_indexed(file, entry, err));
}

static bool take_move(struct jit_file *file, struct cursor *c, struct jit_entry vacated,
                      whet_error *err)
{
    cursor_take(c, 16);
    vacated.start = cursor_u64(c);
    uint64_t start = cursor_u64(c), size = cursor_u64(c), index = cursor_u64(c);
    vacated.end = saturating_add(vacated.start, size);
    struct jit_entry moved = {0};
    uint32_t newest = 0;
    struct table_probe probe = table_find(&file->by_index, hash_pair(index, vacated.start));
    for (uint32_t id; table_next(&probe, &id);) {
        const struct jit_entry *known = &file->entries.data[id];
        if (known->index == index && known->start == vacated.start && id >= newest) {
            moved = *known;
            newest = id;
        }
    }
    moved.start = start;
    moved.end = saturating_add(start, size);
    moved.earliest = vacated.earliest;
    moved.latest = vacated.latest;
    return c->failed || (jit_file_add(file, vacated, err) && add_indexed(file, moved, err));
}

static bool take_record(struct jit_file *file, struct cursor *c, uint64_t earliest, uint64_t latest,
                        whet_error *err)
{
    uint32_t type = cursor_u32(c);
    cursor_u32(c);
    uint64_t time = cursor_u64(c);
    /* A time that has yet to come is by another clock. */
    bool is_exact = file->has_times && time && time <= latest;
    struct jit_entry entry = {.earliest = is_exact ? time : earliest,
                              .latest = is_exact ? time : latest};
    switch (type) {
    case CODE_LOAD:
        return take_load(file, c, entry, err);
    case CODE_MOVE:
        return take_move(file, c, entry, err);
    case CODE_DEBUG_INFO:
        return take_lines(file, c, err);
    case CODE_UNWINDING_INFO:
        return take_unwinding(file, c, err);
    default:
        return true;
    }
}

static void take_header(struct jit_file *file, whet_bytes *rest)
{
    struct cursor c = cursor_open(*rest, false);
    uint32_t magic = cursor_u32(&c);
    cursor_u32(&c);
    uint32_t size = cursor_u32(&c);
    cursor_take(&c, 20); /* The processor, the process and the time. */
    file->has_times = !(cursor_u64(&c) & HAS_OWN_CLOCK);
    if (!c.failed && (magic != MAGIC || size < HEADER_SIZE))
        jit_file_note_fault(file, *rest, "it does not begin as a jitdump does");
    else if (!c.failed && size <= rest->size)
        *rest = bytes_from(*rest, size);
}

bool jitdump_parse(struct jit_file *file, whet_bytes *rest, uint64_t earliest, uint64_t latest,
                   whet_error *err)
{
    if (file->offset == 0) {
        take_header(file, rest);
        if (rest->size == file->unread.count)
            return true;
    }
    while (!file->fault && rest->size >= RECORD_HEADER_SIZE) {
        uint32_t size;
        memcpy(&size, rest->data + sizeof(uint32_t), sizeof size);
        if (size > rest->size)
            break;
        struct cursor c = cursor_open((whet_bytes){rest->data, size}, false);
        if (!take_record(file, &c, earliest, latest, err))
            return false;
        if (c.failed)
            jit_file_note_fault(file, *rest, "a record is too short");
        *rest = bytes_from(*rest, size);
    }
    return true;
}
