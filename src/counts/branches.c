/* SPDX-License-Identifier: MIT
 * The code is asked once about each distinct branch and range. Without contexts, the sums are kept
 * beside those answers. */
#include "counts/branches.h"

enum __attribute__((packed)) role {
    ROLE_UNKNOWN,
    ROLE_OUTSIDE,    /* Neither end is in a function. */
    ROLE_IMPOSSIBLE, /* An end is within an instruction, or a range passes a jump. */
    ROLE_PLAIN,
    ROLE_CALL,
    ROLE_RETURN,
};

struct known_pair {
    uint64_t from, to;
    uint64_t count, mispredicted;
    uint64_t call; /* That a return goes back to. */
    enum role role;
    bool from_inside, to_inside;
};

static COLD struct known_pair *add_pair(struct known_pairs *pairs, uint64_t from, uint64_t to,
                                        whet_error *err)
{
    size_t id = pairs->items.count;
    bool ok = vec_push(&pairs->items, err, (struct known_pair){.from = from, .to = to}) &&
              table_add(&pairs->index, hash_pair(from, to), id, err);
    return ok ? &pairs->items.data[id] : NULL;
}

static ALWAYS_INLINE struct known_pair *find_pair(struct known_pairs *pairs, uint64_t from,
                                                  uint64_t to, whet_error *err)
{
    struct table_probe probe = table_find(&pairs->index, hash_pair(from, to));
    for (uint32_t id; table_next(&probe, &id);)
        if (pairs->items.data[id].from == from && pairs->items.data[id].to == to)
            return &pairs->items.data[id];
    return add_pair(pairs, from, to, err);
}

static COLD bool judge_branch(struct code *code, struct known_pair *pair, whet_error *err)
{
    struct code_function *from_function, *to_function;
    const struct classified *from, *to;
    if (!code_function_at(code, pair->from, &from_function, err) ||
        !code_instruction_at(code, pair->from, &from, err) ||
        !code_function_at(code, pair->to, &to_function, err) ||
        !code_instruction_at(code, pair->to, &to, err) ||
        (to && to != to_function->instructions &&
         !code_call_before(code, pair->to, &pair->call, err)))
        return false;
    pair->from_inside = from != NULL;
    pair->to_inside = to != NULL;
    if (!from && !to)
        pair->role = from_function || to_function ? ROLE_IMPOSSIBLE : ROLE_OUTSIDE;
    else if (!from)
        pair->role = pair->call ? ROLE_RETURN : ROLE_CALL;
    else if (from->kind == BRANCH_RETURN)
        pair->role = ROLE_RETURN;
    else
        pair->role = branch_is_call(from->kind) ? ROLE_CALL : ROLE_PLAIN;
    return true;
}

static ALWAYS_INLINE struct known_pair *
find_branch(struct branch_counter *c, const struct taken_branch *taken, whet_error *err)
{
    struct known_pair *pair = find_pair(&c->branches, taken->from, taken->to, err);
    return pair && (likely(pair->role) || judge_branch(c->code, pair, err)) ? pair : NULL;
}

static ALWAYS_INLINE struct known_pair *find_range(struct branch_counter *c, uint64_t first,
                                                   uint64_t last, whet_error *err)
{
    struct known_pair *pair = find_pair(&c->ranges, first, last, err);
    bool is_possible;
    if (!pair || likely(pair->role))
        return pair;
    if (!code_falls_through(c->code, first, last, &is_possible, err))
        return NULL;
    pair->role = is_possible ? ROLE_PLAIN : ROLE_IMPOSSIBLE;
    return pair;
}

static bool enter(struct branch_counter *c, uint64_t call, uint32_t *context, whet_error *err)
{
    return counts_enter(c->counts, (struct counts_frame){call, COUNTS_SAMPLED_CALL, *context},
                        context, err);
}

/* Its `call` is COUNTS_OUTSIDE for other code, and 0 for an address that no call returns to. */
static struct known_pair *find_return(struct branch_counter *c, uint64_t address, whet_error *err)
{
    struct known_pair *pair = find_pair(&c->returns, address, 0, err);
    struct code_function *function;
    if (!pair || pair->role)
        return pair;
    if (!code_function_at(c->code, address - 1, &function, err) ||
        !code_call_before(c->code, address, &pair->call, err))
        return NULL;
    pair->call = function ? pair->call : COUNTS_OUTSIDE;
    pair->role = ROLE_RETURN;
    return pair;
}

/* A run of frames in other code is one frame. A false return address ends the stack. */
static bool enter_stack(struct branch_counter *c, const struct branch_sample *sample,
                        bool is_leaf_outside, uint32_t *context, whet_error *err)
{
    size_t first = 1, end = 1;
    for (; end < sample->depth; end++) {
        const struct known_pair *frame = find_return(c, sample->stack[end], err);
        if (!frame)
            return false;
        if (!frame->call)
            break;
        first += is_leaf_outside && first == end && frame->call == COUNTS_OUTSIDE;
    }
    for (uint64_t caller = COUNTS_OUTSIDE; end-- > first;) {
        uint64_t call = find_return(c, sample->stack[end], err)->call;
        if ((call != COUNTS_OUTSIDE || caller != COUNTS_OUTSIDE) && !enter(c, call, context, err))
            return false;
        caller = call;
    }
    return true;
}

/* A chain of frame pointers skips the caller while the frame is not set up. */
static bool is_in_prologue_or_epilogue(const struct code_function *function, uint64_t address)
{
    size_t i = function ? code_index_from(function, address) : 0;
    if (!function || i == function->count)
        return false;
    return i < 2 || function->instructions[i].kind == BRANCH_RETURN ||
           (i + 1 < function->count && function->instructions[i + 1].kind == BRANCH_RETURN);
}

