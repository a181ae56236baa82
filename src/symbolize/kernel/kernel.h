/* SPDX-License-Identifier: MIT
 * Names the addresses of a recorded kernel, using only sources that have its build id. */
#pragma once

#include "symbolize/module.h"

/* Finds the kernel's vmlinux, which has lines and inline frames. */
bool kernel_find_image(const struct elf_search *search, whet_bytes build_id,
                       struct elf_found *found, whet_error *err);

/* Gives a symbol to each address whose answer lacks one. Symbols come from the copy of kallsyms in
 * the cache, or from /proc/kallsyms if the recorded kernel is running. A list from another boot
 * names nothing in modules. If no list can be used, `lookup->absent` says why. */
bool kernel_lookup(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                   whet_error *err);

/* As kernel_lookup(), for addresses in a module. Symbols that are known to belong to the module's
 * build id (because the recorder saved them, or the module is loaded) are placed by their offsets.
 * Any other list is used only if it has the kernel and the module at their recorded addresses. */
bool kernel_lookup_in_module(struct module_lookup *lookup, const struct recorded_kernel *kernel,
                             const struct recorded_module *module, whet_error *err);
