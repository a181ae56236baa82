/* SPDX-License-Identifier: MIT
 * Known stacks are a forest of frames, each pointing at its caller. Two indexes find the newest
 * frame at a place (thread, stack pointer and return address), and the newest that also has the
 * same saved registers. */
#include "unwind/stitch.h"

#include "base/sort.h"

enum {
    NODE_BUDGET = 1 << 16,
    /* As in _start, __libc_start_main and __libc_start_call_main. */
    START_UP_FRAMES = 3,
    /* In frames. Without matching registers, overlaps below this were often wrong on clang. */
    LEAST_SAME_PATH = 8,
    LONGEST_OVERLAP = 64,
};

#define NO_NODE UINT32_MAX

struct stitch_node {
    uint64_t pc, sp;
    uint32_t mark, thread;
    uint32_t path;       /* A hash of the return addresses from the root to here. */
    uint32_t caller;     /* A lower index, or NO_NODE. */
    uint32_t depth : 31; /* 1 for an outermost frame. */
    uint32_t exact : 1;
};

struct stitch_thread {
    uint64_t number;
    uint32_t latest; /* The innermost node of its latest stack, or NO_NODE. */
};

struct stitch_entry {
    uint32_t node;  /* The newest node with the key. */
    bool ambiguous; /* An older node with the key had other callers. */
};

static struct stitch_node node_of(const struct unwind_frame *frame, uint32_t thread)
{
    return (struct stitch_node){.pc = frame->pc,
                                .sp = frame->sp,
                                .mark = frame->mark,
                                .thread = thread,
                                .exact = frame->exact};
}

static bool same(const struct stitch_node *a, const struct stitch_node *b, bool marks)
{
    return a->sp == b->sp && a->pc == b->pc && a->thread == b->thread && a->exact == b->exact &&
           (!marks || a->mark == b->mark);
}

static uint32_t hash_node(const struct stitch_node *node, bool marks)
{
    return hash_pair(node->pc ^ (uint64_t)node->thread << 47,
                     node->sp ^ (marks ? (uint64_t)node->mark << 32 : 0));
}

static struct stitch_entry *find(const struct stitcher *stitcher, const struct stitch_node *key,
                                 bool marks)
{
    const struct stitch_index *index = &stitcher->indexes[marks];
    struct table_probe probe = table_find(&index->table, hash_node(key, marks));
    for (uint32_t id; table_next(&probe, &id);)
        if (same(&stitcher->nodes.data[index->entries.data[id].node], key, marks))
            return &index->entries.data[id];
    return NULL;
}

static bool index_node(struct stitcher *stitcher, uint32_t node, whet_error *err)
{
    const struct stitch_node *key = &stitcher->nodes.data[node];
    for (int marks = 0; marks < 2; marks++) {
        struct stitch_index *index = &stitcher->indexes[marks];
        struct stitch_entry *entry = find(stitcher, key, marks);
        if (entry) {
            entry->ambiguous |= stitcher->nodes.data[entry->node].path != key->path;
            entry->node = node;
        } else if (!vec_push(&index->entries, err,
                             (struct stitch_entry){.node = node, .ambiguous = false}) ||
                   !table_add(&index->table, hash_node(key, marks), index->entries.count - 1,
                              err)) {
            return false;
        }
    }
    return true;
}

