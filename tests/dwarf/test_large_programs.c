/* SPDX-License-Identifier: MIT
 * Frames agree with llvm-symbolizer's at seeded samples of the addresses of large programs. */
#include <stdlib.h>

#include "support/source_frames.h"

static const char python[] = "/usr/bin/python3.11d";

TEST(python_agrees)
{
    CHECK_CONTAINS(check_against_llvm(python, code_addresses(python, 5000)),
                   "_PyEval_EvalFrameDefault|");
}

/* Whether two descriptions differ only in naming the function by two symbols of one address. */
static bool are_aliases(const char *symbols, const char *a, const char *b)
{
    const char *frames[] = {a, b}, *addresses[2], *places[2];
    for (size_t i = 0; i < 2; i++) {
        int size = (int)strcspn(frames[i], "|");
        const char *name = strstr(symbols, text("\n%.*s ", size, frames[i]));
        if (!name)
            return false;
        addresses[i] = name + size + strlen("\n T ");
        places[i] = strchr(frames[i] + size + 1, '|');
    }
    return strtoull(addresses[0], NULL, 16) == strtoull(addresses[1], NULL, 16) &&
           strcmp(places[0], places[1]) == 0;
}

/* The assembler writes an entry for each name of a function. We give the first, LLVM the last. */
TEST(the_debug_file_of_libc_agrees)
{
    char *path =
        sh("readelf -n $(gcc -print-file-name=libc.so.6) | "
           "sed -n 's,.*Build ID: \\(..\\)\\(.*\\),/usr/lib/debug/.build-id/\\1/\\2.debug,p'"
           " | tr -d '\\n'");
    const char *symbols = sh("echo; llvm-nm-22 -P %s | sed 's/@[^ ]*//'", path);
    struct address_list addresses = code_addresses(path, 5000);
    char **got = describe_addresses(path, addresses, 2, NULL);
    char **want = describe_with_llvm(path, addresses);
    assert_string_equal(take_warnings(), "");
    size_t known = 0;
    for (size_t i = 0; i < addresses.count; i++) {
        if (strcmp(got[i], want[i]) != 0 && !are_aliases(symbols, got[i], want[i]))
            FAIL("%#" PRIx64 ": got %s, want %s", addresses.items[i], got[i], want[i]);
        known += *got[i] != 0;
    }
    CHECK(known > addresses.count * 9 / 10);
}

TEST(rust_agrees)
{
    sh("rustc -g -O $FIXTURES/inline_words.rs -o words");
    CHECK_CONTAINS(check_against_llvm("words", code_addresses("words", 3000)), "weight|_");
}

TEST(go_agrees)
{
    sh("go build -o sums $FIXTURES/inline_sums.go");
    CHECK_CONTAINS(check_against_llvm("sums", code_addresses("sums", 4000)), "runtime.mallocgc");
    CHECK_CONTAINS(check_against_llvm("sums", function_addresses("sums", "main.sum")),
                   "\nmain.square|");
}

/* Skipping and stopping early must not let an answer depend on what else was asked. */
TEST(answers_depend_on_neither_the_workers_nor_the_batch)
{
    struct address_list all = code_addresses(python, 3000);
    struct dwarf_counters alone, shared;
    char **want = describe_addresses(python, all, 1, &alone);
    char **got = describe_addresses(python, all, 5, &shared);
    assert_memory_equal(&alone, &shared, sizeof alone);
    for (size_t i = 0; i < all.count; i++)
        assert_string_equal(got[i], want[i]);
    for (size_t i = 0; i < all.count; i += 20) {
        struct address_list one = {&all.items[i], 1};
        assert_string_equal(describe_addresses(python, one, 1, NULL)[0], want[i]);
    }
}
