/* SPDX-License-Identifier: MIT
 * An ELF core file: its memory and notes (linux/elfcore.h and fs/binfmt_elf.c). If no note lists
 * the mapped files, as in qemu's cores, they come from the dynamic loader's link map (link.h). */
#include <limits.h>

#include "base/setting.h"
#include "base/sort.h"
#include "elf/notes.h"
#include "inspect/process.h"

enum {
    PAGE = 4096,
    AUXILIARY_COUNT = 64,
    MOST_LIBRARIES = 10000,
    MOST_DYNAMIC_ENTRIES = 10000,
    NAME_SIZE = 16,
};

struct reader {
    struct process *process;
    const struct elf_search *search;
    const whet_warnings *warnings;
    const char *name;                    /* Of the main thread. */
    uint64_t auxiliary[AUXILIARY_COUNT]; /* The auxiliary vector's values, by their AT_ numbers. */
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

/* Reads a struct elf_prstatus. The kernel gives every thread the fatal signal, and puts the thread
 * that took it first. */
static bool read_status(struct process *process, whet_bytes note, whet_error *err)
{
    uint64_t word = process->arch->word_size;
    struct cursor signal = cursor_open_at(note, 12, false);         /* pr_cursig */
    struct cursor tid = cursor_open_at(note, 16 + 2 * word, false); /* pr_pid */
    whet_bytes registers = bytes_from(note, 32 + 10 * word);        /* pr_reg */
    struct process_thread thread = {.tid = cursor_u32(&tid),
                                    .name = "",
                                    .signal = process->threads.count ? 0 : cursor_u16(&signal)};
    if (!arch_read_status(process->arch, registers, &thread.registers))
        thread.absent = "its note is cut short";
    return vec_push(&process->threads, err, thread);
}

static bool read_files(struct process *process, whet_bytes note, whet_error *err)
{
    unsigned word = process->arch->word_size;
    struct cursor c = cursor_open(note, false);
    uint64_t count = cursor_uint(&c, word), page_size = cursor_uint(&c, word);
    struct cursor ranges = cursor_open(cursor_take_array(&c, count, UINT64_C(3) * word), false);
    while (cursor_left(&ranges)) {
        struct process_mapping mapping = {.start = cursor_uint(&ranges, word), .is_code = true};
        mapping.end = cursor_uint(&ranges, word);
        mapping.offset = cursor_uint(&ranges, word) * page_size;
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
    unsigned word = r->process->arch->word_size;
    struct cursor c = cursor_open(note->contents, false);
    switch (bytes_is(note->name, "CORE") ? note->type : 0) {
    case NT_PRSTATUS:
        return read_status(r->process, note->contents, err);
    case NT_FILE:
        return read_files(r->process, note->contents, err);
    case NT_PRPSINFO:
        cursor_take_array(&c, 3, word); /* The state, the flags, and the user and group. */
        r->process->pid = cursor_u32(&c);
        cursor_take_array(&c, 3, sizeof(uint32_t)); /* The parent, process group and session. */
        r->name =
            arena_string(&r->process->arena, bytes_until_nul(cursor_take(&c, NAME_SIZE)), err);
        return r->name != NULL;
    case NT_AUXV:
        while (cursor_left(&c)) {
            uint64_t key = cursor_uint(&c, word), value = cursor_uint(&c, word);
            if (key < AUXILIARY_COUNT)
                r->auxiliary[key] = value;
        }
        return true;
    default:
        return true;
    }
}

static bool read_segments(struct reader *r, whet_error *err)
{
    struct process *process = r->process;
    const struct elf *core = process->core;
    uint64_t lost = 0, room = core->image.size; /* Bounds the work on notes that overlap. */
    for (const struct elf_segment *s = core->segments; s < core->segments + core->segment_count;
         s++) {
        whet_bytes bytes = bytes_from(core->image, s->offset);
        bytes.size = (size_t)MIN(bytes.size, s->file_size);
        lost = saturating_add(lost, s->file_size - bytes.size);
        if (s->type == PT_LOAD && bytes.size &&
            !vec_push(&process->memory, err,
                      (struct process_memory){.address = s->address, .bytes = bytes}))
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
        warning(r->warnings,
                "%s: it is cut short by %llu bytes, so stacks may be missing; raise 'ulimit -c'",
                core->path, (unsigned long long)lost);
    return sort_by_key(process->memory.data, process->memory.count, sizeof *process->memory.data,
                       err);
}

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
                      (struct process_mapping){.start = start - s->offset % PAGE,
                                               .end = start + s->memory_size,
                                               .offset = s->offset - s->offset % PAGE,
                                               .path = path,
                                               .is_code = true}))
            return false;
    }
    return true;
}

/* Reads up to four words at `address`. */
static bool read_words(const struct process *process, uint64_t address, uint64_t *out, size_t count)
{
    uint8_t bytes[4 * sizeof *out];
    size_t size = read_memory(process, address, bytes, count * process->arch->word_size);
    struct cursor c = cursor_open((whet_bytes){bytes, size}, false);
    for (size_t i = 0; i < count; i++)
        out[i] = cursor_uint(&c, process->arch->word_size);
    return !c.failed;
}

