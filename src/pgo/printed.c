/* SPDX-License-Identifier: MIT
 * Compares outputs line by line. Only their start is kept. */
#include "pgo/printed.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/scan.h"

enum {
    START_SIZE = 1 << 20,
    QUOTED_SIZE = 80,
};

static whet_bytes start_of(whet_bytes output)
{
    return (whet_bytes){.data = output.data, .size = MIN(output.size, (size_t)START_SIZE)};
}

static uint64_t hash_rest(whet_bytes output)
{
    whet_bytes rest = bytes_from(output, START_SIZE);
    return XXH3_64bits(rest.data, rest.size);
}

static bool is_in_number(uint8_t byte)
{
    return text_is_digit(byte) || text_is_blank(byte) || byte == '.' || byte == ',';
}

static bool differ_only_in_numbers(whet_bytes a, whet_bytes b)
{
    for (;; scan_advance(&a, 1), scan_advance(&b, 1)) {
        while (a.size && is_in_number(a.data[0]))
            scan_advance(&a, 1);
        while (b.size && is_in_number(b.data[0]))
            scan_advance(&b, 1);
        if (!a.size || !b.size || a.data[0] != b.data[0])
            return !a.size && !b.size;
    }
}

static bool learn(struct printed *p, whet_bytes output, whet_error *err)
{
    whet_bytes ours = {.data = p->start.data, .size = p->start.count}, theirs = start_of(output);
    if (!p->has_run) {
        p->has_run = true;
        p->rest = hash_rest(output);
        return buffer_append(&p->start, theirs.data, theirs.size, err);
    }
    p->does_rest_vary |= p->rest != hash_rest(output);
    for (size_t line = 0; ours.size || theirs.size; line++) {
        whet_bytes a = scan_line(&ours), b = scan_line(&theirs);
        if (!vec_extend(&p->varies, line + 1, err))
            return false;
        p->varies.data[line] |= !bytes_equal(a, b);
        p->is_unstable |= !differ_only_in_numbers(a, b);
    }
    return true;
}

bool printed_learn(struct printed *p, const char *path, whet_error *err)
{
    whet_bytes output;
    if (!file_map(path, &output, err))
        return false;
    bool ok = learn(p, output, err);
    file_unmap(output);
    return ok;
}

static bool compare(const struct printed *p, whet_bytes output, whet_error *err)
{
    whet_bytes ours = {.data = p->start.data, .size = p->start.count}, theirs = start_of(output);
    for (size_t line = 0; ours.size || theirs.size; line++) {
        whet_bytes a = scan_line(&ours), b = scan_line(&theirs);
        if (bytes_equal(a, b) || (line < p->varies.count && p->varies.data[line]))
            continue;
        a.size = MIN(a.size, (size_t)QUOTED_SIZE);
        b.size = MIN(b.size, (size_t)QUOTED_SIZE);
        return error_set(err, WHET_UNSUPPORTED,
                         "its line %zu is \"%.*s\" where the baseline prints \"%.*s\"", line + 1,
                         BYTES(b), BYTES(a));
    }
    return p->does_rest_vary || p->rest == hash_rest(output) ||
           error_set(err, WHET_UNSUPPORTED,
                     "what it prints differs from the baseline's after the first megabyte");
}

bool printed_compare(const struct printed *p, const char *path, bool *is_same, whet_error *err)
{
    whet_bytes output;
    if (!file_map(path, &output, err))
        return false;
    *is_same = p->is_unstable || compare(p, output, err);
    file_unmap(output);
    return true;
}

void printed_free(struct printed *p)
{
    vec_free(&p->start);
    vec_free(&p->varies);
}
