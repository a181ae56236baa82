/* SPDX-License-Identifier: MIT
 * A model is the tool whose rules name a function where DWARF and the symbols disagree, or where
 * several symbols share an address. */
#pragma once

enum model {
    MODEL_WHET, /* The best-known name, for all pieces and aliases of a function. */
    MODEL_GNU,  /* As GNU addr2line. */
    MODEL_LLVM, /* As llvm-symbolizer. */
};
