/* SPDX-License-Identifier: MIT
 * Whose rules name a function where DWARF and the symbols differ, or symbols share an address. */
#pragma once

enum model {
    MODEL_WHET, /* One name for all pieces and aliases of a function: the one that people know. */
    MODEL_GNU,  /* addr2line's */
    MODEL_LLVM, /* llvm-symbolizer's */
};
