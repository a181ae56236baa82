/* SPDX-License-Identifier: MIT
 * Words the warning of lost records. */
#include "stream/losses.h"

#include <inttypes.h>

void stream_losses_warn(const struct stream_losses *losses, const char *name,
                        const whet_warnings *warnings)
{
    uint64_t lost = MAX(losses->in_rings, losses->in_total);
    if (lost)
        warning(warnings,
                "%s: %" PRIu64 " records (%.2f%%) were lost; if any told of a mapping or an exec, "
                "later samples may have wrong names. Record at a lower rate or with larger rings",
                name, lost, percent_of(lost, saturating_add(lost, losses->samples)));
}
