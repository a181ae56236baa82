/* SPDX-License-Identifier: MIT
 * Hardware's branch samples: their periods, their events and AMD's wrong paths. The recordings are
 * crafted, so the right counts follow from arithmetic. */
#include "support/profgen.h"

#define UNEQUAL "branches first 100000 20\nbranches second 1000000 20\n"

/* `runs` are the lines that write_branch_samples.py takes. */
static void craft_with(const char *flags, const char *name, const char *runs)
{
    sh("test -e loops || clang-22 -O1 " BY_LINE " -no-pie $FIXTURES/two_loops.c -o loops");
    write_file("runs", bytes_of(runs));
    sh("python3 $FIXTURES/write_branch_samples.py %s loops %s <runs", flags, name);
}

static void craft(const char *name, const char *runs)
{
    craft_with("", name, runs);
}

/* The highest count in first() and that in second(), of a profile in LLVM's text. */
static char *peaks_of(const char *command)
{
    return sh("%s | awk '/^[^ ]/ { in_second = /second/ } /^ [0-9]/ && $2 > peak[in_second] "
              "{ peak[in_second] = $2 } END { printf \"%%d %%d\", peak[0], peak[1] }'",
              command);
}

static char *peaks(const char *inputs)
{
    return peaks_of(text("whet profgen -q -b loops --to llvm-text %s", inputs));
}

/* 40 samples of 31 ranges are 1240, and the periods share those out as 1 to 10. */
TEST(samples_weigh_their_periods_in_every_form_of_input)
{
    craft("data", UNEQUAL);
    assert_string_equal(peaks("data"), "113 1127");
    sh("perf script -i data -F event,period,ip,brstack >named;"
       "perf script -i data -F comm,pid,time,period,ip,brstack >nameless;"
       "perf script -i data -F ip,brstack >bare;"
       "whet profgen -b loops data --to counts -o counts; sed 's/$/\\r/' counts | gzip >saved");
    assert_string_equal(peaks("named"), "113 1127");
    assert_string_equal(peaks("nameless"), "113 1127");
    assert_string_equal(peaks("counts"), "113 1127");
    assert_string_equal(peaks("saved"), "113 1127");
    assert_string_equal(peaks("bare"), "620 620");
    assert_string_equal(sh("whet profgen -b loops data --to bolt | awk '$2 == $5 { print $2, $8 }' "
                           "| sort | tail -1"),
                        "second 1164\n");
    craft_with("--chains", "chains", UNEQUAL);
    assert_string_equal(peaks("-c --no-preinline chains"), "113 1127");
}

TEST(the_periods_of_separate_recordings_compare)
{
    craft("slow", "branches first =100000 20\n");
    craft("fast", "branch-instructions:u second =1000000 20\n");
    assert_string_equal(peaks("slow"), "620 0");
    assert_string_equal(peaks("slow fast"), "113 1127");
    craft("cycles", "cycles second 7000000 20\n");
    assert_string_equal(peaks("slow cycles"), "620 620");
}

TEST(a_tiny_period_weighs_little_but_shows_that_the_code_ran)
{
    craft("data", "cycles first 1 5\ncycles second 3000000 5\n");
    assert_string_equal(peaks("data"), "1 310");
}

TEST(samples_of_a_clock_count_once_each)
{
    craft("data", "cpu-clock first 100000 20\ncpu-clock second 1000000 20\n");
    assert_string_equal(peaks("data"), "620 620");
    CHECK_LACKS(sh("whet profgen -b loops data --to counts"), "\n7770");
}

