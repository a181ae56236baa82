/* SPDX-License-Identifier: MIT
 * In a large program that is not position-independent a number can be both an offset and an
 * address, so the frames that can be only one of them decide for the rest. */
#include "perf/script/chain.h"

#include "base/scan.h"

enum {
    LONGEST_CALL = 7,
    LONGEST_RUN = 4096, /* From the newest branch's target to the sampled instruction. */
    ENOUGH_EVIDENCE = 64,
};

/* What speaks for a mapping, from the weakest. */
enum {
    IS_FILE = 1,
    HOLDS_CALLEE = 2,
    IS_PROGRAM = 4,
    IS_WITNESSED = 8,
    FOLLOWS_TARGET = 16,
};

struct placing {
    struct script_chain *chain;
    const struct perf_tasks *tasks;
    const struct perf_task *process;
    uint64_t target; /* Of the newest branch, or 0. */
    const struct perf_map *callee;
};

static const struct script_frame *frame_of(const struct script_sample *sample, size_t depth)
{
    return &sample->frames[sample->stack[depth]];
}

static whet_bytes path_of(const struct placing *p, const struct perf_map *map)
{
    return bytes_of(p->tasks->binaries.data[map->binary].path);
}

static bool is_named(const struct placing *p, const struct perf_map *map,
                     const struct script_frame *frame)
{
    /* perf may name the copy in its build-id cache or under its --symfs. */
    return !p->tasks->binaries.data[map->binary].generated &&
           (frame->module.size == 0 ||
            bytes_equal(bytes_basename(frame->module), bytes_basename(path_of(p, map))));
}

static bool holds_offset(const struct placing *p, const struct perf_map *map,
                         const struct script_frame *frame)
{
    return frame->address - map->offset < map->end - map->start && is_named(p, map, frame);
}

static uint64_t address_in(const struct perf_map *map, uint64_t offset)
{
    return offset - map->offset + map->start;
}

static bool is_offset(const struct placing *p, const struct script_frame *frame)
{
    for (size_t i = 0; i < p->process->maps.count; i++)
        if (holds_offset(p, &p->process->maps.data[i], frame))
            return true;
    return false;
}

static void weigh_evidence(const struct placing *p, const struct script_sample *sample)
{
    int64_t *evidence = &p->chain->evidence;
    const struct perf_map *hit = perf_task_map(p->process, p->target);
    if (hit) {
        uint64_t leaf = frame_of(sample, 0)->address;
        *evidence += address_in(hit, leaf) - p->target < LONGEST_RUN;
        *evidence -= leaf - p->target < LONGEST_RUN;
    }
    for (size_t i = 0; i < sample->depth; i++) {
        const struct script_frame *frame = frame_of(sample, i);
        const struct perf_map *map = perf_task_map(p->process, frame->address);
        *evidence += is_offset(p, frame) - (map && is_named(p, map, frame));
    }
}

static bool note_branches(struct script_chain *chain, struct perf_words branches, whet_error *err)
{
    if (!chain->witnesses && !(chain->witnesses = heap_new(uint64_t, SCRIPT_WITNESSES, err)))
        return false;
    for (size_t i = 0; i < branches.count; i += 3) {
        uint64_t from = perf_word(branches, i), to = perf_word(branches, i + 1);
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

static unsigned merit(const struct placing *p, const struct perf_map *map, uint64_t address)
{
    whet_bytes name = bytes_basename(path_of(p, map));
    bool is_file = !bytes_starts_with(name, "[");
    return (is_file ? IS_FILE : 0U) | (map == p->callee ? HOLDS_CALLEE : 0U) |
           (is_file && !scan_past(&name, ".so") ? IS_PROGRAM : 0U) |
           (is_witnessed(p->chain, address) ? IS_WITNESSED : 0U) |
           (!p->callee && address - p->target < LONGEST_RUN ? FOLLOWS_TARGET : 0U);
}

static uint64_t place(struct placing *p, const struct script_frame *frame)
{
    const struct perf_map *best = NULL;
    unsigned best_merit = 0;
    bool several = false;
    for (size_t i = 0; i < p->process->maps.count; i++) {
        const struct perf_map *map = &p->process->maps.data[i];
        if (!holds_offset(p, map, frame))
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
                        const struct perf_tasks *tasks, const struct perf_task *process,
                        whet_error *err)
{
    struct placing p = {.chain = chain, .tasks = tasks, .process = process};
    p.target = sample->branches.count ? perf_word(sample->branches, 1) : 0;
    if (llabs(chain->evidence) < ENOUGH_EVIDENCE)
        weigh_evidence(&p, sample);
    bool offsets = chain->evidence >= 0;
    chain->words.count = 0;
    if (!vec_reserve(&chain->words, 2 * sample->depth, err) ||
        (offsets && !note_branches(chain, sample->branches, err)))
        return false;
    uint64_t *words = chain->words.data, context = 0;
    for (size_t i = 0; i < sample->depth; i++) {
        const struct script_frame *frame = frame_of(sample, i);
        if (script_is_inlined(sample, i))
            continue;
        bool in_kernel = context != PERF_CONTEXT_USER && script_frame_is_kernel(frame);
        if (context != (in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER))
            words[chain->words.count++] = context =
                in_kernel ? PERF_CONTEXT_KERNEL : PERF_CONTEXT_USER;
        uint64_t address = offsets && !in_kernel ? place(&p, frame) : frame->address;
        /* perf prints a zero that ends a chain as -1 if it has unwound the stack itself. */
        words[chain->words.count++] = address < PERF_CONTEXT_MAX ? address : 0;
    }
    return true;
}

void script_chain_free(struct script_chain *chain)
{
    vec_free(&chain->words);
    free(chain->witnesses);
}
