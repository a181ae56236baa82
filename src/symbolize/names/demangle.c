/* SPDX-License-Identifier: MIT
 * Demangling by libiberty. It leaves out the argument list while parsing, so the parentheses in
 * "std::function<void (int)>" or "(anonymous namespace)" are never mistaken for one. */
#include "symbolize/names/demangle.h"

#include <libiberty/demangle.h>
#include <setjmp.h>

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

/* For the demanglers that return a block for free(), or NULL. */
static bool collect_block(char *block, byte_buffer *text)
{
    bool fits = block && (text->count = strlen(block)) <= DEMANGLE_MAX_OUTPUT;
    if (fits)
        memcpy(text->data, block, text->count);
    free(block);
    return fits;
}

static bool run_demanglers(struct demangling how, const char *name, byte_buffer *text)
{
    struct output output = {.text = text};
    if (setjmp(output.too_long)) /* NOLINT(bugprone-*) */
        return false;
    /* When the C++ demangler's recursion limit is off, DEMANGLE_MAX_INPUT bounds its stack. Rust's
     * names can loop, so the Rust demangler always keeps its limit. */
    int rust_options = DMGL_ANSI | (how.style == DEMANGLE_BRIEF ? 0 : DMGL_PARAMS);
    int options = rust_options | (how.limits_recursion ? 0 : DMGL_NO_RECURSE_LIMIT);
    options |= how.style == DEMANGLE_SIGNATURE ? DMGL_RET_DROP : 0;
    if (how.style == DEMANGLE_GNAT)
        return collect_block(ada_demangle(name, options), text);
    if (how.style == DEMANGLE_DLANG)
        return collect_block(dlang_demangle(name, options), text);
    if (how.style == DEMANGLE_JAVA)
        return java_demangle_v3_callback(name, collect, &output);
    /* Rust's legacy names are valid C++ names too, and LLVM shows them as such. */
    bool may_be_rust =
        how.style != DEMANGLE_GNU_V3 && (how.style != DEMANGLE_LLVM || name[1] == 'R');
    if (may_be_rust && rust_demangle_callback(name, rust_options, collect, &output))
        return true;
    text->count = 0;
    return how.style != DEMANGLE_RUST &&
           cplus_demangle_v3_callback(name, options, collect, &output);
}

bool demangle_applies(enum demangle_style style, whet_bytes name)
{
    if (style == DEMANGLE_NONE || name.size == 0 || name.size > DEMANGLE_MAX_INPUT)
        return false;
    if (style == DEMANGLE_BRIEF || style == DEMANGLE_SIGNATURE || style == DEMANGLE_LLVM)
        return is_mangled(name);
    return is_mangled(name) || style == DEMANGLE_GNAT || bytes_starts_with(name, "_D") ||
           bytes_starts_with(name, "_GLOBAL_");
}

bool demangle_as(struct demangling how, whet_bytes name, byte_buffer *scratch, whet_bytes *out,
                 whet_error *err)
{
    *out = name;
    if (!demangle_applies(how.style, name))
        return true;
    const uint8_t *at = memchr(name.data, '@', name.size);
    size_t size = at ? (size_t)(at - name.data) : name.size;
    char terminated[DEMANGLE_MAX_INPUT + 1];
    memcpy(terminated, name.data, size);
    terminated[size] = 0;
    /* libiberty knows a suffix only after an argument list, and Rust's legacy names have none. */
    char *suffix = how.style == DEMANGLE_LLVM ? strstr(terminated, "E.llvm.") : NULL;
    size_t stem = suffix ? (size_t)(suffix + 1 - terminated) : size;
    terminated[stem] = 0;
    scratch->count = 0;
    if (!vec_reserve(scratch, DEMANGLE_MAX_OUTPUT, err))
        return false;
    if (!run_demanglers(how, terminated, scratch) || scratch->count == 0)
        return true;
    if ((how.style == DEMANGLE_LLVM && !respell_as_llvm(bytes_of(terminated), scratch, err)) ||
        (suffix && !respell_suffix((whet_bytes){name.data + stem, size - stem}, scratch, err)) ||
        !buffer_append(scratch, name.data + size, name.size - size, err))
        return false;
    *out = (whet_bytes){scratch->data, scratch->count};
    return true;
}
