/* SPDX-License-Identifier: MIT
 * Macros for the files that define the public functions of whet/dwarf.h. */
#pragma once

#include "base/compiler.h"
#include "whet/dwarf.h"

/* Marks a function that link-time optimization must inline into its callers. An iterator stays in
 * registers only if every function that takes its address is inlined. Callers that are built
 * without link-time optimization call the function as usual. */
#define EXPORT_INLINE ALWAYS_INLINE

/* Clang mistakes EXPORT_INLINE functions for C99 inline definitions, which may not use static
 * functions. They are external definitions, since headers declare them without `inline`. */
#ifdef __clang__
#pragma clang diagnostic ignored "-Wstatic-in-inline"
#endif

/* The WHET_PRIVATE part of a public struct, as the type that it holds. */
#define PRIVATE(type, public)                                                                      \
    ({                                                                                             \
        _Static_assert(sizeof(type) <= sizeof(public)->private_, "no room for " #type);            \
        (type *)&(public)->private_;                                                               \
    })
