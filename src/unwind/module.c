/* SPDX-License-Identifier: MIT
 * Compiles the rule for an address from the best that a binary offers: a landmark, a row of CFI, or
 * the code itself. */
#include "unwind/module.h"

#include "unwind/go.h"
#include "unwind/runtime.h"

struct unwind_module *unwind_module_open(struct elf *binary, const char *path,
                                         const struct elf_search *search, whet_error *err)
{
    struct unwind_module *module = heap_new(struct unwind_module, 1, err);
    if (!module)
        return NULL;
    module->arch = arch_of_elf(binary);
    module->binary = binary;
    module->path = path;
    module->search = search;
    return module;
}

void unwind_module_close(struct unwind_module *module)
{
    if (!module)
        return;
    for (unsigned i = 0; i < SOURCE_COUNT; i++)
        fde_index_close(&module->sources[i]);
    elf_close(module->debug_file);
    table_free(&module->index);
    vec_free(&module->rules);
    site_cache_free(&module->sites);
    plt_close(&module->plt);
    arena_free(&module->arena);
    free(module);
}

bool unwind_module_check(const struct unwind_module *module, whet_error *err)
{
    return !module || !module->lacked_memory || error_no_memory(err);
}

static bool has_main(const struct unwind_module *module)
{
    whet_cfi_cie cie;
    whet_cfi_fde fde;
    uint64_t main = module->arch->find_main(module->binary);
    return fde_index_find(&module->sources[SOURCE_EH_FRAME], main, &cie, &fde);
}

static void open_next_source(struct unwind_module *module)
{
    whet_error err;
    struct elf *binary = module->binary;
    enum cfi_source source = module->opened_count++;
    struct fde_index *index = &module->sources[source];
    if (source == SOURCE_EH_FRAME) {
        fde_index_open_eh_frame(index, binary);
        module->entry_size = module->arch->entry_size ? module->arch->entry_size(binary) : 0;
        module->is_program =
            module->arch->find_main && elf_find_segment(binary, PT_INTERP) && has_main(module);
        module->has_go = module->arch->unwinds_go && (elf_find_section(binary, ".go.buildinfo") ||
                                                      elf_find_section(binary, ".gopclntab"));
    } else if (source == SOURCE_DEBUG_FRAME) {
        fde_index_open_debug_frame(index, binary, binary);
    } else {
        struct elf_found found = {0};
        module->lacked_memory |=
            !elf_find_debug_file(module->search, binary, module->path, &found, &err);
        if ((module->debug_file = found.elf))
            fde_index_open_debug_frame(index, binary, module->debug_file);
    }
    module->lacked_memory |= index->lacked_memory;
}

/* The source that has an FDE for the address, or SOURCE_COUNT. */
static enum cfi_source find_fde(struct unwind_module *module, uint64_t address, whet_cfi_cie *cie,
                                whet_cfi_fde *fde)
{
    enum cfi_source source = SOURCE_EH_FRAME;
    for (; source < SOURCE_COUNT; source++) {
        if (source == module->opened_count)
            open_next_source(module);
        if (fde_index_find(&module->sources[source], address, cie, fde))
            break;
    }
    return source;
}

/* False if the row says more than RULE_OFFSETS can. */
static bool compile_offsets(const struct arch *arch, const whet_cfi_row *row, struct rule *rule)
{
    const whet_cfi_cfa *cfa = &row->cfa;
    unsigned base = arch_register_index(arch, cfa->column);
    if (arch->word_size != sizeof(uint64_t) || cfa->expression.data || base == REGISTER_PC ||
        base == REGISTER_COUNT || cfa->offset != (int32_t)cfa->offset)
        return false;
    rule->cfa_register = (uint8_t)base;
    rule->cfa_offset = (int32_t)cfa->offset;
    rule->depth = 1;
    for (const whet_cfi_rule *r = row->rules; r < row->rules + row->rule_count; r++) {
        unsigned index = arch_register_index(arch, r->column);
        if (index == REGISTER_SP ||
            (index == REGISTER_PC && (r->kind != WHET_CFI_OFFSET || r->offset != -arch->word_size)))
            return false;
        if (index < SAVED_COUNT && r->kind != WHET_CFI_SAME_VALUE &&
            (r->kind != WHET_CFI_OFFSET || !rule_save(rule, index, r->offset, arch->word_size)))
            return false;
    }
    rule->kind = RULE_OFFSETS;
    return true;
}

static const whet_cfi_rule still_linked = {
    .column = REGISTER_PC, .kind = WHET_CFI_REGISTER, .source = REGISTER_LINK};

/* A function saves its link register in its own frame. A row that has it above the CFA has missed
 * the words that a PLT pushed, as do those of glibc's _dl_runtime_resolve for AArch64. */
