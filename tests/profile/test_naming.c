/* SPDX-License-Identifier: MIT
 * The names of a binary's functions, when every address of its code has a sample or only one has.
 * The programs are built so that the definitions are known, and c++filt spells them. */
#include <stdio.h>
#include <stdlib.h>

#include "profile/frame.h"
#include "profile/names/naming.h"
#include "profile/symbolize.h"
#include "support/elf_tools.h"

static const struct elf_search nowhere;

/* With a symbol, only its first address is sampled. */
static struct profile *sample(const char *path, const char *symbol)
{
    whet_error err;
    struct profile_mapping mapping = {.kind = PROFILE_FILE, .build_id = readelf_build_id(path)};
    struct profile *profile = profile_open(&err);
    uint32_t id, location;
    CHECK_OK(profile && strings_intern(&profile->strings, bytes_of(path), &mapping.path, &err) &&
             profile_intern_mapping(profile, &mapping, &id, &err));
    char *rest = sh("objdump -h %s | awk '$2 == \".text\" { print $3, $6 }'", path);
    uint64_t size = strtoull(rest, &rest, 16), start = strtoull(rest, NULL, 16);
    if (symbol) {
        start = objdump_offset(path, symbol);
        size = 1;
    }
    for (uint64_t i = 0; i < size; i++)
        CHECK_OK(profile_intern_address(profile, id, start + i, &location, &err));
    CHECK_OK(profile_symbolize(profile, &nowhere, true, NULL, NULL, &err));
    return profile;
}

/* Closes the profile, and returns its distinct names that match, sorted. */
static char *list(struct profile *profile, const char *pattern)
{
    FILE *file = fopen("names", "w");
    CHECK(file);
    for (size_t i = 0; i < profile->frames.count; i++) {
        uint32_t name = profile->functions.data[profile->frames.data[i].function].name;
        fprintf(file, "%.*s\n", BYTES(profile_string(profile, name)));
    }
    CHECK(fclose(file) == 0);
    profile_close(profile);
    return sh("grep -E '%s' names | LC_ALL=C sort -u", pattern);
}

static char *names_at(const char *path, const char *symbol, const char *pattern)
{
    whet_error err;
    struct profile *profile = sample(path, symbol);
    CHECK_OK(profiles_name_functions(&profile, 1, &err));
    return list(profile, pattern);
}

static char *names(const char *path, const char *pattern)
{
    return names_at(path, NULL, pattern);
}

/* The names that both get when they are compared. */
static char *shared_names(const char *first, const char *second, const char *pattern)
{
    whet_error err;
    struct profile *profiles[] = {sample(first, NULL), sample(second, NULL)};
    CHECK_OK(profiles_name_functions(profiles, 2, &err));
    char *found = list(profiles[0], pattern);
    assert_string_equal(list(profiles[1], pattern), found);
    return found;
}

#define CXX_NAMES "codec|pack|Box|Visitor|apply|operator"

TEST(cxx_functions_have_their_symbols_names_with_or_without_symbols)
{
    sh("g++ -O0 $FIXTURES/namesakes.cpp -o plain");
    /* All that c++filt says but for return types, and for arguments where there is no overload. */
    char *expected = sh("nm plain | awk '$2 ~ /[tW]/ { print $3 }' >symbols; "
                        "overloaded='encode|pack|1ul>::get'; "
                        "{ c++filt <symbols | grep -E \"$overloaded\"; "
                        "c++filt -p <symbols | grep -Ev \"$overloaded\"; } | "
                        "grep -E '" CXX_NAMES "' | LC_ALL=C sort -u");
    CHECK_CONTAINS(expected, "(anonymous namespace)::Box<unsigned long, 1ul>::get() const &\n");
    CHECK_CONTAINS(expected, "\napply<run(int)::{lambda(int)#2}>\n");
    CHECK_CONTAINS(expected, "\ncodec::alone\n");
    const char *const builds[] = {
        "-O0",
        "-O2 -g",
        "-O2 -g -DINLINED",
        "-O2 -gdwarf-4 -DINLINED",
        "-O2 -g -DINLINED -gsplit-dwarf",
        "-O2 -g -DINLINED -flto",
    };
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("g++ %s $FIXTURES/namesakes.cpp -o built", builds[i]);
        assert_string_equal(names("built", CXX_NAMES), expected);
    }
    sh("g++ -O2 -g -DINLINED $FIXTURES/namesakes.cpp -o one; cp one two; dwz -m common one two");
    assert_string_equal(names("one", CXX_NAMES), expected);

    sh("clang++-22 -O0 $FIXTURES/namesakes.cpp -o plain");
    sh("clang++-22 -O2 -g -DINLINED $FIXTURES/namesakes.cpp -o built");
    expected = names("plain", CXX_NAMES);
    CHECK_CONTAINS(expected, "\nrun(int)::$_1::operator()\n");
    assert_string_equal(names("built", CXX_NAMES), expected);
}

