/* SPDX-License-Identifier: MIT
 * Ranks events by name. Text and counts files keep nothing else of an event, and the number of a
 * raw event means something else on another processor. */
#include "counts/events.h"

#include <ctype.h>
#include <stdio.h>

#include "base/strings.h"

struct perf_measure event_quantity(const struct perf_event *event)
{
    struct perf_measure quantity = perf_event_measure(bytes_of(event->name));
    if (event->attr.type != PERF_TYPE_TRACEPOINT)
        quantity.text[strcspn(quantity.text, ":")] = '\0';
    for (char *c = quantity.text; *c; c++)
        *c = *c > ' ' && *c <= '~' ? (char)tolower(*c) : '_';
    if (strcmp(quantity.text, "branch-instructions") == 0)
        snprintf(quantity.text, sizeof quantity.text, "branches");
    return quantity;
}

enum event_evenness event_evenness(const char *quantity)
{
    /* The first row whose text is part of the name decides. Beside perf's generic names, the rows
     * cover Intel's, AMD's and Arm's. */
    static const struct {
        const char *part;
        enum event_evenness evenness;
    } rules[] = {
        {"mis", EVENT_UNEVEN},
        {"stall", EVENT_UNEVEN},
        {"fault", EVENT_UNEVEN},
        {"cache", EVENT_UNEVEN},
        {"llc-", EVENT_UNEVEN},
        {"tlb", EVENT_UNEVEN},
        {"mem-", EVENT_UNEVEN},
        {"mem_", EVENT_UNEVEN},
        {"branches", EVENT_BY_BRANCHES},
        {"branch-brs", EVENT_BY_BRANCHES},
        {"br_inst_retired.near_taken", EVENT_BY_BRANCHES},
        {"br_inst_retired.all_", EVENT_BY_BRANCHES},
        {"ex_ret_brn", EVENT_BY_BRANCHES},
        {"br_retired", EVENT_BY_BRANCHES},
        {"instructions", EVENT_BY_PROGRESS},
        {"inst_retired.any", EVENT_BY_PROGRESS},
        {"inst_retired.prec_dist", EVENT_BY_PROGRESS},
        {"cycles", EVENT_BY_PROGRESS},
        {"cpu_clk_unhalted", EVENT_BY_PROGRESS},
        {"-clock", EVENT_BY_PROGRESS},
    };
    for (size_t i = 0; i < COUNT_OF(rules); i++)
        if (strstr(quantity, rules[i].part))
            return rules[i].evenness;
    return EVENT_UNKNOWN;
}

bool events_choose(const struct perf_events *events, const uint64_t *samples, bool have_branches,
                   bool *chosen, whet_error *err)
{
    size_t count = events->list.count;
    CLEANUP(strings_free) struct strings quantities = {0};
    AUTO_FREE uint32_t *quantity_of = heap_new(uint32_t, count, err);
    AUTO_FREE uint64_t *sums = quantity_of ? heap_new(uint64_t, count + 1, err) : NULL;
    if (!sums)
        return false;
    enum event_evenness best = EVENT_UNEVEN;
    uint64_t most_samples = 0;
    uint32_t best_quantity = 0;
    for (size_t i = 0; i < count; i++) {
        if (samples[i] == 0)
            continue;
        struct perf_measure quantity = event_quantity(&events->list.data[i]);
        if (!strings_intern(&quantities, bytes_of(quantity.text), &quantity_of[i], err))
            return false;
        uint64_t *sum = &sums[quantity_of[i]];
        *sum = saturating_add(*sum, samples[i]);
        enum event_evenness evenness = event_evenness(quantity.text);
        if (evenness == EVENT_BY_BRANCHES && !have_branches)
            evenness = EVENT_UNKNOWN;
        if (evenness > best || (evenness == best && *sum > most_samples)) {
            best = evenness;
            most_samples = *sum;
            best_quantity = quantity_of[i];
        }
    }
    for (size_t i = 0; i < count; i++)
        chosen[i] = samples[i] && quantity_of[i] == best_quantity;
    return true;
}
