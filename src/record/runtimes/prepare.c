/* SPDX-License-Identifier: MIT
 * Flags go in the environment, so that the runtime's children get them too. */
#include "record/runtimes/prepare.h"

#include <unistd.h>

#include "base/scan.h"
#include "runtimes/runtimes.h"

/* A user who asks for the first of the flags also wants the files. */
static bool add_flags(const struct runtime_type *type, struct record_options *options,
                      struct launch_options *launch, struct arena *arena, whet_error *err)
{
    char *const *old = launch->environment ?: environ;
    size_t count = 0, place = SIZE_MAX;
    whet_bytes value = {0};
    for (; old[count]; count++) {
        whet_bytes rest = bytes_of(old[count]);
        if (scan_text(&rest, type->variable) && scan_text(&rest, "=")) {
            place = count;
            value = rest;
        }
    }
    char **made = arena_new(arena, char *, count + 2, err);
    if (!made)
        return false;
    memcpy((void *)made, (const void *)old, count * sizeof *made);
    launch->environment = made;
    whet_bytes first = text_until(bytes_of(type->flags), " ");
    if (!value.size || !memmem(value.data, value.size, first.data, first.size))
        options->prepared = type;
    options->folder = launch->folder;
    return (made[MIN(place, count)] =
                arena_format(arena, err, "%s=%s%s%.*s", type->variable, type->flags,
                             value.size ? " " : "", BYTES(value))) != NULL;
}

bool prepare_for_runtimes(struct record_options *options, char *const *argv,
                          struct launch_options *launch, struct arena *arena, whet_error *err)
{
    options->runtimes &= !options->branches && options->call_graph != RECORD_CALL_GRAPH_NONE;
    if (!options->runtimes)
        return true;
    const struct runtime_type *type = argv ? runtime_of_command(argv) : NULL;
    for (size_t i = 0; !argv && !type && i < options->pid_count; i++)
        if (!runtime_needing_plan((uint32_t)options->pids[i], &type, err))
            return false;
    options->expects_interpreter = type && type->plan;
    return !type || !type->flags || add_flags(type, options, launch, arena, err);
}
