/* SPDX-License-Identifier: MIT
 * DT_DEBUG leads to struct r_debug, and that to a list of struct link_map (link.h). */
#include "inspect/link_map.h"

#include <limits.h>

#include "base/bytes.h"
#include "base/setting.h"

enum {
    MOST_LIBRARIES = 10000,
    MOST_DYNAMIC_ENTRIES = 10000,
};

static const char *read_path(struct process *process, uint64_t address, whet_error *err)
{
    uint8_t text[PATH_MAX];
    size_t size = process->read(process, address, text, sizeof text);
    return arena_string(&process->arena, bytes_until_nul((whet_bytes){text, size}), err);
}

static bool add_file(struct process *process, const struct elf *elf, const char *path,
                     uint64_t bias, whet_error *err)
{
    for (const struct elf_segment *s = elf->segments; s < elf->segments + elf->segment_count; s++) {
        uint64_t start = bias + s->address;
        if (s->type == PT_LOAD && (s->flags & PF_X) &&
            !vec_push(&process->mappings, err,
                      (struct process_mapping){start - s->offset % 4096, start + s->memory_size,
                                               s->offset - s->offset % 4096, path,
                                               .is_code = true}))
            return false;
    }
    return true;
}

static const struct elf_segment *find_segment(const struct elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].type == type)
            return &elf->segments[i];
    return NULL;
}

/* 0 for a static program. */
static uint64_t first_link(const struct process *process, const struct elf *program, uint64_t bias)
{
    const struct elf_segment *dynamic = find_segment(program, PT_DYNAMIC);
    uint64_t tag, debug, first;
    for (uint64_t i = 0; dynamic && i < MOST_DYNAMIC_ENTRIES; i++) {
        uint64_t entry = bias + dynamic->address + 16 * i;
        if (!process_read_word(process, entry, &tag) || tag == DT_NULL)
            break;
        if (tag == DT_DEBUG && process_read_word(process, entry + 8, &debug) &&
            process_read_word(process, debug + 8, &first))
            return first;
    }
    return 0;
}

/* The loader's own name is in the program's text, which a core leaves out. */
static bool add_libraries(struct process *process, const struct elf *program, uint64_t bias,
                          const struct elf_search *search, const whet_warnings *warnings,
                          whet_error *err)
{
    struct {
        uint64_t bias, name, dynamic, next;
    } link = {.next = first_link(process, program, bias)};
    for (size_t i = 0;
         i < MOST_LIBRARIES && process->read(process, link.next, &link, sizeof link) == sizeof link;
         i++) {
        whet_bytes in_program = bytes_until_nul(elf_bytes_at(program, link.name - bias));
        const char *path = in_program.size ? arena_string(&process->arena, in_program, err)
                                           : read_path(process, link.name, err);
        if (!path)
            return false;
        if (i == 0 || !strchr(path, '/'))
            continue;
        struct elf_found found = {0};
        if (!elf_find_binary(search, path, (whet_bytes){0}, &found, err))
            return false;
        struct elf *library = found.elf;
        const struct elf_segment *dynamic = library ? find_segment(library, PT_DYNAMIC) : NULL;
        bool is_same = dynamic && link.bias + dynamic->address == link.dynamic;
        /* Code lies before the dynamic section. */
        bool ok = is_same ? add_file(process, library, path, link.bias, err)
                          : vec_push(&process->mappings, err,
                                     (struct process_mapping){link.bias, link.dynamic, 0, path,
                                                              .is_code = true, .is_lacking = true});
        elf_close(library);
        if (!ok)
            return false;
        if (!is_same)
            warning(warnings, "%s %s; pass %s", path,
                    library ? "is not the one that was loaded" : "was not found",
                    setting("a root folder for recorded paths"));
    }
    return true;
}

bool link_map_read(struct process *process, const uint64_t *auxiliary, const char *binary,
                   const struct elf_search *search, const whet_warnings *warnings, whet_error *err)
{
    const char *path = binary ? binary : read_path(process, auxiliary[AT_EXECFN], err);
    struct elf *program = path ? elf_open(path, err) : NULL;
    if (!program)
        return path && error_set(err, err->status, "%s; name the program with %s", err->message,
                                 setting("an explicit path"));
    uint64_t bias = auxiliary[AT_ENTRY] - program->entry;
    bool ok =
        (program->machine == process->core->machine && bias % 4096 == 0) ||
        error_set(err, WHET_MALFORMED, "%s is not the program that left %s; name that with %s",
                  path, process->core->path, setting("an explicit path"));
    ok = ok && add_file(process, program, path, bias, err);
    for (size_t i = 0; i < process->mappings.count; i++)
        process->mappings.data[i].is_given = true;
    ok = ok && add_libraries(process, program, bias, search, warnings, err);
    elf_close(program);
    return ok;
}
