/* SPDX-License-Identifier: MIT
 * The data that an SVG's search reads: the whole name and exact weights of every node, even of the
 * nodes that are too narrow to draw. There are three texts, each in elements of its own class.
 *
 *   runs    The label of each run, a line each.
 *   names   The distinct names, a line each.
 *   nodes   For each node, depth first from the root: the index of its name; twice the number of
 *           levels to leave first, plus 1 if the node has a self weight; and then that weight in
 *           each run. Only shares are needed, so a run's weights are divided by their greatest
 *           common divisor.
 *
 * A number is written in base 32, lowest digit first. The last digit counts from '?', and the
 * others from '_', so no digit needs escaping. */
#include "base/escape.h"
#include "view/flame/order.h"

enum {
    /* libxml2, and so librsvg, refuses a text of over 10 MB. Escaping can grow a text sixfold. */
    PIECE_SIZE = 1 << 19,
    DIGIT_BITS = 5,
};

/* A text that is spread over as many elements as it needs. */
struct pieces {
    struct output *out;
    const char *class;
    size_t size;
};

static struct pieces pieces_open(struct output *out, const char *class)
{
    output_format(out, "<metadata class=\"%s\">", class);
    return (struct pieces){.out = out, .class = class};
}

static void pieces_close(const struct pieces *p)
{
    output_text(p->out, "</metadata>\n");
}

static void pieces_make_room(struct pieces *p, size_t size)
{
    if (unlikely(p->size >= PIECE_SIZE)) {
        pieces_close(p);
        *p = pieces_open(p->out, p->class);
    }
    p->size += size;
}

static void write_line(struct pieces *p, whet_bytes text)
{
    do {
        whet_bytes part = utf8_prefix(text, PIECE_SIZE / 4);
        pieces_make_room(p, part.size + 1);
        escape_xml(p->out, part);
        text = bytes_from(text, part.size);
    } while (text.size);
    output_text(p->out, "\n");
}

static ALWAYS_INLINE void write_number(struct pieces *p, uint64_t value)
{
    /* '_' + 31 is '~', the last printable character. */
    uint8_t digits[64 / DIGIT_BITS + 1];
    size_t size = 0;
    for (; value >> DIGIT_BITS; value >>= DIGIT_BITS)
        digits[size++] = (uint8_t)('_' + value % (1 << DIGIT_BITS));
    digits[size++] = (uint8_t)('?' + value);
    pieces_make_room(p, size);
    for (size_t i = 0; i < size; i++)
        output_byte(p->out, digits[i]);
}

static void write_nodes(const struct flame_order *order, const struct flame_run *runs,
                        size_t run_count, struct pieces *p)
{
    uint64_t divisors[2];
    for (size_t run = 0; run < run_count; run++)
        divisors[run] = tree_common_divisor(runs[run].tree) ?: 1;
    const struct tree *tree = runs[0].tree;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        preorder_prefetch(&order->places, tree, i);
        uint32_t node = order->places.nodes[i];
        bool has_weight = false;
        for (size_t run = 0; run < run_count; run++)
            has_weight |= tree_self(runs[run].tree, node).weight != 0;
        uint64_t levels = 0;
        for (uint32_t at = i ? order->places.nodes[i - 1] : 0; at != tree->nodes.data[node].parent;
             at = tree->nodes.data[at].parent)
            levels++;
        write_number(p, i ? order->names[tree->nodes.data[node].frame] : 0);
        write_number(p, 2 * levels + has_weight);
        for (size_t run = 0; has_weight && run < run_count; run++)
            write_number(p, tree_self(runs[run].tree, node).weight / divisors[run]);
    }
}

void flame_search_write(const struct flame_order *order, const struct flame_run runs[2],
                        struct output *out)
{
    size_t run_count = runs[1].tree ? 2 : 1;
    struct pieces p = pieces_open(out, "runs");
    for (size_t run = 0; run < run_count; run++)
        write_line(&p, bytes_of(runs[run].label));
    pieces_close(&p);

    p = pieces_open(out, "names");
    for (size_t i = 0; i < runs[0].tree->frames.count; i++)
        if (i == 0 || !bytes_equal(order->frames[i - 1]->name, order->frames[i]->name))
            write_line(&p, order->frames[i]->name);
    pieces_close(&p);

    p = pieces_open(out, "nodes");
    write_nodes(order, runs, run_count, &p);
    pieces_close(&p);
}
