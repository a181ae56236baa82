/* SPDX-License-Identifier: MIT
 * Builds from an earlier job's output folder, with no training. Nothing that differs from one such
 * build to the next, such as the work folder's path, may get into what the build makes. */
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/setting.h"
#include "pgo/files/openings.h"
#include "pgo/saved.h"
#include "pgo/staleness.h"
#include "pgo/training/training.h"
#include "pgo/unstrip.h"

struct saved_layout {
    const char *path, *profile;
    enum bolt_stripping stripping;
};

struct saved {
    const char *folder; /* Its real path. */
    const char *profile;
    const char *binary; /* Where training built it, or NULL. */
    enum feedback_source source;
    struct build_flags flags;
    VEC(struct saved_layout) layouts; /* What BOLT is to do. */
};

static const struct saved_kind {
    const char *flag, *profile; /* How the flag that names the profile starts, and ends. */
    enum compiler compiler;
    enum feedback_source source;
} kinds[] = {
    {"-fprofile-use=", "profile.profdata", COMPILER_CLANG, SOURCE_COUNTERS},
    {"-fprofile-sample-use=", "profile.prof", COMPILER_CLANG, SOURCE_SAMPLE_PROFILE},
    {"-fprofile-use=", "profile.gcda", COMPILER_GCC, SOURCE_COUNTERS},
    {"-fauto-profile=", "profile.afdo", COMPILER_GCC, SOURCE_SAMPLE_PROFILE},
    {"-Cprofile-use=", "profile.profdata", COMPILER_RUSTC, SOURCE_COUNTERS},
    {"-Zprofile-sample-use=", "profile.prof", COMPILER_RUSTC, SOURCE_SAMPLE_PROFILE},
    {"-Cprofile-sample-use=", "profile.prof", COMPILER_RUSTC, SOURCE_SAMPLE_PROFILE},
    {"-pgo=", "default.pgo", COMPILER_GO, SOURCE_SAMPLE_PROFILE},
};

static const struct saved_kind *kind_named_by(const char *word)
{
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (bytes_starts_with(bytes_of(word), kinds[i].flag) &&
            bytes_is(bytes_basename(bytes_of(word)), kinds[i].profile))
            return &kinds[i];
    return NULL;
}

/* The flag for the profile where it is now. Go puts the path in the binary, and GCC in debug info;
 * the others cannot be given one with a space. */
static const char *name_profile(struct loop *loop, struct saved *saved,
                                const struct saved_kind *kind)
{
    struct steps *steps = &loop->steps;
    loop->toolchain.compiler = kind->compiler;
    loop->result.profile = kind->profile;
    saved->source = kind->source;
    saved->profile = steps_text(steps, "%s/%s", saved->folder, kind->profile);
    if (kind->compiler == COMPILER_GO)
        return steps_text(steps, "\"%s%s\"", kind->flag, saved->profile);
    return steps_text(steps, "%s%s", kind->flag,
                      kind->compiler == COMPILER_GCC ? TOOLCHAIN_SAVED_FOR_GCC
                                                     : steps_path(steps, TOOLCHAIN_SAVED));
}

/* Gives a text file without its byte order mark, and with lines that end in LF. */
static bool read_text(struct loop *loop, const char *path, bool is_optional, const char **out,
                      whet_error *err)
{
    AUTO_FREE byte_buffer file = {0};
    if (!(is_optional ? file_read_if_present : file_read)(path, &file, err))
        return false;
    whet_bytes text = {.data = file.data, .size = file.count};
    scan_text(&text, "\xef\xbb\xbf");
    if (text.size && memchr(text.data, '\0', text.size))
        return error_set(err, WHET_MALFORMED, "%s has null bytes; save it as UTF-8", path);
    char *copy = arena_string(&loop->steps.arena, text, err);
    for (char *at = copy; at && (at = strchr(at, '\r'));)
        *at = at[1] == '\n' ? ' ' : '\n';
    return (*out = copy);
}

static bool read_flags(struct loop *loop, struct saved *saved, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *path = steps_text(steps, "%s/" SAVED_FLAGS, loop->options->saved), *rest;
    struct build_flags *flags = &saved->flags;
    flags->compile = flags->link = "";
    if (!read_text(loop, path, false, &rest, err))
        return false;
    for (char word[PATH_MAX]; steps_next_word(&rest, word);) {
        const struct saved_kind *kind = kind_named_by(word);
        if (strcmp(word, "-wrapper") == 0) /* inject_flags() runs the script that it names. */
            steps_next_word(&rest, word);
        else if (!kind && word[strspn(word, STEPS_PLAIN "=,:")])
            return error_set(err, WHET_MALFORMED, "%s: the flag '%.200s' has unusual characters",
                             path, word);
        else if (strcmp(word, FLAGS_RELOCATIONS) == 0 && !saved->layouts.count)
            continue; /* It is only for BOLT, and would clash with the build's own stripping. */
        else if (strncmp(word, "-Wl,", 4) == 0)
            flags->link = steps_text(steps, "%s %s", flags->link, word);
        else if (strcmp(word, FLAGS_RECORD) != 0)
            flags->compile = steps_text(steps, "%s %s", flags->compile,
                                        kind ? name_profile(loop, saved, kind) : word);
    }
    return saved->profile ||
           error_set(err, WHET_MALFORMED, "%s: no flag names a profile of whet's", path);
}