TEST(inlined_functions_without_a_scope_have_their_file)
{
    const char *const builds[] = {"g++ -g1", "clang++-22 -gline-tables-only"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("%s -O2 -DINLINED $FIXTURES/namesakes.cpp -o built", builds[i]);
        assert_string_equal(names("built", "^pack|^visit"), "pack [namesakes.cpp#1]\n"
                                                            "pack [namesakes.cpp#2]\n"
                                                            "visit [namesakes.cpp]\n");
    }
}

TEST(lines_that_happened_to_be_sampled_do_not_split_a_function)
{
    write_file("in.cc", bytes_of("volatile long sink;\n"
                                 "static void put(bool early) {\n"
                                 "    if (early) sink = 1;\n"
                                 "    else sink = 2;\n"
                                 "}\n"
                                 "extern \"C\" void first() { put(true); }\n"
                                 "int main() { put(false); }\n"));
    sh("clang++-22 -O2 -gline-tables-only in.cc -o lines");
    whet_error err;
    struct profile *profiles[] = {sample("lines", "first"), sample("lines", "main")};
    CHECK_OK(profiles_name_functions(profiles, 2, &err));
    assert_string_equal(list(profiles[0], "put"), "put [in.cc]\n");
    assert_string_equal(list(profiles[1], "put"), "put [in.cc]\n");
}

/* How many addresses have a frame of `name` inlined right into another. */
static size_t count_nested(const struct profile *profile, const char *name)
{
    size_t count = 0;
    for (size_t i = 0; i < profile->locations.count; i++) {
        const struct profile_location *location = &profile->locations.data[i];
        for (uint32_t depth = 1; depth < location->frame_count; depth++)
            count += bytes_is(frame_at(profile, location, depth - 1).name, name) &&
                     bytes_is(frame_at(profile, location, depth).name, name);
    }
    return count;
}

TEST(a_part_that_is_inlined_again_is_no_recursion_but_an_inlined_call_is)
{
    write_file(
        "in.c",
        bytes_of(
            "#include <stdio.h>\n"
            "volatile int sink;\n"
            "void report(int n) {\n"
            "    if (__builtin_expect(!n, 1)) return;\n"
            "    puts(\"a\"), printf(\"%d\", n), puts(\"b\"), printf(\"%d\", sink);\n"
            "    puts(\"c\"), printf(\"%d\", sink);\n"
            "}\n"
            "void (*volatile kept)(int) = report;\n"
            "static inline int walk(int n) { return n < 2 ? sink : walk(n - 1) + walk(n - 2); }\n"
            "int main(int n, char **v) { return walk(n); }\n"));
    sh("gcc -O2 -g in.c -o split");
    whet_error err;
    struct profile *profile = sample("split", NULL);
    CHECK_OK(profiles_name_functions(&profile, 1, &err));
    size_t recursions = count_nested(profile, "walk");
    CHECK(recursions > 0 && count_nested(profile, "report") > 0);
    CHECK_OK(profile_join_parts(profile, &err));
    assert_int_equal(count_nested(profile, "report"), 0);
    assert_int_equal(count_nested(profile, "walk"), recursions);
    profile_close(profile);
}

