/* SPDX-License-Identifier: MIT
 * Gives functions that were only seen inlined a profile of their own. GCC up to 15 finds no counts
 * for a call that it has not inlined by the time it reads the profile, as across files with -flto.
 */
#pragma once

#include "feedback/feedback.h"

/* Adds each inlined constructor or destructor to the profile of its base variant. Then does the
 * same for inlined functions that have no profile but a hot loop, and raises the line of each such
 * call to the callee's entry count. */
bool gcc_outline(struct feedback *f, whet_error *err);
