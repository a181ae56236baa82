/* SPDX-License-Identifier: MIT
 * Finds vmlinux, and chooses the copy of kallsyms that can name a recorded address. Only
 * sources that have the recorded build id are used. */
#include "symbolize/module.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/setting.h"
#include "elf/search/cache.h"
#include "elf/search/store.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/kernel/module.h"

enum {
    /* kallsyms has no sizes, so the last function of a module would otherwise be endless. */
    MAX_FUNCTION_SIZE = 128 << 10,
    MODULE_ALIGNMENT = 4 << 10,
};

bool kernel_find_image(const struct elf_search *search, whet_bytes build_id,
                       struct elf_found *found, whet_error *err)
{
    static const char *const places[][2] = {
        {"/usr/lib/debug/boot/vmlinux-", ""},
        {"/usr/lib/debug/lib/modules/", "/vmlinux"},
        {"/lib/modules/", "/build/vmlinux"},
        {"/boot/vmlinux-", ""},
    };
    struct elf_search local = *search;
    local.download = false;
    const struct elf_search beside = {.symfs = search->debug_dir};
    bool ok = elf_find_debug_file_by_id(&local, build_id, found, err) &&
              (!search->debug_dir || elf_find_binary(&beside, "vmlinux", build_id, found, err));
    struct utsname system = {0};
    uname(&system);
    for (size_t i = 0; ok && i < COUNT_OF(places); i++) {
        char path[PATH_MAX];
        snprintf(path, sizeof path, "%s%s%s", places[i][0], system.release, places[i][1]);
        ok = elf_find_binary(&local, path, build_id, found, err);
    }
    return ok && (!search->download || elf_find_debug_file_by_id(search, build_id, found, err));
}

/* A list of symbols in the format of kallsyms: the running kernel's, or a saved copy. */
struct list {
    whet_bytes text;
    uint64_t slide;     /* What to add to its addresses to get the recorded ones. */
    whet_bytes module;  /* If it is not empty, only that module's symbols count. */
    byte_buffer buffer; /* Holds the text of /proc/kallsyms. Other lists are mapped. */
};

static void list_free(struct list *list)
{
    if (list->buffer.data)
        vec_free(&list->buffer);
    else
        file_unmap(list->text);
}

/* Sets `list->slide` from the kernel's anchor, or fills `why` with the reason that it cannot. */
static bool place_list(struct list *list, const char *path, const struct recorded_kernel *kernel,
                       whet_error *why)
{
    bool shows_addresses = false;
    struct kallsyms_entry entry;
    for (whet_bytes rest = list->text; kallsyms_next(&rest, &entry);) {
        shows_addresses |= entry.address != 0;
        if (entry.address && (!kernel->anchor || bytes_equal(entry.name, kernel->anchor_name))) {
            list->slide = kernel->anchor ? kernel->anchor - entry.address : 0;
            return true;
        }
    }
    if (shows_addresses)
        return error_set(why, WHET_NOT_FOUND, "%s: has no symbol %.*s", path,
                         BYTES(kernel->anchor_name));
    return error_set(why, WHET_NOT_FOUND,
                     "%s: addresses are hidden; run as root, or set the sysctls "
                     "kernel.kptr_restrict to 0 and kernel.perf_event_paranoid to 1",
                     path);
}

static bool is_code(const struct kallsyms_entry *entry)
{
    uint8_t type = entry->type | 0x20;
    return (type == 't' || type == 'w') && !bytes_is(entry->name, "_etext") &&
           !bytes_is(entry->name, "_einittext");
}

static struct symbol describe(const struct kallsyms_entry *entry, uint64_t slide)
{
    uint8_t type = entry->type | 0x20;
    uint64_t start = entry->address + slide;
    return (struct symbol){
        .start = start,
        .end = saturating_add(start, MAX_FUNCTION_SIZE),
        .name = entry->name,
        .kind = is_code(entry) ? SYMBOL_LABEL : SYMBOL_BARRIER,
        .scope = type == 'w'          ? SYMBOL_WEAK
                 : entry->type == 'T' ? SYMBOL_GLOBAL
                                      : SYMBOL_LOCAL,
    };
}

static bool is_named(const struct module_lookup *lookup)
{
    for (size_t i = 0; i < lookup->count; i++)
        if (lookup->answers[i].symbol.kind == SYMBOL_NONE)
            return false;
    return true;
}

