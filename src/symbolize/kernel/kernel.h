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
 * its addresses. WHET_NOT_FOUND if there is none, or no anchor to place it by. */
whet_symbolizer *kernel_open_image(const struct recorded_kernel *kernel,
                                   const struct symbolizer_setup *setup, uint64_t *slide,
                                   whet_error *err);

/* Gives a symbol, with its name in `arena`, to each of the ascending `addresses` whose answer lacks
 * one. They come from the copy of kallsyms in the cache, or from /proc/kallsyms if that kernel is
 * running. A list from another boot names nothing in modules. WHET_NOT_FOUND says why there is no
 * list to use. */
bool kernel_lookup(const struct recorded_kernel *kernel, const struct elf_search *search,
                   const uint64_t *addresses, size_t count, struct answer *answers,
                   struct arena *arena, whet_error *err);

/* The same for addresses in a module of that kernel. Symbols are placed by their offsets if they
 * are known to be of the module's build id: those that `whet record` saved, or those of the loaded
 * module. Otherwise only a list that has the kernel and the module where they were is used. */
bool kernel_lookup_in_module(const struct recorded_kernel *kernel,
                             const struct recorded_module *module, const struct elf_search *search,
                             const uint64_t *addresses, size_t count, struct answer *answers,
                             struct arena *arena, whet_error *err);
