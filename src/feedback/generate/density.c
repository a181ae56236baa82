/* SPDX-License-Identifier: MIT
 * Whether a profile has enough samples, by llvm-profgen's measure. */
#include "feedback/generate/generate.h"
#include "feedback/summary.h"

struct function_density {
    double density, sum;
};

static int densest_first(const void *a, const void *b)
{
    return COMPARE(((const struct function_density *)b)->density,
                   ((const struct function_density *)a)->density);
}

bool feedback_density(const struct feedback *f, double *density, whet_error *err)
{
    AUTO_FREE struct function_density *all =
        heap_new(struct function_density, f->functions.count, err);
    if (!all)
        return false;
    size_t count = 0;
    double left = 0;
    for (size_t i = 0; i < f->functions.count; i++) {
        if (f->functions.data[i]->removed)
            continue;
        struct line_totals lines = feedback_line_totals(&f->functions.data[i]->body, 0);
        if (lines.hot)
            all[count++] = (struct function_density){
                .density = (double)lines.sum / (double)lines.hot, .sum = (double)lines.sum};
        left += (double)lines.sum * (double)SUMMARY_HOT / (double)SUMMARY_SCALE;
    }
    qsort(all, count, sizeof *all, densest_first);
    *density = 0;
    for (size_t i = 0; i < count && left > 0; i++) {
        *density = all[i].density;
        left -= all[i].sum;
    }
    return true;
}
