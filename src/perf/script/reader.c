/* SPDX-License-Identifier: MIT
 * Gives the samples of perf script text a process and absolute addresses.
 *
 * perf prints a chain's frame as its offset in a file, and a branch or a lone IP as an address. Old
 * versions of perf, and other writers, print addresses throughout. In a large program that is not
 * position-independent a number can be valid as both, so the frames that are valid as only one of
 * the two vote on how the whole text is read. */
#include "perf/script/reader.h"

#include <inttypes.h>

enum {
    LONGEST_CALL = 7,
    LONGEST_RUN = 4096, /* From the newest branch's target to the sampled instruction. */
    ENOUGH_VOTES = 64,
    BRANCH_ENDS = 1 << 14,
};

/* The reasons to place a frame in a mapping, from the weakest to the strongest. */
enum {
    IS_FILE = 1,
    HOLDS_CALLEE = 2,
    IS_PROGRAM = 4,
    NEAR_BRANCH = 8,
    FOLLOWS_TARGET = 16,
};

struct reader {
    struct stream_sink sink;
    struct stream_tasks *tasks; /* Its process STREAM_NOBODY has the mappings of all processes. */
    VEC(struct stream_frame) frames;
    int64_t votes;         /* Above 0, the text's frames are offsets; below 0, addresses. */
    uint64_t *branch_ends; /* Recent sources and targets of branches, by their low bits. */
    uint64_t guessed;      /* Frames that several files could hold, with nothing to tell which. */
};

/* The state of turning one sample's offsets into addresses. */
struct placing {
    struct reader *reader;
    const struct stream_space *space;
    uint64_t target;                 /* Of the newest branch, or 0. */
    const struct stream_map *callee; /* The mapping of the frame that was placed last. */
};

static const struct script_frame *frame_of(const struct script_sample *sample, size_t depth)
{
    return &sample->frames[sample->stack[depth]];
}

static bool is_named(const struct stream_map *map, const struct script_frame *frame)
{
    /* Only base names count, since perf may print the path of a copy in its cache or --symfs. */
    return !map->binary->generated &&
           (frame->module.size == 0 || bytes_equal(bytes_basename(frame->module),
                                                   bytes_basename(bytes_of(map->binary->path))));
}

static bool holds_offset(const struct stream_map *map, const struct script_frame *frame)
{
    return frame->address - map->offset < map->end - map->start && is_named(map, frame);
}

static uint64_t address_in(const struct stream_map *map, uint64_t offset)
{
    return offset - map->offset + map->start;
}

static bool is_offset(const struct placing *p, const struct script_frame *frame)
{
    for (size_t i = 0; i < p->space->maps.count; i++)
        if (holds_offset(&p->space->maps.data[i], frame))
            return true;
    return false;
}

static void vote(const struct placing *p, const struct script_sample *sample)
{
    int64_t *votes = &p->reader->votes;
    const struct stream_map *hit = stream_space_find(p->space, p->target);
    if (hit) {
        uint64_t leaf = frame_of(sample, 0)->address;
        *votes += address_in(hit, leaf) - p->target < LONGEST_RUN;
        *votes -= leaf - p->target < LONGEST_RUN;
    }
    for (size_t i = 0; i < sample->depth; i++) {
        const struct script_frame *frame = frame_of(sample, i);
        const struct stream_map *map = stream_space_find(p->space, frame->address);
        *votes += is_offset(p, frame) - (map && is_named(map, frame));
    }
}

static bool note_branches(struct reader *r, const struct script_sample *sample, whet_error *err)
{
    if (!r->branch_ends && !(r->branch_ends = heap_new(uint64_t, BRANCH_ENDS, err)))
        return false;
    for (size_t i = 0; i < sample->branch_count; i++) {
        uint64_t from = sample->branches[i].from, to = sample->branches[i].to;
        r->branch_ends[from % BRANCH_ENDS] = from;
        r->branch_ends[to % BRANCH_ENDS] = to;
    }
    return true;
}

/* Whether a branch went to this return address, or left from just before it. */
static bool is_near_branch(const struct reader *r, uint64_t address)
{
    for (uint64_t back = 0; back <= LONGEST_CALL; back++)
        if (r->branch_ends[(address - back) % BRANCH_ENDS] == address - back)
            return true;
    return false;
}

static unsigned merit(const struct placing *p, const struct stream_map *map, uint64_t address)
{
    whet_bytes name = bytes_basename(bytes_of(map->binary->path));
    bool is_file = !bytes_starts_with(name, "[");
    return (is_file ? IS_FILE : 0U) | (map == p->callee ? HOLDS_CALLEE : 0U) |
           (is_file && !scan_past(&name, ".so") ? IS_PROGRAM : 0U) |
           (is_near_branch(p->reader, address) ? NEAR_BRANCH : 0U) |
           (!p->callee && address - p->target < LONGEST_RUN ? FOLLOWS_TARGET : 0U);
}

static uint64_t place(struct placing *p, const struct script_frame *frame)
{
    const struct stream_map *best = NULL;
    unsigned best_merit = 0;
    bool several = false;
    for (size_t i = 0; i < p->space->maps.count; i++) {
        const struct stream_map *map = &p->space->maps.data[i];
        if (!holds_offset(map, frame))
            continue;
        several |= best && best->binary != map->binary;
        unsigned its_merit = merit(p, map, address_in(map, frame->address));
        if (!best || its_merit > best_merit) {
            best = map;
            best_merit = its_merit;
        }
    }
    if (!best)
        return frame->address;
    p->reader->guessed += several && best_merit < NEAR_BRANCH;
    p->callee = best;
    return address_in(best, frame->address);
}

