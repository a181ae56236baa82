/* SPDX-License-Identifier: MIT
 * Looks up the addresses of one module of a recording: a binary, the kernel, a kernel module or
 * generated code. This finds the module's files, and converts recorded addresses to theirs. */
#pragma once

#include "symbolize/symbolizer.h"

struct recorded_kernel {
    whet_bytes build_id;
    whet_bytes anchor_name; /* The anchor is a recorded symbol such as "_text", or empty. */
    uint64_t anchor;        /* Its recorded address, which undoes KASLR; 0 if it was hidden. */
    bool is_image_only;     /* Leave addresses in modules and BPF programs unnamed. */
};

struct recorded_module {
    whet_bytes path, build_id;
    uint64_t start;
};

/* A batch of ascending, distinct addresses. Fill the first members and zero the rest. */
struct module_lookup {
    const struct elf_search *search;
    struct pool *pool;
    const whet_warnings *warnings;
    const uint64_t *addresses;
    size_t count;
    struct elf_evidence evidence; /* Of a binary. */

    /* Results, which last until module_lookup_free(). */
    struct answer *answers;
    bool is_stripped;            /* The binary was found, but has at most its exported symbols. */
    whet_error absent;           /* Why no source of names was found; WHET_OK if one was. */
    whet_symbolizer *symbolizer; /* NULL unless the answers are from an ELF file. */

    /* Private. */
    struct arena arena;
};

/* Call one of these, once. They fail only when memory runs out. */

/* Addresses are offsets in the file that was mapped from `path`. */
bool module_lookup_file(struct module_lookup *lookup, const char *path, whet_bytes build_id,
                        whet_error *err);
bool module_lookup_kernel(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                          whet_error *err);
bool module_lookup_kernel_module(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                                 const struct recorded_module *module, whet_error *err);
bool module_lookup_jit(struct module_lookup *lookup, uint32_t pid, whet_error *err);

/* Suits CLEANUP(). */
void module_lookup_free(struct module_lookup *lookup);

/* The steps of those lookups, from jit.c and kernel/kernel.c. */

/* Gives symbols to the lookup's zeroed answers, from the perf-PID.map at `path`. An address that
 * has several names there gets none. Anyone may write to /tmp, so a map is
 * refused unless this user or root owns it. Without a usable map, `lookup->absent` says why. */
bool jit_lookup(struct module_lookup *lookup, const char *path, whet_error *err);

/* As jit_lookup(), from the search's archive. The process ran elsewhere, so /tmp is not tried. */
bool jit_lookup_archived(struct module_lookup *lookup, uint32_t pid, whet_error *err);

/* Reads a perf map, under jit_lookup()'s rule about its owner. */
bool jit_read_map(const char *path, byte_buffer *out, whet_error *err);

/* Finds the kernel's vmlinux, which has lines and inline frames. */
bool kernel_find_image(const struct elf_search *search, whet_bytes build_id,
                       struct elf_found *found, whet_error *err);

/* Gives a symbol to each address whose answer lacks one. Symbols come from the copy of kallsyms in
 * the cache, or from /proc/kallsyms if the recorded kernel is running. A list from another boot
 * names nothing in modules. If no list can be used, `lookup->absent` says why. */
bool kernel_lookup(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                   whet_error *err);

/* Copies the kallsyms that names most of a recording: one of the recorded boot if there is any. If
 * there is no list at all, `out` stays empty and `why` has the reason. */
bool kernel_copy_symbols(const struct elf_search *search, const struct recorded_kernel *kernel,
                         byte_buffer *out, whet_error *why, whet_error *err);

/* Copies the symbols that the recorder saved for a module's build id, if any. */
bool kernel_copy_module_symbols(const struct elf_search *search, whet_bytes build_id,
                                byte_buffer *out, whet_error *err);

/* As kernel_lookup(), for addresses in a module. Symbols that are known to belong to the module's
 * build id (because the recorder saved them, or the module is loaded) are placed by their offsets.
 * Any other list is used only if it has the kernel and the module at their recorded addresses. */
bool kernel_lookup_in_module(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                             const struct recorded_module *module, whet_error *err);
