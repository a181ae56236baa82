/* SPDX-License-Identifier: MIT
 * Finds vmlinux, and reads kallsyms: lines of address, nm's type letter, name and, after a tab, the
 * module. */
#include "symbolize/kernel.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "elf/build_id.h"
#include "elf/cache.h"
#include "symbolize/fields.h"

#define KALLSYMS "/proc/kallsyms"

enum {
    /* kallsyms has no sizes, so the last function of a module would otherwise be endless. */
    MAX_FUNCTION_SIZE = 128 << 10,
};

static bool is_missing(const struct elf *image, const whet_error *err)
{
    return !image && err->status != WHET_NO_MEMORY;
}

static struct elf *find_image(whet_bytes build_id, const struct elf_search *search, whet_error *err)
{
    static const char *const places[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
        {"/boot/vmlinux-", ""},
    };
    struct elf_search local = *search;
    local.download = false;
    struct elf *image = elf_find_debug_file_by_id(&local, build_id, err);
    char path[PATH_MAX];
    if (is_missing(image, err) && search->debug_dir) {
        const struct elf_search beside = {.symfs = search->debug_dir};
        image = elf_find_binary(&beside, "vmlinux", build_id, err);
    }
    struct utsname system = {0};
    uname(&system);
    for (size_t i = 0; i < COUNT_OF(places) && is_missing(image, err); i++) {
        snprintf(path, sizeof path, "%s%s%s", places[i][0], system.release, places[i][1]);
        image = elf_find_binary(&local, path, build_id, err);
    }
    return is_missing(image, err) && search->download
               ? elf_find_debug_file_by_id(search, build_id, err)
               : image;
}

whet_symbolizer *kernel_open_image(const struct recorded_kernel *kernel,
                                   const struct symbolizer_setup *setup, uint64_t *slide,
                                   whet_error *err)
{
    struct elf *image = NULL;
    if (kernel->build_id.size && kernel->anchor &&
        !(image = find_image(kernel->build_id, &setup->search, err)) &&
        err->status == WHET_NO_MEMORY)
        return NULL;
    whet_symbolizer *symbolizer = NULL;
    if (image && !(symbolizer = symbolizer_open(image, image->path, setup, err)))
        return NULL;
    uint64_t linked;
    if (symbolizer && symbolizer_find_symbol(symbolizer, kernel->anchor_name, &linked)) {
        *slide = kernel->anchor - linked;
        return symbolizer;
    }
    whet_symbolizer_close(symbolizer);
    error_set(err, WHET_NOT_FOUND, "no vmlinux matches the recorded kernel");
    return NULL;
}

struct entry {
    uint64_t address;
    uint8_t type;
    whet_bytes name;
    bool in_module; /* Or in BPF or other code that the kernel placed while running. */
};

static bool next_entry(whet_bytes *rest, struct entry *entry)
{
    while (rest->size) {
        whet_bytes line = fields_take_line(rest);
        if (!fields_take_hex(&line, &entry->address) || line.size < 3)
            continue;
        entry->type = line.data[0];
        entry->name = bytes_from(line, 2);
        const uint8_t *tab = line.data[line.size - 1] == ']'
                                 ? memchr(entry->name.data, '\t', entry->name.size)
                                 : NULL;
        entry->in_module = tab != NULL;
        if (tab)
            entry->name.size = (size_t)(tab - entry->name.data);
        return true;
    }
    return false;
}

/* One copy of kallsyms. */
struct list {
    whet_bytes text;
    uint64_t slide; /* What to add to its addresses to get the recorded ones. */
};

/* Sets the slide, or says why the list is of no use. */
static bool place_list(struct list *list, const char *path, const struct recorded_kernel *kernel,
                       whet_error *err)
{
    bool shows_addresses = false;
    struct entry entry;
    for (whet_bytes rest = list->text; next_entry(&rest, &entry);) {
        shows_addresses |= entry.address != 0;
        if (entry.address && (!kernel->anchor || bytes_equal(entry.name, kernel->anchor_name))) {
            list->slide = kernel->anchor ? kernel->anchor - entry.address : 0;
            return true;
        }
    }
    if (shows_addresses)
        return error_set(err, WHET_NOT_FOUND, "%s: has no symbol %.*s", path,
                         BYTES(kernel->anchor_name));
    return error_set(err, WHET_NOT_FOUND,
                     "%s: addresses are hidden; run as root, or set the sysctls "
                     "kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1",
                     path);
}

