/* SPDX-License-Identifier: MIT
 * Makes a chunk's types from its metadata. */
#pragma once

#include "jfr/chunk.h"

bool jfr_metadata_read(struct jfr_chunk *chunk, whet_error *err);
