/* SPDX-License-Identifier: MIT
 * What a build wrote is told by comparing files before and after it, never by the clock. */
#include "pgo/files/products.h"

#include <ar.h>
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

#define BITCODE_MAGIC "BC\xc0\xde"

struct products *products_open(const char *folder, whet_error *err)
{
    struct products *p = mmap(NULL, sizeof *p, PROT_READ | PROT_WRITE,
                              MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (p == MAP_FAILED) {
        error_format_errno(err, "cannot keep a list of the build's files");
        return NULL;
    }
    p->folder = folder;
    return p;
}

void products_close(struct products *p)
{
    if (p)
        munmap(p, sizeof *p);
}

static bool is_same_time(struct timespec a, struct timespec b)
{
    return a.tv_sec == b.tv_sec && a.tv_nsec == b.tv_nsec;
}

static bool is_old(const struct stat *about)
{
    return is_same_time(about->st_mtim, PRODUCTS_OLD_TIME);
}

bool products_walk(struct products *p, tree_visitor *visit, void *context, whet_error *err)
{
    return tree_walk(&(struct tree_walk){.binary = *p->named ? p->named : NULL,
                                         .elsewhere = &p->elsewhere,
                                         .skipped = p->folder,
                                         .visit = visit,
                                         .context = context},
                     err);
}

static uint64_t stamp_of(const char *path, const struct stat *about)
{
    const uint64_t state[] = {about->st_ino, (uint64_t)about->st_size,
                              (uint64_t)about->st_mtim.tv_sec, (uint64_t)about->st_mtim.tv_nsec};
    return XXH3_64bits_withSeed(path, strlen(path), XXH3_64bits(state, sizeof state));
}

static bool add_stamp(void *context, const char *path, const struct stat *about, whet_error *err)
{
    struct products *p = context;
    (void)err;
    p->stamps[p->stamp_count++] = stamp_of(path, about);
    return true;
}

static bool take_stamps(struct products *p, whet_error *err)
{
    p->stamp_count = 0;
    return products_walk(p, add_stamp, p, err) &&
           sort_by_key(p->stamps, p->stamp_count, sizeof *p->stamps, err);
}

static bool was_written(const struct products *p, const char *path, const struct stat *about)
{
    uint64_t stamp = stamp_of(path, about);
    size_t below = sort_count_below(p->stamps, p->stamp_count, sizeof stamp, stamp);
    return below == p->stamp_count || p->stamps[below] != stamp;
}

static struct product *add(struct products *p, const char *path, enum tree_kind kind,
                           const struct stat *about, whet_error *err)
{
    size_t size = strlen(path) + 1;
    if (p->count == PRODUCTS_MAX || size > sizeof p->paths - p->path_bytes) {
        error_format(err, WHET_OVER_LIMIT, "the current folder has too many compiled files");
        return NULL;
    }
    struct product *product = &p->items[p->count];
    product->path = memcpy(p->paths + p->path_bytes, path, size);
    product->kind = kind;
    product->about = *about;
    product->time = about->st_mtim;
    p->path_bytes += size;
    p->count++;
    return product;
}

static bool add_earlier(void *context, const char *path, const struct stat *about, whet_error *err)
{
    enum tree_kind kind = tree_kind_of(path, about);
    return kind == TREE_OTHER || add(context, path, kind, about, err);
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct product *)a)->path, ((const struct product *)b)->path);
}

