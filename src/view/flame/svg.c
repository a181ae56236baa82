/* SPDX-License-Identifier: MIT
 * Lays out the call tree as boxes and draws them. flame.js adds zoom and search. */
#include "base/escape.h"
#include "view/flame/order.h"

/* In pixels. flame.js has the same PADDING, CHARACTER and MAX_TOOLTIP_NAME. */
enum {
    MARGIN = 16,
    HEADER = 68,
    FOOTER = 76,
    ROW = 18,
    PADDING = 4,
};
#define CHARACTER 7.25 /* Common monospace fonts at 12px are a little narrower. */

enum {
    NARROWEST_PER_PIXEL = 5,
    MANY_BOXES = 20000,
    MAX_TOOLTIP_NAME = 1000,
};

static const uint8_t script[] = {
#include "flame.js.inc"
};

struct box {
    uint64_t start; /* The weight to the left of the box. */
    uint32_t place, depth;
};

struct graph {
    const struct tree *tree;
    const struct flame_content *content;
    const struct flame_options *options;
    struct output *out;
    VEC(struct box) boxes; /* Row by row from the root, each from left to right. */
    struct flame_order order;
    uint64_t height;
    double scale; /* Pixels for each unit of weight. */
};

static const struct frame everything = {.name = {(const uint8_t *)"all", 3}, .kind = FRAME_TASK};

/* A child that is too narrow to draw still takes its room. */
static bool add_children(struct graph *g, struct box parent, uint64_t narrowest, whet_error *err)
{
    const uint32_t *nodes = g->order.places.nodes, *sizes = g->order.places.sizes;
    struct box box = {.start = parent.start, .place = parent.place + 1, .depth = parent.depth + 1};
    for (; box.place < parent.place + sizes[nodes[parent.place]];
         box.place += sizes[nodes[box.place]]) {
        uint64_t weight = tree_total(g->tree, nodes[box.place]).weight;
        if (weight >= narrowest && !vec_push(&g->boxes, err, box))
            return false;
        box.start += weight;
    }
    return true;
}

static bool lay_out(struct graph *g, const struct tree *tree, whet_error *err)
{
    uint64_t total = tree_total(tree, 0).weight, pixels = g->options->width - 2 * MARGIN;
    /* Boxes narrower than a pixel serve only zooming, so a large graph keeps fewer. */
    for (uint64_t per_pixel = NARROWEST_PER_PIXEL; per_pixel > 0; per_pixel /= 2) {
        uint64_t narrowest = (total - 1) / (pixels * per_pixel) + 1;
        size_t most = per_pixel > 1 ? MANY_BOXES : SIZE_MAX;
        g->boxes.count = 0;
        if (!vec_push(&g->boxes, err, (struct box){0}))
            return false;
        for (size_t i = 0; i < g->boxes.count && g->boxes.count <= most; i++)
            if (!add_children(g, g->boxes.data[i], narrowest, err))
                return false;
        if (g->boxes.count <= most)
            break;
    }
    uint64_t rows = (uint64_t)g->boxes.data[g->boxes.count - 1].depth + 1;
    g->height = HEADER + rows * ROW + FOOTER;
    g->scale = (double)pixels / (double)total;
    return true;
}

static void write_fill(struct output *out, struct flame_colour colour)
{
    char text[] = " fill=\"#rrggbb\"", *digit = strchr(text, '#') + 1;
    for (size_t i = 0; i < COUNT_OF(colour.levels); i++) {
        *digit++ = "0123456789abcdef"[colour.levels[i] >> 4];
        *digit++ = "0123456789abcdef"[colour.levels[i] & 15];
    }
    output_text(out, text);
}

static void write_attribute(struct output *out, const char *start, uint64_t value)
{
    output_text(out, start);
    output_number(out, value);
    output_text(out, "\"");
}

static void write_pixels(struct output *out, const char *start, double pixels)
{
    uint64_t value = (uint64_t)(pixels * 200 + 1) / 2;
    uint8_t end[] = {'.', (uint8_t)('0' + value / 10 % 10), (uint8_t)('0' + value % 10), '"'};
    output_text(out, start);
    output_number(out, value / 100);
    output_bytes(out, (whet_bytes){end, sizeof end});
}

/* Shortens first and escapes last, so that no entity or character is cut. */
static void write_shortened(struct output *out, whet_bytes name, size_t characters)
{
    bool fits = utf8_prefix(name, characters).size == name.size;
    escape_xml(out, fits ? name : utf8_prefix(name, characters - 1));
    output_text(out, fits ? "" : "…");
}