TEST(counts_merge_exactly_however_they_are_grouped)
{
    static const char *const events[] = {"branches", "cycles", "cpu-clock", "branches"};
    for (uint64_t seed = 1, round = 0; round < 4; round++) {
        const char *flags = round % 2 ? "-c" : "";
        for (size_t i = 0; i < COUNT_OF(events); i++) {
            char *runs = "";
            for (int k = 0; k < 6; k++)
                runs = text("%s%s %s %" PRIu64 " %" PRIu64 "\n", runs, events[i],
                            k % 2 ? "first" : "second",
                            (1 + random_below(&seed, 5000)) * (round < 2 ? 1 : 100 * (i + 1)),
                            1 + random_below(&seed, 4));
            craft_with("--chains", text("%zu.data", i), runs);
        }
        sh("make() { whet profgen -q -b loops %s \"$@\"; }; reduce() { make --to counts \"$@\"; };"
           "for i in 0 1 2 3; do reduce $i.data -o $i.counts; done; reduce {0,1,2,3}.data -o all;"
           "reduce 3.counts 1.data -o left; reduce 2.counts left 0.counts | cmp - all;"
           "cat {1,2,0,3}.counts | reduce - | cmp - all;"
           "make --to llvm-text {3,2,1,0}.data -o direct; make --to llvm-text all | cmp - direct",
           flags);
    }
}

TEST(of_unlike_events_the_evenest_is_used)
{
    const char *misses = "branch-misses second 1000 90\n";
    const char *even[] = {"branches", "cycles:u", "br_inst_retired.near_taken", "r20c4"};
    for (size_t i = 0; i < COUNT_OF(even); i++) {
        craft("data", text("%1$s%2$s first 1000 5\n%2$s second 1000 5\n", misses, even[i]));
        assert_string_equal(peaks("data"), "155 155");
    }
    sh("perf script -i data -F event,ip,brstack >text");
    assert_string_equal(peaks("text"), "155 155");
    CHECK_CONTAINS(attempt("whet profgen -b loops data -o out").err,
                   "used 10 of 100 samples (10.0%); 90.0% were of other events");
    craft("data", "cycles second 1000 90\nbranches first 1000 5\ninstructions second 1000 20\n");
    assert_string_equal(peaks("data"), "155 0");
    craft("data", "instructions first 1000 5\ncycles second 1000 10\n");
    assert_string_equal(peaks("data"), "0 310");
}

TEST(a_recording_of_mispredictions_gives_way_to_any_other)
{
    craft("misses", "branch-misses second 1000 10\n");
    craft("even", "cycles first 1000 10\n");
    sh("whet profgen -b loops misses --to counts -o misses.counts");
    assert_string_equal(peaks("misses even"), "310 0");
    assert_string_equal(peaks("even misses.counts"), "310 0");
    assert_string_equal(peaks("misses"), "0 310");
    CHECK_CONTAINS(attempt("whet profgen -q -b loops misses -o out").err,
                   "samples of branch-misses show where that happens");
}

TEST(both_kinds_of_core_add_up)
{
    craft("data", "cpu_core/cycles/u first 100000 20\ncpu_atom/cycles/u second 1000000 20\n"
                  "cpu_core/branch-misses/u first 1000 50\n");
    assert_string_equal(peaks("data"), "113 1127");
    sh("perf script -i data -F event,period,ip,brstack >text; perf script -i data -F "
       "event,period,ip >plain");
    assert_string_equal(peaks("text"), "113 1127");
    CHECK_CONTAINS(attempt("whet profgen -b loops plain -o out").err, "used 40 of 90 samples");
}

TEST(a_wrong_path_is_left_out_and_its_neighbours_join)
{
    craft("data", "branches first 1000 10 wrong\n");
    craft("clean", "branches first 1000 10\n");
    /* The installed perf does not print the field yet. */
    sh("perf script -i data -F event,period,ip,brstack | "
       "sed -E 's,(0x\\S+/0)/\\S* +(0x\\S+/0)/\\S*,\\1/COND/SPEC_CORRECT_PATH "
       "\\2//SPEC_WRONG_PATH,g' >text;"
       "whet convert --to perf-script data -o exported");
    const char *want = sh("whet profgen -b loops --to counts clean");
    assert_string_equal(sh("whet profgen -b loops --to counts data"), want);
    assert_string_equal(sh("whet profgen -b loops --to counts text"), want);
    assert_string_equal(peaks("exported"), "310 0");
    CHECK_LACKS(attempt("whet profgen -b loops data -o out").err, "impossible");
}

