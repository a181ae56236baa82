/* SPDX-License-Identifier: MIT
 * Counts branch samples by distinct step and context. Each step is checked against the code only
 * once. A program mostly goes the way that it went last time, so most branches need no look-up. */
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

/* Where the walk back through a sample's branches stands. */
struct position {
    uint64_t end; /* Of the next step's range; 0 before the first branch in the binary. */
    uint32_t context;
    bool is_lost; /* Branches are missing, so the calls in progress are no longer known. */
};

/* A step, taken in one context. */
struct visit {
    uint64_t from, to;
    uint64_t count;
    uint32_t next; /* The visit that followed it last, plus one. */
    uint32_t step;
    uint32_t context, context_after;
    bool was_lost, is_lost;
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

/* Moves the context back to before the step's branch. */
static bool undo_step(struct branch_counter *c, const struct step *step, struct visit *visit,
                      whet_error *err)
{
    visit->is_lost |= step->range == RANGE_IMPOSSIBLE;
    if (visit->is_lost) {
        visit->context_after = COUNTS_ROOT;
    } else if (step->role == ROLE_CALL && visit->context) {
        struct counts_frame caller = counts_frame_of(&c->with_contexts, visit->context);
        visit->context_after = caller.site == source_of(step) ? caller.caller : visit->context;
    } else if (step->role == ROLE_RETURN) {
        return enter(c, step->call ? step->call : COUNTS_OUTSIDE, &visit->context_after, err);
    }
    return true;
}

static struct position position_after(const struct branch_counter *c, const struct visit *visit)
{
    const struct step *step = &c->steps.data[visit->step];
    return (struct position){.end = step->from_inside ? step->from
                                    : step->to_inside ? COUNTS_OUTSIDE
                                                      : step->end,
                             .context = visit->context_after,
                             .is_lost = visit->is_lost};
}

static ALWAYS_INLINE bool find_visit(struct branch_counter *c, const struct step *step,
                                     struct position at, uint32_t *id, whet_error *err)
{
    uint32_t index = (uint32_t)(step - c->steps.data);
    uint32_t hash = hash_pair((uint64_t)index << 1 | at.is_lost, at.context);
    for (struct table_probe probe = table_find(&c->visit_index, hash); table_next(&probe, id);) {
        const struct visit *other = &c->visits.data[*id];
        if (other->step == index && other->context == at.context && other->was_lost == at.is_lost)
            return true;
    }
    struct visit visit = {.from = step->from,
                          .to = step->to,
                          .step = index,
                          .context = at.context,
                          .context_after = at.context,
                          .was_lost = at.is_lost,
                          .is_lost = at.is_lost};
    return (!c->wants_contexts || step->role < ROLE_PLAIN || undo_step(c, step, &visit, err)) &&
           table_append(&c->visit_index, hash, &c->visits, id, err, visit);
}

/* Finds the visit that follows `*visit`, each as an index plus one. 0 starts the sample. */
static bool find_next_visit(struct branch_counter *c, const struct branch_sample *sample,
                            bool has_stack, const struct taken_branch *taken, uint32_t *visit,
                            whet_error *err)
{
    struct position at =
        *visit ? position_after(c, &c->visits.data[*visit - 1]) : (struct position){0};
    const struct step *step = find_step(c, taken->from, taken->to, at.end, err);
    if (step && at.end == 0 && has_stack && c->wants_contexts && step->role >= ROLE_PLAIN) {
        size_t index = (size_t)(step - c->steps.data);
        c->with_stacks = saturating_add(c->with_stacks, sample->copies);
        step = enter_stack(c, sample, !step->to_inside, &at.context, err) ? &c->steps.data[index]
                                                                          : NULL;
    }
    uint32_t id;
    if (!step || !find_visit(c, step, at, &id, err))
        return false;
    /* Until a branch is in the binary, what follows depends on the sample's stack. */
    if (at.end)
        c->visits.data[*visit - 1].next = id + 1;
    *visit = id + 1;
    return true;
}

bool branch_counter_add(struct branch_counter *c, const struct branch_sample *sample,
                        bool *is_inside, whet_error *err)
{
    struct code_function *leaf = NULL;
    uint64_t weight = saturating_times(sample->copies, sample->period);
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
    bool has_stack = sample->depth && !is_frameless && newest == leaf;
    uint32_t latest = 0, guess = 0;
    for (size_t i = 0; i < sample->count; i++) {
        const struct taken_branch *taken = &sample->branches[i];
        if (guess && c->visits.data[guess - 1].from == taken->from &&
            c->visits.data[guess - 1].to == taken->to)
            latest = guess;
        else if (!find_next_visit(c, sample, has_stack, taken, &latest, err))
            return false;
        struct visit *visit = &c->visits.data[latest - 1];
        visit->count = saturating_add(visit->count, weight);
        guess = visit->next;
        if (unlikely(taken->mispredicted)) {
            struct step *step = &c->steps.data[visit->step];
            step->mispredicted = saturating_add(step->mispredicted, weight);
        }
    }
    *is_inside = latest && position_after(c, &c->visits.data[latest - 1]).end != 0;
    if (*is_inside)
        stream_periods_add(&c->periods, (struct stream_periods){.samples = sample->copies,
                                                                .sum = weight,
                                                                .unit = sample->period});
    return true;
}

/* Adds each visit to its step's count, and to the counts in contexts. */
static bool add_visits(struct branch_counter *c, whet_error *err)
{
    for (size_t i = 0; i < c->visits.count; i++) {
        const struct visit *visit = &c->visits.data[i];
        struct step *step = &c->steps.data[visit->step];
        step->count = saturating_add(step->count, visit->count);
        if (!c->wants_contexts || step->role < ROLE_PLAIN)
            continue;
        struct counts_entry range = {
            .from = step->to, .to = step->end, .count = visit->count, .context = visit->context};
        struct counts_entry branch = {.from = source_of(step),
                                      .to = step->to,
                                      .count = visit->count,
                                      .context =
                                          step->from_inside ? visit->context_after : COUNTS_ROOT};
        if ((step->range == RANGE_RAN && !counts_add(&c->with_contexts.ranges, range, err)) ||
            (step->to_inside && !counts_add(&c->with_contexts.branches, branch, err)))
            return false;
    }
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
    table_free(&c->visit_index);
    bool ok = !counts || add_visits(c, err);
    vec_free(&c->visits);
    if (counts) {
        if (!ok || !add_steps(c, counts, tally, err) ||
            !counts_move(counts, &c->with_contexts, err))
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
    vec_free(&c->visits);
    table_free(&c->visit_index);
}
