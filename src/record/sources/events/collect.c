/* SPDX-License-Identifier: MIT
 * Walks the records in a ring. Their layout follows from the attributes that plan.c asks for. */
#include "record/sources/events/collect.h"

#include "base/clock.h"
#include "record/sources/events/attributes.h"
#include "record/sources/notes.h"

enum {
    LARGEST_CHANGE = 5 << 10, /* A mapping record with a path of PATH_MAX, and a record of loss. */
};

/* The start of every sample, by RECORD_SAMPLE_HEAD. */
struct sample_head {
    struct perf_event_header header;
    uint64_t id, ip, thread, time, processor;
};

/* The end of every other record. */
struct trailer {
    uint64_t thread, time, processor, id;
};

struct task_record {
    struct perf_event_header header;
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct lost_record {
    struct perf_event_header header;
    uint64_t id, count;
    struct trailer trailer;
};

static struct perf_event_header header_at(const struct ring *ring, uint64_t at)
{
    struct perf_event_header header;
    ring_read(ring, at, &header, sizeof header);
    return header;
}

static uint64_t word_at(const struct ring *ring, uint64_t at)
{
    uint64_t word;
    ring_read(ring, at, &word, sizeof word);
    return word;
}

static bool check_size(struct perf_event_header header, whet_error *err)
{
    return header.size >= sizeof header + sizeof(struct trailer) ||
           error_set(err, WHET_MALFORMED, "a ring holds a record of impossible size %u",
                     header.size);
}

static bool follow_threads(struct collector *c, const struct ring *ring, uint64_t at,
                           whet_error *err)
{
    struct task_record task;
    ring_read(ring, at, &task, sizeof task);
    if (task.header.type == PERF_RECORD_EXIT)
        fine_clock_note_exit(c->fine_clock);
    return (task.header.type != PERF_RECORD_FORK && task.header.type != PERF_RECORD_EXIT) ||
           census_note(c->census, task.tid, task.header.type == PERF_RECORD_FORK, err);
}

/* The kernel reports a loss only with the next record that fits, which may be much later. So a ring
 * that has been nearly full is taken to have lost something from then on. */
bool collect_changes(struct collector *c, struct processor *from, byte_buffer *out, whet_error *err)
{
    struct ring *ring = &from->state.ring;
    uint64_t tail = ring_tail(ring), head = ring_head(ring);
    struct note gap = note_of(NOTE_GAP);
    gap.since = c->newest_change;
    for (uint64_t at = tail; at < head;) {
        struct perf_event_header header = header_at(ring, at);
        if (!check_size(header, err) || (c->census && !follow_threads(c, ring, at, err)) ||
            (header.type != PERF_RECORD_LOST && !ring_append(ring, at, header.size, out, err)))
            return false;
        bool had_room = at - tail + LARGEST_CHANGE <= ring->size;
        at += header.size;
        if (had_room)
            gap.since = word_at(ring, at - sizeof(struct trailer) + offsetof(struct trailer, time));
        c->newest_change = gap.since;
        c->has_begun = true;
    }
    if (!ring_release(ring, head, LARGEST_CHANGE))
        return true;
    c->saw_gap = true;
    gap.until = clock_now();
    return buffer_append(out, &gap, sizeof gap, err);
}

/* How many picks fall on a sample whose chance is `chance`: 0 or 1, or rarely more. */
static unsigned thinner_count_picks(struct thinner *t, double chance, unsigned short random[3])
{
    unsigned picks = 0;
    t->position += chance;
    for (;;) {
        if (!t->has_picked && t->position > t->pick) {
            t->has_picked = true;
            picks++;
        }
        if (t->position <= 1)
            return picks;
        *t = (struct thinner){.position = t->position - 1, .pick = erand48(random)};
    }
}

/* The pieces of one sample's stack, which are at the end of the output as memory notes. */
struct pieces {
    bool are_open;
    uint64_t first_at; /* In the ring. */
    size_t start;      /* Of the first note, in the output. */
    size_t last_start;
    struct note last;
};

static void drop_pieces(struct pieces *pieces, byte_buffer *out)
{
    if (pieces->are_open)
        out->count = pieces->start;
    pieces->are_open = false;
}

static bool add_piece(struct pieces *pieces, const struct ring *ring, uint64_t at, byte_buffer *out,
                      whet_error *err)
{
    struct piece_header piece;
    uint64_t raw_at = at + sizeof(struct sample_head) + sizeof(uint32_t);
    ring_read(ring, raw_at, &piece, sizeof piece);
    if (piece.is_first) {
        drop_pieces(pieces, out);
        *pieces = (struct pieces){.are_open = true, .first_at = at, .start = out->count};
    }
    if (!pieces->are_open)
        return true;
    struct note *last = &pieces->last;
    if (piece.is_first || piece.address != last->address + last->size) {
        pieces->last_start = out->count;
        *last = note_of(NOTE_MEMORY);
        last->address = piece.address;
        if (!buffer_append(out, last, sizeof *last, err))
            return false;
    }
    last->size += piece.size;
    memcpy(out->data + pieces->last_start, last, sizeof *last);
    return ring_append(ring, raw_at + sizeof piece, piece.size, out, err);
}

/* Where the size of the stack copy is. `at` is the place of the call chain, or of what follows. */
static uint64_t find_stack_copy(const struct ring *ring, uint64_t at,
                                const struct perf_event_attr *attr)
{
    at += 8 * (1 + word_at(ring, at));
    if (attr->sample_type & PERF_SAMPLE_BRANCH_STACK)
        at += 8 + sizeof(struct stream_branch) * word_at(ring, at);
    bool has_registers = word_at(ring, at) != PERF_SAMPLE_REGS_ABI_NONE;
    return at + 8 +
           (has_registers ? 8 * (uint64_t)__builtin_popcountll(attr->sample_regs_user) : 0);
}

/* Appends the fields from the call chain on. The kernel reserves the whole size of a stack copy,
 * however little it then copies, and ends the record with the size that it used. */
static bool append_stacks(const struct ring *ring, uint64_t at, uint64_t end,
                          const struct perf_event_attr *attr, byte_buffer *out, whet_error *err)
{
    uint64_t copy =
        attr->sample_type & PERF_SAMPLE_STACK_USER ? find_stack_copy(ring, at, attr) : end;
    if (copy + 8 >= end)
        return ring_append(ring, at, end - at, out, err);
    uint64_t used = word_at(ring, end - 8), size = MIN(align_up(used, 8), end - copy - 16);
    return ring_append(ring, at, copy - at, out, err) &&
           buffer_append(out, &size, sizeof size, err) &&
           ring_append(ring, copy + 8, size, out, err) &&
           (size == 0 || buffer_append(out, &used, sizeof used, err));
}

/* In periods. A sample stands for half a period on either side, and a thread's first also for the
 * half period before that. A forked process spends an unknown part of that half in page faults,
 * which an event of user space leaves out, so it gets the middle of the range. */
static double length_of_first(const struct perf_event_attr *attr, const struct sample_head *head)
{
    bool is_process = (uint32_t)head->thread == head->thread >> 32;
    return attr->exclude_kernel && is_process ? 1.25 : 1.5;
}

/* Returns the weight of a sample of the fine clock that stands for `length` periods, or 0 to drop
 * the sample. */
static uint64_t weigh_fine(struct collector *c, const struct sample_head *head, uint64_t period,
                           double length)
{
    const struct fine_span *span = fine_clock_span(c->fine_clock, head->time);
    if (head->id < span->first_id || head->id > span->last_id)
        return 0;
    double ticks = span->ticks * c->thinning;
    unsigned picks = thinner_count_picks(&c->fine, length / ticks, c->random);
    return (uint64_t)((double)period * ticks) * picks;
}

static uint64_t weigh_coarse(struct collector *c, uint64_t period)
{
    fine_clock_note_coarse_sample(c->fine_clock);
    if (c->thinning == 1)
        return period;
    unsigned picks = thinner_count_picks(&c->coarse, 1.0 / c->thinning, c->random);
    c->thinned += picks == 0;
    return period * c->thinning * picks;
}

static bool add_sample(struct collector *c, const struct processor *from, uint64_t at,
                       struct pieces *pieces, byte_buffer *out, whet_error *err)
{
    const struct ring *ring = &from->samples.ring;
    const struct perf_events *events = &c->attachment->plan->events;
    struct sample_head head;
    ring_read(ring, at, &head, sizeof head);
    uint64_t end = at + head.header.size, weight = 0;
    uint32_t event = from->event;
    bool is_fine = !perf_events_find(events, head.id, &event);
    const struct perf_event_attr *attr = &events->list.data[event].attr;
    bool has_weight = attr->sample_type & PERF_SAMPLE_PERIOD;
    at += sizeof head;
    if (has_weight) {
        uint64_t period = word_at(ring, at);
        bool has_count = is_fine && c->fine_clock->has_counts;
        bool is_first = has_count && word_at(ring, at + 8) < 2 * period;
        at += has_count ? 16 : 8;
        double length = is_first ? length_of_first(attr, &head) : 1;
        weight = is_fine ? weigh_fine(c, &head, period, length) : weigh_coarse(c, period);
        if (weight == 0 && period != 0) {
            drop_pieces(pieces, out);
            return true;
        }
    }
    pieces->are_open = false;
    if (fine_clock_span(c->fine_clock, head.time)->last_id) {
        /* With copies of the same size, the fine clock serves every stack. */
        bool is_split = attr->sample_stack_user > FINE_CLOCK_COPY;
        if (!is_split && !is_fine)
            return true;
        struct note note = note_of(is_fine ? NOTE_IF_SHALLOW : NOTE_IF_DEEP);
        note.depth = FINE_CLOCK_COPY;
        if (is_split && !buffer_append(out, &note, sizeof note, err))
            return false;
    }
    size_t start = out->count, cgroup_size = attr->sample_type & PERF_SAMPLE_CGROUP ? 8 : 0;
    if (!buffer_append(out, &head, sizeof head, err) ||
        (has_weight && !buffer_append(out, &weight, sizeof weight, err)) ||
        !append_stacks(ring, at, end - cgroup_size, attr, out, err) ||
        !ring_append(ring, end - cgroup_size, cgroup_size, out, err))
        return false;
    head.header.size = (uint16_t)(out->count - start);
    head.id = is_fine ? from->samples.id : head.id;
    memcpy(out->data + start, &head, sizeof head);
    return true;
}

/* The ring counts every record that it had no room for, and not only samples that would be kept. */
static uint64_t count_lost_samples(struct collector *c, struct processor *from, uint64_t records)
{
    uint64_t pieces = from->pieces_id ? record_read_event(from->pieces_fd).lost : 0;
    pieces = MIN(pieces - from->lost_pieces, records);
    from->lost_pieces += pieces;
    return fine_clock_note_loss(c->fine_clock, records - pieces);
}

/* A record of loss or of throttling. The pipeline does not know the ids of a fine clock. */
static bool add_notice(struct collector *c, struct processor *from, uint64_t at,
                       struct perf_event_header header, byte_buffer *out, whet_error *err)
{
    const struct ring *ring = &from->samples.ring;
    size_t start = out->count;
    if (!ring_append(ring, at, header.size, out, err))
        return false;
    if (word_at(ring, at + header.size - 8) > c->attachment->last_id)
        memcpy(out->data + out->count - 8, &from->samples.id, 8);
    if (header.type == PERF_RECORD_LOST) {
        size_t offset = offsetof(struct lost_record, count);
        uint64_t count = count_lost_samples(c, from, word_at(ring, at + offset));
        memcpy(out->data + start + offset, &count, sizeof count);
    }
    return true;
}

bool collect_samples(struct collector *c, struct processor *from, byte_buffer *out, whet_error *err)
{
    struct ring *ring = &from->samples.ring;
    uint64_t head = ring_head(ring);
    struct pieces pieces = {0};
    for (uint64_t at = ring_tail(ring); at < head;) {
        struct perf_event_header header = header_at(ring, at);
        bool ok = check_size(header, err);
        if (ok && header.type != PERF_RECORD_SAMPLE) {
            drop_pieces(&pieces, out);
            ok = add_notice(c, from, at, header, out, err);
        } else if (ok && word_at(ring, at + sizeof header) == from->pieces_id) {
            ok = add_piece(&pieces, ring, at, out, err);
        } else if (ok) {
            ok = add_sample(c, from, at, &pieces, out, err);
        }
        if (!ok)
            return false;
        at += header.size;
    }
    /* Pieces stay in the ring until their sample has come, unless they leave it no room. */
    bool waits = pieces.are_open && head - pieces.first_at + 2 * (uint64_t)PIECE_SIZE < ring->size;
    drop_pieces(&pieces, out);
    ring->was_full |= ring_release(ring, waits ? pieces.first_at : head, UINT16_MAX);
    return true;
}
