/* SPDX-License-Identifier: MIT
 * Puts the baseline's products back, and backdates what an interrupted build left unfinished. */
#include <ar.h>
#include <elf.h>
#include <stdio.h>
#include <unistd.h>

#include "base/bytes.h"
#include "pgo/files/products.h"

/* Finds a product that was a hard link to the same file as `product`, and has been put back. */
static const struct product *find_link(const struct products *p, const struct product *product,
                                       const struct stat *as)
{
    for (const struct product *other = p->items; as->st_nlink > 1 && other < product; other++) {
        struct stat now;
        if (other->about.st_ino == as->st_ino && other->about.st_dev == as->st_dev &&
            other->is_saved && !other->is_flagged && lstat(other->path, &now) == 0 &&
            now.st_size == as->st_size && tree_has_time(&now, as->st_mtim))
            return other;
    }
    return NULL;
}

static bool put_back(struct products *p, struct product *product, bool is_stale, whet_error *err)
{
    struct stat as = product->about;
    if (is_stale)
        as.st_mtim = PRODUCTS_OLD_TIME;
    tree_make_parents(product->path);
    const struct product *other = find_link(p, product, &as);
    if (other)
        unlink(product->path);
    if ((!other || link(other->path, product->path) != 0) &&
        !tree_copy(products_copy_path(p, product, "baseline").path, product->path, &as, err))
        return false;
    product->is_flagged = false;
    return true;
}

bool products_restore_programs(struct products *p, whet_error *err)
{
    for (size_t i = 0; i < p->count; i++) {
        struct product *product = &p->items[i];
        if (product->kind == TREE_PROGRAM && product->is_saved && !product->is_swapped &&
            product_is_still_flagged(product) && !put_back(p, product, true, err))
            return false;
    }
    return true;
}

/* The baseline's files get their own times back only if nothing else remains of the builds with
 * flags, such as a package of the binary, or the commands in Ninja's log. */
static bool restore(struct products *p, whet_error *err)
{
    bool ok = true, is_stale = p->has_gain || p->has_other_outputs;
    for (size_t i = 0; i < p->count; i++) {
        struct product *product = &p->items[i];
        if (product->is_saved && product_is_still_flagged(product) &&
            !(p->has_gain && (product->is_swapped || product->kind == TREE_DEBUG_INFO)))
            ok &= put_back(p, product, is_stale, err);
    }
    return ok;
}

/* Make would take the output of a killed tool for a finished file, and a linker would take it for
 * an empty one. */
static bool seems_unfinished(struct tree_file file)
{
    if (bytes_ends_with(bytes_of(file.path), ".o"))
        return !tree_starts_with(file.path, ELFMAG) && !tree_starts_with(file.path, BITCODE_MAGIC);
    return file.about->st_size <= SARMAG && tree_kind_of(file) != TREE_OTHER;
}

static bool clean_up_baseline_build(struct products *p, whet_error *err)
{
    struct stat now;
    bool ok = true;
    /* A linker first removes the program, and makes the new one executable last. */
    if (p->binary && p->binary->is_saved &&
        (lstat(p->binary->path, &now) != 0 || !tree_starts_with(p->binary->path, ELFMAG) ||
         (p->binary->about.st_mode & ~now.st_mode & S_IXUSR)))
        ok = put_back(p, p->binary, false, err);
    products_settle_existing(p);
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&p->tree);
    for (struct tree_file file; tree_walk_next(&walk, &file);) {
        /* A new file may be the user's, so it is backdated only if it seems unfinished. */
        const struct product *existing = products_find_existing(p, file.path);
        if (products_was_written(p, file) && (p->has_no_baseline ? tree_kind_of(file) != TREE_OTHER
                                              : existing         ? existing != p->binary
                                                                 : seems_unfinished(file)))
            tree_set_time(file.path, PRODUCTS_OLD_TIME);
    }
    return tree_walk_check(&walk, err) && ok;
}

bool products_clean_up(struct products *p, whet_error *err)
{
    if (p->is_clean)
        return true;
    bool ok = true;
    for (size_t i = 0; i < p->count; i++) {
        char unfinished[PATH_MAX + sizeof TREE_UNFINISHED];
        snprintf(unfinished, sizeof unfinished, TREE_UNFINISHED, p->items[i].path);
        unlink(unfinished);
    }
    products_backdate_flagged(p);
    if (p->phase == PRODUCTS_IN_BASELINE_BUILD)
        ok = clean_up_baseline_build(p, err);
    else if (p->phase == PRODUCTS_IN_FLAGGED_BUILD)
        ok = products_after_flagged_build(p, err);
    ok &= restore(p, err);
    p->is_clean = true;
    return ok;
}