TEST(damaged_entries_leave_every_address_a_name)
{
    sh("g++ -O2 -g -DINLINED $FIXTURES/namesakes.cpp -o sound");
    char *rest = sh("objdump -h sound | awk '$2 == \".debug_info\" { print $3, $6 }'");
    uint64_t size = strtoull(rest, &rest, 16), start = strtoull(rest, NULL, 16), seed = 7;
    for (int round = 0; round < 60; round++) {
        whet_bytes image = read_file("sound");
        for (int i = 0; i <= round % 8; i++)
            ((uint8_t *)image.data)[start + random_below(&seed, size)] =
                (uint8_t)random_next(&seed);
        write_file("damaged", image);
        CHECK_CONTAINS(names("damaged", "."), "_start\n");
    }
}

TEST(a_name_does_not_depend_on_what_else_was_sampled)
{
    sh("g++ -O0 $FIXTURES/namesakes.cpp -o plain");
    assert_string_equal(names_at("plain", "_ZN5codec6encodeEl", "."), "codec::encode(long)\n");
    assert_string_equal(names_at("plain", "_ZNKR12_GLOBAL__N_13BoxImLm1EE3getEv", "."),
                        "(anonymous namespace)::Box<unsigned long, 1ul>::get() const &\n");
    write_file("in.cc", bytes_of("volatile long sink;\n"
                                 "LINKAGE void put(int) { sink = 1; }\n"
                                 "LINKAGE void put(long) { sink = 2; }\n"
                                 "extern \"C\" void first() { put(1); }\n"
                                 "int main() { put(1L); }\n"));
    const char *const builds[] = {"g++ -DLINKAGE=inline", "g++ -DLINKAGE=static",
                                  "clang++-22 -DLINKAGE=inline"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("%s -O2 -g -fcf-protection=none in.cc -o inlined", builds[i]);
        assert_string_equal(names_at("inlined", "first", "put"), "put(int)\n");
    }
}

/* Four functions named flush, and one named shared that each unit has a copy of. */
static void write_statics(const char *folder, const char *heading)
{
    sh("mkdir -p %s/in %s/out", folder, folder);
    write_file(text("%s/shared.h", folder),
               bytes_of("extern volatile int sink;\n"
                        "#define KEPT __attribute__((noinline))\n"
                        "KEPT static void shared(int n) { sink = n; }\n"));
    const char *const units[][3] = {{"in/util.c", "../", "reading"},
                                    {"out/util.c", "../in/../", "writing"},
                                    {"log.c", "", "logging"}};
    for (size_t i = 0; i < COUNT_OF(units); i++)
        write_file(text("%s/%s", folder, units[i][0]),
                   bytes_of(text("%s#include \"%sshared.h\"\n"
                                 "KEPT static void flush(int n, int k) { while (n--) sink += k; }\n"
                                 "void %s(int n) { flush(n, %zu); shared(n); }\n",
                                 heading, units[i][1], units[i][2], i + 2)));
    write_file(
        text("%s/main.c", folder),
        bytes_of("#include <stdlib.h>\n"
                 "volatile int sink;\n"
                 "void reading(int), writing(int), logging(int);\n"
                 "__attribute__((noinline)) void flush(int n) { if (n > 9) abort(); }\n"
                 "int main(int n, char **v) { flush(n), reading(n), writing(n), logging(n); }\n"));
}

#define UNITS "main.c in/util.c out/util.c log.c"
#define WITH_FOLDERS "flush\nflush [in/util.c]\nflush [log.c]\nflush [out/util.c]\n"

TEST(statics_have_as_much_of_their_path_as_differs)
{
    write_statics("old", "");
    const char *const builds[] = {"gcc -O0 -g", "gcc -O3 -g", "gcc -O2 -g -flto -fno-ipa-icf",
                                  "clang-22 -O2 -g -funique-internal-linkage-names",
                                  "clang-22 -O2 -g -flto=thin -fuse-ld=lld"};
    for (size_t i = 0; i < COUNT_OF(builds); i++) {
        sh("cd old; %s " UNITS " -o app", builds[i]);
        assert_string_equal(names("old/app", "flush|shared"), WITH_FOLDERS "shared\n");
    }
    write_statics("moved/new", "\n\n\n");
    sh("cd moved/new; gcc -O3 -g " UNITS " -o renamed");
    assert_string_equal(shared_names("old/app", "moved/new/renamed", "flush"), WITH_FOLDERS);
}

