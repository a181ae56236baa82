/* SPDX-License-Identifier: MIT
 * The frames of a process's runtimes, and the names of its generated code. */
#pragma once

#include "formats/source_frames.h"
#include "inspect/process.h"
#include "runtimes/runtimes.h"
#include "stream/code_names.h"

/* Set `process` and the public members of `import`, and zero the rest. It must not move. */
struct languages {
    const struct process *process;
    struct source_import import;

    /* Private. */
    struct runtime_host host;
    struct runtime_set runtimes;
    struct {
        const char *path;
        const struct elf *elf;
    } binaries[RUNTIME_COUNT];
    struct stream_functions functions;
    uint32_t defined; /* How many of those the import has had. */
    struct python_capturer *capturer;
    source_frame_list sources;
    size_t taken; /* Of `sources`. */
    VEC(struct stream_frame) run;
    struct jit_process *jit;
    struct code_names names;
};

/* Whether the mapping seems to be of a runtime, so that its binary is worth opening. */
bool languages_suspect(const struct languages *l, const struct process_mapping *map,
                       const char *symfs, bool *is_suspect, whet_error *err);

/* `elf` is the file of `map`, and must outlive the walks. */
bool languages_add_binary(struct languages *l, struct elf *elf, const struct process_mapping *map,
                          whet_error *err);

/* Call it before the walks. */
bool languages_open_files(struct languages *l, whet_error *err);

const struct unwind_runtime *languages_enter(struct languages *l);

/* Finds the source frames of a thread that stands still. `stack_end` is that of its mapping. */
bool languages_name_frames(struct languages *l, const struct process_thread *thread,
                           uint64_t stack_end, struct walked_stack stack, whet_error *err);

/* Call it for each of those frames in turn. Sets `locations` to what stands in for the frame,
 * innermost first, or to none. */
typedef VEC(uint32_t) location_list;
bool languages_take_sources(struct languages *l, size_t frame, location_list *locations,
                            whet_error *err);

/* Once all threads have been walked: note each address in generated code, and then name each. */
bool languages_note_generated(struct languages *l, uint64_t address, whet_error *err);
bool languages_finish_notes(struct languages *l, const whet_warnings *warnings, whet_error *err);
bool languages_name_generated(struct languages *l, uint64_t address, uint32_t *location,
                              whet_error *err);

void languages_free(struct languages *l);
