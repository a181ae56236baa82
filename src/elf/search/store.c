/* SPDX-License-Identifier: MIT
 * Keeps a list of files for each key. A key is text, and its first character tells its kind. */
#include "elf/search/store.h"

#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "base/scan.h"
#include "elf/build_id.h"

#define BY_CONTENTS "#%s"
#define BY_ID "i%.*s/%.*s"
#define IN_ARCHIVE "a%u/%.*s"
#define AS_BINARY "b%s%.*s"

#define NO_BUILD_ID "no-build-id"

enum {
    /* Each host of a fleet brings its own kallsyms, of which any one names the kernel's code. */
    MOST_FOR_A_KEY = 32,
    KEY_SIZE = PATH_MAX + 32,
};

void elf_store_free(struct elf_store *store)
{
    if (store->has_file)
        file_close(&store->fd);
    for (size_t i = 0; i < store->lists.count; i++)
        vec_free(&store->lists.data[i]);
    vec_free(&store->lists);
    XXH3_freeState(store->hash);
    strings_free(&store->keys);
    arena_free(&store->arena);
    *store = (struct elf_store){0};
}

static struct build_id_text name_of_id(whet_bytes id)
{
    struct build_id cut = build_id_from(id);
    return id.size ? build_id_format(build_id_bytes(&cut)) : (struct build_id_text){NO_BUILD_ID};
}

bool elf_store_name_member(const char *path, whet_bytes id, const char *member,
                           struct elf_store_name *out)
{
    if (strlen(path) + sizeof(struct build_id_text) + strlen(member) + 2 > sizeof out->text)
        return false;
    char *end = out->text;
    for (whet_bytes rest = bytes_of(path); rest.size;) {
        whet_bytes part = text_until(rest, "/");
        rest = bytes_from(rest, part.size + 1);
        if (part.size && !bytes_is(part, "."))
            end += sprintf(end, "%.*s/", BYTES(bytes_is(part, "..") ? bytes_of("__") : part));
    }
    sprintf(end, "%s/%s", name_of_id(id).digits, member);
    return true;
}

struct elf_store_name elf_store_name_perf_map(uint32_t pid)
{
    struct elf_store_name name;
    snprintf(name.text, sizeof name.text, "tmp/perf-%u.map", pid);
    return name;
}

