/* SPDX-License-Identifier: MIT
 * Finds out what a binary has. It asks the unwinder and the DWARF reader themselves, so the answers
 * are those that a profile would get. */
#include "inspect/check.h"

#include "base/sort.h"
#include "dwarf/lookup/lookup.h"
#include "elf/symbols.h"
#include "symbolize/go/tables.h"
#include "unwind/module.h"

enum {
    BRANCHES_TO_LOOK_UP = 20000, /* Enough for a discriminator to show, if there are any. */
    MAX_CALLS_FROM_MAIN = 4,
};

struct function {
    uint64_t start, size;
    bool is_exempt; /* Start-up code or a cold part, whose frame pointer is not counted. */
};

/* What a function's instructions tell. */
struct function_scan {
    bool calls;
    bool has_frame_pointer;   /* So a frame-pointer chain leads through its calls. */
    bool needs_frame_pointer; /* Whatever the compiler's flags were. */
    uint64_t first_callee;    /* Of its direct calls and its jumps to other functions; or 0. */
};

struct checker {
    struct check *check;
    struct elf *binary, *debug_file;
    struct unwind_module *module;
    struct go_tables go;
    VEC(struct function) functions;
    VEC(uint64_t) addresses; /* Of the functions' starts and of some branches, ascending. */
    size_t stride;           /* A branch is looked up if its address is a multiple of this. */
    uint64_t main;
};

/* Whether `name` is the user's own main function, which Rust mangles in either of two ways. */
static bool is_main(enum compiler compiler, whet_bytes name)
{
    if (compiler == COMPILER_RUSTC && name.size)
        return bytes_ends_with(name, "4main") || memmem(name.data, name.size, "4main17h", 8);
    return bytes_is(name, compiler == COMPILER_GO ? "main.main" : "main");
}

static bool add_symbols(struct checker *c, struct elf *from, whet_error *err)
{
    struct elf_symbols symbols;
    if (!elf_symbols_open(from, elf_find_section_of_type(from, SHT_SYMTAB), &symbols, err))
        return false;
    for (size_t i = 0; i < symbols.count; i++) {
        struct elf_symbol symbol = elf_symbols_get(&symbols, i);
        if (symbol.type != STT_FUNC || !symbol.size || symbol.section == SHN_UNDEF)
            continue;
        whet_bytes name = bytes_until_nul(bytes_from(symbols.strings, symbol.name));
        if (is_main(c->check->compiler, name))
            c->main = symbol.value;
        struct function function = {.start = symbol.value,
                                    .size = symbol.size,
                                    .is_exempt = bytes_ends_with(name, ".cold") ||
                                                 bytes_starts_with(name, "__libc_csu_")};
        if (!vec_push(&c->functions, err, function))
            return false;
    }
    return true;
}

static bool add_go_functions(struct checker *c, whet_error *err)
{
    for (uint64_t i = 0; i < c->go.function_count; i++) {
        struct go_function f;
        if (!go_function_numbered(&c->go, i, &f))
            continue;
        c->main = is_main(COMPILER_GO, f.name) ? f.start : c->main;
        if (!vec_push(&c->functions, err,
                      (struct function){.start = f.start, .size = f.end - f.start}))
            return false;
    }
    return true;
}

static bool add_fdes(struct checker *c, whet_error *err)
{
    struct fde_index index = {0};
    fde_index_open_eh_frame(&index, c->binary);
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, &index.section, 0);
    bool ok = true;
    whet_cfi_cie cie;
    whet_cfi_fde fde;
    whet_error ignored;
    for (whet_cfi_entry entry;
         ok && index.section.bytes.size && whet_cfi_entries_next(&it, &entry);)
        if (!entry.is_cie && cfi_read_fde_at(&index.section, entry.offset, &cie, &fde, &ignored))
            ok = vec_push(&c->functions, err,
                          (struct function){.start = fde.start, .size = fde.size});
    ok = ok && (!index.lacked_memory || error_no_memory(err));
    fde_index_close(&index);
    return ok;
}

static bool find_functions(struct checker *c, whet_error *err)
{
    struct check *check = c->check;
    struct elf *named = NULL; /* The file with a full symbol table. */
    if (elf_find_section_of_type(c->binary, SHT_SYMTAB))
        named = c->binary;
    else if (c->debug_file && elf_find_section_of_type(c->debug_file, SHT_SYMTAB))
        named = c->debug_file;
    go_tables_open(&c->go, c->binary);
    if (named)
        check->symbols = named == c->binary ? CHECK_OWN_SYMBOLS : CHECK_DEBUG_FILE_SYMBOLS;
    else if (c->go.function_count)
        check->symbols = CHECK_GO_SYMBOLS;
    else if (elf_find_section(c->binary, ".gnu_debugdata"))
        check->symbols = CHECK_MINI_DEBUG_SYMBOLS;
    bool ok = named                  ? add_symbols(c, named, err)
              : c->go.function_count ? add_go_functions(c, err)
                                     : add_fdes(c, err);
    return ok && sort_by_key(c->functions.data, c->functions.count, sizeof *c->functions.data, err);
}

