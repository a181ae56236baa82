/* SPDX-License-Identifier: MIT
 * Decodes records field by field, since earlier fields decide where the later fields are. */
#include "perf/data/decode.h"

#include <sys/mman.h>

#include "perf/data/names.h"

bool perf_record_matters(uint32_t type)
{
    return type == PERF_RECORD_SAMPLE || type == PERF_RECORD_MMAP || type == PERF_RECORD_MMAP2 ||
           type == PERF_RECORD_COMM || type == PERF_RECORD_FORK || type == PERF_RECORD_EXIT ||
           type == PERF_RECORD_LOST || type == PERF_RECORD_LOST_SAMPLES ||
           type == PERF_RECORD_KSYMBOL || type == PERF_RECORD_THROTTLE ||
           type == PERF_RECORD_UNTHROTTLE || type == PERF_RECORD_SWITCH ||
           type == PERF_RECORD_SWITCH_CPU_WIDE || type == PERF_RECORD_CGROUP;
}

static uint64_t word_if(struct cursor *c, uint64_t present)
{
    return present ? cursor_u64(c) : 0;
}

/* Skips a word for each bit of `fields`. */
static void skip_words(struct cursor *c, uint64_t fields)
{
    for (; fields; fields &= fields - 1)
        cursor_u64(c);
}

static ALWAYS_INLINE struct cursor take_array(struct cursor *c, uint64_t count, size_t item_size)
{
    return cursor_open(cursor_take_array(c, count, item_size), c->swap);
}

static void read_thread(struct cursor *c, struct stream_record *out)
{
    out->pid = cursor_u32(c);
    out->tid = cursor_u32(c);
}

static void read_cpu(struct cursor *c, uint64_t sample_type, struct stream_record *out)
{
    skip_words(c, sample_type & (PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID));
    if (sample_type & PERF_SAMPLE_CPU) {
        out->cpu = cursor_u32(c);
        cursor_u32(c);
    }
}

static void read_counters(struct cursor *c, uint64_t format, struct perf_counters *out)
{
    uint64_t times = format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING);
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = cursor_u64(c);
        skip_words(c, times);
        times = 0; /* Only a lone counter has its times between its value and its id. */
    }
    size_t before_id = 8 + 8 * (size_t)__builtin_popcountll(times);
    out->id_offset = format & PERF_FORMAT_ID ? before_id : 0;
    out->stride =
        before_id + 8 * (size_t)__builtin_popcountll(format & (PERF_FORMAT_ID | PERF_READ_LOST));
    out->words = take_array(c, count, out->stride);
}

static enum stream_frame_kind kind_after(uint64_t marker)
{
    if (marker == PERF_CONTEXT_USER)
        return STREAM_FRAME_NATIVE;
    return marker == PERF_CONTEXT_KERNEL ? STREAM_FRAME_KERNEL : STREAM_FRAME_ELSEWHERE;
}

/* A PERF_CONTEXT_* marker says whose frames follow, and that the next address is not a return
 * address. A last word of zero says that the chain is unfinished. */
static void read_chain(struct cursor *c, const struct perf_decoder *decoder,
                       struct stream_record *out)
{
    struct cursor words = take_array(c, cursor_u64(c), 8);
    struct stream_frame *frames = out->sample.frames, frame = stream_sampled_frame(out);
    size_t depth = 0;
    uint64_t word = 1;
    bool follows_source = false;
    while (cursor_left(&words) && (word = cursor_u64(&words)) != PERF_CHAIN_DEFERRED) {
        if (word >= PERF_CONTEXT_MAX) {
            frame.kind = kind_after(word);
            frame.exact = !follows_source;
            follows_source = false;
        } else if (frame.kind == STREAM_FRAME_KERNEL && perf_is_source_address(word)) {
            follows_source = true;
            if (!decoder->skips_source_frames)
                frames[depth++] = (struct stream_frame){
                    .address = word - PERF_SOURCE_BASE, .kind = STREAM_FRAME_SOURCE, .exact = true};
        } else if (word) {
            frames[depth++] =
                (struct stream_frame){.address = word, .kind = frame.kind, .exact = frame.exact};
            frame.exact = false;
            if (decoder->reads_only_leaves)
                break;
        }
    }
    out->sample.depth = depth;
    out->sample.is_truncated = word == 0 || word == PERF_CHAIN_DEFERRED;
}

