/* SPDX-License-Identifier: MIT
 * whet diff on weights that are not counts of samples. Runs of one program are simulated, so what
 * differs between two of them is known to be chance. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "support/support.h"

enum {
    ROUNDS = 20,
    MOST_STACKS = 300,
};

static double uniform(uint64_t *seed)
{
    return ((double)random_below(seed, 1 << 30) + 0.5) / (1 << 30);
}

/* The weight of one sample of a stack. */
typedef double sample_weight(uint64_t *seed, size_t stack);

static double nanoseconds(uint64_t *seed, size_t stack)
{
    (void)seed, (void)stack;
    return 1001001;
}

static double microseconds(uint64_t *seed, size_t stack)
{
    (void)seed, (void)stack;
    return 250;
}

static double cycles(uint64_t *seed, size_t stack)
{
    (void)stack;
    return floor(600000 + 400000 * uniform(seed));
}

static double milliseconds(uint64_t *seed, size_t stack)
{
    (void)stack;
    return 0.2 + 0.1 * uniform(seed);
}

/* Each place waits for a time of its own, from microseconds to tenths of a second. */
static double waits(uint64_t *seed, size_t stack)
{
    return ceil(-log(uniform(seed)) * pow(10, 5 - (double)(stack % 9) / 2));
}

static double bytes(uint64_t *seed, size_t stack)
{
    (void)stack;
    return 4096 * ceil(-8 * log(uniform(seed)));
}

struct program {
    sample_weight *weight;
    size_t stacks;
    int samples;
    bool is_even; /* Or else a few stacks have most samples. */
};

/* The stack f0 does `factor` times the work. */
static void write_run(const char *path, struct program p, int factor, uint64_t *seed)
{
    double sums[MOST_STACKS] = {0};
    for (int i = 0; i < p.samples * factor; i++) {
        size_t stack = p.is_even ? random_below(seed, p.stacks)
                                 : (size_t)pow((double)p.stacks + 1, uniform(seed)) - 1;
        if (stack == 0 || i < p.samples)
            sums[stack] += p.weight(seed, stack);
    }
    FILE *file = fopen(path, "w");
    CHECK(file);
    for (size_t i = 0; i < p.stacks; i++)
        if (sums[i] > 0)
            fprintf(file, "main;f%zu %.*f\n", i, p.weight == milliseconds ? 4 : 0, sums[i]);
    CHECK(fclose(file) == 0);
}

static char *changed(const char *flags, const char *before, const char *after)
{
    return sh("whet diff --json %s %s %s | jq -r '.rows[] | select(.self.noise | not).function'",
              flags, before, after);
}

static void check_program(const char *name, struct program p)
{
    uint64_t seed = 12;
    size_t marked = 0, found = 0;
    for (int round = 0; round < ROUNDS; round++) {
        const char *flags = round % 2 ? "--absolute" : "";
        write_run("before", p, 1, &seed);
        write_run("again", p, 1, &seed);
        write_run("slower", p, 4, &seed);
        for (char *rest = changed(flags, "before", "again"); next_line(&rest);)
            marked++;
        found += strstr(changed(flags, "before", "slower"), "f0\n") != NULL;
    }
    if (marked > 2 + ROUNDS * p.stacks / 100 || found < ROUNDS - 1)
        FAIL("%s in %zu stacks: %zu rows marked by chance; a change found in %zu rounds of %d",
             name, p.stacks, marked, found, ROUNDS);
}

static void check_unit(const char *name, sample_weight *weight)
{
    check_program(
        name, (struct program){.weight = weight, .stacks = 6, .samples = 1500, .is_even = true});
    check_program(name, (struct program){.weight = weight, .stacks = MOST_STACKS, .samples = 2000});
}

TEST(multiples_of_a_period)
{
    check_unit("nanoseconds", nanoseconds);
    check_unit("microseconds", microseconds);
}

TEST(periods_that_vary)
{
    check_unit("cycles", cycles);
    check_program("cycles",
                  (struct program){.weight = cycles, .stacks = 2, .samples = 600, .is_even = true});
}

TEST(weights_with_fractions)
{
    check_unit("milliseconds", milliseconds);
}

TEST(sizes)
{
    check_unit("bytes", bytes);
}

TEST(waits_of_very_different_lengths)
{
    check_program("waits", (struct program){
                               .weight = waits, .stacks = 60, .samples = 12000, .is_even = true});
}

/* A converter calls folded weights samples, whatever they were. */
TEST(pprof_without_counts_is_judged_as_its_folded_stacks_are)
{
    uint64_t seed = 3;
    struct program p = {.weight = cycles, .stacks = 40, .samples = 3000};
    write_run("before", p, 1, &seed);
    write_run("slower", p, 4, &seed);
    sh("whet convert --to pprof before -o before.pb; whet convert --to pprof slower -o slower.pb");
    assert_string_equal(changed("--absolute", "before.pb", "slower.pb"), "f0\n");
}

