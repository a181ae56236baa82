/* SPDX-License-Identifier: MIT
 * Makes records from /proc/PID/maps and /proc/PID/task (proc(5)). */
#include "record/snapshot.h"

#include "os/system.h"
#include "stream/binaries.h"

static bool send_name(struct stream_record record, struct stream_sink sink, byte_buffer *text,
                      whet_error *err)
{
    if (!system_thread_file((pid_t)record.pid, (pid_t)record.tid, "comm", text, err))
        return false;
    if (text->count == 0)
        return true;
    record.kind = STREAM_NAME;
    record.name.text = (whet_bytes){.data = text->data, .size = text->count - 1};
    return stream_send(sink, &record, err);
}

static bool send_mappings(struct stream_record record, uint32_t through, struct stream_sink sink,
                          byte_buffer *text, whet_error *err)
{
    char *rest = system_thread_file((pid_t)record.pid, (pid_t)through, "maps", text, err);
    if (!rest)
        return false;
    record.kind = STREAM_MAPPING;
    record.mode = STREAM_MODE_USER;
    for (struct maps_line line; maps_next(&rest, &line);) {
        record.mapping = stream_mapping_of_line(&line);
        if (line.executable && !stream_send(sink, &record, err))
            return false;
    }
    return true;
}

bool snapshot_process(uint32_t pid, uint64_t time, struct stream_sink sink, whet_error *err)
{
    id_list threads = {0};
    byte_buffer text = {0};
    bool ok = system_threads_if_present((pid_t)pid, &threads, err);
    struct stream_record record = {.pid = pid, .cpu = STREAM_NOBODY, .time = time};
    for (size_t i = 0; ok && i < threads.count; i++) {
        record.tid = (uint32_t)threads.data[i];
        ok = send_name(record, sink, &text, err);
    }
    /* A main thread that has exited before the others shows no mappings. */
    record.tid = pid;
    text.count = 0;
    for (size_t i = 0; ok && i < threads.count && text.count == 0; i++)
        ok = send_mappings(record, (uint32_t)threads.data[i], sink, &text, err);
    vec_free(&threads);
    vec_free(&text);
    return ok;
}
