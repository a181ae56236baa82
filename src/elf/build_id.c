/* SPDX-License-Identifier: MIT
 * Build ids as recordings hold them. */
#include "elf/build_id.h"

#include <elf.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

#include "base/file.h"
#include "elf/notes.h"

#define CONTENTS_TAG "whet"
#define KERNEL_NOTES "/sys/kernel/notes"

struct build_id build_id_from(whet_bytes bytes)
{
    struct build_id id = {.size = (uint8_t)MIN(bytes.size, (size_t)BUILD_ID_MAX)};
    if (id.size)
        memcpy(id.bytes, bytes.data, id.size);
    return id;
}

bool build_id_matches(whet_bytes of_file, whet_bytes recorded)
{
    if (recorded.size != BUILD_ID_MAX || of_file.size == 0)
        return bytes_equal(of_file, recorded);
    return memcmp(build_id_from(of_file).bytes, recorded.data, BUILD_ID_MAX) == 0;
}

struct build_id build_id_of_contents(whet_bytes image)
{
    struct build_id id = {BUILD_ID_MAX, CONTENTS_TAG};
    XXH128_canonical_t hash;
    XXH128_canonicalFromHash(&hash, image.data ? XXH3_128bits(image.data, image.size)
                                               : (XXH128_hash_t){0});
    memcpy(id.bytes + BUILD_ID_MAX - sizeof hash, &hash, sizeof hash);
    return id;
}

bool build_id_is_of_contents(whet_bytes id)
{
    return id.size == BUILD_ID_MAX && bytes_starts_with(id, CONTENTS_TAG);
}

whet_bytes build_id_in_notes(whet_bytes notes, uint64_t alignment, bool swap)
{
    struct elf_notes all = elf_notes_open(notes, alignment, swap);
    for (struct elf_note note; elf_notes_next(&all, &note);)
        if (note.type == NT_GNU_BUILD_ID && bytes_is(note.name, ELF_NOTE_GNU))
            return note.contents;
    return (whet_bytes){0};
}

struct build_id_text build_id_format(whet_bytes id)
{
    struct build_id_text text = {0};
    for (size_t i = 0; i < MIN(id.size, sizeof text.digits / 2); i++) {
        text.digits[2 * i] = "0123456789abcdef"[id.data[i] >> 4];
        text.digits[2 * i + 1] = "0123456789abcdef"[id.data[i] & 15];
    }
    return text;
}

struct build_id build_id_of_running_kernel(void)
{
    whet_error ignored;
    uint8_t notes[4096]; /* They take a few hundred bytes. */
    size_t size;
    AUTO_CLOSE int fd = file_open(KERNEL_NOTES, &ignored);
    if (fd < 0 || !file_read_at(fd, KERNEL_NOTES, notes, sizeof notes, 0, &size, &ignored))
        return (struct build_id){0};
    return build_id_from(build_id_in_notes((whet_bytes){notes, size}, 4, false));
}
