/* SPDX-License-Identifier: MIT
 * The inverse of decode.c, for the fields that whet writes. */
#include "perf/data/encode.h"

#include <sys/mman.h>

#include "perf/data/names.h"

_Static_assert(STREAM_MODE_KERNEL == PERF_RECORD_MISC_KERNEL &&
                   STREAM_MODE_USER == PERF_RECORD_MISC_USER &&
                   STREAM_MODE_GUEST_USER == PERF_RECORD_MISC_GUEST_USER,
               "encoding and decoding take a mode for the kernel's number of it");

static void put_thread(struct encoder *e, const struct stream_record *record)
{
    put_u32(e, record->pid);
    put_u32(e, record->tid);
}

static void put_time_and_cpu(struct encoder *e, const struct stream_record *record,
                             uint64_t sample_type)
{
    put_u64(e, record->time);
    if (sample_type & PERF_SAMPLE_ADDR)
        put_u64(e, record->sample.data_address);
    put_u32(e, record->cpu == STREAM_NOBODY ? 0 : record->cpu);
    put_u32(e, 0);
}

static uint64_t marker_of(struct stream_frame frame)
{
    if (frame.kind == STREAM_FRAME_NATIVE)
        return PERF_CONTEXT_USER;
    return frame.kind == STREAM_FRAME_ELSEWHERE ? PERF_CONTEXT_HV : PERF_CONTEXT_KERNEL;
}

static unsigned markers_before(const struct stream_frame *frames, size_t index)
{
    struct stream_frame frame = frames[index];
    if (index && frames[index - 1].kind == STREAM_FRAME_SOURCE)
        return frame.kind == STREAM_FRAME_SOURCE ? 0 : 1U + frame.exact;
    return index == 0 || frame.exact || frame.kind != frames[index - 1].kind;
}

void perf_sample_fit(struct stream_sample *sample)
{
    const size_t most = PERF_MAX_RECORD_SIZE / 8 - 64; /* The other fields have the rest. */
    size_t words = 3 * sample->branch_count + sample->raw.size / 8;
    if (words + 3 * sample->depth < most)
        return;
    size_t depth = 0;
    for (; depth < sample->depth && words + 3 <= most; depth++)
        words += 1 + markers_before(sample->frames, depth);
    sample->is_truncated |= depth < sample->depth;
    sample->depth = depth;
}

static void put_chain(struct encoder *e, const struct stream_sample *sample)
{
    whet_error ignored;
    e->failed |= !vec_reserve(&e->bytes, 8 * (3 * sample->depth + 2), &ignored);
    if (e->failed)
        return;
    uint8_t *start = e->bytes.data + e->bytes.count, *end = start + 8;
    for (size_t i = 0; i < sample->depth; i++) {
        struct stream_frame frame = sample->frames[i];
        for (unsigned count = markers_before(sample->frames, i); count; count--)
            end = mempcpy(end, &(uint64_t){marker_of(frame)}, 8);
        frame.address += frame.kind == STREAM_FRAME_SOURCE ? PERF_SOURCE_BASE : 0;
        end = mempcpy(end, &frame.address, 8);
    }
    if (sample->is_truncated)
        end = mempcpy(end, &(uint64_t){0}, 8);
    memcpy(start, &(uint64_t){(uint64_t)(end - start) / 8 - 1}, 8);
    e->bytes.count += (size_t)(end - start);
}

/* With the four bytes of its size, raw data is padded to a whole number of words. */
static void put_raw(struct encoder *e, whet_bytes raw)
{
    size_t size = align_up(raw.size + 4, 8) - 4;
    put_u32(e, (uint32_t)size);
    put(e, raw.data, raw.size);
    put(e, &(uint64_t){0}, size - raw.size);
}

