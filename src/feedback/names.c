/* SPDX-License-Identifier: MIT
 * Hashes names, and maps the names of one profile to those of another. */
#include "feedback/names.h"

#include <endian.h>

#include "base/output.h"
#include "base/scan.h"
#include "feedback/body.h"

/* libiberty has this function, but does not install its header. */
void *md5_buffer(const char *buffer, size_t size, void *digest);

uint64_t name_md5(whet_bytes text)
{
    uint64_t digest[2];
    md5_buffer(text.size ? (const char *)text.data : "", text.size, digest);
    return le64toh(digest[0]);
}

uint64_t name_as_number(whet_bytes text)
{
    uint64_t value;
    return text_is_decimal(text, &value) && text.data[0] != '0' ? value : 0;
}

bool feedback_names_are_numbers(const struct feedback *f)
{
    for (size_t i = 0; i < f->names.count; i++)
        if (!name_as_number(f->names.data[i].text))
            return false;
    return f->names.count;
}

bool feedback_hash_names(struct feedback *f, whet_error *err)
{
    table_clear(&f->name_index);
    f->ordered_names = 0;
    for (size_t i = 0; i < f->names.count; i++) {
        struct feedback_name *name = &f->names.data[i];
        f->unique_suffixes |= name_has_unique_suffix(name->text);
        if (!(name->md5 = name_as_number(name->text))) {
            struct decimal room;
            name->md5 = name_md5(name->text);
            name->text = decimal_digits(&room, name->md5);
            if (!(name->text.data = (uint8_t *)arena_string(&f->arena, name->text, err)))
                return false;
        }
        if (!table_add(&f->name_index, hash_bytes(name->text), i, err))
            return false;
    }
    return body_sort_all(f, err);
}

bool feedback_share_names(struct feedback *into, struct feedback *from, uint32_t **names,
                          whet_error *err)
{
    if (into->names.count && from->names.count &&
        feedback_is_hashed(into) != feedback_is_hashed(from) &&
        !feedback_hash_names(feedback_is_hashed(from) ? into : from, err))
        return false;
    if (!(*names = heap_new(uint32_t, from->names.count, err)))
        return false;
    for (size_t i = 0; i < from->names.count; i++) {
        struct feedback_name theirs = from->names.data[i];
        if (!(theirs.md5 ? feedback_intern_md5(into, theirs.md5, &(*names)[i], err)
                         : feedback_intern(into, theirs.text, &(*names)[i], err)))
            return false;
    }
    return true;
}

bool feedback_rename_frames(const struct feedback_function *function, const uint32_t *names,
                            feedback_frames *out, whet_error *err)
{
    out->count = 0;
    for (size_t i = 0; i < function->frame_count; i++) {
        struct feedback_frame frame = function->frames[i];
        if (!vec_push(out, err,
                      (struct feedback_frame){.name = names[frame.name], .site = frame.site}))
            return false;
    }
    return true;
}
