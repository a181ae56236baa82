/* SPDX-License-Identifier: MIT
 * Recognizes runtimes, and puts those of one process to work on its stacks. */
#pragma once

#include "runtimes/generated/file.h"
#include "runtimes/runtime.h"

enum {
    RUNTIME_COUNT = 3,
};

extern const struct runtime_type *const runtime_types[RUNTIME_COUNT];

/* Sets `*out` to a description for free(), or to NULL if the binary is no runtime. */
bool runtime_examine(struct elf *binary, struct runtime **out, whet_error *err);

/* The same for a path. A file that is missing or no binary is no runtime. */
bool runtime_examine_file(const char *path, struct runtime **out, whet_error *err);

struct command_guess {
    const struct runtime_type *type;   /* That the command seems to start, or NULL. */
    bool is_direct;                    /* The command is the runtime's own program. */
    bool changes_folder, changes_user; /* It may do so before it starts the runtime. */
};

/* It is in command.c. */
struct command_guess runtime_guess_command(char *const *argv);

/* Sets `*out` to the runtime of a running process that needs a plan, or to NULL. */
bool runtime_needing_plan(uint32_t pid, const struct runtime_type **out, whet_error *err);

/* The runtimes of one process. Zeroed, it has none. It must not move once it has been entered. */
struct runtime_set {
    struct runtime *items[RUNTIME_COUNT];
    size_t count;
    const struct jit_file *jitdump; /* Optional: it may have rules for unwinding. */

    /* Private. */
    struct unwind_runtime unwinder;
    struct runtime *stepping;
    uint64_t time;
};

/* Adds a runtime whose binary is mapped from `offset` at `start`, in place of any of its type. Sets
 * `*added` to NULL if that is not the mapping of its code, or if the set has it already. */
bool runtime_set_add(struct runtime_set *set, const struct runtime *described,
                     const struct runtime_host *host, uint32_t pid, struct unwind_code mapping,
                     struct runtime **added, whet_error *err);

/* Call it before each walk. The result is for the walk's target. */
const struct unwind_runtime *runtime_set_enter(struct runtime_set *set, uint64_t time);

/* Appends the source frames of the stack that was just walked, innermost first. */
bool runtime_set_name_frames(struct runtime_set *set, const struct walked_stack *stack,
                             source_frame_list *out, whet_error *err);

/* The first of the set that has a read_name(), or NULL. */
const struct runtime_type *runtime_set_namer(const struct runtime_set *set);

void runtime_set_clear(struct runtime_set *set);
