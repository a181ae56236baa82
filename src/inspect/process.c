/* SPDX-License-Identifier: MIT
 * Code for both cores and live processes: sorts the mappings and identifies their files. */
#include "inspect/process.h"

#include "base/sort.h"

enum {
    PAGE = 4096,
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

void process_free(struct process *process)
{
    elf_close(process->core);
    vec_free(&process->threads);
    vec_free(&process->mappings);
    vec_free(&process->memory);
    arena_free(&process->arena);
}
