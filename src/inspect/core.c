/* SPDX-License-Identifier: MIT
 * An ELF core file: its memory, and its notes (linux/elfcore.h and fs/binfmt_elf.c). */
#include "base/cursor.h"
#include "base/setting.h"
#include "base/sort.h"
#include "elf/notes.h"
#include "inspect/link_map.h"

enum {
    STATUS_SIGNAL = 12,
    STATUS_TID = 32,
    STATUS_REGISTERS = 112,
    INFO_PID = 24,
    INFO_NAME = 40,
    INFO_NAME_SIZE = 16,
};

struct reader {
    struct process *process;
    const char *name;
    uint64_t auxiliary[AUXILIARY_COUNT];
};

static size_t read_memory(const struct process *process, uint64_t address, void *out, size_t size)
{
    const struct process_memory *memory = process->memory.data;
    size_t done = 0;
    for (size_t after; done < size && (after = sort_count_up_to(memory, process->memory.count,
                                                                sizeof *memory, address + done));) {
        whet_bytes rest =
            bytes_from(memory[after - 1].bytes, address + done - memory[after - 1].address);
        size_t step = MIN(rest.size, size - done);
        if (step == 0)
            break;
        memcpy((uint8_t *)out + done, rest.data, step);
        done += step;
    }
    return done;
}

/* The kernel gives every thread the signal, and puts the one that took it first. */
static bool read_status(struct process *process, whet_bytes note, whet_error *err)
{
    struct cursor signal = cursor_open_at(note, STATUS_SIGNAL, false);
    struct cursor tid = cursor_open_at(note, STATUS_TID, false);
    struct process_thread thread = {cursor_u32(&tid), "",
                                    .signal = process->threads.count ? 0 : cursor_u16(&signal)};
    if (!process_read_registers(process->is_aarch64, bytes_from(note, STATUS_REGISTERS),
                                &thread.registers))
        thread.absent = "its note is cut short";
    return vec_push(&process->threads, err, thread);
}

static bool read_files(struct process *process, whet_bytes note, whet_error *err)
{
    struct cursor c = cursor_open(note, false);
    uint64_t count = cursor_u64(&c), page_size = cursor_u64(&c);
    struct cursor ranges = cursor_open(cursor_take_array(&c, count, 24), false);
    while (cursor_left(&ranges)) {
        struct process_mapping mapping = {.start = cursor_u64(&ranges), .is_code = true};
        mapping.end = cursor_u64(&ranges);
        mapping.offset = cursor_u64(&ranges) * page_size;
        whet_bytes path = cursor_string(&c);
        if (c.failed)
            break;
        if (!(mapping.path = arena_string(&process->arena, path, err)) ||
            !vec_push(&process->mappings, err, mapping))
            return false;
    }
    return true;
}

static bool read_note(struct reader *r, const struct elf_note *note, whet_error *err)
{
    struct cursor c = cursor_open(note->contents, false);
    switch (bytes_is(note->name, "CORE") ? note->type : 0) {
    case NT_PRSTATUS:
        return read_status(r->process, note->contents, err);
    case NT_FILE:
        return read_files(r->process, note->contents, err);
    case NT_PRPSINFO:
        cursor_take(&c, INFO_PID);
        r->process->pid = cursor_u32(&c);
        c = cursor_open_at(note->contents, INFO_NAME, false);
        r->name =
            arena_string(&r->process->arena, bytes_until_nul(cursor_take(&c, INFO_NAME_SIZE)), err);
        return r->name != NULL;
    case NT_AUXV:
        while (cursor_left(&c)) {
            uint64_t key = cursor_u64(&c), value = cursor_u64(&c);
            if (key < AUXILIARY_COUNT)
                r->auxiliary[key] = value;
        }
        return true;
    default:
        return true;
    }
}

