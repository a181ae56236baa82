/* SPDX-License-Identifier: MIT
 * Finds a recorded module's ELF file or list of symbols, and looks its addresses up there. */
#include "symbolize/module.h"

#include "symbolize/kernel/module.h"

/* Stands for an address that has no place in the file. Nothing is ever found there. */
#define NOWHERE UINT64_MAX

static bool start(struct module_lookup *lookup, whet_error *err)
{
    lookup->answers = arena_new(&lookup->arena, struct answer, lookup->count, err);
    return lookup->answers != NULL;
}

/* Takes ownership of `elf`, even on failure. */
static bool open_symbolizer(struct module_lookup *lookup, struct elf *elf, const char *path,
                            bool is_mapped_file, whet_error *err)
{
    struct symbolizer_setup setup = {.search = *lookup->search,
                                     .pool = lookup->pool,
                                     .warnings = lookup->warnings,
                                     .wants_definitions = true};
    if (is_mapped_file && *path == '/')
        setup.ranges_of = bytes_basename(bytes_of(path));
    lookup->symbolizer = symbolizer_open(elf, path, &setup, err);
    return lookup->symbolizer != NULL;
}

static uint64_t address_of_offset(const struct elf *elf, bool is_debug_file, uint64_t offset)
{
    uint64_t address, first;
    if (!is_debug_file)
        return elf_offset_to_address(elf, offset, &address) ? address : NOWHERE;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        if (!elf_segment_is_code(s))
            continue;
        bool is_inside =
            elf_infer_segment_offset(elf, s, &first) && offset - first < s->memory_size;
        return is_inside ? s->address + (offset - first) : NOWHERE;
    }
    return NOWHERE;
}

bool module_lookup_file(struct module_lookup *lookup, const char *path, whet_bytes build_id,
                        whet_error *err)
{
    AUTO_FREE uint64_t *linked = heap_new(uint64_t, lookup->count, err);
    struct elf_found found = {0};
    if (!linked || !start(lookup, err) ||
        !elf_find_mapped_binary(lookup->search, path, build_id, &lookup->evidence, &found, err))
        return false;
    bool is_binary = found.elf != NULL;
    if (!is_binary)
        lookup->absent = found.why;
    if (!elf_find_lone_debug_file(lookup->search, path, build_id, &lookup->evidence, &found, err))
        return false;
    if (!found.elf)
        return true;
    for (size_t i = 0; i < lookup->count; i++)
        linked[i] = address_of_offset(found.elf, !is_binary, lookup->addresses[i]);
    if (!open_symbolizer(lookup, found.elf, path, is_binary, err))
        return false;
    lookup->is_stripped = symbolizer_is_stripped(lookup->symbolizer);
    return symbolizer_lookup(lookup->symbolizer, linked, lookup->count, lookup->answers, err);
}

/* The anchor tells how far KASLR moved the kernel from the addresses in vmlinux. */
static bool lookup_in_image(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                            whet_error *err)
{
    struct elf_found image = {0};
    if (kernel->build_id.size && kernel->anchor &&
        !kernel_find_image(lookup->search, kernel->build_id, &image, err))
        return false;
    if (!image.elf)
        return true;
    if (!open_symbolizer(lookup, image.elf, image.elf->path, false, err))
        return false;
    uint64_t linked_anchor;
    if (!elf_symbols_find(&symbolizer_symbols(lookup->symbolizer)->parts[0], kernel->anchor_name,
                          &linked_anchor)) {
        whet_symbolizer_close(lookup->symbolizer);
        lookup->symbolizer = NULL;
        return true;
    }
    AUTO_FREE uint64_t *linked = heap_new(uint64_t, lookup->count, err);
    if (!linked)
        return false;
    for (size_t i = 0; i < lookup->count; i++)
        linked[i] = lookup->addresses[i] - kernel->anchor + linked_anchor;
    return symbolizer_lookup(lookup->symbolizer, linked, lookup->count, lookup->answers, err);
}

bool module_lookup_kernel(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                          whet_error *err)
{
    return start(lookup, err) && lookup_in_image(lookup, kernel, err) &&
           kernel_lookup(lookup, kernel, err);
}

static bool lookup_in_ko_file(struct module_lookup *lookup, const struct recorded_module *module,
                              whet_error *err)
{
    AUTO_FREE uint64_t *linked = heap_new(uint64_t, lookup->count, err);
    struct elf_found found = {0};
    if (!linked || !kernel_module_find(lookup->search, module->path, module->build_id, &found, err))
        return false;
    if (!found.elf)
        return true;
    for (size_t i = 0; i < lookup->count; i++)
        if (!kernel_module_address(found.elf, lookup->addresses[i] - module->start, &linked[i]))
            linked[i] = NOWHERE;
    return open_symbolizer(lookup, found.elf, found.elf->path, false, err) &&
           symbolizer_lookup(lookup->symbolizer, linked, lookup->count, lookup->answers, err);
}

bool module_lookup_kernel_module(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                                 const struct recorded_module *module, whet_error *err)
{
    return start(lookup, err) && lookup_in_ko_file(lookup, module, err) &&
           kernel_lookup_in_module(lookup, kernel, module, err);
}

bool module_lookup_jit(struct module_lookup *lookup, uint32_t pid, whet_error *err)
{
    const char *symfs = lookup->search->symfs;
    if (lookup->search->archive && !symfs)
        return start(lookup, err) && jit_lookup_archived(lookup, pid, err);
    char *path = arena_format(&lookup->arena, err, "%s/tmp/perf-%u.map", symfs ? symfs : "", pid);
    return path && start(lookup, err) && jit_lookup(lookup, path, err);
}

void module_lookup_free(struct module_lookup *lookup)
{
    whet_symbolizer_close(lookup->symbolizer);
    arena_free(&lookup->arena);
}
