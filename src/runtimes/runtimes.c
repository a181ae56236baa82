/* SPDX-License-Identifier: MIT
 * The table of runtimes. A runtime is recognized by the symbols that it exports, which stripping
 * leaves in place. */
#include "runtimes/runtimes.h"

#include <limits.h>
#include <stdio.h>

#include "base/sort.h"
#include "os/maps.h"
#include "os/system.h"

const struct runtime_type *const runtime_types[RUNTIME_COUNT] = {&python_runtime, &hotspot_runtime,
                                                                 &v8_runtime};

bool runtime_examine(struct elf *binary, struct runtime **out, whet_error *err)
{
    const struct elf_segment *code = binary->segments, *end = code + binary->segment_count;
    struct elf_symbols exported;
    *out = NULL;
    while (code < end && !(code->type == PT_LOAD && code->flags & PF_X))
        code++;
    const struct arch *arch = arch_of_elf(binary);
    if (code == end || (arch != &arch_x86_64 && arch != &arch_aarch64))
        return true;
    if (!elf_symbols_open_dynamic(binary, &exported, err))
        return error_is_survivable(err);
    for (size_t i = 0; i < RUNTIME_COUNT && !*out; i++) {
        struct runtime *runtime = heap_allocate(1, runtime_types[i]->size, err);
        if (!runtime)
            return false;
        *runtime = (struct runtime){.type = runtime_types[i], .arch = arch, .code = *code};
        if (runtime_types[i]->examine(runtime, binary, &exported))
            *out = runtime;
        else
            free(runtime);
    }
    return true;
}

bool runtime_examine_file(const char *path, struct runtime **out, whet_error *err)
{
    struct elf_found found = {0};
    *out = NULL;
    bool ok = elf_open_if_usable(path, &found, err) &&
              (!found.elf || runtime_examine(found.elf, out, err));
    elf_close(found.elf);
    return ok;
}

bool runtime_needing_plan(uint32_t pid, const struct runtime_type **out, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    char *rest = system_thread_file((pid_t)pid, (pid_t)pid, "maps", &text, err), path[PATH_MAX];
    *out = NULL;
    for (struct maps_line line; rest && !*out && maps_next(&rest, &line);) {
        AUTO_FREE struct runtime *runtime = NULL;
        snprintf(path, sizeof path, "/proc/%u/root%s", pid, line.path);
        if (line.executable && line.inode && !runtime_examine_file(path, &runtime, err))
            return false;
        *out = runtime && runtime->type->plan && !*runtime->refusal ? runtime->type : NULL;
    }
    return text.data != NULL;
}

static void close_runtime(struct runtime *runtime)
{
    if (runtime && runtime->type->close)
        runtime->type->close(runtime);
    free(runtime);
}

bool runtime_set_add(struct runtime_set *set, const struct runtime *described,
                     const struct runtime_host *host, uint32_t pid, struct unwind_code mapping,
                     struct runtime **added, whet_error *err)
{
    const struct elf_segment *code = &described->code;
    uint64_t bias = mapping.start - mapping.offset + code->offset - code->address;
    size_t place = 0;
    while (place < set->count && set->items[place]->type != described->type)
        place++;
    *added = NULL;
    /* V8 maps a part of its own code a second time. */
    if (code->offset - mapping.offset >= mapping.end - mapping.start ||
        (place < set->count && set->items[place]->bias == bias))
        return true;
    if (!(*added = heap_allocate(1, described->type->size, err)))
        return false;
    memcpy(*added, described, described->type->size);
    (*added)->host = host;
    (*added)->pid = pid;
    (*added)->bias = bias;
    close_runtime(set->items[place]);
    set->items[place] = *added;
    set->count = MAX(set->count, place + 1);
    return true;
}

static bool find_rule(void *context, uint64_t pc, bool exact, struct rule *out)
{
    struct runtime_set *set = context;
    for (size_t i = 0; i < set->count; i++) {
        struct runtime *runtime = set->items[i];
        if (!*runtime->refusal && runtime->type->find_rule &&
            runtime->type->find_rule(runtime, pc, exact, out)) {
            set->stepping = out->kind == RULE_RUNTIME ? runtime : set->stepping;
            return true;
        }
    }
    const struct jit_entry *entry =
        set->jitdump ? jit_file_find_unwindable(set->jitdump, pc - !exact, set->time) : NULL;
    *out = (struct rule){.exact = exact, .returnable = true};
    return entry && arch_of_host() == &arch_x86_64 &&
           unwind_rule_of_lone_fde(&arch_x86_64, entry->eh_frame, pc - !exact - entry->start, out);
}

static enum step step(void *context, const struct unwind_target *target,
                      struct registers *registers)
{
    struct runtime *runtime = ((struct runtime_set *)context)->stepping;
    return runtime->type->step(runtime, target, registers);
}

const struct unwind_runtime *runtime_set_enter(struct runtime_set *set, uint64_t time)
{
    set->time = time;
    for (size_t i = 0; i < set->count; i++) {
        set->items[i]->time = time;
        set->items[i]->walks++;
        set->items[i]->lack = NULL;
    }
    set->unwinder = (struct unwind_runtime){.find_rule = find_rule, .step = step, .context = set};
    return &set->unwinder;
}

bool runtime_set_name_frames(struct runtime_set *set, const struct walked_stack *stack,
                             source_frame_list *out, whet_error *err)
{
    size_t before = out->count;
    for (size_t i = 0; i < set->count; i++) {
        struct runtime *runtime = set->items[i];
        if (!*runtime->refusal && runtime->type->name_frames &&
            !runtime->type->name_frames(runtime, stack, out, err))
            return false;
        runtime->lack = *runtime->refusal ? runtime->refusal : runtime->lack;
    }
    return set->count < 2 || out->count == before ||
           sort_by_key(out->data + before, out->count - before, sizeof *out->data, err);
}

const struct runtime_type *runtime_set_namer(const struct runtime_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        if (set->items[i]->type->read_name)
            return set->items[i]->type;
    return NULL;
}

void runtime_set_clear(struct runtime_set *set)
{
    for (size_t i = 0; i < set->count; i++)
        close_runtime(set->items[i]);
    *set = (struct runtime_set){0};
}
