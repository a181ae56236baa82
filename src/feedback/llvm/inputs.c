/* SPDX-License-Identifier: MIT
 * Reads lists of inputs and of symbols, as llvm-profdata takes them. */

#include <inttypes.h>
#include <sys/stat.h>

#include "base/file_list.h"
#include "base/scan.h"
#include "feedback/llvm/merge_job.h"
#include "feedback/llvm/text.h"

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
    CLEANUP(file_list_free) struct file_list files = {0};
    bool ok = file_list_under(path, "", &files, err);
    for (size_t i = 0; ok && i < files.paths.count; i++)
        ok = inputs_add(inputs, bytes_of(files.paths.data[i]), weight, err);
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
