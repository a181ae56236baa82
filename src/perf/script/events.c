/* SPDX-License-Identifier: MIT
 * Makes up an event for each name in the text, and reads the comments of `perf script --header`. */
#include "perf/script/events.h"

#include "perf/data/event_names.h"
#include "perf/script/line.h"

static bool add_event(struct script_events *events, uint32_t event, whet_bytes name,
                      whet_error *err)
{
    struct perf_events *list = &events->metadata->events;
    struct perf_event_attr attr = {.type = PERF_TYPE_RAW};
    if (event == list->list.count && !perf_events_add(list, &attr, err))
        return false;
    whet_bytes base = {name.data, 0};
    while (base.size < name.size && name.data[base.size] != ':' && name.data[base.size] != '/')
        base.size++;
    perf_event_from_name(base, &list->list.data[event].attr);
    return perf_events_rename(list, event, name, err);
}

bool script_events_open(struct script_events *events, whet_error *err)
{
    return add_event(events, 0, bytes_of(STREAM_NAMELESS_EVENT), err);
}

bool script_events_find(struct script_events *events, whet_bytes name, uint32_t *event,
                        whet_error *err)
{
    size_t known = events->names.items.count;
    if (name.size == 0)
        name = known == 1 ? strings_get(&events->names, 1) : bytes_of(STREAM_NAMELESS_EVENT);
    if (!bytes_equal(name, strings_get(&events->names, events->latest)) &&
        !strings_intern(&events->names, name, &events->latest, err))
        return false;
    *event = events->latest - 1;
    return *event < known || add_event(events, *event, name, err);
}

/* The line is such as "# cpu_core pmu capabilities: branches=32, max_precise=3". */
static bool read_capabilities(struct perf_pmus *pmus, whet_bytes line, whet_error *err)
{
    whet_bytes name;
    return !scan_text(&line, "#") || !scan_word(&line, &name) ||
           !scan_text(&line, " pmu capabilities:") || !scan_past(&line, " branches=") ||
           perf_pmus_set_branches(pmus, name, line, err);
}

/* The line ends as in "= 1596635200.123456 (TOD) = 77563.321582000 (monotonic)". */
static void read_reference_time(struct perf_metadata *metadata, whet_bytes line)
{
    whet_bytes wall, clock;
    uint64_t wall_time, clock_time;
    if (scan_past(&line, " = ") && scan_word(&line, &wall) && scan_past(&line, " = ") &&
        scan_word(&line, &clock) && script_parse_time(wall, &wall_time) &&
        script_parse_time(clock, &clock_time))
        metadata->clock_epoch = wall_time - clock_time;
}

bool script_events_read_comment(struct script_events *events, whet_bytes line, whet_error *err)
{
    struct perf_metadata *metadata = events->metadata;
    if (scan_text(&line, "# hostname : "))
        return perf_metadata_keep(metadata, text_trim(line), &metadata->host, err);
    if (scan_text(&line, "# cmdline : "))
        return perf_metadata_keep(metadata, text_trim(line), &metadata->command, err);
    if (bytes_starts_with(line, "# reference time: "))
        read_reference_time(metadata, line);
    if (scan_text(&line, "# cpuid : "))
        perf_pmus_set_model(&metadata->pmus, line);
    if (!scan_text(&line, "# event : name = "))
        return read_capabilities(&metadata->pmus, line, err);
    whet_bytes rest = line;
    uint32_t event;
    if (!scan_past(&rest, ", "))
        return true;
    if (!script_events_find(events, (whet_bytes){line.data, line.size - rest.size - 2}, &event,
                            err))
        return false;
    if (scan_past(&rest, "branch_sample_type = ") && scan_past(&rest, "CALL_STACK"))
        metadata->events.header.events.data[event].branch_filter = STREAM_BRANCHES_CALLS;
    return true;
}
