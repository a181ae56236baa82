/* SPDX-License-Identifier: MIT
 * The way from a recorded module to each source of names. */
#include "symbolize/module.h"

#include "base/sort.h"
#include "symbolize/jit.h"
#include "symbolize/kernel/module.h"

/* An address as the binary has it, and the index of its answer. */
struct linked {
    uint64_t address;
    size_t index;
};

static bool start(struct module_lookup *lookup, whet_error *err)
{
    lookup->answers = arena_new(&lookup->arena, struct answer, lookup->count, err);
    return lookup->answers != NULL;
}

static bool lookup_linked(struct module_lookup *lookup, const struct linked *linked, size_t count,
                          whet_error *err)
{
    AUTO_FREE uint64_t *addresses = heap_new(uint64_t, count, err);
    AUTO_FREE struct answer *answers = heap_new(struct answer, count, err);
    if (!addresses || !answers)
        return false;
    for (size_t i = 0; i < count; i++)
        addresses[i] = linked[i].address;
    if (!symbolizer_lookup(lookup->symbolizer, addresses, count, answers, err))
        return false;
    for (size_t i = 0; i < count; i++)
        lookup->answers[linked[i].index] = answers[i];
    return true;
}

static struct symbolizer_setup setup_of(const struct module_lookup *lookup)
{
    return (struct symbolizer_setup){.search = *lookup->search,
                                     .pool = lookup->pool,
                                     .warnings = lookup->warnings,
                                     .wants_definitions = true};
}

static bool offset_to_address_in_debug_file(const struct elf *elf, uint64_t offset,
                                            uint64_t *address)
{
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        uint64_t first;
        if (!elf_segment_is_code(s))
            continue;
        if (!elf_infer_segment_offset(elf, s, &first) || offset - first >= s->memory_size)
            return false;
        *address = s->address + (offset - first);
        return true;
    }
    return false;
}

bool module_lookup_file(struct module_lookup *lookup, const char *path, whet_bytes build_id,
                        whet_error *err)
{
    AUTO_FREE struct linked *linked = heap_new(struct linked, lookup->count, err);
    struct elf_found found = {0};
    if (!linked || !start(lookup, err) ||
        !elf_find_mapped_binary(lookup->search, path, build_id, &lookup->evidence, &found, err))
        return false;
    bool is_binary = found.elf != NULL;
    if (!is_binary)
        lookup->absent = found.why;
    if (!elf_find_lone_debug_file(lookup->search, path, build_id, &lookup->evidence, &found, err))
        return false;
    struct elf *elf = found.elf;
    if (!elf)
        return true;
    size_t count = 0;
    for (size_t i = 0; i < lookup->count; i++) {
        uint64_t offset = lookup->addresses[i], address;
        if (is_binary ? elf_offset_to_address(elf, offset, &address)
                      : offset_to_address_in_debug_file(elf, offset, &address))
            linked[count++] = (struct linked){address, i};
    }
    struct symbolizer_setup setup = setup_of(lookup);
    lookup->symbolizer = symbolizer_open(elf, path, &setup, err);
    if (!lookup->symbolizer)
        return false;
    lookup->is_stripped = symbolizer_is_stripped(lookup->symbolizer);
    return lookup_linked(lookup, linked, count, err);
}

static bool lookup_in_image(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                            whet_error *err)
{
    uint64_t slide;
    struct symbolizer_setup setup = setup_of(lookup);
    if (!kernel_open_image(kernel, &setup, &lookup->symbolizer, &slide, err))
        return false;
    if (!lookup->symbolizer)
        return true;
    AUTO_FREE struct linked *linked = heap_new(struct linked, lookup->count, err);
    if (!linked)
        return false;
    for (size_t i = 0; i < lookup->count; i++)
        linked[i] = (struct linked){lookup->addresses[i] - slide, i};
    return lookup_linked(lookup, linked, lookup->count, err);
}

static struct kernel_batch batch_of(struct module_lookup *lookup)
{
    return (struct kernel_batch){.search = lookup->search,
                                 .addresses = lookup->addresses,
                                 .count = lookup->count,
                                 .answers = lookup->answers,
                                 .arena = &lookup->arena,
                                 .absent = &lookup->absent};
}

bool module_lookup_kernel(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                          whet_error *err)
{
    return start(lookup, err) && lookup_in_image(lookup, kernel, err) &&
           kernel_lookup(kernel, batch_of(lookup), err);
}

static bool lookup_in_ko_file(struct module_lookup *lookup, const struct recorded_module *module,
                              whet_error *err)
{
    AUTO_FREE struct linked *linked = heap_new(struct linked, lookup->count, err);
    struct elf_found found = {0};
    if (!linked || !kernel_module_find(lookup->search, module->path, module->build_id, &found, err))
        return false;
    struct elf *elf = found.elf;
    if (!elf)
        return true;
    size_t count = 0;
    for (size_t i = 0; i < lookup->count; i++) {
        linked[count].index = i;
        count += kernel_module_address(elf, lookup->addresses[i] - module->start,
                                       &linked[count].address);
    }
    if (!sort_by_key(linked, count, sizeof *linked, err)) {
        elf_close(elf);
        return false;
    }
    struct symbolizer_setup setup = setup_of(lookup);
    lookup->symbolizer = symbolizer_open(elf, elf->path, &setup, err);
    return lookup->symbolizer && lookup_linked(lookup, linked, count, err);
}

bool module_lookup_kernel_module(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                                 const struct recorded_module *module, whet_error *err)
{
    return start(lookup, err) && lookup_in_ko_file(lookup, module, err) &&
           kernel_lookup_in_module(kernel, module, batch_of(lookup), err);
}

bool module_lookup_jit(struct module_lookup *lookup, uint32_t pid, whet_error *err)
{
    const char *symfs = lookup->search->symfs;
    char *path = arena_format(&lookup->arena, err, "%s/tmp/perf-%u.map", symfs ? symfs : "", pid);
    return path && start(lookup, err) &&
           jit_lookup(path, lookup->addresses, lookup->count, lookup->answers, &lookup->arena,
                      lookup->warnings, &lookup->absent, err);
}

void module_lookup_free(struct module_lookup *lookup)
{
    whet_symbolizer_close(lookup->symbolizer);
    arena_free(&lookup->arena);
}
