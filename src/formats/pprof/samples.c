/* SPDX-License-Identifier: MIT
 * Decodes the messages of pprof's samples. */
#include "formats/pprof/samples.h"

enum {
    RUN_SIZE = 1 << 18, /* In bytes of the file. */
    FIELD_SIZE = 2,     /* The least that a sample's tag and size take. */
};

void pprof_samples_choose(struct pprof_samples *run, const struct pprof_file *file, size_t first)
{
    run->first = run->end = first;
    for (size_t size = 0; run->end < file->samples.count && size < RUN_SIZE; run->end++)
        size += file->samples.data[run->end].size + FIELD_SIZE;
}

static bool find_locations(struct pprof_samples *run, const struct pprof_items *locations,
                           struct pprof_sample *sample, whet_error *err)
{
    size_t count = run->ids.count, depth = 0;
    if (!vec_reserve(&run->locations, count + 1, err))
        return false;
    /* If every id is its position, as most writers have it, the list need not be looked at. */
    bool is_dense = locations->index.count == 0;
    for (; depth < count; depth++) {
        uint64_t id = run->ids.data[count - 1 - depth], index = id - 1;
        if (!is_dense) {
            const struct pprof_item *item = pprof_find(locations, id);
            index = item ? (uint64_t)(item - locations->list.data) : UINT64_MAX;
        }
        if (unlikely(index >= locations->list.count))
            break;
        run->locations.data[run->locations.count + depth] = (uint32_t)index;
    }
    run->locations.count += depth;
    sample->depth = (uint32_t)depth;
    sample->lacks_location = depth < count;
    return true;
}

static bool decode_sample(struct pprof_samples *run, const struct pprof_file *file,
                          whet_bytes message, struct pprof_sample *sample, whet_error *err)
{
    size_t values = run->values.count, labels = run->labels.count;
    run->ids.count = 0;
    struct cursor c = cursor_open(message, false);
    for (struct protobuf_field f; protobuf_next(&c, &f);) {
        if (f.number == SAMPLE_LABEL && !vec_push(&run->labels, err, f.bytes))
            return false;
        if (f.number != SAMPLE_LOCATIONS && f.number != SAMPLE_VALUES)
            continue;
        bool is_damaged = false;
        if (!protobuf_read_repeated(&f, f.number == SAMPLE_LOCATIONS ? &run->ids : &run->values,
                                    &is_damaged, err))
            return false;
        if (is_damaged)
            return pprof_malformed(file, f.bytes.data, "a sample is damaged", err);
    }
    *sample = (struct pprof_sample){.value_count = (uint32_t)(run->values.count - values),
                                    .label_count = (uint32_t)(run->labels.count - labels),
                                    .is_cut = c.failed};
    return find_locations(run, &file->locations, sample, err);
}

/* Whether the last `count` labels equal the `count` before them. */
static bool repeats_labels(const struct pprof_samples *run, size_t count)
{
    for (size_t i = run->labels.count - count; i < run->labels.count; i++)
        if (!bytes_equal(run->labels.data[i], run->labels.data[i - count]))
            return false;
    return true;
}

bool pprof_samples_decode(struct pprof_samples *run, const struct pprof_file *file, whet_error *err)
{
    run->items.count = run->locations.count = run->values.count = run->labels.count = 0;
    size_t previous = SIZE_MAX; /* How many labels the previous sample has. */
    for (size_t i = run->first; i < run->end; i++) {
        struct pprof_sample sample;
        if (!decode_sample(run, file, file->samples.data[i], &sample, err))
            return false;
        sample.repeats_labels = sample.label_count == previous && repeats_labels(run, previous);
        previous = sample.label_count;
        if (sample.repeats_labels) {
            run->labels.count -= previous;
            sample.label_count = 0;
        }
        if (!vec_push(&run->items, err, sample))
            return false;
    }
    return true;
}

void pprof_samples_free(struct pprof_samples *run)
{
    vec_free(&run->items);
    vec_free(&run->locations);
    vec_free(&run->values);
    vec_free(&run->labels);
    vec_free(&run->ids);
}
