/* SPDX-License-Identifier: MIT
 * The jobs that parse and evaluate expressions. */
#include <string.h>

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

/* Neither job has a unit to look types up in, and gimli does not evaluate GNU's two extensions. */
static bool is_evaluated(const struct expression *e)
{
    static const uint8_t left_out[] = {
        0xa4, 0xa5, 0xa6, 0xa7, 0xa8, 0xa9, /* DW_OP_const_type to DW_OP_reinterpret. */
        0xf0, 0xfd,                         /* DW_OP_GNU_uninit and DW_OP_GNU_variable_value. */
    };
    const uint8_t entry_value = 0xa3;
    whet_dwarf_operations it;
    whet_dwarf_operations_open(&it, e->code, e->encoding);
    for (whet_dwarf_operation op; whet_dwarf_operations_next(&it, &op);)
        if (memchr(left_out, op.opcode, sizeof left_out) ||
            (op.opcode == entry_value &&
             !is_evaluated(&(struct expression){op.block, e->encoding})))
            return false;
    return true;
}

static void measure_both(const char *parsing, const char *evaluating, struct expressions *all)
{
    measure(parsing, parse, all);
    size_t kept = 0;
    for (size_t i = 0; i < all->count; i++)
        if (is_evaluated(&all->items[i]))
            all->items[kept++] = all->items[i];
    all->count = kept;
    measure(evaluating, evaluate, all);
}

void run_expressions(struct expressions *in_entries, struct expressions *in_lists)
{
    measure_both("info-expressions-parse", "info-expressions-evaluate", in_entries);
    measure_both("loc-expressions-parse", "loc-expressions-evaluate", in_lists);
}
