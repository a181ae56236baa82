/* SPDX-License-Identifier: MIT
 * The version that the build system gives the library. */
#include "whet/base.h"

const char *whet_version(void)
{
    return WHET_VERSION;
}
