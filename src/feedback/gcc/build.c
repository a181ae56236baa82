/* SPDX-License-Identifier: MIT
 * Derives GCC's profile from counts. Within one copy of the code, a site gets the highest count
 * among its instructions. Those counts are summed over the function's clones, and over the copies
 * that GCC has numbered in the discriminator. */
#include "base/sort.h"
#include "counts/estimate.h"
#include "feedback/gcc/gcc.h"

/* The fields of a discriminator from GCC 16 on (gcc/input.h), from the lowest bit up. */
enum {
    BASE_BITS = 8,
    MULTIPLICITY_BITS = 7,
    COPY_BITS = 11,
};

struct discriminator {
    uint32_t base;         /* Tells apart the statements of a line. */
    uint32_t multiplicity; /* Runs of the statement for each run of the instruction. */
    uint32_t copy;         /* Numbers the copies, as of an unrolled loop's body. */
};

struct scope_state {
    /* Set if the scope is the guard of a split function: the site where it calls its ".part" and,
     * if the guard is inlined, the top-level body that guard and part share. */
    struct site part_call;
    struct feedback_body *outlined;
    uint32_t function; /* The number plus one of the function that the next two are for. */
    uint32_t start_line;
    struct feedback_body *body;
};

struct builder {
    struct gcc_profile *profile;
    struct sites *sites;
    struct executed executed;
    struct feedback_body **bodies; /* By the function's number. */
    struct scope_state *scopes;    /* By scope. */
    uint32_t *names; /* For each name in `sites`, its id in the profile plus one, or 0. */
    VEC(uint32_t) pending;
    bool has_fields; /* The current function's discriminators have three fields. */
    /* The highest counts, by function (`context`), copy and scope (`from`) and site (`to`). */
    struct counts_table peaks;
    struct counts_table calls; /* The branches, sorted. */
    size_t function_count;
    whet_error *err;
};

/* Stands for targets without a name. They must be listed, since GCC promotes an indirect call by
 * its commonest target's share of all targets. */
static const char other_target[] = "<other>";

/* Where DWARF has no first line for a function, its lowest line with code stands in. */
static void find_start_lines(struct builder *b, const struct code_function *function)
{
    uint32_t mark = function->number + 1;
    for (size_t i = 0; i < function->count; i++) {
        for (struct site site = function->sites[i]; site.scope;) {
            const struct site_scope *scope = sites_scope(b->sites, site.scope);
            struct scope_state *state = &b->scopes[site.scope];
            bool is_known = state->function == mark;
            if (!is_known) {
                state->function = mark;
                state->start_line = scope->start_line;
                state->body = state->outlined;
            }
            if (!scope->start_line && site.line &&
                (!state->start_line || site.line < state->start_line))
                state->start_line = site.line;
            site = is_known ? (struct site){0} : scope->call;
        }
    }
}

/* Sets `has_fields` by the GCC that compiled the function. That release is looked up only if some
 * discriminator would decode differently. */
static bool find_layout(struct builder *b, const struct code_function *function)
{
    uint32_t bits = 0;
    for (size_t i = 0; i < function->count; i++)
        for (struct site site = function->sites[i]; site.scope;
             site = sites_scope(b->sites, site.scope)->call)
            bits |= site.discriminator;
    unsigned release = 0;
    if (bits >> BASE_BITS && !gcc_release_at(b->sites, function->start, &release, b->err))
        return false;
    b->has_fields = release >= GCC_WITH_COPY_IDS;
    return true;
}

static struct discriminator decode_discriminator(const struct builder *b, uint32_t bits)
{
    if (!b->has_fields)
        return (struct discriminator){.base = bits, .multiplicity = 1};
    return (struct discriminator){
        .base = bits & ((1U << BASE_BITS) - 1),
        .multiplicity = MAX(bits >> BASE_BITS & ((1U << MULTIPLICITY_BITS) - 1), 1U),
        .copy = bits >> (BASE_BITS + MULTIPLICITY_BITS) & ((1U << COPY_BITS) - 1)};
}