static bool name_from_list(struct module_lookup *lookup, const struct list *list, bool with_modules,
                           whet_error *err)
{
    if (is_named(lookup))
        return true;
    CLEANUP(symbol_index_free) struct symbol_index index = {0};
    if (!symbol_index_focus(&index, lookup->addresses, lookup->count, err))
        return false;
    struct kallsyms_entry entry;
    for (whet_bytes rest = list->text; kallsyms_next(&rest, &entry);) {
        struct symbol symbol = describe(&entry, list->slide);
        bool counts = list->module.size ? kernel_module_names_equal(entry.module, list->module)
                                        : with_modules || entry.module.size == 0;
        if (counts && !symbol_index_add(&index, &symbol, err))
            return false;
    }
    if (!symbol_index_finish(&index, err))
        return false;
    for (size_t i = 0; i < lookup->count; i++) {
        struct symbol *symbol = &lookup->answers[i].symbol;
        if (symbol->kind != SYMBOL_NONE)
            continue;
        *symbol = symbol_index_find(&index, lookup->addresses[i]);
        if (!(symbol->name.data = (const uint8_t *)arena_string(&lookup->arena, symbol->name, err)))
            return false;
    }
    return true;
}

static bool is_running(const struct recorded_kernel *kernel)
{
    struct build_id running = build_id_of_running_kernel();
    return build_id_matches(build_id_bytes(&running), kernel->build_id);
}

/* If /proc/kallsyms is of no use, the list's text is empty and `why` has the reason. */
static bool read_running(struct list *list, const struct recorded_kernel *kernel, whet_error *why,
                         whet_error *err)
{
    if (!file_read(KALLSYMS_PATH, &list->buffer, err)) {
        *why = *err;
        return error_is_survivable(err);
    }
    list->text = (whet_bytes){.data = list->buffer.data, .size = list->buffer.count};
    if (!place_list(list, KALLSYMS_PATH, kernel, why))
        list->text.size = 0;
    return true;
}

/* As read_running(), unless the recorded kernel is another. */
static bool read_if_running(struct list *list, const struct recorded_kernel *kernel,
                            whet_error *why, whet_error *err)
{
    if (is_running(kernel))
        return read_running(list, kernel, why, err);
    error_set(why, WHET_NOT_FOUND,
              "kernel %s is not the one running, and neither its kallsyms nor its "
              "vmlinux was found; pass %s",
              build_id_format(kernel->build_id).digits, setting("a folder of debug files"));
    return true;
}

static bool name_from_running(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                              whet_error *why, whet_error *err)
{
    CLEANUP(list_free) struct list list = {0};
    return read_if_running(&list, kernel, why, err) &&
           (!list.text.size ||
            name_from_list(lookup, &list, list.slide == 0 && !kernel->is_image_only, err));
}

/* Maps the symbols that are saved under a build id. Their text is empty if there are none. */
static bool map_saved(struct list *list, const struct elf_search *search, whet_bytes build_id,
                      whet_error *err)
{
    char path[PATH_MAX];
    const char *caches[] = {search->cache_dir, search->other_cache_dir};
    struct elf_stored_list archived = elf_store_find(search->store, build_id, "kallsyms");
    if (archived.count)
        return elf_store_map(search->store, archived.items, &list->text, err);
    for (size_t i = 0; i < COUNT_OF(caches) && !list->text.size; i++)
        if (caches[i] && elf_cache_path(caches[i], build_id, "kallsyms", path) &&
            !file_map_if_present(path, &list->text, err))
            return false;
    return true;
}

/* As map_saved(), for the kernel. Archives may hold the lists of several boots, of which only the
 * recorded boot's has modules and BPF programs in their places. */
static bool map_saved_kernel(struct list *list, const struct elf_search *search,
                             const struct recorded_kernel *kernel, whet_error *err)
{
    struct elf_stored_list archived = elf_store_find(search->store, kernel->build_id, "kallsyms");
    for (size_t i = 1; i < archived.count; i++) {
        whet_error ignored;
        if (!elf_store_map(search->store, &archived.items[i], &list->text, err))
            return false;
        if (place_list(list, "", kernel, &ignored) && list->slide == 0)
            return true;
        file_unmap(list->text);
        list->text = (whet_bytes){0};
    }
    return map_saved(list, search, kernel->build_id, err);
}

bool kernel_copy_symbols(const struct elf_search *search, const struct recorded_kernel *kernel,
                         byte_buffer *out, whet_error *why, whet_error *err)
{
    CLEANUP(list_free) struct list running = {0};
    CLEANUP(list_free) struct list saved = {0};
    if (!read_if_running(&running, kernel, why, err) ||
        !map_saved_kernel(&saved, search, kernel, err))
        return false;
    whet_error ignored;
    bool prefers_running = running.text.size && running.slide == 0;
    bool takes_saved = !prefers_running && place_list(&saved, "", kernel, &ignored);
    whet_bytes text = takes_saved ? saved.text : running.text;
    return !text.size || buffer_append(out, text.data, text.size, err);
}

