/* SPDX-License-Identifier: MIT
 * What cores and live processes share: their mappings, and telling which files those are of. */
#include "inspect/process.h"

#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/sort.h"
#include "elf/fingerprint.h"

enum {
    PAGE = 4096,
    COMPARED_AT_ONCE = 1 << 16,
};

bool process_order_mappings(struct process *process, whet_error *err)
{
    struct process_mapping *maps = process->mappings.data;
    if (!sort_by_key(maps, process->mappings.count, sizeof *maps, err))
        return false;
    /* A linker may start every segment of a small file in its first page. */
    const struct process_mapping *first = NULL;
    for (size_t i = 0; i < process->mappings.count; i++) {
        if (maps[i].offset == 0 && *maps[i].path)
            first = &maps[i];
        if (first && strcmp(first->path, maps[i].path) == 0)
            maps[i].header = first->start;
    }
    return true;
}

struct build_id process_identify(const struct process *process, const struct process_mapping *map,
                                 uint64_t *layout)
{
    uint8_t page[PAGE];
    Elf64_Ehdr head;
    whet_bytes bytes = {page,
                        map->header ? process->read(process, map->header, page, sizeof page) : 0};
    if (bytes.size < sizeof head || memcmp(page, ELFMAG, SELFMAG) != 0)
        return (struct build_id){0};
    memcpy(&head, page, sizeof head);
    struct cursor c = cursor_open_at(bytes, head.e_phoff, false);
    whet_bytes id = {0};
    uint64_t sum = 0;
    for (size_t i = 0; i < head.e_phnum && !c.failed; i++) {
        Elf64_Phdr segment = {0};
        cursor_copy(&c, &segment, sizeof segment);
        whet_bytes notes = bytes_from(bytes, segment.p_offset);
        if (!id.size && segment.p_type == PT_NOTE && segment.p_filesz <= notes.size)
            id = build_id_in_notes((whet_bytes){notes.data, segment.p_filesz}, segment.p_align,
                                   false);
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X) && segment.p_memsz)
            sum += elf_layout_of_piece(segment.p_vaddr, segment.p_offset, segment.p_memsz);
    }
    *layout = c.failed ? 0 : sum;
    return build_id_from(id);
}

/* Asked before comparing code, because code in memory may have breakpoints or probes. */
static bool is_mapped_file(const struct process *process, const struct process_mapping *map,
                           const struct elf *elf)
{
    char paths[3][PATH_MAX + 32], program[PATH_MAX] = "";
    snprintf(paths[0], sizeof *paths, "/proc/%u/root%s", process->pid, map->path);
    snprintf(paths[1], sizeof *paths, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, process->pid,
             map->start, map->end);
    snprintf(paths[2], sizeof *paths, "/proc/%u/exe", process->pid);
    bool is_program =
        readlink(paths[2], program, sizeof program - 1) > 0 && strcmp(program, map->path) == 0;
    struct stat status;
    for (size_t i = 0; i < COUNT_OF(paths) - !is_program; i++)
        if (stat(paths[i], &status) == 0 && elf_has_stamp(elf, elf_file_stamp(&status)))
            return true;
    return false;
}

bool process_runs_code_of(const struct process *process, const struct process_mapping *map,
                          const struct elf *elf)
{
    if (!process->is_alive || is_mapped_file(process, map, elf))
        return true;
    for (size_t i = 0; i < elf->section_count; i++) {
        const struct elf_section *s = &elf->sections[i];
        uint64_t offset = MAX(s->offset, map->offset);
        uint64_t end = MIN(saturating_add(s->offset, s->size), map->offset + map->end - map->start);
        for (; elf_section_is_code(s) && offset < end; offset += COMPARED_AT_ONCE) {
            uint8_t memory[COMPARED_AT_ONCE];
            size_t size = process->read(process, map->start + offset - map->offset, memory,
                                        MIN(end - offset, sizeof memory));
            whet_bytes file = bytes_from(elf->image, offset);
            if (file.size < size || (size && memcmp(file.data, memory, size) != 0))
                return false;
        }
    }
    return true;
}

void process_free(struct process *process)
{
    process_resume(process);
    elf_close(process->core);
    vec_free(&process->threads);
    vec_free(&process->mappings);
    vec_free(&process->memory);
    arena_free(&process->arena);
}