/* Keeps the newer half of the nodes, each thread's latest stack, and the callers of those. */
static bool forget_oldest(struct stitcher *stitcher, whet_error *err)
{
    struct stitch_node *nodes = stitcher->nodes.data;
    size_t count = stitcher->nodes.count;
    AUTO_FREE uint32_t *moved_to = heap_new(uint32_t, count, err); /* Plus one; 0 to forget. */
    if (!moved_to)
        return false;
    struct stitch_thread *threads = stitcher->threads.data;
    for (size_t i = 0; i < stitcher->threads.count; i++)
        if (threads[i].latest != NO_NODE)
            moved_to[threads[i].latest] = 1;
    for (size_t i = count; i-- > 0;) {
        moved_to[i] |= i >= count / 2;
        if (moved_to[i] && nodes[i].caller != NO_NODE)
            moved_to[nodes[i].caller] = 1;
    }
    for (size_t i = 0; i < COUNT_OF(stitcher->indexes); i++) {
        table_clear(&stitcher->indexes[i].table);
        stitcher->indexes[i].entries.count = 0;
    }
    uint32_t kept = 0;
    bool ok = true;
    for (size_t i = 0; i < count; i++) {
        if (!moved_to[i])
            continue;
        nodes[kept] = nodes[i];
        if (nodes[kept].caller != NO_NODE)
            nodes[kept].caller = moved_to[nodes[kept].caller] - 1;
        ok = ok && index_node(stitcher, kept, err);
        moved_to[i] = ++kept;
    }
    for (size_t i = 0; i < stitcher->threads.count; i++)
        if (threads[i].latest != NO_NODE)
            threads[i].latest = moved_to[threads[i].latest] - 1;
    stitcher->nodes.count = kept;
    stitcher->limit = kept + kept / 2;
    return ok;
}

bool stitch_add_thread(struct stitcher *stitcher, uint32_t *thread, whet_error *err)
{
    *thread = ++stitcher->last_number;
    return vec_push(&stitcher->threads, err,
                    (struct stitch_thread){.number = *thread, .latest = NO_NODE});
}

/* NULL if the thread has ended. */
static struct stitch_thread *find_thread(const struct stitcher *stitcher, uint32_t thread)
{
    struct stitch_thread *threads = stitcher->threads.data;
    size_t count = sort_count_up_to(threads, stitcher->threads.count, sizeof *threads, thread);
    return count && threads[count - 1].number == thread ? &threads[count - 1] : NULL;
}

static uint32_t latest_node(const struct stitcher *stitcher, uint32_t thread)
{
    const struct stitch_thread *found = find_thread(stitcher, thread);
    return found ? found->latest : NO_NODE;
}

void stitch_end_thread(struct stitcher *stitcher, uint32_t thread)
{
    struct stitch_thread *ended = find_thread(stitcher, thread);
    if (!ended)
        return;
    size_t later = --stitcher->threads.count - (size_t)(ended - stitcher->threads.data);
    memmove(ended, ended + 1, later * sizeof *ended);
}

/* The innermost node that the thread's latest stack shares with `frames`. */
static uint32_t shared_with_latest(const struct stitcher *stitcher, uint32_t thread,
                                   const struct unwind_frame *frames, size_t count)
{
    const struct stitch_node *nodes = stitcher->nodes.data;
    uint32_t shared = latest_node(stitcher, thread);
    for (uint32_t at = shared; at != NO_NODE; at = nodes[at].caller) {
        bool agrees = nodes[at].depth <= count;
        if (agrees) {
            struct stitch_node ours = node_of(&frames[count - nodes[at].depth], thread);
            agrees = same(&nodes[at], &ours, true);
        }
        if (!agrees)
            shared = nodes[at].caller;
    }
    return shared;
}

/* Not hash_pair(), whose collisions would differ from one run to the next. */
static uint32_t extend_path(uint64_t above, uint64_t pc)
{
    return (uint32_t)((pc + (above << 32) + above) * 0x9e3779b97f4a7c15 >> 32);
}

bool stitch_contradicts(const struct stitcher *stitcher, uint32_t thread,
                        const struct unwind_frame *frames, size_t count)
{
    struct stitch_node key = node_of(frames, thread);
    const struct stitch_entry *known = find(stitcher, &key, true);
    uint32_t path = 0;
    while (known && count)
        path = extend_path(path, frames[--count].pc);
    return known && stitcher->nodes.data[known->node].path != path;
}

bool stitch_is_ambiguous(const struct stitcher *stitcher, uint32_t thread,
                         const struct unwind_frame *frame)
{
    struct stitch_node key = node_of(frame, thread);
    const struct stitch_entry *known = find(stitcher, &key, true);
    return known && known->ambiguous;
}

