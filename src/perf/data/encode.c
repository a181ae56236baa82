/* SPDX-License-Identifier: MIT
 * The inverse of record.c, for the fields that whet writes. */
#include "perf/data/encode.h"

#include <sys/mman.h>

static void put_thread(struct encoder *e, const struct perf_record *record)
{
    put_u32(e, record->pid);
    put_u32(e, record->tid);
}

static void put_where_and_when(struct encoder *e, const struct perf_record *record)
{
    put_thread(e, record);
    put_u64(e, record->time);
    put_u32(e, record->cpu == PERF_NOBODY ? 0 : record->cpu);
    put_u32(e, 0);
}

static void put_words(struct encoder *e, uint64_t before, struct perf_words words)
{
    put_u64(e, before);
    if (!words.swap)
        put(e, words.data, 8 * words.count);
    for (size_t i = 0; words.swap && i < words.count; i++)
        put_u64(e, perf_word(words, i));
}

static void put_sample(struct encoder *e, uint64_t type, const struct perf_record *record)
{
    const struct perf_sample *sample = &record->sample;
    if (type & PERF_SAMPLE_IDENTIFIER)
        put_u64(e, record->event + 1);
    put_u64(e, sample->ip);
    put_where_and_when(e, record);
    put_u64(e, sample->period);
    if (type & PERF_SAMPLE_CALLCHAIN)
        put_words(e, sample->chain.count, sample->chain);
    if (type & PERF_SAMPLE_BRANCH_STACK)
        put_words(e, sample->branches.count / 3, sample->branches);
    if (type & PERF_SAMPLE_REGS_USER)
        put_words(e, sample->user_abi, sample->user_registers);
    if (type & PERF_SAMPLE_STACK_USER) {
        size_t size = sample->user_stack.size & ~(size_t)7;
        put_words(e, size, (struct perf_words){sample->user_stack.data, size / 8, false});
        if (size)
            put_u64(e, size);
    }
}

static void put_mmap(struct encoder *e, const struct perf_record *record)
{
    const struct perf_mmap *map = &record->mmap;
    put_thread(e, record);
    put_u64(e, map->start);
    put_u64(e, map->size);
    put_u64(e, map->offset);
    put(e, (uint8_t[]){map->build_id.size, 0, 0, 0}, 4);
    put(e, map->build_id.bytes, BUILD_ID_MAX);
    put_u32(e, map->executable ? PROT_READ | PROT_EXEC : PROT_READ);
    put_u32(e, MAP_PRIVATE);
    put_padded(e, map->path);
}

/* perf would refuse a binary for lacking an id that is only a hash of its contents. Without the
 * flag, it takes those bytes for a device and an inode. */
static unsigned build_id_flag(const struct build_id *id)
{
    return id->size && !build_id_is_of_contents(build_id_bytes(id)) ? PERF_RECORD_MISC_MMAP_BUILD_ID
                                                                    : 0;
}

static void put_ksymbol(struct encoder *e, const struct perf_ksymbol *symbol)
{
    const uint16_t type_and_flags[] = {
        symbol->is_bpf ? PERF_RECORD_KSYMBOL_TYPE_BPF : PERF_RECORD_KSYMBOL_TYPE_OOL,
        symbol->is_unloaded ? PERF_RECORD_KSYMBOL_FLAGS_UNREGISTER : 0};
    put_u64(e, symbol->start);
    put_u32(e, symbol->size);
    put(e, type_and_flags, sizeof type_and_flags);
    put_padded(e, symbol->name);
}

static void put_other(struct encoder *e, uint64_t type, const struct perf_record *record)
{
    if (record->type == PERF_RECORD_MMAP2) {
        put_mmap(e, record);
    } else if (record->type == PERF_RECORD_COMM) {
        put_thread(e, record);
        put_padded(e, record->comm);
    } else if (record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT) {
        const uint32_t ids[] = {record->pid, record->parent.pid, record->tid, record->parent.tid};
        put(e, ids, sizeof ids);
        put_u64(e, record->time);
    } else if (record->type == PERF_RECORD_KSYMBOL) {
        put_ksymbol(e, &record->ksymbol);
    } else if (record->type == PERF_RECORD_THROTTLE || record->type == PERF_RECORD_UNTHROTTLE) {
        const uint64_t words[] = {record->throttle.time, record->event + 1,
                                  record->throttle.stream};
        put(e, words, sizeof words);
    } else {
        if (record->type == PERF_RECORD_LOST)
            put_u64(e, record->event + 1);
        put_u64(e, record->lost);
    }
    put_where_and_when(e, record);
    if (type & PERF_SAMPLE_IDENTIFIER)
        put_u64(e, record->event + 1);
}

bool perf_record_encode(struct encoder *e, uint64_t sample_type, const struct perf_record *record)
{
    size_t start = e->bytes.count;
    uint16_t misc = record->misc;
    if (record->type == PERF_RECORD_MMAP2)
        misc = (uint16_t)(perf_record_mode(record) | build_id_flag(&record->mmap.build_id) |
                          (record->mmap.executable ? 0 : PERF_RECORD_MISC_MMAP_DATA));
    put_header(e, record->type, misc, 0);
    if (record->type == PERF_RECORD_SAMPLE)
        put_sample(e, sample_type, record);
    else
        put_other(e, sample_type, record);
    size_t size = e->bytes.count - start;
    if (e->failed || size > PERF_MAX_RECORD_SIZE) {
        e->bytes.count = start;
        return false;
    }
    memcpy(e->bytes.data + start + offsetof(struct perf_event_header, size),
           &(uint16_t){(uint16_t)size}, sizeof(uint16_t));
    return true;
}
