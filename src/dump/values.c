/* SPDX-License-Identifier: MIT
 * Prints the kinds of value that all debug sections share: numbers, strings, blocks and ranges. */
#include "base/escape.h"
#include "dump/printer.h"

static const char hex_digits[] = "0123456789abcdef";

void print_hex(struct output *out, const char *before, uint64_t value, unsigned least_digits)
{
    uint8_t text[18], *end = text + sizeof text, *start = end;
    for (; value || (size_t)(end - start) < least_digits; value >>= 4)
        *--start = (uint8_t)hex_digits[value & 15];
    *--start = 'x';
    *--start = '0';
    output_text(out, before);
    output_bytes(out, (whet_bytes){start, (size_t)(end - start)});
}

void print_unsigned(struct output *out, const char *before, uint64_t value)
{
    output_text(out, before);
    output_number(out, value);
}

void print_signed(struct output *out, const char *before, uint64_t twos_complement)
{
    bool negative = twos_complement >> 63;
    output_text(out, before);
    print_unsigned(out, negative ? "-" : "", negative ? -twos_complement : twos_complement);
}

void print_quoted(struct output *out, const char *before, whet_bytes text)
{
    output_text(out, before);
    output_text(out, "\"");
    escape_terminal(out, text);
    output_text(out, "\"");
}

void print_block(struct output *out, const char *before, whet_bytes block)
{
    output_text(out, before);
    output_text(out, "<");
    for (size_t i = 0; i < block.size; i++) {
        char pair[] = {hex_digits[block.data[i] >> 4], hex_digits[block.data[i] & 15], 0};
        output_text(out, pair);
    }
    output_text(out, ">");
}

void print_name(struct output *out, const char *before, enum dwarf_family family, uint64_t value)
{
    const char *name = dwarf_name(family, value);
    output_text(out, before);
    output_text(out, dwarf_family_prefix(family));
    if (name)
        output_text(out, name);
    else
        print_hex(out, "", value, 1);
}

void print_range(struct output *out, const char *before, whet_dwarf_range range)
{
    output_text(out, before);
    print_address(out, "[", range.start);
    print_address(out, ", ", range.end);
    output_text(out, ")");
}
