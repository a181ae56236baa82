/* SPDX-License-Identifier: MIT
 * Chooses between the names that DWARF and the symbol table give a function. */
#include "symbolize/symbolizer.h"

/* Cuts off what gcc, LLVM and BOLT append to the names of clones and fragments. */
static whet_bytes without_clone_suffix(whet_bytes name)
{
    static const char *const suffixes[] = {
        ".cold",      ".constprop.", ".isra.",   ".llvm.",        ".localalias",
        ".lto_priv.", ".part.",      ".__part.", ".specialized.", ".__uniq.",
    };
    for (size_t i = 1; i < name.size; i++)
        for (size_t k = 0; name.data[i] == '.' && k < COUNT_OF(suffixes); k++)
            if (bytes_starts_with(bytes_from(name, i), suffixes[k]))
                return (whet_bytes){name.data, i};
    return name;
}

/* Whether `symbol` is `name`, with or without a suffix. */
static bool is_piece_of(whet_bytes symbol, whet_bytes name)
{
    return name.size && symbol.size >= name.size &&
           memcmp(symbol.data, name.data, name.size) == 0 &&
           (symbol.size == name.size || symbol.data[name.size] == '.');
}

whet_bytes answer_function(const struct answer *answer, size_t frame)
{
    const struct symbol *symbol = &answer->symbol;
    if (answer->source.count == 0)
        return symbol->name;
    const struct source_frame *source = &answer->source.frames[frame];
    if (is_mangled(source->linkage_name))
        return without_clone_suffix(source->linkage_name);
    /* Any other linkage name is an assembler alias, such as glibc's "__GI___libc_read". */
    whet_bytes name = source->name.size ? source->name : source->linkage_name;
    if (frame + 1 < answer->source.count)
        return name;
    if (name.size == 0)
        return symbol->name;
    /* A mangled symbol has the scope that DW_AT_name lacks, and an exported symbol is the name that
     * callers know. A symbol without a size is not trusted: it may be the previous function's. */
    bool is_better =
        symbol->kind == SYMBOL_SIZED && (is_mangled(symbol->name) || symbol->scope != SYMBOL_LOCAL);
    return is_better && !is_piece_of(symbol->name, name) ? without_clone_suffix(symbol->name)
                                                         : name;
}

whet_bytes answer_function_as(enum model model, const struct answer *answer, size_t frame)
{
    if (model == MODEL_WHET || answer->source.count == 0)
        return answer_function(answer, frame);
    const struct source_frame *source = &answer->source.frames[frame];
    whet_bytes name = source->linkage_name.size ? source->linkage_name : source->name;
    whet_bytes symbol = answer->symbol.name;
    if (frame + 1 < answer->source.count || symbol.size == 0)
        return name;
    if (model == MODEL_LLVM || name.size == 0)
        return symbol;
    /* Without a linkage name, GNU addr2line uses the symbol, except in languages like C. The other
     * languages are told by their symbols, which are mangled or end in a Go ABI. */
    bool says_more = is_mangled(symbol) || bytes_ends_with(symbol, ".abi0");
    return says_more && source->linkage_name.size == 0 ? symbol : name;
}
