/* SPDX-License-Identifier: MIT
 * Reads /sys/bus/event_source/devices. A core's PMU is called "cpu", or has a file "cpus". */
#include "record/sources/events/core_kinds.h"

#include <dirent.h>
#include <errno.h>
#include <limits.h>
#include <stdio.h>

#include "base/file.h"
#include "perf/data/pmus.h"

#define DEVICES "/sys/bus/event_source/devices"

/* BR_INST_RETIRED.NEAR_TAKEN, from Intel's perfmon lists, by the kernel's name for the processor.
 * The second number is for a hybrid one's smaller cores. */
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

/* The first line of one of a PMU's files. It is empty if there is no such file, and NULL for a lack
 * of memory. */
static const char *read_line(const char *pmu, const char *file, struct arena *arena,
                             whet_error *err)
{
    char path[PATH_MAX];
    snprintf(path, sizeof path, DEVICES "/%s/%s", pmu, file);
    byte_buffer text = {0};
    const char *line = NULL;
    if (file_read_if_present(path, &text, err))
        line = arena_string(
            arena, (whet_bytes){.data = text.data, .size = strcspn((char *)text.data, "\n")}, err);
    vec_free(&text);
    return line;
}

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
    struct core_kind kind = {.cpus = read_line(pmu, "cpus", arena, err)};
    if (!kind.cpus || (!*kind.cpus && strcmp(pmu, "cpu") != 0))
        return kind.cpus != NULL;
    const char *type, *depth, *model, *event_bits;
    if (!(kind.pmu = arena_string(arena, bytes_of(pmu), err)) ||
        !(type = read_line(pmu, "type", arena, err)) ||
        !(depth = read_line(pmu, "caps/branches", arena, err)) ||
        !(model = read_line(pmu, "caps/pmu_name", arena, err)) ||
        !(event_bits = read_line(pmu, "format/event", arena, err)))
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
    return !kind->cpus || perf_cpu_list_has(bytes_of(kind->cpus), (uint32_t)cpu);
}

static bool share_out_cpus(const struct core_kinds *kinds, const id_list *cpus)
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
    DIR *folder = opendir(DEVICES);
    if (!folder && errno == ENOMEM)
        return error_system(err, DEVICES);
    bool ok = true;
    for (const struct dirent *entry; ok && folder && (entry = readdir(folder));)
        ok = entry->d_name[0] == '.' || add_if_core(kinds, entry->d_name, err);
    if (folder)
        closedir(folder);
    qsort(kinds->items, kinds->count, sizeof *kinds->items, by_type);
    /* Where they do not add up, the kernel is left to find each processor's PMU. */
    if (kinds->count == 0 || (kinds->count > 1 && !share_out_cpus(kinds, online_cpus))) {
        kinds->items[0] = (struct core_kind){.pmu = "cpu", .type = PERF_TYPE_RAW};
        kinds->count = 1;
    }
    if (kinds->count == 1)
        kinds->items[0].cpus = NULL;
    return ok;
}

void core_kinds_free(struct core_kinds *kinds)
{
    arena_free(&kinds->arena);
}
