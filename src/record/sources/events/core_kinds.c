/* SPDX-License-Identifier: MIT
 * Picks the cores' PMUs out of all, and finds each one's event for taken branches. A core's PMU is
 * called "cpu", or has a file "cpus". */
#include "record/sources/events/plan.h"

#include "perf/data/pmus.h"

/* BR_INST_RETIRED.NEAR_TAKEN, from Intel's perfmon lists, by the kernel's name for the processor.
 * `small_config` is for the smaller cores of a hybrid processor. */
static const struct {
    const char *name;
    uint16_t config, small_config;
} intel_taken_branches[] = {
    {.name = "sandybridge", .config = 0x20c4},
    {.name = "ivybridge", .config = 0x20c4},
    {.name = "haswell", .config = 0x20c4},
    {.name = "broadwell", .config = 0x20c4},
    {.name = "skylake", .config = 0x20c4},
    {.name = "icelake", .config = 0x20c4},
    {.name = "sapphire_rapids", .config = 0x20c4},
    {.name = "granite_rapids", .config = 0x20c4},
    {.name = "gracemont", .config = 0xc0c4},
    {.name = "crestmont", .config = 0xc0c4},
    {.name = "darkmont", .config = 0xfbc4},
    {.name = "alderlake_hybrid", .config = 0x20c4, .small_config = 0xc0c4},
    {.name = "meteorlake_hybrid", .config = 0x20c4, .small_config = 0xc0c4},
    {.name = "lunarlake_hybrid", .config = 0x20c4, .small_config = 0xc0c4},
    {.name = "arrowlake_hybrid", .config = 0x20c4, .small_config = 0xc0c4},
    {.name = "arrowlake_h_hybrid", .config = 0x20c4, .small_config = 0xc0c4},
    {.name = "pantherlake_hybrid", .config = 0xfbc4, .small_config = 0xfbc4},
};

static void find_taken_branches(struct core_kind *kind, const char *model, const char *event_bits)
{
    /* Only AMD's event numbers have twelve bits. */
    if (strcmp(event_bits, "config:0-7,32-35") == 0) {
        kind->taken_branches = AMD_TAKEN_BRANCHES;
        kind->taken_branches_name = AMD_TAKEN_BRANCHES_NAME;
    }
    bool is_small = strcmp(kind->pmu, "cpu_atom") == 0 || strcmp(kind->pmu, "cpu_lowpower") == 0;
    for (size_t i = 0; i < COUNT_OF(intel_taken_branches); i++) {
        uint64_t config =
            is_small ? intel_taken_branches[i].small_config : intel_taken_branches[i].config;
        if (config && strcmp(model, intel_taken_branches[i].name) == 0) {
            kind->taken_branches = config;
            kind->taken_branches_name = "br_inst_retired.near_taken";
        }
    }
}

static bool add_if_core(struct core_kinds *kinds, const char *pmu, whet_error *err)
{
    struct arena *arena = &kinds->arena;
    struct core_kind kind = {.cpus = system_pmu_line(pmu, "cpus", arena, err)};
    if (!kind.cpus || (!*kind.cpus && strcmp(pmu, "cpu") != 0))
        return kind.cpus != NULL;
    const char *type, *depth, *model, *event_bits;
    if (!(kind.pmu = arena_string(arena, bytes_of(pmu), err)) ||
        !(type = system_pmu_line(pmu, "type", arena, err)) ||
        !(depth = system_pmu_line(pmu, "caps/branches", arena, err)) ||
        !(model = system_pmu_line(pmu, "caps/pmu_name", arena, err)) ||
        !(event_bits = system_pmu_line(pmu, "format/event", arena, err)))
        return false;
    kind.type = (uint32_t)strtoul(type, NULL, 10);
    kind.records_branches = strtoul(depth, NULL, 10) > 0;
    find_taken_branches(&kind, model, event_bits);
    if (kinds->count < MAX_CORE_KINDS)
        kinds->items[kinds->count++] = kind;
    return true;
}

bool core_kind_has_cpu(const struct core_kind *kind, int cpu)
{
    return !kind || !kind->cpus || perf_cpu_list_has(bytes_of(kind->cpus), (uint32_t)cpu);
}

static bool has_one_kind_for_each(const struct core_kinds *kinds, const id_list *cpus)
{
    for (size_t i = 0; i < cpus->count; i++) {
        size_t owners = 0;
        for (size_t k = 0; k < kinds->count; k++)
            owners += core_kind_has_cpu(&kinds->items[k], cpus->data[i]);
        if (owners != 1)
            return false;
    }
    return true;
}

static int by_type(const void *a, const void *b)
{
    return COMPARE(((const struct core_kind *)a)->type, ((const struct core_kind *)b)->type);
}

bool core_kinds_read(struct core_kinds *kinds, const id_list *online_cpus, whet_error *err)
{
    CLEANUP(strings_free) struct strings pmus = {0};
    bool ok = system_pmu_names(&pmus, err);
    for (size_t i = 0; ok && i < pmus.items.count; i++)
        ok = add_if_core(kinds, (const char *)pmus.items.data[i].data, err);
    qsort(kinds->items, kinds->count, sizeof *kinds->items, by_type);
    /* Unless the kinds divide the processors exactly, the kernel is left to pick each one's PMU. */
    if (kinds->count == 0 || (kinds->count > 1 && !has_one_kind_for_each(kinds, online_cpus))) {
        kinds->items[0] = (struct core_kind){.pmu = "cpu", .type = PERF_TYPE_RAW};
        kinds->count = 1;
    }
    if (kinds->count == 1)
        kinds->items[0].cpus = NULL;
    return ok;
}
