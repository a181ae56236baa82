/* SPDX-License-Identifier: MIT
 * A kernel module's name, its build id while it is loaded, and its .ko file. */
#pragma once

#include "elf/build_id.h"
#include "elf/search/locate.h"

/* The name in a mapping's path, which is a .ko file, perhaps compressed, or else "[NAME]". Empty
 * for other paths, such as the kernel's own. */
whet_bytes kernel_module_name(whet_bytes path);

/* The kernel has an underscore where a file's name may have a dash. */
bool kernel_module_names_equal(whet_bytes a, whet_bytes b);

/* The id's size is 0 if no such module is loaded. Fails only when memory runs out. */
bool kernel_module_loaded_id(whet_bytes name, struct build_id *out, whet_error *err);

/* Finds the .ko file that has `build_id`, or else a debug file that has it. */
bool kernel_module_find(const struct elf_search *search, whet_bytes path, whet_bytes build_id,
                        struct elf_found *found, whet_error *err);

/* The address in the file of the code that the kernel loads `offset` bytes into the module; false
 * if the file does not tell. */
bool kernel_module_address(const struct elf *module, uint64_t offset, uint64_t *address);