static void put_sample(struct encoder *e, uint64_t type, const struct stream_record *record)
{
    const struct stream_sample *sample = &record->sample;
    if (type & PERF_SAMPLE_IDENTIFIER)
        put_u64(e, record->event + 1);
    put_u64(e, sample->ip);
    put_thread(e, record);
    put_time_and_cpu(e, record, type);
    put_u64(e, sample->period);
    if (type & PERF_SAMPLE_CALLCHAIN)
        put_chain(e, sample);
    if (type & PERF_SAMPLE_RAW)
        put_raw(e, sample->raw);
    if (type & PERF_SAMPLE_BRANCH_STACK) {
        put_u64(e, sample->branch_count);
        put(e, sample->branches, sample->branch_count * sizeof *sample->branches);
    }
    if (type & PERF_SAMPLE_REGS_USER) {
        put_u64(e, sample->registers.word_size / 4); /* PERF_SAMPLE_REGS_ABI_NONE, _32 or _64. */
        put(e, sample->registers.values.data, sample->registers.values.size);
    }
    if (type & PERF_SAMPLE_STACK_USER) {
        size_t size = sample->stack_copy.size & ~(size_t)7;
        put_u64(e, size);
        put(e, sample->stack_copy.data, size);
        if (size)
            put_u64(e, size);
    }
    if (type & (PERF_SAMPLE_WEIGHT | PERF_SAMPLE_WEIGHT_STRUCT))
        put_u64(e, sample->weight);
    if (type & PERF_SAMPLE_CGROUP)
        put_u64(e, sample->cgroup);
}

/* Each of the following functions puts a record's body, and completes its header. */
static void put_mapping(struct encoder *e, const struct stream_record *record,
                        const struct stream_mapping *mapping, struct perf_event_header *header)
{
    header->type = PERF_RECORD_MMAP2;
    header->misc |= mapping->executable ? 0 : PERF_RECORD_MISC_MMAP_DATA;
    /* perf would refuse a binary for lacking an id that is only a hash of its contents. Without the
     * flag, it takes those bytes for a device and an inode. */
    if (mapping->build_id.size && !build_id_is_of_contents(build_id_bytes(&mapping->build_id)))
        header->misc |= PERF_RECORD_MISC_MMAP_BUILD_ID;
    put_thread(e, record);
    put_u64(e, mapping->start);
    put_u64(e, mapping->size);
    put_u64(e, mapping->offset);
    put(e, (uint8_t[]){mapping->build_id.size, 0, 0, 0}, 4);
    put(e, mapping->build_id.bytes, BUILD_ID_MAX);
    put_u32(e, mapping->executable ? PROT_READ | PROT_EXEC : PROT_READ);
    put_u32(e, MAP_PRIVATE);
    put_padded(e, mapping->path);
}

/* perf knows a module as a mapping, and has no record but KSYMBOL that removes one. */
static void put_code(struct encoder *e, const struct stream_record *record,
                     struct perf_event_header *header)
{
    const struct stream_code *code = &record->code;
    if (code->kind == STREAM_CODE_MODULE && record->kind == STREAM_LOAD) {
        const struct stream_mapping module = {.start = code->start,
                                              .size = code->end - code->start,
                                              .path = code->name,
                                              .build_id = code->build_id,
                                              .executable = true};
        put_mapping(e, record, &module, header);
        return;
    }
    const uint16_t type_and_flags[] = {
        code->kind == STREAM_CODE_BPF ? PERF_RECORD_KSYMBOL_TYPE_BPF : PERF_RECORD_KSYMBOL_TYPE_OOL,
        record->kind == STREAM_UNLOAD ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0};
    header->type = PERF_RECORD_KSYMBOL;
    put_u64(e, code->start);
    put_u32(e, (uint32_t)(code->end - code->start));
    put(e, type_and_flags, sizeof type_and_flags);
    put_padded(e, code->name);
}

static void put_function(struct encoder *e, const struct stream_function *function,
                         struct perf_event_header *header)
{
    size_t start = e->bytes.count;
    header->type = PERF_RECORD_KSYMBOL;
    put_u64(e, PERF_SOURCE_BASE + stream_source_address(function->number, 0));
    put_u32(e, 1 << STREAM_LINE_BITS);
    put(e, (uint16_t[]){PERF_RECORD_KSYMBOL_TYPE_OOL, 0}, 4);
    perf_function_encode(e, function);
    put(e, &(uint64_t){0}, (start - e->bytes.count) % 8);
}

