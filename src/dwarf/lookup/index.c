/* SPDX-License-Identifier: MIT
 * Reads .debug_aranges, and scans .debug_info from unit to unit. */
#include "dwarf/lookup/index.h"

#include <pthread.h>

#include "elf/trail.h"

enum {
    MAX_HEADER_SIZE = 40,
    KEPT_RUN_FRACTION = 8, /* Of a chunk. */
};

struct dwarf_scan {
    struct dwarf_index *index;
    const struct dwarf_object *object; /* NULL if only the units are wanted. */
    struct dwarf_damage *damage;
    VEC(struct dwarf_arange_set) sets; /* By unit. */
    struct dwarf_abbrevs abbrevs;
    uint64_t range_budget;
    struct elf_trail trail;
    uint64_t next;   /* The offset of the next header. */
    uint64_t passed; /* Units up to this offset have been found or given up. */

    /* The rest is for a lazy section, which the scan holds from `held_from` on. */
    uint64_t held_from;
    uint64_t unlisted_from; /* The units from here to `next` are all unlisted. */
    pthread_mutex_t scanning;
    pthread_mutex_t listing; /* Guards the index's units. It is never held for long. */
};

static void scan_free(struct dwarf_scan *scan)
{
    vec_free(&scan->sets);
    dwarf_abbrevs_free(&scan->abbrevs);
    elf_trail_end(&scan->trail);
}

static void lock_units(const struct dwarf_index *index)
{
    if (index->scan)
        pthread_mutex_lock(&index->scan->listing);
}

static void unlock_units(const struct dwarf_index *index)
{
    if (index->scan)
        pthread_mutex_unlock(&index->scan->listing);
}

static struct dwarf_indexed_unit *unit_at(const struct dwarf_index *index, uint64_t offset)
{
    struct dwarf_indexed_unit *units = index->units.data;
    size_t after = sort_count_up_to(units, index->units.count, sizeof *units, offset);
    return after && offset < units[after - 1].header.end_offset ? &units[after - 1] : NULL;
}

static bool read_sets(struct dwarf_scan *scan, whet_error *err)
{
    const struct dwarf_sections *sections = scan->index->sections;
    size_t range_count = 0;
    struct dwarf_arange_set set;
    for (uint64_t at = 0; at < sections->data[DWARF_ARANGES].size; at = set.next_offset) {
        if (!dwarf_arange_set_open(sections, at, &set, err))
            dwarf_damage_note(scan->damage, err, "the set, as units tell their own ranges");
        else if (vec_push(&scan->sets, err, set))
            range_count += cursor_left(&set.tuples) / 2 / set.address_size;
        else
            return false;
    }
    return vec_reserve(&scan->index->claims.listed.all, range_count, err) &&
           sort_by_key(scan->sets.data, scan->sets.count, sizeof set, err);
}

/* The first unit that .debug_aranges knows after `offset`, or UINT64_MAX. */
static uint64_t listed_unit_after(const struct dwarf_scan *scan, uint64_t offset)
{
    const struct dwarf_arange_set *sets = scan->sets.data;
    size_t after = sort_count_up_to(sets, scan->sets.count, sizeof *sets, offset);
    return after < scan->sets.count ? sets[after].unit_offset : UINT64_MAX;
}

static bool is_listed(const struct dwarf_scan *scan, uint64_t unit)
{
    const struct dwarf_arange_set *sets = scan->sets.data;
    for (size_t i = sort_count_below(sets, scan->sets.count, sizeof *sets, unit);
         i < scan->sets.count && sets[i].unit_offset == unit; i++) {
        struct dwarf_arange_set set = sets[i];
        whet_dwarf_range range;
        if (dwarf_arange_set_next(&set, &range))
            return true;
    }
    return false;
}

static bool add_range(const struct dwarf_scan *scan, struct dwarf_unit_ranges *list, uint64_t unit,
                      whet_dwarf_range range, whet_error *err)
{
    return range.start >= range.end || !dwarf_object_is_live(scan->object, range.start) ||
           vec_push(
               &list->all, err,
               (struct dwarf_unit_range){.start = range.start, .end = range.end, .unit = unit});
}

