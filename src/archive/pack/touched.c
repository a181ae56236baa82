/* SPDX-License-Identifier: MIT
 * Replays and unwinds a recording, and marks the mapping of each address. */
#include "archive/pack/touched.h"

#include "base/bytes.h"
#include "unwind/unwind.h"

static bool keep_bytes(struct touched *t, whet_bytes *bytes, whet_error *err)
{
    return (bytes->data = (const uint8_t *)arena_string(&t->arena, *bytes, err)) != NULL;
}

static bool touch_module(struct touched *t, const struct stream_code *piece, whet_error *err)
{
    struct recorded_module module = {
        .path = piece->name, .build_id = build_id_bytes(&piece->build_id), .start = piece->start};
    uint32_t hash = hash_pair(hash_bytes(module.path), hash_bytes(module.build_id)), id;
    for (struct table_probe probe = table_find(&t->module_index, hash); table_next(&probe, &id);)
        if (bytes_equal(t->modules.data[id].path, module.path) &&
            bytes_equal(t->modules.data[id].build_id, module.build_id))
            return true;
    return keep_bytes(t, &module.path, err) && keep_bytes(t, &module.build_id, err) &&
           table_append(&t->module_index, hash, &t->modules, &id, err, module);
}

static bool touch_kernel(struct touched *t, const struct stream_space *kernel, uint64_t address,
                         whet_error *err)
{
    t->has_kernel = true;
    if (kernel->maps.count) {
        const struct stream_map *image = &kernel->maps.data[0];
        t->kernel = (struct recorded_kernel){
            .build_id = build_id_bytes(&image->binary->build_id),
            .anchor_name = bytes_from(bytes_of(image->binary->path), strlen(STREAM_KERNEL_PATH)),
            .anchor = image->offset};
    }
    const struct stream_code *piece = loaded_code_find(&kernel->code, address);
    return !piece || piece->kind != STREAM_CODE_MODULE || touch_module(t, piece, err);
}

static bool touch_generated(struct touched *t, uint32_t pid, whet_error *err)
{
    uint32_t hash = hash_pair(pid, 0), id;
    for (struct table_probe probe = table_find(&t->pid_index, hash); table_next(&probe, &id);)
        if (t->unnamed_pids.data[id] == pid)
            return true;
    return code_names_of_process(&t->metadata.code_names, pid).count ||
           table_append(&t->pid_index, hash, &t->unnamed_pids, &id, err, pid);
}

static bool is_mapped(void *space, uint64_t address, struct unwind_code *out)
{
    (void)out;
    return stream_space_find(space, address) != NULL;
}

static bool touch_frame(struct touched *t, const struct stream_record *record,
                        struct stream_frame frame, whet_error *err)
{
    if (frame.kind == STREAM_FRAME_KERNEL)
        return touch_kernel(t, record->scene.kernel, frame.address - !frame.exact, err);
    if (frame.kind != STREAM_FRAME_NATIVE)
        return true;
    struct stream_space *process = record->scene.process;
    const struct stream_map *map = stream_space_find(process, frame.address - !frame.exact);
    const struct arch *arch = t->metadata.events.header.arch;
    if (!map && arch_can_unwind(arch)) {
        const struct unwind_target target = {
            .find_code = is_mapped, .context = process, .arch = arch};
        map = stream_space_find(process,
                                unwind_strip_signature(&target, frame.address) - !frame.exact);
    }
    if (!map)
        return true;
    if (map->binary->generated)
        return touch_generated(t, record->pid, err);
    if (!vec_extend(&t->is_touched, map->binary->number + 1, err))
        return false;
    t->is_touched.data[map->binary->number] = true;
    return true;
}

static bool take(void *context, struct stream_record *record, whet_error *err)
{
    struct touched *t = context;
    const struct stream_header *header = &t->metadata.events.header;
    /* The samples of `perf record --off-cpu` come last, after any number of exits. */
    for (size_t i = 0; record->kind == STREAM_EXIT && i < header->events.count; i++)
        if (header->events.data[i].is_off_cpu)
            t->tasks.memory = STREAM_FORGETS_NOTHING;
    if (record->kind != STREAM_SAMPLE)
        return true;
    const struct stream_sample *sample = &record->sample;
    t->samples++;
    bool ok = touch_frame(t, record, stream_sampled_frame(record), err);
    for (size_t i = 0; ok && i < sample->depth; i++)
        ok = touch_frame(t, record, sample->frames[i], err);
    struct stream_frame source = {.kind = STREAM_FRAME_NATIVE, .exact = true};
    for (size_t i = 0; ok && i < sample->branch_count; i++) {
        source.address = sample->branches[i].from;
        ok = touch_frame(t, record, source, err);
    }
    return ok;
}

bool touched_find(struct touched *t, struct input *in, const struct elf_search *search,
                  const whet_warnings *warnings, whet_error *err)
{
    whet_bytes start;
    if (!input_peek(in, sizeof(uint64_t), &start, err))
        return false;
    if (!perf_is_data(start))
        return error_set(err, WHET_UNSUPPORTED, "%s: %s", input_name(in),
                         start.size ? "this is not perf.data" : "it is empty");
    struct unwinding_options options = {
        .tasks = &t->tasks, .search = search, .stitch = true, .sink = {.take = take, .context = t}};
    if (!perf_read_unwound(in, &t->metadata, options, NULL, warnings, err) ||
        !vec_extend(&t->is_touched, t->tasks.binaries.list.count, err))
        return false;
    /* A binary that the unwinder only consulted decides where a stack ends. */
    for (size_t i = 0; i < t->tasks.binaries.list.count; i++) {
        const struct stream_binary *binary = t->tasks.binaries.list.data[i];
        if ((t->is_touched.data[i] || binary->was_opened) && !vec_push(&t->binaries, err, binary))
            return false;
    }
    return true;
}

void touched_free(struct touched *t)
{
    vec_free(&t->binaries);
    vec_free(&t->modules);
    vec_free(&t->unnamed_pids);
    perf_metadata_free(&t->metadata);
    stream_tasks_free(&t->tasks);
    vec_free(&t->is_touched);
    table_free(&t->module_index);
    table_free(&t->pid_index);
    arena_free(&t->arena);
}
