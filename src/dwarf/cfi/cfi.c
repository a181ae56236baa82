/* SPDX-License-Identifier: MIT
 * Reads CIEs, FDEs, encoded pointers and the search table of .eh_frame_hdr. */
#include "dwarf/cfi/cfi.h"

#include "whet/dwarf/inline/cfi_entries.h"

enum {
    FORMAT_MASK = 0x0f,
    BASE_MASK = 0x70,
    MAX_AUGMENTATION = 64, /* So that reading a CIE again for each FDE takes constant time. */
};

static uint64_t offset_of(const whet_cfi_section *section, const uint8_t *at)
{
    return section->bytes.data ? (uint64_t)(at - section->bytes.data) : 0;
}

void cfi_report(const whet_cfi_section *section, const uint8_t *at, whet_status status,
                const char *cause, whet_error *err)
{
    error_format(err, status, "%s: %s+%#zx: %s", section->file, section->name,
                 (size_t)offset_of(section, at), cause);
}

static ALWAYS_INLINE uint64_t read_format(struct cursor *c, uint8_t encoding, unsigned address_size)
{
    switch (encoding & FORMAT_MASK) {
    case DW_EH_PE_sdata4:
        return (uint64_t)(int32_t)cursor_u32(c);
    case DW_EH_PE_absptr:
    case DW_EH_PE_signed:
        return cursor_uint(c, address_size);
    case DW_EH_PE_uleb128:
        return cursor_uleb(c);
    case DW_EH_PE_udata2:
        return cursor_u16(c);
    case DW_EH_PE_udata4:
        return cursor_u32(c);
    case DW_EH_PE_udata8:
    case DW_EH_PE_sdata8:
        return cursor_u64(c);
    case DW_EH_PE_sleb128:
        return (uint64_t)cursor_sleb(c);
    case DW_EH_PE_sdata2:
        return (uint64_t)(int16_t)cursor_u16(c);
    default:
        cursor_fail(c);
        return 0;
    }
}

static ALWAYS_INLINE uint64_t read_pointer(struct cursor *c, const whet_cfi_section *section,
                                           uint8_t encoding, unsigned address_size,
                                           uint64_t function)
{
    uint64_t here = section->address + offset_of(section, c->pos), base = 0;
    switch (encoding & BASE_MASK) {
    case DW_EH_PE_absptr:
        break;
    case DW_EH_PE_pcrel:
        base = here;
        break;
    case DW_EH_PE_textrel:
        base = section->text_base;
        break;
    case DW_EH_PE_datarel:
        base = section->data_base;
        break;
    case DW_EH_PE_funcrel:
        base = function;
        break;
    case DW_EH_PE_aligned:
        cursor_take(c, align_up(here, address_size) - here);
        break;
    default:
        cursor_fail(c);
    }
    uint64_t pointer = base + read_format(c, encoding, address_size);
    return address_size == 4 ? (uint32_t)pointer : pointer;
}

uint64_t cfi_read_pointer(struct cursor *c, const whet_cfi_section *section, uint8_t encoding,
                          unsigned address_size, uint64_t function)
{
    return read_pointer(c, section, encoding, address_size, function);
}

void whet_cfi_entries_open(whet_cfi_entries *it, const whet_cfi_section *section, uint64_t offset)
{
    struct whet_inline_cfi_entries *self = PRIVATE(struct whet_inline_cfi_entries, it);
    struct cursor c = cursor_open(section->bytes, order_flip(section->big_endian));
    const uint8_t *start = c.pos;
    bool is_fast = section->is_eh && cursor_left(&c) < UINT32_MAX;
    cursor_take(&c, offset);
    *self = (struct whet_inline_cfi_entries){.pos = c.pos,
                                             .limit = is_fast ? fast_path_limit(&c, 7) : start,
                                             .start = start,
                                             .end = c.end,
                                             .section = section,
                                             .failed = c.failed};
}

/* Skips padding, and returns the length of the next entry; 0 at the end. */
static uint64_t read_length(const struct whet_inline_cfi_entries *self, struct cursor *c,
                            uint64_t *offset)
{
    while (c->pos < c->end) {
        *offset = (uint64_t)(c->pos - self->start);
        uint64_t length = cursor_u32(c);
        if (likely(length))
            return length;
        if (self->section->is_eh)
            c->end = c->pos;
    }
    return 0;
}

static bool read_entry(const struct whet_inline_cfi_entries *self, struct cursor *c,
                       whet_cfi_entry *entry)
{
    uint64_t length = read_length(self, c, &entry->offset);
    if (unlikely(length == 0))
        return false;
    bool is_64 = length == UINT32_MAX, is_eh = self->section->is_eh;
    if (unlikely(is_64))
        length = cursor_u64(c);
    uint64_t id_offset = (uint64_t)(c->pos - self->start);
    /* An undersized length wraps, so fails. */
    if (unlikely(is_64 && !is_eh)) {
        entry->cie_offset = cursor_u64(c);
        entry->is_cie = entry->cie_offset == UINT64_MAX;
        entry->body = cursor_take(c, length - 8);
    } else {
        uint32_t id = cursor_u32(c);
        entry->cie_offset = is_eh ? id_offset - id : id;
        entry->is_cie = id == (is_eh ? 0 : UINT32_MAX);
        entry->body = cursor_take(c, length - 4);
    }
    return !c->failed;
}