TEST(statics_without_debug_info_have_the_file_of_their_symbol)
{
    write_statics("src", "");
    const char *const expected = "flush\nflush [log.c]\nflush [util.c#1]\nflush [util.c#2]\n";
    sh("cd src; gcc -O0 " UNITS " -o plain; gcc -O3 " UNITS " -o cloned; nm cloned >symbols");
    CHECK_CONTAINS(sh("cat src/symbols"), " flush.constprop.0");
    CHECK_CONTAINS(sh("cat src/symbols"), " flush.cold");
    assert_string_equal(names("src/plain", "flush"), expected);
    assert_string_equal(names("src/cloned", "flush"), expected);
    assert_string_equal(names_at("src/cloned", "flush.cold", "flush"), "flush\n");
    sh("cd src; gcc -O3 log.c in/util.c -shared -fPIC -o two");
    assert_string_equal(names_at("src/two", "flush.constprop.0", "flush"), "flush [log.c]\n");
}

#define RUSTC "rustc --crate-name app $FIXTURES/namesakes.rs -C opt-level=1 "

TEST(rust_closures_and_instances_differ_by_what_outlasts_a_build)
{
    const char *const pattern = "^app::(main::|weigh|alone)";
    sh(RUSTC "-g -o one; " RUSTC "-g -C metadata=other -o two");
    const char *expected = "app::alone\napp::main::{{closure}}#0\napp::main::{{closure}}#1\n"
                           "app::weigh<u32>\napp::weigh<u8>\n";
    assert_string_equal(shared_names("one", "two", pattern), expected);

    sh(RUSTC "-C symbol-mangling-version=v0 -o v0");
    assert_string_equal(names("v0", pattern),
                        "app::alone::<u16>\napp::main::{closure#0}\napp::main::{closure#1}\n"
                        "app::weigh::<u32>\napp::weigh::<u8>\n");

    sh(RUSTC "-C strip=debuginfo -o bare; " RUSTC "-C strip=debuginfo -C metadata=other -o other");
    assert_string_equal(names("bare", "^app::weigh"),
                        sh("nm bare | sed -n 's/.*5weigh17h\\(.\\{8\\}\\).*/app::weigh [#\\1]/p' | "
                           "LC_ALL=C sort"));
    expected = "app::alone\napp::main::{{closure}}\napp::weigh\n";
    assert_string_equal(shared_names("bare", "other", pattern), expected);
    assert_string_equal(shared_names("one", "other", pattern), expected);

    sh(RUSTC "-C debuginfo=line-tables-only -o lines");
    assert_string_equal(names("lines", "^next "), "next [namesakes.rs#1]\nnext [namesakes.rs#2]\n");
}

TEST(go_names_stay_as_its_compiler_needs_them)
{
    write_file("main.go",
               bytes_of("package main\n"
                        "//go:noinline\nfunc cold() { println(1) }\n"
                        "//go:noinline\nfunc pick[T any](v T) T { println(2); return v }\n"
                        "var calls = []func(){func() { cold() }, func() { pick(1) }}\n"
                        "func main() { calls[0](); calls[1](); pick(\"\") }\n"));
    const char *const flags[] = {"", "-w"};
    for (size_t i = 0; i < COUNT_OF(flags); i++) {
        sh("go build -gcflags=-l -ldflags='%s' -o app main.go", flags[i]);
        assert_string_equal(names("app", "^main\\.| \\[.*\\.(go|s)"),
                            sh("go tool nm app | awk '$2 == \"T\" && $3 ~ /^main\\./ { print $3 }' "
                               "| LC_ALL=C sort"));
    }
}
