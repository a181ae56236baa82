/* SPDX-License-Identifier: MIT
 * Compiler caches are turned off, since they do not see how the flags arrive. */
#include "pgo/building.h"

#include <elf.h>
#include <limits.h>
#include <unistd.h>

#include "base/bytes.h"
#include "base/listing.h"
#include "base/setting.h"
#include "pgo/files/elsewhere.h"
#include "pgo/forcing.h"

#define NO_CACHES "export CCACHE_DISABLE=1 SCCACHE_RECACHE=1\n"

static bool is_in_tree(const char *path)
{
    char root[PATH_MAX], real[PATH_MAX];
    return getcwd(root, sizeof root) && realpath(path, real) &&
           bytes_starts_with(bytes_of(real), root) && real[strlen(root)] == '/';
}

/* Takes away the shell's quotes and backslashes, and expands nothing. */
static bool next_shell_word(const char **rest, char word[PATH_MAX])
{
    static const char separators[] = " \t\n;&|()";
    const char *at = *rest + strspn(*rest, separators);
    size_t size = 0;
    bool found = *at != '\0';
    for (char quote = 0; *at && (quote || !strchr(separators, *at)); at++) {
        if (quote ? *at == quote : *at == '\'' || *at == '"') {
            quote = (char)(quote ? 0 : *at);
            continue;
        }
        if (*at == '\\' && at[1] && (!quote || (quote == '"' && strchr("\"\\$`", at[1]))))
            at++;
        if (size < PATH_MAX - 1)
            word[size++] = *at;
    }
    word[size] = '\0';
    *rest = at;
    return found;
}

void building_find_named_binary(struct loop *loop)
{
    const struct pgo_options *o = loop->options;
    const char *rest = o->run ? o->run : o->measure ? o->measure : "";
    for (char word[PATH_MAX]; !loop->binary && next_shell_word(&rest, word);) {
        const char *path = steps_text(&loop->steps, "%s", word);
        if (strchr(path, '/') && is_in_tree(path) && access(path, X_OK) == 0 &&
            tree_starts_with(path, ELFMAG))
            loop->binary = path;
    }
}

static bool run_build(struct loop *loop, const char *name, const char *prelude, whet_error *err)
{
    struct steps *steps = &loop->steps;
    return steps_run(steps, name, steps_text(steps, "the %s build", name),
                     steps_text(steps, NO_CACHES "%s%s", prelude, loop->options->build), err);
}

/* Cargo makes nothing again for a changed time. It keeps a lock beside a profile's programs. */
static bool is_optimized_by_cargo(struct loop *loop, const char *path)
{
    const char *lock =
        steps_text(&loop->steps, "%.*s.cargo-lock", (int)(basename(path) - path), path);
    return !bytes_ends_with(bytes_of(lock), "/debug/.cargo-lock") && access(lock, F_OK) == 0;
}

/* CMake and Cargo keep programs of their own beside the project's. */
static void list_programs(struct loop *loop, bool is_up_to_date, struct listing *list)
{
    char root[PATH_MAX];
    size_t root_size = getcwd(root, sizeof root) ? strlen(root) : 0;
    for (size_t i = 0; root_size && i < loop->products->count; i++) {
        const struct product *product = &loop->products->items[i];
        if (!tree_is_under(product->path, root) || product->kind < TREE_LIBRARY ||
            !(product->about.st_mode & S_IXUSR))
            continue;
        const char *path = product->path + root_size;
        if ((is_up_to_date ? is_optimized_by_cargo(loop, product->path) : product->was_made) &&
            !strstr(path, "/CMakeFiles/") && !strstr(path, "/deps/") &&
            !strstr(path, "/release/build/"))
            listing_add(list, "%s", loop->binary = steps_text(&loop->steps, ".%s", path));
    }
}

static bool find_binary(struct loop *loop, whet_error *err)
{
    building_find_named_binary(loop);
    if (!loop->binary) {
        struct listing made = {0};
        list_programs(loop, false, &made);
        if (!made.count)
            list_programs(loop, true, &made);
        if (made.count != 1)
            return error_set(err, WHET_NOT_FOUND, "name the program with %s: the build made %s",
                             setting("an explicit path"),
                             made.count ? made.text : "none in the current folder");
    }
    /* A link is followed now, so that swapping the programs leaves it a link. */
    struct stat about;
    char real[PATH_MAX];
    if (lstat(loop->binary, &about) != 0 || !realpath(loop->binary, real))
        return error_system(err, "%s", loop->binary);
    if (S_ISLNK(about.st_mode))
        loop->binary = steps_text(&loop->steps, "%s", real);
    return products_save(loop->products, real, err);
}

static bool run_forced_build(struct loop *loop, whet_error *err)
{
    struct steps *steps = &loop->steps;
    for (const char *prelude; forcing_prepare(loop->products, steps, &prelude, err);) {
        bool ok = run_build(loop, "baseline", prelude, err);
        if (!forcing_must_repeat(loop->products, steps))
            return ok;
        steps->failed_log = NULL;
    }
    return false;
}

static bool link_some_program(struct loop *loop, whet_error *err)
{
    struct products *products = loop->products;
    if (loop->binary)
        return true;
    if (!products_check_linked(products, err))
        return false;
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i].kind >= TREE_LIBRARY &&
            is_optimized_by_cargo(loop, products->items[i].path))
            return true;
    return products->has_linked || !forcing_age_programs(products) || run_forced_build(loop, err);
}

bool building_make_baseline(struct loop *loop, whet_error *err)
{
    if (!elsewhere_find(loop->options->build, &loop->products->elsewhere, err) ||
        !products_before_baseline(loop->products, loop->binary, err) ||
        !run_forced_build(loop, err) || !link_some_program(loop, err) ||
        !products_after_baseline(loop->products, err) || !find_binary(loop, err))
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
        !products_before_flagged_build(loop->products, err) ||
        !run_build(loop, name, prelude, err) || !products_after_flagged_build(loop->products, err))
        return false;
    struct elf *elf = elf_open(loop->binary, err);
    if (!elf)
        return false;
    struct build_id before = loop->contents;
    loop->contents = build_id_of_contents(elf->image);
    bool missed =
        memcmp(&before, &loop->contents, sizeof before) == 0 || toolchain_missed_flags(t, elf);
    elf_close(elf);
    if (!missed)
        return true;
    error_set(err, WHET_NOT_FOUND, "the flags of the %s build did not reach %s for %s", name,
              toolchain_name(t), loop->binary);
    return toolchain_add_remedy(t, err);
}

bool loop_run_program(struct loop *loop, const char *what, const char *line, whet_error *err)
{
    struct stat before = {0}, after = {0};
    stat(loop->binary, &before);
    bool ok = steps_run(&loop->steps, "run", what, line, err);
    stat(loop->binary, &after);
    loop->was_rebuilt = before.st_ino != after.st_ino || before.st_size != after.st_size ||
                        memcmp(&before.st_mtim, &after.st_mtim, sizeof after.st_mtim) != 0;
    return ok && (!loop->was_rebuilt ||
                  error_set(err, WHET_UNSUPPORTED,
                            "%s replaced %s; it must run the program without building it", what,
                            loop->binary));
}
