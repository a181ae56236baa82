/* SPDX-License-Identifier: MIT
 * A sink that keeps every record. */
#include "support/recording.h"

#include "perf/data/reader.h"
#include "perf/script/reader.h"

struct keeper {
    struct stream_tasks *tasks;
    VEC(struct stream_record) records;
};

static void *keep(const void *data, size_t size)
{
    return size ? memcpy(lasting(size + 1, 1), data, size) : lasting(1, 1);
}

static void keep_bytes(whet_bytes *bytes)
{
    bytes->data = keep(bytes->data, bytes->size);
}

struct stream_record lasting_record(const struct stream_record *record)
{
    struct stream_record copy = *record;
    struct stream_sample *sample = &copy.sample;
    if (copy.kind == STREAM_SAMPLE) {
        sample->frames = keep(sample->frames, sample->depth * sizeof *sample->frames);
        sample->branches = keep(sample->branches, sample->branch_count * sizeof *sample->branches);
        keep_bytes(&sample->raw);
        keep_bytes(&sample->registers.values);
        sample->stack_copy.data = NULL; /* Only its size is kept. */
    } else if (copy.kind == STREAM_MAPPING) {
        keep_bytes(&copy.mapping.path);
    } else if (copy.kind == STREAM_NAME) {
        keep_bytes(&copy.name.text);
    } else if (copy.kind == STREAM_FUNCTION) {
        keep_bytes(&copy.function.name);
        keep_bytes(&copy.function.file);
        keep_bytes(&copy.function.arguments);
    } else if (copy.kind == STREAM_LOAD || copy.kind == STREAM_UNLOAD) {
        keep_bytes(&copy.code.name);
    }
    keep_bytes(&copy.scene.thread_name);
    keep_bytes(&copy.scene.process_name);
    stream_space_hold(copy.scene.process);
    stream_space_hold(copy.scene.kernel);
    return copy;
}

static bool take(void *keeper, struct stream_record *record, whet_error *err)
{
    return vec_push(&((struct keeper *)keeper)->records, err, lasting_record(record));
}

static bool replay_and_take(void *keeper, struct stream_record *record, whet_error *err)
{
    return stream_tasks_apply(((struct keeper *)keeper)->tasks, record, err) &&
           take(keeper, record, err);
}

bool try_recording(const char *path, struct recording *out, whet_error *err)
{
    struct keeper keeper = {.tasks = lasting(1, sizeof *keeper.tasks)};
    struct perf_metadata metadata = {0};
    struct input *in = input_open(path, err);
    whet_bytes start;
    bool ok = in && input_peek(in, PERF_SCRIPT_START_SIZE, &start, err);
    if (ok && !perf_is_data(start) && perf_is_script(start))
        ok = perf_script_read(in, &metadata, keeper.tasks,
                              (struct stream_sink){.take = take, .context = &keeper}, 0,
                              &test_warnings, err);
    else if (ok)
        ok =
            perf_read(in, &metadata,
                      (struct stream_sink){
                          .wants_source_frames = true, .take = replay_and_take, .context = &keeper},
                      &test_warnings, err);
    size_t events = metadata.events.list.count;
    *out = (struct recording){lasting(keeper.records.count, sizeof *out->records),
                              keeper.records.count, lasting(events, sizeof(char *)),
                              lasting(events, sizeof *out->attrs), events};
    for (size_t i = 0; i < keeper.records.count; i++)
        out->records[i] = keeper.records.data[i];
    for (size_t i = 0; i < events; i++) {
        out->event_names[i] = text("%s", metadata.events.list.data[i].name);
        out->attrs[i] = metadata.events.list.data[i].attr;
    }
    input_close(in);
    perf_metadata_free(&metadata);
    vec_free(&keeper.records);
    return ok;
}

struct recording read_recording(const char *path)
{
    whet_error err;
    struct recording recording;
    CHECK_OK(try_recording(path, &recording, &err));
    return recording;
}

size_t count_records(const struct recording *recording, enum stream_kind kind)
{
    size_t count = 0;
    for (size_t i = 0; i < recording->count; i++)
        count += recording->records[i].kind == kind;
    return count;
}
