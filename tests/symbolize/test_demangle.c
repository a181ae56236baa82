/* SPDX-License-Identifier: MIT
 * Demangling, against c++filt and on names whose answers are known. */
#include "support/support.h"
#include "symbolize/names/demangle.h"

static const char *demangled(const char *name)
{
    static byte_buffer scratch;
    whet_error err;
    whet_bytes out;
    CHECK_OK(demangle(bytes_of(name), &scratch, &out, &err));
    return text("%.*s", BYTES(out));
}

static char *standard_library_names(void)
{
    return sh("nm -D --without-symbol-versions \"$(g++ -print-file-name=libstdc++.so)\" | "
              "awk '$2 ~ /^[TW]$/ { print $3 }' | tee names");
}

TEST(the_standard_library_matches_cxxfilt)
{
    char *names = standard_library_names(), *wanted = sh("c++filt -p -i <names");
    size_t count = 0;
    for (char *name; (name = next_line(&names)); count++)
        assert_string_equal(demangled(name), next_line(&wanted));
    CHECK(count > 3000);
}

/* Cutting at the first parenthesis would spoil the first three. */
TEST(only_the_argument_list_and_hash_are_dropped)
{
    const char *const cases[][2] = {
        {"_ZNKSt8functionIFviEEclEi", "std::function<void (int)>::operator()"},
        {"_ZN12_GLOBAL__N_14callEi", "(anonymous namespace)::call"},
        {"_ZZ3runiENKUliE_clEi", "run(int)::{lambda(int)#1}::operator()"},
        {"_Z3maxIiET_S0_S0_", "max<int>"},
        {"_Z4workv.cold", "work"},
        {"_Znwm@plt", "operator new@plt"},
        {"_ZN4core3fmt5write17h0123456789abcdefE", "core::fmt::write"},
        {"_ZN4core3fmt5write17h0123456789abcdefE.llvm.123", "core::fmt::write"},
        {"_RNvNtCs1234_7mycrate3foo3bar", "mycrate::foo::bar"},
        {"main.(*circle).area", "main.(*circle).area"},
        {"i", "i"},
        {"_Zebra", "_Zebra"},
        {"_Run", "_Run"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++)
        assert_string_equal(demangled(cases[i][0]), cases[i][1]);
}

static const char *repeated(const char *piece, int count)
{
    return sh("printf '%s%%.0s' $(seq %d)", piece, count);
}

TEST(long_names_are_demangled_up_to_the_limits)
{
    assert_string_equal(demangled(text("_ZN%s1fEv", repeated("9namespace", 300))),
                        text("%sf", repeated("namespace::", 300)));
    const char *const nested[][2] = {{"_Z1fI", "P"}, {"_Z1fI", "1aI"}, {"_Z", "Z"}, {"_R", "I"}};
    for (size_t i = 0; i < COUNT_OF(nested); i++) {
        int count = (DEMANGLE_MAX_INPUT - 8) / (int)strlen(nested[i][1]);
        for (int excess = 0; excess <= 8; excess += 8) {
            const char *name = text("%s%siE", nested[i][0], repeated(nested[i][1], count + excess));
            assert_string_equal(demangled(name), name);
        }
    }
    /* Each argument is a pair of the one before, so the text doubles 35 times. */
    const char *doubling = "_Z1fI1pIiiE";
    for (const char *digit = "123456789ABCDEFGHIJKLMNOPQRSTUVWXYZ"; *digit; digit++) {
        doubling = text("%sS0_IS%c_S%c_E", doubling, *digit, *digit);
        if (*digit == '1')
            assert_string_equal(demangled(text("%sEvv", doubling)),
                                "f<p<int, int>, p<p<int, int>, p<int, int> > >");
    }
    doubling = text("%sEvv", doubling);
    assert_string_equal(demangled(doubling), doubling);
}

TEST(damaged_names_still_give_a_name)
{
    uint64_t seed = 5;
    char *names = standard_library_names();
    for (char *name; (name = next_line(&names));) {
        size_t size = strlen(name);
        for (int i = 0; i < 4; i++) {
            name[random_below(&seed, size)] = name[random_below(&seed, size)];
            CHECK(*demangled(name));
        }
    }
}
