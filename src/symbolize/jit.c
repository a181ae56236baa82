/* SPDX-License-Identifier: MIT
 * Names generated code from the perf-PID.map that a runtime writes, whose lines have a start, a
 * size and a name (Linux's tools/perf/Documentation/jit-interface.txt). One pass keeps only the
 * entries that hold a wanted address. */
#include "symbolize/module.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/fields.h"
#include "base/file.h"
#include "base/sort.h"

/* An entry of the map, and the index of the first wanted address in it. */
struct hit {
    struct symbol symbol;
    size_t first;
};

typedef VEC(struct hit) hit_list;

/* The file is read rather than mapped, since a new process with the same id truncates it. */
static bool read_map(const char *path, byte_buffer *out, whet_error *err)
{
    AUTO_CLOSE int fd = file_open(path, err);
    if (fd < 0)
        return false;
    struct stat status;
    if (fstat(fd, &status) != 0)
        return error_system(err, "%s", path);
    if (status.st_uid != 0 && status.st_uid != geteuid())
        return error_set(err, WHET_UNSUPPORTED, "%s: ignored, as neither you nor root owns it",
                         path);
    size_t size = (size_t)status.st_size;
    return vec_reserve(out, size, err) &&
           file_read_at(fd, path, out->data, size, 0, &out->count, err);
}

static bool find_hits(const struct module_lookup *lookup, const char *path, whet_bytes text,
                      hit_list *hits, whet_error *err)
{
    const uint64_t *addresses = lookup->addresses;
    size_t count = lookup->count, bad_lines = 0, first_bad = 0;
    scan_text(&text, "\xef\xbb\xbf"); /* UTF-8's byte order mark */
    for (size_t number = 1; text.size; number++) {
        whet_bytes line = fields_take_line(&text);
        uint64_t start, size;
        if (line.size == 0)
            continue;
        if (!fields_take_hex(&line, &start) || !fields_take_hex(&line, &size) || line.size == 0) {
            first_bad = bad_lines++ ? first_bad : number;
            continue;
        }
        struct hit hit = {
            .symbol = {start, saturating_add(start, size), line, .kind = SYMBOL_SIZED},
            .first = sort_count_below(addresses, count, sizeof *addresses, start)};
        if (hit.first < count && addresses[hit.first] < hit.symbol.end && !vec_push(hits, err, hit))
            return false;
    }
    if (bad_lines)
        warning(lookup->warnings,
                "%s: line %zu: expected a start, a size and a name; skipped %zu line%s", path,
                first_bad, bad_lines, bad_lines == 1 ? "" : "s");
    return true;
}

/* The first address from `index` on that has no name yet. `skip` tells how far ahead to look, and
 * is shortened as in union-find, so that nested entries do not take quadratic time. */
static size_t next_unnamed(size_t *skip, size_t index)
{
    for (; skip[index]; index += skip[index])
        skip[index] += skip[index + skip[index]];
    return index;
}

static bool name_latest_first(struct module_lookup *lookup, const hit_list *hits, whet_error *err)
{
    AUTO_FREE size_t *skip = heap_new(size_t, lookup->count + 1, err);
    if (!skip)
        return false;
    for (size_t k = hits->count; k-- > 0;) {
        struct symbol symbol = hits->data[k].symbol;
        const char *copy = NULL;
        for (size_t i = next_unnamed(skip, hits->data[k].first);
             i < lookup->count && lookup->addresses[i] < symbol.end; i = next_unnamed(skip, i)) {
            if (!copy && !(copy = arena_string(&lookup->arena, symbol.name, err)))
                return false;
            symbol.name.data = (const uint8_t *)copy;
            lookup->answers[i].symbol = symbol;
            skip[i] = 1;
        }
    }
    return true;
}

bool jit_lookup(struct module_lookup *lookup, const char *path, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    AUTO_FREE hit_list hits = {0};
    if (!read_map(path, &text, err)) {
        lookup->absent = *err;
        return error_is_survivable(err);
    }
    return find_hits(lookup, path, (whet_bytes){text.data, text.count}, &hits, err) &&
           name_latest_first(lookup, &hits, err);
}
