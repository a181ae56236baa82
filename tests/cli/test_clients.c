/* SPDX-License-Identifier: MIT
 * The stand-ins as other programs drive them. */
#include <stdlib.h>

#include "support/dropins.h"
#include "support/elf_tools.h"

/* Makes a folder whose `tool` is ours, and leaves the file "started" when it runs. */
static void watch(const char *folder, const char *tool)
{
    link_dropins();
    sh("rm -f started; mkdir -p %s && cd %s &&"
       "printf '#!/bin/sh\\n: > ~/started\\nexec ~/ours/%s \"$@\"\\n' > %s && chmod +x %s",
       folder, folder, tool, tool, tool);
}

TEST(a_reply_comes_before_the_next_request_is_sent)
{
    link_dropins();
    build_subject("shop", "g++ -O2 -g");
    static const char *const tools[] = {"addr2line -fp", "llvm-addr2line -fp",
                                        "llvm-symbolizer -p --output-style=GNU"};
    /* The first write ends in half a request, which must neither be answered nor hold up a reply.
     */
    for (size_t i = 0; i < COUNT_OF(tools); i++)
        assert_string_equal(sh("coproc ours/%s -e shop\n"
                               "for part in 'ring\\nma' 'in\\n' ',\\n' 'ring\\n'; do"
                               "  printf $part >&${COPROC[1]};"
                               "  read -rt 20 name _ <&${COPROC[0]} || exit; echo \"$name\"; done",
                               tools[i]),
                            "ring\nmain\n??\nring\n");
}

TEST(waiting_requests_are_answered_together_and_as_they_are_alone)
{
    link_dropins();
    build_subject("shop", "g++ -O2 -g");
    list_subject_addresses("shop", "addresses");
    sh("shuf -rn 300 --random-source=shop addresses > shuffled");
    static const char *const tools[] = {"addr2line -fiCp", "llvm-symbolizer --output-style=JSON"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        char *alone = sh("coproc ours/%s -e shop\n"
                         "while read -r address; do echo $address >&${COPROC[1]};"
                         "  echo , >&${COPROC[1]};"
                         "  while read -rt 20 reply <&${COPROC[0]} || exit;"
                         "    [[ $reply != *[?][?]* && $reply != *SymName* ]]; do"
                         "    echo \"$reply\"; done; done < shuffled",
                         tools[i]);
        assert_string_equal(sh("strace -o calls -e trace=write -E ASAN_OPTIONS=detect_leaks=0 "
                               "ours/%s -e shop < shuffled | sed 's/^ //'",
                               tools[i]),
                            alone);
        assert_in_range(strtoul(sh("grep -c '^write(1,' calls"), NULL, 10), 1, 20);
    }
}

TEST(perf_script_shows_the_same_lines_and_inlined_calls)
{
    watch("for-perf", "addr2line");
    sh("echo '#include \"inline_chain.h\"\nvolatile unsigned chain_sink;\n"
       "int main(void) { for (unsigned i = 0; i < 9999999; i++) chain_other(0); }' > spin.c &&"
       "gcc -O2 -g -I $FIXTURES spin.c $FIXTURES/inline_chain_other.c -o spin &&"
       "perf record -q --call-graph dwarf -e cpu-clock:u -F 5000 ./spin");
    /* The model gives a function of the C library the wrong file. */
    const char *script = "perf script -F ip,sym,srcline --inline --dsos spin | grep -v libc";
    char *ours = sh("PATH=$HOME/for-perf:$PATH timeout 60 %s && test -e started", script);
    CHECK_CONTAINS(ours, "chain_leaf\n  inline_chain.h:");
    CHECK_CONTAINS(ours, "(inlined)");
    assert_string_equal(ours, sh("%s", script));
}

TEST(address_sanitizer_reports_the_same_stacks)
{
    build_subject("checked", "clang++-22 -O1 -gdwarf-4 -fsanitize=address");
    static const char *const tools[] = {"llvm-symbolizer", "addr2line"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        char *report =
            check_as_model("ASAN_SYMBOLIZER_PATH=$(command -v %s) timeout 60 ./checked 1 "
                           "2>&1 | sed -nE 's/^ +(#[0-9]+) 0x[0-9a-f]+ (.*shop)/\\1 \\2/p'",
                           tools[i]);
        CHECK_CONTAINS(report, "#0 in shop::Till::peek(int const*, int) const ");
        CHECK_CONTAINS(report, "#1 in shop::Till::total(int const*, int) const ");
        CHECK_CONTAINS(report, "shop.cpp:17");
    }
}

/* `go tool pprof` is this program with a reader of binaries built in, so it runs no symbolizer. */
TEST(pprof_shows_the_same_profile)
{
    sh("GO111MODULE=off GOPATH=/usr/share/gocode CGO_ENABLED=0 go build github.com/google/pprof");
    build_subject("fixed", "clang++-22 -O2 -gdwarf-4 -no-pie");
    list_subject_addresses("fixed", "addresses");
    /* The text form of a profile of contention has addresses and no names. */
    sh("{ echo '--- contentionz 1 ---'; sed 's/^/1 1 @ /' addresses; echo '--- Memory map: ---';"
       "  echo \"00400000-00500000 r-xp 00000000 00:00 0 $PWD/fixed\"; } > profile");
    static const char *const tools[] = {"llvm-symbolizer", "addr2line"};
    for (size_t i = 0; i < COUNT_OF(tools); i++) {
        /* It prefers llvm-symbolizer, so PATH must have only the tool in question. */
        char *folder = text("pprof-%s", tools[i]);
        watch(folder, tools[i]);
        const char *top = "-symbolize=local -top -lines -nodefraction=0 fixed profile";
        char *ours = sh("PATH=$HOME/%s ./pprof %s && test -e started", folder, top);
        CHECK_CONTAINS(ours, "shop::Till::peek ");
        CHECK_CONTAINS(ours, "shop.cpp:17");
        sh("ln -sf ../model/%s %s", tools[i], folder);
        assert_string_equal(ours, sh("PATH=$HOME/%s ./pprof %s", folder, top));
    }
}
