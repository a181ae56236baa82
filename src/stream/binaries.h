/* SPDX-License-Identifier: MIT
 * The distinct files that a stream's mappings name. */
#pragma once

#include "base/strings.h"
#include "elf/evidence.h"
#include "os/maps.h"
#include "stream/stream.h"

/* What /proc and the kernel put after the path of a file that no longer has it. */
#define MAPS_DELETED " (deleted)"

/* How a recorder keeps hold of a binary's file; see record/held_files.h. */
struct stream_hold {
    int fd;             /* Until the binary is opened; or -1. It is closed with the binary. */
    bool maps_original; /* The binary's `elf` is the file itself, and not a saved copy. */
    bool is_used;       /* Since the last sweep. */
    bool is_in_a_space;
    unsigned unused_sweeps;
};

/* A mapped file. Mappings share one if path, build id, and fingerprint or inode all agree. */
struct stream_binary {
    size_t number; /* From 0, in the order in which the binaries were first mapped. */
    struct build_id build_id;
    bool generated; /* Anonymous or shared memory, not a file. */
    uint64_t device;
    struct elf_evidence evidence; /* Later mappings add to it. */

    /* The unwinding filter opens a binary when a sample first touches it. */
    bool was_opened;
    struct elf *elf;              /* NULL if the file could not be had. */
    struct unwind_module *module; /* Its CFI. */

    struct stream_hold hold;
    /* A recorder looks once for a runtime in the file. The description is freed with the binary. */
    bool was_examined;
    struct runtime *runtime;
    bool was_seen; /* Since stream_binaries_forget() last ran. */
    char path[];
};

/* The set of binaries seen so far. Zeroed, it is empty. */
struct stream_binaries {
    VEC(struct stream_binary *) list; /* By their numbers, until any is forgotten. */

    /* Private. */
    size_t added;
    struct table index;
    struct strings paths;
    VEC(struct stream_binary *) newest_at_path; /* By the ids of `paths`. */
};

/* Finds or adds the mapping's binary. NULL on failure. */
struct stream_binary *stream_binaries_intern(struct stream_binaries *binaries,
                                             const struct stream_mapping *mapping, whet_error *err);

/* Makes `binary` the newest at its path, and sets `*before` to the previous newest, or NULL. Do not
 * combine this with stream_binaries_forget(). */
bool stream_binaries_succeed(struct stream_binaries *binaries, struct stream_binary *binary,
                             struct stream_binary **before, whet_error *err);

/* Closes what the unwinding filter opened. The next sample that touches the binary opens it again.
 */
void stream_binary_close(struct stream_binary *binary);

/* Frees each binary whose `was_seen` is clear, and clears it in the others. */
bool stream_binaries_forget(struct stream_binaries *binaries, whet_error *err);

void stream_binaries_free(struct stream_binaries *binaries);

/* Whether a mapping of this path holds generated code. */
bool stream_path_is_generated(whet_bytes path);

/* The mapping that the kernel would announce for a line of /proc/PID/maps. */
struct stream_mapping stream_mapping_of_line(const struct maps_line *line);
