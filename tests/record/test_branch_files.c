/* SPDX-License-Identifier: MIT
 * Recordings made by running ahead, as perf and llvm-profgen read them. */
#include <stdlib.h>

#include "support/recording.h"

#define RECORD "whet record --branches=run-ahead -F 200"
#define PROFGEN "DEBUGINFOD_URLS= llvm-profgen-22 --binary contexts --format text --output profile"

/* Makes NAME.data and NAME.txt, unless they exist. */
static void record(const char *name, const char *arguments)
{
    /* With gcc -O1, the leaf's loop starts at its second instruction. */
    sh("test -e contexts || gcc -O1 -g -fPIE -pie $FIXTURES/branch_contexts.c -o contexts");
    sh("test -e %s.txt || { " RECORD " -o %s.data %s && "
       "whet convert %s.data --to perf-script -o %s.txt; }",
       name, name, arguments, name, name);
}

static void record_one(void)
{
    record("one", "-- ./contexts 300");
}

static void record_two(void)
{
    record("two", "-- sh -c './contexts 200 & ./contexts 200; wait'");
}

static double number(const char *digits)
{
    return strtod(digits, NULL);
}

static void check_ratio(const char *what, double got, double want, double tolerance)
{
    if (!(got >= want * (1 - tolerance) && got <= want * (1 + tolerance)))
        FAIL_SHARE("%s: %g, not %g", what, got, want);
}

static void check_branches_as_perf(const char *name)
{
    sh("DEBUGINFOD_URLS= perf script -i %s.data -F ip,brstack | " BRANCH_LINES " >theirs", name);
    sh(BRANCH_LINES " %s.txt >ours && test -s ours && cmp ours theirs", name);
}

TEST(perf_shows_the_same_branches)
{
    record_one();
    check_branches_as_perf("one");
}

/* How often a flat profile says that the function was entered. */
static double entries(const char *function)
{
    return number(sh("awk -F: '$1 == \"%s\" { print $3 }' profile", function));
}

static void check_flat_profile(const char *input)
{
    sh(PROFGEN " --ignore-stack-samples %s", input);
    CHECK(entries("once") > 100);
    check_ratio("thrice to once", entries("thrice") / entries("once"), 1, 0.05);
    check_ratio("leaf to once", entries("leaf") / entries("once"), 4, 0.05);
}

TEST(a_flat_profile_has_the_programs_ratios)
{
    record_one();
    check_flat_profile("--perfdata one.data");
    check_flat_profile("--perfscript one.txt");
}

TEST(branches_without_call_chains_are_read_too)
{
    record("bare", "--call-graph none -- ./contexts 200");
    check_branches_as_perf("bare");
    check_flat_profile("--perfscript bare.txt");
}

/* How often leaf() was entered in the contexts that match an expression. */
static double leaf_entries(const char *callers)
{
    return number(sh("sed -E 's/:[0-9.]+ @ / /g' profile | "
                     "awk -F: '/^\\[%s leaf\\]/ { sum += $3 } END { print sum + 0 }'",
                     callers));
}

/* A sample that llvm-profgen drops, as it does for a leaf in a prologue or an epilogue or for a
 * wrong load address, is missing from the contexts but not from the text. */
static void check_contexts(const char *name)
{
    sh(PROFGEN " --perfscript %s.txt --csspgo-preinliner=0 --gen-cs-nested-profile=0", name);
    double once = leaf_entries("main descend rounds once");
    double thrice = leaf_entries("main descend rounds thrice");
    check_ratio("thrice to once", thrice / once, 3, 0.05);
    check_ratio("whole contexts", once + thrice, leaf_entries(".*"), 0.01);
    /* Pages are loaded whole, so the last three digits of an address are fixed. */
    char *calls = sh("grep -oE \"/0x[0-9a-f]+$(nm contexts | sed -nE 's/.*(...) t leaf$/\\1/p')/\" "
                     "%s.txt | wc -l",
                     name);
    check_ratio("calls that were used", once + thrice, number(calls), 0.03);
}

TEST(a_pie_gets_its_calling_contexts_from_nearly_every_sample)
{
    record_one();
    check_contexts("one");
}

