/* SPDX-License-Identifier: MIT
 * Aggregates a sample stream into stacks of addresses. */
#include "formats/perf_data.h"

#include "base/setting.h"
#include "perf/data/chain.h"
#include "perf/data/event_names.h"
#include "perf/data/reader.h"
#include "stream/unwinding.h"

/* A frame of the sample before, which the next one's outer frames mostly repeat. */
struct known_frame {
    struct perf_chain_frame frame;
    uint32_t stack;
};

struct event {
    uint64_t lost_in_rings, lost_in_all; /* From LOST and from LOST_SAMPLES. */
};

struct importer {
    struct profile *profile;
    struct import_watcher *watcher;
    struct perf_metadata metadata;
    struct perf_tasks tasks;
    VEC(uint32_t) mappings; /* For each of the tasks' binaries; 0 until it is needed. */
    uint32_t kernel_image;  /* Its mapping, likewise. */
    VEC(struct event) events;
    /* Events have their names only at the end, so until then samples are summed here. */
    struct profile *sums;

    VEC(struct perf_chain_frame) frames; /* Of the sample in hand, innermost first. */
    VEC(struct known_frame) known;       /* Outermost first. */
    uint32_t known_process, known_root;
    uint64_t samples, ended_in_jit, filled_lbr;
};

static bool intern_text(struct importer *im, whet_bytes text, uint32_t *id, whet_error *err)
{
    return strings_intern(&im->profile->strings, text, id, err);
}

/* `piece` is NULL for the kernel's image. */
static bool intern_kernel(struct importer *im, const struct perf_kernel_piece *piece, uint32_t *id,
                          whet_error *err)
{
    const struct perf_tasks *tasks = &im->tasks;
    /* In a recording that tells of no loaded code, a mapping to the end of memory stands for it. */
    bool covers_all = tasks->kernel_code.names.items.count == 0 &&
                      (tasks->kernel_end == 0 || tasks->kernel_end >= UINT64_MAX - UINT16_MAX);
    struct profile_mapping mapping = {.kind = PROFILE_KERNEL,
                                      .anchor = tasks->anchor,
                                      .build_id = tasks->kernel_id,
                                      .is_image_only = !covers_all};
    whet_bytes path = bytes_of(PERF_KERNEL_PATH);
    if (piece && piece->kind == PERF_PIECE_BPF) {
        mapping = (struct profile_mapping){.kind = PROFILE_KERNEL};
        path = bytes_of(PROFILE_BPF_PATH);
    } else if (piece && piece->kind == PERF_PIECE_MODULE) {
        mapping.module_start = piece->start;
        mapping.kernel_id = tasks->kernel_id;
        mapping.build_id = piece->build_id;
        path = piece->name;
    }
    return intern_text(im, path, &mapping.path, err) &&
           intern_text(im, strings_get(&tasks->strings, tasks->anchor_name), &mapping.anchor_name,
                       err) &&
           profile_intern_mapping(im->profile, &mapping, id, err);
}

/* Generated code is named at once, since the address may be another function's later. */
static bool intern_kernel_frame(struct importer *im, uint64_t address, uint32_t *location,
                                whet_error *err)
{
    const struct perf_kernel_piece *piece = perf_kernel_code_find(&im->tasks.kernel_code, address);
    if (!piece)
        return (im->kernel_image || intern_kernel(im, NULL, &im->kernel_image, err)) &&
               profile_intern_address(im->profile, im->kernel_image, address, location, err);
    uint32_t mapping, name;
    if (!intern_kernel(im, piece, &mapping, err))
        return false;
    if (piece->kind == PERF_PIECE_MODULE)
        return profile_intern_address(im->profile, mapping, address, location, err);
    struct profile_frame frame = {0};
    return intern_text(im, piece->name, &name, err) &&
           profile_intern_function(im->profile,
                                   (struct profile_function){.name = name, .system_name = name},
                                   &frame.function, err) &&
           profile_intern_frames_at(im->profile, mapping, address, &frame, 1, location, err);
}

