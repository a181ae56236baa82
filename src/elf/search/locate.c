/* SPDX-License-Identifier: MIT
 * Searches perf's build-id cache, the places in gdb's manual ("Debugging Information in Separate
 * Files"), and debuginfod servers. */
#include "elf/search/locate.h"

#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/bytes.h"
#include "base/setting.h"
#include "elf/build_id.h"
#include "elf/search/cache.h"
#include "elf/search/debug_fit.h"
#include "elf/search/store.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define DELETED " (deleted)"

/* A search that is under way. Once it has failed, it tries no more files. */
struct attempt {
    struct elf_found *found;
    whet_error *err;
    bool failed;
};

/* What tells the wanted file from others. */
struct wanted {
    whet_bytes build_id;
    const struct elf_evidence *evidence; /* May be NULL. */
    bool debug;                          /* It must have DWARF or a symbol table. */
    struct elf *binary;                  /* The binary whose debug file it must be, or NULL. */
    const struct elf_debug_link *link;   /* Set while searching by the debug link's name. */
    size_t larger_than;
    struct attempt *attempt;
};

/* Returns `elf`, the result of an open. If it is NULL because memory ran out, the attempt fails. */
static struct elf *opened(struct attempt *attempt, struct elf *elf, const whet_error *cause)
{
    if (!elf && !error_is_survivable(cause)) {
        *attempt->err = *cause;
        attempt->failed = true;
    }
    return elf;
}

