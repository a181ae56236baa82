/* SPDX-License-Identifier: MIT
 * Prints how two feedback profiles overlap, as `llvm-profdata overlap` does or as JSON. */
#include <inttypes.h>

#include "base/escape.h"
#include "feedback/print/printer.h"

static const char *const side_names[] = {"base", "test"};

static double percent_common(const struct overlap_sets *sets)
{
    return overlap_share(sets->common, sets->either) * 100;
}

static double percent_unique(const struct overlap_sets *sets, int side)
{
    return overlap_share(sets->unique[side], sets->size[side]) * 100;
}

static void print_sets(struct output *out, const char *title, const char *things,
                       const struct overlap_sets *sets)
{
    output_format(out, "  %s overlap: %.3f%%\n    overlap %s: %" PRIu64 "\n", title,
                  percent_common(sets), things, sets->common);
    for (int side = 0; side < OVERLAP_SIDES; side++)
        output_format(out, "    %s unique in %s profile: %" PRIu64 "\n", things, side_names[side],
                      sets->unique[side]);
}

static void print_program(const struct overlap *o, const char *base, const char *test,
                          struct output *out)
{
    output_text(out, "Profile overlap information for base_profile: ");
    escape_terminal(out, bytes_of(base));
    output_text(out, " and test_profile: ");
    escape_terminal(out, bytes_of(test));
    output_format(out,
                  "\nProgram level:\n  Whole program profile similarity: %.3f%%\n"
                  "  Whole program sample overlap: %.3f%%\n",
                  o->similarity * 100, percent_common(&o->samples));
    for (int side = 0; side < OVERLAP_SIDES; side++)
        output_format(out, "    percentage of samples unique in %s profile: %.3f%%\n",
                      side_names[side], percent_unique(&o->samples, side));
    for (int side = 0; side < OVERLAP_SIDES; side++)
        output_format(out, "    total samples in %s profile: %" PRIu64 "\n", side_names[side],
                      o->samples.size[side]);
    print_sets(out, "Function", "functions", &o->functions);
    print_sets(out, "Hot-function", "hot functions", &o->hot_functions);
    print_sets(out, "Hot-block", "hot blocks", &o->hot_lines);
}

static void print_function(const struct overlap *o, const struct function_overlap *item,
                           whet_bytes name, struct output *out)
{
    const struct overlap_sets *samples = &item->samples;
    static const size_t columns[] = {0, 15, 30, 43, 53, 67};
    double percents[] = {
        overlap_share(samples->size[OVERLAP_BASE], o->samples.size[OVERLAP_BASE]) * 100,
        overlap_share(samples->size[OVERLAP_TEST], o->samples.size[OVERLAP_TEST]) * 100,
        item->similarity * 100,
        percent_common(samples),
        percent_unique(samples, OVERLAP_BASE),
        percent_unique(samples, OVERLAP_TEST),
    };
    size_t column = 0;
    for (size_t i = 0; i < COUNT_OF(columns); i++)
        write_at_column(out, &column, columns[i], "%.2f%%", percents[i]);
    write_at_column(out, &column, 81, "%" PRIu64, samples->size[OVERLAP_BASE]);
    write_at_column(out, &column, 96, "%" PRIu64, samples->size[OVERLAP_TEST]);
    write_at_column(out, &column, 111, "%s", "");
    escape_terminal(out, name);
    output_text(out, "\n");
}

static void print_json_sets(struct json *j, const char *key, const struct overlap_sets *sets)
{
    json_open(j, key, '{');
    json_fraction(j, "overlap", overlap_share(sets->common, sets->either));
    json_number(j, "common", sets->common);
    json_number(j, "base", sets->size[OVERLAP_BASE]);
    json_number(j, "test", sets->size[OVERLAP_TEST]);
    json_number(j, "base_unique", sets->unique[OVERLAP_BASE]);
    json_number(j, "test_unique", sets->unique[OVERLAP_TEST]);
    json_close(j, '}');
}

static void open_json_program(struct json *j, const struct overlap *o)
{
    json_open(j, NULL, '{');
    json_fraction(j, "similarity", o->similarity);
    print_json_sets(j, "samples", &o->samples);
    print_json_sets(j, "functions", &o->functions);
    print_json_sets(j, "hot_functions", &o->hot_functions);
    print_json_sets(j, "hot_lines", &o->hot_lines);
    json_open(j, "details", '[');
}

static void print_json_function(struct json *j, const struct function_overlap *item,
                                whet_bytes name)
{
    json_open(j, NULL, '{');
    json_string(j, "name", name);
    json_fraction(j, "similarity", item->similarity);
    print_json_sets(j, "samples", &item->samples);
    json_close(j, '}');
}

static bool is_picked(const struct overlap_options *options, const struct function_overlap *item,
                      whet_bytes name)
{
    return item->max_count >= options->count_from ||
           (item->matched &&
            (item->similarity < (double)options->similarity_below / (double)SUMMARY_SCALE ||
             (options->containing && name.size &&
              memmem(name.data, name.size, options->containing, strlen(options->containing)))));
}

static bool print_overlap(const struct overlap *o, const char *base_name,
                          const struct feedback_file *test, const struct overlap_options *options,
                          struct output *out, whet_error *err)
{
    struct json j = {.out = out};
    if (options->json)
        open_json_program(&j, o);
    else
        print_program(o, base_name, test->name, out);
    AUTO_FREE byte_buffer text = {0};
    for (size_t i = 0, shown = 0; i < o->details.count; i++) {
        const struct function_overlap *item = &o->details.data[i];
        if (!text_of_function(&test->profile, item->function, &text, err))
            return false;
        whet_bytes name = {text.data, text.count};
        if (!is_picked(options, item, name))
            continue;
        if (options->json) {
            print_json_function(&j, item, name);
            continue;
        }
        if (!shown++)
            output_text(out, "Function-level details:\n"
                             "Base weight    Test weight    Similarity   Overlap   Base unique   "
                             "Test unique   Base samples   Test samples   Function name\n");
        print_function(o, item, name, out);
    }
    if (options->json) {
        json_close(&j, ']');
        json_close(&j, '}');
    }
    return true;
}

static bool load(const char *path, struct feedback_file **file, uint64_t *hot, whet_error *err)
{
    struct feedback_summary summary;
    CLEANUP(input_close_scoped) struct input *in = input_open(path, err);
    if (!in || !(*file = feedback_open_to_print(in, err)) || !feedback_load(*file, err) ||
        !feedback_file_summary(*file, &summary, err))
        return false;
    *hot = summary_threshold(&summary, SUMMARY_HOT);
    return summary.total ||
           error_set(err, WHET_NOT_FOUND, "%s: has no samples to compare", (*file)->name);
}

bool feedback_show_overlap(const char *base_path, const char *test_path,
                           const struct overlap_options *options, struct output *out,
                           whet_error *err)
{
    CLEANUP(feedback_close_scoped) struct feedback_file *base = NULL;
    CLEANUP(feedback_close_scoped) struct feedback_file *test = NULL;
    uint64_t hot[OVERLAP_SIDES];
    struct overlap overlap = {0};
    bool ok = load(base_path, &base, &hot[OVERLAP_BASE], err) &&
              load(test_path, &test, &hot[OVERLAP_TEST], err) &&
              feedback_check_alike(&base->profile, &test->profile, test->name, "compare", err) &&
              feedback_overlap(&base->profile, &test->profile, hot, &overlap, err) &&
              print_overlap(&overlap, base->name, test, options, out, err);
    vec_free(&overlap.details);
    return ok;
}