static void cover_return_address(const struct arch *arch, struct general_rule *general,
                                 whet_cfi_rule *rules)
{
    if (!arch->has_link || general->signal_frame || general->cfa.expression.data ||
        rules[0].kind != WHET_CFI_OFFSET || rules[0].offset != arch->word_size)
        return;
    uint64_t missed = 2 * (uint64_t)arch->word_size;
    if (general->cfa.offset < 0) /* They have been popped again. */
        rules[0] = still_linked;
    general->cfa.offset = (int64_t)((uint64_t)general->cfa.offset + missed);
    for (whet_cfi_rule *r = rules; r < rules + general->count; r++)
        if (r->kind == WHET_CFI_OFFSET)
            r->offset = (int64_t)((uint64_t)r->offset - missed);
}

/* Copies the row with its registers renumbered. False if memory runs out. */
static bool compile_general(struct unwind_module *module, const whet_cfi_row *row,
                            const whet_cfi_cie *cie, uint64_t pc, struct rule *rule)
{
    whet_error err;
    const struct arch *arch = module->arch;
    struct general_rule *general = arena_new(&module->arena, struct general_rule, 1, &err);
    whet_cfi_rule *rules = arena_new(&module->arena, whet_cfi_rule, row->rule_count + 1, &err);
    if (!general || !rules)
        return false;
    *general = (struct general_rule){.cfa = row->cfa,
                                     .address = pc,
                                     .signal_frame = cie->signal_frame,
                                     .count = 1,
                                     .rules = rules};
    general->cfa.column = arch_register_index(arch, row->cfa.column);
    /* The return address is still in the link register unless the row says otherwise. */
    rules[0] = still_linked;
    for (const whet_cfi_rule *r = row->rules; r < row->rules + row->rule_count; r++) {
        whet_cfi_rule copy = *r;
        bool returns = r->column == cie->return_column;
        copy.column = (uint16_t)(returns ? REGISTER_PC : arch_register_index(arch, r->column));
        if (r->kind == WHET_CFI_REGISTER)
            copy.source = arch_register_index(arch, r->source);
        if (copy.column < REGISTER_COUNT && !(arch->has_link && r->kind == WHET_CFI_SAME_VALUE))
            rules[returns ? 0 : general->count++] = copy;
    }
    cover_return_address(arch, general, rules);
    rule->kind = RULE_GENERAL;
    rule->general = general;
    rule->exact |= cie->signal_frame;
    rule->returnable |= cie->signal_frame;
    return true;
}

/* Whether the second row is one for cover_return_address(). It holds from the start. */
static bool is_resolver(const struct arch *arch, const whet_cfi_section *section,
                        const whet_cfi_cie *cie, const whet_cfi_fde *fde)
{
    whet_cfi_rows rows;
    whet_cfi_rows_open(&rows, section, cie, fde);
    if (!whet_cfi_rows_next(&rows))
        return false;
    const whet_cfi_row *row = whet_cfi_rows_next(&rows);
    const whet_cfi_rule *returns = row ? cfi_row_rule(row, cie->return_column) : NULL;
    return returns && returns->kind == WHET_CFI_OFFSET && returns->offset == arch->word_size &&
           row->cfa.offset == 0;
}

/* Leaves the rule as RULE_NONE if the FDE is damaged. */
static void compile_fde(struct unwind_module *module, const whet_cfi_section *section,
                        const whet_cfi_cie *cie, const whet_cfi_fde *fde, uint64_t pc,
                        struct rule *rule)
{
    whet_cfi_rows rows;
    whet_cfi_rows_open(&rows, section, cie, fde);
    const whet_cfi_row *row;
    do
        row = whet_cfi_rows_next(&rows);
    while (row && row->end <= pc - !rule->exact);
    const struct arch *arch = module->arch;
    if (row && arch->has_link && pc == fde->start && is_resolver(arch, section, cie, fde))
        row = whet_cfi_rows_next(&rows);
    const whet_cfi_rule *returns = row ? cfi_row_rule(row, cie->return_column) : NULL;
    bool is_pc = cie->return_column == arch->registers[REGISTER_PC].dwarf;
    if (!row || (!arch->has_link && !(returns && is_pc)))
        return;
    if (returns && returns->kind == WHET_CFI_UNDEFINED)
        rule->kind = RULE_OUTERMOST;
    else if (arch->has_link || cie->signal_frame || !compile_offsets(arch, row, rule))
        module->lacked_memory |= !compile_general(module, row, cie, pc, rule);
}

