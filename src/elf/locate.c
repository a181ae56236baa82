/* SPDX-License-Identifier: MIT
 * The places where binaries and debug files are kept: perf's build-id cache, and those in gdb's
 * manual under "Debugging Information in Separate Files", and debuginfod servers. */
#include "elf/locate.h"

#include <libdeflate.h>
#include <link.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/auxv.h>

#include "base/cursor.h"
#include "elf/build_id.h"
#include "elf/cache.h"
#include "elf/debuginfod.h"

#define SYSTEM_DEBUG_DIR "/usr/lib/debug"
#define DELETED " (deleted)"

/* What tells the wanted file from others. */
struct wanted {
    whet_bytes build_id;
    const struct elf *binary; /* Set if its debug link names the file, with this checksum: */
    uint32_t crc;
    bool debug;        /* It must have DWARF or a symbol table. */
    whet_error *cause; /* Why none was found so far. */
};

static bool is_starved(const struct wanted *wanted)
{
    return wanted->cause->status == WHET_NO_MEMORY;
}

static const char *or_empty(const char *text)
{
    return text ? text : "";
}

static bool is_wanted(const struct elf *elf, const struct wanted *wanted)
{
    if (wanted->debug && !elf_find_section(elf, ".debug_info") &&
        !elf_find_section_of_type(elf, SHT_SYMTAB))
        return false;
    if (!wanted->binary || (wanted->build_id.size && elf->build_id.size))
        return elf_has_identity(elf, wanted->build_id);
    return libdeflate_crc32(0, elf->image.data, elf->image.size) == wanted->crc;
}

/* The file at the formatted path, if it is the wanted one. */
PRINTF(2) static struct elf *try_path(const struct wanted *wanted, const char *format, ...)
{
    char path[PATH_MAX];
    va_list args;
    va_start(args, format);
    int size = vsnprintf(path, sizeof path, format, args);
    va_end(args);
    if (size < 0 || size >= PATH_MAX || is_starved(wanted))
        return NULL;
    whet_error why;
    struct elf *elf = elf_open(path, &why);
    if (!elf && why.status == WHET_NO_MEMORY)
        *wanted->cause = why;
    /* A debug link may carry the binary's own name. */
    bool is_itself = elf && wanted->binary && elf->image.size == wanted->binary->image.size &&
                     bytes_equal(elf->image, wanted->binary->image);
    if (elf && !is_itself && is_wanted(elf, wanted))
        return elf;
    elf_close(elf);
    return NULL;
}

