/* SPDX-License-Identifier: MIT
 * Events by name. */
#include "perf/script/events.h"

#include "base/scan.h"
#include "perf/data/event_names.h"

#define NAMELESS "unknown"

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
    return add_event(events, 0, bytes_of(NAMELESS), err);
}

bool script_events_find(struct script_events *events, whet_bytes name, uint32_t *event,
                        whet_error *err)
{
    size_t known = events->names.items.count;
    if (name.size == 0)
        name = known == 1 ? strings_get(&events->names, 1) : bytes_of(NAMELESS);
    if (!bytes_equal(name, strings_get(&events->names, events->latest)) &&
        !strings_intern(&events->names, name, &events->latest, err))
        return false;
    *event = events->latest - 1;
    return *event < known || add_event(events, *event, name, err);
}

/* Such as "# cpu_core pmu capabilities: branches=32, max_precise=3". */
static bool read_capabilities(struct perf_pmus *pmus, whet_bytes line, whet_error *err)
{
    whet_bytes name;
    return !scan_text(&line, "#") || !scan_word(&line, &name) ||
           !scan_text(&line, " pmu capabilities:") || !scan_past(&line, " branches=") ||
           perf_pmus_set_branches(pmus, name, line, err);
}

bool script_events_read_comment(struct script_events *events, whet_bytes line, whet_error *err)
{
    if (scan_text(&line, "# arch : "))
        events->metadata->foreign = !bytes_is(text_trim(line), "x86_64");
    if (scan_text(&line, "# cpuid : "))
        perf_pmus_set_model(&events->metadata->pmus, line);
    if (!scan_text(&line, "# event : name = "))
        return read_capabilities(&events->metadata->pmus, line, err);
    whet_bytes rest = line;
    uint32_t event;
    if (!scan_past(&rest, ", "))
        return true;
    if (!script_events_find(events, (whet_bytes){line.data, line.size - rest.size - 2}, &event,
                            err))
        return false;
    if (scan_past(&rest, "branch_sample_type = ") && scan_past(&rest, "CALL_STACK"))
        events->metadata->events.list.data[event].attr.branch_sample_type =
            PERF_SAMPLE_BRANCH_CALL_STACK;
    return true;
}

void script_events_free(struct script_events *events)
{
    strings_free(&events->names);
}
