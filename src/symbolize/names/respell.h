/* SPDX-License-Identifier: MIT
 * LLVM's spelling of a demangled name, from libiberty's. */
#pragma once

#include "base/memory.h"

/* Rewrites `text`, libiberty's demangling of `mangled`, wherever LLVM spells it differently: the
 * space in "> >", lambdas, unnamed types, nullptr_t and the suffixes of clones. */
bool respell_as_llvm(whet_bytes mangled, byte_buffer *text, whet_error *err);

/* Appends a suffix such as ".llvm.12" as LLVM shows it. */
bool respell_suffix(whet_bytes suffix, byte_buffer *text, whet_error *err);
