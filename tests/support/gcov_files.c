/* SPDX-License-Identifier: MIT */
#include "support/gcov_files.h"

#include "feedback/gcov/gcov.h"

void count_calls(const char *prefix, const char *flags)
{
    sh("rm -f calls.gc*; cp $FIXTURES/counted_calls.c calls.c;"
       "%sgcc -fprofile-generate -ftest-coverage %s calls.c -o calls; ./calls; ./calls",
       prefix, flags);
}

static void check_counters(const struct gcov_counts *counts, const char *prefix)
{
    const char *ours = "";
    for (size_t i = 0; i < counts->functions.count; i++) {
        const struct gcov_function *function = &counts->functions.data[i];
        ours = text("%sident=%u ", ours, function->identity.ident);
        for (size_t kind = 0; kind < GCOV_KINDS; kind++)
            for (size_t k = 0; k < function->counters[kind].count; k++)
                ours = text("%s%" PRId64 " ", ours, (int64_t)function->counters[kind].values[k]);
    }
    assert_string_equal(ours, sh("%sgcov-dump -l calls.gcda | sed -nE 's/.*(ident=[0-9]+).*/\\1 /p;"
                                 "s/^calls.gcda: {9,}[0-9]+: //p' | tr -d '\\n'",
                                 prefix));
}

static void check_graphs(const struct gcov_notes *notes, const char *prefix)
{
    const char *arcs = "", *lines = "";
    for (size_t i = 0; i < notes->functions.count; i++) {
        const struct gcov_graph *graph = &notes->functions.data[i];
        assert_true(bytes_is(graph->file, "calls.c"));
        for (size_t k = 0; k < graph->arc_count; k++)
            arcs = text("%s%u:%04x\n", arcs, graph->arcs[k].destination, graph->arcs[k].flags);
        for (size_t k = 0; k < graph->block_count; k++)
            for (size_t n = 0; n < graph->blocks[k].line_count; n++)
                lines = text("%s%u\n", lines, graph->blocks[k].lines[n].line);
    }
    sh("%sgcov-dump -l calls.gcno >calls.dump", prefix);
    assert_string_equal(arcs, sh("grep -v FUNCTION calls.dump | grep -oE '[0-9]+:00[0-9a-f]{2}'"));
    assert_string_equal(lines,
                        sh("sed -nE 's/.*block [0-9]+:`//p' calls.dump | grep -oE '[0-9]+'"));
}

static void check_solution(const struct gcov_notes *notes, const struct gcov_counts *counts,
                           const char *prefix)
{
    char *report = sh("%sgcov -b -t calls.gcda", prefix);
    assert_int_equal(counts->functions.count, 5);
    for (size_t i = 0; i < counts->functions.count; i++) {
        const struct gcov_function *function = &counts->functions.data[i];
        const struct gcov_graph *graph = gcov_notes_find(notes, function->identity);
        CHECK(graph);
        whet_error err;
        int64_t *arcs = lasting(graph->arc_count, sizeof *arcs);
        int64_t *blocks = lasting(graph->block_count, sizeof *blocks);
        CHECK_OK(gcov_solve(graph, &function->counters[GCOV_ARCS], arcs, blocks, &err));
        CHECK_CONTAINS(report, text("function %.*s called %" PRId64 " ", BYTES(graph->name),
                                    blocks[GCOV_ENTRY_BLOCK]));
        /* Each of these lines is a whole statement. */
        for (size_t k = 0; k < graph->block_count; k++)
            for (size_t n = 0; n < graph->blocks[k].line_count; n++) {
                uint32_t line = graph->blocks[k].lines[n].line;
                if (line == 9 || line == 29 || line == 38)
                    CHECK_CONTAINS(report, text(" %" PRId64 ":%5u:", blocks[k], line));
            }
    }
}

void check_gcov_files(const char *prefix, const char *flags)
{
    count_calls(prefix, flags);
    whet_error err;
    CLEANUP(gcov_notes_free) struct gcov_notes notes = {0};
    CLEANUP(gcov_counts_free) struct gcov_counts counts = {0};
    CHECK_OK(gcov_notes_read("calls.gcno", &notes, &err));
    CHECK_OK(gcov_counts_read("calls.gcda", &counts, &err));
    assert_string_equal(text("%.*s\n", BYTES(notes.folder)), sh("pwd"));
    assert_int_equal(counts.header.stamp, notes.header.stamp);
    assert_int_equal(counts.runs, 2);
    check_counters(&counts, prefix);
    check_graphs(&notes, prefix);
    check_solution(&notes, &counts, prefix);
    struct output out;
    CHECK_OK(output_open(&out, "again.gcda", &err));
    gcov_counts_write(&counts, &out);
    CHECK_OK(output_finish(&out, &err));
    sh("cmp calls.gcda again.gcda");
}
