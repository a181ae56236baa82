/* SPDX-License-Identifier: MIT
 * Reads the counts of basic blocks off GIMPLE. */
#include "support/gcc_dump.h"

#include <stdlib.h>

char *gcc_dump(const char *compiler, const char *profile)
{
    return sh("rm -rf dump && mkdir dump && cd dump && "
              "%s -O2 -fauto-profile=../%s -fdump-ipa-afdo-details %s && ./a.out && cat *.afdo",
              compiler, profile, known_counts_sources(compiler));
}

char *gcc_block_counts(const char *dump, unsigned unit)
{
    char *rest = text("%s", dump), *found = "";
    uint64_t count = 0, scale = 0;
    bool has_count = false;
    for (char *line; (line = next_line(&rest));) {
        const char *mark = strstr(line, "> [count: ");
        if (line[0] == '}' || strncmp(line, "  <bb ", strlen("  <bb ")) == 0) {
            has_count = mark != NULL;
            count = mark ? strtoull(mark + strlen("> [count: "), NULL, 10) : 0;
        } else if (has_count && strncmp(line, "  ran (", strlen("  ran (")) == 0) {
            unsigned long times = strtoul(line + strlen("  ran ("), NULL, 10);
            scale = unit && !scale && times == unit ? count / unit : scale;
            found = text("%s%lu %" PRIu64 "\n", found, times, count);
        }
    }
    CHECK(scale || !unit);
    write_file("blocks", bytes_of(found));
    return sh("sort -V blocks | awk '{ printf \"%%d:%%.0f \", $1, $2 / %" PRIu64 " }'",
              unit ? scale : 1);
}

static uint64_t highest_count(const char *files)
{
    return strtoull(
        sh("cat %s | grep -oP '<bb \\d+> \\[count: \\K\\d+' | sort -n | tail -1", files), NULL, 10);
}

static void check_loop_built_with(const char *compiler, const char *flags)
{
    const char *build = strstr(flags, "-flto")
                            ? text("for part in 1 2; do %1$s -O2 -g %2$s $use -DPART=$part -c "
                                   "$FIXTURES/entered_once.c -o $part.o; done;"
                                   "%1$s -O2 -g %2$s $use 1.o 2.o",
                                   compiler, flags)
                            : text("%s -O2 -g %s $use $FIXTURES/entered_once.c", compiler, flags);
    sh("%s -o once", build);
    write_exact_branches("once");
    sh("head -1 once.script | tee plain >branches;"
       "tail -1 once.script | grep -oP '0x\\S+' | tail -n +100 | head -n -100 >middle;"
       "echo ' 1' $(cat middle) >>branches; cut -d/ -f2 middle | sed 's/0x/ /' >>plain");
    const char *inputs[] = {"branches", "plain"};
    for (size_t i = 0; i < COUNT_OF(inputs); i++) {
        sh("whet profgen -b once %s --to gcc -o once.gcov; rm -rf dumps; mkdir dumps;"
           "use='-fauto-profile=once.gcov -fdump-ipa-afdo -fdump-tree-optimized -dumpdir dumps/'; "
           "%s -o again",
           inputs[i], build);
        /* GCC 16 scales counts up. The loop's count may be split between copies of it. */
        uint64_t read = highest_count("dumps/*.afdo"), kept = highest_count("dumps/*.optimized");
        if (read < 1000 || kept < read / 8)
            FAIL("%s, %s: the loop's count is %" PRIu64 " and then %" PRIu64, flags, inputs[i],
                 read, kept);
        const char *holder =
            sh("awk '/^;; Function/ { name = $0 } / \\* 3;/ { print name }' dumps/*.optimized");
        CHECK_CONTAINS(holder, ";; Function");
        CHECK_LACKS(holder, "unlikely executed");
    }
}

void check_loop_stays_hot(const char *compiler)
{
    /* With PREPARE: GCC 16 takes a block that calls a function without counts for dead. */
    const char *flags[] = {"-DINLINE",
                           "",
                           "-DINLINE -DWAY=THROUGH_CALLERS",
                           "-DWAY=THROUGH_CALLERS",
                           "-DINLINE -DWAY=THROUGH_A_POINTER",
                           "-flto",
                           "-flto -DWAY=THROUGH_CALLERS",
                           "-DPREPARE -DWAY=THROUGH_CALLERS -DINLINE",
                           "-DPREPARE -DWAY=THROUGH_CALLERS -flto"};
    for (size_t i = 0; i < COUNT_OF(flags); i++)
        check_loop_built_with(compiler, flags[i]);
}
