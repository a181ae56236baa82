/* SPDX-License-Identifier: MIT
 * GCC's notes and counts, against gcov and gcov-dump. */
#include "feedback/gcov/gcov.h"
#include "support/gcov_files.h"

TEST(notes_and_counts_are_read_as_gcov_reads_them)
{
    check_gcov_files("", "-O0");
    check_gcov_files("", "-O2 --param=profile-func-internal-id=1");
}

static void rewrite(const struct gcov_counts *counts, const char *path)
{
    whet_error err;
    struct output out;
    CHECK_OK(output_open(&out, path, &err));
    gcov_counts_write(counts, &out);
    CHECK_OK(output_finish(&out, &err));
}

TEST(gcc_takes_changed_counts_in_either_byte_order)
{
    count_calls("", "-O2");
    whet_error err;
    CLEANUP(gcov_counts_free) struct gcov_counts counts = {0};
    CHECK_OK(gcov_counts_read("calls.gcda", &counts, &err));
    for (size_t i = 0; i < counts.functions.count; i++) {
        struct gcov_counters *arcs = &counts.functions.data[i].counters[GCOV_ARCS];
        for (size_t k = 0; k < arcs->count; k++)
            arcs->values[k] *= 100000000;
    }
    rewrite(&counts, "calls.gcda");
    CHECK_CONTAINS(sh("gcc -O2 -Werror -fprofile-use -fprofile-correction calls.c -o calls "
                      "-fdump-ipa-profile=stdout"),
                   "[count: 18000000000]");
    counts.header.swap = true;
    rewrite(&counts, "swapped.gcda");
    CHECK_CONTAINS(sh("gcov-dump -l swapped.gcda"), " 20000000000 ");
    CLEANUP(gcov_counts_free) struct gcov_counts swapped = {0};
    CHECK_OK(gcov_counts_read("swapped.gcda", &swapped, &err));
    swapped.header.swap = false;
    rewrite(&swapped, "back.gcda");
    sh("cmp calls.gcda back.gcda");
}

TEST(an_inline_function_from_another_object_keeps_its_place)
{
    sh("echo 'inline int f() { return 0; }' | tee a.cpp >b.cpp;"
       "echo 'int g(); int main() { return f() + g(); }' >>a.cpp;"
       "echo 'int g() { return f(); }' >>b.cpp;"
       "g++ -fprofile-generate -c a.cpp b.cpp; g++ -fprofile-generate a.o b.o -o ab; ./ab");
    whet_error err;
    CLEANUP(gcov_counts_free) struct gcov_counts counts = {0};
    CHECK_OK(gcov_counts_read("b.gcda", &counts, &err));
    rewrite(&counts, "again.gcda");
    sh("cmp b.gcda again.gcda");
}

TEST(files_cut_anywhere_are_refused_or_hold_whole_graphs)
{
    count_calls("", "-O2");
    whet_bytes data = read_file("calls.gcda"), graphs = read_file("calls.gcno");
    whet_error err;
    for (size_t size = 0; size < data.size; size++) {
        CLEANUP(gcov_counts_free) struct gcov_counts counts = {0};
        CHECK(!gcov_counts_parse((whet_bytes){data.data, size}, "cut", &counts, &err));
        CHECK_CONTAINS(err.message, "cut: offset ");
    }
    CLEANUP(gcov_notes_free) struct gcov_notes whole = {0};
    CHECK_OK(gcov_notes_parse(graphs, "whole", &whole, &err));
    for (size_t size = 0; size < graphs.size; size++) {
        CLEANUP(gcov_notes_free) struct gcov_notes notes = {0};
        if (!gcov_notes_parse((whet_bytes){graphs.data, size}, "cut", &notes, &err))
            CHECK_CONTAINS(err.message, "cut: offset ");
        else
            for (size_t i = 0; i < notes.functions.count; i++)
                assert_int_equal(notes.functions.data[i].arc_count,
                                 whole.functions.data[i].arc_count);
    }
}

TEST(counters_that_do_not_fit_a_graph_are_refused)
{
    struct gcov_arc loop[] = {{0, 2, 0}, {2, 3, GCOV_ON_TREE}, {3, 2, GCOV_ON_TREE}};
    struct gcov_graph graph = {.arcs = loop, .arc_count = 3, .block_count = 4, .counter_count = 1};
    int64_t arcs[3], blocks[4];
    struct gcov_counters counters = {.values = (uint64_t[]){1, 1}, .count = 2};
    whet_error err;
    CHECK(!gcov_solve(&graph, &counters, arcs, blocks, &err));
    CHECK_CONTAINS(err.message, "has 2 counters");
    counters.count = 1;
    CHECK(!gcov_solve(&graph, &counters, arcs, blocks, &err));
    CHECK_CONTAINS(err.message, "do not determine");
}
