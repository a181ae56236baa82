/* SPDX-License-Identifier: MIT
 * Builds and prints the stream's records. */
#include "support/streams.h"

struct stream_record mapping_record(uint32_t pid, uint64_t start, uint64_t size, const char *path)
{
    return (struct stream_record){
        .kind = STREAM_MAPPING,
        .mode = pid == STREAM_NOBODY ? STREAM_MODE_KERNEL : STREAM_MODE_USER,
        .pid = pid,
        .tid = pid,
        .mapping = {.start = start, .size = size, .path = bytes_of(path), .executable = true}};
}

struct stream_record task_record(enum stream_kind kind, uint32_t pid, uint32_t tid)
{
    return (struct stream_record){
        .kind = kind, .pid = pid, .tid = tid, .time = 1, .parent = {.pid = 1, .tid = 1}};
}

struct stream_record name_record(uint32_t pid, uint32_t tid, const char *name, bool is_exec)
{
    return (struct stream_record){.kind = STREAM_NAME,
                                  .pid = pid,
                                  .tid = tid,
                                  .name = {.text = bytes_of(name), .is_exec = is_exec}};
}

struct stream_record code_record(enum stream_kind kind, uint32_t pid, uint64_t start, uint64_t end,
                                 const char *name)
{
    return (struct stream_record){
        .kind = kind,
        .pid = pid,
        .tid = pid,
        .code = {.start = start, .end = end, .kind = STREAM_CODE_BPF, .name = bytes_of(name)}};
}

static void fill_sample(struct assortment *a, struct stream_record *record)
{
    const struct stream_frame frames[] = {
        {.address = 0xffffffff81000010, .kind = STREAM_FRAME_KERNEL, .exact = true},
        {.address = 0xffffffff81000020, .kind = STREAM_FRAME_KERNEL},
        {.address = 0x1030, .kind = STREAM_FRAME_NATIVE, .exact = true},
        {.address = stream_source_address(9, 10), .kind = STREAM_FRAME_SOURCE, .exact = true},
        {.address = stream_source_address(9, 0), .kind = STREAM_FRAME_SOURCE, .exact = true},
        {.address = 0x1040, .kind = STREAM_FRAME_NATIVE},
        {.address = stream_source_address(9, 11), .kind = STREAM_FRAME_SOURCE, .exact = true},
        {.address = 0x1050, .kind = STREAM_FRAME_NATIVE, .exact = true}, /* A signal came here. */
    };
    memcpy(a->frames, frames, sizeof frames);
    a->branches[0] = (struct stream_branch){.from = 1, .to = 2, .mispredicted = 1, .cycles = 300};
    a->branches[1] = (struct stream_branch){.from = 3, .to = 4, .aborted = 1, .speculation = 1};
    record->kind = STREAM_SAMPLE;
    record->mode = STREAM_MODE_KERNEL;
    record->sample = (struct stream_sample){.ip = frames[0].address,
                                            .period = 21,
                                            .frames = a->frames,
                                            .depth = COUNT_OF(a->frames),
                                            .is_truncated = true,
                                            .is_precise = true,
                                            .branches = a->branches,
                                            .branch_count = COUNT_OF(a->branches),
                                            .data_address = 22,
                                            .weight = 23,
                                            .raw = {.data = a->bytes + 100, .size = 12}};
}

void assortment_fill(struct assortment *a)
{
    static const char texts[] = "/some/path\0a name\0a function\0another";
    *a = (struct assortment){0};
    for (size_t i = 0; i < sizeof a->bytes; i++)
        a->bytes[i] = i < sizeof texts ? (uint8_t)texts[i] : (uint8_t)i;
    const char *path = (const char *)a->bytes, *name = path + 11, *function = name + 7;
    struct stream_record *r = a->records;
    *r++ = task_record(STREAM_FORK, 7, 8);
    *r = task_record(STREAM_FORK, 7, 8);
    r++->parent.is_made_up = true;
    *r++ = name_record(7, 8, name, true);
    *r = mapping_record(7, 0x1000, 0x2000, path);
    r->mapping.offset = 0x3000;
    r->mapping.build_id = build_id_from(bytes_of("an id"));
    r++->mapping.fingerprint = (struct elf_fingerprint){1, 2, 3, 4, 5};
    *r++ = code_record(STREAM_LOAD, STREAM_NOBODY, 0x100, 0x180, function);
    *r++ = (struct stream_record){.kind = STREAM_FUNCTION,
                                  .function = {9, LANGUAGE_JAVA, true, bytes_of(function),
                                               bytes_of(path), 61, bytes_of(name), 62}};
    fill_sample(a, r++);
    *r++ = (struct stream_record){.kind = STREAM_SAMPLE,
                                  .mode = STREAM_MODE_GUEST_USER,
                                  .sample.raw = {.data = a->bytes + 120, .size = 4}};
    *r++ = code_record(STREAM_UNLOAD, STREAM_NOBODY, 0x100, 0x180, function + 11);
    *r++ = (struct stream_record){.kind = STREAM_SWITCH,
                                  .context_switch = {true, true, STREAM_NOBODY, STREAM_NOBODY}};
    *r++ = (struct stream_record){.kind = STREAM_SWITCH, .context_switch = {false, false, 31, 32}};
    *r++ = (struct stream_record){.kind = STREAM_LOST, .lost = {.count = 41}};
    *r++ = (struct stream_record){.kind = STREAM_LOST, .lost = {.count = 42, .is_total = true}};
    *r++ = (struct stream_record){.kind = STREAM_THROTTLE, .throttle = {51, 52, false}};
    *r++ = (struct stream_record){.kind = STREAM_THROTTLE, .throttle = {53, 52, true}};
    *r++ = task_record(STREAM_EXIT, 7, 8);
    a->count = (size_t)(r - a->records);
    for (uint32_t i = 0; i < a->count; i++) {
        r = &a->records[i];
        r->pid = r->pid ? r->pid : 7;
        r->tid = r->tid ? r->tid : 8;
        r->event = i % 2;
        r->cpu = 3 + i;
        r->time = 1000 + i;
    }
}

