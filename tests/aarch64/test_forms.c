/* SPDX-License-Identifier: MIT
 * AArch64's interpreter against qemu, on random instructions. scripts/test builds the checker. */
#include "support/support.h"

TEST(each_form_does_what_qemu_does)
{
    sh("qemu-aarch64 -cpu max,pauth-impdef=on,sve256=on $SOURCE/build/aarch64/whet-check-forms "
       "120000 >tallies "
       "|| { grep WRONG tallies >&2; false; }");
    assert_string_equal(
        sh("awk '$2 { kinds++; all += $2 } END { print (kinds > 600), (all > 50000) }' tallies"),
        "1 1\n");
    /* What is always declined: memory tagging, copying, flag tricks, and the system's own. */
    assert_string_equal(sh("awk '!$2 && $3 > 3 { print $1 }' tallies | { grep -vE "
                           "'^(addg|subg|subps?|cmpp|irg|gmi|ldgm?|stz?2?g[mp]?|cpy.*|set.*|[ls]["
                           "dt]64b.*|rmif|ldra[ab]|pacga|bc\\..*|"
                           "sb|sys.*|t(start|commit|test|cancel)|msr|hint)$' || true; }"),
                        "");
}
