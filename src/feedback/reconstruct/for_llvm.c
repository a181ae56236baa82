/* SPDX-License-Identifier: MIT
 * Writes fitted graphs as LLVM's indexed profile (llvm/docs/InstrProfileFormat.rst), in version 7,
 * which all later releases read. */
#include "base/file.h"
#include "base/file_list.h"
#include "feedback/names.h"
#include "feedback/reconstruct/llvm_ir.h"
#include "feedback/reconstruct/reconstruct.h"
#include "feedback/summary.h"

#define INDEXED_MAGIC UINT64_C(0x8169666f72706cff)
#define VARIANT_FLAGS (UINT64_C(0xff) << 56)

enum {
    INDEXED_VERSION = 7,
    TABLE_OFFSET_AT = 32,
    MOST_TARGETS = 255,
};

/* The records of one name are neighbours, in one bucket of the hash table. */
struct record {
    uint64_t bucket, md5;
    const struct ir_function *function;
    const struct graph *graph;
};

struct writer {
    const struct place_counts *seen;
    VEC(struct record) records;
    uint64_t
        *md5_of_symbol; /* For each sampled name: that of the function's name in the profile. */
    byte_buffer file;
    whet_error *err;
};

static void store(struct writer *w, size_t at, uint64_t value, size_t size)
{
    for (size_t i = 0; i < size; i++)
        w->file.data[at + i] = (uint8_t)(value >> 8 * i);
}

static bool put_sized(struct writer *w, uint64_t value, size_t size)
{
    if (!vec_extend(&w->file, w->file.count + size, w->err))
        return false;
    store(w, w->file.count - size, value, size);
    return true;
}

static bool put(struct writer *w, uint64_t value)
{
    return put_sized(w, value, sizeof value);
}

/* Pads the bytes since `start` to a multiple of eight. */
static bool pad(struct writer *w, size_t start)
{
    size_t size = start + align_up(w->file.count - start, 8);
    return vec_extend(&w->file, size, w->err);
}

/* Samples do not show which way a select went. */
static uint64_t counter_value(const struct record *record, size_t index)
{
    struct ir_counter counter = record->function->counters[index];
    return record->graph->counts.data[counter.block] / (counter.is_select ? 2 : 1);
}

static bool put_summary(struct writer *w)
{
    AUTO_FREE VEC(uint64_t) counts = {0};
    uint64_t most_first = 0, most_other = 0;
    for (size_t r = 0; r < w->records.count; r++) {
        for (size_t i = 0; i < w->records.data[r].function->counter_count; i++) {
            uint64_t count = counter_value(&w->records.data[r], i);
            uint64_t *most = i ? &most_other : &most_first;
            *most = MAX(*most, count);
            if (!vec_push(&counts, w->err, count))
                return false;
        }
    }
    struct feedback_summary summary;
    if (!summary_of_counts(counts.data, counts.count, &summary, w->err))
        return false;
    const uint64_t fields[] = {w->records.count,  summary.lines, most_first,
                               summary.max_count, most_other,    summary.total};
    bool ok = put(w, COUNT_OF(fields)) && put(w, summary.entry_count);
    for (size_t i = 0; i < COUNT_OF(fields); i++)
        ok = ok && put(w, fields[i]);
    for (size_t i = 0; i < summary.entry_count; i++)
        ok = ok && put(w, summary.entries[i].cutoff) && put(w, summary.entries[i].min_count) &&
             put(w, summary.entries[i].lines);
    return ok;
}

static bool put_sites(struct writer *w, const struct record *record, uint32_t kind)
{
    uint32_t count = record->function->site_counts[kind];
    size_t start = w->file.count, sizes_at = start + 8;
    if (!put_sized(w, kind, 4) || !put_sized(w, count, 4) ||
        !vec_extend(&w->file, sizes_at + count, w->err) || !pad(w, start))
        return false;
    for (size_t i = 0; kind == IR_INDIRECT_CALLS && i < record->graph->targets.count; i++) {
        struct graph_target target = record->graph->targets.data[i];
        if (w->file.data[sizes_at + target.site] == MOST_TARGETS)
            continue;
        w->file.data[sizes_at + target.site]++;
        if (!put(w, w->md5_of_symbol[target.name]) || !put(w, target.count))
            return false;
    }
    return true;
}

static bool put_record(struct writer *w, const struct record *record)
{
    const struct ir_function *f = record->function;
    bool ok = put(w, f->hash) && put(w, f->counter_count);
    for (size_t i = 0; i < f->counter_count; i++)
        ok = ok && put(w, counter_value(record, i));
    size_t start = w->file.count;
    uint32_t kinds = 0;
    ok = ok && put(w, 0);
    for (uint32_t kind = 0; kind < IR_VALUE_KINDS; kind++) {
        kinds += f->site_counts[kind] > 0;
        ok = ok && (!f->site_counts[kind] || put_sites(w, record, kind));
    }
    if (ok)
        store(w, start, (uint64_t)kinds << 32 | (w->file.count - start), 8);
    return ok;
}

