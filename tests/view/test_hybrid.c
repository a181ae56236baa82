/* SPDX-License-Identifier: MIT
 * Like events of several PMUs, as a hybrid processor records them, in each view. */
#include "support/crafted.h"

/* Two like events weigh 300 and 40 in 3 and 4 samples. A third has more samples than either. */
static void craft(const char *file, const char *big, const char *little)
{
    const char *description = text("event %s 0 0x400000000\nevent %s 0 0x800000000\n"
                                   "event page-faults 1 2\n",
                                   big, little);
    const char *samples[] = {"0 0 100", "1 1 10", "2 0 1"};
    for (size_t event = 0; event < COUNT_OF(samples); event++)
        for (size_t i = 0; i < 3 + event; i++)
            description = text("%ssample %s 0x1000\n", description, samples[event]);
    craft_recording(file, description);
}

static const char *shown(const char *arguments)
{
    return sh("whet report --json %s | jq -jc '[.event, .total, .samples]'", arguments);
}

TEST(both_kinds_of_core_are_shown_together_however_perf_names_them)
{
    static const char *const names[][3] = {
        {"cpu_core/cycles/", "cpu_atom/cycles/", "cycles"},
        {"cpu_core/cycles/P", "cpu_atom/cycles/P", "cycles"},
        {"cpu_core/cycles:ppp/", "cpu_atom/cycles:pp/", "cycles"},
        {"cpu_core/cycles/u", "cpu_atom/cpu-cycles/upp", "cycles:u"},
        {"cpu_core/cycles,period=100/", "cpu_atom/cycles,period=10/", "cycles"},
        {"armv8_cortex_a72/cpu_cycles/", "armv8_cortex_a53/cpu_cycles/", "cycles"},
    };
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        craft("perf.data", names[i][0], names[i][1]);
        sh("perf script >perf.txt");
        const char *const inputs[] = {"perf.data", "perf.txt"};
        for (size_t k = 0; k < COUNT_OF(inputs); k++) {
            const char *both = text("[\"%s\",340,7]", names[i][2]);
            assert_string_equal(shown(inputs[k]), both);
            assert_string_equal(shown(text("-e cycles %s", inputs[k])), both);
            assert_string_equal(shown(text("-e %s %s", names[i][2], inputs[k])), both);
            assert_string_equal(shown(text("-e %s %s", names[i][1], inputs[k])),
                                text("[\"%s\",40,4]", names[i][1]));
        }
    }
}

TEST(one_kind_of_core_is_chosen_by_its_pmu)
{
    craft("perf.data", "cpu_core/cycles/u", "cpu_atom/cycles/u");
    assert_string_equal(shown("-e cpu_core"), "[\"cpu_core/cycles/u\",300,3]");
    assert_string_equal(shown("-e cpu_atom/cycles/"), "[\"cpu_atom/cycles/u\",40,4]");
}

TEST(unlike_events_and_two_of_one_pmu_stay_apart)
{
    static const char *const names[][2] = {{"cpu_core/cycles/u", "cpu_atom/cycles/k"},
                                           {"cpu_core/cycles/p", "cpu_core/cycles/pp"}};
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        craft("perf.data", names[i][0], names[i][1]);
        CHECK_CONTAINS(attempt("whet report -e cycles").err, "'cycles' names several events");
        CHECK_LACKS(shown(""), "340");
    }
}

TEST(every_view_adds_them_up)
{
    craft("perf.data", "cpu_core/cycles/", "cpu_atom/cycles/");
    assert_string_equal(sh("whet convert --to folded"), "[unknown] 340\n");
    CHECK_CONTAINS(sh("whet flame -o flame.svg; cat flame.svg"), "340 events");
    assert_string_equal(
        sh("whet diff --json perf.data perf.data | jq -jc '[.before.total, .after.event]'"),
        "[340,\"cycles\"]");
    sh("whet convert --to pprof -o out.pb.gz; whet convert --to perf-script -o out.txt");
    CHECK_CONTAINS(shown("out.pb.gz"), "[\"cycles\",340,");
    assert_string_equal(shown("out.txt"), "[\"cycles\",340,7]");
    assert_string_equal(shown("-e cpu_atom out.txt"), "[\"cpu_atom/cycles/\",40,4]");
}

TEST(a_hybrid_processor_s_recording_merges_with_another_s)
{
    craft("hybrid.data", "cpu_core/cycles/u", "cpu_atom/cycles/u");
    craft_recording("plain.data", "event cycles:u 0 0\nsample 0 0 5 0x1000\n");
    const char *const arguments[] = {"hybrid.data plain.data", "plain.data hybrid.data",
                                     "-e cycles plain.data hybrid.data",
                                     "-e cycles:u hybrid.data plain.data"};
    for (size_t i = 0; i < COUNT_OF(arguments); i++)
        assert_string_equal(shown(arguments[i]), "[\"cycles:u\",345,8]");
}
