/* SPDX-License-Identifier: MIT
 * Makes the baseline build compile afresh, before it is known which compiled files are its own.
 *
 * The build systems themselves say what is theirs. GNU Make reads one more makefile, through
 * $MAKEFILES, which gives each compiled file a new prerequisite; that does nothing to a file
 * without a rule. Ninja's log lists its outputs. Cargo and Go see changed flags by themselves.
 * For scripts, other tools, and paths that make spells in a roundabout way, an object is taken for
 * the build's if a source has the same name. */
#include <stdio.h>
#include <time.h>
#include <unistd.h>

#include "base/file.h"
#include "base/scan.h"
#include "pgo/loop.h"

#define MAKEFILE_NAME "remake.mk"
#define OLD_MAKE_SUFFIX ".too-old"
#define NINJA_LOG "/.ninja_log"

/* Make knows a file only by its spelling. So each file is named by its absolute path, and by its
 * relative path from make's own folder by way of each folder above. Bytes that make would misread
 * become the wildcard "?". .EXTRA_PREREQS came with Make 4.3, and does not show in $^. The build
 * sees nothing else of this makefile: not its name, nor its variables, which it might export. */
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

/* Archives and other programs are remade when their objects are, or come from rules that must not
 * be forced, such as downloads. A program may also be made straight from a source of its name. */
static bool needs_remaking(const struct products *products, const struct product *product)
{
    if (product == products->binary || product->kind == TREE_LIBRARY)
        return true;
    return product->kind == TREE_PROGRAM
               ? !products->binary || product->has_source
               : product->kind == TREE_OBJECT && !bytes_ends_with(bytes_of(product->path), ".a");
}

static bool write_makefile(const struct products *products, struct steps *steps, whet_error *err)
{
    static const char start[] = "whet_files :=";
    AUTO_FREE byte_buffer text = {0};
    bool ok = buffer_append(&text, start, strlen(start), err);
    for (size_t i = 0; ok && i < products->count; i++) {
        if (!needs_remaking(products, &products->items[i]) || products->items[i].is_forced)
            continue;
        ok = vec_push(&text, err, ' ');
        for (const uint8_t *at = (const uint8_t *)products->items[i].path; ok && *at; at++)
            ok = vec_push(&text, err, *at >= 0x80 || strchr(STEPS_PLAIN, *at) ? *at : '?');
    }
    ok = ok && buffer_append(&text, make_rules, sizeof make_rules, err) &&
         steps_write(steps, MAKEFILE_NAME, (const char *)text.data, err);
    /* The kernel's own timestamp is coarse, and may equal that of a file that was just built. */
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    tree_set_time(steps_path(steps, MAKEFILE_NAME), now);
    return ok;
}

/* A line of the log has, between tabs, a command's start and end, its output's time and path, and a
 * hash. `folder` is the one that has the log. */
static bool force_ninja_outputs(struct products *products, const char *log_path, whet_bytes folder,
                                whet_error *err)
{
    AUTO_FREE byte_buffer log = {0};
    bool ok = file_read_if_present(log_path, &log, err);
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
                ? products_find_existing(products, real)
                : NULL;
        if (product && !product->is_forced && needs_remaking(products, product))
            products_force(product);
    }
    return ok;
}

/* "parse" for src/parse.c, obj/parse.o and parse.c.o. */
static whet_bytes stem_of(const char *path)
{
    const char *name = basename(path);
    return (whet_bytes){.data = (const uint8_t *)name, .size = 1 + strcspn(name + 1, ".")};
}

static bool is_source(const char *path)
{
    static const char *const suffixes[] = {".c",    ".cc",  ".cpp", ".cxx", ".c++",
                                           ".cppm", ".m",   ".mm",  ".f",   ".for",
                                           ".f90",  ".f95", ".f03", ".f08", ".rs"};
    const char *suffix = strrchr(basename(path), '.');
    for (size_t i = 0; suffix && i < COUNT_OF(suffixes); i++)
        if (strcasecmp(suffix, suffixes[i]) == 0)
            return true;
    return false;
}

