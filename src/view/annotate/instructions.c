/* SPDX-License-Identifier: MIT
 * Disassembles each symbol in which the subject has samples, and keeps the subject's instructions.
 */
#include "base/sort.h"
#include "view/annotate/parts.h"

enum {
    LARGEST_SYMBOL = 16 << 20,
};

struct disassembly {
    struct annotation *a;
    const struct arch *arch;
    const struct profile_location *location; /* Any that is in the present symbol. */
    byte_buffer scratch;
    VEC(struct classified) all; /* The present symbol's instructions. */
    VEC(uint64_t) addresses;
    VEC(struct answer) answers;
};

static bool readable_name(struct disassembly *d, whet_bytes name, whet_bytes *out, whet_error *err)
{
    return demangle(bytes_until_nul(name), &d->scratch, out, err) &&
           (out->data = (const uint8_t *)arena_string(&d->a->arena, *out, err));
}

static bool look_up(struct disassembly *d, whet_error *err)
{
    d->answers.count = 0;
    return vec_extend(&d->answers, d->addresses.count, err) &&
           symbolizer_lookup(d->a->binary->symbolizer, d->addresses.data, d->addresses.count,
                             d->answers.data, err);
}

/* Two builds may have been at one path. Only the one with the most weight is disassembled. */
static bool choose_binary(struct disassembly *d, whet_error *err)
{
    struct annotation *a = d->a;
    const struct profile *profile = a->selection->profile;
    AUTO_FREE uint64_t *weights = heap_new(uint64_t, profile->mappings.count, err);
    uint32_t best = a->sites.data[0].location->mapping;
    for (size_t i = 0; weights && i < a->sites.count; i++) {
        uint32_t mapping = a->sites.data[i].location->mapping;
        weights[mapping] += magnitude(a, a->sites.data[i].share.total);
        best = weights[mapping] > weights[best] ? mapping : best;
    }
    for (size_t i = 0; weights && i < profile->mappings.count; i++)
        if (weights[i] && i != best)
            warning(
                a->options->load->warnings,
                "the function has samples in several builds; the instructions are those of one");
    a->binary = &profile->binaries.data[best];
    return weights != NULL;
}

static bool place_sites(struct disassembly *d, whet_error *err)
{
    struct annotation *a = d->a;
    size_t kept = 0;
    for (size_t i = 0; i < a->sites.count; i++) {
        struct site site = a->sites.data[i];
        if (&a->selection->profile->binaries.data[site.location->mapping] == a->binary &&
            site.share.latest && elf_offset_to_address(a->binary->elf, site.address, &site.address))
            a->sites.data[kept++] = site;
    }
    a->sites.count = kept;
    if (!sort_by_key(a->sites.data, kept, sizeof *a->sites.data, err))
        return false;
    for (size_t i = 0; i < kept; i++)
        if (!vec_push(&d->addresses, err, a->sites.data[i].address))
            return false;
    return true;
}

static bool classify_symbol(struct disassembly *d, const struct symbol *symbol, whet_error *err)
{
    whet_bytes code = elf_bytes_at(d->a->binary->elf, symbol->start);
    code.size = MIN(code.size, MIN(symbol->end - symbol->start, (uint64_t)LARGEST_SYMBOL));
    d->all.count = d->addresses.count = 0;
    for (size_t offset = 0; offset < code.size;) {
        struct classified in = d->arch->classify(bytes_from(code, offset));
        in.address = symbol->start + offset;
        offset += in.size;
        if (!vec_push(&d->all, err, in) || !vec_push(&d->addresses, err, in.address))
            return false;
    }
    return look_up(d, err);
}

/* How many of the answer's frames, from the innermost, reach the subject; 0 if it has none. */
static size_t depth_of_subject(const struct answer *answer, whet_bytes name)
{
    size_t depth = MAX(answer->source.count, (size_t)1);
    while (depth && !bytes_equal(answer_function(answer, depth - 1), name))
        depth--;
    return depth;
}

static bool add_frames(struct disassembly *d, struct annotated_instruction *in,
                       const struct answer *answer, size_t count, whet_error *err)
{
    struct inline_frame *frames = arena_new(&d->a->arena, struct inline_frame, count, err);
    for (size_t i = 0; frames && i < count; i++) {
        const struct source_frame *from = &answer->source.frames[i];
        frames[i].line = from->line;
        if (!readable_name(d, answer_function(answer, i), &frames[i].name, err) ||
            !lines_file(d->a, from->file, d->location, &frames[i].file, err))
            return false;
    }
    in->frames = frames;
    in->frame_count = count;
    return frames != NULL;
}

static const char *spell(struct disassembly *d, const struct classified *in, whet_error *err)
{
    whet_bytes code = elf_bytes_at(d->a->binary->elf, in->address);
    code.size = MIN(code.size, (size_t)in->size);
    struct spelled spelled = d->arch->spell(code, in->address, d->a->options->is_intel);
    return arena_string(&d->a->arena, bytes_of(spelled.text), err);
}