bool whet_general_cfi_entries_next(struct whet_inline_cfi_entries *self, whet_cfi_entry *entry)
{
    struct cursor c = {.pos = self->pos,
                       .end = self->end,
                       .swap = order_flip(self->section->big_endian),
                       .failed = self->failed};
    bool found = read_entry(self, &c, entry);
    self->pos = c.pos;
    self->end = c.end;
    self->failed = c.failed;
    if (!found)
        self->limit = self->start;
    return found;
}

bool whet_general_cfi_entries_check(const struct whet_inline_cfi_entries *self, whet_error *err)
{
    return !self->failed || cfi_fail(self->section, self->pos, WHET_MALFORMED,
                                     "an entry does not fit the section", err);
}

static bool read_entry_at(const whet_cfi_section *section, uint64_t offset, bool want_cie,
                          whet_cfi_entry *out, whet_error *err)
{
    whet_cfi_entries it;
    whet_cfi_entries_open(&it, section, offset);
    struct cursor length = cursor_open_at(section->bytes, offset, false);
    const uint8_t *at = length.pos;
    /* A zero length is padding, which is not an entry and could take long to skip. */
    if (cursor_u32(&length) && whet_cfi_entries_next(&it, out) && out->is_cie == want_cie)
        return true;
    return cfi_fail(section, at, WHET_MALFORMED, want_cie ? "expected a CIE" : "expected an FDE",
                    err);
}

/* Reads the augmentation data that the letters after a 'z' describe. The data's size is stated, so
 * reading can stop at an unknown letter. */
static void read_augmentation(struct cursor *c, const whet_cfi_section *section, whet_cfi_cie *cie)
{
    struct cursor data = cursor_open(cursor_take(c, cursor_uleb(c)), c->swap);
    for (size_t i = 1; i < cie->augmentation.size; i++) {
        uint8_t letter = cie->augmentation.data[i];
        if (letter == 'R') {
            cie->fde_encoding = cursor_u8(&data);
        } else if (letter == 'L') {
            cie->lsda_encoding = cursor_u8(&data);
        } else if (letter == 'P') {
            cie->personality_encoding = cursor_u8(&data);
            if (cie->personality_encoding != DW_EH_PE_omit)
                cie->personality = cfi_read_pointer(&data, section, cie->personality_encoding,
                                                    cie->address_size, 0);
        } else if (letter == 'S') {
            cie->signal_frame = true;
        } else if (letter != 'B' && letter != 'G') { /* AArch64's marks have no data. */
            break;
        }
    }
    if (data.failed)
        cursor_fail(c);
}

bool whet_cfi_read_cie(const whet_cfi_section *section, uint64_t offset, whet_cfi_cie *cie,
                       whet_error *err)
{
    whet_cfi_entry entry;
    if (!read_entry_at(section, offset, true, &entry, err))
        return false;
    struct cursor c = cursor_open(entry.body, order_flip(section->big_endian));
    *cie = (whet_cfi_cie){.offset = offset,
                          .address_size = section->address_size,
                          .lsda_encoding = DW_EH_PE_omit,
                          .personality_encoding = DW_EH_PE_omit};
    cie->version = cursor_u8(&c);
    if (cie->version != 1 && cie->version != 3 && cie->version != 4)
        return cfi_fail(section, entry.body.data, WHET_UNSUPPORTED, "unknown CIE version", err);
    cie->augmentation =
        bytes_until_nul((whet_bytes){c.pos, MIN(cursor_left(&c), MAX_AUGMENTATION + 1u)});
    if (cie->augmentation.size > MAX_AUGMENTATION)
        return cfi_fail(section, c.pos, WHET_OVER_LIMIT, "an augmentation has over 64 letters",
                        err);
    cursor_take(&c, cie->augmentation.size + 1);
    if (cie->version == 4) {
        cie->address_size = cursor_u8(&c);
        cie->segment_size = cursor_u8(&c);
    }
    cie->code_alignment = cursor_uleb(&c);
    cie->data_alignment = cursor_sleb(&c);
    cie->return_column = cie->version == 1 ? cursor_u8(&c) : cursor_uleb(&c);
    cie->has_augmentation_data = bytes_starts_with(cie->augmentation, "z");
    if (cie->has_augmentation_data)
        read_augmentation(&c, section, cie);
    else if (bytes_is(cie->augmentation, "S")) /* As GNU as writes it in .debug_frame. */
        cie->signal_frame = true;
    else if (cie->augmentation.size)
        return cfi_fail(section, cie->augmentation.data, WHET_UNSUPPORTED, "unknown augmentation",
                        err);
    cie->instructions = cursor_take(&c, cursor_left(&c));
    return !c.failed || cfi_fail(section, c.pos, WHET_MALFORMED, "bad CIE", err);
}

