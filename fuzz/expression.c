/* SPDX-License-Identifier: MIT
 * Parses and evaluates a DWARF expression, for programs that know everything. */
#include "job.h"
#include "whet/dwarf.h"

static bool supply(void *context, const whet_dwarf_request *request, uint64_t *value)
{
    (void)context;
    *value = request->number * 0x9e3779b97f4a7c15;
    return true;
}

void evaluate_expression(whet_bytes bytes)
{
    static const whet_dwarf_encoding encodings[] = {{5, 8, 4, false}, {2, 4, 8, true}};
    for (size_t i = 0; i < COUNT_OF(encodings); i++) {
        whet_dwarf_operations it;
        whet_dwarf_operations_open(&it, bytes, encodings[i]);
        for (whet_dwarf_operation operation; whet_dwarf_operations_next(&it, &operation);)
            continue;
        whet_dwarf_piece pieces[4];
        size_t count = COUNT_OF(pieces);
        whet_dwarf_evaluate(bytes, encodings[i], &(whet_dwarf_machine){.supply = supply}, NULL,
                            pieces, &count);
    }
}
