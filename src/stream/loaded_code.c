/* SPDX-License-Identifier: MIT
 * A sorted list of loaded code.
 *
 * A module's size is that of /proc/modules, which counts data that may be elsewhere. So a module
 * may seem to overlap the next piece, which then ends it. Every other size is exact. */
#include "stream/loaded_code.h"

#include "base/sort.h"

static size_t starting_up_to(const struct loaded_code *code, uint64_t address)
{
    return sort_count_up_to(code->pieces.data, code->pieces.count, sizeof *code->pieces.data,
                            address);
}

const struct stream_code *loaded_code_find(const struct loaded_code *code, uint64_t address)
{
    size_t count = starting_up_to(code, address);
    return count && address < code->pieces.data[count - 1].end ? &code->pieces.data[count - 1]
                                                               : NULL;
}

static void remove_at(struct loaded_code *code, size_t index)
{
    struct stream_code *at = code->pieces.data + index;
    free((void *)at->name.data);
    memmove(at, at + 1, (--code->pieces.count - index) * sizeof *at);
}

void loaded_code_unload(struct loaded_code *code, uint64_t start)
{
    size_t count = starting_up_to(code, start);
    if (count && code->pieces.data[count - 1].start == start)
        remove_at(code, count - 1);
}

/* Removes every piece that has an address from `start` up to `end`. */
static void overwrite(struct loaded_code *code, uint64_t start, uint64_t end)
{
    size_t place = starting_up_to(code, start);
    const struct stream_code *before = loaded_code_find(code, start);
    if (before && (before->start == start || before->kind != STREAM_CODE_MODULE))
        remove_at(code, --place);
    while (place < code->pieces.count && code->pieces.data[place].start < end)
        remove_at(code, place);
}

/* A recording of one process does not tell what others unload, so overlapped code is gone. */
bool loaded_code_add(struct loaded_code *code, struct stream_code piece, whet_error *err)
{
    if (piece.start == 0 || piece.end == piece.start || piece.name.size == 0)
        return true;
    uint8_t *name =
        vec_reserve(&code->pieces, 1, err) ? heap_new(uint8_t, piece.name.size + 1, err) : NULL;
    if (!name)
        return false;
    piece.name.data = memcpy(name, piece.name.data, piece.name.size);
    overwrite(code, piece.start, piece.kind == STREAM_CODE_MODULE ? piece.start : piece.end);
    size_t place = starting_up_to(code, piece.start);
    struct stream_code *at = code->pieces.data + place;
    memmove(at + 1, at, (code->pieces.count++ - place) * sizeof piece);
    *at = piece;
    code->was_ever_used = true;
    return true;
}

void loaded_code_free(struct loaded_code *code)
{
    while (code->pieces.count)
        remove_at(code, code->pieces.count - 1);
    vec_free(&code->pieces);
    code->was_ever_used = false;
}
