/* SPDX-License-Identifier: MIT
 * Lists the hot functions of each kind of profile, and looks for them in what the build left. */
#include "pgo/staleness.h"

#include "base/file.h"
#include "base/file_list.h"
#include "base/scan.h"
#include "dwarf/read/constants.h"
#include "elf/symbols.h"
#include "feedback/llvm/file.h"
#include "feedback/names.h"
#include "feedback/print/counters.h"
#include "feedback/reconstruct/reconstruct.h"
#include "formats/load.h"
#include "symbolize/names/demangle.h"
#include "whet/dwarf.h"

#define COVERED_SHARE 0.999

enum {
    MOST_FUNCTIONS = 2000,
    MOST_NAME_BYTES = 48 << 10, /* The names go into one variable of the environment. */
};

static bool add_weight(struct staleness *s, whet_bytes name, double weight, uint64_t checksum,
                       whet_error *err)
{
    uint32_t id;
    if (!strings_intern(&s->names, name, &id, err) ||
        !vec_extend(&s->functions, (size_t)id + 1, err))
        return false;
    struct hot_function *function = &s->functions.data[id];
    function->name = id;
    function->weight += id ? weight : 0;
    function->checksum = checksum;
    function->namesakes = s->asks_compiler ? function->namesakes + 1 : 1;
    return true;
}

/* A static function's name may have its file in front, up to a semicolon. */
static whet_bytes symbol_of(whet_bytes name)
{
    while (scan_past(&name, ";"))
        continue;
    return name;
}

/* "FILE;SYMBOL", or the symbol alone without a file. It lasts until `scratch` is used again. */
static bool join(whet_bytes file, whet_bytes symbol, byte_buffer *scratch, whet_bytes *out,
                 whet_error *err)
{
    scratch->count = 0;
    bool ok = (!file.size || (buffer_append(scratch, file.data, file.size, err) &&
                              vec_push(scratch, err, ';'))) &&
              buffer_append(scratch, symbol.data, symbol.size, err);
    *out = (whet_bytes){.data = scratch->data, .size = scratch->count};
    return ok;
}

/* "parse" for the counts or the dump of obj/parse.o, in whichever checkout. */
static whet_bytes object_of(whet_bytes path)
{
    path = bytes_basename(path);
    while (scan_past(&path, "#"))
        continue;
    const uint8_t *dot = path.size ? memrchr(path.data, '.', path.size) : NULL;
    return (whet_bytes){.data = path.data, .size = dot ? (size_t)(dot - path.data) : path.size};
}

static bool read_counts(struct staleness *s, const char *path, bool is_gcc, whet_error *err)
{
    CLEANUP(counted_free) struct counted_list list = {0};
    AUTO_FREE byte_buffer text = {0};
    bool ok = is_gcc
                  ? counted_add_folder(&list, path, NULL, err)
                  : file_read(path, &text, err) &&
                        counted_add_llvm(&list, (whet_bytes){.data = text.data, .size = text.count},
                                         path, err);
    for (size_t i = 0; ok && i < list.functions.count; i++) {
        const struct counted_function *function = &list.functions.data[i];
        whet_bytes name;
        ok = function->is_second_pass || !function->name.size ||
             (join(object_of(function->file), function->name, &text, &name, err) &&
              add_weight(s, name, (double)function->total, 0, err));
    }
    return ok;
}

static bool add_body(struct staleness *s, const struct feedback *f,
                     const struct feedback_body *body, whet_error *err)
{
    double own = 0;
    for (size_t i = 0; i < body->lines.count; i++)
        own += (double)body->lines.data[i].count;
    bool ok = add_weight(s, symbol_of(feedback_name(f, body->name)), own, body->checksum, err);
    for (size_t i = 0; ok && i < body->callees.count; i++)
        ok = add_body(s, f, body->callees.data[i].body, err);
    return ok;
}

static bool read_sample_profile(struct staleness *s, const char *path, whet_error *err)
{
    CLEANUP(input_close_scoped) struct input *in = input_open(path, err);
    CLEANUP(feedback_close_scoped)
    struct feedback_file *file = in ? feedback_open_to_print(in, err) : NULL;
    bool ok = file && feedback_load(file, err);
    for (size_t i = 0;
         ok && !feedback_is_hashed(&file->profile) && i < file->profile.functions.count; i++)
        ok = add_body(s, &file->profile, &file->profile.functions.data[i]->body, err);
    return ok;
}

