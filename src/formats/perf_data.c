/* SPDX-License-Identifier: MIT
 * Sums the samples of perf.data into stacks of addresses. */
#include "formats/perf_data.h"

#include "base/setting.h"
#include "formats/perf_cgroups.h"
#include "formats/source_frames.h"
#include "formats/wall/wall.h"
#include "perf/data/reader.h"
#include "profile/stack_cache.h"

struct importer {
    struct profile *profile;
    struct import_watcher *watcher;
    uint32_t archive;
    struct perf_sums sums;
    struct wall_import wall;
    struct source_import sources;
    struct perf_cgroups cgroups;
    struct stream_tasks tasks;
    VEC(uint32_t) mappings; /* The profile's mapping for each binary; 0 until it is needed. */
    uint32_t kernel_image; /* The profile's mapping for the kernel's image; 0 until it is needed. */

    /* The stack of the sample before, and what its addresses were resolved in. */
    stack_cache stacks;
    uint64_t process_version, kernel_version;
    uint32_t pid;

    uint64_t samples, ended_in_jit, filled_lbr;
};

/* `piece` is NULL for the kernel's image. */
static bool intern_kernel(struct importer *im, const struct stream_space *kernel,
                          const struct stream_code *piece, uint32_t *id, whet_error *err)
{
    struct stream_map image = kernel->maps.count ? kernel->maps.data[0] : (struct stream_map){0};
    /* If no loaded code was recorded, an image that runs to the end of memory includes it. */
    bool covers_all =
        !kernel->code.was_ever_used && (image.end == 0 || image.end >= UINT64_MAX - UINT16_MAX);
    struct profile_mapping mapping = {
        .kind = PROFILE_KERNEL, .anchor = image.offset, .is_image_only = !covers_all};
    whet_bytes path = bytes_of(STREAM_KERNEL_PATH), anchor_name = {0};
    if (image.binary) {
        mapping.build_id = image.binary->build_id;
        anchor_name = bytes_from(bytes_of(image.binary->path), path.size);
    }
    if (piece && piece->kind == STREAM_CODE_BPF) {
        mapping = (struct profile_mapping){.kind = PROFILE_KERNEL};
        path = bytes_of(PROFILE_BPF_PATH);
    } else if (piece && piece->kind == STREAM_CODE_MODULE) {
        mapping.module_start = piece->start;
        mapping.kernel_id = mapping.build_id;
        mapping.build_id = piece->build_id;
        path = piece->name;
    }
    return strings_intern(&im->profile->strings, path, &mapping.path, err) &&
           strings_intern(&im->profile->strings, anchor_name, &mapping.anchor_name, err) &&
           profile_intern_mapping(im->profile, &mapping, id, err);
}

/* Generated code is named at once, since its address may be another function's later. */
static bool intern_kernel_frame(struct importer *im, const struct stream_space *kernel,
                                uint64_t address, uint32_t *location, whet_error *err)
{
    const struct stream_code *piece = loaded_code_find(&kernel->code, address);
    if (!piece)
        return (im->kernel_image || intern_kernel(im, kernel, NULL, &im->kernel_image, err)) &&
               profile_intern_address(im->profile, im->kernel_image, address, location, err);
    uint32_t mapping;
    if (!intern_kernel(im, kernel, piece, &mapping, err))
        return false;
    if (piece->kind == STREAM_CODE_MODULE)
        return profile_intern_address(im->profile, mapping, address, location, err);
    struct profile_frame frame = {0};
    return profile_intern_named_function(im->profile, piece->name, &frame.function, err) &&
           profile_intern_frames_at(im->profile, mapping, address, &frame, 1, location, err);
}

