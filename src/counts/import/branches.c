/* SPDX-License-Identifier: MIT
 * Counts branch samples by distinct step. Each step is checked against the code only once. Without
 * contexts its sums are kept with the result of that check, so a branch costs one look-up. */
#include "counts/import/branches.h"

enum __attribute__((packed)) role {
    ROLE_OUTSIDE,    /* Neither end is in a function. */
    ROLE_IMPOSSIBLE, /* Neither end is at an instruction. */
    ROLE_PLAIN,
    ROLE_CALL,
    ROLE_RETURN,
};

enum __attribute__((packed)) range_kind {
    RANGE_NONE, /* The branch is the newest of its sample, or leads into other code. */
    RANGE_RAN,
    RANGE_IMPOSSIBLE,
};

/* A taken branch from `from` to `to`, and the range from `to` up to `end`, the source of the next
 * taken branch. A return address in a call stack is a step with only `to`. */
struct step {
    uint64_t from, to, end;
    uint64_t count, mispredicted;
    uint64_t call; /* The call instruction that returns to `to`, or 0. */
    enum role role;
    enum range_kind range;
    bool from_inside, to_inside;
};

static bool classify_frame(struct code *code, struct step *step, whet_error *err)
{
    struct code_function *function;
    step->call = COUNTS_OUTSIDE;
    return code_function_at(code, step->to - 1, &function, err) &&
           (!function || code_call_before(code, step->to, &step->call, err));
}

static bool classify_step(struct code *code, struct step *step, whet_error *err)
{
    struct code_function *from_function, *to_function;
    const struct classified *from, *to;
    bool ran = false;
    if (!code_function_at(code, step->from, &from_function, err) ||
        !code_instruction_at(code, step->from, &from, err) ||
        !code_function_at(code, step->to, &to_function, err) ||
        !code_instruction_at(code, step->to, &to, err) ||
        (to && to != to_function->instructions &&
         !code_call_before(code, step->to, &step->call, err)) ||
        !code_falls_through(code, step->to, step->end, &ran, err))
        return false;
    step->from_inside = from != NULL;
    step->to_inside = to != NULL;
    if (!from && !to)
        step->role = from_function || to_function ? ROLE_IMPOSSIBLE : ROLE_OUTSIDE;
    else if (!from)
        step->role = step->call ? ROLE_RETURN : ROLE_CALL;
    else if (from->kind == BRANCH_RETURN)
        step->role = ROLE_RETURN;
    else
        step->role = branch_is_call(from->kind) ? ROLE_CALL : ROLE_PLAIN;
    if (step->role != ROLE_OUTSIDE && step->end && (to_function || step->end != COUNTS_OUTSIDE))
        step->range = ran ? RANGE_RAN : RANGE_IMPOSSIBLE;
    return true;
}

static COLD struct step *add_step(struct branch_counter *c, struct step step, uint32_t hash,
                                  whet_error *err)
{
    uint32_t id = 0;
    bool ok = (step.from ? classify_step : classify_frame)(c->code, &step, err) &&
              table_append(&c->index, hash, &c->steps, &id, err, step);
    return ok ? &c->steps.data[id] : NULL;
}

static ALWAYS_INLINE struct step *find_step(struct branch_counter *c, uint64_t from, uint64_t to,
                                            uint64_t end, whet_error *err)
{
    uint32_t hash = hash_pair(from ^ end << 32, to);
    struct table_probe probe = table_find(&c->index, hash);
    for (uint32_t id; table_next(&probe, &id);) {
        struct step *step = &c->steps.data[id];
        if (((step->from ^ from) | (step->to ^ to) | (step->end ^ end)) == 0)
            return step;
    }
    return add_step(c, (struct step){.from = from, .to = to, .end = end}, hash, err);
}

static bool enter(struct branch_counter *c, uint64_t call, uint32_t *context, whet_error *err)
{
    return counts_enter(
        &c->with_contexts,
        (struct counts_frame){.site = call, .name = COUNTS_SAMPLED_CALL, .caller = *context},
        context, err);
}

/* Sets `*context` to that of the sample's call stack. Consecutive frames in other code become one
 * frame. A return address that follows no call ends the stack. */
