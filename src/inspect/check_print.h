/* SPDX-License-Identifier: MIT
 * A binary's check, with what would close each gap. */
#pragma once

#include "base/output.h"
#include "inspect/check.h"

void check_write(const struct check *check, bool json, struct output *out);
