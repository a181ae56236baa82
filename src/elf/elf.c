/* SPDX-License-Identifier: MIT
 * The ELF header, section headers and program headers (System V gABI, chapters 4 and 5). */
#include "elf/elf.h"

#include <inttypes.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include "base/arena.h"
#include "base/cursor.h"
#include "base/file.h"
#include "elf/build_id.h"
#include "elf/compressed/inflate.h"
#include "elf/relocate.h"

/* The contents of a compressed or relocated section. Each has its own lock, so that several can be
 * built in parallel. */
struct inflated {
    pthread_mutex_t lock;
    whet_bytes data; /* NULL until it is made. */
};

struct handle {
    struct elf elf;
    whet_bytes mapping;
    void *unpacked;
    struct inflated *inflated; /* One for each section. */
    struct arena arena;
    atomic_uint other_owners;
};

/* Where the ELF header says that a table of headers is. */
struct header_table {
    uint64_t offset, count, entry_size;
};

static uint64_t read_word(const struct elf *elf, struct cursor *c)
{
    return elf->is_64 ? cursor_u64(c) : cursor_u32(c);
}

static bool image_range(const struct elf *elf, uint64_t offset, uint64_t size, whet_bytes *out)
{
    struct cursor c = cursor_open_at(elf->image, offset, false);
    *out = cursor_take(&c, size);
    return !c.failed;
}

static bool check_table(const struct elf *elf, const struct header_table *table, size_t entry_size,
                        const char *what, whet_error *err)
{
    if (table->count == 0)
        return true;
    if (table->entry_size < entry_size)
        return error_set(err, WHET_MALFORMED, "%s: %s headers of %" PRIu64 " bytes are too small",
                         elf->path, what, table->entry_size);
    struct cursor c = cursor_open_at(elf->image, table->offset, false);
    cursor_take_array(&c, table->count, table->entry_size);
    return !c.failed || error_set(err, WHET_MALFORMED,
                                  "%s: %#" PRIx64 ": the %s headers run past the end of the file",
                                  elf->path, table->offset, what);
}

static struct cursor open_entry(const struct elf *elf, const struct header_table *table,
                                size_t index)
{
    return cursor_open_at(elf->image, table->offset + index * table->entry_size, elf->swap);
}

static struct elf_section read_section(const struct elf *elf, const struct header_table *table,
                                       size_t index, whet_bytes names)
{
    struct cursor c = open_entry(elf, table, index);
    struct elf_section section = {0};
    section.name = bytes_from(names, cursor_u32(&c));
    /* The cap keeps the time linear when many sections share one endless name. */
    section.name.size = MIN(section.name.size, (size_t)4096);
    section.name = bytes_until_nul(section.name);
    section.type = cursor_u32(&c);
    section.flags = read_word(elf, &c);
    section.address = read_word(elf, &c);
    section.offset = read_word(elf, &c);
    section.size = read_word(elf, &c);
    section.link = cursor_u32(&c);
    section.info = cursor_u32(&c);
    section.alignment = read_word(elf, &c);
    section.entry_size = read_word(elf, &c);
    return section;
}

static bool read_sections(struct handle *handle, const struct header_table *table,
                          uint32_t names_index, whet_error *err)
{
    struct elf *elf = &handle->elf;
    if (!check_table(elf, table, elf->is_64 ? sizeof(Elf64_Shdr) : sizeof(Elf32_Shdr), "section",
                     err))
        return false;
    whet_bytes names = {0};
    if (names_index != SHN_UNDEF && table->count) {
        struct elf_section strings = read_section(elf, table, names_index, names);
        if (names_index >= table->count || !image_range(elf, strings.offset, strings.size, &names))
            return error_set(err, WHET_MALFORMED,
                             "%s: section %" PRIu32 ", which names the others, is not in the file",
                             elf->path, names_index);
    }
    struct elf_section *sections = arena_new(&handle->arena, struct elf_section, table->count, err);
    handle->inflated = arena_new(&handle->arena, struct inflated, table->count, err);
    if (!sections || !handle->inflated)
        return false;
    for (size_t i = 0; i < table->count; i++) {
        sections[i] = read_section(elf, table, i, names);
        pthread_mutex_init(&handle->inflated[i].lock, NULL);
    }
    elf->sections = sections;
    elf->section_count = table->count;
    return elf->type != ET_REL || elf_place_sections(elf->path, sections, table->count, err);
}

