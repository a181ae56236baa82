/* SPDX-License-Identifier: MIT
 * Spells the instructions of the processors that Capstone serves. The installed libraries leave
 * these functions out. */
#pragma once

#include "arch/classify.h"

/* An instruction that Capstone does not know is given as a number, as an assembler would take it.
 */
struct spelled aarch64_spell(whet_bytes code, uint64_t address, bool is_intel);
struct spelled riscv_spell(whet_bytes code, uint64_t address, bool is_intel);
