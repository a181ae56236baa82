/* SPDX-License-Identifier: MIT
 * Compiler caches are turned off, since they do not see how the flags arrive. */
#include "pgo/building.h"

#include <limits.h>
#include <unistd.h>

#include "base/scan.h"

#define NO_CACHES "export CCACHE_DISABLE=1 SCCACHE_RECACHE=1\n"

static bool is_in_tree(const char *path)
{
    char root[PATH_MAX], real[PATH_MAX];
    return getcwd(root, sizeof root) && realpath(path, real) &&
           bytes_starts_with(bytes_of(real), root) && real[strlen(root)] == '/';
}

void building_find_named_binary(struct loop *loop)
{
    const struct pgo_options *o = loop->options;
    whet_bytes rest = bytes_of(o->run ? o->run : o->measure ? o->measure : "");
    for (whet_bytes word; !loop->binary && scan_word(&rest, &word);) {
        const char *path = steps_text(&loop->steps, "%.*s", BYTES(word));
        if (strchr(path, '/') && is_in_tree(path) && access(path, X_OK) == 0 &&
            project_is_elf(path))
            loop->binary = path;
    }
}

static bool run_build(struct loop *loop, const char *name, const char *prelude, whet_error *err)
{
    struct steps *steps = &loop->steps;
    bool ok = project_age_products(&loop->project, err) &&
              steps_run(steps, name, steps_text(steps, "the %s build", name),
                        steps_text(steps, NO_CACHES "%s%s", prelude, loop->options->build), err);
    project_renew_products(&loop->project);
    return ok;
}

static bool find_binary(struct loop *loop, whet_error *err)
{
    struct listing made = {0};
    const char *only = NULL;
    building_find_named_binary(loop);
    if (!loop->binary && !project_list_new_programs(&loop->project, &made, &only, err))
        return false;
    if (!loop->binary && made.count != 1)
        return error_set(err, WHET_NOT_FOUND, "name the program with --binary: the build made %s",
                         made.count ? made.text : "none in the current folder");
    loop->binary = loop->binary ? loop->binary : only;
    /* A link is followed now, so that swapping the programs leaves it a link. */
    struct stat about;
    char real[PATH_MAX];
    if (lstat(loop->binary, &about) == 0 && S_ISLNK(about.st_mode) && realpath(loop->binary, real))
        loop->binary = steps_text(&loop->steps, "%s", real);
    return true;
}

bool building_make_baseline(struct loop *loop, whet_error *err)
{
    if (!run_build(loop, "baseline", "", err) || !find_binary(loop, err))
        return false;
    struct elf *elf = elf_open(loop->binary, err);
    bool ok = elf && toolchain_identify(&loop->toolchain, elf, err);
    if (elf)
        loop->contents = build_id_of_contents(elf->image);
    elf_close(elf);
    return ok;
}

bool building_make(struct loop *loop, const char *name, struct build_flags flags, whet_error *err)
{
    const struct toolchain *t = &loop->toolchain;
    const char *prelude;
    if (!toolchain_inject(t, &loop->steps, flags, &prelude, err) ||
        !run_build(loop, name, prelude, err))
        return false;
    struct elf *elf = elf_open(loop->binary, err);
    if (!elf)
        return false;
    struct build_id before = loop->contents;
    loop->contents = build_id_of_contents(elf->image);
    bool missed =
        memcmp(&before, &loop->contents, sizeof before) == 0 || toolchain_missed_flags(t, elf);
    elf_close(elf);
    return !missed ||
           error_set(err, WHET_NOT_FOUND, "the flags of the %s build did not reach %s for %s: %s",
                     name, toolchain_name(t), loop->binary, toolchain_remedy(t));
}

bool loop_run_program(struct loop *loop, const char *what, const char *line, whet_error *err)
{
    struct stat before = {0}, after = {0};
    stat(loop->binary, &before);
    if (!steps_run(&loop->steps, "run", what, line, err))
        return false;
    stat(loop->binary, &after);
    return project_is_unchanged(&before, &after) ||
           error_set(err, WHET_UNSUPPORTED,
                     "%s replaced %s; it must run the program without building it", what,
                     loop->binary);
}
