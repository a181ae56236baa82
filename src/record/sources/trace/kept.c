/* SPDX-License-Identifier: MIT
 * A set-associative cache, which drops the piece that has been unused for longest. */
#include "record/sources/trace/kept.h"

#include <string.h>
#include <unistd.h>

#define PAGE_OF_FILE (UINT64_C(1) << 61)

static size_t set_of(struct kept_key key)
{
    return key.address / OVERLAY_PIECE % KEPT_SETS;
}

bool kept_lend(struct kept *kept, struct kept_key key, uint8_t *out)
{
    if (kept->use_count == KEPT_MOST_USES)
        return false;
    struct kept_use *use = &kept->uses[kept->use_count++];
    *use = (struct kept_use){.key = key};
    for (size_t way = 0, set = set_of(key); way < KEPT_WAYS; way++) {
        struct kept_slot *slot = &kept->slots[set][way];
        if (memcmp(&slot->key, &key, sizeof key) == 0) {
            slot->used = ++kept->clock;
            use->loan = kept->bytes[way][set];
            memcpy(out, use->loan, OVERLAY_PIECE);
            return true;
        }
    }
    return false;
}

/* False unless the page is still the file's own after the read. */
static bool read_unwritten(int memory, int pagemap, uint64_t address, uint8_t *out)
{
    uint64_t entry = 0, page = address / (uint64_t)getpagesize();
    return pread(memory, out, OVERLAY_PIECE, (off_t)address) == OVERLAY_PIECE &&
           pread(pagemap, &entry, sizeof entry, (off_t)(page * sizeof entry)) == sizeof entry &&
           (entry & PAGE_OF_FILE);
}

static void keep(struct kept *kept, struct kept_key key, const uint8_t *bytes)
{
    size_t set = set_of(key), oldest = 0;
    struct kept_slot *slots = kept->slots[set];
    for (size_t way = 1; way < KEPT_WAYS; way++)
        if (slots[way].used < slots[oldest].used)
            oldest = way;
    slots[oldest] = (struct kept_slot){.key = key, .used = ++kept->clock};
    memcpy(kept->bytes[oldest][set], bytes, OVERLAY_PIECE);
}

bool kept_settle(struct kept *kept, int memory, int pagemap)
{
    uint8_t now[OVERLAY_PIECE];
    const struct kept_use *end = kept->uses + kept->use_count;
    for (const struct kept_use *use = kept->uses; use < end; use++) {
        if (use->loan && !(read_unwritten(memory, pagemap, use->key.address, now) &&
                           memcmp(now, use->loan, sizeof now) == 0)) {
            memset(kept->slots[set_of(use->key)], 0, sizeof *kept->slots);
            return false;
        }
    }
    for (const struct kept_use *use = kept->uses; use < end; use++)
        if (!use->loan && read_unwritten(memory, pagemap, use->key.address, now))
            keep(kept, use->key, now);
    return true;
}