/* Sets the `ip` and the stack of `out`, whose frames last until the next call. */
static bool build_chain(struct reader *r, const struct script_sample *sample,
                        const struct stream_space *space, struct stream_sample *out,
                        whet_error *err)
{
    struct placing p = {.reader = r, .space = space};
    p.target = sample->branch_count ? sample->branches[0].to : 0;
    if (llabs(r->votes) < ENOUGH_VOTES)
        vote(&p, sample);
    bool offsets = r->votes >= 0, is_first = true;
    if (!vec_reserve(&r->frames, sample->depth, err) || (offsets && !note_branches(r, sample, err)))
        return false;
    out->frames = r->frames.data;
    struct stream_frame next = {.kind = STREAM_FRAME_KERNEL, .exact = true};
    for (size_t i = 0; i < sample->depth; i++) {
        const struct script_frame *frame = frame_of(sample, i);
        if (script_is_inlined(sample, i))
            continue;
        if (next.kind == STREAM_FRAME_KERNEL && !script_frame_is_kernel(frame))
            next = (struct stream_frame){.kind = STREAM_FRAME_NATIVE, .exact = true};
        bool needs_placing = offsets && next.kind == STREAM_FRAME_NATIVE;
        next.address = needs_placing ? place(&p, frame) : frame->address;
        /* perf ends an unfinished chain with address 0, or -1 when it unwound the stack itself. */
        out->is_truncated = next.address == 0 || next.address >= PERF_CONTEXT_MAX;
        if (is_first)
            out->ip = out->is_truncated ? 0 : next.address;
        is_first = false;
        if (!out->is_truncated) {
            out->frames[out->depth++] = next;
            next.exact = false;
        }
    }
    return true;
}

static bool take_record(void *context, struct stream_record *record, whet_error *err)
{
    struct reader *r = context;
    if (record->kind == STREAM_MAPPING && record->pid != STREAM_NOBODY) {
        struct stream_record shared = *record;
        shared.pid = shared.tid = STREAM_NOBODY;
        if (!stream_tasks_apply(r->tasks, &shared, err))
            return false;
    }
    return stream_tasks_apply(r->tasks, record, err) && stream_send(r->sink, record, err);
}

/* Without `--show-task-events`, nothing tells that a child has its parent's mappings. */
static bool find_scene(struct reader *r, struct stream_record *record, whet_error *err)
{
    const struct stream_task *all = stream_tasks_find(r->tasks, STREAM_NOBODY, STREAM_NOBODY, err);
    if (!all || !stream_tasks_apply(r->tasks, record, err))
        return false;
    const struct stream_space *own = record->scene.process;
    uint64_t ip = record->sample.ip;
    bool lacks_mappings = own->maps.count == 0
                              ? all->space->maps.count > 0 && record->pid != 0
                              : !stream_space_find(own, ip) && stream_space_find(all->space, ip);
    if (lacks_mappings) {
        record->pid = STREAM_NOBODY;
        record->scene.process = all->space;
    }
    return true;
}

static bool take_sample(void *context, const struct script_sample *sample, whet_error *err)
{
    struct reader *r = context;
    struct stream_record record = {.kind = STREAM_SAMPLE,
                                   .event = sample->event,
                                   .pid = sample->pid,
                                   .tid = sample->tid,
                                   .cpu = sample->cpu,
                                   .time = sample->time,
                                   .sample = {.period = sample->period,
                                              .repeats = sample->count - 1,
                                              .branches = sample->branches,
                                              .branch_count = sample->branch_count}};
    if (sample->depth && !sample->has_chain)
        record.sample.ip = frame_of(sample, 0)->address;
    else if (sample->branch_count)
        record.sample.ip = sample->branches[0].to;
    bool in_kernel =
        sample->depth ? script_frame_is_kernel(frame_of(sample, 0)) : record.sample.ip >> 63;
    record.mode = in_kernel ? STREAM_MODE_KERNEL : STREAM_MODE_USER;
    return find_scene(r, &record, err) &&
           (!sample->has_chain ||
            build_chain(r, sample, record.scene.process, &record.sample, err)) &&
           stream_send(r->sink, &record, err);
}

bool perf_script_read(struct input *in, struct perf_metadata *metadata, struct stream_tasks *tasks,
                      struct stream_sink sink, unsigned workers, const whet_warnings *warnings,
                      whet_error *err)
{
    struct reader r = {.sink = sink, .tasks = tasks};
    struct script_sink text_sink = {
        .take_sample = take_sample, .take_record = take_record, .context = &r};
    bool ok = script_text_read(in, metadata, &text_sink, workers, warnings, err);
    if (ok && r.guessed)
        warning(warnings,
                "%s: %" PRIu64 " frames of call chains are offsets that several files could hold, "
                "so the file was guessed; run perf script with 'dso' among the fields of -F",
                input_name(in), r.guessed);
    vec_free(&r.frames);
    free(r.branch_ends);
    return ok;
}
