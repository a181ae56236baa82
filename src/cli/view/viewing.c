/* SPDX-License-Identifier: MIT
 * The flags that report, flame, diff and convert share, and their translation to options. */
#include "cli/view/viewing.h"

#include <strings.h>
#include <sys/ioctl.h>
#include <time.h>
#include <unistd.h>

#include "base/scan.h"
#include "cli/console.h"
#include "profile/idle.h"
#include "profile/waits.h"
#include "view/quantity.h"

#define FIELD(name) offsetof(struct viewing_args, name)

const struct flag viewing_selection_flags[] = {
    {"event", 'e', ARG_TEXT, FIELD(event), "NAME",
     .help = "Show this event, such as wall or cpu; for JFR also alloc or lock"},
    {"pid", 0, ARG_NUMBERS, FIELD(pids), "PID,...", "Keep these processes", 0, UINT32_MAX},
    {"tid", 0, ARG_NUMBERS, FIELD(tids), "TID,...", "Keep these threads", 0, UINT32_MAX},
    {"process", 0, ARG_TEXTS, FIELD(processes), "NAME", .help = "Keep processes of this name"},
    {"thread", 0, ARG_TEXTS, FIELD(threads), "NAME", .help = "Keep threads of this name"},
    {"cgroup", 0, ARG_TEXTS, FIELD(cgroups), "PATH", .help = "Keep this cgroup and those below it"},
    {"container", 0, ARG_TEXTS, FIELD(containers), "ID",
     .help = "Keep the container whose id starts so"},
    {"state", 0, ARG_TEXTS, FIELD(states), "STATE,...",
     .help = "Keep the time that is running, runnable or blocked"},
    {"since", 0, ARG_TEXT, FIELD(since), "TIME",
     .help = "Keep what came from then on: seconds in, or 2026-01-31T12:00:00Z"},
    {"until", 0, ARG_TEXT, FIELD(until), "TIME", .help = "Keep what came before then"},
    {"focus", 0, ARG_TEXTS, FIELD(focus), "REGEX", .help = "Keep stacks with a matching function"},
    {"ignore", 0, ARG_TEXTS, FIELD(ignore), "REGEX",
     .help = "Drop stacks with a matching function"},
    {"hide", 0, ARG_TEXTS, FIELD(hide), "REGEX",
     .help = "Fold matching functions into their callers"},
    {"language", 0, ARG_TEXTS, FIELD(languages), "NAME,...",
     .help = "Keep only such frames: python, java, javascript, go, native..."},
    {"idle", 0, ARG_NONE, FIELD(idle), .help = "Keep the time in which threads wait for work"},
    {"wakers", 0, ARG_NONE, FIELD(wakers), .help = "Show who ended the chosen waits instead"},
    {"samples", 0, ARG_NONE, FIELD(samples), .help = "Count samples instead of adding periods"},
    {0},
};

const struct flag viewing_loading_flags[] = {
    {"symfs", 0, ARG_TEXT, FIELD(symfs), "DIR", .help = "Look for binaries under this root"},
    {"debug-dir", 0, ARG_TEXT, FIELD(debug_dir), "DIR", .help = "Also look here for debug files"},
    {"no-inline", 0, ARG_NONE, FIELD(no_inline), .help = "Leave out inline frames"},
    {"no-stitch", 0, ARG_NONE, FIELD(no_stitch),
     .help = "Do not finish cut stacks from other samples"},
    {"no-runtimes", 0, ARG_NONE, FIELD(no_runtimes),
     .help = "Show interpreters themselves, and not what they ran"},
    {"jobs", 'j', ARG_NUMBER, FIELD(jobs), "N", "Use N threads (default: one a processor)", 1,
     1024},
    {0},
};

const struct flag viewing_jfr_flags[] = {
    {"classes", 0, ARG_NONE, FIELD(classes),
     .help = "End each stack with the class that was allocated or locked"},
    {0},
};

