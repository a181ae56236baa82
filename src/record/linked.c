/* SPDX-License-Identifier: MIT
 * Follows DT_NEEDED from the program (System V gABI, "Shared Object Dependencies"). */
#include "record/linked.h"

#include <limits.h>
#include <stdio.h>
#include <unistd.h>

#include "base/cursor.h"
#include "elf/elf.h"

/* Adds the strings that the binary's dynamic entries of one tag give. */
static bool read_names(const char *path, uint64_t wanted, struct strings *out, whet_error *err)
{
    struct elf_found found = {0};
    if (!elf_open_if_usable(path, &found, err))
        return false;
    CLEANUP(elf_close_scoped) struct elf *elf = found.elf;
    const struct elf_segment *segment = elf ? elf_find_segment(elf, PT_DYNAMIC) : NULL;
    if (!segment)
        return true;
    unsigned word = elf->is_64 ? 8 : 4;
    whet_bytes names = {0};
    for (int pass = 0; pass < 2; pass++) {
        struct cursor c = cursor_open(elf_bytes_at(elf, segment->address), elf->swap);
        for (uint64_t tag; (tag = cursor_uint(&c, word)) != DT_NULL;) {
            uint64_t value = cursor_uint(&c, word);
            uint32_t id;
            if (tag == DT_STRTAB)
                names = elf_bytes_at(elf, value);
            if (pass && tag == wanted && value < names.size &&
                !strings_intern(out, bytes_until_nul(bytes_from(names, value)), &id, err))
                return false;
        }
    }
    return true;
}

struct process_path {
    char text[PATH_MAX + 32];
};

static struct process_path path_in(uint32_t pid, const char *link, whet_bytes path)
{
    struct process_path out;
    snprintf(out.text, sizeof out.text, "/proc/%u/%s%.*s", pid, link, BYTES(path));
    return out;
}

/* The mapped files by the names that others need them by. */
struct libraries {
    struct strings names;
    VEC(uint32_t) files; /* By the ids of `names`: an id in `mapped`, or UINT32_MAX for several. */
};

static void libraries_free(struct libraries *libraries)
{
    strings_free(&libraries->names);
    vec_free(&libraries->files);
}

/* A library is needed by its DT_SONAME, or else by the name of its file. */
static bool add_library(struct libraries *libraries, uint32_t pid, whet_bytes path, uint32_t file,
                        whet_error *err)
{
    CLEANUP(strings_free) struct strings own = {0};
    uint32_t id;
    if (!read_names(path_in(pid, "root", path).text, DT_SONAME, &own, err) ||
        !strings_intern(&libraries->names,
                        strings_count(&own) > 1 ? strings_get(&own, 1) : bytes_basename(path), &id,
                        err) ||
        !vec_extend(&libraries->files, (size_t)id + 1, err))
        return false;
    libraries->files.data[id] = libraries->files.data[id] ? UINT32_MAX : file;
    return true;
}

bool linked_files_find(uint32_t pid, const struct strings *mapped, struct strings *out,
                       whet_error *err)
{
    CLEANUP(libraries_free) struct libraries libraries = {0};
    CLEANUP(strings_free) struct strings needed = {0};
    struct process_path program = path_in(pid, "exe", bytes_of(""));
    uint8_t target[PATH_MAX];
    ssize_t size = readlink(program.text, (char *)target, sizeof target);
    if (size <= 0)
        return true;
    uint32_t id;
    bool ok = strings_intern(out, (whet_bytes){target, (size_t)size}, &id, err) &&
              strings_intern(out, bytes_of("[vdso]"), &id, err) &&
              read_names(program.text, DT_NEEDED, &needed, err);
    for (uint32_t file = 1; ok && file < strings_count(mapped); file++)
        ok = !bytes_starts_with(strings_get(mapped, file), "/") ||
             add_library(&libraries, pid, strings_get(mapped, file), file, err);
    for (uint32_t i = 1; ok && i < strings_count(&needed); i++) {
        uint32_t name = strings_find(&libraries.names, bytes_basename(strings_get(&needed, i)));
        if (name == 0 || libraries.files.data[name] == UINT32_MAX)
            continue;
        whet_bytes path = strings_get(mapped, libraries.files.data[name]);
        ok = strings_intern(out, path, &id, err) &&
             read_names(path_in(pid, "root", path).text, DT_NEEDED, &needed, err);
    }
    return ok;
}
