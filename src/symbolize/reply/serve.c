/* SPDX-License-Identifier: MIT
 * Reads all the lines that have arrived, without waiting for more. base/input is not used because
 * it waits until its buffer is full. */
#include "symbolize/reply/serve.h"

#include <errno.h>
#include <poll.h>
#include <unistd.h>

enum {
    MAX_LINE_SIZE = 1 << 20,
    READ_SIZE = 1 << 16,
    MAX_BATCH_SIZE = 4 << 20,
    /* A client that has sent this much at once is waiting for room in the pipe, not for a reply. */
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

/* Ends each whole line with a NUL and lists it in `r->lines`. `*used` is the bytes consumed. */
static bool split_lines(struct reader *r, size_t *used, whet_error *err)
{
    r->lines.count = *used = 0;
    for (char *line = (char *)r->text.data, *end;; line = end + 1) {
        size_t left = r->text.count - *used;
        end = memchr(line, '\n', MIN(left, (size_t)MAX_LINE_SIZE));
        if (!end)
            return left < MAX_LINE_SIZE ||
                   error_set(err, WHET_OVER_LIMIT, "standard input: a line is longer than 1 MiB");
        r->line_number++;
        if (memchr(line, '\0', (size_t)(end - line)))
            return error_set(err, WHET_MALFORMED,
                             "standard input: line %zu has a NUL byte; "
                             "if it is UTF-16, convert it to UTF-8",
                             r->line_number);
        *used += (size_t)(end + 1 - line);
        *end = '\0';
        if (end > line && end[-1] == '\r')
            end[-1] = '\0';
        const char *carriage_return = strchr(line, '\r');
        if (carriage_return && carriage_return[strspn(carriage_return, "\r \t")])
            return error_set(err, WHET_MALFORMED,
                             "standard input: line %zu has a carriage return inside; "
                             "end lines with LF or CRLF",
                             r->line_number);
        bool has_mark = strncmp(line, "\xef\xbb\xbf", 3) == 0; /* UTF-8's byte order mark */
        if (!vec_push(&r->lines, err, has_mark ? line + 3 : line))
            return false;
    }
}

bool serve(char *const *requests, size_t count, serve_batch *answer, void *context,
           struct output *out, whet_error *err)
{
    if (count)
        return answer(context, requests, count, err);
    CLEANUP(reader_free) struct reader r = {0};
    whet_error unwritten; /* `out` keeps the failure, for the caller to report. */
    while (!r.ended && output_finish(out, &unwritten)) {
        size_t used;
        if (!read_waiting(&r, err) || !split_lines(&r, &used, err) ||
            !answer(context, r.lines.data, r.lines.count, err))
            return false;
        r.text.count -= used;
        memmove(r.text.data, r.text.data + used, r.text.count);
    }
    return true;
}
