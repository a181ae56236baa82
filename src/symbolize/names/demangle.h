/* SPDX-License-Identifier: MIT
 * Demangles the names of C++ (Itanium ABI) and Rust (legacy and v0). */
#pragma once

#include "base/arena.h"
#include "base/bytes.h"
#include "base/pool.h"
#include "base/table.h"

enum {
    DEMANGLE_MAX_INPUT = 8 << 10,
    DEMANGLE_MAX_OUTPUT = 256 << 10,
};

static inline bool is_mangled(whet_bytes name)
{
    return bytes_starts_with(name, "_Z") || bytes_starts_with(name, "_R");
}

enum demangle_style {
    DEMANGLE_BRIEF,     /* C++ and Rust, without return type, argument list or Rust hash. */
    DEMANGLE_SIGNATURE, /* DEMANGLE_BRIEF plus the argument list and its qualifiers. */
    DEMANGLE_NONE,
    DEMANGLE_LLVM, /* C++ and Rust in full, in LLVM's spelling. */
    /* The styles of binutils' demangler. */
    DEMANGLE_AUTO,
    DEMANGLE_GNU_V3,
    DEMANGLE_JAVA,
    DEMANGLE_GNAT,
    DEMANGLE_DLANG,
    DEMANGLE_RUST,
};

struct demangling {
    enum demangle_style style;
    bool limits_recursion; /* Refuses C++ names of over 1 KiB, as binutils do by default. */
};

/* False if the name is sure to stay as it is. */
bool demangle_applies(enum demangle_style style, whet_bytes name);

/* Sets `*out` to the demangled name, which lies in `scratch` and keeps a suffix such as "@plt".
 * `*out` is `name` itself if the name is not mangled, not valid or over a limit. */
bool demangle_as(struct demangling how, whet_bytes name, byte_buffer *scratch, whet_bytes *out,
                 whet_error *err);

static inline bool demangle(whet_bytes name, byte_buffer *scratch, whet_bytes *out, whet_error *err)
{
    return demangle_as((struct demangling){.style = DEMANGLE_BRIEF}, name, scratch, out, err);
}

/* Demangles batches of names in parallel, and each distinct name only once. Zeroed, it is empty.
 * Set `how` before the first request. */
struct demangled {
    struct demangling how;
    VEC(struct demangled_name) names;
    struct table index;
    size_t finished; /* How many of `names` have been demangled. */
    VEC(struct demangled_use) waiting;
    VEC(struct demangled_worker) workers;
};

/* Asks the next demangled_finish() to replace `*name`, which must not move until then. The mangled
 * text must last until demangled_free(), and the demangled text does. */
bool demangled_request(struct demangled *d, whet_bytes *name, whet_error *err);

bool demangled_finish(struct demangled *d, struct pool *pool, whet_error *err);

void demangled_free(struct demangled *d);

/* Rewrites `text`, libiberty's demangling of `mangled`, wherever LLVM spells it differently: the
 * space in "> >", lambdas, unnamed types, nullptr_t and the suffixes of clones. */
bool respell_as_llvm(whet_bytes mangled, byte_buffer *text, whet_error *err);

/* Appends a suffix such as ".llvm.12" as LLVM shows it. */
bool respell_suffix(whet_bytes suffix, byte_buffer *text, whet_error *err);
