/* SPDX-License-Identifier: MIT
 * Ranks the call targets of one line at a time. */
#include "feedback/llvm/target_order.h"

#include "base/sort.h"

bool target_walk_next(struct target_walk *walk, const struct feedback_body *body, uint64_t site,
                      whet_error *err)
{
    walk->ranked.count = 0;
    for (; walk->next < body->targets.count && body->targets.data[walk->next].site == site;
         walk->next++) {
        /* The site is known, so its field serves as the key of a stable sort. */
        struct feedback_target target = body->targets.data[walk->next];
        target.site = ~target.count;
        if (!vec_push(&walk->ranked, err, target))
            return false;
    }
    return walk->ranked.count < 2 ||
           sort_by_key(walk->ranked.data, walk->ranked.count, sizeof *walk->ranked.data, err);
}