struct product *products_find_earlier(struct products *p, const char *path)
{
    return bsearch(&(struct product){.path = path}, p->items, p->earlier_count, sizeof *p->items,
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
        return add(p, path, TREE_PROGRAM, &about, err);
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
    snprintf(p->named, sizeof p->named, "%s", binary ? binary : "");
    bool has_binary = binary && realpath(binary, real) && tree_starts_with(real, ELFMAG);
    if (!take_stamps(p, err) || !products_walk(p, add_earlier, p, err) ||
        (has_binary && !find_or_add(p, real, err)))
        return false;
    qsort(p->items, p->count, sizeof *p->items, by_path);
    p->earlier_count = p->count;
    p->binary = has_binary ? products_find_earlier(p, real) : NULL;
    p->phase = PRODUCTS_IN_BASELINE_BUILD;
    return !p->binary || save(p, p->binary, err);
}

void products_age_earlier(struct product *product)
{
    whet_error ignored;
    struct stat as = product->about;
    as.st_mtim = PRODUCTS_OLD_TIME;
    product->is_aged = true;
    if (as.st_nlink > 1) /* The other link may be a copy that the user keeps. */
        tree_copy(product->path, product->path, &as, &ignored);
    else
        tree_set_time(product->path, as.st_mtim);
}

/* A linker replaces its output by a file of ours with the default mode. whet forced that, so the
 * new file gets the owner of the earlier one, and its mode unless the build set another. */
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

static void settle_earlier(struct products *p)
{
    for (size_t i = 0; i < p->earlier_count; i++) {
        struct product *product = &p->items[i];
        struct stat now;
        if (lstat(product->path, &now) != 0 || !S_ISREG(now.st_mode) ||
            is_same_time(now.st_mtim, product->time))
            continue;
        if (is_old(&now)) {
            tree_set_time(product->path, product->time);
            continue;
        }
        keep_owner_and_mode(&product->about, product->path, &now);
        product->about = now;
        product->time = now.st_mtim;
        product->was_made = true;
    }
}

static bool add_made(void *context, const char *path, const struct stat *about, whet_error *err)
{
    struct products *p = context;
    if (!was_written(p, path, about) || products_find_earlier(p, path))
        return true;
    enum tree_kind kind = tree_kind_of(path, about);
    struct product *product = kind == TREE_OTHER ? NULL : add(p, path, kind, about, err);
    if (product)
        product->was_made = true;
    return product || kind == TREE_OTHER;
}

static bool note_linked(void *context, const char *path, const struct stat *about, whet_error *err)
{
    struct products *p = context;
    (void)err;
    p->has_linked |=
        !is_old(about) && was_written(p, path, about) && tree_kind_of(path, about) >= TREE_LIBRARY;
    return true;
}

bool products_check_linked(struct products *p, whet_error *err)
{
    return products_walk(p, note_linked, p, err);
}

bool products_after_baseline(struct products *p, whet_error *err)
{
    settle_earlier(p);
    p->phase = PRODUCTS_IDLE;
    return products_walk(p, add_made, p, err);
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

/* The file may have changed since the latest build: that is then the user's doing. */
static bool is_as_flagged(const struct product *product)
{
    struct stat now;
    return product->is_flagged && (lstat(product->path, &now) != 0 || product->is_swapped ||
                                   is_old(&now) || is_same_time(now.st_mtim, product->time));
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

static void settle_saved(const struct products *p, struct product *product)
{
    struct stat now;
    if (lstat(product->path, &now) != 0) {
        product->is_flagged = true;
        return;
    }
    if (!is_old(&now) && !is_same_time(now.st_mtim, product->time)) {
        product->is_flagged = true;
        /* A set-id program could neither be sampled nor write its counts. */
        struct stat as = product->about;
        as.st_mode &= ~(mode_t)(S_ISUID | S_ISGID);
        keep_owner_and_mode(&as, product->path, &now);
        product->time = p->stays_fresh ? now.st_mtim : PRODUCTS_OLD_TIME;
    }
    if (!is_same_time(now.st_mtim, product->time))
        tree_set_time(product->path, product->time);
}

/* clang and GCC record their flags in a section, which bitcode does not have yet. */
static bool shows_flags(const struct products *p, const char *path)
{
    const char *const marks[] = {".GCC.command.line", p->folder};
    whet_error ignored;
    byte_buffer contents = {0};
    bool found = tree_starts_with(path, BITCODE_MAGIC);
    if (!found && file_read(path, &contents, &ignored))
        for (size_t i = 0; i < COUNT_OF(marks); i++)
            found |= memmem(contents.data, contents.count, marks[i], strlen(marks[i])) != NULL;
    vec_free(&contents);
    return found;
}

/* For what the baseline build did not write. It may be a file that the user saved meanwhile. */
static bool note_other(void *context, const char *path, const struct stat *about, whet_error *err)
{
    struct products *p = context;
    if (is_old(about) || !was_written(p, path, about) || bytes_ends_with(bytes_of(path), ".d"))
        return true;
    p->has_other_outputs = true;
    enum tree_kind kind = tree_kind_of(path, about);
    if (kind == TREE_OTHER || !shows_flags(p, path))
        return true;
    if (!p->stays_fresh) {
        tree_set_time(path, PRODUCTS_OLD_TIME);
        return true;
    }
    struct product *product = add(p, path, kind, about, err);
    if (product)
        product->is_flagged = true;
    return product != NULL;
}

bool products_after_flagged_build(struct products *p, whet_error *err)
{
    for (size_t i = 0; i < p->count; i++)
        if (p->items[i].is_saved)
            settle_saved(p, &p->items[i]);
    bool ok = products_walk(p, note_other, p, err);
    p->phase = PRODUCTS_IDLE;
    return ok;
}

/* An earlier product that was another link to the same file, and has been put back. */
static const struct product *find_link(const struct products *p, const struct product *product,
                                       const struct stat *as)
{
    for (const struct product *other = p->items; as->st_nlink > 1 && other < product; other++) {
        struct stat now;
        if (other->about.st_ino == as->st_ino && other->about.st_dev == as->st_dev &&
            other->is_saved && !other->is_flagged && lstat(other->path, &now) == 0 &&
            now.st_size == as->st_size && is_same_time(now.st_mtim, as->st_mtim))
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
            is_as_flagged(product) && !put_back(p, product, true, err))
            return false;
    }
    return true;
}

/* The baseline's files get their own times back only if that leaves nothing behind that came of
 * flagged ones, such as a package of the binary, or what Ninja noted of its commands. */
static bool restore(struct products *p, whet_error *err)
{
    bool ok = true, is_stale = p->has_gain || p->has_other_outputs;
    for (size_t i = 0; i < p->count; i++) {
        struct product *product = &p->items[i];
        if (product->is_saved && is_as_flagged(product) &&
            !(p->has_gain && (product->is_swapped || product->kind == TREE_DEBUG_INFO)))
            ok &= put_back(p, product, is_stale, err);
    }
    return ok;
}

static bool seems_unfinished(const char *path, const struct stat *about)
{
    if (bytes_ends_with(bytes_of(path), ".o"))
        return !tree_starts_with(path, ELFMAG) && !tree_starts_with(path, BITCODE_MAGIC);
    return about->st_size <= SARMAG && tree_kind_of(path, about) != TREE_OTHER;
}

/* A tool that was killed leaves a file that make would take for a finished one, and a linker for an
 * empty one. A new file may be the user's, so it is dated only if it looks the part. */
static bool age_unfinished(void *context, const char *path, const struct stat *about,
                           whet_error *err)
{
    struct products *p = context;
    const struct product *earlier = products_find_earlier(p, path);
    (void)err;
    if (was_written(p, path, about) &&
        (earlier ? earlier != p->binary : seems_unfinished(path, about)))
        tree_set_time(path, PRODUCTS_OLD_TIME);
    return true;
}

/* A linker removes the program first, and lets the new one be run last. */
static bool tidy_baseline_build(struct products *p, whet_error *err)
{
    struct stat now;
    bool ok = true;
    if (p->binary && p->binary->is_saved &&
        (lstat(p->binary->path, &now) != 0 || !tree_starts_with(p->binary->path, ELFMAG) ||
         (p->binary->about.st_mode & ~now.st_mode & S_IXUSR)))
        ok = put_back(p, p->binary, false, err);
    settle_earlier(p);
    return products_walk(p, age_unfinished, p, err) && ok;
}

void products_age_flagged(struct products *p)
{
    p->stays_fresh = false;
    for (size_t i = 0; !p->is_tidy && i < p->count; i++) {
        struct product *product = &p->items[i];
        /* An old one stays so: its own time could land on what the build then writes. */
        struct stat now;
        if (p->phase == PRODUCTS_IN_FLAGGED_BUILD && product->is_saved &&
            (lstat(product->path, &now) != 0 || !is_old(&now)))
            settle_saved(p, product);
        if (is_as_flagged(product))
            tree_set_time(product->path, PRODUCTS_OLD_TIME);
    }
}

bool products_tidy(struct products *p, whet_error *err)
{
    if (p->is_tidy)
        return true;
    bool ok = true;
    for (size_t i = 0; i < p->count; i++) {
        char unfinished[PATH_MAX + sizeof TREE_UNFINISHED];
        snprintf(unfinished, sizeof unfinished, TREE_UNFINISHED, p->items[i].path);
        unlink(unfinished);
    }
    products_age_flagged(p);
    if (p->phase == PRODUCTS_IN_BASELINE_BUILD)
        ok = tidy_baseline_build(p, err);
    else if (p->phase == PRODUCTS_IN_FLAGGED_BUILD)
        ok = products_after_flagged_build(p, err);
    ok &= restore(p, err);
    p->is_tidy = true;
    return ok;
}
