/* SPDX-License-Identifier: MIT
 * A tree as a flame graph, in one SVG file that needs nothing else. */
#pragma once

#include "view/flame/search.h"

enum {
    FLAME_MIN_WIDTH = 400,
    FLAME_USUAL_WIDTH = 1200,
    FLAME_MAX_WIDTH = 100000,
};

struct flame_options {
    const char *title;
    unsigned width; /* In pixels. */
    enum tree_root root;
};

struct flame_colour {
    uint8_t levels[3];
};

struct flame_key {
    const char *label; /* NULL after the last. */
    struct flame_colour colour;
    bool is_italic;
};

/* What a graph says of the tree. The first two write escaped text. */
struct flame_meaning {
    void (*summarize)(const void *context, struct output *out);
    void (*describe)(const void *context, size_t node, const struct frame *frame,
                     struct output *out);
    struct flame_colour (*colour)(const void *context, size_t node, const struct frame *frame);
    const struct flame_key *keys;
    const void *context;
    struct flame_run runs[FLAME_MAX_RUNS];
};

/* Frames too narrow to see are not drawn. After a failure, nothing has been written. */
bool flame_draw(const struct tree *tree, const struct flame_options *options,
                const struct flame_meaning *meaning, struct output *out, whet_error *err);