/* A time of day must name its zone, since the recording may be from another zone. */
bool viewing_parse_moment(const char *flag, const char *text, struct load_moment *out,
                          whet_error *err)
{
    if (!text)
        return true;
    struct tm date = {0};
    const char *rest = strptime(text, "%Y-%m-%dT%H:%M:", &date), *number = rest ? rest : text;
    char *end;
    double seconds = strtod(number, &end);
    bool ok = text_is_digit((uint8_t)*number) && seconds < 1e9;
    const char *left = rest ? strptime(end, "%z", &date) : end + (*end == 's');
    int64_t zone = date.tm_gmtoff, whole = rest ? timegm(&date) - zone : 0;
    if (!ok || !left || *left || whole < 0 || whole > UINT32_MAX)
        return error_set(err, WHET_MALFORMED,
                         "%s takes seconds from the recording's start, or a time with its zone "
                         "such as 2026-01-31T12:00:00Z, not '%s'",
                         flag, text);
    *out = (struct load_moment){.nanoseconds = whole * 1000000000 + (int64_t)(seconds * 1e9 + 0.5),
                                .is_given = true,
                                .is_relative = !rest};
    return true;
}

static bool compile_patterns(struct patterns *patterns, const char *flag, struct words texts,
                             whet_error *err)
{
    for (size_t i = 0; i < texts.count; i++)
        if (!patterns_add(patterns, texts.items[i], err))
            return error_set(err, err->status, "%s %s", flag, err->message);
    return true;
}

size_t viewing_width(uint64_t given)
{
    struct winsize size = {0};
    return given ?: ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 ? size.ws_col : 0;
}

static bool check_states(struct words states, whet_error *err)
{
    for (size_t i = 0; i < states.count; i++) {
        size_t known = 0;
        while (known < THREAD_STATE_COUNT &&
               strcmp(states.items[i], thread_state_names[known]) != 0)
            known++;
        if (known == THREAD_STATE_COUNT)
            return error_set(err, WHET_MALFORMED,
                             "--state takes running, runnable or blocked, not '%s'",
                             states.items[i]);
    }
    return true;
}

static bool parse_languages(struct words names, unsigned *bits, whet_error *err)
{
    for (size_t i = 0; i < names.count; i++) {
        struct listing known = {0};
        unsigned bit = 0;
        for (enum language language = 0; language < LANGUAGE_COUNT; language++) {
            listing_add(&known, "%s", language_name(language));
            bit |= (unsigned)(strcasecmp(names.items[i], language_name(language)) == 0) << language;
        }
        if (!bit)
            return error_set(err, WHET_MALFORMED, "--language takes %s, not '%s'", known.text,
                             names.items[i]);
        *bits |= bit;
    }
    return true;
}

bool viewing_check_folders(struct words folders, whet_error *err)
{
    struct stat about;
    for (size_t i = 0; i < folders.count; i++)
        if (stat(folders.items[i], &about) != 0 || !S_ISDIR(about.st_mode))
            return error_set(err, WHET_NOT_FOUND, "--source-dir %s: no such folder",
                             folders.items[i]);
    return true;
}

void viewing_mention_other_events(const struct selection *selection)
{
    struct listing others = {0};
    selection_list_others(selection, &others);
    if (others.count)
        console_say("showing %s; --event chooses another: %s",
                    selection_describe_event(selection).text, others.text);
}

