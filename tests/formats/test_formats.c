/* SPDX-License-Identifier: MIT
 * The table of formats: detection, and the help and usage errors that derive from it. */
#include "formats/formats.h"
#include "support/support.h"

static const char *detected(const char *start)
{
    const char *foreign;
    const struct format *format = format_detect(bytes_of(start), &foreign);
    return format ? format->name : text("foreign: %s", foreign);
}

TEST(stricter_detectors_are_tried_first)
{
    assert_string_equal(detected("PERFILE2 1\n"), "perf-data");
    assert_string_equal(detected("{\"main\": 1\n"), "foreign: JSON");
    assert_string_equal(detected("app 1 1.0: 7 cycles:\n\t1 main (/app)\n"), "perf-script");
    assert_string_equal(detected("app 1 1.0: 7 cycles:\n@[\n    main+1\n]: 3\n"), "bpftrace");
    assert_string_equal(detected("main;work 3\n"), "folded");
}

TEST(each_writer_is_offered_and_accepts_the_flags_that_it_declares)
{
    char *help = sh("whet convert --help"), *completions = sh("whet describe --to fish");
    write_file("in", bytes_of("main;work 3\n"));
    const struct format *format;
    for (size_t i = 0; (format = format_writer(i)); i++) {
        CHECK_CONTAINS(help, format->title);
        CHECK_CONTAINS(completions, format->name);
        const char *convert = text("whet convert in -o out --to %s", format->name);
        assert_int_equal(attempt("%s --root thread", convert).status != 2,
                         (format->traits & FORMAT_WRITES_ROOT) != 0);
        assert_int_equal(attempt("%s --annotate", convert).status != 2,
                         (format->traits & FORMAT_WRITES_MARKS) != 0);
        if ((format->read || format->decode) && !(format->traits & FORMAT_TRANSCRIBES))
            assert_string_equal(sh("%s && whet convert --to folded out", convert), "main;work 3\n");
    }
}

TEST(help_and_errors_list_the_formats)
{
    /* Only the parts that a further format leaves alone. */
    CHECK_CONTAINS(sh("whet report --help"),
                   "A PROFILE is perf.data, perf script text, JFR, OTLP, pprof, folded stacks, ");
    assert_in_range(strlen(sh("whet report --help | grep '^A PROFILE'")), 75, 91);
    CHECK_CONTAINS(attempt("whet convert").err,
                   " folded, speedscope, pprof, otlp or perf-script (");
    CHECK_CONTAINS(attempt("whet convert --to pprof --root thread").err,
                   " folded and speedscope (");
    CHECK_CONTAINS(attempt("echo 'f 1' | whet report --since 1 -").err,
                   "only to perf.data, perf script text and Flight Recorder files\n");
}
