/* SPDX-License-Identifier: MIT
 * fdata: against perf2bolt on the same branches, and what llvm-bolt makes of it. */
#include <stdlib.h>

#include "support/exact_branches.h"

/* Lines that start in the PLT are of no use to BOLT, which leaves it alone. */
static void check_equals_peer(const char *program)
{
    sh("whet profgen -b %1$s %1$s.script --to bolt -o %1$s.fdata && "
       "perf2bolt-22 --pa -p %1$s.traces -o %1$s.peer %1$s",
       program);
    assert_string_equal(sh("sort %s.fdata", program),
                        sh("grep -v '^1 [^ ]*@PLT' %s.peer | sort", program));
}

/* Checks that the block of each ran(N) has N, and returns those N. */
static char *optimize(const char *program)
{
    sh("llvm-bolt-22 %1$s --data %1$s.fdata -o %1$s.bolt --print-cfg --reorder-blocks=ext-tsp "
       "--split-functions >said 2>&1 && ./%1$s.bolt",
       program);
    CHECK_LACKS(sh("grep '^BOLT' said"), "invalid");
    return sh(
        "sed -n 's/^  Exec Count : /block /p; s/.*movl.\\$\\(0x[0-9a-f]*\\), %%edi.*/times \\1/p; "
        "s/.*callq.*\\(ran\\|_Z3rani\\) # Count.*/ran/p' said | "
        "while read -r what value; do case $what in block) block=$value ;; "
        "times) times=$((value)) ;; ran) echo $times:$block ;; esac; done | sort -V | xargs");
}

static void trace_once(void)
{
    if (attempt("test -e pie").status)
        trace_known_counts("pie", "gcc -Wl,-q");
}

#define KNOWN                                                                                      \
    "3:3 4:4 7:7 10:10 12:12 13:13 17:17 19:19 20:20 21:21 25:25 33:33 36:36 75:75 90:90 96:96 "   \
    "98:98 100:100 160:60 160:100\n"

TEST(a_pie_has_the_edges_of_perf2bolt_and_the_known_counts)
{
    trace_once();
    check_equals_peer("pie");
    char *fdata = sh("cat pie.fdata");
    CHECK_CONTAINS(fdata, "1 namesake/2 ");
    CHECK_CONTAINS(fdata, "1 splits.cold/1 ");
    CHECK_CONTAINS(fdata, "1 strlen@PLT 0 ");
    CHECK_CONTAINS(fdata, "0 [unknown] 0 1 calls_library ");
    assert_string_equal(optimize("pie"), KNOWN);
}

TEST(so_has_a_program_at_a_fixed_address)
{
    trace_known_counts("fixed", "gcc -no-pie -fno-pie -Wl,-q");
    check_equals_peer("fixed");
    assert_string_equal(optimize("fixed"), KNOWN);
}

TEST(other_compilers_and_languages_give_the_edges_of_perf2bolt)
{
    trace_known_counts("clang", "clang-22 -w -fuse-ld=lld -Wl,-q");
    check_equals_peer("clang");
    trace_known_counts("cpp", "g++ -Wl,-q");
    check_equals_peer("cpp");
    assert_string_equal(optimize("cpp"), "6:6 8:8 11:11 22:22 33:33 44:44 55:55\n");
}

TEST(odd_names_and_blocks_give_the_edges_of_perf2bolt)
{
    sh("gcc -Wl,-q $FIXTURES/bolt_corners.s -o corners && "
       "objcopy --redefine-sym 'spaced=a b\\c' corners");
    write_exact_branches("corners");
    check_equals_peer("corners");
    CHECK_CONTAINS(sh("cat corners.fdata"), "1 a\\ b\\\\c/1 0 ");
}

