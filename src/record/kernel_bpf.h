/* SPDX-License-Identifier: MIT
 * The functions of the loaded BPF programs, without reading kallsyms. */
#pragma once

#include "stream/loaded_code.h"

/* Adds each function, named as kallsyms names it. Only root is told of any. */
bool kernel_bpf_list(struct loaded_code *out, whet_error *err);