TEST(a_few_round_counts_are_no_multiples_of_a_period)
{
    write_file("before", bytes_of("main;a 20000\nmain;b 60000\n"));
    write_file("after", bytes_of("main;a 20000\nmain;b 40000\n"));
    assert_string_equal(changed("--absolute", "before", "after"), "b\n");
    write_file("before", bytes_of("main;a 1001001\nmain;b 3003003\n"));
    write_file("after", bytes_of("main;a 1001001\nmain;b 2002002\n"));
    assert_string_equal(changed("--absolute", "before", "after"), "");
}

/* Every second stack of equally heavy ones does `factor` times the work. */
static void write_half_changed(const char *path, sample_weight *weight, size_t stacks, int factor,
                               uint64_t *seed)
{
    FILE *file = fopen(path, "w");
    CHECK(file);
    for (size_t i = 0; i < stacks; i++) {
        double sum = 0;
        for (int tick = 0; tick < 5000 * (i % 2 ? factor : 1); tick++)
            sum += random_below(seed, 10) ? 0 : weight(seed, i);
        fprintf(file, "main;%s%zu %.*f\n", i % 2 ? "changed" : "same", i,
                weight == milliseconds ? 4 : 0, sum);
    }
    CHECK(fclose(file) == 0);
}

static double counts(uint64_t *seed, size_t stack)
{
    (void)seed, (void)stack;
    return 1;
}

static size_t count_lines_with(char *lines, const char *word)
{
    size_t count = 0;
    for (const char *line; (line = next_line(&lines));)
        count += strstr(line, word) != NULL;
    return count;
}

TEST(a_change_of_half_the_stacks_is_no_noise)
{
    sample_weight *const weights[] = {counts, microseconds, cycles, milliseconds};
    uint64_t seed = 5;
    for (size_t i = 0; i < 4 * COUNT_OF(weights); i++) {
        size_t stacks = i % 2 ? 16 : 60;
        write_half_changed("before", weights[i / 4], stacks, 1, &seed);
        write_half_changed("after", weights[i / 4], stacks, i % 4 < 2 ? 3 : 10, &seed);
        char *absolute = changed("--absolute", "before", "after");
        assert_in_range(count_lines_with(text("%s", absolute), "same"), 0, 1);
        assert_int_equal(count_lines_with(absolute, "changed"), stacks / 2);
        assert_int_equal(count_lines_with(changed("", "before", "after"), "changed"), stacks / 2);
    }
}

TEST(a_tenfold_change_is_no_noise_though_everything_else_changed_too)
{
    for (int stacks = 2; stacks < 200; stacks *= 3) {
        sh("seq %d | awk '{ print \"main;f\" $1, 70000001 + 1013 * $1 * $1 }' >before; "
           "awk '{ printf \"%%s %%.0f\\n\", $1, $2 * (NR == 1 ? 0.1 : 10 ^ (NR * 0.37 %% 1)) }' "
           "before >after",
           stacks);
        CHECK_CONTAINS(changed("--absolute", "before", "after"), "f1\n");
        CHECK_CONTAINS(changed("", "before", "after"), "f1\n");
    }
    write_file("before", bytes_of("main;a 1000000007\nmain;b 900000011\nmain;c 3000017\n"));
    write_file("after", bytes_of("main;a 1010000009\nmain;b 890000013\nmain;c 30000171\n"));
    assert_string_equal(changed("", "before", "after"), "c\n");
}

/* With stacks that are on one side only, as in most real files. */
TEST(counts_are_known_by_their_single_samples)
{
    sh("seq 40 | awk '{ print \"main;f\" $1, 20 * $1 }' >before; "
       "seq 40 | awk '{ print \"main;f\" $1, 20 * (41 - $1) }' >after; "
       "seq -f 'main;rare%%g 1' 8 >>before; seq -f 'main;seldom%%g 1' 8 >>after");
    assert_in_range(count_lines_with(changed("", "before", "after"), "f"), 34, 40);
}

static double steady_cycles(uint64_t *seed, size_t stack)
{
    (void)stack;
    return floor(999000 + 2000 * uniform(seed));
}

/* Many stacks then have equally many samples on both sides, and agree closely by chance. */
TEST(a_few_samples_a_stack_are_not_taken_for_many)
{
    uint64_t seed = 8;
    struct program p = {.weight = steady_cycles, .stacks = 40, .samples = 120, .is_even = true};
    size_t marked = 0;
    for (int round = 0; round < 2 * ROUNDS; round++) {
        write_run("before", p, 1, &seed);
        write_run("again", p, 1, &seed);
        marked += count_lines_with(changed("", "before", "again"), "f");
    }
    assert_in_range(marked, 0, ROUNDS);
}
