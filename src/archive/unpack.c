/* SPDX-License-Identifier: MIT
 * Walks an archive's members. Nothing is written under a member's name, and no
 * symbolic link is followed. Members that would be dangerous to unpack are refused all the same,
 * since the next thing that a user does with the archive may be `tar xf`. */
#include "archive/unpack.h"

#include "archive/tar.h"
#include "base/file.h"
#include "base/scan.h"
#include "elf/search/store.h"
#include "perf/data/reader.h"

enum {
    MOST_MEMBERS = 200000,
    MOST_NAME_BYTES = 64 << 20,
};

struct unpacker {
    const char *name;
    struct elf_store *store;
    struct tar_reader tar;
    int recording; /* A temporary file, or -1. */
    size_t members, name_bytes;
    struct strings names;         /* Of the files so far, for hard links. */
    VEC(struct elf_stored) files; /* By the ids of `names`. */
};

static void unpacker_free(struct unpacker *u)
{
    decompressor_close(u->tar.source);
    tar_reader_free(&u->tar);
    file_close(&u->recording);
    strings_free(&u->names);
    vec_free(&u->files);
}

static bool refuse(const struct unpacker *u, whet_bytes member, const char *cause, whet_error *err)
{
    member.size = MIN(member.size, (size_t)200);
    return error_set(err, WHET_MALFORMED, "%s: member %zu, %.*s: %s", u->name, u->members,
                     BYTES(member), cause);
}

static whet_bytes without_leading_dot(whet_bytes name)
{
    while (scan_text(&name, "./"))
        continue;
    return name;
}

/* The number of a path's parts, or SIZE_MAX if the path is absolute or has "..". */
static size_t depth_of(whet_bytes path)
{
    if (bytes_starts_with(path, "/"))
        return SIZE_MAX;
    size_t depth = 0;
    while (path.size) {
        whet_bytes part = text_until(path, "/");
        path = bytes_from(path, part.size + 1);
        if (bytes_is(part, ".."))
            return SIZE_MAX;
        depth += part.size && !bytes_is(part, ".");
    }
    return depth;
}

static bool stays_inside(whet_bytes link, whet_bytes target)
{
    size_t climbed = 0;
    while (scan_text(&target, "../"))
        climbed++;
    return climbed < depth_of(link) && depth_of(target) != SIZE_MAX;
}

/* Copies a member's contents to the recording's file, to the store, or nowhere. */
static bool copy_member(struct unpacker *u, bool is_recording, whet_error *err)
{
    whet_bytes part;
    for (uint64_t done = 0; tar_next_part(&u->tar, &part, err); done += part.size) {
        if (!part.size)
            return true;
        if (is_recording ? !file_write_temporary(u->recording, u->name, part, done, err)
                         : u->store && !elf_store_write(u->store, u->name, part, err))
            return false;
    }
    return false;
}

static bool take_recording(struct unpacker *u, whet_bytes name, uint64_t time, whet_error *err)
{
    if (u->recording >= 0)
        return refuse(u, name, "it is a second recording", err);
    uint8_t magic[8];
    whet_bytes start = {.data = magic};
    if ((u->recording = file_open_temporary(u->name, err)) < 0 || !copy_member(u, true, err) ||
        !file_read_at(u->recording, u->name, magic, sizeof magic, 0, &start.size, err))
        return false;
    /* The recording keeps its time if it is packed again. */
    futimens(u->recording, (struct timespec[]){{.tv_nsec = UTIME_OMIT}, {.tv_sec = (time_t)time}});
    return perf_is_data(start) || refuse(u, name, "it is not a recording", err);
}

static bool remember(struct unpacker *u, whet_bytes name, struct elf_stored file, whet_error *err)
{
    uint32_t id;
    if (!strings_intern(&u->names, name, &id, err) || !vec_extend(&u->files, (size_t)id + 1, err))
        return false;
    u->files.data[id] = file;
    return true;
}