static bool finish(const struct attempt *attempt, struct elf *elf)
{
    if (attempt->failed)
        elf_close(elf);
    else
        attempt->found->elf = elf;
    return !attempt->failed;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool is_wanted(struct elf *elf, const struct wanted *wanted)
{
    if (elf->image.size <= wanted->larger_than ||
        (wanted->debug && !elf_has_dwarf(elf) && !elf_find_section_of_type(elf, SHT_SYMTAB)))
        return false;
    if (wanted->link && !(wanted->build_id.size && elf->build_id.size))
        return elf_has_checksum(elf, wanted->link->crc);
    return elf_has_identity(elf, wanted->build_id) &&
           (!wanted->evidence || elf_fits_evidence(elf, wanted->evidence)) &&
           (!wanted->binary || elf_debug_file_fits(elf, wanted->binary));
}

/* The file at the formatted path, if it is the wanted one. */
PRINTF(2) static struct elf *try_path(const struct wanted *wanted, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int size = vsnprintf(path, sizeof path, format, args);
    va_end(args);
    if (size < 0 || size >= PATH_MAX || wanted->attempt->failed)
        return NULL;
    whet_error why;
    struct elf *elf = opened(wanted->attempt, elf_open(path, &why), &why);
    /* A debug link may carry the binary's own name. */
    bool is_itself = elf && wanted->link && elf->image.size == wanted->binary->image.size &&
                     bytes_equal(elf->image, wanted->binary->image);
    if (elf && !is_itself && is_wanted(elf, wanted))
        return elf;
    elf_close(elf);
    return NULL;
}

static struct elf *try_archived(const struct elf_search *search, const struct wanted *wanted,
                                struct elf_stored_list files)
{
    for (size_t i = 0; i < files.count && !wanted->attempt->failed; i++) {
        whet_error why;
        struct elf *elf =
            opened(wanted->attempt, elf_store_open(search->store, &files.items[i], &why), &why);
        if (elf && is_wanted(elf, wanted))
            return elf;
        elf_close(elf);
    }
    return NULL;
}

static struct elf *try_caches(const struct elf_search *search, const struct wanted *wanted,
                              whet_bytes id, const char *member)
{
    const char *caches[] = {search->cache_dir, search->other_cache_dir};
    char path[PATH_MAX];
    struct elf *elf = try_archived(search, wanted, elf_store_find(search->store, id, member));
    for (size_t i = 0; i < COUNT_OF(caches) && !elf; i++)
        if (caches[i] && elf_cache_path(caches[i], id, member, path))
            elf = try_path(wanted, "%s", path);
    return elf;
}

/* Tries the trees of debug files with `suffix` after the id, then the cache's `member`. */
static struct elf *try_stores(const struct elf_search *search, const struct wanted *wanted,
                              whet_bytes id, const char *member, const char *suffix)
{
    struct build_id_text text = build_id_format(id);
    const char *roots[][2] = {
        {search->debug_dir, ""}, {search->symfs, SYSTEM_DEBUG_DIR}, {"", SYSTEM_DEBUG_DIR}};
    struct elf *elf = NULL;
    for (size_t i = 0; i < COUNT_OF(roots) && !elf; i++)
        if (roots[i][0])
            elf = try_path(wanted, "%s%s/.build-id/%.2s/%s%s", roots[i][0], roots[i][1],
                           text.digits, text.digits + 2, suffix);
    return elf ? elf : try_caches(search, wanted, id, member);
}

/* Older recordings pad an id of 16 or 8 bytes with zeros. */
static bool is_padded_from(whet_bytes id, size_t size)
{
    static const uint8_t zeros[BUILD_ID_MAX];
    return id.size == BUILD_ID_MAX && memcmp(id.data + size, zeros, BUILD_ID_MAX - size) == 0;
}

static struct elf *try_build_id(const struct elf_search *search, const struct wanted *wanted,
                                const char *member, const char *suffix)
{
    whet_bytes id = wanted->build_id;
    if (id.size < 2)
        return NULL;
    struct elf *elf = try_stores(search, wanted, id, member, suffix);
    for (size_t size = 16; size >= 8 && !elf; size -= 8)
        if (is_padded_from(id, size))
            elf = try_stores(search, wanted, (whet_bytes){id.data, size}, member, suffix);
    return elf;
}

/* If the servers lack the file, their answer is appended to the reason in `found->why`. */
static struct elf *try_servers(const struct elf_search *search, const struct wanted *wanted)
{
    whet_error *why = &wanted->attempt->found->why;
    whet_bytes build_id = wanted->build_id;
    if (wanted->attempt->failed || !search->download || build_id.size < 2 ||
        build_id_is_of_contents(build_id) || !debuginfod_has_servers())
        return NULL;
    size_t size = is_padded_from(build_id, 8)    ? 8
                  : is_padded_from(build_id, 16) ? 16
                                                 : build_id.size;
    whet_error cause;
    struct elf *elf = debuginfod_download((whet_bytes){build_id.data, size}, wanted->debug, &cause);
    if (elf && is_wanted(elf, wanted))
        return elf;
    if (elf)
        error_set(&cause, WHET_NOT_FOUND, "%s is not the file that was asked for", elf->path);
    elf_close(elf);
    error_set(why, cause.status, "%s; debuginfod: %s", why->message, cause.message);
    return opened(wanted->attempt, NULL, why);
}

static whet_bytes without_deleted(const char *path)
{
    whet_bytes name = bytes_of(path);
    name.size -= bytes_ends_with(name, DELETED) ? strlen(DELETED) : 0;
    return name;
}

/* Opens the file at the recorded path. Without a build id to check, a file that has taken a deleted
 * file's name cannot be trusted. */
static struct elf *open_recorded(const struct elf_search *search, const char *path, bool has_id,
                                 struct attempt *attempt)
{
    whet_error *why = &attempt->found->why;
    if (strcmp(path, "[vdso]") == 0)
        return opened(attempt,
                      search->vdso.size ? elf_open_image(path, search->vdso, why)
                                        : elf_open_own_vdso(why),
                      why);
    whet_bytes name = has_id ? without_deleted(path) : bytes_of(path);
    char full[PATH_MAX];
    if (snprintf(full, sizeof full, "%s%s%.*s", or_empty(search->symfs),
                 search->symfs && path[0] != '/' ? "/" : "", BYTES(name)) >= PATH_MAX) {
        error_set(why, WHET_NOT_FOUND, "%.200s...: the path is too long", path);
        return NULL;
    }
    return opened(attempt, elf_open(full, why), why);
}

/* Says why `elf`, the file at the recorded path, will not do. */
static void explain_refusal(const struct elf *elf, const struct wanted *wanted)
{
    whet_error *why = &wanted->attempt->found->why;
    if (build_id_is_of_contents(wanted->build_id))
        error_set(why, WHET_NOT_FOUND, "%s: rebuilt or replaced since it was recorded", elf->path);
    else if (wanted->evidence->was_replaced)
        error_set(why, WHET_NOT_FOUND,
                  "%s: several files had this path during the recording, and perf kept only the "
                  "last one's build id (%s and perf record --buildid-mmap keep each)",
                  elf->path, setting("whet recorder"));
    else if (elf_has_identity(elf, wanted->build_id))
        error_set(why, WHET_NOT_FOUND,
                  "%s: it has the recorded build id, but is not the binary that ran", elf->path);
    else
        error_set(why, WHET_NOT_FOUND, "%s: %s (build id %s, recorded %s)", elf->path,
                  strcmp(elf->path, "[vdso]") == 0 ? "recorded under another kernel"
                                                   : "rebuilt or replaced since it was recorded",
                  elf->build_id.size ? build_id_format(elf->build_id).digits : "none",
                  build_id_format(wanted->build_id).digits);
}

/* Returns whichever of the two is to be used, and closes the other. */
static struct elf *choose(bool takes_first, struct elf *first, struct elf *second)
{
    elf_close(takes_first ? second : first);
    return takes_first ? first : second;
}

static int detail_of(const struct elf *elf)
{
    return elf_has_dwarf(elf) ? 2 : !!elf_find_section_of_type(elf, SHT_SYMTAB);
}

/* A cached copy has the fingerprint in its name, which spares hashing the file at the path. */
static struct elf *choose_by_fingerprint(const struct elf_search *search, struct elf *at_path,
                                         const struct wanted *wanted)
{
    const struct elf_fingerprint *fingerprint = &wanted->evidence->fingerprint;
    const struct wanted copy = {
        .build_id = wanted->build_id,
        .evidence = &(struct elf_evidence){.fingerprint.layout = fingerprint->layout},
        .attempt = wanted->attempt};
    struct elf *saved =
        try_caches(search, &copy, wanted->build_id, elf_cache_binary_member(fingerprint).name);
    bool is_better = at_path && (!saved || detail_of(at_path) > detail_of(saved));
    bool is_used = is_better && is_wanted(at_path, wanted);
    if (at_path && !is_used)
        explain_refusal(at_path, wanted);
    return choose(is_used, at_path, saved);
}

static bool was_saved_since_last_change(const struct elf *copy, const struct elf *file)
{
    struct stat saved, changed;
    return stat(copy->path, &saved) == 0 && stat(file->path, &changed) == 0 &&
           (saved.st_mtim.tv_sec == changed.st_ctim.tv_sec
                ? saved.st_mtim.tv_nsec > changed.st_ctim.tv_nsec
                : saved.st_mtim.tv_sec > changed.st_ctim.tv_sec);
}

/* Chooses without a fingerprint. perf's cache shows whether a twin has been at the same path. */
static struct elf *choose_by_path(const struct elf_search *search, const char *path,
                                  struct elf *at_path, const struct wanted *wanted,
                                  bool *is_undecided)
{
    if (at_path && !is_wanted(at_path, wanted)) {
        explain_refusal(at_path, wanted);
        elf_close(at_path);
        at_path = NULL;
    }
    if (at_path && (search->symfs || elf_is_mapped_inode(at_path, wanted->evidence)))
        return at_path;
    char first[PATH_MAX];
    struct elf *saved = search->cache_dir && elf_cache_path_of_first(search->cache_dir,
                                                                     wanted->build_id, path, first)
                            ? try_path(wanted, "%s", first)
                            : NULL;
    if (!at_path || !saved || elf_is_same_file(saved, at_path) ||
        was_saved_since_last_change(saved, at_path) || elf_is_same_binary(saved, at_path))
        return choose(at_path != NULL, at_path, saved);
    *is_undecided = !elf_is_mapped_inode(saved, wanted->evidence);
    error_set(&wanted->attempt->found->why, WHET_NOT_FOUND,
              "%s: it and %s differ under one build id, and the recording does not tell which ran",
              at_path->path, saved->path);
    elf_close(at_path);
    return choose(*is_undecided, NULL, saved);
}

/* Without a fingerprint, only the machine that packed an archive could tell which file ran. */
static bool find_as_archived(const struct elf_search *search, const char *path, whet_bytes build_id,
                             struct elf_found *found, whet_error *err)
{
    struct elf_store_name name;
    if (!elf_store_name_member(path, build_id, strcmp(path, "[vdso]") == 0 ? "vdso" : "elf", &name))
        return true;
    struct elf_stored_list files = elf_store_find_in(search->store, search->archive, &name);
    if (!files.count)
        return true;
    struct attempt attempt = {.found = found, .err = err};
    struct elf *elf =
        opened(&attempt, elf_store_open(search->store, files.items, &found->why), &found->why);
    bool fits = elf && (!build_id.size || elf_has_identity(elf, build_id));
    return finish(&attempt, choose(fits, elf, NULL));
}

bool elf_find_mapped_binary(const struct elf_search *search, const char *path, whet_bytes build_id,
                            const struct elf_evidence *evidence, struct elf_found *found,
                            whet_error *err)
{
    static const struct elf_evidence none;
    if (!found->elf && search->archive && evidence && !evidence->fingerprint.code) {
        error_set(&found->why, WHET_NOT_FOUND, "%s: it is not in the archive", path);
        if (!evidence->was_replaced && !find_as_archived(search, path, build_id, found, err))
            return false;
        /* This machine's file at the same path could be anything. */
        if (!build_id.size && !search->symfs)
            return true;
    }
    if (found->elf)
        return true;
    bool is_vdso = strcmp(path, "[vdso]") == 0, is_undecided = false;
    bool has_twins = !is_vdso && !build_id_is_of_contents(build_id);
    struct attempt attempt = {.found = found, .err = err};
    const struct wanted wanted = {.build_id = build_id,
                                  .evidence = has_twins && evidence ? evidence : &none,
                                  .attempt = &attempt};
    struct elf *elf = open_recorded(search, path, build_id.size > 0, &attempt);
    if (elf && evidence && build_id.size && elf_lacks_code(elf)) {
        error_set(&found->why, WHET_NOT_FOUND, "%s: it is a debug file, without code", elf->path);
        elf = choose(false, elf, NULL);
    }
    if (build_id.size == 0 || (elf && elf_has_stamp(elf, wanted.evidence->fingerprint.stamp)))
        return finish(&attempt, elf);
    elf = wanted.evidence->fingerprint.code
              ? choose_by_fingerprint(search, elf, &wanted)
              : choose_by_path(search, path, elf, &wanted, &is_undecided);
    if (!elf && !is_undecided &&
        !(elf = try_build_id(search, &wanted, is_vdso ? "vdso" : "elf", "")))
        elf = try_servers(search, &wanted);
    return finish(&attempt, elf);
}

bool elf_find_binary(const struct elf_search *search, const char *path, whet_bytes build_id,
                     struct elf_found *found, whet_error *err)
{
    return elf_find_mapped_binary(search, path, build_id, NULL, found, err);
}

static bool find_debug_file_by_id(const struct elf_search *search, const struct wanted *wanted)
{
    error_set(&wanted->attempt->found->why, WHET_NOT_FOUND, "no debug file has build id %s",
              build_id_format(wanted->build_id).digits);
    struct elf *elf = try_build_id(search, wanted, "debug", ".debug");
    return finish(wanted->attempt, elf ? elf : try_servers(search, wanted));
}

bool elf_find_debug_file_by_id(const struct elf_search *search, whet_bytes build_id,
                               struct elf_found *found, whet_error *err)
{
    struct attempt attempt = {.found = found, .err = err};
    const struct wanted wanted = {.build_id = build_id, .debug = true, .attempt = &attempt};
    return found->elf || find_debug_file_by_id(search, &wanted);
}

bool elf_find_lone_debug_file(const struct elf_search *search, const char *path,
                              whet_bytes build_id, const struct elf_evidence *evidence,
                              struct elf_found *found, whet_error *err)
{
    if (found->elf)
        return true;
    struct attempt attempt = {.found = found, .err = err};
    const struct wanted wanted = {
        .build_id = build_id, .evidence = evidence, .debug = true, .attempt = &attempt};
    struct elf *twin = open_recorded(search, path, true, &attempt);
    if (twin && build_id.size && elf_lacks_code(twin) && is_wanted(twin, &wanted))
        return finish(&attempt, twin);
    uint64_t layout = evidence->fingerprint.layout;
    bool may_be_twins =
        twin && elf_has_identity(twin, build_id) && (!layout || elf_matches_layout(twin, layout));
    elf_close(twin);
    if (!may_be_twins)
        return find_debug_file_by_id(search, &wanted);
    error_set(&found->why, WHET_NOT_FOUND, "%s: nothing tells its debug file from another build's",
              path);
    return true;
}

/* Tries the places for the debug link `name` of a binary at `path`. */
static struct elf *try_link(const struct elf_search *search, const struct wanted *wanted,
                            whet_bytes path, whet_bytes name)
{
    whet_bytes folder = {path.data, path.size - bytes_basename(path).size};
    const char *symfs = or_empty(search->symfs);
    const char *slash = search->symfs && !bytes_starts_with(path, "/") ? "/" : "";
    const char *places[][3] = {
        {symfs, slash, ""},
        {symfs, slash, ".debug/"},
        {search->debug_dir, "/", ""},
        {symfs, SYSTEM_DEBUG_DIR "/", ""},
    };
    struct elf *elf = NULL;
    for (size_t i = 0; i < COUNT_OF(places) && !elf; i++)
        if (places[i][0])
            elf = try_path(wanted, "%s%s%.*s%s%.*s", places[i][0], places[i][1], BYTES(folder),
                           places[i][2], BYTES(name));
    if (!elf && search->debug_dir)
        elf = try_path(wanted, "%s/%.*s", search->debug_dir, BYTES(name));
    return elf;
}

static struct elf *follow_debug_link(const struct elf_search *search, struct wanted wanted,
                                     const struct elf_debug_link *link, const char *path)
{
    wanted.link = link;
    struct elf *elf = try_link(search, &wanted, without_deleted(path), link->name);
    char real[PATH_MAX];
    if (!elf && !search->symfs && realpath(path, real) && strcmp(real, path) != 0)
        elf = try_link(search, &wanted, bytes_of(real), link->name);
    return elf;
}

/* Twins may agree in everything that a debug file shows. If the build id and the debug link lead to
 * different files, the link's checksum decides. */
static struct elf *find_separate(const struct elf_search *search, const struct wanted *wanted,
                                 const char *path)
{
    struct elf *by_id = try_build_id(search, wanted, "debug", ".debug");
    struct elf_debug_link link;
    struct elf *by_link = elf_read_debug_link(wanted->binary, &link)
                              ? follow_debug_link(search, *wanted, &link, path)
                              : NULL;
    bool is_link_better =
        by_link &&
        (!by_id || (!elf_is_same_file(by_id, by_link) && elf_has_checksum(by_link, link.crc)));
    return choose(is_link_better, by_link, by_id);
}

/* The symfs tree may hold each debug file at the path of its binary. */
static struct elf *try_symfs(const struct elf_search *search, const struct wanted *wanted,
                             const char *path)
{
    struct elf *elf = search->symfs && wanted->build_id.size
                          ? try_path(wanted, "%s/%.*s", search->symfs, BYTES(without_deleted(path)))
                          : NULL;
    return choose(elf && elf_lacks_code(elf), elf, NULL);
}

bool elf_find_debug_file(const struct elf_search *search, struct elf *binary, const char *path,
                         struct elf_found *found, whet_error *err)
{
    if (found->elf)
        return true;
    error_set(&found->why, WHET_NOT_FOUND, "%s: no debug file matches its build id or debug link",
              path);
    struct attempt attempt = {.found = found, .err = err};
    const struct wanted wanted = {
        .build_id = binary->build_id, .debug = true, .binary = binary, .attempt = &attempt};
    /* The cache may hold the binary as it was before it was stripped. */
    struct wanted unstripped = wanted;
    unstripped.larger_than = binary->image.size;
    struct elf *elf =
        try_caches(search, &wanted, binary->build_id, elf_cache_debug_member(binary).name);
    if (elf || (elf = find_separate(search, &wanted, path)) ||
        (elf = try_symfs(search, &wanted, path)) ||
        (elf = try_build_id(search, &unstripped, "elf", "")))
        return finish(&attempt, elf);
    return finish(&attempt, try_servers(search, &wanted));
}

bool elf_open_debug_file_if_needed(const struct elf_search *search, struct elf *binary,
                                   const char *path, struct elf **out, whet_error *err)
{
    struct elf_found found = {0};
    bool ok = elf_has_dwarf(binary) || elf_find_debug_file(search, binary, path, &found, err);
    *out = found.elf;
    return ok;
}

struct elf *elf_open_own_vdso(whet_error *err)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR);
    if (!header) {
        error_set(err, WHET_NOT_FOUND, "[vdso]: this process has none");
        return NULL;
    }
    /* The kernel maps the whole file, which ends with its section headers, in whole pages. */
    uint64_t end = header->e_shoff + (uint64_t)header->e_shnum * header->e_shentsize;
    whet_bytes image = {(const uint8_t *)header, align_up(end, getauxval(AT_PAGESZ))};
    return elf_open_image("[vdso]", image, err);
}
