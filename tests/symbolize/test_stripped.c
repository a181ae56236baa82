/* SPDX-License-Identifier: MIT
 * Names in stripped binaries: Go's own tables against the DWARF of the same build, and the ranges
 * of CFI against the symbols that stripping removed. */
#include <stdlib.h>

#include "support/stacks.h"

/* Every 13th instruction of the program's own package and of a few others. */
#define ADDRESSES                                                                                  \
    "objdump -d --no-show-raw-insn full | awk '/^[0-9a-f]+ </ { is_ours = "                        \
    "/[<\\/](main|sort|slices|strconv)\\./ } "                                                     \
    "is_ours && /^ +[0-9a-f]+:/ && !/int3/ && ++n %% 13 == 0 { sub(\":\", \"\"); print \"0x\" $1 " \
    "}' >addresses; "

static void compare(const char *go, const char *flags)
{
    sh("cp $FIXTURES/sorted_sums.go main.go; %s build %s -o full main.go; strip full -o "
       "stripped; " ADDRESSES
       "llvm-addr2line-22 -afi -e full <addresses | sed 's/ (discrim.*//; s,^./<,<,' >wanted; "
       "whet addr2line -afi -e stripped <addresses >found",
       go, flags);
    CHECK(strtol(sh("wc -l <addresses"), NULL, 10) > 120);
    assert_string_equal(
        sh("diff <(sed 's/^0x0*/0x/' wanted) <(sed 's/^0x0*/0x/' found) | head -n 20 || :"), "");
}

TEST(go_tables_give_the_names_lines_and_inlined_calls_of_dwarf)
{
    compare("go", "");
    compare("go", "-buildmode=pie");
    compare("go", "-ldflags=-linkmode=external");
    compare("/usr/lib/go-1.19/bin/go", "");
}

TEST(functions_without_symbols_are_told_apart_by_their_cfi)
{
    sh("gcc -O2 $FIXTURES/documented.c -o full; strip full -o app; whet record -q -- ./app");
    const char *name = text("[app+0x%lx]", strtoul(sh("nm full | grep ' t memcpy'"), NULL, 16));
    CHECK_CONTAINS(sh("whet report --limit 1"), name);
    CHECK_CONTAINS(attempt("whet report").err, "in app, which has no symbols");
    CHECK_SHARE(folded("--focus '^\\[app\\]$'"), "app\\+0x", 100, 100);
    sh("mv perf.data old.data; whet record -q -- ./app");
    CHECK_CONTAINS(sh("whet diff old.data perf.data"), name);
    sh("gcc -O1 -s $FIXTURES/documented.c -o app; whet record -q -- ./app");
    CHECK_LACKS(sh("whet diff old.data perf.data"), "[app+0x");
}