static bool intern_binary(struct importer *im, uint32_t index, uint32_t pid, uint32_t *id,
                          whet_error *err)
{
    const struct perf_binary *binary = &im->tasks.binaries.data[index];
    if (binary->generated) {
        struct profile_mapping mapping = {.kind = PROFILE_JIT, .pid = pid};
        return intern_text(im, bytes_of(PROFILE_JIT_PATH), &mapping.path, err) &&
               profile_intern_mapping(im->profile, &mapping, id, err);
    }
    if (!vec_extend(&im->mappings, im->tasks.binaries.count, err))
        return false;
    struct profile_mapping mapping = {
        .kind = PROFILE_FILE, .build_id = binary->build_id, .evidence = binary->evidence};
    uint32_t *known = &im->mappings.data[index];
    if (!*known && (!intern_text(im, bytes_of(binary->path), &mapping.path, err) ||
                    !profile_intern_mapping(im->profile, &mapping, known, err)))
        return false;
    *id = *known;
    return true;
}

/* Records after a binary's first sample may have told more of it. */
static void complete_evidence(struct importer *im)
{
    for (size_t i = 0; i < im->mappings.count; i++) {
        if (!im->mappings.data[i])
            continue;
        const struct elf_evidence *last = &im->tasks.binaries.data[i].evidence;
        struct elf_evidence *kept = &im->profile->mappings.data[im->mappings.data[i]].evidence;
        kept->end = MAX(kept->end, last->end);
        kept->was_replaced |= last->was_replaced;
    }
}

static bool is_mapped(void *process, uint64_t address, struct unwind_code *out)
{
    (void)out;
    return perf_task_map(process, address) != NULL;
}

static bool intern_frame(struct importer *im, const struct perf_task *process,
                         struct perf_chain_frame frame, uint32_t *location, whet_error *err)
{
    uint64_t address = frame.pc - !frame.exact;
    if (frame.mode == PERF_RECORD_MISC_KERNEL)
        return intern_kernel_frame(im, address, location, err);
    uint32_t mapping = 0;
    const struct perf_map *map =
        frame.mode == PERF_RECORD_MISC_USER ? perf_task_map(process, address) : NULL;
    if (!map && frame.mode == PERF_RECORD_MISC_USER && im->metadata.is_aarch64) {
        /* Older kernels leave the signatures in their frame-pointer chains. */
        address = unwind_strip_signature(
                      &(struct unwind_target){is_mapped, .context = (void *)process}, frame.pc) -
                  !frame.exact;
        map = perf_task_map(process, address);
    }
    if (map && !intern_binary(im, map->binary, process->pid, &mapping, err))
        return false;
    if (map && !im->tasks.binaries.data[map->binary].generated)
        address += map->offset - map->start;
    return profile_intern_address(im->profile, mapping, address, location, err);
}

/* With `perf record --call-graph lbr`, the user frames are the calls in the branch stack. */
static bool add_branch_calls(struct importer *im, const struct perf_sample *sample, whet_error *err)
{
    struct perf_chain_frame frame = {.mode = PERF_RECORD_MISC_USER, .exact = true};
    size_t count = im->frames.count;
    while (count > 1 && im->frames.data[count - 2].mode == PERF_RECORD_MISC_USER)
        count--;
    im->frames.count = count;
    for (size_t i = 0; i < sample->branches.count; i += 3) {
        frame.pc = perf_word(sample->branches, i);
        if (frame.pc && !vec_push(&im->frames, err, frame))
            return false;
    }
    return true;
}

static bool collect_frames(struct importer *im, const struct perf_record *record, bool *unfinished,
                           whet_error *err)
{
    const struct perf_event *event = &im->metadata.events.list.data[record->event];
    const struct perf_event_attr *attr = &event->attr;
    struct perf_chain chain = perf_chain_open(record);
    im->frames.count = 0;
    if (!vec_reserve(&im->frames, chain.words.count + 1, err))
        return false;
    while (perf_chain_next(&chain, &im->frames.data[im->frames.count]))
        im->frames.count++;
    /* A stack copy that was not unwound, such as another processor's, leaves out the user frames.
     */
    bool in_user = im->frames.count && chain.mode == PERF_RECORD_MISC_USER;
    *unfinished = chain.unfinished ||
                  (attr->sample_stack_user ? !in_user && record->sample.user_abi
                                           : perf_chain_is_at_limit(attr, im->frames.count));
    if (im->frames.count == 0)
        im->frames.data[im->frames.count++] =
            (struct perf_chain_frame){record->sample.ip, perf_record_mode(record), true};
    if (!(attr->branch_sample_type & PERF_SAMPLE_BRANCH_CALL_STACK))
        return true;
    *unfinished = perf_pmus_calls_fill_stack(&im->metadata.pmus, event, record->cpu,
                                             record->sample.branches.count / 3);
    im->filled_lbr += *unfinished;
    return add_branch_calls(im, &record->sample, err);
}

