/* SPDX-License-Identifier: MIT
 * The names of what an output folder holds, beside its programs and profile. */
#pragma once

#define SAVED_FLAGS "flags"
#define SAVED_BOLT_PROFILE "profile.fdata"

/* What it takes to build the fastest program again, beyond the flags. Each line is one of:
 *
 *     name RECIPE
 *     compiler NAME VERSION
 *     binary PATH
 *     link-whole-crates
 *     bolt PATH             followed by:
 *     bolt-profile NAME     in the folder
 *     bolt-strip WHAT       all or debug-info, if the result is to be stripped
 *
 * A path is relative to the folder of the build where it can be. Other lines are skipped. */
#define SAVED_RECIPE "whet-recipe"
