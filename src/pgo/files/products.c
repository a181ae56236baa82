/* SPDX-License-Identifier: MIT
 * Follows the products through the builds. What a build wrote is told by comparing files before and
 * after it, never by the clock. */
#include "pgo/files/products.h"

#include <elf.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/bytes.h"
#include "base/file.h"
#include "base/sort.h"

struct products *products_open(const char *folder, whet_error *err)
{
    struct products *p = mmap(NULL, sizeof *p, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (p == MAP_FAILED) {
        error_format_errno(err, "cannot keep a list of the build's files");
        return NULL;
    }
    p->folder = p->tree.skipped = folder;
    if (getcwd(p->tree.current, sizeof p->tree.current))
        return p;
    error_format_errno(err, "cannot name the current folder");
    products_close(p);
    return NULL;
}

void products_close(struct products *p)
{
    if (p)
        munmap(p, sizeof *p);
}

static bool is_backdated(const struct stat *about)
{
    return tree_has_time(about, PRODUCTS_OLD_TIME);
}

static uint64_t stamp_of(struct tree_file file)
{
    const struct stat *about = file.about;
    const uint64_t state[] = {about->st_ino, (uint64_t)about->st_size,
                              (uint64_t)about->st_mtim.tv_sec, (uint64_t)about->st_mtim.tv_nsec};
    return XXH3_64bits_withSeed(file.path, strlen(file.path), XXH3_64bits(state, sizeof state));
}

static bool take_stamps(struct products *p, whet_error *err)
{
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&p->tree);
    p->stamp_count = 0;
    for (struct tree_file file; tree_walk_next(&walk, &file);)
        p->stamps[p->stamp_count++] = stamp_of(file);
    return tree_walk_check(&walk, err) &&
           sort_by_key(p->stamps, p->stamp_count, sizeof *p->stamps, err);
}

bool products_was_written(const struct products *p, struct tree_file file)
{
    uint64_t stamp = stamp_of(file);
    size_t below = sort_count_below(p->stamps, p->stamp_count, sizeof stamp, stamp);
    return below == p->stamp_count || p->stamps[below] != stamp;
}

static struct product *add(struct products *p, struct tree_file file, enum tree_kind kind,
                           whet_error *err)
{
    size_t size = strlen(file.path) + 1;
    if (p->count == PRODUCTS_MAX || size > sizeof p->paths - p->path_bytes) {
        error_format(err, WHET_OVER_LIMIT, "the current folder has too many compiled files");
        return NULL;
    }
    struct product *product = &p->items[p->count];
    product->path = memcpy(p->paths + p->path_bytes, file.path, size);
    product->kind = kind;
    product->about = *file.about;
    product->time = file.about->st_mtim;
    p->path_bytes += size;
    p->count++;
    return product;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct product *)a)->path, ((const struct product *)b)->path);
}

struct product *products_find_existing(struct products *p, const char *path)
{
    return bsearch(&(struct product){.path = path}, p->items, p->existing_count, sizeof *p->items,
                   by_path);
}

/* The binary may lie outside the folders that are walked. */
static struct product *find_or_add(struct products *p, const char *path, whet_error *err)
{
    for (size_t i = 0; i < p->count; i++)
        if (strcmp(p->items[i].path, path) == 0)
            return &p->items[i];
    struct stat about;
    if (lstat(path, &about) == 0)
        return add(p, (struct tree_file){.path = path, .about = &about}, TREE_PROGRAM, err);
    error_format_errno(err, "%s", path);
    return NULL;
}

struct product_copy products_copy_path(const struct products *p, const struct product *product,
                                       const char *build)
{
    struct product_copy copy;
    snprintf(copy.path, sizeof copy.path, "%s/" PRODUCTS_COPIES "/%td.%s", p->folder,
             product - p->items, build);
    return copy;
}

static bool save(struct products *p, struct product *product, whet_error *err)
{
    struct product_copy copy = products_copy_path(p, product, "baseline");
    tree_make_parents(copy.path);
    return product->is_saved = tree_copy(product->path, copy.path, &product->about, err);
}

