/* SPDX-License-Identifier: MIT
 * What the definitions of whet/dwarf.h share. */
#pragma once

#include "base/compiler.h"
#include "whet/dwarf.h"

/* Marks the definition of a public function that link-time optimization copies into its callers.
 * An iterator lives in registers only if every function that is given its address is one of these.
 * Other callers link to the definition as usual. */
#define EXPORT_INLINE ALWAYS_INLINE

/* Clang takes them for inline definitions, which may not use static functions. They are external,
 * since the public header declares them without `inline`. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wstatic-in-inline"
#endif

/* The WHET_PRIVATE part of a public struct, as the type that it holds. */
#define PRIVATE(type, public)                                                                      \
    ({                                                                                             \
        _Static_assert(sizeof(type) <= sizeof(public)->private_, "no room for " #type);            \
        (type *)&(public)->private_;                                                               \
    })
