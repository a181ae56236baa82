/* SPDX-License-Identifier: MIT
 * The pre-inliner decides, with llvm-profgen's limits, which contexts to inline. A compiler that
 * sees one module at a time could not add the other contexts to their callees' own profiles. */
#include "feedback/generate/generator.h"
#include "feedback/names.h"

enum {
    /* A function may grow to GROWTH times its size, but within these bounds in bytes. */
    GROWTH = 12,
    LEAST_BUDGET = 100,
    MOST_BUDGET = 50000,
    HOTTEST_CUTOFF = SUMMARY_SCALE / 10,
    HOTTEST_CALLEE_SIZE = 150000,
    FAVOUR_FOR_INLINED = 100, /* Scales that size for calls that the profiled build inlined. */
};

struct candidate {
    uint64_t calls, size;
    uint32_t node;
};

struct preinliner {
    struct feedback *f;
    struct context_tree *tree;
    uint64_t cold_count, hottest_count;
    struct sizes sizes;
    uint32_t *first_of_name, *next_of_name; /* For each name, its nodes, callers first. */
    VEC(struct candidate) heap;
};

static bool is_before(const struct preinliner *p, struct candidate a, struct candidate b)
{
    const struct context_node *x = &p->tree->nodes.data[a.node], *y = &p->tree->nodes.data[b.node];
    if (!a.size != !b.size)
        return !a.size;
    if (a.calls != b.calls || a.size != b.size)
        return a.calls != b.calls ? a.calls > b.calls : a.size < b.size;
    if (x->body.name != y->body.name)
        return feedback_name_md5(p->f, x->body.name) > feedback_name_md5(p->f, y->body.name);
    return a.node < b.node;
}

static bool add_callees(struct preinliner *p, uint32_t caller, whet_error *err)
{
    struct context_children children = context_tree_children(p->tree, caller);
    for (uint32_t node; context_tree_next(p->tree, &children, &node);) {
        if (!p->tree->nodes.data[node].has_profile)
            continue;
        struct candidate added = {.calls = context_tree_calls(p->tree, p->f, node),
                                  .size = sizes_find(&p->sizes, p->tree, node),
                                  .node = node};
        if (!vec_push(&p->heap, err, added))
            return false;
        size_t i = p->heap.count - 1;
        for (; i > 0 && is_before(p, added, p->heap.data[(i - 1) / 2]); i = (i - 1) / 2)
            p->heap.data[i] = p->heap.data[(i - 1) / 2];
        p->heap.data[i] = added;
    }
    return true;
}

static struct candidate take_best(struct preinliner *p)
{
    struct candidate *heap = p->heap.data, best = heap[0], moved = heap[--p->heap.count];
    size_t i = 0;
    for (size_t below; (below = 2 * i + 1) < p->heap.count; i = below) {
        below += below + 1 < p->heap.count && is_before(p, heap[below + 1], heap[below]);
        if (!is_before(p, heap[below], moved))
            break;
        heap[i] = heap[below];
    }
    heap[i] = moved;
    return best;
}

/* The size allowed for a callee grows linearly with its calls, from cold up to the hottest. */
static bool is_worth_inlining(const struct preinliner *p, struct candidate c)
{
    if (c.calls <= p->cold_count)
        return false;
    double heat = c.calls >= p->hottest_count ? 1
                                              : (double)(c.calls - p->cold_count) /
                                                    (double)(p->hottest_count - p->cold_count);
    bool was_inlined = p->tree->nodes.data[c.node].body.attributes & FEEDBACK_WAS_INLINED;
    return c.size < (uint64_t)((double)HOTTEST_CALLEE_SIZE * heat + 1) *
                        (was_inlined ? FAVOUR_FOR_INLINED : 1);
}

static bool is_undecided(const struct context_node *node)
{
    return node->has_profile && node->parent != CONTEXT_TREE_ROOT &&
           !(node->body.attributes & FEEDBACK_SHOULD_BE_INLINED);
}

/* Promotes each context of a function that was not inlined. This repeats, since in a recursion
 * promoting one context can give a profile to another that was already passed. */
static bool gather_contexts(struct preinliner *p, uint32_t name, whet_error *err)
{
    for (bool any = true; any;) {
        any = false;
        for (uint32_t id = p->first_of_name[name]; id; id = p->next_of_name[id]) {
            if (!is_undecided(&p->tree->nodes.data[id]))
                continue;
            any = true;
            if (!context_tree_promote(p->tree, p->f, id, err))
                return false;
        }
    }
    return true;
}

static bool decide_function(struct preinliner *p, uint32_t name, whet_error *err)
{
    if (!gather_contexts(p, name, err))
        return false;
    uint32_t base = context_tree_find(p->tree, CONTEXT_TREE_ROOT, 0, name);
    if (!p->tree->nodes.data[base].has_profile)
        return true;
    uint64_t size = sizes_find(&p->sizes, p->tree, base);
    uint64_t budget = MAX(MIN(size * GROWTH, (uint64_t)MOST_BUDGET), (uint64_t)LEAST_BUDGET);
    p->heap.count = 0;
    if (!add_callees(p, base, err))
        return false;
    while (p->heap.count && size < budget) {
        struct candidate best = take_best(p);
        if (!is_worth_inlining(p, best))
            continue;
        p->tree->nodes.data[best.node].body.attributes |= FEEDBACK_SHOULD_BE_INLINED;
        size += best.size;
        if (!add_callees(p, best.node, err))
            return false;
    }
    return true;
}

bool generator_preinline(struct generator *g, const struct feedback_summary *summary,
                         whet_error *err)
{
    struct context_tree *tree = &g->tree;
    size_t names = g->f->names.count;
    AUTO_FREE uint32_t *order = heap_new(uint32_t, names, err);
    AUTO_FREE uint32_t *first = heap_new(uint32_t, names, err);
    AUTO_FREE uint32_t *next = heap_new(uint32_t, tree->nodes.count, err);
    if (!order || !first || !next)
        return false;
    for (uint32_t id = (uint32_t)tree->nodes.count; --id > 0;) {
        next[id] = first[tree->nodes.data[id].body.name];
        first[tree->nodes.data[id].body.name] = id;
    }
    struct preinliner p = {.f = g->f,
                           .tree = tree,
                           .cold_count = summary_threshold(summary, SUMMARY_COLD),
                           .hottest_count = summary_threshold(summary, HOTTEST_CUTOFF),
                           .first_of_name = first,
                           .next_of_name = next};
    bool ok =
        sizes_measure(&p.sizes, g, err) && call_order_find(tree, g->f, p.cold_count, order, err);
    for (size_t i = 0; ok && i < names; i++)
        ok = decide_function(&p, order[i], err);
    sizes_free(&p.sizes);
    vec_free(&p.heap);
    g->f->preinlined = true;
    return ok;
}
