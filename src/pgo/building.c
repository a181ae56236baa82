/* SPDX-License-Identifier: MIT
 * Runs the user's build, finds its binary, and checks that whet's flags took effect. */
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/clock.h"
#include "base/listing.h"
#include "base/setting.h"
#include "pgo/loop.h"
#include "pgo/unstrip.h"

/* A compiler cache does not see flags that arrive by the environment or by wrappers. */
#define NO_CACHES "export CCACHE_DISABLE=1 SCCACHE_RECACHE=1\n"

static bool is_own_program(const struct loop *loop, const char *path)
{
    char real[PATH_MAX];
    return realpath(path, real) && tree_is_under(real, loop->products->tree.current) &&
           access(path, X_OK) == 0 && tree_starts_with(path, ELFMAG);
}

/* libtool puts a script in a program's place, and the program in ".libs". */
void building_find_named_binary(struct loop *loop)
{
    const struct pgo_options *o = loop->options;
    const char *rest = o->server.serve ?: o->run ?: o->measure ?: "";
    for (char word[PATH_MAX]; !loop->binary && steps_next_word(&rest, word);) {
        const char *name = strrchr(word, '/');
        const char *hidden =
            name ? steps_text(&loop->steps, "%.*s/.libs%s", (int)(name - word), word, name) : NULL;
        if (name && is_own_program(loop, word))
            loop->binary = steps_text(&loop->steps, "%s", word);
        else if (name && is_own_program(loop, hidden))
            loop->binary = hidden;
    }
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

bool building_hash_code(const char *path, uint64_t *hash, whet_error *err)
{
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(path, err);
    for (size_t i = 0; elf && i < elf->section_count; i++) {
        whet_bytes code;
        if (!(elf->sections[i].flags & SHF_EXECINSTR) || elf->sections[i].type != SHT_PROGBITS)
            continue;
        if (!elf_section_data(elf, &elf->sections[i], &code, err))
            return false;
        *hash = XXH3_64bits_withSeed(code.data, code.size, *hash);
    }
    /* Without a table of sections, as after sstrip, all of the file counts. */
    if (elf && !elf->section_count)
        *hash = XXH3_64bits_withSeed(elf->image.data, elf->image.size, *hash);
    return elf != NULL;
}

/* Sets `loop->contents`, and `*has_changed` to whether it differs from before. */
static bool build(struct loop *loop, const char *name, struct build_flags flags, bool *has_changed,
                  whet_error *err)
{
    const char *prelude;
    whet_error ignored;
    if (!inject_flags(&loop->toolchain, &loop->steps, flags, &prelude, err) ||
        !products_before_flagged_build(loop->products, err))
        return false;
    uint64_t start = clock_now();
    loop->is_half_built = !building_run(loop, name, prelude, err);
    struct durations *d = &loop->durations;
    d->latest_build = clock_seconds_since(start);
    if (!products_after_flagged_build(loop->products, loop->is_half_built ? &ignored : err) ||
        loop->is_half_built || (flags.needs_symbols && !unstrip_products(loop, err)))
        return false;
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(loop->binary, err);
    if (!elf)
        return false;
    struct build_id before = loop->contents;
    loop->contents = build_id_of_contents(elf->image);
    /* clang and GCC are told to record their flags in this section. */
    *has_changed = memcmp(&before, &loop->contents, sizeof before) != 0 &&
                   (loop->toolchain.compiler > COMPILER_GCC || !loop->keeps_notes ||
                    elf_find_section(elf, ".GCC.command.line"));
    if (*has_changed && (d->fastest_build == 0 || d->latest_build < d->fastest_build))
        d->fastest_build = d->latest_build;
    return true;
}

bool building_make_plain(struct loop *loop, whet_error *err)
{
    bool has_changed;
    return build(loop, "baseline", (struct build_flags){.compile = "", .link = ""}, &has_changed,
                 err);
}

/* Cargo and Go name what they make by its flags, so their baseline's files always stay. */
static void warn_of_leftovers(struct loop *loop)
{
    const struct products *products = loop->products;
    const char *root = products->tree.current;
    struct listing left = {0};
    for (size_t i = 0; loop->toolchain.compiler <= COMPILER_GCC && i < products->count; i++) {
        const struct product *product = &products->items[i];
        const char *path = product->path;
        if (product->was_made && !product->is_flagged && bytes_ends_with(bytes_of(path), ".o") &&
            !strstr(path, "/CompilerId") && !strstr(path, "/meson-private/"))
            listing_add(&left, "%s", tree_is_under(path, root) ? path + strlen(root) + 1 : path);
    }
    if (left.count)
        warning(loop->options->warnings,
                "the build makes these only once, so they get no feedback: %s. Start %s with a "
                "step that cleans them too, such as 'make distclean'",
                left.text, setting("the build command"));
}

/* Later builds may well give the same binary as the one before, so only the first is checked. */
bool building_make(struct loop *loop, const char *name, struct build_flags flags, whet_error *err)
{
    struct toolchain *t = &loop->toolchain;
    bool has_changed;
    if (!build(loop, name, flags, &has_changed, err))
        return false;
    if (!has_changed && !loop->has_reached && inject_try_second_route(t) &&
        !build(loop, name, flags, &has_changed, err))
        return false;
    if (has_changed && !loop->has_reached)
        warn_of_leftovers(loop);
    loop->has_reached |= has_changed;
    loop->is_hopeless |= !loop->has_reached;
    return loop->has_reached ||
           error_set(err, WHET_NOT_FOUND, "the flags of the %s build did not reach %s for %s: %s",
                     name, compiler_name(t->compiler), loop->binary,
                     inject_remedy(t, &loop->steps));
}

static bool identify(struct loop *loop, whet_error *err)
{
    CLEANUP(elf_close_scoped) struct elf *elf = elf_open(loop->binary, err);
    if (!elf)
        return false;
    loop->contents = build_id_of_contents(elf->image);
    return toolchain_identify(&loop->toolchain, elf, err);
}

/* Some tools that strip also remove the section that names the compiler. One more build then shows
 * the binary as the linker writes it. */
static bool find_compiler(struct loop *loop, whet_error *err)
{
    struct toolchain *t = &loop->toolchain;
    struct build_flags unstripped = {.compile = "", .link = "", .needs_symbols = true};
    bool has_changed;
    if (!identify(loop, err))
        return false;
    if ((loop->keeps_notes = t->compiler != COMPILER_UNKNOWN))
        return true;
    loop_say(loop, "building again to see which compiler made %s", loop->binary);
    struct build_id baseline = loop->contents;
    if (!build(loop, "baseline", unstripped, &has_changed, err) || !identify(loop, err))
        return false;
    loop->contents = baseline;
    loop->durations.fastest_build = 0;
    t->has_debug_info = true;
    return t->compiler != COMPILER_UNKNOWN ||
           error_set(err, WHET_UNSUPPORTED,
                     "%s: it does not say that clang, GCC, rustc or Go built it; keep its "
                     ".comment section",
                     loop->binary);
}

bool building_make_baseline(struct loop *loop, whet_error *err)
{
    uint64_t start = clock_now();
    if (!forcing_build(loop, "baseline", "", err) || !link_some_program(loop, err))
        return false;
    loop->durations.baseline = clock_seconds_since(start);
    if (!products_after_baseline(loop->products, err) || !find_binary(loop, err))
        return false;
    loop->toolchain.binary = loop->binary;
    return (!loop_measuring_line(loop) || comparison_run_baseline(loop, err)) &&
           find_compiler(loop, err);
}
