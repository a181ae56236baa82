/* SPDX-License-Identifier: MIT
 * A leaf in a shared library. */
#include "known.h"

leaf_function plugin_leaf;

DEFINE_LEAF(plugin_leaf)