/* A lazy index cannot tell yet whether a set's unit exists. */
static bool add_listed_ranges(const struct dwarf_scan *scan, whet_error *err)
{
    struct dwarf_index *index = scan->index;
    for (size_t i = 0; i < scan->sets.count; i++) {
        struct dwarf_arange_set set = scan->sets.data[i];
        const struct dwarf_indexed_unit *unit = unit_at(index, set.unit_offset);
        if (index->scan ? set.unit_offset >= index->sections->data[DWARF_INFO].size
                        : !unit || unit->header.offset != set.unit_offset)
            continue;
        for (whet_dwarf_range range; dwarf_arange_set_next(&set, &range);)
            if (!add_range(scan, &index->claims.listed, set.unit_offset, range, err))
                return false;
    }
    return true;
}

static bool add_root_ranges(struct dwarf_scan *scan, const struct dwarf_unit_header *header,
                            whet_error *err)
{
    struct dwarf_unit unit;
    if (!dwarf_unit_open_root(&unit, scan->index->sections, header, &scan->abbrevs, err))
        return false;
    struct dwarf_ranges it = dwarf_ranges_open(&unit, &unit.extent);
    for (whet_dwarf_range range; scan->range_budget && dwarf_ranges_next(&it, &range);)
        if (!add_range(scan, &scan->index->claims.unlisted, header->offset, range, err))
            return false;
    return dwarf_ranges_charge(&it, &scan->range_budget, err) && dwarf_ranges_check(&it, err);
}

/* Many unlisted units in a row are what dwz or LTO has left for the others to refer to, so those
 * stay in memory. */
static bool read_unlisted(struct dwarf_scan *scan, const struct dwarf_unit_header *header,
                          whet_error *err)
{
    struct lazy_section *lazy = scan->index->sections->lazy[DWARF_INFO];
    uint64_t size = header->end_offset - header->offset;
    uint64_t run = header->end_offset - MIN(scan->unlisted_from, header->offset);
    bool stays = lazy && run >= lazy_chunk_size(lazy) / KEPT_RUN_FRACTION;
    lazy_hold(lazy, header->offset, size);
    if (!lazy_fill(lazy, header->offset, size, err))
        return false;
    bool ok =
        add_root_ranges(scan, header, err) || dwarf_damage_note(scan->damage, err, "the unit");
    if (!stays)
        lazy_release(lazy, header->offset, size);
    return ok;
}

static bool add_unit(struct dwarf_scan *scan, const struct dwarf_unit_header *header,
                     whet_error *err)
{
    struct dwarf_index *index = scan->index;
    /* Otherwise, reading a few bytes of each unit would make a mapped section wholly resident. */
    if (scan->object && !index->scan)
        elf_trail_move(&scan->trail, scan->object->elf,
                       dwarf_bytes_of_unit(index->sections, header));
    if (!scan->object || header->type == DW_UT_type || header->type == DW_UT_split_type ||
        is_listed(scan, header->offset))
        scan->unlisted_from = header->end_offset;
    else if (!read_unlisted(scan, header, err))
        return false;
    lock_units(index);
    bool ok = vec_push(&index->units, err, (struct dwarf_indexed_unit){.header = *header});
    unlock_units(index);
    return ok;
}

/* Lets go of the chunks before the next header, and inflates that. The hold moves in whole chunks.
 * After damage, the scan may go back, and then keeps what it returns to. */
static bool reach_header(struct dwarf_scan *scan, struct lazy_section *lazy, whet_error *err)
{
    uint64_t from = scan->next & -(uint64_t)lazy_chunk_size(lazy);
    if (from >= scan->held_from) {
        lazy_release(lazy, scan->held_from, from - scan->held_from);
        scan->held_from = from;
    } else {
        lazy_hold(lazy, scan->next, MAX_HEADER_SIZE);
    }
    return lazy_fill(lazy, scan->next, MAX_HEADER_SIZE, err);
}

/* Whether the last unit's length passes over the start of a listed unit. If so, the next header
 * decides which of them holds the offsets in between. */
static bool is_in_doubt(const struct dwarf_scan *scan)
{
    return listed_unit_after(scan, scan->passed) < scan->next;
}

/* A wrong length hides where the next unit starts, so after a bad header the scan resumes at the
 * next unit that .debug_aranges knows. */