static void write_box(const struct graph *g, const struct box *box)
{
    struct output *out = g->out;
    uint32_t node = g->order.places.nodes[box->place];
    uint64_t weight = tree_total(g->tree, node).weight;
    const struct frame *frame =
        node ? &g->tree->frames.data[g->tree->nodes.data[node].frame] : &everything;
    double x = (double)MARGIN + (double)box->start * g->scale;
    double width = (double)weight * g->scale;
    uint64_t y = g->height - FOOTER - ((uint64_t)box->depth + 1) * ROW;
    output_text(out, frame->inlined ? "<g class=\"inline\"" : "<g");
    write_attribute(out, " data-x=\"", box->start);
    write_attribute(out, " data-w=\"", weight);
    write_attribute(out, " data-n=\"", box->place);
    output_text(out, "><title>");
    const struct flame_content *content = g->content;
    write_shortened(out, frame->name, MAX_TOOLTIP_NAME);
    output_text(out, " (");
    content->describe(content->context, node, frame, out);
    output_text(out, ")</title>");
    write_pixels(out, "<rect x=\"", x);
    write_attribute(out, " y=\"", y);
    /* A gap sets neighbours apart, but must not swallow a thin box. */
    write_pixels(out, " width=\"", width - MIN(width / 8, 0.75));
    write_attribute(out, " height=\"", ROW - 1);
    write_fill(out, content->colour(content->context, node, frame));
    output_text(out, "/>");
    double characters = (width - 2 * PADDING) / CHARACTER;
    if (characters >= 3) {
        write_pixels(out, "<text x=\"", x + (double)PADDING);
        write_attribute(out, " y=\"", y + ROW - 5);
        output_text(out, ">");
        write_shortened(out, frame->name, (size_t)characters);
        output_text(out, "</text>");
    }
    output_text(out, "</g>\n");
}

static void write_legend(const struct graph *g)
{
    size_t x = MARGIN, y = (size_t)g->height - FOOTER + 12;
    output_text(g->out, "<g id=\"legend\">\n");
    for (const struct flame_key *key = g->content->keys; key->label; key++) {
        output_format(g->out, "<rect x=\"%zu\" y=\"%zu\" width=\"11\" height=\"11\" rx=\"2\"", x,
                      y);
        write_fill(g->out, key->colour);
        output_format(g->out, "/><text x=\"%zu\" y=\"%zu\"%s>%s</text>\n", x + 15, y + 10,
                      key->is_italic ? " class=\"inline\"" : "", key->label);
        x += 28 + 7 * strlen(key->label);
    }
    output_text(g->out, "</g>\n");
}

static void write_head(const struct graph *g)
{
    struct output *out = g->out;
    unsigned width = g->options->width;
    size_t height = (size_t)g->height;
    output_format(out,
                  "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n"
                  "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"%u\" height=\"%zu\" "
                  "viewBox=\"0 0 %u %zu\">\n",
                  width, height, width, height);
    output_text(out,
                "<style>\n"
                "text{font:12px system-ui,sans-serif;fill:#6b655c}\n"
                "#heading{font-size:18px;font-weight:600;fill:#26221c}\n"
                "#frames text,#details{font-family:ui-monospace,Menlo,monospace;fill:#26221c}\n"
                ".inline text,text.inline{font-style:italic}\n"
                "#frames g,.button{cursor:pointer}\n"
                "#frames g:hover rect{stroke:#26221c}\n"
                ".button{fill:#1f63b5}\n"
                ".outer{opacity:.5}\n"
                ".hides rect{stroke:#c026d3;stroke-dasharray:2}\n"
                ".match rect{fill:#e879f0}\n"
                "</style>\n"
                "<rect width=\"100%\" height=\"100%\" fill=\"#fdfcfa\"/>\n");
    output_format(out, "<text id=\"heading\" x=\"%d\" y=\"30\">", MARGIN);
    escape_xml(out, bytes_of(g->options->title));
    output_format(out, "</text>\n<text id=\"summary\" x=\"%d\" y=\"50\">", MARGIN);
    g->content->summarize(g->content->context, out);
    output_text(out, "</text>\n");
}

/* flame.js fills in the text of the controls, so an image viewer that runs no script shows no dead
 * buttons. The controls are below the root, where the reader of a tall graph starts. */
static void write_controls(const struct graph *g)
{
    size_t y = (size_t)g->height - FOOTER;
    output_format(g->out,
                  "<text id=\"details\" x=\"%d\" y=\"%zu\"/>\n"
                  "<text id=\"search\" class=\"button\" x=\"%d\" y=\"%zu\"/>\n"
                  "<text id=\"reset\" class=\"button\" x=\"%u\" y=\"%zu\" text-anchor=\"end\"/>\n",
                  MARGIN, y + 43, MARGIN, y + 64, g->options->width - MARGIN, y + 64);
}

static void write_graph(const struct graph *g)
{
    write_head(g);
    write_legend(g);
    write_controls(g);
    output_format(g->out, "<g id=\"frames\" data-left=\"%d\" data-width=\"%u\">\n", MARGIN,
                  g->options->width - 2 * MARGIN);
    for (size_t i = 0; i < g->boxes.count && !g->out->failure; i++)
        write_box(g, &g->boxes.data[i]);
    output_text(g->out, "</g>\n");
    flame_search_write(&g->order, g->content->runs, g->out);
    output_text(g->out, "<script><![CDATA[\n");
    output_bytes(g->out, (whet_bytes){script, sizeof script});
    output_text(g->out, "]]></script>\n</svg>\n");
}

bool flame_draw(const struct tree *widths, const struct flame_options *options,
                const struct flame_content *content, struct output *out, whet_error *err)
{
    struct graph g = {.tree = widths, .content = content, .options = options, .out = out};
    bool ok = flame_order_make(&g.order, widths, err) && lay_out(&g, widths, err);
    if (ok)
        write_graph(&g);
    vec_free(&g.boxes);
    flame_order_free(&g.order);
    return ok;
}
