/* SPDX-License-Identifier: MIT
 * Unwinds each thread of a process. A stack is copied a window at a time, since it may lead to
 * another stack, as a signal handler's or a goroutine's does. */
#include "inspect/stacks.h"

#include <inttypes.h>
#include <unistd.h>

#include "base/setting.h"
#include "base/sort.h"
#include "inspect/languages.h"
#include "profile/symbolize.h"
#include "unwind/frame_pointer.h"
#include "unwind/link_register.h"

enum {
    PAGE = 4096,
    FIRST_WINDOW = 1 << 16,
    LARGEST_WINDOW = 1 << 28,
    FRAMES_AT_ONCE = 1024,
    COMPARED_AT_ONCE = 1 << 16,
    MAX_VDSO = 1 << 20,
    MAX_GUARD = 1 << 20, /* How far below its stack an overflow may leave the stack pointer. */
};

struct binary {
    bool is_opened;
    struct elf *elf;
    struct unwind_module *module;
    uint32_t mapping; /* In the profile. */
};

struct walker {
    whet_bytes vdso; /* A copy of the process's. */
    struct stacks *stacks;
    struct process *process;
    const struct elf_search *search;
    const whet_warnings *warnings;
    struct binary *binaries; /* For each mapping. */
    bool met_twin;           /* The current search rejected a file for having other code. */
    /* The current mapping's path, then that in the process's root, in map_files, and as exe. */
    const char *paths[4];
    byte_buffer window;
    struct generated_code generated;
    struct languages languages;
    VEC(struct unwind_frame) walked; /* The frames of the present thread. */
    location_list sources;
    whet_error failure; /* Of find_code(), which cannot return one. */
};

/* Asked before comparing code, because code in memory may have breakpoints or probes. */
static bool is_mapped_file(const struct walker *w, const struct elf *elf)
{
    char program[PATH_MAX] = "";
    bool is_program =
        readlink(w->paths[3], program, sizeof program - 1) > 0 && strcmp(program, w->paths[0]) == 0;
    struct stat status;
    for (size_t i = 1; i < COUNT_OF(w->paths) - !is_program; i++)
        if (stat(w->paths[i], &status) == 0 && elf_has_stamp(elf, elf_file_stamp(&status)))
            return true;
    return false;
}

