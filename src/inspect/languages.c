/* SPDX-License-Identifier: MIT
 * Drives the runtimes as the recorder does, but for one moment. */
#include "inspect/languages.h"

#include <limits.h>
#include <stdio.h>

#include "base/clock.h"
#include "base/sort.h"
#include "runtimes/generated/process.h"
#include "runtimes/python/capture.h"
#include "symbolize/perf_map.h"

#define AFTER_ALL_ENTRIES (UINT64_MAX - 1)

/* A core lacks what a file has and the process never changed. */
static size_t read_process(void *languages, uint64_t address, void *out, size_t size)
{
    const struct languages *l = languages;
    const struct process *process = l->process;
    const struct process_mapping *maps = process->mappings.data;
    size_t got = process->read(process, address, out, size);
    size_t after = got ? 0 : sort_count_up_to(maps, process->mappings.count, sizeof *maps, address);
    const struct process_mapping *map = after && !process->is_alive ? &maps[after - 1] : NULL;
    for (size_t i = 0; map && address < map->end && i < l->runtimes.count; i++) {
        if (strcmp(l->binaries[i].path, map->path) != 0)
            continue;
        whet_bytes rest = bytes_from(l->binaries[i].elf->image, address - map->start + map->offset);
        if ((got = MIN(size, rest.size)))
            memcpy(out, rest.data, got);
    }
    return got;
}

static size_t read_for_runtime(void *languages, uint32_t pid, uint64_t address, void *out,
                               size_t size)
{
    (void)pid;
    return read_process(languages, address, out, size);
}

bool languages_suspect(const struct languages *l, const struct process_mapping *map,
                       const char *symfs, bool *is_suspect, whet_error *err)
{
    char path[PATH_MAX + 32];
    AUTO_FREE struct runtime *described = NULL;
    *is_suspect = false;
    if (!map->is_code || *map->path != '/' || map->is_lacking)
        return true;
    if (l->process->is_alive)
        snprintf(path, sizeof path, "/proc/%u/root%s", l->process->pid, map->path);
    else
        snprintf(path, sizeof path, "%s%s", symfs && !map->is_given ? symfs : "", map->path);
    bool ok = runtime_examine_file(path, &described, err);
    *is_suspect = described != NULL;
    return ok;
}

bool languages_add_binary(struct languages *l, struct elf *elf, const struct process_mapping *map,
                          whet_error *err)
{
    AUTO_FREE struct runtime *described = NULL;
    struct runtime *added = NULL;
    const struct unwind_code code = {.start = map->start, .end = map->end, .offset = map->offset};
    l->host =
        (struct runtime_host){.read = read_for_runtime, .context = l, .functions = &l->functions};
    if (!runtime_examine(elf, &described, err) ||
        (described &&
         !runtime_set_add(&l->runtimes, described, &l->host, l->process->pid, code, &added, err)))
        return false;
    for (size_t i = 0; i < l->runtimes.count; i++) {
        if (l->runtimes.items[i] == added) {
            l->binaries[i].path = map->path;
            l->binaries[i].elf = elf;
        }
    }
    return true;
}

bool languages_open_files(struct languages *l, whet_error *err)
{
    const struct process *process = l->process;
    if (!process->is_alive)
        return true;
    if (!(l->jit = jit_process_open(process->pid, 0, NULL, err)))
        return false;
    for (size_t i = 0; i < process->mappings.count; i++) {
        whet_bytes path = bytes_of(process->mappings.data[i].path);
        if (jit_is_dump_path(path) && !jit_process_add_dump(l->jit, path, err))
            return false;
    }
    l->runtimes.jitdump = &l->jit->dump;
    return jit_process_poll(l->jit, AFTER_ALL_ENTRIES, err);
}

const struct unwind_runtime *languages_enter(struct languages *l)
{
    return runtime_set_enter(&l->runtimes, clock_now());
}