static bool enter_stack(struct branch_counter *c, const struct branch_sample *sample,
                        bool is_leaf_outside, uint32_t *context, whet_error *err)
{
    size_t first = 1, end = 1;
    for (; end < sample->depth; end++) {
        const struct step *frame = find_step(c, 0, sample->stack[end], 0, err);
        if (!frame)
            return false;
        if (!frame->call)
            break;
        first += is_leaf_outside && first == end && frame->call == COUNTS_OUTSIDE;
    }
    for (uint64_t caller = COUNTS_OUTSIDE; end-- > first;) {
        const struct step *frame = find_step(c, 0, sample->stack[end], 0, err);
        if (!frame || ((frame->call != COUNTS_OUTSIDE || caller != COUNTS_OUTSIDE) &&
                       !enter(c, frame->call, context, err)))
            return false;
        caller = frame->call;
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

static uint64_t source_of(const struct step *step)
{
    return step->from_inside ? step->from : COUNTS_OUTSIDE;
}

struct walk {
    const struct branch_sample *sample;
    uint64_t weight;
    bool has_stack;
    bool is_lost; /* Branches are missing, so the calls in progress are no longer known. */
    uint32_t context;
};

/* Counts the step's range, moves the context back to before its branch, and counts the branch. */
static bool undo_step(struct branch_counter *c, struct walk *walk, struct step step,
                      whet_error *err)
{
    uint64_t weight = walk->weight;
    if (step.end == 0 && walk->has_stack) {
        c->with_stacks = saturating_add(c->with_stacks, walk->sample->copies);
        if (!enter_stack(c, walk->sample, !step.to_inside, &walk->context, err))
            return false;
    }
    if (step.range == RANGE_RAN && !counts_add(&c->with_contexts.ranges,
                                               (struct counts_entry){.from = step.to,
                                                                     .to = step.end,
                                                                     .count = weight,
                                                                     .mispredicted = 0,
                                                                     .context = walk->context},
                                               err))
        return false;
    walk->is_lost |= step.range == RANGE_IMPOSSIBLE;
    if (walk->is_lost) {
        walk->context = COUNTS_ROOT;
    } else if (step.role == ROLE_CALL && walk->context) {
        struct counts_frame caller = counts_frame_of(&c->with_contexts, walk->context);
        walk->context = caller.site == source_of(&step) ? caller.caller : walk->context;
    } else if (step.role == ROLE_RETURN &&
               !enter(c, step.call ? step.call : COUNTS_OUTSIDE, &walk->context, err)) {
        return false;
    }
    struct counts_entry branch = {.from = source_of(&step),
                                  .to = step.to,
                                  .count = weight,
                                  .mispredicted = 0,
                                  .context = step.from_inside ? walk->context : COUNTS_ROOT};
    return !step.to_inside || counts_add(&c->with_contexts.branches, branch, err);
}

bool branch_counter_add(struct branch_counter *c, const struct branch_sample *sample,
                        bool *is_inside, whet_error *err)
{
    struct code_function *leaf = NULL;
    uint64_t weight = saturating_times(sample->copies, sample->period), end = 0;
    if (sample->depth && !code_function_at(c->code, sample->stack[0], &leaf, err))
        return false;
    bool is_frameless = leaf && is_in_prologue_or_epilogue(leaf, sample->stack[0]);
    *is_inside = is_frameless && c->rules->drops_frameless_samples;
    if (*is_inside) {
        c->in_prologue = saturating_add(c->in_prologue, sample->copies);
        return true;
    }
    /* Hardware may go on for some calls between the newest branch and the taking of the stack. */
    struct code_function *newest = leaf;
    if (sample->depth && sample->count && !c->rules->trusts_late_stacks &&
        !code_function_at(c->code, sample->branches[0].to, &newest, err))
        return false;
    struct walk walk = {.sample = sample,
                        .weight = weight,
                        .has_stack = sample->depth && !is_frameless && newest == leaf};
    for (size_t i = 0; i < sample->count; i++) {
        const struct taken_branch *taken = &sample->branches[i];
        struct step *step = find_step(c, taken->from, taken->to, end, err);
        if (!step)
            return false;
        step->count = saturating_add(step->count, weight);
        if (unlikely(taken->mispredicted))
            step->mispredicted = saturating_add(step->mispredicted, weight);
        if (likely(step->from_inside))
            end = taken->from;
        else if (step->to_inside)
            end = COUNTS_OUTSIDE;
        if (c->wants_contexts && step->role >= ROLE_PLAIN && !undo_step(c, &walk, *step, err))
            return false;
    }
    *is_inside = end != 0;
    if (*is_inside)
        stream_periods_add(&c->periods, (struct stream_periods){.samples = sample->copies,
                                                                .sum = weight,
                                                                .unit = sample->period});
    return true;
}

static bool add_steps(const struct branch_counter *c, struct counts *counts,
                      struct sample_tally *tally, whet_error *err)
{
    uint64_t ranges = 0, impossible = 0;
    for (size_t i = 0; i < c->steps.count; i++) {
        const struct step *step = &c->steps.data[i];
        if (step->count == 0)
            continue;
        bool is_impossible = step->role == ROLE_IMPOSSIBLE || step->range == RANGE_IMPOSSIBLE;
        if (is_impossible || step->range)
            ranges = saturating_add(ranges, step->count);
        if (is_impossible)
            impossible = saturating_add(impossible, step->count);
        if (step->role < ROLE_PLAIN || c->wants_contexts)
            continue;
        struct counts_entry branch = {.from = source_of(step),
                                      .to = step->to,
                                      .count = step->count,
                                      .mispredicted = step->mispredicted};
        struct counts_entry range = {.from = step->to, .to = step->end, .count = step->count};
        if (!counts_add(&counts->branches, branch, err) ||
            (step->range == RANGE_RAN && !counts_add(&counts->ranges, range, err)))
            return false;
    }
    tally->ranges = saturating_add(tally->ranges, stream_periods_divide(c->periods, ranges));
    tally->impossible_ranges =
        saturating_add(tally->impossible_ranges, stream_periods_divide(c->periods, impossible));
    return true;
}

bool branch_counter_empty(struct branch_counter *c, struct counts *counts,
                          struct sample_tally *tally, whet_error *err)
{
    if (counts) {
        if (!add_steps(c, counts, tally, err) || !counts_move(counts, &c->with_contexts, err))
            return false;
        tally->with_branches = saturating_add(tally->with_branches, c->periods.samples);
        tally->with_stacks = saturating_add(tally->with_stacks, c->with_stacks);
    } else {
        counts_free(&c->with_contexts);
        tally->of_other_events = saturating_add(tally->of_other_events, c->periods.samples);
    }
    tally->in_prologue = saturating_add(tally->in_prologue, c->in_prologue);
    c->periods = (struct stream_periods){0};
    c->with_stacks = c->in_prologue = 0;
    for (size_t i = 0; i < c->steps.count; i++)
        c->steps.data[i].count = c->steps.data[i].mispredicted = 0;
    return true;
}

void branch_counter_free(struct branch_counter *c)
{
    counts_free(&c->with_contexts);
    vec_free(&c->steps);
    table_free(&c->index);
}
