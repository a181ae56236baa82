/* SPDX-License-Identifier: MIT
 * A queue that sorts the records of two rounds by time. */
#include "stream/order.h"

#include "base/sort.h"

enum {
    FULL_ROUND = 256 << 20,
};

bool stream_order_add(struct stream_order *order, whet_bytes record, uint64_t time, uint64_t origin,
                      whet_error *err)
{
    byte_buffer *round = &order->rounds[order->round];
    struct stream_queued queued = {.time = time,
                                   .origin = origin,
                                   .offset = (uint32_t)round->count,
                                   .size = record.size & INT32_MAX,
                                   .round = order->round != 0};
    order->newest = MAX(order->newest, time);
    return buffer_append(round, record.data, record.size, err) &&
           vec_push(&order->queue, err, queued);
}

bool stream_order_is_full(const struct stream_order *order)
{
    return order->rounds[order->round].count >= FULL_ROUND;
}

bool stream_order_end_round(struct stream_order *order, stream_order_deliver *deliver,
                            void *context, whet_error *err)
{
    struct stream_queued *queue = order->queue.data;
    size_t count = order->queue.count;
    if (!sort_by_key(queue, count, sizeof *queue, err))
        return false;
    size_t ready = sort_count_up_to(queue, count, sizeof *queue, order->newest_before);
    for (size_t i = 0; i < ready; i++) {
        whet_bytes record = {.data = order->rounds[queue[i].round].data + queue[i].offset,
                             .size = queue[i].size};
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

void stream_order_free(struct stream_order *order)
{
    vec_free(&order->queue);
    vec_free(&order->rounds[0]);
    vec_free(&order->rounds[1]);
}
