/* SPDX-License-Identifier: MIT
 * Reads sites, exits and branches from a binary's code and CFI, each once. */
#include "unwind/sites.h"

#include "unwind/module.h"

enum {
    MAX_EXITS = 16,
    STUB_SIZE = 16,
    LONGEST_BRANCH = 8,
    BUCKET_BITS = 8,
    BUCKET_COUNT = 1 << BUCKET_BITS,
};

/* A branch is packed into a word: the low 48 bits of its target, and its offset in the chunk. */
struct branch_chunk {
    uint64_t start;
    uint64_t *branches; /* Grouped by the buckets of their targets. */
    uint32_t *bounds;   /* Bucket n is from bounds[n] to bounds[n + 1]. */
};

void site_cache_free(struct site_cache *cache)
{
    table_free(&cache->site_index);
    table_free(&cache->exit_index);
    table_free(&cache->chunk_index);
    vec_free(&cache->sites);
    vec_free(&cache->exits);
    vec_free(&cache->chunks);
    vec_free(&cache->scanned);
}

static uint32_t fixed_frame_size(const struct rule *rule)
{
    int64_t size = 0;
    if (rule->kind == RULE_OFFSETS || rule->kind == RULE_INFERRED)
        size = rule->cfa_register == REGISTER_SP ? rule->cfa_offset : 0;
    else if (rule->kind == RULE_GENERAL && !rule->general->cfa.expression.data)
        size = rule->general->cfa.column == REGISTER_SP ? rule->general->cfa.offset : 0;
    return size > 0 && size <= INT32_MAX ? (uint32_t)size : 0;
}

static struct site read_site(struct unwind_module *module, uint64_t pc, bool exact)
{
    struct site site = {.pc = pc, .function = pc, .exact = exact};
    whet_bytes code = elf_bytes_at(module->binary, pc - !exact);
    if (!code.size || !arch_can_unwind(module->arch))
        return site;
    uint64_t offset = (uint64_t)(code.data - module->binary->image.data) + !exact;
    const struct rule *rule = module_rule(module, offset, exact);
    site.frame_size = fixed_frame_size(rule);
    site.returnable = rule->returnable;
    whet_cfi_fde fde;
    if (module_find_fde(module, pc - !exact, &fde) && fde.size <= UINT32_MAX) {
        site.function = fde.start;
        site.function_size = (uint32_t)fde.size;
    }
    if (!exact)
        site.call = module->arch->call_before(module->binary, pc);
    return site;
}

struct site site_at(struct unwind_module *module, uint64_t pc, bool exact)
{
    struct site_cache *cache = &module->sites;
    uint32_t hash = hash_pair(pc, exact), id;
    for (struct table_probe probe = table_find(&cache->site_index, hash); table_next(&probe, &id);)
        if (cache->sites.data[id].pc == pc && cache->sites.data[id].exact == exact)
            return cache->sites.data[id];
    struct site site = read_site(module, pc, exact);
    whet_error err; /* Without memory to keep it, the site is read again when next needed. */
    (void)table_append(&cache->site_index, hash, &cache->sites, &id, &err, site);
    return site;
}

struct located_site site_of_frame(const struct unwind_target *target,
                                  const struct unwind_frame *frame)
{
    uint64_t inside = frame->pc - !frame->exact, address;
    struct unwind_code code;
    if (!target->find_code(target->context, inside, &code) || !code.module ||
        !elf_offset_to_address(code.module->binary, inside - code.start + code.offset, &address))
        return (struct located_site){
            .site = {.pc = frame->pc, .function = frame->pc, .returnable = true}};
    return (struct located_site){.module = code.module,
                                 .bias = inside - address,
                                 .site =
                                     site_at(code.module, address + !frame->exact, frame->exact)};
}

struct frame_shape site_shape_of_frame(const struct unwind_target *target, struct unwind_code *code,
                                       const struct unwind_frame *frame)
{
    uint64_t inside = frame->pc - !frame->exact;
    if ((inside - code->start >= code->end - code->start &&
         !target->find_code(target->context, inside, code)) ||
        !code->module)
        return (struct frame_shape){.function = frame->pc};
    const struct rule *rule =
        module_rule(code->module, frame->pc - code->start + code->offset, frame->exact);
    if (likely(rule->function_distance != UNKNOWN_DISTANCE))
        return (struct frame_shape){.function = frame->pc - rule->function_distance,
                                    .frame_size = fixed_frame_size(rule)};
    struct located_site at = site_of_frame(target, frame);
    return (struct frame_shape){.function = at.site.function + at.bias,
                                .frame_size = at.site.frame_size};
}

static bool is_listed(const uint64_t *targets, size_t count, uint64_t target)
{
    while (count && targets[count - 1] != target)
        count--;
    return count > 0;
}

