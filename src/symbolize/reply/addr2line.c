/* SPDX-License-Identifier: MIT
 * Programs parse this text, so unknown values are marked exactly as GNU addr2line marks them. */
#include "symbolize/reply/addr2line.h"

#include <ctype.h>

#include "base/escape.h"

struct session {
    const struct addr2line_job *job;
    const struct elf *elf;
    const struct elf_section *section; /* NULL unless the job names one. */
    whet_symbolizer *symbolizer;
};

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

static void write_reply(const struct session *s, uint64_t address, whet_frames frames)
{
    struct output *out = s->job->out;
    const struct addr2line_format *format = &s->job->format;
    if (format->addresses) {
        output_hex(out, address, s->elf->is_64 ? 16 : 8);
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

/* A request is a symbol if it cannot be a number: "add" is 0xadd, and "add+0" the function. */
static bool is_symbol(const char *text)
{
    int first = (unsigned char)*text;
    return first && !isdigit(first) && (!isxdigit(first) || strchr(text, '+'));
}

/* Sets the address to show and the address to look up. A request that is not understood means 0. */
static bool read_request(struct session *s, const char *text, uint64_t *shown, uint64_t *wanted,
                         whet_error *err)
{
    static const char spaces[] = " \t\n\v\f\r";
    text += strspn(text, spaces);
    struct symbol symbol = {0};
    uint64_t number = 0;
    if (is_symbol(text)) {
        whet_bytes name = {(const uint8_t *)text, strcspn(text, "+ \t\n\v\f\r")};
        const char *rest = text + name.size + strspn(text + name.size, spaces);
        struct named_symbols named;
        if (!named_symbols_open(&named, symbolizer_symbols(s->symbolizer), name, err))
            return false;
        if (named_symbols_next(&named, &symbol) && *rest == '+')
            number = strtoull(rest + 1, NULL, 0);
    } else {
        number = strtoull(text, NULL, 16);
    }
    uint64_t mask = s->elf->is_64 ? UINT64_MAX : UINT32_MAX;
    bool has_symbol = symbol.kind != SYMBOL_NONE;
    *shown = ((has_symbol ? elf_unplace_address(s->elf, symbol.start) : 0) + number) & mask;
    if (has_symbol)
        *wanted = (symbol.start + number) & mask;
    else if (!s->section)
        *wanted = elf_place_address(s->elf, *shown);
    else if ((s->section->flags & SHF_ALLOC) && *shown < s->section->size)
        *wanted = s->section->address + *shown;
    else
        *wanted = UINT64_MAX;
    return true;
}

static bool answer(void *context, char *const *requests, size_t count, whet_error *err)
{
    struct session *s = context;
    AUTO_FREE uint64_t *shown = heap_new(uint64_t, count, err);
    AUTO_FREE uint64_t *wanted = heap_new(uint64_t, count, err);
    AUTO_FREE whet_frames *frames = heap_new(whet_frames, count, err);
    if (!shown || !wanted || !frames)
        return false;
    for (size_t i = 0; i < count; i++)
        if (!read_request(s, requests[i], &shown[i], &wanted[i], err))
            return false;
    if (!whet_symbolizer_lookup_batch(s->symbolizer, wanted, count, frames, err))
        return false;
    for (size_t i = 0; i < count; i++)
        write_reply(s, shown[i], frames[i]);
    return true;
}

static bool find_section(struct session *s, const char *name, whet_error *err)
{
    for (size_t i = 1; i < s->elf->section_count && !s->section; i++)
        if (bytes_is(s->elf->sections[i].name, name))
            s->section = &s->elf->sections[i];
    return s->section ||
           error_set(err, WHET_NOT_FOUND, "%s: cannot find section %s", s->elf->path, name);
}

bool addr2line_serve(const struct addr2line_job *job, struct elf *elf, char *const *requests,
                     size_t count, whet_error *err)
{
    struct symbolizer_setup setup = job->setup;
    setup.model = MODEL_GNU;
    if (!job->format.functions)
        setup.demangling.style = DEMANGLE_NONE;
    struct session s = {
        .job = job, .elf = elf, .symbolizer = symbolizer_open(elf, elf->path, &setup, err)};
    bool ok = s.symbolizer && (!job->section || find_section(&s, job->section, err)) &&
              serve(requests, count, answer, &s, job->out, err);
    whet_symbolizer_close(s.symbolizer);
    return ok;
}