bool unwind_rule_of_lone_fde(const struct arch *arch, whet_bytes eh_frame, uint64_t offset,
                             struct rule *out)
{
    const whet_cfi_section section = {
        .file = "", .name = "", .bytes = eh_frame, .address_size = arch->word_size, .is_eh = true};
    whet_cfi_entries entries;
    whet_cfi_entry entry = {.is_cie = true};
    whet_cfi_cie cie;
    whet_cfi_fde fde;
    whet_error ignored;
    for (whet_cfi_entries_open(&entries, &section, 0); entry.is_cie;)
        if (!whet_cfi_entries_next(&entries, &entry))
            return false;
    if (!whet_cfi_read_cie(&section, entry.cie_offset, &cie, &ignored) ||
        !whet_cfi_read_fde(&section, &entry, &cie, &fde, &ignored) || offset >= fde.size)
        return false;
    fde.start = 0;
    whet_cfi_rows rows;
    whet_cfi_rows_open(&rows, &section, &cie, &fde);
    const whet_cfi_row *row;
    do
        row = whet_cfi_rows_next(&rows);
    while (row && row->end <= offset);
    return row && cfi_row_rule(row, arch->registers[REGISTER_PC].dwarf) &&
           compile_offsets(arch, row, out);
}

static uint32_t distance_into(const whet_cfi_fde *fde, uint64_t pc)
{
    return fde->size < UNKNOWN_DISTANCE ? (uint32_t)(pc - fde->start) : UNKNOWN_DISTANCE;
}

/* What .eh_frame has for an address. */
struct description {
    bool is_in_eh_frame;
    whet_cfi_cie cie;
    whet_cfi_fde fde;
};

/* Returns the rule's `function_distance`. */
static uint32_t compile_code(struct unwind_module *module, uint64_t pc,
                             const struct description *found, struct rule *rule)
{
    whet_cfi_cie cie = found->cie;
    whet_cfi_fde fde = found->fde;
    enum cfi_source source =
        found->is_in_eh_frame ? SOURCE_EH_FRAME : find_fde(module, pc - !rule->exact, &cie, &fde);
    uint32_t distance = source < SOURCE_COUNT ? distance_into(&fde, pc) : 0;
    bool is_go = module->has_go && source != SOURCE_EH_FRAME;
    if (is_go && module->arch->has_link && go_compile_linked(module, pc, rule))
        return distance;
    rule->go = is_go && !module->arch->has_link;
    /* Go's runtime preempts a goroutine by making it look as if it had called from where it was. */
    if (rule->go && !rule->returnable && !rule->exact) {
        rule->exact = rule->returnable = true;
        source = find_fde(module, pc, &cie, &fde);
    }
    if (source < SOURCE_COUNT)
        compile_fde(module, &module->sources[source].section, &cie, &fde, pc, rule);
    if (rule->go) {
        go_adapt_rule(module, pc, source < SOURCE_COUNT, rule);
    } else if (source == SOURCE_COUNT) {
        rule->kind = RULE_FRAME_POINTER;
        module->arch->infer_rule(module->binary, pc, rule);
    }
    return distance;
}

bool module_find_fde(struct unwind_module *module, uint64_t address, whet_cfi_fde *fde)
{
    whet_cfi_cie cie;
    return find_fde(module, address, &cie, fde) < SOURCE_COUNT;
}

static struct rule compile(struct unwind_module *module, uint64_t offset, bool exact)
{
    const struct elf *binary = module->binary;
    struct rule rule = {.kind = RULE_NONE, .exact = exact};
    uint64_t address;
    if (!arch_can_unwind(module->arch) || !elf_offset_to_address(binary, offset - !exact, &address))
        return rule;
    if (module->opened_count == 0)
        open_next_source(module);
    uint64_t pc = address + !exact;
    /* Neither the code nor the FDE is likely to be in the cache, so the two misses overlap. */
    __builtin_prefetch(elf_bytes_at(binary, address).data);
    struct description found = {0};
    found.is_in_eh_frame =
        fde_index_find(&module->sources[SOURCE_EH_FRAME], address, &found.cie, &found.fde);
    rule.returnable = module->arch->call_before(binary, pc).kind != BRANCH_NONE;
    uint32_t distance = UNKNOWN_DISTANCE;
    if (!module->arch->landmark(binary, pc, &rule)) {
        if (address - binary->entry < module->entry_size)
            rule.kind = RULE_OUTERMOST;
        else
            distance = compile_code(module, pc, &found, &rule);
    }
    rule.function_distance = distance & UNKNOWN_DISTANCE;
    return rule;
}

struct rule module_load_rule(struct unwind_module *module, uint64_t key)
{
    uint32_t hash = hash_pair(key, 0);
    struct table_probe probe = table_find(&module->index, hash);
    for (uint32_t id; table_next(&probe, &id);)
        if (module->rules.data[id].key == key)
            return module->rules.data[id];
    struct rule rule = compile(module, key >> 1, key & 1);
    rule.key = key;
    whet_error err; /* Without memory to keep it, the rule is compiled again when next needed. */
    if (vec_push(&module->rules, &err, rule))
        table_add(&module->index, hash, module->rules.count - 1, &err);
    return rule;
}
