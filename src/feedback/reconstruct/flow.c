/* SPDX-License-Identifier: MIT
 * Successive shortest paths (Ahuja, Magnanti and Orlin, "Network Flows", section 9.7). Every arc
 * with a negative cost starts full. What that leaves over at a node then takes the cheapest way to
 * a node that is short. Such nodes are mostly neighbours, so each search is small. */
#include "feedback/reconstruct/flow.h"

/* A move is an arc's index times two, plus one if it takes flow back. */
#define NO_MOVE UINT32_MAX

struct node {
    int64_t excess, potential, distance;
    uint32_t first_move;
    uint32_t reached_by, search; /* `distance` and `reached_by` are of this search. */
    bool is_settled;
};

struct queued_node {
    int64_t distance;
    uint32_t node;
};

struct network {
    struct flow_arc *arcs;
    struct node *nodes;
    uint32_t *next_move; /* Links the moves that start at one node. */
    uint32_t search;
    VEC(struct queued_node) queue; /* A binary heap, nearest first. */
    VEC(uint32_t) settled;
};

static uint32_t end_of(const struct network *n, uint32_t move)
{
    return move & 1 ? n->arcs[move / 2].from : n->arcs[move / 2].to;
}

static int64_t room_of(const struct network *n, uint32_t move)
{
    const struct flow_arc *arc = &n->arcs[move / 2];
    return move & 1 ? arc->flow : arc->capacity - arc->flow;
}

static bool reach(struct network *n, uint32_t node, int64_t distance, uint32_t move,
                  whet_error *err)
{
    struct node *reached = &n->nodes[node];
    if (reached->search == n->search && reached->distance <= distance)
        return true;
    reached->search = n->search;
    reached->distance = distance;
    reached->reached_by = move;
    reached->is_settled = false;
    if (!vec_reserve(&n->queue, 1, err))
        return false;
    size_t at = n->queue.count++;
    for (; at && n->queue.data[(at - 1) / 2].distance > distance; at = (at - 1) / 2)
        n->queue.data[at] = n->queue.data[(at - 1) / 2];
    n->queue.data[at] = (struct queued_node){.distance = distance, .node = node};
    return true;
}

static uint32_t take_nearest(struct network *n)
{
    struct queued_node *heap = n->queue.data, last = heap[--n->queue.count];
    uint32_t nearest = heap[0].node;
    size_t at = 0;
    for (size_t child; (child = 2 * at + 1) < n->queue.count; at = child) {
        child += child + 1 < n->queue.count && heap[child + 1].distance < heap[child].distance;
        if (heap[child].distance >= last.distance)
            break;
        heap[at] = heap[child];
    }
    heap[at] = last;
    return nearest;
}

/* Dijkstra's search, by costs that the potentials keep from being negative. There is always a way,
 * since flow can go back to where it came from. */
static bool find_shortage(struct network *n, uint32_t start, uint32_t *found, whet_error *err)
{
    n->search++;
    n->queue.count = n->settled.count = 0;
    bool ok = reach(n, start, 0, NO_MOVE, err);
    for (*found = start; ok && n->queue.count;) {
        *found = take_nearest(n);
        struct node *node = &n->nodes[*found];
        if (node->excess < 0)
            break;
        if (node->is_settled)
            continue;
        node->is_settled = true;
        ok = vec_push(&n->settled, err, *found);
        for (uint32_t move = node->first_move; ok && move != NO_MOVE; move = n->next_move[move]) {
            uint32_t end = end_of(n, move);
            int64_t cost = (int64_t)n->arcs[move / 2].cost * (move & 1 ? -1 : 1);
            if (room_of(n, move) > 0)
                ok =
                    reach(n, end, node->distance + cost + node->potential - n->nodes[end].potential,
                          move, err);
        }
    }
    return ok;
}

static void send(struct network *n, uint32_t start, uint32_t end)
{
    struct node *nodes = n->nodes;
    for (size_t i = 0; i < n->settled.count; i++) {
        struct node *node = &nodes[n->settled.data[i]];
        node->potential += node->distance - nodes[end].distance;
    }
    int64_t amount = MIN(nodes[start].excess, -nodes[end].excess);
    for (uint32_t at = end; at != start; at = end_of(n, nodes[at].reached_by ^ 1))
        amount = MIN(amount, room_of(n, nodes[at].reached_by));
    for (uint32_t at = end; at != start; at = end_of(n, nodes[at].reached_by ^ 1))
        n->arcs[nodes[at].reached_by / 2].flow += nodes[at].reached_by & 1 ? -amount : amount;
    nodes[start].excess -= amount;
    nodes[end].excess += amount;
}

bool flow_solve(flow_arcs *arcs, size_t node_count, whet_error *err)
{
    AUTO_FREE struct node *nodes = heap_new(struct node, node_count, err);
    AUTO_FREE uint32_t *next_move = heap_new(uint32_t, 2 * arcs->count, err);
    if (!nodes || !next_move)
        return false;
    struct network n = {.arcs = arcs->data, .nodes = nodes, .next_move = next_move};
    for (size_t i = 0; i < node_count; i++)
        nodes[i].first_move = NO_MOVE;
    for (uint32_t move = 0; move < 2 * arcs->count; move++) {
        struct node *start = &nodes[end_of(&n, move ^ 1)];
        next_move[move] = start->first_move;
        start->first_move = move;
    }
    for (size_t i = 0; i < arcs->count; i++) {
        struct flow_arc *arc = &arcs->data[i];
        arc->flow = arc->cost < 0 ? arc->capacity : 0;
        nodes[arc->from].excess -= arc->flow;
        nodes[arc->to].excess += arc->flow;
    }
    bool ok = true;
    for (uint32_t start = 0, end; start < node_count; start++)
        while (ok && nodes[start].excess > 0 && (ok = find_shortage(&n, start, &end, err)))
            send(&n, start, end);
    vec_free(&n.queue);
    vec_free(&n.settled);
    return ok;
}
