/* SPDX-License-Identifier: MIT
 * Reads lists of inputs and of symbols, as llvm-profdata takes them. */

#include <errno.h>
#include <fts.h>
#include <inttypes.h>
#include <sys/stat.h>

#include "base/scan.h"
#include "feedback/llvm/merge_job.h"
#include "feedback/llvm/text.h"

static bool add_file(struct feedback_inputs *inputs, const char *path, uint64_t weight,
                     whet_error *err)
{
    struct weighted_path item = {.weight = weight,
                                 .path = arena_string(&inputs->arena, bytes_of(path), err)};
    return item.path && vec_push(&inputs->items, err, item);
}

static int compare_entries(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

bool inputs_add(struct feedback_inputs *inputs, whet_bytes name, uint64_t weight, whet_error *err)
{
    const char *path = arena_string(&inputs->arena, name, err);
    if (!path)
        return false;
    struct stat status = {0};
    if (strcmp(path, "-") != 0 && stat(path, &status) != 0)
        return error_system(err, "%s", path);
    if (!S_ISDIR(status.st_mode))
        return vec_push(&inputs->items, err,
                        (struct weighted_path){.weight = weight, .path = path});
    FTS *walk = fts_open((char *[]){(char *)path, NULL}, FTS_LOGICAL, compare_entries);
    if (!walk)
        return error_system(err, "%s", path);
    bool ok = true;
    for (const FTSENT *entry; ok && (entry = fts_read(walk));) {
        errno = entry->fts_errno;
        if (entry->fts_info == FTS_F)
            ok = add_file(inputs, entry->fts_path, weight, err);
        else if (entry->fts_info == FTS_DNR || entry->fts_info == FTS_ERR ||
                 entry->fts_info == FTS_NS)
            ok = error_system(err, "%s", entry->fts_path);
    }
    fts_close(walk);
    return ok;
}

bool inputs_add_weighted(struct feedback_inputs *inputs, whet_bytes entry, whet_error *err)
{
    whet_bytes path = entry;
    uint64_t weight;
    if (!scan_decimal(&path, &weight) || !weight || !scan_text(&path, ","))
        return error_set(err, WHET_MALFORMED,
                         "expected WEIGHT,FILE with a whole weight of at least 1, not '%.*s'",
                         BYTES(entry));
    return inputs_add(inputs, text_trim_start(path), weight, err);
}

typedef bool line_taker(void *context, whet_bytes line, whet_error *err);

/* Passes on each line that is not blank, trimmed. */
static bool read_list(const char *path, line_taker *take, void *context, whet_error *err)
{
    CLEANUP(input_close_scoped) struct input *in = input_open(path, err);
    bool ok = in;
    for (whet_bytes line; ok && input_next_line(in, &line);) {
        whet_error cause;
        if (!(line = text_trim(line)).size)
            continue;
        const char *flaw = text_line_flaw(line);
        ok = flaw ? error_set(&cause, WHET_MALFORMED, "%s", flaw) : take(context, line, &cause);
        if (!ok)
            error_format(err, cause.status, "%s: line %" PRIu64 ": %s", input_name(in),
                         input_line_number(in), cause.message);
    }
    ok = ok && input_check(in, err);
    if (ok && input_was_cut(in))
        return error_set(err, WHET_MALFORMED, "%s: the gzip data is cut short", input_name(in));
    return ok;
}

static bool take_input(void *inputs, whet_bytes line, whet_error *err)
{
    if (line.data[0] == '#')
        return true;
    return memchr(line.data, ',', line.size) ? inputs_add_weighted(inputs, line, err)
                                             : inputs_add(inputs, line, 1, err);
}

bool inputs_add_listed(struct feedback_inputs *inputs, const char *path, whet_error *err)
{
    return read_list(path, take_input, inputs, err);
}

void inputs_free(struct feedback_inputs *inputs)
{
    vec_free(&inputs->items);
    arena_free(&inputs->arena);
}

static bool take_symbol(void *context, whet_bytes line, whet_error *err)
{
    struct feedback *f = context;
    line.data = (const uint8_t *)arena_string(&f->arena, line, err);
    return line.data && vec_push(&f->symbols, err, line);
}

bool feedback_add_symbols(struct feedback *f, const char *path, whet_error *err)
{
    return read_list(path, take_symbol, f, err);
}
