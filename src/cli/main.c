/* SPDX-License-Identifier: MIT
 * The whet command. */
#include <stdio.h>

#include "whet/base.h"

int main(void)
{
    printf("whet %s\n", whet_version());
    return 0;
}