/* Code is given to the unwinder as if the file were mapped at 0. */
static bool find_code(void *context, uint64_t address, struct unwind_code *out)
{
    const struct checker *c = context;
    *out = (struct unwind_code){.end = c->binary->image.size, .module = c->module};
    return address < out->end;
}

/* With `lists_branches`, it also appends some of the function's branches to `c->addresses`. */
static bool scan(struct checker *c, struct function f, bool lists_branches,
                 struct function_scan *out, whet_error *err)
{
    const struct arch *arch = c->check->arch;
    const struct unwind_target target = {.find_code = find_code, .context = c, .arch = arch};
    whet_bytes code = {elf_bytes_at(c->binary, f.start).data, (size_t)f.size};
    uint64_t file_offset = (uint64_t)(code.data - c->binary->image.data);
    bool sets = false, is_followed = false;
    *out = (struct function_scan){0};
    for (size_t at = 0, size = 1; size && at + 1 < code.size; at += size) {
        struct frame_clues in = arch->read_clues(code, at);
        size = in.size;
        sets |= in.sets_frame_pointer;
        out->needs_frame_pointer |= in.needs_frame_pointer;
        out->calls |= in.is_call;
        if (!out->first_callee && at + (uint64_t)in.distance >= f.size)
            out->first_callee = f.start + at + (uint64_t)in.distance;
        /* Any call will do, since a call that grows the stack precedes the frame. */
        if (in.is_call && !is_followed && !arch->record_floats)
            is_followed =
                unwind_link_at(&target, file_offset + at + size, false) != UNWIND_LINK_OTHER;
        if (lists_branches && in.is_branch && at && (f.start + at) % c->stride == 0 &&
            !vec_push(&c->addresses, err, f.start + at))
            return false;
    }
    /* CFI does not tell whether the frame pointer points at a floating record. And without CFI, the
     * unwinder follows the frame pointer for want of anything better. */
    if (arch->record_floats)
        out->has_frame_pointer = sets;
    else if (is_followed)
        out->has_frame_pointer = sets || c->module->has_go || module_has_cfi(c->module, f.start);
    return true;
}

static bool read_function(struct checker *c, struct function f, whet_error *err)
{
    struct function_scan found;
    c->check->with_cfi += module_has_cfi(c->module, f.start);
    if (!vec_push(&c->addresses, err, f.start) || !scan(c, f, true, &found, err))
        return false;
    bool counts = found.calls && !f.is_exempt;
    c->check->callers += counts;
    c->check->with_frame_pointers += counts && found.has_frame_pointer;
    return true;
}

/* main() shows how the program's own code was built. A function that only jumps on, or that needs a
 * frame pointer anyway, shows nothing, and its callee is asked instead. */
static bool judge_own_code(struct checker *c, whet_error *err)
{
    const struct arch *arch = c->check->arch;
    uint64_t address = !c->main && arch->find_main ? arch->find_main(c->binary) : c->main;
    const struct function *functions = c->functions.data;
    for (size_t depth = 0; depth <= MAX_CALLS_FROM_MAIN; depth++) {
        size_t place = sort_count_below(functions, c->functions.count, sizeof *functions, address);
        struct function_scan found;
        if (place == c->functions.count || functions[place].start != address)
            break;
        if (!scan(c, functions[place], false, &found, err))
            return false;
        if (found.calls && !(found.has_frame_pointer && found.needs_frame_pointer)) {
            c->check->main.frame_pointer = found.has_frame_pointer ? CHECK_YES : CHECK_NO;
            break;
        }
        address = found.first_callee;
    }
    return true;
}

static bool read_functions(struct checker *c, whet_error *err)
{
    const struct elf_section *text = elf_find_section(c->binary, ".text");
    c->check->text_size = text ? text->size : 0;
    c->check->main.is_found = c->main != 0;
    c->check->main.has_cfi = c->main && module_has_cfi(c->module, c->main);
    uint64_t bytes = 0;
    size_t kept = 0;
    for (size_t i = 0; i < c->functions.count; i++) {
        struct function f = c->functions.data[i];
        const struct function *last = kept ? &c->functions.data[kept - 1] : NULL;
        f.size = MIN(f.size, elf_bytes_at(c->binary, f.start).size);
        if (!f.size || !f.start || (last && f.start - last->start < last->size))
            continue;
        bytes += f.size;
        c->check->function_bytes += text && f.start - text->address < text->size ? f.size : 0;
        if (f.start != c->binary->entry)
            c->functions.data[kept++] = f;
    }
    c->check->functions = c->functions.count = kept;
    /* A branch comes every 16 bytes or so. */
    c->stride = (size_t)(bytes / 16 / BRANCHES_TO_LOOK_UP) | 1;
    for (size_t i = 0; i < kept; i++)
        if (!read_function(c, c->functions.data[i], err))
            return false;
    return judge_own_code(c, err) && unwind_module_check(c->module, err);
}

