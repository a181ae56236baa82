/* SPDX-License-Identifier: MIT
 * Builds and searches the unit index. */
#include "dwarf/lookup/index.h"

#include "elf/trail.h"

struct builder {
    struct dwarf_index *index;
    const struct dwarf_object *object;
    struct dwarf_damage *damage;
    VEC(struct dwarf_arange_set) sets; /* By unit. */
    struct dwarf_abbrevs abbrevs;
    uint64_t range_budget;
    struct elf_trail trail;
};

static void builder_free(struct builder *builder)
{
    vec_free(&builder->sets);
    dwarf_abbrevs_free(&builder->abbrevs);
    elf_trail_end(&builder->trail);
}

/* Releases the pages of earlier units. Otherwise, reading a few bytes of each unit would make the
 * whole section resident. */
static void move_to(struct builder *builder, const struct dwarf_unit_header *header)
{
    if (builder->object)
        elf_trail_move(&builder->trail, builder->object->elf,
                       dwarf_bytes_of_unit(builder->index->sections, header));
}

static bool read_sets(struct builder *builder, whet_error *err)
{
    const struct dwarf_sections *sections = builder->index->sections;
    size_t range_count = 0;
    struct dwarf_arange_set set;
    for (uint64_t at = 0; at < sections->data[DWARF_ARANGES].size; at = set.next_offset) {
        if (!dwarf_arange_set_open(sections, at, &set, err))
            dwarf_damage_note(builder->damage, err, "the set, as units tell their own ranges");
        else if (vec_push(&builder->sets, err, set))
            range_count += cursor_left(&set.tuples) / 2 / set.address_size;
        else
            return false;
    }
    return vec_reserve(&builder->index->ranges, range_count, err) &&
           sort_by_key(builder->sets.data, builder->sets.count, sizeof set, err);
}

/* The first unit that .debug_aranges knows after `offset`, or UINT64_MAX. */
static uint64_t listed_unit_after(const struct builder *builder, uint64_t offset)
{
    const struct dwarf_arange_set *sets = builder->sets.data;
    size_t after = sort_count_up_to(sets, builder->sets.count, sizeof *sets, offset);
    return after < builder->sets.count ? sets[after].unit_offset : UINT64_MAX;
}

/* A wrong length hides where the next unit starts, so after a bad header the search resumes at the
 * next unit that .debug_aranges knows. */
static bool read_headers(struct builder *builder, whet_error *err)
{
    const struct dwarf_sections *sections = builder->index->sections;
    uint64_t passed = 0; /* Units up to this offset have been found or given up. */
    for (uint64_t at = 0; at < sections->data[DWARF_INFO].size;) {
        struct dwarf_indexed_unit unit = {0};
        if (dwarf_unit_header_read(sections, at, &unit.header, err)) {
            if (!vec_push(&builder->index->units, err, unit))
                return false;
            move_to(builder, &unit.header);
            passed = at;
            at = unit.header.end_offset;
            continue;
        }
        uint64_t end = unit.header.end_offset, listed = listed_unit_after(builder, passed);
        if (listed == at)
            listed = listed_unit_after(builder, at);
        at = passed = end ? MIN(end, listed) : listed;
        dwarf_damage_note(builder->damage, err,
                          at == UINT64_MAX ? "the rest of the section" : "the unit");
    }
    return true;
}

static bool add_range(struct builder *builder, uint32_t unit, whet_dwarf_range range,
                      whet_error *err)
{
    return range.start >= range.end || !dwarf_object_is_live(builder->object, range.start) ||
           vec_push(&builder->index->ranges, err,
                    (struct dwarf_unit_range){range.start, range.end, unit, 0});
}

static bool add_root_ranges(struct builder *builder, uint32_t number, whet_error *err)
{
    const struct dwarf_unit_header *header = &builder->index->units.data[number].header;
    if (header->type == DW_UT_type || header->type == DW_UT_split_type)
        return true;
    move_to(builder, header);
    struct dwarf_unit unit;
    if (!dwarf_unit_open_root(&unit, &builder->object->sections, header, &builder->abbrevs, err))
        return false;
    struct dwarf_ranges it = dwarf_ranges_open(&unit, &unit.extent);
    for (whet_dwarf_range range; builder->range_budget && dwarf_ranges_next(&it, &range);)
        if (!add_range(builder, number, range, err))
            return false;
    return dwarf_ranges_charge(&it, &builder->range_budget, err) && dwarf_ranges_check(&it, err);
}