/* GCC keeps 16 bits each of offset and discriminator, so a line above the function wraps. */
static uint64_t place_of(const struct builder *b, struct site site)
{
    bool has_discriminators = b->profile->release >= GCC_WITH_DISCRIMINATORS;
    return place_join((site.line - b->scopes[site.scope].start_line) & 0xffff,
                      has_discriminators ? decode_discriminator(b, site.discriminator).base & 0xffff
                                         : 0);
}

/* A ".part" that was inlined back reads as a call of the function from its own first line. */
static bool is_rejoined_part(const struct sites *sites, const struct site_scope *scope)
{
    const struct site_scope *caller = sites_scope(sites, scope->call.scope);
    return scope->name == caller->name && scope->start_line == caller->start_line &&
           (scope->call.line == caller->start_line || scope->call.line == 0);
}

static struct feedback_body *inlined_body(struct builder *b, const struct site_scope *scope)
{
    struct feedback *f = &b->profile->feedback;
    struct feedback_body *caller = b->scopes[scope->call.scope].body;
    unsigned release = b->profile->release;
    whet_bytes text = gcc_original_name(release, strings_get(&b->sites->names, scope->name));
    if (text.size == 0 || is_rejoined_part(b->sites, scope))
        return caller;
    uint32_t *known = &b->names[scope->name], name;
    if (!*known) {
        if (!feedback_intern(f, text, &name, b->err) ||
            (release >= GCC_WITH_VERSION_3 && !gcc_base_variant(f, name, &name, b->err)))
            return NULL;
        *known = name + 1;
    }
    return feedback_callee(f, caller, place_of(b, scope->call), *known - 1, b->err);
}

static struct feedback_body *body_of(struct builder *b, const struct code_function *function,
                                     uint32_t innermost)
{
    for (uint32_t id = innermost; id && !b->scopes[id].body;
         id = sites_scope(b->sites, id)->call.scope)
        if (!vec_push(&b->pending, b->err, id))
            return NULL;
    while (b->pending.count) {
        uint32_t id = b->pending.data[--b->pending.count];
        const struct site_scope *scope = sites_scope(b->sites, id);
        b->scopes[id].body =
            scope->call.scope ? inlined_body(b, scope) : b->bodies[function->number];
        if (!b->scopes[id].body)
            return NULL;
    }
    return b->scopes[innermost].body;
}

/* An indirect jump within a function is no call. */
static bool add_target(struct builder *b, const struct counts_entry *call,
                       struct feedback_body *body, uint64_t site)
{
    struct feedback *f = &b->profile->feedback;
    struct code_function *callee;
    uint32_t name;
    if (!code_function_at(b->sites->code, call->to, &callee, b->err))
        return false;
    if (callee && (call->to != callee->start || code_is_fragment(callee->name)))
        return true;
    whet_bytes text =
        callee ? gcc_function_name(b->profile->release, b->sites, callee) : (whet_bytes){0};
    return feedback_intern(f, text.size ? text : bytes_of(other_target), &name, b->err) &&
           feedback_add_target(f, body, site, name, call->count, b->err);
}

static bool add_targets(struct builder *b, const struct code_function *function, uint64_t address,
                        struct site source)
{
    struct feedback_body *body = body_of(b, function, source.scope);
    const struct counts_entry *calls = b->calls.entries.data;
    size_t count = b->calls.entries.count;
    for (size_t i = sort_count_below(calls, count, sizeof *calls, address);
         i < count && calls[i].from == address; i++)
        if (!body || !add_target(b, &calls[i], body, place_of(b, source)))
            return false;
    return true;
}

