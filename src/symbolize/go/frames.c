/* SPDX-License-Identifier: MIT
 * Follows inlined calls outwards. Each names an address that has the position of the call. */
#include "symbolize/go/frames.h"

enum {
    DEEPEST_INLINING = 128,
};

static void place(const struct go_tables *t, const struct go_function *function, uint64_t address,
                  struct source_frame *frame)
{
    static const struct dwarf_definition unique_by_name = {.language = DWARF_OTHER_LANGUAGE};
    frame->file =
        go_file_name(t, function, go_value_at(t, function, function->file_numbers, address));
    frame->line = (uint32_t)MAX(go_value_at(t, function, function->lines, address), 0);
    frame->definition = &unique_by_name;
}

bool go_complete_answer(const struct go_tables *t, uint64_t address, struct answer *answer,
                        struct arena *arena, whet_error *err)
{
    struct go_function function;
    if (!go_function_at(t, address, &function))
        return true;
    if (answer->symbol.kind == SYMBOL_NONE || answer->symbol.start != function.start)
        answer->symbol = (struct symbol){.start = function.start,
                                         .end = function.end,
                                         .name = function.name,
                                         .kind = SYMBOL_SIZED};
    struct source_frame frames[DEEPEST_INLINING + 1];
    size_t count = 0;
    bool is_lost = false;
    for (int32_t number;
         (number = go_value_at(t, &function, function.inlined_numbers, address)) >= 0;) {
        struct go_inlined_call call;
        if ((is_lost = count == DEEPEST_INLINING || !go_inlined_call(t, &function, number, &call)))
            break;
        frames[count] = (struct source_frame){.name = call.name, .start_line = call.start_line};
        place(t, &function, address, &frames[count++]);
        address = call.site;
    }
    /* Without the calls, the line may be another function's. */
    count = is_lost ? 0 : count;
    frames[count] = (struct source_frame){.name = function.name, .start_line = function.start_line};
    if (!is_lost)
        place(t, &function, address, &frames[count]);
    if (!(answer->source.frames = arena_new(arena, struct source_frame, ++count, err)))
        return false;
    memcpy(answer->source.frames, frames, count * sizeof *frames);
    answer->source.count = count;
    return true;
}
