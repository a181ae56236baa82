/* SPDX-License-Identifier: MIT
 * Parses a frame of perf script text, "ADDRESS SYMBOL+0x1a (MODULE)", and its source line. */
#include "perf/script/line.h"

/* The offset of the "(MODULE)" that ends `text`, or the text's size if it has none. */
static size_t find_module(whet_bytes text)
{
    if (!bytes_ends_with(text, ")"))
        return text.size;
    /* Nearly every module is a path without parentheses, which needs no count of them. */
    const uint8_t *last = text.data + text.size - 1, *open = memrchr(text.data, '(', text.size);
    if (open && open > text.data && open[-1] == ' ' && (open[1] == '/' || open[1] == '[') &&
        memchr(open, ')', (size_t)(last + 1 - open)) == last)
        return (size_t)(open - text.data);
    /* A path's own parentheses need not be balanced, so the first " (/" is the fallback. */
    whet_bytes rest = text;
    size_t path = scan_past(&rest, " (/") ? text.size - rest.size - strlen("(/") : text.size;
    size_t start = text.size - 1, depth = 1;
    while (start > 0 && depth > 0) {
        uint8_t byte = text.data[--start];
        depth = depth + (byte == ')') - (byte == '(');
    }
    if (depth == 0 && (start == 0 || text_is_blank(text.data[start - 1])))
        return text.data[start + 1] == '/' || text.data[start + 1] == '[' ? start
                                                                          : MIN(start, path);
    return depth && path == text.size && scan_past(&rest, " ([")
               ? text.size - rest.size - strlen("([")
               : path;
}

/* Cuts a number in this base off the end of the text, together with the `mark` before it. */
static bool cut_number(whet_bytes *text, const char *mark, unsigned base, whet_bytes *digits)
{
    whet_bytes rest = *text;
    while (rest.size && hex_digit_values[rest.data[rest.size - 1]] - 1U < base)
        rest.size--;
    if (rest.size == text->size || !bytes_ends_with(rest, mark))
        return false;
    *digits = bytes_from(*text, rest.size);
    text->size = rest.size - strlen(mark);
    return true;
}

bool script_parse_frame(whet_bytes line, struct script_frame *out)
{
    *out = (struct script_frame){0};
    whet_bytes word;
    if (!scan_word(&line, &word))
        return false;
    line = text_trim(line);
    if (!bytes_ends_with(line, ")") && line.size && memmem(line.data, line.size, ") ", 2))
        line = script_before_later_fields(line);
    size_t module = find_module(line);
    out->has_module = module < line.size;
    whet_bytes rest = line;
    if (!out->has_module && scan_past(&rest, " (/") && !scan_past(&rest, ")"))
        return false; /* The line is cut. */
    if (out->has_module)
        out->module = (whet_bytes){line.data + module + 1, line.size - module - 2};
    whet_bytes offset;
    cut_number(&out->module, "+0x", 16, &offset); /* -F +dsoff */
    out->inlined = bytes_is(out->module, "inlined");
    if (out->inlined || bytes_is(out->module, "[unknown]") || bytes_is(out->module, "unknown"))
        out->module.size = 0;
    out->symbol = text_trim_end((whet_bytes){line.data, module});
    cut_number(&out->symbol, "+0x", 16, &offset);
    if (bytes_is(out->symbol, "[unknown]"))
        out->symbol.size = 0;
    scan_text(&word, "0x");
    /* In text that was made anonymous, any word may stand in for the address. */
    return text_is_hex(word, &out->address) || (out->has_module && module > 0);
}

bool script_parse_source(whet_bytes line, struct script_frame *frame)
{
    if (!scan_text(&line, "  ") || line.size == 0 || text_is_blank(line.data[0]))
        return false;
    line = text_trim_end(line);
    bool inlined = text_cut_suffix(&line, " (inlined)");
    whet_bytes digits, shorter = line;
    if (text_cut_suffix(&shorter, ")") && cut_number(&shorter, " (discriminator ", 10, &digits))
        line = shorter;
    uint64_t number;
    if (cut_number(&line, ":", 10, &digits) && text_is_decimal(digits, &number)) {
        frame->file = bytes_is(line, "??") ? (whet_bytes){0} : line;
        frame->line = number <= UINT32_MAX ? (uint32_t)number : 0;
    } else if (!text_cut_suffix(&line, ":?") &&
               /* Code without lines has "MODULE[ADDRESS]". */
               !(text_cut_suffix(&line, "]") && cut_number(&line, "[", 16, &digits) &&
                 !bytes_ends_with(line, " "))) {
        return false;
    }
    frame->inlined |= inlined;
    frame->has_module |= inlined;
    return true;
}

bool script_frame_is_kernel(const struct script_frame *frame)
{
    whet_bytes name = bytes_basename(frame->module), rest = name;
    if (scan_past(&rest, ".ko") && (rest.size == 0 || (rest.size <= 4 && rest.data[0] == '.')))
        return true;
    if (bytes_starts_with(name, "[kernel.") || bytes_starts_with(name, "vmlinux"))
        return true;
    /* A broken chain can hold any number, so only the kernel range of x86-64 and AArch64 counts. */
    return frame->address >> 48 == 0xffff && !bytes_is(name, "[vsyscall]");
}