/* A big-endian machine lays out bit-fields from the top of their word. */
static unsigned branch_field(uint64_t flags, unsigned first, unsigned width)
{
    return (unsigned)(flags >> (order_flip(true) ? 64 - first - width : first));
}

static COLD void swap_branches(struct cursor c, struct stream_branch *out)
{
    while (cursor_left(&c)) {
        uint64_t from = cursor_u64(&c), to = cursor_u64(&c), flags = cursor_u64(&c);
        *out++ = (struct stream_branch){.from = from,
                                        .to = to,
                                        .mispredicted = branch_field(flags, 0, 1) & 1,
                                        .predicted = branch_field(flags, 1, 1) & 1,
                                        .in_transaction = branch_field(flags, 2, 1) & 1,
                                        .aborted = branch_field(flags, 3, 1) & 1,
                                        .cycles = branch_field(flags, 4, 16) & 0xffff,
                                        .type = branch_field(flags, 20, 4) & 0xf,
                                        .speculation = branch_field(flags, 24, 2) & 3};
    }
}

static void read_branches(struct cursor *c, uint64_t branch_type, struct perf_decoder *decoder,
                          struct stream_sample *out)
{
    uint64_t count = cursor_u64(c);
    skip_words(c, branch_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    struct cursor entries = take_array(c, count, sizeof *out->branches);
    out->branch_count = cursor_left(&entries) / sizeof *out->branches;
    out->branches = c->swap ? decoder->branches : (const struct stream_branch *)entries.pos;
    if (c->swap)
        swap_branches(entries, decoder->branches);
    if (branch_type & PERF_BRANCH_COUNTERS)
        cursor_take_array(c, count, 8);
}

/* A task without user state has ABI 0 and no registers. */
static void read_registers(struct cursor *c, uint64_t mask, struct perf_decoder *decoder,
                           struct stream_registers *out)
{
    uint64_t abi = cursor_u64(c);
    if (abi == PERF_SAMPLE_REGS_ABI_NONE)
        return;
    out->word_size = abi == PERF_SAMPLE_REGS_ABI_32 ? 4 : 8;
    out->mask = mask;
    out->values = cursor_take_array(c, (uint64_t)__builtin_popcountll(mask), 8);
    if (!c->swap)
        return;
    struct cursor words = cursor_open(out->values, true);
    for (size_t i = 0; cursor_left(&words); i++)
        decoder->registers[i] = cursor_u64(&words);
    out->values.data = (const uint8_t *)decoder->registers;
}

static whet_bytes read_stack_copy(struct cursor *c)
{
    whet_bytes stack = cursor_take(c, cursor_u64(c));
    uint64_t copied = word_if(c, stack.size);
    if (copied > stack.size)
        cursor_fail(c);
    return (whet_bytes){.data = stack.data, .size = MIN(stack.size, (size_t)copied)};
}

/* The stream has a use only for the cgroup, but a record that lacks the others is malformed. */
static void read_last_fields(struct cursor *c, const struct perf_event_attr *attr,
                             struct stream_sample *out)
{
    uint64_t type = attr->sample_type;
    skip_words(c, type & (PERF_SAMPLE_DATA_SRC | PERF_SAMPLE_TRANSACTION));
    if (word_if(c, type & PERF_SAMPLE_REGS_INTR))
        skip_words(c, attr->sample_regs_intr);
    skip_words(c, type & PERF_SAMPLE_PHYS_ADDR);
    out->cgroup = word_if(c, type & PERF_SAMPLE_CGROUP);
    skip_words(c, type & (PERF_SAMPLE_DATA_PAGE_SIZE | PERF_SAMPLE_CODE_PAGE_SIZE));
    /* The kernel writes this last, although its header's comment puts it before the page sizes. */
    cursor_take(c, word_if(c, type & PERF_SAMPLE_AUX));
}

static void read_sample(struct cursor *c, const struct perf_event_attr *attr,
                        struct perf_decoder *decoder, struct stream_record *out)
{
    uint64_t type = attr->sample_type;
    struct stream_sample *s = &out->sample;
    s->frames = decoder->frames;
    word_if(c, type & PERF_SAMPLE_IDENTIFIER);
    s->ip = word_if(c, type & PERF_SAMPLE_IP);
    if (type & PERF_SAMPLE_TID)
        read_thread(c, out);
    out->time = word_if(c, type & PERF_SAMPLE_TIME);
    s->data_address = word_if(c, type & PERF_SAMPLE_ADDR);
    read_cpu(c, type, out);
    s->period = attr->freq ? 1 : attr->sample_period;
    if (type & PERF_SAMPLE_PERIOD)
        s->period = cursor_u64(c);
    decoder->counters.id_offset = 0;
    if (type & PERF_SAMPLE_READ)
        read_counters(c, attr->read_format, &decoder->counters);
    if (type & PERF_SAMPLE_CALLCHAIN)
        read_chain(c, decoder, out);
    if (type & PERF_SAMPLE_RAW)
        s->raw = cursor_take(c, cursor_u32(c));
    if (type & PERF_SAMPLE_BRANCH_STACK)
        read_branches(c, attr->branch_sample_type, decoder, s);
    if (type & PERF_SAMPLE_REGS_USER)
        read_registers(c, attr->sample_regs_user, decoder, &s->registers);
    if (type & PERF_SAMPLE_STACK_USER)
        s->stack_copy = read_stack_copy(c);
    s->weight = word_if(c, type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT));
    read_last_fields(c, attr, s);
}