static bool read_segments(struct handle *handle, const struct header_table *table, whet_error *err)
{
    struct elf *elf = &handle->elf;
    if (!check_table(elf, table, elf->is_64 ? sizeof(Elf64_Phdr) : sizeof(Elf32_Phdr), "program",
                     err))
        return false;
    struct elf_segment *segments = arena_new(&handle->arena, struct elf_segment, table->count, err);
    if (!segments)
        return false;
    for (size_t i = 0; i < table->count; i++) {
        struct cursor c = open_entry(elf, table, i);
        struct elf_segment *segment = &segments[i];
        segment->type = cursor_u32(&c);
        if (elf->is_64)
            segment->flags = cursor_u32(&c);
        segment->offset = read_word(elf, &c);
        segment->address = read_word(elf, &c);
        read_word(elf, &c); /* p_paddr */
        segment->file_size = read_word(elf, &c);
        segment->memory_size = read_word(elf, &c);
        if (!elf->is_64)
            segment->flags = cursor_u32(&c);
        segment->alignment = read_word(elf, &c);
    }
    elf->segments = segments;
    elf->segment_count = table->count;
    return true;
}

static bool read_identity(struct elf *elf, whet_error *err)
{
    if (elf->image.size < EI_NIDENT || !bytes_starts_with(elf->image, ELFMAG))
        return error_set(err, WHET_MALFORMED, "%s: not an ELF file", elf->path);
    unsigned class = elf->image.data[EI_CLASS], order = elf->image.data[EI_DATA];
    if ((class != ELFCLASS32 && class != ELFCLASS64) ||
        (order != ELFDATA2LSB && order != ELFDATA2MSB))
        return error_set(err, WHET_UNSUPPORTED, "%s: unknown ELF class %u or byte order %u",
                         elf->path, class, order);
    elf->is_64 = class == ELFCLASS64;
    elf->swap = order_flip(order == ELFDATA2MSB);
    return true;
}

static bool read_headers(struct handle *handle, whet_error *err)
{
    struct elf *elf = &handle->elf;
    struct header_table segments, sections;
    struct cursor c = cursor_open_at(elf->image, EI_NIDENT, elf->swap);
    elf->type = cursor_u16(&c);
    elf->machine = cursor_u16(&c);
    cursor_u32(&c); /* e_version */
    elf->entry = read_word(elf, &c);
    segments.offset = read_word(elf, &c);
    sections.offset = read_word(elf, &c);
    cursor_take(&c, 6); /* e_flags, e_ehsize */
    segments.entry_size = cursor_u16(&c);
    segments.count = cursor_u16(&c);
    sections.entry_size = cursor_u16(&c);
    sections.count = cursor_u16(&c);
    uint32_t names_index = cursor_u16(&c);
    if (c.failed)
        return error_set(err, WHET_MALFORMED, "%s: the ELF header is cut short", elf->path);

    if (sections.offset == 0) {
        sections.count = 0;
    } else { /* Section 0 holds the numbers that do not fit the header. */
        struct elf_section first = read_section(elf, &sections, 0, (whet_bytes){0});
        sections.count = sections.count ? sections.count : first.size;
        segments.count = segments.count != PN_XNUM ? segments.count : first.info;
        names_index = names_index != SHN_XINDEX ? names_index : first.link;
    }
    return read_segments(handle, &segments, err) &&
           read_sections(handle, &sections, names_index, err);
}

/* Sections come first, since a debug file's program headers may describe the original's layout. */
static whet_bytes find_build_id(const struct elf *elf)
{
    whet_bytes id = {0}, notes;
    size_t budget = elf->image.size; /* Headers may name the same notes over and over. */
    for (size_t i = 0; i < elf->section_count && !id.size; i++) {
        const struct elf_section *s = &elf->sections[i];
        if (s->type == SHT_NOTE && s->size <= budget &&
            image_range(elf, s->offset, s->size, &notes)) {
            id = build_id_in_notes(notes, s->alignment, elf->swap);
            budget -= notes.size;
        }
    }
    for (size_t i = 0; i < elf->segment_count && !id.size; i++) {
        const struct elf_segment *s = &elf->segments[i];
        if (s->type == PT_NOTE && s->file_size <= budget &&
            image_range(elf, s->offset, s->file_size, &notes)) {
            id = build_id_in_notes(notes, s->alignment, elf->swap);
            budget -= notes.size;
        }
    }
    return id;
}

