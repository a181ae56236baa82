/* SPDX-License-Identifier: MIT
 * Other projects' pprof files, beside what `go tool pprof` makes of them. */
#include "support/support.h"

/* From `pprof -raw`: folded stacks for the type in column `type`, with "?" for a nameless frame. */
static const char fold_raw[] =
    "/^Samples:/ { part = 1; getline; next } /^Locations/ { part = 2; next } /^Mappings/ { exit }\n"
    "part == 1 && /^[ 0-9]+: / { split($0, halves, \":\"); split(halves[1], values, \" \");\n"
    "    weights[halves[2]] += values[type] }\n"
    "part == 2 { if (/^ *[0-9]+: 0x/) { id = $1 + 0; sub(/^ *[0-9]+: 0x[0-9a-f]+ (M=[0-9]+ )?/, "
    "\"\") }\n"
    "    sub(/^ +/, \"\"); sub(/(^| )[^ ]*:[0-9]+:[0-9]+ s=.*/, \"\"); gsub(/;/, \":\")\n"
    "    name = $0 == \"\" ? \"?\" : $0; names[id] = names[id] == \"\" ? name : name \";\" "
    "names[id] }\n"
    "END { for (ids in weights) { stack = \"\"\n"
    "    for (i = split(ids, list, \" \"); i; i--) stack = stack names[list[i]] (i > 1 ? \";\" : "
    "\"\")\n"
    "    printf \"%s %.0f\\n\", stack == \"\" ? \"?\" : stack, weights[ids] } }\n";

#define ADD_UP                                                                                     \
    "awk '{ n = $NF; sub(/ [0-9]+$/, \"\"); sum[$0] += n } "                                       \
    "END { for (s in sum) if (sum[s]) printf \"%%s %%.0f\\n\", s, sum[s] }' | LC_ALL=C sort"

static char *list_files(void)
{
    char *files = sh("awk '!/^#/ { print $1 }' %s", corpus_path("pprof/cases.tsv"));
    CHECK(*files);
    return files;
}

/* One file has a kernel function of which gcc split off a part. */
#define WITHOUT_PARTS "sed 's/\\.part\\.0//g'"

TEST(each_type_of_sample_has_the_oracle_s_stacks_and_values)
{
    write_file("fold.awk", bytes_of(fold_raw));
    char *files = list_files();
    for (char *file; (file = next_line(&files));) {
        char *path = corpus_path(text("pprof/%s", file));
        char *types =
            sh("xz -dcf %s.expected* >raw; sed -n '/^Samples:/ { n; s,/[^ ]*,,g; "
               "s/ /\\n/gp; q }; $q1' raw; sed -n '/^Samples:/ { n; /^[^ ]*$/s,/.*,,p }' raw",
               path);
        CHECK(*types);
        int column = 0;
        for (char *type; (type = next_line(&types));)
            sh("awk -v type=%d -f fold.awk raw | " WITHOUT_PARTS " | " ADD_UP
               " >theirs; whet convert --to folded -e %s "
               "%s | sed -E ':a; s/(^|;)\\[[^];]*\\]([; ])/\\1?\\2/; ta' | " ADD_UP
               " | diff theirs - >&2",
               ++column, type, path);
    }
}

TEST(written_again_they_give_the_same_top)
{
    char *files = list_files();
    for (char *file; (file = next_line(&files));) {
        char *path = corpus_path(text("pprof/%s", file));
        sh("whet convert --to pprof -o again.pb %s", path);
        const char *const views[] = {"-top", "-top -lines -sample_index=0", "-tags"};
        for (size_t i = 0; i < COUNT_OF(views); i++)
            sh("show() { go tool pprof -symbolize=none -nodefraction=0 %s $1 | " WITHOUT_PARTS
               "; }; "
               "show %s >first && show again.pb | diff first - >&2",
               views[i], path);
    }
}
