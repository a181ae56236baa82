/* SPDX-License-Identifier: MIT
 * A frame mostly has the same callers as last time. So the text after a line is compared with the
 * text after that line's last use, which spares finding the ends of those lines and hashing them.
 */
#include "perf/script/scan.h"

#include "base/lines.h"

enum {
    LONG_LINE = 512,
    MAX_REPEATED = 256,               /* Lines at one time. */
    MAX_COMPARED = MAX_REPEATED * 64, /* Bytes at one time. */
};

bool script_block_add_fields(struct script_block *block, uint32_t line, bool skips_branches,
                             whet_error *err)
{
    whet_bytes text = script_bare_line(strings_query_text(block->texts.items.data[line]));
    size_t start = script_find_branches(text);
    struct script_fields fields = {.size = (uint32_t)start,
                                   .first_branch = (uint32_t)block->branches.count,
                                   .has_branches = start < text.size};
    /* perf puts a blank before the first branch, besides the blank that ends each field. */
    if (fields.has_branches || !bytes_starts_with(text, "\t"))
        fields.header =
            script_parse_header((whet_bytes){text.data, start - (start && fields.has_branches)});
    if (fields.has_branches && !skips_branches &&
        !script_parse_branches(bytes_from(text, start), &block->branches,
                               &fields.has_damaged_branch, err))
        return false;
    fields.branch_count = (uint32_t)block->branches.count - fields.first_branch;
    block->lines.data[line].fields = (uint32_t)block->fields.count + 1;
    return vec_push(&block->fields, err, fields);
}

/* Adds the lines at the end of the sequence for as long as they repeat those from `earlier` on. */
static bool repeat_lines(struct script_block *block, whet_bytes text, size_t earlier,
                         whet_error *err)
{
    size_t count = block->sequence.count;
    uint32_t from = block->starts.data[earlier], start = block->starts.data[count];
    size_t end = from + vector_common_prefix(text.data + start, text.data + from,
                                             MIN(text.size - start, (size_t)MAX_COMPARED));
    if (!vec_reserve(&block->sequence, MAX_REPEATED, err) ||
        !vec_reserve(&block->starts, MAX_REPEATED, err))
        return false;
    uint32_t *ids = block->sequence.data, *starts = block->starts.data;
    struct script_line *lines = block->lines.data;
    for (size_t most = count + MAX_REPEATED; count < most && starts[earlier + 1] <= end;
         earlier++) {
        uint32_t id = ids[count++] = ids[earlier];
        starts[count] = starts[earlier + 1] + (start - from);
        lines[id].after = (uint32_t)count;
    }
    block->sequence.count = count;
    block->starts.count = count + 1;
    return true;
}

static bool intern_line(struct script_block *block, whet_bytes line, bool skips_branches,
                        uint32_t *id, whet_error *err)
{
    /* A long line of branches will not come again, and is not worth hashing. */
    bool is_unique = line.size > LONG_LINE && line.data[0] != '\t';
    struct strings_query unhashed = {.text = line.data, .size = (uint32_t)line.size};
    *id = (uint32_t)block->texts.items.count;
    if (is_unique ? !vec_push(&block->texts.items, err, unhashed)
                  : !slices_intern(&block->texts, line, id, err))
        return false;
    return *id < block->lines.count || (vec_push(&block->lines, err, (struct script_line){0}) &&
                                        (line.size == 0 || line.data[0] == '\t' ||
                                         script_block_add_fields(block, *id, skips_branches, err)));
}

bool script_block_scan(struct script_block *block, whet_bytes text, bool skips_branches,
                       whet_error *err)
{
    if (!slices_clear(&block->texts, err))
        return false;
    block->lines.count = block->sequence.count = block->fields.count = block->branches.count = 0;
    block->starts.count = 0;
    if (!vec_push(&block->starts, err, 0))
        return false;
    for (whet_bytes rest = text; rest.size;
         rest = bytes_from(text, block->starts.data[block->sequence.count])) {
        uint32_t id;
        if (!intern_line(block, lines_next(&rest), skips_branches, &id, err) ||
            !vec_push(&block->sequence, err, id) ||
            !vec_push(&block->starts, err, (uint32_t)(text.size - rest.size)))
            return false;
        uint32_t earlier = block->lines.data[id].after;
        block->lines.data[id].after = (uint32_t)block->sequence.count;
        if (earlier && !repeat_lines(block, text, earlier, err))
            return false;
    }
    return true;
}

void script_block_free(void *scanned)
{
    struct script_block *block = scanned;
    slices_free(&block->texts);
    vec_free(&block->lines);
    vec_free(&block->sequence);
    vec_free(&block->starts);
    vec_free(&block->fields);
    vec_free(&block->branches);
}