static void put_switch(struct encoder *e, struct stream_switch change,
                       struct perf_event_header *header)
{
    header->type = PERF_RECORD_SWITCH;
    header->misc |= change.is_out ? PERF_RECORD_MISC_SWITCH_OUT : 0;
    header->misc |= change.was_preempted ? PERF_RECORD_MISC_SWITCH_OUT_PREEMPT : 0;
    if (change.other_tid != STREAM_NOBODY) {
        header->type = PERF_RECORD_SWITCH_CPU_WIDE;
        put_u32(e, change.other_pid);
        put_u32(e, change.other_tid);
    }
}

static void put_body(struct encoder *e, uint64_t sample_type, const struct stream_record *record,
                     struct perf_event_header *header)
{
    switch (record->kind) {
    case STREAM_SAMPLE:
        header->type = PERF_RECORD_SAMPLE;
        header->misc |= record->sample.is_precise ? PERF_RECORD_MISC_EXACT_IP : 0;
        put_sample(e, sample_type, record);
        return;
    case STREAM_MAPPING:
        put_mapping(e, record, &record->mapping, header);
        break;
    case STREAM_NAME:
        header->type = PERF_RECORD_COMM;
        header->misc |= record->name.is_exec ? PERF_RECORD_MISC_COMM_EXEC : 0;
        put_thread(e, record);
        put_padded(e, record->name.text);
        break;
    case STREAM_FORK:
    case STREAM_EXIT:
        header->type = record->kind == STREAM_FORK ? PERF_RECORD_FORK : PERF_RECORD_EXIT;
        header->misc |= record->parent.is_made_up ? PERF_RECORD_MISC_FORK_EXEC : 0;
        put(e, (uint32_t[]){record->pid, record->parent.pid, record->tid, record->parent.tid}, 16);
        put_u64(e, record->time);
        break;
    case STREAM_LOAD:
    case STREAM_UNLOAD:
        put_code(e, record, header);
        break;
    case STREAM_FUNCTION:
        put_function(e, &record->function, header);
        break;
    case STREAM_CGROUP:
        header->type = PERF_RECORD_CGROUP;
        put_u64(e, record->cgroup.id);
        put_padded(e, record->cgroup.path);
        break;
    case STREAM_SWITCH:
        put_switch(e, record->context_switch, header);
        break;
    case STREAM_LOST:
        header->type = record->lost.is_total ? PERF_RECORD_LOST_SAMPLES : PERF_RECORD_LOST;
        if (!record->lost.is_total)
            put_u64(e, record->event + 1);
        put_u64(e, record->lost.count);
        break;
    case STREAM_THROTTLE:
        header->type = record->throttle.is_end ? PERF_RECORD_UNTHROTTLE : PERF_RECORD_THROTTLE;
        put(e, (uint64_t[]){record->throttle.time, record->event + 1, record->throttle.id}, 24);
        break;
    }
    put_thread(e, record);
    put_time_and_cpu(e, record, 0);
    if (sample_type & PERF_SAMPLE_IDENTIFIER)
        put_u64(e, record->event + 1);
}

bool perf_record_encode(struct encoder *e, uint64_t sample_type, const struct stream_record *record)
{
    size_t start = e->bytes.count;
    struct perf_event_header header = {.misc = (uint16_t)record->mode};
    put(e, &header, sizeof header);
    put_body(e, sample_type, record, &header);
    size_t size = e->bytes.count - start;
    if (e->failed || size > PERF_MAX_RECORD_SIZE) {
        e->bytes.count = start;
        return false;
    }
    header.size = (uint16_t)size;
    memcpy(e->bytes.data + start, &header, sizeof header);
    return true;
}
