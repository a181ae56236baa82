/* SPDX-License-Identifier: MIT
 * Finds vmlinux, and chooses the copy of kallsyms that can name a recorded address. */
#include "symbolize/kernel/kernel.h"

#include <stdio.h>
#include <sys/utsname.h>

#include "base/file.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "elf/search/cache.h"
#include "symbolize/kernel/kallsyms.h"
#include "symbolize/kernel/module.h"

enum {
    /* kallsyms has no sizes, so the last function of a module would otherwise be endless. */
    MAX_FUNCTION_SIZE = 128 << 10,
    MODULE_ALIGNMENT = 4 << 10,
};

static bool find_image(whet_bytes build_id, const struct elf_search *search,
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

bool kernel_open_image(const struct recorded_kernel *kernel, const struct symbolizer_setup *setup,
                       whet_symbolizer **out, uint64_t *slide, whet_error *err)
{
    *out = NULL;
    struct elf_found image = {0};
    if (kernel->build_id.size && kernel->anchor &&
        !find_image(kernel->build_id, &setup->search, &image, err))
        return false;
    if (!image.elf)
        return true;
    if (!(*out = symbolizer_open(image.elf, image.elf->path, setup, err)))
        return false;
    uint64_t linked;
    if (symbolizer_find_symbol(*out, kernel->anchor_name, &linked)) {
        *slide = kernel->anchor - linked;
    } else {
        whet_symbolizer_close(*out);
        *out = NULL;
    }
    return true;
}

/* One copy of kallsyms. */
struct list {
    whet_bytes text;
    uint64_t slide;    /* What to add to its addresses to get the recorded ones. */
    whet_bytes module; /* If it is not empty, only that module's symbols count. */
};

/* Sets the slide, or says why the list is of no use. */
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

static bool is_named(const struct kernel_batch *batch)
{
    for (size_t i = 0; i < batch->count; i++)
        if (batch->answers[i].symbol.kind == SYMBOL_NONE)
            return false;
    return true;
}

static bool name_from_list(const struct kernel_batch *batch, const struct list *list,
                           bool with_modules, whet_error *err)
{
    if (is_named(batch))
        return true;
    CLEANUP(symbol_index_free) struct symbol_index index = {0};
    if (!symbol_index_focus(&index, batch->addresses, batch->count, err))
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

static bool is_running(const struct recorded_kernel *kernel)
{
    struct build_id running = build_id_of_running_kernel();
    return build_id_matches(build_id_bytes(&running), kernel->build_id);
}

/* If /proc/kallsyms is of no use, the list's text is empty and `why` has the reason. */
static bool read_running(struct list *list, byte_buffer *text, const struct recorded_kernel *kernel,
                         whet_error *why, whet_error *err)
{
    if (!file_read(KALLSYMS_PATH, text, err)) {
        *why = *err;
        return error_is_survivable(err);
    }
    list->text = (whet_bytes){.data = text->data, .size = text->count};
    if (!place_list(list, KALLSYMS_PATH, kernel, why))
        list->text.size = 0;
    return true;
}

static bool name_from_running(const struct kernel_batch *batch,
                              const struct recorded_kernel *kernel, whet_error *why,
                              whet_error *err)
{
    if (!is_running(kernel)) {
        error_set(why, WHET_NOT_FOUND,
                  "kernel %s is not the one running, and neither its kallsyms nor its "
                  "vmlinux was found; pass %s",
                  build_id_format(kernel->build_id).digits, setting("a folder of debug files"));
        return true;
    }
    byte_buffer text = {0};
    struct list list = {0};
    bool ok = read_running(&list, &text, kernel, why, err) &&
              (!list.text.size ||
               name_from_list(batch, &list, list.slide == 0 && !kernel->is_image_only, err));
    vec_free(&text);
    return ok;
}

/* Maps the symbols that are saved under a build id. Their text is empty if there are none. */
static bool map_saved(struct list *list, const struct elf_search *search, whet_bytes build_id,
                      whet_error *err)
{
    char path[PATH_MAX];
    const char *caches[] = {search->cache_dir, search->other_cache_dir};
    for (size_t i = 0; i < COUNT_OF(caches) && !list->text.size; i++)
        if (caches[i] && elf_cache_path(caches[i], build_id, "kallsyms", path) &&
            !file_map_if_present(path, &list->text, err))
            return false;
    return true;
}

/* The kernel takes tens of milliseconds to print kallsyms, so the copy names what it can. Modules
 * come and go, so for them the copy is the last resort. */
static bool name_from_copy(const struct kernel_batch *batch, const struct list *copy,
                           const struct recorded_kernel *kernel, whet_error *err)
{
    if (!name_from_list(batch, copy, false, err))
        return false;
    if (kernel->is_image_only)
        return true;
    whet_error ignored;
    if (!is_named(batch) && !name_from_running(batch, kernel, &ignored, err))
        return false;
    return copy->slide != 0 || name_from_list(batch, copy, true, err);
}

bool kernel_lookup(const struct recorded_kernel *kernel, struct kernel_batch batch, whet_error *err)
{
    if (is_named(&batch))
        return true;
    if (kernel->build_id.size == 0) {
        error_set(batch.absent, WHET_NOT_FOUND, "the recording lacks the kernel's build id");
        return true;
    }
    struct list copy = {0};
    /* Without an anchor, nothing tells which boot a copy is from. */
    if (kernel->anchor && !map_saved(&copy, batch.search, kernel->build_id, err))
        return false;
    whet_error ignored;
    bool has_copy = copy.text.size && place_list(&copy, "", kernel, &ignored);
    bool ok = has_copy ? name_from_copy(&batch, &copy, kernel, err)
                       : name_from_running(&batch, kernel, batch.absent, err);
    file_unmap(copy.text);
    return ok;
}

/* Where the list has its module, whose code comes first; 0 if it lacks the module. */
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

/* `list` has been placed. */
static bool has_module_in_place(const struct list *list, const struct recorded_kernel *kernel,
                                const struct recorded_module *module)
{
    return kernel->anchor && list->slide == 0 && module_start_in(list) == module->start;
}

/* Each source sets `*is_used` if it is of the module, and fails only for a lack of memory. */
typedef bool module_source(const struct kernel_batch *batch, const struct recorded_kernel *kernel,
                           const struct recorded_module *module, bool *is_used, whet_error *err);

static bool name_from_saved_offsets(const struct kernel_batch *batch,
                                    const struct recorded_kernel *kernel,
                                    const struct recorded_module *module, bool *is_used,
                                    whet_error *err)
{
    (void)kernel;
    struct list list = {.slide = module->start, .module = kernel_module_name(module->path)};
    bool ok = map_saved(&list, batch->search, module->build_id, err);
    *is_used = list.text.size != 0;
    ok = ok && (!*is_used || name_from_list(batch, &list, true, err));
    file_unmap(list.text);
    return ok;
}

static bool name_from_loaded(const struct kernel_batch *batch, const struct recorded_kernel *kernel,
                             const struct recorded_module *module, bool *is_used, whet_error *err)
{
    struct list list = {.module = kernel_module_name(module->path)};
    struct build_id loaded;
    if (!kernel_module_loaded_id(list.module, &loaded, err))
        return false;
    bool by_id = module->build_id.size != 0;
    if (by_id ? !build_id_matches(build_id_bytes(&loaded), module->build_id) : !is_running(kernel))
        return true;
    byte_buffer text = {0};
    whet_error ignored;
    bool ok = read_running(&list, &text, kernel, &ignored, err);
    uint64_t start = module_start_in(&list);
    *is_used = start && (by_id || has_module_in_place(&list, kernel, module));
    list.slide = module->start - start;
    ok = ok && (!*is_used || name_from_list(batch, &list, true, err));
    vec_free(&text);
    return ok;
}

static bool name_from_same_boot(const struct kernel_batch *batch,
                                const struct recorded_kernel *kernel,
                                const struct recorded_module *module, bool *is_used,
                                whet_error *err)
{
    struct list copy = {.module = kernel_module_name(module->path)};
    if (!map_saved(&copy, batch->search, kernel->build_id, err))
        return false;
    whet_error ignored;
    *is_used =
        place_list(&copy, "", kernel, &ignored) && has_module_in_place(&copy, kernel, module);
    bool ok = !*is_used || name_from_list(batch, &copy, true, err);
    file_unmap(copy.text);
    return ok;
}

bool kernel_lookup_in_module(const struct recorded_kernel *kernel,
                             const struct recorded_module *module, struct kernel_batch batch,
                             whet_error *err)
{
    static module_source *const sources[] = {name_from_saved_offsets, name_from_loaded,
                                             name_from_same_boot};
    bool is_used = is_named(&batch);
    for (size_t i = 0; i < COUNT_OF(sources) && !is_used; i++)
        if (!sources[i](&batch, kernel, module, &is_used, err))
            return false;
    if (!is_used)
        error_set(batch.absent, WHET_NOT_FOUND,
                  "the module %.*s is not loaded as it was, and neither its symbols nor a .ko "
                  "file with its build id was found; pass %s or %s",
                  BYTES(kernel_module_name(module->path)),
                  setting("a root folder for recorded paths"), setting("a folder of debug files"));
    return true;
}