static whet_bytes read_name(struct cursor *c)
{
    return bytes_until_nul(cursor_take(c, cursor_left(c)));
}

static void read_mapping(struct cursor *c, struct perf_event_header header,
                         struct stream_mapping *out)
{
    out->start = cursor_u64(c);
    out->size = cursor_u64(c);
    out->offset = cursor_u64(c);
    out->executable = !(header.misc & PERF_RECORD_MISC_MMAP_DATA);
    if (header.type == PERF_RECORD_MMAP2) {
        struct cursor file = cursor_clone(c);
        size_t id_size = cursor_u8(c);
        whet_bytes id = bytes_from(cursor_take(c, 3 + BUILD_ID_MAX), 3);
        if ((header.misc & PERF_RECORD_MISC_MMAP_BUILD_ID) || build_id_is_of_contents(id)) {
            id.size = MIN(id.size, id_size);
            out->build_id = build_id_from(id);
        } else {
            out->device = cursor_u64(&file);
            out->inode = cursor_u64(&file);
            out->generation = cursor_u64(&file);
        }
        uint32_t protection = cursor_u32(c); /* 0 in some records that perf makes up. */
        out->executable &= !protection || (protection & PROT_EXEC);
        cursor_u32(c);
    }
    out->path = read_name(c);
}

static void read_ksymbol(struct cursor *c, struct stream_record *out)
{
    struct stream_code *code = &out->code;
    code->start = cursor_u64(c);
    code->end = saturating_add(code->start, cursor_u32(c));
    code->kind =
        cursor_u16(c) == PERF_RECORD_KSYMBOL_TYPE_BPF ? STREAM_CODE_BPF : STREAM_CODE_TRAMPOLINE;
    out->kind = cursor_u16(c) & PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER ? STREAM_UNLOAD : STREAM_LOAD;
    if (perf_is_source_address(code->start)) {
        out->kind = STREAM_FUNCTION;
        out->function.number = stream_source_function(code->start);
        perf_function_decode(c, &out->function);
    } else {
        code->name = read_name(c);
    }
}

static struct stream_switch read_switch(struct cursor *c, struct perf_event_header header)
{
    struct stream_switch out = {.is_out = header.misc & PERF_RECORD_MISC_SWITCH_OUT,
                                .was_preempted = header.misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT,
                                .other_pid = STREAM_NOBODY,
                                .other_tid = STREAM_NOBODY};
    if (header.type == PERF_RECORD_SWITCH_CPU_WIDE) {
        out.other_pid = cursor_u32(c);
        out.other_tid = cursor_u32(c);
    }
    return out;
}

/* Takes the sample_id fields off the end of a record that is not a sample. */
static void read_trailer(struct cursor *c, const struct perf_event *event,
                         struct stream_record *out)
{
    if (event->trailer_size == 0)
        return;
    if (event->trailer_size > cursor_left(c)) {
        cursor_fail(c);
        return;
    }
    c->end -= event->trailer_size;
    struct cursor trailer =
        cursor_open((whet_bytes){.data = c->end, .size = event->trailer_size}, c->swap);
    uint64_t type = event->attr.sample_type;
    if (type & PERF_SAMPLE_TID)
        read_thread(&trailer, out);
    word_if(&trailer, type & PERF_SAMPLE_TIME);
    read_cpu(&trailer, type, out);
}