/* A stored zero means that the FDE has no LSDA, whatever the pointer's base would be. */
static ALWAYS_INLINE bool read_lsda(const whet_cfi_section *section, whet_bytes data,
                                    const whet_cfi_cie *cie, whet_cfi_fde *fde)
{
    struct cursor c = cursor_open(data, order_flip(section->big_endian)), peek = c;
    if (read_format(&peek, cie->lsda_encoding, cie->address_size))
        fde->lsda = read_pointer(&c, section, cie->lsda_encoding, cie->address_size, fde->start);
    return !c.failed;
}

bool whet_general_cfi_read_fde(const whet_cfi_section *section, whet_bytes body,
                               const whet_cfi_cie *cie, whet_cfi_fde *fde, whet_error *err)
{
    struct cursor c = cursor_open(body, order_flip(section->big_endian));
    if (unlikely(cie->segment_size))
        cursor_take(&c, cie->segment_size);
    fde->start = read_pointer(&c, section, cie->fde_encoding, cie->address_size, 0);
    fde->size = read_format(&c, cie->fde_encoding, cie->address_size);
    fde->lsda = 0;
    if (cie->has_augmentation_data) {
        whet_bytes data = cursor_take(&c, cursor_uleb(&c));
        if (cie->lsda_encoding != DW_EH_PE_omit && !read_lsda(section, data, cie, fde))
            cursor_fail(&c);
    }
    fde->instructions = (whet_bytes){c.pos, cursor_left(&c)};
    return !c.failed || cfi_fail(section, c.pos, WHET_MALFORMED, "bad FDE", err);
}

bool cfi_read_fde_at(const whet_cfi_section *section, uint64_t offset, whet_cfi_cie *cie,
                     whet_cfi_fde *fde, whet_error *err)
{
    whet_cfi_entry entry;
    return read_entry_at(section, offset, false, &entry, err) &&
           whet_cfi_read_cie(section, entry.cie_offset, cie, err) &&
           whet_cfi_read_fde(section, &entry, cie, fde, err);
}

/* The size of an encoded pointer in bytes; 0 if it varies. */
static uint8_t format_size(uint8_t encoding, uint8_t address_size)
{
    const uint8_t sizes[8] = {[DW_EH_PE_absptr] = address_size,
                              [DW_EH_PE_udata2] = 2,
                              [DW_EH_PE_udata4] = 4,
                              [DW_EH_PE_udata8] = 8};
    return sizes[encoding % COUNT_OF(sizes)];
}

bool cfi_header_open(const whet_cfi_section *section, struct cfi_header *out, whet_error *err)
{
    *out = (struct cfi_header){.section = *section};
    out->section.data_base = section->address;
    struct cursor c = cursor_open(section->bytes, order_flip(section->big_endian));
    if (cursor_u8(&c) != 1)
        return cfi_fail(section, section->bytes.data, WHET_UNSUPPORTED, "unknown version", err);
    uint8_t frame_encoding = cursor_u8(&c), count_encoding = cursor_u8(&c);
    uint8_t size = section->address_size;
    out->encoding = cursor_u8(&c);
    out->field_size = format_size(out->encoding, size);
    out->eh_frame_address = cfi_read_pointer(&c, &out->section, frame_encoding, size, 0);
    if (count_encoding != DW_EH_PE_omit && out->field_size) {
        uint64_t count = cfi_read_pointer(&c, &out->section, count_encoding, size, 0);
        out->table = cursor_take_array(&c, count, 2 * (uint64_t)out->field_size).data;
        out->count = c.failed ? 0 : (size_t)count;
    }
    return !c.failed || cfi_fail(section, c.pos, WHET_MALFORMED, "bad header", err);
}

/* The table's fields alternate: a function's address, then its FDE's. */
static uint64_t table_field(const struct cfi_header *header, size_t index)
{
    whet_bytes field = {header->table + index * header->field_size, header->field_size};
    struct cursor c = cursor_open(field, order_flip(header->section.big_endian));
    return cfi_read_pointer(&c, &header->section, header->encoding, header->section.address_size,
                            0);
}

bool cfi_header_find(const struct cfi_header *header, uint64_t address, uint64_t *offset)
{
    if (header->count == 0 || table_field(header, 0) > address)
        return false;
    size_t low = 0, entry_size = 2 * (size_t)header->field_size;
    for (size_t count = header->count, half; (half = count / 2) > 0; count -= half) {
        /* A large table is seldom in the cache, so the step after the next is fetched ahead. */
        for (size_t eighth = 1; eighth < 8; eighth += 2)
            __builtin_prefetch(header->table + (low + count * eighth / 8) * entry_size);
        low += table_field(header, 2 * (low + half)) <= address ? half : 0;
    }
    *offset = table_field(header, 2 * low + 1) - header->eh_frame_address;
    return true;
}
