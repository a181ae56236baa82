/* SPDX-License-Identifier: MIT
 * Reads the records of .pseudo_probe. A record's addresses are offsets from a symbol, its anchor,
 * which it names by hash: the record's own function, or another that a sentinel probe gives. Static
 * functions can share a name; then the record that best fits the instructions is taken. */
#include "feedback/generate/probes.h"

#include "base/setting.h"
#include "base/sort.h"
#include "feedback/names.h"

enum {
    KIND_MASK = 0x0f, /* Kind 0 is a block; the other kinds are calls. */
    IS_SENTINEL = 0x20,
    HAS_DISCRIMINATOR = 0x40,
    IS_DELTA = 0x80,
};

struct anchor {
    uint64_t guid;
    const struct code_function *function;
};

/* A record that may describe a function. */
struct candidate {
    uint64_t guid;
    const struct code_function *function;
    size_t offset, misfits;
};

struct open_scope {
    uint32_t id;
    uint64_t callees; /* How many inlined callees are still to be read. */
};

struct reader {
    struct probes *probes;
    const struct code *code;
    whet_bytes section;
    VEC(struct anchor) anchors;
    VEC(struct candidate) candidates;
    const uint64_t *guids;
    size_t guid_count;
    struct open_scope open[FEEDBACK_MAX_NESTING];
};

static bool malformed(const struct code *code, const char *section, size_t offset,
                      const char *cause, whet_error *err)
{
    return error_set(err, WHET_MALFORMED, "%s: %s+%#zx: %s", code->binary->path, section, offset,
                     cause);
}

static bool read_section(const struct code *code, const char *name, whet_bytes *out,
                         whet_error *err)
{
    struct elf *elf =
        code->debug_file && !elf_find_section(code->binary, name) ? code->debug_file : code->binary;
    return elf_section_data(elf, elf_find_section(elf, name), out, err);
}

static bool list_anchors(struct reader *r, whet_error *err)
{
    for (size_t i = 0; i < r->code->functions.count; i++) {
        const struct code_function *function = r->code->functions.data[i];
        for (uint32_t s = function->symbol; s; s = code_next_alias(r->code, function, s))
            if (!vec_push(&r->anchors, err,
                          (struct anchor){.guid = name_md5(code_symbol_name(r->code, s)),
                                          .function = function}))
                return false;
    }
    return sort_by_key(r->anchors.data, r->anchors.count, sizeof *r->anchors.data, err);
}

/* Reads one record and all that is inlined in it. With a NULL `function` it keeps nothing, and only
 * finds the anchor. */
static ALWAYS_INLINE bool read_record(struct reader *r, struct cursor *c,
                                      const struct code_function *function, uint64_t *anchor,
                                      whet_error *err)
{
    struct probes *p = r->probes;
    size_t offset = (size_t)(c->pos - r->section.data), depth = 0;
    uint64_t address = function ? function->start : 0;
    do {
        struct probe_scope scope = {.caller = depth ? r->open[depth - 1].id : 0,
                                    .first = p->by_scope.count};
        scope.call_index = depth ? (uint32_t)cursor_uleb(c) : 0;
        scope.guid = cursor_u64(c);
        *anchor = depth ? *anchor : scope.guid;
        uint64_t count = cursor_uleb(c);
        if (depth == COUNT_OF(r->open))
            return malformed(r->code, ".pseudo_probe", offset, "inlined over 1000 deep", err);
        struct open_scope open = {.id = (uint32_t)p->scopes.count, .callees = cursor_uleb(c)};
        for (; count > 0 && !c->failed; count--) {
            struct probe probe = {.index = (uint32_t)cursor_uleb(c), .scope = open.id};
            uint8_t bits = cursor_u8(c);
            if (bits & IS_DELTA)
                address += (uint64_t)cursor_sleb(c);
            else if (bits & IS_SENTINEL)
                *anchor = cursor_u64(c);
            else if (!c->failed)
                return error_set(
                    err, WHET_UNSUPPORTED,
                    "%s: its pseudo probes are from a clang before 16; use a later one, or %s",
                    r->code->binary->path, setting("the option to ignore probes"));
            probe.address = address;
            probe.is_call = bits & KIND_MASK;
            probe.discriminator = bits & HAS_DISCRIMINATOR ? (uint32_t)cursor_uleb(c) : 0;
            if (function && !(bits & IS_SENTINEL) && !vec_push(&p->by_scope, err, probe))
                return false;
        }
        if (c->failed)
            return malformed(r->code, ".pseudo_probe", offset, "the record is cut off", err);
        scope.count = p->by_scope.count - scope.first;
        scope.function = function ? function->number : 0;
        if (function && !vec_push(&p->scopes, err, scope))
            return false;
        for (r->open[depth++] = open; depth && r->open[depth - 1].callees-- == 0;)
            depth--;
    } while (depth);
    return true;
}

static bool keep_record(struct reader *r, const struct candidate *candidate, whet_error *err)
{
    struct cursor c = cursor_open_at(r->section, candidate->offset, false);
    uint64_t ignored;
    return read_record(r, &c, candidate->function, &ignored, err);
}

static bool find_candidates(struct reader *r, whet_error *err)
{
    const struct anchor *anchors = r->anchors.data;
    for (struct cursor c = cursor_open(r->section, false); cursor_left(&c);) {
        struct cursor start = cursor_clone(&c);
        struct candidate candidate = {.offset = (size_t)(c.pos - r->section.data)};
        uint64_t anchor = 0;
        candidate.guid = cursor_u64(&start);
        if (!read_record(r, &c, NULL, &anchor, err))
            return false;
        size_t known = sort_count_up_to(r->guids, r->guid_count, sizeof *r->guids, candidate.guid);
        if (known == 0 || r->guids[known - 1] != candidate.guid)
            continue;
        for (size_t i = sort_count_below(anchors, r->anchors.count, sizeof *anchors, anchor);
             i < r->anchors.count && anchors[i].guid == anchor; i++) {
            candidate.function = anchors[i].function;
            if (!vec_push(&r->candidates, err, candidate))
                return false;
        }
    }
    return true;
}