struct elf *elf_open_image(const char *name, whet_bytes image, whet_error *err)
{
    struct handle *handle = heap_new(struct handle, 1, err);
    if (!handle)
        return NULL;
    struct elf *elf = &handle->elf;
    elf->image = image;
    elf->path = arena_string(&handle->arena, bytes_of(name), err);
    if (!elf->path || !read_identity(elf, err) || !read_headers(handle, err)) {
        elf_close(elf);
        return NULL;
    }
    elf->build_id = find_build_id(elf);
    return elf;
}

struct elf *elf_open_packed(const char *name, whet_bytes packed, uint64_t limit, whet_error *err)
{
    whet_bytes image;
    if (!elf_unpack(name, packed, limit, &image, err))
        return NULL;
    struct elf *elf = elf_open_image(name, image, err);
    if (elf)
        ((struct handle *)elf)->unpacked = (void *)image.data;
    else
        free((void *)image.data);
    return elf;
}

struct elf *elf_open(const char *path, whet_error *err)
{
    whet_bytes mapping;
    return file_map(path, &mapping, err) ? elf_open_mapping(path, mapping, err) : NULL;
}

struct elf *elf_open_mapping(const char *name, whet_bytes mapping, whet_error *err)
{
    bool is_packed = elf_is_packed(mapping);
    struct elf *elf = is_packed ? elf_open_packed(name, mapping, ELF_MAX_UNPACKED_SIZE, err)
                                : elf_open_image(name, mapping, err);
    if (elf && !is_packed)
        ((struct handle *)elf)->mapping = mapping;
    else
        file_unmap(mapping);
    return elf;
}

bool elf_open_if_present(const char *path, struct elf **out, whet_error *err)
{
    return (*out = elf_open(path, err)) || err->status == WHET_NOT_FOUND;
}

bool elf_open_if_usable(const char *path, struct elf_found *found, whet_error *err)
{
    if ((found->elf = elf_open(path, &found->why)) || error_is_survivable(&found->why))
        return true;
    *err = found->why;
    return false;
}

struct elf *elf_share(struct elf *elf)
{
    if (elf)
        ((struct handle *)elf)->other_owners++;
    return elf;
}

void elf_close(struct elf *elf)
{
    struct handle *handle = (struct handle *)elf;
    if (!elf || handle->other_owners-- > 0)
        return;
    for (size_t i = 0; i < elf->section_count; i++) {
        pthread_mutex_destroy(&handle->inflated[i].lock);
        free((void *)handle->inflated[i].data.data);
    }
    file_unmap(handle->mapping);
    free(handle->unpacked);
    arena_free(&handle->arena);
    free(handle);
}

bool elf_section_is_named(const struct elf_section *section, const char *name)
{
    return section->type != SHT_NOBITS && section->type != SHT_NULL &&
           (bytes_is(section->name, name) ||
            (bytes_starts_with(section->name, ".zdebug_") && name[0] == '.' &&
             bytes_is(bytes_from(section->name, 2), name + 1)));
}

const struct elf_section *elf_find_section(const struct elf *elf, const char *name)
{
    const struct elf_section *in_group = NULL;
    for (size_t i = 0; i < elf->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        if (!elf_section_is_named(section, name))
            continue;
        if (!(section->flags & SHF_GROUP))
            return section;
        in_group = in_group ? in_group : section;
    }
    return in_group;
}

const struct elf_section *elf_find_section_of_type(const struct elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->section_count; i++)
        if (elf->sections[i].type == type)
            return &elf->sections[i];
    return NULL;
}

const struct elf_segment *elf_find_segment(const struct elf *elf, uint32_t type)
{
    for (size_t i = 0; i < elf->segment_count; i++)
        if (elf->segments[i].type == type)
            return &elf->segments[i];
    return NULL;
}

void elf_release(const struct elf *elf, uintptr_t start, uintptr_t end)
{
    whet_bytes mapping = ((const struct handle *)elf)->mapping;
    uintptr_t base = (uintptr_t)mapping.data;
    start = MAX(start, base) & -(uintptr_t)getpagesize();
    end = MIN(end, base + mapping.size);
    if (start < end)
        madvise((void *)(mapping.data + (start - base)), end - start, MADV_DONTNEED);
}

