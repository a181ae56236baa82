/* SPDX-License-Identifier: MIT
 * Reads what a compiler prints of tests/fixtures/biased.c, and fits made-up counts to it. */
#include "feedback/reconstruct/gcc_dump.h"
#include "feedback/reconstruct/llvm_ir.h"
#include "job.h"

static whet_error err;

static bool add_names(struct place_counts *seen)
{
    static const char *const names[] = {"main", "step", "rare"};
    bool ok = vec_extend(&seen->scopes, 1, &err);
    for (size_t i = 0; ok && i < COUNT_OF(names); i++) {
        struct sampled_scope scope = {.calls = i, .has_discriminators = i % 2};
        ok = strings_intern(&seen->names, bytes_of(names[i]), &scope.name, &err) &&
             vec_push(&seen->scopes, &err, scope);
    }
    return ok;
}

/* A scope's number is its name's. */
static void fit(struct place_counts *seen, graph_list *graphs)
{
    double matched;
    for (uint32_t scope = 1; scope < seen->scopes.count; scope++) {
        for (size_t g = 0; g < graphs->count; g++) {
            const struct graph *graph = &graphs->data[g];
            for (size_t i = 0; graph->scopes.data[0].name == scope && i < graph->marks.count; i++) {
                struct place place = graph->marks.data[i].place;
                uint64_t count = (uint64_t)place.column << place.line % 64;
                if (!vec_push(
                        &seen->list, &err,
                        (struct sampled_place){.scope = scope, .place = place, .count = count}))
                    return;
            }
        }
    }
    graphs_fit(graphs, seen, &matched, &err);
}

void fit_llvm_graphs(whet_bytes bytes)
{
    CLEANUP(place_counts_free) struct place_counts seen = {0};
    CLEANUP(ir_functions_free) struct ir_functions ir = {0};
    if (add_names(&seen) && ir_read(&ir, bytes, "input", &seen.names, &err))
        fit(&seen, &ir.graphs);
}

void fit_gcc_graphs(whet_bytes bytes)
{
    CLEANUP(place_counts_free) struct place_counts seen = {0};
    CLEANUP(gcov_notes_free) struct gcov_notes notes = {0};
    CLEANUP(graphs_free) graph_list graphs = {0};
    AUTO_FREE dumped_functions functions = {0};
    if (add_names(&seen) && gcov_notes_read("graphs.gcno", &notes, &err) &&
        gcc_dump_read(bytes, &notes, &seen.names, &functions, &graphs, &err))
        fit(&seen, &graphs);
}
