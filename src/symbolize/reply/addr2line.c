/* SPDX-License-Identifier: MIT
 * Programs parse this text, so unknown values are marked exactly as GNU addr2line marks them. */
#include "symbolize/reply/addr2line.h"

#include "base/escape.h"

/* Whether any of eight bytes is below ' ' or is DEL. */
static uint64_t control_bits(const uint8_t *bytes)
{
    const uint64_t ones = UINT64_MAX / 255;
    uint64_t word;
    memcpy(&word, bytes, sizeof word);
    return ((word - ones * ' ') | ((word ^ ones * 0x7f) - ones)) & ~word & ones * 0x80;
}

static bool has_control_byte(whet_bytes name)
{
    uint64_t found = 0;
    size_t i = 0;
    for (; i + 8 <= name.size; i += 8)
        found |= control_bits(name.data + i);
    for (; i < name.size; i++)
        found |= name.data[i] < ' ' || name.data[i] == 0x7f;
    return found;
}

void addr2line_write_name(struct output *out, whet_bytes name)
{
    if (unlikely(has_control_byte(name)))
        escape_terminal(out, name);
    else
        output_bytes(out, name);
}

void addr2line_write_hex(struct output *out, uint64_t value, unsigned digits)
{
    uint8_t text[16];
    size_t size = 0;
    for (; size < sizeof text && (size < digits || value); value >>= 4)
        text[sizeof text - ++size] = (uint8_t)"0123456789abcdef"[value & 15];
    output_text(out, "0x");
    output_bytes(out, (whet_bytes){text + sizeof text - size, size});
}

static void write_frame(struct output *out, const struct addr2line_format *format,
                        const whet_frame *frame, uint32_t discriminator)
{
    if (format->functions) {
        addr2line_write_name(out, frame->function.size ? frame->function : bytes_of("??"));
        output_text(out, format->pretty ? " at " : "\n");
    }
    whet_bytes file = frame->file.data ? frame->file : bytes_of("??");
    addr2line_write_name(out, format->basenames ? bytes_basename(file) : file);
    if (frame->line == 0) {
        output_text(out, ":?\n");
        return;
    }
    output_text(out, ":");
    output_number(out, frame->line);
    if (discriminator) {
        output_text(out, " (discriminator ");
        output_number(out, discriminator);
        output_text(out, ")");
    }
    output_text(out, "\n");
}

void addr2line_write(struct output *out, const struct addr2line_format *format, uint64_t address,
                     whet_frames frames)
{
    if (format->addresses) {
        addr2line_write_hex(out, address, format->address_digits);
        output_text(out, format->pretty ? ": " : "\n");
    }
    if (frames.count == 0) {
        if (format->functions)
            output_text(out, format->pretty ? "?? " : "??\n");
        output_text(out, "??:0\n");
    }
    for (size_t i = 0; i < frames.count; i++) {
        if (i > 0 && format->pretty)
            output_text(out, " (inlined by) ");
        /* GNU addr2line shows the innermost discriminator with every frame. */
        write_frame(out, format, &frames.items[i], frames.items[0].discriminator);
    }
}