static bool has_relocations(const struct elf_section *section)
{
    return section->amended_by && section->type != SHT_SYMTAB;
}

static bool make_contents(struct elf *elf, const struct elf_section *section, whet_bytes stored,
                          struct pool *pool, whet_bytes *out, whet_error *err)
{
    whet_bytes made = {NULL, stored.size};
    if (elf_section_is_compressed(section)) {
        if (!elf_inflate(elf, section, stored, pool, &made, err))
            return false;
    } else {
        if (!(made.data = heap_new(uint8_t, stored.size, err)))
            return false;
        memcpy((void *)made.data, stored.data, stored.size);
    }
    if (has_relocations(section) &&
        !elf_relocate(elf, section, (uint8_t *)made.data, made.size, err)) {
        free((void *)made.data);
        return false;
    }
    elf_release(elf, (uintptr_t)stored.data, (uintptr_t)stored.data + stored.size);
    *out = made;
    return true;
}

bool elf_section_stored(const struct elf *elf, const struct elf_section *section, whet_bytes *out,
                        whet_error *err)
{
    return image_range(elf, section->offset, section->size, out) ||
           error_set(err, WHET_MALFORMED, "%s: %.*s: the section runs past the end of the file",
                     elf->path, BYTES(section->name));
}

bool elf_section_data(struct elf *elf, const struct elf_section *section, whet_bytes *out,
                      whet_error *err)
{
    return elf_section_data_with(NULL, elf, section, out, err);
}

bool elf_section_data_with(struct pool *pool, struct elf *elf, const struct elf_section *section,
                           whet_bytes *out, whet_error *err)
{
    *out = (whet_bytes){0};
    if (!section || section->type == SHT_NOBITS)
        return true;
    whet_bytes stored;
    if (!elf_section_stored(elf, section, &stored, err))
        return false;
    if (!elf_section_is_compressed(section) && !has_relocations(section)) {
        *out = stored;
        return true;
    }
    struct inflated *inflated = &((struct handle *)elf)->inflated[section - elf->sections];
    pthread_mutex_lock(&inflated->lock);
    bool ok =
        inflated->data.data || make_contents(elf, section, stored, pool, &inflated->data, err);
    *out = inflated->data;
    pthread_mutex_unlock(&inflated->lock);
    return ok;
}

bool elf_offset_to_address(const struct elf *elf, uint64_t offset, uint64_t *address)
{
    bool found = false;
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        if (s->type != PT_LOAD || offset < s->offset || offset - s->offset >= s->file_size)
            continue;
        *address = s->address + (offset - s->offset);
        found = true;
        if (s->flags & PF_X) /* Segments may share bytes of the file. */
            break;
    }
    return found;
}

whet_bytes elf_bytes_at(const struct elf *elf, uint64_t address)
{
    for (size_t i = 0; i < elf->segment_count; i++) {
        const struct elf_segment *s = &elf->segments[i];
        if (s->type != PT_LOAD || address < s->address || address - s->address >= s->file_size)
            continue;
        whet_bytes bytes = bytes_from(elf->image, s->offset);
        bytes.size = MIN(bytes.size, s->file_size);
        return bytes_from(bytes, address - s->address);
    }
    return (whet_bytes){0};
}

uint64_t elf_place_address(const struct elf *elf, uint64_t address)
{
    if (elf->type != ET_REL)
        return address;
    static const uint64_t kinds[] = {SHF_EXECINSTR, SHF_ALLOC};
    for (size_t k = 0; k < COUNT_OF(kinds); k++)
        for (size_t i = 0; i < elf->section_count; i++)
            if ((elf->sections[i].flags & kinds[k]) && address < elf->sections[i].size)
                return elf->sections[i].address + address;
    return UINT64_MAX;
}

uint64_t elf_unplace_address(const struct elf *elf, uint64_t address)
{
    for (size_t i = 0; elf->type == ET_REL && i < elf->section_count; i++) {
        const struct elf_section *section = &elf->sections[i];
        if ((section->flags & SHF_ALLOC) && address - section->address < section->size)
            return address - section->address;
    }
    return address;
}