/* Writes the name at `*next` with all its records, and moves `*next` past them. */
static bool put_name(struct writer *w, size_t *next)
{
    const struct record *first = &w->records.data[*next];
    whet_bytes name = first->function->name;
    bool ok = put(w, first->md5) && put(w, name.size) && put(w, 0) &&
              buffer_append(&w->file, name.data, name.size, w->err);
    size_t start = w->file.count;
    for (;
         ok && *next < w->records.count && bytes_equal(w->records.data[*next].function->name, name);
         ++*next)
        ok = put_record(w, &w->records.data[*next]);
    if (ok)
        store(w, start - name.size - 8, w->file.count - start, 8);
    return ok;
}

static int by_bucket(const void *left, const void *right)
{
    const struct record *a = left, *b = right;
    return COMPARE(a->bucket, b->bucket)
               ?: bytes_compare(a->function->name, b->function->name)
               ?: COMPARE(a->function->hash, b->function->hash);
}

static bool put_table(struct writer *w)
{
    size_t bucket_count = 1, name_count = 0;
    while (bucket_count < 2 * w->records.count)
        bucket_count *= 2;
    AUTO_FREE uint64_t *offsets = heap_new(uint64_t, bucket_count, w->err);
    for (size_t i = 0; i < w->records.count; i++)
        w->records.data[i].bucket = w->records.data[i].md5 & (bucket_count - 1);
    vec_sort(&w->records, by_bucket);
    bool ok = offsets;
    for (size_t next = 0; ok && next < w->records.count;) {
        size_t bucket = (size_t)w->records.data[next].bucket, start = w->file.count, names = 0;
        offsets[bucket] = start;
        ok = put_sized(w, 0, 2);
        for (; ok && next < w->records.count && w->records.data[next].bucket == bucket; names++)
            ok = put_name(w, &next);
        if (ok)
            store(w, start, names, 2);
        name_count += names;
    }
    if (!ok || !pad(w, 0))
        return false;
    store(w, TABLE_OFFSET_AT, w->file.count, 8);
    ok = put(w, bucket_count) && put(w, name_count);
    for (size_t i = 0; i < bucket_count; i++)
        ok = ok && put(w, offsets[i]);
    return ok;
}

static bool write_profile(struct writer *w, const struct ir_functions *ir)
{
    const struct strings *names = &w->seen->names;
    for (uint32_t i = 0; i < strings_count(names); i++)
        w->md5_of_symbol[i] = name_md5(strings_get(names, i));
    for (size_t i = 0; i < ir->functions.count; i++) {
        const struct ir_function *f = &ir->functions.data[i];
        struct record record = {
            .md5 = name_md5(f->name), .function = f, .graph = &ir->graphs.data[i]};
        uint32_t symbol = strings_find(names, f->symbol);
        if (!record.graph->counts.count)
            continue;
        if (symbol)
            w->md5_of_symbol[symbol] = record.md5;
        if (!vec_push(&w->records, w->err, record))
            return false;
    }
    return put(w, INDEXED_MAGIC) && put(w, INDEXED_VERSION | (ir->version & VARIANT_FLAGS)) &&
           put(w, 0) && put(w, 0) && put(w, 0) && put_summary(w) && put_table(w);
}

static bool read_modules(const char *folder, const struct strings *wanted, struct ir_functions *out,
                         whet_error *err)
{
    CLEANUP(file_list_free) struct file_list files = {0};
    bool ok = file_list_under(folder, ".ll", &files, err);
    for (size_t i = 0; ok && i < files.paths.count; i++) {
        whet_bytes text;
        if (!file_map(files.paths.data[i], &text, err))
            return false;
        ok = ir_read(out, text, files.paths.data[i], wanted, err);
        file_unmap(text);
    }
    return ok;
}

bool reconstruct_for_llvm(const struct place_counts *places, const char *graphs, struct output *out,
                          struct reconstruction *result, whet_error *err)
{
    CLEANUP(ir_functions_free) struct ir_functions ir = {0};
    AUTO_FREE uint64_t *md5s = heap_new(uint64_t, strings_count(&places->names), err);
    struct writer w = {.seen = places, .md5_of_symbol = md5s, .err = err};
    bool ok = md5s && read_modules(graphs, &places->names, &ir, err) &&
              graphs_fit(&ir.graphs, places, &result->matched, err) && write_profile(&w, &ir);
    if (ok)
        output_bytes(out, (whet_bytes){.data = w.file.data, .size = w.file.count});
    result->functions = w.records.count;
    vec_free(&w.records);
    vec_free(&w.file);
    return ok && (result->functions ||
                  error_set(err, WHET_NOT_FOUND, "the build has none of the sampled functions"));
}