static bool take_file(struct unpacker *u, whet_bytes name, whet_error *err)
{
    struct elf_stored file = {0};
    return copy_member(u, false, err) &&
           (!u->store || elf_store_finish_file(u->store, u->name, name, &file, err)) &&
           remember(u, name, file, err);
}

static bool take_hard_link(struct unpacker *u, whet_bytes name, whet_bytes target, whet_error *err)
{
    uint32_t id = strings_find(&u->names, target);
    if (!id)
        return refuse(u, name, "it is a hard link to no earlier file of the archive", err);
    struct elf_stored file = u->files.data[id];
    return (!u->store || elf_store_link(u->store, u->name, name, file, err)) &&
           remember(u, name, file, err);
}

static bool take_member(struct unpacker *u, const struct tar_member *member, whet_error *err)
{
    whet_bytes name = without_leading_dot(member->name);
    u->name_bytes += name.size;
    if (++u->members > MOST_MEMBERS || u->name_bytes > MOST_NAME_BYTES)
        return error_set(err, WHET_OVER_LIMIT,
                         "%s: it has over %d members, or over %d MiB of names", u->name,
                         MOST_MEMBERS, MOST_NAME_BYTES >> 20);
    if (name.size >= PATH_MAX)
        return refuse(u, name, "its name is too long for a path", err);
    if (depth_of(name) == SIZE_MAX)
        return refuse(u, name, "its name leads out of the archive", err);
    switch (member->type) {
    case TAR_FILE:
        return bytes_is(name, ARCHIVE_RECORDING) ? take_recording(u, name, member->time, err)
                                                 : take_file(u, name, err);
    case TAR_HARD_LINK:
        return take_hard_link(u, name, without_leading_dot(member->target), err);
    case TAR_SYMBOLIC_LINK:
        return stays_inside(name, member->target) ||
               refuse(u, name, "it is a link that leads out of the archive", err);
    case TAR_FOLDER:
        return true;
    case TAR_SPARSE_FILE:
        return refuse(u, name, "it is a sparse file", err);
    default:
        return refuse(u, name, "it is not a file, a folder or a link", err);
    }
}

static bool unpack(struct unpacker *u, struct input *in, whet_error *err)
{
    u->tar.name = u->name;
    if (!(u->tar.source = decompressor_open(in, err)) ||
        (u->store && !elf_store_start_archive(u->store, u->name, err)))
        return false;
    for (struct tar_member member; tar_next_member(&u->tar, &member, err);) {
        if (member.type == TAR_END)
            return true;
        if (!take_member(u, &member, err))
            return false;
    }
    return false;
}

bool archive_recognizes(whet_bytes start)
{
    return tar_is_archive(start) || decompressor_recognizes(start);
}

bool archive_enter(struct input *in, struct elf_search *search, whet_error *err)
{
    whet_bytes start;
    search->archive = 0;
    if (!input_peek(in, TAR_BLOCK_SIZE, &start, err))
        return false;
    if (!archive_recognizes(start))
        return true;
    CLEANUP(unpacker_free)
    struct unpacker u = {.name = input_name(in), .store = search->store, .recording = -1};
    if (!unpack(&u, in, err))
        return false;
    if (u.recording < 0)
        return error_set(err, WHET_UNSUPPORTED,
                         "%s: the archive has no " ARCHIVE_RECORDING "; if perf archive made it, "
                         "unpack it with 'tar xf FILE -C ~/.debug' and name the recording",
                         u.name);
    search->archive = u.store ? u.store->archive_count : 0;
    return input_replace(in, u.recording, err);
}

bool archive_preload(const char *path, const struct elf_search *search, bool *is_archive,
                     whet_error *err)
{
    struct stat status;
    struct elf_search own = *search;
    *is_archive = false;
    if (!own.store || strcmp(path, "-") == 0 || stat(path, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return true;
    CLEANUP(input_close_scoped) struct input *in = input_open(path, err);
    if (!in || !archive_enter(in, &own, err))
        return false;
    *is_archive = own.archive != 0;
    return true;
}
