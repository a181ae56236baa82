/* SPDX-License-Identifier: MIT
 * The two-round queue. */
#include "stream/order.h"

#include "base/sort.h"

enum {
    FULL_ROUND = 256 << 20,
};

bool perf_order_add(struct perf_order *order, whet_bytes record, uint64_t time, uint64_t origin,
                    whet_error *err)
{
    byte_buffer *round = &order->rounds[order->round];
    struct perf_queued queued = {time, origin, (uint32_t)round->count, (uint16_t)record.size,
                                 order->round};
    order->newest = MAX(order->newest, time);
    return buffer_append(round, record.data, record.size, err) &&
           vec_push(&order->queue, err, queued);
}

bool perf_order_is_full(const struct perf_order *order)
{
    return order->rounds[order->round].count >= FULL_ROUND;
}

bool perf_order_end_round(struct perf_order *order, perf_order_deliver *deliver, void *context,
                          whet_error *err)
{
    struct perf_queued *queue = order->queue.data;
    size_t count = order->queue.count;
    if (!sort_by_key(queue, count, sizeof *queue, err))
        return false;
    size_t ready = sort_count_up_to(queue, count, sizeof *queue, order->newest_before);
    for (size_t i = 0; i < ready; i++) {
        whet_bytes record = {order->rounds[queue[i].round].data + queue[i].offset, queue[i].size};
        if (!deliver(context, record, queue[i].origin, err))
            return false;
    }
    if (ready)
        memmove(queue, queue + ready, (count - ready) * sizeof *queue);
    order->queue.count -= ready;
    order->newest_before = order->newest;
    order->round ^= 1;
    order->rounds[order->round].count = 0;
    return true;
}

void perf_order_free(struct perf_order *order)
{
    vec_free(&order->queue);
    vec_free(&order->rounds[0]);
    vec_free(&order->rounds[1]);
}
