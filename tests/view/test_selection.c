/* SPDX-License-Identifier: MIT
 * The views of a profile that is built here, with what folded stacks lack: events, labels, modules,
 * lines and inline frames. */
#include "formats/folded/folded.h"
#include "support/support.h"
#include "view/flame/flame.h"
#include "view/report/report.h"

static struct profile *profile;
static whet_error err;

static uint32_t intern(const char *string)
{
    uint32_t id;
    CHECK_OK(strings_intern(&profile->strings, bytes_of(string), &id, &err));
    return id;
}

static struct profile_frame frame(const char *name, uint32_t line)
{
    struct profile_frame result = {.file = line ? intern("/src/a.c") : 0, .line = line};
    CHECK_OK(profile_intern_function(profile, (struct profile_function){.name = intern(name)},
                                     &result.function, &err));
    return result;
}

/* `inlined` has a line if it is there at all. */
static uint32_t call(uint32_t caller, const char *path, struct profile_frame function,
                     struct profile_frame inlined)
{
    struct profile_mapping mapping = {path[0] == '[' ? PROFILE_KERNEL : PROFILE_FILE,
                                      .path = intern(path)};
    struct profile_frame frames[] = {inlined, function};
    size_t count = inlined.line ? 2 : 1;
    uint32_t id;
    CHECK_OK(profile_intern_mapping(profile, &mapping, &id, &err) &&
             profile_intern_address(profile, id, profile->locations.count, &id, &err) &&
             profile_set_frames(profile, id, frames + 2 - count, count, &err) &&
             profile_intern_stack(profile, caller, id, &id, &err));
    return id;
}

static uint32_t task(uint32_t pid, uint32_t tid, const char *process, const char *thread)
{
    uint32_t id;
    struct profile_task labels = {
        .pid = pid, .tid = tid, .process = intern(process), .thread = intern(thread)};
    CHECK_OK(profile_intern_task(profile, labels, &id, &err));
    return id;
}

static uint32_t event(const char *name, enum profile_event_kind kind, enum unit_kind unit)
{
    uint32_t id;
    CHECK_OK(profile_declare_event(profile, bytes_of(name), kind, weight_unit_of(unit), &id, &err));
    return id;
}

static void build_profile(void)
{
    profile = profile_open(&err);
    CHECK_OK(profile);
    const struct profile_frame none = {0};
    uint32_t start = call(0, "/bin/app", frame("main", 3), none);
    uint32_t early = call(start, "/bin/app", frame("work", 10), frame("add", 20));
    uint32_t late = call(start, "/bin/app", frame("work", 11), frame("add", 21));
    uint32_t library = call(start, "/lib/libz.so", frame("work", 0), none);
    uint32_t kernel = call(library, "[kernel.kallsyms]", frame("a;b\nc", 0), none);
    uint32_t first = task(1, 1, "app", "app"), second = task(1, 2, "app", "pool 1");
    uint32_t other = task(7, 7, "a-very-long-nam", "a-very-long-nam");
    uint32_t cycles = event("cpu_core/cycles/u", PROFILE_EVENT_COUNT, UNIT_EVENTS);
    uint32_t clock = event("cpu-clock:u", PROFILE_EVENT_CPU, UNIT_NANOSECONDS);
    event("cpu_atom/cycles/u", PROFILE_EVENT_COUNT, UNIT_EVENTS);
    const struct profile_sample samples[] = {
        {.stack = early, .labels = first, .event = cycles, .weight = 99000000, .count = 1},
        {.stack = early, .labels = first, .event = clock, .weight = 4000000, .count = 4},
        {.stack = kernel, .labels = other, .event = clock, .weight = 1000000, .count = 2},
        {.stack = late, .labels = second, .event = clock, .weight = 2000000, .count = 2},
        {.stack = early, .labels = second, .event = clock, .weight = 3000000, .count = 1},
    };
    for (size_t i = 0; i < COUNT_OF(samples); i++)
        CHECK_OK(profile_add_sample(profile, samples[i], &err));
    profile->events.data[clock].lost = 1;
}

/* At most one of `report` and `flame` is set; with neither, folded stacks are written. */
struct view {
    struct filter filter;
    const struct report_options *report;
    const struct flame_options *flame;
    enum tree_root root;
    bool annotate;
};

/* The output, which is also left in the file "out", or the error. */
static const char *show(struct view view)
{
    if (!profile)
        build_profile();
    view.filter.focus = view.filter.ignore = &(struct patterns){0};
    CLEANUP(selection_free) struct selection selection = {0};
    struct output out;
    CHECK_OK(output_open(&out, "out", &err));
    bool ok = selection_make(&selection, profile, &view.filter, &err);
    if (ok && view.report)
        ok = report_write(&selection, view.report, &out, &err);
    else if (ok && view.flame)
        ok = flame_write_svg(&selection, view.flame, &out, &err);
    else if (ok)
        ok = folded_write(&(struct write_request){.selection = &selection,
                                                  .root = view.root,
                                                  .annotate = view.annotate},
                          &out, &err);
    CHECK_OK(output_finish(&out, &err));
    return ok ? (const char *)read_file("out").data : text("%s", err.message);
}

