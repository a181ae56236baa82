/* SPDX-License-Identifier: MIT
 * Flame graphs, each in one SVG file that needs nothing else. */
#pragma once

#include "profile/tree.h"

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

/* Draws one profile. After a failure, nothing has been written. */
bool flame_write_svg(const struct selection *selection, const struct flame_options *options,
                     struct output *out, whet_error *err);

/* Writes the line below the title, escaped for XML. */
void flame_write_summary(const struct selection *s, struct output *out);

struct flame_colour {
    uint8_t levels[3]; /* Red, green and blue. */
};

/* An entry of the legend. */
struct flame_key {
    const char *label; /* NULL after the last entry. */
    struct flame_colour colour;
    bool is_italic;
};

/* A profile for which the graph's search box shows the share that matches. Its tree has the same
 * nodes and frames as the tree that is drawn, and no negative weight. */
struct flame_run {
    const struct tree *tree;
    const char *label; /* Follows the share: "matched", "after". */
};

/* All that differs between the graph of a profile and the graph of a difference. */
struct flame_content {
    /* These write the line below the title, and a box's tooltip, escaped for XML. */
    void (*summarize)(const void *context, struct output *out);
    void (*describe)(const void *context, size_t node, const struct frame *frame,
                     struct output *out);
    struct flame_colour (*colour)(const void *context, size_t node, const struct frame *frame);
    const void *context;
    const struct flame_key *keys;
    struct flame_run runs[2]; /* The second is zeroed for one profile. */
};

/* Draws a box as wide as the total of each node of `widths`, unless the box would be too narrow to
 * see. After a failure, nothing has been written. */
bool flame_draw(const struct tree *widths, const struct flame_options *options,
                const struct flame_content *content, struct output *out, whet_error *err);
