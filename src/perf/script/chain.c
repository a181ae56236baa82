/* SPDX-License-Identifier: MIT
 * Decides whether frames are offsets or addresses, and places each offset in a mapping. In a large
 * program that is not position-independent a number can be both, so the frames that can be only one
 * of the two decide for the rest. */
#include "perf/script/chain.h"

#include "base/scan.h"

enum {
    LONGEST_CALL = 7,
    LONGEST_RUN = 4096, /* From the newest branch's target to the sampled instruction. */
    ENOUGH_EVIDENCE = 64,
};

/* The reasons to place a frame in a mapping, from the weakest to the strongest. */
enum {
    IS_FILE = 1,
    HOLDS_CALLEE = 2,
    IS_PROGRAM = 4,
    IS_WITNESSED = 8,
    FOLLOWS_TARGET = 16,
};

struct placing {
    struct script_chain *chain;
    const struct stream_space *space;
    uint64_t target; /* Of the newest branch, or 0. */
    const struct stream_map *callee;
};

static const struct script_frame *frame_of(const struct script_sample *sample, size_t depth)
{
    return &sample->frames[sample->stack[depth]];
}

static bool is_named(const struct stream_map *map, const struct script_frame *frame)
{
    /* perf may name the copy in its build-id cache or under its --symfs. */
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

static void weigh_evidence(const struct placing *p, const struct script_sample *sample)
{
    int64_t *evidence = &p->chain->evidence;
    const struct stream_map *hit = stream_space_find(p->space, p->target);
    if (hit) {
        uint64_t leaf = frame_of(sample, 0)->address;
        *evidence += address_in(hit, leaf) - p->target < LONGEST_RUN;
        *evidence -= leaf - p->target < LONGEST_RUN;
    }
    for (size_t i = 0; i < sample->depth; i++) {
        const struct script_frame *frame = frame_of(sample, i);
        const struct stream_map *map = stream_space_find(p->space, frame->address);
        *evidence += is_offset(p, frame) - (map && is_named(map, frame));
    }
}

static bool note_branches(struct script_chain *chain, const struct script_sample *sample,
                          whet_error *err)
{
    if (!chain->witnesses && !(chain->witnesses = heap_new(uint64_t, SCRIPT_WITNESSES, err)))
        return false;
    for (size_t i = 0; i < sample->branch_count; i++) {
        uint64_t from = sample->branches[i].from, to = sample->branches[i].to;
        chain->witnesses[from % SCRIPT_WITNESSES] = from;
        chain->witnesses[to % SCRIPT_WITNESSES] = to;
    }
    return true;
}

/* Whether a branch went to this return address, or left from just before it. */
static bool is_witnessed(const struct script_chain *chain, uint64_t address)
{
    for (uint64_t back = 0; back <= LONGEST_CALL; back++)
        if (chain->witnesses[(address - back) % SCRIPT_WITNESSES] == address - back)
            return true;
    return false;
}

static unsigned merit(const struct placing *p, const struct stream_map *map, uint64_t address)
{
    whet_bytes name = bytes_basename(bytes_of(map->binary->path));
    bool is_file = !bytes_starts_with(name, "[");
    return (is_file ? IS_FILE : 0U) | (map == p->callee ? HOLDS_CALLEE : 0U) |
           (is_file && !scan_past(&name, ".so") ? IS_PROGRAM : 0U) |
           (is_witnessed(p->chain, address) ? IS_WITNESSED : 0U) |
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
    p->chain->guessed += several && best_merit < IS_WITNESSED;
    p->callee = best;
    return address_in(best, frame->address);
}

bool script_chain_build(struct script_chain *chain, const struct script_sample *sample,
                        const struct stream_space *space, struct stream_sample *out,
                        whet_error *err)
{
    struct placing p = {.chain = chain, .space = space};
    p.target = sample->branch_count ? sample->branches[0].to : 0;
    if (llabs(chain->evidence) < ENOUGH_EVIDENCE)
        weigh_evidence(&p, sample);
    bool offsets = chain->evidence >= 0, is_first = true;
    if (!vec_reserve(&chain->frames, sample->depth, err) ||
        (offsets && !note_branches(chain, sample, err)))
        return false;
    out->frames = chain->frames.data;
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

void script_chain_free(struct script_chain *chain)
{
    vec_free(&chain->frames);
    free(chain->witnesses);
}
