/* SPDX-License-Identifier: MIT
 * Searches a function's control flow from its entry, always taking the least doubtful step next. */
#include "counts/estimate.h"

#define NOWHERE SIZE_MAX

enum doubt {
    TO_SAMPLED_CODE,
    TO_OTHER_CODE,
    PAST_A_CALL,      /* A path with fewer calls involves fewer functions. */
    BY_A_JUMP_TABLE,  /* Tables are not read, so they may lead wherever no direct branch does. */
    PAST_A_LAST_CALL, /* A jump's target follows the call, so the callee may never return. */
    DOUBTS,
};

struct step {
    size_t from, to;
};

struct node {
    size_t before; /* The instruction from which this one was reached. */
    bool is_jump_target, is_reached, is_on_path;
};

struct path_search {
    struct executed *executed;
    struct code *code;
    function_list *pending;
    VEC(bool) is_done; /* By the function's number. */
    whet_error *err;

    /* The state of the search in one function. */
    const struct code_function *function;
    struct node *nodes;
    VEC(struct step) steps[DOUBTS];
    size_t taken[DOUBTS];
    size_t exit;
    bool has_followed_table;
};

static bool is_sampled(const struct path_search *s, size_t index)
{
    return executed_count(s->executed, s->function, index) != 0;
}

static bool goes_on(enum branch_kind kind)
{
    return kind == BRANCH_NONE || kind == BRANCH_CONDITIONAL || branch_is_call(kind);
}

static bool offer(struct path_search *s, size_t from, size_t to, enum doubt doubt)
{
    if (to >= s->function->count || s->nodes[to].is_reached)
        return true;
    if (is_sampled(s, to) && (doubt == TO_OTHER_CODE || is_sampled(s, from)))
        doubt = TO_SAMPLED_CODE;
    return vec_push(&s->steps[doubt], s->err, (struct step){.from = from, .to = to});
}

static bool offer_table(struct path_search *s, size_t from)
{
    s->has_followed_table = true;
    for (size_t i = 1; i < s->function->count; i++)
        if (!goes_on(s->function->instructions[i - 1].kind) && !s->nodes[i].is_jump_target &&
            !offer(s, from, i, BY_A_JUMP_TABLE))
            return false;
    return true;
}

/* `*callee` is the function that a direct call or a tail call enters, or NULL. */
static bool find_callee(struct path_search *s, const struct classified *in,
                        struct code_function **callee)
{
    *callee = NULL;
    if (in->kind != BRANCH_CALL &&
        (in->kind != BRANCH_JUMP || jump_target(s->function, in) < s->function->count))
        return true;
    if (!code_function_at(s->code, classified_target(in), callee, s->err))
        return false;
    if (*callee && ((*callee)->start != classified_target(in) || code_is_fragment((*callee)->name)))
        *callee = NULL;
    return true;
}

static bool offer_successors(struct path_search *s, size_t index)
{
    const struct classified *in = &s->function->instructions[index];
    size_t next = index + 1;
    struct code_function *tail_callee = NULL;
    if (s->exit == NOWHERE && in->kind == BRANCH_JUMP && !find_callee(s, in, &tail_callee))
        return false;
    if (s->exit == NOWHERE && (tail_callee || in->kind == BRANCH_RETURN))
        s->exit = index;
    if (in->kind == BRANCH_INDIRECT_JUMP)
        return s->has_followed_table || offer_table(s, index);
    if (branch_is_call(in->kind) && next < s->function->count)
        return offer(s, index, next,
                     s->nodes[next].is_jump_target ? PAST_A_LAST_CALL : PAST_A_CALL);
    return (!goes_on(in->kind) || offer(s, index, next, TO_OTHER_CODE)) &&
           offer(s, index, jump_target(s->function, in), TO_OTHER_CODE);
}

static bool explore(struct path_search *s)
{
    const struct code_function *function = s->function;
    for (size_t i = 0; i < function->count; i++) {
        size_t target = jump_target(function, &function->instructions[i]);
        if (target < function->count)
            s->nodes[target].is_jump_target = true;
    }
    for (size_t doubt = 0; doubt < DOUBTS; doubt++)
        s->steps[doubt].count = s->taken[doubt] = 0;
    s->exit = NOWHERE;
    s->has_followed_table = false;
    for (struct step step = {.from = 0, .to = 0};;) {
        struct node *node = &s->nodes[step.to];
        if (!node->is_reached) {
            node->is_reached = true;
            node->before = step.from;
            if (!offer_successors(s, step.to))
                return false;
        }
        size_t doubt = 0;
        while (doubt < DOUBTS && s->taken[doubt] == s->steps[doubt].count)
            doubt++;
        if (doubt == DOUBTS)
            return true;
        step = s->steps[doubt].data[s->taken[doubt]++];
    }
}

static bool mark_function(struct path_search *s, const struct code_function *function)
{
    AUTO_FREE struct node *nodes = heap_new(struct node, function->count, s->err);
    s->function = function;
    s->nodes = nodes;
    bool ok = nodes && explore(s);
    s->nodes = NULL;
    if (!ok)
        return false;
    for (size_t goal = 0; goal < function->count; goal++)
        if (goal == 0 || goal == s->exit || is_sampled(s, goal))
            for (size_t i = goal; !nodes[i].is_on_path; i = nodes[i].before)
                nodes[i].is_on_path = true;
    for (size_t i = 0; i < function->count; i++) {
        const struct classified *in = &function->instructions[i];
        struct counts_entry once = {.from = in->address, .to = in->address, .count = 1};
        struct code_function *callee;
        if (nodes[i].is_on_path &&
            ((!is_sampled(s, i) &&
              !executed_add(s->executed, s->code, (struct counts_run){.entries = &once, .count = 1},
                            s->err)) ||
             !find_callee(s, in, &callee) || (callee && !vec_push(s->pending, s->err, callee))))
            return false;
    }
    return true;
}

bool paths_mark(struct executed *executed, struct code *code, function_list *functions,
                whet_error *err)
{
    struct path_search s = {.executed = executed, .code = code, .pending = functions, .err = err};
    bool ok = true;
    while (ok && functions->count) {
        const struct code_function *function = functions->data[--functions->count];
        ok = vec_extend(&s.is_done, (size_t)function->number + 1, err);
        if (ok && !s.is_done.data[function->number] && function->count) {
            s.is_done.data[function->number] = true;
            ok = mark_function(&s, function);
        }
    }
    vec_free(&s.is_done);
    for (size_t doubt = 0; doubt < DOUBTS; doubt++)
        vec_free(&s.steps[doubt]);
    return ok;
}
