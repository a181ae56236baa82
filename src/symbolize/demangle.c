/* SPDX-License-Identifier: MIT
 * Demangling by libiberty. It leaves out the argument list while parsing, so the parentheses in
 * "std::function<void (int)>" or "(anonymous namespace)" are never mistaken for one. */
#include "symbolize/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

#define PLT_SUFFIX "@plt"

struct output {
    byte_buffer *text; /* Has room for DEMANGLE_MAX_OUTPUT. */
    jmp_buf too_long;
};

/* Back references let a short name grow exponentially, and the demanglers can be stopped only by
 * jumping out of them. They keep their state on the stack. */
static void collect(const char *piece, size_t size, void *context)
{
    struct output *output = context;
    byte_buffer *text = output->text;
    if (size > DEMANGLE_MAX_OUTPUT - text->count)
        longjmp(output->too_long, 1); /* NOLINT(bugprone-*) */
    if (size)
        memcpy(text->data + text->count, piece, size);
    text->count += size;
}

static bool run_demanglers(const char *name, byte_buffer *text)
{
    struct output output = {.text = text};
    if (setjmp(output.too_long)) /* NOLINT(bugprone-*) */
        return false;
    /* Rust's legacy names are valid C++ names too, so Rust goes first. */
    text->count = 0;
    if (rust_demangle_callback(name, DMGL_NO_OPTS, collect, &output))
        return true;
    /* The C++ demangler's own limit refuses names of over 1 KiB, which templates often have.
     * DEMANGLE_MAX_INPUT bounds its stack instead. */
    text->count = 0;
    return cplus_demangle_v3_callback(name, DMGL_ANSI | DMGL_NO_RECURSE_LIMIT, collect, &output);
}

bool demangle(whet_bytes name, byte_buffer *scratch, whet_bytes *out, whet_error *err)
{
    *out = name;
    if (!is_mangled(name) || name.size > DEMANGLE_MAX_INPUT)
        return true;
    size_t suffix = bytes_ends_with(name, PLT_SUFFIX) ? strlen(PLT_SUFFIX) : 0;
    char terminated[DEMANGLE_MAX_INPUT + 1];
    memcpy(terminated, name.data, name.size - suffix);
    terminated[name.size - suffix] = 0;
    scratch->count = 0;
    if (!vec_reserve(scratch, DEMANGLE_MAX_OUTPUT, err))
        return false;
    if (!run_demanglers(terminated, scratch) || scratch->count == 0)
        return true;
    if (!buffer_append(scratch, PLT_SUFFIX, suffix, err))
        return false;
    *out = (whet_bytes){scratch->data, scratch->count};
    return true;
}