static bool intern_binary(struct importer *im, const struct stream_binary *binary, uint32_t *id,
                          whet_error *err)
{
    if (binary->generated) {
        struct profile_mapping mapping = {
            .kind = PROFILE_JIT,
            .pid = im->pid,
            .has_saved_names = code_names_of_process(&im->sums.metadata.code_names, im->pid).count};
        mapping.archive = mapping.has_saved_names ? 0 : im->archive;
        return strings_intern(&im->profile->strings, bytes_of(PROFILE_JIT_PATH), &mapping.path,
                              err) &&
               profile_intern_mapping(im->profile, &mapping, id, err);
    }
    if (!vec_extend(&im->mappings, binary->number + 1, err))
        return false;
    uint32_t *known = &im->mappings.data[binary->number];
    if (!*known) {
        struct profile_mapping mapping = {
            .kind = PROFILE_FILE, .build_id = binary->build_id, .evidence = binary->evidence};
        bool is_identified = binary->evidence.fingerprint.code ||
                             (binary->build_id.size && strcmp(binary->path, "[vdso]") == 0);
        mapping.archive = is_identified ? 0 : im->archive;
        if (!strings_intern(&im->profile->strings, bytes_of(binary->path), &mapping.path, err) ||
            !profile_intern_mapping(im->profile, &mapping, known, err))
            return false;
    }
    *id = *known;
    return true;
}

/* Records after a binary's first sample may have added to its evidence. */
static void complete_evidence(struct importer *im)
{
    for (size_t i = 0; i < im->mappings.count; i++) {
        if (!im->mappings.data[i])
            continue;
        const struct elf_evidence *last = &im->tasks.binaries.list.data[i]->evidence;
        struct elf_evidence *kept = &im->profile->mappings.data[im->mappings.data[i]].evidence;
        kept->end = MAX(kept->end, last->end);
        kept->was_replaced |= last->was_replaced;
    }
}

static bool is_mapped(void *space, uint64_t address, struct unwind_code *out)
{
    (void)out;
    return stream_space_find(space, address) != NULL;
}

static bool intern_frame(struct importer *im, const struct stream_scene *scene,
                         struct stream_frame frame, uint32_t *location, whet_error *err)
{
    uint64_t address = frame.address - !frame.exact;
    if (frame.kind == STREAM_FRAME_KERNEL)
        return intern_kernel_frame(im, scene->kernel, address, location, err);
    if (frame.kind != STREAM_FRAME_NATIVE)
        return profile_intern_address(im->profile, 0, address, location, err);
    const struct stream_map *map = stream_space_find(scene->process, address);
    const struct arch *arch = im->sums.metadata.events.header.arch;
    if (!map && arch_can_unwind(arch)) {
        /* Older kernels leave the signatures of return addresses in their frame-pointer chains. */
        const struct unwind_target target = {
            .find_code = is_mapped, .context = scene->process, .arch = arch};
        address = unwind_strip_signature(&target, frame.address) - !frame.exact;
        map = stream_space_find(scene->process, address);
    }
    uint32_t mapping = 0;
    if (map && !intern_binary(im, map->binary, &mapping, err))
        return false;
    if (map && !map->binary->generated)
        address += map->offset - map->start;
    return profile_intern_address(im->profile, mapping, address, location, err);
}

/* A stack copy that was not unwound, such as another processor's, leaves out the user frames. */
static bool lacks_user_frames(const struct stream_event *event, const struct stream_sample *sample)
{
    return event->copies_stacks && sample->registers.word_size &&
           (!sample->depth || sample->frames[sample->depth - 1].kind != STREAM_FRAME_NATIVE);
}

static bool start_truncated(struct importer *im, const struct stream_record *record,
                            const struct stream_event *event, struct stream_frame outermost,
                            uint32_t *stack, whet_error *err)
{
    const struct stream_map *map = stream_space_find(record->scene.process, outermost.address);
    im->ended_in_jit += map && map->binary->generated;
    im->filled_lbr += event->branch_filter == STREAM_BRANCHES_CALLS;
    const struct stack_key key = {.value = 0, .tag = UINT32_MAX};
    uint32_t location;
    return stack_cache_find(&im->stacks, 0, key, stack) ||
           (profile_intern_name(im->profile, bytes_of(PROFILE_TRUNCATED), &location, err) &&
            stack_cache_add(&im->stacks, im->profile, 0, key, location, stack, err));
}