/* Tries the cache's `member`, then the trees of debug files with `suffix` after the id. */
static struct elf *try_stores(const struct elf_search *search, const struct wanted *wanted,
                              whet_bytes id, const char *member, const char *suffix)
{
    struct build_id_text text = build_id_format(id);
    const char *roots[][2] = {
        {search->debug_dir, ""}, {search->symfs, SYSTEM_DEBUG_DIR}, {"", SYSTEM_DEBUG_DIR}};
    char cached[PATH_MAX];
    struct elf *elf = NULL;
    for (size_t i = 0; i < COUNT_OF(roots) && !elf; i++)
        if (roots[i][0])
            elf = try_path(wanted, "%s%s/.build-id/%.2s/%s%s", roots[i][0], roots[i][1],
                           text.digits, text.digits + 2, suffix);
    if (!elf && search->cache_dir && elf_cache_path(search->cache_dir, id, member, cached))
        elf = try_path(wanted, "%s", cached);
    return elf;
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

/* `err` says why no local file would do. If the servers are asked in vain, that is added to it. */
static struct elf *try_servers(const struct elf_search *search, enum debuginfod_kind kind,
                               whet_bytes build_id, whet_error *err)
{
    if (err->status == WHET_NO_MEMORY || !search->download || build_id.size < 2 ||
        build_id_is_of_contents(build_id) || !debuginfod_has_servers())
        return NULL;
    const struct wanted wanted = {.build_id = build_id, .debug = kind == DEBUGINFOD_DEBUG_FILE};
    size_t size = is_padded_from(build_id, 8)    ? 8
                  : is_padded_from(build_id, 16) ? 16
                                                 : build_id.size;
    whet_error cause;
    struct elf *elf = debuginfod_download(kind, (whet_bytes){build_id.data, size}, &cause);
    if (elf && is_wanted(elf, &wanted))
        return elf;
    if (elf)
        error_set(&cause, WHET_NOT_FOUND, "%s is not the file that was asked for", elf->path);
    elf_close(elf);
    error_set(err, cause.status == WHET_NO_MEMORY ? cause.status : err->status,
              "%s; debuginfod: %s", err->message, cause.message);
    return NULL;
}

static whet_bytes without_deleted(const char *path)
{
    whet_bytes name = bytes_of(path);
    name.size -= bytes_ends_with(name, DELETED) ? strlen(DELETED) : 0;
    return name;
}

/* Without an id to check, the file that took a deleted one's name is not to be trusted. */
static struct elf *open_recorded(const struct elf_search *search, const char *path, bool has_id,
                                 whet_error *err)
{
    if (strcmp(path, "[vdso]") == 0)
        return elf_open_own_vdso(err);
    whet_bytes name = has_id ? without_deleted(path) : bytes_of(path);
    char full[PATH_MAX];
    if (snprintf(full, sizeof full, "%s%s%.*s", or_empty(search->symfs),
                 search->symfs && path[0] != '/' ? "/" : "", BYTES(name)) >= PATH_MAX) {
        error_set(err, WHET_NOT_FOUND, "%.200s...: the path is too long", path);
        return NULL;
    }
    return elf_open(full, err);
}

struct elf *elf_find_binary(const struct elf_search *search, const char *path, whet_bytes build_id,
                            whet_error *err)
{
    const struct wanted wanted = {.build_id = build_id, .cause = err};
    bool is_vdso = strcmp(path, "[vdso]") == 0;
    struct elf *elf = open_recorded(search, path, build_id.size > 0, err);
    if (elf && (build_id.size == 0 || is_wanted(elf, &wanted)))
        return elf;
    if (elf && build_id_is_of_contents(build_id))
        error_set(err, WHET_NOT_FOUND, "%s: rebuilt or replaced since it was recorded", elf->path);
    else if (elf)
        error_set(err, WHET_NOT_FOUND, "%s: %s (build id %s, recorded %s)", elf->path,
                  is_vdso ? "recorded under another kernel"
                          : "rebuilt or replaced since it was recorded",
                  elf->build_id.size ? build_id_format(elf->build_id).digits : "none",
                  build_id_format(build_id).digits);
    else if (err->status != WHET_NO_MEMORY)
        err->status = WHET_NOT_FOUND;
    elf_close(elf);
    elf = try_build_id(search, &wanted, is_vdso ? "vdso" : "elf", "");
    return elf ? elf : try_servers(search, DEBUGINFOD_BINARY, build_id, err);
}

static struct elf *try_debug_stores(const struct elf_search *search, whet_bytes build_id,
                                    whet_error *cause)
{
    const struct wanted wanted = {.build_id = build_id, .debug = true, .cause = cause};
    return try_build_id(search, &wanted, "debug", ".debug");
}

struct elf *elf_find_debug_file_by_id(const struct elf_search *search, whet_bytes build_id,
                                      whet_error *err)
{
    error_set(err, WHET_NOT_FOUND, "no debug file has build id %s",
              build_id_format(build_id).digits);
    struct elf *elf = try_debug_stores(search, build_id, err);
    return elf ? elf : try_servers(search, DEBUGINFOD_DEBUG_FILE, build_id, err);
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

static struct elf *follow_debug_link(const struct elf_search *search, struct elf *binary,
                                     const char *path, whet_error *cause)
{
    whet_bytes link;
    whet_error ignored;
    if (!elf_section_data(binary, elf_find_section(binary, ".gnu_debuglink"), &link, &ignored))
        return NULL;
    whet_bytes name = bytes_until_nul(link);
    struct cursor c = cursor_open_at(link, align_up(name.size + 1, 4), binary->swap);
    const struct wanted wanted = {binary->build_id, binary, cursor_u32(&c), true, cause};
    if (c.failed)
        return NULL;
    struct elf *elf = try_link(search, &wanted, without_deleted(path), name);
    char real[PATH_MAX];
    if (!elf && !search->symfs && realpath(path, real) && strcmp(real, path) != 0)
        elf = try_link(search, &wanted, bytes_of(real), name);
    return elf;
}

/* The cache may hold the binary as it was before it was stripped. */
static struct elf *find_unstripped(const struct elf_search *search, const struct elf *binary,
                                   whet_error *cause)
{
    const struct wanted wanted = {.build_id = binary->build_id, .debug = true, .cause = cause};
    struct elf *elf = try_build_id(search, &wanted, "elf", "");
    if (elf && elf->image.size > binary->image.size)
        return elf;
    elf_close(elf);
    return NULL;
}

struct elf *elf_find_debug_file(const struct elf_search *search, struct elf *binary,
                                const char *path, whet_error *err)
{
    error_set(err, WHET_NOT_FOUND, "%s: no debug file matches its build id or debug link", path);
    struct elf *elf = try_debug_stores(search, binary->build_id, err);
    if (elf || (elf = follow_debug_link(search, binary, path, err)) ||
        (elf = find_unstripped(search, binary, err)))
        return elf;
    return try_servers(search, DEBUGINFOD_DEBUG_FILE, binary->build_id, err);
}

bool elf_open_debug_file_if_needed(const struct elf_search *search, struct elf *binary,
                                   const char *path, struct elf **out, whet_error *err)
{
    *out = NULL;
    return elf_find_section(binary, ".debug_info") ||
           (*out = elf_find_debug_file(search, binary, path, err)) || err->status != WHET_NO_MEMORY;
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