static bool runs_code_of(const struct process *process, const struct process_mapping *map,
                         const struct elf *elf)
{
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

static bool find_candidate(struct walker *w, const struct elf_search *search,
                           const struct process_mapping *map, const char *path,
                           const struct profile_mapping *mapping, struct elf_found *found,
                           whet_error *err)
{
    if (!elf_find_mapped_binary(search, path, build_id_bytes(&mapping->build_id),
                                &mapping->evidence, found, err))
        return false;
    /* A core has no code to compare. */
    if (!found->elf || !w->process->is_alive || is_mapped_file(w, found->elf) ||
        runs_code_of(w->process, map, found->elf))
        return true;
    error_set(&found->why, WHET_NOT_FOUND, "%s: the process runs other code than this file has",
              found->elf->path);
    w->met_twin = true;
    elf_close(found->elf);
    found->elf = NULL;
    return true;
}

static bool find_vdso(struct walker *w, const struct process_mapping *map, struct elf_found *found,
                      whet_error *err)
{
    size_t size = (size_t)MIN(map->end - map->start, (uint64_t)MAX_VDSO);
    uint8_t *image = arena_new(&w->process->arena, uint8_t, size, err);
    if (!image)
        return false;
    size = w->process->read(w->process, map->start, image, size);
    w->vdso = (whet_bytes){image, size};
    found->elf = elf_open_image(map->path, w->vdso, &found->why);
    return found->elf || error_is_survivable(&found->why) || error_no_memory(err);
}

/* A live process may have its own root, or files that have since been replaced. `*path` is left as
 * the name that leads to the file. */
static bool find_file(struct walker *w, const struct process_mapping *map,
                      const struct profile_mapping *mapping, const char **path,
                      struct elf_found *found, whet_error *err)
{
    struct process *process = w->process;
    struct arena *arena = &process->arena;
    w->paths[0] = map->path;
    w->paths[1] = arena_format(arena, err, "/proc/%u/root%s", process->pid, map->path);
    w->paths[2] = arena_format(arena, err, "/proc/%u/map_files/%" PRIx64 "-%" PRIx64, process->pid,
                               map->start, map->end);
    w->paths[3] = arena_format(arena, err, "/proc/%u/exe", process->pid);
    if (!w->paths[1] || !w->paths[2] || !w->paths[3])
        return false;
    if (strcmp(*path, "[vdso]") == 0
            ? !find_vdso(w, map, found, err)
            : !find_candidate(w, w->search, map, *path, mapping, found, err))
        return false;
    if (found->elf || (!process->is_alive && !map->is_given))
        return true;
    /* Only a build id can tell whether the program is the mapped file. */
    size_t count = process->is_alive ? COUNT_OF(w->paths) - !mapping->build_id.size : 1;
    for (size_t i = 0; i < count && !found->elf; i++) {
        struct elf_found other = {0};
        if (!find_candidate(w, &(struct elf_search){0}, map, w->paths[i], mapping, &other, err))
            return false;
        if ((found->elf = other.elf))
            *path = w->paths[i];
    }
    return true;
}

/* Names are looked up later, and must come from the file that was chosen here, or from none. */
static void pin_choice(struct walker *w, const struct elf *elf, struct elf_fingerprint *fingerprint)
{
    struct stat status;
    if (elf && stat(elf->path, &status) == 0)
        fingerprint->stamp = elf_file_stamp(&status);
    else if (!elf && w->met_twin)
        *fingerprint = ELF_FINGERPRINT_LOST;
    w->met_twin = false;
}

static bool open_binary(struct walker *w, const struct process_mapping *map, struct binary *binary,
                        whet_error *err)
{
    struct profile *profile = w->stacks->profile;
    struct profile_mapping mapping = {.kind = PROFILE_JIT, .pid = w->process->pid};
    mapping.has_saved_names = w->process->is_alive;
    const char *path = *map->path ? map->path : PROFILE_JIT_PATH;
    binary->is_opened = true;
    if (map->is_lacking)
        return true;
    if (*map->path) {
        struct elf_found found = {0};
        mapping = (struct profile_mapping){.kind = PROFILE_FILE};
        mapping.build_id = process_identify(w->process, map, &mapping.evidence.fingerprint.layout);
        if (!find_file(w, map, &mapping, &path, &found, err))
            return false;
        binary->elf = found.elf;
        pin_choice(w, binary->elf, &mapping.evidence.fingerprint);
        if (!binary->elf && map->is_given)
            return error_set(err, WHET_NOT_FOUND, "%s", found.why.message);
        if (!binary->elf)
            warning(w->warnings, "%s; pass %s or %s", found.why.message,
                    setting("an explicit path"), setting("a root folder for recorded paths"));
        else if (!(binary->module = unwind_module_open(binary->elf, path, w->search, err)))
            return false;
        mapping.is_own_path = binary->elf && strcmp(binary->elf->path, path) == 0;
    }
    return strings_intern(&profile->strings, bytes_of(path), &mapping.path, err) &&
           profile_intern_mapping(profile, &mapping, &binary->mapping, err);
}

/* The executable mapping at `address`, or NULL. Opens its binary on first use. */
static const struct process_mapping *code_at(struct walker *w, uint64_t address,
                                             struct binary **binary)
{
    const struct process_mapping *maps = w->process->mappings.data;
    size_t after = sort_count_up_to(maps, w->process->mappings.count, sizeof *maps, address);
    if (!after || address >= maps[after - 1].end || !maps[after - 1].is_code)
        return NULL;
    *binary = &w->binaries[after - 1];
    return (*binary)->is_opened || open_binary(w, &maps[after - 1], *binary, &w->failure)
               ? &maps[after - 1]
               : NULL;
}

static bool find_code(void *context, uint64_t address, struct unwind_code *out)
{
    struct binary *binary;
    const struct process_mapping *map = code_at(context, address, &binary);
    if (map)
        *out = (struct unwind_code){.start = map->start,
                                    .end = map->end,
                                    .offset = map->offset,
                                    .module = binary->module,
                                    .generated = !*map->path};
    return map != NULL;
}

static size_t read_code(void *process, uint64_t address, void *out, size_t size)
{
    return ((const struct process *)process)->read(process, address, out, size);
}

static bool add_frame(struct walker *w, struct thread_stack *stack, size_t index, whet_error *err)
{
    struct unwind_frame frame = w->walked.data[index];
    if (!languages_take_sources(&w->languages, index, &w->sources, err))
        return false;
    stack->count += w->sources.count;
    for (size_t i = 0; i < w->sources.count; i++)
        if (!vec_push(&w->stacks->frames, err,
                      (struct stack_frame){.pc = frame.pc, .location = w->sources.data[i]}))
            return false;
    if (w->sources.count)
        return true;
    struct binary *binary;
    uint64_t address = frame.pc - !frame.exact;
    const struct process_mapping *map = code_at(w, address, &binary);
    struct stack_frame made = {.pc = frame.pc, .module = map ? map->path : NULL};
    address += map && *map->path ? map->offset - map->start : 0;
    stack->count++;
    return profile_intern_address(w->stacks->profile, map ? binary->mapping : 0, address,
                                  &made.location, err) &&
           vec_push(&w->stacks->frames, err, made);
}

static bool copy_window(struct walker *w, uint64_t start, size_t size, struct unwind_target *target,
                        whet_error *err)
{
    if (!vec_reserve(&w->window, size, err))
        return false;
    size_t got = w->process->read(w->process, start, w->window.data, size);
    for (uint64_t end = start + MAX_GUARD; !got && start < end;)
        got = w->process->read(w->process, start = (start | (PAGE - 1)) + 1, w->window.data, size);
    target->stack_start = start;
    target->stack = (whet_bytes){w->window.data, got};
    return true;
}

static size_t read_memory(const void *process, uint64_t address, void *out, size_t size)
{
    return ((const struct process *)process)->read(process, address, out, size);
}

static struct stack_memory memory_around(const struct process *process, uint64_t sp)
{
    const struct process_mapping *maps = process->mappings.data;
    size_t after = sort_count_up_to(maps, process->mappings.count, sizeof *maps, sp);
    bool is_mapped = after && sp < maps[after - 1].end;
    return (struct stack_memory){.read = read_memory,
                                 .context = process,
                                 .stack_end = is_mapped ? maps[after - 1].end : UINT64_MAX};
}

static bool add_frames(struct walker *w, struct thread_stack *stack,
                       const struct unwind_target *target, whet_error *err)
{
    const struct process_thread *thread = stack->thread;
    const struct walked_stack walked = {.target = target,
                                        .frames = w->walked.data,
                                        .count = w->walked.count,
                                        .is_whole = stack->is_complete,
                                        .innermost = &thread->registers};
    uint64_t stack_end = memory_around(w->process, thread->registers.value[REGISTER_SP]).stack_end;
    bool ok = languages_name_frames(&w->languages, thread, stack_end, walked, err);
    const source_frame_list *sources = &w->languages.sources;
    uint64_t lost_host = sources->count ? sources->data[sources->count - 1].lost_host : 0;
    ok = ok && (!lost_host || vec_push(&w->walked, err, (struct unwind_frame){.pc = lost_host}));
    for (size_t i = 0; ok && i < w->walked.count; i++)
        ok = add_frame(w, stack, i, err);
    return ok;
}

static bool walk(struct walker *w, struct thread_stack *stack, whet_error *err)
{
    const struct process_thread *thread = stack->thread;
    struct registers registers = thread->registers;
    bool has_recovered = false;
    w->generated.read = read_code;
    w->generated.context = w->process;
    struct unwind_target target = {.find_code = find_code,
                                   .context = w,
                                   .arch = w->process->arch,
                                   .generated = &w->generated,
                                   .runtime = languages_enter(&w->languages),
                                   .knows_all_code = true};
    struct unwind_frame frames[FRAMES_AT_ONCE];
    w->walked.count = 0;
    /* After a window that gives no caller, try one at the frame pointer, and then larger ones. */
    for (size_t stalls = 0, skipped = 0, count; w->walked.count < STACKS_MAX_FRAMES; skipped = 1) {
        size_t size = (size_t)FIRST_WINDOW << 4 * (stalls / 2);
        if (size > LARGEST_WINDOW)
            break;
        if (!copy_window(w, registers.value[stalls % 2 ? REGISTER_FP : REGISTER_SP], size, &target,
                         err))
            return false;
        uint64_t vague_caller =
            skipped || !thread->lacks_registers ? 0 : link_register_recover(&target, &registers);
        enum unwind_end end = unwind_stack(&target, &registers, frames, COUNT_OF(frames), &count);
        if (vague_caller && count > 1)
            frames[1].pc = vague_caller;
        for (size_t i = skipped; i < count; i++)
            if (!vec_push(&w->walked, err, frames[i]))
                return false;
        stack->is_complete = end == UNWIND_COMPLETE;
        bool lacked_fp = end == UNWIND_LOST && !registers_has(&registers, REGISTER_FP) &&
                         w->process->is_alive && !registers_has(&thread->registers, REGISTER_FP);
        if (lacked_fp && !has_recovered) {
            struct stack_memory memory = memory_around(w->process, registers.value[REGISTER_SP]);
            if (!frame_pointer_recover(&memory, &target, thread->lacks_registers, &registers, err))
                return false;
            has_recovered = true;
            stalls = 0;
        } else if (end == UNWIND_CUT) {
            stalls = count > 1 ? 0 : stalls + 1;
        } else {
            break;
        }
    }
    return add_frames(w, stack, &target, err);
}

static bool visit(void *context, const struct process_thread *thread, bool *is_complete,
                  whet_error *err)
{
    struct walker *w = context;
    struct stacks *stacks = w->stacks;
    struct thread_stack *stack = &stacks->threads.data[thread - w->process->threads.data];
    if (stack->first + stack->count == stacks->frames.count)
        stacks->frames.count = stack->first;
    *stack = (struct thread_stack){.thread = thread, .first = stacks->frames.count};
    bool ok = thread->absent || walk(w, stack, err);
    *is_complete = stack->is_complete;
    return ok;
}

/* A runtime must be known before a walk meets the code that it has generated. */
static bool find_runtimes(struct walker *w, whet_error *err)
{
    for (size_t i = 0; i < w->process->mappings.count; i++) {
        const struct process_mapping *map = &w->process->mappings.data[i];
        struct binary *binary;
        bool is_suspect;
        if (!languages_suspect(&w->languages, map, w->search->symfs, &is_suspect, err) ||
            (is_suspect && code_at(w, map->start, &binary) && binary->elf &&
             !languages_add_binary(&w->languages, binary->elf, map, err)))
            return false;
    }
    return true;
}

static bool name_generated(struct walker *w, whet_error *err)
{
    const struct profile *profile = w->stacks->profile;
    for (int pass = 0; pass < 2; pass++) {
        for (size_t i = 0; i < w->stacks->frames.count; i++) {
            struct stack_frame *frame = &w->stacks->frames.data[i];
            uint64_t address = profile->locations.data[frame->location].address;
            if (frame->module && !*frame->module &&
                !(pass ? languages_name_generated(&w->languages, address, &frame->location, err)
                       : languages_note_generated(&w->languages, address, err)))
                return false;
        }
        if (!pass && !languages_finish_notes(&w->languages, w->warnings, err))
            return false;
    }
    return true;
}

static bool walk_all(struct walker *w, whet_error *err)
{
    struct process *process = w->process;
    for (size_t i = 0; i < process->threads.count; i++) {
        const struct process_thread *thread = &process->threads.data[i];
        bool is_complete;
        if (!vec_push(&w->stacks->threads, err, (struct thread_stack){.thread = thread}) ||
            (!process->is_alive && !visit(w, thread, &is_complete, err)))
            return false;
    }
    if (process->is_alive &&
        !process_visit_live(process, &(struct thread_visitor){.visit = visit, .context = w}, err))
        return false;
    if (w->failure.status)
        *err = w->failure;
    return !w->failure.status;
}

bool stacks_take(struct stacks *stacks, struct process *process, const struct elf_search *search,
                 struct stacks_options options, const whet_warnings *warnings, whet_error *err)
{
    /* A live process must not stand still while a debuginfod server answers. */
    struct elf_search for_unwinding = *search;
    for_unwinding.download &= !process->is_alive;
    AUTO_FREE struct binary *binaries = heap_new(struct binary, process->mappings.count, err);
    struct walker w = {.stacks = stacks,
                       .process = process,
                       .search = &for_unwinding,
                       .warnings = warnings,
                       .binaries = binaries};
    stacks->pid = process->pid;
    stacks->profile = binaries ? profile_open(err) : NULL;
    w.languages = (struct languages){
        .process = process,
        .import = {.profile = stacks->profile, .inline_frames = options.inline_frames}};
    bool ok = stacks->profile && (!options.runtimes || find_runtimes(&w, err)) &&
              languages_open_files(&w.languages, err) && walk_all(&w, err) &&
              name_generated(&w, err);
    languages_free(&w.languages);
    vec_free(&w.walked);
    vec_free(&w.sources);
    for (size_t i = 0; binaries && i < process->mappings.count; i++) {
        ok = ok && unwind_module_check(binaries[i].module, err);
        unwind_module_close(binaries[i].module);
        elf_close(binaries[i].elf);
    }
    vec_free(&w.window);
    CLEANUP(pool_close_scoped) struct pool *pool = ok ? pool_open(0, err) : NULL;
    struct elf_search for_names = *search;
    for_names.vdso = w.vdso;
    return pool && profile_symbolize(stacks->profile, &for_names, options.inline_frames, pool,
                                     warnings, err);
}

void stacks_free(struct stacks *stacks)
{
    profile_close(stacks->profile);
    vec_free(&stacks->threads);
    vec_free(&stacks->frames);
}