static void explain_truncation(const struct importer *im, const whet_warnings *warnings)
{
    if (im->ended_in_jit && im->ended_in_jit >= im->samples / 100)
        warning(warnings,
                "%.0f%% of stacks are truncated in generated code; have its runtime keep frame "
                "pointers, as java does with -XX:+PreserveFramePointer",
                100.0 * (double)im->ended_in_jit / (double)im->samples);
    if (im->filled_lbr && im->filled_lbr >= im->samples / 100)
        warning(warnings,
                "%.0f%% of stacks are truncated, because they fill the processor's LBR stack; "
                "record with %s",
                100.0 * (double)im->filled_lbr / (double)im->samples, setting("unwinding by CFI"));
}

/* In another process, or after a change of mappings, an address may be other code. */
static void enter_scene(struct importer *im, const struct stream_record *record)
{
    const struct stream_scene *scene = &record->scene;
    if (scene->kernel->version != im->kernel_version)
        im->stacks.count = im->kernel_image = 0;
    if (scene->process->version != im->process_version || record->pid != im->pid)
        im->stacks.count = 0;
    im->kernel_version = scene->kernel->version;
    im->process_version = scene->process->version;
    im->pid = record->pid;
}

/* Extends a stack of `*depth` locations with the source frames of one host. */
static bool intern_sources(struct importer *im, const struct stream_frame *run, size_t count,
                           size_t *depth, uint32_t *stack, whet_error *err)
{
    for (uint32_t location; count; ++*depth) {
        if (!source_import_take(&im->sources, run, &count, &location, err))
            return false;
        struct stack_key key = {.value = location, .tag = 2U * STREAM_FRAME_SOURCE};
        if (!stack_cache_find(&im->stacks, *depth, key, stack) &&
            !stack_cache_add(&im->stacks, im->profile, *depth, key, location, stack, err))
            return false;
    }
    return true;
}

static bool intern_stack(struct importer *im, const struct stream_record *record,
                         const struct stream_event *event, uint32_t *out, whet_error *err)
{
    const struct stream_sample *sample = &record->sample;
    const struct stream_frame lone = stream_sampled_frame(record);
    const struct stream_frame *frames = sample->depth ? sample->frames : &lone;
    size_t count = MAX(sample->depth, (size_t)(sample->ip || !event->role)), depth = 0;
    uint32_t stack = 0, location;
    enter_scene(im, record);
    if (sample->is_truncated || lacks_user_frames(event, sample)) {
        if (!start_truncated(im, record, event, frames[count ? count - 1 : 0], &stack, err))
            return false;
        depth++;
    }
    while (count) {
        struct stream_frame frame = frames[count - 1];
        size_t run = 0;
        while (run < count && frames[count - 1 - run].kind == STREAM_FRAME_SOURCE)
            run++;
        if (run) {
            count -= run;
            if (im->wall.options->no_runtimes &&
                source_import_is_of_runtime(&im->sources, frames[count]))
                continue;
            if (!intern_sources(im, frames + count, run, &depth, &stack, err))
                return false;
            count -= count > 0; /* Their host. */
            continue;
        }
        struct stack_key key = {.value = frame.address, .tag = 2U * frame.kind + frame.exact};
        if (!stack_cache_find(&im->stacks, depth, key, &stack) &&
            (!intern_frame(im, &record->scene, frame, &location, err) ||
             !stack_cache_add(&im->stacks, im->profile, depth, key, location, &stack, err)))
            return false;
        count--;
        depth++;
    }
    *out = stack;
    return true;
}

static bool intern_labels(struct importer *im, const struct stream_record *record, uint32_t *labels,
                          whet_error *err)
{
    const struct stream_scene *scene = &record->scene;
    bool has_ids = record->pid != STREAM_NOBODY;
    return perf_sums_label(
               &im->sums, im->profile, has_ids ? record->pid : 0,
               has_ids && record->tid != STREAM_NOBODY ? record->tid : 0, scene->process_name,
               scene->thread_name.size ? scene->thread_name : scene->process_name, labels, err) &&
           (!record->sample.cgroup ||
            perf_cgroups_label(&im->cgroups, im->profile, record->sample.cgroup, labels, err));
}

