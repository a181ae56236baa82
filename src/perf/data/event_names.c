/* SPDX-License-Identifier: MIT
 * Translates between events' attributes and their names, and takes names apart. */
#include "perf/data/event_names.h"

#include <inttypes.h>
#include <stdio.h>

#include "base/scan.h"

/* Where an event has several names, the first name is the one to show. */
static const struct {
    const char *name;
    uint32_t type, config;
} generic_events[] = {
    {"cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"cpu-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CPU_CYCLES},
    {"instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_INSTRUCTIONS},
    {"cache-references", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_REFERENCES},
    {"cache-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_CACHE_MISSES},
    {"branches", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-instructions", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_INSTRUCTIONS},
    {"branch-misses", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BRANCH_MISSES},
    {"bus-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_BUS_CYCLES},
    {"stalled-cycles-frontend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_FRONTEND},
    {"stalled-cycles-backend", PERF_TYPE_HARDWARE, PERF_COUNT_HW_STALLED_CYCLES_BACKEND},
    {"ref-cycles", PERF_TYPE_HARDWARE, PERF_COUNT_HW_REF_CPU_CYCLES},
    {"cpu-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_CLOCK},
    {"task-clock", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_TASK_CLOCK},
    {"page-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS},
    {"context-switches", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cs", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CONTEXT_SWITCHES},
    {"cpu-migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"migrations", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_CPU_MIGRATIONS},
    {"minor-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MIN},
    {"major-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_PAGE_FAULTS_MAJ},
    {"alignment-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_ALIGNMENT_FAULTS},
    {"emulation-faults", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_EMULATION_FAULTS},
    {"dummy", PERF_TYPE_SOFTWARE, PERF_COUNT_SW_DUMMY},
};

/* A cache event's config has a byte each for the cache, the operation and the result. */
static const char *const caches[] = {"L1-dcache", "L1-icache", "LLC", "dTLB",
                                     "iTLB",      "branch",    "node"};
static const char *const cache_accesses[][2] = {
    {"loads", "load-misses"}, {"stores", "store-misses"}, {"prefetches", "prefetch-misses"}};

static bool name_cache_event(uint64_t config, char *name, size_t size)
{
    uint8_t cache = (uint8_t)config, operation = (uint8_t)(config >> 8),
            result = (uint8_t)(config >> 16);
    if (cache >= COUNT_OF(caches) || operation >= COUNT_OF(cache_accesses) || result > 1)
        return false;
    snprintf(name, size, "%s-%s", caches[cache], cache_accesses[operation][result]);
    return true;
}

bool perf_event_from_name(whet_bytes name, struct perf_event_attr *attr)
{
    for (size_t i = 0; i < COUNT_OF(generic_events); i++) {
        if (bytes_is(name, generic_events[i].name)) {
            attr->type = generic_events[i].type;
            attr->config = generic_events[i].config;
            return true;
        }
    }
    for (uint64_t i = 0; i < COUNT_OF(caches) * COUNT_OF(cache_accesses) * 2; i++) {
        uint64_t config = i / 6 | (i / 2 % 3) << 8 | (i % 2) << 16;
        char candidate[32];
        if (name_cache_event(config, candidate, sizeof candidate) && bytes_is(name, candidate)) {
            attr->type = PERF_TYPE_HW_CACHE;
            attr->config = config;
            return true;
        }
    }
    return false;
}

/* The name without modifiers. */
static char *base_name(const struct perf_event_attr *attr, struct arena *arena, whet_error *err)
{
    uint64_t config = attr->config;
    /* On hybrid processors, the upper half of a generic config names the kind of core. */
    for (size_t i = 0; i < COUNT_OF(generic_events); i++)
        if (generic_events[i].type == attr->type && generic_events[i].config == (uint32_t)config)
            return arena_format(arena, err, "%s", generic_events[i].name);
    char name[32];
    if (attr->type == PERF_TYPE_HW_CACHE && name_cache_event(config, name, sizeof name))
        return arena_format(arena, err, "%s", name);
    if (attr->type == PERF_TYPE_RAW)
        return arena_format(arena, err, "r%" PRIx64, config);
    if (attr->type == PERF_TYPE_TRACEPOINT)
        return arena_format(arena, err, "tracepoint-%" PRIu64, config);
    return arena_format(arena, err, "pmu%u/config=%#" PRIx64 "/", attr->type, config);
}

char *perf_event_default_name(const struct perf_event_attr *attr, struct arena *arena,
                              whet_error *err)
{
    char *base = base_name(attr, arena, err);
    if (!base || attr->type == PERF_TYPE_TRACEPOINT)
        return base;
    bool levels = attr->exclude_kernel || attr->exclude_user || attr->exclude_hv;
    bool machines = attr->exclude_host || attr->exclude_guest == (levels || attr->precise_ip);
    char modifiers[16];
    snprintf(modifiers, sizeof modifiers, "%s%s%s%.*s%s%s",
             levels && !attr->exclude_kernel ? "k" : "", levels && !attr->exclude_user ? "u" : "",
             levels && !attr->exclude_hv ? "h" : "", (int)attr->precise_ip, "ppp",
             machines && !attr->exclude_host ? "H" : "",
             machines && !attr->exclude_guest ? "G" : "");
    return *modifiers ? arena_format(arena, err, "%s:%s", base, modifiers) : base;
}

whet_bytes perf_event_pmu(whet_bytes name)
{
    whet_bytes rest = name;
    size_t size = scan_past(&rest, "/") ? name.size - rest.size - 1 : 0;
    /* In "cycles/period=9/" and "sched:sched_switch/max-stack=3/", the slashes hold settings. */
    bool is_event = size && (memchr(name.data, ':', size) ||
                             perf_event_from_name((whet_bytes){.data = name.data, .size = size},
                                                  &(struct perf_event_attr){0}));
    return (whet_bytes){name.data, !is_event && scan_past(&rest, "/") ? size : 0};
}

/* Takes text off the front of `*rest`, up to the first character that is one of `ends`. */
static whet_bytes take_until(whet_bytes *rest, const char *ends)
{
    whet_bytes part = {rest->data, 0};
    while (part.size < rest->size && !strchr(ends, rest->data[part.size]))
        part.size++;
    scan_advance(rest, part.size);
    return part;
}

static void append(struct perf_measure *measure, const char *separator, whet_bytes part)
{
    size_t size = strlen(measure->text);
    snprintf(measure->text + size, sizeof measure->text - size, "%s%.*s", size ? separator : "",
             BYTES(part));
}

static void append_term(struct perf_measure *measure, whet_bytes term)
{
    static const char *const settings[] = {"period=", "freq=", "call-graph=", "stack-size="};
    for (size_t i = 0; i < COUNT_OF(settings); i++)
        if (bytes_starts_with(term, settings[i]))
            return;
    /* Arm's PMUs spell the event with an underscore. */
    bool is_cycles = bytes_is(term, "cpu-cycles") || bytes_is(term, "cpu_cycles");
    append(measure, ",", is_cycles ? bytes_of("cycles") : term);
}

struct perf_measure perf_event_measure(whet_bytes name)
{
    struct perf_measure measure = {0};
    whet_bytes pmu = perf_event_pmu(name), rest = name;
    scan_advance(&rest, pmu.size ? pmu.size + 1 : 0);
    do
        append_term(&measure, take_until(&rest, ",:/"));
    while (scan_text(&rest, ","));
    /* Modifiers come before the last slash or after it, depending on the version of perf. */
    const char *separator = ":";
    for (size_t i = 0; i < rest.size; i++) {
        if (!pmu.size && !strchr("ukhpPGHSDIWeRbX:", rest.data[i])) { /* A tracepoint's name. */
            snprintf(measure.text, sizeof measure.text, "%.*s", BYTES(name));
            break;
        }
        if (!strchr("pP:/", rest.data[i])) {
            append(&measure, separator, (whet_bytes){rest.data + i, 1});
            separator = "";
        }
    }
    return measure;
}

bool perf_event_is_clock(const struct perf_event_attr *attr)
{
    return attr->type == PERF_TYPE_SOFTWARE &&
           (attr->config == PERF_COUNT_SW_CPU_CLOCK || attr->config == PERF_COUNT_SW_TASK_CLOCK);
}