static bool read_segments(struct reader *r, const whet_warnings *warnings, whet_error *err)
{
    struct process *process = r->process;
    const struct elf *core = process->core;
    uint64_t lost = 0, room = core->image.size; /* Notes that overlap must not multiply. */
    for (const struct elf_segment *s = core->segments; s < core->segments + core->segment_count;
         s++) {
        whet_bytes bytes = bytes_from(core->image, s->offset);
        bytes.size = (size_t)MIN(bytes.size, s->file_size);
        lost = saturating_add(lost, s->file_size - bytes.size);
        if (s->type == PT_LOAD && bytes.size &&
            !vec_push(&process->memory, err, (struct process_memory){s->address, bytes}))
            return false;
        if (s->type != PT_NOTE || bytes.size > room)
            continue;
        room -= bytes.size;
        struct elf_notes notes = elf_notes_open(bytes, 4, false);
        for (struct elf_note note; elf_notes_next(&notes, &note);)
            if (!read_note(r, &note, err))
                return false;
    }
    if (lost)
        warning(warnings,
                "%s: it is cut short by %llu bytes, so stacks may be missing; raise 'ulimit -c'",
                core->path, (unsigned long long)lost);
    return sort_by_key(process->memory.data, process->memory.count, sizeof *process->memory.data,
                       err);
}

/* Executable memory that is of no file is the vDSO, or generated. */
static bool add_other_code(struct reader *r, whet_error *err)
{
    struct process *process = r->process;
    const struct elf *core = process->core;
    size_t files = process->mappings.count;
    if (!process_order_mappings(process, err))
        return false;
    for (const struct elf_segment *s = core->segments; s < core->segments + core->segment_count;
         s++) {
        struct process_mapping *maps = process->mappings.data;
        size_t after = sort_count_up_to(maps, files, sizeof *maps, s->address);
        bool is_file = after && s->address < maps[after - 1].end;
        if (s->type != PT_LOAD)
            continue;
        if (is_file && s->address == maps[after - 1].start)
            maps[after - 1].is_code = s->flags & PF_X;
        const char *path = s->address == r->auxiliary[AT_SYSINFO_EHDR] ? "[vdso]" : "";
        if (!is_file && (s->flags & PF_X) &&
            !vec_push(&process->mappings, err,
                      (struct process_mapping){s->address, s->address + s->memory_size, 0, path,
                                               .is_code = true}))
            return false;
    }
    return process_order_mappings(process, err);
}

/* The program is the file that holds the entry point. */
static void rename_program(struct reader *r, const char *binary)
{
    struct process_mapping *maps = r->process->mappings.data;
    size_t count = r->process->mappings.count;
    size_t after = sort_count_up_to(maps, count, sizeof *maps, r->auxiliary[AT_ENTRY]);
    const char *old = after ? maps[after - 1].path : "";
    for (size_t i = 0; *old && i < count; i++)
        if (strcmp(maps[i].path, old) == 0)
            maps[i].path = binary, maps[i].is_given = true;
}

bool process_open_core(struct process *process, const char *path, const char *binary,
                       const struct elf_search *search, const whet_warnings *warnings,
                       whet_error *err)
{
    const struct elf *core = process->core = elf_open(path, err);
    if (!core)
        return false;
    if (core->type != ET_CORE)
        return error_set(err, WHET_UNSUPPORTED, "%s: not a core file; name a program with %s", path,
                         setting("an explicit path"));
    if (!core->is_64 || core->swap || (core->machine != EM_X86_64 && core->machine != EM_AARCH64))
        return error_set(err, WHET_UNSUPPORTED, "%s: it is of neither x86-64 nor AArch64", path);
    process->is_aarch64 = core->machine == EM_AARCH64;
    process->read = read_memory;
    struct reader r = {process, .name = ""};
    if (!read_segments(&r, warnings, err))
        return false;
    if (process->threads.count == 0)
        return error_set(err, WHET_MALFORMED, "%s: it has no note of any thread", path);
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.data[i].tid == process->pid)
            process->threads.data[i].name = r.name;
    if ((process->mappings.count == 0 &&
         !link_map_read(process, r.auxiliary, binary, search, warnings, err)) ||
        !add_other_code(&r, err))
        return false;
    if (binary)
        rename_program(&r, binary);
    return true;
}