/* Raises the count of a site to that of one of its instructions. `*rise` is the increase. */
static bool raise_line(struct builder *b, const struct code_function *function, struct site source,
                       uint64_t count, uint64_t *rise)
{
    uint32_t owner = (function->whole ? function->whole : function)->number;
    uint64_t site = place_of(b, source);
    struct feedback_body *body = body_of(b, function, source.scope);
    struct discriminator fields = decode_discriminator(b, source.discriminator);
    uint64_t copy = (uint64_t)fields.copy << 32 | source.scope;
    struct counts_entry *peak = body ? counts_find(&b->peaks, owner, copy, site, b->err) : NULL;
    if (!peak)
        return false;
    count = saturating_times(count, fields.multiplicity);
    *rise = count - MIN(count, peak->count);
    peak->count += *rise;
    return feedback_add_line(&b->profile->feedback, body, site, *rise, b->err);
}

static bool is_part(const struct code_function *function)
{
    return memmem(function->name.data, function->name.size, ".part.", strlen(".part.")) != NULL;
}

/* The call of a ".part" may have the site of the part's first statement, which the part counts. */
static bool repeats_part(const struct scope_state *state, struct site site)
{
    return memcmp(&state->part_call, &site, sizeof site) == 0;
}

static bool add_lines(struct builder *b, const struct code_function *function)
{
    bool may_call_part = !is_part(function) && b->profile->release >= GCC_WITH_DISCRIMINATORS;
    find_start_lines(b, function);
    if (!find_layout(b, function))
        return false;
    for (size_t i = 0; i < function->count; i++) {
        const struct classified *in = &function->instructions[i];
        struct site source = function->sites[i];
        if (!source.scope || !source.line)
            continue;
        struct scope_state *state = &b->scopes[source.scope];
        uint64_t count = executed_count(&b->executed, function, i), rise;
        if (!(may_call_part && repeats_part(state, source)) &&
            !raise_line(b, function, source, count, &rise))
            return false;
        if (state->outlined) {
            if (!raise_line(b, function, sites_scope(b->sites, source.scope)->call, count, &rise))
                return false;
            feedback_add_head(state->outlined, rise);
        }
        if ((in->kind == BRANCH_INDIRECT_CALL || in->kind == BRANCH_INDIRECT_JUMP) &&
            !add_targets(b, function, in->address, source))
            return false;
    }
    return true;
}

/* GCC splits a function into a cheap guard and a ".part" only when it has no profile. With a
 * profile, it would inline the whole function wherever the guard was inlined, and find no counts
 * for the part. So an inlined guard counts as a call. `*is_from_guard` tells whether `call` is in
 * the part's guard. */
static bool follow_into_part(struct builder *b, uint64_t call, const struct code_function *part,
                             bool *is_from_guard)
{
    struct site site;
    if (!sites_at(b->sites, call, &site, b->err))
        return false;
    const struct site_scope *guard = site.scope ? sites_scope(b->sites, site.scope) : NULL;
    const struct site_scope *own = gcc_own_scope(b->sites, part);
    *is_from_guard = guard && guard->name == own->name && guard->start_line == own->start_line;
    if (*is_from_guard) {
        b->scopes[site.scope].part_call = site;
        b->scopes[site.scope].outlined = guard->call.scope ? b->bodies[part->number] : NULL;
    }
    return true;
}

/* Whether a branch to the start of a function is no entry: a loop, or a guard calling its part. */
static bool is_continuation(struct builder *b, uint64_t from, const struct code_function *to,
                            bool *out)
{
    const struct classified *in;
    if (is_part(to))
        return follow_into_part(b, from, to, out);
    if (!code_instruction_at(b->sites->code, from, &in, b->err))
        return false;
    *out = in && branch_is_direct_jump(in->kind) && code_holds(to, from);
    return true;
}