bool products_before_baseline(struct products *p, const char *binary, whet_error *err)
{
    char real[PATH_MAX];
    snprintf(p->tree.binary, sizeof p->tree.binary, "%s", binary ? binary : "");
    bool has_binary = binary && realpath(binary, real) && tree_starts_with(real, ELFMAG);
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&p->tree);
    for (struct tree_file file; tree_walk_next(&walk, &file);) {
        enum tree_kind kind = tree_kind_of(file);
        if (kind != TREE_OTHER && !add(p, file, kind, err))
            return false;
    }
    if (!tree_walk_check(&walk, err) || !take_stamps(p, err) ||
        (has_binary && !find_or_add(p, real, err)))
        return false;
    qsort(p->items, p->count, sizeof *p->items, by_path);
    p->existing_count = p->count;
    p->binary = has_binary ? products_find_existing(p, real) : NULL;
    p->phase = PRODUCTS_IN_BASELINE_BUILD;
    return !p->binary || save(p, p->binary, err);
}

void products_force(struct product *product)
{
    whet_error ignored;
    struct stat as = product->about;
    as.st_mtim = PRODUCTS_OLD_TIME;
    product->is_forced = true;
    if (as.st_nlink > 1) /* Another link to it may be the user's, and must keep its time. */
        tree_copy(product->path, product->path, &as, &ignored);
    else
        tree_set_time(product->path, as.st_mtim);
}

/* A linker replaces its output by a new file that this user owns, with the default mode. whet
 * forced the link, so the new file gets the old owner, and mode unless the build set another. */
static void keep_owner_and_mode(const struct stat *earlier, const char *path, struct stat *now)
{
    mode_t mask = umask(0), mode = now->st_mode & ALLPERMS;
    umask(mask);
    struct stat as = *now;
    if (now->st_uid == geteuid()) {
        as.st_uid = earlier->st_uid;
        as.st_gid = earlier->st_gid;
    }
    if (mode == (ACCESSPERMS & ~mask) || mode == (DEFFILEMODE & ~mask))
        as.st_mode = earlier->st_mode;
    if (as.st_uid == now->st_uid && as.st_gid == now->st_gid && as.st_mode == now->st_mode)
        return;
    AUTO_CLOSE int fd = open(path, O_RDONLY | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0 && tree_set_owner_and_mode(fd, &as))
        fstat(fd, now);
}

void products_settle_existing(struct products *p)
{
    for (size_t i = 0; i < p->existing_count; i++) {
        struct product *product = &p->items[i];
        struct stat now;
        if (lstat(product->path, &now) != 0 || !S_ISREG(now.st_mode) ||
            tree_has_time(&now, product->time))
            continue;
        if (is_backdated(&now)) {
            tree_set_time(product->path, product->time);
            continue;
        }
        keep_owner_and_mode(&product->about, product->path, &now);
        product->about = now;
        product->time = now.st_mtim;
        product->was_made = true;
    }
}

bool products_after_baseline(struct products *p, whet_error *err)
{
    products_settle_existing(p);
    p->phase = PRODUCTS_IDLE;
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&p->tree);
    for (struct tree_file file; tree_walk_next(&walk, &file);) {
        if (!products_was_written(p, file) || products_find_existing(p, file.path))
            continue;
        enum tree_kind kind = tree_kind_of(file);
        if (kind == TREE_OTHER)
            continue;
        struct product *product = add(p, file, kind, err);
        if (!product)
            return false;
        product->was_made = true;
    }
    return tree_walk_check(&walk, err);
}

bool products_save(struct products *p, const char *binary, whet_error *err)
{
    size_t count = p->count;
    if (!(p->binary = find_or_add(p, binary, err)))
        return false;
    p->binary->was_made |= p->count > count;
    for (size_t i = 0; i < p->count; i++)
        if ((p->items[i].was_made || &p->items[i] == p->binary) && !save(p, &p->items[i], err))
            return false;
    return true;
}

bool product_is_still_flagged(const struct product *product)
{
    struct stat now;
    return product->is_flagged && (lstat(product->path, &now) != 0 || product->is_swapped ||
                                   is_backdated(&now) || tree_has_time(&now, product->time));
}