static char *peaks_by_llvm_profgen(const char *recording)
{
    sh("whet convert --to perf-script %s -o exported;"
       "llvm-profgen-22 --binary loops --perfscript exported --format text --output theirs",
       recording);
    return peaks_of("cat theirs");
}

TEST(exported_text_tells_llvm_profgen_the_weights)
{
    craft("data", UNEQUAL);
    assert_string_equal(peaks_by_llvm_profgen("data"), "620 6200");
    assert_string_equal(peaks("exported"), "620 6200");
    craft_with("--chains", "data", UNEQUAL);
    assert_string_equal(peaks_by_llvm_profgen("data"), "620 6200");
    assert_string_equal(peaks("exported"), "620 6200");
    /* A 64th of the mean period is 8593. */
    craft("data", "cycles first 100003 20\ncycles second 1000003 20\n");
    assert_string_equal(peaks_by_llvm_profgen("data"), text("%d %d", 620 * 12, 620 * 116));
    craft("data", "cycles first =100003 20\n");
    assert_string_equal(peaks_by_llvm_profgen("data"), "620 0");
}

TEST(in_place_of_llvm_profgen_every_sample_counts_once)
{
    craft("data", UNEQUAL "branch-misses first 5 3 wrong\n");
    sh("perf script -i data --show-mmap-events -F ip,brstack >text");
    check_as_llvm_profgen("loops", "text", "--skip-symbolization");
    sh("ln -sf \"$(command -v whet)\" my-llvm-profgen;"
       "./my-llvm-profgen --binary loops --perfdata data --skip-symbolization --output direct; cmp "
       "direct model.out");
}

TEST(llvm_profgen_reads_counts_of_one_period_and_no_others)
{
    const char *profgen = "llvm-profgen-22 --binary loops --unsymbolized-profile counts --format "
                          "text --output theirs";
    craft("data", "branches first =100003 20\nbranches second =100003 10\n");
    sh("whet profgen -b loops data --to counts -o counts; %s", profgen);
    assert_string_equal(peaks_of("cat theirs"), "620 310");
    craft("data", UNEQUAL);
    sh("whet profgen -b loops data --to counts -o counts");
    CHECK_CONTAINS(attempt("%s", profgen).err, "which only whet profgen can scale");
}

static void write_counts_with_note(const char *note)
{
    sh("{ echo $(((%zu + 5) / 6)); printf '%%-%zus' '%s' | od -An -v -w6 -tx1 | tr -d ' ' | sed "
       "'s/.*/7770&-7770&:0/'; echo 0; } >noted",
       strlen(note), (strlen(note) + 5) / 6 * 6, note);
}

TEST(a_damaged_note_of_periods_is_refused)
{
    craft("data", UNEQUAL);
    /* 40 more samples with a period of 1650000 double the mean. */
    write_counts_with_note("40 66000000 1650000 1 branches");
    assert_string_equal(peaks("data noted"), "56 564");
    const char *notes[] = {"0 9 1 1 cycles", "3 9 0 1 cycles", "3 9 4 1 cycles",
                           "3 9 1 0 cycles", "3 9 1 1",        "3 9 1 1 \x1b[m"};
    for (size_t i = 0; i < COUNT_OF(notes); i++) {
        write_counts_with_note(notes[i]);
        CHECK_CONTAINS(attempt("whet profgen -b loops data noted -o out").err,
                       "the marks of periods before this line are damaged");
    }
    write_counts_with_note("3 9 1 2 cycles");
    CHECK_CONTAINS(attempt("whet profgen -b loops data noted -o out").err,
                   "it ends before the number of ranges");
}