static struct symbol describe(const struct entry *entry, uint64_t slide)
{
    uint8_t type = entry->type | 0x20;
    bool is_code = (type == 't' || type == 'w') && !bytes_is(entry->name, "_etext") &&
                   !bytes_is(entry->name, "_einittext");
    uint64_t start = entry->address + slide;
    return (struct symbol){
        .start = start,
        .end = saturating_add(start, MAX_FUNCTION_SIZE),
        .name = entry->name,
        .kind = is_code ? SYMBOL_LABEL : SYMBOL_BARRIER,
        .scope = type == 'w'          ? SYMBOL_WEAK
                 : entry->type == 'T' ? SYMBOL_GLOBAL
                                      : SYMBOL_LOCAL,
    };
}

struct batch {
    const uint64_t *addresses;
    size_t count;
    struct answer *answers;
    struct arena *arena;
};

static bool is_named(const struct batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->answers[i].symbol.kind == SYMBOL_NONE)
            return false;
    return true;
}

static bool name_from_list(const struct batch *batch, const struct list *list, bool with_modules,
                           whet_error *err)
{
    if (is_named(batch))
        return true;
    CLEANUP(symbol_index_free) struct symbol_index index = {0};
    if (!symbol_index_focus(&index, batch->addresses, batch->count, err))
        return false;
    struct entry entry;
    for (whet_bytes rest = list->text; next_entry(&rest, &entry);) {
        struct symbol symbol = describe(&entry, list->slide);
        if ((with_modules || !entry.in_module) && !symbol_index_add(&index, &symbol, err))
            return false;
    }
    if (!symbol_index_finish(&index, err))
        return false;
    for (size_t i = 0; i < batch->count; i++) {
        struct symbol *symbol = &batch->answers[i].symbol;
        if (symbol->kind != SYMBOL_NONE)
            continue;
        *symbol = symbol_index_find(&index, batch->addresses[i]);
        if (!(symbol->name.data = (const uint8_t *)arena_string(batch->arena, symbol->name, err)))
            return false;
    }
    return true;
}

static bool name_from_running(const struct batch *batch, const struct recorded_kernel *kernel,
                              whet_error *err)
{
    struct build_id running = build_id_of_running_kernel();
    if (!build_id_matches(build_id_bytes(&running), kernel->build_id))
        return error_set(err, WHET_NOT_FOUND,
                         "kernel %s is not the one running, and neither its kallsyms nor its "
                         "vmlinux was found; pass --debug-dir",
                         build_id_format(kernel->build_id).digits);
    byte_buffer text = {0};
    bool ok = file_read(KALLSYMS, &text, err);
    struct list list = {{text.data, text.count}, 0};
    ok = ok && place_list(&list, KALLSYMS, kernel, err) &&
         name_from_list(batch, &list, list.slide == 0, err);
    vec_free(&text);
    return ok;
}

/* The kernel takes tens of milliseconds to print kallsyms, so the copy names what it can. Modules
 * come and go, so for them the copy is the last resort. */
static bool name_from_copy(const struct batch *batch, const struct list *copy,
                           const struct recorded_kernel *kernel, whet_error *err)
{
    if (!name_from_list(batch, copy, false, err))
        return false;
    if (!is_named(batch) && !name_from_running(batch, kernel, err) && err->status == WHET_NO_MEMORY)
        return false;
    return copy->slide != 0 || name_from_list(batch, copy, true, err);
}

bool kernel_lookup(const struct recorded_kernel *kernel, const struct elf_search *search,
                   const uint64_t *addresses, size_t count, struct answer *answers,
                   struct arena *arena, whet_error *err)
{
    const struct batch batch = {addresses, count, answers, arena};
    if (is_named(&batch))
        return true;
    if (kernel->build_id.size == 0)
        return error_set(err, WHET_NOT_FOUND, "the recording lacks the kernel's build id");
    char path[PATH_MAX];
    struct list copy = {0};
    /* Without an anchor, nothing tells which boot a copy is from. */
    bool may_have_copy = kernel->anchor && search->cache_dir &&
                         elf_cache_path(search->cache_dir, kernel->build_id, "kallsyms", path);
    if (may_have_copy && !file_map(path, &copy.text, err) && err->status == WHET_NO_MEMORY)
        return false;
    bool has_copy = copy.text.size && place_list(&copy, path, kernel, err);
    bool ok = has_copy ? name_from_copy(&batch, &copy, kernel, err)
                       : name_from_running(&batch, kernel, err);
    file_unmap(copy.text);
    return ok;
}
