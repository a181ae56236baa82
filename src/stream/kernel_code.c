/* SPDX-License-Identifier: MIT
 * A module's size is that of /proc/modules, which counts data that may be elsewhere, so the next
 * piece ends it. A generated function's size is exact. */
#include "stream/kernel_code.h"

#include "base/sort.h"
#include "symbolize/kernel/module.h"

static size_t starting_up_to(const struct perf_kernel_code *code, uint64_t address)
{
    return sort_count_up_to(code->pieces.data, code->pieces.count, sizeof *code->pieces.data,
                            address);
}

const struct perf_kernel_piece *perf_kernel_code_find(const struct perf_kernel_code *code,
                                                      uint64_t address)
{
    size_t count = starting_up_to(code, address);
    return count && address < code->pieces.data[count - 1].end ? &code->pieces.data[count - 1]
                                                               : NULL;
}

static void remove_at(struct perf_kernel_code *code, size_t index)
{
    struct perf_kernel_piece *at = code->pieces.data + index;
    memmove(at, at + 1, (--code->pieces.count - index) * sizeof *at);
}

/* A recording of one process does not tell of what others unload, so what is overlapped is gone. */
static bool add_piece(struct perf_kernel_code *code, struct perf_kernel_piece piece,
                      whet_error *err)
{
    uint32_t name;
    if (piece.end == piece.start || piece.start == 0) /* The kernel hid its address. */
        return true;
    if (!strings_intern(&code->names, piece.name, &name, err) ||
        !vec_reserve(&code->pieces, 1, err))
        return false;
    piece.name = strings_get(&code->names, name);
    struct perf_kernel_piece *pieces = code->pieces.data;
    size_t place = starting_up_to(code, piece.start);
    const struct perf_kernel_piece *before = perf_kernel_code_find(code, piece.start);
    if (before && (before->start == piece.start || before->kind != PERF_PIECE_MODULE))
        remove_at(code, --place);
    while (piece.kind != PERF_PIECE_MODULE && place < code->pieces.count &&
           pieces[place].start < piece.end)
        remove_at(code, place);
    memmove(pieces + place + 1, pieces + place, (code->pieces.count++ - place) * sizeof piece);
    pieces[place] = piece;
    return true;
}

static bool apply_symbol(struct perf_kernel_code *code, const struct perf_ksymbol *symbol,
                         whet_error *err)
{
    if (symbol->is_unloaded) {
        size_t count = starting_up_to(code, symbol->start);
        if (count && code->pieces.data[count - 1].start == symbol->start)
            remove_at(code, count - 1);
        return true;
    }
    struct perf_kernel_piece piece = {.start = symbol->start,
                                      .end = saturating_add(symbol->start, symbol->size),
                                      .kind = symbol->is_bpf ? PERF_PIECE_BPF : PERF_PIECE_OTHER,
                                      .name = symbol->name};
    return piece.name.size == 0 || add_piece(code, piece, err);
}

bool perf_kernel_code_apply(struct perf_kernel_code *code, const struct perf_record *record,
                            whet_error *err)
{
    if (record->type == PERF_RECORD_KSYMBOL)
        return apply_symbol(code, &record->ksymbol, err);
    const struct perf_mmap *map = &record->mmap;
    if (record->type != PERF_RECORD_MMAP2 || perf_record_mode(record) != PERF_RECORD_MISC_KERNEL ||
        kernel_module_name(map->path).size == 0)
        return true;
    struct perf_kernel_piece piece = {.start = map->start,
                                      .end = saturating_add(map->start, map->size),
                                      .kind = PERF_PIECE_MODULE,
                                      .name = map->path,
                                      .build_id = map->build_id};
    return add_piece(code, piece, err);
}

void perf_kernel_code_free(struct perf_kernel_code *code)
{
    vec_free(&code->pieces);
    strings_free(&code->names);
}
