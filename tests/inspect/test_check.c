/* SPDX-License-Identifier: MIT
 * whet check, on programs that are built to have each gap. */
#include "support/support.h"

static char *gaps(const char *arguments)
{
    return sh("whet check --json %s | jq -j '[to_entries[] | select(.value | .remedy?) | .key] | "
              "join(\" \")'",
              arguments);
}

static void build(const char *compiler)
{
    sh("%s -D_GNU_SOURCE -pthread $FIXTURES/workload.c -o app", compiler);
}

TEST(the_flags_that_it_names_close_every_gap)
{
    const char *const compilers[] = {"gcc", "clang-22"};
    for (size_t i = 0; i < COUNT_OF(compilers); i++) {
        char *bare =
            text("%s -O2 -fno-asynchronous-unwind-tables -Wl,--build-id=none", compilers[i]);
        build(bare);
        assert_string_equal(gaps("app"), text("build_id debug_info line_tables cfi frame_pointers "
                                              "discriminators %srelocations",
                                              i ? "probes " : ""));
        char *flags = sh("whet check --json app | jq -r '.[].remedy? // empty' | "
                         "grep -oE ' -[fgOW][^ ]*' | tr -d '\\n' | sed 's/, / /g'");
        build(text("%s %s", bare, flags));
        assert_string_equal(gaps("app"), "");
        char *shown = sh("whet check app");
        CHECK_CONTAINS(shown, "Profiling:  whole stacks, with names and lines\n"
                              "Sample PGO: ready\nBOLT:       ready\n");
        CHECK_CONTAINS(shown, sh("readelf -n app | awk '/Build ID/ { print $3 }'"));
    }
}

TEST(shares_are_those_of_a_library_that_is_built_in_parts)
{
    sh("part() { for i in $(seq $2); do echo \"void g(void); int $1$i(void) { g(); return $i; }\"; "
       "done | gcc -O2 -fPIC -c -xc - -o $1.o \"${@:3}\"; }; "
       "part a 10 -g -fno-omit-frame-pointer; part b 20 -g; "
       "part c 40 -fno-asynchronous-unwind-tables -fno-omit-frame-pointer; "
       "gcc -shared -nostdlib a.o b.o c.o -o parts.so");
    assert_string_equal(sh("whet check --json parts.so | "
                           "jq -c '[.line_tables, .cfi, .frame_pointers] | map([.count, .of])'"),
                        "[[30,70],[30,70],[50,70]]\n");
}

TEST(the_verdict_follows_the_program_s_own_code)
{
    build("gcc -O2 -g -static");
    char *shown = sh("whet check app");
    CHECK_CONTAINS(shown, "part Line tables");
    CHECK_CONTAINS(shown, "Sample PGO: ready");
    const char *const linking[] = {"-static", "-s"};
    for (size_t i = 0; i < COUNT_OF(linking); i++) {
        build(text("gcc -O2 -fno-asynchronous-unwind-tables %s", linking[i]));
        CHECK_CONTAINS(sh("whet check app"), "perhaps truncated");
    }
    CHECK_CONTAINS(sh("echo 'int main(void) {}' | gcc -O2 -g -xc - && whet check a.out"),
                   "ok   Line tables");
}

TEST(it_says_where_the_debug_file_is)
{
    build("gcc -O2 -g");
    sh("objcopy --only-keep-debug app app.debug && strip app && "
       "objcopy --add-gnu-debuglink app.debug app");
    CHECK_CONTAINS(sh("whet check --json app | jq -r .debug_info.found"), "app.debug\n");
    CHECK_CONTAINS(sh("whet check app"), "in the debug file");
    CHECK_CONTAINS(attempt("whet check app.debug").err, "not a program");
    char *shown = sh("mv app.debug elsewhere && whet check app");
    CHECK_CONTAINS(shown, "app.debug was not found");
    CHECK_CONTAINS(shown, "whole stacks, without names");
}

TEST(rust_and_go_get_flags_of_their_own)
{
    CHECK_CONTAINS(sh("rustc -O $FIXTURES/shares.rs -o app && whet check app"),
                   "-C link-arg=-Wl,--emit-relocs");
    CHECK_CONTAINS(sh("whet check app"), "Sample PGO: not ready");
    CHECK_CONTAINS(sh("rustc -O -g $FIXTURES/shares.rs -o app && whet check app"),
                   "with names and lines");
    char *shown = sh("go build -o app $FIXTURES/shares.go && whet check app");
    CHECK_CONTAINS(shown, "built by Go");
    CHECK_CONTAINS(sh("go build -ldflags='-s -w' -o bare $FIXTURES/shares.go && whet check bare"),
                   "whole stacks, with names and lines");
    CHECK_CONTAINS(shown, "Sample PGO: ready");
    CHECK_LACKS(shown, "-f");
}

TEST(other_files_are_refused)
{
    struct outcome run = attempt("echo text >notes && whet check notes");
    assert_int_equal(run.status, 1);
    CHECK_CONTAINS(run.err, "notes");
    CHECK_CONTAINS(attempt("gcc -c -xc /dev/null -o e.o && whet check e.o").err, "not a program");
}
