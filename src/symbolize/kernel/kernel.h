/* SPDX-License-Identifier: MIT
 * Names for the addresses of a recorded kernel. Only sources with its build id are used. */
#pragma once

#include "symbolize/symbolizer.h"

struct recorded_kernel {
    whet_bytes build_id;
    whet_bytes anchor_name; /* A symbol such as "_text", if one was recorded, */
    uint64_t anchor;        /* and its address then, which undoes KASLR; 0 if it was hidden. */
    bool is_image_only;     /* Addresses that kallsyms has in modules or BPF are not to be named. */
};

struct recorded_module {
    whet_bytes path, build_id;
    uint64_t start;
};

/* Opens the kernel's vmlinux, which has lines and inline frames. `*slide` is what KASLR added to
 * its addresses. `*out` is NULL if there is no vmlinux, or no anchor to place it by. */
bool kernel_open_image(const struct recorded_kernel *kernel, const struct symbolizer_setup *setup,
                       whet_symbolizer **out, uint64_t *slide, whet_error *err);

struct kernel_batch {
    const struct elf_search *search;
    const uint64_t *addresses; /* Ascending. */
    size_t count;
    struct answer *answers;
    struct arena *arena; /* For the names. */
    whet_error *absent;  /* Filled with the reason if there is no list of symbols to use. */
};

/* Gives a symbol to each address whose answer lacks one. Symbols come from the copy of kallsyms in
 * the cache, or from /proc/kallsyms if that kernel is running. A list from another boot names
 * nothing in modules. */
bool kernel_lookup(const struct recorded_kernel *kernel, struct kernel_batch batch,
                   whet_error *err);

/* The same for addresses in a module of that kernel. Symbols are placed by their offsets if they
 * are known to be of the module's build id: those that the recorder saved, or those of the loaded
 * module. Otherwise only a list that has the kernel and the module where they were is used. */
bool kernel_lookup_in_module(const struct recorded_kernel *kernel,
                             const struct recorded_module *module, struct kernel_batch batch,
                             whet_error *err);