static bool add_ranges(struct builder *builder, whet_error *err)
{
    size_t next = 0;
    for (uint32_t unit = 0; unit < builder->index->units.count; unit++) {
        uint64_t offset = builder->index->units.data[unit].header.offset;
        bool listed = false;
        while (next < builder->sets.count && builder->sets.data[next].unit_offset <= offset) {
            struct dwarf_arange_set set = builder->sets.data[next++];
            if (set.unit_offset < offset)
                continue;
            for (whet_dwarf_range range; dwarf_arange_set_next(&set, &range);) {
                listed = true;
                if (!add_range(builder, unit, range, err))
                    return false;
            }
        }
        if (!listed && !add_root_ranges(builder, unit, err) &&
            !dwarf_damage_note(builder->damage, err, "the unit"))
            return false;
    }
    return true;
}

static bool check_count(const struct dwarf_object *object, size_t count, whet_error *err)
{
    return count < UINT32_MAX ||
           error_set(err, WHET_OVER_LIMIT, "%s: has 2^32 or more units or ranges of units",
                     object->sections.path);
}

bool dwarf_index_build(struct dwarf_index *index, const struct dwarf_object *object,
                       struct dwarf_damage *damage, whet_error *err)
{
    index->sections = &object->sections;
    CLEANUP(builder_free)
    struct builder builder = {
        .index = index,
        .object = object,
        .damage = damage,
        .range_budget = dwarf_ranges_budget(&object->sections),
    };
    if (!read_sets(&builder, err) || !read_headers(&builder, err) ||
        !check_count(object, index->units.count, err) || !add_ranges(&builder, err) ||
        !check_count(object, index->ranges.count, err))
        return false;
    struct dwarf_unit_range *ranges = index->ranges.data;
    if (!sort_by_key(ranges, index->ranges.count, sizeof *ranges, err))
        return false;
    for (uint32_t i = 0, furthest = 0; i < index->ranges.count; i++) {
        if (ranges[i].end > ranges[furthest].end)
            furthest = i;
        ranges[i].furthest = furthest;
    }
    return true;
}

bool dwarf_index_list(struct dwarf_index *index, const struct dwarf_sections *sections,
                      struct dwarf_damage *damage, whet_error *err)
{
    index->sections = sections;
    return read_headers(&(struct builder){.index = index, .damage = damage}, err);
}

struct dwarf_indexed_unit *dwarf_index_unit_at(const struct dwarf_index *index, uint64_t offset)
{
    struct dwarf_indexed_unit *units = index->units.data;
    size_t after = sort_count_up_to(units, index->units.count, sizeof *units, offset);
    return after && offset < units[after - 1].header.end_offset ? &units[after - 1] : NULL;
}

static bool precedes(struct dwarf_claim a, struct dwarf_claim b)
{
    return a.width != b.width ? a.width < b.width : a.unit < b.unit;
}

void dwarf_index_next_claims(const struct dwarf_index *index, const uint64_t *addresses,
                             size_t count, const struct dwarf_claim *tried,
                             struct dwarf_claim *next)
{
    const struct dwarf_unit_range *ranges = index->ranges.data;
    memset(next, 0, count * sizeof *next);
    size_t left =
        sort_count_up_to(ranges, index->ranges.count, sizeof *ranges, addresses[count - 1]);
    /* Both lists are walked downwards, until no earlier range reaches the lowest address. */
    for (size_t first = count; left > 0 && ranges[ranges[left - 1].furthest].end > addresses[0];) {
        const struct dwarf_unit_range *range = &ranges[--left];
        while (first > 0 && addresses[first - 1] >= range->start)
            first--;
        struct dwarf_claim claim = {range->end - range->start, range->unit};
        for (size_t i = first; i < count && addresses[i] < range->end; i++)
            if (precedes(tried[i], claim) && (!next[i].width || precedes(claim, next[i])))
                next[i] = claim;
    }
}

void dwarf_index_free(struct dwarf_index *index)
{
    vec_free(&index->units);
    vec_free(&index->ranges);
}