static void note_truncation(struct importer *im, uint32_t process)
{
    const struct perf_map *map =
        perf_task_map(&im->tasks.list.data[process], im->frames.data[im->frames.count - 1].pc);
    im->ended_in_jit += map && im->tasks.binaries.data[map->binary].generated;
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

static bool same_frame(struct perf_chain_frame a, struct perf_chain_frame b)
{
    return a.pc == b.pc && a.mode == b.mode && a.exact == b.exact;
}

static bool intern_stack(struct importer *im, const struct perf_record *record, uint32_t process,
                         uint32_t *stack, whet_error *err)
{
    bool unfinished;
    uint32_t location;
    *stack = 0;
    if (!collect_frames(im, record, &unfinished, err) ||
        (unfinished &&
         (!profile_intern_name(im->profile, bytes_of(PROFILE_TRUNCATED), &location, err) ||
          !profile_intern_stack(im->profile, 0, location, stack, err))))
        return false;
    im->samples++;
    if (unfinished)
        note_truncation(im, process);
    if (process != im->known_process || *stack != im->known_root)
        im->known.count = 0;
    im->known_process = process;
    im->known_root = *stack;

    size_t count = im->frames.count, depth = 0;
    const struct perf_chain_frame *frames = im->frames.data;
    for (; depth < MIN(count, im->known.count) &&
           same_frame(im->known.data[depth].frame, frames[count - 1 - depth]);
         depth++)
        *stack = im->known.data[depth].stack;
    for (im->known.count = depth; depth < count; depth++) {
        struct perf_chain_frame frame = frames[count - 1 - depth];
        if (!intern_frame(im, &im->tasks.list.data[process], frame, &location, err) ||
            !profile_intern_stack(im->profile, *stack, location, stack, err) ||
            !vec_push(&im->known, err, (struct known_frame){frame, *stack}))
            return false;
    }
    return true;
}

static bool intern_labels(struct importer *im, struct perf_thread at, uint32_t *id, whet_error *err)
{
    const struct perf_tasks *tasks = &im->tasks;
    const struct perf_task *thread = &tasks->list.data[at.thread];
    uint32_t process_name = tasks->list.data[at.process].name;
    struct profile_labels labels = {0};
    if (thread->pid != PERF_NOBODY)
        labels = (struct profile_labels){.pid = thread->pid, .tid = thread->tid};
    return intern_text(im, strings_get(&tasks->strings, process_name), &labels.process, err) &&
           intern_text(im, strings_get(&tasks->strings, thread->name ? thread->name : process_name),
                       &labels.thread, err) &&
           profile_intern_labels(im->profile, labels, id, err);
}

static bool show_watcher(const struct importer *im, const struct perf_record *record,
                         uint32_t process, struct profile_sample sample, whet_error *err)
{
    struct import_sample seen = {.record = record,
                                 .attr = &im->metadata.events.list.data[record->event].attr,
                                 .tasks = &im->tasks,
                                 .process = &im->tasks.list.data[process],
                                 .stack = sample.stack,
                                 .labels = sample.labels};
    return im->watcher->see(im->watcher->context, &seen, err);
}

static bool add_sample(struct importer *im, const struct perf_record *record, whet_error *err)
{
    struct perf_thread at;
    struct profile_sample sample = {
        .event = record->event, .weight = record->sample.period, .count = 1};
    return perf_tasks_find(&im->tasks, record, &at, err) &&
           intern_stack(im, record, at.process, &sample.stack, err) &&
           intern_labels(im, at, &sample.labels, err) &&
           vec_extend(&im->sums->events, im->metadata.events.list.count, err) &&
           profile_add_sample(im->sums, sample, err) &&
           (!im->watcher || show_watcher(im, record, at.process, sample, err));
}

static bool take(void *context, const struct perf_record *record, whet_error *err)
{
    struct importer *im = context;
    if (record->type == PERF_RECORD_SAMPLE)
        return add_sample(im, record, err);
    if (!vec_extend(&im->events, im->metadata.events.list.count, err))
        return false;
    struct event *event = &im->events.data[record->event];
    if (record->type == PERF_RECORD_LOST)
        event->lost_in_rings = saturating_add(event->lost_in_rings, record->lost);
    if (record->type == PERF_RECORD_LOST_SAMPLES && !(record->misc & PERF_MISC_LOST_TO_FILTER))
        event->lost_in_all = saturating_add(event->lost_in_all, record->lost);
    im->known.count = 0; /* The same address may now be other code. */
    im->kernel_image = 0;
    return perf_tasks_apply(&im->tasks, record, err);
}

/* Recorders since Linux 6.0 end with each event's losses, which repeat those of the rings. */
static bool totals_cover_rings(const struct importer *im)
{
    uint64_t in_rings = 0, in_all = 0;
    for (size_t i = 0; i < im->events.count; i++) {
        in_rings = saturating_add(in_rings, im->events.data[i].lost_in_rings);
        in_all = saturating_add(in_all, im->events.data[i].lost_in_all);
    }
    return in_all >= in_rings;
}

static bool move_sums(struct importer *im, whet_error *err)
{
    size_t count = im->metadata.events.list.count;
    AUTO_FREE uint32_t *ids = heap_new(uint32_t, count, err);
    if (!ids || !vec_extend(&im->events, count, err))
        return false;
    bool covered = totals_cover_rings(im);
    for (size_t i = 0; i < count; i++) {
        const struct perf_event *event = &im->metadata.events.list.data[i];
        const char *unit = perf_event_is_clock(&event->attr) ? "nanoseconds" : "events";
        if (event->attr.freq && !(event->attr.sample_type & PERF_SAMPLE_PERIOD))
            unit = "samples";
        if (!profile_intern_event(im->profile, bytes_of(event->name), bytes_of(unit), &ids[i],
                                  err) ||
            (im->watcher && !vec_push(&im->watcher->events, err, ids[i])))
            return false;
        uint64_t *lost = &im->profile->events.data[ids[i]].lost;
        *lost = saturating_add(*lost, im->events.data[i].lost_in_all);
        *lost = saturating_add(*lost, covered ? 0 : im->events.data[i].lost_in_rings);
    }
    for (size_t i = 0; i < im->sums->samples.count; i++) {
        struct profile_sample sample = im->sums->samples.data[i];
        sample.event = ids[sample.event];
        if (!profile_add_sample(im->profile, sample, err))
            return false;
    }
    return true;
}

bool profile_is_perf_data(whet_bytes start)
{
    return perf_is_data(start);
}

bool profile_import_perf(struct profile *profile, struct input *in, const struct elf_search *search,
                         bool stitch, struct import_watcher *watcher, const whet_warnings *warnings,
                         whet_error *err)
{
    struct importer im = {.profile = profile, .watcher = watcher, .sums = profile_open(err)};
    struct perf_unwinding_options options = {
        .metadata = &im.metadata, .search = search, .stitch = stitch, .sink = {take, &im}};
    struct perf_unwinding *unwinding = im.sums ? perf_unwinding_open(&options, err) : NULL;
    bool ok = unwinding &&
              perf_read(in, &im.metadata, (struct perf_sink){perf_unwinding_take, unwinding},
                        warnings, err) &&
              perf_unwinding_finish(unwinding, err) && move_sums(&im, err);
    if (ok)
        explain_truncation(&im, warnings);
    complete_evidence(&im);
    perf_unwinding_close(unwinding);
    profile_close(im.sums);
    perf_metadata_free(&im.metadata);
    perf_tasks_free(&im.tasks);
    vec_free(&im.mappings);
    vec_free(&im.events);
    vec_free(&im.frames);
    vec_free(&im.known);
    return ok;
}
