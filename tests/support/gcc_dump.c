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
