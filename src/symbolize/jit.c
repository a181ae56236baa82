/* SPDX-License-Identifier: MIT
 * Names generated code from a perf-PID.map that nobody watched grow. One pass keeps only the
 * entries that hold a wanted address. */
#include "symbolize/module.h"

#include <sys/stat.h>
#include <unistd.h>

#include "base/file.h"
#include "base/sort.h"
#include "elf/search/store.h"
#include "symbolize/perf_map.h"

/* An entry of the map, and the index of the first wanted address in it. */
struct hit {
    struct symbol symbol;
    size_t first;
};

typedef VEC(struct hit) hit_list;

/* The file is read rather than mapped, since a new process with the same id truncates it. */
bool jit_read_map(const char *path, byte_buffer *out, whet_error *err)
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
    for (size_t number = 1; text.size; number++) {
        struct hit hit = {.symbol.kind = SYMBOL_SIZED};
        struct symbol *s = &hit.symbol;
        enum perf_map_line kind =
            perf_map_parse_line(fields_take_line(&text), &s->start, &s->end, &s->name);
        if (kind == PERF_MAP_MALFORMED)
            first_bad = bad_lines++ ? first_bad : number;
        if (kind != PERF_MAP_ENTRY)
            continue;
        hit.first = sort_count_below(addresses, count, sizeof *addresses, s->start);
        if (hit.first < count && addresses[hit.first] < hit.symbol.end && !vec_push(hits, err, hit))
            return false;
    }
    if (bad_lines)
        warning(lookup->warnings,
                "%s: line %zu: expected a start, a size and a name; skipped %zu line%s", path,
                first_bad, bad_lines, bad_lines == 1 ? "" : "s");
    return true;
}

/* The first address from `index` on that is not settled. `skip` tells how far ahead to look, and is
 * shortened as in union-find, so that nested entries do not take quadratic time. */
static size_t next_unsettled(size_t *skip, size_t index)
{
    for (; skip[index]; index += skip[index])
        skip[index] += skip[index + skip[index]];
    return index;
}

static int by_name_and_start(const void *left, const void *right)
{
    const struct symbol *a = left, *b = right;
    return bytes_compare(a->name, b->name) ?: COMPARE(a->start, b->start);
}

/* An address that has had two names is settled as unknown, since nothing tells when it changed. */
static bool name_undisputed(struct module_lookup *lookup, const char *path, hit_list *hits,
                            whet_error *err)
{
    AUTO_FREE size_t *skip = heap_new(size_t, lookup->count + 1, err);
    if (!skip)
        return false;
    vec_sort(hits, by_name_and_start);
    whet_bytes name = {0};
    size_t named_until = 0;
    for (size_t k = 0; k < hits->count; k++) {
        struct symbol symbol = hits->data[k].symbol;
        if (!bytes_equal(symbol.name, name)) {
            name = symbol.name;
            named_until = 0;
            if (!(name.data = (const uint8_t *)arena_string(&lookup->arena, name, err)))
                return false;
        }
        symbol.name = name;
        size_t i = next_unsettled(skip, MAX(hits->data[k].first, named_until));
        for (; i < lookup->count && lookup->addresses[i] < symbol.end;
             i = next_unsettled(skip, i + 1)) {
            struct symbol *known = &lookup->answers[i].symbol;
            skip[i] = known->kind != SYMBOL_NONE;
            *known = skip[i] ? (struct symbol){0} : symbol;
            if (skip[i] && !lookup->absent.status)
                error_set(&lookup->absent, WHET_NOT_FOUND,
                          "%s gives some addresses several names, and not their times", path);
        }
        named_until = i;
    }
    return true;
}

bool jit_lookup(struct module_lookup *lookup, const char *path, whet_error *err)
{
    AUTO_FREE byte_buffer text = {0};
    AUTO_FREE hit_list hits = {0};
    if (!jit_read_map(path, &text, err)) {
        lookup->absent = *err;
        return error_is_survivable(err);
    }
    return find_hits(lookup, path, (whet_bytes){text.data, text.count}, &hits, err) &&
           name_undisputed(lookup, path, &hits, err);
}

bool jit_lookup_archived(struct module_lookup *lookup, uint32_t pid, whet_error *err)
{
    const struct elf_search *search = lookup->search;
    struct elf_store_name name = elf_store_name_perf_map(pid);
    struct elf_stored_list maps = elf_store_find_in(search->store, search->archive, &name);
    if (!maps.count) {
        error_set(&lookup->absent, WHET_NOT_FOUND, "the archive has no perf-%u.map", pid);
        return true;
    }
    whet_bytes text;
    AUTO_FREE hit_list hits = {0};
    bool ok = elf_store_map(search->store, maps.items, &text, err) &&
              find_hits(lookup, maps.items->name, text, &hits, err) &&
              name_undisputed(lookup, maps.items->name, &hits, err);
    file_unmap(text);
    return ok;
}
