/* SPDX-License-Identifier: MIT
 * A frame mostly has the same caller as last time, so each line is first compared with the one that
 * last followed the line before it. That spares finding its end, and hashing it. */
#include "perf/script/scan.h"

#include "base/lines.h"

enum {
    LONG_LINE = 512,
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

/* Takes the first line off `text` if it is `line`. That lies earlier in the same block, so its end
 * is there to be compared too. */
static ALWAYS_INLINE bool skip_if_equal(whet_bytes *text, struct strings_query line)
{
    size_t size = line.size + 1 + (line.text[line.size] == '\r');
    if (size > text->size || !vector_equal(text->data, line.text, size))
        return false;
    scan_advance(text, size);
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
    for (uint32_t id = 0, guess = 0; text.size; guess = block->lines.data[id].next) {
        uint32_t previous = id;
        if (guess && skip_if_equal(&text, block->texts.items.data[guess - 1]))
            id = guess - 1;
        else if (intern_line(block, lines_next(&text), skips_branches, &id, err))
            block->lines.data[previous].next =
                block->texts.items.data[id].size > LONG_LINE ? 0 : id + 1;
        else
            return false;
        if (!vec_push(&block->sequence, err, id))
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
    vec_free(&block->fields);
    vec_free(&block->branches);
}