static bool scan_to(struct dwarf_scan *scan, uint64_t offset, whet_error *err)
{
    const struct dwarf_sections *sections = scan->index->sections;
    struct lazy_section *lazy = sections->lazy[DWARF_INFO];
    while ((scan->next <= offset || is_in_doubt(scan)) &&
           scan->next < sections->data[DWARF_INFO].size) {
        struct dwarf_unit_header header;
        if (lazy && !reach_header(scan, lazy, err))
            return false;
        if (dwarf_unit_header_read(sections, scan->next, &header, err)) {
            if (!add_unit(scan, &header, err))
                return false;
            scan->passed = scan->next;
            scan->next = header.end_offset;
            continue;
        }
        uint64_t listed = listed_unit_after(scan, scan->passed);
        if (listed == scan->next)
            listed = listed_unit_after(scan, scan->next);
        scan->next = scan->passed = header.end_offset ? MIN(header.end_offset, listed) : listed;
        dwarf_damage_note(scan->damage, err,
                          scan->next == UINT64_MAX ? "the rest of the section" : "the unit");
    }
    return true;
}

bool dwarf_index_build(struct dwarf_index *index, const struct dwarf_object *object,
                       struct dwarf_damage *damage, whet_error *err)
{
    struct lazy_section *lazy = object->sections.lazy[DWARF_INFO];
    index->sections = &object->sections;
    CLEANUP(scan_free)
    struct dwarf_scan whole = {
        .index = index,
        .object = object,
        .damage = damage,
        .range_budget = dwarf_ranges_budget(&object->sections),
    };
    struct dwarf_scan *scan = &whole;
    if (lazy) {
        if (!(scan = index->scan = heap_new(struct dwarf_scan, 1, err)))
            return false;
        *scan = whole;
        pthread_mutex_init(&scan->scanning, NULL);
        pthread_mutex_init(&scan->listing, NULL);
    }
    return read_sets(scan, err) && (lazy || scan_to(scan, UINT64_MAX, err)) &&
           add_listed_ranges(scan, err) && dwarf_claims_sort(&index->claims, err);
}

bool dwarf_index_list(struct dwarf_index *index, const struct dwarf_sections *sections,
                      struct dwarf_damage *damage, whet_error *err)
{
    index->sections = sections;
    return scan_to(&(struct dwarf_scan){.index = index, .damage = damage}, UINT64_MAX, err);
}

uint64_t dwarf_index_size_bound(const struct dwarf_index *index, uint64_t offset)
{
    return index->scan ? listed_unit_after(index->scan, offset) - offset : 0;
}

static bool copy_header(const struct dwarf_index *index, uint64_t offset,
                        struct dwarf_unit_header *header)
{
    lock_units(index);
    const struct dwarf_indexed_unit *unit = unit_at(index, offset);
    *header = unit ? unit->header : (struct dwarf_unit_header){0};
    unlock_units(index);
    return unit != NULL;
}

static void start_scanning(const struct dwarf_index *index)
{
    do {
        if (pthread_mutex_trylock(&index->scan->scanning) == 0)
            return;
    } while (lazy_help(index->sections->lazy[DWARF_INFO]));
    pthread_mutex_lock(&index->scan->scanning);
}

bool dwarf_index_find(const struct dwarf_index *index, uint64_t offset,
                      struct dwarf_unit_header *header, whet_error *err)
{
    bool is_known = copy_header(index, offset, header);
    if (!index->scan ||
        (is_known && listed_unit_after(index->scan, header->offset) >= header->end_offset))
        return true;
    start_scanning(index);
    bool ok = scan_to(index->scan, offset, err);
    pthread_mutex_unlock(&index->scan->scanning);
    copy_header(index, offset, header);
    return ok;
}

bool dwarf_index_keep(const struct dwarf_index *index, uint64_t offset,
                      struct dwarf_unit_header *header, whet_error *err)
{
    if (!dwarf_index_find(index, offset, header, err))
        return false;
    struct lazy_section *lazy = index->sections->lazy[DWARF_INFO];
    lazy_hold(lazy, header->offset, header->end_offset - header->offset);
    return lazy_fill(lazy, header->offset, header->end_offset - header->offset, err);
}

void dwarf_index_note_decoded(const struct dwarf_index *index, uint64_t offset)
{
    lock_units(index);
    struct dwarf_indexed_unit *unit = unit_at(index, offset);
    if (unit)
        atomic_store_explicit(&unit->decoded, true, memory_order_relaxed);
    unlock_units(index);
}

void dwarf_index_free(struct dwarf_index *index)
{
    if (index->scan) {
        scan_free(index->scan);
        pthread_mutex_destroy(&index->scan->scanning);
        pthread_mutex_destroy(&index->scan->listing);
        free(index->scan);
        index->scan = NULL;
    }
    vec_free(&index->units);
    dwarf_claims_free(&index->claims);
}
