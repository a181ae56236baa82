/* SPDX-License-Identifier: MIT
 * Finds the rows of a query's addresses in one run of the line program, without building a table.
 * Each sequence of rows is merged with the addresses, as both ascend. */
#include "dwarf/lookup/query.h"

struct search {
    struct dwarf_place *places;
    const struct dwarf_query *query;
    uint64_t sequence;
    size_t first, next; /* The range of the query's addresses that this sequence has passed. */
    size_t missing;
};

static uint64_t next_wanted(const struct search *search)
{
    const struct dwarf_query *query = search->query;
    return search->next < query->count ? query->addresses[search->next] : UINT64_MAX;
}

/* Gives `row` to the addresses below `end` that are still to be passed. */
static void give_row(struct search *search, whet_dwarf_row row, uint64_t end)
{
    for (; next_wanted(search) < end; search->next++) {
        struct dwarf_place *place = &search->places[search->next];
        if (place->sequence)
            continue;
        *place = (struct dwarf_place){row.file, row.line, row.column, row.discriminator,
                                      search->sequence};
        search->missing--;
    }
}

static void drop_sequence(struct search *search, const whet_error *err, const char *lost)
{
    for (size_t i = search->first; i < search->next; i++) {
        if (search->places[i].sequence != search->sequence)
            continue;
        search->places[i] = (struct dwarf_place){0};
        search->missing++;
    }
    dwarf_damage_note(search->query->damage, err, lost);
}

/* Runs from a sequence's first row to its last; false if an address goes backwards. */
static ALWAYS_INLINE bool run_sequence(struct search *search, struct dwarf_rows *rows)
{
    bool live = dwarf_object_is_live(search->query->object, rows->base), ascends = true;
    search->sequence++;
    search->first =
        live ? dwarf_query_from(search->query, rows->row.address) : search->query->count;
    search->next = search->first;
    uint64_t wanted = next_wanted(search);
    for (whet_dwarf_row row = rows->row; !row.end_sequence && dwarf_rows_next(rows);
         row = rows->row) {
        ascends &= rows->row.address >= row.address;
        if (unlikely(rows->row.address > wanted)) {
            give_row(search, row, rows->row.address);
            wanted = next_wanted(search);
        }
    }
    return ascends || !live;
}

/* Inlined into its caller, the loop over rows runs short of registers. */
__attribute__((noinline)) void dwarf_places_find(struct dwarf_place *places,
                                                 const struct dwarf_line_program *program,
                                                 const struct dwarf_query *query)
{
    whet_error err;
    struct search search = {.places = places, .query = query, .missing = query->count};
    struct dwarf_rows rows = dwarf_rows_open(program);
    while (search.missing > 0 && dwarf_rows_next(&rows)) {
        uint64_t offset = dwarf_rows_offset(&rows);
        bool ascends = run_sequence(&search, &rows);
        if (ascends && rows.row.end_sequence) {
            search.first = search.next;
            continue;
        }
        if (rows.cursor.failed)
            break;
        dwarf_malformed(&err, program->sections, DWARF_LINE, offset,
                        ascends ? "sequence has no end" : "sequence's addresses go backwards");
        drop_sequence(&search, &err, "its lines");
    }
    if (!dwarf_rows_check(&rows, &err))
        drop_sequence(&search, &err, "the unit's lines from that sequence on");
}
