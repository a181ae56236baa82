/* SPDX-License-Identifier: MIT
 * The overlay's pieces, stored in order of first use and found through an open-addressed table. */
#include "runahead/overlay.h"

#include <string.h>

void overlay_reset(struct overlay *overlay, struct overlay_source source)
{
    for (size_t i = 0; i < overlay->count; i++)
        overlay->slots[overlay->used_slots[i]] = (struct overlay_piece){0};
    overlay->count = 0;
    overlay->source = source;
}

static struct overlay_piece *find_slot(struct overlay *overlay, uint64_t address)
{
    struct overlay_piece *slot = overlay_home_slot(overlay, address);
    while (slot->used && address - slot->address >= OVERLAY_PIECE)
        slot = slot + 1 < overlay->slots + COUNT_OF(overlay->slots) ? slot + 1 : overlay->slots;
    return slot;
}

struct overlay_piece *overlay_piece(struct overlay *overlay, uint64_t address)
{
    struct overlay_piece *slot = find_slot(overlay, address);
    if (slot->used)
        return slot;
    if (overlay->count == OVERLAY_MAX_PIECES)
        return NULL;
    uint32_t number = (uint32_t)overlay->count++;
    uint64_t start = address & -(uint64_t)OVERLAY_PIECE;
    unsigned access = overlay->source.read(overlay->source.context, start, overlay->bytes[number]);
    overlay->used_slots[number] = (uint16_t)(slot - overlay->slots);
    *slot = (struct overlay_piece){
        .address = start, .number = number, .access = (uint8_t)access, .used = true};
    return slot;
}

void overlay_read_again(struct overlay *overlay, struct overlay_source source)
{
    uint64_t addresses[48];
    size_t count = MIN(overlay->count, COUNT_OF(addresses));
    for (size_t i = 0; i < count; i++)
        addresses[i] = overlay->slots[overlay->used_slots[i]].address;
    overlay_reset(overlay, source);
    for (size_t i = 0; i < count; i++)
        overlay_piece(overlay, addresses[i]);
}

void overlay_patch(const struct overlay *overlay, uint64_t address, uint8_t *copy, size_t size)
{
    for (size_t i = 0; i < overlay->count; i++) {
        const struct overlay_piece *piece = &overlay->slots[overlay->used_slots[i]];
        uint64_t start = MAX(address, piece->address);
        uint64_t end = MIN(address + size, piece->address + OVERLAY_PIECE);
        if (start < end && (piece->access & OVERLAY_WRITE))
            memcpy(copy + (start - address), &overlay->bytes[i][start - piece->address],
                   end - start);
    }
}

/* The bytes at `address`, or NULL if `access` is denied. Cuts `*size` at the end of the piece. */
static uint8_t *find_bytes(struct overlay *overlay, uint64_t address, size_t *size, unsigned access)
{
    const struct overlay_piece *piece = overlay_piece(overlay, address);
    *size = MIN(*size, OVERLAY_PIECE - address % OVERLAY_PIECE);
    if (!piece || !(piece->access & access))
        return NULL;
    return &overlay->bytes[piece->number][address % OVERLAY_PIECE];
}

size_t overlay_read(struct overlay *overlay, uint64_t address, void *out, size_t size)
{
    size_t done = 0;
    for (size_t part; (part = size - done) > 0; done += part) {
        const uint8_t *bytes = find_bytes(overlay, address + done, &part, OVERLAY_READ);
        if (!bytes)
            break;
        memcpy((uint8_t *)out + done, bytes, part);
    }
    return done;
}

size_t overlay_write(struct overlay *overlay, uint64_t address, const void *data, size_t size)
{
    /* The first pass only checks that every byte is writable. */
    for (int storing = 0; storing < 2; storing++) {
        for (size_t done = 0, part; (part = size - done) > 0; done += part) {
            uint8_t *bytes = find_bytes(overlay, address + done, &part, OVERLAY_WRITE);
            if (!bytes)
                return done;
            if (storing)
                memcpy(bytes, (const uint8_t *)data + done, part);
        }
    }
    return size;
}