/* False for a line that whet does not write, since a step of the recipe might be lost with it. */
static bool take_setting(struct loop *loop, struct saved *saved, whet_bytes key, const char *value)
{
    struct saved_layout *last =
        saved->layouts.count ? &saved->layouts.data[saved->layouts.count - 1] : NULL;
    bool strips = last && bytes_is(key, "bolt-strip");
    if (bytes_is(key, "name"))
        loop->result.recipe = value;
    else if (bytes_is(key, "compiler"))
        loop->toolchain.version = (unsigned)strtoul(value + strcspn(value, " \t"), NULL, 10);
    else if (bytes_is(key, "binary"))
        saved->binary = value;
    else if (bytes_is(key, "link-whole-crates"))
        saved->flags.links_whole_crates = true;
    else if (last && bytes_is(key, "bolt-profile"))
        last->profile = steps_text(&loop->steps, "%s/%s", saved->folder, value);
    else if (strips && strcmp(value, "debug-info") == 0)
        last->stripping = BOLT_STRIP_DEBUG_INFO;
    else if (strips && strcmp(value, "all") == 0)
        last->stripping = BOLT_STRIP;
    else
        return false;
    return true;
}

static bool read_recipe_lines(struct loop *loop, struct saved *saved, const char *path,
                              whet_bytes rest, whet_error *err)
{
    for (size_t number = 1; rest.size; number++) {
        whet_bytes line = scan_line(&rest), key;
        if (!scan_word(&line, &key) || key.data[0] == '#')
            continue;
        const char *value = arena_string(&loop->steps.arena, text_trim(line), err);
        if (!value)
            return false;
        if (!bytes_is(key, "bolt")) {
            if (!take_setting(loop, saved, key, value))
                return error_set(err, WHET_MALFORMED, "%s:%zu: '%.*s %.100s' is not understood",
                                 path, number, BYTES(key), value);
        } else if (!vec_push(&saved->layouts, err,
                             (struct saved_layout){.path = value, .profile = ""})) {
            return false;
        }
    }
    return true;
}

/* If the user names another path for the binary, such as out/app for b/app, then all that training
 * built in b is now in out. */
static void follow_binary(struct loop *loop, struct saved *saved)
{
    const char *old = saved->binary, *new = loop->binary = loop->binary ?: old;
    if (!old)
        return;
    size_t old_size = strlen(old), new_size = strlen(new), shared = 0;
    for (size_t n = 1; n <= MIN(old_size, new_size) && old[old_size - n] == new[new_size - n]; n++)
        if ((n == old_size || old[old_size - n - 1] == '/') &&
            (n == new_size || new[new_size - n - 1] == '/'))
            shared = n;
    for (size_t i = 0; i < saved->layouts.count; i++) {
        const char **path = &saved->layouts.data[i].path;
        if (strcmp(*path, old) == 0)
            *path = new;
        else if (shared && strncmp(*path, old, old_size - shared) == 0 && **path != '/')
            *path = steps_text(&loop->steps, "%.*s%s", (int)(new_size - shared), new,
                               *path + old_size - shared);
    }
}

/* A folder need not have a recipe. Its BOLT profile is then of the binary that the user names. */
static bool read_recipe(struct loop *loop, struct saved *saved, whet_error *err)
{
    struct steps *steps = &loop->steps;
    const char *for_bolt = steps_text(steps, "%s/" SAVED_BOLT_PROFILE, saved->folder);
    const char *path = steps_text(steps, "%s/" SAVED_RECIPE, saved->folder), *rest;
    if (!read_text(loop, path, true, &rest, err))
        return false;
    if (!*rest && access(for_bolt, F_OK) == 0 && !loop->options->no_bolt)
        return loop->binary
                   ? vec_push(&saved->layouts, err,
                              (struct saved_layout){.path = loop->binary, .profile = for_bolt})
                   : error_set(err, WHET_NOT_FOUND, "name the program that %s is for, with %s",
                               for_bolt, setting("an explicit path"));
    if (!read_recipe_lines(loop, saved, path, bytes_of(rest), err))
        return false;
    if (loop->options->no_bolt)
        saved->layouts.count = 0;
    follow_binary(loop, saved);
    return true;
}

