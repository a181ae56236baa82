/* SPDX-License-Identifier: MIT
 * Decodes records field by field, since the length of most depends on an earlier one. */
#include "perf/data/record.h"

#include <sys/mman.h>

bool perf_record_matters(uint32_t type)
{
    return type == PERF_RECORD_SAMPLE || type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 ||
           type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
           type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES ||
           type == PERF_RECORD_KSYMBOL || type == PERF_RECORD_THROTTLE ||
           type == PERF_RECORD_UNTHROTTLE;
}

static uint64_t word_if(struct cursor *c, uint64_t present)
{
    return present ? cursor_u64(c) : 0;
}

static struct perf_words take_words(struct cursor *c, uint64_t count, size_t words_each)
{
    whet_bytes raw = cursor_take_array(c, count, 8 * words_each);
    return (struct perf_words){raw.data, raw.size / 8, c->swap};
}

static void read_thread(struct cursor *c, struct perf_record *out)
{
    out->pid = cursor_u32(c);
    out->tid = cursor_u32(c);
}

static void read_cpu(struct cursor *c, uint64_t sample_type, struct perf_record *out)
{
    if (sample_type & PERF_SAMPLE_CPU) {
        out->cpu = cursor_u32(c);
        cursor_u32(c);
    }
}

static void read_counters(struct cursor *c, uint64_t format, struct perf_sample *out)
{
    unsigned times = (unsigned)__builtin_popcountll(
        format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    unsigned stride = 1u + !!(format & PERF_FORMAT_ID) + !!(format & PERF_READ_LOST);
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(c);
        take_words(c, times, 1);
        times = 0; /* A lone counter has them between its value and its id. */
    }
    out->counter_stride = (uint8_t)(stride + times);
    out->counter_id_place = (uint8_t)(format & PERF_FORMAT_ID ? 1 + times : 0);
    out->counters = take_words(c, count, out->counter_stride);
}

