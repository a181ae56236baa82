/* SPDX-License-Identifier: MIT
 * The bytes of code that each function has in the profiled binary, on its own and wherever it was
 * inlined. Only functions that were hit are measured. */
#pragma once

#include "feedback/generate/generator.h"

/* Zeroed, it is empty. */
struct sizes {
    struct counts paths; /* Only its frames are used, to intern the paths. */
    VEC(struct path_size) of_path;
};

bool sizes_measure(struct sizes *sizes, const struct generator *g, whet_error *err);

/* The size of the copy of a node's function that shares the most callers with the node, or else of
 * any copy. A function that was only seen as a caller gets some other function's size, as in
 * llvm-profgen. */
uint64_t sizes_find(const struct sizes *sizes, const struct context_tree *tree, uint32_t node);

void sizes_free(struct sizes *sizes);
