/* SPDX-License-Identifier: MIT
 * The jobs that parse and evaluate expressions. */
#include "micro.h"

static uint64_t parse(const void *input)
{
    const struct expressions all = *(const struct expressions *)input;
    uint64_t sum = 0;
    for (const struct expression *e = all.items; e < all.items + all.count; e++) {
        whet_dwarf_operations it;
        whet_dwarf_operations_open(&it, e->code, e->encoding);
        for (whet_dwarf_operation op; whet_dwarf_operations_next(&it, &op);)
            sum = fold(sum, op.operands[0] + op.operands[1]);
        must(whet_dwarf_operations_check(&it, &err));
    }
    return sum;
}

static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    (void)context;
    *value = request->number + 4096;
    return true;
}

static uint64_t evaluate(const void *input)
{
    static const whet_dwarf_machine machine = {.supply = supply};
    static const uint64_t initial = 0;
    const struct expressions all = *(const struct expressions *)input;
    uint64_t sum = 0;
    for (const struct expression *e = all.items; e < all.items + all.count; e++) {
        whet_dwarf_piece pieces[16];
        size_t count = sizeof pieces / sizeof *pieces;
        must(whet_dwarf_evaluate(e->code, e->encoding, &machine, &initial, pieces, &count) ==
             WHET_OK);
        for (size_t i = 0; i < count; i++)
            sum = fold(sum, pieces[i].value + pieces[i].place + pieces[i].bit_size);
    }
    return sum;
}

void run_expressions(const struct expressions *in_entries, const struct expressions *in_lists)
{
    measure("info-expressions-parse", parse, in_entries);
    measure("info-expressions-evaluate", evaluate, in_entries);
    measure("loc-expressions-parse", parse, in_lists);
    measure("loc-expressions-evaluate", evaluate, in_lists);
}
