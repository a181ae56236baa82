/* SPDX-License-Identifier: MIT
 * Finds a function's overloads among many symbols without demangling them all. */
#pragma once

#include "base/bytes.h"

/* A hash that symbols share if they differ only in parameters, qualifiers, linkage, a clone's
 * suffix or Rust's hash. Few others share it. A NUL may end the symbol early. */
uint32_t symbol_name_key(whet_bytes symbol);

/* A quicker key than symbol_name_key(), which all instances of a template share too. */
uint32_t symbol_rough_key(whet_bytes symbol);

/* Whether a C++ symbol is of a function that other units cannot call. */
bool symbol_is_internal(whet_bytes symbol);
