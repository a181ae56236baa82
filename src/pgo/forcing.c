/* SPDX-License-Identifier: MIT
 * The build systems themselves say what is theirs. GNU Make reads one more makefile, through
 * $MAKEFILES, which gives each compiled file a new prerequisite: that does nothing to a file
 * without a rule. Ninja's log lists its outputs. Cargo and Go see changed flags by themselves.
 * For scripts, other tools, and paths that make spells in a roundabout way, an object is taken for
 * the build's if there is a source of its name. */
#include "pgo/forcing.h"

#include <stdio.h>
#include <time.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/scan.h"
#include "base/sort.h"

#define MAKEFILE_NAME "remake.mk"
#define OLD_MAKE_SUFFIX ".too-old"
#define NINJA_LOG "/.ninja_log"

/* Make knows a file only by its spelling. So each is named by its whole path, and from make's own
 * folder by way of each folder above. Bytes that make would misread become the wildcard "?".
 * .EXTRA_PREREQS came with Make 4.3, and does not show in $^. The build sees nothing else of this
 * file: neither its variables, which it might export, nor its name. */
static const char make_rules[] =
    "\nwhet_self := $(lastword $(MAKEFILE_LIST))\n"
    "ifeq ($(if $(whet_files),$(filter extra-prereqs,$(.FEATURES)),unneeded),)\n"
    "$(error whet starts this build again$(shell : >$(whet_self)" OLD_MAKE_SUFFIX "))\n"
    "endif\n"
    "whet_here := $(shell pwd -P | LC_ALL=C tr -c 'a-zA-Z0-9/._+\\n\\200-\\377-' '?')\n"
    "whet_from = $(patsubst $1/%,$2%,$(filter $1/%,$(whet_files))) "
    "$(if $(filter-out $1/%,$(whet_files)),$(call whet_from,$(patsubst %/,%,$(dir $1)),../$2))\n"
    "whet_near := $(call whet_from,$(whet_here:%/=%),)\n"
    "whet_files += $(whet_near) $(addprefix $(whet_here)/,$(filter ../%,$(whet_near)))\n"
    "$(whet_files):\n"
    "$(whet_files): .EXTRA_PREREQS := $(whet_self)\n"
    "$(whet_self): ;\n"
    "MAKEFILE_LIST := $(filter-out $(whet_self),$(MAKEFILE_LIST))\n"
    "whet_files :=\n"
    "whet_near :=\n"
    "whet_from :=\n";

/* Archives and other programs follow from their objects, or come of rules such as downloads. */
static bool needs_remaking(const struct products *products, const struct product *product)
{
    if (product == products->binary || product->kind == TREE_LIBRARY)
        return true;
    return product->kind == TREE_PROGRAM
               ? !products->binary
               : product->kind == TREE_OBJECT && !bytes_ends_with(bytes_of(product->path), ".a");
}

static bool write_makefile(const struct products *products, struct steps *steps, whet_error *err)
{
    static const char start[] = "whet_files :=";
    byte_buffer text = {0};
    bool ok = buffer_append(&text, start, strlen(start), err);
    for (size_t i = 0; ok && i < products->count; i++) {
        if (!needs_remaking(products, &products->items[i]) || products->items[i].is_aged)
            continue;
        ok = vec_push(&text, err, ' ');
        for (const uint8_t *at = (const uint8_t *)products->items[i].path; ok && *at; at++)
            ok = vec_push(&text, err, *at >= 0x80 || strchr(STEPS_PLAIN, *at) ? *at : '?');
    }
    ok = ok && buffer_append(&text, make_rules, sizeof make_rules, err) &&
         steps_write(steps, MAKEFILE_NAME, (const char *)text.data, err);
    vec_free(&text);
    /* The kernel's own stamp is coarse, and may equal that of a file that was just built. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    tree_set_time(steps_path(steps, MAKEFILE_NAME), now);
    return ok;
}

/* A line is the start and end of a command, the output's time and path, and a hash, with tabs. */
static bool age_ninja_outputs(void *context, const char *path, const struct stat *about,
                              whet_error *err)
{
    struct products *products = context;
    whet_bytes folder = bytes_of(path);
    (void)about;
    if (!text_cut_suffix(&folder, NINJA_LOG))
        return true;
    byte_buffer log = {0};
    bool ok = file_read_if_present(path, &log, err);
    for (char *rest = ok ? (char *)log.data : NULL, *line; (line = strsep(&rest, "\n"));) {
        char *output = NULL, joined[PATH_MAX], real[PATH_MAX];
        for (int field = 0; field < 4; field++)
            output = strsep(&line, "\t");
        if (!line || snprintf(joined, sizeof joined, "%.*s/%s", BYTES(folder), output) >= PATH_MAX)
            continue;
        struct stat now;
        const char *name = *output == '/' ? output : joined;
        /* An output that is a link may lead to a file that is not the build's. */
        struct product *product =
            lstat(name, &now) == 0 && S_ISREG(now.st_mode) && realpath(name, real)
                ? products_find_earlier(products, real)
                : NULL;
        if (product && !product->is_aged && needs_remaking(products, product))
            products_age_earlier(product);
    }
    vec_free(&log);
    return ok;
}

struct sources {
    VEC(uint64_t) stems;
};

/* "parse" for src/parse.c, obj/parse.o and parse.c.o. */
static uint64_t hash_stem(const char *name)
{
    return XXH3_64bits(name, strcspn(name, "."));
}

static bool add_source(void *context, const char *path, const struct stat *about, whet_error *err)
{
    static const char *const suffixes[] = {".c",    ".cc",  ".cpp", ".cxx", ".c++",
                                           ".cppm", ".m",   ".mm",  ".f",   ".for",
                                           ".f90",  ".f95", ".f03", ".f08", ".rs"};
    struct sources *sources = context;
    const char *suffix = strrchr(basename(path), '.');
    (void)about;
    for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(suffix, suffixes[i]) == 0)
            return vec_push(&sources->stems, err, hash_stem(basename(path)));
    return true;
}