static bool read_pprof(struct staleness *s, const char *path, whet_error *err)
{
    struct profile *p = profile_open(err);
    bool ok = p && profile_load(p, (char *const *)&path, 1,
                                &(struct load_options){.inline_frames = true}, err);
    for (size_t i = 0; ok && i < p->samples.count; i++) {
        const struct profile_sample *sample = &p->samples.data[i];
        const struct profile_location *leaf =
            &p->locations.data[p->stacks.data[sample->stack].location];
        if (!sample->stack || !leaf->frame_count)
            continue;
        const struct profile_frame *frame = &p->frames.data[leaf->first_frame];
        const struct profile_function *function = &p->functions.data[frame->function];
        /* The training command ran other code too, such as a shell's. */
        if (!bytes_ends_with(profile_string(p, frame->file), ".go"))
            continue;
        ok = add_weight(s, profile_string(p, function->system_name ?: function->name),
                        (double)sample->weight, 0, err);
    }
    profile_close(p);
    return ok;
}

static int hottest_first(const void *left, const void *right)
{
    const struct hot_function *a = left, *b = right;
    return COMPARE(b->weight, a->weight) ?: COMPARE(a->name, b->name);
}

static double total_weight(const struct staleness *s)
{
    double total = 0;
    for (size_t i = 0; i < s->functions.count; i++)
        total += s->functions.data[i].weight;
    return total;
}

static void keep_hottest(struct staleness *s)
{
    double total = total_weight(s), covered = 0;
    size_t kept = 0, bytes = 0;
    vec_sort(&s->functions, hottest_first);
    for (;
         kept < MIN(s->functions.count, (size_t)MOST_FUNCTIONS) && covered < COVERED_SHARE * total;
         kept++) {
        covered += s->functions.data[kept].weight;
        if ((bytes += strings_get(&s->names, s->functions.data[kept].name).size + 1) >
            MOST_NAME_BYTES)
            break;
    }
    s->functions.count = kept;
}

/* A name that would break the list of flags is left out, and so is not judged. */
static bool ask_llvm(struct staleness *s, struct loop *loop, struct build_flags *flags,
                     whet_error *err)
{
    AUTO_FREE byte_buffer list = {0};
    size_t kept = 0;
    for (size_t i = 0; i < s->functions.count; i++) {
        whet_bytes name = symbol_of(strings_get(&s->names, s->functions.data[i].name));
        if (strspn((const char *)name.data, STEPS_PLAIN "$") < name.size)
            continue;
        s->functions.data[kept++] = s->functions.data[i];
        if (!buffer_append(&list, name.data, name.size, err) || !vec_push(&list, err, ','))
            return false;
    }
    if (!(s->functions.count = kept))
        return true;
    list.data[list.count - 1] = '\0';
    flags->compile = steps_text(&loop->steps, "%s%s", flags->compile,
                                flags_for_printing(&loop->toolchain, &loop->steps, "pgo-instr-use",
                                                   (const char *)list.data));
    return true;
}

bool staleness_prepare(struct staleness *s, struct loop *loop, enum feedback_source source,
                       const char *profile, struct build_flags *flags, whet_error *err)
{
    const struct toolchain *t = &loop->toolchain;
    bool is_counts = source != SOURCE_SAMPLE_PROFILE;
    s->asks_compiler = is_counts && toolchain_has_graphs(t);
    if (!(t->compiler == COMPILER_GO ? read_pprof(s, profile, err)
          : is_counts                ? read_counts(s, profile, t->compiler == COMPILER_GCC, err)
                                     : read_sample_profile(s, profile, err)))
        return false;
    keep_hottest(s);
    if (!s->asks_compiler)
        return true;
    flags->report = GCC_REPORT_USE;
    return t->compiler == COMPILER_GCC || ask_llvm(s, loop, flags, err);
}

struct report_reader {
    struct staleness *staleness;
    uint32_t *by_name; /* For each name, its place among the functions plus one. */
    byte_buffer scratch;
    whet_error *err;
};

static bool note_match(struct report_reader *r, whet_bytes file, whet_bytes symbol)
{
    whet_bytes name;
    if (!join(file, symbol, &r->scratch, &name, r->err))
        return false;
    uint32_t place = r->by_name[strings_find(&r->staleness->names, name)];
    if (place)
        r->staleness->functions.data[place - 1].matches++;
    return true;
}

