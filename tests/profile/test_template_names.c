/* SPDX-License-Identifier: MIT
 * Names that are spelled from debug info are those that the demangler gives GCC's symbols. */
#include "support/support.h"

static char *names(const char *compiler, const char *pattern)
{
    sh("%s -std=c++17 -g -fno-optimize-sibling-calls $FIXTURES/template_names.cpp -o program; "
       "whet record -F 4000 ./program",
       compiler);
    return sh("whet report --json | jq -r '.rows[].function' | grep '%s' | LC_ALL=C sort", pattern);
}

TEST(an_inlined_generic_lambda_has_the_name_of_its_symbol)
{
    char *called = names("g++ -O0", "lambda");
    CHECK_CONTAINS(called, "{lambda(auto:1 const&, auto:2 const&)#");
    assert_string_equal(names("g++ -O2 -fno-ipa-icf", "lambda"), called);
}

TEST(clangs_symbols_of_constrained_templates_are_named_as_gccs_are)
{
    const char *expected = "text::put<char, 0ul>\ntext::put<unsigned long, 0ul>\n";
    assert_string_equal(names("g++ -O0", "put[<I]"), expected);
    assert_string_equal(names("clang++-22 -O0", "put[<I]"), expected);
    assert_string_equal(names("clang++-22 -O2", "put[<I]"), expected);
}