bool stitch_learn(struct stitcher *stitcher, uint32_t thread, const struct unwind_frame *frames,
                  size_t count, whet_error *err)
{
    if (stitcher->nodes.count > MAX(stitcher->limit, (size_t)NODE_BUDGET) &&
        !forget_oldest(stitcher, err))
        return false;
    uint32_t caller = shared_with_latest(stitcher, thread, frames, count);
    size_t depth = caller == NO_NODE ? 0 : stitcher->nodes.data[caller].depth;
    while (depth++ < count) {
        struct stitch_node node = node_of(&frames[count - depth], thread);
        node.caller = caller;
        node.path = extend_path(caller == NO_NODE ? 0 : stitcher->nodes.data[caller].path, node.pc);
        node.depth = depth & INT32_MAX;
        caller = (uint32_t)stitcher->nodes.count;
        if (!vec_push(&stitcher->nodes, err, node) || !index_node(stitcher, caller, err))
            return false;
    }
    struct stitch_thread *known = find_thread(stitcher, thread);
    if (known)
        known->latest = caller;
    return true;
}

static bool append_callers(const struct stitcher *stitcher, const struct stitch_node *last,
                           struct unwind_frame *frames, size_t *count, size_t capacity)
{
    if (last->depth - 1U > capacity - *count)
        return false;
    while (last->caller != NO_NODE) {
        last = &stitcher->nodes.data[last->caller];
        frames[(*count)++] = (struct unwind_frame){
            .pc = last->pc, .sp = last->sp, .mark = last->mark, .exact = last->exact};
    }
    return true;
}

/* The node for the last of `frames` in the known stack that has all `frames`, or NULL. */
static const struct stitch_node *match(const struct stitcher *stitcher, uint32_t thread,
                                       const struct unwind_frame *frames, size_t count, bool marks)
{
    struct stitch_node key = node_of(&frames[0], thread);
    const struct stitch_entry *found = find(stitcher, &key, marks);
    if (!found || found->ambiguous)
        return NULL;
    const struct stitch_node *node = &stitcher->nodes.data[found->node];
    for (size_t i = 1; i < count; i++) {
        key = node_of(&frames[i], thread);
        if (node->caller == NO_NODE)
            return NULL;
        node = &stitcher->nodes.data[node->caller];
        if (!same(node, &key, marks))
            return NULL;
    }
    return node;
}

bool stitch_finish(const struct stitcher *stitcher, uint32_t thread, enum stitch_proof proof,
                   struct unwind_frame *frames, size_t *count, size_t capacity)
{
    bool marks = proof == STITCH_SAME_CALLS;
    size_t least = marks ? 1 : LEAST_SAME_PATH;
    /* The longest overlap wins. */
    for (size_t overlap = MIN(*count, (size_t)LONGEST_OVERLAP); overlap >= least; overlap--) {
        const struct stitch_node *last =
            match(stitcher, thread, frames + *count - overlap, overlap, marks);
        if (last)
            return append_callers(stitcher, last, frames, count, capacity);
    }
    return false;
}

bool stitch_finish_start_up(const struct stitcher *stitcher, uint32_t thread,
                            struct unwind_frame *frames, size_t *count, size_t capacity)
{
    const struct stitch_node *nodes = stitcher->nodes.data;
    for (uint32_t at = latest_node(stitcher, thread); at != NO_NODE; at = nodes[at].caller)
        if (nodes[at].depth <= START_UP_FRAMES && nodes[at].pc == frames[*count - 1].pc)
            return append_callers(stitcher, &nodes[at], frames, count, capacity);
    return false;
}

void stitch_free(struct stitcher *stitcher)
{
    vec_free(&stitcher->nodes);
    vec_free(&stitcher->threads);
    for (size_t i = 0; i < COUNT_OF(stitcher->indexes); i++) {
        table_free(&stitcher->indexes[i].table);
        vec_free(&stitcher->indexes[i].entries);
    }
}