static void read_branches(struct cursor *c, uint64_t branch_type, struct perf_sample *out)
{
    uint64_t count = cursor_u64(c);
    word_if(c, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    out->branches = take_words(c, count, 3);
    if (branch_type & PERF_BRANCH_COUNTERS)
        take_words(c, count, 1);
}

/* A task without user state has ABI 0 and no registers. */
static struct perf_words read_registers(struct cursor *c, uint64_t mask, uint64_t *abi)
{
    *abi = cursor_u64(c);
    return take_words(c, *abi ? (uint64_t)__builtin_popcountll(mask) : 0, 1);
}

static whet_bytes read_stack(struct cursor *c)
{
    whet_bytes stack = cursor_take(c, cursor_u64(c));
    uint64_t copied = word_if(c, stack.size);
    if (copied > stack.size)
        cursor_fail(c);
    return (whet_bytes){stack.data, MIN(stack.size, (size_t)copied)};
}

static void read_sample(struct cursor *c, const struct perf_event_attr *attr,
                        struct perf_record *out)
{
    uint64_t type = attr->sample_type, interrupt_abi;
    struct perf_sample *s = &out->sample;
    word_if(c, type & PERF_SAMPLE_IDENTIFIER);
    s->ip = word_if(c, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID)
        read_thread(c, out);
    out->time = word_if(c, type & PERF_SAMPLE_TIME);
    s->address = word_if(c, type & PERF_SAMPLE_ADDR);
    word_if(c, type & PERF_SAMPLE_ID);
    word_if(c, type & PERF_SAMPLE_STREAM_ID);
    read_cpu(c, type, out);
    s->period = type & PERF_SAMPLE_PERIOD ? cursor_u64(c) : attr->freq ? 1 : attr->sample_period;
    if (type & PERF_SAMPLE_READ)
        read_counters(c, attr->read_format, s);
    if (type & PERF_SAMPLE_CALLCHAIN)
        s->chain = take_words(c, cursor_u64(c), 1);
    if (type & PERF_SAMPLE_RAW)
        s->raw = cursor_take(c, cursor_u32(c));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        read_branches(c, attr->branch_sample_type, s);
    if (type & PERF_SAMPLE_REGS_USER)
        s->user_registers = read_registers(c, attr->sample_regs_user, &s->user_abi);
    if (type & PERF_SAMPLE_STACK_USER)
        s->user_stack = read_stack(c);
    s->weight = word_if(c, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    s->data_source = word_if(c, type & PERF_SAMPLE_DATA_SRC);
    s->transaction = word_if(c, type & PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR)
        s->interrupt_registers = read_registers(c, attr->sample_regs_intr, &interrupt_abi);
    s->physical_address = word_if(c, type & PERF_SAMPLE_PHYS_ADDR);
    s->cgroup = word_if(c, type & PERF_SAMPLE_CGROUP);
    s->data_page_size = word_if(c, type & PERF_SAMPLE_DATA_PAGE_SIZE);
    s->code_page_size = word_if(c, type & PERF_SAMPLE_CODE_PAGE_SIZE);
    /* The kernel writes this last, although its header's comment puts it before the page sizes. */
    if (type & PERF_SAMPLE_AUX)
        s->aux = cursor_take(c, cursor_u64(c));
}

static whet_bytes read_name(struct cursor *c)
{
    return bytes_until_nul(cursor_take(c, cursor_left(c)));
}

static void read_mmap(struct cursor *c, struct perf_record *out)
{
    struct perf_mmap *map = &out->mmap;
    read_thread(c, out);
    map->start = cursor_u64(c);
    map->size = cursor_u64(c);
    map->offset = cursor_u64(c);
    map->executable = !(out->misc & PERF_RECORD_MISC_MMAP_DATA);
    if (out->type == PERF_RECORD_MMAP2) {
        struct cursor file = cursor_clone(c);
        size_t id_size = cursor_u8(c);
        whet_bytes id = bytes_from(cursor_take(c, 3 + BUILD_ID_MAX), 3);
        if ((out->misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || build_id_is_of_contents(id)) {
            map->build_id = build_id_from((whet_bytes){id.data, MIN(id.size, id_size)});
        } else {
            map->device = cursor_u64(&file);
            map->inode = cursor_u64(&file);
            map->generation = cursor_u64(&file);
        }
        uint32_t protection = cursor_u32(c); /* perf leaves it 0 in some that it makes up. */
        map->executable &= !protection || (protection & PROT_EXEC);
        cursor_u32(c);
    }
    map->path = read_name(c);
    out->type = PERF_RECORD_MMAP2;
}

static void read_ksymbol(struct cursor *c, struct perf_ksymbol *out)
{
    out->start = cursor_u64(c);
    out->size = cursor_u32(c);
    out->is_bpf = cursor_u16(c) == PERF_RECORD_KSYMBOL_TYPE_BPF;
    out->is_unloaded = cursor_u16(c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER;
    out->name = read_name(c);
}

/* Takes the sample_id fields off the end of a record that is not a sample. */
static void read_trailer(struct cursor *c, const struct perf_event *event, struct perf_record *out)
{
    if (event->trailer_size == 0)
        return;
    if (event->trailer_size > cursor_left(c)) {
        cursor_fail(c);
        return;
    }
    c->end -= event->trailer_size;
    struct cursor trailer = cursor_open((whet_bytes){c->end, event->trailer_size}, c->swap);
    uint64_t type = event->attr.sample_type;
    if (type & PERF_SAMPLE_TID)
        read_thread(&trailer, out);
    word_if(&trailer, type & PERF_SAMPLE_TIME);
    word_if(&trailer, type & PERF_SAMPLE_ID);
    word_if(&trailer, type & PERF_SAMPLE_STREAM_ID);
    read_cpu(&trailer, type, out);
}

bool perf_record_decode(const struct perf_events *events, whet_bytes encoded,
                        struct perf_record *out)
{
    struct cursor c = cursor_open(encoded, events->swap);
    memset(out, 0, sizeof *out);
    out->pid = out->tid = out->cpu = PERF_NOBODY;
    out->type = cursor_u32(&c);
    out->misc = cursor_u16(&c);
    cursor_u16(&c);
    if (!perf_events_identify(events, out->type, (whet_bytes){c.pos, cursor_left(&c)}, &out->event,
                              &out->time))
        return false;
    const struct perf_event *event = &events->list.data[out->event];
    if (out->type != PERF_RECORD_SAMPLE)
        read_trailer(&c, event, out);

    switch (out->type) {
    case PERF_RECORD_SAMPLE:
        read_sample(&c, &event->attr, out);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        read_mmap(&c, out);
        break;
    case PERF_RECORD_COMM:
        read_thread(&c, out);
        out->comm = read_name(&c);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->pid = cursor_u32(&c);
        out->parent.pid = cursor_u32(&c);
        out->tid = cursor_u32(&c);
        out->parent.tid = cursor_u32(&c);
        break;
    case PERF_RECORD_LOST:
        perf_events_find(events, cursor_u64(&c), &out->event);
        out->lost = cursor_u64(&c);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        out->lost = cursor_u64(&c);
        break;
    case PERF_RECORD_KSYMBOL:
        read_ksymbol(&c, &out->ksymbol);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        out->throttle.time = cursor_u64(&c);
        perf_events_find(events, cursor_u64(&c), &out->event);
        out->throttle.stream = cursor_u64(&c);
        break;
    default:
        return false;
    }
    return !c.failed;
}