/* DT_DEBUG leads to struct r_debug, whose second word is the first link. 0 for a static program. */
static uint64_t first_link(const struct process *process, const struct elf *program, uint64_t bias)
{
    const struct elf_segment *dynamic = elf_find_segment(program, PT_DYNAMIC);
    uint64_t entry[2], debug[2];
    for (uint64_t i = 0; dynamic && i < MOST_DYNAMIC_ENTRIES; i++) {
        uint64_t address = bias + dynamic->address + 2 * i * process->arch->word_size;
        if (!read_words(process, address, entry, 2) || entry[0] == DT_NULL)
            break;
        if (entry[0] == DT_DEBUG && read_words(process, entry[1], debug, 2))
            return debug[1];
    }
    return 0;
}

/* The loader's own name is in the program's text, which a core leaves out. */
static bool add_libraries(struct reader *r, const struct elf *program, uint64_t bias,
                          whet_error *err)
{
    struct process *process = r->process;
    union {
        struct {
            uint64_t bias, name, dynamic, next;
        };
        uint64_t words[4];
    } link = {.next = first_link(process, program, bias)};
    for (size_t i = 0; i < MOST_LIBRARIES && read_words(process, link.next, link.words, 4); i++) {
        whet_bytes in_program = bytes_until_nul(elf_bytes_at(program, link.name - bias));
        const char *path = in_program.size ? arena_string(&process->arena, in_program, err)
                                           : read_path(process, link.name, err);
        if (!path)
            return false;
        if (i == 0 || !strchr(path, '/'))
            continue;
        struct elf_found found = {0};
        if (!elf_find_binary(r->search, path, (whet_bytes){0}, &found, err))
            return false;
        CLEANUP(elf_close_scoped) struct elf *library = found.elf;
        const struct elf_segment *dynamic = library ? elf_find_segment(library, PT_DYNAMIC) : NULL;
        bool is_same = dynamic && link.bias + dynamic->address == link.dynamic;
        /* A missing library's code lies somewhere before its dynamic section. */
        bool ok = is_same ? add_file(process, library, path, link.bias, err)
                          : vec_push(&process->mappings, err,
                                     (struct process_mapping){.start = link.bias,
                                                              .end = link.dynamic,
                                                              .path = path,
                                                              .is_code = true,
                                                              .is_lacking = true});
        if (!ok)
            return false;
        if (!is_same)
            warning(r->warnings, "%s %s; pass %s", path,
                    library ? "is not the one that was loaded" : "was not found",
                    setting("a root folder for recorded paths"));
    }
    return true;
}

static bool read_link_map(struct reader *r, const char *binary, whet_error *err)
{
    struct process *process = r->process;
    const char *path = binary ? binary : read_path(process, r->auxiliary[AT_EXECFN], err);
    CLEANUP(elf_close_scoped) struct elf *program = path ? elf_open(path, err) : NULL;
    if (!program)
        return path && error_set(err, err->status, "%s; name the program with %s", err->message,
                                 setting("an explicit path"));
    uint64_t bias = r->auxiliary[AT_ENTRY] - program->entry;
    if (program->machine != process->core->machine || bias % PAGE)
        return error_set(err, WHET_MALFORMED,
                         "%s is not the program that left %s; name that with %s", path,
                         process->core->path, setting("an explicit path"));
    if (!add_file(process, program, path, bias, err))
        return false;
    for (size_t i = 0; i < process->mappings.count; i++)
        process->mappings.data[i].is_given = true;
    return add_libraries(r, program, bias, err);
}

/* Adds the executable memory that no file backs: the vDSO and generated code. */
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
                      (struct process_mapping){.start = s->address,
                                               .end = s->address + s->memory_size,
                                               .path = path,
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
        if (strcmp(maps[i].path, old) == 0) {
            maps[i].path = binary;
            maps[i].is_given = true;
        }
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
    process->arch = arch_of_elf(core);
    if (!arch_can_unwind(process->arch) || core->swap)
        return error_set(err, WHET_UNSUPPORTED, "%s: its processor is " ARCH_NONE_OF_OURS, path);
    process->read = read_memory;
    struct reader r = {.process = process, .search = search, .warnings = warnings, .name = ""};
    if (!read_segments(&r, err))
        return false;
    if (process->threads.count == 0)
        return error_set(err, WHET_MALFORMED, "%s: it has no note of any thread", path);
    for (size_t i = 0; i < process->threads.count; i++)
        if (process->threads.data[i].tid == process->pid)
            process->threads.data[i].name = r.name;
    if ((process->mappings.count == 0 && !read_link_map(&r, binary, err)) ||
        !add_other_code(&r, err))
        return false;
    if (binary)
        rename_program(&r, binary);
    return true;
}
