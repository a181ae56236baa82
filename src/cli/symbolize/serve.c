/* SPDX-License-Identifier: MIT
 * Reads as much as can be had without waiting. base/input would wait until its buffer is full. */
#include "cli/symbolize/serve.h"

#include <errno.h>
#include <libiberty/libiberty.h>
#include <poll.h>
#include <stdarg.h>
#include <unistd.h>

#include "base/escape.h"
#include "base/memory.h"

enum {
    READ_SIZE = 1 << 16,
    MAX_BATCH_SIZE = 4 << 20,
    /* Whoever has sent this much at once is not waiting for a reply, but for room in the pipe. */
    BULK_SIZE = 4096,
    BULK_WAIT_MS = 2,
};

struct reader {
    byte_buffer text;
    VEC(char *) lines;
    size_t line_number;
    bool ended;
};

static void reader_free(struct reader *r)
{
    vec_free(&r->text);
    vec_free(&r->lines);
}

static bool input_is_ready(int wait_ms)
{
    return poll(&(struct pollfd){.fd = STDIN_FILENO, .events = POLLIN}, 1, wait_ms) > 0;
}

static bool read_some(struct reader *r, whet_error *err)
{
    if (!vec_reserve(&r->text, READ_SIZE, err))
        return false;
    ssize_t size;
    while ((size = read(STDIN_FILENO, r->text.data + r->text.count, READ_SIZE)) < 0) {
        if (errno == EAGAIN)
            input_is_ready(-1);
        else if (errno != EINTR)
            return error_system(err, "standard input");
    }
    r->text.count += (size_t)size;
    r->ended = size == 0;
    return !r->ended || r->text.count == 0 || r->text.data[r->text.count - 1] == '\n' ||
           vec_push(&r->text, err, '\n');
}

static bool read_waiting(struct reader *r, whet_error *err)
{
    do {
        if (!read_some(r, err))
            return false;
    } while (!r->ended && r->text.count < MAX_BATCH_SIZE &&
             input_is_ready(r->text.count >= BULK_SIZE ? BULK_WAIT_MS : 0));
    return true;
}

/* Ends each whole line with a NUL and lists it. `*used` is their size. */
static bool split_lines(struct reader *r, size_t *used, whet_error *err)
{
    r->lines.count = *used = 0;
    for (char *line = (char *)r->text.data, *end;; line = end + 1) {
        size_t left = r->text.count - *used;
        end = memchr(line, '\n', MIN(left, (size_t)SERVE_MAX_LINE));
        if (!end)
            return left < SERVE_MAX_LINE ||
                   error_set(err, WHET_OVER_LIMIT, "standard input: a line is longer than 1 MiB");
        r->line_number++;
        if (memchr(line, '\0', (size_t)(end - line)))
            return error_set(
                err, WHET_MALFORMED,
                "standard input: line %zu has a NUL byte; if it is UTF-16, convert it to UTF-8",
                r->line_number);
        *used += (size_t)(end + 1 - line);
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        const char *carriage_return = strchr(line, '\r');
        if (carriage_return && carriage_return[strspn(carriage_return, "\r \t")])
            return error_set(err, WHET_MALFORMED,
                             "standard input: line %zu has a carriage return inside; end lines "
                             "with LF or CRLF",
                             r->line_number);
        bool has_mark = strncmp(line, "\xef\xbb\xbf", 3) == 0; /* UTF-8's byte order mark */
        if (!vec_push(&r->lines, err, has_mark ? line + 3 : line))
            return false;
    }
}

bool serve(struct words operands, serve_batch *answer, void *context, struct output *out,
           whet_error *err)
{
    if (operands.count)
        return answer(context, operands, err);
    CLEANUP(reader_free) struct reader r = {0};
    whet_error unwritten; /* `out` keeps it for whoever finishes it last. */
    while (!r.ended && output_finish(out, &unwritten)) {
        size_t used;
        if (!read_waiting(&r, err) || !split_lines(&r, &used, err) ||
            !answer(context, (struct words){r.lines.data, r.lines.count}, err))
            return false;
        r.text.count -= used;
        memmove(r.text.data, r.text.data + used, r.text.count);
    }
    return true;
}

void serve_expand_files(struct words *line)
{
    static char **expanded; /* It lasts as long as the process's own arguments. */
    int count = (int)line->count;
    expanded = line->items;
    expandargv(&count, &expanded);
    *line = (struct words){expanded, (size_t)count};
}

void serve_say(const char *format, ...)
{
    char message[4096];
    va_list args;
    va_start(args, format);
    vsnprintf(message, sizeof message, format, args);
    va_end(args);
    struct output out;
    output_attach(&out, STDERR_FILENO, "standard error");
    escape_terminal(&out, bytes_of(message));
    output_text(&out, "\n");
    whet_error nowhere_to_report;
    output_finish(&out, &nowhere_to_report);
}

uint64_t serve_place(const struct elf *elf, uint64_t address)
{
    if (elf->type != ET_REL)
        return address;
    static const uint64_t kinds[] = {SHF_EXECINSTR, SHF_ALLOC};
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        for (size_t i = 0; i < elf->section_count; i++)
            if ((elf->sections[i].flags & kinds[k]) && address < elf->sections[i].size)
                return elf->sections[i].address + address;
    return UINT64_MAX;
}

uint64_t serve_unplace(const struct elf *elf, uint64_t address)
{
    for (size_t i = 0; elf->type == ET_REL && i < elf->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        if ((section->flags & SHF_ALLOC) && address - section->address < section->size)
            return address - section->address;
    }
    return address;
}