struct walk {
    uint32_t context;
    bool is_lost; /* Branches are missing, so the calls in progress are no longer known. */
    uint64_t end; /* The source of the branch after; 0 before the first. */
};

static ALWAYS_INLINE bool count_range(struct branch_counter *c, struct walk *walk, uint64_t first,
                                      uint64_t weight, whet_error *err)
{
    if (walk->end == 0 || (first == COUNTS_OUTSIDE && walk->end == COUNTS_OUTSIDE))
        return true;
    struct known_pair *range = find_range(c, first, walk->end, err);
    if (!range)
        return false;
    range->count = saturating_add(range->count, weight);
    walk->is_lost |= range->role == ROLE_IMPOSSIBLE;
    return !c->wants_contexts || range->role == ROLE_IMPOSSIBLE ||
           counts_add(&c->counts->ranges,
                      (struct counts_entry){first, walk->end, weight, 0, walk->context}, err);
}

static struct counts_entry entry_of(const struct known_pair *branch)
{
    return (struct counts_entry){branch->from_inside ? branch->from : COUNTS_OUTSIDE, branch->to,
                                 branch->count, branch->mispredicted, COUNTS_ROOT};
}

/* Goes back to before the branch, and counts it there. */
static bool undo_branch(struct branch_counter *c, struct walk *walk,
                        const struct known_pair *branch, uint64_t weight, whet_error *err)
{
    struct counts_entry entry = entry_of(branch);
    if (walk->is_lost) {
        walk->context = COUNTS_ROOT;
    } else if (branch->role == ROLE_CALL && walk->context) {
        struct counts_frame caller = counts_frame_of(c->counts, walk->context);
        walk->context = caller.site == entry.from ? caller.caller : walk->context;
    } else if (branch->role == ROLE_RETURN &&
               !enter(c, branch->call ? branch->call : COUNTS_OUTSIDE, &walk->context, err)) {
        return false;
    }
    entry.count = weight;
    entry.mispredicted = 0;
    entry.context = branch->from_inside ? walk->context : COUNTS_ROOT;
    return !branch->to_inside || counts_add(&c->counts->branches, entry, err);
}

static bool start_walk(struct branch_counter *c, const struct branch_sample *sample, bool has_stack,
                       const struct known_pair *newest, struct walk *walk, whet_error *err)
{
    c->tally->with_branches = saturating_add(c->tally->with_branches, sample->weight);
    if (!c->wants_contexts || !has_stack)
        return true;
    c->tally->with_stacks = saturating_add(c->tally->with_stacks, sample->weight);
    return enter_stack(c, sample, !newest->to_inside, &walk->context, err);
}

bool branch_counter_add(struct branch_counter *c, const struct branch_sample *sample,
                        bool *is_inside, whet_error *err)
{
    struct code_function *leaf = NULL;
    uint64_t weight = sample->weight;
    if (sample->depth && !code_function_at(c->code, sample->stack[0], &leaf, err))
        return false;
    bool is_frameless = leaf && is_in_prologue_or_epilogue(leaf, sample->stack[0]);
    *is_inside = is_frameless && c->drops_prologues;
    if (*is_inside) {
        c->tally->in_prologue = saturating_add(c->tally->in_prologue, weight);
        return true;
    }
    struct walk walk = {0};
    for (size_t i = 0; i < sample->count; i++) {
        const struct taken_branch *taken = &sample->branches[i];
        struct known_pair *branch = find_branch(c, taken, err);
        if (!branch)
            return false;
        branch->count = saturating_add(branch->count, weight);
        if (unlikely(taken->mispredicted))
            branch->mispredicted = saturating_add(branch->mispredicted, weight);
        if (branch->role < ROLE_PLAIN)
            continue;
        if ((walk.end == 0 &&
             !start_walk(c, sample, sample->depth && !is_frameless, branch, &walk, err)) ||
            !count_range(c, &walk, branch->to_inside ? branch->to : COUNTS_OUTSIDE, weight, err) ||
            (c->wants_contexts && !undo_branch(c, &walk, branch, weight, err)))
            return false;
        walk.end = branch->from_inside ? branch->from : COUNTS_OUTSIDE;
    }
    *is_inside = walk.end != 0;
    return true;
}

static void tally_range(struct counts_tally *tally, const struct known_pair *pair)
{
    tally->ranges = saturating_add(tally->ranges, pair->count);
    if (pair->role == ROLE_IMPOSSIBLE)
        tally->impossible_ranges = saturating_add(tally->impossible_ranges, pair->count);
}

bool branch_counter_finish(struct branch_counter *c, whet_error *err)
{
    for (size_t i = 0; i < c->branches.items.count; i++) {
        const struct known_pair *branch = &c->branches.items.data[i];
        if (branch->role == ROLE_IMPOSSIBLE)
            tally_range(c->tally, branch);
        if (branch->role < ROLE_PLAIN)
            continue;
        c->tally->branches = saturating_add(c->tally->branches, branch->count);
        if (!c->wants_contexts && !counts_add(&c->counts->branches, entry_of(branch), err))
            return false;
    }
    for (size_t i = 0; i < c->ranges.items.count; i++) {
        const struct known_pair *range = &c->ranges.items.data[i];
        tally_range(c->tally, range);
        if (!c->wants_contexts && range->role == ROLE_PLAIN &&
            !counts_add(&c->counts->ranges,
                        (struct counts_entry){range->from, range->to, .count = range->count}, err))
            return false;
    }
    return true;
}

void branch_counter_free(struct branch_counter *c)
{
    struct known_pairs *all[] = {&c->branches, &c->ranges, &c->returns};
    for (size_t i = 0; i < COUNT_OF(all); i++) {
        vec_free(&all[i]->items);
        table_free(&all[i]->index);
    }
}