static bool has_source(const struct sources *sources, const char *name)
{
    uint64_t stem = hash_stem(name);
    size_t below = sort_count_below(sources->stems.data, sources->stems.count, sizeof stem, stem);
    return below < sources->stems.count && sources->stems.data[below] == stem;
}

static bool is_in_current_folder(const char *path)
{
    char current[PATH_MAX];
    return getcwd(current, sizeof current) && tree_is_under(path, current);
}

/* Only a script is likely to link straight from a source, with no object in between. */
static bool seems_built(const struct sources *sources, const struct product *product)
{
    const char *name = basename(product->path);
    if (product->kind == TREE_OBJECT)
        return has_source(sources, name);
    return (has_source(sources, name) ||
            (strncmp(name, "lib", 3) == 0 && has_source(sources, name + 3))) &&
           is_in_current_folder(product->path) && !tree_has_build_file(".");
}

static bool age_files_with_sources(struct products *products, whet_error *err)
{
    struct sources sources = {0};
    bool ok = products_walk(products, add_source, &sources, err) &&
              sort_by_key(sources.stems.data, sources.stems.count, sizeof(uint64_t), err);
    for (size_t i = 0; ok && i < products->count; i++) {
        struct product *product = &products->items[i];
        if (!product->is_aged && product->about.st_nlink == 1 &&
            needs_remaking(products, product) &&
            (product == products->binary || seems_built(&sources, product)))
            tree_set_time(product->path, PRODUCTS_OLD_TIME);
    }
    vec_free(&sources.stems);
    return ok;
}

/* Make says "target file 'NAME' has both : and :: entries", and translations keep the colons. */
static bool names_in_conflict(const char *line, const char *name)
{
    size_t size = strlen(name);
    for (const char *at = strstr(line, " :: ") ? line : NULL; at && (at = strstr(at + 1, name));)
        if ((at[-1] == '/' || !strchr(STEPS_PLAIN, at[-1])) && !strchr(STEPS_PLAIN, at[size]))
            return true;
    return false;
}

static bool age_conflicting(struct products *products, const char *log_path)
{
    whet_error ignored;
    byte_buffer log = {0};
    bool found = false;
    char *rest = file_read(log_path, &log, &ignored) ? (char *)log.data : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        for (size_t i = 0; strstr(line, "***") && i < products->count; i++) {
            struct product *product = &products->items[i];
            if (!product->is_aged && names_in_conflict(line, basename(product->path))) {
                products_age_earlier(product);
                found = true;
            }
        }
    }
    vec_free(&log);
    return found;
}

/* An older make cannot say which files are its own. Those that it leaves get their times back. */
static void age_all(struct products *products)
{
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        if (product->about.st_nlink == 1 && needs_remaking(products, product))
            products_age_earlier(product);
        product->is_aged = true;
    }
}

bool forcing_age_programs(struct products *products)
{
    bool found = false;
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        if (product->kind == TREE_PROGRAM && !product->is_aged && product->about.st_nlink == 1 &&
            is_in_current_folder(product->path)) {
            products_age_earlier(product);
            found = true;
        }
    }
    return found;
}

bool forcing_must_repeat(struct products *products, struct steps *steps)
{
    if (unlink(steps_path(steps, MAKEFILE_NAME OLD_MAKE_SUFFIX)) != 0)
        return steps->failed_log && age_conflicting(products, steps->failed_log);
    age_all(products);
    return true;
}

bool forcing_prepare(struct products *products, struct steps *steps, const char **prelude,
                     whet_error *err)
{
    *prelude = steps_text(steps, "export MAKEFILES=\"${MAKEFILES-} %s\"\n",
                          steps_path(steps, MAKEFILE_NAME));
    return write_makefile(products, steps, err) &&
           products_walk(products, age_ninja_outputs, products, err) &&
           age_files_with_sources(products, err);
}
