/* SPDX-License-Identifier: MIT
 * The search for a rival. It goes from a function to its callers, adds up the sizes of their
 * frames, and succeeds where such a path meets the known stack again. */
#include "unwind/calls.h"
#include "unwind/module.h"

enum {
    MAX_KNOWN_FRAMES = 12,
    MAX_PATH = 4, /* Of frames and tail calls that are not in the known stack. */
    MAX_SITES = 512,
    INDIRECT_DISTANCE = 4096, /* Indirect calls are too common to be searched further away. */
};

/* Stands for the stack pointer beyond a frame that has no fixed size. */
#define ANY_SP UINT64_MAX

struct search {
    struct unwind_module *module; /* That of the known caller. */
    const struct unwind_frame *frames;
    struct located_site known[MAX_KNOWN_FRAMES];
    size_t count;
    unsigned budget;
};

static bool is_known_function(const struct search *search, size_t index, const struct site *site)
{
    const struct located_site *known = &search->known[index];
    return known->module == search->module && known->site.function == site->function;
}

/* Whether the known frame could have called any function of the module. */
static bool calls_anything(const struct search *search, size_t index)
{
    const struct located_site *known = &search->known[index];
    return known->module != search->module || known->site.call.kind != BRANCH_CALL;
}

static bool search_callers(struct search *search, uint64_t entry, uint64_t sp, unsigned length);

/* Whether a frame at `site` and `sp` starts a path that meets the known stack. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_PATH bounds it. */
static bool search_frame(struct search *search, const struct site *site, uint64_t sp,
                         unsigned length)
{
    const struct unwind_frame *frames = search->frames;
    uint64_t size = site->frame_size;
    if (site->pc == search->known[1].site.pc && sp == frames[1].sp)
        return length > 1;
    for (size_t i = 1; i < search->count; i++) {
        if (!is_known_function(search, i, site))
            continue;
        if (sp == frames[i].sp || (sp == ANY_SP && i > 1))
            return true;
        if (!size && i + 1 < search->count)
            size = frames[i + 1].sp - frames[i].sp;
    }
    uint64_t above = size && sp != ANY_SP ? sp + size : ANY_SP;
    for (size_t i = 2; i < search->count; i++)
        if ((above == frames[i].sp || (above == ANY_SP && sp == frames[i - 1].sp)) &&
            calls_anything(search, i))
            return true;
    return (above == ANY_SP || above <= frames[search->count - 1].sp) &&
           search_callers(search, site->function, above, length);
}

/* NOLINTNEXTLINE(misc-no-recursion): MAX_PATH bounds it. */
static bool search_branch(struct search *search, const struct direct_branch *branch, uint64_t sp,
                          unsigned length)
{
    struct unwind_module *module = search->module;
    if (search->budget == 0)
        return true;
    search->budget--;
    struct classified in = module->arch->skim(elf_bytes_at(module->binary, branch->source));
    struct site site = site_at(module, branch->source + in.size, false);
    if (in.kind == BRANCH_CALL)
        return search_frame(search, &site, sp, length + 1);
    return site.function_size && !site_function_holds(&site, branch->target) &&
           search_callers(search, site.function, sp, length + 1);
}

/* Tries each call of `entry` as a frame at `sp`. */
/* NOLINTNEXTLINE(misc-no-recursion): MAX_PATH bounds it. */
static bool search_callers(struct search *search, uint64_t entry, uint64_t sp, unsigned length)
{
    const uint64_t half = SITE_CHUNK_SIZE / 2, caller = search->known[1].site.pc;
    const uint64_t places[] = {entry - half, entry + half, caller - half, caller + half};
    for (size_t i = 0; i < COUNT_OF(places) && length < MAX_PATH; i++) {
        bool is_repeated = false;
        for (size_t k = 0; k < i; k++)
            is_repeated |= places[k] / SITE_CHUNK_SIZE == places[i] / SITE_CHUNK_SIZE;
        if (is_repeated)
            continue;
        struct site_branches it = site_branches_to(search->module, entry, places[i]);
        for (struct direct_branch branch; site_branches_next(&it, &branch);)
            if (search_branch(search, &branch, sp, length))
                return true;
    }
    return false;
}

/* Tries each indirect call nearby that is like the known one: through the same slot if that goes
 * through a slot, and otherwise with the same bytes. */
static bool search_indirect_calls(struct search *search)
{
    struct unwind_module *module = search->module;
    const struct classified *known = &search->known[1].site.call;
    whet_bytes pattern = elf_bytes_at(module->binary, known->address);
    uint64_t start = known->address - MIN(known->address, (uint64_t)INDIRECT_DISTANCE);
    whet_bytes code = elf_bytes_at(module->binary, start);
    while (code.size <= known->address - start && start < known->address) {
        start += (known->address - start + 1) / 2;
        code = elf_bytes_at(module->binary, start);
    }
    for (size_t at = 0; at + known->size <= code.size && at < (size_t)2 * INDIRECT_DISTANCE; at++) {
        if (code.data[at] != pattern.data[0] ||
            (!known->distance && memcmp(code.data + at, pattern.data, known->size) != 0))
            continue;
        struct classified in = module->arch->skim(bytes_from(code, at));
        in.address = start + at;
        if (in.kind != BRANCH_INDIRECT_CALL ||
            (known->distance && classified_target(&in) != classified_target(known)))
            continue;
        struct site site = site_at(module, in.address + in.size, false);
        if (search_frame(search, &site, search->frames[1].sp, 1))
            return true;
    }
    return false;
}

static bool search_all(struct search *search)
{
    const struct located_site *callee = &search->known[0], *caller = &search->known[1];
    const struct classified *call = &caller->site.call;
    /* A signal can come anywhere, and of generated code we know nothing. */
    if (!branch_is_call(call->kind))
        return search->frames[1].exact || !caller->module;
    uint64_t sp = search->frames[1].sp, entry = classified_target(call);
    if (call->kind == BRANCH_CALL ? search_callers(search, entry, sp, 0)
                                  : search_indirect_calls(search))
        return true;
    return callee->module == caller->module && callee->site.function != entry &&
           search_callers(search, callee->site.function, sp, 0);
}

static uint64_t code_size(const struct elf *binary)
{
    uint64_t size = 0;
    for (size_t i = 0; i < binary->segment_count; i++)
        if (binary->segments[i].type == PT_LOAD && binary->segments[i].flags & PF_X)
            size += binary->segments[i].file_size;
    return size;
}

enum rivalry calls_find_rival(const struct unwind_target *target, const struct unwind_frame *frames,
                              size_t count)
{
    struct search search = {
        .frames = frames, .count = MIN(count, (size_t)MAX_KNOWN_FRAMES), .budget = MAX_SITES};
    for (size_t i = 0; i < search.count; i++)
        search.known[i] = site_of_frame(target, &frames[i]);
    search.module = search.known[1].module;
    if (search_all(&search))
        return RIVAL_FOUND;
    return code_size(search.module->binary) <= SITE_CHUNK_SIZE / 2 ? RIVAL_NONE : RIVAL_NONE_NEARBY;
}
