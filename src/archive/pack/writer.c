/* SPDX-License-Identifier: MIT
 * One table of texts remembers the names, contents and build ids that have been written. */
#include "archive/pack/writer.h"

#include <stdio.h>

#include "archive/tar.h"
#include "base/file.h"
#include "elf/build_id.h"
#include "elf/search/store.h"

enum {
    PART_SIZE = 1 << 18,
};

static bool write_data(struct archive_writer *w, whet_bytes data, whet_error *err)
{
    w->content_bytes += data.size;
    return compressor_write(w->out, data, err);
}

static bool write_zeros(struct archive_writer *w, size_t size, whet_error *err)
{
    static const uint8_t zeros[2 * TAR_BLOCK_SIZE];
    return write_data(w, (whet_bytes){.data = zeros, .size = size}, err);
}

/* Pads the contents of the member before. */
static bool end_member(struct archive_writer *w, whet_error *err)
{
    return write_zeros(w, (size_t)(-w->content_bytes % TAR_BLOCK_SIZE), err);
}

static bool write_header(struct archive_writer *w, struct tar_member member, whet_error *err)
{
    AUTO_FREE byte_buffer blocks = {0};
    member.time = (uint64_t)MAX(w->time, 0);
    return end_member(w, err) && tar_append_header(&blocks, member, err) &&
           write_data(w, (whet_bytes){.data = blocks.data, .size = blocks.count}, err);
}

bool archive_writer_copy(struct archive_writer *w, const char *name, int fd, const char *source,
                         uint64_t size, whet_error *err)
{
    AUTO_FREE uint8_t *room = heap_new(uint8_t, PART_SIZE, err);
    if (!room ||
        !write_header(
            w, (struct tar_member){.type = TAR_FILE, .name = bytes_of(name), .size = size}, err))
        return false;
    for (uint64_t done = 0; done < size;) {
        whet_bytes part = {.data = room};
        if (!file_read_at(fd, source, room, (size_t)MIN(size - done, (uint64_t)PART_SIZE), done,
                          &part.size, err) ||
            !write_data(w, part, err))
            return false;
        if (!part.size)
            return error_set(err, WHET_SYSTEM, "%s: it shrank while it was being read", source);
        done += part.size;
    }
    return true;
}

/* Sets `*earlier` to the text that was noted for `question` before. If there is none, it is NULL,
 * and `answer` is noted. */
static bool note(struct archive_writer *w, const char *question, const char *answer,
                 const char **earlier, whet_error *err)
{
    uint32_t id;
    if (!strings_intern(&w->texts, bytes_of(question), &id, err) ||
        !vec_extend(&w->answers, (size_t)id + 1, err))
        return false;
    uint32_t *known = &w->answers.data[id];
    *earlier = *known ? (const char *)strings_get(&w->texts, *known).data : NULL;
    return *earlier || strings_intern(&w->texts, bytes_of(answer), known, err);
}

static struct build_id_text hash_of(whet_bytes contents)
{
    struct build_id hash = build_id_of_contents(contents);
    return build_id_format(build_id_bytes(&hash));
}

static bool add_hashed(struct archive_writer *w, const char *name, whet_bytes contents,
                       const char *hash, whet_error *err)
{
    const char *earlier;
    if (!note(w, name, name, &earlier, err))
        return false;
    if (earlier)
        return true;
    if (!note(w, hash, name, &earlier, err))
        return false;
    if (earlier)
        return write_header(w,
                            (struct tar_member){.type = TAR_HARD_LINK,
                                                .name = bytes_of(name),
                                                .target = bytes_of(earlier)},
                            err);
    return write_header(
               w,
               (struct tar_member){.type = TAR_FILE, .name = bytes_of(name), .size = contents.size},
               err) &&
           write_data(w, contents, err);
}

bool archive_writer_add(struct archive_writer *w, const char *name, whet_bytes contents,
                        whet_error *err)
{
    return add_hashed(w, name, contents, hash_of(contents).digits, err);
}

static bool name_member(const char *path, whet_bytes id, const char *member,
                        struct elf_store_name *out, whet_error *err)
{
    return elf_store_name_member(path, id, member, out) ||
           error_set(err, WHET_OVER_LIMIT, "%.200s...: the path is too long for an archive", path);
}

static bool add_members(struct archive_writer *w, const struct archive_file *file, const char *path,
                        const char *hash, whet_error *err)
{
    struct elf_store_name name;
    for (size_t i = 0; i < COUNT_OF(file->members) && file->members[i]; i++)
        if (!name_member(path, file->id, file->members[i], &name, err) ||
            !add_hashed(w, name.text, file->contents, hash, err))
            return false;
    return true;
}

/* A build id has one link, which leads to the first path that had the id. The files of its other
 * paths are named in that folder too, where a reader of the unpacked archive looks for them. */
bool archive_writer_add_cached(struct archive_writer *w, struct archive_file file, whet_error *err)
{
    struct build_id_text hash = hash_of(file.contents);
    if (!add_members(w, &file, file.path, hash.digits, err))
        return false;
    if (file.is_unlinked || file.id.size < 2)
        return true;
    struct build_id id = build_id_from(file.id);
    struct build_id_text text = build_id_format(build_id_bytes(&id));
    char link[sizeof ".build-id//" + sizeof text], target[sizeof "../../" + PATH_MAX];
    snprintf(link, sizeof link, ".build-id/%.2s/%s", text.digits, text.digits + 2);
    const char *first_path;
    if (!note(w, link, file.path, &first_path, err))
        return false;
    if (first_path)
        return add_members(w, &file, first_path, hash.digits, err);
    struct elf_store_name folder;
    if (!name_member(file.path, file.id, "", &folder, err))
        return false;
    snprintf(target, sizeof target, "../../%.*s", (int)strlen(folder.text) - 1, folder.text);
    return write_header(w,
                        (struct tar_member){.type = TAR_SYMBOLIC_LINK,
                                            .name = bytes_of(link),
                                            .target = bytes_of(target)},
                        err);
}

bool archive_writer_finish(struct archive_writer *w, whet_error *err)
{
    return end_member(w, err) && write_zeros(w, (size_t)2 * TAR_BLOCK_SIZE, err) &&
           compressor_finish(w->out, err);
}

void archive_writer_free(struct archive_writer *w)
{
    compressor_close(w->out);
    strings_free(&w->texts);
    vec_free(&w->answers);
}