static const char *hex(const void *data, size_t size)
{
    const char *digits = "";
    for (size_t i = 0; i < size; i++)
        digits = text("%s%02x", digits, ((const uint8_t *)data)[i]);
    return text("[%s]", digits);
}

static const char *sample_text(const struct stream_sample *s)
{
    const char *frames = "";
    for (size_t i = 0; i < s->depth; i++)
        frames = text("%s %" PRIx64 "/%d/%d", frames, s->frames[i].address, s->frames[i].kind,
                      s->frames[i].exact);
    return text("ip %" PRIx64 " period %" PRIu64 " repeats %" PRIu64 " frames%s truncated %d "
                "precise %d branches %s data %" PRIu64 " weight %" PRIu64 " raw %s "
                "registers %d %" PRIx64 " %s copy %s",
                s->ip, s->period, s->repeats, frames, s->is_truncated, s->is_precise,
                hex(s->branches, s->branch_count * sizeof *s->branches), s->data_address, s->weight,
                hex(s->raw.data, s->raw.size), s->registers.word_size, s->registers.mask,
                hex(s->registers.values.data, s->registers.values.size),
                hex(s->stack_copy.data, s->stack_copy.size));
}

static const char *body_text(const struct stream_record *r)
{
    const struct stream_mapping *m = &r->mapping;
    const struct stream_function *f = &r->function;
    const struct stream_switch *s = &r->context_switch;
    switch (r->kind) {
    case STREAM_SAMPLE:
        return sample_text(&r->sample);
    case STREAM_MAPPING:
        return text("%" PRIx64 "+%" PRIx64 "@%" PRIx64 " %.*s %s %d %s", m->start, m->size,
                    m->offset, BYTES(m->path), hex(m->build_id.bytes, m->build_id.size),
                    m->executable, hex(&m->fingerprint, sizeof m->fingerprint));
    case STREAM_NAME:
        return text("%.*s %d", BYTES(r->name.text), r->name.is_exec);
    case STREAM_FORK:
    case STREAM_EXIT:
        return text("%u/%u %d", r->parent.pid, r->parent.tid, r->parent.is_made_up);
    case STREAM_LOAD:
    case STREAM_UNLOAD:
        return text("%" PRIx64 "-%" PRIx64 " %d %.*s %s", r->code.start, r->code.end, r->code.kind,
                    BYTES(r->code.name), hex(r->code.build_id.bytes, r->code.build_id.size));
    case STREAM_FUNCTION:
        return text("%u %d %d %.*s %.*s %u %.*s %u", f->number, f->language, f->is_compiled,
                    BYTES(f->name), BYTES(f->file), f->start_line, BYTES(f->arguments), f->serial);
    case STREAM_CGROUP:
        return text("%" PRIu64 " %.*s", r->cgroup.id, BYTES(r->cgroup.path));
    case STREAM_SWITCH:
        return text("%d %d %u/%u", s->is_out, s->was_preempted, s->other_pid, s->other_tid);
    case STREAM_LOST:
        return text("%" PRIu64 " %d", r->lost.count, r->lost.is_total);
    case STREAM_THROTTLE:
        return text("%" PRIu64 " %" PRIu64 " %d", r->throttle.time, r->throttle.id,
                    r->throttle.is_end);
    }
    FAIL("a record of kind %d", r->kind);
}

const char *record_text(const struct stream_record *r)
{
    return text("kind %d mode %d event %u task %u/%u cpu %u time %" PRIu64 " in %.*s/%.*s: %s",
                r->kind, r->mode, r->event, r->pid, r->tid, r->cpu, r->time,
                BYTES(r->scene.process_name), BYTES(r->scene.thread_name), body_text(r));
}