static int show(const struct viewing *viewing, const struct filter *filter,
                const struct reshaping *reshaping, struct words paths, struct output *out)
{
    whet_error err;
    const struct viewing_args *args = viewing->args;
    struct load_options options = {
        .inline_frames = !args->no_inline,
        .stitch = !args->no_stitch,
        .no_runtimes = args->no_runtimes,
        .workers = (unsigned)args->jobs,
        .warnings = &console_warnings,
        .event = args->event,
        .keeps_times = viewing->keeps_times,
        .classes = args->classes,
        .wakers = args->wakers,
    };
    if (!viewing_parse_moment("--since", args->since, &options.since, &err) ||
        !viewing_parse_moment("--until", args->until, &options.until, &err))
        return command_misused(viewing->command, "%s", err.message);
    if (options.since.is_given && options.until.is_given &&
        options.since.is_relative == options.until.is_relative &&
        options.since.nanoseconds >= options.until.nanoseconds)
        return command_misused(viewing->command, "--since must be before --until");
    if (!console_search(args->symfs, args->debug_dir, &options.search, &err))
        return console_fail(&err);
    if (viewing->load_and_write)
        return viewing->load_and_write(viewing->context, paths, &options, filter, reshaping, out);
    struct profile *profile = profile_open(&err);
    struct selection selection = {0};
    if (profile)
        profile->keeps_binaries = viewing->keeps_binaries;
    bool ok = profile && profile_load(profile, paths.items, paths.count, &options, &err) &&
              selection_make(&selection, profile, filter, &err) &&
              (viewing->keeps_idle || idle_drop(&selection, selection.idle.waits.data,
                                                selection.idle.waits.count, &err)) &&
              selection_reshape(&selection, profile, reshaping, &err) &&
              (!viewing->prepare || viewing->prepare(viewing->context, &selection, profile, &err));
    if (ok && !viewing->lists_events && selection.idle.weight)
        console_say("%s; --idle shows that", quantity_describe_idle(&selection).text);
    if (ok && !viewing->lists_events && !filter->event)
        viewing_mention_other_events(&selection);
    if (ok && viewing->writes_addresses && profile_has_kernel_addresses(profile))
        console_keep_private(out, paths);
    struct viewed viewed = {&selection, paths, &options, filter};
    ok = ok && viewing->write(viewing->context, &viewed, out, &err);
    selection_free(&selection);
    profile_close(profile);
    return ok ? EXIT_SUCCESS : console_fail(&err);
}

int viewing_run(const struct viewing *viewing, struct words profiles)
{
    whet_error err;
    const struct viewing_args *args = viewing->args;
    CLEANUP(patterns_free) struct patterns focus = {0};
    CLEANUP(patterns_free) struct patterns ignore = {0};
    CLEANUP(patterns_free) struct patterns hide = {0};
    CLEANUP(arena_free) struct arena arena = {0};
    struct reshaping reshaping = {.shows_wakers = args->wakers, .hide = &hide};
    struct words states, languages;
    if (!command_split_commas(args->states, &states, &arena, &err) ||
        !command_split_commas(args->languages, &languages, &arena, &err))
        return console_fail(&err);
    if (!check_states(states, &err) || !parse_languages(languages, &reshaping.languages, &err) ||
        !compile_patterns(&hide, "--hide", args->hide, &err) ||
        !compile_patterns(&focus, "--focus", args->focus, &err) ||
        !compile_patterns(&ignore, "--ignore", args->ignore, &err))
        return command_misused(viewing->command, "%s", err.message);
    struct filter filter = {
        .event = args->event,
        .pids = {args->pids.items, args->pids.count},
        .tids = {args->tids.items, args->tids.count},
        .processes = {args->processes.items, args->processes.count},
        .threads = {args->threads.items, args->threads.count},
        .cgroups = {args->cgroups.items, args->cgroups.count},
        .containers = {args->containers.items, args->containers.count},
        .states = {states.items, states.count},
        .finds_idle = !args->idle && (!viewing->keeps_idle || viewing->finds_idle),
        .focus = &focus,
        .ignore = &ignore,
        .count_samples = args->samples,
        .all_pprof_types = viewing->all_pprof_types,
    };

    static char *default_profile[] = {"perf.data"};
    if (profiles.count == 0) {
        if (access(default_profile[0], F_OK) != 0) {
            console_say("there is no perf.data here; name a profile, or make one with "
                        "'whet record -- COMMAND'");
            return EXIT_FAILURE;
        }
        profiles = (struct words){default_profile, 1};
    }
    /* Opened first, so that a wrong path is refused before the long work. */
    struct output *out =
        console_open_output(viewing->output ? viewing->output : "-", profiles, &err);
    if (!out)
        return console_fail(&err);
    int status = show(viewing, &filter, &reshaping, profiles, out);
    if (status == EXIT_SUCCESS)
        return console_finish(out);
    output_discard(out);
    return status;
}