PRINTF(2) static struct elf_stored_list find(const struct elf_store *store, const char *format, ...)
{
    if (!store || !store->lists.count)
        return (struct elf_stored_list){0};
    char key[KEY_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(key, sizeof key, format, args);
    va_end(args);
    uint32_t id = strings_find(&store->keys, bytes_of(key));
    if (id >= store->lists.count)
        return (struct elf_stored_list){0};
    return (struct elf_stored_list){.items = store->lists.data[id].data,
                                    .count = store->lists.data[id].count};
}

/* Adds the file to the formatted key's list, unless that is full or has it already. */
PRINTF(4)
static bool enlist(struct elf_store *store, struct elf_stored file, whet_error *err,
                   const char *format, ...)
{
    char key[KEY_SIZE];
    va_list args;
    va_start(args, format);
    vsnprintf(key, sizeof key, format, args);
    va_end(args);
    uint32_t id;
    if (!strings_intern(&store->keys, bytes_of(key), &id, err) ||
        !vec_extend(&store->lists, (size_t)id + 1, err))
        return false;
    __auto_type list = &store->lists.data[id];
    for (size_t i = 0; i < list->count; i++)
        if (list->data[i].offset == file.offset)
            return true;
    return list->count == MOST_FOR_A_KEY || vec_push(list, err, file);
}

bool elf_store_start_archive(struct elf_store *store, const char *archive, whet_error *err)
{
    if (!store->has_file && (store->fd = file_open_temporary(archive, err)) < 0)
        return false;
    store->has_file = true;
    if (!store->hash && !(store->hash = XXH3_createState()))
        return error_no_memory(err);
    XXH3_128bits_reset(store->hash);
    store->written = 0;
    store->archive_count++;
    return true;
}

bool elf_store_write(struct elf_store *store, const char *archive, whet_bytes part, whet_error *err)
{
    if (!file_write_temporary(store->fd, archive, part, store->end + store->written, err))
        return false;
    XXH3_128bits_update(store->hash, part.data, part.size);
    store->written += part.size;
    return true;
}

/* A member's name, taken apart. */
struct place {
    whet_bytes path, id, member;
    bool is_binary;
    bool is_for_its_archive; /* Nothing but its archive ties the file to a recording. */
};

static whet_bytes take_last_part(whet_bytes *name)
{
    whet_bytes last = bytes_basename(*name);
    name->size -= MIN(name->size, last.size + 1);
    return last;
}

static struct place place_of(whet_bytes name)
{
    struct place place = {.path = name};
    place.member = take_last_part(&place.path);
    place.id = take_last_part(&place.path);
    place.is_binary = bytes_is(text_until(place.member, "-"), "elf");
    place.is_for_its_archive = bytes_is(place.member, "elf") || bytes_is(place.member, "vdso") ||
                               bytes_ends_with(place.member, ".map");
    return place;
}

bool elf_store_link(struct elf_store *store, const char *archive, whet_bytes name,
                    struct elf_stored file, whet_error *err)
{
    if (!file.size)
        return true;
    struct place place = place_of(name);
    file.archive = store->archive_count;
    file.name = arena_format(&store->arena, err, "%s:/%.*s", archive,
                             BYTES(place.is_binary ? place.path : name));
    if (!file.name || !enlist(store, file, err, BY_ID, BYTES(place.id), BYTES(place.member)) ||
        (place.is_for_its_archive &&
         !enlist(store, file, err, IN_ARCHIVE, file.archive, BYTES(name))))
        return false;
    return !place.is_binary ||
           (enlist(store, file, err, AS_BINARY, "/", BYTES(place.path)) &&
            enlist(store, file, err, AS_BINARY, "", BYTES(bytes_basename(place.path))) &&
            enlist(store, file, err, AS_BINARY, "", BYTES(place.id)));
}

bool elf_store_finish_file(struct elf_store *store, const char *archive, whet_bytes name,
                           struct elf_stored *out, whet_error *err)
{
    *out = (struct elf_stored){.offset = store->end, .size = store->written};
    store->written = 0;
    if (!out->size)
        return true;
    XXH128_hash_t hash = XXH3_128bits_digest(store->hash);
    XXH3_128bits_reset(store->hash);
    struct build_id_text digits =
        build_id_format((whet_bytes){.data = (const uint8_t *)&hash, .size = sizeof hash});
    struct elf_stored_list equal = find(store, BY_CONTENTS, digits.digits);
    struct place place = place_of(name);
    if (equal.count) {
        *out = equal.items[0];
    } else if (bytes_is(place.member, "kallsyms") &&
               find(store, BY_ID, BYTES(place.id), BYTES(place.member)).count == MOST_FOR_A_KEY) {
        out->size = 0;
    } else {
        store->end = align_up(out->offset + out->size, (uint64_t)getpagesize());
        if (!enlist(store, *out, err, BY_CONTENTS, digits.digits))
            return false;
    }
    return elf_store_link(store, archive, name, *out, err);
}

struct elf_stored_list elf_store_find(const struct elf_store *store, whet_bytes id,
                                      const char *member)
{
    if (!store || !id.size)
        return (struct elf_stored_list){0};
    struct build_id_text text = name_of_id(id);
    return find(store, BY_ID, BYTES(bytes_of(text.digits)), BYTES(bytes_of(member)));
}

struct elf_stored_list elf_store_find_in(const struct elf_store *store, uint32_t archive,
                                         const struct elf_store_name *name)
{
    return find(store, IN_ARCHIVE, archive, BYTES(bytes_of(name->text)));
}

struct elf_stored_list elf_store_find_binary(const struct elf_store *store, const char *word)
{
    return find(store, AS_BINARY, "", BYTES(bytes_of(word)));
}

bool elf_store_map(const struct elf_store *store, const struct elf_stored *file, whet_bytes *out,
                   whet_error *err)
{
    return file_map_part(store->fd, file->name, file->offset, file->size, out, err);
}

struct elf *elf_store_open(const struct elf_store *store, const struct elf_stored *file,
                           whet_error *err)
{
    whet_bytes mapping;
    return elf_store_map(store, file, &mapping, err) ? elf_open_mapping(file->name, mapping, err)
                                                     : NULL;
}