static void read_go_lines(struct checker *c)
{
    for (size_t i = 0; i < c->functions.count; i++) {
        struct go_function f;
        uint64_t start = c->functions.data[i].start;
        bool has_lines = go_function_at(&c->go, start, &f) && f.lines;
        c->check->with_lines += has_lines;
        c->check->main.has_lines |= has_lines && start == c->main;
    }
}

static bool read_lines(struct checker *c, const struct elf_search *search, struct pool *pool,
                       const whet_warnings *warnings, whet_error *err)
{
    struct check *check = c->check;
    struct elf *described = c->debug_file ? c->debug_file : c->binary;
    if (!elf_has_dwarf(described)) {
        read_go_lines(c);
        return true;
    }
    struct dwarf_lookup *dwarf = dwarf_lookup_open(described, check->path, search, pool, err);
    if (!dwarf)
        return false;
    AUTO_FREE struct source_frames *found = heap_new(struct source_frames, c->addresses.count, err);
    bool ok = found && dwarf_lookup_addresses(dwarf, c->addresses.data, c->addresses.count, found,
                                              pool, warnings, err);
    for (size_t i = 0, f = 0; ok && i < c->addresses.count; i++) {
        bool starts = f < c->functions.count && c->functions.data[f].start == c->addresses.data[i];
        f += starts;
        bool has_lines = starts && found[i].count && found[i].frames[0].file.size;
        check->with_lines += has_lines;
        check->main.has_lines |= has_lines && c->addresses.data[i] == c->main;
        check->has_discriminators |= found[i].count && found[i].frames[0].discriminator;
    }
    dwarf_lookup_close(dwarf);
    return ok;
}

static bool read_sections(struct checker *c, const struct elf_search *search, whet_error *err)
{
    struct check *check = c->check;
    struct elf *binary = c->binary;
    whet_bytes link;
    check->build_id = build_id_format(binary->build_id);
    check->has_own_dwarf = elf_has_dwarf(binary);
    if (!elf_open_debug_file_if_needed(search, binary, check->path, &c->debug_file, err))
        return false;
    check->has_relocations = elf_find_section(binary, ".rela.text");
    check->has_probes = elf_find_section(binary, ".pseudo_probe") ||
                        (c->debug_file && elf_find_section(c->debug_file, ".pseudo_probe"));
    return elf_section_data(binary, elf_find_section(binary, ".gnu_debuglink"), &link, err) &&
           (!link.size ||
            (check->debug_link = arena_string(check->arena, bytes_until_nul(link), err))) &&
           (!c->debug_file ||
            (check->debug_file = arena_string(check->arena, bytes_of(c->debug_file->path), err))) &&
           elf_find_compiler(binary, &check->compiler, &check->compiler_version, err) &&
           (check->compiler != COMPILER_UNKNOWN || !c->debug_file ||
            elf_find_compiler(c->debug_file, &check->compiler, &check->compiler_version, err));
}

static bool is_checkable(const struct elf *elf, whet_error *err)
{
    const struct elf_section *text = NULL;
    for (size_t i = 0; i < elf->section_count; i++)
        text = bytes_is(elf->sections[i].name, ".text") ? &elf->sections[i] : text;
    if ((elf->type != ET_EXEC && elf->type != ET_DYN) || (text && text->type == SHT_NOBITS))
        return error_set(err, WHET_UNSUPPORTED, "%s: it is not a program or a shared library",
                         elf->path);
    return arch_can_unwind(arch_of_elf(elf)) ||
           error_set(err, WHET_UNSUPPORTED, "%s: its code is " ARCH_NONE_OF_OURS, elf->path);
}

bool check_binary(struct check *check, const char *path, const struct elf_search *search,
                  const whet_warnings *warnings, whet_error *err)
{
    struct checker c = {.check = check, .binary = elf_open(path, err)};
    struct pool *pool = c.binary && is_checkable(c.binary, err) ? pool_open(0, err) : NULL;
    check->path = path;
    check->arch = pool ? arch_of_elf(c.binary) : NULL;
    bool ok = pool && read_sections(&c, search, err) && find_functions(&c, err) &&
              (c.module = unwind_module_open(c.binary, path, search, err)) &&
              read_functions(&c, err) && read_lines(&c, search, pool, warnings, err);
    pool_close(pool);
    unwind_module_close(c.module);
    elf_close(c.debug_file);
    elf_close(c.binary);
    vec_free(&c.functions);
    vec_free(&c.addresses);
    return ok;
}
