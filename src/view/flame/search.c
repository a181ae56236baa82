/* SPDX-License-Identifier: MIT
 * Three texts, each in elements of its own class.
 *
 *   runs    The label of each run, a line each.
 *   names   The distinct names, a line each.
 *   nodes   For each node, depth first from the root: the place of its name; twice the number of
 *           levels to leave first, plus 1 if it has a weight of its own; and then that weight in
 *           each run. Only shares are needed, so a run's weights are divided by what they have in
 *           common.
 *
 * A number is written in base 32, lowest digit first. Its last digit counts from '?', and the
 * others from '_', so none needs escaping. */
#include "view/flame/search.h"

#include "base/escape.h"

enum {
    /* libxml2, and so librsvg, refuses a text of over 10 MB. Escaping may make it six times as
     * long. */
    PIECE_SIZE = 1 << 19,
    DIGIT_BITS = 5,
};

struct flame_step {
    uint32_t node, depth;
};

int flame_compare_frames(const struct frame *a, const struct frame *b)
{
    int order = frame_compare(a, b);
    order = order ? order : COMPARE(a->kind, b->kind);
    return order ? order : COMPARE(a->inlined, b->inlined);
}

static int compare_pointed_frames(const void *left, const void *right)
{
    return flame_compare_frames(*(const struct frame *const *)left,
                                *(const struct frame *const *)right);
}

static bool starts_name(const struct flame_search *search, size_t rank)
{
    return rank == 0 || !bytes_equal(search->frames[rank - 1]->name, search->frames[rank]->name);
}

/* The nodes other than the root, in the order of their frames; for free(). */
static uint32_t *sort_nodes(const struct flame_search *search, const struct tree *tree,
                            whet_error *err)
{
    AUTO_FREE uint32_t *starts = heap_new(uint32_t, tree->frames.count, err);
    uint32_t *sorted = starts ? heap_new(uint32_t, tree->nodes.count, err) : NULL;
    if (!sorted)
        return NULL;
    for (size_t node = 1; node < tree->nodes.count; node++)
        starts[tree->nodes.data[node].frame]++;
    for (uint32_t rank = 0, before = 0; rank < tree->frames.count; rank++) {
        uint32_t *start = &starts[search->frames[rank] - tree->frames.data], count = *start;
        *start = before;
        before += count;
    }
    for (uint32_t node = 1; node < tree->nodes.count; node++)
        sorted[starts[tree->nodes.data[node].frame]++] = node;
    return sorted;
}

/* A node's place is its parent's, plus one, plus the sizes of the subtrees to its left. */
static bool place_nodes(struct flame_search *search, const struct tree *tree, whet_error *err)
{
    const struct tree_node *nodes = tree->nodes.data;
    size_t count = tree->nodes.count;
    AUTO_FREE uint32_t *sorted = sort_nodes(search, tree, err);
    AUTO_FREE struct {
        uint32_t descendants, placed;
    } *sizes = sorted ? heap_allocate(count, sizeof *sizes, err) : NULL;
    if (!sizes)
        return false;
    for (size_t node = count - 1; node > 0; node--)
        sizes[nodes[node].parent].descendants += sizes[node].descendants + 1;
    for (size_t i = 0; i + 1 < count; i++) {
        uint32_t *placed = &sizes[nodes[sorted[i]].parent].placed;
        search->places[sorted[i]] = *placed + 1;
        *placed += sizes[sorted[i]].descendants + 1;
    }
    for (uint32_t node = 1; node < count; node++) {
        uint32_t parent = search->places[nodes[node].parent];
        search->places[node] += parent;
        search->walk[search->places[node]] =
            (struct flame_step){.node = node, .depth = search->walk[parent].depth + 1};
    }
    return true;
}

bool flame_search_prepare(struct flame_search *search, const struct tree *tree, whet_error *err)
{
    size_t count = tree->frames.count;
    if (!(search->frames = heap_new(const struct frame *, count, err)) ||
        !(search->names = heap_new(uint32_t, count, err)) ||
        !(search->places = heap_new(uint32_t, tree->nodes.count, err)) ||
        !(search->walk = heap_new(struct flame_step, tree->nodes.count, err)))
        return false;
    for (size_t i = 0; i < count; i++)
        search->frames[i] = &tree->frames.data[i];
    qsort((void *)search->frames, count, sizeof *search->frames, compare_pointed_frames);
    for (uint32_t rank = 0, names = 0; rank < count; rank++) {
        names += starts_name(search, rank);
        search->names[search->frames[rank] - tree->frames.data] = names - 1;
    }
    return place_nodes(search, tree, err);
}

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

static void write_number(struct pieces *p, uint64_t value)
{
    /* '_' + 31 is '~', the last printable character. */
    uint8_t digits[64 / DIGIT_BITS + 1];
    size_t size = 0;
    for (; value >> DIGIT_BITS; value >>= DIGIT_BITS)
        digits[size++] = (uint8_t)('_' + value % (1 << DIGIT_BITS));
    digits[size++] = (uint8_t)('?' + value);
    pieces_make_room(p, size);
    output_bytes(p->out, (whet_bytes){digits, size});
}

static uint64_t common_divisor(const struct tree *tree)
{
    uint64_t divisor = 0;
    for (size_t i = 0; i < tree->nodes.count && divisor != 1; i++)
        for (uint64_t weight = tree->nodes.data[i].self.weight, rest; weight; weight = rest) {
            rest = divisor % weight;
            divisor = weight;
        }
    return MAX(divisor, (uint64_t)1);
}

static void write_nodes(const struct flame_search *search, const struct flame_run *runs,
                        struct pieces *p)
{
    uint64_t divisors[FLAME_MAX_RUNS];
    size_t run_count = 0;
    for (; run_count < FLAME_MAX_RUNS && runs[run_count].tree; run_count++)
        divisors[run_count] = common_divisor(runs[run_count].tree);
    const struct tree *tree = runs[0].tree;
    for (size_t i = 0; i < tree->nodes.count; i++) {
        struct flame_step step = search->walk[i];
        bool has_weight = false;
        for (size_t run = 0; run < run_count; run++)
            has_weight |= runs[run].tree->nodes.data[step.node].self.weight != 0;
        uint64_t levels = i ? search->walk[i - 1].depth + 1 - step.depth : 0;
        write_number(p, i ? search->names[tree->nodes.data[step.node].frame] : 0);
        write_number(p, 2 * levels + has_weight);
        for (size_t run = 0; has_weight && run < run_count; run++)
            write_number(p, runs[run].tree->nodes.data[step.node].self.weight / divisors[run]);
    }
}

void flame_search_write(const struct flame_search *search, const struct flame_run *runs,
                        struct output *out)
{
    const struct tree *tree = runs[0].tree;
    struct pieces p = pieces_open(out, "runs");
    write_line(&p, bytes_of(runs[0].label));
    for (size_t run = 1; run < FLAME_MAX_RUNS && runs[run].tree; run++)
        write_line(&p, bytes_of(runs[run].label));
    pieces_close(&p);

    p = pieces_open(out, "names");
    for (size_t rank = 0; rank < tree->frames.count; rank++)
        if (starts_name(search, rank))
            write_line(&p, search->frames[rank]->name);
    pieces_close(&p);

    p = pieces_open(out, "nodes");
    write_nodes(search, runs, &p);
    pieces_close(&p);
}

void flame_search_free(struct flame_search *search)
{
    free((void *)search->frames);
    free(search->names);
    free(search->places);
    free(search->walk);
}
