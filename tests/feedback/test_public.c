/* SPDX-License-Identifier: MIT
 * The public API, and its example. */
#include "support/sample_profiles.h"
#include "whet/feedback.h"

static void write_small(void)
{
    write_file("in.txt",
               bytes_of("main:100:1\n 1: 7 puts:7\n 2.3: 9\n 4: parse:60\n  1: 30 next:30\n"
                        "next:20:30\n 0: 20\n"));
    sh("printf 'next\\nmain\\nunused\\n' >symbols;"
       "llvm-profdata-22 merge --sample in.txt --prof-sym-list=symbols -o in");
}

TEST(the_example_prints_calls)
{
    write_small();
    assert_string_equal(sh("example_feedback in main"),
                        "main: 100 samples\n  +1 calls puts: 7\n"
                        "  +4 inlines parse: 60\n    +1 calls next: 30\n");
    struct outcome outcome = attempt("example_feedback in puts");
    assert_int_equal(outcome.status, 1);
    CHECK_CONTAINS(outcome.err, "has no top-level function 'puts'");
}

TEST(every_function_is_found_by_what_the_list_calls_it)
{
    for (unsigned kind = 0; kind < PROFILE_KINDS; kind++) {
        write_sample_profile("in.txt", kind, 50, kind);
        sh("llvm-profdata-22 merge --sample %s in.txt -o in",
           kind & PROFILE_ATTRIBUTES ? "--use-md5" : "");
        char *want = sh("llvm-profdata-22 merge --sample --text in | grep -v '^ ' | tr -d '[]'");
        whet_error err;
        whet_feedback *all = whet_feedback_open("in", NULL, &err);
        whet_feedback *single = whet_feedback_open("in", NULL, &err);
        whet_bytes context;
        size_t i = 0;
        for (const whet_body *body; (body = whet_feedback_function(all, i, &context, &err)); i++) {
            const whet_body *found = whet_feedback_find(single, text("%.*s", BYTES(context)), &err);
            CHECK_OK(found);
            whet_body_totals totals = whet_body_describe(single, found);
            assert_string_equal(
                text("%.*s:%" PRIu64 ":%" PRIu64, BYTES(context), totals.total, totals.head),
                next_line(&want));
            assert_int_equal(totals.checksum, whet_body_describe(all, body).checksum);
        }
        CHECK(err.status == WHET_NOT_FOUND && i > 0 && !next_line(&want));
        whet_feedback_close(all);
        whet_feedback_close(single);
    }
}

TEST(profiles_are_added_and_written)
{
    write_small();
    whet_error err;
    whet_feedback *f = whet_feedback_open("in", NULL, &err);
    const whet_body *body = whet_feedback_find(f, "main", &err);
    CHECK_OK(whet_feedback_add(f, "in.txt", 2, &err));
    whet_site site;
    CHECK(whet_body_site(f, body, WHET_SITE_LINES, 1, &site));
    CHECK(site.line_offset == 2 && site.discriminator == 3 && site.count == 27);
    CHECK(!whet_body_site(f, body, WHET_SITE_LINES, 2, &site));
    static const struct {
        uint32_t flags;
        const char *llvm;
    } formats[] = {{0, ""},
                   {WHET_FEEDBACK_TEXT, "--text"},
                   {WHET_FEEDBACK_PLAIN_BINARY, "--binary"},
                   {WHET_FEEDBACK_MD5, "--use-md5"}};
    for (size_t i = 0; i < COUNT_OF(formats); i++) {
        CHECK_OK(whet_feedback_write(f, "out", formats[i].flags, &err));
        sh("llvm-profdata-22 merge --sample %s in in.txt in.txt -o want && cmp want out",
           formats[i].llvm);
    }
    CHECK(!whet_feedback_write(f, "out", WHET_FEEDBACK_TEXT | WHET_FEEDBACK_MD5, &err));
    CHECK(!whet_feedback_add(f, "absent", 1, &err));
    whet_feedback_close(f);
}

TEST(the_symbol_list_takes_a_cutoff)
{
    write_small();
    whet_feedback_options options = WHET_FEEDBACK_OPTIONS_INIT;
    for (; options.symbol_cutoff < 5; options.symbol_cutoff++) {
        whet_error err;
        whet_feedback *f = whet_feedback_open("in", &options, &err);
        const whet_bytes *symbols;
        size_t count;
        CHECK_OK(whet_feedback_symbols(f, &symbols, &count, &err));
        assert_int_equal(count, options.symbol_cutoff ? MIN(options.symbol_cutoff, 3U) : 3);
        CHECK(bytes_is(symbols[0], "main"));
        whet_feedback_close(f);
    }
}