/* A function that LLVM found counts for has its entry count attached. */
static bool read_llvm_report(struct report_reader *r, whet_bytes text)
{
    whet_bytes file = text;
    file = scan_past(&file, "\nsource_filename = \"") ? bytes_basename(text_until(file, "\""))
                                                      : (whet_bytes){0};
    while (scan_past(&text, "\ndefine ")) {
        whet_bytes line = text_until(text, "\n"), rest = line;
        bool is_static =
            bytes_starts_with(line, "internal ") || bytes_starts_with(line, "private ");
        if (!scan_past(&rest, " !prof !") || !scan_past(&line, " @"))
            continue;
        whet_bytes symbol = scan_text(&line, "\"") ? text_until(line, "\"") : text_until(line, "(");
        if (!note_match(r, is_static ? file : (whet_bytes){0}, symbol))
            return false;
    }
    return true;
}

static bool read_gcc_report(struct report_reader *r, whet_bytes object, whet_bytes text)
{
    whet_bytes symbol = {0};
    while (text.size) {
        whet_bytes line = scan_line(&text);
        if (scan_text(&line, ";; Function ")) {
            symbol = text_until(line, ", funcdef_no=");
            while (scan_past(&symbol, " ("))
                continue;
        } else if (bytes_starts_with(line, " Profile feedback for function is available") &&
                   !note_match(r, object, symbol)) {
            return false;
        }
    }
    return true;
}

static bool judge_by_reports(struct staleness *s, struct loop *loop, whet_error *err)
{
    bool is_gcc = loop->toolchain.compiler == COMPILER_GCC;
    CLEANUP(file_list_free) struct file_list files = {0};
    AUTO_FREE uint32_t *by_name = heap_new(uint32_t, strings_count(&s->names), err);
    struct report_reader r = {.staleness = s, .by_name = by_name, .err = err};
    bool ok = by_name && file_list_under(steps_path(&loop->steps, TOOLCHAIN_GRAPHS),
                                         is_gcc ? RECONSTRUCT_DUMP_SUFFIX : ".ll", &files, err);
    for (size_t i = 0; ok && i < s->functions.count; i++)
        by_name[s->functions.data[i].name] = (uint32_t)i + 1;
    for (size_t i = 0; ok && i < files.paths.count; i++) {
        whet_bytes text = {0};
        ok = file_map(files.paths.data[i], &text, err) &&
             (is_gcc ? read_gcc_report(&r, object_of(bytes_of(files.paths.data[i])), text)
                     : read_llvm_report(&r, text));
        file_unmap(text);
    }
    vec_free(&r.scratch);
    if (!ok)
        return false;
    loop->result.fit.test = PGO_FIT_BY_BRANCHES;
    return true;
}

/* Compilers and linkers let one name be the end of another, so only a whole name counts. */
static bool note_debug_names(const whet_dwarf_unit *unit, struct strings *names, whet_error *err)
{
    whet_dwarf_entries it;
    whet_dwarf_entries_open(&it, unit, 0);
    for (whet_dwarf_entry entry; whet_dwarf_entries_next(&it, &entry);) {
        whet_dwarf_attribute attribute;
        while (entry.tag == DW_TAG_subprogram &&
               whet_dwarf_entries_next_attribute(&it, &attribute)) {
            whet_bytes name;
            uint32_t id;
            bool is_name = attribute.name == DW_AT_name || attribute.name == DW_AT_linkage_name ||
                           attribute.name == DW_AT_MIPS_linkage_name;
            if (is_name && whet_dwarf_unit_string(unit, &attribute, &name, &(whet_error){0}) &&
                !strings_intern(names, name, &id, err))
                return false;
        }
    }
    return whet_dwarf_entries_check(&it, err);
}

