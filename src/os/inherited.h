/* SPDX-License-Identifier: MIT
 * Lets go of the descriptors that a command has inherited from the caller. A pipe or a lock then
 * closes when the command closes it, however long the caller lives. */
#pragma once

#include "os/system.h"

/* Appends the descriptors that stay open across an exec, but for standard error. */
bool inherited_list(id_list *out, whet_error *err);

/* Puts /dev/null in their places. */
void inherited_release(const id_list *descriptors);