static void read_change(struct cursor *c, const struct perf_events *events,
                        struct perf_event_header header, struct stream_record *out)
{
    read_trailer(c, &events->list.data[out->event], out);
    switch (header.type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        out->kind = STREAM_MAPPING;
        read_thread(c, out);
        read_mapping(c, header, &out->mapping);
        break;
    case PERF_RECORD_COMM:
        out->kind = STREAM_NAME;
        read_thread(c, out);
        out->name.text = read_name(c);
        out->name.is_exec = header.misc & PERF_RECORD_MISC_COMM_EXEC;
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        out->kind = header.type == PERF_RECORD_FORK ? STREAM_FORK : STREAM_EXIT;
        out->pid = cursor_u32(c);
        out->parent.pid = cursor_u32(c);
        out->tid = cursor_u32(c);
        out->parent.tid = cursor_u32(c);
        out->parent.is_made_up = header.misc & PERF_RECORD_MISC_FORK_EXEC;
        break;
    case PERF_RECORD_KSYMBOL:
        read_ksymbol(c, out);
        break;
    case PERF_RECORD_CGROUP:
        out->kind = STREAM_CGROUP;
        out->cgroup.id = cursor_u64(c);
        out->cgroup.path = read_name(c);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        out->kind = STREAM_SWITCH;
        out->context_switch = read_switch(c, header);
        break;
    case PERF_RECORD_LOST:
        out->kind = STREAM_LOST;
        perf_events_find(events, cursor_u64(c), &out->event);
        out->lost.count = cursor_u64(c);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        out->kind = STREAM_LOST;
        out->lost = (struct stream_lost){.count = cursor_u64(c), .is_total = true};
        if (header.misc & PERF_MISC_LOST_TO_FILTER) /* The user did not want those samples. */
            out->lost.count = 0;
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        out->kind = STREAM_THROTTLE;
        out->throttle.time = cursor_u64(c);
        perf_events_find(events, cursor_u64(c), &out->event);
        out->throttle.id = cursor_u64(c);
        out->throttle.is_end = header.type == PERF_RECORD_UNTHROTTLE;
        break;
    default:
        cursor_fail(c);
    }
}

/* Since Linux 6.16, perf keeps a wait's thread, length and stack in the raw data. Some releases
 * give the two ids of a wait that has a time the wrong way round; a process's is nearly always the
 * lower.
 */
static void read_off_cpu(struct cursor *c, const struct perf_decoder *decoder,
                         struct stream_record *out)
{
    struct cursor raw = cursor_open(out->sample.raw, c->swap);
    uint64_t ids = cursor_u64(&raw);
    uint32_t low = (uint32_t)ids, high = (uint32_t)(ids >> 32);
    bool is_swapped = perf_is_real_time(out->time) && low > high;
    out->pid = is_swapped ? high : low;
    out->tid = is_swapped ? low : high;
    out->mode = STREAM_MODE_USER;
    out->sample.period = cursor_u64(&raw);
    read_chain(&raw, decoder, out);
    out->sample.ip = out->sample.depth ? out->sample.frames->address : 0;
    if (raw.failed)
        cursor_fail(c);
}

bool perf_record_decode(struct perf_decoder *decoder, const struct perf_events *events,
                        whet_bytes encoded, struct stream_record *out)
{
    struct cursor c = cursor_open(encoded, events->swap);
    struct perf_event_header header;
    header.type = decoder->type = cursor_u32(&c);
    header.misc = cursor_u16(&c);
    header.size = cursor_u16(&c);
    memset(out, 0, sizeof *out);
    out->pid = out->tid = out->cpu = STREAM_NOBODY;
    unsigned mode = header.misc & PERF_RECORD_MISC_CPUMODE_MASK;
    out->mode = mode <= STREAM_MODE_GUEST_USER ? mode : STREAM_MODE_UNKNOWN;
    if (!perf_events_identify(events, header.type, bytes_from(encoded, sizeof header), &out->event,
                              &out->time))
        return false;
    if (header.type == PERF_RECORD_SAMPLE) {
        out->kind = STREAM_SAMPLE;
        out->sample.is_precise = header.misc & PERF_RECORD_MISC_EXACT_IP;
        read_sample(&c, &events->list.data[out->event].attr, decoder, out);
        if (out->sample.raw.size && events->header.events.data[out->event].is_off_cpu)
            read_off_cpu(&c, decoder, out);
    } else {
        read_change(&c, events, header, out);
    }
    return !c.failed;
}
