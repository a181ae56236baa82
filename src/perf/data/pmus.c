/* SPDX-License-Identifier: MIT
 * Reads perf.data's features CPUID, PMU_MAPPINGS, CPU_PMU_CAPS, HYBRID_TOPOLOGY and PMU_CAPS. */
#include "perf/data/pmus.h"

#include "base/scan.h"
#include "perf/data/event_names.h"

enum {
    MAX_PMUS = 1024,
    /* Calls in Intel's LBR stack: on Haswell and Broadwell, and on the processors since. */
    EARLY_DEPTH = 16,
    LATER_DEPTH = 32,
};

/* Finds or adds a PMU. `*out` is NULL if there are too many already. */
static bool find_pmu(struct perf_pmus *pmus, whet_bytes name, struct perf_pmu **out,
                     whet_error *err)
{
    uint32_t id = strings_find(&pmus->names, name);
    if (!id && pmus->list.count < MAX_PMUS &&
        !(strings_intern(&pmus->names, name, &id, err) && vec_extend(&pmus->list, id, err)))
        return false;
    *out = id ? &pmus->list.data[id - 1] : NULL;
    return true;
}

bool perf_pmus_set_branches(struct perf_pmus *pmus, whet_bytes name, whet_bytes depth,
                            whet_error *err)
{
    struct perf_pmu *pmu;
    if (!find_pmu(pmus, name, &pmu, err))
        return false;
    if (pmu)
        scan_decimal(&depth, &pmu->branches);
    return true;
}

/* The PMU's name follows its capabilities, except for the PMU called "cpu". */
static bool read_capabilities(struct perf_pmus *pmus, struct cursor *c, bool is_named,
                              whet_error *err)
{
    whet_bytes branches = {0};
    for (uint32_t left = cursor_u32(c); left && !c->failed; left--) {
        whet_bytes key = perf_read_string(c), value = perf_read_string(c);
        branches = bytes_is(key, "branches") ? value : branches;
    }
    whet_bytes name = is_named ? perf_read_string(c) : bytes_of("cpu");
    return c->failed || perf_pmus_set_branches(pmus, name, branches, err);
}

static bool read_type(struct perf_pmus *pmus, struct cursor *c, whet_error *err)
{
    struct perf_pmu *pmu;
    uint32_t type = cursor_u32(c);
    if (!find_pmu(pmus, perf_read_string(c), &pmu, err))
        return false;
    if (pmu)
        pmu->type = type;
    return true;
}

static bool read_cpus(struct perf_pmus *pmus, struct cursor *c, whet_error *err)
{
    struct perf_pmu *pmu;
    return find_pmu(pmus, perf_read_string(c), &pmu, err) &&
           (!pmu || (pmu->cpus = arena_string(&pmus->names.arena, perf_read_string(c), err)));
}

/* perf has recorded capabilities only since 5.8, so for older files the model tells the depth. */
void perf_pmus_set_model(struct perf_pmus *pmus, whet_bytes cpuid)
{
    static const uint8_t early_models[] = {0x3c, 0x3f, 0x45, 0x46, 0x3d, 0x47, 0x4f, 0x56};
    uint64_t model;
    if (scan_text(&cpuid, "GenuineIntel,6,") && scan_decimal(&cpuid, &model) && model <= UINT8_MAX)
        pmus->model_branches =
            memchr(early_models, (int)model, sizeof early_models) ? EARLY_DEPTH : LATER_DEPTH;
}

bool perf_pmus_wants_feature(uint64_t feature)
{
    return feature == PERF_FEATURE_CPUID || feature == PERF_FEATURE_PMU_MAPPINGS ||
           feature == PERF_FEATURE_CPU_PMU_CAPS || feature == PERF_FEATURE_HYBRID_TOPOLOGY ||
           feature == PERF_FEATURE_PMU_CAPS;
}

bool perf_pmus_read_feature(struct perf_pmus *pmus, uint64_t feature, struct cursor *c,
                            whet_error *err)
{
    if (feature == PERF_FEATURE_CPUID) {
        perf_pmus_set_model(pmus, perf_read_string(c));
        return true;
    }
    if (feature == PERF_FEATURE_CPU_PMU_CAPS)
        return read_capabilities(pmus, c, false, err);
    bool ok = true;
    for (uint32_t left = cursor_u32(c); ok && left && !c->failed; left--) {
        if (feature == PERF_FEATURE_PMU_MAPPINGS)
            ok = read_type(pmus, c, err);
        else if (feature == PERF_FEATURE_HYBRID_TOPOLOGY)
            ok = read_cpus(pmus, c, err);
        else
            ok = read_capabilities(pmus, c, true, err);
    }
    return ok;
}

bool perf_cpu_list_has(whet_bytes list, uint32_t cpu)
{
    for (uint64_t first, last; scan_decimal(&list, &first); scan_text(&list, ",")) {
        last = first;
        if (scan_text(&list, "-"))
            scan_decimal(&list, &last);
        if (first <= cpu && cpu <= last)
            return true;
    }
    return false;
}

static bool took_sample(const struct perf_pmus *pmus, size_t index, const struct perf_event *event,
                        uint32_t cpu)
{
    const struct perf_pmu *pmu = &pmus->list.data[index];
    const struct perf_event_attr *attr = &event->attr;
    whet_bytes named = perf_event_pmu(bytes_of(event->name));
    if (named.size)
        return bytes_equal(named, strings_get(&pmus->names, (uint32_t)index + 1));
    /* The upper half of a generic event's config is the type of its PMU, or 0 for any PMU. */
    bool is_generic = attr->type == PERF_TYPE_HARDWARE || attr->type == PERF_TYPE_HW_CACHE;
    uint64_t type = is_generic ? attr->config >> 32 : attr->type;
    return type ? pmu->type == type : pmu->cpus && perf_cpu_list_has(bytes_of(pmu->cpus), cpu);
}

bool perf_pmus_calls_fill_stack(const struct perf_pmus *pmus, const struct perf_event *event,
                                uint32_t cpu, size_t calls)
{
    bool is_known = false, fills_any = false;
    for (size_t i = 0; i < pmus->list.count; i++) {
        const struct perf_pmu *pmu = &pmus->list.data[i];
        if (pmu->branches == 0)
            continue;
        if (took_sample(pmus, i, event, cpu))
            return calls >= pmu->branches;
        is_known = true;
        fills_any |= calls == pmu->branches;
    }
    if (is_known)
        return fills_any;
    return pmus->model_branches ? calls >= pmus->model_branches
                                : calls == EARLY_DEPTH || calls >= LATER_DEPTH;
}

void perf_pmus_free(struct perf_pmus *pmus)
{
    strings_free(&pmus->names);
    vec_free(&pmus->list);
}
