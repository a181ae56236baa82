/* SPDX-License-Identifier: MIT
 * The table of known events, and the rules that rank them. */
#include "formats/jfr/measure.h"

#include "base/scan.h"

/* With no choice of event, these ranks apply unchanged. */
static const struct {
    const char *name;
    struct jfr_measure measure;
} known[] = {
    {"CPUTimeSample", {PROFILE_EVENT_CPU, UNIT_NANOSECONDS, "cpu", "samplingPeriod", .rank = 8}},
    {"ExecutionSample", {PROFILE_EVENT_CPU, UNIT_SAMPLES, "cpu", .rank = 6}},
    {"profiler.WallClockSample", {PROFILE_EVENT_WALL, UNIT_SAMPLES, "wall", "samples", .rank = 5}},
    {"ObjectAllocationSample",
     {PROFILE_EVENT_ALLOCATION, UNIT_BYTES, "alloc", "weight", NULL, "objectClass", 4}},
    {"ObjectAllocationInNewTLAB",
     {PROFILE_EVENT_ALLOCATION, UNIT_BYTES, "alloc", "tlabSize", "allocationSize", "objectClass",
      3}},
    {"ObjectAllocationOutsideTLAB",
     {PROFILE_EVENT_ALLOCATION, UNIT_BYTES, "alloc", "allocationSize", NULL, "objectClass", 3}},
    {"JavaMonitorEnter",
     {PROFILE_EVENT_LOCK, UNIT_NANOSECONDS, "lock", "duration", NULL, "monitorClass", 2}},
    {"ThreadPark",
     {PROFILE_EVENT_LOCK, UNIT_NANOSECONDS, "lock", "duration", NULL, "parkedClass", 2}},
    {"NativeMethodSample", {PROFILE_EVENT_WALL, UNIT_SAMPLES, .rank = 1}},
    {"JavaMonitorWait",
     {PROFILE_EVENT_OFF_CPU, UNIT_NANOSECONDS, NULL, "duration", NULL, "monitorClass", 0}},
    {"profiler.LiveObject",
     {PROFILE_EVENT_ALLOCATION, UNIT_BYTES, NULL, "allocationSize", NULL, "objectClass", 0}},
    {"profiler.Malloc", {PROFILE_EVENT_ALLOCATION, UNIT_BYTES, NULL, "size", .rank = 1}},
};

static bool is_choice(const char *choice, const char *group)
{
    return choice && group && strcmp(choice, group) == 0;
}

bool jfr_measure_of(const whet_jfr_type *type, const char *choice, struct jfr_measure *out)
{
    if (!type->is_event || !type->is_readable || !jfr_find_field(type, bytes_of("stackTrace")))
        return false;
    bool is_named =
        choice && (bytes_is(type->name, choice) || bytes_is(jfr_simple_name(type->name), choice));
    for (size_t i = 0; i < COUNT_OF(known); i++) {
        if (!jfr_type_is(type, known[i].name) && !bytes_is(type->name, known[i].name))
            continue;
        *out = known[i].measure;
        if (is_named) {
            out->group = NULL;
            if (jfr_type_is(type, "ThreadPark")) /* Outside its group, every park counts. */
                out->kind = PROFILE_EVENT_OFF_CPU;
            out->rank = 1;
        } else if (is_choice(choice, "wall") && jfr_type_is(type, "ExecutionSample")) {
            out->kind = PROFILE_EVENT_WALL;
            out->group = "wall";
            out->rank = 1;
        } else if (choice && !is_choice(choice, out->group)) {
            out->rank = 0;
        }
        return true;
    }
    *out = (struct jfr_measure){.kind = PROFILE_EVENT_COUNT, .unit = UNIT_EVENTS, .rank = 1};
    if (jfr_find_field(type, bytes_of("duration")))
        *out = (struct jfr_measure){
            .kind = PROFILE_EVENT_WALL, .unit = UNIT_NANOSECONDS, .weight = "duration", .rank = 1};
    return is_named;
}

unsigned jfr_state_of(struct jfr_chunk *chunk, whet_jfr_value state)
{
    whet_bytes name =
        state.kind == WHET_JFR_STRING ? state.string : jfr_get_string(chunk, state, "name");
    return bytes_is(name, "STATE_DEFAULT")    ? JFR_ON_CPU
           : bytes_is(name, "STATE_SLEEPING") ? JFR_SLEEPING
                                              : JFR_RUNNABLE;
}

/* Whether the JVM's own sampler wrote the chunk. That sampler takes only threads that are running
 * Java code, so the state that it records does not matter. */
static bool is_from_jvm(const struct jfr_chunk *chunk)
{
    for (size_t i = 0; i < chunk->types.count; i++)
        if (jfr_type_is(&chunk->types.items[i], "NativeMethodSample"))
            return true;
    return false;
}

unsigned jfr_states_for(const struct jfr_chunk *chunk, const char *choice, unsigned present)
{
    present = present ? present : JFR_RUNNABLE;
    if (is_from_jvm(chunk))
        return is_choice(choice, "wall") ? 0 : present;
    if (is_choice(choice, "wall"))
        return present & JFR_SLEEPING ? JFR_RUNNABLE | JFR_SLEEPING : 0;
    if ((!choice || is_choice(choice, "cpu")) && (present & JFR_ON_CPU))
        return JFR_ON_CPU;
    return is_choice(choice, "cpu") ? JFR_RUNNABLE : present;
}

bool jfr_is_lock_class(whet_bytes name)
{
    if (!scan_text(&name, "java/util/concurrent/") && !scan_text(&name, "java.util.concurrent."))
        return false;
    return bytes_starts_with(name, "Semaphore") ||
           (bytes_starts_with(name, "locks") && !bytes_ends_with(name, "ConditionObject"));
}
