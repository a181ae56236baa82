/* SPDX-License-Identifier: MIT
 * Runs the user's build, finds its binary, and checks that whet's flags took effect. */
#include <unistd.h>

#include "base/listing.h"
#include "base/setting.h"
#include "pgo/loop.h"

/* A compiler cache does not see flags that arrive by the environment or by wrappers. */
#define NO_CACHES "export CCACHE_DISABLE=1 SCCACHE_RECACHE=1\n"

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
    for (char word[PATH_MAX], real[PATH_MAX]; !loop->binary && next_shell_word(&rest, word);)
        if (strchr(word, '/') && realpath(word, real) &&
            tree_is_under(real, loop->products->tree.current) && access(word, X_OK) == 0 &&
            tree_starts_with(word, ELFMAG))
            loop->binary = steps_text(&loop->steps, "%s", word);
}

bool building_run(struct loop *loop, const char *name, const char *prelude, whet_error *err)
{
    struct steps *steps = &loop->steps;
    return steps_call(steps, name, steps_text(steps, "the %s build", name), steps_shell,
                      steps_text(steps, NO_CACHES "%s%s", prelude, loop->options->build), err);
}

/* Cargo relinks nothing for a changed time, so a lock file beside its programs marks them. */
static bool is_optimized_by_cargo(struct loop *loop, const char *path)
{
    const char *lock =
        steps_text(&loop->steps, "%.*s.cargo-lock", (int)(basename(path) - path), path);
    return !bytes_ends_with(bytes_of(lock), "/debug/.cargo-lock") && access(lock, F_OK) == 0;
}

/* Lists the programs that the build made, or with `is_up_to_date` those that Cargo had no need to
 * make, and leaves the last in `loop->binary`. CMake's and Cargo's own helpers are left out. */
static void list_programs(struct loop *loop, bool is_up_to_date, struct listing *list)
{
    const char *root = loop->products->tree.current;
    for (size_t i = 0; i < loop->products->count; i++) {
        const struct product *product = &loop->products->items[i];
        if (!tree_is_under(product->path, root) || product->kind < TREE_LIBRARY ||
            !(product->about.st_mode & S_IXUSR))
            continue;
        const char *path = product->path + strlen(root);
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
    /* A symbolic link is resolved, so that swapping the programs replaces its target. */
    struct stat about;
    char real[PATH_MAX];
    if (lstat(loop->binary, &about) != 0 || !realpath(loop->binary, real))
        return error_system(err, "%s", loop->binary);
    if (S_ISLNK(about.st_mode))
        loop->binary = steps_text(&loop->steps, "%s", real);
    return products_save(loop->products, real, err);
}

/* Without a named binary, the baseline build must link something for the binary to be found. */
static bool link_some_program(struct loop *loop, whet_error *err)
{
    struct products *products = loop->products;
    if (loop->binary)
        return true;
    for (size_t i = 0; i < products->count; i++)
        if (products->items[i].kind >= TREE_LIBRARY &&
            is_optimized_by_cargo(loop, products->items[i].path))
            return true;
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&products->tree);
    for (struct tree_file file; tree_walk_next(&walk, &file);)
        if (!tree_has_time(file.about, PRODUCTS_OLD_TIME) && products_was_written(products, file) &&
            tree_kind_of(file) >= TREE_LIBRARY)
            return true;
    return tree_walk_check(&walk, err) && forcing_build_programs(loop, err);
}

bool building_make_baseline(struct loop *loop, whet_error *err)
{
    if (!tree_add_outside_places(&loop->products->tree, loop->options->build, err) ||
        !products_before_baseline(loop->products, loop->binary, err) || !forcing_build(loop, err) ||
        !link_some_program(loop, err) || !products_after_baseline(loop->products, err) ||
        !find_binary(loop, err))
        return false;
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(loop->binary, err);
    if (!elf)
        return false;
    loop->contents = build_id_of_contents(elf->image);
    return toolchain_identify(&loop->toolchain, elf, err);
}

bool building_make(struct loop *loop, const char *name, struct build_flags flags, whet_error *err)
{
    const struct toolchain *t = &loop->toolchain;
    const char *prelude;
    if (!toolchain_inject(t, &loop->steps, flags, &prelude, err) ||
        !products_before_flagged_build(loop->products, err) ||
        !building_run(loop, name, prelude, err) ||
        !products_after_flagged_build(loop->products, err))
        return false;
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(loop->binary, err);
    if (!elf)
        return false;
    struct build_id before = loop->contents;
    loop->contents = build_id_of_contents(elf->image);
    /* clang and GCC are told to record their flags in this section. */
    bool missed = memcmp(&before, &loop->contents, sizeof before) == 0 ||
                  (t->compiler <= COMPILER_GCC && !elf_find_section(elf, ".GCC.command.line"));
    return !missed ||
           error_set(err, WHET_NOT_FOUND, "the flags of the %s build did not reach %s for %s: %s",
                     name, compiler_name(t->compiler), loop->binary,
                     toolchain_remedy(t, &loop->steps));
}

bool loop_run_program(struct loop *loop, const char *what, step_function *function,
                      const void *context, whet_error *err)
{
    struct stat before = {0}, after = {0};
    stat(loop->binary, &before);
    bool ok = steps_call(&loop->steps, "run", what, function, context, err);
    stat(loop->binary, &after);
    loop->was_rebuilt = before.st_ino != after.st_ino || before.st_size != after.st_size ||
                        !tree_has_time(&after, before.st_mtim);
    return ok && (!loop->was_rebuilt ||
                  error_set(err, WHET_UNSUPPORTED,
                            "%s replaced %s; it must run the program without building it", what,
                            loop->binary));
}
