/* SPDX-License-Identifier: MIT
 * The profgen job as a library call: its typed result, also after a failure. */
#include "profgen/profgen.h"
#include "support/profgen.h"

struct run {
    bool ok;
    struct profgen_result result;
    whet_error err;
    const char *output;
};

static struct run run_job(struct profgen_options options, const char *binary, char *recording)
{
    static struct output out;
    struct run run;
    options.binary = binary;
    options.recordings = &recording;
    options.recording_count = 1;
    options.write.format = FEEDBACK_TEXT;
    CHECK(output_open(&out, "job.out", &run.err));
    run.ok = profgen_run(&options, options.format == PROFGEN_NOTHING ? NULL : &out, &run.result,
                         &run.err);
    whet_error err;
    CHECK_OK(output_finish(&out, &err));
    run.output = (const char *)read_file("job.out").data;
    return run;
}

TEST(the_result_describes_what_was_written)
{
    trace_known("lines", "x86_64", BY_LINE);
    struct run run = run_job((struct profgen_options){PROFGEN_DEFAULTS}, "lines", "lines.16.txt");
    CHECK(run.ok && !run.result.is_plain && !run.result.uses_probes && !run.result.has_contexts);
    assert_string_equal(run.output, profgen_text("-b lines lines.16.txt"));
    assert_int_equal(run.result.functions, strtol(sh("grep -c '^[^ ]' job.out"), NULL, 10));
    assert_int_equal(run.result.tally.samples, strtol(sh("grep -c / lines.16.txt"), NULL, 10));
    assert_int_equal(run.result.tally.with_branches, run.result.tally.samples);
    CHECK_CONTAINS(
        attempt("llvm-profgen-22 --binary=lines --perfscript lines.16.txt -o model "
                "--ignore-stack-samples --show-density 2>&1")
            .out,
        text("density >= %.1f ", run_job((struct profgen_options){.rules = &profgen_llvm_rules},
                                         "lines", "lines.16.txt")
                                     .result.density));
}

TEST(contexts_and_probes_show_in_the_result)
{
    trace_known("probes", "x86_64", BY_PROBE);
    struct profgen_options options = {PROFGEN_DEFAULTS, .contexts = CONTEXTS_WANTED};
    options.generate.preinlines = options.generate.nests = false;
    struct run run = run_job(options, "probes", "probes.16.txt");
    CHECK(run.ok && run.result.has_contexts && run.result.uses_probes);
    assert_int_equal(run.result.functions, strtol(sh("grep -c '^\\[' job.out"), NULL, 10));
}

TEST(the_release_of_gcc_is_in_the_result)
{
    trace_known("lines", "x86_64", BY_LINE);
    struct profgen_options options = {PROFGEN_DEFAULTS, .format = PROFGEN_GCC, .gcc = "13.2"};
    struct run run = run_job(options, "lines", "lines.16.txt");
    CHECK(run.ok && run.result.functions > 0);
    assert_int_equal(run.result.gcc_release, 13);
    options.gcc = "4";
    assert_string_equal(run_job(options, "lines", "lines.16.txt").err.message,
                        "GCC 4 has no -fauto-profile; name a later one with the GCC option");
}

TEST(measuring_finds_the_density_without_an_output)
{
    trace_known("lines", "x86_64", BY_LINE);
    struct profgen_options options = {PROFGEN_DEFAULTS};
    double density = run_job(options, "lines", "lines.16.txt").result.density;
    options.format = PROFGEN_NOTHING;
    struct run run = run_job(options, "lines", "lines.16.txt");
    CHECK(run.ok && density > 0 && run.result.density == density);
}

TEST(a_failure_tells_missing_samples_from_missing_source)
{
    trace_known("bare", "x86_64", "");
    struct profgen_options options = {PROFGEN_DEFAULTS, .format = PROFGEN_NOTHING};
    struct run run = run_job(options, "bare", "bare.16.txt");
    CHECK(!run.ok && run.result.lacks_source && !run.result.lacks_samples);
    CHECK(run.result.tally.with_branches > 0);

    sh("echo ' 10 0x10/0x20/P/-/-/0 0x30/0x8/P/-/-/0' >elsewhere.txt");
    run = run_job(options, "bare", "elsewhere.txt");
    CHECK(!run.ok && run.result.lacks_samples && !run.result.lacks_source);
    assert_int_equal(run.result.tally.elsewhere, 1);

    run = run_job(options, "absent", "bare.16.txt");
    CHECK(!run.ok && !run.result.lacks_samples && !run.result.lacks_source);
}
