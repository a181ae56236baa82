/* SPDX-License-Identifier: MIT
 * Flags go in the environment, so that the runtime's children get them too. Where that would make
 * the runtime print its log, they go on its command line, or nowhere. */
#include "record/runtimes/prepare.h"

#include <unistd.h>

#include "base/scan.h"
#include "runtimes/runtimes.h"

/* A user who asks for the first of the flags also wants the files. */
static bool add_to_environment(const struct runtime_type *type, struct record_options *options,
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

static bool add_to_command(const struct runtime_type *type, struct record_options *options,
                           char *const **argv, struct arena *arena, whet_error *err)
{
    char *const *old = *argv;
    whet_bytes first = text_until(bytes_of(type->flags), " ");
    size_t count = 0;
    const char *inherited = getenv(type->variable) ?: "";
    bool is_asked_for = memmem(inherited, strlen(inherited), first.data, first.size) != NULL;
    for (; old[count]; count++)
        is_asked_for |= bytes_equal(bytes_of(old[count]), first);
    if (is_asked_for)
        return true;
    char *flags = arena_format(arena, err, "%s %s", type->flags, type->quiet_flags);
    char **made = flags ? arena_new(arena, char *, count + strlen(flags), err) : NULL;
    if (!made)
        return false;
    *argv = made;
    options->prepared = type;
    *made++ = old[0];
    while (flags)
        *made++ = strsep(&flags, " ");
    memcpy((void *)made, (const void *)(old + 1), count * sizeof *made);
    return true;
}

static bool can_write_where_it_works(struct command_guess guess, const char *folder)
{
    return access(folder ?: ".", W_OK) == 0 && !guess.changes_user &&
           (!guess.changes_folder || geteuid() == 0);
}

bool prepare_for_runtimes(struct record_options *options, char *const **argv,
                          struct launch_options *launch, struct arena *arena, whet_error *err)
{
    options->runtimes &= !options->branches && options->call_graph != RECORD_CALL_GRAPH_NONE;
    if (!options->runtimes)
        return true;
    struct command_guess guess = argv ? runtime_guess_command(*argv) : (struct command_guess){0};
    const struct runtime_type *type = guess.type;
    for (size_t i = 0; !argv && !type && i < options->pid_count; i++)
        if (!runtime_needing_plan((uint32_t)options->pids[i], &type, err))
            return false;
    options->expects_interpreter = type && type->plan;
    if (!argv || !type || !type->flags)
        return true;
    if (!type->quiet_flags || can_write_where_it_works(guess, launch->folder))
        return add_to_environment(type, options, launch, arena, err);
    return !guess.is_direct || add_to_command(type, options, argv, arena, err);
}
