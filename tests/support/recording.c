/* SPDX-License-Identifier: MIT
 * A sink that keeps every record. */
#include "support/recording.h"

#include "perf/data/reader.h"
#include "perf/script/reader.h"

typedef VEC(struct perf_record) record_list;

static const uint8_t *keep(const uint8_t *data, size_t size)
{
    return size ? memcpy(lasting(size + 1, 1), data, size) : lasting(1, 1);
}

static bool take(void *context, const struct perf_record *record, whet_error *err)
{
    struct perf_record copy = *record;
    struct perf_sample *sample = &copy.sample;
    if (copy.type == PERF_RECORD_SAMPLE) {
        sample->chain.data = keep(sample->chain.data, 8 * sample->chain.count);
        sample->branches.data = keep(sample->branches.data, 8 * sample->branches.count);
    } else if (copy.type == PERF_RECORD_MMAP2) {
        copy.mmap.path.data = keep(copy.mmap.path.data, copy.mmap.path.size);
    } else if (copy.type == PERF_RECORD_COMM) {
        copy.comm.data = keep(copy.comm.data, copy.comm.size);
    }
    return vec_push((record_list *)context, err, copy);
}

bool try_recording(const char *path, struct recording *out, whet_error *err)
{
    record_list records = {0};
    struct perf_metadata metadata = {0};
    struct input *in = input_open(path, err);
    whet_bytes start;
    bool ok = in && input_peek(in, PERF_SCRIPT_START_SIZE, &start, err) &&
              (!perf_is_data(start) && perf_is_script(start) ? perf_script_read : perf_read)(
                  in, &metadata, (struct perf_sink){take, &records}, &test_warnings, err);
    size_t events = metadata.events.list.count;
    *out = (struct recording){lasting(records.count, sizeof *out->records), records.count,
                              lasting(events, sizeof(char *)), lasting(events, sizeof *out->attrs),
                              events};
    for (size_t i = 0; i < records.count; i++)
        out->records[i] = records.data[i];
    for (size_t i = 0; i < events; i++) {
        out->event_names[i] = text("%s", metadata.events.list.data[i].name);
        out->attrs[i] = metadata.events.list.data[i].attr;
    }
    input_close(in);
    perf_metadata_free(&metadata);
    vec_free(&records);
    return ok;
}

struct recording read_recording(const char *path)
{
    whet_error err;
    struct recording recording;
    CHECK_OK(try_recording(path, &recording, &err));
    return recording;
}

size_t count_records(const struct recording *recording, uint32_t type)
{
    size_t count = 0;
    for (size_t i = 0; i < recording->count; i++)
        count += recording->records[i].type == type;
    return count;
}