static struct function_exits read_exits(struct unwind_module *module, uint64_t entry)
{
    struct site site = site_at(module, entry, true);
    struct function_exits exits = {.entry = entry, .is_open = site.function_size == 0};
    uint64_t targets[MAX_EXITS];
    uint64_t end = exits.is_open ? entry + STUB_SIZE : site.function + site.function_size;
    bool has_branched = false;
    for (uint64_t at = entry; at < end && !exits.is_stub;) {
        struct classified in = module->arch->skim(elf_bytes_at(module->binary, at));
        in.address = at;
        at += in.size;
        uint64_t target = classified_target(&in);
        if (in.kind == BRANCH_INDIRECT_JUMP) {
            exits.is_open = true;
            exits.is_stub = !has_branched && in.distance && at - entry <= STUB_SIZE;
        } else if (branch_is_direct_jump(in.kind) && !site_function_holds(&site, target) &&
                   !is_listed(targets, exits.count, target)) {
            if (exits.count < MAX_EXITS)
                targets[exits.count++] = target;
            else
                exits.is_open = true;
        }
        exits.has_return |= in.kind == BRANCH_RETURN;
        has_branched |= in.kind != BRANCH_NONE;
    }
    whet_error err;
    uint64_t *kept = arena_new(&module->arena, uint64_t, exits.count, &err);
    module->lacked_memory |= !kept;
    if (!kept)
        return (struct function_exits){.entry = entry, .is_open = true};
    exits.targets = memcpy(kept, targets, exits.count * sizeof *targets);
    return exits;
}

struct function_exits site_exits(struct unwind_module *module, uint64_t entry)
{
    struct site_cache *cache = &module->sites;
    uint32_t hash = hash_pair(entry, 0), id;
    for (struct table_probe probe = table_find(&cache->exit_index, hash); table_next(&probe, &id);)
        if (cache->exits.data[id].entry == entry)
            return cache->exits.data[id];
    struct function_exits exits = read_exits(module, entry);
    whet_error err;
    (void)table_append(&cache->exit_index, hash, &cache->exits, &id, &err, exits);
    return exits;
}

static size_t bucket_of(uint64_t packed)
{
    return (size_t)((packed >> SITE_CHUNK_BITS) * 0x9e3779b97f4a7c15 >> (64 - BUCKET_BITS));
}

static bool group_branches(struct unwind_module *module, struct branch_chunk *chunk,
                           whet_error *err)
{
    const uint64_t *scanned = module->sites.scanned.data;
    size_t count = module->sites.scanned.count;
    if (count > UINT32_MAX ||
        !(chunk->branches = arena_new(&module->arena, uint64_t, count, err)) ||
        !(chunk->bounds = arena_new(&module->arena, uint32_t, BUCKET_COUNT + 1, err)))
        return false;
    for (size_t i = 0; i < count; i++)
        chunk->bounds[bucket_of(scanned[i])]++;
    for (size_t n = 0; n < BUCKET_COUNT; n++)
        chunk->bounds[n + 1] += chunk->bounds[n];
    for (size_t i = count; i-- > 0;)
        chunk->branches[--chunk->bounds[bucket_of(scanned[i])]] = scanned[i];
    return true;
}

static bool scan_chunk(struct unwind_module *module, struct branch_chunk *chunk)
{
    whet_error err;
    module->sites.scanned.count = 0;
    const struct elf *binary = module->binary;
    for (size_t i = 0; i < binary->segment_count; i++) {
        const struct elf_segment *segment = &binary->segments[i];
        uint64_t start = MAX(chunk->start, segment->address), used = start - chunk->start;
        if (segment->type != PT_LOAD || !(segment->flags & PF_X) || used >= SITE_CHUNK_SIZE ||
            start - segment->address >= segment->file_size)
            continue;
        struct call_scan scan = {.code = elf_bytes_at(binary, start)};
        scan.code.size = MIN(scan.code.size, SITE_CHUNK_SIZE - used + LONGEST_BRANCH);
        while (module->arch->next_call(&scan) && scan.source < SITE_CHUNK_SIZE - used)
            if (!vec_push(&module->sites.scanned, &err,
                          (start + scan.target) << SITE_CHUNK_BITS | (used + scan.source)))
                return false;
    }
    return group_branches(module, chunk, &err);
}

/* NULL if memory runs out. */
static const struct branch_chunk *find_chunk(struct unwind_module *module, uint64_t start)
{
    struct site_cache *cache = &module->sites;
    uint32_t hash = hash_pair(start, 0), id;
    for (struct table_probe probe = table_find(&cache->chunk_index, hash); table_next(&probe, &id);)
        if (cache->chunks.data[id].start == start)
            return &cache->chunks.data[id];
    whet_error err;
    struct branch_chunk chunk = {.start = start};
    if (!scan_chunk(module, &chunk) || !vec_push(&cache->chunks, &err, chunk))
        return NULL;
    (void)table_add(&cache->chunk_index, hash, cache->chunks.count - 1, &err);
    return &cache->chunks.data[cache->chunks.count - 1];
}

struct site_branches site_branches_to(struct unwind_module *module, uint64_t target, uint64_t near)
{
    const struct branch_chunk *chunk = find_chunk(module, near - near % SITE_CHUNK_SIZE);
    module->lacked_memory |= !chunk;
    if (!chunk)
        return (struct site_branches){0};
    const uint32_t *bounds = &chunk->bounds[bucket_of(target << SITE_CHUNK_BITS)];
    return (struct site_branches){.next = chunk->branches + bounds[0],
                                  .end = chunk->branches + bounds[1],
                                  .start = chunk->start,
                                  .target = target};
}

bool site_branches_next(struct site_branches *it, struct direct_branch *out)
{
    while (it->next != it->end) {
        uint64_t offset = *it->next++ ^ it->target << SITE_CHUNK_BITS;
        if (offset < SITE_CHUNK_SIZE) {
            *out = (struct direct_branch){.target = it->target, .source = it->start + offset};
            return true;
        }
    }
    return false;
}
