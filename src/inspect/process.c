/* SPDX-License-Identifier: MIT
 * What cores and live processes share. */
#include "inspect/process.h"

#include "base/cursor.h"
#include "base/sort.h"

enum {
    X86_WORDS = 27,
};

bool process_read_registers(bool is_aarch64, whet_bytes words, struct unwind_registers *out)
{
    /* Each register's place in struct user_regs_struct. */
    static const uint8_t places[UNWIND_REGISTER_COUNT] = {10, 12, 11, 5, 13, 14, 4, 19, 9,
                                                          8,  7,  6,  3, 2,  1,  0, 16};
    *out = (struct unwind_registers){.exact = true};
    if (words.size / 8 < (is_aarch64 ? (size_t)UNWIND_AARCH64_NUMBERS : X86_WORDS))
        return false;
    for (unsigned number = 0; number < (is_aarch64 ? UNWIND_AARCH64_NUMBERS : COUNT_OF(places));
         number++) {
        struct cursor c =
            cursor_open_at(words, UINT64_C(8) * (is_aarch64 ? number : places[number]), false);
        if (is_aarch64) {
            unwind_set_aarch64_register(out, number, cursor_u64(&c));
        } else {
            out->value[number] = cursor_u64(&c);
            out->known |= 1U << number;
        }
    }
    return true;
}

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

void process_free(struct process *process)
{
    process_resume(process);
    elf_close(process->core);
    vec_free(&process->threads);
    vec_free(&process->mappings);
    vec_free(&process->memory);
    arena_free(&process->arena);
}
