/* SPDX-License-Identifier: MIT
 * Decodes discriminators as llvm/Support/Discriminator.h and llvm/IR/PseudoProbe.h define them. */
#include "counts/llvm_naming.h"

enum {
    PROBE_MARK = 7,
    PROBE_HAS_BASE = 1 << 28,
};

static whet_bytes cut_numbered_suffix(whet_bytes name, const char *suffix)
{
    const uint8_t *dot = name.size ? memrchr(name.data, '.', name.size) : NULL;
    whet_bytes through_dot = {name.data, dot ? (size_t)(dot + 1 - name.data) : 0};
    if (dot && bytes_ends_with(through_dot, suffix))
        name.size = through_dot.size - strlen(suffix);
    return name;
}

whet_bytes llvm_function_name(whet_bytes name)
{
    return cut_numbered_suffix(cut_numbered_suffix(name, ".llvm."), ".part.");
}

bool llvm_is_entry(whet_bytes symbol, bool uses_probes)
{
    whet_bytes name = llvm_function_name(symbol);
    bool is_piece = bytes_ends_with(name, ".resume") || bytes_ends_with(name, ".destroy") ||
                    bytes_ends_with(name, ".cleanup");
    return !code_is_fragment(name) && !(is_piece && uses_probes);
}

uint32_t llvm_line_offset(const struct sites *sites, struct site site)
{
    return (site.line - sites_scope(sites, site.scope)->start_line) & 0xffff;
}

/* Takes the lowest of the three numbers that a classic discriminator packs. Zero is one set bit.
 * Any other number is a clear bit, five bits of value, and a flag that seven more follow. */
static uint32_t take_component(uint32_t *bits)
{
    uint32_t all = *bits;
    bool is_long = all & 0x40;
    *bits >>= all & 1 ? 1 : is_long ? 14 : 7;
    return all & 1 ? 0 : (all >> 1 & 0x1f) | (is_long ? (all >> 7 & 0x7f) << 5 : 0);
}

uint32_t llvm_base_discriminator(uint32_t discriminator)
{
    return take_component(&discriminator);
}

uint32_t llvm_call_probe(uint32_t discriminator)
{
    return discriminator >> 3 & (discriminator & PROBE_HAS_BASE ? 0x1fff : 0xffff);
}

uint64_t llvm_place(const struct sites *sites, struct site site)
{
    uint32_t bits = site.discriminator, base;
    if (sites->code->is_flow_sensitive)
        base = bits;
    else if (sites->code->has_probes && (bits & PROBE_MARK) == PROBE_MARK)
        base = bits & PROBE_HAS_BASE ? bits >> 16 & 7 : llvm_call_probe(bits);
    else
        base = take_component(&bits);
    return place_join(llvm_line_offset(sites, site), base);
}

uint32_t llvm_duplication(const struct code *code, struct site site)
{
    take_component(&site.discriminator);
    uint32_t factor = take_component(&site.discriminator);
    return code->is_flow_sensitive || factor == 0 ? 1 : factor;
}