static bool add_heads(struct builder *b)
{
    const struct code *code = b->sites->code;
    AUTO_FREE uint64_t *continued = heap_new(uint64_t, b->function_count, b->err);
    if (!continued)
        return false;
    for (size_t i = 0; i < b->calls.entries.count; i++) {
        const struct counts_entry *branch = &b->calls.entries.data[i];
        struct code_function *to;
        bool continues = false;
        if (!code_function_at(b->sites->code, branch->to, &to, b->err))
            return false;
        if (!to || to->start != branch->to || to->number >= b->function_count ||
            !b->bodies[to->number])
            continue;
        if (!is_continuation(b, branch->from, to, &continues))
            return false;
        if (continues)
            continued[to->number] = saturating_add(continued[to->number], branch->count);
    }
    for (size_t i = 0; i < b->function_count; i++) {
        const struct code_function *function = code->functions.data[i];
        uint64_t count = executed_count(&b->executed, function, 0);
        if (b->bodies[i] && !code_is_fragment(function->name))
            feedback_add_head(b->bodies[i], count - MIN(count, continued[i]));
    }
    return true;
}

static bool has_run(const struct feedback_body *body)
{
    for (size_t i = 0; i < body->lines.count; i++)
        if (body->lines.data[i].count)
            return true;
    for (size_t i = 0; i < body->callees.count; i++)
        if (has_run(body->callees.data[i].body))
            return true;
    return false;
}

/* A function that ran was entered, even if no sample saw that or it was before the recording. GCC
 * scales a function's counts by its entry count, so 0 would make its hottest loop cold. */
static void raise_heads(struct feedback *f)
{
    for (size_t i = 0; i < f->functions.count; i++) {
        struct feedback_body *body = &f->functions.data[i]->body;
        if (body->head == 0)
            body->head = has_run(body);
    }
}

static bool build(struct builder *b, const struct counts *counts)
{
    struct code *code = b->sites->code;
    if (!executed_add(&b->executed, code, counts_run_of(&counts->ranges), b->err) ||
        /* A static function is cold if all its callers are, whatever its own counts. */
        (b->profile->release >= GCC_TAKING_ABSENT_FOR_COLD &&
         !callers_mark(&b->executed, code, counts, b->err)) ||
        !sites_find(b->sites, b->err))
        return false;
    for (size_t i = 0; i < counts->branches.entries.count; i++)
        if (!vec_push(&b->calls.entries, b->err, counts->branches.entries.data[i]))
            return false;
    counts_sort(&b->calls);
    b->function_count = code->functions.count;
    if (!(b->bodies = heap_new(struct feedback_body *, b->function_count, b->err)) ||
        !(b->scopes = heap_new(struct scope_state, b->sites->scopes.count + 1, b->err)) ||
        !(b->names = heap_new(uint32_t, strings_count(&b->sites->names), b->err)) ||
        !gcc_add_functions(b->profile, b->sites, &b->executed, b->bodies, b->err))
        return false;
    if (b->profile->feedback.functions.count == 0)
        return error_set(b->err, WHET_NOT_FOUND,
                         "%s: the code that ran has no debug information; build it with -g",
                         code->binary->path);
    bool ok = add_heads(b);
    for (size_t i = 0; ok && i < b->function_count; i++)
        ok = !b->bodies[i] || add_lines(b, code->functions.data[i]);
    struct feedback *f = &b->profile->feedback;
    /* Newer releases themselves outline what they do not inline. */
    if (!ok || (b->profile->release < GCC_WITH_VERSION_3 && !gcc_outline(f, b->err)))
        return false;
    raise_heads(f);
    return true;
}

bool gcc_build(struct gcc_profile *profile, const struct counts *counts, struct sites *sites,
               whet_error *err)
{
    struct builder b = {.profile = profile, .sites = sites, .err = err};
    bool ok = build(&b, counts);
    executed_free(&b.executed);
    free(b.bodies);
    free(b.scopes);
    free(b.names);
    vec_free(&b.pending);
    counts_table_free(&b.peaks);
    counts_table_free(&b.calls);
    return ok;
}

void gcc_profile_free(struct gcc_profile *profile)
{
    feedback_free(&profile->feedback);
    vec_free(&profile->file_of);
    strings_free(&profile->files);
}