/* Jumps and calls go only forwards, so it ends. */
static char *random_function(unsigned number, unsigned count, uint64_t *seed)
{
    enum {
        LABELS = 12
    };
    char *code = text(".type f%1$u, @function\nf%1$u:\n", number);
    for (unsigned i = 0; i < LABELS; i++) {
        char *label = text(".L%u_%u", number, i + 1 + (unsigned)random_below(seed, LABELS - i));
        char *test = text("test $%d, %%edi", 1 << random_below(seed, 4));
        char *callee = text("f%u", number + 1 + (unsigned)random_below(seed, count - number));
        const char *choices[] = {
            text("%s\njne %s", test, label),
            text("%s\nje %s", test, label),
            text("%s\nje %s\njmp .L%u_%u", test, label, number, i + 1),
            text("%s\njne %s", test, callee),
            text("%s\njne %s\nret", test, label),
            text("call %s", callee),
            "nopl 0(%rax)",
            "lock incl -8(%rsp)",
        };
        code = text("%s%s\n.L%u_%u:\n", code, choices[random_below(seed, COUNT_OF(choices))],
                    number, i + 1);
    }
    return text("%1$sret\n.size f%2$u, . - f%2$u\n", code, number);
}

TEST(random_graphs_give_the_edges_of_perf2bolt)
{
    enum {
        FUNCTIONS = 40
    };
    uint64_t seed = 1;
    char *code = ".section .note.GNU-stack\n.text\n.globl main\n.type main, @function\n"
                 "main: mov $15, %edi\n1:\n";
    for (unsigned i = 0; i < FUNCTIONS; i++)
        code = text("%scall f%u\n", code, i);
    code = text("%sdec %%edi\njns 1b\nxor %%eax, %%eax\nret\n.size main, . - main\n", code);
    for (unsigned i = 0; i < FUNCTIONS; i++)
        code = text("%s%s", code, random_function(i, FUNCTIONS, &seed));
    write_file("random.s", bytes_of(text("%1$s.type f%2$d, @function\nf%2$d: ret\n.size f%2$d, 1\n",
                                         code, FUNCTIONS)));
    sh("gcc -Wl,-q random.s -o random");
    write_exact_branches("random");
    check_equals_peer("random");
    assert_true(strtol(sh("wc -l <random.fdata"), NULL, 10) > 300);
}

TEST(plain_samples_are_those_of_perf2bolt)
{
    trace_once();
    sh("awk '$1 == \"T\" && $3 != \"0\" { print \"S\", $3, 1 }' pie.traces >samples && "
       "perf2bolt-22 --pa --ba -p samples -o plain.peer pie && "
       "(head -1 pie.script; tail -1 pie.script | grep -o '/0x[0-9a-f]*' | sed 's,/0x, ,') | "
       "whet profgen -b pie - --to bolt -o plain.fdata");
    assert_string_equal(sh("head -1 plain.fdata"), "no_lbr cycles\n");
    assert_string_equal(sh("tail -n +2 plain.fdata | sort"),
                        sh("tail -n +2 plain.peer | grep -v @PLT | sort"));
    char *said = sh("llvm-bolt-22 pie --data plain.fdata -o plain.bolt --reorder-blocks=ext-tsp "
                    "2>&1 && ./plain.bolt");
    CHECK_CONTAINS(said, "normalizing samples by instruction count");
}

TEST(a_binary_that_bolt_has_rewritten_is_refused)
{
    trace_once();
    sh("llvm-bolt-22 pie -o rewritten --enable-bat 2>&1");
    struct outcome outcome = attempt("whet profgen -b rewritten pie.script --to bolt -o refused");
    assert_int_equal(outcome.status, 1);
    CHECK_CONTAINS(outcome.err, "BOLT has already rewritten it");
    sh("! test -e refused");
}

TEST(counts_beyond_what_bolt_reads_are_cut)
{
    trace_once();
    sh("whet profgen -b pie pie.script --to counts | sed 's/:.*/:18446744073709551615/' >huge && "
       "whet profgen -b pie huge huge --to bolt -o huge.fdata");
    assert_string_equal(sh("awk '{ print $8 }' huge.fdata | sort -u"), "9223372036854775807\n");
}