bool kernel_copy_module_symbols(const struct elf_search *search, whet_bytes build_id,
                                byte_buffer *out, whet_error *err)
{
    CLEANUP(list_free) struct list saved = {0};
    return map_saved(&saved, search, build_id, err) &&
           (!saved.text.size || buffer_append(out, saved.text.data, saved.text.size, err));
}

/* The kernel takes tens of milliseconds to print kallsyms, so the saved copy is tried first.
 * Modules come and go, so for their addresses the copy is the last resort. */
static bool name_from_copy(struct module_lookup *lookup, const struct list *copy,
                           const struct recorded_kernel *kernel, whet_error *err)
{
    if (!name_from_list(lookup, copy, false, err))
        return false;
    if (kernel->is_image_only)
        return true;
    whet_error ignored;
    if (!is_named(lookup) && !name_from_running(lookup, kernel, &ignored, err))
        return false;
    return copy->slide != 0 || name_from_list(lookup, copy, true, err);
}

bool kernel_lookup(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                   whet_error *err)
{
    if (is_named(lookup))
        return true;
    if (kernel->build_id.size == 0) {
        error_set(&lookup->absent, WHET_NOT_FOUND, "the recording lacks the kernel's build id");
        return true;
    }
    CLEANUP(list_free) struct list copy = {0};
    /* Without an anchor, nothing tells which boot a copy is from. */
    if (kernel->anchor && !map_saved_kernel(&copy, lookup->search, kernel, err))
        return false;
    whet_error ignored;
    if (copy.text.size && place_list(&copy, "", kernel, &ignored))
        return name_from_copy(lookup, &copy, kernel, err);
    return name_from_running(lookup, kernel, &lookup->absent, err);
}

/* The start address of `list->module`, whose code comes first; 0 if the list lacks the module. */
static uint64_t module_start_in(const struct list *list)
{
    uint64_t lowest = 0;
    struct kallsyms_entry entry;
    for (whet_bytes rest = list->text; kallsyms_next(&rest, &entry);)
        if (kernel_module_names_equal(entry.module, list->module) && is_code(&entry) &&
            (!lowest || entry.address < lowest))
            lowest = entry.address;
    return lowest - lowest % MODULE_ALIGNMENT;
}

/* Whether the kernel and the module are at their recorded addresses. Call place_list() first. */
static bool has_module_in_place(const struct list *list, const struct recorded_kernel *kernel,
                                const struct recorded_module *module)
{
    return kernel->anchor && list->slide == 0 && module_start_in(list) == module->start;
}

/* Uses /proc/kallsyms, and sets `*is_used`, if the recorded module is loaded. */
static bool name_from_loaded(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                             const struct recorded_module *module, bool *is_used, whet_error *err)
{
    CLEANUP(list_free) struct list list = {.module = kernel_module_name(module->path)};
    struct build_id loaded;
    if (!kernel_module_loaded_id(list.module, &loaded, err))
        return false;
    bool by_id = module->build_id.size != 0;
    if (by_id ? !build_id_matches(build_id_bytes(&loaded), module->build_id) : !is_running(kernel))
        return true;
    whet_error ignored;
    if (!read_running(&list, kernel, &ignored, err))
        return false;
    uint64_t start = module_start_in(&list);
    *is_used = start && (by_id || has_module_in_place(&list, kernel, module));
    list.slide = module->start - start;
    return !*is_used || name_from_list(lookup, &list, true, err);
}

bool kernel_lookup_in_module(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                             const struct recorded_module *module, whet_error *err)
{
    if (is_named(lookup))
        return true;
    whet_bytes name = kernel_module_name(module->path);

    CLEANUP(list_free) struct list offsets = {.slide = module->start, .module = name};
    if (!map_saved(&offsets, lookup->search, module->build_id, err))
        return false;
    if (offsets.text.size)
        return name_from_list(lookup, &offsets, true, err);

    bool is_used = false;
    if (!name_from_loaded(lookup, kernel, module, &is_used, err))
        return false;
    if (is_used)
        return true;

    CLEANUP(list_free) struct list same_boot = {.module = name};
    whet_error ignored;
    if (!map_saved_kernel(&same_boot, lookup->search, kernel, err))
        return false;
    if (place_list(&same_boot, "", kernel, &ignored) &&
        has_module_in_place(&same_boot, kernel, module))
        return name_from_list(lookup, &same_boot, true, err);
    error_set(&lookup->absent, WHET_NOT_FOUND,
              "the module %.*s is not loaded as it was, and neither its symbols nor a .ko "
              "file with its build id was found; pass %s or %s",
              BYTES(name), setting("a root folder for recorded paths"),
              setting("a folder of debug files"));
    return true;
}