static bool take(void *context, struct stream_record *record, whet_error *err)
{
    struct importer *im = context;
    if (record->kind == STREAM_FUNCTION)
        return source_import_define(&im->sources, &record->function, err);
    if (record->kind == STREAM_CGROUP)
        return perf_cgroups_define(&im->cgroups, im->profile, &record->cgroup, err);
    bool has_wall = wall_is_wanted(&im->wall);
    if (im->wall.off_cpu) /* Its samples come last, after any number of exits. */
        im->tasks.memory = STREAM_FORGETS_NOTHING;
    if (record->kind == STREAM_LOST)
        return perf_sums_add_loss(&im->sums, record, err);
    if (record->kind != STREAM_SAMPLE)
        return !has_wall || wall_take_change(&im->wall, record, err);
    struct import_sample seen = {.record = record,
                                 .event =
                                     &im->sums.metadata.events.header.events.data[record->event],
                                 .sample = {.event = PERF_SUM_FIRST_EVENT + record->event,
                                            .weight = record->sample.period,
                                            .count = 1},
                                 .time = record->time};
    struct profile_sample *sum = &seen.sample;
    perf_sums_see(&im->sums, record->time);
    bool counts = im->wall.source != WALL_FROM_WHET && perf_sums_clip(&im->sums, &seen.time, NULL);
    if ((!counts && !has_wall) ||
        (seen.event->role == STREAM_ROLE_WAKEUP && !im->wall.options->wakers))
        return true;
    im->samples++;
    return intern_stack(im, record, seen.event, &sum->stack, err) &&
           intern_labels(im, record, &sum->labels, err) &&
           (!has_wall || wall_take_sample(&im->wall, record, sum->stack, sum->labels, err)) &&
           (!counts || (perf_sums_add(&im->sums, *sum, record->time, err) &&
                        (!im->watcher || im->watcher->see(im->watcher->context, &seen, err))));
}

bool profile_import_perf(struct profile *profile, struct input *in,
                         const struct load_options *options, struct import_watcher *watcher,
                         whet_error *err)
{
    struct importer im = {
        .profile = profile, .watcher = watcher, .archive = options->search.archive};
    im.sources =
        (struct source_import){.profile = profile, .inline_frames = options->inline_frames};
    im.wall = (struct wall_import){.sums = &im.sums, .options = options, .watcher = watcher};
    struct unwinding_options unwinding = {
        .tasks = &im.tasks,
        .search = &options->search,
        .stitch = options->stitch,
        .sink = {.take = take, .context = &im, .wants_source_frames = true}};
    CLEANUP(pool_close_scoped) struct pool *pool = pool_open(options->workers, err);
    bool ok = pool && perf_sums_open(&im.sums, profile, options, err) &&
              perf_read_unwound(in, &im.sums.metadata, unwinding, pool, options->warnings, err) &&
              wall_finish(&im.wall, input_name(in), err) &&
              perf_sums_finish(&im.sums, input_name(in), perf_data_format.name, err);
    for (size_t i = 0; ok && watcher && i < im.sums.events.count; i++)
        ok = vec_push(&watcher->events, err, im.sums.events.data[i]);
    if (ok)
        explain_truncation(&im, options->warnings);
    complete_evidence(&im);
    wall_free(&im.wall);
    perf_cgroups_free(&im.cgroups);
    source_import_free(&im.sources);
    perf_sums_free(&im.sums);
    stream_tasks_free(&im.tasks);
    vec_free(&im.mappings);
    vec_free(&im.stacks);
    return ok;
}

static bool read_recording(struct profile *profile, struct input *in,
                           const struct load_options *options, whet_error *err)
{
    return profile_import_perf(profile, in, options, NULL, err);
}

const struct format perf_data_format = {
    .name = "perf-data",
    .title = "perf.data",
    .traits = FORMAT_READS_TIME_RANGE | FORMAT_READS_WAKERS,
    .detect = perf_is_data,
    .read = read_recording,
};