static bool capture(struct languages *l, const struct process_thread *thread, uint64_t stack_end,
                    whet_bytes *out, whet_error *err)
{
    for (size_t i = 0; i < l->runtimes.count; i++) {
        const struct runtime *runtime = l->runtimes.items[i];
        struct python_plan plan;
        if (!runtime->type->plan || *runtime->refusal)
            continue;
        if (!l->capturer && !(l->capturer = python_capturer_open(err)))
            return false;
        runtime->type->plan(runtime, &plan);
        const struct python_subject subject = {.plan = &plan,
                                               .sp = thread->registers.value[REGISTER_SP],
                                               .stack_end =
                                                   thread->tid == l->process->pid ? 0 : stack_end,
                                               .read = read_process,
                                               .context = l};
        if (!(*out = python_capture(l->capturer, &subject)).size)
            return error_no_memory(err);
    }
    return true;
}

bool languages_name_frames(struct languages *l, const struct process_thread *thread,
                           uint64_t stack_end, struct walked_stack stack, whet_error *err)
{
    l->sources.count = l->taken = 0;
    if (!capture(l, thread, stack_end, &stack.capture, err) ||
        !runtime_set_name_frames(&l->runtimes, &stack, &l->sources, err))
        return false;
    for (; l->defined < l->functions.list.count; l->defined++)
        if (!source_import_define(&l->import, &l->functions.list.data[l->defined], err))
            return false;
    return true;
}

bool languages_take_sources(struct languages *l, size_t frame, location_list *locations,
                            whet_error *err)
{
    l->run.count = locations->count = 0;
    for (; l->taken < l->sources.count && l->sources.data[l->taken].host == frame; l->taken++)
        if (!vec_push(&l->run, err,
                      (struct stream_frame){.address = l->sources.data[l->taken].address}))
            return false;
    for (uint32_t location; l->run.count;)
        if (!source_import_take(&l->import, l->run.data, &l->run.count, &location, err) ||
            !vec_push(locations, err, location))
            return false;
    for (size_t i = 0, k = locations->count; i + 1 < k; i++, k--) {
        uint32_t outer = locations->data[i];
        locations->data[i] = locations->data[k - 1];
        locations->data[k - 1] = outer;
    }
    return true;
}

bool languages_note_generated(struct languages *l, uint64_t address, whet_error *err)
{
    return !l->jit || jit_process_note_sample(l->jit, address, AFTER_ALL_ENTRIES, err);
}

bool languages_finish_notes(struct languages *l, const whet_warnings *warnings, whet_error *err)
{
    for (size_t i = 0; i < l->runtimes.count; i++)
        if (*l->runtimes.items[i]->refusal)
            warning(warnings, "the threads are %s", l->runtimes.items[i]->refusal);
    if (!l->jit)
        return true;
    if (!jit_process_poll(l->jit, AFTER_ALL_ENTRIES, err))
        return false;
    if (l->jit->sampled.count && !jit_process_has_files(l->jit))
        warning(warnings, "generated code has no names; " JIT_REMEDY);
    jit_process_warn(l->jit, warnings);
    if (!jit_process_name_samples(l->jit, runtime_set_namer(&l->runtimes), &l->names, err))
        return false;
    code_names_sort(&l->names);
    for (size_t i = 0; i < l->names.functions.list.count; i++) {
        struct stream_function function = l->names.functions.list.data[i];
        function.number += STREAM_MAX_FUNCTIONS;
        if (!source_import_define(&l->import, &function, err))
            return false;
    }
    return true;
}

bool languages_name_generated(struct languages *l, uint64_t address, uint32_t *location,
                              whet_error *err)
{
    const struct code_name *name = code_names_find(
        code_names_of_process(&l->names, l->process->pid), address, AFTER_ALL_ENTRIES);
    if (!name || !name->function)
        return true;
    const struct stream_frame frame = {
        .address = stream_source_address(name->function + STREAM_MAX_FUNCTIONS, name->line)};
    return source_import_take(&l->import, &frame, &(size_t){1}, location, err);
}

void languages_free(struct languages *l)
{
    source_import_free(&l->import);
    runtime_set_clear(&l->runtimes);
    stream_functions_free(&l->functions);
    python_capturer_close(l->capturer);
    vec_free(&l->sources);
    vec_free(&l->run);
    jit_process_close(l->jit);
    code_names_free(&l->names);
}