/* Sets each product's `has_source`, and backdates Ninja's outputs. */
static bool look_around(struct products *products, whet_error *err)
{
    CLEANUP(strings_free) struct strings stems = {0};
    AUTO_FREE VEC(const char *) logs = {0};
    CLEANUP(arena_free) struct arena arena = {0};
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&products->tree);
    for (struct tree_file file; tree_walk_next(&walk, &file);) {
        uint32_t id;
        const char *log = NULL;
        if (bytes_ends_with(bytes_of(file.path), NINJA_LOG) &&
            !((log = arena_string(&arena, bytes_of(file.path), err)) && vec_push(&logs, err, log)))
            return false;
        if (is_source(file.path) && !strings_intern(&stems, stem_of(file.path), &id, err))
            return false;
    }
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        whet_bytes stem = stem_of(product->path);
        product->has_source =
            strings_find(&stems, stem) ||
            (product->kind != TREE_OBJECT && scan_text(&stem, "lib") && strings_find(&stems, stem));
    }
    for (size_t i = 0; i < logs.count; i++) {
        whet_bytes folder = bytes_of(logs.data[i]);
        text_cut_suffix(&folder, NINJA_LOG);
        if (!force_ninja_outputs(products, logs.data[i], folder, err))
            return false;
    }
    return tree_walk_check(&walk, err);
}

/* Only a script is likely to link straight from a source, with no object in between. A name with a
 * dot may be a copy of the user's, such as app.old. */
static bool seems_built(const struct products *products, const struct product *product)
{
    if (product->kind == TREE_OBJECT)
        return product->has_source;
    return product->has_source && tree_is_under(product->path, products->tree.current) &&
           !tree_has_build_file(".") &&
           (product->kind == TREE_LIBRARY || !products->binary ||
            !strchr(basename(product->path), '.'));
}

/* Backdates the binary, and the files that are named after a source. */
static void force_other_tools(struct products *products)
{
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        if (!product->is_forced && product->about.st_nlink == 1 &&
            needs_remaking(products, product) &&
            (product == products->binary || seems_built(products, product)))
            tree_set_time(product->path, PRODUCTS_OLD_TIME);
    }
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

/* Make refuses our makefile for a target that has "::" rules. Returns whether the log names any. */
static bool force_conflicting(struct products *products, const char *log_path)
{
    whet_error ignored;
    AUTO_FREE byte_buffer log = {0};
    bool found = false;
    char *rest = file_read(log_path, &log, &ignored) ? (char *)log.data : NULL;
    for (char *line; (line = strsep(&rest, "\n"));) {
        for (size_t i = 0; strstr(line, "***") && i < products->count; i++) {
            struct product *product = &products->items[i];
            if (!product->is_forced && names_in_conflict(line, basename(product->path))) {
                products_force(product);
                found = true;
            }
        }
    }
    return found;
}

/* A make older than 4.3 cannot say which files are its own. What it leaves gets its time back. */
static void force_all(struct products *products)
{
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        if (product->about.st_nlink == 1 && needs_remaking(products, product))
            products_force(product);
        product->is_forced = true;
    }
}

/* If make refuses our makefile, this backdates the files concerned and builds again. */
bool forcing_build(struct loop *loop, const char *name, const char *prelude, whet_error *err)
{
    struct steps *steps = &loop->steps;
    struct products *products = loop->products;
    prelude = steps_text(steps, "%sexport MAKEFILES=\"${MAKEFILES-} %s\"\n", prelude,
                         steps_path(steps, MAKEFILE_NAME));
    while (look_around(products, err) && write_makefile(products, steps, err)) {
        force_other_tools(products);
        bool ok = building_run(loop, name, prelude, err);
        if (unlink(steps_path(steps, MAKEFILE_NAME OLD_MAKE_SUFFIX)) == 0)
            force_all(products);
        else if (!steps->failed_log || !force_conflicting(products, steps->failed_log))
            return ok;
        steps->failed_log = NULL;
    }
    return false;
}

bool forcing_build_programs(struct loop *loop, whet_error *err)
{
    struct products *products = loop->products;
    bool found = false;
    for (size_t i = 0; i < products->count; i++) {
        struct product *product = &products->items[i];
        if (product->kind == TREE_PROGRAM && !product->is_forced && product->about.st_nlink == 1 &&
            tree_is_under(product->path, products->tree.current)) {
            products_force(product);
            found = true;
        }
    }
    return !found || forcing_build(loop, "baseline", "", err);
}