/* The sites are the ascending ones of the symbol, of which there is at least one. */
static bool add_part(struct disassembly *d, const struct symbol *symbol, const struct site *site,
                     const struct site *end, whet_error *err)
{
    struct annotation *a = d->a;
    whet_bytes name = profile_string(a->selection->profile, site->system_name);
    struct part part = {.first = a->instructions.count};
    d->location = site->location;
    if (!classify_symbol(d, symbol, err) || !readable_name(d, symbol->name, &part.symbol, err))
        return false;
    for (size_t i = 0; i < d->all.count; i++) {
        size_t depth = depth_of_subject(&d->answers.data[i], name);
        part.is_host |= depth && depth < d->answers.data[i].source.count;
    }
    for (size_t i = 0; i < d->all.count; i++) {
        const struct answer *answer = &d->answers.data[i];
        struct annotated_instruction in = {.at = d->all.data[i]};
        size_t depth = depth_of_subject(answer, name);
        for (; site < end && site->address < in.at.address + in.at.size; site++) {
            amount_add(&in.share.self, site->share.self);
            amount_add(&in.share.total, site->share.total);
            in.share.latest = site->share.latest;
        }
        if (part.is_host && !depth && !in.share.latest)
            continue;
        if (!(in.text = spell(d, &in.at, err)) ||
            !add_frames(d, &in, answer, MIN(depth ?: SIZE_MAX, answer->source.count), err) ||
            !vec_push(&a->instructions, err, in))
            return false;
    }
    part.count = a->instructions.count - part.first;
    return !part.count || vec_push(&a->parts, err, part);
}

static bool add_parts(struct disassembly *d, whet_error *err)
{
    struct annotation *a = d->a;
    AUTO_FREE struct symbol *symbols = heap_new(struct symbol, a->sites.count, err);
    if (!symbols || !look_up(d, err))
        return false;
    for (size_t i = 0; i < a->sites.count; i++)
        symbols[i] = d->answers.data[i].symbol;
    for (size_t first = 0, end = 0; first < a->sites.count; first = end) {
        while (end < a->sites.count && symbols[end].start == symbols[first].start)
            end++;
        if (symbols[first].kind > SYMBOL_BARRIER &&
            !add_part(d, &symbols[first], &a->sites.data[first], &a->sites.data[end], err))
            return false;
    }
    return true;
}

static uint64_t direct_target(const struct classified *in)
{
    return in->kind == BRANCH_CALL || branch_is_direct_jump(in->kind) ? classified_target(in) : 0;
}

static bool name_targets(struct disassembly *d, whet_error *err)
{
    struct annotation *a = d->a;
    struct symbol_table *table = symbolizer_symbols(a->binary->symbolizer);
    d->addresses.count = 0;
    for (size_t i = 0; i < a->instructions.count; i++) {
        const struct classified *in = &a->instructions.data[i].at;
        if (direct_target(in) && (!vec_push(&d->addresses, err, direct_target(in)) ||
                                  !vec_push(&d->addresses, err, in->address)))
            return false;
    }
    if (!sort_by_key(d->addresses.data, d->addresses.count, sizeof(uint64_t), err) ||
        (d->addresses.count &&
         !symbol_table_prepare(table, d->addresses.data, d->addresses.count, err)))
        return false;
    for (size_t i = 0; i < a->instructions.count; i++) {
        struct annotated_instruction *in = &a->instructions.data[i];
        struct symbol symbol = {0};
        whet_bytes name = {0};
        if (direct_target(&in->at) &&
            !symbol_table_find(table, direct_target(&in->at), &symbol, err))
            return false;
        bool is_inside = in->at.address >= symbol.start && in->at.address < symbol.end;
        if (symbol.name.size && (!is_inside || in->at.kind == BRANCH_CALL) &&
            !readable_name(d, symbol.name, &name, err))
            return false;
        in->target = (const char *)name.data;
    }
    return true;
}

static void disassembly_free(struct disassembly *d)
{
    vec_free(&d->scratch);
    vec_free(&d->all);
    vec_free(&d->addresses);
    vec_free(&d->answers);
}

bool instructions_find(struct annotation *a, whet_error *why_not, whet_error *err)
{
    CLEANUP(disassembly_free) struct disassembly d = {.a = a};
    error_set(why_not, WHET_NOT_FOUND, "no symbol tells where its code starts and ends");
    if (!a->sites.count)
        return true;
    if (!choose_binary(&d, err))
        return false;
    if (!a->binary->elf) {
        *why_not = a->binary->absent;
        if (!why_not->status)
            error_set(why_not, WHET_UNSUPPORTED, "it is not in a recorded program or library");
        return true;
    }
    if (!arch_can_unwind(d.arch = arch_of_elf(a->binary->elf))) {
        error_set(why_not, WHET_UNSUPPORTED, "its code is " ARCH_NONE_OF_OURS);
        return true;
    }
    return place_sites(&d, err) &&
           (!a->sites.count || (add_parts(&d, err) && name_targets(&d, err)));
}