static bool count_misfits(struct reader *r, struct candidate *candidate, whet_error *err)
{
    struct probes *p = r->probes;
    size_t scopes = p->scopes.count, first = p->by_scope.count;
    const struct code_function *function = candidate->function;
    if (!keep_record(r, candidate, err))
        return false;
    size_t calls = 0;
    for (size_t i = 0; i < function->count; i++)
        calls += branch_is_call(function->instructions[i].kind);
    for (size_t i = first; i < p->by_scope.count; i++) {
        const struct probe *probe = &p->by_scope.data[i];
        size_t at = code_index_from(function, probe->address);
        const struct classified *in = at < function->count ? &function->instructions[at] : NULL;
        candidate->misfits += !in || in->address != probe->address ||
                              (probe->is_call && in->kind < BRANCH_CONDITIONAL);
        calls -= calls && probe->is_call;
    }
    candidate->misfits = candidate->misfits * function->count + calls;
    p->scopes.count = scopes;
    p->by_scope.count = first;
    return true;
}

static int compare_candidates(const void *left, const void *right)
{
    const struct candidate *a = left, *b = right;
    if (a->function != b->function)
        return COMPARE(a->function->start, b->function->start);
    return a->guid != b->guid ? COMPARE(a->guid, b->guid) : COMPARE(a->offset, b->offset);
}

static bool keep_best_candidates(struct reader *r, whet_error *err)
{
    struct candidate *candidates = r->candidates.data;
    vec_sort(&r->candidates, compare_candidates);
    for (size_t first = 0, end = 0; first < r->candidates.count; first = end) {
        while (end < r->candidates.count &&
               candidates[end].function == candidates[first].function &&
               candidates[end].guid == candidates[first].guid)
            end++;
        size_t best = first;
        for (size_t i = first; end - first > 1 && i < end; i++) {
            if (!count_misfits(r, &candidates[i], err))
                return false;
            best = candidates[i].misfits < candidates[best].misfits ? i : best;
        }
        if (!keep_record(r, &candidates[best], err))
            return false;
    }
    return true;
}

struct wanted_name {
    uint64_t guid;
    struct probe_scope *scope;
};

static bool read_names(struct probes *p, const struct code *code, struct feedback *f,
                       whet_error *err)
{
    const char *name = ".pseudo_probe_desc";
    size_t count = p->scopes.count - 1, found = 0;
    AUTO_FREE struct wanted_name *wanted = heap_new(struct wanted_name, count, err);
    whet_bytes section;
    if (!wanted || !read_section(code, name, &section, err))
        return false;
    for (size_t i = 0; i < count; i++)
        wanted[i] = (struct wanted_name){.guid = p->scopes.data[i + 1].guid,
                                         .scope = &p->scopes.data[i + 1]};
    if (!sort_by_key(wanted, count, sizeof *wanted, err))
        return false;
    for (struct cursor c = cursor_open(section, false); found < count;) {
        size_t offset = section.size - cursor_left(&c);
        uint64_t guid = cursor_u64(&c), checksum = cursor_u64(&c);
        whet_bytes text = cursor_take(&c, cursor_uleb(&c));
        if (c.failed)
            return malformed(code, name, offset, "a function with probes is not described", err);
        for (size_t i = sort_count_below(wanted, count, sizeof *wanted, guid);
             i < count && wanted[i].guid == guid && wanted[i].scope; i++, found++) {
            wanted[i].scope->checksum = checksum;
            if (!feedback_intern(f, text, &wanted[i].scope->name, err))
                return false;
            wanted[i].scope = NULL;
        }
    }
    return true;
}

bool probes_read(struct probes *p, const struct code *code, const uint64_t *guids, size_t count,
                 struct feedback *f, whet_error *err)
{
    struct reader r = {.probes = p, .code = code, .guids = guids, .guid_count = count};
    bool ok = vec_extend(&p->scopes, 1, err) &&
              read_section(code, ".pseudo_probe", &r.section, err) && list_anchors(&r, err) &&
              find_candidates(&r, err) && keep_best_candidates(&r, err) &&
              read_names(p, code, f, err) &&
              (p->by_address = heap_new(struct probe, p->by_scope.count, err));
    vec_free(&r.anchors);
    vec_free(&r.candidates);
    for (size_t i = 0; ok && i < p->by_scope.count; i++)
        p->by_address[i] = p->by_scope.data[i];
    return ok && sort_by_key(p->by_address, p->by_scope.count, sizeof *p->by_address, err);
}

size_t probes_at(const struct probes *p, uint64_t address, const struct probe **first)
{
    size_t start = *first ? (size_t)(*first - p->by_address) : 0;
    if (start == 0 || start == p->by_scope.count || p->by_address[start - 1].address >= address ||
        p->by_address[start].address < address)
        start = sort_count_below(p->by_address, p->by_scope.count, sizeof **first, address);
    size_t end = start;
    while (end < p->by_scope.count && p->by_address[end].address == address)
        end++;
    *first = p->by_address + start;
    return end - start;
}

const struct probe *probes_find_call(const struct probes *p, uint64_t address)
{
    const struct probe *probe = NULL;
    for (size_t count = probes_at(p, address, &probe); count > 0; count--, probe++)
        if (probe->is_call)
            return probe;
    return NULL;
}

void probes_free(struct probes *p)
{
    vec_free(&p->scopes);
    vec_free(&p->by_scope);
    free(p->by_address);
}