static bool read_saved(struct loop *loop, struct saved *saved, whet_error *err)
{
    struct steps *steps = &loop->steps;
    char real[PATH_MAX];
    if (!realpath(loop->options->saved, real))
        return error_system(err, "%s", loop->options->saved);
    saved->folder = steps_text(steps, "%s", real);
    if (!read_recipe(loop, saved, err) || !read_flags(loop, saved, err))
        return false;
    if (access(saved->profile, R_OK) != 0)
        return error_system(err, "%s", saved->profile);
    for (size_t i = 0; i < saved->layouts.count; i++)
        if (access(saved->layouts.data[i].profile, R_OK) != 0)
            return error_system(err, "BOLT's profile of %s, %s", saved->layouts.data[i].path,
                                saved->layouts.data[i].profile);
    if (saved->layouts.count && !bolt_find(loop, err))
        return error_set(err, WHET_NOT_FOUND, "the recipe needs llvm-bolt; install it, or give %s",
                         setting("the option to do without BOLT"));
    saved->flags.needs_symbols = saved->layouts.count;
    return symlink(saved->profile, steps_path(steps, TOOLCHAIN_SAVED)) == 0 ||
           error_system(err, "cannot write in %s", steps->folder);
}

static void note_opened(void *was_opened, int number)
{
    (void)number;
    *(bool *)was_opened = true;
}

/* Sets `*was_read` to whether any compiler opened the profile. */
static bool build(struct loop *loop, const struct saved *saved, bool *was_read, whet_error *err)
{
    const char *prelude;
    AUTO_CLOSE int openings = openings_start();
    *was_read = openings_watch(openings, saved->profile) < 0;
    if (!inject_flags(&loop->toolchain, &loop->steps, saved->flags, &prelude, err) ||
        !forcing_build(loop, "optimized", prelude, err))
        return false;
    /* GCC's counts are a folder, which a walk of the tree opens too. */
    if (loop->toolchain.compiler == COMPILER_GCC)
        *was_read = access(steps_path(&loop->steps, TOOLCHAIN_SAVED_READ), F_OK) == 0;
    else if (!*was_read)
        openings_read(openings, note_opened, was_read);
    return true;
}

static bool build_with_profile(struct loop *loop, const struct saved *saved, whet_error *err)
{
    struct toolchain *t = &loop->toolchain;
    bool was_read;
    if (!build(loop, saved, &was_read, err))
        return false;
    if (!was_read && inject_try_second_route(t) && !build(loop, saved, &was_read, err))
        return false;
    return was_read || error_set(err, WHET_NOT_FOUND,
                                 "the profile is for %s, which the build did not run with it: %s",
                                 compiler_name(t->compiler), inject_remedy(t, &loop->steps));
}

static bool was_built(const struct loop *loop, const char *path, struct stat *about)
{
    char real[PATH_MAX];
    return realpath(path, real) && stat(real, about) == 0 &&
           !tree_has_time(about, PRODUCTS_OLD_TIME) &&
           products_was_written(loop->products, (struct tree_file){.path = real, .about = about});
}

static bool lay_out(struct loop *loop, const struct saved_layout *layout, whet_error *err)
{
    const char *linked;
    struct stat as;
    if (!was_built(loop, layout->path, &as))
        return error_set(err, WHET_NOT_FOUND,
                         "the recipe lays out %s, which the build did not make; if the program "
                         "is now built elsewhere, name it with %s",
                         layout->path, setting("an explicit path"));
    loop_say(loop, "laying out %s with BOLT", layout->path);
    return unstrip_copy(loop, layout->path, &linked, err) &&
           bolt_apply(loop, linked ? linked : layout->path, layout->profile, layout->stripping,
                      layout->path, &as, err);
}

bool reuse_run(struct loop *loop, whet_error *err)
{
    const struct pgo_options *o = loop->options;
    struct products *products = loop->products;
    CLEANUP(staleness_free) struct staleness staleness = {0};
    struct saved saved = {0};
    products->has_no_baseline = true;
    bool ok = read_saved(loop, &saved, err) &&
              toolchain_ask(&loop->toolchain, &loop->steps, o->build, err) &&
              staleness_prepare(&staleness, loop, saved.source, saved.profile, &saved.flags, err) &&
              tree_add_outside_places(&products->tree, o->build, err) &&
              products_before_baseline(products, loop->binary, err);
    loop->toolchain.binary = loop->binary;
    if (ok)
        loop_say(loop, "building with %s", saved.profile);
    ok = ok && build_with_profile(loop, &saved, err) && staleness_judge(&staleness, loop, err);
    for (size_t i = 0; ok && i < saved.layouts.count; i++)
        ok = lay_out(loop, &saved.layouts.data[i], err);
    if (ok && loop->binary && !was_built(loop, loop->binary, &(struct stat){0}))
        loop->binary = NULL;
    vec_free(&saved.layouts);
    return ok;
}