#define SHOW(...) show((struct view){__VA_ARGS__})
#define BY_LINE .keys = (char *[]){"line"}, .key_count = 1
#define REPORT(...) SHOW(.report = &(struct report_options){__VA_ARGS__})
#define IDS(...) {(uint64_t[]){__VA_ARGS__}, COUNT_OF(((uint64_t[]){__VA_ARGS__}))}
#define NAME(name) {(char *[]){name}, 1}

TEST(one_event_is_shown_and_the_others_named)
{
    CHECK_CONTAINS(REPORT(0), "Event      cpu-clock:u; the event option chooses another: "
                              "cpu_core/cycles/u (1 sample), cpu_atom/cycles/u (0 samples)\n"
                              "Samples    9, 1 lost (10.00%)\n"
                              "Total      10.00 ms\n");
    assert_string_equal(SHOW(.filter.event = "cpu_core"), "main;work;add 99000000\n");
    CHECK_CONTAINS(SHOW(.filter.event = "cpu-clock"), "main;work;add 9000000\n");
    assert_string_equal(SHOW(.filter.event = "cycles"), "main;work;add 99000000\n");
    CHECK_CONTAINS(SHOW(.filter.event = "cpu"), "no event 'cpu'; the profile has cpu_core");
    CHECK_CONTAINS(SHOW(.filter.event = "cpu_atom/cycles/u"), "cpu_atom/cycles/u has no samples");
    REPORT(.json = true);
    assert_string_equal(sh("jq -c '[.event, .unit, .total, .samples, [.events[].samples]]' out"),
                        "[\"cpu-clock:u\",\"nanoseconds\",10000000,9,[1,9,0]]\n");
}

TEST(tasks_are_chosen_by_id_and_name)
{
    assert_string_equal(SHOW(.filter.pids = IDS(1, 5)), "main;work;add 9000000\n");
    assert_string_equal(SHOW(.filter.tids = IDS(1)), "main;work;add 4000000\n");
    assert_string_equal(SHOW(.filter.threads = NAME("pool 1")), "main;work;add 5000000\n");
    assert_string_equal(SHOW(.filter.processes = NAME("a-very-long-name-indeed")),
                        "main;work;a:b?c 1000000\n");
    assert_string_equal(SHOW(.filter.processes = NAME("ap")),
                        "no sample is from that process; there are samples from app (pid 1), "
                        "a-very-long-nam (pid 7)");
    CHECK_CONTAINS(SHOW(.filter = {.pids = IDS(7), .tids = IDS(2)}), "pool 1 (tid 2)");
}

TEST(folded_stacks_get_roots_and_marks_when_asked)
{
    assert_string_equal(SHOW(.filter.count_samples = true), "main;work;a:b?c 2\nmain;work;add 7\n");
    assert_string_equal(SHOW(.root = TREE_PROCESS_ROOT, .annotate = true),
                        "a-very-long-nam;main;work;a:b?c_[k] 1000000\n"
                        "app;main;work;add_[i] 9000000\n");
    CHECK_CONTAINS(SHOW(.root = TREE_THREAD_ROOT),
                   "\napp;main;work;add 4000000\npool 1;main;work;add 5000000\n");
}

TEST(rows_are_functions_in_modules_or_lines)
{
    CHECK_CONTAINS(REPORT(0),
                   " 90.00%   9.00 ms   90.00%   9.00 ms  app                add (inlined)\n");
    CHECK_CONTAINS(REPORT(BY_LINE), "7.00 ms  app                a.c:20  add (inlined)\n");
    REPORT(BY_LINE, .json = true, .by_total = true);
    assert_string_equal(
        sh("jq -c '.rows[] | select(.function == \"work\") | [.module, .file, .line, .total]' out"),
        "[\"/bin/app\",\"/src/a.c\",10,7000000]\n[\"/bin/app\",\"/src/a.c\",11,2000000]\n"
        "[\"/lib/libz.so\",null,null,1000000]\n");
}

TEST(callers_are_told_apart_by_module_and_line)
{
    CHECK_CONTAINS(REPORT(.relation = RELATION_CALLERS, .subject = "work"),
                   "choose one: 'work@app', 'work@libz.so'");
    CHECK_CONTAINS(REPORT(.relation = RELATION_CALLERS, .subject = "work@libz.so"),
                   "Callers of work: 1.00 ms, 10.00%");
    REPORT(.relation = RELATION_CALLERS, .subject = "add", BY_LINE, .json = true);
    assert_string_equal(sh("jq -c '[.callee.total, (.rows[] | .line, .total)]' out"),
                        "[9000000,10,7000000,11,2000000]\n");
}

TEST(tooltips_give_time_samples_and_module)
{
    const char *svg = SHOW(.flame = &(struct flame_options){"", 800, TREE_THREAD_ROOT});
    CHECK_CONTAINS(svg, "<title>add (5.00 ms, 50.00%, 3 samples, inlined, app)</title>");
    CHECK_CONTAINS(svg, "<title>pool 1 (5.00 ms, 50.00%, 3 samples)</title>");
    CHECK_CONTAINS(svg, "cpu-clock:u: 10.00 ms in 9 samples, 1 lost");
}