bool products_before_flagged_build(struct products *p, whet_error *err)
{
    for (size_t i = 0; i < p->count; i++) {
        struct stat now;
        if (p->items[i].is_saved && lstat(p->items[i].path, &now) == 0)
            p->items[i].time = now.st_mtim;
    }
    if (!take_stamps(p, err))
        return false;
    p->phase = PRODUCTS_IN_FLAGGED_BUILD;
    for (size_t i = 0; i < p->count; i++)
        if (p->items[i].was_made || (&p->items[i] == p->binary && p->binary->about.st_nlink == 1))
            tree_set_time(p->items[i].path, PRODUCTS_OLD_TIME);
    return true;
}

/* Flags a product that a build with flags rewrote or removed, and notes the time that it is to get.
 * No time may be set until all are judged, since hard links share theirs. */
static void judge_saved(const struct products *p, struct product *product)
{
    struct stat now;
    if (lstat(product->path, &now) != 0) {
        product->is_flagged = true;
    } else if (!is_backdated(&now) && !tree_has_time(&now, product->time)) {
        product->is_flagged = true;
        /* A set-id program could neither be sampled nor write its counts. */
        struct stat as = product->about;
        as.st_mode &= ~(mode_t)(S_ISUID | S_ISGID);
        keep_owner_and_mode(&as, product->path, &now);
        product->time = p->stays_fresh ? now.st_mtim : PRODUCTS_OLD_TIME;
    }
}

/* Backdates a flagged product. A product that the build left alone gets its time back. */
static void settle_saved(const struct product *product)
{
    struct stat now;
    if (lstat(product->path, &now) == 0 && !tree_has_time(&now, product->time))
        tree_set_time(product->path, product->time);
}

/* Whether a compiled file was built with whet's flags. clang and GCC record flags in a section,
 * which bitcode does not have yet, so any bitcode counts. */
static bool shows_flags(const struct products *p, const char *path)
{
    const char *const marks[] = {".GCC.command.line", p->folder};
    whet_error ignored;
    AUTO_FREE byte_buffer contents = {0};
    bool found = tree_starts_with(path, BITCODE_MAGIC);
    if (!found && file_read(path, &contents, &ignored))
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            found |= memmem(contents.data, contents.count, marks[i], strlen(marks[i])) != NULL;
    return found;
}

/* Handles a file that is no product, if it changed during a build with flags. The user may have
 * saved it meanwhile, so it is backdated only if it shows the flags. */
static bool note_other(struct products *p, struct tree_file file, whet_error *err)
{
    if (is_backdated(file.about) || !products_was_written(p, file) ||
        bytes_ends_with(bytes_of(file.path), ".d"))
        return true;
    p->has_other_outputs = true;
    enum tree_kind kind = tree_kind_of(file);
    if (kind == TREE_OTHER || !shows_flags(p, file.path))
        return true;
    if (!p->stays_fresh) {
        tree_set_time(file.path, PRODUCTS_OLD_TIME);
        return true;
    }
    struct product *product = add(p, file, kind, err);
    if (product)
        product->is_flagged = true;
    return product != NULL;
}

bool products_after_flagged_build(struct products *p, whet_error *err)
{
    for (size_t i = 0; i < p->count; i++)
        if (p->items[i].is_saved)
            judge_saved(p, &p->items[i]);
    for (size_t i = 0; i < p->count; i++)
        if (p->items[i].is_saved)
            settle_saved(&p->items[i]);
    bool ok = true;
    CLEANUP(tree_walk_close) struct tree_walk walk = tree_walk_open(&p->tree);
    for (struct tree_file file; ok && tree_walk_next(&walk, &file);)
        ok = note_other(p, file, err);
    p->phase = PRODUCTS_IDLE;
    return ok && tree_walk_check(&walk, err);
}

void products_backdate_flagged(struct products *p)
{
    p->stays_fresh = false;
    /* A backdated file stays so: a time that we gave back could land on a rebuilt file. */
    for (size_t i = 0; !p->is_clean && p->phase == PRODUCTS_IN_FLAGGED_BUILD && i < p->count; i++)
        if (p->items[i].is_saved)
            judge_saved(p, &p->items[i]);
    for (size_t i = 0; !p->is_clean && i < p->count; i++) {
        const struct product *product = &p->items[i];
        if (product_is_still_flagged(product))
            tree_set_time(product->path, PRODUCTS_OLD_TIME);
    }
}
