/* SPDX-License-Identifier: MIT
 * What the running kernel lists of its code. Each list is empty where the kernel hides addresses,
 * and each function fails only for a lack of memory. */
#pragma once

#include "stream/loaded_code.h"

/* Where the kernel's image starts; 0 if that is hidden. */
uint64_t kernel_lists_text_address(void);

/* Adds each loaded module to `out`, without its build id. */
bool kernel_lists_modules(struct loaded_code *out, whet_error *err);

/* Adds to `out` the BPF programs and trampolines among `symbols`, the text of kallsyms. */
bool kernel_lists_generated(whet_bytes symbols, struct loaded_code *out, whet_error *err);

/* Appends the lines that `symbols` has for a module, with offsets for addresses. */
bool kernel_lists_module_symbols(whet_bytes symbols, const struct stream_code *module,
                                 byte_buffer *out, whet_error *err);