TEST(two_processes_of_one_pie_get_their_calling_contexts)
{
    record_two();
    CHECK(number(sh("grep 'MMAP2.*/contexts$' two.txt | sort -u | wc -l")) == 2);
    check_contexts("two");
}

TEST(filters_choose_among_branch_samples)
{
    record_two();
    char *pids = sh("sed -nE 's,^PERF_RECORD_MMAP2 ([0-9]+)/.*/contexts$,\\1,p' two.txt | sort -u");
    const char *first = next_line(&pids), *second = next_line(&pids);
    const char *convert = "whet convert two.data --to perf-script";
    assert_string_equal(sh("%s --pid %s | awk '/MMAP2/ { print $2 }' | uniq", convert, first),
                        text("%s/%s:\n", first, first));
    sh("%s --tid %s,%s | grep '^ 0x' >by-thread; %s --pid %s,%s | grep '^ 0x' | cmp - by-thread",
       convert, first, second, convert, first, second);
    double with = number(sh("%s --focus '^once$' | grep -c '^ 0x'", convert));
    double without = number(sh("%s --ignore '^once$' | grep -c '^ 0x'", convert));
    CHECK(with + without == number(sh("grep -c '^ 0x' two.txt")));
    sh("gzip <two.data | whet convert - --to perf-script | cmp - two.txt");
}

struct function {
    const char *name;
    uint64_t start, size;
};

static struct function function_of(const char *name, uint64_t base)
{
    char *line = sh("nm -S contexts | grep ' %s$'", name);
    uint64_t start = strtoull(line, &line, 16);
    return (struct function){name, base + start, strtoull(line, NULL, 16)};
}

static bool holds(struct function function, uint64_t address)
{
    return address - function.start < function.size;
}

static uint64_t load_address(const struct recording *recording)
{
    for (size_t i = 0; i < recording->count; i++) {
        const struct stream_record *r = &recording->records[i];
        if (r->kind == STREAM_MAPPING && bytes_ends_with(r->mapping.path, "/contexts"))
            return r->mapping.start - r->mapping.offset;
    }
    FAIL("the program is not mapped");
}

TEST(the_call_chain_is_the_one_at_the_newest_branch)
{
    record_one();
    struct recording recording = read_recording("one.data");
    uint64_t base = load_address(&recording);
    struct function leaf = function_of("leaf", base), once = function_of("once", base);
    struct function thrice = function_of("thrice", base), rounds = function_of("rounds", base);
    size_t checked = 0;
    for (size_t i = 0; i < recording.count; i++) {
        const struct stream_record *r = &recording.records[i];
        if (r->kind != STREAM_SAMPLE || r->sample.branch_count == 0)
            continue;
        const struct stream_branch *branches = r->sample.branches;
        struct stream_frame frames[3] = {0};
        memcpy(frames, r->sample.frames, MIN(r->sample.depth, COUNT_OF(frames)) * sizeof *frames);
        uint64_t target = branches[0].to;
        CHECK(holds(once, target) == holds(once, frames[0].address));
        CHECK(holds(thrice, target) == holds(thrice, frames[0].address));
        CHECK(holds(leaf, target) == holds(leaf, frames[0].address));
        size_t call = 0;
        while (call < r->sample.branch_count && branches[call].to != leaf.start)
            call++;
        if (!holds(leaf, target) || call == r->sample.branch_count)
            continue;
        CHECK(frames[1].address == branches[call].from + 5); /* The size of a direct call. */
        CHECK(holds(rounds, frames[2].address));
        checked++;
    }
    CHECK(checked >= 5);
}

TEST(a_very_deep_stack_leaves_room_for_all_the_branches)
{
    record("deep", "-- ./contexts 100 20000");
    check_branches_as_perf("deep");
    CHECK(number(sh("awk '/^\\t/ { frames++ } /^ 0x/ { both += frames > 127 && NF > 900; "
                    "frames = 0 } END { print both + 0 }' deep.txt")) > 0);
    assert_string_equal(sh("sed -n '/^\\t *0$/p' deep.txt"), "");
    check_flat_profile("--perfscript deep.txt");
}