/* The names of the functions in debug info, inlined ones too, and of the symbols. */
static bool list_names(struct elf *elf, struct strings *names, whet_error *err)
{
    whet_dwarf *dwarf = whet_dwarf_open(elf->path, err);
    whet_dwarf_unit *unit = dwarf ? whet_dwarf_unit_new(dwarf, err) : NULL;
    bool ok = unit != NULL;
    for (whet_dwarf_unit_header header = {0};
         ok && header.end_offset < whet_dwarf_get_section(dwarf, WHET_DEBUG_INFO).bytes.size;)
        ok = whet_dwarf_unit_read(unit, WHET_DEBUG_INFO, header.end_offset, &header, err) &&
             note_debug_names(unit, names, err);
    whet_dwarf_unit_free(unit);
    whet_dwarf_close(dwarf);
    struct elf_symbols symbols;
    ok = ok && elf_symbols_open(elf, elf_find_section(elf, ".symtab"), &symbols, err);
    for (size_t i = 0; ok && i < symbols.count; i++) {
        whet_bytes name = elf_symbols_name_onward(&symbols, elf_symbols_get(&symbols, i).name);
        ok = strings_intern(names, bytes_until_nul(name), &(uint32_t){0}, err);
    }
    return ok;
}

/* Go's names lie one after another, each with a NUL after it. */
static bool has_go_name(whet_bytes table, whet_bytes name)
{
    for (const uint8_t *at;
         table.size && (at = memmem(table.data, table.size, name.data, name.size + 1));) {
        if (at > table.data && !at[-1])
            return true;
        table = bytes_from(table, (size_t)(at - table.data) + name.size);
    }
    return false;
}

static bool judge_by_binary(struct staleness *s, struct elf *elf, struct pgo_fit *fit,
                            whet_error *err)
{
    bool has_probes = s->functions.data[0].checksum;
    const struct elf_section *section =
        elf_find_section(elf, has_probes ? ".pseudo_probe_desc" : ".gopclntab");
    /* A table of symbols alone lacks the functions that were inlined. */
    if (!section && (has_probes || !elf_find_section(elf, ".debug_str")))
        return true;
    fit->test = has_probes ? PGO_FIT_BY_BRANCHES : PGO_FIT_BY_NAMES;
    CLEANUP(strings_free) struct strings names = {0};
    whet_bytes table = {0};
    if (!(section ? elf_section_data(elf, section, &table, err) : list_names(elf, &names, err)))
        return false;
    for (size_t i = 0; (!section || table.size) && i < s->functions.count; i++) {
        struct hot_function *function = &s->functions.data[i];
        whet_bytes name = symbol_of(strings_get(&s->names, function->name));
        const uint64_t description[] = {name_md5(name), function->checksum};
        if (!section)
            function->matches += strings_find(&names, name) != 0;
        else if (has_probes)
            function->matches += !!memmem(table.data, table.size, description, sizeof description);
        else
            function->matches += has_go_name(table, name);
    }
    return true;
}

static bool judge_by_binaries(struct staleness *s, struct loop *loop, whet_error *err)
{
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&loop->products->tree);
    for (struct tree_file file; tree_walk_next(&walk, &file);) {
        struct elf_found found = {0};
        if (tree_has_time(file.about, PRODUCTS_OLD_TIME) ||
            !products_was_written(loop->products, file) || tree_kind_of(file) < TREE_LIBRARY)
            continue;
        if (!elf_open_if_usable(file.path, &found, err))
            return false;
        CLEANUP(elf_close_scoped) struct elf *elf = found.elf;
        if (elf && !judge_by_binary(s, elf, &loop->result.fit, err))
            return false;
    }
    return tree_walk_check(&walk, err);
}

bool staleness_judge(struct staleness *s, struct loop *loop, whet_error *err)
{
    struct pgo_fit *fit = &loop->result.fit;
    AUTO_FREE byte_buffer scratch = {0};
    if (!s->functions.count)
        return true;
    if (!(s->asks_compiler ? judge_by_reports : judge_by_binaries)(s, loop, err))
        return false;
    double total = total_weight(s);
    for (size_t i = 0; fit->test != PGO_FIT_UNKNOWN && i < s->functions.count; i++) {
        const struct hot_function *function = &s->functions.data[i];
        whet_bytes name;
        bool matches = function->matches >= function->namesakes;
        if (matches)
            fit->share += function->weight / total;
        if (matches || fit->stale_count++ >= PGO_MAX_STALE)
            continue;
        if (!demangle(symbol_of(strings_get(&s->names, function->name)), &scratch, &name, err))
            return false;
        fit->stale[fit->stale_count - 1] =
            (struct pgo_stale_function){.name = steps_text(&loop->steps, "%.*s", BYTES(name)),
                                        .share = function->weight / total};
    }
    return true;
}

void staleness_free(struct staleness *s)
{
    strings_free(&s->names);
    vec_free(&s->functions);
}
