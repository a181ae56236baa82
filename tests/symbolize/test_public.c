/* SPDX-License-Identifier: MIT
 * whet/symbolize.h and its example. */
#include <stdlib.h>

#include "support/dropins.h"
#include "support/elf_tools.h"
#include "support/source_frames.h"
#include "whet/symbolize.h"

static const char total[] = "_ZNK4shop4Till5totalEPKii";

static char *describe(whet_frames frames)
{
    char *all = "";
    for (const whet_frame *f = frames.items; f && f < frames.items + frames.count; f++)
        all = text("%s%.*s\n%.*s:%u:%u\n", all, BYTES(f->function), BYTES(f->file), f->line,
                   f->column);
    return all;
}

TEST(the_example_prints_inlined_calls)
{
    build_subject("shop", "clang++-22 -O2 -g");
    list_subject_addresses("shop", "addresses");
    char *address = sh("addr2line -ape shop < addresses | awk -F: '/:17/ { a = $1 } "
                       "END { printf \"%%s\", a }'");
    const char *home = getenv("HOME");
    assert_string_equal(sh("example_symbolize shop %s 0", address),
                        text("%s\n  shop::Till::peek at %s/src/shop.cpp:17, inlined into\n"
                             "  shop::Till::total at %s/src/shop.cpp:24\n0 is unknown\n",
                             address, home, home));
    struct outcome outcome = attempt("example_symbolize absent 0");
    CHECK_CONTAINS(outcome.err, "absent: No such file");
    assert_int_equal(outcome.status, 1);
}

TEST(batches_and_single_lookups_match_llvm_in_any_order)
{
    build_subject("shop", "clang++-22 -O2 -g");
    struct address_list code = function_addresses("shop", total);
    uint64_t seed = 1, addresses[200];
    char *words = "";
    for (size_t i = 0; i < COUNT_OF(addresses); i++) {
        addresses[i] = code.items[random_below(&seed, code.count)];
        words = text("%s %#" PRIx64, words, addresses[i]);
    }
    char *want = sh("llvm-symbolizer-22 --no-demangle -e shop %s | grep .", words);
    static const size_t batch_sizes[] = {1, 8, COUNT_OF(addresses)};
    for (size_t k = 0; k < COUNT_OF(batch_sizes); k++) {
        whet_error err;
        whet_symbolizer_options options = WHET_SYMBOLIZER_OPTIONS_INIT;
        options.flags = WHET_SYMBOLIZER_KEEP_MANGLED;
        options.threads = (uint32_t)k + 1;
        whet_symbolizer *s = whet_symbolizer_open("shop", &options, &err);
        CHECK_OK(s && whet_symbolizer_lookup_batch(s, NULL, 0, NULL, &err));
        whet_frames frames[COUNT_OF(addresses)];
        for (size_t i = 0, size = batch_sizes[k]; i < COUNT_OF(addresses); i += size)
            CHECK_OK(size == 1
                         ? whet_symbolizer_lookup(s, addresses[i], &frames[i], &err)
                         : whet_symbolizer_lookup_batch(s, &addresses[i], size, &frames[i], &err));
        /* The first answers must have outlasted the later lookups. */
        char *got = "";
        for (size_t i = 0; i < COUNT_OF(addresses); i++)
            got = text("%s%s", got, describe(frames[i]));
        assert_string_equal(got, want);
        whet_symbolizer_close(s);
    }
}

TEST(the_debug_folder_is_searched)
{
    build_subject("whole", "g++ -O2 -g -Wl,--build-id");
    sh("id=$(readelf -n whole | awk '/Build ID/ { print $3 }'); mkdir -p store/.build-id/${id::2} "
       "&&"
       "objcopy --only-keep-debug whole store/.build-id/${id::2}/${id:2}.debug && strip whole -o "
       "bare");
    whet_symbolizer_options options = WHET_SYMBOLIZER_OPTIONS_INIT;
    for (size_t found = 0; found < 2; found++, options.debug_dir = "store") {
        whet_error err;
        whet_frames frames;
        whet_symbolizer *s = whet_symbolizer_open("bare", &options, &err);
        CHECK_OK(s && whet_symbolizer_lookup(s, nm_address("whole", "ring"), &frames, &err));
        assert_int_equal(frames.count, found);
        CHECK(!found ||
              (bytes_is(frames.items->function, "ring") && frames.items->start_line == 30));
        whet_symbolizer_close(s);
    }
}

static whet_status status_of_opening(const whet_symbolizer_options *options)
{
    whet_error err;
    whet_symbolizer *s = whet_symbolizer_open("shop", options, &err);
    whet_status status = s ? WHET_OK : err.status;
    whet_symbolizer_close(s);
    return status;
}

TEST(options_may_be_of_an_older_or_a_newer_version)
{
    build_subject("shop", "clang++-22 -O2 -g");
    struct {
        whet_symbolizer_options known;
        uint64_t later;
    } options = {.known.size = sizeof options};
    assert_int_equal(status_of_opening(&options.known), WHET_OK);
    options.later = 1;
    assert_int_equal(status_of_opening(&options.known), WHET_UNSUPPORTED);
    options.known = (whet_symbolizer_options){.size = sizeof options.known, .flags = 1U << 31};
    assert_int_equal(status_of_opening(&options.known), WHET_UNSUPPORTED);
    options.known.size = offsetof(whet_symbolizer_options, threads);
    assert_int_equal(status_of_opening(&options.known), WHET_OK);
    options.known.size = 0;
    assert_int_equal(status_of_opening(&options.known), WHET_MALFORMED);
}
